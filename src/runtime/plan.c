/* Making a plan: its steps are scheduled, and then each is prepared. */
#include "runtime/plan.h"

#include "base/memory.h"
#include "ir/edit.h"
#include "ops/core/constants.h"
#include "ops/core/typing.h"
#include "runtime/schedule.h"

typedef struct preparer {
    pl_env *env;
    pl_plan *plan;
    int *unpacked_uses; /* By edge id; counted when the constant is first packed. */
    pl_slabs slabs;
} preparer;

/* Packed weights are held once: when the last reader has its packed form, the original goes. */
static void drop_consumed(preparer *p, const pl_edge *edge, pl_value *constant) {
    int *uses = &p->unpacked_uses[edge->id];
    if (*uses == 0)
        for (const pl_use *use = edge->uses; use; use = use->next)
            ++*uses;
    pl_tensor_evict(pl_constant(edge));
    if (--*uses > 0) return;
    pl_tensor_release(&constant->tensor);
    if (edge->initializer) pl_tensor_release(edge->initializer);
}

static plait_status make_dense(preparer *p, pl_tensor *tensor) {
    if (pl_tensor_is_dense(tensor)) return PLAIT_OK;
    pl_tensor dense;
    PL_TRY(pl_dense_constant(p->env, p->plan->model, tensor, tensor->dtype, &dense));
    pl_tensor_evict(tensor);
    pl_tensor_release(tensor);
    *tensor = dense;
    return PLAIT_OK;
}

static plait_status prepare_step(preparer *p, pl_step *step) {
    const pl_node *node = step->node;
    const pl_op *op = node->op;
    pl_plan *plan = p->plan;
    pl_prepare setup = {p->env,       node,      plan->kernels,     plan->threads,
                        &plan->arena, &p->slabs, plan->model->store};
    if (op->prepare && op->prepare(&setup))
        return pl_error_prefix(p->env, "%s", pl_node_label(node).text);
    step->state = setup.state;
    step->consumed = setup.consumed;
    for (int i = 0; i < node->input_count; i++) {
        pl_value *constant = plan->places[step->first_place + (size_t)i].constant;
        if (!constant) continue;
        if (pl_inputs_have(setup.consumed, i))
            drop_consumed(p, pl_input(node, i), constant);
        else if (!pl_inputs_have(op->any_layout, i) && !(op->flags & PL_OP_READS_SHAPE))
            PL_TRY(make_dense(p, &constant->tensor));
    }
    return PLAIT_OK;
}

static plait_status prepare_graph(preparer *p, const pl_compiled_graph *block) {
    for (pl_step *step = block->steps; step < block->steps + block->step_count; step++) {
        PL_TRY(pl_poll(p->env));
        /* A node that cannot run fails when it is reached, which in a subgraph may be never. */
        if (!pl_node_needs_rewrite(step->node) && !step->node->fault) PL_TRY(prepare_step(p, step));
        for (int i = 0; pl_node_subgraph(step->node, i); i++)
            PL_TRY(prepare_graph(p, &step->blocks[i]));
    }
    return PLAIT_OK;
}

/* A run cannot make formulas, since its plan is shared. */
static plait_status write_down_flops(pl_env *env, pl_plan *plan) {
    const pl_compiled_graph *block = &plan->main;
    pl_dim *flops = pl_arena_alloc(env, &plan->arena, (size_t)block->step_count, sizeof *flops);
    pl_algebra algebra = {env, plan->model->symbols};
    for (int i = 0; flops && i < block->step_count; i++) {
        const pl_node *node = block->steps[i].node;
        if (node->fault || !node->op->flops || !pl_output(node, 0)) continue;
        flops[i] = node->op->flops(&algebra, node);
        PL_TRY(pl_error_recover(env));
    }
    plan->flops = flops;
    return pl_status(env);
}

static plait_status compile(pl_env *env, pl_plan *plan) {
    plan->has_backward_pass = plan->model->info.is_for_training;
    plan->can_recompute = plan->has_backward_pass || pl_context_is_capped(env->context);
    PL_TRY(pl_schedule(env, plan));
    if (plan->can_recompute) PL_TRY(write_down_flops(env, plan));
    plan->kernels = pl_kernels_select(env);
    preparer p = {env, plan, pl_alloc_zeroed(env, (size_t)plan->model->edge_count, sizeof(int))};
    if (!pl_failed(env)) prepare_graph(&p, &plan->main);
    pl_slabs_close(&p.slabs);
    pl_free(p.unpacked_uses);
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
