/* One-dimensional loops that apply a function to runs of elements. */
#ifndef PL_KERNELS_ELEMENTWISE_H
#define PL_KERNELS_ELEMENTWISE_H

#include "base/tensor.h"
#include "kernels/functions.h"
#include "kernels/kernels.h"

/* Applies a function to elements of `dtype`, which pl_function_works_in() has given. */
void pl_apply(const pl_kernels *kernels, const pl_scalar_function *function, plait_dtype dtype,
              const pl_span *span);

/* Converts the span's first input as pl_convert() does. The types may be any, if they are equal. */
void pl_convert_span(const pl_kernels *kernels, plait_dtype to, plait_dtype from,
                     const pl_span *span);

/* Applies PL_FN_ENCODE to float64, giving elements of the type `to`. */
void pl_encode_span(const pl_scalar_function *function, plait_dtype to, const pl_span *span);

/* pl_tensor_copy_on(), with the kernels' help. */
void pl_copy(const pl_kernels *kernels, pl_threads *threads, const pl_tensor *to,
             const pl_tensor *from);

/* The bytes past its last element that `gather` may write. */
enum { PL_GATHER_SLACK = 64 };

/* Rows of elements anywhere in memory. Steps are in bytes, and may be 0 or negative. */
typedef struct pl_strided_rows {
    const char *data;
    int64_t rows, row_step, length, step;
} pl_strided_rows;

struct pl_elementwise_kernels {
    /* pl_apply() for float32. */
    void (*floats)(const pl_scalar_function *function, const pl_span *span);
    /* The same for logic, and for sums, products and bitwise logic on integers of `size` bytes. */
    void (*words)(pl_function_kind kind, size_t size, const pl_span *span);
    /* The same for the common functions of float64, and for those that compare or order integers of
     * 8 to 64 bits, or divide or shift those of up to 32. For any other function it does nothing,
     * and returns false. */
    bool (*others)(const pl_scalar_function *function, plait_dtype dtype, const pl_span *span);
    /* Converts floats to integers or booleans, and returns how many it did. It leaves a last few,
     * or all if any is out of range or it has no loop for the types. The two do not overlap. */
    int64_t (*truncate)(void *to, plait_dtype to_type, const void *from, plait_dtype from_type,
                        int64_t count);
    /* Between float32 and float16, with no need of alignment; NULL without hardware for that. */
    void (*from_float16)(void *to, const void *from, int64_t count);
    void (*to_float16)(void *to, const void *from, int64_t count);
    /* pl_transpose_plane(), in whole vectors where it can be. */
    pl_transposer *transpose;
    /* Packs a panel of elements of `size` bytes. */
    void (*gather)(void *to, const pl_strided_rows *from, size_t size);
};

#endif
