#include "kernels/linear_attention.h"

#include "kernels/vector/math.h"

/* The recurrence */

/* Enough sums to hide the latency of adding, while 128 rows of them fit in the first cache. */
enum { VECTORS = 4, WIDTH = VECTORS * PL_LANES };

/* A row of a strip. The columns past its width are zeros. */
typedef struct row {
    pl_vf v[VECTORS];
} row;

PL_INLINE row load_row(const float *from, int64_t width) {
    row r = {0};
    PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
        if (j * PL_LANES < width)
            r.v[j] = pl_vf_load_up_to(from + j * PL_LANES, width - j * PL_LANES);
    }
    return r;
}

PL_INLINE void store_row(float *to, row r, int64_t width) {
    PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
        if (j * PL_LANES < width)
            pl_vf_store_up_to(to + j * PL_LANES, r.v[j], width - j * PL_LANES);
    }
}

PL_INLINE row scaled(row r, float factor) {
    PL_UNROLLED for (int j = 0; j < VECTORS; j++) r.v[j] *= factor;
    return r;
}

/* sum + factor * r */
PL_INLINE row add_scaled(row sum, float factor, row r) {
    PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
        sum.v[j] = pl_vf_fma(pl_vf_splat(factor), r.v[j], sum.v[j]);
    }
    return sum;
}

static void load_state(const pl_state_strip *s, float *state) {
    for (int64_t i = 0; i < s->key_size; i++) {
        row r = s->past ? load_row(s->past + i * s->value_size, s->width) : (row){0};
        store_row(state + i * WIDTH, r, WIDTH);
    }
}

static void store_state(const pl_state_strip *s, const float *state, float *to) {
    for (int64_t i = 0; i < s->key_size; i++)
        store_row(to + i * s->value_size, load_row(state + i * WIDTH, WIDTH), s->width);
}

/* The share of each row of the state that outlasts a token. */
static void find_kept(const pl_state_strip *s, int64_t token, float *kept) {
    const float *decay = pl_rows_from(s->decay, token, 0).data;
    pl_vf common = decay ? pl_vf_exp(pl_vf_splat(*decay)) : pl_vf_splat(1);
    for (int64_t i = 0, left = s->key_size; left > 0; i += PL_LANES, left -= PL_LANES) {
        bool is_own = decay && s->decays_by_key;
        pl_vf_store_up_to(kept + i, is_own ? pl_vf_exp(pl_vf_load_up_to(decay + i, left)) : common,
                          left);
    }
}

/* x S, where the rows of S are first multiplied by `kept`, unless that is NULL. */
PL_INLINE row read_state(const float *state, const float *x, const float *kept, int64_t count) {
    row sum = {0};
    for (int64_t i = 0; i < count; i++)
        sum = add_scaled(sum, kept ? x[i] * kept[i] : x[i], load_row(state + i * WIDTH, WIDTH));
    return sum;
}

static void take_token(const pl_state_strip *s, int64_t token, float *state, const float *kept) {
    const int64_t count = s->key_size;
    const float *q = s->q.data + token * s->q.stride, *k = s->k.data + token * s->k.stride;
    row change = load_row(s->v.data + token * s->v.stride, s->width), result = {0};
    if (s->rate.data)
        change = scaled(add_scaled(change, -1, read_state(state, k, kept, count)),
                        s->rate.data[token * s->rate.stride]);
    /* The first query reads each row as it is written. */
    for (int64_t i = 0; i < count; i++) {
        row r = add_scaled(scaled(load_row(state + i * WIDTH, WIDTH), kept[i]), k[i], change);
        result = add_scaled(result, q[i], r);
        store_row(state + i * WIDTH, r, WIDTH);
    }
    float *y = s->y + token * s->y_stride;
    for (int64_t query = 0; query < s->queries; query++) {
        if (query > 0) result = read_state(state, q + query * count, NULL, count);
        store_row(y + query * s->value_size, scaled(result, s->scale), s->width);
    }
}

static void advance(const pl_state_strip *s) {
    float *state = s->scratch, *kept = state + s->key_size * WIDTH;
    load_state(s, state);
    for (int64_t token = 0; token < s->tokens; token++) {
        find_kept(s, token, kept);
        take_token(s, token, state, kept);
        if (s->history) store_state(s, state, s->history + token * s->history_stride);
    }
    if (s->present) store_state(s, state, s->present);
}

/* The convolution */

/* [channels, count] to [count, channels]. */
static void take_columns(const float *from, int64_t channels, int64_t count, float *to) {
    for (int64_t j = 0; j < count; j++)
        for (int64_t i = 0; i < channels; i++)
            to[j * channels + i] = from ? from[i * count + j] : 0;
}

/* The row at `position` among the `kept` old ones and then the tokens. */
static const float *row_at(const pl_causal_strip *s, const float *old, int64_t kept,
                           int64_t position) {
    return position < kept ? old + position * s->width : s->x + (position - kept) * s->stride;
}

static void convolve(const pl_causal_strip *s) {
    const int64_t kept = (s->taps - 1) * s->dilation, width = s->width;
    float *weights = s->scratch, *old = weights + s->taps * width;
    take_columns(s->weights, width, s->taps, weights);
    take_columns(s->past, width, kept, old);
    for (int64_t token = 0; token < s->tokens; token++) {
        for (int64_t i = 0, left = width; left > 0; i += PL_LANES, left -= PL_LANES) {
            pl_vf sum = s->bias ? pl_vf_load_up_to(s->bias + i, left) : (pl_vf){0};
            for (int64_t tap = 0; tap < s->taps; tap++) {
                const float *x = row_at(s, old, kept, token + tap * s->dilation);
                sum = pl_vf_fma(pl_vf_load_up_to(x + i, left),
                                pl_vf_load_up_to(weights + tap * width + i, left), sum);
            }
            if (s->applies_silu) sum /= pl_vf_inverse_sigmoid(sum);
            pl_vf_store_up_to(s->y + token * s->stride + i, sum, left);
        }
    }
    for (int64_t j = 0; s->present && j < kept; j++) {
        const float *x = row_at(s, old, kept, s->tokens + j);
        for (int64_t i = 0; i < width; i++)
            s->present[i * kept + j] = x[i];
    }
}

const struct pl_linear_attention_kernels PL_FOR_ISA(pl_linear_attention_kernels) = {
    .strip_width = WIDTH, .advance = advance, .convolve = convolve};
