/* What an encoder reads. The encoder is a part of its own, or lies in the decoder's graph. */
#ifndef PL_GENERATE_SOURCE_H
#define PL_GENERATE_SOURCE_H

#include "generate/stage.h"

/* The first input that the caller has to give, or NULL if the model has no encoder. */
const pl_model_feed *pl_main_source(const pl_stage stages[PL_PART_COUNT]);

/* Takes copies from `source`, which plait/generate.h describes, runs the encoder, and gives each
 * decoder what it needs of both. */
plait_status pl_encode(pl_env *env, pl_stage stages[PL_PART_COUNT], const pl_value *source);

#endif
