/* The fusions for transformers and perceptrons, in the order that they are best applied. */
#ifndef PL_PASSES_FUSE_TRANSFORMER_H
#define PL_PASSES_FUSE_TRANSFORMER_H

#include "ir/ir.h"

/* Finds layer and RMS normalisations that are spelt out. */
plait_status pl_fuse_layer_norms(pl_env *env, pl_model *model);

/* Finds rotary position embeddings. */
plait_status pl_fuse_rotary(pl_env *env, pl_model *model);

/* Finds a softmax between two products, with the scales, masks and repeated heads around it. */
plait_status pl_fuse_attention(pl_env *env, pl_model *model);

/* Has each product by a matrix take over the elementwise nodes that follow it. */
plait_status pl_fuse_linear(pl_env *env, pl_model *model);

#endif
