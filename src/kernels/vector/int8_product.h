/* What the products of bytes share: their packed weights, and the way from sums to results.
 *
 * A panel is one vector of codes wide. In it, four rows at a time lie side by side within each
 * column. The trailer has the sums of each panel's columns, and then those of each block's. All
 * sums are kept unsigned, so that they wrap as the standard asks. */
#ifndef PL_KERNELS_VECTOR_INT8_PRODUCT_H
#define PL_KERNELS_VECTOR_INT8_PRODUCT_H

#include "kernels/packed.h"
#include "kernels/vector/codes.h"

#define pl_int8_depthwise_kernels PL_FOR_ISA(pl_int8_depthwise_kernels)
extern const pl_gemm_kernel pl_int8_depthwise_kernels[];

/* The sums of one row of a panel. */
typedef words panel_row[QUARTERS];

/* The operands of arithmetic: `count` vectors of `width` bytes. Those of `to` lie as those of `a`.
 */
typedef struct pl_code_vectors {
    uint8_t *to;
    const uint8_t *a, *b;
    int64_t step, b_step, count, width;
} pl_code_vectors;

#define pl_int8_combine PL_FOR_ISA(pl_int8_combine)
__attribute__((noinline)) void pl_int8_combine(const pl_code_vectors *vectors,
                                               const pl_int8_arithmetic *arithmetic);

/* Weights */

#define pl_int8_trailer_size PL_FOR_ISA(pl_int8_trailer_size)
#define pl_int8_pack_weights PL_FOR_ISA(pl_int8_pack_weights)
int64_t pl_int8_trailer_size(const pl_packed_layout *layout);
void pl_int8_pack_weights(const pl_packed *to, const pl_weights_part *part, int64_t column,
                          int64_t column_end);

/* The sums of the panel at `column`: of all its rows, and then of each block. */
PL_INLINE char *column_sums(const pl_packed *weights, int64_t column) {
    return weights->trailer + column * pl_int8_trailer_size(&weights->layout);
}

/* Sums */

/* What dot products take from each byte of A, to suit the instruction. */
#ifdef PL_DOTS
enum { DOTS_OFFSET = PL_DOTS_ARE_SIGNED ? 128 : 0 };
#else
enum { DOTS_OFFSET = 0 };
#endif

/* Adds to each lane the products of its four bytes, unsigned in `a` and signed in `b`. With
 * `by_dots`, those of `a` have lost DOTS_OFFSET. */
PL_INLINE words add_products(bool by_dots, words sums, words a, words b) {
#ifdef PL_DOTS
    if (by_dots) return add_dots(sums, a, b);
#endif
    return sums + multiply_pairs(even_unsigned(a), even_signed(b)) +
           multiply_pairs(odd_unsigned(a), odd_signed(b));
}

/* Results */

/* A product's scaling, worked out for the columns of one panel. */
typedef struct pl_int8_panel {
    panel_row starts; /* What each sum is to start from. */
    panel_row zeros;  /* Of the packed B. Each sum is to lose these times the sum of its A. */
    pl_vf scales[QUARTERS], shifts[QUARTERS];
    bool has_zeros;
    /* Whether the results are bytes that round_scaled() may make, and whether those are final. */
    bool rounds_early, ends_rounded;
    int32_t zero;
    uint32_t flip;
    const pl_gemm *gemm;
    int64_t column, count;
} pl_int8_panel;

/* `offset` is what the kernel takes from each unsigned byte of A before it multiplies. */
#define pl_int8_begin_panel PL_FOR_ISA(pl_int8_begin_panel)
void pl_int8_begin_panel(const pl_gemm *g, int64_t column, int32_t offset,
                         pl_int8_panel *out_panel);

/* Writes `height` rows of C from `row` on, but for the epilogue's stages after its bias. It may
 * overwrite the sums. */
#define pl_int8_finish_rows PL_FOR_ISA(pl_int8_finish_rows)
void pl_int8_finish_rows(const pl_int8_panel *panel, panel_row *sums, int64_t row, int64_t height);

/* The same in steps, of which a kernel takes the first two while the sums are in its registers. */
PL_INLINE pl_vf scale_sums(const pl_int8_panel *p, words sums, int quarter) {
    pl_vf total = __builtin_convertvector((pl_vi)sums, pl_vf);
    return pl_vf_fma(total, p->scales[quarter], p->shifts[quarter]);
}

PL_INLINE words round_scaled(const pl_int8_panel *p, const pl_vf reals[QUARTERS]) {
    return from_blocks(round_numbers(reals, p->zero, true)) ^ p->flip;
}

#define pl_int8_finish_rounded PL_FOR_ISA(pl_int8_finish_rounded)
void pl_int8_finish_rounded(const pl_int8_panel *panel, words *rounded, int64_t row,
                            int64_t height);

/* Applies the epilogue's later stages to rows that are written. */
#define pl_int8_end_panel PL_FOR_ISA(pl_int8_end_panel)
void pl_int8_end_panel(const pl_int8_panel *panel, int64_t row, int64_t height);

#endif
