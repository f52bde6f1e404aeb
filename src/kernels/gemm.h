/* Matrix products: one driver over descriptors of kernels.
 *
 * The driver shares the work among threads, sizes the scratch memory and calls the packers. A
 * kernel knows its operand types, its packed layouts and its arithmetic. Products allocate nothing
 * and cannot fail, and their results do not depend on the number of threads. */
#ifndef PL_KERNELS_GEMM_H
#define PL_KERNELS_GEMM_H

#include "base/threads.h"
#include "kernels/epilogue.h"
#include "kernels/kernels.h"

typedef struct pl_gemm_kernel pl_gemm_kernel;

/* Element [i, j] is number i * row_stride + j * column_stride of `data`, which may be unaligned. */
typedef struct pl_matrix {
    const void *data;
    int64_t row_stride, column_stride;
} pl_matrix;

/* The part of a matrix of 32-bit elements that starts at [row, column]. */
static inline pl_matrix pl_submatrix(pl_matrix matrix, int64_t row, int64_t column) {
    int64_t index = row * matrix.row_stride + column * matrix.column_stride;
    matrix.data = (const char *)matrix.data + index * (int64_t)sizeof(float);
    return matrix;
}

/* Packed weights */

/* A matrix B in the layout of the kernel that packed it, which it remembers. */
typedef struct pl_packed pl_packed;

/* All that decides how a k by n matrix lies once it is packed. */
typedef struct pl_packed_layout {
    const pl_gemm_kernel *kernel;
    int64_t k, n;
    /* Compressed weights are (code - zero) * scale, with a scale for each block of rows in each
     * column. A block is a multiple of 8 rows. Zeros are given likewise, or else are all one
     * whole number in the range of the codes. */
    int64_t block;
    bool has_zeros;
    float common_zero;
    /* Optional: a 16-bit type to keep the scales and zeros in. The table must have a kernel for
     * weights of that type, which `holds` them. */
    plait_dtype narrow_parameters;
} pl_packed_layout;

/* The k by n part of the weights that starts at [row, column]. The column is a multiple of the
 * kernel's panel width, as is n unless the part ends the matrix. Only floats may be cut into rows.
 *
 * The elements are float32 for any type of float; bytes for 8-bit integers; and for compressed
 * weights 32-bit words, each with consecutive codes of a column from its low bits up, that cover
 * all the blocks. */
typedef struct pl_weights_part {
    pl_matrix elements;
    int64_t k, n, row, column;
    bool is_unsigned;        /* Unsigned bytes become signed by losing 128. */
    pl_matrix scales, zeros; /* As float32, with a row for each block. */
} pl_weights_part;

/* The bytes that packed weights take. */
size_t pl_packed_size(const pl_packed_layout *layout);

/* Packs a part into that many aligned bytes, which need not be zeroed. Parts that share columns
 * come from the top down. The result can be used once all are in, and lasts as long as the memory.
 */
const pl_packed *pl_pack(const pl_packed_layout *layout, pl_threads *threads,
                         const pl_weights_part *part, void *memory);

/* Packed matrices of floats side by side, as one that a product can take but not transpose. They
 * have one k, and stay where they are. The result lies in pl_joined_size() aligned bytes. */
size_t pl_joined_size(int count);
const pl_packed *pl_join_packed(const pl_packed *const *parts, int count, void *memory);

/* Writes a column of compressed weights, whose k is a multiple of 8, as k floats. */
void pl_unpack_column(const pl_packed *weights, int64_t column, float *to);

/* An operand that is packed anew on each run, and multiplied in pieces, is kept as bare float32
 * panels of `kernels->gemm->panel_width` columns, the last padded with zeros. They lie one after
 * another, each in row-major order. So the columns from a multiple j of the width on are a packed
 * matrix too, at float number j * k. */

/* The floats in the panels of a k by n matrix. */
int64_t pl_gemm_packed_count(const pl_kernels *kernels, int64_t k, int64_t n);

/* Packs the k by n matrix `b` into `packed`, which is best aligned to a cache line. */
void pl_gemm_pack(const pl_kernels *kernels, pl_threads *threads, pl_matrix b, int64_t k, int64_t n,
                  float *packed);

/* Products */

/* The product of A and B, where A is m by k and B is k by n; any size may be 0. Fields that are
 * left zeroed are absent. The type of A decides the rest:
 *
 *   float32          C = epilogue(A B)
 *   uint8, int8      C = int8_scaling(A B), and then the epilogue if that is float32; a signed A
 *                    gains 128, and B must be `weights`
 *   float64, int64   C = A B, where integers wrap; B must be `b`
 *
 * With `weights` from a kernel whose `a_type` is bfloat16, a float32 A is rounded to that first.
 * Subnormal numbers then count as 0, and B may be only the first k rows of the weights. Such a
 * kernel also takes an A of bfloat16, whose rows are whole steps of adjacent elements.
 *
 * To accumulate a float32 product into C, make C the residual; nothing else may overlap it. */
typedef struct pl_gemm {
    int64_t m, n, k;
    pl_matrix a, b;
    const void *packed_b; /* From pl_gemm_pack(), in place of `b`. */
    void *c;
    int64_t c_stride; /* In elements, between rows. */

    pl_epilogue epilogue;
    const struct pl_int8_scaling *int8_scaling;

    plait_dtype dtype;                /* Of A; float32 if it is absent. */
    const struct pl_patches *patches; /* Of an image of bytes, in place of `a`. */
    const pl_packed *weights;         /* In place of `b`. They choose the kernel. */
    bool transposes_weights;          /* B is the transpose of `weights`. A is float32. */
    /* Multiplies compressed `weights`, not transposed, in integers. Each row of A, whose elements
     * are adjacent, is rounded to int8 in groups of pl_gemm_group_size(), with a scale for each
     * that takes its greatest magnitude to 127. A group that is not finite makes the row NaN. */
    bool rounds_a;
    /* Asks one thread to take B's last columns first. Where a B that just overflows the cache is
     * used again and again, alternating starts each product with what the cache still holds. */
    bool backwards;
    /* `weights` will have left the caches before their next use, so one row fetches them as
     * non-temporal. See pl_cpu_gains_by_streaming(). */
    bool streams_weights;
    /* `weights` may multiply by Winograd's inner product, whose errors are a few times as great. */
    bool allows_winograd;
    void *scratch; /* pl_gemm_scratch_size() aligned bytes. */

    /* In place of `a`, for a kernel that rounds to bfloat16: each row is a window of this
     * convolution's input, as [taps..., channels]. */
    const struct pl_conv *windows;

    /* Set by the driver for the kernel: the band of rows that `pack_a` wrote, as bytes. */
    pl_matrix packed_a;
    int only_part; /* Likewise: unless 0, the one part of the depth to sum, counted from 1. */
} pl_gemm;

/* The elements of A that `rounds_a` gives one scale: a block of the weights, or an equal part of a
 * long one. */
int64_t pl_gemm_group_size(int64_t block);

/* The bytes of scratch that a product needs: none unless it has `weights`. They are enough for
 * the same product, or for some of its rows, on one thread. */
size_t pl_gemm_scratch_size(const pl_kernels *kernels, const pl_threads *threads,
                            const pl_gemm *gemm);

void pl_gemm_run(const pl_kernels *kernels, pl_threads *threads, const pl_gemm *gemm);

/* Kernels. Their functions run on one thread. */

struct pl_gemm_kernel {
    const char *name;
    /* What is multiplied, and what B is stored as. Uint4 and uint8 are compressed, and int8 times
     * those serves `rounds_a`, on the weights that the float32 kernel packed. */
    plait_dtype a_type, b_type;
    pl_cpu_features needs; /* Beyond those of its table. */

    /* The micro-kernel's tile, mr by nr, and the rows of B that it takes in one step, kr. */
    int tile_height, panel_width, depth_step;
    /* Threads get bands of A of at least `least_rows`, which repay fetching B once for each band.
     * No band has more than `most_rows`, unless that is 0. */
    int least_rows, most_rows;
    int speed; /* Its peak, in multiply-adds for each cycle. It tells what is worth a thread. */
    /* Optional: the last word on whether it may be chosen, once the CPU has what it needs. */
    bool (*is_usable)(void);

    /* Computes rows [row, row_end) and columns [column, column_end) of C. Both columns are
     * multiples of the panel width, or else n. The order of each sum must not depend on these. */
    void (*multiply)(const pl_gemm *gemm, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end);

    bool cuts_depth; /* It follows gemm_row.h, and so knows `only_part`. */

    /* Optional: the bytes in a packed row of A, or 0 if this product reads A where it lies; and
     * packing rows [row, row_end) at that distance from each other. Scratch may be sized before `a`
     * is set, so the size must not depend on that. */
    int64_t (*packed_row_size)(const pl_gemm *gemm);
    void (*pack_a)(const pl_gemm *gemm, int64_t row, int64_t row_end, void *to);
    /* Packed rows are as large as A's own. Threads then copy them sooner than they share them, and
     * a band may outgrow the cache, since the kernel takes it in blocks. */
    bool copies_a;

    /* Packs columns [column, column_end) of a part. NULL if the kernel takes no weights. */
    void (*pack_b)(const pl_packed *to, const pl_weights_part *part, int64_t column,
                   int64_t column_end);
    /* Optional: the bytes for each column, such as scales, that are kept after the panels. */
    int64_t (*trailer_size)(const pl_packed_layout *layout);

    /* For weights that are multiplied as float32 but stored as less, or transposed: writes rows
     * [level, level + depth) of B's panel at `column` as row-major floats. */
    void (*unpack_b)(const pl_gemm *gemm, int64_t level, int64_t depth, int64_t column, float *to);
    /* For weights of 16 bits: whether `count` adjacent float32, aligned or not, are exact in them.
     */
    bool (*holds)(const void *floats, int64_t count);
};

/* The best kernel for these types that needs only features that are switched on, or NULL. There is
 * always one for float32 times float32, bfloat16, uint4 and uint8, for uint8 times int8, for int8
 * times uint4 and uint8, and for float64 and int64 times themselves. There is one for bfloat16
 * times itself only where the hardware makes that quicker than float32. */
const pl_gemm_kernel *pl_gemm_kernel_for(const pl_kernels *kernels, plait_dtype a_type,
                                         plait_dtype b_type);

#endif
