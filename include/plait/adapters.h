/* Low-rank adapters (LoRA), and a new head for a classifier.
 *
 * An adapter adds (alpha / rank) * x @ A @ B to the product of a layer, whose own weights stay as
 * they are, compressed or not. A model with adapters is an ordinary ONNX model. By default it
 * trains only them, and a new head if it has one. */
#ifndef PLAIT_ADAPTERS_H
#define PLAIT_ADAPTERS_H

#include "plait/session.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_lora_options {
    size_t size;  /* sizeof(plait_lora_options) */
    int64_t rank; /* Required. */
    double alpha; /* 0 for the rank, which makes the scale 1. */
    /* Globs for the layers to adapt, by the name of the layer, its weights or its node; with none,
     * every product by a stored matrix. Each must match something. */
    const char *const *to;
    int to_count;
    uint64_t seed; /* Of A. */
    plait_interrupt interrupt;
} plait_lora_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_lora_options_init(plait_lora_options *options, size_t size);

/* Makes a model with fresh adapters from one that has none. They start as in peft, with B at zero,
 * so the outputs are the same. */
PLAIT_API plait_status plait_model_add_lora(const plait_model *model,
                                            const plait_lora_options *options,
                                            plait_model **out_model, plait_error *error);

/* Makes a model without adapters, whose weights have them added in. Compressed weights with an
 * adapter become floats, with a warning. `interrupt` may be NULL. */
PLAIT_API plait_status plait_model_merge_lora(const plait_model *model,
                                              const plait_interrupt *interrupt,
                                              plait_model **out_model, plait_error *error);

/* Makes a model whose last linear layer or convolution is a fresh one with `classes` outputs. It is
 * the layer behind the first output that has one; what follows that, such as a Softmax, stays. */
PLAIT_API plait_status plait_model_with_head(const plait_model *model, int64_t classes,
                                             uint64_t seed, plait_model **out_model,
                                             plait_error *error);

/* The model's adapters, as a JSON array for plait_free(). Each is an object with "layer", "inputs",
 * "outputs", "rank" and "alpha". */
PLAIT_API plait_status plait_model_adapters(const plait_model *model, char **out_json,
                                            plait_error *error);

/* Replaces a file, whole or not at all, by a safetensors file of the adapters and any new head. */
PLAIT_API plait_status plait_model_save_adapters(const plait_model *model, const char *path,
                                                 plait_error *error);

/* Makes a model with the adapters in such a file, in place of any that it has. */
PLAIT_API plait_status plait_model_load_adapters(const plait_model *model, const char *path,
                                                 plait_model **out_model, plait_error *error);

/* Has a session of a model with adapters use those of `from`, or none if that is NULL, without
 * compiling again. They may have any rank and alpha, and be on any of the layers that have one in
 * the session's model. A new head comes with them, and must have the shape of the session's.
 *
 * Other threads may be running the session; each run uses one set throughout. `from` is not needed
 * afterwards. On failure nothing changes. */
PLAIT_API plait_status plait_session_set_adapters(plait_session *session, const plait_model *from,
                                                  plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
