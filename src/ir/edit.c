#include "ir/edit.h"

#include "base/memory.h"
#include "ir/store.h"
#include "shape/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Models */

plait_status pl_model_create(pl_env *env, pl_model **out_model) {
    pl_model *model = *out_model = pl_alloc_zeroed(env, 1, sizeof *model);
    if (!model) return pl_status(env);
    atomic_init(&model->references, 1);
    model->context = env->context;
    model->info = (pl_model_info){.producer_name = "",
                                  .producer_version = "",
                                  .domain = "",
                                  .doc = "",
                                  .graph_doc = "",
                                  .path = ""};
    model->graph = pl_graph_create(env, model, "");
    model->store = model->graph ? pl_store_create(env) : NULL;
    if (model->store) return PLAIT_OK;
    pl_model_release(model);
    *out_model = NULL;
    return pl_status(env);
}

pl_model *pl_model_retain(const pl_model *model) {
    pl_model *shared = (pl_model *)model;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void pl_model_release(pl_model *model) {
    while (model && atomic_fetch_sub(&model->references, 1) == 1) {
        pl_model *source = model->source;
        if (model->symbols) pl_symbols_destroy(model->symbols);
        pl_arena_free(&model->arena);
        pl_store_release(model->store);
        pl_free(model);
        model = source;
    }
}

static const char *keep_name(pl_env *env, pl_model *model, const char *name) {
    return name && *name ? pl_arena_string(env, &model->arena, name) : "";
}

plait_status pl_model_set_opset(pl_env *env, pl_model *model, const char *domain, int version) {
    for (int i = 0; i < model->opset_count; i++) {
        if (strcmp(model->opsets[i].domain, domain) != 0) continue;
        model->opsets[i].version = version;
        return PLAIT_OK;
    }
    /* Copied whole each time, so that the array need not have been grown here. */
    size_t count = (size_t)model->opset_count;
    pl_opset *opsets = pl_arena_alloc(env, &model->arena, count + 1, sizeof *opsets);
    if (!opsets || !(domain = keep_name(env, model, domain))) return pl_status(env);
    if (count > 0) memcpy(opsets, model->opsets, count * sizeof *opsets);
    opsets[model->opset_count++] = (pl_opset){domain, version};
    model->opsets = opsets;
    return PLAIT_OK;
}

plait_status pl_model_warn(pl_env *env, pl_model *model, const char *format, ...) {
    char message[sizeof env->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    const char *kept = keep_name(env, model, message);
    if (!kept) return pl_status(env);
    PL_TRY(pl_arena_grow(env, &model->arena, &model->warnings, (size_t)model->warning_count,
                         sizeof kept));
    model->warnings[model->warning_count++] = kept;
    return PLAIT_OK;
}

static void release_tensor(void *tensor) {
    pl_tensor_release(tensor);
}

static plait_status keep_tensor_at(pl_env *env, pl_model *model, const pl_tensor *tensor,
                                   pl_tensor *kept) {
    if (tensor->buffer && tensor->buffer->kind != PL_BUFFER_WORKSPACE)
        *kept = pl_tensor_share(tensor);
    else
        PL_TRY(pl_tensor_clone(env, NULL, tensor, kept));
    return pl_arena_defer(env, &model->arena, release_tensor, kept);
}

pl_tensor *pl_model_keep_tensor(pl_env *env, pl_model *model, const pl_tensor *tensor) {
    pl_tensor *kept = pl_arena_alloc(env, &model->arena, 1, sizeof *kept);
    return kept && keep_tensor_at(env, model, tensor, kept) == PLAIT_OK ? kept : NULL;
}

/* Values and their uses */

static pl_edge *create_edge(pl_env *env, pl_graph *graph, const char *name) {
    pl_model *model = graph->model;
    if (model->edge_count == INT_MAX) {
        pl_fail(env, PLAIT_LIMIT_EXCEEDED, "the model has too many values");
        return NULL;
    }
    pl_edge *edge = pl_arena_alloc(env, &model->arena, 1, sizeof *edge);
    if (!edge || !(edge->name = keep_name(env, model, name))) return NULL;
    edge->id = model->edge_count++;
    edge->graph = graph;
    edge->index = -1;
    edge->type.rank = PL_UNKNOWN_RANK;
    return edge;
}

static plait_status append_edge(pl_env *env, pl_model *model, pl_edge ***list, int *count,
                                pl_edge *edge) {
    PL_TRY(pl_arena_grow(env, &model->arena, list, (size_t)*count, sizeof(pl_edge *)));
    (*list)[(*count)++] = edge;
    return PLAIT_OK;
}

static void point_use(pl_use *use, pl_edge *edge) {
    if (use->edge) {
        *(use->previous ? &use->previous->next : &use->edge->uses) = use->next;
        if (use->next) use->next->previous = use->previous;
    }
    *use = (pl_use){edge, use->node, NULL, edge ? edge->uses : NULL};
    if (use->next) use->next->previous = use;
    if (edge) edge->uses = use;
}

void pl_edge_replace(pl_edge *old, pl_edge *replacement) {
    if (old == replacement) return;
    while (old->uses)
        point_use(old->uses, replacement);
    if (!*replacement->name) replacement->name = old->name;
}

void pl_edge_swap_producers(pl_edge *a, pl_edge *b) {
    pl_node *producer = a->producer;
    int index = a->index;
    a->producer = b->producer;
    a->index = b->index;
    b->producer = producer;
    b->index = index;
    a->producer->outputs[a->index] = a;
    b->producer->outputs[b->index] = b;
}

/* Graphs */

static pl_node *allocate_node(pl_env *env, pl_graph *graph) {
    pl_model *model = graph->model;
    if (model->node_count >= PL_MAX_NODES) {
        pl_fail(env, PLAIT_LIMIT_EXCEEDED, "the model has too many nodes: the limit is %d",
                PL_MAX_NODES);
        return NULL;
    }
    pl_node *node = pl_arena_alloc(env, &model->arena, 1, sizeof *node);
    if (!node) return NULL;
    node->name = node->op_type = node->overload = node->domain = "";
    node->id = model->node_count++;
    node->graph = graph;
    return node;
}

pl_graph *pl_graph_create(pl_env *env, pl_model *model, const char *name) {
    pl_graph *graph = pl_arena_alloc(env, &model->arena, 1, sizeof *graph);
    if (!graph) return NULL;
    graph->model = model;
    graph->name = keep_name(env, model, name);
    graph->results = allocate_node(env, graph);
    return graph->name && graph->results ? graph : NULL;
}

static plait_status append_input(pl_env *env, pl_edge *edge) {
    pl_graph *graph = edge->graph;
    PL_TRY(append_edge(env, graph->model, &graph->inputs, &graph->input_count, edge));
    edge->index = graph->input_count - 1;
    return PLAIT_OK;
}

pl_edge *pl_graph_add_input(pl_env *env, pl_graph *graph, const char *name) {
    pl_edge *edge = create_edge(env, graph, name);
    return edge && append_input(env, edge) == PLAIT_OK ? edge : NULL;
}

pl_edge *pl_graph_add_initializer(pl_env *env, pl_graph *graph, const char *name,
                                  const pl_tensor *tensor) {
    pl_edge *edge = create_edge(env, graph, name);
    if (!edge || !(edge->initializer = pl_model_keep_tensor(env, graph->model, tensor)) ||
        append_edge(env, graph->model, &graph->initializers, &graph->initializer_count, edge))
        return NULL;
    pl_type_of_tensor(edge->initializer, &edge->type);
    return edge;
}

plait_status pl_graph_promote_initializer(pl_env *env, pl_edge *edge) {
    pl_graph *graph = edge->graph;
    PL_TRY(append_input(env, edge));
    int kept = 0;
    for (int i = 0; i < graph->initializer_count; i++)
        if (graph->initializers[i] != edge) graph->initializers[kept++] = graph->initializers[i];
    graph->initializer_count = kept;
    edge->type.data = NULL;
    return PLAIT_OK;
}

plait_status pl_graph_demote_input(pl_env *env, pl_edge *edge) {
    pl_graph *graph = edge->graph;
    PL_TRY(append_edge(env, graph->model, &graph->initializers, &graph->initializer_count, edge));
    graph->input_count--;
    for (int i = edge->index; i < graph->input_count; i++) {
        graph->inputs[i] = graph->inputs[i + 1];
        graph->inputs[i]->index = i;
    }
    edge->index = -1;
    pl_type_of_tensor(edge->initializer, &edge->type);
    return PLAIT_OK;
}

void pl_graph_prune_initializers(pl_graph *graph) {
    int kept = 0;
    for (int i = 0; i < graph->initializer_count; i++) {
        pl_edge *edge = graph->initializers[i];
        if (edge->uses)
            graph->initializers[kept++] = edge;
        else
            pl_tensor_release(edge->initializer);
    }
    graph->initializer_count = kept;
}

plait_status pl_declare_size(pl_env *env, pl_edge *edge, int axis, int64_t size, const char *name) {
    pl_arena *arena = &edge->graph->model->arena;
    const pl_declared *old = edge->declared;
    pl_declared *declared = pl_arena_copy(env, arena, old, 1, sizeof *old);
    pl_declared_dim *dims = pl_arena_copy(env, arena, old->dims, (size_t)old->rank, sizeof *dims);
    if (!declared || !dims) return pl_status(env);
    dims[axis].size = size;
    dims[axis].name = name;
    declared->dims = dims;
    edge->declared = declared;
    return PLAIT_OK;
}

plait_status pl_graph_add_output(pl_env *env, pl_graph *graph, pl_edge *edge, const char *name) {
    int index = pl_graph_output_count(graph);
    PL_TRY(pl_arena_grow(env, &graph->model->arena, &graph->ports, (size_t)index, sizeof(pl_port)));
    graph->ports[index] = (pl_port){keep_name(env, graph->model, name)};
    if (!graph->ports[index].name) return pl_status(env);
    return pl_node_set_input(env, graph->results, index, edge);
}

void pl_graph_truncate_outputs(pl_graph *graph, int count) {
    pl_node *results = graph->results;
    while (results->input_count > count)
        point_use(&results->inputs[--results->input_count], NULL);
}

/* Nodes */

static void link_node(pl_node *node, pl_node *before) {
    pl_graph *graph = node->graph;
    node->next = before;
    node->previous = before ? before->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(before ? &before->previous : &graph->last) = node;
}

/* The node keeps its own links, so that a walk can step on from it. */
static void unlink_node(const pl_node *node) {
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
}

pl_node *pl_node_create(pl_env *env, pl_graph *graph, pl_node *before, const char *domain,
                        const char *op_type, int opset) {
    pl_node *node = allocate_node(env, graph);
    if (!node) return NULL;
    node->domain = keep_name(env, graph->model, domain);
    node->op_type = keep_name(env, graph->model, op_type);
    if (!node->domain || !node->op_type) return NULL;
    node->opset = opset;
    link_node(node, before == graph->results ? NULL : before);
    return node;
}

void pl_node_move(pl_node *node, pl_node *before) {
    if (node == before) return;
    unlink_node(node);
    link_node(node, before == node->graph->results ? NULL : before);
}

static void withdraw_uses(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        /* The input stays readable, though it is no longer a use. */
        pl_edge *edge = node->inputs[i].edge;
        point_use(&node->inputs[i], NULL);
        node->inputs[i].edge = edge;
    }
    pl_graph *inner;
    for (int i = 0; (inner = pl_node_subgraph(node, i)); i++) {
        if (inner->owner != node) continue; /* Another node has taken it over. */
        for (const pl_node *at = inner->first; at; at = at->next)
            withdraw_uses(at);
        withdraw_uses(inner->results);
    }
}

void pl_node_remove(pl_node *node) {
    if (!node->graph) return;
    withdraw_uses(node);
    unlink_node(node);
    node->graph = NULL;
}

static bool is_unused(const pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses) return false;
    return true;
}

/* Backwards, so that a node is reached after all its users, those in subgraphs included. */
void pl_graph_remove_dead(pl_graph *graph) {
    for (pl_node *node = graph->last; node; node = node->previous) {
        if (is_unused(node)) {
            pl_node_remove(node);
            continue;
        }
        pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            pl_graph_remove_dead(inner);
    }
    pl_graph_prune_initializers(graph);
}

static plait_status reserve_inputs(pl_env *env, pl_node *node, int count) {
    if (count <= node->input_capacity) return PLAIT_OK;
    int capacity = (int)pl_clamp(2 * (int64_t)node->input_capacity, pl_max(count, 2), INT_MAX);
    pl_use *uses = pl_arena_alloc(env, &node->graph->model->arena, (size_t)capacity, sizeof *uses);
    if (!uses) return pl_status(env);
    for (int i = 0; i < capacity; i++)
        uses[i].node = node;
    for (int i = 0; i < node->input_count; i++) {
        point_use(&uses[i], node->inputs[i].edge);
        point_use(&node->inputs[i], NULL);
    }
    node->inputs = uses;
    node->input_capacity = capacity;
    return PLAIT_OK;
}

plait_status pl_node_set_input(pl_env *env, pl_node *node, int index, pl_edge *edge) {
    PL_TRY(reserve_inputs(env, node, index + 1));
    if (index >= node->input_count) node->input_count = index + 1;
    point_use(&node->inputs[index], edge);
    return PLAIT_OK;
}

pl_edge *pl_node_add_output(pl_env *env, pl_node *node, const char *name) {
    pl_edge *edge = create_edge(env, node->graph, name);
    if (!edge || append_edge(env, node->graph->model, &node->outputs, &node->output_count, edge))
        return NULL;
    edge->producer = node;
    edge->index = node->output_count - 1;
    return edge;
}

plait_status pl_node_skip_output(pl_env *env, pl_node *node) {
    return append_edge(env, node->graph->model, &node->outputs, &node->output_count, NULL);
}

void pl_edge_make_absent(pl_edge *edge) {
    edge->producer->outputs[edge->index] = NULL;
}

/* Attributes */

static bool keep_text(pl_env *env, pl_arena *arena, plait_string *text) {
    return (text->data = pl_arena_text(env, arena, text->data, text->size)) != NULL;
}

static bool keep_strings(pl_env *env, pl_arena *arena, pl_attr *attr) {
    plait_string *strings =
        pl_arena_copy(env, arena, attr->strings, (size_t)attr->count, sizeof *strings);
    for (int64_t i = 0; strings && i < attr->count; i++)
        if (!keep_text(env, arena, &strings[i])) return false;
    return (attr->strings = strings) != NULL;
}

static bool keep_tensors(pl_env *env, pl_model *model, pl_attr *attr) {
    pl_tensor *tensors = pl_arena_alloc(env, &model->arena, (size_t)attr->count, sizeof *tensors);
    for (int64_t i = 0; tensors && i < attr->count; i++)
        if (keep_tensor_at(env, model, &attr->tensors[i], &tensors[i])) return false;
    return (attr->tensors = tensors) != NULL;
}

/* Points `attr` at the model's own copy of what it borrows. */
static bool keep_payload(pl_env *env, pl_model *model, pl_attr *attr) {
    pl_arena *arena = &model->arena;
    size_t count = (size_t)attr->count;
    switch (attr->kind) {
    case PL_ATTR_STRING: return keep_text(env, arena, &attr->s);
    case PL_ATTR_STRINGS: return keep_strings(env, arena, attr);
    case PL_ATTR_TENSOR:
    case PL_ATTR_TENSORS: return keep_tensors(env, model, attr);
    case PL_ATTR_FLOATS:
        return (attr->floats = pl_arena_copy(env, arena, attr->floats, count, sizeof(float)));
    case PL_ATTR_INTS:
        return (attr->ints = pl_arena_copy(env, arena, attr->ints, count, sizeof(int64_t)));
    case PL_ATTR_GRAPH:
    case PL_ATTR_GRAPHS:
        return (attr->graphs = pl_arena_copy(env, arena, attr->graphs, count, sizeof(pl_graph *)));
    case PL_ATTR_TYPE:
    case PL_ATTR_TYPES:
        return (attr->types = pl_arena_copy(env, arena, attr->types, count, sizeof(pl_declared)));
    default: return true;
    }
}

plait_status pl_model_keep_attr(pl_env *env, pl_model *model, pl_attr *attr) {
    bool kept = (attr->name = keep_name(env, model, attr->name)) != NULL;
    if (kept && attr->reference) {
        attr->count = 0;
        kept = (attr->reference = keep_name(env, model, attr->reference)) != NULL;
    }
    return kept && keep_payload(env, model, attr) ? PLAIT_OK : pl_status(env);
}

plait_status pl_node_set_attr(pl_env *env, pl_node *node, pl_attr attr) {
    pl_model *model = node->graph->model;
    PL_TRY(pl_model_keep_attr(env, model, &attr));
    pl_attr *slot = (pl_attr *)pl_attr_find(node, attr.name);
    if (!slot) {
        PL_TRY(
            pl_arena_grow(env, &model->arena, &node->attrs, (size_t)node->attr_count, sizeof attr));
        slot = &node->attrs[node->attr_count++];
    }
    *slot = attr;
    for (int64_t i = 0; i < pl_attr_graph_count(&attr); i++)
        attr.graphs[i]->owner = node;
    return PLAIT_OK;
}

void pl_node_remove_attr(pl_node *node, const char *name) {
    pl_attr *slot = (pl_attr *)pl_attr_find(node, name);
    if (!slot) return;
    node->attr_count--;
    memmove(slot, slot + 1, (size_t)(node->attrs + node->attr_count - slot) * sizeof *slot);
}
