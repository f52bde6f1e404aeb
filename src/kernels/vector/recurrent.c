#include "kernels/recurrent.h"

#include "kernels/vector/math.h"

PL_INLINE pl_vf sum_at(const float *a, const float *b, int64_t at, int64_t left) {
    return pl_vf_load_up_to(a + at, left) + pl_vf_load_up_to(b + at, left);
}

static void lstm(const float *from_input, const float *from_state, int64_t size, float *hidden,
                 float *cell) {
    /* Two loops, since one chain of dependent steps would be too long to overlap with the next. */
    for (int64_t i = 0; i < size; i += PL_LANES) {
        int64_t left = size - i;
        pl_vf input = pl_vf_sigmoid(sum_at(from_input, from_state, i, left));
        pl_vf forget = pl_vf_sigmoid(sum_at(from_input, from_state, 2 * size + i, left));
        pl_vf fresh = pl_vf_tanh(sum_at(from_input, from_state, 3 * size + i, left));
        pl_vf kept = forget * pl_vf_load_up_to(cell + i, left);
        pl_vf_store_up_to(cell + i, pl_vf_fma(input, fresh, kept), left);
    }
    for (int64_t i = 0; i < size; i += PL_LANES) {
        int64_t left = size - i;
        pl_vf output = pl_vf_sigmoid(sum_at(from_input, from_state, size + i, left));
        pl_vf_store_up_to(hidden + i, output * pl_vf_tanh(pl_vf_load_up_to(cell + i, left)), left);
    }
}

static void gru(const float *from_input, const float *from_state, int64_t size, bool reset,
                float *hidden) {
    for (int64_t i = 0; i < size; i += PL_LANES) {
        int64_t left = size - i;
        pl_vf update = pl_vf_sigmoid(sum_at(from_input, from_state, i, left));
        pl_vf memory = pl_vf_load_up_to(from_state + 2 * size + i, left);
        if (reset) memory *= pl_vf_sigmoid(sum_at(from_input, from_state, size + i, left));
        pl_vf fresh = pl_vf_tanh(pl_vf_load_up_to(from_input + 2 * size + i, left) + memory);
        pl_vf change = pl_vf_load_up_to(hidden + i, left) - fresh;
        pl_vf_store_up_to(hidden + i, pl_vf_fma(update, change, fresh), left);
    }
}

const struct pl_recurrent_kernels PL_FOR_ISA(pl_recurrent_kernels) = {.lstm = lstm, .gru = gru};
