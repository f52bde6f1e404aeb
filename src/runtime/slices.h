/* Running a large batch a slice at a time, so that the values between steps stay in the cache. */
#ifndef PL_RUNTIME_SLICES_H
#define PL_RUNTIME_SLICES_H

#include "runtime/frame.h"

/* pl_frame_run(), on slices of the batch if the plan's model has `slice_bytes` and the whole would
 * need more. The slices do not depend on the number of threads. */
plait_status pl_run_in_slices(pl_env *env, const pl_plan *plan, pl_frame *frame,
                              const pl_request *request, bool is_frugal);

#endif
