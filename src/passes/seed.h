/* Making a model's random draws repeatable. */
#ifndef PL_PASSES_SEED_H
#define PL_PASSES_SEED_H

#include "ir/ir.h"

/* Gives each of ONNX's random operators that has no `seed` one of its own, which `seed` decides. */
plait_status pl_seed_draws(pl_env *env, pl_model *typed, uint64_t seed);

#endif
