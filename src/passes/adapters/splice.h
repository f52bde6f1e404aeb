/* Adding nodes to a loaded model, at the opset that it has. Unlike the builder this infers nothing,
 * so it suits only operators that are spelt alike in all opsets. After an error each function does
 * nothing and gives NULL. */
#ifndef PL_PASSES_ADAPTERS_SPLICE_H
#define PL_PASSES_ADAPTERS_SPLICE_H

#include "ops/core/emit.h"

typedef struct pl_splicer {
    pl_env *env;
    pl_graph *graph;
    pl_node *before;  /* New nodes go ahead of this, or last if it is NULL. */
    const char *stem; /* What their names start with. */
} pl_splicer;

/* The output of a new standard node. */
pl_edge *pl_splice(const pl_splicer *at, const char *op, pl_edges in, pl_attrs attrs);

/* Add or Mul, where `y` broadcasts to `x`. */
pl_edge *pl_splice_arithmetic(const pl_splicer *at, const char *op, pl_edge *x, pl_edge *y);

pl_edge *pl_splice_transpose(const pl_splicer *at, pl_edge *matrix);

/* `x` itself if the types are the same. */
pl_edge *pl_splice_cast(const pl_splicer *at, pl_edge *x, plait_dtype from, plait_dtype to);

/* A new initializer of the main graph, named by the stem and `ending`. */
pl_edge *pl_splice_tensor(const pl_splicer *at, const char *ending, const pl_tensor *tensor);

/* A tensor that is uniform within 1 / sqrt(inputs) of zero, as PyTorch starts a layer's. The
 * elements depend only on the seed and on `name`. */
plait_status pl_draw_weights(pl_env *env, plait_dtype dtype, pl_ints dims, int64_t inputs,
                             uint64_t seed, const char *name, pl_tensor *out_tensor);

#endif
