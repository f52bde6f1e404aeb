/* Putting adapters on layers, in the forms that sites.h gives. */
#include "passes/adapters.h"

#include "base/memory.h"
#include "base/spelling.h"
#include "passes/adapters/layers.h"
#include "passes/adapters/sites.h"
#include "passes/adapters/splice.h"
#include "passes/verify.h"

#include <inttypes.h>
#include <string.h>

/* As in peft, steps are too small to register in a narrower float. */
static plait_dtype adapter_dtype(const pl_layer *layer) {
    return layer->shape.dtype == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
}

/* An adapter's initializers. `scale` is NULL for 1. */
typedef struct stored {
    pl_edge *a, *b, *scale;
} stored;

static pl_edge *scale_and_widen(const pl_splicer *at, const stored *s, pl_edge *low) {
    if (s->scale) low = pl_splice_arithmetic(at, "Mul", low, s->scale);
    return pl_splice(at, "MatMul", PL_EDGES(low, s->b), PL_NO_ATTRS);
}

/* The sum takes the product's place, and so its name. */
static void attach_beside(pl_env *env, const pl_layer *layer, const stored *s,
                          const pl_product_match *m) {
    pl_splicer at = {env, m->y->graph, m->y->producer->next, layer->name};
    pl_edge *x = pl_splice_cast(&at, m->x, layer->shape.dtype, adapter_dtype(layer));
    pl_edge *change =
        scale_and_widen(&at, s, pl_splice(&at, "MatMul", PL_EDGES(x, s->a), PL_NO_ATTRS));
    change = pl_splice_cast(&at, change, adapter_dtype(layer), layer->shape.dtype);
    pl_edge *base = pl_splice(&at, "Add", PL_EDGES(m->y, change), PL_NO_ATTRS);
    if (!base) return;
    pl_edge_swap_producers(m->y, base);
    pl_node_set_input(env, m->y->producer, 0, base);
}

static void attach_within(pl_env *env, const pl_layer *layer, const stored *s,
                          const pl_product_match *m) {
    pl_splicer at = {env, m->node->graph, m->node, layer->name};
    pl_edge *change = scale_and_widen(&at, s, s->a);
    if (m->is_n_by_k) change = pl_splice_transpose(&at, change);
    change = pl_splice_cast(&at, change, adapter_dtype(layer), layer->shape.dtype);
    pl_edge *sum = pl_splice(&at, "Add", PL_EDGES(pl_input(m->node, 1), change), PL_NO_ATTRS);
    if (sum) pl_node_set_input(env, m->node, 1, sum);
}

static pl_edge *store(const pl_splicer *at, const char *ending, const pl_tensor *tensor,
                      plait_dtype dtype) {
    pl_tensor dense;
    if (pl_failed(at->env) || pl_tensor_dense(at->env, NULL, tensor, dtype, &dense)) return NULL;
    pl_edge *edge = pl_splice_tensor(at, ending, &dense);
    pl_tensor_release(&dense);
    return edge;
}

static plait_status attach(pl_env *env, pl_model *model, const pl_layer *layer,
                           const pl_adapter *adapter) {
    pl_splicer at = {env, model->graph, NULL, layer->name};
    pl_tensor scale = {.dtype = PLAIT_FLOAT64, .data = (void *)&adapter->scale};
    stored s = {0};
    s.a = store(&at, PL_LORA_A, &adapter->a, adapter_dtype(layer));
    s.b = store(&at, PL_LORA_B, &adapter->b, adapter_dtype(layer));
    if (adapter->scale != 1) s.scale = store(&at, PL_LORA_SCALE, &scale, adapter_dtype(layer));
    for (const pl_layer_call *call = layer->calls; call && !pl_failed(env); call = call->next)
        (call->product.is_hidden ? attach_within : attach_beside)(env, layer, &s, &call->product);
    return pl_status(env);
}

static plait_status find_layers(pl_env *env, pl_model *model, pl_layers *layers) {
    PL_TRY(pl_inline_functions(env, model));
    PL_TRY(pl_find_layers(env, model, layers));
    if (layers->first) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA,
                   "the model has no product of floats by a stored matrix, for adapters to go on");
}

static plait_status suggest_layer(pl_env *env, const pl_layers *layers, const char *typed) {
    pl_guess guess = {.typed = typed};
    for (const pl_layer *layer = layers->first; layer; layer = layer->next)
        pl_guess_consider(&guess, layer->name);
    if (!guess.best) pl_error_append(env, "; its layers have names like '%s'", layers->first->name);
    return pl_error_suggest(env, &guess);
}

/* Fresh adapters */

static plait_status choose(pl_env *env, const pl_layers *layers, const char *glob) {
    bool matched = false;
    for (pl_layer *layer = layers->first; layer; layer = layer->next)
        if (pl_layer_matches(layer, glob)) matched = layer->is_chosen = true;
    if (matched) return PLAIT_OK;
    pl_fail(env, PLAIT_INVALID_DATA, "no matrix product of the model matches '%s'", glob);
    return suggest_layer(env, layers, glob);
}

static plait_status attach_fresh(pl_env *env, pl_model *model, const pl_layer *layer,
                                 const pl_lora_request *request) {
    pl_layer_shape shape = layer->shape;
    pl_adapter adapter = {.scale = request->scale};
    if (!pl_draw_weights(env, adapter_dtype(layer), PL_INTS(shape.inputs, request->rank),
                         shape.inputs, request->seed, layer->name, &adapter.a) &&
        !pl_tensor_create(env, adapter_dtype(layer), 2, (int64_t[]){request->rank, shape.outputs},
                          &adapter.b)) {
        memset(adapter.b.data, 0, pl_tensor_bytes(&adapter.b));
        attach(env, model, layer, &adapter);
    }
    pl_tensor_release(&adapter.a);
    pl_tensor_release(&adapter.b);
    return pl_status(env);
}

plait_status pl_add_lora(pl_env *env, pl_model *model, const pl_lora_request *request) {
    if (pl_has_adapters(model))
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the model has adapters already; train those, or merge them first");
    pl_layers layers = {0};
    find_layers(env, model, &layers);
    for (int i = 0; i < request->to.count && !pl_failed(env); i++)
        choose(env, &layers, request->to.items[i]);
    for (const pl_layer *layer = layers.first; layer && !pl_poll(env); layer = layer->next)
        if (layer->is_chosen || request->to.count == 0) attach_fresh(env, model, layer, request);
    pl_layers_free(&layers);
    return pl_status(env);
}

/* Given adapters */

static plait_status detach_all(pl_env *env, pl_model *model) {
    pl_lora_sites sites = {0};
    pl_list_sites(env, model, &sites);
    for (int i = 0; i < sites.count; i++)
        pl_detach_lora(&sites.items[i]);
    if (sites.count > 0) pl_graph_remove_dead(model->graph);
    pl_free(sites.items);
    return pl_status(env);
}

static plait_status attach_given(pl_env *env, pl_model *model, const pl_layers *layers,
                                 const pl_adapter *adapter) {
    const pl_layer *layer = pl_map_get(&layers->by_name, adapter->layer);
    if (!layer) {
        pl_fail(env, PLAIT_INVALID_DATA,
                "the adapters are for another model: this one has no layer '%s'", adapter->layer);
        return suggest_layer(env, layers, adapter->layer);
    }
    if (adapter->a.dims[0] != layer->shape.inputs || adapter->b.dims[1] != layer->shape.outputs)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the adapters are for another model: layer '%s' takes %" PRId64
                       " features to %" PRId64 ", and its adapter %" PRId64 " to %" PRId64,
                       layer->name, layer->shape.inputs, layer->shape.outputs, adapter->a.dims[0],
                       adapter->b.dims[1]);
    return attach(env, model, layer, adapter);
}

plait_status pl_set_adapters(pl_env *env, pl_model *model, const pl_adapter *adapters, int count) {
    PL_TRY(detach_all(env, model));
    pl_layers layers = {0};
    find_layers(env, model, &layers);
    for (int i = 0; i < count && !pl_failed(env); i++)
        attach_given(env, model, &layers, &adapters[i]);
    pl_layers_free(&layers);
    return pl_status(env);
}
