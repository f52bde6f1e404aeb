#include "runtime/residence.h"

#include "device/map.h"
#include "device/transfer.h"

static pl_tensor *device_destination(const pl_request *request, int output) {
    const plait_output *wish = request->outputs ? &request->outputs[output] : NULL;
    bool is_there = wish && pl_has_destination(wish) && wish->value->kind == PLAIT_TENSOR &&
                    pl_tensor_is_on_device(&wish->value->tensor);
    return is_there ? &wish->value->tensor : NULL;
}

/* Checking */

static plait_status check_value(pl_env *env, const pl_device *device, const pl_value *value) {
    for (size_t i = 0; i < value->count; i++)
        PL_TRY(check_value(env, device, &value->items[i]));
    const pl_device *own = value->kind == PLAIT_TENSOR ? pl_device_of(&value->tensor) : NULL;
    if (!own || own == device) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT, "it is on %s, but the session runs on %s",
                   own->name, device ? device->name : "the CPU");
}

plait_status pl_check_residence(pl_env *env, const pl_graph *graph, const pl_device *device,
                                const pl_request *request) {
    for (int i = 0; i < graph->input_count; i++)
        if (request->inputs[i] && check_value(env, device, request->inputs[i]))
            return pl_error_prefix(env, "input '%s'", graph->inputs[i]->name);
    for (int i = 0; request->outputs && i < pl_graph_output_count(graph); i++) {
        if (!device_destination(request, i)) continue;
        if (!pl_is_in_place(request->outputs[i].mode))
            pl_fail(env, PLAIT_INVALID_ARGUMENT, "on a device, it can only be bound or grow");
        if (pl_failed(env) || check_value(env, device, request->outputs[i].value))
            return pl_error_prefix(env, "the destination of output '%s'", graph->ports[i].name);
    }
    return PLAIT_OK;
}

/* Beginning */

static bool shares_tensors(const pl_bindings *b) {
    bool shares = b->request->stays_on_device != NULL;
    for (int i = 0; !shares && i < b->input_count; i++)
        shares = b->request->inputs[i] && pl_value_is_on_device(b->request->inputs[i]);
    for (int i = 0; !shares && i < b->output_count; i++)
        shares = device_destination(b->request, i) != NULL;
    return shares;
}

plait_status pl_begin_on_device(pl_env *env, pl_queue *queue, const pl_bindings *bindings) {
    PL_TRY(pl_queue_begin(queue, env));
    pl_expect_copies(queue);
    queue->has_shared |= shares_tensors(bindings);
    if (queue->has_shared) pl_queue_follow_others(queue);
    return pl_status(env);
}

plait_status pl_move_input(pl_queue *queue, pl_workspace *workspace, bool to_device,
                           pl_value *value) {
    if (to_device) return pl_send_value(queue, value);
    if (!pl_value_is_on_device(value)) return PLAIT_OK;
    pl_fetch_value(queue, workspace, NULL, value);
    return pl_queue_wait(queue);
}

/* Ending */

/* Cuts a result loose from the constants, the inputs and the other outputs. */
static plait_status detach(pl_queue *queue, pl_value *value) {
    for (size_t i = 0; i < value->count; i++)
        PL_TRY(detach(queue, &value->items[i]));
    pl_tensor *tensor = &value->tensor, copy;
    if (value->kind != PLAIT_TENSOR || !pl_dtype_in(tensor->dtype, pl_device_stored_types()))
        return PLAIT_OK;
    if (pl_tensor_is_on_device(tensor) && pl_buffer_is_exclusive(tensor->buffer) &&
        !pl_buffer_is_donated(tensor->buffer) && pl_tensor_is_dense(tensor)) {
        pl_tensor_set_contiguous(tensor);
        return PLAIT_OK;
    }
    PL_TRY(pl_device_clone(queue, tensor, &copy));
    pl_tensor_release(tensor);
    *tensor = copy;
    return PLAIT_OK;
}

static bool stays_on_device(const pl_request *request, int output) {
    return request->stays_on_device && request->stays_on_device[output] &&
           !(request->outputs && pl_has_destination(&request->outputs[output]));
}

/* Straight to where it is bound, if the run may write there. */
static plait_status fetch(pl_queue *queue, pl_recycler *recycler, pl_bindings *bindings,
                          int output) {
    pl_value *result = &bindings->request->results[output];
    pl_tensor *tensor = &result->tensor, home, dense;
    if (result->kind != PLAIT_TENSOR || !pl_tensor_is_on_device(tensor) ||
        pl_tensor_describe(queue->env, tensor->dtype, tensor->rank, tensor->dims, &home) ||
        !pl_bindings_place(bindings, output, NULL, false, &home))
        return pl_fetch_value(queue, NULL, recycler, result);
    if (pl_device_dense(queue, tensor, tensor->dtype, &dense) == PLAIT_OK) {
        pl_queue_read(queue, &home, &dense);
        pl_tensor_release(&dense);
    }
    pl_tensor_release(tensor);
    *tensor = home;
    return pl_status(queue->env);
}

static plait_status move_output(pl_queue *queue, pl_recycler *recycler, pl_bindings *bindings,
                                int output) {
    const pl_request *request = bindings->request;
    pl_value *result = &request->results[output];
    const pl_tensor *destination = device_destination(request, output);
    if (request->outputs && request->outputs[output].mode == PLAIT_OUTPUT_SKIP) return PLAIT_OK;
    if (stays_on_device(request, output)) return detach(queue, result);
    if (!destination) return fetch(queue, recycler, bindings, output);
    if (pl_lies_in(result, request->outputs[output].value)) return PLAIT_OK;
    if (result->kind == PLAIT_TENSOR && result->tensor.dtype == destination->dtype &&
        pl_tensor_same_shape(&result->tensor, destination))
        return detach(queue, result);
    return pl_fail(queue->env, PLAIT_INVALID_DATA, "it is %s, but its destination is %s",
                   result->kind == PLAIT_TENSOR ? pl_tensor_label(&result->tensor).text
                                                : pl_kind_name(result->kind),
                   pl_tensor_label(destination).text);
}

static bool needs_commit(const pl_request *request, int output) {
    return device_destination(request, output) &&
           !pl_lies_in(&request->results[output], request->outputs[output].value);
}

/* Copies to destinations wait for the rest of the run if a failure must leave one as it is, or if a
 * result that is being fetched lies in one. */
static bool must_commit_last(const pl_bindings *b) {
    const pl_request *request = b->request;
    for (int i = 0; i < b->output_count; i++) {
        if (!needs_commit(request, i)) continue;
        if (request->outputs[i].mode != PLAIT_OUTPUT_BIND) return true;
        for (int other = 0; other < b->output_count; other++)
            if (!device_destination(request, other) && !stays_on_device(request, other) &&
                pl_may_overlap(&request->results[other], request->outputs[i].value))
                return true;
    }
    return false;
}

plait_status pl_move_outputs(pl_queue *queue, pl_recycler *recycler, pl_bindings *bindings) {
    const pl_request *request = bindings->request;
    bool commits_last = must_commit_last(bindings);
    for (int i = 0; i < bindings->output_count; i++) {
        if (move_output(queue, recycler, bindings, i) && !queue->faulty_site)
            return pl_error_prefix(queue->env, "output '%s'",
                                   bindings->plan->main.graph->ports[i].name);
    }
    if (commits_last) PL_TRY(pl_queue_wait(queue));
    for (int i = 0; !pl_failed(queue->env) && i < bindings->output_count; i++) {
        if (!needs_commit(request, i)) continue;
        pl_tensor *result = &request->results[i].tensor;
        pl_bindings_report_copy(bindings, i);
        pl_device_copy(queue, device_destination(request, i), result);
        pl_tensor_release(result);
        *result = pl_tensor_share(device_destination(request, i));
    }
    return pl_status(queue->env);
}

plait_status pl_end_on_device(pl_queue *queue) {
    pl_queue_end(queue);
    if (!queue->faulty_site) return pl_status(queue->env);
    return pl_error_prefix(queue->env, "%s", pl_node_label(queue->faulty_site).text);
}
