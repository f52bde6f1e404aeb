/* The bytes that a model's values hold at once, if its nodes run in order and each value is freed
 * after its last use. docs/shapes.md has the exact terms. */
#include "base/memory.h"
#include "ops/core/op.h"
#include "passes/check/parts.h"
#include "shape/symbols.h"

/* What a value is computed from. Each kind may also use those before it. */
typedef enum source { CONSTANTS, SIZES, DATA } source;

typedef struct value {
    source source;
    int holders;             /* Live values that share this one's memory, itself included. */
    const pl_amount *amount; /* That memory; NULL if it is not counted. */
    struct value *owner;     /* The value whose memory this one uses, which may be itself. */
    struct value *next;      /* Another that has the same last user. */
} value;

typedef struct step {
    int position; /* In its graph. */
    value *dying; /* The values whose last user it is. */
} step;

typedef struct counter {
    pl_algebra algebra;
    pl_report *report;
    pl_tally *tally;
    value *values; /* By edge id. */
    step *steps;   /* By node id. */
} counter;

/* Sizes */

static const pl_amount *measure(counter *c, const pl_graph *graph, const pl_type *type) {
    pl_dim sizes[PLAIT_MAX_RANK + 1] = {0};
    int count = 0;
    if (type->kind == PL_TYPE_OPTIONAL && type->element) type = type->element;
    if (type->kind == PL_TYPE_SEQUENCE && type->element) {
        if (pl_dim_is(type->length, 0)) return pl_tally_measure(c->tally, 0, sizes, 0);
        sizes[count++] = type->length;
        type = type->element;
    }
    if (!pl_type_is_ranked(type) || !type->dtype || type->dtype == PLAIT_STRING) return NULL;
    for (int axis = 0; axis < type->rank; axis++)
        sizes[count++] = type->dims[axis];
    for (int i = 0; i < count; i++) {
        if (!pl_dim_is_static(sizes[i]) && !pl_dim_upper_bound(&c->algebra, sizes[i], &sizes[i]))
            return NULL;
        /* A subgraph's formulas mean nothing at sizes where it does not run. */
        if (graph->owner) sizes[i] = pl_dim_max(&c->algebra, sizes[i], pl_dim_of(0));
        if (!pl_dim_is_static(sizes[i])) return NULL;
    }
    return pl_tally_measure(c->tally, (int64_t)pl_dtype_size(type->dtype), sizes, count);
}

static const pl_graph *runnable_subgraph(const pl_node *node, int index) {
    const pl_graph *graph = pl_node_subgraph(node, index);
    return graph && pl_reached_branch(graph) ? graph : NULL;
}

/* An If's result is as large as its branches make it, even where their sizes differ. */
static const pl_amount *measure_edge(counter *c, const pl_edge *edge) {
    const pl_amount *amount = measure(c, edge->graph, &edge->type);
    if (amount || !pl_node_is(edge->producer, "If") || edge->producer->fault) return amount;
    amount = pl_tally_measure(c->tally, 0, &(pl_dim){0}, 0);
    for (int i = 0; amount && pl_node_subgraph(edge->producer, i); i++) {
        const pl_graph *branch = runnable_subgraph(edge->producer, i);
        if (!branch || edge->index >= pl_graph_output_count(branch)) continue;
        const pl_edge *result = pl_graph_output(branch, edge->index);
        const pl_amount *known = c->values[result->id].amount;
        amount =
            pl_tally_cover(c->tally, amount, known ? known : measure(c, branch, &result->type));
    }
    return amount;
}

static bool is_counted(const pl_edge *edge, source from) {
    int64_t count = from == SIZES ? pl_type_count(&edge->type) : -1;
    return from != CONSTANTS && (count < 0 || count > PL_MAX_CONTENTS);
}

/* Lifetimes */

/* The last node of its own graph that needs a value, itself or in a subgraph. */
static const pl_node *last_user(const counter *c, const pl_edge *edge) {
    if (!edge->producer) return edge->graph->results;
    const pl_node *last = edge->producer;
    for (const pl_use *use = edge->uses; use; use = use->next) {
        const pl_node *user = use->node;
        while (user->graph != edge->graph)
            user = user->graph->owner;
        if (c->steps[user->id].position > c->steps[last->id].position) last = user;
    }
    return last;
}

/* Starts a value's life, in memory of its own unless it shares that of `owner`. */
static void begin_value(counter *c, const pl_edge *edge, source from, value *owner) {
    value *each = &c->values[edge->id];
    step *last = &c->steps[last_user(c, edge)->id];
    *each = (value){from, .owner = owner ? owner : each, .next = last->dying};
    last->dying = each;
    each->owner->holders++;
    if (owner || !is_counted(edge, from)) return;
    const pl_node *node = edge->producer ? edge->producer : edge->graph->owner;
    each->amount = measure_edge(c, edge);
    if (each->amount)
        pl_tally_add(c->tally, each->amount, node ? pl_node_name(node) : "");
    else
        c->report->uncounted_count++;
}

static void end_values(counter *c, const pl_node *last) {
    for (const value *each = c->steps[last->id].dying; each; each = each->next)
        if (--each->owner->holders == 0 && each->owner->amount)
            pl_tally_remove(c->tally, each->owner->amount);
}

static void begin_outputs(counter *c, const pl_node *node) {
    unsigned flags = node->op ? node->op->flags : 0;
    source from = flags & PL_OP_RANDOM || pl_node_subgraph(node, 0) ? DATA : CONSTANTS;
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && c->values[pl_input(node, i)->id].source > from)
            from = c->values[pl_input(node, i)->id].source;
    if (flags & PL_OP_READS_SHAPE && from == DATA) from = SIZES;
    value *shared = NULL;
    if (flags & PL_OP_RESHAPES && pl_input(node, 0)) {
        value *input = &c->values[pl_input(node, 0)->id];
        from = input->source;
        shared = input->owner;
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) begin_value(c, node->outputs[i], from, shared);
}

static void count_graph(counter *c, const pl_graph *graph) {
    int position = 0;
    for (const pl_node *node = graph->first; node; node = node->next)
        c->steps[node->id].position = position++;
    c->steps[graph->results->id].position = position;
    for (int i = 0; i < graph->input_count; i++)
        begin_value(c, graph->inputs[i], graph->inputs[i]->initializer ? CONSTANTS : DATA, NULL);
    for (const pl_node *node = graph->first; node && !pl_failed(c->algebra.env);
         node = node->next) {
        /* A loop fills its outputs as it goes, but an If hands on the results of a branch. */
        bool is_branching = pl_node_subgraph(node, 0) && pl_node_is(node, "If");
        if (!is_branching) begin_outputs(c, node);
        for (int i = 0; pl_node_subgraph(node, i); i++)
            if (runnable_subgraph(node, i)) count_graph(c, pl_node_subgraph(node, i));
        if (is_branching) begin_outputs(c, node);
        end_values(c, node);
    }
    end_values(c, graph->results);
}

plait_status pl_find_peak_memory(pl_env *env, pl_report *report) {
    const pl_model *typed = report->typed;
    counter c = {{env, typed->symbols},
                 report,
                 .values = pl_alloc_zeroed(env, (size_t)typed->edge_count, sizeof(value)),
                 .steps = pl_alloc_zeroed(env, (size_t)typed->node_count, sizeof(step))};
    c.tally = pl_tally_create(&c.algebra, &report->arena);
    if (c.values && c.steps && c.tally) {
        count_graph(&c, typed->graph);
        pl_tally_finish(c.tally);
        report->memory = c.tally;
    }
    pl_free(c.values);
    pl_free(c.steps);
    return pl_status(env);
}
