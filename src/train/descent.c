/* Where the optimiser allows, each gradient is applied as soon as the backward pass has made it and
 * has done with its weight. Its memory then serves the next one. */
#include "train/descent.h"

#include "base/memory.h"
#include "train/measure.h"

#include <math.h>

/* Fewer gradients take too little memory to give up a step that is taken whole or not at all. */
enum { LEAST_APPLIED_EARLY = 1 << 20 };

typedef struct descent {
    pl_env *env;
    pl_trainer *trainer;
    double pace;
    pl_tallies shown; /* What the run has shown of its losses. */
    bool *has_moved;  /* By weight. */
    int moved_count;
} descent;

static plait_status check_loss(pl_env *env, const pl_trainer *trainer, const pl_tallies *tallies) {
    double loss = pl_metrics_of(&trainer->objective.terms, tallies).loss;
    if (isfinite(loss) || !pl_tallies_count(tallies)) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA,
                   "the loss is %s; check the data, or try a lower learning rate",
                   isnan(loss) ? "NaN" : "infinite");
}

/* Applying early */

static bool can_apply_early(const pl_trainer *trainer, const pl_step_data *step,
                            int64_t batch_size) {
    const pl_optimizer *optimizer = &trainer->optimizer;
    int64_t elements = 0;
    for (size_t i = 0; i < optimizer->weights.count; i++)
        elements += pl_tensor_count(&optimizer->weights.items[i].tensor);
    return !trainer->resident && elements >= LEAST_APPLIED_EARLY &&
           optimizer->settings.clip_norm == 0 && step->count == 1 &&
           step->parts->count <= pl_size_of_runs(trainer, batch_size);
}

static void note_loss(descent *d, int output, const pl_tensor *value) {
    pl_tally *tally = &d->shown.of[output / PL_TERM_OUTPUTS];
    if (output % PL_TERM_OUTPUTS == PL_TERM_LOSS) tally->loss = pl_tensor_float(value, 0);
    if (output % PL_TERM_OUTPUTS == PL_TERM_COUNT) tally->count = pl_tensor_float(value, 0);
}

static void receive(void *user, int output, const pl_tensor *value) {
    descent *d = user;
    pl_trainer *t = d->trainer;
    int weight = output - pl_first_gradient(&t->objective);
    if (weight < 0) {
        note_loss(d, output, value);
        return;
    }
    if (d->moved_count == 0 && check_loss(d->env, t, &d->shown)) return;
    if (pl_optimizer_move(d->env, &t->optimizer, pl_session_threads(t->training), (size_t)weight,
                          value, d->pace))
        return;
    d->has_moved[weight] = true;
    d->moved_count++;
    /* An interruption now waits for the end of the step. */
    d->env->interrupt = (plait_interrupt){0};
    d->env->deadline = 0;
}

/* Leaves in `grads` those that could not be applied during the run, and PLAIT_NONE for the rest. */
static plait_status run_and_apply(descent *d, const pl_samples *samples, pl_tallies *tallies,
                                  pl_value *grads) {
    const pl_objective *o = &d->trainer->objective;
    int first = pl_first_gradient(o), count = o->trained.weight_count;
    int *changes = pl_alloc(d->env, (size_t)first + (size_t)count, sizeof *changes);
    d->has_moved = pl_alloc_zeroed(d->env, (size_t)count, sizeof *d->has_moved);
    if (changes && d->has_moved) {
        for (int i = 0; i < first + count; i++)
            changes[i] = i < first ? -1 : o->first_weight + i - first;
        pl_receiver receiver = {changes, o->terms.count * PL_TERM_OUTPUTS, receive, d};
        pl_stream_gradients(d->env, d->trainer, samples, &receiver, tallies, grads);
        for (size_t i = 0; i < grads->count; i++)
            if (d->has_moved[i]) pl_value_release(&grads->items[i]);
    }
    pl_free(changes);
    pl_free(d->has_moved);
    return pl_status(d->env);
}

/* The step */

static plait_status finish(descent *d, const pl_tallies *tallies, const pl_value *grads) {
    if (!pl_tallies_count(tallies))
        PL_TRY(pl_warn(d->env, &d->trainer->warnings,
                       "every target of a step is ignored, so its gradient is zero"));
    PL_TRY(check_loss(d->env, d->trainer, tallies));
    return pl_trainer_step(d->env, d->trainer, grads, d->pace);
}

plait_status pl_descend(pl_env *env, pl_trainer *trainer, const pl_step_data *step,
                        int64_t batch_size, double pace, pl_tallies *tallies) {
    plait_interrupt interrupt = env->interrupt;
    double deadline = env->deadline;
    descent d = {env, trainer, pace};
    pl_tallies own = {0};
    pl_value grads = {.kind = PLAIT_LIST};
    PL_TRY(pl_status(env));
    if (can_apply_early(trainer, step, batch_size))
        run_and_apply(&d, step->parts, &own, &grads);
    else
        pl_accumulate_step(env, trainer, step, batch_size, &own, &grads);
    if (!pl_failed(env) && !finish(&d, &own, &grads))
        pl_add_tallies(tallies, &own);
    else
        pl_trainer_abandon_step(trainer);
    pl_value_release(&grads);
    env->interrupt = interrupt;
    env->deadline = deadline;
    if (d.moved_count == 0) return pl_status(env);
    return pl_error_append(env, "; %d of the %d weights had already taken the step", d.moved_count,
                           trainer->objective.trained.weight_count);
}
