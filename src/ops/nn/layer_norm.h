/* What the layer norms and their gradient share. */
#ifndef PL_OPS_NN_LAYER_NORM_H
#define PL_OPS_NN_LAYER_NORM_H

#include "ops/core/run.h"
#include "ops/core/vjp.h"

/* The operators' variants. */
enum { PL_UNCENTRED, PL_CENTRED };

static inline float pl_norm_epsilon(const pl_node *node) {
    return pl_attr_float(node, "epsilon", 1e-5f);
}

/* An input as dense rows of the type of output 0. */
typedef struct pl_norm_operand {
    pl_tensor tensor;
    size_t row_bytes; /* 0 if one row serves for all. */
} pl_norm_operand;

/* Stretches `input`, which may be NULL, to the rows that start at `axis` of output 0. The caller
 * releases the tensor. */
plait_status pl_norm_operand_of(pl_run *c, const pl_tensor *input, int axis,
                                pl_norm_operand *out_operand);

/* One of the rows, or NULL if the input is absent. */
static inline const void *pl_norm_row(const pl_norm_operand *of, int64_t row) {
    return of->tensor.data ? (const char *)of->tensor.data + (size_t)row * of->row_bytes : NULL;
}

/* z = (x - mean(x)) * inverse_deviation, over some axes. */
typedef struct pl_standardised {
    pl_edge *z, *inverse_deviation;
    int axis_count;
    int64_t axes[PLAIT_MAX_RANK];
} pl_standardised;

/* Emits that in standard operators. Unless `centre` is set, the mean is taken to be 0. */
pl_standardised pl_standardise_over(pl_builder *b, pl_edge *x, pl_ints axes, float epsilon,
                                    bool centre);

/* The same with the axes and the epsilon that a node names. */
pl_standardised pl_standardise(pl_builder *b, const pl_node *node, pl_edge *x, bool centre);

/* The mean of `x` over those axes, which stay. */
pl_edge *pl_norm_mean(pl_builder *b, const pl_standardised *s, pl_edge *x);

/* The gradient of x, given that of z. */
pl_edge *pl_pull_back_standardised(pl_builder *b, const pl_standardised *s, pl_edge *dz,
                                   bool centre);

/* The gradient rule of all the variants. */
void pl_vjp_norm(pl_vjp *c);

#endif
