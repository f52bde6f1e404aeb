/* What the public functions on trainers share. */
#ifndef PL_API_TRAINER_H
#define PL_API_TRAINER_H

#include "runtime/trainer.h"

/* Starts a call that allocates from the trainer's context, and obeys its interrupt. */
void pl_begin_with_trainer(pl_env *env, const pl_trainer *trainer);

#endif
