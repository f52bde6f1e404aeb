#include "passes/cut.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/typing.h"
#include "passes/names.h"
#include "passes/verify.h"

typedef struct cutter {
    pl_env *env;
    pl_model *model;        /* A copy of the source, which becomes the part. */
    const pl_model *typed;  /* The whole source. */
    pl_map edges, inferred; /* The values of those two, by name. */
    pl_map starts, ends;    /* The new inputs and outputs, by name. */
    pl_value_names from;
} cutter;

/* Declaring */

static bool is_declarable(const pl_type *type) {
    return type->kind != PL_TYPE_UNKNOWN && (type->kind != PL_TYPE_TENSOR || type->dtype);
}

/* The inferred type of the value called `name`, or `old` where that says more. */
static const pl_declared *declare(cutter *c, const char *name, const pl_declared *old) {
    const pl_edge *edge = pl_map_get(&c->inferred, name);
    if (!edge || !is_declarable(&edge->type)) return old;
    if (edge->type.kind == PL_TYPE_TENSOR && edge->type.rank < 0 && old) return old;
    return pl_declare(c->env, &c->model->arena, &edge->type);
}

static plait_status declare_inner_values(cutter *c) {
    for (const pl_node *node = c->model->graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++) {
            pl_edge *edge = node->outputs[i];
            if (edge) edge->declared = declare(c, edge->name, edge->declared);
        }
    return pl_status(c->env);
}

static plait_status fail_on_missing_type(cutter *c, const char *name) {
    pl_fail(c->env, PLAIT_INVALID_MODEL, "the type of '%s' is neither declared nor inferred", name);
    const pl_node *fault = pl_graph_fault(c->typed->graph);
    if (fault) pl_error_append(c->env, "; %s: %s", pl_node_label(fault).text, fault->fault);
    return pl_status(c->env);
}

/* The ends */

static pl_edge *find(cutter *c, const char *name) {
    pl_edge *edge = name ? pl_map_get(&c->edges, name) : NULL;
    if (!edge) pl_fail_on_unknown_value(c->env, c->model->graph, name ? name : "");
    return edge;
}

/* Has an input stand for the value called `name`. */
static plait_status start_at(cutter *c, const char *name) {
    pl_edge *edge = find(c, name);
    if (!edge || pl_map_get(&c->starts, name)) return pl_status(c->env);
    if (pl_edge_is_input(edge)) return pl_map_put(c->env, &c->starts, name, edge);
    pl_edge *input = pl_graph_add_input(c->env, c->model->graph, name);
    if (!input) return pl_status(c->env);
    input->declared = declare(c, name, pl_edge_declaration(edge));
    if (!input->declared) return fail_on_missing_type(c, name);
    pl_edge_replace(edge, input);
    edge->name = ""; /* Its node may stay, for its other outputs. */
    PL_TRY(pl_map_put(c->env, &c->edges, name, input));
    return pl_map_put(c->env, &c->starts, name, input);
}

static plait_status end_at(cutter *c, pl_graph *part, const pl_cloner *copies, const char *name) {
    pl_edge *edge = pl_map_get(&c->edges, name);
    if (pl_map_get(&c->ends, name)) return PLAIT_OK;
    PL_TRY(pl_map_put(c->env, &c->ends, name, edge));
    PL_TRY(pl_graph_add_output(c->env, part, pl_cloner_find(copies, edge), name));
    pl_port *port = &part->ports[pl_graph_output_count(part) - 1];
    port->declared = declare(c, name, pl_edge_declaration(edge));
    if (port->declared) return PLAIT_OK;
    return pl_model_warn(c->env, c->model, "the type of '%s' is neither declared nor inferred",
                         name);
}

/* Marks, by id, the values that depend on a new input. */
static plait_status mark_dependents(cutter *c, bool *depends) {
    for (size_t i = 0; i < c->from.count; i++)
        depends[((const pl_edge *)pl_map_get(&c->starts, c->from.items[i]))->id] = true;
    for (const pl_node *node = c->model->graph->first; node; node = node->next) {
        pl_edges captures;
        PL_TRY(pl_node_captures(c->env, node, &captures));
        bool is_reached = false;
        for (int i = 0; i < node->input_count; i++)
            is_reached |= pl_input(node, i) && depends[pl_input(node, i)->id];
        for (int i = 0; i < captures.count; i++)
            is_reached |= depends[captures.items[i]->id];
        pl_free(captures.items);
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) depends[node->outputs[i]->id] = is_reached;
    }
    return PLAIT_OK;
}

/* The names of the part's outputs, in `out_names`, which has room for them. Returns how many. */
static size_t choose_ends(cutter *c, pl_value_names to, const bool *depends,
                          const char **out_names) {
    const pl_graph *graph = c->model->graph;
    size_t count = 0;
    bool is_connected = c->from.count == 0;
    for (; count < to.count && !pl_failed(c->env); count++) {
        const pl_edge *edge = find(c, out_names[count] = to.items[count]);
        is_connected |= edge && depends[edge->id];
    }
    for (int i = 0; to.count == 0 && i < pl_graph_output_count(graph); i++)
        if (depends[pl_graph_output(graph, i)->id]) out_names[count++] = graph->ports[i].name;
    if (to.count ? !is_connected : count == 0)
        pl_fail(c->env, PLAIT_INVALID_ARGUMENT, "nothing lies between: %s%s%s depends on '%s'%s",
                to.count == 1 ? "no part of '" : "no output", to.count == 1 ? to.items[0] : "",
                to.count == 1 ? "'" : "", c->from.items[0],
                c->from.count > 1 ? " or the other starts" : "");
    return count;
}

/* The part */

static plait_status copy_input(pl_cloner *copies, pl_graph *part, pl_edge *input) {
    if (pl_cloner_find(copies, input) != input) return PLAIT_OK;
    pl_edge *copy = pl_graph_add_input(copies->env, part, input->name);
    if (!copy) return pl_status(copies->env);
    copy->declared = input->declared;
    copy->extras = input->extras;
    copy->initializer = input->initializer;
    copy->initializer_extras = input->initializer_extras;
    return pl_cloner_bind(copies, input, copy);
}

/* The new inputs come first, and then those of the model's own that are still needed. */
static plait_status copy_inputs(cutter *c, pl_cloner *copies, pl_graph *part) {
    const pl_graph *graph = c->model->graph;
    for (size_t i = 0; i < c->from.count; i++) {
        pl_edge *input = pl_map_get(&c->starts, c->from.items[i]);
        if (!input->uses && pl_cloner_find(copies, input) == input)
            PL_TRY(pl_model_warn(c->env, c->model, "no output depends on '%s'", input->name));
        PL_TRY(copy_input(copies, part, input));
    }
    for (int i = 0; i < graph->input_count; i++) {
        pl_edge *input = graph->inputs[i];
        if (!input->uses || pl_map_get(&c->starts, input->name)) continue;
        if (c->from.count > 0 && !input->initializer)
            PL_TRY(pl_model_warn(c->env, c->model, "the part still needs the input '%s'",
                                 input->name));
        PL_TRY(copy_input(copies, part, input));
    }
    return PLAIT_OK;
}

/* Drops what the ends do not need, and copies the rest into a graph with its inputs in order. */
static plait_status rebuild(cutter *c, pl_cloner *copies, pl_value_names ends) {
    pl_graph *graph = c->model->graph, *part = pl_graph_create(c->env, c->model, graph->name);
    if (!part) return pl_status(c->env);
    for (size_t i = 0; i < ends.count; i++) {
        pl_edge *edge = pl_map_get(&c->edges, ends.items[i]);
        edge->declared = pl_edge_declaration(edge);
    }
    pl_graph_truncate_outputs(graph, 0);
    for (size_t i = 0; i < ends.count; i++)
        PL_TRY(pl_graph_add_output(c->env, graph, pl_map_get(&c->edges, ends.items[i]), ""));
    pl_graph_remove_dead(graph);
    part->extras = graph->extras;
    PL_TRY(copy_inputs(c, copies, part));
    PL_TRY(pl_clone_body(copies, graph, part, NULL));
    for (size_t i = 0; i < ends.count; i++)
        PL_TRY(end_at(c, part, copies, ends.items[i]));
    c->model->graph = part;
    return PLAIT_OK;
}

static plait_status keep_between(cutter *c, pl_value_names to) {
    bool *depends = pl_alloc_zeroed(c->env, (size_t)c->model->edge_count, sizeof *depends);
    const char **ends =
        pl_alloc(c->env, to.count + (size_t)pl_graph_output_count(c->model->graph), sizeof *ends);
    pl_cloner copies = {.env = c->env};
    if (depends && ends && mark_dependents(c, depends) == PLAIT_OK) {
        size_t count = choose_ends(c, to, depends, ends);
        if (!pl_failed(c->env)) rebuild(c, &copies, (pl_value_names){ends, count});
    }
    pl_cloner_free(&copies);
    pl_free(depends);
    pl_free(ends);
    return pl_status(c->env);
}

static plait_status cut(cutter *c, pl_value_names to) {
    c->model->warning_count = 0;
    PL_TRY(pl_declare_fixed_sizes(c->env, c->typed, c->model));
    PL_TRY(pl_index_edges(c->env, c->model->graph, &c->edges));
    PL_TRY(pl_index_edges(c->env, c->typed->graph, &c->inferred));
    for (size_t i = 0; i < c->from.count; i++)
        PL_TRY(start_at(c, c->from.items[i]));
    PL_TRY(keep_between(c, to));
    PL_TRY(declare_inner_values(c));
    return pl_verify_structure(c->env, c->model);
}

plait_status pl_cut(pl_env *env, const pl_model *model, pl_value_names from, pl_value_names to,
                    const pl_analysis_options *options, pl_model **out_model) {
    *out_model = NULL;
    if (from.count + to.count == 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "no value is named to cut at");
    pl_model *typed;
    pl_analysis_options lenient = *options;
    lenient.unbound = PL_UNBOUND_DECLARED;
    PL_TRY(pl_analyse(env, model, &lenient, &typed));
    cutter c = {env, .typed = typed, .from = from};
    if (pl_model_clone(env, model, &c.model) == PLAIT_OK && cut(&c, to) == PLAIT_OK)
        *out_model = pl_model_retain(c.model);
    if (c.model) pl_model_release(c.model);
    pl_map_free(&c.edges);
    pl_map_free(&c.inferred);
    pl_map_free(&c.starts);
    pl_map_free(&c.ends);
    pl_model_release(typed);
    return pl_status(env);
}
