/* What the GEMM kernels that compute in float32 share: the tile, and the panels of B. */
#ifndef PL_KERNELS_VECTOR_PANEL_H
#define PL_KERNELS_VECTOR_PANEL_H

#include "kernels/packed.h"
#include "simd.h"

enum {
    /* Six rows of sums take three quarters of the registers, and leave enough for the operands. */
    HEIGHT = 6,
    VECTORS = PL_REGISTERS / 8,
    WIDTH = VECTORS * PL_LANES,
    SPEED = 2 * PL_LANES, /* Current cores start two vector FMAs in a cycle. */
    LINE = 64,            /* The bytes in a cache line. */
};

PL_INLINE const char *element(pl_matrix matrix, int64_t row, int64_t column) {
    return pl_submatrix(matrix, row, column).data;
}

PL_INLINE float load_float(const char *from) {
    float value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* A vector of float16 or bfloat16. */
PL_INLINE pl_vf load_narrow(const void *from, plait_dtype storage) {
#ifdef PL_HAS_FLOAT16
    if (storage == PLAIT_FLOAT16) return pl_vf_load_float16(from);
#endif
    return pl_vf_load_bfloat16(from);
}

PL_INLINE pl_vf load_stored(const void *from, plait_dtype storage) {
    return storage == PLAIT_FLOAT32 ? pl_vf_load(from) : load_narrow(from, storage);
}

/* panel.c */

/* Packs the first `k` rows and `n` columns of `b`, at most a panel's width, as one panel. The
 * elements may be any 32-bit words. */
#define pl_pack_panel PL_FOR_ISA(pl_pack_panel)
void pl_pack_panel(pl_matrix b, int64_t k, int64_t n, float *panel);

/* The rows that are packed at a time. As float32 they take at most 16 KiB, so they are still in the
 * first cache when they are narrowed. */
enum { PIECE_ROWS = 64 };

/* Packs up to that many rows of a panel, from element [row, column] of the part. */
typedef void piece_packer(const pl_packed *to, const pl_weights_part *part, int64_t row,
                          int64_t column);

/* `pack_b` in such pieces, in the order that they lie in the source. */
#define pl_pack_pieces PL_FOR_ISA(pl_pack_pieces)
void pl_pack_pieces(const pl_packed *to, const pl_weights_part *part, int64_t column,
                    int64_t column_end, piece_packer *pack);

/* `pack_b` and `unpack_b` for floats of 32 and 16 bits. */
#define pl_pack_floats PL_FOR_ISA(pl_pack_floats)
#define pl_unpack_floats PL_FOR_ISA(pl_unpack_floats)
void pl_pack_floats(const pl_packed *to, const pl_weights_part *part, int64_t column,
                    int64_t column_end);
void pl_unpack_floats(const pl_gemm *g, int64_t level, int64_t depth, int64_t column, float *to);

/* `holds`: whether `count` floats, aligned or not, are exact in a 16-bit type. */
#define pl_bfloat16_holds PL_FOR_ISA(pl_bfloat16_holds)
#define pl_float16_holds PL_FOR_ISA(pl_float16_holds)
bool pl_bfloat16_holds(const void *floats, int64_t count);
bool pl_float16_holds(const void *floats, int64_t count);

/* Stores such floats in that type. The count is a multiple of the lanes. */
#define pl_narrow_floats PL_FOR_ISA(pl_narrow_floats)
void pl_narrow_floats(void *to, plait_dtype storage, const float *from, int64_t count);

/* gemm.c */

/* What the descriptors of kernels for panels of floats share. A thread with a band of fewer rows
 * spends too long on getting hold of B; a higher limit would leave threads idle. */
#define FLOAT_PANELS                                                                               \
    .tile_height = HEIGHT, .panel_width = WIDTH, .depth_step = 1, .least_rows = 8 * HEIGHT,        \
    .speed = SPEED, .cuts_depth = true, .unpack_b = pl_unpack_floats

/* `multiply` for those, in whichever plain way suits the sizes. */
#define pl_multiply_floats PL_FOR_ISA(pl_multiply_floats)
void pl_multiply_floats(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                        int64_t column_end);

/* `multiply` in register tiles, for any B that is float32 or that its kernel can unpack. */
#define pl_multiply_tiles PL_FOR_ISA(pl_multiply_tiles)
void pl_multiply_tiles(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                       int64_t column_end);

/* Stores `height` rows of finished sums, WIDTH to a row, at C[row, column] through the epilogue. */
#define pl_deliver_sums PL_FOR_ISA(pl_deliver_sums)
void pl_deliver_sums(const pl_gemm *g, int64_t row, int height, int64_t column, const float *sums);

#endif
