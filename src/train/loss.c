#include "train/loss.h"

#include "passes/analyse.h"
#include "train/classes.h"
#include "train/targets.h"

#include <string.h>

static pl_measures squared_error(const pl_loss_site *site) {
    pl_builder *b = site->b;
    pl_edge *output = pl_samples_first(site, site->output);
    pl_edge *error = pl_sub(b, output, pl_target_like(site, output));
    return (pl_measures){pl_reduce_all(b, "ReduceSum", pl_mul(b, error, error)),
                         pl_count_elements(b, site->target)};
}

/* -t log(sigmoid(x)) - (1 - t) log(1 - sigmoid(x)) = softplus(x) - t x */
static pl_measures binary_cross_entropy(const pl_loss_site *site) {
    pl_builder *b = site->b;
    const pl_node *sigmoid = pl_final_node(site->output, "Sigmoid");
    pl_edge *logits = pl_samples_first(site, sigmoid ? pl_input(sigmoid, 0) : site->output);
    pl_edge *target = pl_target_like(site, logits), *count = pl_count_elements(b, site->target);
    pl_edge *losses = pl_sub(b, pl_emit1(b, "Softplus", logits), pl_mul(b, target, logits));
    pl_edge *guess = pl_emit2(b, "Greater", logits, pl_scalar_like(b, logits, 0));
    pl_edge *truth = pl_emit2(b, "Greater", target, pl_scalar_like(b, target, 0.5));
    return (pl_measures){pl_reduce_all(b, "ReduceSum", losses), count,
                         pl_count_true(b, pl_emit2(b, "Equal", guess, truth)), count};
}

/* A graph's own loss */

/* The node of a loaded model that makes `edge` as a mean over labels, or NULL. */
static const pl_node *find_mean_over_labels(const pl_edge *edge) {
    const pl_node *node = edge ? edge->producer : NULL;
    while (node && pl_input(node, 0) &&
           (pl_op_of(node)->flags & PL_OP_RESHAPES || pl_node_is(node, "Identity") ||
            pl_node_is(node, "Cast"))) {
        edge = pl_input(node, 0);
        node = edge->producer;
    }
    if (!pl_node_is(node, "SoftmaxCrossEntropyLoss") &&
        !pl_node_is(node, "NegativeLogLikelihoodLoss"))
        return NULL;
    bool is_mean = strcmp(pl_attr_string(node, "reduction", "mean"), "mean") == 0;
    return is_mean && edge->index == 0 ? node : NULL;
}

static pl_edge *find_operand(const pl_model *typed, const pl_node *loaded, int index) {
    return pl_input(loaded, index) ? pl_find_edge(typed, pl_input(loaded, index)->name) : NULL;
}

/* How much the batch's mean counts among those of other batches. */
static pl_edge *count_own(const pl_loss_site *site) {
    pl_builder *b = site->b;
    const pl_model *typed = b->graph->model;
    const pl_node *mean = find_mean_over_labels(pl_find_edge(typed->source, site->output->name));
    pl_edge *labels = mean ? find_operand(typed, mean, 1) : NULL;
    if (labels) {
        labels = pl_cast(b, labels, PLAIT_INT64);
        pl_edge *counted = pl_is_counted(b, labels, pl_attr_int(mean, "ignore_index", INT64_MIN));
        return pl_weigh_labels(b, labels, counted, find_operand(typed, mean, 2));
    }
    const pl_type *type = &site->output->type;
    bool varies = pl_type_is_ranked(type) && pl_type_count(type) < 0;
    return varies ? pl_count_elements(b, site->output) : site->samples;
}

/* A mean over nothing is NaN, and adds nothing. */
static pl_measures own_loss(const pl_loss_site *site) {
    pl_builder *b = site->b;
    pl_edge *count = count_own(site);
    pl_edge *mean =
        pl_cast(b, pl_reduce_all(b, "ReduceMean", pl_widen(b, site->output)), PLAIT_FLOAT64);
    pl_edge *is_empty = pl_with_number(b, "Equal", count, 0);
    return (pl_measures){pl_where(b, is_empty, count, pl_mul(b, mean, count)), count};
}

pl_measures pl_emit_loss(const pl_loss_site *site) {
    switch (site->term->loss) {
    case PLAIT_LOSS_CROSS_ENTROPY: return pl_emit_cross_entropy(site);
    case PLAIT_LOSS_MSE: return squared_error(site);
    case PLAIT_LOSS_BCE: return binary_cross_entropy(site);
    case PLAIT_LOSS_NEXT_TOKEN: return pl_emit_next_token(site);
    case PLAIT_LOSS_CTC: return pl_emit_ctc(site);
    default: return own_loss(site);
    }
}
