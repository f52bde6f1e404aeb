/* Stopping gradients at named values. */
#ifndef PL_PASSES_AUTODIFF_STOP_H
#define PL_PASSES_AUTODIFF_STOP_H

#include "passes/autodiff.h"

/* Lets no gradient through the values of a typed model that `patterns` name. A computed one keeps a
 * gradient of its own, and only what it is computed from gets none. An input or a weight gets none.
 * It fails if a pattern names nothing. */
plait_status pl_stop_gradients(pl_env *env, pl_model *typed, pl_patterns patterns);

#endif
