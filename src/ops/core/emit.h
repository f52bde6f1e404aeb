/* Writing new nodes, for upgrades, expansions, gradients and fusions.
 *
 * Each node has its operator's newest meaning and is typed as it is made, so `value->type` can be
 * read at once, though ranks may be unknown. Errors are sticky: after one, every function does
 * nothing and returns a placeholder value, never NULL, so a rule reads like its formula.
 *
 * Arguments are evaluated in an order that differs between compilers, and so may the order of
 * independent nodes. Prefer forms that opset 21 has. */
#ifndef PL_OPS_CORE_EMIT_H
#define PL_OPS_CORE_EMIT_H

#include "ir/edit.h"
#include "ops/core/op.h"

struct pl_builder {
    pl_env *env;
    pl_graph *graph;
    pl_node *before;       /* New nodes go ahead of this, or last if it is NULL. */
    const pl_node *origin; /* The node that they stand for, in messages; may be NULL. */
    pl_algebra algebra;
    pl_edge placeholder;
};

typedef struct pl_attrs {
    const pl_attr *items;
    int count;
} pl_attrs;

/* Lists written in place: PL_EDGES(x, NULL, y), PL_ATTRS(pl_int_attr("axis", 0)), PL_INTS(0, 2).
 */
#define PL_LIST(list, item, ...)                                                                   \
    ((list){(item[]){__VA_ARGS__}, sizeof((item[]){__VA_ARGS__}) / sizeof(item)})
#define PL_EDGES(...) PL_LIST(pl_edges, pl_edge *, __VA_ARGS__)
#define PL_ATTRS(...) PL_LIST(pl_attrs, pl_attr, __VA_ARGS__)
#define PL_INTS(...) PL_LIST(pl_ints, int64_t, __VA_ARGS__)
#define PL_NO_EDGES ((pl_edges){NULL, 0})
#define PL_NO_ATTRS ((pl_attrs){NULL, 0})

/* A builder that appends to a graph, and one that writes ahead of a node and on its behalf. */
pl_builder pl_builder_at_end(pl_env *env, pl_graph *graph);
pl_builder pl_builder_before(pl_env *env, pl_node *node);

/* Refuses the node being rewritten, and returns the placeholder. */
pl_edge *pl_emit_fail(pl_builder *b, plait_status status, const char *format, ...) PL_PRINTF(3, 4);

/* Emits a node with `out_count` outputs. `op` is "Name", or "domain:Name" outside ONNX's own
 * domain. NULL inputs are absent, and attributes of kind PL_ATTR_NONE are left out. */
void pl_emit_node(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs, int out_count,
                  pl_edge **out);

/* The same for one output, which is returned; and for no attributes and one to three inputs. */
pl_edge *pl_emit(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs);
pl_edge *pl_emit1(pl_builder *b, const char *op, pl_edge *x);
pl_edge *pl_emit2(pl_builder *b, const char *op, pl_edge *x, pl_edge *y);
pl_edge *pl_emit3(pl_builder *b, const char *op, pl_edge *x, pl_edge *y, pl_edge *z);

/* All of a node's attributes, or one of them (PL_ATTR_NONE if it has none), to pass on. */
pl_attrs pl_attrs_of(const pl_node *node);
pl_attr pl_attr_of(const pl_node *node, const char *name);

/* The rank of `x`. If that is unknown it is an error, and gives 0. */
int pl_rank_of(pl_builder *b, const pl_edge *x);

/* Subgraphs. The inner builder's nodes may use any value that is in scope for `b`. When the graph
 * is whole, pass pl_graph_attr("body", &inner.graph) to the node that is to own it. Parameters take
 * `type`, without its elements; the owner's shape rule then infers the graph again. */
pl_builder pl_begin_subgraph(pl_builder *b, const char *name);
pl_edge *pl_add_parameter(pl_builder *inner, const pl_type *type);
void pl_add_result(pl_builder *inner, pl_edge *edge);

/* Constants. */
pl_edge *pl_emit_tensor(pl_builder *b, const pl_tensor *tensor);
pl_edge *pl_emit_scalar(pl_builder *b, plait_dtype dtype, double value);
/* A scalar of the element type of `like`. */
pl_edge *pl_scalar_like(pl_builder *b, pl_edge *like, double value);
/* An int64 scalar, and an int64 vector. */
pl_edge *pl_emit_int(pl_builder *b, int64_t value);
pl_edge *pl_emit_ints(pl_builder *b, pl_ints values);

#endif
