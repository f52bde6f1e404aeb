/* Writing the inferred types into a copy of the model. */
#include "ir/clone.h"
#include "ir/edit.h"
#include "passes/check.h"

static const pl_declared *declare(pl_env *env, const pl_report *report, pl_model *model,
                                  const char *name) {
    const pl_type *type = pl_report_type(report, name);
    bool known = type && type->kind != PL_TYPE_UNKNOWN && (type->dtype || type->element);
    return known ? pl_declare(env, &model->arena, type) : NULL;
}

/* An output must have a rank, so where inference has none the declared one stays, without sizes. */
static const pl_declared *declare_output(pl_env *env, const pl_report *report, pl_model *model,
                                         const pl_port *port) {
    const pl_declared *inferred = declare(env, report, model, port->name), *old = port->declared;
    if (!old || old->kind != PL_TYPE_TENSOR || old->rank > PLAIT_MAX_RANK)
        return inferred ? inferred : old;
    if (inferred && (inferred->kind != PL_TYPE_TENSOR || inferred->rank >= 0)) return inferred;
    pl_algebra algebra = {env, NULL};
    pl_type type = pl_type_tensor(inferred ? inferred->dtype : old->dtype, 0, NULL);
    for (type.rank = pl_min(old->rank, 0) < 0 ? PL_UNKNOWN_RANK : 0; type.rank < old->rank;
         type.rank++)
        type.dims[type.rank] = pl_dim_unknown(&algebra);
    return pl_declare(env, &model->arena, &type);
}

/* The types hold only at the known inputs' values, so those can no longer be fed. */
static plait_status make_known_inputs_constant(pl_env *env, const pl_report *report,
                                               pl_model *model) {
    for (int i = 0; i < report->known_count; i++) {
        pl_edge *input = pl_find_edge(model, report->known[i]->name);
        if (!pl_edge_is_input(input)) continue;
        input->initializer = pl_model_keep_tensor(env, model, pl_constant(report->known[i]));
        if (input->initializer && model->info.ir_version >= 4) pl_graph_demote_input(env, input);
        PL_TRY(pl_status(env));
    }
    return PLAIT_OK;
}

plait_status pl_report_annotate(pl_env *env, const pl_report *report, pl_model **out_model) {
    PL_TRY(pl_model_clone(env, report->source, out_model));
    pl_graph *graph = (*out_model)->graph;
    for (pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                node->outputs[i]->declared =
                    declare(env, report, *out_model, node->outputs[i]->name);
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        graph->ports[i].declared = declare_output(env, report, *out_model, &graph->ports[i]);
    if (report->typed) pl_declare_fixed_sizes(env, report->typed, *out_model);
    if (!pl_failed(env)) make_known_inputs_constant(env, report, *out_model);
    if (pl_failed(env)) {
        pl_model_release(*out_model);
        *out_model = NULL;
    }
    return pl_status(env);
}
