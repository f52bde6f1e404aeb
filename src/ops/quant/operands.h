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

/* What is left of 32 bits beside any sum of `depth` products of bytes; negative if such a sum may
 * not fit. */
static inline int64_t pl_int8_headroom(int64_t depth) {
    return INT32_MAX - (int64_t)255 * 255 * pl_min(depth, INT32_MAX);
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
    int64_t columns;
} pl_int8_part;

/* A scaling with the room that it needs, which pl_fill_scaling() sets. */
typedef struct pl_scaling_room {
    pl_int8_scaling scaling;
    int32_t *offsets, *zeros;
    float *scales, *shifts;
} pl_scaling_room;

plait_status pl_make_scaling_room(pl_run *c, int64_t columns, pl_scaling_room *out_room);

/* A's zero point once A is unsigned, and B's once B is signed. */
int32_t pl_unsigned_a_zero(const pl_run *c, int64_t index);
int32_t pl_signed_b_zero(const pl_tensor *b, const pl_tensor *zero, int64_t index);

/* Works out the scaling of a part whose weights have `depth` rows and these column sums. */
void pl_fill_scaling(pl_run *c, const pl_int8_part *part, int64_t depth, const int32_t *sums,
                     pl_scaling_room *room);

/* The layout of k by n weights of 8 bits, and packing all of them into memory of that size. */
pl_packed_layout pl_int8_layout(const pl_kernels *kernels, int64_t k, int64_t n);
const pl_packed *pl_pack_int8(const pl_packed_layout *layout, pl_threads *threads, pl_matrix b,
                              plait_dtype dtype, void *memory);

/* A view of [batch, channels, ...] as [batch, ..., channels]. */
pl_tensor pl_channels_moved_last(const pl_tensor *tensor);

/* Sets `out_tensor` to `x` as a contiguous [batch, ..., channels], borrowed or in scratch memory.
 * With `as_unsigned`, signed bytes are flipped. */
plait_status pl_run_channels_last(pl_run *c, const pl_tensor *x, bool as_unsigned,
                                  pl_tensor *out_tensor);

/* Allocates output 0 of a PL_OP_VIEW operator with its channels last in memory. Operators on
 * quantised images all do so, and so pass that layout along with no copy. */
plait_status pl_run_allocate_channels_last(pl_run *c);

#endif
