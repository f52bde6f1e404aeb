/* Verifying the repair of heights, widths and lengths by running it. */
#ifndef PL_TOOLS_STRETCH_TRIAL_H
#define PL_TOOLS_STRETCH_TRIAL_H

#include "passes/stretch.h"
#include "plait/shapes.h"

/* Runs both models on made-up inputs. At the frozen sizes they must agree. Then each freed size is
 * made shorter and longer, and they must agree wherever the longer input's surplus has no effect.
 * Says what was shown for each freed size. The freed model may be given warnings. */
plait_status pl_try_stretch(pl_env *env, const pl_stretch *stretch, plait_verification *out_shown);

/* Whether two models with the same inputs give the same outputs, on made-up inputs at these sizes.
 * One that does not run gives none. */
bool pl_models_agree(pl_env *env, const pl_model *a, const pl_model *b, const pl_fixed_size *sizes,
                     int count);

#endif
