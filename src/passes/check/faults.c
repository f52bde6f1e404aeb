/* Reporting nodes that can never run: those with a fault, and those that plait has no operator for.
 */
#include "base/memory.h"
#include "passes/bind.h"
#include "passes/check/parts.h"

/* Tracing sizes takes time, and nobody reads further than this. */
enum { MOST_EXPLAINED_FINDINGS = 100 };

plait_status pl_report_fault(pl_env *env, pl_report *report, pl_findings *findings,
                             const pl_node *node, const char *lead, const char *tail) {
    pl_text origins = {.env = env};
    if (findings->count < MOST_EXPLAINED_FINDINGS) pl_explain_sizes(&origins, &report->arena, node);
    pl_finding *finding = pl_add_finding(env, report, findings, pl_node_name(node), "%s%s: %s%s%s",
                                         lead, pl_as_loaded(node)->op_type, node->fault,
                                         origins.data ? origins.data : "", tail);
    if (finding) finding->within = pl_enclosing_name(node);
    pl_free(origins.data);
    return pl_status(env);
}

/* Opaque nodes. A missing operator is reported once, at its first node. */

typedef struct missing_op {
    const pl_node *first;
    const char *reason;
    int nodes, undeclared; /* The second counts used outputs of which the file says nothing. */
    struct missing_op *next;
} missing_op;

typedef struct opaque_search {
    pl_env *env;
    pl_report *report;
    pl_map by_reason;
    missing_op *first, **last;
} opaque_search;

static plait_status note_missing(opaque_search *s, const pl_node *node, const char *reason) {
    missing_op *op = pl_map_get(&s->by_reason, reason);
    if (!op) {
        missing_op added = {node, pl_arena_string(s->env, &s->report->arena, reason)};
        op = pl_arena_copy(s->env, &s->report->arena, &added, 1, sizeof added);
        if (!op || !op->reason) return pl_status(s->env);
        *s->last = op;
        s->last = &op->next;
        PL_TRY(pl_map_put(s->env, &s->by_reason, op->reason, op));
    }
    op->nodes++;
    for (int i = 0; i < node->output_count; i++)
        op->undeclared +=
            node->outputs[i] && node->outputs[i]->uses && !pl_edge_declaration(node->outputs[i]);
    return PLAIT_OK;
}

static plait_status note_opaque_nodes(void *user, pl_graph *graph) {
    opaque_search *s = user;
    for (const pl_node *node = graph->first; node; node = node->next) {
        if (!node->is_opaque) continue;
        pl_explain_opaque(s->env, node);
        plait_error why = s->env->error;
        PL_TRY(pl_error_recover(s->env));
        if (pl_node_lacks_operator(node)) {
            PL_TRY(note_missing(s, node, why.message));
            continue;
        }
        pl_finding *error =
            pl_add_finding(s->env, s->report, &s->report->errors, pl_node_name(node), "%s: %s",
                           node->op_type, why.message);
        if (!error) return pl_status(s->env);
        error->within = pl_enclosing_name(node);
    }
    return PLAIT_OK;
}

static void report_missing(pl_env *env, pl_report *report, pl_findings *findings,
                           const missing_op *op) {
    pl_label others = {""};
    if (op->nodes > 1) pl_label_printf(&others, "; %d nodes use it", op->nodes);
    const char *outcome = "its outputs are taken to be as the file declares them";
    if (findings == &report->errors)
        outcome = "what depends on its outputs is not checked";
    else if (op->undeclared > 0)
        outcome = "the file declares no type for an output, so what depends on that is not checked";
    pl_finding *finding = pl_add_finding(env, report, findings, pl_node_name(op->first), "%s%s; %s",
                                         op->reason, others.text, outcome);
    if (finding) finding->within = pl_enclosing_name(op->first);
}

plait_status pl_report_opaque_nodes(pl_env *env, pl_report *report, pl_findings *missing) {
    opaque_search s = {env, report, .last = &s.first};
    pl_visit_graphs(report->typed->graph, note_opaque_nodes, &s);
    for (const missing_op *op = s.first; op && !pl_failed(env); op = op->next)
        report_missing(env, report, missing, op);
    report->lacks_operators = s.first != NULL;
    pl_map_free(&s.by_reason);
    return pl_status(env);
}
