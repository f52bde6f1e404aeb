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

/* The elements of an input. */
typedef struct pl_known_input {
    const char *name;
    const pl_tensor *value;
} pl_known_input;

/* What becomes of a node that cannot be bound to an operator. Unless it is refused, it stays, as an
 * opaque node (see passes/bind.h). */
typedef enum pl_unbound_rule {
    PL_UNBOUND_REFUSED,
    PL_UNBOUND_UNKNOWN,  /* Nothing is known of its outputs. */
    PL_UNBOUND_DECLARED, /* Its outputs are as the file declares them. */
} pl_unbound_rule;

typedef struct pl_analysis_options {
    /* Takes the defaults of inputs as constants. They stay inputs of the graph. */
    bool defaults_are_constant;
    /* Gives each size of each input a symbol of its own, even where names are equal, and
     * ignores the shapes declared inside sequences, maps and optionals. */
    bool independent_sizes;
    /* Keeps the nodes that a session would otherwise have to fuse again; see PL_OP_FUSION. */
    bool keeps_fusions;
    int fixed_count;
    const pl_fixed_size *fixed; /* A name that no input has is an error. */
    /* Inputs to take as constants, which fixes their named sizes too. They stay inputs of the
     * graph. A value may lack leading axes of size 1. */
    int known_count;
    const pl_known_input *known;
    pl_unbound_rule unbound;
    int dead_end_count;
    const struct pl_dead_end *dead_ends; /* Branches to bar; see passes/dead_ends.h. */
} pl_analysis_options;

/* Copies `model`, inlines its functions, binds, upgrades and expands its nodes, and infers every
 * type. Nodes that can never run have a `fault`; that is no failure. The copy has the same inputs
 * and outputs, and each named value of the main graph is still there under its name. */
plait_status pl_analyse(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                        pl_model **out_typed);

/* The first step of that, in a bound copy that has its symbols: types the inputs, and the outputs
 * of opaque nodes. */
plait_status pl_type_sources(pl_env *env, pl_model *model, const pl_analysis_options *options);

/* Writes the sizes that were fixed in analysing `typed` into the declared inputs of `model`, which
 * is that one or another copy of its source. */
plait_status pl_declare_fixed_sizes(pl_env *env, const pl_model *typed, pl_model *model);

/* The size of a typed model's inputs that is called `name`, by the file or by its symbol. An
 * unknown name is an error. */
plait_status pl_find_input_size(pl_env *env, const pl_model *typed, const char *name,
                                pl_dim *out_size);

/* Fails with the first fault in the main graph of a typed model, if it has one. */
plait_status pl_require_no_fault(pl_env *env, const pl_model *typed);

/* What the file declares of a value, as an output of its graph or else by itself; or NULL. */
const pl_declared *pl_edge_declaration(const pl_edge *edge);

/* The value called `name` in the main graph, or NULL. It takes time linear in the graph. */
pl_edge *pl_find_edge(const pl_model *model, const char *name);

/* The same in any one graph. */
pl_edge *pl_graph_find_edge(const pl_graph *graph, const char *name);

#endif
