/* The epilogue of kernels/epilogue.h, on a device. */
#ifndef PL_DEVICE_EPILOGUE_H
#define PL_DEVICE_EPILOGUE_H

#include "device/kernels/parameters.h"
#include "device/queue.h"
#include "kernels/epilogue.h"

/* A zeroed one does nothing. */
typedef struct pl_device_epilogue {
    pl_epilogue settings;   /* Without its terms. */
    const pl_tensor *scale; /* For each column, ahead of the bias. */
    /* By stage. Each has one element, one for each column, or one for each result. */
    const pl_tensor *terms[PL_EPILOGUE_STAGES];
} pl_device_epilogue;

/* The same as a kernel takes it. */
typedef struct pl_bound_epilogue {
    pl_epilogue_parameters parameters;
    pl_tensor operands[PL_EPILOGUE_STAGES];
    pl_function_kind activation;
    bool does_nothing;
} pl_bound_epilogue;

/* For the dense `result`, whose last axis has the columns. `epilogue` may be NULL. */
void pl_bind_device_epilogue(pl_queue *queue, const pl_device_epilogue *epilogue,
                             const pl_tensor *result, pl_bound_epilogue *out_bound);

/* Moves on the terms that have an element for each result, by so many results. */
void pl_advance_device_epilogue(pl_bound_epilogue *bound, int64_t results);

/* The first operands of a kernel. */
#define PL_TERMS(bound)                                                                            \
    &(bound)->operands[0], &(bound)->operands[1], &(bound)->operands[2], &(bound)->operands[3],    \
        &(bound)->operands[4], &(bound)->operands[5]

#endif
