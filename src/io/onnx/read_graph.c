/* GraphProto and FunctionProto: turning names into links.
 *
 * Exporters do not always sort their nodes, so every value of a graph is made before any is used.
 */
#include "io/onnx/reader.h"

#include <string.h>

struct pl_name_scope {
    pl_name_scope *outer;
    pl_graph *graph;
    pl_map values;
    int depth;
    const pl_node *user; /* The node whose inputs and subgraphs are being read. */
    bool unsorted;
};

static pl_edge *look_up(pl_name_scope *scope, const char *name) {
    for (; scope; scope = scope->outer) {
        pl_edge *edge = pl_map_get(&scope->values, name);
        if (!edge) continue;
        if (edge->producer && scope->user && edge->producer->id >= scope->user->id)
            scope->unsorted = true;
        return edge;
    }
    return NULL;
}

/* `edge` is NULL if making it failed. */
static plait_status define(pl_reader *r, pl_name_scope *scope, pl_edge *edge) {
    if (!edge) return pl_status(r->env);
    if (!*edge->name)
        return pl_fail(r->env, PLAIT_INVALID_MODEL, "an input or an initializer has no name");
    size_t count = scope->values.count;
    PL_TRY(pl_map_put(r->env, &scope->values, edge->name, edge));
    if (scope->values.count > count) return PLAIT_OK;
    return pl_fail(r->env, PLAIT_INVALID_MODEL, "the value '%s' is defined twice", edge->name);
}

/* Consumes a ValueInfoProto whose name is taken already. */
static plait_status read_info(pl_reader *r, Pl__ValueInfoProto *proto, const char *name,
                              const pl_declared **out_declared, plait_string *out_extras) {
    if (proto->type) {
        pl_declared *declared = pl_arena_alloc(r->env, &r->model->arena, 1, sizeof *declared);
        if (!declared || pl_read_type(r, proto->type, declared) != PLAIT_OK)
            return pl_error_prefix(r->env, "value '%s'", name);
        *out_declared = declared;
        proto->type = NULL;
    }
    *out_extras = pl_take_extras(r, proto);
    return pl_status(r->env);
}

static plait_status read_input(pl_reader *r, pl_name_scope *scope, Pl__ValueInfoProto *proto) {
    pl_edge *edge = pl_graph_add_input(r->env, scope->graph, pl_take_string(&proto->name));
    PL_TRY(define(r, scope, edge));
    return read_info(r, proto, edge->name, &edge->declared, &edge->extras);
}

static plait_status add_output(pl_reader *r, pl_name_scope *scope, const char *name) {
    pl_edge *edge = look_up(scope, name);
    if (edge) return pl_graph_add_output(r->env, scope->graph, edge, name);
    return pl_fail(r->env, PLAIT_INVALID_MODEL, "nothing produces the output '%s'", name);
}

static plait_status read_output(pl_reader *r, pl_name_scope *scope, Pl__ValueInfoProto *proto) {
    PL_TRY(add_output(r, scope, pl_take_string(&proto->name)));
    pl_port *port = &scope->graph->ports[pl_graph_output_count(scope->graph) - 1];
    return read_info(r, proto, port->name, &port->declared, &port->extras);
}

/* Notes on values that are gone are dropped. A graph's input is declared where it is listed. */
static plait_status read_value_infos(pl_reader *r, pl_name_scope *scope,
                                     Pl__ValueInfoProto **protos, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pl_edge *edge = pl_map_get(&scope->values, pl_take_string(&protos[i]->name));
        if (edge && !edge->declared)
            PL_TRY(read_info(r, protos[i], edge->name, &edge->declared, &edge->extras));
    }
    return PLAIT_OK;
}

/* Takes over `tensor`, which was read from `proto` unless the environment has an error. */
static plait_status add_initializer(pl_reader *r, pl_name_scope *scope, Pl__TensorProto *proto,
                                    pl_tensor *tensor) {
    const char *name = proto ? pl_take_string(&proto->name) : "";
    if (pl_failed(r->env)) return pl_error_prefix(r->env, "initializer '%s'", name);
    pl_edge *edge = pl_map_get(&scope->values, name);
    if (edge && !edge->initializer) {
        edge->initializer = pl_model_keep_tensor(r->env, r->model, tensor);
    } else {
        edge = pl_graph_add_initializer(r->env, scope->graph, name, tensor);
        define(r, scope, edge);
    }
    pl_tensor_release(tensor);
    if (edge) edge->initializer_extras = pl_take_extras(r, proto);
    return pl_status(r->env);
}

static plait_status read_initializer(pl_reader *r, const pl_name_scope *scope,
                                     Pl__TensorProto *proto, pl_tensor *out_tensor) {
    const pl_value *given = scope->graph == r->model->graph ? r->sources.initializers : NULL;
    if (given) given = proto->name ? pl_dict_find(given, pl_text_key(proto->name)) : NULL;
    return given ? pl_replace_tensor(r, proto, &given->tensor, out_tensor)
                 : pl_read_tensor(r, proto, out_tensor);
}

static plait_status read_initializers(pl_reader *r, pl_name_scope *scope, Pl__GraphProto *proto) {
    pl_tensor tensor;
    for (size_t i = 0; i < proto->n_initializer; i++) {
        read_initializer(r, scope, proto->initializer[i], &tensor);
        PL_TRY(add_initializer(r, scope, proto->initializer[i], &tensor));
    }
    for (size_t i = 0; i < proto->n_sparse_initializer; i++) {
        pl_read_sparse_tensor(r, proto->sparse_initializer[i], &tensor);
        PL_TRY(add_initializer(r, scope, proto->sparse_initializer[i]->values, &tensor));
    }
    return PLAIT_OK;
}

static int opset_of(const pl_reader *r, const char *domain) {
    for (int i = 0; r->function && i < r->function->opset_count; i++)
        if (strcmp(r->function->opsets[i].domain, domain) == 0)
            return r->function->opsets[i].version;
    return pl_model_opset(r->model, domain);
}

/* A string field, in the model; "" on failure too. */
static const char *keep_string(pl_reader *r, char **field) {
    const char *string = pl_take_string(field);
    const char *kept = *string ? pl_arena_string(r->env, &r->model->arena, string) : NULL;
    return kept ? kept : "";
}

static plait_status create_node(pl_reader *r, pl_name_scope *scope, Pl__NodeProto *proto) {
    const char *domain = pl_take_domain(&proto->domain);
    pl_node *node = pl_node_create(r->env, scope->graph, NULL, domain,
                                   pl_take_string(&proto->op_type), opset_of(r, domain));
    if (!node) return pl_status(r->env);
    node->name = keep_string(r, &proto->name);
    node->overload = keep_string(r, &proto->overload);
    for (size_t i = 0; i < proto->n_output && !pl_failed(r->env); i++) {
        if (*proto->output[i])
            define(r, scope, pl_node_add_output(r->env, node, proto->output[i]));
        else
            pl_node_skip_output(r->env, node);
    }
    return pl_status(r->env);
}

static plait_status check_attr_count(pl_env *env, size_t count) {
    if (count <= PL_MAX_NAMED_ENTRIES) return PLAIT_OK;
    return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "it has too many attributes: over %d",
                   PL_MAX_NAMED_ENTRIES);
}

static plait_status connect_node(pl_reader *r, pl_name_scope *scope, Pl__NodeProto *proto,
                                 pl_node *node) {
    for (size_t i = 0; i < proto->n_input; i++) {
        const char *name = proto->input[i];
        pl_edge *edge = look_up(scope, name);
        if (*name && !edge)
            return pl_fail(r->env, PLAIT_INVALID_MODEL, "nothing produces its input '%s'", name);
        PL_TRY(pl_node_set_input(r->env, node, (int)i, edge));
    }
    PL_TRY(check_attr_count(r->env, proto->n_attribute));
    for (size_t i = 0; i < proto->n_attribute; i++) {
        pl_attr attr;
        PL_TRY(pl_read_attr(r, scope, &r->scratch, proto->attribute[i], &attr));
        if (pl_attr_find(node, attr.name))
            return pl_fail(r->env, PLAIT_INVALID_MODEL, "it has the attribute '%s' twice",
                           attr.name);
        PL_TRY(pl_node_set_attr(r->env, node, attr));
    }
    proto->n_input = proto->n_output = proto->n_attribute = 0;
    node->extras = pl_take_extras(r, proto);
    return pl_status(r->env);
}

static plait_status read_nodes(pl_reader *r, pl_name_scope *scope, Pl__NodeProto **protos,
                               size_t count) {
    for (size_t i = 0; i < count; i++)
        PL_TRY(create_node(r, scope, protos[i]));
    pl_node *node = scope->graph->first;
    for (size_t i = 0; i < count; i++, node = node->next) {
        scope->user = node;
        if (connect_node(r, scope, protos[i], node) != PLAIT_OK)
            return pl_error_prefix(r->env, "%s", pl_node_label(node).text);
    }
    scope->user = NULL;
    return scope->unsorted ? pl_sort_nodes(r->env, scope->graph) : pl_poll(r->env);
}

static plait_status fill_graph(pl_reader *r, pl_name_scope *scope, Pl__GraphProto *proto) {
    for (size_t i = 0; i < proto->n_input; i++)
        PL_TRY(read_input(r, scope, proto->input[i]));
    PL_TRY(read_initializers(r, scope, proto));
    PL_TRY(read_nodes(r, scope, proto->node, proto->n_node));
    for (size_t i = 0; i < proto->n_output; i++)
        PL_TRY(read_output(r, scope, proto->output[i]));
    PL_TRY(read_value_infos(r, scope, proto->value_info, proto->n_value_info));
    proto->n_input = proto->n_output = proto->n_node = proto->n_value_info = 0;
    proto->n_initializer = proto->n_sparse_initializer = 0;
    scope->graph->name = keep_string(r, &proto->name);
    scope->graph->extras = pl_take_extras(r, proto);
    return pl_status(r->env);
}

pl_graph *pl_read_subgraph(pl_reader *r, pl_name_scope *outer, Pl__GraphProto *proto) {
    pl_name_scope scope = {.outer = outer, .depth = outer ? outer->depth + 1 : 1};
    if (scope.depth >= PL_MAX_NESTING)
        pl_fail(r->env, PLAIT_LIMIT_EXCEEDED, "graphs are nested more than %d deep",
                PL_MAX_NESTING);
    else if ((scope.graph = pl_graph_create(r->env, r->model, "")))
        fill_graph(r, &scope, proto);
    pl_map_free(&scope.values);
    return pl_failed(r->env) ? NULL : scope.graph;
}

/* One set of initializers may be given to several models, so an idle one is no error. */
static plait_status warn_of_idle_initializers(pl_reader *r, const Pl__GraphProto *proto) {
    const pl_value *given = r->sources.initializers;
    for (size_t i = 0; given && i < given->count; i++) {
        bool is_used = false;
        for (size_t j = 0; !is_used && j < proto->n_initializer; j++) {
            const char *name = proto->initializer[j]->name;
            is_used = name && pl_string_is(given->keys[i].text, name);
        }
        if (!is_used)
            PL_TRY(pl_model_warn(r->env, r->model, "the model has no initializer '%s' to replace",
                                 given->keys[i].text.data));
    }
    return PLAIT_OK;
}

plait_status pl_read_main_graph(pl_reader *r, Pl__GraphProto *proto) {
    PL_TRY(warn_of_idle_initializers(r, proto));
    pl_name_scope scope = {.graph = r->model->graph};
    fill_graph(r, &scope, proto);
    pl_map_free(&scope.values);
    return pl_status(r->env);
}

static plait_status read_parameters(pl_reader *r, Pl__FunctionProto *proto, pl_function *function) {
    pl_arena *arena = &r->model->arena;
    size_t count = proto->n_attribute + proto->n_attribute_proto;
    PL_TRY(check_attr_count(r->env, count));
    pl_attr *attrs = pl_arena_alloc(r->env, arena, count, sizeof *attrs);
    if (!attrs) return pl_status(r->env);
    function->attrs = attrs;
    function->attr_count = (int)count;
    for (size_t i = 0; i < proto->n_attribute; i++)
        attrs++->name = keep_string(r, &proto->attribute[i]);
    for (size_t i = 0; i < proto->n_attribute_proto; i++)
        PL_TRY(pl_read_attr(r, NULL, arena, proto->attribute_proto[i], attrs++));
    return pl_status(r->env);
}

static plait_status fill_function(pl_reader *r, pl_name_scope *scope, Pl__FunctionProto *proto,
                                  pl_function *function) {
    PL_TRY(read_parameters(r, proto, function));
    for (size_t i = 0; i < proto->n_input; i++)
        PL_TRY(define(r, scope, pl_graph_add_input(r->env, scope->graph, proto->input[i])));
    PL_TRY(read_nodes(r, scope, proto->node, proto->n_node));
    for (size_t i = 0; i < proto->n_output; i++)
        PL_TRY(add_output(r, scope, proto->output[i]));
    PL_TRY(read_value_infos(r, scope, proto->value_info, proto->n_value_info));
    proto->n_input = proto->n_output = proto->n_node = proto->n_value_info = 0;
    proto->n_attribute = proto->n_attribute_proto = 0;
    function->extras = pl_take_extras(r, proto);
    return pl_status(r->env);
}

plait_status pl_read_function(pl_reader *r, Pl__FunctionProto *proto, pl_function *function) {
    function->name = keep_string(r, &proto->name);
    function->overload = keep_string(r, &proto->overload);
    function->domain = pl_arena_string(r->env, &r->model->arena, pl_take_domain(&proto->domain));
    function->body = pl_graph_create(r->env, r->model, function->name);
    PL_TRY(pl_status(r->env));
    pl_name_scope scope = {.graph = function->body};
    r->function = function;
    fill_function(r, &scope, proto, function);
    r->function = NULL;
    pl_map_free(&scope.values);
    return pl_error_prefix(r->env, "function '%s'", function->name);
}
