/* Each graph is walked backwards to find where its values die and which of the model's outputs they
 * become, and then forwards to hand out slots. */
#include "runtime/schedule.h"

#include "base/memory.h"
#include "ir/edit.h"

typedef struct value_facts {
    const pl_node *last_user; /* In the value's own graph; NULL if nothing reads it. */
    int slot;
    int model_output;     /* The one that is handed over in this value's memory, or PL_NO_OUTPUT. */
    bool may_lie_outside; /* In the memory of a value that its graph captures. */
    pl_value *constant;
} value_facts;

typedef struct scheduler {
    pl_env *env;
    pl_plan *plan;
    value_facts *facts; /* By edge id. */
    int *free_slots, free_count;
    size_t place_capacity;
} scheduler;

static plait_status schedule_graph(scheduler *s, const pl_graph *graph,
                                   pl_compiled_graph *out_block);

static void *allocate(scheduler *s, int count, size_t size) {
    return pl_arena_alloc(s->env, &s->plan->arena, (size_t)count, size);
}

static bool is_constant(const pl_edge *edge) {
    return !edge->producer && pl_constant(edge);
}

/* Aliases of the model's outputs */

static int model_output_of(const scheduler *s, const pl_edge *edge) {
    return edge ? s->facts[edge->id].model_output : PL_NO_OUTPUT;
}

/* A value that becomes several outputs lies in the memory of one, and the others are copies. */
static void alias_output(scheduler *s, const pl_graph *graph, const pl_edge *edge, int output) {
    if (edge && edge->graph == graph && model_output_of(s, edge) == PL_NO_OUTPUT)
        s->facts[edge->id].model_output = output;
}

/* A reshaped value lies in its input's memory. A subgraph with no inputs is a branch, whose outputs
 * become those of its node. A loop's body is not followed, since any trip might be its last. */
static void trace_aliases(scheduler *s, const pl_node *node) {
    if (node->op->flags & PL_OP_RESHAPES || pl_node_is(node, "Identity"))
        alias_output(s, node->graph, pl_input(node, 0), model_output_of(s, pl_output(node, 0)));
    const pl_graph *branch;
    for (int k = 0; (branch = pl_node_subgraph(node, k)) && branch->input_count == 0; k++)
        for (int i = 0; i < pl_graph_output_count(branch); i++)
            alias_output(s, branch, pl_graph_output(branch, i),
                         model_output_of(s, pl_output(node, i)));
}

static plait_status note_model_outputs(scheduler *s, const pl_graph *graph) {
    int count = pl_graph_output_count(graph);
    pl_cache_pair *caches = allocate(s, count, sizeof *caches);
    for (int i = 0; caches && i < count; i++) {
        alias_output(s, graph, pl_graph_output(graph, i), i);
        caches[i] = pl_find_cache(graph, i);
    }
    s->plan->caches = caches;
    return pl_status(s->env);
}

/* Lifetimes */

static void note_use(scheduler *s, const pl_node *user, const pl_edge *edge) {
    if (edge && edge->graph == user->graph && !s->facts[edge->id].last_user)
        s->facts[edge->id].last_user = user;
}

static plait_status walk_backwards(scheduler *s, const pl_graph *graph) {
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        note_use(s, graph->results, pl_graph_output(graph, i));
    for (const pl_node *node = graph->last; node; node = node->previous) {
        pl_edges captures;
        PL_TRY(pl_node_captures(s->env, node, &captures));
        for (int i = 0; i < captures.count; i++)
            note_use(s, node, captures.items[i]);
        pl_free(captures.items);
        for (int i = 0; i < node->input_count; i++)
            note_use(s, node, pl_input(node, i));
        trace_aliases(s, node);
    }
    return PLAIT_OK;
}

/* Places */

static bool shares_slots(const scheduler *s, const pl_graph *graph) {
    return graph->owner || !s->plan->can_recompute;
}

static int take_slot(scheduler *s, const pl_graph *graph, const pl_edge *edge) {
    bool reuses = s->free_count > 0 && shares_slots(s, graph);
    int slot = reuses ? s->free_slots[--s->free_count] : s->plan->slot_count++;
    if (edge) s->facts[edge->id].slot = slot;
    return slot;
}

/* Frees the slot of a value that `user` is the last to read, once. Gives it, or PL_NO_SLOT. */
static int retire(scheduler *s, const pl_node *user, const pl_edge *edge) {
    if (!edge || is_constant(edge) || s->facts[edge->id].last_user != user) return PL_NO_SLOT;
    s->facts[edge->id].last_user = NULL;
    return s->free_slots[s->free_count++] = s->facts[edge->id].slot;
}

static void release_value(void *value) {
    pl_value_release(value);
}

static pl_value *constant_of(scheduler *s, const pl_edge *edge) {
    value_facts *facts = &s->facts[edge->id];
    if (facts->constant) return facts->constant;
    pl_value *value = allocate(s, 1, sizeof *value);
    if (!value || pl_arena_defer(s->env, &s->plan->arena, release_value, value)) return NULL;
    *value = pl_value_of(pl_tensor_share(pl_constant(edge)));
    return facts->constant = value;
}

static pl_operand_place place_of(scheduler *s, const pl_edge *edge) {
    if (!edge) return (pl_operand_place){NULL, PL_NO_SLOT};
    if (is_constant(edge)) return (pl_operand_place){constant_of(s, edge), PL_NO_SLOT};
    return (pl_operand_place){NULL, s->facts[edge->id].slot};
}

static plait_status place_operands(scheduler *s, pl_step *step) {
    const pl_node *node = step->node;
    pl_plan *plan = s->plan;
    step->first_place = plan->place_count;
    plan->place_count += (size_t)node->input_count + (size_t)node->output_count;
    PL_TRY(pl_reserve(s->env, &plan->places, &s->place_capacity, plan->place_count + 1,
                      sizeof(pl_operand_place)));
    pl_operand_place *place = &plan->places[step->first_place];
    for (int i = 0; i < node->input_count; i++)
        *place++ = place_of(s, pl_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        *place++ = (pl_operand_place){NULL, take_slot(s, node->graph, node->outputs[i])};
    return pl_status(s->env);
}

/* Deaths */

/* An input may be taken over only if the node has no other way to see it. */
static bool is_dying(const scheduler *s, const pl_node *node, int index, pl_edges captures) {
    const pl_edge *edge = pl_input(node, index);
    if (!edge || is_constant(edge) || s->facts[edge->id].last_user != node) return false;
    for (int i = 0; i < node->input_count; i++)
        if (i != index && pl_input(node, i) == edge) return false;
    for (int i = 0; i < captures.count; i++)
        if (captures.items[i] == edge) return false;
    return true;
}

static plait_status list_releases(scheduler *s, pl_step *step, pl_edges captures) {
    const pl_node *node = step->node;
    for (int i = 0; i < node->input_count && i < 31; i++)
        if (is_dying(s, node, i, captures)) step->dying |= PL_INPUT(i);

    int before = s->free_count;
    for (int i = 0; i < node->input_count; i++)
        retire(s, node, pl_input(node, i));
    for (int i = 0; i < captures.count; i++)
        retire(s, node, captures.items[i]);
    const pl_operand_place *outputs = pl_step_outputs(s->plan, step);
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i] || !s->facts[node->outputs[i]->id].last_user)
            s->free_slots[s->free_count++] = outputs[i].slot;
    step->release_count = s->free_count - before;
    step->releases = pl_arena_copy(s->env, &s->plan->arena, s->free_slots + before,
                                   (size_t)step->release_count, sizeof(int));
    if (!shares_slots(s, node->graph)) s->free_count = before;
    return pl_status(s->env);
}

/* Memory that passes through a step */

static bool may_lie_outside(const scheduler *s, const pl_graph *graph, const pl_edge *edge) {
    return edge && !is_constant(edge) &&
           (edge->graph != graph || s->facts[edge->id].may_lie_outside);
}

static void note_sharing(scheduler *s, pl_step *step) {
    const pl_node *node = step->node;
    const pl_graph *inner;
    step->shares_inputs = node->op->flags & (PL_OP_VIEW | PL_OP_MAKES_OUTPUTS);
    for (int k = 0; (inner = pl_node_subgraph(node, k)); k++)
        for (int i = 0; i < pl_graph_output_count(inner); i++)
            step->shares_captures |= may_lie_outside(s, inner, pl_graph_output(inner, i));
    bool passes_on = step->shares_captures;
    for (int i = 0; step->shares_inputs && i < node->input_count; i++)
        passes_on |= may_lie_outside(s, node->graph, pl_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) s->facts[node->outputs[i]->id].may_lie_outside = passes_on;
}

/* Steps and graphs */

static plait_status schedule_subgraphs(scheduler *s, pl_step *step) {
    int count = 0;
    while (pl_node_subgraph(step->node, count))
        count++;
    if (count == 0) return PLAIT_OK;
    pl_compiled_graph *blocks = allocate(s, count, sizeof *blocks);
    if (!blocks) return pl_status(s->env);
    step->blocks = blocks;
    for (int i = 0; i < count; i++)
        PL_TRY(schedule_graph(s, pl_node_subgraph(step->node, i), &blocks[i]));
    return PLAIT_OK;
}

static plait_status list_captures(scheduler *s, pl_step *step, pl_edges captures) {
    if (captures.count == 0) return PLAIT_OK;
    int *slots = allocate(s, captures.count, sizeof *slots);
    for (int i = 0; slots && i < captures.count; i++)
        if (!is_constant(captures.items[i]))
            slots[step->capture_count++] = s->facts[captures.items[i]->id].slot;
    step->captures = slots;
    return pl_status(s->env);
}

static plait_status list_model_outputs(scheduler *s, pl_step *step) {
    const pl_node *node = step->node;
    bool escapes = false;
    for (int i = 0; i < node->output_count; i++)
        escapes |= model_output_of(s, node->outputs[i]) != PL_NO_OUTPUT;
    int *outputs = escapes ? allocate(s, node->output_count, sizeof *outputs) : NULL;
    for (int i = 0; outputs && i < node->output_count; i++)
        outputs[i] = model_output_of(s, node->outputs[i]);
    step->model_outputs = outputs;
    return pl_status(s->env);
}

static plait_status schedule_step(scheduler *s, const pl_node *node, pl_step *step) {
    PL_TRY(pl_poll(s->env));
    *step = (pl_step){node, .index = s->plan->step_count++, .handover = PL_NO_OUTPUT};
    PL_TRY(place_operands(s, step));
    PL_TRY(list_model_outputs(s, step));
    PL_TRY(schedule_subgraphs(s, step));
    note_sharing(s, step);
    pl_edges captures;
    PL_TRY(pl_node_captures(s->env, node, &captures));
    if (list_captures(s, step, captures) == PLAIT_OK) list_releases(s, step, captures);
    pl_free(captures.items);
    return pl_status(s->env);
}

static plait_status schedule_graph(scheduler *s, const pl_graph *graph,
                                   pl_compiled_graph *out_block) {
    int step_count = 0, output_count = pl_graph_output_count(graph);
    for (const pl_node *node = graph->first; node; node = node->next)
        step_count++;
    pl_step *steps = allocate(s, step_count, sizeof *steps);
    pl_operand_place *inputs = allocate(s, graph->input_count, sizeof *inputs);
    pl_operand_place *outputs = allocate(s, output_count, sizeof *outputs);
    bool *output_dies = allocate(s, output_count, sizeof *output_dies);
    PL_TRY(pl_status(s->env));
    *out_block = (pl_compiled_graph){graph, step_count, steps, inputs, outputs, output_dies};

    PL_TRY(walk_backwards(s, graph));
    for (int i = 0; i < graph->input_count; i++) {
        const pl_edge *input = graph->inputs[i];
        bool is_read = s->facts[input->id].last_user && !is_constant(input);
        inputs[i].slot = is_read ? take_slot(s, graph, input) : PL_NO_SLOT;
    }
    for (const pl_node *node = graph->first; node; node = node->next)
        PL_TRY(schedule_step(s, node, steps++));
    for (int i = output_count - 1; i >= 0; i--) {
        outputs[i] = place_of(s, pl_graph_output(graph, i));
        output_dies[i] = retire(s, graph->results, pl_graph_output(graph, i)) != PL_NO_SLOT;
    }
    return pl_status(s->env);
}

static plait_status count_outputs(void *user, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next)
        *(size_t *)user += (size_t)node->output_count;
    return PLAIT_OK;
}

plait_status pl_schedule(pl_env *env, pl_plan *plan) {
    const pl_model *model = plan->model;
    size_t most_slots = (size_t)model->edge_count;
    pl_visit_graphs(model->graph, count_outputs, &most_slots); /* Absent outputs take slots too. */
    scheduler s = {env, plan, pl_alloc(env, (size_t)model->edge_count, sizeof(value_facts)),
                   pl_alloc(env, most_slots, sizeof(int))};
    for (int i = 0; s.facts && i < model->edge_count; i++)
        s.facts[i] = (value_facts){.model_output = PL_NO_OUTPUT};
    if (!pl_failed(env) && note_model_outputs(&s, model->graph) == PLAIT_OK)
        schedule_graph(&s, model->graph, &plan->main);
    pl_free(s.facts);
    pl_free(s.free_slots);
    return pl_status(env);
}
