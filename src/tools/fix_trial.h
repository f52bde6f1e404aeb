/* Verifying a repair by running it. */
#ifndef PL_TOOLS_FIX_TRIAL_H
#define PL_TOOLS_FIX_TRIAL_H

#include "base/value.h"
#include "passes/analyse.h"
#include "passes/fix.h"

/* Runs the freed model on a made-up batch, at a size called `name` that the frozen model does not
 * take, and the frozen model on the same samples as it can take them. Fails, naming the first node
 * whose result differs, unless they agree. `options` may fix the other sizes. */
plait_status pl_try_repair(pl_env *env, const pl_repair *repair, const char *name,
                           const pl_analysis_options *options, int64_t *out_tried);

/* How far an element may be from that of `expected`, given that sums may be taken in another order.
 */
double pl_trial_tolerance(pl_env *env, const pl_tensor *expected);

/* Gives `freed` a warning if what the original gave for `name` is all NaN, and so shows nothing. */
plait_status pl_warn_if_void(pl_env *env, pl_model *freed, const char *name, const pl_value *given);

#endif
