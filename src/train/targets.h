/* Lining a model's output up with a target, and counting. The losses share these. */
#ifndef PL_TRAIN_TARGETS_H
#define PL_TRAIN_TARGETS_H

#include "train/loss.h"

/* The node of type `op` that computes `edge`, but for Identity nodes; or NULL. */
const pl_node *pl_final_node(const pl_edge *edge, const char *op);

/* Whether an output has its samples on axis 1, as that of a recurrent layer does. */
bool pl_is_time_major(const pl_loss_site *site, const pl_edge *output);

/* `output` in a wide type, with its samples on axis 0. */
pl_edge *pl_samples_first(const pl_loss_site *site, pl_edge *output);

/* Whether the sizes of `a` after its first, leaving out axis `skipped` and all that are 1, can be
 * those of `b`. */
bool pl_sizes_agree(const pl_type *a, int skipped, const pl_type *b);

/* Fails because the target does not suit `output`, and returns the placeholder. */
pl_edge *pl_refuse_target(const pl_loss_site *site, const pl_edge *output);

/* The target in the output's type and shape. It is never broadcast: [N] against [N, 1] would
 * compare every sample with every other. */
pl_edge *pl_target_like(const pl_loss_site *site, pl_edge *output);

/* As float64 scalars: how many elements `x` has, and how many of `flags` are true. */
pl_edge *pl_count_elements(pl_builder *b, pl_edge *x);
pl_edge *pl_count_true(pl_builder *b, pl_edge *flags);

/* Which of int64 `labels` are not `ignored`. */
pl_edge *pl_is_counted(pl_builder *b, pl_edge *labels, int64_t ignored);

/* What a mean over `labels` divides by, as a float64 scalar: the number of those that are
 * `counted` or, unless `class_weights` is NULL, the sum of their weights. */
pl_edge *pl_weigh_labels(pl_builder *b, pl_edge *labels, pl_edge *counted, pl_edge *class_weights);

#endif
