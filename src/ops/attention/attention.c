/* Attention and FlexAttention, as formulas. The optimiser finds the tiled kernel in them, as it
 * does in an exporter's. */
#include "ir/clone.h"
#include "ops/attention/heads.h"
#include "ops/attention/visibility.h"
#include "ops/core/axes.h"
#include "ops/core/typing.h"
#include "shape/prove.h"

#include <math.h>

enum { QUERY, KEY, VALUE };

/* Half of the scale goes to each operand, which keeps float16 from overflowing. */
static pl_edge *scaled_scores(pl_builder *b, const pl_node *node, pl_edge *q, pl_edge *k) {
    const pl_attr *given = pl_attr_find(node, "scale");
    pl_dim size = q->type.rank == 4 ? q->type.dims[3] : pl_dim_of(0);
    pl_edge *k_factor, *q_factor;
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

/* A softmax is NaN in a row without keys, where attention is 0. `is_empty` may be NULL. */
static pl_edge *zero_rows(pl_builder *b, pl_edge *weights, pl_edge *is_empty) {
    return is_empty ? pl_where(b, is_empty, pl_scalar_like(b, weights, 0), weights) : weights;
}

/* Attention */

static const char *head_attribute(int input) {
    return input == QUERY ? "q_num_heads" : "kv_num_heads";
}

/* Inputs of rank 4 need no count of their heads, but one that is given has to be true. */
static void check_head_count(pl_builder *b, const pl_node *node, int input) {
    const pl_attr *stated = pl_attr_find(node, head_attribute(input));
    const pl_type *type = &pl_input(node, input)->type;
    if (stated && type->rank == 4 &&
        !pl_require_eq(&b->algebra, type->dims[1], pl_dim_of(stated->i)))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s is %lld, but input %d has %s heads", stated->name,
                     (long long)stated->i, input, pl_dim_label(type->dims[1]).text);
}

/* The mask's last axis is padded, and its others broadcast to those of the queries. */
static void check_mask(pl_builder *b, const pl_edge *mask, const pl_edge *q) {
    if (!mask || q->type.rank != 4) return;
    for (int axis = 0, own = 4 - mask->type.rank; own < 3; axis++, own++) {
        pl_dim given = mask->type.dims[axis], needed = q->type.dims[own];
        if (!pl_require_broadcast_to(&b->algebra, given, needed))
            pl_emit_fail(b, PLAIT_INVALID_MODEL,
                         "axis %d of the mask does not broadcast from %s to %s", axis,
                         pl_dim_label(given).text, pl_dim_label(needed).text);
    }
}

static void check_attention(pl_builder *b, const pl_node *node) {
    int rank = pl_rank_of(b, pl_input(node, QUERY));
    pl_expect_rank(b, node, QUERY, 3, 4);
    for (int i = 0; i < 2; i++) {
        pl_expect_rank(b, node, KEY + i, rank, rank);
        pl_expect_rank(b, node, PL_PAST_KEY + i, 4, 4);
    }
    for (int i = QUERY; i <= VALUE; i++)
        check_head_count(b, node, i);
    pl_expect_rank(b, node, PL_GIVEN_MASK, 0, 4);
    pl_expect_rank(b, node, PL_KEY_COUNTS, 1, 1);
    int64_t mode = pl_attr_int(node, "qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "qk_matmul_output_mode must be from 0 to 3");
    if (!pl_input(node, PL_PAST_KEY) != !pl_input(node, PL_PAST_VALUE))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "past_key and past_value must be given together");
}

static void expand_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    check_attention(b, node);
    if (pl_failed(b->env)) return;
    bool packed = pl_input(node, QUERY)->type.rank == 3;
    pl_edge *in[3], *stages[4];
    for (int i = QUERY; i <= VALUE; i++) {
        in[i] = pl_input(node, i);
        if (packed) in[i] = pl_split_heads(b, in[i], pl_head_count(b, node, head_attribute(i)));
        if (i == QUERY) continue;
        pl_edge *past = pl_input(node, PL_PAST_KEY + i - KEY);
        if (past) in[i] = pl_concat(b, PL_EDGES(past, in[i]), 2);
        if (pl_output(node, i)) out[i] = in[i];
    }
    check_mask(b, pl_input(node, PL_GIVEN_MASK), in[QUERY]);

    pl_edge *scores = stages[0] = scaled_scores(b, node, in[QUERY], in[KEY]);
    float softcap = pl_attr_float(node, "softcap", 0);
    if (softcap > 0) {
        pl_edge *cap = pl_scalar_like(b, scores, softcap);
        scores = pl_mul(b, pl_emit1(b, "Tanh", pl_div(b, scores, cap)), cap);
    }
    stages[1] = scores;
    pl_visibility visibility = pl_find_visibility(b, node, in[QUERY], in[KEY]);
    scores = stages[2] = pl_hide_keys(b, visibility, scores);
    scores = pl_cast(b, scores, softmax_type(b, node, scores->type.dtype));
    pl_edge *weights = pl_cast_like(b, pl_emit1(b, "Softmax", scores), in[QUERY]);
    stages[3] = zero_rows(b, weights, pl_sees_nothing(b, node, visibility));

    pl_edge *v = pl_cast_like(b, pl_repeat_heads(b, in[VALUE], in[QUERY]), in[QUERY]);
    pl_edge *y = pl_matmul(b, stages[3], v);
    out[0] = packed ? pl_merge_heads(b, y) : y;
    if (pl_output(node, 3)) out[3] = stages[pl_attr_int(node, "qk_matmul_output_mode", 0)];
}

/* FlexAttention */

/* Copies the nodes of a graph attribute, if there is one, to work on `x`. */
static pl_edge *modify(pl_builder *b, const pl_node *node, const char *name, pl_edge *x) {
    const pl_graph *body = pl_attr_graph(node, name);
    if (!body || pl_failed(b->env)) return x;
    if (body->input_count != 1 || pl_graph_output_count(body) != 1)
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s must have one input and one output", name);
    pl_cloner cloner = {.env = b->env};
    pl_node *last_before = b->before ? b->before->previous : b->graph->last;
    pl_cloner_bind(&cloner, body->inputs[0], x);
    pl_clone_body(&cloner, body, b->graph, b->before);
    pl_edge *y = pl_cloner_find(&cloner, pl_graph_output(body, 0));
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

static void expand_flex_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    for (int i = QUERY; i <= VALUE; i++)
        pl_expect_rank(b, node, i, 4, 4);
    pl_edge *q = pl_input(node, QUERY);
    plait_dtype usual = q->type.dtype == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
    plait_dtype dtype = softmax_type(b, node, usual);
    pl_edge *scores = pl_cast(b, scaled_scores(b, node, q, pl_input(node, KEY)), dtype);
    scores = modify(b, node, "score_mod", scores);
    pl_edge *weights = pl_emit1(b, "Softmax", scores);
    if (pl_attr_graph(node, "score_mod"))
        weights = zero_rows(b, weights, pl_is_all_masked(b, scores));
    weights = modify(b, node, "prob_mod", weights);
    pl_edge *v = pl_cast(b, pl_repeat_heads(b, pl_input(node, VALUE), q), dtype);
    out[0] = pl_cast_like(b, pl_matmul(b, weights, v), q);
}

enum { MASK_INPUT = 3 };

/* A mask of lower rank has no batch. */
static int track_attention(const pl_site *s) {
    enum { FULL_RANK = 4 };
    if (s->axis > 0) return s->axis == s->rank - 2 ? PL_AXIS_MIXED : PL_AXIS_LOST;
    return !s->is_output && s->index == MASK_INPUT && s->rank < FULL_RANK ? PL_AXIS_LOST : 0;
}

const pl_op pl_attention_attention_ops[] = {
    {"Attention", .expand = expand_attention,
     .axes = PL_AXES(track_attention, PL_ALL_INPUTS, PL_INPUT(MASK_INPUT)),
     .settings = PL_INPUT(MASK_INPUT)},
    {"FlexAttention", PL_PREVIEW_DOMAIN, .expand = expand_flex_attention, .axes = &pl_axes_lost},
    {0},
};
