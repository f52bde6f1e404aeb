/* Matching starts at a Softmax, and goes back through the terms of the scores to the first product
 * and on to the second. No value of the size of the scores may be needed by anything else, except
 * by attention's own gradient. */
#include "ops/fused/attention.h"
#include "passes/pattern.h"
#include "passes/recognise.h"
#include "passes/recognise/attention_gradient.h"
#include "passes/recognise/batch_axes.h"
#include "passes/recognise/key_bound.h"
#include "passes/recognise/windows.h"

#include <math.h>

enum { QUERIES = PL_ATTENTION_QUERIES, KEYS = PL_ATTENTION_KEYS, VALUES = PL_ATTENTION_VALUES };

/* The operator applies its terms in the order of its inputs, so a search that goes back from the
 * Softmax fills those from the last down. Its `last_free` is the last input that is still to be
 * had. Once the scores have been scaled or capped, none is. */
enum { NO_TERM_FREE = PL_ATTENTION_BIAS - 1 };

/* Bounds the search, which tries both sides of each sum. */
enum { MOST_TERMS = 8 };

typedef struct attention {
    pl_env *env;
    pl_edge *in[PL_ATTENTION_INPUTS];
    pl_edge *window_mask; /* In place of the mask. */
    pl_edge *row_factor;  /* Of the first product. */
    double scale, softcap, fill;
    bool fill_when, zero_nan;
} attention;

/* The scores */

static bool match_scores(attention *a, pl_edge *scores, int last_free, int terms_left);

/* Steps from `scores` to `inner`, which must be the same scores, earlier. */
static bool match_inner(attention *a, const pl_edge *scores, pl_edge *inner, int last_free,
                        int terms_left) {
    return pl_same_shape(a->env, inner, scores) &&
           match_scores(a, inner, last_free, terms_left - 1);
}

static bool match_where(attention *a, const pl_edge *scores, int last_free, int terms_left) {
    const pl_node *node = scores->producer;
    double fill;
    bool fill_when = pl_scalar_value(pl_input(node, 1), &fill);
    if (!fill_when && !pl_scalar_value(pl_input(node, 2), &fill)) return false;
    pl_edge *inner = pl_input(node, fill_when ? 2 : 1), *condition = pl_input(node, 0);
    pl_edge *limit = pl_key_bound_of(a->env, condition, pl_size_from_end(scores, 0));
    if (limit && !fill_when && fill == -INFINITY && last_free == PL_ATTENTION_LIMIT) {
        a->in[PL_ATTENTION_LIMIT] = limit;
        return match_inner(a, scores, inner, PL_ATTENTION_MASK, terms_left);
    }
    if (last_free < PL_ATTENTION_CONDITION) return false;
    a->in[PL_ATTENTION_CONDITION] = condition;
    a->fill = fill;
    a->fill_when = fill_when;
    return match_inner(a, scores, inner, PL_ATTENTION_BIAS, terms_left);
}

static bool match_sum(attention *a, const pl_edge *scores, int last_free, int terms_left) {
    int input = last_free >= PL_ATTENTION_MASK ? PL_ATTENTION_MASK : PL_ATTENTION_BIAS;
    for (int side = 0; side < 2 && last_free >= input; side++) {
        attention trial = *a;
        trial.in[input] = pl_input(scores->producer, !side);
        if (!match_inner(&trial, scores, pl_input(scores->producer, side), input - 1, terms_left))
            continue;
        *a = trial;
        return true;
    }
    return false;
}

static bool is_same_along_rows(const pl_edge *edge) {
    return edge->type.rank == 0 || (edge->type.rank > 0 && pl_dim_is(pl_size_from_end(edge, 0), 1));
}

/* A learnt temperature, such as one for each head, can scale the queries instead. */
static bool match_row_factor(attention *a, pl_edge *scores, int terms_left) {
    pl_edge *product = NULL;
    const pl_pattern *factor = PL_NAMED(a->row_factor, PL_THAT(is_same_along_rows));
    return pl_matches(scores,
                      PL_COMMUTED("Mul", PL_NAMED(product, PL_NODE("MatMul", PL_ANY)), factor)) &&
           match_inner(a, scores, product, NO_TERM_FREE, terms_left);
}

static bool match_scores(attention *a, pl_edge *scores, int last_free, int terms_left) {
    if (!pl_sole_user(scores) || terms_left == 0) return false;
    if (pl_matches(scores, PL_NODE("MatMul", PL_VALUE(a->in[QUERIES]), PL_VALUE(a->in[KEYS]))))
        return true;
    if (pl_made_by(scores, "Add")) return match_sum(a, scores, last_free, terms_left);
    if (pl_made_by(scores, "Where")) return match_where(a, scores, last_free, terms_left);
    pl_edge *inner = last_free >= PL_ATTENTION_MASK
                         ? pl_match_window_mask(a->env, scores, &a->window_mask)
                         : NULL;
    if (inner) return match_scores(a, inner, PL_ATTENTION_CONDITION, terms_left - 1);
    if (a->softcap == 0 && pl_matches(scores, PL_NODE("Tanh", PL_VALUE(inner))))
        a->softcap = a->scale; /* c tanh(s) is c tanh(c s / c), so the scale stays. */
    else
        inner = pl_match_scaling(scores, &a->scale);
    if (!inner) return match_row_factor(a, scores, terms_left);
    return match_inner(a, scores, inner, NO_TERM_FREE, terms_left);
}

/* The operands */

static pl_edge *without_scaling(attention *a, pl_edge *x) {
    pl_edge *unscaled = pl_match_scaling(x, &a->scale);
    return unscaled ? unscaled : x;
}

/* The value whose transpose is `x`, or NULL. One exporter transposes with the batch flattened. */
static pl_edge *before_transposing(const attention *a, pl_edge *x) {
    pl_edge *transposed = pl_before_rebatching(a->env, x), *source = NULL;
    if (!pl_matches(transposed, PL_NODE("Transpose", PL_VALUE(source))) ||
        !pl_is_transpose_of(transposed, source))
        return NULL;
    if (!pl_same_leading_sizes(a->env, source, x, 2)) source = pl_before_rebatching(a->env, source);
    return pl_same_leading_sizes(a->env, source, x, 2) ? source : NULL;
}

/* Makes the first product's operands into queries and keys. With `unscales`, their constant factors
 * go into the scale. */
static void settle_operands(pl_builder *b, attention *a, bool unscales) {
    if (unscales) {
        a->in[QUERIES] = without_scaling(a, a->in[QUERIES]);
        a->in[KEYS] = without_scaling(a, a->in[KEYS]);
    }
    pl_edge *keys = before_transposing(a, a->in[KEYS]);
    if (keys && unscales) keys = without_scaling(a, keys);
    a->in[KEYS] = keys ? keys : pl_swap_last_axes(b, a->in[KEYS]);
    if (a->row_factor) a->in[QUERIES] = pl_mul(b, a->in[QUERIES], a->row_factor);
}

/* The second product */

static int count_uses(const pl_edge *edge) {
    int count = 0;
    for (const pl_use *use = edge->uses; use; use = use->next)
        count++;
    return count;
}

/* Steps over Where(IsNaN(weights), 0, weights). */
static pl_edge *after_nan_guard(attention *a, pl_edge *weights) {
    const pl_pattern *w = PL_VALUE(weights);
    pl_edge *guarded =
        pl_find_result(weights, PL_NODE("Where", PL_ALONE(PL_NODE("IsNaN", w)), PL_NUMBER(0), w));
    a->zero_nan = count_uses(weights) == 2 && pl_same_shape(a->env, weights, guarded);
    return a->zero_nan ? guarded : weights;
}

/* Steps over Where(masked, 0, weights), where `masked` has one element for each row. */
static pl_edge *after_row_guard(attention *a, pl_edge *weights) {
    pl_edge *masked = NULL;
    pl_edge *guarded = pl_find_result(
        weights, PL_NODE("Where", PL_VALUE(masked), PL_NUMBER(0), PL_ALONE(PL_VALUE(weights))));
    if (!pl_same_shape(a->env, weights, guarded) || !is_same_along_rows(masked)) return weights;
    a->in[PL_ATTENTION_MASKED_ROWS] = masked;
    return guarded;
}

/* Whether the products' operands have batch axes that the operator can take. */
static bool batches_fit(const attention *a, const pl_edge *y) {
    const pl_edge *k = a->in[KEYS], *v = a->in[VALUES];
    return y->type.rank >= 3 && pl_same_leading_sizes(a->env, a->in[QUERIES], y, 2) &&
           k->type.rank == y->type.rank && v->type.rank == y->type.rank &&
           pl_same_size_from_end(a->env, k, 2, v, 2);
}

/* Emits the operator in place of `y`. `gradient` is where its gradient starts, or NULL. */
static void replace(attention *a, pl_edge *y, pl_node *gradient) {
    pl_builder b = pl_builder_before(a->env, y->producer);
    settle_operands(&b, a, !gradient);
    if (a->window_mask)
        a->in[PL_ATTENTION_MASK] = pl_repeat_window_mask(&b, a->window_mask, a->in[QUERIES]);
    pl_edge *out[2];
    pl_emit_node(
        &b, PL_FUSED_DOMAIN ":Attention", (pl_edges){a->in, PL_ATTENTION_INPUTS},
        PL_ATTRS(pl_float_attr("scale", (float)a->scale),
                 pl_float_attr("softcap", (float)a->softcap), pl_float_attr("fill", (float)a->fill),
                 pl_int_attr("fill_when", a->fill_when), pl_int_attr("zero_nan", a->zero_nan)),
        PL_COUNT(out), out);
    pl_edge *result = pl_exchange_heads(&b, out[0]);
    if (gradient && !pl_failed(a->env))
        pl_recognise_attention_gradient(a->env, out[0]->producer, gradient);
    pl_fuse_replace(a->env, y, result);
}

static void recognise_attention(pl_env *env, pl_node *node) {
    pl_edge *weights = pl_output(node, 0);
    if (!pl_node_is(node, "Softmax") || !pl_is_float32_like(weights)) return;
    int64_t axis = pl_attr_int(node, "axis", -1);
    if (axis != -1 && axis != weights->type.rank - 1) return;
    attention a = {env, .scale = 1};
    weights = after_row_guard(&a, after_nan_guard(&a, weights));
    pl_edge *y =
        pl_find_result(weights, PL_NODE("MatMul", PL_VALUE(weights), PL_VALUE(a.in[VALUES])));
    pl_node *gradient = pl_attention_gradient_start(env, weights, y);
    if (y && y->graph == node->graph && count_uses(weights) == (gradient ? 2 : 1) &&
        match_scores(&a, pl_input(node, 0), PL_ATTENTION_LIMIT, MOST_TERMS) && batches_fit(&a, y))
        replace(&a, y, gradient);
}

plait_status pl_recognise_attention(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, recognise_attention);
}
