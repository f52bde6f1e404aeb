/* Vectorising: from a model of one item to a model of a stack of items, as JAX's vmap does. */
#ifndef PL_PASSES_VECTORISE_H
#define PL_PASSES_VECTORISE_H

#include "ir/ir.h"

/* Makes a model in which each input that `is_stacked` marks, and every output, has a new first axis
 * of one size, at least 1. Position i of the outputs is what `model` gives for position i of those
 * inputs. What does not depend on them is computed once, random draws included. The result can only
 * be run. It is PLAIT_UNSUPPORTED where the items of a value could differ in shape, or are not
 * tensors. */
plait_status pl_vectorise(pl_env *env, const pl_model *model, const bool *is_stacked,
                          pl_model **out_model);

#endif
