/* Comparing two models. Both run plainly, so that making inner values outputs changes nothing. */
#include "tools/compare.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "passes/names.h"

#include <math.h>
#include <string.h>

typedef struct side {
    const pl_model *source;
    pl_map edges;      /* The source's, by name. */
    pl_model *exposed; /* A copy, whose outputs are the values that are asked for. */
    pl_map copies;     /* Its edges, by name. */
    pl_run_outcome outcome;
} side;

/* A value that both models have. Pair i is output i of both exposed models. */
typedef struct pair {
    const pl_edge *a, *b;
} pair;

typedef struct matcher {
    pl_env *env;
    pl_comparison *comparison;
    side a, b;
    pair *pairs;    /* Beside the verdicts. */
    int *by_edge;   /* For each edge of the first model, one more than its pair's number, or 0. */
    pl_map matched; /* The names of the second model's values that are in a pair. */
} matcher;

/* Matching */

static plait_status begin_side(pl_env *env, side *s) {
    PL_TRY(pl_index_edges(env, s->source->graph, &s->edges));
    PL_TRY(pl_model_clone(env, s->source, &s->exposed));
    PL_TRY(pl_index_edges(env, s->exposed->graph, &s->copies));
    pl_graph_truncate_outputs(s->exposed->graph, 0);
    return PLAIT_OK;
}

static void end_side(side *s) {
    pl_outcome_free(&s->outcome);
    pl_map_free(&s->edges);
    pl_map_free(&s->copies);
    if (s->exposed) pl_model_release(s->exposed);
}

static plait_status expose(pl_env *env, const side *s, const char *name) {
    return pl_graph_add_output(env, s->exposed->graph, pl_map_get(&s->copies, name), name);
}

static bool is_output(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node == edge->graph->results) return true;
    return false;
}

static plait_status add_pair(matcher *m, const char *in_a, const char *in_b) {
    pair p = {pl_map_get(&m->a.edges, in_a), pl_map_get(&m->b.edges, in_b)};
    pl_comparison *c = m->comparison;
    bool has_output = is_output(p.a) || is_output(p.b);
    if (pl_map_get(&m->matched, in_b) || (c->outputs_only && !has_output)) return PLAIT_OK;
    PL_TRY(pl_map_put(m->env, &m->matched, in_b, m));
    PL_TRY(pl_arena_grow(m->env, &c->arena, &m->pairs, (size_t)c->count, sizeof p));
    m->pairs[c->count] = p;
    m->by_edge[p.a->id] = c->count + 1;
    PL_TRY(expose(m->env, &m->a, in_a));
    PL_TRY(expose(m->env, &m->b, in_b));
    return pl_add_verdict(m->env, c,
                          (pl_value_verdict){in_a, p.a->producer, .is_output = has_output});
}

/* Weights and other constants are not compared, since a rewrite may rescale them under their names.
 * What matters of them shows in the values that they go into. */
static bool is_computed(const pl_edge *edge) {
    return edge && edge->producer && !pl_node_is(edge->producer, "Constant");
}

static plait_status match_inner_values(matcher *m) {
    for (const pl_node *node = m->a.source->graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++) {
            const pl_edge *edge = node->outputs[i];
            if (is_computed(edge) && is_computed(pl_map_get(&m->b.edges, edge->name)))
                PL_TRY(add_pair(m, edge->name, edge->name));
        }
    return PLAIT_OK;
}

static plait_status note_unmatched(matcher *m, const char *name) {
    pl_comparison *c = m->comparison;
    PL_TRY(
        pl_arena_grow(m->env, &c->arena, &c->unmatched, (size_t)c->unmatched_count, sizeof name));
    c->unmatched[c->unmatched_count++] = name;
    return PLAIT_OK;
}

/* An output goes with the value of its name, or else with a renamed output in its position. */
static plait_status match_outputs(matcher *m) {
    const pl_graph *a = m->a.source->graph, *b = m->b.source->graph;
    bool are_as_many = pl_graph_output_count(a) == pl_graph_output_count(b);
    for (int i = 0; i < pl_graph_output_count(a); i++) {
        const char *name = a->ports[i].name;
        if (pl_map_get(&m->b.edges, name))
            PL_TRY(add_pair(m, name, name));
        else if (are_as_many && *name && *b->ports[i].name &&
                 !pl_map_get(&m->a.edges, b->ports[i].name))
            PL_TRY(add_pair(m, name, b->ports[i].name));
        else
            PL_TRY(note_unmatched(m, name));
    }
    for (int i = 0; i < pl_graph_output_count(b); i++) {
        const char *name = b->ports[i].name;
        if (pl_map_get(&m->a.edges, name))
            PL_TRY(add_pair(m, name, name));
        else if (!pl_map_get(&m->matched, name))
            PL_TRY(note_unmatched(m, name));
    }
    if (m->comparison->count > 0) return PLAIT_OK;
    return pl_fail(m->env, PLAIT_INVALID_ARGUMENT, "the models have no value in common");
}

/* Running */

/* Whether the second model takes as an input what the first computes, as a part of it does. */
static bool is_fed_by_first(const matcher *m, const pl_edge *input, const pl_value *given) {
    const pl_edge *namesake = pl_map_get(&m->a.edges, input->name);
    return !given && !input->initializer && namesake && !pl_edge_is_input(namesake);
}

/* The first model's input that stands where input `index` of the second does, among those that are
 * required, unless the second has one of that name too; or NULL. */
static const pl_value *renamed_input(const matcher *m, const pl_value *const *given, int index) {
    const pl_graph *a = m->a.source->graph, *b = m->b.source->graph;
    int position = 0;
    for (int i = 0; i < index; i++)
        position += !b->inputs[i]->initializer;
    for (int i = 0; i < a->input_count; i++) {
        if (a->inputs[i]->initializer || position-- > 0) continue;
        const pl_edge *namesake = pl_map_get(&m->b.edges, a->inputs[i]->name);
        return namesake && pl_edge_is_input(namesake) ? NULL : given[i];
    }
    return NULL;
}

static plait_status run_both(matcher *m, const pl_value **to_a, const pl_value **to_b) {
    const pl_graph *b = m->b.source->graph;
    pl_session_options options = {m->comparison->session.threads, .plain = true};
    for (int i = 0; i < b->input_count; i++)
        if (is_fed_by_first(m, b->inputs[i], to_b[i]))
            PL_TRY(expose(m->env, &m->a, b->inputs[i]->name));
    if (pl_run_once(m->env, m->a.exposed, &options, to_a, &m->a.outcome))
        return pl_error_prefix(m->env, "the first model");
    for (int i = 0, next = m->comparison->count; i < b->input_count; i++) {
        if (is_fed_by_first(m, b->inputs[i], to_b[i]))
            to_b[i] = &m->a.outcome.values[next++];
        else if (!to_b[i] && !b->inputs[i]->initializer)
            to_b[i] = renamed_input(m, to_a, i);
    }
    pl_run_once(m->env, m->b.exposed, &options, to_b, &m->b.outcome);
    return pl_error_prefix(m->env, "the second model");
}

/* Finding where they part */

static void blame(const matcher *m, const pl_edge *edge, bool *blamed) {
    int number = edge ? m->by_edge[edge->id] : 0;
    if (edge && (!number || m->comparison->verdicts[number - 1].difference))
        blamed[edge->id] = true;
}

/* Marks the values from which a difference can have reached an output: those that lead to one that
 * differs, through no value that agrees. */
static plait_status trace_back(const matcher *m, bool *blamed) {
    for (int i = 0; i < m->comparison->count; i++)
        if (m->comparison->verdicts[i].is_output) blame(m, m->pairs[i].a, blamed);
    for (const pl_node *node = m->a.source->graph->last; node; node = node->previous) {
        bool is_blamed = false;
        for (int i = 0; i < node->output_count; i++)
            is_blamed |= node->outputs[i] && blamed[node->outputs[i]->id];
        if (!is_blamed) continue;
        pl_edges captures;
        PL_TRY(pl_node_captures(m->env, node, &captures));
        for (int i = 0; i < node->input_count; i++)
            blame(m, pl_input(node, i), blamed);
        for (int i = 0; i < captures.count; i++)
            blame(m, captures.items[i], blamed);
        pl_free(captures.items);
    }
    return PLAIT_OK;
}

/* A digest of the operators that make and use a value, in any order. */
static uint64_t role_of(const pl_edge *edge) {
    const char *maker = edge->producer->op_type;
    uint64_t role = pl_hash(1, maker, strlen(maker));
    for (const pl_use *use = edge->uses; use; use = use->next)
        role += pl_hash(0, use->node->op_type, strlen(use->node->op_type));
    return role;
}

static bool correspond(const matcher *m, const pl_edge *a, const pl_edge *b) {
    if (!a || !b) return !a && !b;
    int number = m->by_edge[a->id];
    if (number && m->comparison->verdicts[number - 1].is_namesake) return false;
    bool is_renamed_input =
        pl_edge_is_input(a) && pl_edge_is_input(b) && !pl_map_get(&m->b.edges, a->name);
    return is_renamed_input || strcmp(a->name, b->name) == 0;
}

static bool have_same_operands(const matcher *m, const pair *p) {
    const pl_node *a = p->a->producer, *b = p->b->producer;
    for (int i = 0; i < pl_max(a->input_count, b->input_count); i++)
        if (!correspond(m, pl_input(a, i), pl_input(b, i))) return false;
    return true;
}

/* Whether an inner value that differs is likely another value under the same name. Exporters number
 * their values, and optimisers leave a name on a node that has taken in the next. One that no
 * output is the worse for must be made and used alike to count. One that leads to a wrong output
 * need only have the same shape, or the same operands. */
static bool is_namesake(const matcher *m, int index, bool is_blamed) {
    const pair *p = &m->pairs[index];
    if (!is_blamed) return !have_same_operands(m, p) || role_of(p->a) != role_of(p->b);
    return isnan(m->comparison->verdicts[index].largest_error) && !have_same_operands(m, p);
}

static plait_status judge_all(matcher *m, bool *blamed) {
    pl_comparison *c = m->comparison;
    for (int i = 0; i < c->count; i++)
        PL_TRY(
            pl_judge(m->env, c, &m->a.outcome.values[i], &m->b.outcome.values[i], &c->verdicts[i]));
    PL_TRY(trace_back(m, blamed));
    for (int i = 0; i < c->count; i++) {
        pl_value_verdict *verdict = &c->verdicts[i];
        if (!verdict->difference) continue;
        verdict->is_namesake = !verdict->is_output && is_namesake(m, i, blamed[m->pairs[i].a->id]);
        if (!c->first && !verdict->is_namesake) c->first = verdict;
    }
    return PLAIT_OK;
}

plait_status pl_compare_models(pl_env *env, const pl_model *a, const pl_model *b,
                               const pl_value *inputs, pl_comparison *comparison) {
    matcher m = {env, comparison, {a}, {b}};
    m.by_edge = pl_alloc_zeroed(env, (size_t)a->edge_count, sizeof *m.by_edge);
    bool *blamed = pl_alloc_zeroed(env, (size_t)a->edge_count, sizeof *blamed);
    const pl_value **to_a = pl_look_up_inputs(env, a->graph, inputs);
    const pl_value **to_b = pl_look_up_inputs(env, b->graph, inputs);
    if (!pl_failed(env) && !begin_side(env, &m.a) && !begin_side(env, &m.b) &&
        !match_inner_values(&m) && !match_outputs(&m) && !run_both(&m, to_a, to_b))
        judge_all(&m, blamed);
    end_side(&m.a);
    end_side(&m.b);
    pl_map_free(&m.matched);
    pl_free(m.by_edge);
    pl_free(blamed);
    pl_free(to_a);
    pl_free(to_b);
    return pl_status(env);
}
