/* The classification losses, in terms of simpler operators. */
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"

#include <string.h>

/* Scores are [N, C, ...], labels are [N, ...], and weights are [C]. */
static void check_shapes(pl_builder *b, const pl_type *scores, const pl_type *labels,
                         const pl_edge *weights) {
    if (!pl_type_is_ranked(scores) || !pl_type_is_ranked(labels)) return;
    bool fits = scores->rank >= 2 && labels->rank == scores->rank - 1;
    for (int axis = 0; fits && axis < labels->rank; axis++)
        fits = pl_require_eq(&b->algebra, labels->dims[axis], scores->dims[axis + (axis > 0)]);
    if (!fits)
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "the labels must have the shape of the scores without axis 1");
    else if (weights && pl_type_is_ranked(&weights->type) &&
             (weights->type.rank != 1 ||
              !pl_require_eq(&b->algebra, weights->type.dims[0], scores->dims[1])))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "there must be one weight for each class");
}

/* `shares` is what each loss counts for in the mean; NULL if all count alike. */
static pl_edge *reduce_losses(pl_builder *b, const pl_node *node, pl_edge *losses,
                              pl_edge *shares) {
    const char *reduction = pl_attr_string(node, "reduction", "mean");
    if (strcmp(reduction, "none") == 0) return losses;
    if (strcmp(reduction, "sum") == 0) return pl_reduce_all(b, "ReduceSum", losses);
    if (strcmp(reduction, "mean") != 0)
        return pl_emit_fail(b, PLAIT_INVALID_MODEL,
                            "reduction is '%s', not 'none', 'sum' or 'mean'", reduction);
    if (!shares) return pl_reduce_all(b, "ReduceMean", losses);
    pl_edge *total = pl_reduce_all(b, "ReduceSum", losses);
    return pl_div(b, total, pl_reduce_all(b, "ReduceSum", shares));
}

static pl_edge *likelihood_loss(pl_builder *b, const pl_node *node, pl_edge *log_chances) {
    pl_edge *weights = pl_input(node, 2), *counted = NULL;
    check_shapes(b, &log_chances->type, &pl_input(node, 1)->type, weights);
    pl_edge *labels = pl_cast(b, pl_input(node, 1), PLAIT_INT64);
    if (pl_attr_find(node, "ignore_index")) {
        pl_edge *ignored = pl_emit_int(b, pl_attr_int(node, "ignore_index", 0));
        counted = pl_emit1(b, "Not", pl_emit2(b, "Equal", labels, ignored));
        labels = pl_masked(b, counted, labels);
    }
    pl_edge *picked =
        pl_emit(b, "GatherElements", PL_EDGES(log_chances, pl_unsqueeze(b, labels, PL_INTS(1))),
                PL_ATTRS(pl_int_attr("axis", 1)));
    pl_edge *losses = pl_neg(b, pl_squeeze(b, picked, PL_INTS(1)));
    /* A total in a narrow float would overflow long before the mean does. */
    losses = pl_widen(b, losses);
    pl_edge *shares =
        weights ? pl_cast_like(b, pl_emit2(b, "Gather", weights, labels), losses) : NULL;
    if (counted) {
        losses = pl_masked(b, counted, losses);
        shares = shares ? pl_masked(b, counted, shares) : pl_cast_like(b, counted, losses);
    }
    if (weights) losses = pl_mul(b, losses, shares);
    return pl_cast_like(b, reduce_losses(b, node, losses, shares), log_chances);
}

static void expand_likelihood(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = likelihood_loss(b, node, pl_input(node, 0));
}

static void expand_cross_entropy(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[1] =
        pl_emit(b, "LogSoftmax", PL_EDGES(pl_input(node, 0)), PL_ATTRS(pl_int_attr("axis", 1)));
    out[0] = likelihood_loss(b, node, out[1]);
}

static int track_loss(const pl_site *s) {
    bool is_reduced = strcmp(pl_attr_string(s->node, "reduction", "mean"), "none") != 0;
    return is_reduced ? PL_AXIS_MIXED : pl_track_batch_first(s);
}

#define LOSS .axes = PL_AXES(track_loss, PL_INPUT(0) | PL_INPUT(1)), .settings = PL_INPUT(2)

const pl_op pl_math_loss_ops[] = {
    {"NegativeLogLikelihoodLoss", .expand = expand_likelihood, LOSS},
    {"SoftmaxCrossEntropyLoss", .expand = expand_cross_entropy, LOSS},
    {0},
};
