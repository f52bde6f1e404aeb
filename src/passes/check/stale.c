/* Finding declared types that inference contradicts. A declared size counts as stale only where it
 * is wrong at sizes that the model accepts, so a formula written another way is no cause for alarm.
 */
#include "passes/check.h"
#include "shape/symbols.h"

#include <string.h>

enum { WITNESSES = 2 };

typedef struct judge {
    pl_env *env;
    pl_report *report;
    pl_map input_sizes; /* From a declared name to its pl_dim. */
    int witness_count;
    int64_t *witnesses[WITNESSES];
} judge;

static bool size_is_stale(const judge *j, pl_declared_dim declared, pl_dim inferred) {
    const pl_dim *named = declared.name ? pl_map_get(&j->input_sizes, declared.name) : NULL;
    if (declared.size < 0 && !named) return false;
    pl_dim claimed = named ? *named : pl_dim_of(declared.size);
    if (!claimed.expr && !inferred.expr) return claimed.n != inferred.n;
    for (int i = 0; i < j->witness_count; i++) {
        int64_t a, b;
        if (pl_dim_evaluate(claimed, j->witnesses[i], &a) &&
            pl_dim_evaluate(inferred, j->witnesses[i], &b) && a != b)
            return true;
    }
    return false;
}

static bool is_stale(const judge *j, const pl_declared *declared, const pl_type *type) {
    if (!declared || !type || declared->kind == PL_TYPE_UNKNOWN || type->kind == PL_TYPE_UNKNOWN)
        return false;
    if (declared->kind == PL_TYPE_OPTIONAL && type->kind != PL_TYPE_OPTIONAL)
        return is_stale(j, declared->element, type);
    if (declared->kind != type->kind ||
        (declared->dtype && type->dtype && declared->dtype != type->dtype))
        return true;
    if (type->kind != PL_TYPE_TENSOR) return is_stale(j, declared->element, type->element);
    if (declared->rank < 0 || type->rank < 0) return false;
    if (declared->rank != type->rank) return true;
    for (int axis = 0; axis < type->rank; axis++)
        if (size_is_stale(j, declared->dims[axis], type->dims[axis])) return true;
    return false;
}

static void judge_value(judge *j, const pl_edge *edge, const char *name,
                        const pl_declared *declared) {
    const pl_type *type = declared ? pl_report_type(j->report, name) : NULL;
    if (!is_stale(j, declared, type)) return;
    pl_add_finding(j->env, j->report, &j->report->warnings,
                   edge->producer ? pl_node_name(edge->producer) : "",
                   "stale annotation: '%.200s' is declared as %s, but is %s", name,
                   pl_declared_label(declared).text, pl_type_label(type).text);
}

static bool is_declared_output(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node == edge->graph->results &&
            edge->graph->ports[use - use->node->inputs].declared)
            return true;
    return false;
}

static plait_status prepare(judge *j) {
    const pl_model *typed = j->report->typed;
    for (int i = 0; i < pl_symbol_count(typed->symbols); i++) {
        const pl_symbol *symbol = pl_symbol_at(typed->symbols, i);
        pl_edge *input = typed->graph->inputs[symbol->input];
        const char *name = input->declared->dims[symbol->axis].name;
        /* A name such as "past + seq" is a formula, which may well be true in other terms. */
        if (name && strcmp(name, symbol->name) == 0)
            PL_TRY(pl_map_put(j->env, &j->input_sizes, name, &input->type.dims[symbol->axis]));
    }
    for (int i = 0; i < WITNESSES; i++) {
        int64_t *sizes = pl_arena_alloc(j->env, &j->report->arena,
                                        (size_t)pl_symbol_count(typed->symbols), sizeof *sizes);
        if (sizes && pl_find_sizes(&(pl_algebra){j->env, typed->symbols}, i ? 67 : 2, sizes))
            j->witnesses[j->witness_count++] = sizes;
    }
    return pl_status(j->env);
}

plait_status pl_warn_of_stale_types(pl_env *env, pl_report *report) {
    judge j = {env, report};
    const pl_graph *graph = report->source->graph;
    prepare(&j);
    for (int i = 0; i < pl_graph_output_count(graph) && !pl_failed(env); i++)
        judge_value(&j, pl_graph_output(graph, i), graph->ports[i].name, graph->ports[i].declared);
    for (const pl_node *node = graph->first; node && !pl_failed(env); node = node->next) {
        for (int i = 0; i < node->output_count; i++) {
            const pl_edge *edge = node->outputs[i];
            if (edge && edge->declared && !is_declared_output(edge))
                judge_value(&j, edge, edge->name, edge->declared);
        }
    }
    pl_map_free(&j.input_sizes);
    return pl_status(env);
}
