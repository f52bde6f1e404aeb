#include "train/course.h"

#include "base/map.h"
#include "base/memory.h"

#include <inttypes.h>
#include <math.h>

/* Checking */

static plait_status check_block(pl_env *env, pl_trainer *trainer, pl_feeds feed,
                                const pl_data_view *s, int64_t begin, int64_t count) {
    pl_value batches = {.kind = PLAIT_LIST};
    int64_t *positions = pl_order_take(env, &(pl_order){0}, begin, count);
    if (positions) s->dataset->kind->read(env, s, (pl_items){1, positions, count}, &batches);
    for (size_t i = 0; i < batches.count && !pl_failed(env); i++) {
        pl_samples samples;
        pl_arrange(env, feed, &batches.items[i], &trainer->warnings, &samples);
        pl_value_release(&samples.arrays);
    }
    pl_free(positions);
    pl_value_release(&batches);
    return pl_poll(env);
}

/* A bad class number in a shard shows now, as it does in memory, and not hours into the run. */
static plait_status check_classes(pl_env *env, pl_trainer *trainer, const pl_source *source) {
    enum { BLOCK = 1 << 16 };
    const pl_dataset *data = source->selection.dataset;
    pl_feeds feeds = trainer->objective.feeds;
    if (data->is_resident || data->class_count > 0 || pl_dataset_has_batches(data)) return PLAIT_OK;
    for (pl_feed *feed = feeds.items; feed < feeds.items + feeds.count; feed++) {
        if (feed->classes == 0) continue;
        pl_data_view s;
        pl_dataset_select(env, data, &feed->key, 1, &s);
        int64_t size = 1 + BLOCK / (1 + s.bytes);
        for (int64_t at = 0; at < s.count && !pl_failed(env); at += size)
            check_block(env, trainer, (pl_feeds){feed, 1}, &s, at, pl_min(size, s.count - at));
        pl_arena_free(&s.arena);
    }
    return pl_status(env);
}

static plait_status open_source(pl_env *env, pl_trainer *trainer, const pl_dataset *data,
                                pl_source *out_source) {
    PL_TRY(pl_source_open(env, trainer, data, out_source));
    return check_classes(env, trainer, out_source);
}

/* Planning */

static plait_status plan_items(pl_env *env, pl_course *c, const plait_fit_options *o) {
    bool has_batches = pl_dataset_has_batches(c->data.selection.dataset);
    int64_t count = c->data.selection.count;
    int64_t held_out = o->validation > 0 ? pl_max(llround(o->validation * (double)count), 1) : 0;
    if (held_out >= count)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "holding out %" PRId64 " of the %s leaves none to train on", held_out,
                       has_batches ? "batches" : "samples");
    if (__builtin_mul_overflow(has_batches ? 1 : o->batch_size, o->accumulate, &c->step_size) ||
        c->step_size > count)
        c->step_size = count;
    c->steps = pl_ceil_div(count - held_out, c->step_size);
    c->order = (pl_order){.count = count, .training_count = count - held_out};
    if (o->no_shuffle) return PLAIT_OK;
    return pl_order_create(env, count, count - held_out, o->seed, &c->order);
}

plait_status pl_plan_course(pl_env *env, pl_trainer *trainer, const pl_dataset *data,
                            const plait_fit_options *options, pl_course *out_course) {
    pl_course *c = out_course;
    *c = (pl_course){.is_stream = pl_dataset_is_stream(data)};
    PL_TRY(open_source(env, trainer, data, &c->data));
    if (options->validation_data &&
        open_source(env, trainer, options->validation_data, &c->validation))
        return pl_error_prefix(env, "the validation data");
    if (!c->is_stream) return plan_items(env, c, options);
    c->step_size = options->accumulate;
    c->steps = pl_ceil_div(c->data.selection.count, c->step_size);
    return PLAIT_OK;
}

void pl_course_free(pl_course *course) {
    pl_source_close(&course->data);
    pl_source_close(&course->validation);
    pl_free(course->order.positions);
}

pl_data_pass pl_training_pass(const pl_course *c, int64_t epoch, int64_t step) {
    if (c->is_stream) return pl_pass_over_all(&c->data, c->step_size, epoch);
    pl_order_arrange(&c->order, epoch);
    return (pl_data_pass){&c->data,     c->order, step * c->step_size, c->order.training_count,
                          c->step_size, epoch};
}

pl_data_pass pl_validation_pass(const pl_course *c, int64_t epoch) {
    if (c->validation.selection.dataset) return pl_pass_over_all(&c->validation, 1, epoch);
    return (pl_data_pass){&c->data, c->order, c->order.training_count, c->order.count, 1, epoch};
}

/* Resuming */

static void hash_source(pl_env *env, const pl_source *source, uint64_t *hash) {
    const pl_data_view *s = &source->selection;
    if (s->dataset && !pl_failed(env)) s->dataset->kind->hash(env, s, hash);
}

/* The optimiser's numbers, the schedule and the count of epochs are left out: a run may resume
 * with others. Any change to this value would refuse the checkpoints that users already have. */
uint64_t pl_course_fingerprint(pl_env *env, const pl_course *c, const pl_trainer *trainer,
                               const plait_fit_options *options) {
    const pl_optimizer *optimizer = &trainer->optimizer;
    const pl_objective *objective = &trainer->objective;
    const int64_t settings[] = {c->order.training_count,
                                c->step_size,
                                options->no_shuffle,
                                (int64_t)options->seed,
                                objective->terms.items[0].loss,
                                optimizer->settings.optimizer};
    uint64_t hash = pl_hash(objective->terms_hash, settings, sizeof settings);
    if (pl_resident_fetch(env, trainer->resident, PL_STATE_OF_MODEL)) return 0;
    for (size_t i = 0; i < optimizer->weights.count; i++)
        pl_hash_tensor(env, &optimizer->weights.items[i].tensor, &hash);
    hash_source(env, &c->data, &hash);
    hash_source(env, &c->validation, &hash);
    return hash;
}
