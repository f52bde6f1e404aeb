#include "train/loader.h"

#include "base/memory.h"
#include "train/measure.h"

/* Sources */

plait_status pl_source_open(pl_env *env, pl_trainer *trainer, const pl_dataset *dataset,
                            pl_source *out_source) {
    *out_source = (pl_source){0};
    pl_feeds feeds = trainer->objective.feeds;
    if (dataset->is_resident) {
        pl_samples *all = &out_source->resident;
        PL_TRY(pl_arrange(env, feeds, &dataset->example, &trainer->warnings, all));
        PL_TRY(pl_require_equal_counts(env, feeds, &all->arrays));
    }
    const char **keys = pl_alloc(env, (size_t)feeds.count, sizeof *keys);
    if (!keys) return pl_status(env);
    for (int i = 0; i < feeds.count; i++)
        keys[i] = feeds.items[i].key;
    pl_dataset_select(env, dataset, keys, feeds.count, &out_source->selection);
    pl_free(keys);
    if (pl_failed(env) || pl_dataset_is_stream(dataset)) return pl_status(env);
    if (out_source->selection.count == 0)
        return pl_fail(env, PLAIT_INVALID_DATA, "the data has no samples");
    return pl_warn_of_unused_arrays(env, feeds, &dataset->example, &trainer->warnings);
}

void pl_source_close(pl_source *source) {
    pl_arena_free(&source->selection.arena);
    pl_value_release(&source->resident.arrays);
}

pl_data_pass pl_pass_over_all(const pl_source *source, int64_t step_size, int64_t epoch) {
    const pl_data_view *s = &source->selection;
    int64_t end = pl_dataset_is_stream(s->dataset) ? INT64_MAX : s->count;
    return (pl_data_pass){source, .end = end, .step_size = step_size, .epoch = epoch};
}

/* Reading */

static const pl_dataset *dataset_of(const pl_loader *l) {
    return l->pass.source->selection.dataset;
}

/* Moves the pass on by at most `most` items. The caller frees their positions. */
static pl_items take_items(pl_env *env, pl_data_pass *pass, int64_t most) {
    int64_t count = pl_min(most, pass->end - pass->begin);
    pl_items items = {pass->epoch, pl_order_take(env, &pass->order, pass->begin, count), count};
    pass->begin += count;
    return items;
}

/* Batches are read one by one, since a step may ask for far more than a stream has. */
static plait_status read_step(pl_env *env, pl_data_pass *pass, pl_value *step) {
    const pl_data_view *s = &pass->source->selection;
    int64_t at_once = pl_dataset_has_batches(s->dataset) ? 1 : pass->step_size;
    for (int64_t done = 0; done < pass->step_size && pass->begin < pass->end; done += at_once) {
        size_t known = step->count;
        pl_items items = take_items(env, pass, at_once);
        if (items.positions) s->dataset->kind->read(env, s, items, step);
        pl_free((void *)items.positions);
        PL_TRY(pl_status(env));
        if (step->count == known) pass->end = pass->begin;
    }
    return PLAIT_OK;
}

/* Small steps are read several at a time, or starting the thread would cost more than they do. */
static int64_t steps_at_once(const pl_data_pass *pass) {
    enum { MOST_BYTES = 1 << 19, MOST_STEPS = 128 };
    int64_t bytes = pass->source->selection.bytes;
    return bytes > 0 ? pl_max(pl_min(MOST_BYTES / bytes / pass->step_size, MOST_STEPS), 1) : 1;
}

static plait_status read_steps(pl_env *env, pl_loader *l) {
    l->coming = (pl_value){.kind = PLAIT_LIST};
    for (int64_t i = steps_at_once(&l->pass); i > 0 && l->pass.begin < l->pass.end; i--) {
        pl_value step = {.kind = PLAIT_LIST};
        if (read_step(env, &l->pass, &step) == PLAIT_OK && step.count > 0)
            pl_list_insert(env, &l->coming, l->coming.count, &step);
        pl_value_release(&step);
        PL_TRY(pl_status(env));
    }
    return PLAIT_OK;
}

static bool is_cancelled(void *loader) {
    return atomic_load(&((pl_loader *)loader)->is_cancelled);
}

static void read_on_thread(void *loader) {
    read_steps(&((pl_loader *)loader)->thread_env, loader);
}

/* If no thread can be had, the steps are read when they are needed. */
static void read_ahead(pl_loader *l) {
    if (l->pass.begin == l->pass.end || dataset_of(l)->batches.same_thread) return;
    pl_env_init(&l->thread_env, l->env->context);
    pl_env_watch(&l->thread_env, &(plait_interrupt){.cancelled = is_cancelled, .user = l});
    l->is_reading = pl_os_thread_start(&l->thread, read_on_thread, l);
}

static plait_status refill(pl_loader *l) {
    pl_value_release(&l->ready);
    l->taken = 0;
    if (l->is_reading) {
        pl_os_thread_join(&l->thread);
        l->is_reading = false;
        const plait_error *error = &l->thread_env.error;
        if (error->status) return pl_fail(l->env, error->status, "%s", error->message);
    } else {
        PL_TRY(read_steps(l->env, l));
    }
    pl_value_move(&l->ready, &l->coming);
    read_ahead(l);
    return PLAIT_OK;
}

/* Steps */

void pl_loader_start(pl_loader *loader, pl_env *env, pl_trainer *trainer, pl_data_pass pass) {
    *loader = (pl_loader){env, trainer, pass};
}

static void drop_step(pl_loader *l) {
    for (size_t i = 0; i < l->step.count; i++)
        pl_value_release(&l->step.parts[i].arrays);
    pl_free(l->step.parts);
    pl_free(l->positions);
    l->step = (pl_step_data){0};
    l->positions = NULL;
}

void pl_loader_stop(pl_loader *loader) {
    atomic_store(&loader->is_cancelled, true);
    if (loader->is_reading) pl_os_thread_join(&loader->thread);
    drop_step(loader);
    pl_value_release(&loader->ready);
    pl_value_release(&loader->coming);
}

bool pl_loader_has_more(pl_loader *l) {
    drop_step(l);
    if (pl_failed(l->env)) return false;
    if (dataset_of(l)->is_resident) return l->pass.begin < l->pass.end;
    return l->taken < l->ready.count || (refill(l) == PLAIT_OK && l->ready.count > 0);
}

static plait_status point_at_step(pl_loader *l) {
    pl_items items = take_items(l->env, &l->pass, l->pass.step_size);
    l->positions = (int64_t *)items.positions;
    l->step.parts = pl_alloc_zeroed(l->env, 1, sizeof *l->step.parts);
    if (!l->positions || !l->step.parts) return pl_status(l->env);
    l->step.parts[l->step.count++] = (pl_samples){.order = items.positions, .count = items.count};
    return pl_value_share(l->env, &l->pass.source->resident.arrays, &l->step.parts->arrays);
}

static plait_status arrange_step(pl_loader *l) {
    pl_trainer *t = l->trainer;
    pl_value *batches = &l->ready.items[l->taken++];
    l->step.parts = pl_alloc_zeroed(l->env, batches->count, sizeof *l->step.parts);
    for (size_t i = 0; l->step.parts && i < batches->count && !pl_failed(l->env); i++)
        pl_arrange(l->env, t->objective.feeds, &batches->items[i], &t->warnings,
                   &l->step.parts[l->step.count++]);
    pl_value_release(batches);
    return pl_status(l->env);
}

const pl_step_data *pl_loader_next(pl_loader *l) {
    if (!pl_loader_has_more(l)) return NULL;
    return (dataset_of(l)->is_resident ? point_at_step(l) : arrange_step(l)) ? NULL : &l->step;
}

/* Running */

plait_status pl_count_step(pl_env *env, pl_trainer *trainer, const pl_step_data *step,
                           int64_t batch_size, pl_tallies *tallies) {
    for (size_t i = 0; i < step->count; i++)
        PL_TRY(pl_count_targets(env, trainer, &step->parts[i], batch_size, tallies));
    return PLAIT_OK;
}

plait_status pl_accumulate_step(pl_env *env, pl_trainer *trainer, const pl_step_data *step,
                                int64_t batch_size, pl_tallies *tallies, pl_value *grads) {
    pl_tallies totals = {0};
    if (step->count > 1) PL_TRY(pl_count_step(env, trainer, step, batch_size, &totals));
    for (size_t i = 0; i < step->count; i++)
        PL_TRY(pl_accumulate_gradients(env, trainer, &step->parts[i], batch_size,
                                       step->count > 1 ? &totals : NULL, tallies, grads));
    return PLAIT_OK;
}

plait_status pl_evaluate_pass(pl_env *env, pl_trainer *trainer, pl_data_pass pass,
                              int64_t batch_size, pl_tallies *tallies) {
    bool has_batches = pl_dataset_has_batches(pass.source->selection.dataset);
    pass.step_size = has_batches ? 1 : batch_size;
    pl_loader loader;
    pl_loader_start(&loader, env, trainer, pass);
    for (const pl_step_data *step; pl_poll(env) == PLAIT_OK && (step = pl_loader_next(&loader));)
        for (size_t i = 0; i < step->count && !pl_failed(env); i++)
            pl_evaluate_samples(env, trainer, &step->parts[i], step->parts[i].count, tallies);
    pl_loader_stop(&loader);
    return pl_status(env);
}
