#include "passes/check.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "shape/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Tracing sizes takes time, and nobody reads further than this. */
enum { MOST_EXPLAINED_ERRORS = 100 };

plait_status pl_add_finding(pl_env *env, pl_report *report, pl_findings *findings, const char *node,
                            const char *format, ...) {
    char message[2 * sizeof env->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    pl_finding finding = {node, pl_arena_string(env, &report->arena, message)};
    if (finding.message && pl_arena_grow(env, &report->arena, &findings->items,
                                         (size_t)findings->count, sizeof finding) == PLAIT_OK)
        findings->items[findings->count++] = finding;
    return pl_status(env);
}

/* Values */

static void simplify_type(pl_algebra *algebra, pl_type *type) {
    for (int axis = 0; type->kind == PL_TYPE_TENSOR && axis < type->rank; axis++)
        type->dims[axis] = pl_dim_simplify(algebra, type->dims[axis]);
}

static void index_values(pl_env *env, pl_report *report, pl_edge *const *edges, int count) {
    pl_algebra algebra = {env, report->typed->symbols};
    for (int i = 0; i < count; i++) {
        if (!edges[i]) continue;
        if (!pl_edge_is_input(edges[i])) simplify_type(&algebra, &edges[i]->type);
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

/* Errors */

static plait_status report_faults(pl_env *env, pl_report *report) {
    for (const pl_node *node = report->typed->graph->first; node; node = node->next) {
        if (!node->fault) continue;
        pl_text origins = {.env = env};
        if (report->errors.count < MOST_EXPLAINED_ERRORS) pl_explain_sizes(&origins, node);
        pl_add_finding(env, report, &report->errors, pl_node_name(node), "%s: %s%s",
                       (node->origin ? node->origin : node)->op_type, node->fault,
                       origins.data ? origins.data : "");
        pl_free(origins.data);
        PL_TRY(pl_status(env));
    }
    return PLAIT_OK;
}

static plait_status report_forced_size(pl_env *env, pl_report *report, int index) {
    const pl_symbols *symbols = report->typed->symbols;
    int64_t size;
    int condition = pl_symbol_forced_by(symbols, index, &size);
    if (condition < 0) return PLAIT_OK;
    const pl_symbol *symbol = pl_symbol_at(symbols, index);
    const char *input = report->typed->graph->inputs[symbol->input]->name;
    pl_text words = {.env = env};
    const char *node = pl_condition_print(&words, symbols, condition);
    if (words.data)
        pl_add_finding(env, report, &report->errors, node,
                       "%s (axis %d of input '%s') is declared dynamic, but this node needs %s, "
                       "which forces it to %" PRId64 "; fixing the model can free that size",
                       symbol->name, symbol->axis, input, words.data, size);
    pl_free(words.data);
    PL_TRY(pl_status(env));
    report->errors.items[report->errors.count - 1].dynamic =
        pl_arena_printf(env, &report->arena, "%s:%d=%s", input, symbol->axis, symbol->name);
    return pl_status(env);
}

/* Conditions */

static plait_status add_example(pl_env *env, pl_report *report, int condition, int64_t *sizes,
                                pl_requirement *requirement) {
    pl_symbols *symbols = report->typed->symbols;
    if (!pl_find_failing_sizes(&(pl_algebra){env, symbols}, condition, sizes))
        return pl_status(env);
    for (int i = 0; i < pl_symbol_count(symbols); i++) {
        if (!pl_condition_mentions(symbols, condition, i)) continue;
        PL_TRY(pl_arena_grow(env, &report->arena, &requirement->example,
                             (size_t)requirement->example_count, sizeof(pl_fixed_size)));
        requirement->example[requirement->example_count++] =
            (pl_fixed_size){pl_symbol_at(symbols, i)->name, sizes[i]};
    }
    return PLAIT_OK;
}

static plait_status report_conditions(pl_env *env, pl_report *report) {
    pl_symbols *symbols = report->typed->symbols;
    size_t count = (size_t)pl_symbol_count(symbols);
    int64_t *working = pl_arena_alloc(env, &report->arena, 2 * count, sizeof *working);
    report->requirements = pl_arena_alloc(env, &report->arena, (size_t)pl_condition_count(symbols),
                                          sizeof(pl_requirement));
    PL_TRY(pl_status(env));
    pl_find_sizes(&(pl_algebra){env, symbols}, 2, working);
    for (int i = 0; i < pl_condition_count(symbols) && !pl_failed(env); i++) {
        if (pl_condition_is_superseded(symbols, i)) continue;
        pl_requirement *requirement = &report->requirements[report->requirement_count++];
        pl_text words = {.env = env};
        requirement->node = pl_condition_print(&words, symbols, i);
        if (words.data) requirement->condition = pl_arena_string(env, &report->arena, words.data);
        pl_free(words.data);
        add_example(env, report, i, memcpy(working + count, working, count * sizeof *working),
                    requirement);
    }
    return pl_status(env);
}

/* The whole */

static plait_status report_refusal(pl_env *env, pl_report *report) {
    /* A size that the caller named wrongly is not the model's fault. */
    if (!pl_error_is_recoverable(env) || pl_status(env) == PLAIT_INVALID_DATA)
        return pl_status(env);
    plait_error error = env->error;
    pl_error_recover(env);
    return pl_add_finding(env, report, &report->errors, "", "%s", error.message);
}

plait_status pl_check(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                      pl_report *out_report) {
    *out_report = (pl_report){.source = pl_model_retain(model)};
    if (pl_analyse(env, model, options, &out_report->typed)) return report_refusal(env, out_report);
    PL_TRY(report_faults(env, out_report));
    PL_TRY(pl_warn_of_mixing(env, out_report));
    for (int i = 0; i < pl_symbol_count(out_report->typed->symbols); i++)
        PL_TRY(report_forced_size(env, out_report, i));
    PL_TRY(report_conditions(env, out_report));
    PL_TRY(index_graph(env, out_report));
    return pl_warn_of_stale_types(env, out_report);
}

void pl_report_free(pl_report *report) {
    pl_map_free(&report->values);
    pl_arena_free(&report->arena);
    if (report->typed) pl_model_release(report->typed);
    if (report->source) pl_model_release(report->source);
    *report = (pl_report){0};
}

/* Annotating */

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
    if (pl_failed(env)) {
        pl_model_release(*out_model);
        *out_model = NULL;
    }
    return pl_status(env);
}
