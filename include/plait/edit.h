/* Editing models, and checking an edit: simplifying for an opset, cutting, and comparing. */
#ifndef PLAIT_EDIT_H
#define PLAIT_EDIT_H

#include "plait/session.h"
#include "plait/shapes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* plait_model_simplify(), for `opset` of ONNX's own domain: from 11 to the newest, or 0 for the
 * oldest from 21 on that suits. Nodes that the opset cannot express are PLAIT_UNSUPPORTED, and the
 * error names them.
 *
 * Unless `out_changes` is NULL it gets a JSON object for plait_free(), of pairs [before, after]:
 *
 *   "opset", "nodes", "weight_bytes"
 *   "operators"   from the name of each operator whose count changed
 *
 * and "folded", which counts the "BatchNormalization" and "Pad" nodes that went into convolutions.
 */
PLAIT_API plait_status plait_model_simplify_for(const plait_model *model, int opset,
                                                const plait_shape_options *options,
                                                plait_model **out_model, char **out_changes,
                                                plait_error *error);

/* Makes the part of a model between values of its main graph, with its nodes as they are and the
 * inferred shapes declared. Its inputs are those in `from`, and then any of the model's own that it
 * still needs, each of which plait_model_warning() names. Its outputs are those in `to`; with none,
 * they are the model's outputs that depend on `from`. */
PLAIT_API plait_status plait_model_cut(const plait_model *model, const char *const *from,
                                       size_t from_count, const char *const *to, size_t to_count,
                                       const plait_shape_options *options, plait_model **out_model,
                                       plait_error *error);

/* Two floats agree if |a - b| <= atol + rtol * (|b| + a typical magnitude in their tensor), and two
 * integers if they are within atol. Zeroed options ask for equality. */
typedef struct plait_compare_options {
    size_t size; /* sizeof(plait_compare_options) */
    /* Negative, as by default, for 1e-3; or for 2e-2 if a model has floats of 16 bits or fewer,
     * or a device is to use a lower precision. */
    double rtol;
    double atol;       /* By default 1e-6. */
    bool outputs_only; /* Looks at no inner value. */
    bool no_winograd;  /* For the optimised plan; see plait_session_options. */
    int threads;
    /* For the inputs that are made up. */
    const plait_named_size *fixed_sizes;
    size_t fixed_size_count;
    uint64_t seed;
    plait_interrupt interrupt;
    /* For the optimised plan of one model; the plain one is always the CPU's, in float32. */
    const char *device;
    plait_precision precision;
} plait_compare_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_compare_options_init(plait_compare_options *options, size_t size);

/* Runs two models on the dictionary `inputs`, and finds the first value of `a` that `b` gives
 * otherwise. If `b` is NULL, it holds the optimised plan of `a` against the plain one. Inputs that
 * are missing, or all if `inputs` is NULL, are made up. A difference is no failure of this call.
 *
 * `out_same` and `out_json` may be NULL. The latter gets an object for plait_free(), with "ok",
 * "first", "values", "unmatched", "made_up", "rtol" and "atol". docs/editing.md describes them. */
PLAIT_API plait_status plait_model_compare(const plait_model *a, const plait_model *b,
                                           const plait_value *inputs,
                                           const plait_compare_options *options, bool *out_same,
                                           char **out_json, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
