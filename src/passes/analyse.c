#include "passes/analyse.h"

#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/typing.h"
#include "passes/autodiff.h"
#include "passes/bind.h"
#include "passes/dead_ends.h"
#include "passes/verify.h"
#include "shape/symbols.h"

#include <string.h>

static plait_status analyse_copy(pl_env *env, pl_model *model, const pl_analysis_options *options) {
    model->keeps_fusions = options->keeps_fusions;
    PL_TRY(pl_inline_functions(env, model));
    PL_TRY(options->unbound == PL_UNBOUND_REFUSED ? pl_bind_model(env, model)
                                                  : pl_bind_leniently(env, model));
    PL_TRY(pl_bar_dead_ends(env, model, options));
    PL_TRY(pl_symbols_create(env, &model->symbols));
    PL_TRY(pl_type_sources(env, model, options));
    PL_TRY(pl_type_graph(env, model->graph));
    pl_conditions_finish(&(pl_algebra){env, model->symbols});
    PL_TRY(pl_end_pass(env, model, "inference"));
    pl_expand_gradient_operators(env, model);
    return pl_end_pass(env, model, "expanding Gradient operators");
}

plait_status pl_analyse(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                        pl_model **out_typed) {
    PL_TRY(pl_model_clone(env, model, out_typed));
    if (analyse_copy(env, *out_typed, options ? options : &(pl_analysis_options){0})) {
        pl_model_release(*out_typed);
        *out_typed = NULL;
    }
    return pl_status(env);
}

plait_status pl_declare_fixed_sizes(pl_env *env, const pl_model *typed, pl_model *model) {
    for (int i = 0; i < model->graph->input_count; i++) {
        pl_edge *input = model->graph->inputs[i];
        const pl_type *type = &typed->graph->inputs[i]->type;
        const pl_declared *old = input->declared;
        if (!old || !pl_type_is_ranked(type) || old->rank != type->rank) continue;
        for (int axis = 0; axis < old->rank; axis++)
            if (old->dims[axis].size < 0 && pl_dim_is_concrete(type->dims[axis]))
                PL_TRY(pl_declare_size(env, input, axis, type->dims[axis].n, NULL));
    }
    return PLAIT_OK;
}

plait_status pl_require_no_fault(pl_env *env, const pl_model *typed) {
    const pl_node *node = pl_graph_fault(typed->graph);
    if (!node) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_MODEL, "%s: %s", pl_node_label(node).text, node->fault);
}

const pl_declared *pl_edge_declaration(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next) {
        if (use->node != edge->graph->results) continue;
        const pl_declared *declared = edge->graph->ports[use - use->node->inputs].declared;
        if (declared && declared->kind != PL_TYPE_UNKNOWN) return declared;
    }
    return edge->declared;
}

static pl_edge *find_among(pl_edge *const *edges, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (edges[i] && strcmp(edges[i]->name, name) == 0) return edges[i];
    return NULL;
}

pl_edge *pl_find_edge(const pl_model *model, const char *name) {
    return pl_graph_find_edge(model->graph, name);
}

pl_edge *pl_graph_find_edge(const pl_graph *graph, const char *name) {
    if (!*name) return NULL;
    pl_edge *found = find_among(graph->inputs, graph->input_count, name);
    for (int i = 0; !found && i < pl_graph_output_count(graph); i++)
        if (strcmp(graph->ports[i].name, name) == 0) found = pl_graph_output(graph, i);
    if (!found) found = find_among(graph->initializers, graph->initializer_count, name);
    for (const pl_node *node = graph->first; !found && node; node = node->next)
        found = find_among(node->outputs, node->output_count, name);
    return found;
}
