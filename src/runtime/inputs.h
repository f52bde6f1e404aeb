/* Holding a run's inputs against what the model declares and what a plan assumes. */
#ifndef PL_RUNTIME_INPUTS_H
#define PL_RUNTIME_INPUTS_H

#include "runtime/session.h"

/* Checks that each input is given and has the declared kind, element type, rank and fixed sizes.
 * `dtypes` is NULL, or has for each input a type that replaces the declared one, or 0. */
plait_status pl_check_inputs(pl_env *env, const pl_graph *graph, const pl_value *const *inputs,
                             const plait_dtype *dtypes, const pl_session_options *options);

/* Reads the value of each symbol of a typed model from checked inputs. False if they break what
 * inference took for granted: sizes of one name differ, a default that was taken as constant is
 * overridden, or a container's items do not have their declared shapes. */
bool pl_bind_symbols(const pl_model *typed, const pl_value *const *inputs, int64_t *out_values);

/* Puts ahead of the error the condition that these sizes break, and the node that needs it. */
plait_status pl_blame_condition(pl_env *env, const pl_model *typed, int condition,
                                const int64_t *values);

#endif
