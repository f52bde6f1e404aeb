/* Linear attention in float32: its recurrence, and the short convolution that goes ahead of that.
 *
 * For each token, with a state S of [keys, values]:
 *
 *   S = exp(decay) S;   S += k' rate (v - k S), or k' v without a rate;   y = scale q S
 *
 * No column of S affects another, so a strip of them goes through all the tokens while it stays in
 * the first cache. */
#ifndef PL_KERNELS_LINEAR_ATTENTION_H
#define PL_KERNELS_LINEAR_ATTENTION_H

#include "kernels/epilogue.h"

/* A strip of one head of one sample. The rows have one row for each token. */
typedef struct pl_state_strip {
    int64_t tokens, key_size;
    int64_t value_size; /* The floats between rows of a state, and between a token's results. */
    int64_t width;      /* The columns in the strip. `v`, `y` and the states start at the first. */
    int64_t queries;    /* How many read this state. They lie side by side, as their results do. */
    float scale;

    pl_rows q, k, v;
    pl_rows decay, rate; /* Optional. */
    bool decays_by_key;  /* Whether a row of `decay` has key_size elements, or one. */
    const float *past;   /* NULL for zeros. */

    float *y;
    int64_t y_stride;
    float *present; /* Optional. It may be `past`. */
    float *history; /* Optional: the state after each token. */
    int64_t history_stride;

    float *scratch; /* key_size * (strip_width + 1) floats. */
} pl_state_strip;

/* Some adjacent channels of one sample, in a causal depthwise convolution. The tokens are rows, but
 * the weights and the states have a row for each channel. */
typedef struct pl_causal_strip {
    int64_t tokens, width, taps, dilation;
    int64_t stride; /* The floats between tokens, in `x` and in `y`. */
    bool applies_silu;
    const float *x, *weights;
    const float *bias,
        *past; /* NULL for zeros. A state's rows have (taps - 1) * dilation floats. */
    float *y;
    float *present; /* Optional. It may be `past`. */
    float *scratch; /* (taps + (taps - 1) * dilation) * width floats. */
} pl_causal_strip;

struct pl_linear_attention_kernels {
    int strip_width; /* The most columns in a state's strip. */
    void (*advance)(const pl_state_strip *strip);
    void (*convolve)(const pl_causal_strip *strip);
};

#endif
