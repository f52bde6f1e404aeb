#include "ops/core/emit.h"

#include "base/convert.h"
#include "ops/core/schema.h"
#include "ops/core/typing.h"

#include <stdio.h>
#include <string.h>

static pl_builder make_builder(pl_env *env, pl_graph *graph, pl_node *before,
                               const pl_node *origin) {
    return (pl_builder){
        .env = env,
        .graph = graph,
        .before = before,
        .origin = origin,
        .algebra = {env, graph ? graph->model->symbols : NULL},
        .placeholder = {.name = "",
                        .graph = graph,
                        .index = -1,
                        .type = pl_type_tensor(PLAIT_FLOAT32, 0, NULL)},
    };
}

pl_builder pl_builder_at_end(pl_env *env, pl_graph *graph) {
    return make_builder(env, graph, NULL, NULL);
}

pl_builder pl_builder_before(pl_env *env, pl_node *node) {
    return make_builder(env, node->graph, node, pl_as_loaded(node));
}

pl_edge *pl_emit_fail(pl_builder *b, plait_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    pl_vfail(b->env, status, format, args);
    va_end(args);
    return &b->placeholder;
}

/* Nodes */

static pl_node *create_node(pl_builder *b, const char *op) {
    const char *colon = strrchr(op, ':');
    char domain[256] = "";
    if (colon) snprintf(domain, sizeof domain, "%.*s", (int)(colon - op), op);
    int opset = pl_domain_newest(domain);
    pl_node *node = pl_node_create(b->env, b->graph, b->before, domain, colon ? colon + 1 : op,
                                   opset ? opset : pl_model_opset(b->graph->model, domain));
    if (node) node->origin = b->origin;
    return node;
}

static plait_status build_node(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs,
                               int out_count, pl_edge **out) {
    pl_env *env = b->env;
    PL_TRY(pl_status(env));
    pl_node *node = create_node(b, op);
    if (!node) return pl_status(env);
    for (int i = in.count - 1; i >= 0; i--)
        if (in.items[i]) PL_TRY(pl_node_set_input(env, node, i, in.items[i]));
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].kind != PL_ATTR_NONE)
            PL_TRY(pl_node_set_attr(env, node, attrs.items[i]));
    for (int i = 0; i < out_count; i++)
        if (!pl_node_add_output(env, node, "")) return pl_status(env);
    PL_TRY(pl_bind_node(env, node));
    PL_TRY(pl_type_node_into(env, node, out));
    if (!node->fault) return PLAIT_OK;
    pl_fail(env, PLAIT_INVALID_DATA, "%s", node->fault);
    bool stands_for_origin = b->origin && strcmp(b->origin->op_type, node->op_type) == 0;
    return stands_for_origin ? pl_status(env) : pl_error_prefix(env, "in its %s", node->op_type);
}

void pl_emit_node(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs, int out_count,
                  pl_edge **out) {
    if (build_node(b, op, in, attrs, out_count, out) == PLAIT_OK) return;
    for (int i = 0; i < out_count; i++)
        out[i] = &b->placeholder;
}

pl_edge *pl_emit(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs) {
    pl_edge *out;
    pl_emit_node(b, op, in, attrs, 1, &out);
    return out;
}

pl_edge *pl_emit1(pl_builder *b, const char *op, pl_edge *x) {
    return pl_emit(b, op, PL_EDGES(x), PL_NO_ATTRS);
}

pl_edge *pl_emit2(pl_builder *b, const char *op, pl_edge *x, pl_edge *y) {
    return pl_emit(b, op, PL_EDGES(x, y), PL_NO_ATTRS);
}

pl_edge *pl_emit3(pl_builder *b, const char *op, pl_edge *x, pl_edge *y, pl_edge *z) {
    return pl_emit(b, op, PL_EDGES(x, y, z), PL_NO_ATTRS);
}

pl_attrs pl_attrs_of(const pl_node *node) {
    return (pl_attrs){node->attrs, node->attr_count};
}

pl_attr pl_attr_of(const pl_node *node, const char *name) {
    const pl_attr *attr = pl_attr_find(node, name);
    return attr ? *attr : (pl_attr){name, PL_ATTR_NONE};
}

int pl_rank_of(pl_builder *b, const pl_edge *x) {
    if (pl_type_is_ranked(&x->type)) return x->type.rank;
    pl_emit_fail(b, PLAIT_UNSUPPORTED, "the rank of '%s' must be known ahead of time", x->name);
    return 0;
}

/* Subgraphs */

pl_builder pl_begin_subgraph(pl_builder *b, const char *name) {
    pl_graph *graph = pl_failed(b->env) ? NULL : pl_graph_create(b->env, b->graph->model, name);
    return make_builder(b->env, graph, NULL, b->origin);
}

pl_edge *pl_add_parameter(pl_builder *inner, const pl_type *type) {
    pl_edge *edge = pl_failed(inner->env) ? NULL : pl_graph_add_input(inner->env, inner->graph, "");
    if (!edge) return &inner->placeholder;
    edge->type = pl_type_without_elements(type);
    return edge;
}

void pl_add_result(pl_builder *inner, pl_edge *edge) {
    if (!pl_failed(inner->env)) pl_graph_add_output(inner->env, inner->graph, edge, "");
}

/* Constants */

pl_edge *pl_emit_tensor(pl_builder *b, const pl_tensor *tensor) {
    pl_edge *edge =
        pl_failed(b->env) ? NULL : pl_graph_add_initializer(b->env, b->graph, "", tensor);
    return edge ? edge : &b->placeholder;
}

pl_edge *pl_emit_scalar(pl_builder *b, plait_dtype dtype, double value) {
    if (!pl_dtype_in(dtype, PL_NUMBERS))
        return pl_emit_fail(b, PLAIT_UNSUPPORTED, "it needs numbers, and has elements of type %s",
                            pl_dtype_name(dtype));
    int64_t element;
    pl_convert(&element, dtype, &value, PLAIT_FLOAT64, 1);
    return pl_emit_tensor(b, &(pl_tensor){.dtype = dtype, .data = &element});
}

pl_edge *pl_scalar_like(pl_builder *b, pl_edge *like, double value) {
    if (like->type.dtype) return pl_emit_scalar(b, like->type.dtype, value);
    return pl_emit2(b, "CastLike", pl_emit_scalar(b, PLAIT_FLOAT64, value), like);
}

pl_edge *pl_emit_int(pl_builder *b, int64_t value) {
    return pl_emit_tensor(b, &(pl_tensor){.dtype = PLAIT_INT64, .data = &value});
}

pl_edge *pl_emit_ints(pl_builder *b, pl_ints values) {
    pl_tensor tensor = {PLAIT_INT64, 1, (void *)values.items, .dims = {values.count},
                        .strides = {1}};
    return pl_emit_tensor(b, &tensor);
}
