/* The kernels of compressed.h.
 *
 * A code is masked out of its word but not shifted down, so it comes out too large by a power of
 * two; the row of A is made smaller by as much beforehand, which is exact. Zeros and scales are
 * applied once for a block: the sum of a (code - zero) is that of a code, less zero times that of
 * a. */
#include "kernels/compressed.h"

#include "base/integer.h"
#include "simd.h"

enum { VECTORS = PL_REGISTERS / 8, WIDTH = VECTORS * PL_LANES, FETCH_AHEAD = 4096, LINE = 64 };

typedef uint32_t words __attribute__((vector_size(4 * PL_LANES)));

PL_INLINE void fetch_ahead(const void *row, size_t size) {
    for (size_t at = 0; at < size; at += LINE)
        __builtin_prefetch((const void *)((uintptr_t)row + FETCH_AHEAD + at));
}

/* How far up its word a code is left. The top one must come down, or it would be negative. */
PL_INLINE int height_of(int field, int bits) {
    return (field + 1) * bits == 32 ? 0 : field * bits;
}

PL_INLINE pl_vf raised_code(words word, int field, int bits) {
    bool is_top = (field + 1) * bits == 32;
    words code = is_top ? word >> (32 - bits) : word & ((1u << bits) - 1) << field * bits;
    return __builtin_convertvector((pl_vi)code, pl_vf);
}

PL_INLINE pl_vf zeros_at(const pl_compressed *b, int64_t at) {
    return b->zeros ? pl_vf_load(b->zeros + at) : pl_vf_splat(b->common_zero);
}

static const void *panel_codes(const pl_compressed *b, int64_t column) {
    return (const char *)b->codes + column * (b->blocks * b->block * b->bits / 8);
}

/* Decoding */

PL_INLINE void decode_codes(const pl_compressed *b, int64_t column, float *panel, int bits) {
    const int fields = 32 / bits;
    const uint32_t *row = panel_codes(b, column);
    for (int64_t block = 0, at = column * b->blocks; block < b->blocks; block++, at += WIDTH) {
        for (int64_t i = 0; i < b->block; i += fields, row += WIDTH, panel += fields * WIDTH) {
            fetch_ahead(row, WIDTH * sizeof *row);
            for (int j = 0; j < WIDTH; j += PL_LANES) {
                words word = (words)pl_vf_load(row + j);
                pl_vf scale = pl_vf_load(b->scales + at + j), zero = zeros_at(b, at + j);
                PL_UNROLLED for (int field = 0; field < fields; field++) {
                    pl_vf lower = pl_vf_splat(1.0f / (float)(1 << height_of(field, bits)));
                    pl_vf_store(panel + field * WIDTH + j,
                                pl_vf_fma(raised_code(word, field, bits), lower, -zero) * scale);
                }
            }
        }
    }
}

static void decode(const pl_compressed *b, int64_t column, float *panel) {
    if (b->bits == 4) decode_codes(b, column, panel, 4);
    if (b->bits == 8) decode_codes(b, column, panel, 8);
}

/* Single rows */

/* Lowering must not push the elements that matter among the subnormal numbers, and the two sums
 * whose difference is wanted must be finite. */
static bool is_moderate(const float *a, int64_t count) {
    pl_vf greatest = {0};
    for (int64_t i = 0; i < count; i += PL_LANES) {
        pl_vf v = pl_vf_load_up_to(a + i, count - i);
        greatest = pl_vf_max(greatest, pl_vf_max(v, -v));
    }
    float size = pl_vf_greatest(greatest);
    return size == 0 || (size > 0x1p-80f && size < 0x1p100f);
}

/* Each block of the result is the lowered elements, and then their plain sum. */
static bool prepare_row(const pl_compressed *b, const float *a, float *prepared) {
    enum { PERIOD = 8 };
    float lowering[PERIOD];
    for (int i = 0; i < PERIOD; i++)
        lowering[i] = 1.0f / (float)(1 << height_of(i % (32 / b->bits), b->bits));
    for (int64_t first = 0; first < b->blocks * b->block;
         first += b->block, prepared += b->block + 1) {
        float sums[PERIOD] = {0};
        for (int64_t i = 0; i < b->block; i += PERIOD) {
            float part[PERIOD] = {0};
            if (first + i + PERIOD <= b->k)
                memcpy(part, a + first + i, sizeof part);
            else if (first + i < b->k)
                memcpy(part, a + first + i, (size_t)(b->k - first - i) * sizeof *a);
            for (int p = 0; p < PERIOD; p++) {
                prepared[i + p] = part[p] * lowering[p];
                sums[p] += part[p];
            }
        }
        prepared[b->block] = ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
                             ((sums[2] + sums[6]) + (sums[3] + sums[7]));
    }
    return is_moderate(a, b->k);
}

PL_INLINE void sum_codes(const pl_compressed *b, const float *a, int64_t column, pl_vf *totals,
                         int bits) {
    const int fields = 32 / bits;
    const uint32_t *row = panel_codes(b, column);
    for (int64_t block = 0, at = column * b->blocks; block < b->blocks; block++, at += WIDTH, a++) {
        pl_vf sums[2][VECTORS] = {0}; /* Two chains, to hide the latency of adding. */
        fetch_ahead(b->scales + at, WIDTH * sizeof(float));
        for (int64_t i = 0; i < b->block; i += fields, row += WIDTH, a += fields) {
            fetch_ahead(row, WIDTH * sizeof *row);
            PL_UNROLLED for (int field = 0; field < fields; field++)
                PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
                pl_vf code = raised_code((words)pl_vf_load(row + j * PL_LANES), field, bits);
                sums[field % 2][j] = pl_vf_fma(pl_vf_splat(a[field]), code, sums[field % 2][j]);
            }
        }
        PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
            pl_vf centred = pl_vf_fma(zeros_at(b, at + j * PL_LANES), pl_vf_splat(-*a),
                                      sums[0][j] + sums[1][j]);
            totals[j] = pl_vf_fma(centred, pl_vf_load(b->scales + at + j * PL_LANES), totals[j]);
        }
    }
}

static void multiply_row(const pl_compressed *b, const float *prepared, const float *bias,
                         int64_t column, float *c) {
    pl_vf totals[VECTORS] = {0};
    if (b->bits == 4) sum_codes(b, prepared, column, totals, 4);
    if (b->bits == 8) sum_codes(b, prepared, column, totals, 8);
    PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
        int64_t at = column + j * PL_LANES;
        if (at >= b->n) break;
        if (bias) totals[j] += pl_vf_load_up_to(bias + at, b->n - at);
        pl_vf_store_up_to(c + at, totals[j], b->n - at);
    }
}

const struct pl_compressed_kernels PL_FOR_ISA(pl_compressed_kernels) = {WIDTH, decode, prepare_row,
                                                                        multiply_row};
