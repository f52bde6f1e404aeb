#include "runtime/bindings.h"

#include "base/memory.h"
#include "kernels/elementwise.h"

typedef struct pl_bound_input {
    pl_extent extent;
    bool is_donated;     /* Steps may overwrite it. */
    bool is_destination; /* Some output is to end up in its memory. */
    pl_buffer buffer;    /* Stands for its memory while it is donated. */
} bound_input;

/* How the run may write to an output's destination. */
typedef enum access {
    ACCESS_NONE,     /* Not until the run is over. */
    ACCESS_CONTINUE, /* Only by a step that continues the input that it starts with. */
    ACCESS_ALL,
} access;

typedef struct pl_bound_output {
    const pl_value *destination; /* NULL if it has none. */
    pl_extent extent;
    access access;        /* It is used up by the first step that writes there. */
    const char *obstacle; /* Why it cannot grow in place, if it is meant to; or else NULL. */
} bound_output;

plait_status pl_bindings_init(pl_env *env, pl_bindings *bindings, const pl_plan *plan) {
    const pl_graph *graph = plan->main.graph;
    *bindings = (pl_bindings){plan, graph->input_count, pl_graph_output_count(graph)};
    bindings->inputs = pl_alloc(env, (size_t)bindings->input_count, sizeof(bound_input));
    bindings->outputs = pl_alloc(env, (size_t)bindings->output_count, sizeof(bound_output));
    return pl_status(env);
}

void pl_bindings_free(pl_bindings *bindings) {
    pl_free(bindings->inputs);
    pl_free(bindings->outputs);
}

/* Deciding what may be written */

static plait_output_mode mode_of(const pl_bindings *b, int output) {
    return b->request->outputs ? b->request->outputs[output].mode : PLAIT_OUTPUT_NEW;
}

static bool can_write_in_place(const pl_value *value) {
    return value && value->kind == PLAIT_TENSOR && value->tensor.dtype != PLAIT_STRING &&
           pl_tensor_count(&value->tensor) > 0 && pl_tensor_is_writable(&value->tensor);
}

/* A decoder has a hundred caches, so the extents, which are found once, settle most pairs. */
static bool meets_input(const pl_bindings *b, const pl_value *value, pl_extent extent, int input) {
    return pl_extents_meet(extent, b->inputs[input].extent) &&
           pl_may_overlap(value, b->request->inputs[input]);
}

static bool meets_output(const pl_bindings *b, const pl_value *value, pl_extent extent,
                         int output) {
    return pl_extents_meet(extent, b->outputs[output].extent) &&
           pl_may_overlap(value, b->outputs[output].destination);
}

/* Another output whose destination may overlap this one's, or PL_NO_OUTPUT. */
static int find_rival(const pl_bindings *b, int output) {
    const bound_output *self = &b->outputs[output];
    for (int i = 0; i < b->output_count; i++)
        if (i != output && meets_output(b, self->destination, self->extent, i)) return i;
    return PL_NO_OUTPUT;
}

/* An empty past has no address to speak of. */
static bool starts_with(const pl_tensor *present, const pl_tensor *past) {
    return pl_tensor_count(past) == 0 || pl_tensor_same_layout(present, past);
}

static const pl_value *past_of(const pl_bindings *b, int output) {
    const pl_cache_pair *cache = &b->plan->caches[output];
    const pl_value *past = cache->use ? b->request->inputs[cache->input] : NULL;
    return past && past->kind == PLAIT_TENSOR ? past : NULL;
}

static bool meets_input_but(const pl_bindings *b, int output, int excepted) {
    const bound_output *self = &b->outputs[output];
    for (int i = 0; i < b->input_count; i++)
        if (i != excepted && meets_input(b, self->destination, self->extent, i)) return true;
    return false;
}

/* Why an output cannot be its past, changed where that lies; NULL if it can. */
static const char *find_obstacle(const pl_bindings *b, int output) {
    const pl_cache_pair *cache = &b->plan->caches[output];
    const pl_value *past = past_of(b, output);
    if (!past) return "the compiled model does not make it by adding positions to an input";
    const bool *feeds_device = b->plan->model->feeds_device;
    if (feeds_device && feeds_device[cache->input] != pl_tensor_is_on_device(&past->tensor))
        return "its past is not on the device that computes it";
    if (!starts_with(&b->outputs[output].destination->tensor, &past->tensor))
        return "its destination does not start with its past, at the same strides";
    if (cache->is_contested && pl_tensor_count(&past->tensor) > 0)
        return "another node reads the past, which it would overwrite";
    if (meets_input_but(b, output, cache->input)) return "its destination overlaps another input";
    return NULL;
}

/* A bound output is meant to grow if it shares memory with its past, or extends some input. */
static bool is_meant_to_grow(const pl_bindings *b, int output) {
    const bound_output *self = &b->outputs[output];
    if (mode_of(b, output) == PLAIT_OUTPUT_GROW) return true;
    if (past_of(b, output))
        return meets_input(b, self->destination, self->extent, b->plan->caches[output].input);
    for (int i = 0; i < b->input_count; i++) {
        const pl_value *input = b->request->inputs[i];
        if (meets_input(b, self->destination, self->extent, i) && input->kind == PLAIT_TENSOR &&
            pl_tensor_same_layout(&self->destination->tensor, &input->tensor) &&
            pl_tensor_count(&self->destination->tensor) > pl_tensor_count(&input->tensor))
            return true;
    }
    return false;
}

static plait_status decide_output(pl_env *env, pl_bindings *b, int output) {
    bound_output *self = &b->outputs[output];
    if (!pl_is_in_place(mode_of(b, output))) return PLAIT_OK;
    bool is_bound = mode_of(b, output) == PLAIT_OUTPUT_BIND;
    int rival = find_rival(b, output);
    const pl_port *ports = b->plan->main.graph->ports;
    if (rival != PL_NO_OUTPUT && is_bound)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the destinations of outputs '%s' and '%s' overlap", ports[output].name,
                       ports[rival].name);
    if (!can_write_in_place(self->destination)) return PLAIT_OK;
    const char *obstacle = rival == PL_NO_OUTPUT ? find_obstacle(b, output)
                                                 : "its destination overlaps another output's";
    bool is_apart = obstacle && is_bound && !meets_input_but(b, output, PL_NO_INPUT);
    self->access = !obstacle ? ACCESS_CONTINUE : is_apart ? ACCESS_ALL : ACCESS_NONE;
    if (self->access == ACCESS_NONE && is_meant_to_grow(b, output)) self->obstacle = obstacle;
    return PLAIT_OK;
}

/* A destination keeps its elements unless it is bound, and so does a cache that grows. */
static void decide_input(pl_bindings *b, int input) {
    const pl_value *value = b->request->inputs[input];
    bound_input *self = &b->inputs[input];
    if (!can_write_in_place(value) || !pl_tensor_is_dense(&value->tensor)) return;
    for (int i = 0; i < b->input_count; i++)
        if (i != input && meets_input(b, value, self->extent, i)) return;
    for (int i = 0; i < b->output_count; i++) {
        if (!meets_output(b, value, self->extent, i)) continue;
        if (mode_of(b, i) != PLAIT_OUTPUT_BIND || b->outputs[i].access == ACCESS_CONTINUE) return;
        self->is_destination = true;
    }
    self->is_donated = true;
}

plait_status pl_bindings_begin(pl_env *env, pl_bindings *b, const pl_request *request) {
    b->request = request;
    b->is_active = request->donated != NULL;
    for (int i = 0; request->outputs && i < b->output_count; i++)
        b->is_active |= pl_is_in_place(request->outputs[i].mode);
    if (!b->is_active) return PLAIT_OK;

    for (int i = 0; i < b->input_count; i++)
        b->inputs[i] = (bound_input){pl_extent_of(request->inputs[i])};
    for (int i = 0; i < b->output_count; i++) {
        bool has_one = request->outputs && pl_has_destination(&request->outputs[i]);
        const pl_value *destination = has_one ? request->outputs[i].value : NULL;
        b->outputs[i] = (bound_output){destination, pl_extent_of(destination), ACCESS_NONE};
    }
    for (int i = 0; i < b->output_count; i++)
        PL_TRY(decide_output(env, b, i));
    for (int i = 0; request->donated && i < b->input_count; i++)
        if (request->donated[i]) decide_input(b, i);
    return PLAIT_OK;
}

/* During the run */

static void leave_to_donor(pl_buffer *buffer) {
}

bool pl_buffer_is_donated(const pl_buffer *buffer) {
    return buffer && buffer->destroy == leave_to_donor;
}

plait_status pl_bindings_feed(pl_env *env, pl_bindings *b, int input, pl_value *out_value) {
    const pl_value *value = b->request->inputs[input];
    if (!b->is_active || !b->inputs[input].is_donated) return pl_value_share(env, value, out_value);
    /* It outlives the run as the heap does, so a step that makes an output may reuse it too. */
    b->inputs[input].buffer = (pl_buffer){.references = 1,
                                          .kind = PL_BUFFER_HEAP,
                                          .data = value->tensor.data,
                                          .size = pl_tensor_bytes(&value->tensor),
                                          .destroy = leave_to_donor};
    if (value->tensor.buffer)
        b->inputs[input].buffer.device_memory = value->tensor.buffer->device_memory;
    *out_value = *value;
    out_value->tensor.buffer = &b->inputs[input].buffer;
    return PLAIT_OK;
}

/* The tensor shares the destination's buffer, if it has one, with the caller. So it is never
 * exclusive, and no later step overwrites it. */
bool pl_bindings_place(pl_bindings *b, int output, const pl_tensor *past, bool is_on_device,
                       pl_tensor *tensor) {
    if (!b->is_active || b->outputs[output].access == ACCESS_NONE) return false;
    bound_output *self = &b->outputs[output];
    const pl_tensor *destination = &self->destination->tensor;
    if (destination->dtype != tensor->dtype || pl_tensor_is_on_device(destination) != is_on_device)
        return false;
    if (self->access == ACCESS_CONTINUE) {
        if (!past || !starts_with(destination, past) || !pl_tensor_same_shape(destination, tensor))
            return false;
        *tensor = pl_tensor_share(destination);
    } else {
        if (!pl_tensor_is_dense(destination) ||
            pl_tensor_count(destination) != pl_tensor_count(tensor))
            return false;
        tensor->data = destination->data;
        tensor->buffer = destination->buffer;
        pl_buffer_retain(tensor->buffer);
    }
    self->access = ACCESS_NONE;
    return true;
}

/* After the run */

static void replace_tensor(pl_tensor *tensor, pl_tensor replacement) {
    pl_buffer_retain(replacement.buffer);
    pl_tensor_release(tensor);
    *tensor = replacement;
}

void pl_bindings_report_copy(const pl_bindings *b, int output) {
    const char *obstacle = b->outputs[output].obstacle;
    if (obstacle && b->request->copied)
        b->request->copied(b->request->copied_user, output, obstacle);
}

static bool deliver_to_destination(pl_bindings *b, int output, pl_value *result) {
    const bound_output *self = &b->outputs[output];
    if (!pl_is_in_place(mode_of(b, output)) || !can_write_in_place(self->destination)) return false;
    const pl_tensor *destination = &self->destination->tensor;
    if (!pl_lies_in(result, self->destination)) {
        pl_bindings_report_copy(b, output);
        if (self->access != ACCESS_ALL || result->tensor.dtype != destination->dtype ||
            !pl_tensor_same_shape(&result->tensor, destination))
            return false;
        pl_copy(b->plan->kernels, b->plan->threads, destination, &result->tensor);
    }
    replace_tensor(&result->tensor, *destination);
    return true;
}

/* A result takes over a donated input if it fills all of it, and no other value is there. */
static bool deliver_in_input(pl_bindings *b, pl_tensor *result) {
    const pl_buffer *buffer = result->buffer;
    if (!pl_buffer_is_donated(buffer) || !pl_buffer_is_exclusive(buffer) ||
        !pl_tensor_is_dense(result) || pl_tensor_bytes(result) != buffer->size)
        return false;
    int input = 0;
    while (&b->inputs[input].buffer != buffer)
        input++;
    if (b->inputs[input].is_destination) return false;
    pl_tensor taken = *result;
    taken.buffer = b->request->inputs[input]->tensor.buffer;
    pl_tensor_set_contiguous(&taken);
    replace_tensor(result, taken);
    return true;
}

bool pl_bindings_deliver(pl_bindings *b, int output, pl_value *result) {
    return b->is_active && result->kind == PLAIT_TENSOR &&
           (deliver_to_destination(b, output, result) || deliver_in_input(b, &result->tensor));
}
