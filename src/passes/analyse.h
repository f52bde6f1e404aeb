/* From a loaded model to the typed working copy that every other pass starts from. */
#ifndef PL_PASSES_ANALYSE_H
#define PL_PASSES_ANALYSE_H

#include "ir/ir.h"

/* A number for a named size of the inputs. */
typedef struct pl_fixed_size {
    const char *name;
    int64_t size;
} pl_fixed_size;

/* The last entry called `name`, or NULL. */
const pl_fixed_size *pl_find_fixed_size(const pl_fixed_size *fixed, int count, const char *name);

/* The name of a size that an input declares as no number: its own, or else "INPUT_AXIS". */
pl_label pl_input_size_name(const pl_edge *input, int axis);

typedef struct pl_analysis_options {
    /* Takes the defaults of inputs as constants. They stay inputs of the graph. */
    bool defaults_are_constant;
    /* Gives each size of each input a symbol of its own, even where names are equal, and
     * ignores the shapes declared inside sequences, maps and optionals. */
    bool independent_sizes;
    int fixed_count;
    const pl_fixed_size *fixed; /* A name that no input has is an error. */
} pl_analysis_options;

/* Copies `model`, inlines its functions, binds, upgrades and expands its nodes, and infers every
 * type. Nodes that can never run have a `fault`; that is no failure. The copy has the same inputs
 * and outputs, and each named value of the main graph is still there under its name. */
plait_status pl_analyse(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                        pl_model **out_typed);

/* Writes the sizes that were fixed in analysing `typed` into the declared inputs of `model`, which
 * is that one or another copy of its source. */
plait_status pl_declare_fixed_sizes(pl_env *env, const pl_model *typed, pl_model *model);

/* Fails with the first fault in the main graph of a typed model, if it has one. */
plait_status pl_require_no_fault(pl_env *env, const pl_model *typed);

/* The value called `name` in the main graph, or NULL. It takes time linear in the graph. */
pl_edge *pl_find_edge(const pl_model *model, const char *name);

/* The same in any one graph. */
pl_edge *pl_graph_find_edge(const pl_graph *graph, const char *name);

#endif
