/* A bundle of tensors on a device, which lie side by side in a few vectors, its strands, so that
 * one launch serves many. */
#ifndef PL_TRAIN_BUNDLE_H
#define PL_TRAIN_BUNDLE_H

#include "base/value.h"
#include "device/queue.h"

/* A zeroed one holds nothing. Those that are made from the same arguments have the same layout. */
typedef struct pl_bundle {
    pl_value tensors; /* A list of views. */
    struct pl_strand {
        pl_tensor vector; /* With zeros in the gaps that align the views. */
        size_t leader;    /* The first tensor that lies in it. */
    } * strands;
    size_t count;
} pl_bundle;

/* Makes zeros like the tensors of a container. Those of a strand have one type, and unless `rates`
 * is NULL the same of those, which may be NaN. The caller frees it, on failure too. */
plait_status pl_bundle_create(pl_queue *queue, const pl_value *like, const double *rates,
                              pl_bundle *out_bundle);
void pl_bundle_free(pl_bundle *bundle);

/* These list transfers from and to a container of dense tensors on the host, and a copy. */
void pl_bundle_write(pl_queue *queue, const pl_bundle *to, const pl_value *from);
void pl_bundle_read(pl_queue *queue, const pl_value *to, const pl_bundle *from);
void pl_bundle_copy(pl_queue *queue, const pl_bundle *to, const pl_bundle *from);

#endif
