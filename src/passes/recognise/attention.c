/* Matching starts at a Softmax, and goes back through the terms of the scores to the first product
 * and on to the second. No value of the size of the scores may be needed by anything else. */
#include "ops/fused/attention.h"
#include "passes/match.h"
#include "passes/recognise.h"

#include <math.h>

enum { QUERIES = PL_ATTENTION_QUERIES, KEYS = PL_ATTENTION_KEYS, VALUES = PL_ATTENTION_VALUES };
enum { MOST_TERMS = 8 };

typedef struct attention {
    pl_env *env;
    pl_edge *in[PL_ATTENTION_INPUTS];
    double scale, softcap, fill;
    bool fill_when, zero_nan;
} attention;

/* The size of the axis that is `back` places before the last. */
static pl_dim size_from_end(const pl_edge *edge, int back) {
    return edge->type.dims[edge->type.rank - 1 - back];
}

static bool same_size(const attention *a, const pl_edge *x, int x_back, const pl_edge *y,
                      int y_back) {
    return pl_same_size(a->env, x, size_from_end(x, x_back), size_from_end(y, y_back));
}

/* The scores */

static bool match_scores(attention *a, pl_edge *scores, int last_free, int terms_left);

/* Steps from a node's result to its input `inner`, which must be the same scores, earlier. */
static bool match_inner(attention *a, const pl_node *node, pl_edge *inner, int last_free,
                        int terms_left) {
    return pl_same_shape(a->env, inner, pl_output(node, 0)) &&
           match_scores(a, inner, last_free, terms_left - 1);
}

/* The limit of `visible`, if that is 0, 1, 2, ... < limit, along the keys. */
static pl_edge *limit_of(const attention *a, const pl_edge *visible, const pl_edge *scores) {
    const pl_node *less = pl_made_by(visible, "Less");
    if (!less) return NULL;
    pl_edge *places = pl_input(less, 0), *limit = pl_input(less, 1);
    if (places->type.rank != 1 || limit->type.rank < 1 || limit->type.dtype != PLAIT_INT64 ||
        !pl_dim_is(size_from_end(limit, 0), 1) || !same_size(a, places, 0, scores, 0))
        return NULL;
    const pl_node *range = pl_made_by(places, "Range");
    if (range)
        return pl_scalar_is(pl_input(range, 0), 0) && pl_scalar_is(pl_input(range, 2), 1) ? limit
                                                                                          : NULL;
    const pl_tensor *folded = pl_constant(places);
    for (int64_t i = 0; folded && i < folded->dims[0]; i++)
        if (pl_tensor_int(folded, i) != i) return NULL;
    return folded ? limit : NULL;
}

static bool match_where(attention *a, const pl_node *node, int last_free, int terms_left) {
    double fill;
    bool fill_when = pl_scalar_value(pl_input(node, 1), &fill);
    if (!fill_when && !pl_scalar_value(pl_input(node, 2), &fill)) return false;
    pl_edge *inner = pl_input(node, fill_when ? 2 : 1), *condition = pl_input(node, 0);
    pl_edge *limit = limit_of(a, condition, pl_output(node, 0));
    if (limit && !fill_when && fill == -INFINITY && last_free == PL_ATTENTION_LIMIT) {
        a->in[PL_ATTENTION_LIMIT] = limit;
        return match_inner(a, node, inner, PL_ATTENTION_MASK, terms_left);
    }
    if (last_free < PL_ATTENTION_CONDITION) return false;
    a->in[PL_ATTENTION_CONDITION] = condition;
    a->fill = fill;
    a->fill_when = fill_when;
    return match_inner(a, node, inner, PL_ATTENTION_BIAS, terms_left);
}

static bool match_sum(attention *a, const pl_node *node, int last_free, int terms_left) {
    int input = last_free >= PL_ATTENTION_MASK ? PL_ATTENTION_MASK : PL_ATTENTION_BIAS;
    for (int side = 0; side < 2 && last_free >= input; side++) {
        attention trial = *a;
        trial.in[input] = pl_input(node, !side);
        if (!match_inner(&trial, node, pl_input(node, side), input - 1, terms_left)) continue;
        *a = trial;
        return true;
    }
    return false;
}

/* Terms fill the fused operator's inputs from the last down: `last_free` is the next to fill. */
static bool match_scores(attention *a, pl_edge *scores, int last_free, int terms_left) {
    const pl_node *node = scores->producer;
    if (!node || node->fault || !pl_sole_user(scores) || terms_left == 0) return false;
    if (pl_node_is(node, "MatMul")) {
        a->in[QUERIES] = pl_input(node, 0);
        a->in[KEYS] = pl_input(node, 1);
        return true;
    }
    if (pl_node_is(node, "Add")) return match_sum(a, node, last_free, terms_left);
    if (pl_node_is(node, "Where")) return match_where(a, node, last_free, terms_left);
    if (pl_node_is(node, "Tanh") && a->softcap == 0) {
        a->softcap = a->scale; /* c tanh(s) is c tanh(c s / c), so the scale stays. */
        return match_inner(a, node, pl_input(node, 0), VALUES, terms_left);
    }
    pl_edge *unscaled = pl_match_scaling(scores, &a->scale);
    return unscaled && match_inner(a, node, unscaled, VALUES, terms_left);
}

/* The operands */

static pl_edge *without_scaling(attention *a, pl_edge *x) {
    pl_edge *unscaled = pl_match_scaling(x, &a->scale);
    return unscaled ? unscaled : x;
}

static bool swaps_last_axes(const pl_node *transpose) {
    pl_ints order = transpose ? pl_attr_ints(transpose, "perm") : (pl_ints){0};
    for (int64_t axis = 0; axis < order.count; axis++)
        if (order.items[axis] != (axis < order.count - 2 ? axis : 2 * order.count - 3 - axis))
            return false;
    return order.count >= 2;
}

/* The input of a node that only reshapes the axes ahead of the last two, or else `x`. */
static pl_edge *before_restacking(const attention *a, pl_edge *x) {
    pl_edge *source = pl_is_reshaping(x->producer) ? pl_input(x->producer, 0) : NULL;
    bool restacks = source && source->type.rank >= 2 && x->type.rank >= 2 &&
                    same_size(a, source, 0, x, 0) && same_size(a, source, 1, x, 1);
    return restacks ? source : x;
}

static bool same_stack(const attention *a, const pl_edge *x, const pl_edge *y, int from_back) {
    if (x->type.rank != y->type.rank) return false;
    for (int back = from_back; back < x->type.rank; back++)
        if (!same_size(a, x, back, y, back)) return false;
    return true;
}

/* The value whose transpose is `x`, or NULL. One exporter transposes with the stack flattened. */
static pl_edge *before_transposing(const attention *a, pl_edge *x) {
    const pl_node *transpose = pl_made_by(before_restacking(a, x), "Transpose");
    if (!swaps_last_axes(transpose)) return NULL;
    pl_edge *source = pl_input(transpose, 0);
    if (!same_stack(a, source, x, 2)) source = before_restacking(a, source);
    return same_stack(a, source, x, 2) ? source : NULL;
}

/* The heads of which `x` has several copies each, side by side; or else `x`. */
static pl_edge *before_repeating(const attention *a, pl_edge *x) {
    pl_edge *copies = before_restacking(a, x);
    const pl_node *expand = pl_made_by(copies, "Expand");
    if (!expand || copies->type.rank != x->type.rank + 1) return x;
    pl_edge *single = pl_input(expand, 0), *source = before_restacking(a, single);
    bool repeats = single->type.rank == copies->type.rank && same_stack(a, source, x, 3) &&
                   pl_dim_is(size_from_end(single, 2), 1) && same_stack(a, single, copies, 3) &&
                   same_size(a, source, 2, single, 3) && same_size(a, source, 0, x, 0) &&
                   same_size(a, source, 1, x, 1);
    return repeats ? source : x;
}

/* The second product */

/* Whether `node` is Where(condition, 0, weights), and has the shape of the weights. */
static bool zeroes_weights(const attention *a, const pl_node *node, const pl_edge *weights) {
    return pl_node_is(node, "Where") && !node->fault && pl_input(node, 2) == weights &&
           pl_scalar_is(pl_input(node, 1), 0) && pl_same_shape(a->env, weights, pl_output(node, 0));
}

/* Steps over Where(IsNaN(weights), 0, weights). */
static pl_edge *after_nan_guard(attention *a, pl_edge *weights) {
    const pl_use *first = weights->uses, *second = first ? first->next : NULL;
    if (!second || second->next) return weights;
    const pl_node *where = pl_node_is(first->node, "Where") ? first->node : second->node;
    const pl_node *test = pl_made_by(pl_input(where, 0), "IsNaN");
    a->zero_nan = zeroes_weights(a, where, weights) && test && pl_input(test, 0) == weights &&
                  pl_sole_user(pl_input(where, 0));
    return a->zero_nan ? pl_output(where, 0) : weights;
}

/* Steps over Where(masked, 0, weights), where `masked` has one element for each row. */
static pl_edge *after_row_guard(attention *a, pl_edge *weights) {
    const pl_node *where = pl_sole_user(weights);
    if (!zeroes_weights(a, where, weights)) return weights;
    pl_edge *masked = pl_input(where, 0);
    if (masked->type.rank > 0 && !pl_dim_is(size_from_end(masked, 0), 1)) return weights;
    a->in[PL_ATTENTION_MASKED_ROWS] = masked;
    return pl_output(where, 0);
}

/* Whether the products' operands are stacks that the fused operator can take. */
static bool stacks_fit(const attention *a, const pl_edge *y) {
    const pl_edge *k = a->in[KEYS], *v = a->in[VALUES];
    return y->type.rank >= 3 && same_stack(a, a->in[QUERIES], y, 2) &&
           k->type.rank == y->type.rank && v->type.rank == y->type.rank && same_size(a, k, 2, v, 2);
}

static pl_edge *emit_attention(pl_builder *b, attention *a) {
    a->in[QUERIES] = without_scaling(a, a->in[QUERIES]);
    pl_edge *transposed = without_scaling(a, a->in[KEYS]), *k = before_transposing(a, transposed);
    a->in[KEYS] = k ? without_scaling(a, k) : pl_swap_last_axes(b, transposed);
    if (pl_failed(b->env)) return &b->placeholder;
    pl_edge *keys = before_repeating(a, a->in[KEYS]), *values = before_repeating(a, a->in[VALUES]);
    if (same_size(a, keys, 2, values, 2)) {
        a->in[KEYS] = keys;
        a->in[VALUES] = values;
    }
    pl_edge *y = pl_emit(
        b, PL_FUSED_DOMAIN ":Attention", (pl_edges){a->in, PL_ATTENTION_INPUTS},
        PL_ATTRS(pl_float_attr("scale", (float)a->scale),
                 pl_float_attr("softcap", (float)a->softcap), pl_float_attr("fill", (float)a->fill),
                 pl_int_attr("fill_when", a->fill_when), pl_int_attr("zero_nan", a->zero_nan)));
    int rank = pl_rank_of(b, y);
    int64_t order[PLAIT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis == rank - 3 ? rank - 2 : axis == rank - 2 ? rank - 3 : axis;
    return pl_transpose(b, y, (pl_ints){order, rank});
}

static void fuse_attention(pl_env *env, pl_node *node) {
    pl_edge *weights = pl_output(node, 0);
    if (!pl_node_is(node, "Softmax") || !pl_is_float32_like(weights)) return;
    int64_t axis = pl_attr_int(node, "axis", -1);
    if (axis != -1 && axis != weights->type.rank - 1) return;
    attention a = {env, .scale = 1};
    weights = after_row_guard(&a, after_nan_guard(&a, weights));
    pl_node *product = pl_only_used_by(weights, "MatMul");
    if (!product || pl_input(product, 0) != weights ||
        !match_scores(&a, pl_input(node, 0), PL_ATTENTION_LIMIT, MOST_TERMS))
        return;
    a.in[VALUES] = pl_input(product, 1);
    if (!stacks_fit(&a, pl_output(product, 0))) return;
    pl_builder b = pl_builder_before(env, product);
    pl_fuse_replace(env, pl_output(product, 0), emit_attention(&b, &a));
}

plait_status pl_recognise_attention(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_attention);
}
