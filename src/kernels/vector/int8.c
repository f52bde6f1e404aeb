/* The kernels of int8.h, but for the products. */
#include "kernels/int8.h"

#include "kernels/vector/int8_product.h"

#if !defined(__AVX512F__)
words pl_load_few_codes(const void *from, int64_t count) {
    words v = (words)pl_vf_load_part(from, (int)(count / 4));
    for (int64_t i = count & ~3; i < count; i++)
        v[i / 4] |= (uint32_t)((const uint8_t *)from)[i] << i % 4 * 8;
    return v;
}

void pl_store_few_codes(void *to, words v, int64_t count) {
    int64_t done = 0;
    PL_UNROLLED for (int size = CODE_LANES / 2; size > 0; size /= 2) {
        if (count & size) memcpy((uint8_t *)to + done, (uint8_t *)&v + done, (size_t)size);
        done += count & size;
    }
}
#endif

/* To floats and back */

PL_INLINE void quantize_vector(void *to, const float *from, int64_t count, pl_quantization q) {
    pl_vf v[QUARTERS];
    FOR_EACH_QUARTER(j) v[j] = pl_vf_load(from + j * PL_LANES) / q.scale;
    store_codes(to, from_blocks(round_quarters(v, unsigned_zero(q))) ^ flip_of(q.dtype), count);
}

static void quantize(void *to, const float *from, int64_t count, pl_quantization q) {
    int64_t i = 0;
    for (; i + CODE_LANES <= count; i += CODE_LANES)
        quantize_vector((uint8_t *)to + i, from + i, CODE_LANES, q);
    if (i == count) return;
    float last[CODE_LANES] = {0};
    memcpy(last, from + i, (size_t)(count - i) * sizeof(float));
    quantize_vector((uint8_t *)to + i, last, count - i, q);
}

PL_INLINE void dequantize_vector(float *to, const void *from, int64_t count, pl_quantization q) {
    words v = to_blocks(load_codes(from, count));
    FOR_EACH_QUARTER(j) pl_vf_store(to + j * PL_LANES, centre_quarter(v, j, q) * q.scale);
}

static void dequantize(float *to, const void *from, int64_t count, pl_quantization q) {
    int64_t i = 0;
    for (; i + CODE_LANES <= count; i += CODE_LANES)
        dequantize_vector(to + i, (const uint8_t *)from + i, CODE_LANES, q);
    if (i == count) return;
    float last[CODE_LANES];
    dequantize_vector(last, (const uint8_t *)from + i, count - i, q);
    memcpy(to + i, last, (size_t)(count - i) * sizeof(float));
}

static void extend_range(const float *from, int64_t count, float range[2]) {
    pl_vf low[QUARTERS], high[QUARTERS];
    FOR_EACH_QUARTER(j) low[j] = pl_vf_splat(range[0]), high[j] = pl_vf_splat(range[1]);
    int64_t whole = count - count % CODE_LANES;
    for (int64_t i = 0; i < whole; i += CODE_LANES) {
        FOR_EACH_QUARTER(j) {
            pl_vf v = pl_vf_load(from + i + j * PL_LANES);
#ifdef PL_KERNELS_NEON_SIMD_H /* Elsewhere a NaN in the first operand is overlooked. */
            low[j] = vminnmq_f32(v, low[j]);
            high[j] = vmaxnmq_f32(v, high[j]);
#else
            low[j] = pl_vf_min(v, low[j]);
            high[j] = pl_vf_max(v, high[j]);
#endif
        }
    }
    range[0] = -pl_vf_greatest(-pl_vf_min(pl_vf_min(low[0], low[1]), pl_vf_min(low[2], low[3])));
    range[1] = pl_vf_greatest(pl_vf_max(pl_vf_max(high[0], high[1]), pl_vf_max(high[2], high[3])));
    for (int64_t i = whole; i < count; i++) {
        if (from[i] < range[0]) range[0] = from[i];
        if (from[i] > range[1]) range[1] = from[i];
    }
}

/* From bytes to bytes */

/* A vector is loaded a turn before it is scaled, and stored a turn after. The CPU cannot look far
 * enough ahead to overlap such long chains, and a load would wait for a store within its reach. */
PL_INLINE void combine_vectors(pl_code_vectors v, pl_int8_arithmetic x, bool multiplies,
                               bool repeats_b) {
    const float a_factor = x.a.scale * (multiplies ? x.b.scale : 1) / x.y.scale;
    const float b_factor = multiplies ? a_factor : x.b.scale / x.y.scale;
    words a = load_codes(v.a, v.width), b = load_codes(v.b, v.width);
    pl_vf reals[QUARTERS] = {0};
    for (int64_t i = 0; i <= v.count; i++) {
        words y = round_quarters(reals, unsigned_zero(x.y)) ^ flip_of(x.y.dtype);
        if (i < v.count) FOR_EACH_QUARTER(j) {
                pl_vf p = centre_quarter(a, j, x.a), q = centre_quarter(b, j, x.b) * b_factor;
                reals[j] = multiplies ? p * q : pl_vf_fma(p, pl_vf_splat(a_factor), q);
            }
        if (i + 1 < v.count) {
            a = load_codes(v.a + (i + 1) * v.step, v.width);
            if (!repeats_b) b = load_codes(v.b + (i + 1) * v.b_step, v.width);
        }
        if (i > 0) store_codes(v.to + (i - 1) * v.step, y, v.width);
    }
}

void pl_int8_combine(const pl_code_vectors *vectors, const pl_int8_arithmetic *arithmetic) {
    if (!arithmetic->multiplies)
        combine_vectors(*vectors, *arithmetic, false, false);
    else if (vectors->b_step == 0)
        combine_vectors(*vectors, *arithmetic, true, true);
    else
        combine_vectors(*vectors, *arithmetic, true, false);
}

static void combine(void *to, const void *a, const void *b, int64_t rows, int64_t width,
                    const pl_int8_arithmetic *arithmetic) {
    enum { CACHED_BYTES = 16 << 10 };
    int64_t done = rows == 1 ? width - width % CODE_LANES : 0;
    if (done > 0)
        pl_int8_combine(
            &(pl_code_vectors){to, a, b, CODE_LANES, CODE_LANES, done / CODE_LANES, CODE_LANES},
            arithmetic);
    for (int64_t row = 0, count; row < rows; row += count) {
        count = pl_min(rows - row, 16 + CACHED_BYTES / width);
        for (int64_t j = done, at = row * width + j; j < width; j += CODE_LANES, at += CODE_LANES)
            pl_int8_combine(&(pl_code_vectors){(uint8_t *)to + at, (const uint8_t *)a + at,
                                               (const uint8_t *)b + j, width, 0, count, width - j},
                            arithmetic);
    }
}

static void look_up(pl_byte_rows r, const uint8_t *table) {
    for (int64_t row = 0; row < r.count; row++) {
        for (int64_t i = 0; i < r.width; i += CODE_LANES) {
            words v = load_codes(r.from + row * r.from_step + i, r.width - i);
            store_codes(r.to + row * r.to_step + i, table ? look_up_codes(v, table) : v,
                        r.width - i);
        }
    }
}

static void flip(void *to, const void *from, int64_t count) {
    for (int64_t i = 0; i < count; i += CODE_LANES) {
        words v = load_codes((const uint8_t *)from + i, count - i);
        store_codes((uint8_t *)to + i, v ^ flip_of(PLAIT_INT8), count - i);
    }
}

#ifdef X86
/* Closes up the first three bytes of each lane. */
PL_INLINE words drop_fourth_bytes(words v) {
    pl_vi within = {0}, across = {0};
    _Pragma("GCC unroll 16") for (int i = 0; i < PL_LANES; i++) {
        within[i] = (int[]){0x04020100, 0x09080605, 0x0E0D0C0A, -1}[i % 4];
        across[i] = (i + i / 3) % PL_LANES;
    }
    native blocks = X86(shuffle_epi8)((native)v, (native)within);
#if defined(__AVX512F__)
    return (words)_mm512_permutexvar_epi32((native)across, blocks);
#else
    return (words)_mm256_permutevar8x32_epi32(blocks, (native)across);
#endif
}
#endif

static void join_planes(void *to, const uint8_t *from, int64_t stride, int64_t count) {
#ifdef X86
    for (int64_t i = 0; i < count; i += CODE_LANES) {
        words planes[4] = {0}, pixels[QUARTERS];
        PL_UNROLLED for (int plane = 0; plane < 3; plane++) {
            planes[plane] = to_blocks(load_codes(from + plane * stride + i, count - i));
        }
        interleave_rows(planes, pixels);
        for (int64_t j = 0, at = i; j < QUARTERS && at < count; j++, at += PL_LANES)
            store_codes((uint8_t *)to + 3 * at, drop_fourth_bytes(pixels[j]), 3 * (count - at));
    }
#else
    for (int64_t i = 0; i < count; i++)
        PL_UNROLLED for (int plane = 0; plane < 3; plane++) {
            ((uint8_t *)to)[3 * i + plane] = from[plane * stride + i];
        }
#endif
}

/* Pools. Each function reduces one vector of the channels of the window whose first tap is listed
 * at `taps`, to unsigned bytes. */

PL_INLINE words greater_codes(words a, words b) {
#ifdef X86
    return (words)X86(max_epu8)((native)a, (native)b);
#else
    words is_greater = (words)((codes)a > (codes)b);
    return (a & is_greater) | (b & ~is_greater);
#endif
}

PL_INLINE words greatest_of(const pl_int8_pool *p, const uint8_t *const *taps, int64_t channel) {
    words most = {0};
    for (int64_t t = 0; t < p->taps; t++) {
        const uint8_t *from = taps[t] + channel;
        for (int64_t i = 0; i < p->run; i++) {
            words v = load_codes(from + i * p->pixel, p->channel_end - channel);
            most = greater_codes(most, v ^ flip_of(p->x.dtype));
        }
    }
    return most;
}

/* Adds `length` pixels, less their zero point, to `totals`. */
PL_INLINE void add_pixels(const pl_int8_pool *p, const uint8_t *from, int64_t length, int64_t count,
                          pl_vf totals[QUARTERS]) {
    pl_vi sums[QUARTERS];
    FOR_EACH_QUARTER(j) sums[j] = (pl_vi){0} - unsigned_zero(p->x) * (int32_t)length;
    for (int64_t i = 0; i < length; i++) {
        words v = load_codes(from + i * p->pixel, count) ^ flip_of(p->x.dtype);
        FOR_EACH_QUARTER(j) sums[j] += widen_quarter(v, j);
    }
    FOR_EACH_QUARTER(j) totals[j] += __builtin_convertvector(sums[j], pl_vf);
}

PL_INLINE words mean_of(const pl_int8_pool *p, const uint8_t *const *taps, int64_t channel) {
    enum { LONGEST = 1 << 16 }; /* The sum of so many bytes is exact in float32. */
    pl_vf totals[QUARTERS] = {0};
    int64_t counted = 0;
    for (int64_t t = 0; t < p->taps; t++) {
        const uint8_t *from = taps[t];
        counted += from != p->padding || p->reduction == PL_INT8_PADDED_MEAN;
        for (int64_t i = 0; i < p->run; i += LONGEST)
            add_pixels(p, from + i * p->pixel + channel, pl_min(p->run - i, LONGEST),
                       p->channel_end - channel, totals);
    }
    float factor = p->x.scale / p->y.scale / (float)(counted * p->run);
    FOR_EACH_QUARTER(j) totals[j] *= factor;
    return round_quarters(totals, unsigned_zero(p->y));
}

static void pool(const pl_int8_pool *given) {
    const pl_int8_pool p = *given;
    for (int64_t i = 0; i < p.windows; i++) {
        for (int64_t j = p.channel; j < p.channel_end; j += CODE_LANES) {
            words y = p.reduction == PL_INT8_MAX ? greatest_of(&p, p.table + i * p.taps, j)
                                                 : mean_of(&p, p.table + i * p.taps, j);
            store_codes(p.to + i * p.pixel + j, y ^ flip_of(p.y.dtype), p.channel_end - j);
        }
    }
}

const struct pl_int8_kernels PL_FOR_ISA(pl_int8_kernels) = {
    pl_int8_depthwise_kernels,
    pool,
    quantize,
    dequantize,
    extend_range,
    combine,
    look_up,
    flip,
    join_planes,
};
