/* The mask of shifted windows, as in Swin. Scores of [samples * windows, ...] are split into
 * [samples, windows, ...] only to meet a mask for each window, and are then joined again. */
#ifndef PL_PASSES_RECOGNISE_WINDOWS_H
#define PL_PASSES_RECOGNISE_WINDOWS_H

#include "passes/match.h"

/* If `scores` comes from such a sum, sets `out_mask`, and returns the scores before they were
 * split; otherwise NULL. */
pl_edge *pl_match_window_mask(pl_env *env, pl_edge *scores, pl_edge **out_mask);

/* That mask once for each sample, so that it broadcasts to the scores of `queries` as they are. */
pl_edge *pl_repeat_window_mask(pl_builder *b, pl_edge *mask, pl_edge *queries);

#endif
