/* Attention and FlexAttention, as formulas. The optimiser finds the tiled kernel in them, as it
 * does in an exporter's. */
#include "ir/clone.h"
#include "ops/attention/heads.h"
#include "ops/typing.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

/* Half of the scale goes to each operand, which keeps float16 from overflowing. */
static pl_value *scaled_scores(pl_builder *b, const pl_node *node, pl_value *q, pl_value *k) {
    const pl_attr *given = pl_attr_find(node, "scale");
    pl_dim size = q->type.rank == 4 ? q->type.dims[3] : pl_dim_of(0);
    pl_value *k_factor, *q_factor;
    if (given || size.n > 0) {
        double scale = given ? given->f : 1 / sqrt((double)size.n);
        k_factor = pl_scalar_like(b, q, sqrt(fabs(scale)));
        q_factor = pl_scalar_like(b, q, copysign(sqrt(fabs(scale)), scale));
    } else {
        q_factor = k_factor = pl_emit1(b, "Sqrt", pl_score_scale(b, NULL, q));
    }
    k = pl_mul(b, pl_swap_last_axes(b, pl_repeat_heads(b, k, q)), k_factor);
    return pl_matmul(b, pl_mul(b, q, q_factor), k);
}

static plait_dtype softmax_type(pl_builder *b, const pl_node *node, plait_dtype fallback) {
    int64_t dtype = pl_attr_int(node, "softmax_precision", fallback);
    if (pl_dtype_is_valid(dtype) && pl_dtype_is_float((plait_dtype)dtype))
        return (plait_dtype)dtype;
    pl_emit_fail(b, PLAIT_INVALID_MODEL, "softmax_precision must be a float type");
    return PLAIT_FLOAT32;
}

/* Attention */

/* A mask that is shorter than the keys shuts out the rest of them. */
static pl_value *apply_mask(pl_builder *b, pl_value *scores, pl_value *mask) {
    pl_value *never = pl_scalar_like(b, scores, -INFINITY);
    mask = mask->type.dtype == PLAIT_BOOL ? pl_where(b, mask, pl_scalar_like(b, scores, 0), never)
                                          : pl_cast_like(b, mask, scores);
    int rank = pl_rank_of(b, mask);
    if (rank > 0 && scores->type.rank == 4 &&
        !pl_dim_same(mask->type.dims[rank - 1], scores->type.dims[3])) {
        pl_value *missing = pl_sub(b, pl_size_of(b, scores, 3), pl_size_of(b, mask, -1));
        pl_value *none = pl_emit_ints(b, PL_INTS(0));
        pl_value *pads = pl_concat(b, PL_VALUES(none, pl_emit2(b, "Max", missing, none)), 0);
        mask = pl_emit(b, "Pad", PL_VALUES(mask, pads, never, pl_emit_ints(b, PL_INTS(-1))),
                       PL_NO_ATTRS);
    }
    return pl_add(b, scores, mask);
}

/* How many of the keys each query may see, or NULL if nothing limits that. */
static pl_value *visible_keys(pl_builder *b, const pl_node *node, pl_value *q) {
    pl_value *counts = pl_input(node, KEY_COUNTS), *past = pl_input(node, PAST_KEY);
    if (counts) counts = pl_unsqueeze(b, counts, PL_INTS(1, 2, 3));
    if (!pl_attr_int(node, "is_causal", 0)) return counts;
    pl_value *causal = pl_shift(b, pl_iota(b, pl_length_of(b, q, 2)), 1);
    if (past) causal = pl_add(b, causal, pl_length_of(b, past, 2));
    causal = pl_unsqueeze(b, causal, PL_INTS(1));
    return counts ? pl_emit2(b, "Min", counts, causal) : causal;
}

static void check_attention(pl_builder *b, const pl_node *node) {
    int rank = pl_rank_of(b, pl_input(node, QUERY));
    pl_expect_rank(b, node, QUERY, 3, 4);
    for (int i = 0; i < 2; i++) {
        pl_expect_rank(b, node, KEY + i, rank, rank);
        pl_expect_rank(b, node, PAST_KEY + i, 4, 4);
    }
    pl_expect_rank(b, node, MASK, 0, 4);
    pl_expect_rank(b, node, KEY_COUNTS, 1, 1);
    int64_t mode = pl_attr_int(node, "qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "qk_matmul_output_mode must be from 0 to 3");
    if (!pl_input(node, PAST_KEY) != !pl_input(node, PAST_VALUE))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "past_key and past_value must be given together");
}

static void expand_attention(pl_builder *b, const pl_node *node, pl_value **out) {
    check_attention(b, node);
    if (pl_failed(b->env)) return;
    bool packed = pl_input(node, QUERY)->type.rank == 3;
    pl_value *in[3], *stages[4];
    for (int i = QUERY; i <= VALUE; i++) {
        in[i] = pl_input(node, i);
        const char *heads = i == QUERY ? "q_num_heads" : "kv_num_heads";
        if (packed) in[i] = pl_split_heads(b, in[i], pl_head_count(b, node, heads));
        if (i == QUERY) continue;
        pl_value *past = pl_input(node, PAST_KEY + i - KEY);
        if (past) in[i] = pl_concat(b, PL_VALUES(past, in[i]), 2);
        if (pl_output(node, i)) out[i] = in[i];
    }

    pl_value *scores = stages[0] = scaled_scores(b, node, in[QUERY], in[KEY]);
    float softcap = pl_attr_float(node, "softcap", 0);
    if (softcap > 0) {
        pl_value *cap = pl_scalar_like(b, scores, softcap);
        scores = pl_mul(b, pl_emit1(b, "Tanh", pl_div(b, scores, cap)), cap);
    }
    stages[1] = scores;
    if (pl_input(node, MASK)) scores = apply_mask(b, scores, pl_input(node, MASK));
    pl_value *limit = visible_keys(b, node, in[QUERY]);
    if (limit) {
        pl_value *visible = pl_emit2(b, "Less", pl_iota(b, pl_length_of(b, in[KEY], 2)), limit);
        scores = pl_where(b, visible, scores, pl_scalar_like(b, scores, -INFINITY));
    }
    stages[2] = scores;
    scores = pl_cast(b, scores, softmax_type(b, node, scores->type.dtype));
    stages[3] = pl_cast_like(b, pl_emit1(b, "Softmax", scores), in[QUERY]);

    pl_value *v = pl_cast_like(b, pl_repeat_heads(b, in[VALUE], in[QUERY]), in[QUERY]);
    pl_value *y = pl_matmul(b, stages[3], v);
    out[0] = packed ? pl_merge_heads(b, y) : y;
    if (pl_output(node, 3)) out[3] = stages[pl_attr_int(node, "qk_matmul_output_mode", 0)];
}

/* FlexAttention */

/* Copies the nodes of a graph attribute, if there is one, to work on `x`. */
static pl_value *modify(pl_builder *b, const pl_node *node, const char *name, pl_value *x) {
    const pl_graph *body = pl_attr_graph(node, name);
    if (!body || pl_failed(b->env)) return x;
    if (body->input_count != 1 || pl_graph_output_count(body) != 1)
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s must have one input and one output", name);
    pl_cloner cloner = {.env = b->env};
    pl_node *last_before = b->before ? b->before->previous : b->graph->last;
    pl_cloner_bind(&cloner, body->inputs[0], x);
    pl_clone_body(&cloner, body, b->graph, b->before);
    pl_value *y = pl_cloner_find(&cloner, pl_graph_output(body, 0));
    pl_cloner_free(&cloner);
    /* Typing may replace a node, so the result is held as the input of one that stays. */
    pl_node *holder = pl_node_create(b->env, b->graph, b->before, "", "Identity", 21);
    if (!holder || pl_node_set_input(b->env, holder, 0, y)) return x;
    for (pl_node *at = last_before->next, *next; at != holder && !pl_failed(b->env); at = next) {
        next = at->next;
        if (pl_bind_node(b->env, at) || pl_type_node(b->env, at) || !at->fault) continue;
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "in %s: %s", name, at->fault);
    }
    y = pl_input(holder, 0);
    pl_node_remove(holder);
    return pl_cast_like(b, y, x);
}

static void expand_flex_attention(pl_builder *b, const pl_node *node, pl_value **out) {
    for (int i = QUERY; i <= VALUE; i++)
        pl_expect_rank(b, node, i, 4, 4);
    pl_value *q = pl_input(node, QUERY);
    plait_dtype usual = q->type.dtype == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
    plait_dtype dtype = softmax_type(b, node, usual);
    pl_value *scores = pl_cast(b, scaled_scores(b, node, q, pl_input(node, KEY)), dtype);
    pl_value *weights = pl_emit1(b, "Softmax", modify(b, node, "score_mod", scores));
    weights = modify(b, node, "prob_mod", weights);
    pl_value *v = pl_cast(b, pl_repeat_heads(b, pl_input(node, VALUE), q), dtype);
    out[0] = pl_cast_like(b, pl_matmul(b, weights, v), q);
}

const pl_op pl_attention_ops[] = {
    {"Attention", .expand = expand_attention},
    {"FlexAttention", PL_PREVIEW_DOMAIN, .expand = expand_flex_attention},
    {0},
};
