/* The private operators Linear and JoinedLinear.
 *
 * Linear(X, W, an epilogue's inputs) is epilogue(X W). W is a matrix of any type of float, which is
 * transposed first if `transB` is set. With `mirrored`, a constant W is packed the other way round,
 * as another product has it.
 *
 * JoinedLinear has further matrices after those inputs, and multiplies by all of them side by side.
 * Each is a constant that is not empty, and `transB` applies to each. */
#ifndef PL_OPS_FUSED_LINEAR_H
#define PL_OPS_FUSED_LINEAR_H

#include "ir/ir.h"
#include "kernels/epilogue.h"

enum { PL_MOST_JOINED = 4 }; /* Matrices, with the first. */

enum {
    PL_LINEAR_X,
    PL_LINEAR_WEIGHTS,
    PL_LINEAR_EPILOGUE,
    PL_JOINED_WEIGHTS = PL_LINEAR_EPILOGUE + PL_EPILOGUE_STAGES,
    PL_JOINED_INPUTS = PL_JOINED_WEIGHTS + PL_MOST_JOINED - 1,
};

/* The input that is matrix number `index`. */
static inline int pl_linear_weights_input(int index) {
    return index == 0 ? PL_LINEAR_WEIGHTS : PL_JOINED_WEIGHTS + index - 1;
}

static inline bool pl_linear_is_transposed(const pl_node *node) {
    return pl_attr_int(node, "transB", 0) != 0;
}

#endif
