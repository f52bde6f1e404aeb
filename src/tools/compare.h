/* Running two models, or one in two ways, to find where their values part. */
#ifndef PL_TOOLS_COMPARE_H
#define PL_TOOLS_COMPARE_H

#include "runtime/session.h"

typedef struct pl_tolerance {
    double relative, absolute;
} pl_tolerance;

/* One value, as both sides gave it. */
typedef struct pl_value_verdict {
    const char *name;
    const pl_node *node;    /* What makes it in the first model; may be NULL. */
    const char *difference; /* In words; NULL if the two agree. */
    double largest_error;   /* NaN where the two cannot be subtracted. */
    bool is_output;
    bool is_namesake; /* It differs, but seems to be another value under the same name. */
} pl_value_verdict;

/* A zeroed one, with its tolerance and options set, is ready. */
typedef struct pl_comparison {
    pl_tolerance tolerance;
    pl_session_options session; /* For the side under test. */
    bool outputs_only;

    pl_arena arena;
    int count, unmatched_count;
    pl_value_verdict *verdicts;    /* In the order in which the first model computes them. */
    const pl_value_verdict *first; /* Where the two part; NULL if they do not. */
    const char *step;              /* With one model: the optimised step that makes that value. */
    const char **unmatched;        /* Outputs that only one model has. */
} pl_comparison;

/* Runs both models plainly on the dictionary `inputs`, which has all that `a` requires. An input of
 * `b` that it lacks is the value of that name in `a`, or else the input in the same position. */
plait_status pl_compare_models(pl_env *env, const pl_model *a, const pl_model *b,
                               const pl_value *inputs, pl_comparison *comparison);

/* Holds the optimised plan of a model against its plain plan. */
plait_status pl_compare_plans(pl_env *env, const pl_model *model, const pl_value *inputs,
                              pl_comparison *comparison);

/* What those two share. */

/* Sets the difference and the largest error of `verdict`. Its text goes in the arena. */
plait_status pl_judge(pl_env *env, pl_comparison *comparison, const pl_value *expected,
                      const pl_value *actual, pl_value_verdict *verdict);

plait_status pl_add_verdict(pl_env *env, pl_comparison *comparison, pl_value_verdict verdict);

/* The outputs of one run, in order. A zeroed one is empty. */
typedef struct pl_run_outcome {
    pl_session *session;
    int count;
    pl_value *values;
} pl_run_outcome;

/* Compiles a model and runs it on `inputs`, which has an entry for each of its inputs. The caller
 * frees the outcome, also on failure. */
plait_status pl_run_once(pl_env *env, const pl_model *model, const pl_session_options *options,
                         const pl_value *const *inputs, pl_run_outcome *out_outcome);
void pl_outcome_free(pl_run_outcome *outcome);

/* The entry of the dictionary `inputs`, or NULL, for each input of `graph`; for pl_free(). */
const pl_value **pl_look_up_inputs(pl_env *env, const pl_graph *graph, const pl_value *inputs);

#endif
