/* Moving the channels of images to the end and back, and making those moves cancel. */
#ifndef PL_PASSES_LOWER_LAYOUT_H
#define PL_PASSES_LOWER_LAYOUT_H

#include "passes/match.h"

/* `x` with its channels moved to the end, and moved back. A Transpose that made `x` is looked
 * through. */
pl_edge *pl_channels_last(pl_builder *b, pl_edge *x);
pl_edge *pl_channels_first(pl_builder *b, pl_edge *x);

/* Sinks the Transposes to channels-first. Nodes from `first_id` on were made by this pass. */
plait_status pl_sink_transposes(pl_env *env, pl_model *model, int first_id);

#endif
