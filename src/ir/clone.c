#include "ir/clone.h"

#include "base/mapping.h"
#include "ir/edit.h"
#include "ir/store.h"

plait_status pl_cloner_bind(pl_cloner *cloner, const pl_edge *original, pl_edge *copy) {
    return pl_map_store(cloner->env, &cloner->copies, &original->id, sizeof original->id, copy);
}

pl_edge *pl_cloner_find(const pl_cloner *cloner, pl_edge *original) {
    pl_edge *copy =
        original ? pl_map_find(&cloner->copies, &original->id, sizeof original->id) : NULL;
    return copy ? copy : original;
}

void pl_cloner_free(pl_cloner *cloner) {
    pl_map_free(&cloner->copies);
}

/* Fills in a new, nameless value, which is NULL if making it failed. */
static plait_status finish_edge(pl_cloner *cloner, const pl_edge *original, pl_edge *copy) {
    if (!copy) return pl_status(cloner->env);
    copy->name = original->name;
    copy->declared = original->declared;
    copy->extras = original->extras;
    copy->initializer_extras = original->initializer_extras;
    /* Types belong to one model's symbols, and a constant's points at its own elements. */
    if (copy->graph->model == original->graph->model && !copy->initializer)
        copy->type = original->type;
    return pl_cloner_bind(cloner, original, copy);
}

static plait_status clone_attr(pl_cloner *cloner, pl_attr attr, pl_node *node) {
    pl_model *model = node->graph->model;
    int64_t count = pl_attr_graph_count(&attr);
    if (count > 0) {
        pl_graph **graphs =
            pl_arena_alloc(cloner->env, &model->arena, (size_t)count, sizeof(pl_graph *));
        if (!graphs) return pl_status(cloner->env);
        for (int64_t i = 0; i < count; i++) {
            graphs[i] = pl_clone_graph(cloner, attr.graphs[i], model);
            if (!graphs[i]) return pl_status(cloner->env);
            graphs[i]->owner = node;
        }
        attr.graphs = graphs;
    }
    PL_TRY(pl_arena_grow(cloner->env, &model->arena, &node->attrs, (size_t)node->attr_count,
                         sizeof attr));
    node->attrs[node->attr_count++] = attr;
    return PLAIT_OK;
}

static plait_status fill_node(pl_cloner *cloner, const pl_node *node, pl_node *copy) {
    pl_env *env = cloner->env;
    /* The last input goes first, so that the slots are allocated once. */
    for (int i = node->input_count - 1; i >= 0; i--)
        PL_TRY(pl_node_set_input(env, copy, i, pl_cloner_find(cloner, pl_input(node, i))));
    for (int i = 0; i < node->attr_count; i++)
        PL_TRY(clone_attr(cloner, node->attrs[i], copy));
    for (int i = 0; i < node->output_count; i++)
        PL_TRY(node->outputs[i]
                   ? finish_edge(cloner, node->outputs[i], pl_node_add_output(env, copy, ""))
                   : pl_node_skip_output(env, copy));
    return PLAIT_OK;
}

pl_node *pl_clone_node(pl_cloner *cloner, const pl_node *node, pl_graph *graph, pl_node *before) {
    pl_node *copy = pl_node_create(cloner->env, graph, before, "", "", node->opset);
    if (!copy) return NULL;
    copy->name = node->name;
    copy->op_type = node->op_type;
    copy->overload = node->overload;
    copy->domain = node->domain;
    copy->extras = node->extras;
    copy->origin = node->origin;
    if (!node->graph || node->graph->model == graph->model) {
        copy->op = node->op;
        copy->schema = node->schema;
        copy->fault = node->fault;
        copy->is_opaque = node->is_opaque;
    }
    return fill_node(cloner, node, copy) == PLAIT_OK ? copy : NULL;
}

plait_status pl_clone_body(pl_cloner *cloner, const pl_graph *from, pl_graph *graph,
                           pl_node *before) {
    for (int i = 0, count = from->initializer_count; i < count; i++) {
        const pl_edge *original = from->initializers[i];
        PL_TRY(
            finish_edge(cloner, original,
                        pl_graph_add_initializer(cloner->env, graph, "", original->initializer)));
    }
    const pl_node *last = from->last; /* The copies may be going into `from` itself. */
    for (const pl_node *node = from->first; node; node = node == last ? NULL : node->next)
        if (!pl_clone_node(cloner, node, graph, before)) return pl_status(cloner->env);
    return PLAIT_OK;
}

static plait_status fill_graph(pl_cloner *cloner, const pl_graph *from, pl_graph *graph) {
    pl_env *env = cloner->env;
    graph->name = from->name;
    graph->extras = from->extras;
    for (int i = 0; i < from->input_count; i++) {
        const pl_edge *original = from->inputs[i];
        pl_edge *input = pl_graph_add_input(env, graph, "");
        PL_TRY(finish_edge(cloner, original, input));
        if (original->initializer &&
            !(input->initializer = pl_model_keep_tensor(env, graph->model, original->initializer)))
            return pl_status(env);
    }
    PL_TRY(pl_clone_body(cloner, from, graph, NULL));
    for (int i = 0; i < pl_graph_output_count(from); i++) {
        PL_TRY(
            pl_graph_add_output(env, graph, pl_cloner_find(cloner, pl_graph_output(from, i)), ""));
        graph->ports[i] = from->ports[i];
    }
    return PLAIT_OK;
}

pl_graph *pl_clone_graph(pl_cloner *cloner, const pl_graph *from, pl_model *model) {
    pl_graph *graph = pl_graph_create(cloner->env, model, "");
    return graph && fill_graph(cloner, from, graph) == PLAIT_OK ? graph : NULL;
}

static plait_status fill_model(pl_cloner *cloner, const pl_model *from, pl_model *model) {
    pl_env *env = cloner->env;
    /* Every job starts from a copy, so none starts on weights that have been overwritten. */
    PL_TRY(pl_mappings_verify(env, from->info.mappings));
    model->source = pl_model_retain(from);
    pl_store_release(model->store);
    model->store = pl_store_retain(from->store);
    model->info = from->info;
    model->extras = from->extras;
    model->user_ops = from->user_ops;
    model->opsets = pl_arena_copy(env, &model->arena, from->opsets, (size_t)from->opset_count,
                                  sizeof(pl_opset));
    model->functions = pl_arena_copy(env, &model->arena, from->functions,
                                     (size_t)from->function_count, sizeof(pl_function));
    if (!model->opsets || !model->functions) return pl_status(env);
    model->opset_count = from->opset_count;
    model->function_count = from->function_count;
    for (int i = 0; i < from->warning_count; i++)
        PL_TRY(pl_model_warn(env, model, "%s", from->warnings[i]));
    for (int i = 0; i < from->function_count; i++) {
        model->functions[i].body = pl_clone_graph(cloner, from->functions[i].body, model);
        if (!model->functions[i].body) return pl_status(env);
    }
    return fill_graph(cloner, from->graph, model->graph);
}

plait_status pl_model_clone(pl_env *env, const pl_model *model, pl_model **out_model) {
    PL_TRY(pl_model_create(env, out_model));
    pl_cloner cloner = {.env = env};
    plait_status status = fill_model(&cloner, model, *out_model);
    pl_cloner_free(&cloner);
    if (status != PLAIT_OK) {
        pl_model_release(*out_model);
        *out_model = NULL;
    }
    return status;
}
