/* The inputs of the fused Linear operator:
 *
 *   Y = activation(X W + bias + residual) * gate + skip
 *
 * W is a matrix, which is transposed first if `transB` is set. Each optional term has one element,
 * one row of Y, or as many elements as Y, whatever its shape; the bias is not of the last kind. */
#ifndef PL_OPS_FUSED_LINEAR_H
#define PL_OPS_FUSED_LINEAR_H

enum {
    PL_LINEAR_X,
    PL_LINEAR_W,
    PL_LINEAR_BIAS,
    PL_LINEAR_RESIDUAL,
    PL_LINEAR_GATE,
    PL_LINEAR_SKIP,
    PL_LINEAR_INPUTS,
};

#endif
