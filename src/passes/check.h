/* What `plait check` finds out about a model. */
#ifndef PL_PASSES_CHECK_H
#define PL_PASSES_CHECK_H

#include "base/map.h"
#include "passes/analyse.h"

typedef struct pl_finding {
    const char *node; /* "" if it concerns the whole model. */
    const char *message;
    const char
        *dynamic; /* For a forced size, the axis to free, as INPUT:AXIS=NAME; or else NULL. */
} pl_finding;

typedef struct pl_findings {
    int count;
    pl_finding *items;
} pl_findings;

/* A condition on the input sizes. */
typedef struct pl_requirement {
    const char *condition, *node;
    int example_count;
    pl_fixed_size *example; /* Sizes of the symbols in it at which it fails, if any were found. */
} pl_requirement;

typedef struct pl_report {
    pl_arena arena;
    pl_model *source;
    pl_model *typed; /* NULL if the model could not be analysed, which is then the only error. */
    pl_map values;   /* The typed model's, by name. */
    pl_findings errors, warnings;
    int requirement_count;
    pl_requirement *requirements;
} pl_report;

/* Checks a loaded model. What is wrong with the model goes into the report, and is no failure. The
 * report is to be freed either way. */
plait_status pl_check(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                      pl_report *out_report);
void pl_report_free(pl_report *report);

/* The type of the value of the main graph called `name`, in its simplest form under all the
 * conditions; or NULL. */
const pl_type *pl_report_type(const pl_report *report, const char *name);

/* A copy of the source that declares the inferred types, and the fixed sizes that they hold at. */
plait_status pl_report_annotate(pl_env *env, const pl_report *report, pl_model **out_model);

/* Appends the source's main graph in Graphviz's language. */
void pl_report_draw(pl_text *text, const pl_report *report);

/* The parts of a check. */

plait_status pl_add_finding(pl_env *env, pl_report *report, pl_findings *findings, const char *node,
                            const char *format, ...) PL_PRINTF(5, 6);

/* Appends where the sizes of a faulty node's inputs come from. */
void pl_explain_sizes(pl_text *text, const pl_node *node);

/* Warns of each Reshape that merges the batch into an axis along which samples then mix. */
plait_status pl_warn_of_mixing(pl_env *env, pl_report *report);

/* Warns of each declared type that inference contradicts. */
plait_status pl_warn_of_stale_types(pl_env *env, pl_report *report);

#endif
