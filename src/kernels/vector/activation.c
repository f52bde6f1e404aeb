#include "kernels/vector/math.h"

typedef struct block {
    float *to;
    const float *from;
    int64_t rows, stride, count;
} block;

/* Inlined with a constant kind, so that each gets a loop of its own. */
PL_INLINE void activate_as(pl_activation_kind kind, pl_activation activation, block b) {
    activation.kind = kind;
    for (int64_t row = 0; row < b.rows; row++, b.to += b.stride, b.from += b.stride) {
        int64_t i = 0;
        for (; i + PL_LANES <= b.count; i += PL_LANES)
            pl_vf_store(b.to + i, pl_vf_activate(pl_vf_load(b.from + i), activation));
        int rest = (int)(b.count - i);
        if (rest == 0) continue;
        pl_vf last = pl_vf_activate(pl_vf_load_part(b.from + i, rest), activation);
        pl_vf_store_part(b.to + i, last, rest);
    }
}

void pl_activate(const pl_activation *activation, float *to, const float *from, int64_t rows,
                 int64_t stride, int64_t count) {
    pl_activation a = *activation;
    block b = {to, from, rows, stride, count};
    switch (a.kind) {
    case PL_ACTIVATION_NONE:
        if (to != from) activate_as(PL_ACTIVATION_NONE, a, b);
        break;
    case PL_ACTIVATION_CLAMP: activate_as(PL_ACTIVATION_CLAMP, a, b); break;
    case PL_ACTIVATION_LEAKY_RELU: activate_as(PL_ACTIVATION_LEAKY_RELU, a, b); break;
    case PL_ACTIVATION_SIGMOID: activate_as(PL_ACTIVATION_SIGMOID, a, b); break;
    case PL_ACTIVATION_TANH: activate_as(PL_ACTIVATION_TANH, a, b); break;
    case PL_ACTIVATION_SILU: activate_as(PL_ACTIVATION_SILU, a, b); break;
    case PL_ACTIVATION_HARD_SIGMOID: activate_as(PL_ACTIVATION_HARD_SIGMOID, a, b); break;
    case PL_ACTIVATION_HARD_SWISH: activate_as(PL_ACTIVATION_HARD_SWISH, a, b); break;
    case PL_ACTIVATION_GELU: activate_as(PL_ACTIVATION_GELU, a, b); break;
    case PL_ACTIVATION_GELU_TANH: activate_as(PL_ACTIVATION_GELU_TANH, a, b); break;
    case PL_ACTIVATION_QUICK_GELU: activate_as(PL_ACTIVATION_QUICK_GELU, a, b); break;
    }
}

const struct pl_activation_kernels PL_FOR_ISA(pl_activation_kernels) = {.apply = pl_activate};
