/* Writing a model at an opset of the user's choice. What each operator needs for that is in its
 * schemas and its older forms (ops/older/forms.h). */
#ifndef PL_PASSES_OPSET_H
#define PL_PASSES_OPSET_H

#include "ir/ir.h"

/* Rewrites the nodes of a typed model that `opset` cannot express into others that it can. They all
 * keep the newest meaning, so any pass may follow. A node with no such form is left. */
plait_status pl_lower_to_opset(pl_env *env, pl_model *typed, int opset);

/* Does that, and then spells each node as `opset` does, and imports that. The model can only be
 * saved or analysed afresh after this. Fails with PLAIT_UNSUPPORTED, and names the nodes, if any
 * does not fit. */
plait_status pl_spell_at_opset(pl_env *env, pl_model *typed, int opset);

#endif
