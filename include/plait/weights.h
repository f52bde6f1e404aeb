/* A model's weights as values, for training them with an optimiser that is not plait's. */
#ifndef PLAIT_WEIGHTS_H
#define PLAIT_WEIGHTS_H

#include "plait/model.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a model that takes weights as its last inputs, and a dictionary with a copy of each. They
 * are those that `wrt` names, by name or glob; or if it is NULL, those that a trainer would train.
 * Weights that the exporter merged or split are restored first, as for a trainer.
 *
 * The new model is a function of its inputs alone, so its gradient model fits any run of it. An
 * export in training mode is switched to inference, with a warning, and a model that still draws
 * random numbers is refused. */
PLAIT_API plait_status plait_model_open_weights(const plait_model *model, const char *const *wrt,
                                                int wrt_count, plait_model **out_model,
                                                plait_value **out_weights, plait_error *error);

/* Makes a copy of `model`, the first one, that stores the tensors of such a dictionary. Each must
 * have its weight's shape, and is converted to its type. */
PLAIT_API plait_status plait_model_with_weights(const plait_model *model,
                                                const plait_value *weights, plait_model **out_model,
                                                plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
