/* Making a plan: its steps are scheduled, and then each is prepared. */
#include "runtime/plan.h"

#include "base/memory.h"
#include "base/os.h"
#include "ir/edit.h"
#include "ops/core/constants.h"
#include "ops/core/typing.h"
#include "runtime/schedule.h"

typedef struct preparer {
    pl_env *env;
    pl_plan *plan;
    int *unpacked_uses; /* By edge id; counted when the constant is first packed. */
    pl_slabs slabs;
    pl_queue *queue; /* For the constants of a device. */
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

/* A few elements stay on the host, and go to the device in the queue's table. */
static bool belongs_on_device(const pl_node *node, int input, const pl_tensor *constant) {
    enum { FEW = 16 };
    return node->place == PL_PLACE_DEVICE && !pl_reads_on_host(node, input) &&
           pl_tensor_count(constant) > FEW &&
           pl_dtype_in(constant->dtype, pl_device_stored_types());
}

static plait_status prepare_constant(preparer *p, pl_prepare *setup, int input,
                                     pl_operand_place *place) {
    const pl_node *node = setup->node;
    pl_value *constant = place->constant;
    if (pl_inputs_have(setup->consumed, input)) {
        drop_consumed(p, pl_input(node, input), constant);
        return PLAIT_OK;
    }
    if (!pl_inputs_have(node->op->any_layout, input) && !(node->op->flags & PL_OP_READS_SHAPE))
        PL_TRY(make_dense(p, &constant->tensor));
    if (!belongs_on_device(node, input, &constant->tensor)) return PLAIT_OK;
    place->constant = pl_prepare_resident(setup, &constant->tensor, NULL);
    if (place->constant) drop_consumed(p, pl_input(node, input), constant);
    return pl_status(p->env);
}

static plait_status prepare_step(preparer *p, pl_step *step, bool streams) {
    const pl_node *node = step->node;
    const pl_device_form *form = pl_own_device_form(node);
    plait_status (*prepare)(pl_prepare *) = form ? form->prepare : node->op->prepare;
    pl_plan *plan = p->plan;
    pl_prepare setup = {p->env,
                        node,
                        plan->kernels,
                        plan->threads,
                        &plan->arena,
                        &p->slabs,
                        plan->model->store,
                        node->place == PL_PLACE_DEVICE ? p->queue : NULL,
                        streams};
    if (prepare && prepare(&setup)) return pl_error_prefix(p->env, "%s", pl_node_label(node).text);
    step->state = setup.state;
    step->consumed = setup.consumed;
    pl_operand_place *places = &plan->places[step->first_place];
    for (int i = 0; i < node->input_count; i++)
        if (places[i].constant) PL_TRY(prepare_constant(p, &setup, i, &places[i]));
    return PLAIT_OK;
}

/* Whether the weights of a graph's products would overflow the last cache even in half their bits.
 * A subgraph is judged alone, since a loop may run it again and again. */
static bool outgrows_cache(const pl_compiled_graph *block) {
    enum { SMALL_BYTES = 16 << 20 }; /* Up to this, asking the system is not worth its time. */
    double bytes = 0;
    for (const pl_step *step = block->steps; step < block->steps + block->step_count; step++)
        for (int i = 0; step->node->op->flops && i < step->node->input_count; i++) {
            const pl_edge *edge = pl_input(step->node, i);
            /* Weights that many nodes share, as in an unrolled loop, count once. */
            if (pl_constant(edge) && edge->uses->node == step->node)
                bytes += (double)pl_tensor_bytes(pl_constant(edge));
        }
    int64_t cache = bytes > SMALL_BYTES ? pl_os_cache_size() : 0;
    return cache > 0 && bytes > 2 * (double)cache;
}

static plait_status prepare_graph(preparer *p, const pl_compiled_graph *block) {
    bool streams = pl_cpu_gains_by_streaming() && outgrows_cache(block);
    for (pl_step *step = block->steps; step < block->steps + block->step_count; step++) {
        PL_TRY(pl_poll(p->env));
        /* A node that cannot run fails when it is reached, which in a subgraph may be never. */
        if (!pl_node_needs_rewrite(step->node) && !step->node->fault)
            PL_TRY(prepare_step(p, step, streams));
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
    pl_device *device = plan->model->device;
    plan->can_recompute =
        !device && (plan->has_backward_pass || pl_context_is_capped(env->context));
    PL_TRY(pl_schedule(env, plan));
    if (plan->can_recompute) PL_TRY(write_down_flops(env, plan));
    plan->kernels = pl_kernels_select(env);
    preparer p = {env, plan, pl_alloc_zeroed(env, (size_t)plan->model->edge_count, sizeof(int))};
    if (device && !pl_queue_create(env, device, NULL, plan->precision, &p.queue))
        pl_queue_begin(p.queue, env);
    if (!pl_failed(env)) prepare_graph(&p, &plan->main);
    if (p.queue) pl_queue_end(p.queue);
    pl_queue_destroy(p.queue);
    pl_slabs_close(&p.slabs);
    pl_free(p.unpacked_uses);
    return pl_status(env);
}

plait_status pl_plan_create(pl_env *env, pl_model *typed, pl_threads *threads,
                            plait_precision precision, pl_plan **out_plan) {
    pl_plan *plan = pl_alloc_zeroed(env, 1, sizeof *plan);
    if (!plan) {
        pl_model_release(typed);
        return pl_status(env);
    }
    plan->model = typed;
    plan->threads = threads;
    plan->precision = precision;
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
