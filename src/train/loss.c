#include "train/loss.h"

#include "ops/core/formula.h"
#include "ops/core/run.h"

#include <math.h>

static pl_edge *count_true(pl_builder *b, pl_edge *flags) {
    return pl_reduce_all(b, "ReduceSum", pl_cast(b, flags, PLAIT_FLOAT64));
}

static pl_edge *share_true(pl_builder *b, pl_edge *flags) {
    return pl_reduce_all(b, "ReduceMean", pl_cast(b, flags, PLAIT_FLOAT64));
}

/* The node of type `op` that computes `edge`, or NULL. */
static const pl_node *final_node(const pl_edge *edge, const char *op) {
    while (pl_node_is(edge->producer, "Identity"))
        edge = pl_input(edge->producer, 0);
    return pl_node_is(edge->producer, op) ? edge->producer : NULL;
}

static bool may_be_equal(pl_dim a, pl_dim b) {
    return !pl_dim_is_concrete(a) || !pl_dim_is_concrete(b) || a.n == b.n;
}

/* Whether the sizes of `a` after its first, leaving out axis `skipped` and all that are 1, can be
 * those of `b`. */
static bool sizes_agree(const pl_type *a, int skipped, const pl_type *b) {
    for (int i = 1, j = 1;; i++, j++) {
        while (i < a->rank && (i == skipped || pl_dim_is(a->dims[i], 1)))
            i++;
        while (j < b->rank && pl_dim_is(b->dims[j], 1))
            j++;
        if (i >= a->rank || j >= b->rank) {
            while (i < a->rank && (i == skipped || !pl_dim_is_concrete(a->dims[i])))
                i++;
            return i >= a->rank && j >= b->rank;
        }
        if (!may_be_equal(a->dims[i], b->dims[j])) return false;
    }
}

static pl_edge *refuse_target(pl_builder *b, const pl_edge *output, const pl_edge *target) {
    return pl_emit_fail(b, PLAIT_INVALID_DATA, "the target is %s, which does not suit %s",
                        pl_type_label(&target->type).text, pl_type_label(&output->type).text);
}

/* The target in the output's type and shape. It is never broadcast: [N] against [N, 1] would
 * compare every sample with every other. */
static pl_edge *target_like(pl_builder *b, pl_edge *output, pl_edge *target) {
    if (pl_type_is_ranked(&output->type) && !sizes_agree(&output->type, -1, &target->type))
        return refuse_target(b, output, target);
    return pl_reshape_like(b, pl_cast_like(b, target, output), output);
}

static pl_measures squared_error(pl_builder *b, pl_edge *output, pl_edge *target) {
    output = pl_widen(b, output);
    pl_edge *error = pl_sub(b, output, target_like(b, output, target));
    return (pl_measures){pl_reduce_all(b, "ReduceMean", pl_mul(b, error, error)),
                         pl_emit_scalar(b, PLAIT_FLOAT64, NAN)};
}

/* -t log(sigmoid(x)) - (1 - t) log(1 - sigmoid(x)) = softplus(x) - t x */
static pl_measures binary_cross_entropy(pl_builder *b, pl_edge *output, pl_edge *target) {
    const pl_node *sigmoid = final_node(output, "Sigmoid");
    pl_edge *logits = pl_widen(b, sigmoid ? pl_input(sigmoid, 0) : output);
    target = target_like(b, logits, target);
    pl_edge *losses = pl_sub(b, pl_emit1(b, "Softplus", logits), pl_mul(b, target, logits));
    pl_edge *guess = pl_emit2(b, "Greater", logits, pl_scalar_like(b, logits, 0));
    pl_edge *truth = pl_emit2(b, "Greater", target, pl_scalar_like(b, target, 0.5));
    return (pl_measures){pl_reduce_all(b, "ReduceMean", losses),
                         share_true(b, pl_emit2(b, "Equal", guess, truth))};
}

/* Cross-entropy */

static pl_edge *best_class(pl_builder *b, pl_edge *scores, int axis) {
    return pl_emit(b, "ArgMax", PL_EDGES(scores),
                   PL_ATTRS(pl_int_attr("axis", axis), pl_int_attr("keepdims", 0)));
}

static pl_measures against_shares(pl_builder *b, pl_edge *logits, pl_edge *target, int axis) {
    target = target_like(b, logits, target);
    pl_edge *logs = pl_emit(b, "LogSoftmax", PL_EDGES(logits), PL_ATTRS(pl_int_attr("axis", axis)));
    pl_edge *sums = pl_reduce(b, "ReduceSum", pl_mul(b, target, logs), PL_INTS(axis), false);
    pl_edge *right = pl_emit2(b, "Equal", best_class(b, logits, axis), best_class(b, target, axis));
    return (pl_measures){pl_neg(b, pl_reduce_all(b, "ReduceMean", sums)), share_true(b, right)};
}

static pl_measures against_classes(pl_builder *b, pl_edge *logits, pl_edge *target, int axis) {
    if (axis != 1)
        logits = pl_emit(b, "Flatten", PL_EDGES(logits), PL_ATTRS(pl_int_attr("axis", axis)));
    pl_edge *guess = best_class(b, logits, 1);
    pl_edge *classes = pl_reshape_like(b, pl_cast(b, target, PLAIT_INT64), guess);
    pl_edge *loss = pl_emit(b, "SoftmaxCrossEntropyLoss", PL_EDGES(logits, classes),
                            PL_ATTRS(pl_int_attr("ignore_index", PLAIT_IGNORED_CLASS)));
    pl_edge *ignored = pl_emit2(b, "Equal", classes, pl_emit_int(b, PLAIT_IGNORED_CLASS));
    pl_edge *right = count_true(b, pl_emit2(b, "Equal", guess, classes));
    pl_edge *accuracy = pl_div(b, right, count_true(b, pl_emit1(b, "Not", ignored)));
    pl_dim count = logits->type.dims[1];
    return (pl_measures){loss, accuracy, pl_dim_is_concrete(count) ? count.n : INT64_MAX};
}

/* Classes lie along axis 1, as in PyTorch, unless the model or the target's shape says that they
 * lie along the last, as a language model's do. */
static int class_axis(const pl_type *logits, const pl_type *target, const pl_node *softmax) {
    int last = logits->rank - 1;
    if (softmax && pl_axis(pl_attr_int(softmax, "axis", -1), logits->rank) == last) return last;
    return pl_dim_is_concrete(logits->dims[1]) && sizes_agree(logits, 1, target) ? 1
           : sizes_agree(logits, last, target)                                   ? last
                                                                                 : 1;
}

static pl_measures cross_entropy(pl_builder *b, pl_edge *output, pl_edge *target) {
    const pl_node *softmax = final_node(output, "Softmax");
    pl_edge *logits = pl_widen(b, softmax ? pl_input(softmax, 0) : output);
    if (pl_rank_of(b, logits) < 2 || (logits->type.rank == 2 && pl_dim_is(logits->type.dims[1], 1)))
        pl_emit_fail(b, PLAIT_INVALID_DATA,
                     "cross-entropy needs a score for each class, and the output is %s; for one "
                     "score, use bce",
                     pl_type_label(&logits->type).text);
    if (pl_failed(b->env)) return (pl_measures){&b->placeholder, &b->placeholder};
    int axis = class_axis(&logits->type, &target->type, softmax);
    if (target->type.rank == logits->type.rank && !pl_dim_is(target->type.dims[axis], 1) &&
        sizes_agree(&logits->type, -1, &target->type))
        return against_shares(b, logits, target, axis);
    if (!sizes_agree(&logits->type, axis, &target->type)) refuse_target(b, logits, target);
    return against_classes(b, logits, target, axis);
}

pl_measures pl_emit_loss(pl_builder *b, plait_loss loss, pl_edge *output, pl_edge *target) {
    switch (loss) {
    case PLAIT_LOSS_MSE: return squared_error(b, output, target);
    case PLAIT_LOSS_BCE: return binary_cross_entropy(b, output, target);
    default: return cross_entropy(b, output, target);
    }
}
