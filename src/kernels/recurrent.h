/* One step of a float32 recurrent cell with the usual functions, for one row of `size` units.
 *
 * A gate's input is the sum of its parts of `from_input` and `from_state`, in which the gates lie
 * one after another in ONNX's order. */
#ifndef PL_KERNELS_RECURRENT_H
#define PL_KERNELS_RECURRENT_H

#include <stdbool.h>
#include <stdint.h>

/* A row of cells under training. Kernels change all of it in place. */
typedef struct pl_cells {
    int64_t size;
    float *gates, *hidden, *cell;
} pl_cells;

struct pl_recurrent_kernels {
    void (*lstm)(const float *from_input, const float *from_state, int64_t size, float *hidden,
                 float *cell);

    /* With `reset`, it applies the reset gate to the last part of `from_state`. */
    void (*gru)(const float *from_input, const float *from_state, int64_t size, bool reset,
                float *hidden);

    /* The same steps, which leave each gate's result in place of its input. That input is whole,
     * except in a GRU, which always applies its reset gate to `from_state`. */
    void (*record_rnn)(const pl_cells *row);
    void (*record_gru)(const pl_cells *row, const float *from_state);
    void (*record_lstm)(const pl_cells *row);

    /* Their gradients. The gates' results become the gradients of their inputs. The states are
     * gradients too: first of those after the step, to which `dy` adds, and then of those before
     * it, but for what passes through the product. `memory` is the last part of `from_state`. */
    void (*pull_back_rnn)(const pl_cells *row, const float *dy);
    void (*pull_back_gru)(const pl_cells *row, const float *dy, const float *hidden_before,
                          const float *memory, float *out_dfrom_state);
    void (*pull_back_lstm)(const pl_cells *row, const float *dy, const float *cell_before);
};

#endif
