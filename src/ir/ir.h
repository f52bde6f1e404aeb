/* The IR: a model holds graphs of nodes, joined by edges in SSA form with use lists. An edge is
 * what ONNX calls a value: an input, an initializer or a node's output. What flows along it in a
 * run is a pl_value.
 *
 * Everything lives in the model's arena, so nothing is freed piecemeal, and a removed node can
 * still be read. Fields may be read freely; links change only through edit.h. Nodes are kept in an
 * order in which they can run. A node in a subgraph may use a value of an enclosing graph directly;
 * pl_node_captures() lists those. Nesting is bounded by PL_MAX_NESTING, so walks may recurse into
 * subgraphs, but never along edges. Names are never NULL: an absent one is "". */
#ifndef PL_IR_IR_H
#define PL_IR_IR_H

#include "ir/attr.h"
#include "ir/type.h"

enum {
    PL_MAX_NESTING = 64,    /* Of subgraphs, function calls, and types. */
    PL_MAX_NODES = 2000000, /* That one model may ever hold, subgraphs and expansions included. */
};

typedef struct pl_model pl_model;
typedef struct pl_graph pl_graph;
typedef struct pl_node pl_node;
typedef struct pl_edge pl_edge;

/* One input of a node, and a link in its value's list of uses. */
typedef struct pl_use {
    pl_edge *edge; /* NULL for an optional input that is left out. */
    pl_node *node;
    struct pl_use *previous, *next;
} pl_use;

struct pl_edge {
    const char *name; /* Need not be unique, or set: saving makes it so. */
    int id;           /* Under the model's edge_count, for side tables. */
    pl_graph *graph;
    pl_node *producer; /* NULL for an input or an initializer. */
    int index;         /* Among the producer's outputs or the graph's inputs; else -1. */
    pl_use *uses;
    pl_tensor *initializer;      /* For an input, this is a default that the caller may override. */
    const pl_declared *declared; /* May be NULL, and may be stale unless this is a main input. */
    plait_string extras, initializer_extras;
    pl_type type; /* Set by inference. */
};

/* Where a step of a plan is done. */
typedef enum pl_place {
    PL_PLACE_CPU,
    PL_PLACE_DEVICE,
    PL_PLACE_HOST_SIZES, /* Arithmetic that steers a device's work. */
} pl_place;

struct pl_node {
    const char *name, *op_type, *overload;
    const char *domain; /* "" for ONNX's own, however the file spelt it. */
    int id;             /* Under the model's node_count, for side tables. */
    int opset;          /* The version of its domain that gives the node its meaning. */
    pl_graph *graph;    /* NULL once it is removed. */
    pl_node *previous, *next;

    int input_count, output_count, attr_count, input_capacity;
    pl_use *inputs;
    pl_edge **outputs; /* NULL for an optional output that is left out. */
    pl_attr *attrs;
    plait_string extras;

    /* Set when the node is bound to an operator and inferred. */
    const struct pl_op *op;
    const struct pl_schema *schema; /* NULL for private and user-defined operators. */
    const pl_node *origin;          /* The loaded node that it stands for, if a pass made it. */
    const char *fault;              /* Why it can never run, or NULL. */
    bool is_opaque; /* Its operator is missing or misused, so nothing is known of its operands. */
    pl_place place;
};

/* How a graph presents an output. It stays when the value behind the output is replaced. */
typedef struct pl_port {
    const char *name;
    const pl_declared *declared;
    plait_string extras;
} pl_port;

struct pl_graph {
    const char *name;
    pl_model *model;
    pl_node *owner; /* The node whose attribute this is, or NULL. */
    pl_node *first, *last;

    int input_count, initializer_count;
    pl_edge **inputs;
    pl_edge **initializers; /* Those that are not inputs. */
    /* A node outside the list, whose inputs are the graph's outputs, so that those are uses too. */
    pl_node *results;
    pl_port *ports; /* One for each output. */
    plait_string extras;
};

typedef struct pl_opset {
    const char *domain;
    int version;
} pl_opset;

/* A model-local function. Attributes in its body may refer to the caller's by name. */
typedef struct pl_function {
    const char *name, *domain, *overload;
    pl_graph *body;
    int opset_count, attr_count;
    const pl_opset *opsets;
    /* Its parameters with their defaults; PL_ATTR_NONE where there is no default. */
    const pl_attr *attrs;
    plait_string extras;
} pl_function;

typedef struct pl_property {
    const char *key, *value;
} pl_property;

/* What a model says about itself. */
typedef struct pl_model_info {
    int64_t ir_version, model_version;
    const char *producer_name, *producer_version, *domain, *doc, *graph_doc;
    int property_count;
    const pl_property *properties;
    const char *path;                   /* The file that it came from, for messages. */
    const struct pl_mappings *mappings; /* The files that its weights still lie in. */
    int data_file_count;
    const char **data_files; /* The locations of its external data, as the file gave them. */
    bool has_private_ops;    /* A pass made it to be run, so it may hold what no file may. */
    bool is_for_training;    /* Its gradients are computed, and memory counts for more than time. */
} pl_model_info;

/* The `extras` of a model and of its parts are the fields that plait does not interpret, in wire
 * format, so that saving loses nothing. */
struct pl_model {
    atomic_int references;
    plait_context *context;
    pl_arena arena;
    pl_model *source;       /* The model that this one was copied from, whose text it shares. */
    struct pl_store *store; /* What is made from its weights; one for all of its copies. */

    pl_model_info info;
    pl_graph *graph;
    int opset_count, function_count, warning_count;
    pl_opset *opsets;
    pl_function *functions;
    const char **warnings; /* What loading or a pass has to tell the user. */
    plait_string extras;

    const struct pl_op *const *user_ops; /* Operators that the user registered; ends in NULL. */
    pl_symbols *symbols;                 /* Set by inference. */
    bool keeps_fusions;                  /* Whether inference keeps nodes with PL_OP_FUSION. */
    int64_t slice_bytes;                 /* See pl_allow_slices(). */
    int edge_count, node_count;

    /* The device that it is lowered for, if any, and which inputs placement feeds there. */
    struct plait_device *device;
    const bool *feeds_device;
};

/* Input or output `index`, or NULL if the node has none there. */
static inline pl_edge *pl_input(const pl_node *node, int index) {
    return index < node->input_count ? node->inputs[index].edge : NULL;
}

static inline pl_edge *pl_output(const pl_node *node, int index) {
    return index < node->output_count ? node->outputs[index] : NULL;
}

static inline int pl_graph_output_count(const pl_graph *graph) {
    return graph->results->input_count;
}

static inline pl_edge *pl_graph_output(const pl_graph *graph, int index) {
    return graph->results->inputs[index].edge;
}

static inline bool pl_edge_is_input(const pl_edge *edge) {
    return !edge->producer && edge->index >= 0;
}

/* The value's elements if inference found them the same on every run, or else NULL. `edge` may be
 * NULL. The tensor may be strided or unaligned: see pl_tensor_dense(). */
static inline const pl_tensor *pl_constant(const pl_edge *edge) {
    return edge ? edge->type.data : NULL;
}

/* Whether `node`, which may be NULL, is the operator `op_type` of ONNX's own domain. An opaque
 * node is none. */
bool pl_node_is(const pl_node *node, const char *op_type);

/* The node that uses `edge`, if it has exactly one use, in its own graph and not as an output. */
pl_node *pl_sole_user(const pl_edge *edge);

/* Whether `inner` is `outer` or lies within it. */
bool pl_graph_contains(const pl_graph *outer, const pl_graph *inner);

/* The version of `domain` that the model imports, or 0. */
int pl_model_opset(const pl_model *model, const char *domain);

/* A list of values. */
typedef struct pl_edges {
    pl_edge **items;
    int count;
} pl_edges;

/* The values from outside `node` that its subgraphs use, each once. The caller calls pl_free() on
 * the items. */
plait_status pl_node_captures(pl_env *env, const pl_node *node, pl_edges *out_captures);

/* Calls `visit` on `graph` and on every graph within it, inner ones first, until one fails. */
plait_status pl_visit_graphs(pl_graph *graph, plait_status (*visit)(void *user, pl_graph *graph),
                             void *user);

/* The node's origin, or the node itself if it was loaded. */
static inline const pl_node *pl_as_loaded(const pl_node *node) {
    return node->origin ? node->origin : node;
}

/* The name that a user knows a node by: that of its origin, or failing that of its first output. */
const char *pl_node_name(const pl_node *node);

/* "node '/fc/Gemm' (Gemm)" */
pl_label pl_node_label(const pl_node *node);

#endif
