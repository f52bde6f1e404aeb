/* Applying a shape rule at run time, and remembering the result in a memo.
 *
 * A memo is a list of int64. It starts with the set of inputs whose elements the rule read and
 * which can change. Then come each input's element type, rank and sizes, and its elements if it is
 * in that set. The outputs follow in the same form. */
#include "ops/core/describe.h"

#include "base/memory.h"
#include "ops/core/infer.h"

#include <string.h>

enum { ABSENT = -1, MOST_REMEMBERED_ELEMENTS = 2 * PLAIT_MAX_RANK };

static int64_t header_of(const pl_tensor *tensor) {
    return tensor->dtype << 8 | (tensor->rank + 1);
}

static const pl_tensor *input_of(const pl_call *call, int index) {
    return call->inputs[index] ? &call->inputs[index]->tensor : NULL;
}

static bool can_remember_elements(const pl_tensor *tensor) {
    return tensor->dtype == PLAIT_INT64 && pl_tensor_count(tensor) <= MOST_REMEMBERED_ELEMENTS &&
           !pl_tensor_is_on_device(tensor);
}

/* The words after the inputs, if the memo is of these same inputs; or else NULL. */
static const int64_t *recall(const pl_call *call) {
    if (!call->memo || !call->memo->valid) return NULL;
    const int64_t *word = call->memo->words;
    pl_inputs watched = (pl_inputs)*word++;
    for (int i = 0; i < call->node->input_count; i++) {
        const pl_tensor *input = input_of(call, i);
        if (*word++ != (input ? header_of(input) : ABSENT)) return NULL;
        if (!input) continue;
        if (pl_inputs_have(watched, i) && pl_tensor_is_on_device(input)) return NULL;
        for (int axis = 0; axis < input->rank; axis++)
            if (*word++ != input->dims[axis]) return NULL;
        for (int64_t k = 0, count = pl_inputs_have(watched, i) ? pl_tensor_count(input) : 0;
             k < count; k++)
            if (*word++ != pl_tensor_int(input, k)) return NULL;
    }
    return word;
}

static void restore_outputs(const pl_call *call, const int64_t *word) {
    for (int i = 0; i < call->node->output_count; i++) {
        pl_tensor *output = &call->outputs[i]->tensor;
        output->dtype = (plait_dtype)(*word >> 8);
        output->rank = (int)(*word++ & 0xFF) - 1;
        for (int axis = 0; axis < output->rank; axis++)
            output->dims[axis] = *word++;
        pl_tensor_set_contiguous(output);
    }
}

static int64_t *write_shape(int64_t *word, const pl_tensor *tensor) {
    *word++ = tensor ? header_of(tensor) : ABSENT;
    for (int axis = 0; tensor && axis < tensor->rank; axis++)
        *word++ = tensor->dims[axis];
    return word;
}

static plait_status remember(pl_env *env, const pl_call *call, pl_inputs peeked) {
    const pl_node *node = call->node;
    pl_inputs watched = 0;
    size_t size = 1;
    for (int i = 0; i < node->input_count; i++) {
        const pl_tensor *input = input_of(call, i);
        size += 1 + (size_t)(input ? input->rank : 0);
        if (!input || !pl_inputs_have(peeked, i) || pl_constant(pl_input(node, i))) continue;
        if (i >= 31 || !can_remember_elements(input)) return PLAIT_OK;
        watched |= PL_INPUT(i);
        size += (size_t)pl_tensor_count(input);
    }
    for (int i = 0; i < node->output_count; i++)
        size += (size_t)(2 + call->outputs[i]->tensor.rank);
    PL_TRY(pl_reserve(env, &call->memo->words, &call->memo->capacity, size, sizeof(int64_t)));

    int64_t *word = call->memo->words;
    *word++ = watched;
    for (int i = 0; i < node->input_count; i++) {
        const pl_tensor *input = input_of(call, i);
        word = write_shape(word, input);
        for (int64_t k = 0; pl_inputs_have(watched, i) && k < pl_tensor_count(input); k++)
            *word++ = pl_tensor_int(input, k);
    }
    for (int i = 0; i < node->output_count; i++)
        word = write_shape(word, &call->outputs[i]->tensor);
    call->memo->valid = true;
    return PLAIT_OK;
}

static plait_status describe(pl_env *env, const pl_type *type, pl_tensor *out_tensor) {
    int64_t dims[PLAIT_MAX_RANK];
    bool known = type->rank >= 0;
    for (int axis = 0; axis < type->rank; axis++) {
        dims[axis] = type->dims[axis].n;
        known = known && pl_dim_is_concrete(type->dims[axis]);
    }
    if (known) return pl_tensor_describe(env, type->dtype, type->rank, dims, out_tensor);
    out_tensor->dtype = type->dtype;
    out_tensor->rank = PL_UNKNOWN_RANK;
    return PLAIT_OK;
}

/* `types` has room for the inputs' and then the outputs'. */
static plait_status apply_rule(pl_env *env, const pl_call *call, const pl_type **in,
                               pl_type *types) {
    const pl_node *node = call->node;
    for (int i = 0; i < node->input_count; i++) {
        if (!call->inputs[i]) continue;
        pl_type_of_tensor(input_of(call, i), &types[i]);
        if (pl_inputs_have(call->consumed, i) || pl_tensor_is_on_device(input_of(call, i)))
            types[i].data = NULL;
        in[i] = &types[i];
    }
    pl_algebra algebra = {env, NULL};
    pl_infer c = {
        env, &algebra, node, node->input_count, node->output_count, in, types + node->input_count};
    PL_TRY(pl_infer_apply(&c));
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i]) c.out[i].rank = PL_UNKNOWN_RANK;
        PL_TRY(describe(env, &c.out[i], &call->outputs[i]->tensor));
    }
    return call->memo ? remember(env, call, c.peeked) : PLAIT_OK;
}

plait_status pl_describe_outputs(pl_env *env, const pl_call *call) {
    const int64_t *remembered = recall(call);
    if (remembered) {
        restore_outputs(call, remembered);
        return PLAIT_OK;
    }
    if (call->memo) call->memo->valid = false;
    size_t slots = (size_t)pl_max(call->node->input_count, PL_READABLE_INPUTS);
    size_t types =
        (size_t)(call->node->input_count + pl_max(call->node->output_count, PL_READABLE_OUTPUTS));
    pl_buffer *scratch = pl_workspace_take(
        env, call->workspace, slots * sizeof(const pl_type *) + types * sizeof(pl_type));
    if (!scratch) return pl_status(env);
    const pl_type **in = memset(scratch->data, 0, slots * sizeof(const pl_type *));
    apply_rule(env, call, in, (pl_type *)(in + slots));
    pl_buffer_release(scratch);
    return pl_status(env);
}
