#include "train/resident.h"

#include "base/memory.h"
#include "device/optimizer.h"
#include "device/transfer.h"

#include <math.h>

/* A failure is sticky, so each function lists its work whatever has failed, and ends its run. */
static pl_queue *begin(pl_env *env, pl_queue *queue) {
    pl_queue_begin(queue, env);
    return queue;
}

/* Life cycle */

static plait_status make_like_weights(pl_queue *queue, const pl_resident *r, const pl_value *like,
                                      pl_bundle *out_bundle) {
    return pl_bundle_create(queue, like, r->optimizer->own_rates, out_bundle);
}

static plait_status set_up(pl_env *env, pl_device *device, pl_resident *r) {
    const pl_optimizer *o = r->optimizer;
    PL_TRY(pl_queue_create(env, device, r->threads, PLAIT_PRECISION_FLOAT32, &r->for_batches));
    PL_TRY(pl_queue_create(env, device, r->threads, PLAIT_PRECISION_FLOAT32, &r->for_steps));
    pl_queue *queue = begin(env, r->for_steps);
    make_like_weights(queue, r, &o->weights, &r->weights);
    make_like_weights(queue, r, &o->weights, &r->grads);
    make_like_weights(queue, r, &o->first, &r->first);
    make_like_weights(queue, r, &o->second, &r->second);
    pl_bundle_create(queue, &r->statistics->current, NULL, &r->current);
    pl_bundle_create(queue, &r->statistics->current, NULL, &r->staged);
    PL_TRY(pl_queue_end(queue));
    r->fetched = PL_STATE_WHOLE;
    return pl_resident_send(env, r, PL_STATE_OF_MODEL);
}

plait_status pl_resident_create(pl_env *env, pl_device *device, pl_threads *threads,
                                pl_optimizer *optimizer, pl_statistics *statistics,
                                pl_resident **out_resident) {
    pl_resident *r = *out_resident = pl_alloc(env, 1, sizeof *r);
    if (!r) return pl_status(env);
    *r = (pl_resident){optimizer, statistics, threads};
    if (set_up(env, device, r) == PLAIT_OK) return PLAIT_OK;
    pl_resident_destroy(r);
    *out_resident = NULL;
    return pl_status(env);
}

void pl_resident_destroy(pl_resident *r) {
    if (!r) return;
    pl_queue_destroy(r->for_batches);
    pl_queue_destroy(r->for_steps);
    pl_bundle *all[] = {&r->weights, &r->first,   &r->second, &r->grads,
                        &r->earlier, &r->current, &r->staged};
    for (int i = 0; i < PL_COUNT(all); i++)
        pl_bundle_free(all[i]);
    pl_free(r);
}

/* The host's copy */

plait_status pl_resident_fetch(pl_env *env, pl_resident *r, pl_state_extent extent) {
    if (!r || r->fetched >= extent) return pl_status(env);
    pl_queue *queue = begin(env, r->for_steps);
    if (r->fetched == PL_STATE_NONE) {
        pl_bundle_read(queue, &r->optimizer->weights, &r->weights);
        pl_bundle_read(queue, &r->statistics->current, &r->current);
    }
    if (extent == PL_STATE_WHOLE) {
        pl_bundle_read(queue, &r->optimizer->first, &r->first);
        pl_bundle_read(queue, &r->optimizer->second, &r->second);
    }
    if (pl_queue_end(queue) == PLAIT_OK) r->fetched = extent;
    return pl_status(env);
}

plait_status pl_resident_send(pl_env *env, pl_resident *r, pl_state_extent extent) {
    if (!r) return pl_status(env);
    pl_queue *queue = begin(env, r->for_steps);
    pl_bundle_write(queue, &r->weights, &r->optimizer->weights);
    pl_bundle_write(queue, &r->current, &r->statistics->current);
    if (extent == PL_STATE_WHOLE) {
        pl_bundle_write(queue, &r->first, &r->optimizer->first);
        pl_bundle_write(queue, &r->second, &r->optimizer->second);
    }
    r->is_spoilt = true;
    if (r->fetched < extent) r->fetched = extent;
    return pl_queue_end(queue);
}

/* Batches */

void pl_resident_abandon_step(pl_resident *r) {
    if (!r) return;
    r->is_spoilt |= r->is_staging;
    r->is_staging = r->has_gradients = false;
}

/* A copy costs less than a run with other destinations, which could not be a replay. */
plait_status pl_resident_begin_batch(pl_env *env, pl_resident *r) {
    if (!r->has_gradients) return PLAIT_OK;
    pl_queue *queue = begin(env, r->for_batches);
    bool is_new = r->earlier.count == 0;
    if (is_new) make_like_weights(queue, r, &r->optimizer->weights, &r->earlier);
    pl_bundle_copy(queue, &r->earlier, &r->grads);
    if (pl_queue_end(queue) && is_new) pl_bundle_free(&r->earlier);
    return pl_status(env);
}

static plait_status add_earlier(pl_env *env, pl_resident *r) {
    pl_queue *queue = begin(env, r->for_batches);
    for (size_t i = 0; i < r->grads.count; i++)
        pl_device_accumulate(queue, &r->grads.strands[i].vector, &r->earlier.strands[i].vector);
    return pl_queue_end(queue);
}

plait_status pl_resident_end_batch(pl_env *env, pl_resident *r, pl_trackers trackers,
                                   const pl_value *outputs, pl_warnings *warnings) {
    if (r->has_gradients) PL_TRY(add_earlier(env, r));
    r->has_gradients = true;
    if (trackers.count == 0) return PLAIT_OK;
    pl_queue *queue = begin(env, r->for_batches);
    if (r->is_spoilt) pl_bundle_copy(queue, &r->staged, &r->current);
    pl_stage_statistics(env, queue, &r->staged.tensors, trackers, outputs, warnings);
    r->is_spoilt = pl_queue_end(queue) != PLAIT_OK;
    r->is_staging = !r->is_spoilt;
    return pl_status(env);
}

/* Steps */

static plait_status fetch_gradients(pl_queue *queue, const pl_resident *r, pl_value *grads) {
    for (size_t i = 0; i < r->grads.tensors.count; i++) {
        pl_value grad = pl_value_of(pl_tensor_share(&r->grads.tensors.items[i].tensor));
        pl_fetch_value(queue, NULL, NULL, &grad);
        PL_TRY(pl_list_insert(queue->env, grads, i, &grad));
    }
    return pl_queue_wait(queue);
}

plait_status pl_resident_take_gradients(pl_env *env, pl_resident *r, pl_value *grads) {
    r->has_gradients = false;
    PL_TRY(pl_status(env));
    fetch_gradients(begin(env, r->for_steps), r, grads);
    return pl_queue_end(r->for_steps);
}

static double norm_on_device(pl_queue *queue, const pl_bundle *grads) {
    pl_value sums = {.kind = PLAIT_LIST};
    for (size_t i = 0; i < grads->count && !pl_failed(queue->env); i++) {
        pl_tensor made = pl_device_sum_of_squares(queue, &grads->strands[i].vector);
        pl_value sum = pl_value_of(pl_tensor_share(&made));
        pl_list_insert(queue->env, &sums, i, &sum);
    }
    double total = 0;
    pl_fetch_value(queue, NULL, NULL, &sums);
    if (pl_queue_wait(queue) == PLAIT_OK)
        for (size_t i = 0; i < sums.count; i++)
            total += pl_tensor_float(&sums.items[i].tensor, 0);
    pl_value_release(&sums);
    return sqrt(total);
}

/* Only the host can tell which gradient is not finite; or that none is, and a sum in float32 has
 * overflowed. */
static double checked_norm(pl_queue *queue, const pl_resident *r) {
    double norm = norm_on_device(queue, &r->grads);
    pl_value grads = {.kind = PLAIT_LIST};
    if (!isfinite(norm) && fetch_gradients(queue, r, &grads) == PLAIT_OK)
        pl_optimizer_check(queue->env, r->optimizer, r->threads, &grads, &norm);
    pl_value_release(&grads);
    return norm;
}

static const pl_tensor *vector_of(const pl_bundle *bundle, size_t index) {
    return bundle->count > 0 ? &bundle->strands[index].vector : NULL;
}

plait_status pl_resident_step(pl_env *env, pl_resident *r, const pl_value *grads, double pace) {
    pl_queue *queue = begin(env, r->for_steps);
    if (grads->count > 0) pl_bundle_write(queue, &r->grads, grads);
    double norm = checked_norm(queue, r);
    for (size_t i = 0; i < r->weights.count; i++) {
        pl_step_factors factors =
            pl_optimizer_factors(r->optimizer, r->weights.strands[i].leader, norm, pace);
        pl_device_step(queue, &factors, vector_of(&r->grads, i), vector_of(&r->weights, i),
                       vector_of(&r->first, i), vector_of(&r->second, i));
    }
    if (r->is_staging) pl_bundle_copy(queue, &r->current, &r->staged);
    PL_TRY(pl_queue_end(queue));
    r->is_staging = false;
    r->fetched = PL_STATE_NONE;
    pl_optimizer_end_step(r->optimizer, pace);
    return PLAIT_OK;
}
