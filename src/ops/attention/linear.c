/* LinearAttention, whose state has a fixed size. It runs token by token, so chunk_size, a hint for
 * kernels that take several at once, has no use. Its expansion is a Scan. */
#include "kernels/linear_attention.h"
#include "ops/attention/floats.h"
#include "ops/attention/heads.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"

#include <math.h>
#include <string.h>

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, RATE, INPUTS };
enum { RESULT, PRESENT_STATE, STATES };

/* There is a state for each head of the values. Either several queries read each state, or several
 * states share each query and key. */
typedef struct head_counts {
    int64_t queries, keys, values;
} head_counts;

static head_counts count_heads(const pl_node *node) {
    int64_t keys = pl_attr_int(node, "kv_num_heads", 0),
            values = pl_attr_int(node, "v_num_heads", 0);
    return (head_counts){pl_attr_int(node, "q_num_heads", 0), keys, values ? values : keys};
}

/* What is wrong with the attributes, or NULL. */
static const char *attribute_fault(const pl_node *node) {
    static const char *const rules[] = {"linear", "gated", "delta", "gated_delta"};
    static const char *const misfits[] = {
        "without decay and beta, update_rule must be 'linear'",
        "with decay and without beta, update_rule must be 'gated'",
        "with beta and without decay, update_rule must be 'delta'",
        "with decay and beta, update_rule must be 'gated_delta'"};
    int implied = (pl_input(node, DECAY) != NULL) + 2 * (pl_input(node, RATE) != NULL);
    if (strcmp(pl_attr_string(node, "update_rule", "gated_delta"), rules[implied]) != 0)
        return misfits[implied];
    head_counts heads = count_heads(node);
    if (heads.queries < 1 || heads.keys < 1 || heads.values < 1)
        return "q_num_heads and kv_num_heads must be positive, and v_num_heads not negative";
    if (heads.queries % heads.keys != 0) return "q_num_heads must be a multiple of kv_num_heads";
    if (pl_attr_int(node, "v_num_heads", 0) &&
        (heads.queries != heads.keys || heads.values % heads.keys != 0))
        return "q_num_heads and kv_num_heads must be equal, and must divide v_num_heads";
    return NULL;
}

/* The shape rule */

static pl_dim head_size(pl_infer *c, int input, int64_t heads, const char *name) {
    pl_dim width = c->in[input]->dims[2];
    pl_infer_check(c, pl_require_divisible(c->algebra, width, pl_dim_of(heads)),
                   "the width of %s, %s, is not a multiple of its %s heads", name,
                   pl_dim_label(width).text, pl_dim_label(pl_dim_of(heads)).text);
    return pl_dim_floor_div(c->algebra, width, pl_dim_of(heads));
}

static void check_gates(pl_infer *c, int64_t heads, pl_dim key_size) {
    if (c->in[DECAY])
        pl_infer_check(
            c, pl_require_broadcast_to(c->algebra, head_size(c, DECAY, heads, "decay"), key_size),
            "decay must have one element for each head, or one for each of its key's");
    if (c->in[RATE])
        pl_infer_check(c,
                       pl_require_broadcast_to(c->algebra, c->in[RATE]->dims[2], pl_dim_of(heads)),
                       "beta must have one element for each head, or one for all");
}

static void infer_linear_attention(pl_infer *c) {
    const char *fault = attribute_fault(c->node);
    if (!pl_infer_check(c, !fault, "%s", fault ? fault : "")) return;
    for (int i = 0; i < INPUTS; i++)
        if (i != PAST_STATE && !pl_infer_rank(c, i, 3, 3)) return;
    pl_dim batch = c->in[QUERY]->dims[0], length = c->in[QUERY]->dims[1];
    for (int i = KEY; i < INPUTS; i++) {
        if (!c->in[i] || i == PAST_STATE) continue;
        batch = pl_infer_equal(c, batch, c->in[i]->dims[0], "the batch sizes");
        length = pl_infer_equal(c, length, c->in[i]->dims[1], "the lengths");
    }
    head_counts heads = count_heads(c->node);
    pl_dim query_size = head_size(c, QUERY, heads.queries, "the queries");
    pl_dim key_size = pl_infer_equal(c, query_size, head_size(c, KEY, heads.keys, "the keys"),
                                     "the sizes of a query and a key");
    pl_dim value_size = head_size(c, VALUE, heads.values, "the values");
    check_gates(c, heads.values, key_size);
    pl_dim state[] = {batch, pl_dim_of(heads.values), key_size, value_size};
    pl_infer_shape_is(c, PAST_STATE, 4, state);

    pl_dim width = pl_dim_affine(c->algebra, value_size, pl_max(heads.queries, heads.values), 0);
    pl_infer_set(c, RESULT, 3, (pl_dim[]){batch, length, width});
    pl_infer_set(c, PRESENT_STATE, 4, state);
    pl_infer_set(c, STATES, 5, (pl_dim[]){batch, length, state[1], key_size, value_size});
    c->out[PRESENT_STATE].dtype = c->out[STATES].dtype =
        c->in[c->in[PAST_STATE] ? PAST_STATE : QUERY]->dtype;
}

/* For each element of a state: a decay, a read by the key, a write, and a read by each query. */
static pl_dim count_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *k = &pl_input(node, KEY)->type, *v = &pl_input(node, VALUE)->type;
    if (k->rank != 3 || v->rank != 3 || attribute_fault(node)) return pl_dim_of(0);
    head_counts heads = count_heads(node);
    int64_t each = (pl_input(node, DECAY) != NULL) + 2 * (pl_input(node, RATE) != NULL) + 2;
    pl_dim key_size = pl_dim_floor_div(algebra, k->dims[2], pl_dim_of(heads.keys));
    pl_dim elements = pl_dim_mul(algebra, pl_dim_product(algebra, v->dims, 0, 3), key_size);
    return pl_dim_mul(algebra, elements,
                      pl_dim_affine(algebra, pl_dim_of(heads.queries / heads.keys), 2, each));
}

/* Running. An item of work is a strip of one state. */

typedef struct job {
    const pl_run *c;
    head_counts heads;
    pl_state_strip common;
    int64_t strips;       /* In a state. */
    int64_t scratch_size; /* A worker's floats. */
} job;

/* A sample's rows of an input, from `column` on. */
static pl_rows rows_of(const pl_tensor *x, int64_t sample, int64_t column) {
    if (!x || pl_tensor_count(x) == 0) return (pl_rows){0};
    return pl_rows_from((pl_rows){x->data, x->dims[2]}, sample * x->dims[1], column);
}

static pl_state_strip strip_at(const job *j, int64_t sample, int64_t head, int64_t column) {
    const pl_run *c = j->c;
    pl_state_strip s = j->common;
    int64_t key = head / (j->heads.values / j->heads.keys) * s.key_size;
    int64_t in_states = head * s.key_size * s.value_size + column;
    s.width = pl_min(s.width, s.value_size - column);
    s.q = rows_of(c->in[QUERY], sample, key * s.queries);
    s.k = rows_of(c->in[KEY], sample, key);
    s.v = rows_of(c->in[VALUE], sample, head * s.value_size + column);
    s.decay = rows_of(c->in[DECAY], sample, s.decays_by_key ? head * s.key_size : head);
    s.rate = rows_of(c->in[RATE], sample, c->in[RATE] && c->in[RATE]->dims[2] > 1 ? head : 0);
    s.y = pl_floats_from(c->out[RESULT],
                         sample * s.tokens * s.y_stride + head * s.queries * s.value_size + column);
    s.past = pl_floats_from(c->in[PAST_STATE], sample * s.history_stride + in_states);
    s.present = pl_floats_from(c->out[PRESENT_STATE], sample * s.history_stride + in_states);
    s.history = pl_floats_from(c->out[STATES], sample * s.tokens * s.history_stride + in_states);
    return s;
}

static void advance_strips(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t item = begin; item < end; item++) {
        int64_t state = item / j->strips;
        pl_state_strip strip = strip_at(j, state / j->heads.values, state % j->heads.values,
                                        item % j->strips * j->common.width);
        strip.scratch += worker * j->scratch_size;
        j->c->kernels->linear_attention->advance(&strip);
    }
}

static plait_status run_linear_attention(pl_run *c) {
    job j = {c, count_heads(c->node)};
    const int64_t *q = c->in[QUERY]->dims, width = c->kernels->linear_attention->strip_width;
    int64_t key_size = q[2] / j.heads.queries, value_size = c->in[VALUE]->dims[2] / j.heads.values;
    if (key_size == 0) {
        pl_tensor_fill(c->out[RESULT], &(float){0});
        return PLAIT_OK;
    }
    float scale = pl_attr_float(c->node, "scale", 0);
    j.strips = pl_ceil_div(value_size, width);
    j.scratch_size = pl_round_up(key_size, width) * (width + 1);
    j.common = (pl_state_strip){
        q[1],
        key_size,
        value_size,
        width,
        j.heads.queries / j.heads.keys,
        scale != 0 ? scale : 1 / sqrtf((float)key_size),
        .decays_by_key = c->in[DECAY] && c->in[DECAY]->dims[2] > j.heads.values,
        .y_stride = c->out[RESULT]->dims[2],
        .history_stride = j.heads.values * key_size * value_size,
        .scratch = pl_run_scratch(c, (size_t)j.scratch_size,
                                  (size_t)pl_threads_count(c->threads) * sizeof(float))};
    PL_TRY(pl_status(c->env));
    double cycles = 8.0 * (double)key_size * (double)(q[1] + 2);
    pl_parallel(c->threads, q[0] * j.heads.values * j.strips, cycles, advance_strips, &j);
    return PLAIT_OK;
}

/* The expansion */

/* One token. Each head's state is [key size, value size], and the other values are row vectors,
 * except for the queries, of which a head has a group. */
static void emit_step(pl_builder *b, pl_edge *const *sequences, pl_edge *first_state,
                      bool records_states) {
    pl_edge *state = pl_add_parameter(b, &first_state->type), *in[INPUTS] = {0};
    for (int i = 0; i < INPUTS; i++) {
        if (!sequences[i]) continue;
        const pl_type *whole = &sequences[i]->type;
        pl_type item = pl_type_tensor(whole->dtype, 4, whole->dims + 1);
        in[i] = pl_add_parameter(b, &item);
    }
    if (in[DECAY]) state = pl_mul(b, state, pl_swap_last_axes(b, pl_emit1(b, "Exp", in[DECAY])));
    pl_edge *v = in[VALUE];
    if (in[RATE]) v = pl_mul(b, in[RATE], pl_sub(b, v, pl_matmul(b, in[KEY], state)));
    state = pl_add(b, state, pl_mul(b, pl_swap_last_axes(b, in[KEY]), v));
    pl_add_result(b, state);
    pl_add_result(b, pl_matmul(b, in[QUERY], state));
    if (records_states) pl_add_result(b, pl_emit1(b, "Identity", state));
}

/* [batch, length, heads * rows * size] as [length, batch, heads, rows, size], in `dtype`. */
static pl_edge *by_token(pl_builder *b, pl_edge *x, pl_edge *heads, int64_t rows,
                         plait_dtype dtype) {
    pl_edge *row_count = pl_emit_ints(b, PL_INTS(rows));
    pl_edge *size = pl_div(b, pl_size_of(b, x, 2), pl_mul(b, heads, row_count));
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), heads, row_count, size), 0);
    return pl_transpose(b, pl_reshape(b, pl_cast(b, x, dtype), shape), PL_INTS(1, 0, 2, 3, 4));
}

/* An input that has an item for each token, with a head for each state or one for all. */
static pl_edge *sequence_of(pl_builder *b, const pl_node *node, int input, head_counts heads,
                            plait_dtype dtype) {
    pl_edge *x = pl_input(node, input);
    if (input == RATE) return by_token(b, x, pl_size_of(b, x, 2), 1, dtype);
    pl_edge *states = pl_emit_ints(b, PL_INTS(heads.values));
    if (input == VALUE || input == DECAY) return by_token(b, x, states, 1, dtype);
    int64_t rows = input == QUERY ? heads.queries / heads.keys : 1;
    x = by_token(b, x, pl_emit_ints(b, PL_INTS(heads.keys)), rows, dtype);
    if (heads.values == heads.keys) return x;
    pl_edge *sharers = pl_emit_int(b, heads.values / heads.keys);
    pl_edge *owners = pl_div(b, pl_iota(b, pl_emit_int(b, heads.values)), sharers);
    return pl_emit(b, "Gather", PL_EDGES(x, owners), PL_ATTRS(pl_int_attr("axis", 2)));
}

static pl_edge *first_state(pl_builder *b, pl_edge *past, pl_edge *k, pl_edge *v) {
    pl_edges sizes = PL_EDGES(pl_sizes_of(b, k, 1, 3), pl_size_of(b, k, 4), pl_size_of(b, v, 4));
    pl_edge *start = past ? pl_cast_like(b, past, k) : pl_scalar_like(b, k, 0);
    return pl_emit2(b, "Expand", start, pl_concat(b, sizes, 0));
}

static pl_edge *batch_first(pl_builder *b, pl_edge *sequence) {
    return pl_transpose(b, sequence, PL_INTS(1, 0, 2, 3, 4));
}

static void expand_linear_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    head_counts heads = count_heads(node);
    const char *fault = attribute_fault(node);
    if (fault) pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s", fault);
    if (fault ||
        !pl_settle_ranks(b, node, PL_RANKS({3, 3}, {3, 3}, {3, 3}, {4, 4}, {3, 3}, {3, 3}), out))
        return;
    pl_edge *query = pl_input(node, QUERY), *past = pl_input(node, PAST_STATE);
    plait_dtype dtype = query->type.dtype == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
    pl_edge *sequences[INPUTS] = {0}, *operands[INPUTS], *results[3];
    int count = 1;
    for (int i = 0; i < INPUTS; i++)
        if (pl_input(node, i) && i != PAST_STATE)
            operands[count++] = sequences[i] = sequence_of(b, node, i, heads, dtype);
    if (pl_failed(b->env)) return;
    operands[0] = first_state(b, past, sequences[KEY], sequences[VALUE]);

    bool records_states = pl_output(node, 2) != NULL;
    pl_builder body = pl_begin_subgraph(b, "token");
    emit_step(&body, sequences, operands[0], records_states);
    pl_emit_node(
        b, "Scan", (pl_edges){operands, count},
        PL_ATTRS(pl_graph_attr("body", &body.graph), pl_int_attr("num_scan_inputs", count - 1)),
        2 + records_states, results);
    const pl_attr *scale =
        pl_attr_float(node, "scale", 0) != 0 ? pl_attr_find(node, "scale") : NULL;
    pl_edge *y = pl_mul(b, results[1], pl_score_scale(b, scale, sequences[KEY]));
    pl_edge *width = pl_scale(b, pl_size_of(b, y, 4), (double)pl_max(heads.queries, heads.values));
    y = pl_reshape(b, batch_first(b, y),
                   pl_concat(b, PL_EDGES(pl_sizes_of(b, query, 0, 2), width), 0));
    out[0] = pl_cast_like(b, y, query);
    pl_edge *typed_like_state = past ? past : query;
    if (pl_output(node, 1)) out[1] = pl_cast_like(b, results[0], typed_like_state);
    if (records_states) out[2] = pl_cast_like(b, batch_first(b, results[2]), typed_like_state);
}

const pl_op pl_attention_linear_ops[] = {
    {"LinearAttention", .infer = infer_linear_attention, .run = run_linear_attention,
     .computes_in = PL_F32, .expand = expand_linear_attention, .flops = count_flops,
     .axes = PL_BATCH_FIRST(PL_ALL_INPUTS)},
    {0},
};
