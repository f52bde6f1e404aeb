/* Valid ONNX that ONNX Runtime gets wrong or refuses, and other ways to say the same. */
#ifndef PL_PASSES_WORKAROUNDS_H
#define PL_PASSES_WORKAROUNDS_H

#include "ir/ir.h"

/* Rewrites such nodes in a typed model that is to be written. Doing so again changes nothing. */
plait_status pl_avoid_runtime_faults(pl_env *env, pl_model *typed);

#endif
