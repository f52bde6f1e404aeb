/* The broadcast iterator: presents tensors of any layouts as plain runs of elements.
 *
 * Where an input lies in order it is passed as it is. Otherwise (it is strided or unaligned, or its
 * rows are short) a block of it is first packed into the first-level cache. */
#ifndef PL_KERNELS_BLOCKS_H
#define PL_KERNELS_BLOCKS_H

#include "base/tensor.h"
#include "base/threads.h"
#include "kernels/elementwise.h"

enum { PL_BLOCK_INPUTS = 16, PL_BLOCK_BYTES = 4096 };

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
    int64_t length; /* The elements in a packed block. Those of any input fit in PL_BLOCK_BYTES. */
    bool bounded;   /* No other block may be longer either. */
    double cost;    /* Of one element, in cycles. */
    void (*visit)(const void *user, const pl_element_block *block);
    const void *user;
} pl_block_job;

/* Visits blocks that cover the shape, from several threads if that pays. */
void pl_for_blocks(const pl_kernels *kernels, pl_threads *threads, const pl_block_job *job);

#endif
