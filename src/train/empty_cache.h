/* Training a decoder that was exported to generate, one token at a time. */
#ifndef PL_TRAIN_EMPTY_CACHE_H
#define PL_TRAIN_EMPTY_CACHE_H

#include "base/value.h"
#include "ir/ir.h"

/* Training takes whole sequences, with nothing before them. So where `example`, a batch, lacks the
 * inputs of a key-value cache, this has a loaded model make them itself, with no positions. If it
 * lacks them too, "use_cache_branch" is then false, and "position_ids" count from 0. */
plait_status pl_start_with_empty_cache(pl_env *env, pl_model *model, const pl_value *example);

#endif
