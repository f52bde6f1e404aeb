/* The kernels of similarity.h. */
#include "kernels/similarity.h"

#include "simd.h"

/* The functions that take a height are inlined with a constant one. */

PL_INLINE void compare_rows(const pl_similarity s, const float *x, int height, float *to) {
    const float *panel = s.panels;
    for (int64_t first = 0; first < s.count; first += PL_LANES) {
        pl_vf sums[PL_SIMILARITY_ROWS] = {0};
        for (int64_t k = 0; k < s.features; k++, panel += PL_LANES) {
            pl_vf v = pl_vf_load(panel);
            PL_UNROLLED for (int i = 0; i < height; i++) {
                pl_vf own = pl_vf_splat(x[i * s.features + k]);
                sums[i] = s.is_distance ? pl_vf_fma(v - own, v - own, sums[i])
                                        : pl_vf_fma(v, own, sums[i]);
            }
        }
        pl_vf powers[PL_SIMILARITY_ROWS];
        PL_UNROLLED for (int i = 0; i < height; i++) {
            powers[i] = sums[i] = pl_vf_fma(sums[i], pl_vf_splat(s.scale), pl_vf_splat(s.offset));
        }
        for (int degree = 1; degree < s.degree; degree++) {
            PL_UNROLLED for (int i = 0; i < height; i++) powers[i] *= sums[i];
        }
        PL_UNROLLED for (int i = 0; i < height; i++) {
            pl_vf_store(to + i * s.count + first, powers[i]);
        }
    }
}

static void compare(const pl_similarity *s, const float *x, int64_t rows, float *to) {
    int64_t i = 0;
    for (; i + PL_SIMILARITY_ROWS <= rows; i += PL_SIMILARITY_ROWS)
        compare_rows(*s, x + i * s->features, PL_SIMILARITY_ROWS, to + i * s->count);
    for (; i < rows; i++)
        compare_rows(*s, x + i * s->features, 1, to + i * s->count);
}

enum { DOT_ROWS = 4 };

PL_INLINE void add_dots_of(double *to, int64_t to_step, const float *x, int64_t x_step, int height,
                           const float *weights, int64_t length) {
    pl_vf sums[DOT_ROWS] = {0};
    for (int64_t k = 0; k < length; k += PL_LANES) {
        pl_vf w = pl_vf_load_up_to(weights + k, length - k);
        PL_UNROLLED for (int i = 0; i < height; i++) {
            sums[i] = pl_vf_fma(pl_vf_load_up_to(x + i * x_step + k, length - k), w, sums[i]);
        }
    }
    PL_UNROLLED for (int i = 0; i < height; i++) to[i * to_step] += pl_vf_sum(sums[i]);
}

static void add_dots(double *to, int64_t to_step, const float *x, int64_t x_step, int64_t rows,
                     const float *weights, int64_t length) {
    int64_t i = 0;
    for (; i + DOT_ROWS <= rows; i += DOT_ROWS)
        add_dots_of(to + i * to_step, to_step, x + i * x_step, x_step, DOT_ROWS, weights, length);
    for (; i < rows; i++)
        add_dots_of(to + i * to_step, to_step, x + i * x_step, x_step, 1, weights, length);
}

const struct pl_similarity_kernels PL_FOR_ISA(pl_similarity_kernels) = {compare, add_dots};
