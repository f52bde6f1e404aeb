/* Proving a model's shapes, and rewriting them. */
#ifndef PLAIT_SHAPES_H
#define PLAIT_SHAPES_H

#include "plait/model.h"
#include "plait/value.h"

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

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_shape_options_init(plait_shape_options *options, size_t size);

/* Infers every shape as a formula in the inputs' sizes, and finds the sizes that the model accepts.
 * What is wrong with the model is in the report, and is no failure of this call. */
PLAIT_API plait_status plait_model_check(const plait_model *model,
                                         const plait_shape_options *options,
                                         plait_report **out_report, plait_error *error);

/* A value of the main graph, and the shape that it must have at every accepted size. */
typedef struct plait_expected_shape {
    const char *value;
    /* Numbers, formulas in the inputs' sizes, or "?" for any: "batch, seq//2, ?". */
    const char *sizes;
} plait_expected_shape;

/* A named size of the inputs, each of whose values low, low + step, ... up to high must run. */
typedef struct plait_size_range {
    const char *name;
    int64_t low, high;
    int64_t step; /* 0 is taken as 1. */
} plait_size_range;

/* What a check may take for granted, and what it demands besides that the model can run. */
typedef struct plait_contract {
    size_t size; /* sizeof(plait_contract) */
    /* NULL, or a dictionary of tensors by name: inputs to take as known, such as a cache switch. */
    const plait_value *known_inputs;
    const plait_expected_shape *expected_shapes;
    size_t expected_shape_count;
    /* Names of sizes whose positions must neither influence each other nor change places. */
    const char *const *independent_sizes;
    size_t independent_size_count;
    /* An unknown operator is only a warning, and its outputs are as the file declares them. */
    bool assume_declared;
    /* A warning fails the check too. The model's own warnings are then among the report's. */
    bool strict;
    /* Every combination of sizes from these must run. Expected shapes are held only to those. */
    const plait_size_range *ranges;
    size_t range_count;
} plait_contract;

/* Sets the defaults, which demand nothing. `size` is `sizeof *contract`. */
PLAIT_API void plait_contract_init(plait_contract *contract, size_t size);

/* plait_model_check() under a contract. A breach of it is an error in the report. The call fails
 * with PLAIT_INVALID_ARGUMENT if the contract names what the model lacks, or is malformed. */
PLAIT_API plait_status plait_model_check_contract(const plait_model *model,
                                                  const plait_shape_options *options,
                                                  const plait_contract *contract,
                                                  plait_report **out_report, plait_error *error);

PLAIT_API void plait_report_release(plait_report *report);

/* Whether there are no errors: some input can run, no dynamic size is frozen, and the
 * contract is kept. Under a strict contract there must be no warnings either. */
PLAIT_API bool plait_report_ok(const plait_report *report);

/* The report as a JSON object, for plait_free(): "ok", "symbols", "values", "requires",
 * "peak_bytes", "errors", "warnings" and more. docs/shapes.md describes them. Its formulas are
 * Python. */
PLAIT_API plait_status plait_report_json(const plait_report *report, char **out_json,
                                         plait_error *error);

/* The same for people to read: long formulas use names, which "parts" spells out. */
PLAIT_API plait_status plait_report_brief_json(const plait_report *report, char **out_json,
                                               plait_error *error);

/* The graph for Graphviz, with shapes on the edges and faults in red; for plait_free(). */
PLAIT_API plait_status plait_report_dot(const plait_report *report, char **out_dot,
                                        plait_error *error);

/* A web page that shows the graph and the report, and needs no other file; for plait_free(). */
PLAIT_API plait_status plait_report_html(const plait_report *report, char **out_html,
                                         plait_error *error);

/* The model that was checked, with the inferred shapes declared on its values and outputs.
 * Known inputs are constants in it. */
PLAIT_API plait_status plait_report_annotate(const plait_report *report, plait_model **out_model,
                                             plait_error *error);

/* Makes a model of standard operators with the same outputs: constants are folded, shape arithmetic
 * becomes constant targets where that is exact, and dead and duplicate nodes go. An operator that
 * cannot be lowered stays, and plait_model_warning() says why. */
PLAIT_API plait_status plait_model_simplify(const plait_model *model,
                                            const plait_shape_options *options,
                                            plait_model **out_model, plait_error *error);

/* An axis of an input, which may count from the end, and the name of the size that it is to have.
 */
typedef struct plait_dynamic_axis {
    const char *input;
    int axis;
    const char *name;
} plait_dynamic_axis;

/* Frees sizes that an export froze: a batch, a height, a width or a length. One that is free
 * already is renamed. The result has been run on made-up inputs and compared with `model`. If they
 * differ, or if the meaning at other sizes would be a guess, the call fails and names the node.
 * Bounds on the freed sizes are among the result's warnings. The options' fixed sizes are those at
 * which the other dynamic sizes are tried, or the one at which a size that is declared dynamic was
 * frozen. */
PLAIT_API plait_status plait_model_fix(const plait_model *model, const plait_dynamic_axis *axes,
                                       size_t axis_count, const plait_shape_options *options,
                                       plait_model **out_model, plait_error *error);

/* What the original model could vouch for at a size other than the frozen one. */
typedef enum plait_evidence {
    PLAIT_EVIDENCE_RENAMED = 0, /* The size was free already, and the graph is unchanged. */
    PLAIT_EVIDENCE_SHAPES,      /* Nothing: the result runs, and only its shapes are known. */
    PLAIT_EVIDENCE_CROP,        /* The interior of a crop. */
    PLAIT_EVIDENCE_PREFIX,      /* The whole prefix of a causal sequence. */
    PLAIT_EVIDENCE_PADDING,     /* A sequence that is padded, with the padding masked. */
    PLAIT_EVIDENCE_SAMPLES,     /* Each sample of a batch. */
} plait_evidence;

/* "renamed", "shapes" and so on; NULL for a number that is none of them. */
PLAIT_API const char *plait_evidence_name(plait_evidence evidence);

typedef struct plait_verification {
    plait_evidence evidence;
    int64_t frozen_size, tried_size; /* Both are 0 for a size that was renamed. */
} plait_verification;

/* plait_model_fix(), which also says how each axis was verified. `out_shown` has room for
 * `axis_count` entries, and is written only on success. */
PLAIT_API plait_status plait_model_fix_verified(const plait_model *model,
                                                const plait_dynamic_axis *axes, size_t axis_count,
                                                const plait_shape_options *options,
                                                plait_model **out_model,
                                                plait_verification *out_shown, plait_error *error);

/* What the numbers of a reshape's target mean; see docs/reshape.md. */
typedef enum plait_dialect {
    PLAIT_DIALECT_ONNX = 0,
    PLAIT_DIALECT_ONNX_ALLOWZERO,
    PLAIT_DIALECT_TORCH,
    PLAIT_DIALECT_KERAS,
    PLAIT_DIALECT_MXNET,
    PLAIT_DIALECT_SINGA, /* Only flattens. */
    PLAIT_DIALECT_MXNET_REVERSE,
} plait_dialect;

/* The shape that `shape` takes under `target`. `out_shape` has room for PLAIT_MAX_RANK sizes. On
 * failure nothing is written, and the error names the dialect, the entry and both shapes. */
PLAIT_API plait_status plait_resolve_reshape(plait_dialect dialect, const int64_t *shape, int rank,
                                             const int64_t *target, int target_count,
                                             int64_t *out_shape, int *out_rank, plait_error *error);

/* Likewise for a Flatten at `axis`, by ONNX's rule or SINGA's. */
PLAIT_API plait_status plait_resolve_flatten(plait_dialect dialect, const int64_t *shape, int rank,
                                             int64_t axis, int64_t *out_shape, int *out_rank,
                                             plait_error *error);

/* Both on sizes that may have names. The shape and the target are lists such as "N,?,H*W", and
 * SINGA's target is its axis. The result is a JSON object for plait_free(), whose "shape" holds
 * numbers, formulas, and null for a size that was given as "?" or "None", and whose "requires"
 * holds the conditions on the names. */
PLAIT_API plait_status plait_resolve_symbolic(plait_context *context, plait_dialect dialect,
                                              const char *shape, const char *target,
                                              char **out_json, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
