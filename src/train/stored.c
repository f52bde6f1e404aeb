#include "train/stored.h"

#include "base/mapping.h"
#include "base/value_ops.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/typing.h"
#include "passes/analyse.h"
#include "passes/autodiff/gather.h"
#include "passes/autodiff/weights.h"
#include "train/mode.h"
#include "train/statistics.h"
#include "train/trained.h"
#include "train/untie.h"

plait_status pl_restore_parameters(pl_env *env, const pl_model *model, pl_model **out_model) {
    PL_TRY(pl_model_clone(env, model, out_model));
    PL_TRY(pl_gather_initializers(env, *out_model, true));
    PL_TRY(pl_untie_initializers(env, *out_model));
    return pl_separate_statistics(env, *out_model);
}

plait_status pl_ready_for_inference(pl_env *env, pl_model *restored, bool *out_changed) {
    PL_TRY(pl_switch_to_inference(env, restored, true, out_changed));
    if (*out_changed) pl_graph_remove_dead(restored->graph);
    return PLAIT_OK;
}

/* Taking them out */

static plait_status open_weight(pl_env *env, pl_edge *weight, pl_value *weights) {
    pl_value copy = {.kind = PLAIT_TENSOR};
    PL_TRY(pl_tensor_clone(env, NULL, weight->initializer, &copy.tensor));
    PL_TRY(pl_dict_append(env, weights, pl_text_key(weight->name), &copy));
    PL_TRY(pl_free_initializer(env, weight->graph->model, weight->name));
    weight->initializer = NULL;
    weight->type.data = NULL;
    return PLAIT_OK;
}

static plait_status open_chosen(pl_env *env, pl_model *model, pl_edges chosen, pl_value *weights) {
    pl_map stored = {0};
    pl_name_initializers(env, model, &stored);
    for (int i = 0; i < chosen.count && !pl_failed(env); i++) {
        pl_edge *weight = pl_map_get(&stored, chosen.items[i]->name);
        if (weight) open_weight(env, weight, weights);
    }
    pl_map_free(&stored);
    return pl_failed(env) ? pl_status(env) : pl_mappings_verify(env, model->info.mappings);
}

plait_status pl_open_weights(pl_env *env, pl_model *restored, const pl_patterns *wrt,
                             pl_value *weights) {
    pl_model *typed = NULL;
    pl_edge_set chosen = {0};
    const pl_node *draw =
        pl_analyse_for_training(env, restored, &typed) ? NULL : pl_find_draw(typed->graph);
    if (draw)
        pl_fail(env, PLAIT_UNSUPPORTED,
                "%s draws random numbers, so a gradient would not be that of the run before it; "
                "cut the model there, and give them as an input",
                pl_node_label(draw).text);
    if (!pl_failed(env) && (!wrt || wrt->count > 0) &&
        !pl_choose_weights(env, typed, wrt ? *wrt : (pl_patterns){0}, &chosen))
        open_chosen(env, restored, chosen.list, weights);
    pl_edge_set_free(&chosen);
    pl_model_release(typed);
    return pl_status(env);
}

/* Putting them back */

static plait_status store_weight(pl_env *env, pl_model *model, const char *name,
                                 const pl_value *value) {
    pl_edge *edge = pl_find_edge(model, name);
    if (!edge || !edge->initializer)
        return pl_fail(env, PLAIT_INVALID_DATA, "the model has no weight '%s'", name);
    if (value->kind != PLAIT_TENSOR || !pl_tensor_same_shape(&value->tensor, edge->initializer))
        return pl_fail(env, PLAIT_INVALID_DATA, "the weight '%s' must be %s", name,
                       pl_tensor_label(edge->initializer).text);
    pl_value copy;
    PL_TRY(pl_value_cast(env, value, edge->initializer->dtype, &copy));
    pl_tensor *kept = pl_model_keep_tensor(env, model, &copy.tensor);
    pl_value_release(&copy);
    if (kept) pl_type_of_tensor(edge->initializer = kept, &edge->type);
    return pl_status(env);
}

plait_status pl_store_weights(pl_env *env, pl_model *restored, const pl_value *weights) {
    for (size_t i = 0; i < weights->count; i++) {
        if (!weights->keys[i].text.data)
            return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the weights must be tensors by name");
        PL_TRY(store_weight(env, restored, weights->keys[i].text.data, &weights->items[i]));
    }
    return PLAIT_OK;
}
