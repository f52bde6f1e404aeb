/* The broadcast iterator: presents tensors of any layouts and types as plain runs of elements.
 *
 * Where an input lies in order it is passed as it is. Otherwise (it is strided, or unaligned, or of
 * another type, or its rows are short) a block of it is first packed into the first-level cache. */
#ifndef PL_OPS_MATH_BLOCKS_H
#define PL_OPS_MATH_BLOCKS_H

#include "kernels/elementwise.h"
#include "ops/core/run.h"

enum {
    PL_BLOCK_INPUTS = 16,
    PL_BLOCK_LENGTH = 512, /* In elements. */
};

/* Elements [begin, begin + count) of a shape, in row-major order. */
typedef struct pl_element_block {
    int64_t begin, count;
    const void *in[PL_BLOCK_INPUTS];
    unsigned uniform; /* Bit k is set if in[k] is one element that stands for all. */
} pl_element_block;

typedef struct pl_block_job {
    const pl_tensor *shape; /* A dense tensor, to which the inputs broadcast. */
    int input_count;
    const pl_tensor *const *inputs;
    plait_dtype types[PL_BLOCK_INPUTS]; /* That `visit` wants the inputs in. */
    bool bounded;                       /* No block may be longer than PL_BLOCK_LENGTH. */
    double cost;                        /* Of one element, in cycles. */
    void (*visit)(const void *user, const pl_element_block *block);
    const void *user;
} pl_block_job;

/* Visits blocks that cover the shape, from several threads if that pays. */
void pl_for_blocks(const pl_run *c, const pl_block_job *job);

/* The address of a block's first element in a dense tensor of its shape. */
static inline void *pl_block_in(const pl_element_block *block, const pl_tensor *tensor) {
    return (char *)tensor->data + (size_t)block->begin * pl_dtype_size(tensor->dtype);
}

/* Fills the dense tensor `out` with a function of one to three inputs that broadcast to it, seen as
 * elements of `dtype`. It may be one of them. */
void pl_map_as(const pl_run *c, pl_scalar_function function, plait_dtype dtype,
               const pl_tensor *out, const pl_tensor *const *inputs, int input_count);

/* The same for a function without parameters, in the type of `x`. `y` may be NULL. */
void pl_map_pair(const pl_run *c, pl_function_kind kind, const pl_tensor *out, const pl_tensor *x,
                 const pl_tensor *y);

#endif
