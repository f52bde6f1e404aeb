/* Freeing the sizes that a user names: choosing the repair for each, and verifying it. */
#ifndef PL_TOOLS_FIX_SIZES_H
#define PL_TOOLS_FIX_SIZES_H

#include "passes/analyse.h"
#include "passes/fix.h"
#include "plait/shapes.h"

/* Axes of the inputs that are to be one dynamic size. */
typedef struct pl_wanted_size {
    const char *name;
    int axis_count;
    const pl_input_axis *axes;
    plait_verification shown; /* Set once it is free. */
} pl_wanted_size;

/* Replaces `*model` by one in which the sizes are free. `options` may give the other sizes for the
 * trials, and the number that a size was frozen to if it is declared dynamic. */
plait_status pl_free_sizes(pl_env *env, pl_model **model, pl_wanted_size *sizes, int count,
                           const pl_analysis_options *options);

#endif
