/* The steps of a recurrent layer on a device, and their gradient: see ops/recurrent/steps.h.
 * Tensors are dense and float32, but for `live`. Sequences are [steps, batch, ...], and states
 * [batch, size].
 */
#ifndef PL_DEVICE_RECURRENT_H
#define PL_DEVICE_RECURRENT_H

#include "device/queue.h"

/* What both directions have. A tensor that a kind of cell lacks is NULL. */
typedef struct pl_device_steps {
    int gate_count; /* 1, 3 or 4, for an RNN, a GRU or an LSTM. */
    bool is_reversed;
    const pl_tensor *r, *live;
    const pl_tensor *gates, *before, *kept; /* The way forward writes these. */
    /* The states. They are read first, and at the end they are the last. */
    const pl_tensor *hidden, *cell;
} pl_device_steps;

/* `gates` may be `x`. */
void pl_device_step_through(pl_queue *queue, const pl_device_steps *steps, const pl_tensor *x,
                            const pl_tensor *bias, const pl_tensor *y);

/* The states are gradients. `dx` may be `gates`, and `dproduct` is for a GRU. */
void pl_device_step_back(pl_queue *queue, const pl_device_steps *steps, const pl_tensor *dy,
                         const pl_tensor *dx, const pl_tensor *dproduct);

#endif
