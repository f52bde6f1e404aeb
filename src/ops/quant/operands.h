/* What the operators on quantised integers share. */
#ifndef PL_OPS_QUANT_OPERANDS_H
#define PL_OPS_QUANT_OPERANDS_H

#include "kernels/int8.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"

#define PL_ROUNDS "it works on rounded integers"

/* An input number that no node has, and that may be used to index the inputs. */
enum { PL_ABSENT_INPUT = PL_READABLE_INPUTS - 1 };

/* Which inputs of a product or convolution are what; the operator's `traits`. Its input 0 is A. */
typedef struct pl_int8_operands {
    int a_scale, a_zero, b, b_scale, b_zero, integer_bias, float_bias, y_scale, y_zero;
} pl_int8_operands;

static inline bool pl_is_8_bit(plait_dtype dtype) {
    return dtype == PLAIT_UINT8 || dtype == PLAIT_INT8;
}

/* Element `index` of a contiguous tensor. */
static inline void *pl_element_at(const pl_tensor *tensor, int64_t index) {
    return (char *)tensor->data + index * (int64_t)pl_dtype_size(tensor->dtype);
}

/* The elements of a dense tensor as float32, converted into scratch memory if need be. NULL if
 * `tensor` is, or on failure. */
const float *pl_run_floats(pl_run *c, const pl_tensor *tensor);

/* Checks that A and B are 8-bit integers and the result's parameters single, and sets the element
 * type of output 0. */
void pl_infer_int8_types(pl_infer *c);

/* The parameters that apply to one part of a product: numbers of elements in the dense inputs. They
 * are taken modulo each input's size, so that one with fewer elements repeats. */
typedef struct pl_int8_part {
    int64_t a_index;      /* In A's scale and zero point. */
    int64_t first_column; /* In B's. */
    int64_t first_bias;
} pl_int8_part;

/* The scaling of a part, which points into the inputs. */
pl_int8_scaling pl_scaling_of(const pl_run *c, pl_int8_part part);

/* Packs all of a matrix of 8-bit weights into memory of the layout's size. */
const pl_packed *pl_pack_int8(const pl_packed_layout *layout, pl_threads *threads, pl_matrix b,
                              plait_dtype dtype, void *memory);

/* A view of [batch, channels, ...] as [batch, ..., channels], and the reverse. */
pl_tensor pl_channels_moved_last(const pl_tensor *tensor);
pl_tensor pl_channels_moved_first(const pl_tensor *tensor);

/* Whether the last axis of `x` is rows of adjacent elements that lie evenly, and how far apart. */
bool pl_has_rows(const pl_tensor *x, int64_t *out_step);

/* Unless the borrowed `x` is contiguous, makes it a copy in scratch memory that is. */
plait_status pl_run_make_contiguous(pl_run *c, pl_tensor *x);

/* Allocates output 0 of a PL_OP_OWN_LAYOUT operator with its channels last in memory. */
plait_status pl_run_allocate_channels_last(pl_run *c);

#endif
