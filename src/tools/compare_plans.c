/* Comparing a model's optimised plan with its plain one.
 *
 * A value that is made an output cannot lie inside a fusion, so asking for all of them would switch
 * off what is under test. The verdict therefore comes from the model as it is. To place a
 * difference, the model is cut short after some node, with the values that cross the cut as its
 * outputs: every fusion that ends before the cut is as in the whole model. Bisection finds a node
 * with which the two plans part, and without which they do not. */
#include "tools/compare.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/op.h"
#include "passes/analyse.h"

typedef struct bisection {
    pl_env *env;
    pl_comparison *comparison;
    const pl_model *model;
    const pl_value **inputs;
    pl_run_outcome plain, optimised;
} bisection;

static plait_status run_both(bisection *b, const pl_model *model) {
    pl_session_options options = {b->comparison->session.threads, .plain = true};
    pl_outcome_free(&b->plain);
    pl_outcome_free(&b->optimised);
    PL_TRY(pl_run_once(b->env, model, &options, b->inputs, &b->plain));
    if (pl_run_once(b->env, model, &b->comparison->session, b->inputs, &b->optimised))
        return pl_error_prefix(b->env, "only the optimised plan fails");
    return PLAIT_OK;
}

/* Judges output `index` of the last runs, which is a value of the whole model too. */
static plait_status judge_output(bisection *b, int index, pl_value_verdict *out_verdict) {
    const pl_graph *graph = pl_session_model(b->plain.session)->graph;
    const char *name = pl_arena_string(b->env, &b->comparison->arena, graph->ports[index].name);
    *out_verdict = (pl_value_verdict){name};
    PL_TRY(pl_status(b->env));
    return pl_judge(b->env, b->comparison, &b->plain.values[index], &b->optimised.values[index],
                    out_verdict);
}

/* The operator of the optimised step that computes output `index`, looking through views. */
static const char *step_behind(bisection *b, int index) {
    const pl_node *step =
        pl_graph_output(pl_session_compiled(b->optimised.session)->graph, index)->producer;
    while (step && step->op->flags & PL_OP_VIEW && pl_input(step, 0)->producer)
        step = pl_input(step, 0)->producer;
    return step ? pl_arena_string(b->env, &b->comparison->arena, step->op_type) : NULL;
}

/* Makes `graph` end after its first `length` nodes, and give what the rest would have used, latest
 * first. */
static plait_status cut_short(pl_env *env, pl_graph *graph, int length, bool *is_needed) {
    pl_graph_remove_dead(graph);
    pl_node *last = graph->first;
    for (int i = 1; i < length; i++)
        last = last->next;
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        is_needed[pl_graph_output(graph, i)->id] = true;
    pl_graph_truncate_outputs(graph, 0);
    while (graph->last != last) {
        pl_edges captures;
        PL_TRY(pl_node_captures(env, graph->last, &captures));
        for (int i = 0; i < captures.count; i++)
            is_needed[captures.items[i]->id] = true;
        pl_free(captures.items);
        for (int i = 0; i < graph->last->input_count; i++)
            if (pl_input(graph->last, i)) is_needed[pl_input(graph->last, i)->id] = true;
        pl_node_remove(graph->last);
    }
    for (const pl_node *node = last; node; node = node->previous)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i] && is_needed[node->outputs[i]->id])
                PL_TRY(pl_graph_add_output(env, graph, node->outputs[i], node->outputs[i]->name));
    return PLAIT_OK;
}

static plait_status run_first_nodes(bisection *b, int length) {
    pl_model *part;
    PL_TRY(pl_model_clone(b->env, b->model, &part));
    bool *is_needed = pl_alloc_zeroed(b->env, (size_t)part->edge_count, sizeof *is_needed);
    if (is_needed && cut_short(b->env, part->graph, length, is_needed) == PLAIT_OK)
        run_both(b, part);
    pl_free(is_needed);
    pl_model_release(part);
    return pl_status(b->env);
}

/* If an output of the last runs differs, makes it the first known, and sets `out_parts`. */
static plait_status find_parting(bisection *b, pl_value_verdict *first, bool *out_parts) {
    *out_parts = false;
    for (int i = 0; i < b->plain.count && !*out_parts; i++) {
        pl_value_verdict verdict;
        PL_TRY(judge_output(b, i, &verdict));
        if (!verdict.difference) continue;
        *first = verdict;
        *out_parts = true;
        b->comparison->step = step_behind(b, i);
    }
    return pl_status(b->env);
}

static plait_status count_live_nodes(bisection *b, int *out_count) {
    pl_model *copy;
    PL_TRY(pl_model_clone(b->env, b->model, &copy));
    pl_graph_remove_dead(copy->graph);
    *out_count = 0;
    for (const pl_node *node = copy->graph->first; node; node = node->next)
        ++*out_count;
    pl_model_release(copy);
    return PLAIT_OK;
}

static plait_status bisect(bisection *b, pl_value_verdict *first) {
    int agreeing = 0, parting;
    PL_TRY(count_live_nodes(b, &parting));
    while (parting - agreeing > 1) {
        int middle = agreeing + (parting - agreeing) / 2;
        bool parts;
        PL_TRY(run_first_nodes(b, middle));
        PL_TRY(find_parting(b, first, &parts));
        *(parts ? &parting : &agreeing) = middle;
    }
    return PLAIT_OK;
}

static plait_status compare(bisection *b) {
    pl_comparison *c = b->comparison;
    const pl_graph *graph = b->model->graph;
    bool parts = false;
    PL_TRY(run_both(b, b->model));
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        pl_value_verdict verdict;
        PL_TRY(judge_output(b, i, &verdict));
        verdict.node = pl_graph_output(graph, i)->producer;
        verdict.is_output = true;
        parts |= verdict.difference != NULL;
        PL_TRY(pl_add_verdict(b->env, c, verdict));
    }
    if (!parts) return PLAIT_OK;
    pl_value_verdict *first = pl_arena_alloc(b->env, &c->arena, 1, sizeof *first);
    if (!first) return pl_status(b->env);
    PL_TRY(find_parting(b, first, &parts));
    if (!c->outputs_only) PL_TRY(bisect(b, first));
    const pl_edge *edge = pl_find_edge(b->model, first->name);
    first->node = edge ? edge->producer : NULL;
    c->first = first;
    return PLAIT_OK;
}

plait_status pl_compare_plans(pl_env *env, const pl_model *model, const pl_value *inputs,
                              pl_comparison *comparison) {
    bisection b = {env, comparison, model, pl_look_up_inputs(env, model->graph, inputs)};
    if (b.inputs) compare(&b);
    pl_outcome_free(&b.plain);
    pl_outcome_free(&b.optimised);
    pl_free(b.inputs);
    return pl_status(env);
}
