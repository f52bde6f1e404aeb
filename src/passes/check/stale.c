/* Finding declared types that inference contradicts. A declared size counts as stale only where it
 * is wrong at sizes that the model accepts, so a formula written another way is no cause for alarm.
 */
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <string.h>

enum { WITNESSES = 2 };

typedef struct checker {
    pl_env *env;
    pl_report *report;
    pl_map input_sizes; /* From a declared name to its pl_dim. */
    int witness_count;
    int64_t *witnesses[WITNESSES]; /* Values of the symbols that meet every condition. */
} checker;

static bool size_is_stale(const checker *c, pl_declared_dim declared, pl_dim inferred) {
    const pl_dim *named = declared.name ? pl_map_get(&c->input_sizes, declared.name) : NULL;
    if (declared.size < 0 && !named) return false;
    pl_dim claimed = named ? *named : pl_dim_of(declared.size);
    if (!claimed.expr && !inferred.expr) return claimed.n != inferred.n;
    for (int i = 0; i < c->witness_count; i++) {
        int64_t a, b;
        if (pl_dim_evaluate(claimed, c->witnesses[i], &a) &&
            pl_dim_evaluate(inferred, c->witnesses[i], &b) && a != b)
            return true;
    }
    return false;
}

static bool is_stale(const checker *c, const pl_declared *declared, const pl_type *type) {
    if (!declared || !type || declared->kind == PL_TYPE_UNKNOWN || type->kind == PL_TYPE_UNKNOWN)
        return false;
    if (declared->kind == PL_TYPE_OPTIONAL && type->kind != PL_TYPE_OPTIONAL)
        return is_stale(c, declared->element, type);
    if (declared->kind != type->kind ||
        (declared->dtype && type->dtype && declared->dtype != type->dtype))
        return true;
    if (type->kind != PL_TYPE_TENSOR) return is_stale(c, declared->element, type->element);
    if (declared->rank < 0 || type->rank < 0) return false;
    if (declared->rank != type->rank) return true;
    for (int axis = 0; axis < type->rank; axis++)
        if (size_is_stale(c, declared->dims[axis], type->dims[axis])) return true;
    return false;
}

static void check_value(checker *c, const pl_edge *edge, const char *name,
                        const pl_declared *declared) {
    const pl_type *type = declared ? pl_report_type(c->report, name) : NULL;
    if (!is_stale(c, declared, type)) return;
    pl_add_finding(c->env, c->report, &c->report->warnings,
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

static plait_status prepare(checker *c) {
    const pl_model *typed = c->report->typed;
    for (int i = 0; i < pl_symbol_count(typed->symbols); i++) {
        const pl_symbol *symbol = pl_symbol_at(typed->symbols, i);
        pl_edge *input = typed->graph->inputs[symbol->input];
        const char *name = input->declared->dims[symbol->axis].name;
        /* A name such as "past + seq" is a formula, which may well be true in other terms. */
        if (name && strcmp(name, symbol->name) == 0)
            PL_TRY(pl_map_put(c->env, &c->input_sizes, name, &input->type.dims[symbol->axis]));
    }
    for (int i = 0; i < WITNESSES; i++) {
        int64_t *sizes = pl_arena_alloc(c->env, &c->report->arena,
                                        (size_t)pl_symbol_count(typed->symbols), sizeof *sizes);
        if (sizes && pl_find_sizes(&(pl_algebra){c->env, typed->symbols}, i ? 67 : 2, sizes))
            c->witnesses[c->witness_count++] = sizes;
    }
    return pl_status(c->env);
}

plait_status pl_warn_of_stale_types(pl_env *env, pl_report *report) {
    checker c = {env, report};
    const pl_graph *graph = report->source->graph;
    prepare(&c);
    for (int i = 0; i < pl_graph_output_count(graph) && !pl_failed(env); i++)
        check_value(&c, pl_graph_output(graph, i), graph->ports[i].name, graph->ports[i].declared);
    for (const pl_node *node = graph->first; node && !pl_failed(env); node = node->next) {
        for (int i = 0; i < node->output_count; i++) {
            const pl_edge *edge = node->outputs[i];
            if (edge && edge->declared && !is_declared_output(edge))
                check_value(&c, edge, edge->name, edge->declared);
        }
    }
    pl_map_free(&c.input_sizes);
    return pl_status(env);
}
