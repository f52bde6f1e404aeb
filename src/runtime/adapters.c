#include "runtime/adapters.h"

#include "base/mapping.h"
#include "base/memory.h"
#include "base/os.h"
#include "device/exchange.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "passes/adapters/sites.h"

#include <string.h>

/* What a run is fed: each adapter's A and B, and then a new head's weight and bias. */
typedef struct feed {
    atomic_int references;
    pl_value values;
} feed;

struct pl_live_adapters {
    pl_model *model;      /* Its source is the first model. */
    pl_lora_sites layers; /* In the first model, as is the head. */
    pl_new_head head;
    const pl_model *compiled; /* The session's, once that is known. */
    feed *current;            /* Guarded by the library's lock. */
};

static void release_feed(feed *self) {
    if (!self || atomic_fetch_sub(&self->references, 1) > 1) return;
    pl_value_release(&self->values);
    pl_free(self);
}

/* Making a feed */

static void multiply(const pl_tensor *dense, double factor) {
    for (int64_t i = 0, count = factor == 1 ? 0 : pl_tensor_count(dense); i < count; i++)
        if (dense->dtype == PLAIT_FLOAT64)
            ((double *)dense->data)[i] *= factor;
        else
            ((float *)dense->data)[i] *= (float)factor;
}

/* The plans have one rank for all the layers, so a matrix is padded to that with zeros. `given` may
 * be NULL. */
static plait_status append_padded(pl_env *env, feed *to, const pl_edge *own, const pl_edge *given,
                                  int axis, int64_t rank, double factor) {
    int64_t dims[] = {own->initializer->dims[0], own->initializer->dims[1]};
    dims[axis] = rank;
    pl_value padded = {.kind = PLAIT_TENSOR};
    PL_TRY(pl_tensor_create(env, own->initializer->dtype, 2, dims, &padded.tensor));
    memset(padded.tensor.data, 0, pl_tensor_bytes(&padded.tensor));
    if (given) {
        pl_tensor part = pl_tensor_slice(&padded.tensor, axis, 0, given->initializer->dims[axis]);
        pl_tensor_copy(&part, given->initializer);
        multiply(&padded.tensor, factor);
    }
    return pl_list_insert(env, &to->values, to->values.count, &padded);
}

static plait_status check_fit(pl_env *env, const pl_lora_site *own, const pl_lora_site *given) {
    if (!own)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the session's model has no adapter on '%s', so there is none to swap",
                       pl_lora_layer(given).text);
    const pl_tensor *a = given->a->initializer, *b = given->b->initializer;
    if (a->dtype == own->a->initializer->dtype && a->dims[0] == own->a->initializer->dims[0] &&
        b->dims[1] == own->b->initializer->dims[1])
        return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA,
                   "the adapters are for another model: %s and %s do not fit the layer '%s'",
                   pl_tensor_label(a).text, pl_tensor_label(b).text, pl_lora_layer(given).text);
}

/* Puts each given adapter at the position of its layer, and finds the greatest rank. */
static plait_status pair_up(pl_env *env, const pl_lora_sites *own, const pl_lora_sites *given,
                            pl_lora_site *out_paired, int64_t *rank) {
    pl_map by_name = {0};
    for (int i = 0; i < own->count; i++)
        pl_map_put(env, &by_name, own->items[i].a->name, &own->items[i]);
    for (int i = 0; i < given->count && !pl_failed(env); i++) {
        const pl_lora_site *site = &given->items[i], *layer = pl_map_get(&by_name, site->a->name);
        if (check_fit(env, layer, site) == PLAIT_OK) out_paired[layer - own->items] = *site;
        *rank = pl_max(*rank, site->a->initializer->dims[1]);
    }
    pl_map_free(&by_name);
    return pl_status(env);
}

static plait_status append_adapters(pl_env *env, feed *to, const pl_lora_sites *own,
                                    const pl_lora_sites *given) {
    pl_lora_site *paired = pl_alloc_zeroed(env, (size_t)own->count, sizeof *paired);
    int64_t rank = 1;
    if (paired) pair_up(env, own, given, paired, &rank);
    for (int i = 0; paired && i < own->count && !pl_failed(env); i++) {
        const pl_lora_site *layer = &own->items[i];
        double factor = layer->scale == 0 ? 1 : paired[i].scale / layer->scale;
        if (append_padded(env, to, layer->a, paired[i].a, 1, rank, 1) == PLAIT_OK)
            append_padded(env, to, layer->b, paired[i].b, 0, rank, factor);
    }
    pl_free(paired);
    return pl_status(env);
}

static plait_status append_head_part(pl_env *env, feed *to, const pl_edge *own,
                                     const pl_edge *given) {
    if (!own && !given) return PLAIT_OK;
    if (!own || !given)
        return pl_fail(env, PLAIT_INVALID_DATA, "%s a new head, and %s none",
                       own ? "the session's model has" : "the adapters come with",
                       own ? "the adapters have" : "the session's model has");
    if (own->initializer->dtype != given->initializer->dtype ||
        !pl_tensor_same_shape(own->initializer, given->initializer))
        return pl_fail(env, PLAIT_INVALID_DATA, "the adapters' head has %s, and the session's %s",
                       pl_tensor_label(given->initializer).text,
                       pl_tensor_label(own->initializer).text);
    pl_value copy = {.kind = PLAIT_TENSOR};
    PL_TRY(pl_tensor_clone(env, NULL, given->initializer, &copy.tensor));
    return pl_list_insert(env, &to->values, to->values.count, &copy);
}

static plait_status fill_feed(pl_env *env, feed *to, const pl_live_adapters *live,
                              const pl_model *from) {
    pl_lora_sites given = {0};
    if (from && !pl_list_adapters(env, from, &given) && given.count == 0)
        pl_fail(env, PLAIT_INVALID_DATA, "the model to take adapters from has none");
    if (!pl_failed(env)) append_adapters(env, to, &live->layers, &given);
    pl_free(given.items);
    PL_TRY(pl_status(env));
    pl_new_head head = from ? pl_find_new_head(from) : live->head;
    PL_TRY(append_head_part(env, to, live->head.weight, head.weight));
    PL_TRY(append_head_part(env, to, live->head.bias, head.bias));
    return pl_mappings_verify(env, (from ? from : live->model)->info.mappings);
}

static plait_status send_feed(pl_env *env, feed *self, const pl_model *compiled) {
    if (!compiled || !compiled->device) return PLAIT_OK;
    size_t first = (size_t)compiled->graph->input_count - self->values.count;
    for (size_t i = 0; i < self->values.count; i++)
        if (compiled->feeds_device[first + i])
            PL_TRY(pl_value_copy_to(env, compiled->device, &self->values.items[i]));
    return PLAIT_OK;
}

plait_status pl_live_adapters_suit(pl_env *env, pl_live_adapters *live, const pl_session *session) {
    live->compiled = pl_session_compiled(session);
    return send_feed(env, live->current, live->compiled);
}

plait_status pl_live_adapters_set(pl_env *env, pl_live_adapters *live, const pl_model *from) {
    feed *made = pl_alloc_zeroed(env, 1, sizeof *made);
    if (!made) return pl_status(env);
    atomic_init(&made->references, 1);
    made->values.kind = PLAIT_LIST;
    if (!fill_feed(env, made, live, from) && !send_feed(env, made, live->compiled)) {
        pl_os_lock();
        feed *old = live->current;
        live->current = made;
        pl_os_unlock();
        made = old;
    }
    release_feed(made);
    return pl_status(env);
}

/* Life cycle */

/* `rank_axis` is negative if the sizes are all fixed. */
static plait_status make_input(pl_env *env, pl_edge *edge, int rank_axis) {
    edge->declared = pl_declare(env, &edge->graph->model->arena, &edge->type);
    if (!edge->declared) return pl_status(env);
    if (rank_axis >= 0) PL_TRY(pl_declare_size(env, edge, rank_axis, -1, "adapter_rank"));
    PL_TRY(pl_graph_promote_initializer(env, edge));
    edge->initializer = NULL;
    edge->type.data = NULL;
    return PLAIT_OK;
}

static plait_status make_inputs(pl_env *env, pl_model *model) {
    pl_lora_sites layers = {0};
    pl_new_head head = pl_find_new_head(model);
    pl_list_adapters(env, model, &layers);
    for (int i = 0; i < layers.count && !pl_failed(env); i++)
        if (make_input(env, layers.items[i].a, 1) == PLAIT_OK)
            make_input(env, layers.items[i].b, 0);
    pl_free(layers.items);
    if (head.weight && !pl_failed(env) && make_input(env, head.weight, -1) == PLAIT_OK)
        make_input(env, head.bias, -1);
    return pl_status(env);
}

static plait_status start(pl_env *env, pl_live_adapters *live, const pl_model *model) {
    PL_TRY(pl_list_adapters(env, model, &live->layers));
    if (live->layers.count == 0) return PLAIT_OK;
    live->head = pl_find_new_head(model);
    PL_TRY(pl_model_clone(env, model, &live->model));
    PL_TRY(make_inputs(env, live->model));
    return pl_live_adapters_set(env, live, model);
}

plait_status pl_live_adapters_create(pl_env *env, const pl_model *model,
                                     pl_live_adapters **out_live) {
    *out_live = NULL;
    if (!pl_has_adapters(model)) return PLAIT_OK;
    pl_live_adapters *live = pl_alloc_zeroed(env, 1, sizeof *live);
    if (live && start(env, live, model) == PLAIT_OK && live->current)
        *out_live = live;
    else
        pl_live_adapters_destroy(live);
    return pl_status(env);
}

void pl_live_adapters_destroy(pl_live_adapters *live) {
    if (!live) return;
    release_feed(live->current);
    pl_free(live->layers.items);
    pl_model_release(live->model);
    pl_free(live);
}

const pl_model *pl_live_adapters_model(const pl_live_adapters *live) {
    return live->model;
}

/* Running */

plait_status pl_serve_with_adapters(pl_env *env, pl_session *session, pl_live_adapters *live,
                                    const pl_request *request) {
    pl_os_lock();
    feed *fed = live->current;
    atomic_fetch_add(&fed->references, 1);
    pl_os_unlock();
    size_t count = (size_t)live->model->graph->input_count, own = count - fed->values.count;
    const pl_value **inputs = pl_alloc(env, count, sizeof(const pl_value *));
    bool *donated = request->donated ? pl_alloc(env, count, sizeof *donated) : NULL;
    for (size_t i = 0; i < count && !pl_failed(env); i++) {
        inputs[i] = i < own ? request->inputs[i] : &fed->values.items[i - own];
        if (donated) donated[i] = i < own && request->donated[i];
    }
    pl_request whole = *request;
    whole.inputs = inputs;
    whole.donated = donated;
    if (!pl_failed(env)) pl_session_serve(env, session, &whole);
    pl_free(inputs);
    pl_free(donated);
    release_feed(fed);
    return pl_status(env);
}
