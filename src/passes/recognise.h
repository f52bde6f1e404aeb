/* Finding composite operators, however an exporter spelt them. These passes know only what a graph
 * means, and nothing of the machine that is to run it. */
#ifndef PL_PASSES_RECOGNISE_H
#define PL_PASSES_RECOGNISE_H

#include "ir/ir.h"

/* Has products with dequantised constant weights read those as they are stored. It comes ahead of
 * constant folding, which would turn the weights into float32. */
plait_status pl_recognise_compressed(pl_env *env, pl_model *model);

/* Makes one node of each activation that is written as several. It comes ahead of the passes that
 * call pl_match_activation(). */
plait_status pl_recognise_activations(pl_env *env, pl_model *model);

/* Finds layer and RMS normalisations that are spelt out. */
plait_status pl_recognise_layer_norms(pl_env *env, pl_model *model);

/* Finds group normalisations that are written as instance normalisations. */
plait_status pl_recognise_group_norms(pl_env *env, pl_model *model);

/* Finds the gradients of all the normalisations. It comes ahead of the layer norms, which may share
 * their nodes with those. */
plait_status pl_recognise_norm_gradients(pl_env *env, pl_model *model);

/* Finds rotary position embeddings. */
plait_status pl_recognise_rotary(pl_env *env, pl_model *model);

/* Finds a softmax between two products, with the scales and masks around it, and its gradient. */
plait_status pl_recognise_attention(pl_env *env, pl_model *model);

/* Has attention read keys and values ahead of the repetition of their heads. */
plait_status pl_recognise_grouped_heads(pl_env *env, pl_model *model);

/* Finds a LogSoftmax of which only one class in each row is read, as in a cross-entropy. */
plait_status pl_recognise_likelihood(pl_env *env, pl_model *model);

/* Finds the gradients of convolutions' weights and of max pools. */
plait_status pl_recognise_image_gradients(pl_env *env, pl_model *model);

#endif
