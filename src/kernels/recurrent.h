/* One step of a float32 recurrent cell with the usual functions, for one row of `size` units.
 *
 * A gate's input is the sum of its parts of `from_input` and `from_state`, in which the gates lie
 * one after another in ONNX's order. */
#ifndef PL_KERNELS_RECURRENT_H
#define PL_KERNELS_RECURRENT_H

#include <stdbool.h>
#include <stdint.h>

struct pl_recurrent_kernels {
    void (*lstm)(const float *from_input, const float *from_state, int64_t size, float *hidden,
                 float *cell);

    /* With `reset`, it applies the reset gate to the last part of `from_state`. */
    void (*gru)(const float *from_input, const float *from_state, int64_t size, bool reset,
                float *hidden);
};

#endif
