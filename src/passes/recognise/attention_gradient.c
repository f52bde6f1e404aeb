/* The patterns here follow pl_expand_attention_gradient() line by line. */
#include "passes/recognise/attention_gradient.h"

#include "ops/fused/attention.h"
#include "passes/pattern.h"
#include "passes/recognise/batch_axes.h"

enum { QUERIES = PL_ATTENTION_QUERIES, KEYS = PL_ATTENTION_KEYS, VALUES = PL_ATTENTION_VALUES };
enum { SCORES = PL_ATTENTION_SCORES_GRADIENT };

typedef struct expansion {
    pl_edge *y, *dy, *mean, *discarded;
    pl_edge *weights; /* With zeros in the discarded rows. */
} expansion;

static bool reduces_last_axis(const pl_edge *edge) {
    return pl_scalar_is(pl_input(edge->producer, 1), -1) &&
           pl_attr_int(edge->producer, "keepdims", 1);
}

static bool match_start(pl_edge *forward_weights, expansion *e) {
    const pl_pattern *dy = PL_VALUE(e->dy), *along_rows = PL_THAT(reduces_last_axis);
    const pl_pattern *idle =
        PL_NODE("Equal", PL_ALL(PL_NODE("ReduceL1", dy), along_rows), PL_NUMBER(0));
    const pl_pattern *mean =
        PL_ALL(PL_NODE("ReduceSum", PL_COMMUTED("Mul", dy, PL_VALUE(e->y))), along_rows);
    const pl_pattern *discarded = PL_NODE("And", idle, PL_NODE("IsNaN", PL_NAMED(e->mean, mean)));
    e->weights = pl_find_result(forward_weights, PL_NODE("Where", PL_NAMED(e->discarded, discarded),
                                                         PL_NUMBER(0), PL_VALUE(forward_weights)));
    return e->weights != NULL;
}

pl_node *pl_attention_gradient_start(pl_env *env, pl_edge *weights, const pl_edge *y) {
    expansion e = {NULL};
    if (!match_start(weights, &e) || !pl_same_shape(env, e.y, y) || !pl_same_shape(env, e.dy, y) ||
        !pl_same_shape(env, e.weights, weights))
        return NULL;
    pl_node *later = y->producer;
    while (later && later != e.weights->producer)
        later = later->next;
    return later;
}

/* The value x' y, or NULL. `x` may be NULL. */
static pl_edge *find_transposed_product(pl_edge *x, pl_edge *y) {
    pl_edge *transposed = pl_find_result(x, PL_NODE("Transpose", PL_ANY));
    if (!transposed || !pl_is_transpose_of(transposed, x)) return NULL;
    return pl_find_result(transposed, PL_NODE("MatMul", PL_VALUE(transposed), PL_VALUE(y)));
}

static pl_edge *find_scores_gradient(const pl_node *attention, expansion *e) {
    pl_edge *values = NULL;
    const pl_pattern *of_weights = PL_NODE("MatMul", PL_VALUE(e->dy), PL_VALUE(values));
    const pl_pattern *mean =
        PL_NODE("Where", PL_VALUE(e->discarded), PL_NUMBER(0), PL_VALUE(e->mean));
    pl_edge *found = pl_find_result(
        e->weights, PL_NODE("Mul", PL_VALUE(e->weights), PL_NODE("Sub", of_weights, mean)));
    return found && pl_is_transpose_of(values, pl_input(attention, VALUES)) ? found : NULL;
}

/* The gradient of Q K', from that of the scores. `x` may be NULL. */
static pl_edge *find_product_gradient(const pl_node *attention, pl_edge *x) {
    if (pl_attr_float(attention, "softcap", 0) != 0) return NULL;
    pl_edge *condition = pl_input(attention, PL_ATTENTION_CONDITION);
    const pl_pattern *zero = PL_NUMBER(0), *kept = PL_VALUE(x), *test = PL_VALUE(condition);
    if (condition)
        x = pl_find_result(x, pl_attr_int(attention, "fill_when", 0)
                                  ? PL_NODE("Where", test, zero, kept)
                                  : PL_NODE("Where", test, kept, zero));
    float scale = pl_attr_float(attention, "scale", 1);
    return scale == 1 ? x : pl_find_result(x, PL_NODE("Mul", PL_VALUE(x), PL_NUMBER(scale)));
}

/* The value x K, or NULL. The keys may have been transposed twice on the way to `attention`. */
static pl_edge *find_product_with_keys(const pl_node *attention, pl_edge *x) {
    pl_edge *keys = NULL;
    pl_edge *product = pl_find_result(x, PL_NODE("MatMul", PL_VALUE(x), PL_VALUE(keys)));
    return product && pl_is_same_view(keys, pl_input(attention, KEYS)) ? product : NULL;
}

void pl_recognise_attention_gradient(pl_env *env, const pl_node *attention, pl_node *start) {
    expansion e = {NULL};
    pl_edge *old[PL_ATTENTION_GRADIENTS], *fused[PL_ATTENTION_GRADIENTS];
    match_start(pl_input(start, 2), &e);
    old[SCORES] = find_scores_gradient(attention, &e);
    pl_edge *of_product = find_product_gradient(attention, old[SCORES]);
    old[QUERIES] = find_product_with_keys(attention, of_product);
    old[KEYS] = find_transposed_product(of_product, pl_input(attention, QUERIES));
    old[VALUES] = find_transposed_product(e.weights, e.dy);

    bool wanted[] = {old[QUERIES], old[KEYS], old[VALUES], old[SCORES]};
    pl_builder b = pl_builder_before(env, start);
    pl_emit_attention_gradient(&b, attention, e.y, e.dy, wanted, fused);
    /* The scores come last, when it can be seen whether anything but the products needs them. */
    for (int i = 0; i < PL_ATTENTION_GRADIENTS && !pl_failed(env); i++) {
        if (old[i] && old[i]->uses)
            pl_fuse_replace(env, old[i], fused[i]);
        else if (i == SCORES && wanted[i])
            pl_edge_make_absent(fused[i]);
    }
}
