/* Getting to know a model: what it is made of, and inputs to try it on. */
#ifndef PLAIT_INSPECT_H
#define PLAIT_INSPECT_H

#include "plait/model.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_inspect_options {
    size_t size; /* sizeof(plait_inspect_options) */
    const plait_named_size *fixed_sizes;
    size_t fixed_size_count;
    uint64_t seed; /* Of made-up inputs. */
    plait_interrupt interrupt;
} plait_inspect_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_inspect_options_init(plait_inspect_options *options, size_t size);

/* What a model is made of, as a JSON object for plait_free(). It works on a model that cannot run.
 *
 *   "opsets"       from domain to version
 *   "operators"    from name to count, subgraphs and functions included
 *   "nodes"        the sum of those counts
 *   "unsupported"  the operators that plait lacks
 *   "weights"      "tensors", "elements" and "bytes"
 *   "flops"        of one run: a number, a formula in the inputs' sizes, or null
 *   "problem"      why the model cannot run, or null */
PLAIT_API plait_status plait_model_summarize(const plait_model *model,
                                             const plait_inspect_options *options, char **out_json,
                                             plait_error *error);

/* Adds to the dictionary `inputs` a made-up value for each required input that it lacks. Sizes that
 * neither the options nor the given inputs fix are chosen to meet the model's conditions. Floats
 * are standard normal, masks are all ones, and indices lie within the tables that they index. */
PLAIT_API plait_status plait_model_invent_inputs(const plait_model *model,
                                                 const plait_inspect_options *options,
                                                 plait_value *inputs, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
