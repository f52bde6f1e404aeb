/* The kernels of indexed.h. */
#include "kernels/indexed.h"

#include "base/integer.h"
#include "simd.h"

/* Blending */

PL_INLINE void blend_lanes(float *out, const float *in, const int64_t *indices,
                           const float *weights, int64_t taps, int64_t length, int64_t count) {
    pl_vf sum = weights[0] * pl_vf_load_up_to(in + indices[0] * length, count);
    for (int64_t tap = 1; tap < taps; tap++)
        sum += weights[tap] * pl_vf_load_up_to(in + indices[tap] * length, count);
    pl_vf_store_up_to(out, sum, count);
}

PL_INLINE void blend_row(float *out, const float *in, const int64_t *indices, const float *weights,
                         int64_t taps, int64_t length) {
    if (length == 1) {
        float sum = weights[0] * in[indices[0]];
        for (int64_t tap = 1; tap < taps; tap++)
            sum += weights[tap] * in[indices[tap]];
        *out = sum;
        return;
    }
    int64_t i = 0;
    for (; i + PL_LANES <= length; i += PL_LANES)
        blend_lanes(out + i, in + i, indices, weights, taps, length, PL_LANES);
    if (i < length) blend_lanes(out + i, in + i, indices, weights, taps, length, length - i);
}

/* Inlined with constant `taps` and `length` for the common cases. */
PL_INLINE void blend_rows(pl_blend b, int64_t begin, int64_t end, int64_t taps, int64_t length) {
    int64_t at = begin % b.to;
    const float *in = b.in + begin / b.to * b.from * length;
    float *out = b.out + begin * length;
    for (; begin < end; in += b.from * length, at = 0) {
        int64_t stop = pl_min(b.to, at + end - begin);
        for (begin += stop - at; at < stop; at++, out += length)
            blend_row(out, in, b.indices + at * taps, b.weights + at * taps, taps, length);
    }
}

static void blend(const pl_blend *b, int64_t begin, int64_t end) {
    if (b->taps == 2 && b->length == 1)
        blend_rows(*b, begin, end, 2, 1);
    else if (b->taps == 2)
        blend_rows(*b, begin, end, 2, b->length);
    else
        blend_rows(*b, begin, end, b->taps, b->length);
}

static void repeat_twice(float *restrict to, const float *restrict from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[2 * i] = to[2 * i + 1] = from[i];
}

/* Four planes share the work of reading each tap, and their sums do not wait for each other. Each
 * lane is a load of its own, so wider vectors would gain nothing. */
static void sample_planes(const pl_tap_table *table, int planes, float *to, int64_t to_step,
                          const float *from, int64_t from_step) {
    typedef float quad __attribute__((vector_size(16)));
    const pl_weighted_tap *tap = table->taps;
    /* The last plane stands in for those that are missing. */
    const int64_t of[] = {0, pl_min(1, planes - 1), pl_min(2, planes - 1), planes - 1};
    for (int64_t point = 0; point < table->count; point++) {
        quad sums = {0};
        for (const pl_weighted_tap *end = table->taps + table->ends[point]; tap < end; tap++) {
            const float *at = from + tap->pixel;
            sums += (float)tap->weight * (quad){at[0], at[of[1] * from_step], at[of[2] * from_step],
                                                at[of[3] * from_step]};
        }
        for (int plane = 0; plane < 4; plane++)
            to[point + of[plane] * to_step] = sums[plane];
    }
}

PL_INLINE pl_vf sample_point(const pl_tap_table *table, int64_t point, const float *from,
                             int64_t channels) {
    pl_vf sum = {0};
    for (int64_t i = point ? table->ends[point - 1] : 0; i < table->ends[point]; i++)
        sum += (float)table->taps[i].weight * pl_vf_load(from + table->taps[i].pixel * channels);
    return sum;
}

/* The last vector of channels overlaps the one before. */
static void sample_pixels(const pl_tap_table *table, float *to, int64_t to_step, const float *from,
                          int64_t channels) {
    for (int64_t next = 0; next < channels; next += PL_LANES) {
        int64_t channel = pl_min(next, channels - PL_LANES);
        for (int64_t first = 0; first < table->count; first += PL_LANES) {
            int64_t count = pl_min(PL_LANES, table->count - first);
            pl_vf square[PL_LANES];
#pragma GCC unroll 1
            for (int i = 0; i < PL_LANES; i++)
                square[i] =
                    sample_point(table, first + pl_min(i, count - 1), from + channel, channels);
            pl_vf_transpose(square);
            for (int i = 0; i < PL_LANES; i++)
                pl_vf_store_up_to(to + (channel + i) * to_step + first, square[i], count);
        }
    }
}

/* Scattering */

static void accumulate(float *to, const void *from, int64_t count) {
    for (int64_t i = 0; i < count; i += PL_LANES) {
        pl_vf update = pl_vf_load_up_to((const char *)from + 4 * i, count - i);
        pl_vf_store_up_to(to + i, pl_vf_load_up_to(to + i, count - i) + update, count - i);
    }
}

const struct pl_indexed_kernels PL_FOR_ISA(pl_indexed_kernels) = {
    blend, repeat_twice, sample_planes, sample_pixels, accumulate,
};
