/* The two ends of a run on a device: moving its inputs to where the steps read them, and its
 * outputs to where the caller wants them. */
#ifndef PL_RUNTIME_RESIDENCE_H
#define PL_RUNTIME_RESIDENCE_H

#include "base/recycler.h"
#include "runtime/bindings.h"

/* Refuses inputs and destinations that are on any other device than `device`, which may be NULL. */
plait_status pl_check_residence(pl_env *env, const pl_graph *graph, const pl_device *device,
                                const pl_request *request);

/* Starts the queue's run for the request that `bindings` has begun. */
plait_status pl_begin_on_device(pl_env *env, pl_queue *queue, const pl_bindings *bindings);

/* Replaces a value that the run owns by one on the device, or on the host. */
plait_status pl_move_input(pl_queue *queue, pl_workspace *workspace, bool to_device,
                           pl_value *value);

/* After the last step: has each result be fetched, or be in its destination on the device, or be
 * there in memory of its own. `recycler` may be NULL. */
plait_status pl_move_outputs(pl_queue *queue, pl_recycler *recycler, pl_bindings *bindings);

/* Waits for all that, whatever has failed. An index that was out of range is blamed on its node. */
plait_status pl_end_on_device(pl_queue *queue);

#endif
