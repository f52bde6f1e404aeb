/* Evaluating one node, and the services of run.h that its operator calls meanwhile. */
#include "ops/core/evaluate.h"

#include "base/memory.h"
#include "device/transfer.h"
#include "kernels/elementwise.h"
#include "ops/core/describe.h"
#include "ops/core/infer.h"

#include <string.h>

/* A piece of scratch memory; its bytes follow, aligned. */
typedef struct scratch {
    _Alignas(PL_BUFFER_ALIGNMENT) struct scratch *next;
    pl_buffer *buffer;
    pl_tensor *held; /* A tensor in those bytes that is to be released too. */
} scratch;

typedef struct pl_evaluation {
    const pl_call *call;
    scratch *scratch;
} evaluation;

/* Services */

static size_t saturating_product(size_t count, size_t size) {
    size_t total;
    return __builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2 ? SIZE_MAX / 2
                                                                               : total;
}

plait_status pl_run_fail(pl_run *c, const char *format, ...) {
    va_list args;
    va_start(args, format);
    plait_status status = pl_vfail(c->env, PLAIT_INVALID_DATA, format, args);
    va_end(args);
    return status;
}

void *pl_run_scratch(pl_run *c, size_t count, size_t size) {
    pl_buffer *buffer =
        pl_workspace_take(c->env, c->workspace, sizeof(scratch) + saturating_product(count, size));
    if (!buffer) return NULL;
    scratch *piece = buffer->data;
    *piece = (scratch){c->evaluation->scratch, buffer, NULL};
    c->evaluation->scratch = piece;
    return piece + 1;
}

static void free_scratch(evaluation *self) {
    for (scratch *piece = self->scratch, *next; piece; piece = next) {
        next = piece->next;
        if (piece->held) pl_tensor_release(piece->held);
        pl_buffer_release(piece->buffer);
    }
}

plait_status pl_run_scratch_tensor(pl_run *c, plait_dtype dtype, int rank, const int64_t *dims,
                                   pl_tensor *out_tensor) {
    if (c->queue) {
        *out_tensor = pl_queue_scratch(c->queue, dtype, rank, dims);
        return pl_status(c->env);
    }
    PL_TRY(pl_tensor_describe(c->env, dtype, rank, dims, out_tensor));
    out_tensor->data = pl_run_scratch(c, pl_tensor_bytes(out_tensor), 1);
    return pl_status(c->env);
}

void pl_run_follow(pl_run *c, const pl_tensor *tensor) {
    c->queue = pl_tensor_is_on_device(tensor) ? c->evaluation->call->queue : NULL;
}

plait_status pl_run_fetch(pl_run *c, pl_value *value) {
    pl_queue *queue = c->evaluation->call->queue;
    if (!queue || !pl_value_is_on_device(value)) return PLAIT_OK;
    pl_fetch_value(queue, c->workspace, NULL, value);
    return pl_queue_wait(queue);
}

static pl_workspace *home_of_outputs(const pl_run *c) {
    return c->evaluation->call->escapes ? NULL : c->workspace;
}

static bool place_output(pl_run *c, int output) {
    const pl_call *call = c->evaluation->call;
    return call->place_output && call->place_output(c, output);
}

static bool escapes(const pl_run *c, const pl_tensor *output) {
    const pl_call *call = c->evaluation->call;
    return call->escapes && !(call->first_stays && output == c->out[0]);
}

static plait_status allocate_output(pl_run *c, pl_tensor *output) {
    const pl_call *call = c->evaluation->call;
    if (c->queue) return pl_queue_allocate(c->queue, output);
    return escapes(c, output) ? pl_recycler_allocate(c->env, call->recycler, output)
                              : pl_tensor_allocate(c->env, c->workspace, output);
}

plait_status pl_run_allocate(pl_run *c, int output, int rank, const int64_t *dims) {
    pl_tensor *tensor = c->out[output];
    if (!tensor) return PLAIT_OK;
    pl_tensor_release(tensor);
    c->out_values[output]->kind = PLAIT_TENSOR;
    PL_TRY(pl_tensor_describe(c->env, tensor->dtype, rank, dims, tensor));
    return place_output(c, output) ? PLAIT_OK : allocate_output(c, tensor);
}

void pl_run_set_view(pl_run *c, int output, const pl_tensor *view) {
    if (!c->out[output]) return;
    pl_tensor shared = pl_tensor_share(view);
    pl_tensor_release(c->out[output]);
    *c->out[output] = shared;
    c->out_values[output]->kind = PLAIT_TENSOR;
}

plait_status pl_run_take(pl_run *c, int input, pl_value *out_value) {
    const pl_call *call = c->evaluation->call;
    if (!pl_inputs_have(call->dying, input))
        return pl_value_share(c->env, call->inputs[input], out_value);
    pl_value_move(out_value, call->inputs[input]);
    return PLAIT_OK;
}

/* Inputs */

/* pl_tensor_dense() for another type, with the kernels' conversions where it can use them. */
static plait_status convert(pl_run *c, pl_workspace *home, const pl_tensor *tensor,
                            plait_dtype dtype, pl_tensor *out_tensor) {
    int64_t count = pl_tensor_count(tensor);
    if (count == 0 || !pl_tensor_is_dense(tensor))
        return pl_tensor_dense(c->env, home, tensor, dtype, out_tensor);
    PL_TRY(pl_tensor_describe(c->env, dtype, tensor->rank, tensor->dims, out_tensor));
    PL_TRY(pl_tensor_allocate(c->env, home, out_tensor));
    pl_convert_span(c->kernels, dtype, tensor->dtype,
                    &(pl_span){out_tensor->data, {tensor->data}, 0, count});
    return PLAIT_OK;
}

/* An input as `run` is to see it; NULL on failure. */
static const pl_tensor *present(pl_run *c, int index, const pl_tensor *input) {
    const pl_op *op = c->node->op;
    if (op->flags & PL_OP_READS_SHAPE ||
        pl_inputs_have(op->any_layout | c->evaluation->call->consumed, index))
        return input;
    plait_dtype dtype = pl_working_type(op, input->dtype);
    if (dtype == input->dtype && pl_tensor_is_dense(input)) return input;

    pl_tensor *dense = pl_run_scratch(c, 1, sizeof *dense);
    if (!dense) return NULL;
    dense->buffer = NULL;
    c->evaluation->scratch->held = dense;
    if (pl_tensor_is_on_device(input))
        return pl_device_dense(c->evaluation->call->queue, input, dtype, dense) ? NULL : dense;
    if (dtype != input->dtype) return convert(c, c->workspace, input, dtype, dense) ? NULL : dense;
    if (pl_tensor_describe(c->env, dtype, input->rank, input->dims, dense) ||
        pl_tensor_allocate(c->env, c->workspace, dense))
        return NULL;
    pl_copy(c->kernels, c->threads, dense, input);
    return pl_tensor_own_strings(c->env, dense) ? NULL : dense;
}

static plait_status present_inputs(pl_run *c, const pl_tensor **in) {
    for (int i = 0; i < c->in_count; i++) {
        const pl_value *input = c->in_values[i];
        if (input && input->kind == PLAIT_TENSOR && !(in[i] = present(c, i, &input->tensor)))
            return pl_status(c->env);
    }
    return PLAIT_OK;
}

static plait_status require_tensors(pl_run *c) {
    for (int i = 0; i < c->in_count; i++)
        if (c->in_values[i] && c->in_values[i]->kind != PLAIT_TENSOR)
            return pl_run_fail(c, "input %d must be a tensor", i);
    return PLAIT_OK;
}

/* Outputs */

static bool reuse_input(pl_run *c, pl_tensor *output) {
    const pl_call *call = c->evaluation->call;
    pl_inputs candidates = c->node->op->overwrites & call->dying;
    for (int i = 0; candidates && i < c->in_count && output->dtype != PLAIT_STRING; i++) {
        const pl_tensor *input = c->in[i];
        if (!input || !pl_inputs_have(candidates, i) || input->dtype != output->dtype ||
            !pl_buffer_is_exclusive(input->buffer) || !pl_tensor_same_shape(input, output) ||
            !pl_tensor_is_dense(input) || pl_tensor_is_on_device(input) != (c->queue != NULL) ||
            (escapes(c, output) && input->buffer->kind != PL_BUFFER_HEAP))
            continue;
        output->data = input->data;
        output->buffer = input->buffer;
        pl_buffer_retain(output->buffer);
        return true;
    }
    return false;
}

/* Allocates the described outputs, in the types that `run` computes in. */
static plait_status allocate_outputs(pl_run *c, bool *out_all_empty) {
    const pl_op *op = c->node->op;
    *out_all_empty = true;
    for (int i = 0; i < c->out_count; i++) {
        pl_tensor *output = c->out[i];
        if (!output) continue;
        c->out_values[i]->kind = PLAIT_TENSOR;
        output->dtype = pl_working_type(op, output->dtype);
        bool is_empty = output->rank >= 0 && pl_tensor_count(output) == 0;
        *out_all_empty = *out_all_empty && is_empty;
        if (output->rank < 0 || (op->flags & (PL_OP_VIEW | PL_OP_OWN_LAYOUT) && !is_empty))
            continue;
        if (!place_output(c, i) && (i > 0 || !reuse_input(c, output)))
            PL_TRY(allocate_output(c, output));
    }
    return PLAIT_OK;
}

static plait_status finish_output(pl_run *c, pl_tensor *output, plait_dtype dtype) {
    if (output->rank < 0 || (!output->data && pl_tensor_count(output) > 0))
        return pl_fail(c->env, PLAIT_UNSUPPORTED, "one of its outputs is not supported");
    if (output->dtype == dtype)
        return dtype == PLAIT_STRING && pl_buffer_is_exclusive(output->buffer)
                   ? pl_tensor_own_strings(c->env, output)
                   : PLAIT_OK;
    pl_tensor narrowed;
    PL_TRY(c->queue ? pl_device_dense(c->queue, output, dtype, &narrowed)
                    : convert(c, home_of_outputs(c), output, dtype, &narrowed));
    pl_tensor_release(output);
    *output = narrowed;
    return PLAIT_OK;
}

/* Evaluation */

/* The lists that an operator indexes, padded with NULL to their readable lengths. */
typedef struct operands {
    const pl_tensor **in;
    pl_tensor **out;
    plait_dtype *out_types;
} operands;

static plait_status run_operator(pl_run *c) {
    const pl_device_form *form = pl_own_device_form(c->node);
    (form ? form->run : c->node->op->run)(c);
    return pl_status(c->env);
}

static plait_status run_on_tensors(pl_run *c, operands lists) {
    bool all_empty;
    PL_TRY(require_tensors(c));
    PL_TRY(pl_describe_outputs(c->env, c->evaluation->call));
    for (int i = 0; i < c->out_count; i++)
        lists.out_types[i] = c->out_values[i]->tensor.dtype;
    PL_TRY(present_inputs(c, lists.in));
    PL_TRY(allocate_outputs(c, &all_empty));
    if (!all_empty) PL_TRY(run_operator(c));
    for (int i = 0; i < c->out_count; i++)
        if (c->out[i]) PL_TRY(finish_output(c, c->out[i], lists.out_types[i]));
    return PLAIT_OK;
}

static plait_status run_with(pl_run *c, operands lists) {
    c->in = lists.in;
    c->out = lists.out;
    for (int i = 0; i < c->out_count; i++)
        lists.out[i] = c->node->outputs[i] ? &c->out_values[i]->tensor : NULL;
    if (!(c->node->op->flags & PL_OP_MAKES_OUTPUTS)) return run_on_tensors(c, lists);
    PL_TRY(present_inputs(c, lists.in));
    return run_operator(c);
}

static plait_status run_wide_node(pl_run *c) {
    size_t inputs = (size_t)c->in_count + PL_READABLE_INPUTS;
    size_t outputs = (size_t)c->out_count + PL_READABLE_OUTPUTS;
    operands lists = {pl_run_scratch(c, inputs, sizeof(const pl_tensor *)),
                      pl_run_scratch(c, outputs, sizeof(pl_tensor *)),
                      pl_run_scratch(c, outputs, sizeof(plait_dtype))};
    PL_TRY(pl_status(c->env));
    memset(lists.in, 0, inputs * sizeof(const pl_tensor *));
    memset(lists.out, 0, outputs * sizeof(pl_tensor *));
    return run_with(c, lists);
}

static plait_status explain(pl_env *env, const pl_call *call) {
    const pl_node *node = call->node;
    if (call->queue && call->queue->faulty_site) return pl_status(env); /* An earlier node's. */
    bool is_own = pl_error_is_recoverable(env) && !pl_node_subgraph(node, 0);
    for (int i = 0; is_own && i < node->input_count; i++)
        if (call->inputs[i] && call->inputs[i]->kind == PLAIT_TENSOR)
            pl_explain_input(env, node, i, pl_tensor_label(&call->inputs[i]->tensor).text);
    return pl_error_prefix(env, "%s", pl_node_label(node).text);
}

static pl_queue *queue_of(const pl_call *call) {
    const pl_node *node = call->node;
    if (!call->queue) return NULL;
    call->queue->site = node;
    if (node->op->flags & PL_OP_VIEW)
        return pl_tensor_is_on_device(&call->inputs[0]->tensor) ? call->queue : NULL;
    return node->place == PL_PLACE_DEVICE ? call->queue : NULL;
}

plait_status pl_evaluate(pl_env *env, const pl_call *call) {
    size_t mark = call->queue ? pl_queue_mark(call->queue) : 0;
    evaluation self = {call, NULL};
    pl_run c = {
        .env = env,
        .node = call->node,
        .state = call->state,
        .kernels = call->kernels,
        .threads = call->threads,
        .workspace = call->workspace,
        .queue = queue_of(call),
        .symbol_values = call->symbol_values,
        .in_count = call->node->input_count,
        .out_count = call->node->output_count,
        .in_values = (const pl_value *const *)call->inputs,
        .out_values = call->outputs,
        .run_subgraph = call->run_subgraph,
        .host = call->host,
        .evaluation = &self,
    };
    const pl_tensor *in[PL_READABLE_INPUTS] = {0};
    pl_tensor *out[PL_READABLE_OUTPUTS] = {0};
    plait_dtype out_types[PL_READABLE_OUTPUTS];
    if (c.in_count <= PL_READABLE_INPUTS && c.out_count <= PL_READABLE_OUTPUTS)
        run_with(&c, (operands){in, out, out_types});
    else
        run_wide_node(&c);
    free_scratch(&self);
    if (call->queue) pl_queue_drop_scratch(call->queue, mark);
    return pl_failed(env) ? explain(env, call) : PLAIT_OK;
}

static plait_status prepare_and_evaluate(pl_prepare *setup, const pl_tensor *const *inputs,
                                         pl_value *outputs) {
    const pl_node *node = setup->node;
    size_t in_count = (size_t)node->input_count;
    pl_value *values = pl_arena_alloc(setup->env, setup->arena, in_count, sizeof *values);
    pl_value **slots = pl_arena_alloc(setup->env, setup->arena,
                                      in_count + (size_t)node->output_count, sizeof(pl_value *));
    if (!values || !slots || !setup->kernels) return pl_status(setup->env);
    for (size_t i = 0; i < in_count; i++) {
        if (!inputs[i]) continue;
        values[i] = pl_value_of(*inputs[i]); /* Borrowed: nothing is dying, so none is released. */
        slots[i] = &values[i];
    }
    for (int i = 0; i < node->output_count; i++)
        slots[in_count + (size_t)i] = &outputs[i];
    if (node->op->prepare) PL_TRY(node->op->prepare(setup));
    return pl_evaluate(setup->env, &(pl_call){.node = node,
                                              .state = setup->state,
                                              .consumed = setup->consumed,
                                              .inputs = slots,
                                              .outputs = slots + in_count,
                                              .kernels = setup->kernels});
}

plait_status pl_evaluate_once(pl_env *env, const pl_node *node, const pl_tensor *const *inputs,
                              pl_value *out_outputs) {
    memset(out_outputs, 0, (size_t)node->output_count * sizeof *out_outputs);
    pl_arena arena = {0};
    pl_slabs slabs = {0};
    pl_prepare setup = {.env = env,
                        .node = node,
                        .kernels = pl_kernels_select(env),
                        .arena = &arena,
                        .slabs = &slabs};
    plait_status status = prepare_and_evaluate(&setup, inputs, out_outputs);
    for (int i = 0; status != PLAIT_OK && i < node->output_count; i++)
        pl_value_release(&out_outputs[i]);
    pl_slabs_close(&slabs);
    pl_arena_free(&arena);
    return status;
}
