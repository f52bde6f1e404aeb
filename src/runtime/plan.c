/* Each graph is walked backwards to find where its values die, and then forwards to hand out slots
 * and prepare its nodes. */
#include "runtime/plan.h"

#include "base/memory.h"
#include "ir/edit.h"
#include "ops/core/typing.h"

typedef struct value_facts {
    const pl_node *last_user; /* In the value's own graph; NULL if nothing reads it. */
    bool escapes;
    int slot;
    pl_value *constant;
    int packed_uses; /* Of a constant: the uses that `prepare` has consumed. */
    int use_count;
} value_facts;

typedef struct planner {
    pl_env *env;
    pl_plan *plan;
    value_facts *facts; /* By value id. */
    int *free_slots, free_count;
    size_t place_capacity;
} planner;

static plait_status plan_block(planner *p, const pl_graph *graph, pl_compiled_graph *out_block);

static void *allocate(planner *p, int count, size_t size) {
    return pl_arena_alloc(p->env, &p->plan->arena, (size_t)count, size);
}

static bool is_constant(const pl_edge *edge) {
    return !edge->producer && pl_constant(edge);
}

/* Lifetimes */

static void note_use(planner *p, const pl_node *user, const pl_edge *edge) {
    if (edge && edge->graph == user->graph && !p->facts[edge->id].last_user)
        p->facts[edge->id].last_user = user;
}

static bool any_output_escapes(const planner *p, const pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && p->facts[node->outputs[i]->id].escapes) return true;
    return false;
}

static plait_status find_lifetimes(planner *p, const pl_graph *graph) {
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        note_use(p, graph->results, pl_graph_output(graph, i));
        if (!graph->owner) p->facts[pl_graph_output(graph, i)->id].escapes = true;
    }
    for (const pl_node *node = graph->last; node; node = node->previous) {
        pl_edges captures;
        PL_TRY(pl_node_captures(p->env, node, &captures));
        for (int i = 0; i < captures.count; i++)
            note_use(p, node, captures.items[i]);
        pl_free(captures.items);
        for (int i = 0; i < node->input_count; i++)
            note_use(p, node, pl_input(node, i));
        /* A reshaped output is handed over in its input's memory. */
        if (node->op->flags & PL_OP_RESHAPES && any_output_escapes(p, node))
            p->facts[pl_input(node, 0)->id].escapes = true;
    }
    return PLAIT_OK;
}

/* Places */

static int take_slot(planner *p, const pl_edge *edge) {
    int slot = p->free_count > 0 ? p->free_slots[--p->free_count] : p->plan->slot_count++;
    if (edge) p->facts[edge->id].slot = slot;
    return slot;
}

/* Frees the slot of a value that `user` is the last to read, once. Gives it, or PL_NO_SLOT. */
static int retire(planner *p, const pl_node *user, const pl_edge *edge) {
    if (!edge || is_constant(edge) || p->facts[edge->id].last_user != user) return PL_NO_SLOT;
    p->facts[edge->id].last_user = NULL;
    return p->free_slots[p->free_count++] = p->facts[edge->id].slot;
}

static void release_value(void *value) {
    pl_value_release(value);
}

static pl_value *constant_of(planner *p, const pl_edge *edge) {
    value_facts *facts = &p->facts[edge->id];
    if (facts->constant) return facts->constant;
    pl_value *value = allocate(p, 1, sizeof *value);
    if (!value || pl_arena_defer(p->env, &p->plan->arena, release_value, value)) return NULL;
    *value = pl_value_of(pl_tensor_share(pl_constant(edge)));
    for (const pl_use *use = edge->uses; use; use = use->next)
        facts->use_count++;
    return facts->constant = value;
}

static pl_operand_place place_of(planner *p, const pl_edge *edge) {
    if (!edge) return (pl_operand_place){NULL, PL_NO_SLOT};
    if (is_constant(edge)) return (pl_operand_place){constant_of(p, edge), PL_NO_SLOT};
    return (pl_operand_place){NULL, p->facts[edge->id].slot};
}

static plait_status place_operands(planner *p, pl_step *step) {
    const pl_node *node = step->node;
    pl_plan *plan = p->plan;
    step->first_place = plan->place_count;
    plan->place_count += (size_t)node->input_count + (size_t)node->output_count;
    PL_TRY(pl_reserve(p->env, &plan->places, &p->place_capacity, plan->place_count + 1,
                      sizeof(pl_operand_place)));
    pl_operand_place *place = &plan->places[step->first_place];
    for (int i = 0; i < node->input_count; i++)
        *place++ = place_of(p, pl_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        *place++ = (pl_operand_place){NULL, take_slot(p, node->outputs[i])};
    return pl_status(p->env);
}

/* Deaths */

/* An input may be taken over only if the node has no other way to see it. */
static bool is_dying(const planner *p, const pl_node *node, int index, pl_edges captures) {
    const pl_edge *edge = pl_input(node, index);
    if (!edge || is_constant(edge) || p->facts[edge->id].last_user != node) return false;
    for (int i = 0; i < node->input_count; i++)
        if (i != index && pl_input(node, i) == edge) return false;
    for (int i = 0; i < captures.count; i++)
        if (captures.items[i] == edge) return false;
    return true;
}

static plait_status list_releases(planner *p, pl_step *step, pl_edges captures) {
    const pl_node *node = step->node;
    for (int i = 0; i < node->input_count && i < 31; i++)
        if (is_dying(p, node, i, captures)) step->dying |= PL_INPUT(i);

    int before = p->free_count;
    for (int i = 0; i < node->input_count; i++)
        retire(p, node, pl_input(node, i));
    for (int i = 0; i < captures.count; i++)
        retire(p, node, captures.items[i]);
    const pl_operand_place *outputs =
        &p->plan->places[step->first_place + (size_t)node->input_count];
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i] || !p->facts[node->outputs[i]->id].last_user)
            p->free_slots[p->free_count++] = outputs[i].slot;
    step->release_count = p->free_count - before;
    step->releases = pl_arena_copy(p->env, &p->plan->arena, p->free_slots + before,
                                   (size_t)step->release_count, sizeof(int));
    return pl_status(p->env);
}

/* Constants */

/* Packed weights are held once: when the last reader has its own copy, the original goes. */
static void drop_consumed(planner *p, const pl_edge *edge) {
    value_facts *facts = &p->facts[edge->id];
    pl_tensor_evict(pl_constant(edge));
    if (++facts->packed_uses < facts->use_count) return;
    pl_tensor_release(&facts->constant->tensor);
    if (edge->initializer) pl_tensor_release(edge->initializer);
}

static plait_status make_dense(planner *p, pl_tensor *tensor) {
    if (pl_tensor_is_dense(tensor)) return PLAIT_OK;
    pl_tensor dense;
    PL_TRY(pl_tensor_clone(p->env, NULL, tensor, &dense));
    pl_tensor_evict(tensor);
    pl_tensor_release(tensor);
    *tensor = dense;
    return PLAIT_OK;
}

static plait_status prepare_step(planner *p, pl_step *step) {
    const pl_node *node = step->node;
    const pl_op *op = node->op;
    pl_prepare setup = {p->env, node, p->plan->kernels, p->plan->threads, &p->plan->arena};
    if (op->prepare && op->prepare(&setup))
        return pl_error_prefix(p->env, "%s", pl_node_label(node).text);
    step->state = setup.state;
    step->consumed = setup.consumed;
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (!input || !is_constant(input)) continue;
        if (pl_inputs_have(setup.consumed, i))
            drop_consumed(p, input);
        else if (!pl_inputs_have(op->any_layout, i) && !(op->flags & PL_OP_READS_SHAPE))
            PL_TRY(make_dense(p, &p->facts[input->id].constant->tensor));
    }
    return PLAIT_OK;
}

/* Steps and blocks */

static plait_status plan_subgraphs(planner *p, pl_step *step) {
    int count = 0;
    while (pl_node_subgraph(step->node, count))
        count++;
    if (count == 0) return PLAIT_OK;
    pl_compiled_graph *blocks = allocate(p, count, sizeof *blocks);
    if (!blocks) return pl_status(p->env);
    step->blocks = blocks;
    for (int i = 0; i < count; i++)
        PL_TRY(plan_block(p, pl_node_subgraph(step->node, i), &blocks[i]));
    return PLAIT_OK;
}

static int grown_output(const pl_node *node) {
    if (!pl_node_is(node, "Concat") || node->graph->owner || node->fault || !pl_output(node, 0) ||
        !pl_edge_is_input(pl_input(node, 0)))
        return -1;
    for (const pl_use *use = pl_output(node, 0)->uses; use; use = use->next)
        if (use->node == node->graph->results) return (int)(use - use->node->inputs);
    return -1;
}

static plait_status plan_step(planner *p, const pl_node *node, pl_step *step) {
    PL_TRY(pl_poll(p->env));
    *step = (pl_step){node, .escapes = any_output_escapes(p, node), .grows = grown_output(node),
                      .index = p->plan->step_count++};
    PL_TRY(place_operands(p, step));
    /* A node that cannot run fails when it is reached, which in a subgraph may be never. */
    if (!pl_node_needs_rewrite(node) && !node->fault) PL_TRY(prepare_step(p, step));
    PL_TRY(plan_subgraphs(p, step));
    pl_edges captures;
    PL_TRY(pl_node_captures(p->env, node, &captures));
    list_releases(p, step, captures);
    pl_free(captures.items);
    return pl_status(p->env);
}

static plait_status plan_block(planner *p, const pl_graph *graph, pl_compiled_graph *out_block) {
    int step_count = 0, output_count = pl_graph_output_count(graph);
    for (const pl_node *node = graph->first; node; node = node->next)
        step_count++;
    pl_step *steps = allocate(p, step_count, sizeof *steps);
    pl_operand_place *inputs = allocate(p, graph->input_count, sizeof *inputs);
    pl_operand_place *outputs = allocate(p, output_count, sizeof *outputs);
    bool *output_dies = allocate(p, output_count, sizeof *output_dies);
    PL_TRY(pl_status(p->env));
    *out_block = (pl_compiled_graph){graph, step_count, steps, inputs, outputs, output_dies};

    PL_TRY(find_lifetimes(p, graph));
    for (int i = 0; i < graph->input_count; i++) {
        const pl_edge *input = graph->inputs[i];
        bool is_read = p->facts[input->id].last_user && !is_constant(input);
        inputs[i].slot = is_read ? take_slot(p, input) : PL_NO_SLOT;
    }
    for (const pl_node *node = graph->first; node; node = node->next)
        PL_TRY(plan_step(p, node, steps++));
    for (int i = output_count - 1; i >= 0; i--) {
        outputs[i] = place_of(p, pl_graph_output(graph, i));
        output_dies[i] = retire(p, graph->results, pl_graph_output(graph, i)) != PL_NO_SLOT;
    }
    return pl_status(p->env);
}

static plait_status count_outputs(void *user, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next)
        *(size_t *)user += (size_t)node->output_count;
    return PLAIT_OK;
}

static plait_status compile(pl_env *env, pl_plan *plan) {
    const pl_model *model = plan->model;
    size_t most_slots = (size_t)model->edge_count;
    pl_visit_graphs(model->graph, count_outputs, &most_slots); /* Absent outputs take slots too. */
    planner p = {env, plan, pl_alloc_zeroed(env, (size_t)model->edge_count, sizeof(value_facts)),
                 pl_alloc(env, most_slots, sizeof(int))};
    plan->kernels = pl_kernels_select(env);
    if (!pl_failed(env)) plan_block(&p, model->graph, &plan->main);
    pl_free(p.facts);
    pl_free(p.free_slots);
    return pl_status(env);
}

plait_status pl_plan_create(pl_env *env, pl_model *typed, pl_threads *threads, pl_plan **out_plan) {
    pl_plan *plan = pl_alloc_zeroed(env, 1, sizeof *plan);
    if (!plan) {
        pl_model_release(typed);
        return pl_status(env);
    }
    plan->model = typed;
    plan->threads = threads;
    if (compile(env, plan)) {
        pl_plan_destroy(plan);
        return pl_status(env);
    }
    *out_plan = plan;
    return PLAIT_OK;
}

void pl_plan_destroy(pl_plan *plan) {
    if (!plan) return;
    pl_arena_free(&plan->arena);
    pl_free(plan->places);
    pl_model_release(plan->model);
    pl_free(plan);
}
