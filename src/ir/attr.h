/* The attributes of a node. */
#ifndef PL_IR_ATTR_H
#define PL_IR_ATTR_H

#include "ir/type.h"

struct pl_node;

/* Numbered as in ONNX's AttributeProto. Sparse tensors are made dense on loading. */
typedef enum pl_attr_kind {
    PL_ATTR_NONE = 0,
    PL_ATTR_FLOAT = 1,
    PL_ATTR_INT = 2,
    PL_ATTR_STRING = 3,
    PL_ATTR_TENSOR = 4,
    PL_ATTR_GRAPH = 5,
    PL_ATTR_FLOATS = 6,
    PL_ATTR_INTS = 7,
    PL_ATTR_STRINGS = 8,
    PL_ATTR_TENSORS = 9,
    PL_ATTR_GRAPHS = 10,
    PL_ATTR_TYPE = 13,
    PL_ATTR_TYPES = 14,
} pl_attr_kind;

/* Apart from graphs, what an attribute points at is immutable once it is on a node. */
typedef struct pl_attr {
    const char *name;
    pl_attr_kind kind;
    const char *reference; /* In a function's body: the caller's attribute that stands here. */
    int64_t count;         /* Of a list; 1 for a single tensor, graph or type. */
    union {
        float f;
        int64_t i;
        plait_string s; /* Followed by a NUL, as are `strings`. */
        const float *floats;
        const int64_t *ints;
        const plait_string *strings;
        const pl_tensor *tensors;
        struct pl_graph **graphs;
        const pl_declared *types;
    };
    plait_string extras;
} pl_attr;

typedef struct pl_ints {
    const int64_t *items;
    int64_t count;
} pl_ints;

typedef struct pl_floats {
    const float *items;
    int64_t count;
} pl_floats;

typedef struct pl_strings {
    const plait_string *items;
    int64_t count;
} pl_strings;

/* The attribute called `name`, or NULL. */
const pl_attr *pl_attr_find(const struct pl_node *node, const char *name);

/* An attribute's value. If the node has none of that name and kind, they give the fallback, an
 * empty list, or NULL. */
int64_t pl_attr_int(const struct pl_node *node, const char *name, int64_t fallback);
float pl_attr_float(const struct pl_node *node, const char *name, float fallback);
const char *pl_attr_string(const struct pl_node *node, const char *name, const char *fallback);
pl_ints pl_attr_ints(const struct pl_node *node, const char *name);
pl_floats pl_attr_floats(const struct pl_node *node, const char *name);
pl_strings pl_attr_strings(const struct pl_node *node, const char *name);

/* The position in `names`, which ends in NULL, of a string attribute; 0 if the node has none, and
 * -1 if it is something else. */
int pl_attr_choice(const struct pl_node *node, const char *attribute, const char *const *names);
const pl_tensor *pl_attr_tensor(const struct pl_node *node, const char *name);
struct pl_graph *pl_attr_graph(const struct pl_node *node, const char *name);

/* Attributes to pass to pl_node_set_attr() or pl_emit(), which copy what these borrow. */
pl_attr pl_int_attr(const char *name, int64_t value);
pl_attr pl_float_attr(const char *name, float value);
pl_attr pl_string_attr(const char *name, const char *value);
pl_attr pl_ints_attr(const char *name, const int64_t *values, int64_t count);
pl_attr pl_floats_attr(const char *name, const float *values, int64_t count);
pl_attr pl_tensor_attr(const char *name, const pl_tensor *value);
pl_attr pl_graph_attr(const char *name, struct pl_graph **graph);

/* How many graphs the attribute holds. */
static inline int64_t pl_attr_graph_count(const pl_attr *attr) {
    return attr->kind == PL_ATTR_GRAPH || attr->kind == PL_ATTR_GRAPHS ? attr->count : 0;
}

/* Subgraph number `index` of a node, counted over all its attributes, or NULL past the last. */
struct pl_graph *pl_node_subgraph(const struct pl_node *node, int index);

#endif
