#include "train/classes.h"

#include "ops/core/run.h"
#include "train/targets.h"

#include <inttypes.h>

/* Scores with the samples on axis 0. */
typedef struct scores {
    pl_edge *logits;
    int axis; /* Of the classes. */
} scores;

/* Finding the classes */

static bool holds_shares(const pl_type *logits, int axis, const pl_type *target) {
    return target->rank == logits->rank && !pl_dim_is(target->dims[axis], 1) &&
           pl_sizes_agree(logits, -1, target);
}

static bool may_hold_classes(const pl_type *logits, int axis, const pl_type *target) {
    return !pl_dim_is(logits->dims[axis], 1) &&
           (holds_shares(logits, axis, target) || pl_sizes_agree(logits, axis, target));
}

/* Whether `edge` comes from a MatMul, but for a bias, a scale and the like. */
static bool ends_in_product(const pl_edge *edge) {
    for (const pl_node *node; (node = edge->producer);) {
        if (!(node->op->flags & PL_OP_ELEMENTWISE) && !pl_node_is(node, "Identity"))
            return pl_node_is(node, "MatMul");
        const pl_edge *first = pl_input(node, 0), *second = pl_input(node, 1);
        edge = second && second->type.rank > first->type.rank ? second : first;
    }
    return false;
}

/* Classes lie along axis 1, as in PyTorch, or along the last, as a language model's do. Their
 * number is fixed, and the target has the other sizes. */
static int infer_class_axis(const pl_loss_site *site, const pl_type *logits) {
    int last = logits->rank - 1;
    if (last == 1 || !may_hold_classes(logits, last, &site->example)) return 1;
    if (!may_hold_classes(logits, 1, &site->example)) return last;
    bool is_fixed = pl_dim_is_concrete(logits->dims[1]);
    if (is_fixed != pl_dim_is_concrete(logits->dims[last])) return is_fixed ? 1 : last;
    int axis = !is_fixed || ends_in_product(site->output) ? last : 1;
    pl_warn(
        site->b->env, site->warnings,
        "'%s' is %s, so its classes could lie on axis 1 or on axis %d; axis %d is taken, unless "
        "the class axis is given",
        site->output->name, pl_type_label(logits).text, last, axis);
    return axis;
}

/* The class axis that the user or a final Softmax states, once the samples are first; or 0. */
static int stated_class_axis(const pl_loss_site *site, const pl_node *softmax, int rank) {
    int given = site->term->class_axis, samples = pl_is_time_major(site, site->output);
    if (given < -rank || given >= rank || (given != 0 && pl_axis(given, rank) == samples)) {
        pl_emit_fail(site->b, PLAIT_INVALID_DATA, "the classes of %s cannot lie on axis %d",
                     pl_type_label(&site->output->type).text, given);
        return 0;
    }
    int normalised = softmax ? pl_axis(pl_attr_int(softmax, "axis", -1), rank) : 0;
    if (softmax && (normalised == samples || (given != 0 && pl_axis(given, rank) != normalised)))
        pl_emit_fail(site->b, PLAIT_INVALID_DATA,
                     "it ends in a %s over axis %d, which is not that of the classes",
                     softmax->op_type, normalised);
    if (!softmax && given == 0) return 0;
    return (int)pl_max(softmax ? normalised : pl_axis(given, rank), 1);
}

/* False on failure. */
static bool find_scores(const pl_loss_site *site, scores *out_scores) {
    pl_builder *b = site->b;
    const pl_node *softmax = pl_final_node(site->output, "Softmax");
    if (!softmax) softmax = pl_final_node(site->output, "LogSoftmax");
    pl_edge *logits = pl_samples_first(site, softmax ? pl_input(softmax, 0) : site->output);
    int rank = pl_rank_of(b, logits);
    if (rank < 2 || (rank == 2 && pl_dim_is(logits->type.dims[1], 1)))
        pl_emit_fail(b, PLAIT_INVALID_DATA,
                     "cross-entropy needs a score for each class, and the output is %s; for one "
                     "score, use bce",
                     pl_type_label(&logits->type).text);
    if (pl_failed(b->env)) return false;
    int axis = stated_class_axis(site, softmax, rank);
    if (axis == 0 && site->term->loss != PLAIT_LOSS_CROSS_ENTROPY) axis = rank - 1;
    *out_scores = (scores){logits, axis ? axis : infer_class_axis(site, &logits->type)};
    return !pl_failed(b->env);
}

static pl_edge *classes_last(pl_builder *b, scores s) {
    int64_t order[PLAIT_MAX_RANK];
    int rank = s.logits->type.rank;
    if (s.axis == rank - 1) return s.logits;
    for (int i = 0; i < rank; i++)
        order[i] = i < s.axis ? i : i < rank - 1 ? i + 1 : s.axis;
    return pl_transpose(b, s.logits, (pl_ints){order, rank});
}

/* Cross-entropy */

/* A vector in the type of the logits, or NULL. */
static pl_edge *class_weights(const pl_loss_site *site, scores s) {
    int64_t count = site->term->class_weight_count;
    pl_dim classes = s.logits->type.dims[s.axis];
    if (count == 0) return NULL;
    if (pl_dim_is_concrete(classes) && classes.n != count)
        return pl_emit_fail(site->b, PLAIT_INVALID_DATA,
                            "there are %" PRId64 " classes, and %" PRId64 " class weights",
                            classes.n, count);
    pl_tensor weights = {PLAIT_FLOAT64, 1, (void *)site->term->class_weights, .dims = {count},
                         .strides = {1}};
    return pl_cast_like(site->b, pl_emit_tensor(site->b, &weights), s.logits);
}

static pl_edge *best_class(pl_builder *b, pl_edge *x, int axis) {
    return pl_emit(b, "ArgMax", PL_EDGES(x),
                   PL_ATTRS(pl_int_attr("axis", axis), pl_int_attr("keepdims", 0)));
}

/* Class weights, lined up with the scores. */
static pl_edge *along_classes(pl_builder *b, pl_edge *weights, scores s) {
    return pl_as_axis(b, weights, s.axis, s.logits->type.rank);
}

static pl_measures against_shares(const pl_loss_site *site, scores s) {
    pl_builder *b = site->b;
    double smoothing = site->term->label_smoothing;
    pl_edge *shares = pl_target_like(site, s.logits), *weights = class_weights(site, s);
    pl_edge *classes = pl_cast(b, pl_length_of(b, site->target, s.axis), PLAIT_FLOAT64);
    pl_edge *count = pl_div(b, pl_count_elements(b, site->target), classes);
    pl_edge *right =
        pl_emit2(b, "Equal", best_class(b, s.logits, s.axis), best_class(b, shares, s.axis));
    if (smoothing > 0) {
        pl_edge *even = pl_div(b, pl_scalar_like(b, classes, smoothing), classes);
        shares = pl_add(b, pl_scale(b, shares, 1 - smoothing), pl_cast_like(b, even, shares));
    }
    pl_edge *logs =
        pl_emit(b, "LogSoftmax", PL_EDGES(s.logits), PL_ATTRS(pl_int_attr("axis", s.axis)));
    if (weights) logs = pl_mul(b, logs, along_classes(b, weights, s));
    pl_edge *loss = pl_neg(b, pl_reduce_all(b, "ReduceSum", pl_mul(b, shares, logs)));
    return (pl_measures){loss, count, pl_count_true(b, right), count};
}

/* The summed loss of logits with their classes on axis 1. Smoothing mixes in the loss against an
 * even share for each class, and only then are the log-probabilities asked for. */
static pl_edge *sum_losses(const pl_loss_site *site, pl_edge *logits, pl_edge *labels,
                           pl_edge *weights) {
    pl_builder *b = site->b;
    double smoothing = site->term->label_smoothing;
    if (pl_failed(b->env)) return logits;
    pl_edge *lined_up = weights ? along_classes(b, weights, (scores){logits, 1}) : NULL, *out[2];
    pl_emit_node(b, "SoftmaxCrossEntropyLoss", PL_EDGES(logits, labels, weights),
                 PL_ATTRS(pl_int_attr("ignore_index", PLAIT_IGNORED_CLASS),
                          pl_string_attr("reduction", "sum")),
                 smoothing > 0 ? 2 : 1, out);
    if (smoothing == 0) return out[0];
    pl_edge *logs = weights ? pl_mul(b, out[1], lined_up) : out[1];
    pl_edge *means = pl_reduce(b, "ReduceMean", logs, PL_INTS(1), false);
    pl_edge *counted = pl_masked(b, pl_is_counted(b, labels, PLAIT_IGNORED_CLASS), means);
    return pl_sub(b, pl_scale(b, out[0], 1 - smoothing),
                  pl_scale(b, pl_reduce_all(b, "ReduceSum", counted), smoothing));
}

/* `labels` are int64, in the shape of the target. */
static pl_measures against_labels(const pl_loss_site *site, scores s, pl_edge *labels) {
    pl_builder *b = site->b;
    if (!pl_sizes_agree(&s.logits->type, s.axis, &site->example)) pl_refuse_target(site, s.logits);
    pl_edge *weights = class_weights(site, s), *logits = s.logits;
    pl_edge *counted = pl_is_counted(b, labels, PLAIT_IGNORED_CLASS);
    pl_measures m = {.count = pl_weigh_labels(b, labels, counted, weights),
                     .judged = pl_count_true(b, counted),
                     .classes = weights ? site->term->class_weight_count : INT64_MAX};
    if (pl_dim_is_concrete(logits->type.dims[s.axis])) m.classes = logits->type.dims[s.axis].n;
    pl_edge *before = pl_sizes_of(b, logits, 0, s.axis);
    pl_edge *after = pl_sizes_of(b, logits, s.axis + 1, logits->type.rank);
    labels = pl_reshape(b, labels, pl_concat(b, PL_EDGES(before, after), 0));
    if (s.axis != 1) {
        logits =
            pl_emit(b, "Flatten", PL_EDGES(classes_last(b, s)), PL_ATTRS(pl_int_attr("axis", -1)));
        labels = pl_reshape_to(b, labels, PL_INTS(-1));
    }
    m.right = pl_count_true(b, pl_emit2(b, "Equal", best_class(b, logits, 1), labels));
    m.loss = sum_losses(site, logits, labels, weights);
    return m;
}

pl_measures pl_emit_cross_entropy(const pl_loss_site *site) {
    scores s;
    if (!find_scores(site, &s)) return (pl_measures){0};
    if (holds_shares(&s.logits->type, s.axis, &site->example)) return against_shares(site, s);
    return against_labels(site, s, pl_cast(site->b, site->target, PLAIT_INT64));
}

/* Sequences */

/* The losses of sequences take logits of rank 3 and labels of rank 2. False on failure. */
static bool find_sequence_scores(const pl_loss_site *site, scores *out_scores) {
    int rank = pl_rank_of(site->b, site->output);
    if (rank == 3 && site->example.rank == 2) return find_scores(site, out_scores);
    pl_emit_fail(site->b, PLAIT_INVALID_DATA,
                 "it needs scores [samples, positions, classes] and a target [samples, positions], "
                 "and they are %s and %s",
                 pl_type_label(&site->output->type).text, pl_type_label(&site->example).text);
    return false;
}

static pl_edge *ignore_unless(pl_builder *b, pl_edge *kept, pl_edge *labels) {
    return pl_where(b, kept, labels, pl_emit_int(b, PLAIT_IGNORED_CLASS));
}

/* The labels move back by one, so that the logits, which are large, stay as they are. */
pl_measures pl_emit_next_token(const pl_loss_site *site) {
    pl_builder *b = site->b;
    scores s;
    if (!find_sequence_scores(site, &s)) return (pl_measures){0};
    pl_edge *labels = pl_cast(b, site->target, PLAIT_INT64), *is_token = NULL;
    if (site->mask) {
        is_token = pl_reshape_like(b, pl_cast(b, site->mask, PLAIT_BOOL), labels);
        labels = ignore_unless(b, is_token, labels);
    }
    pl_edge *last = pl_full_like(b, pl_slice(b, labels, 1, 0, 1), PLAIT_IGNORED_CLASS);
    labels = pl_concat(b, PL_EDGES(pl_slice(b, labels, 1, 1, INT64_MAX), last), 1);
    return against_labels(site, s, is_token ? ignore_unless(b, is_token, labels) : labels);
}

static pl_edge *as_lengths(pl_builder *b, pl_edge *array) {
    return array ? pl_reshape_to(b, pl_cast(b, array, PLAIT_INT64), PL_INTS(-1)) : NULL;
}

static void warn_if_square(const pl_loss_site *site, const pl_type *logits) {
    if (!pl_dim_is(site->batch, 1) && pl_dim_same(logits->dims[0], logits->dims[1]))
        pl_warn(site->b->env, site->warnings,
                "'%s' is %s, so its samples could lie on axis 0 or on axis 1; axis 0 is taken",
                site->output->name, pl_type_label(logits).text);
}

/* As in PyTorch, each sample's loss is divided by its count of labels. */
pl_measures pl_emit_ctc(const pl_loss_site *site) {
    pl_builder *b = site->b;
    scores s;
    if (!find_sequence_scores(site, &s)) return (pl_measures){0};
    if (s.axis == 2) warn_if_square(site, &s.logits->type);
    pl_edge *labels = pl_cast(b, site->target, PLAIT_INT64), *out[2];
    if (site->target_lengths) {
        pl_edge *ends = pl_unsqueeze(b, as_lengths(b, site->target_lengths), PL_INTS(1));
        pl_edge *places = pl_iota(b, pl_length_of(b, labels, 1));
        labels = ignore_unless(b, pl_emit2(b, "Less", places, ends), labels);
    }
    pl_edge *logs = pl_emit1(b, "LogSoftmax", classes_last(b, s));
    pl_emit_node(b, PL_FUSED_DOMAIN ":CtcLoss",
                 PL_EDGES(logs, labels, as_lengths(b, site->input_lengths)),
                 PL_ATTRS(pl_int_attr("blank", site->term->blank)), 2, out);
    pl_edge *is_label = pl_emit2(b, "And", pl_with_number(b, "GreaterOrEqual", labels, 0),
                                 pl_is_counted(b, labels, site->term->blank));
    pl_edge *lengths =
        pl_reduce(b, "ReduceSum", pl_cast_like(b, is_label, logs), PL_INTS(1), false);
    return (pl_measures){pl_reduce_all(b, "ReduceSum", pl_div_unless_zero(b, out[0], lengths)),
                         site->samples};
}
