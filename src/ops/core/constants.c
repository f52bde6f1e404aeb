#include "ops/core/constants.h"

#include "base/memory.h"
#include "ir/key.h"
#include "ir/store.h"
#include "ops/core/evaluate.h"

static bool is_worth_storing(const pl_tensor *tensor) {
    return pl_tensor_count(tensor) > PL_MOST_SPELT_ELEMENTS && tensor->buffer &&
           tensor->buffer->kind == PL_BUFFER_HEAP;
}

/* False if no result is to be stored. A user's operator, which has no schema, may keep a state. */
static bool spell_evaluation(pl_text *key, const pl_node *node, const pl_tensor *const *inputs) {
    bool has_large_output = false;
    for (int i = 0; i < node->output_count; i++)
        has_large_output |=
            node->outputs[i] && pl_type_count(&node->outputs[i]->type) > PL_MOST_SPELT_ELEMENTS;
    if (!has_large_output || !node->schema) return false;
    pl_key_string(key, "evaluated");
    pl_key_int(key, (int64_t)(intptr_t)node->op);
    pl_key_int(key, (int64_t)(intptr_t)pl_kernels_select(key->env));
    pl_key_int(key, node->opset);
    pl_key_int(key, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        pl_key_constant(key, inputs[i]);
    pl_key_int(key, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        pl_key_int(key, node->outputs[i] != NULL);
    return pl_key_attrs(key, node);
}

static bool is_view_of_input(const pl_node *node, const pl_tensor *const *inputs,
                             const pl_tensor *output) {
    for (int i = 0; i < node->input_count; i++)
        if (inputs[i] && inputs[i]->buffer == output->buffer) return true;
    return false;
}

plait_status pl_evaluate_constant(pl_env *env, const pl_node *node, const pl_tensor *const *inputs,
                                  pl_value *out_outputs) {
    pl_store *store = node->graph->model->store;
    pl_text key = {.env = env};
    bool is_stored = spell_evaluation(&key, node, inputs);
    pl_tensor found;
    for (int i = 0; i < node->output_count; i++)
        out_outputs[i] = (pl_value){0};
    if (is_stored && node->output_count == 1 && !pl_failed(env) &&
        pl_store_find(store, &key, &found))
        out_outputs[0] = pl_value_of(found);
    else if (!pl_failed(env))
        pl_evaluate_once(env, node, inputs, out_outputs);
    for (int i = 0; is_stored && i < node->output_count && !pl_failed(env); i++) {
        pl_tensor *output = &out_outputs[i].tensor;
        if (out_outputs[i].kind == PLAIT_TENSOR && is_worth_storing(output) &&
            !is_view_of_input(node, inputs, output))
            pl_store_add(env, store, &key, output);
        pl_key_int(&key, i); /* That makes it the next output's. */
    }
    for (int i = 0; pl_failed(env) && i < node->output_count; i++)
        pl_value_release(&out_outputs[i]);
    pl_free(key.data);
    return pl_status(env);
}

plait_status pl_dense_constant(pl_env *env, const pl_model *model, const pl_tensor *constant,
                               plait_dtype dtype, pl_tensor *out_tensor) {
    if (pl_tensor_count(constant) <= PL_MOST_SPELT_ELEMENTS ||
        (dtype == constant->dtype && pl_tensor_is_dense(constant)))
        return pl_tensor_dense(env, NULL, constant, dtype, out_tensor);
    *out_tensor = (pl_tensor){0};
    pl_text key = {.env = env};
    pl_key_string(&key, "dense");
    pl_key_int(&key, dtype);
    pl_key_constant(&key, constant);
    if (!pl_failed(env) && !pl_store_find(model->store, &key, out_tensor) &&
        pl_tensor_dense(env, NULL, constant, dtype, out_tensor) == PLAIT_OK &&
        pl_store_add(env, model->store, &key, out_tensor))
        pl_tensor_release(out_tensor);
    pl_free(key.data);
    return pl_status(env);
}
