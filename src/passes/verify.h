/* Checking that a model is well formed, and that plait has its operators. */
#ifndef PL_PASSES_VERIFY_H
#define PL_PASSES_VERIFY_H

#include "ir/ir.h"

/* How far past the newest opset that plait knows a model may be. It then loads with a warning. */
enum { PL_OPSET_ALLOWANCE = 8 };

/* Checks the IR's own invariants: links, use lists, scopes, nesting and the order of nodes. A
 * breach is a PLAIT_INTERNAL_ERROR, here and in the next two. */
plait_status pl_verify_structure(pl_env *env, const pl_model *model);

/* Checks that each sound node of a typed model suits its signature, and that its shape rule agrees
 * with the types that its outputs have. Sizes are compared where they are numbers. */
plait_status pl_verify_types(pl_env *env, const pl_model *typed);

/* Ends the pass called `pass`, and returns the status. If the environment variable PLAIT_VERIFY is
 * 1, as it is in all tests, it makes both checks above. */
plait_status pl_end_pass(pl_env *env, const pl_model *typed, const char *pass);

/* Checks a model that plait has made, as a reader of its file will: each node must suit its
 * signature at the version that the model imports. Otherwise it is PLAIT_UNSUPPORTED. */
plait_status pl_verify_writable(pl_env *env, const pl_model *model);

/* Replaces each call of a model-local function by its body, and drops the functions. */
plait_status pl_inline_functions(pl_env *env, pl_model *model);

/* Has a loaded model import the known domains that it uses and has left out. Adds a warning for
 * each of those, and for each import that makes use of PL_OPSET_ALLOWANCE. */
plait_status pl_review_opsets(pl_env *env, pl_model *model);

/* Checks the opsets, then binds every node (see pl_bind_node()). All the operators that plait lacks
 * are reported in one message, with their domains and versions. */
plait_status pl_bind_model(pl_env *env, pl_model *model);

/* An operator that a model uses and plait lacks. The text is the model's. */
typedef struct pl_missing_op {
    const char *domain, *name;
    int opset;
} pl_missing_op;

#endif
