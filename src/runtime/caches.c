#include "runtime/caches.h"

#include "passes/verify.h"
#include "runtime/bindings.h"

static plait_dtype type_of_precision(plait_precision precision) {
    return precision == PLAIT_PRECISION_FLOAT16    ? PLAIT_FLOAT16
           : precision == PLAIT_PRECISION_BFLOAT16 ? PLAIT_BFLOAT16
                                                   : PLAIT_FLOAT32;
}

/* A default would stay float32, and so would a second output that continues the same input. */
static bool may_narrow(const pl_edge *past, const pl_cache_pair *pair, int outputs) {
    return pair->is_attended && outputs == 1 && past->type.dtype == PLAIT_FLOAT32 &&
           past->declared && !past->initializer;
}

plait_status pl_list_caches(pl_env *env, pl_arena *arena, const pl_plan *plan,
                            plait_precision precision, pl_session_caches *out_caches) {
    const pl_graph *graph = plan->main.graph;
    int count = pl_graph_output_count(graph);
    plait_cache *caches = pl_arena_alloc(env, arena, (size_t)count, sizeof *caches);
    plait_dtype *narrow = pl_arena_alloc(env, arena, (size_t)graph->input_count, sizeof *narrow);
    int *outputs = pl_arena_alloc(env, arena, (size_t)graph->input_count, sizeof *outputs);
    PL_TRY(pl_status(env));
    *out_caches = (pl_session_caches){plan, caches};
    for (int i = 0; i < count; i++)
        if (plan->caches[i].use) outputs[plan->caches[i].input]++;
    plait_dtype least = type_of_precision(precision);
    for (int i = 0; i < count; i++) {
        const pl_cache_pair *pair = &plan->caches[i];
        caches[i].input = PL_NO_INPUT;
        if (!pair->use) continue;
        const pl_edge *past = graph->inputs[pair->input];
        caches[i] = (plait_cache){pair->input, pair->axis, past->type.dtype, !pair->is_contested};
        if (least == PLAIT_FLOAT32 || !may_narrow(past, pair, outputs[pair->input])) continue;
        caches[i].dtype = narrow[pair->input] = least;
        out_caches->narrow_types = narrow;
    }
    return PLAIT_OK;
}

const plait_dtype *pl_narrow_types(const pl_session_caches *caches, const pl_value *const *inputs) {
    const plait_dtype *types = caches->narrow_types;
    for (int i = 0; types && i < caches->plan->main.graph->input_count; i++)
        if (types[i] && inputs[i] && inputs[i]->kind == PLAIT_TENSOR &&
            inputs[i]->tensor.dtype == types[i])
            return types;
    return NULL;
}

plait_status pl_narrow_caches(pl_env *env, const pl_session_caches *caches, pl_model *typed) {
    for (int i = 0; i < pl_graph_output_count(typed->graph); i++) {
        const plait_cache *cache = &caches->by_output[i];
        if (cache->input != PL_NO_INPUT && caches->narrow_types[cache->input])
            PL_TRY(pl_narrow_cache(env, typed, cache->input, i, cache->dtype));
    }
    return pl_end_pass(env, typed, "narrowing caches");
}

bool pl_evicts_in_place(const pl_session_caches *caches, const pl_request *request) {
    const pl_plan *plan = caches->plan;
    for (int i = 0; request->outputs && i < pl_graph_output_count(plan->main.graph); i++)
        if (plan->caches[i].use == PL_CACHE_EVICTS && pl_is_in_place(request->outputs[i].mode))
            return true;
    return false;
}
