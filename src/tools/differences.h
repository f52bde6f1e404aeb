/* Comparing a model's derivatives with finite differences. */
#ifndef PL_TOOLS_DIFFERENCES_H
#define PL_TOOLS_DIFFERENCES_H

#include "base/text.h"
#include "passes/autodiff.h"
#include "runtime/session.h"

/* Appends the report that plait_model_verify_grad() describes. `inputs` is a dictionary. */
plait_status pl_verify_derivatives(pl_text *json, const pl_model *model,
                                   const pl_gradient_request *request, const pl_value *inputs,
                                   const pl_session_options *options);

#endif
