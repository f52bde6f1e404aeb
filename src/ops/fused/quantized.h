/* The private operators on quantised bytes, as the passes that make them see them. */
#ifndef PL_OPS_FUSED_QUANTIZED_H
#define PL_OPS_FUSED_QUANTIZED_H

#include "ops/quant/operands.h"

/* The inputs of Int8Conv, which has Conv's attributes and channels-last images. Its result is bytes
 * if it has Y_SCALE and Y_ZERO; or else float32, with a whole epilogue, if it has X_SCALE; or else
 * int32. Bytes may go on through a QuantizedAdd and then a Lookup. */
enum {
    PL_INT8_X,
    PL_INT8_W,
    PL_INT8_X_SCALE,
    PL_INT8_W_SCALE,
    PL_INT8_X_ZERO,
    PL_INT8_W_ZERO,
    PL_INT8_FLOAT_BIAS, /* The first input of the epilogue. */
    PL_INT8_INTEGER_BIAS = PL_INT8_FLOAT_BIAS + PL_EPILOGUE_STAGES,
    PL_INT8_Y_SCALE,
    PL_INT8_Y_ZERO,
    PL_INT8_ADDEND,
    PL_INT8_TABLE,
    PL_INT8_INPUTS
};

/* QuantizedAdd, QuantizedMul, QuantizedPool and an Int8Conv with an addend state in attributes what
 * the bytes stand for: `scales`, `zeros` and `types` list those of the operands and then of the
 * result. This reads one of them. */
pl_quantization pl_stated_form(const pl_node *node, int index);

#endif
