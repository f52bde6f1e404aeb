#include "passes/check/parts.h"

#include "ir/edit.h"
#include "passes/dead_ends.h"
#include "shape/symbols.h"

#include <stdio.h>

pl_finding *pl_add_finding(pl_env *env, pl_report *report, pl_findings *findings, const char *node,
                           const char *format, ...) {
    char message[2 * sizeof env->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    pl_finding finding = {node, pl_arena_string(env, &report->arena, message)};
    if (!finding.message || pl_arena_grow(env, &report->arena, &findings->items,
                                          (size_t)findings->count, sizeof finding))
        return NULL;
    findings->items[findings->count] = finding;
    return &findings->items[findings->count++];
}

const char *pl_enclosing_name(const pl_node *node) {
    if (!node->graph->owner) return NULL;
    while (node->graph->owner)
        node = node->graph->owner;
    return pl_node_name(node);
}

/* Values */

void pl_simplify_edge(pl_algebra *algebra, pl_edge *edge) {
    pl_type *type = &edge->type;
    for (int axis = 0; type->kind == PL_TYPE_TENSOR && axis < type->rank; axis++)
        type->dims[axis] = pl_dim_simplify(algebra, type->dims[axis]);
}

static void index_values(pl_env *env, pl_report *report, pl_edge *const *edges, int count) {
    pl_algebra algebra = {env, report->typed->symbols};
    for (int i = 0; i < count; i++) {
        if (!edges[i]) continue;
        if (!pl_edge_is_input(edges[i])) pl_simplify_edge(&algebra, edges[i]);
        if (*edges[i]->name && !pl_map_get(&report->values, edges[i]->name))
            pl_map_put(env, &report->values, edges[i]->name, edges[i]);
    }
}

static plait_status index_graph(pl_env *env, pl_report *report) {
    const pl_graph *graph = report->typed->graph;
    index_values(env, report, graph->inputs, graph->input_count);
    index_values(env, report, graph->initializers, graph->initializer_count);
    for (const pl_node *node = graph->first; node && !pl_failed(env); node = node->next)
        index_values(env, report, node->outputs, node->output_count);
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        pl_map_put(env, &report->values, graph->ports[i].name, pl_graph_output(graph, i));
    return pl_status(env);
}

const pl_type *pl_report_type(const pl_report *report, const char *name) {
    const pl_edge *edge = pl_map_get(&report->values, name);
    return edge ? &edge->type : NULL;
}

static plait_status list_known_inputs(pl_env *env, pl_report *report,
                                      const pl_analysis_options *options) {
    report->known =
        pl_arena_alloc(env, &report->arena, (size_t)options->known_count, sizeof(const pl_edge *));
    for (int i = 0; report->known && i < options->known_count; i++)
        report->known[report->known_count++] = pl_find_edge(report->typed, options->known[i].name);
    return pl_status(env);
}

/* The whole */

static plait_status report_refusal(pl_env *env, pl_report *report) {
    /* A size that the caller named wrongly is not the model's fault. */
    if (!pl_error_is_recoverable(env) || pl_status(env) == PLAIT_INVALID_DATA)
        return pl_status(env);
    plait_error error = env->error;
    pl_error_recover(env);
    pl_add_finding(env, report, &report->errors, "", "%s", error.message);
    return pl_status(env);
}

/* These concern only the sizes in the contract's ranges. */
static plait_status check_within_ranges(pl_env *env, pl_report *report,
                                        const pl_contract *contract) {
    pl_symbols *symbols = report->typed->symbols;
    int conditions = pl_condition_count(symbols);
    if (report->spans) pl_suppose_spans(&(pl_algebra){env, symbols}, report->spans);
    pl_warn_of_positions(env, report);
    for (int i = 0; i < contract->shape_count && !pl_failed(env); i++)
        pl_check_expected_shape(env, report, contract->shapes[i]);
    pl_conditions_rewind(symbols, conditions);
    return pl_status(env);
}

static plait_status enforce(pl_env *env, pl_report *report, const pl_contract *contract) {
    PL_TRY(check_within_ranges(env, report, contract));
    for (int i = 0; i < contract->independent_count; i++)
        PL_TRY(pl_check_independence(env, report, contract->independent[i]));
    /* What loading warned of counts too, so the report has to show it. */
    for (int i = 0; contract->is_strict && i < report->source->warning_count; i++)
        pl_add_finding(env, report, &report->warnings, "", "%s", report->source->warnings[i]);
    return pl_status(env);
}

plait_status pl_check_contract(pl_env *env, const pl_model *model,
                               const pl_analysis_options *options, const pl_contract *contract,
                               pl_report *out_report) {
    pl_report *report = out_report;
    *report = (pl_report){.source = pl_model_retain(model), .is_strict = contract->is_strict};
    if (pl_analyse_past_dead_ends(env, model, options, &report->typed))
        return report_refusal(env, report);
    /* Only a reader gains by this, and it can take far longer than compiling does. */
    pl_algebra algebra = {env, report->typed->symbols};
    if (pl_conditions_untangle(&algebra, 0)) pl_conditions_finish(&algebra);
    bool is_trusting = options->unbound == PL_UNBOUND_DECLARED;
    report->legend.symbols = report->typed->symbols;
    PL_TRY(list_known_inputs(env, report, options));
    PL_TRY(pl_read_ranges(env, report, contract));
    PL_TRY(pl_report_opaque_nodes(env, report, is_trusting ? &report->warnings : &report->errors));
    PL_TRY(pl_warn_of_mixing(env, report));
    PL_TRY(pl_report_graphs(env, report));
    for (int i = 0; i < report->errors.count; i++)
        report->cannot_run |= report->errors.items[i].fails_at.count == 0;
    PL_TRY(pl_report_frozen_sizes(env, report));
    PL_TRY(index_graph(env, report));
    PL_TRY(pl_list_unknowns(env, report));
    PL_TRY(pl_find_peak_memory(env, report));
    PL_TRY(pl_warn_of_stale_types(env, report));
    return enforce(env, report, contract);
}

plait_status pl_check(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                      pl_report *out_report) {
    return pl_check_contract(env, model, options, &(pl_contract){0}, out_report);
}

bool pl_report_passes(const pl_report *report) {
    return report->errors.count == 0 && !(report->is_strict && report->warnings.count > 0);
}

void pl_report_free(pl_report *report) {
    pl_map_free(&report->values);
    pl_map_free(&report->listed_if);
    pl_legend_free(&report->legend);
    pl_arena_free(&report->arena);
    if (report->typed) pl_model_release(report->typed);
    if (report->source) pl_model_release(report->source);
    *report = (pl_report){0};
}
