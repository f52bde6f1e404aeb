#include "runtime/frame.h"

#include "base/memory.h"
#include "kernels/elementwise.h"
#include "ops/core/evaluate.h"
#include "ops/core/typing.h"
#include "runtime/bindings.h"
#include "runtime/budget.h"
#include "runtime/pruning.h"
#include "runtime/residence.h"
#include "shape/symbols.h"

struct pl_frame {
    const pl_plan *plan;
    pl_workspace workspace;
    pl_recycler recycler, joined_outputs;
    pl_queue *queue; /* NULL unless the plan is for a device. */
    pl_value *slots;
    pl_value **operands;  /* The plan's places, resolved. */
    pl_shape_memo *memos; /* By step. */
    int64_t *symbol_values;
    pl_pruning pruning;
    pl_bindings bindings;
    pl_budget budget;
    bool is_rehearsing; /* The run under way hands its outputs to nobody. */
};

/* What the evaluation of a step calls back with. */
typedef struct host {
    pl_frame *frame;
    const pl_step *step;
} host;

static pl_value *resolve(const pl_frame *frame, pl_operand_place place) {
    return place.slot == PL_NO_SLOT ? place.constant : &frame->slots[place.slot];
}

plait_status pl_frame_create(pl_env *env, const pl_plan *plan, pl_frame **out_frame) {
    pl_frame *frame = pl_alloc_zeroed(env, 1, sizeof *frame);
    if (!frame) return pl_status(env);
    frame->plan = plan;
    frame->slots = pl_alloc_zeroed(env, (size_t)plan->slot_count, sizeof(pl_value));
    frame->operands = pl_alloc(env, plan->place_count, sizeof(pl_value *));
    frame->memos = pl_alloc_zeroed(env, (size_t)plan->step_count, sizeof(pl_shape_memo));
    frame->symbol_values =
        pl_alloc(env, (size_t)pl_symbol_count(plan->model->symbols), sizeof(int64_t));
    if (pl_failed(env) || pl_pruning_init(env, &frame->pruning, plan) ||
        pl_bindings_init(env, &frame->bindings, plan) ||
        pl_budget_init(env, &frame->budget, plan, &frame->workspace, &frame->recycler) ||
        (plan->model->device && pl_queue_create(env, plan->model->device, plan->threads,
                                                plan->precision, &frame->queue))) {
        pl_frame_destroy(frame);
        return pl_status(env);
    }
    for (size_t i = 0; i < plan->place_count; i++)
        frame->operands[i] = resolve(frame, plan->places[i]);
    *out_frame = frame;
    return PLAIT_OK;
}

plait_status pl_frame_reserve(pl_env *env, pl_frame *frame) {
    const double for_gaps = 2, share_of_room = 0.125, least_scratch = 1 << 20;
    double need = for_gaps * pl_estimate_peak(env, frame->plan, frame->symbol_values) +
                  least_scratch * pl_threads_count(frame->plan->threads);
    if (need < share_of_room * (double)pl_make_room(env, 0))
        pl_workspace_resize(&frame->workspace, (size_t)need, SIZE_MAX);
    return pl_status(env);
}

void pl_frame_trim(pl_frame *frame) {
    pl_workspace_free(&frame->workspace);
    pl_recycler_free(&frame->recycler);
    if (frame->queue) pl_queue_trim(frame->queue);
    pl_recycler_free(&frame->joined_outputs);
}

bool pl_frame_has_learnt(const pl_frame *frame) {
    return frame->budget.room > 0 || frame->budget.rehearsed[frame->budget.is_frugal] > 0;
}

void pl_frame_destroy(pl_frame *frame) {
    if (!frame) return;
    for (int i = 0; frame->memos && i < frame->plan->step_count; i++)
        pl_free(frame->memos[i].words);
    pl_frame_trim(frame);
    pl_queue_destroy(frame->queue);
    pl_pruning_free(&frame->pruning);
    pl_bindings_free(&frame->bindings);
    pl_budget_free(&frame->budget);
    pl_free(frame->slots);
    pl_free(frame->operands);
    pl_free(frame->memos);
    pl_free(frame->symbol_values);
    pl_free(frame);
}

int64_t *pl_frame_symbols(pl_frame *frame) {
    return frame->symbol_values;
}

pl_recycler *pl_frame_joined_outputs(pl_frame *frame) {
    return &frame->joined_outputs;
}

static pl_recycler *recycler_of(pl_frame *frame) {
    return frame->budget.is_frugal ? NULL : &frame->recycler;
}

static pl_workspace *workspace_of(pl_frame *frame) {
    return frame->budget.is_frugal ? NULL : &frame->workspace;
}

/* Steps */

static plait_status run_subgraph(pl_run *c, int index, pl_value *inputs, pl_value *outputs);

static plait_status refuse_step(pl_env *env, const pl_node *node) {
    return pl_fail(env, PLAIT_INVALID_DATA, "%s: %s", pl_node_label(node).text,
                   node->fault ? node->fault
                               : "the types of its inputs are not known ahead of time");
}

static bool place_output(pl_run *c, int output) {
    const host *self = c->host;
    int model_output = self->step->model_outputs[output];
    if (model_output == PL_NO_OUTPUT) return false;
    const pl_op *op = c->node->op;
    pl_continuation rule = op->continues ? op->continues(c->node, output) : (pl_continuation){0};
    const pl_tensor *past = rule.use ? c->in[rule.input] : NULL;
    return pl_bindings_place(&self->frame->bindings, model_output, past, c->queue != NULL,
                             c->out[output]);
}

static plait_status run_step(pl_env *env, pl_frame *frame, const pl_step *step) {
    const pl_node *node = step->node;
    if (node->fault || pl_node_needs_rewrite(node)) return refuse_step(env, node);
    host self = {frame, step};
    pl_call call = {
        .node = node,
        .state = step->state,
        .consumed = step->consumed,
        .dying = step->dying,
        .escapes = step->model_outputs != NULL,
        .first_stays = step->model_outputs && step->model_outputs[0] == PL_NO_OUTPUT,
        .memo = &frame->memos[step->index],
        .inputs = &frame->operands[step->first_place],
        .outputs = &frame->operands[step->first_place + (size_t)node->input_count],
        .kernels = frame->plan->kernels,
        .threads = frame->plan->threads,
        .recycler = recycler_of(frame),
        .workspace = workspace_of(frame),
        .queue = frame->queue,
        .symbol_values = frame->symbol_values,
        .run_subgraph = run_subgraph,
        .place_output = step->model_outputs ? place_output : NULL,
        .host = &self,
    };
    return pl_evaluate(env, &call);
}

static void release_dead(pl_frame *frame, const pl_step *step) {
    for (int i = 0; i < step->release_count; i++)
        pl_value_release(&frame->slots[step->releases[i]]);
}

static plait_status show(pl_env *env, pl_frame *frame, int output) {
    const pl_receiver *receiver = frame->bindings.request->receiver;
    const pl_tensor *made = &resolve(frame, frame->plan->main.outputs[output])->tensor;
    pl_tensor dense;
    if (pl_tensor_is_dense(made)) {
        dense = pl_tensor_share(made);
    } else {
        PL_TRY(pl_tensor_describe(env, made->dtype, made->rank, made->dims, &dense));
        PL_TRY(pl_tensor_allocate(env, workspace_of(frame), &dense));
        pl_copy(frame->plan->kernels, frame->plan->threads, &dense, made);
    }
    if (!frame->is_rehearsing) receiver->receive(receiver->user, output, &dense);
    pl_tensor_release(&dense);
    return pl_status(env);
}

static plait_status hand_over(pl_env *env, pl_frame *frame, int output) {
    pl_receiver *receiver = frame->bindings.request->receiver;
    if (!receiver->has_begun && !frame->is_rehearsing) {
        for (int i = 0; i < receiver->shown_count; i++)
            PL_TRY(show(env, frame, i));
        receiver->has_begun = true;
    }
    return show(env, frame, output);
}

/* Blocks. A failure leaves values in the slots, for pl_frame_run() to clear. */

/* A step that is not `needed` still releases the values that die with it, so slots are shared as
 * safely as when every step runs. */
static plait_status run_block(pl_env *env, pl_frame *frame, const pl_compiled_graph *block,
                              const bool *needed, const pl_observer *observer, pl_value *outputs) {
    for (int i = 0; i < block->step_count; i++) {
        const pl_step *step = &block->steps[i];
        if (needed && !needed[i]) {
            release_dead(frame, step);
            continue;
        }
        PL_TRY(pl_poll(env));
        double start = observer ? pl_now() : 0;
        PL_TRY(run_step(env, frame, step));
        if (observer && frame->queue) PL_TRY(pl_queue_wait(frame->queue));
        if (observer) observer->node_ran(observer->user, step->node, start, pl_now());
        for (int output = step->handover; output != PL_NO_OUTPUT;
             output = frame->budget.itinerary.next_handover[output])
            PL_TRY(hand_over(env, frame, output));
        release_dead(frame, step);
    }
    for (int i = 0; i < pl_graph_output_count(block->graph); i++) {
        pl_value *result = resolve(frame, block->outputs[i]);
        if (block->output_dies[i]) {
            pl_value_move(&outputs[i], result);
        } else if (pl_value_share(env, result, &outputs[i])) {
            while (i-- > 0)
                pl_value_release(&outputs[i]);
            return pl_status(env);
        }
    }
    return PLAIT_OK;
}

static plait_status run_subgraph(pl_run *c, int index, pl_value *inputs, pl_value *outputs) {
    const host *self = c->host;
    const pl_compiled_graph *block = &self->step->blocks[index];
    for (int i = 0; i < block->graph->input_count; i++) {
        if (block->inputs[i].slot == PL_NO_SLOT)
            pl_value_release(&inputs[i]);
        else
            pl_value_move(resolve(self->frame, block->inputs[i]), &inputs[i]);
    }
    PL_TRY(pl_poll(c->env));
    return run_block(c->env, self->frame, block, NULL, NULL, outputs);
}

/* Runs */

static plait_status feed(pl_env *env, pl_frame *frame, const pl_value *const *inputs) {
    const pl_compiled_graph *block = &frame->plan->main;
    for (int i = 0; i < block->graph->input_count; i++) {
        pl_value *slot = resolve(frame, block->inputs[i]);
        const pl_tensor *fallback = block->graph->inputs[i]->initializer;
        if (slot && inputs[i])
            PL_TRY(pl_bindings_feed(env, &frame->bindings, i, slot));
        else if (slot && fallback)
            *slot = pl_value_of(pl_tensor_share(fallback));
        if (slot && frame->queue)
            PL_TRY(pl_move_input(frame->queue, workspace_of(frame),
                                 frame->plan->model->feeds_device[i], slot));
    }
    return PLAIT_OK;
}

static bool can_hand_over(const pl_tensor *tensor) {
    return !pl_buffer_is_donated(tensor->buffer) && pl_buffer_is_exclusive(tensor->buffer) &&
           tensor->buffer->kind == PL_BUFFER_HEAP && pl_tensor_is_dense(tensor) &&
           pl_tensor_bytes(tensor) >= tensor->buffer->size / 2;
}

/* Cuts an output loose from the workspace, the constants, the inputs and the other outputs. */
static plait_status detach(pl_env *env, pl_frame *frame, pl_value *value) {
    if (pl_dict_is_packed(value)) return PLAIT_OK;
    for (size_t i = 0; i < value->count; i++)
        PL_TRY(detach(env, frame, &value->items[i]));
    if (value->kind != PLAIT_TENSOR || pl_tensor_is_on_device(&value->tensor)) return PLAIT_OK;
    pl_tensor *tensor = &value->tensor, copy;
    if (can_hand_over(tensor)) {
        pl_tensor_set_contiguous(tensor);
        return pl_recycler_watch(env, recycler_of(frame), tensor);
    }
    PL_TRY(pl_tensor_describe(env, tensor->dtype, tensor->rank, tensor->dims, &copy));
    PL_TRY(pl_recycler_allocate(env, recycler_of(frame), &copy));
    pl_copy(frame->plan->kernels, frame->plan->threads, &copy, tensor);
    plait_status status = pl_tensor_own_strings(env, &copy);
    pl_tensor_release(tensor);
    *tensor = copy;
    return status != PLAIT_OK ? status : pl_recycler_watch(env, recycler_of(frame), tensor);
}

static plait_status deliver(pl_env *env, pl_frame *frame, const pl_request *request, int output) {
    pl_value *result = &request->results[output];
    if (request->outputs && request->outputs[output].mode == PLAIT_OUTPUT_SKIP) {
        pl_value_release(result);
        return PLAIT_OK;
    }
    if (pl_bindings_deliver(&frame->bindings, output, result)) return PLAIT_OK;
    return detach(env, frame, result);
}

static plait_status follow(pl_env *env, pl_frame *frame, const pl_compiled_graph *itinerary,
                           const pl_request *request, const pl_observer *observer) {
    PL_TRY(feed(env, frame, request->inputs));
    PL_TRY(run_block(env, frame, itinerary, NULL, observer, request->results));
    /* An itinerary knows nothing of an input that only the steps which it leaves out would read. */
    for (int i = 0; i < itinerary->graph->input_count; i++)
        if (itinerary->inputs[i].slot != PL_NO_SLOT)
            pl_value_release(resolve(frame, itinerary->inputs[i]));
    return PLAIT_OK;
}

static plait_status rehearse(pl_env *env, pl_frame *frame, const pl_compiled_graph *itinerary,
                             const pl_request *request) {
    frame->is_rehearsing = true;
    follow(env, frame, itinerary, request, NULL);
    frame->is_rehearsing = false;
    for (int i = 0; i < pl_graph_output_count(itinerary->graph); i++)
        pl_value_release(&request->results[i]);
    return pl_status(env);
}

static plait_status run_main(pl_env *env, pl_frame *frame, const pl_request *request,
                             bool is_frugal) {
    const bool *needed = pl_needed_steps(&frame->pruning, request->outputs);
    const pl_compiled_graph *itinerary =
        pl_budget_begin(env, &frame->budget, request, needed, frame->symbol_values, is_frugal);
    PL_TRY(pl_status(env));
    if (frame->budget.needs_rehearsal) PL_TRY(rehearse(env, frame, itinerary, request));
    if (itinerary) return follow(env, frame, itinerary, request, request->observer);
    PL_TRY(feed(env, frame, request->inputs));
    return run_block(env, frame, &frame->plan->main, needed, request->observer, request->results);
}

plait_status pl_frame_run(pl_env *env, pl_frame *frame, const pl_request *request, bool is_frugal) {
    const pl_plan *plan = frame->plan;
    int output_count = pl_graph_output_count(plan->main.graph);
    PL_TRY(pl_bindings_begin(env, &frame->bindings, request));
    if (!frame->queue) {
        run_main(env, frame, request, is_frugal);
    } else {
        if (!pl_begin_on_device(env, frame->queue, &frame->bindings) &&
            !run_main(env, frame, request, is_frugal))
            pl_move_outputs(frame->queue, recycler_of(frame), &frame->bindings);
        pl_end_on_device(frame->queue);
    }
    for (int i = 0; i < output_count && !pl_failed(env); i++)
        deliver(env, frame, request, i);
    if (pl_failed(env)) {
        for (int i = 0; i < output_count; i++)
            pl_value_release(&request->results[i]);
        for (int i = 0; i < plan->slot_count; i++)
            pl_value_release(&frame->slots[i]);
    }
    pl_budget_end(&frame->budget, pl_status(env), pl_workspace_settle(&frame->workspace));
    pl_recycler_end_run(&frame->recycler);
    return pl_status(env);
}
