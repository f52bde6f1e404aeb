/* GraphProto and FunctionProto: turning links into names. */
#include "io/onnx/writer.h"

#include <string.h>

static char *name_of(const pl_writer *w, const pl_edge *edge) {
    return (char *)(edge ? w->names[edge->id] : "");
}

/* A node with room for its inputs, outputs and attributes. */
static Pl__NodeProto *begin_node(pl_writer *w, const pl_node *node) {
    Pl__NodeProto *proto = pl_begin_message(w, &pl__node_proto__descriptor, node->extras);
    if (!proto) return NULL;
    pl_put_string(&proto->name, node->name);
    pl_put_string(&proto->op_type, node->op_type);
    pl_put_string(&proto->domain, node->domain);
    pl_put_string(&proto->overload, node->overload);
    proto->input = pl_pointer_list(w, proto->n_input = (size_t)node->input_count);
    proto->output = pl_pointer_list(w, proto->n_output = (size_t)node->output_count);
    proto->attribute = pl_pointer_list(w, proto->n_attribute = (size_t)node->attr_count);
    return pl_failed(w->env) ? NULL : proto;
}

static Pl__NodeProto *write_node(pl_writer *w, pl_namespace *space, const pl_node *node) {
    Pl__NodeProto *proto = begin_node(w, node);
    if (!proto) return NULL;
    for (int i = 0; i < node->input_count; i++)
        proto->input[i] = name_of(w, pl_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        proto->output[i] = name_of(w, pl_output(node, i));
    for (int i = 0; i < node->attr_count; i++)
        proto->attribute[i] = pl_write_attr(w, space, &node->attrs[i]);
    return proto;
}

/* Identity takes no 6-bit floats, so those are cast to their own type. */
static Pl__NodeProto *write_identity(pl_writer *w, pl_namespace *space, const pl_edge *input,
                                     const char *output) {
    bool casts = input->type.kind == PL_TYPE_TENSOR && pl_dtype_in(input->type.dtype, PL_FLOAT6S);
    pl_attr to = pl_int_attr("to", input->type.dtype);
    const pl_node copy = {.name = "",
                          .op_type = casts ? "Cast" : "Identity",
                          .overload = "",
                          .domain = "",
                          .input_count = 1,
                          .output_count = 1,
                          .attr_count = casts};
    Pl__NodeProto *proto = begin_node(w, &copy);
    if (!proto) return NULL;
    proto->input[0] = name_of(w, input);
    proto->output[0] = (char *)output;
    if (casts) proto->attribute[0] = pl_write_attr(w, space, &to);
    w->added_identity = true;
    return proto;
}

/* ONNX Runtime refuses a graph in which two nodes have one name, so repeats lose theirs. */
static plait_status drop_repeated_names(pl_writer *w, Pl__NodeProto **nodes, size_t count) {
    pl_map seen = {0};
    for (size_t i = 0; i < count && !pl_failed(w->env); i++) {
        const char *name = nodes[i]->name;
        if (!name || !*name) continue;
        if (pl_map_get(&seen, name)) nodes[i]->name = NULL;
        pl_map_put(w->env, &seen, name, nodes[i]);
    }
    pl_map_free(&seen);
    return pl_status(w->env);
}

static plait_status write_nodes(pl_writer *w, pl_namespace *space, const pl_graph *graph,
                                Pl__NodeProto ***out_nodes, size_t *out_count) {
    size_t capacity = (size_t)pl_graph_output_count(graph), count = 0;
    for (const pl_node *node = graph->first; node; node = node->next)
        capacity++;
    Pl__NodeProto **nodes = pl_pointer_list(w, capacity);
    for (const pl_node *node = graph->first; node && !pl_failed(w->env); node = node->next)
        nodes[count++] = write_node(w, space, node);
    for (int i = 0; i < pl_graph_output_count(graph) && !pl_failed(w->env); i++)
        if (space->outputs[i].needs_identity)
            nodes[count++] =
                write_identity(w, space, pl_graph_output(graph, i), space->outputs[i].name);
    *out_nodes = nodes;
    *out_count = count;
    return drop_repeated_names(w, nodes, count);
}

/* A repeated field of messages that is being filled. */
typedef struct message_list {
    void *items; /* The address of the array's pointer. */
    size_t *count;
} message_list;

/* Adds a new message, and returns it. */
static void *append(pl_writer *w, message_list list, const ProtobufCMessageDescriptor *type,
                    plait_string extras) {
    void *message = pl_begin_message(w, type, extras), **items;
    if (!message || pl_arena_grow(w->env, &w->scratch, list.items, *list.count, sizeof message))
        return NULL;
    memcpy(&items, list.items, sizeof items);
    return items[(*list.count)++] = message;
}

static void append_info(pl_writer *w, message_list list, pl_port info) {
    Pl__ValueInfoProto *proto = append(w, list, &pl__value_info_proto__descriptor, info.extras);
    if (!proto) return;
    pl_put_string(&proto->name, info.name);
    if (info.declared) proto->type = pl_write_type(w, info.declared);
}

static pl_port info_on(const pl_writer *w, const pl_edge *edge) {
    return (pl_port){name_of(w, edge), edge->declared, edge->extras};
}

/* A graph declares an output where it lists it, and a second, stale opinion would clash. */
static bool is_listed_output(const pl_namespace *space, const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node == edge->graph->results &&
            !space->outputs[use - use->node->inputs].needs_identity)
            return true;
    return false;
}

/* `space` is NULL in a function, which has no other place to declare its outputs. */
static void append_note(pl_writer *w, message_list notes, const pl_namespace *space,
                        const pl_edge *edge) {
    if (!edge || (!edge->declared && edge->extras.size == 0)) return;
    if (edge->extras.size > 0 || !space || !is_listed_output(space, edge))
        append_info(w, notes, info_on(w, edge));
}

static void append_notes(pl_writer *w, message_list notes, const pl_namespace *space,
                         const pl_graph *graph) {
    for (int i = 0; i < graph->initializer_count; i++)
        append_note(w, notes, space, graph->initializers[i]);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            append_note(w, notes, space, node->outputs[i]);
}

static void append_initializer(pl_writer *w, Pl__GraphProto *graph, const pl_edge *edge) {
    Pl__TensorProto *proto = append(w, (message_list){&graph->initializer, &graph->n_initializer},
                                    &pl__tensor_proto__descriptor, edge->initializer_extras);
    if (!proto) return;
    proto->name = name_of(w, edge);
    pl_write_tensor(w, edge->initializer, proto);
}

static plait_status fill_graph(pl_writer *w, pl_namespace *space, const pl_graph *graph,
                               Pl__GraphProto *proto) {
    PL_TRY(pl_name_edges(w, graph, space));
    PL_TRY(write_nodes(w, space, graph, &proto->node, &proto->n_node));
    pl_put_string(&proto->name, *graph->name ? graph->name : "graph");
    for (int i = 0; i < graph->input_count; i++) {
        append_info(w, (message_list){&proto->input, &proto->n_input},
                    info_on(w, graph->inputs[i]));
        if (graph->inputs[i]->initializer) append_initializer(w, proto, graph->inputs[i]);
    }
    for (int i = 0; i < graph->initializer_count; i++)
        append_initializer(w, proto, graph->initializers[i]);
    w->has_constants |= graph->initializer_count > 0;
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        pl_port port = graph->ports[i];
        port.name = space->outputs[i].name;
        append_info(w, (message_list){&proto->output, &proto->n_output}, port);
    }
    append_notes(w, (message_list){&proto->value_info, &proto->n_value_info}, space, graph);
    return pl_poll(w->env);
}

Pl__GraphProto *pl_write_graph(pl_writer *w, const pl_namespace *outer, const pl_graph *graph) {
    pl_namespace space = {.outer = outer};
    Pl__GraphProto *proto = pl_begin_message(w, &pl__graph_proto__descriptor, graph->extras);
    if (proto) fill_graph(w, &space, graph, proto);
    pl_map_free(&space.taken);
    return pl_failed(w->env) ? NULL : proto;
}

static plait_status write_parameters(pl_writer *w, const pl_function *function,
                                     Pl__FunctionProto *proto) {
    proto->attribute = pl_pointer_list(w, (size_t)function->attr_count);
    proto->attribute_proto = pl_pointer_list(w, (size_t)function->attr_count);
    for (int i = 0; i < function->attr_count && !pl_failed(w->env); i++) {
        const pl_attr *attr = &function->attrs[i];
        if (attr->kind == PL_ATTR_NONE)
            proto->attribute[proto->n_attribute++] = (char *)attr->name;
        else
            proto->attribute_proto[proto->n_attribute_proto++] = pl_write_attr(w, NULL, attr);
    }
    return pl_status(w->env);
}

static plait_status fill_function(pl_writer *w, pl_namespace *space, const pl_function *function,
                                  Pl__FunctionProto *proto) {
    const pl_graph *body = function->body;
    pl_put_string(&proto->name, function->name);
    pl_put_string(&proto->domain, function->domain);
    pl_put_string(&proto->overload, function->overload);
    proto->input = pl_pointer_list(w, proto->n_input = (size_t)body->input_count);
    proto->output = pl_pointer_list(w, proto->n_output = (size_t)pl_graph_output_count(body));
    PL_TRY(pl_name_edges(w, body, space));
    message_list notes = {&proto->value_info, &proto->n_value_info};
    for (size_t i = 0; i < proto->n_input; i++) {
        proto->input[i] = name_of(w, body->inputs[i]);
        append_note(w, notes, NULL, body->inputs[i]);
    }
    for (size_t i = 0; i < proto->n_output; i++)
        proto->output[i] = (char *)space->outputs[i].name;
    append_notes(w, notes, NULL, body);
    PL_TRY(write_parameters(w, function, proto));
    return write_nodes(w, space, body, &proto->node, &proto->n_node);
}

Pl__FunctionProto *pl_write_function(pl_writer *w, const pl_function *function) {
    pl_namespace space = {0};
    Pl__FunctionProto *proto =
        pl_begin_message(w, &pl__function_proto__descriptor, function->extras);
    if (proto) fill_function(w, &space, function, proto);
    pl_map_free(&space.taken);
    return pl_failed(w->env) ? NULL : proto;
}
