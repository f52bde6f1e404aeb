/* Proving a model's shapes, and rewriting them. */
#ifndef PLAIT_SHAPES_H
#define PLAIT_SHAPES_H

#include "plait/model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What checking a model found. It never changes, and may outlive the model. */
typedef struct plait_report plait_report;

typedef struct plait_shape_options {
    size_t size; /* sizeof(plait_shape_options) */
    /* Numbers for some of the inputs' named sizes. */
    const plait_named_size *fixed_sizes;
    size_t fixed_size_count;
    plait_interrupt interrupt;
} plait_shape_options;

/* Infers every shape as a formula in the inputs' sizes, and finds the sizes that the model accepts.
 * What is wrong with the model is in the report, and is no failure of this call. */
PLAIT_API plait_status plait_model_check(const plait_model *model,
                                         const plait_shape_options *options,
                                         plait_report **out_report, plait_error *error);

PLAIT_API void plait_report_release(plait_report *report);

/* Whether there are no errors: some input can run, and no dynamic size is forced to one value. */
PLAIT_API bool plait_report_ok(const plait_report *report);

/* The report as a JSON object, for plait_free(): "ok", "symbols", "values", "requires", "errors"
 * and "warnings". docs/shapes.md describes them. */
PLAIT_API plait_status plait_report_json(const plait_report *report, char **out_json,
                                         plait_error *error);

/* The graph for Graphviz, with shapes on the edges and faults in red; for plait_free(). */
PLAIT_API plait_status plait_report_dot(const plait_report *report, char **out_dot,
                                        plait_error *error);

/* The model that was checked, with the inferred shapes declared on its values and outputs. */
PLAIT_API plait_status plait_report_annotate(const plait_report *report, plait_model **out_model,
                                             plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
