#include "train/measure.h"

#include "base/memory.h"
#include "base/value_ops.h"

#include <inttypes.h>

typedef enum purpose { EVALUATING, COUNTING, TRAINING } purpose;

/* One pass over some samples. */
typedef struct pass {
    pl_env *env;
    pl_trainer *trainer;
    const pl_samples *samples;
    purpose purpose;
    pl_tallies *tallies;
    pl_value *grads;
    pl_receiver *receiver;
    double totals[PLAIT_MAX_LOSS_TERMS];

    pl_session *session;
    int output_count;
    /* The buffers of one run. */
    const pl_value **inputs;
    pl_value *arrays, *outputs;
    plait_output *modes;
    bool *stays_on_device; /* NULL unless it trains there. */
} pass;

/* One batch */

static double number_in(const pl_value *output) {
    return output->kind == PLAIT_TENSOR ? pl_tensor_float(&output->tensor, 0) : 0;
}

static plait_status gather_outputs(pass *p) {
    pl_trainer *t = p->trainer;
    const pl_objective *o = &t->objective;
    pl_value *outputs = p->outputs;
    pl_tallies batch = {0};
    for (int i = 0; i < o->terms.count; i++, outputs += PL_TERM_OUTPUTS)
        batch.of[i] =
            (pl_tally){number_in(&outputs[PL_TERM_LOSS]), number_in(&outputs[PL_TERM_COUNT]),
                       number_in(&outputs[PL_TERM_RIGHT]), number_in(&outputs[PL_TERM_JUDGED])};
    pl_add_tallies(p->tallies, &batch);
    if (p->purpose != TRAINING) return PLAIT_OK;
    if (t->resident)
        return pl_resident_end_batch(p->env, t->resident, o->trackers, outputs, &t->warnings);
    PL_TRY(pl_stage_statistics(p->env, NULL, &t->statistics.staged, o->trackers, outputs,
                               &t->warnings));
    pl_value *grad = p->outputs + pl_first_gradient(o);
    for (size_t i = 0; i < (size_t)o->trained.weight_count; i++, grad++)
        PL_TRY(i < p->grads->count ? pl_value_add(p->env, &p->grads->items[i], grad)
                                   : pl_list_insert(p->env, p->grads, i, grad));
    return PLAIT_OK;
}

/* A run that resumes draws what it would have drawn, and evaluation always draws the same. */
static uint64_t next_key(pass *p, int64_t begin) {
    pl_trainer *t = p->trainer;
    if (p->purpose != TRAINING) return (uint64_t)begin;
    const int64_t place[] = {t->optimizer.steps, t->batches_in_step++};
    return pl_hash(t->seed, place, sizeof place);
}

static plait_status run_batch(pass *p, int64_t begin, int64_t end) {
    const pl_objective *o = &p->trainer->objective;
    double samples = (double)(end - begin);
    uint64_t key = next_key(p, begin);
    const pl_value controls[PL_CONTROLS] = {
        [PL_CONTROL_TOTALS] = pl_value_of(
            (pl_tensor){PLAIT_FLOAT64, 1, p->totals, .dims = {o->terms.count}, .strides = {1}}),
        [PL_CONTROL_SAMPLES] = pl_value_of((pl_tensor){.dtype = PLAIT_FLOAT64, .data = &samples}),
        [PL_CONTROL_KEY] = pl_value_of((pl_tensor){.dtype = PLAIT_INT64, .data = &key}),
    };
    for (int i = 0; i < PL_CONTROLS; i++)
        p->inputs[pl_first_control(o) + i] = &controls[i];
    pl_request request = {p->inputs, p->outputs, .outputs = p->modes, .receiver = p->receiver,
                          .stays_on_device = p->stays_on_device};
    if (p->stays_on_device) PL_TRY(pl_resident_begin_batch(p->env, p->trainer->resident));
    if (!pl_take_batch(p->env, o->feeds, p->samples, begin, end, p->arrays) &&
        !pl_session_serve(p->env, p->session, &request))
        gather_outputs(p);
    for (int i = 0; i < o->feeds.count; i++)
        pl_value_release(&p->arrays[i]);
    for (int i = 0; i < p->output_count; i++)
        pl_value_release(&p->outputs[i]);
    return pl_status(p->env);
}

/* A pass */

static plait_status keep_on_device(pass *p) {
    const pl_objective *o = &p->trainer->objective;
    p->stays_on_device = pl_alloc_zeroed(p->env, (size_t)p->output_count, sizeof(bool));
    if (!p->stays_on_device) return pl_status(p->env);
    bool *tracked = &p->stays_on_device[(size_t)o->terms.count * PL_TERM_OUTPUTS];
    for (int i = 0; i < o->trackers.count; i++, tracked += PL_TRACKER_OUTPUTS)
        tracked[PL_TRACKER_MEAN] = tracked[PL_TRACKER_VARIANCE] = true;
    for (int i = 0; i < o->trained.weight_count; i++)
        p->modes[pl_first_gradient(o) + i] =
            (plait_output){PLAIT_OUTPUT_BIND, &p->trainer->resident->grads.tensors.items[i]};
    return PLAIT_OK;
}

static plait_status set_up(pass *p) {
    pl_trainer *t = p->trainer;
    const pl_objective *o = &t->objective;
    p->session = p->purpose == EVALUATING ? pl_trainer_measuring_session(p->env, t) : t->training;
    if (!p->session) return pl_status(p->env);
    const pl_graph *graph = pl_session_model(p->session)->graph;
    p->output_count = pl_graph_output_count(graph);
    p->inputs = pl_alloc(p->env, (size_t)graph->input_count, sizeof(const pl_value *));
    p->arrays = pl_alloc_zeroed(p->env, (size_t)o->feeds.count, sizeof *p->arrays);
    p->outputs = pl_alloc_zeroed(p->env, (size_t)p->output_count, sizeof *p->outputs);
    p->modes = pl_alloc_zeroed(p->env, (size_t)p->output_count, sizeof *p->modes);
    if (!p->inputs || !p->arrays || !p->outputs || !p->modes) return pl_status(p->env);

    for (int i = 0; i < o->feeds.count; i++)
        p->inputs[o->feeds.items[i].input] = &p->arrays[i];
    const pl_value *weights = t->resident ? &t->resident->weights.tensors : &t->optimizer.weights;
    const pl_value *statistics =
        t->resident ? &t->resident->current.tensors : &t->statistics.current;
    const pl_value **state = p->inputs + o->first_weight;
    for (int i = 0; i < o->trained.weight_count; i++)
        *state++ = &weights->items[i];
    for (int i = 0; i < o->trained.statistic_count; i++)
        *state++ = &statistics->items[i];
    for (int i = 0; i < p->output_count; i++) {
        bool is_count =
            i / PL_TERM_OUTPUTS < o->terms.count && i % PL_TERM_OUTPUTS == PL_TERM_COUNT;
        p->modes[i].mode =
            p->purpose != COUNTING || is_count ? PLAIT_OUTPUT_NEW : PLAIT_OUTPUT_SKIP;
    }
    return t->resident && p->purpose == TRAINING ? keep_on_device(p) : PLAIT_OK;
}

int64_t pl_size_of_runs(const pl_trainer *trainer, int64_t batch_size) {
    return trainer->objective.fixed_batch ? trainer->objective.fixed_batch : batch_size;
}

static plait_status run_pass(pass *p, int64_t batch_size) {
    int64_t count = p->samples->count, size = pl_size_of_runs(p->trainer, batch_size);
    if (p->trainer->objective.fixed_batch && count % size != 0)
        return pl_fail(p->env, PLAIT_INVALID_DATA,
                       "the model takes exactly %" PRId64 " samples at a time, which does not "
                       "divide a batch of %" PRId64 "; fixing the model can free that size",
                       size, count);
    set_up(p);
    for (int64_t begin = 0, end; begin < count && !pl_failed(p->env); begin = end) {
        end = begin + pl_min(size, count - begin);
        run_batch(p, begin, end);
    }
    pl_free(p->inputs);
    pl_free(p->arrays);
    pl_free(p->outputs);
    pl_free(p->modes);
    pl_free(p->stays_on_device);
    return pl_status(p->env);
}

plait_status pl_evaluate_samples(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                 int64_t batch_size, pl_tallies *tallies) {
    return run_pass(&(pass){env, trainer, samples, EVALUATING, tallies}, batch_size);
}

plait_status pl_count_targets(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                              int64_t batch_size, pl_tallies *tallies) {
    return run_pass(&(pass){env, trainer, samples, COUNTING, tallies}, batch_size);
}

/* Batch statistics join the samples of a batch, and so may a loss that is the user's. */
static bool may_join_samples(const pl_objective *o) {
    for (int i = 0; i < o->terms.count; i++)
        if (o->terms.items[i].loss == PLAIT_LOSS_OWN || o->terms.items[i].loss == PLAIT_LOSS_MODEL)
            return true;
    return o->trackers.count > 0;
}

plait_status pl_accumulate_gradients(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                     int64_t batch_size, const pl_tallies *totals,
                                     pl_tallies *tallies, pl_value *grads) {
    const pl_objective *o = &trainer->objective;
    int64_t size = pl_size_of_runs(trainer, batch_size);
    if (size < pl_min(batch_size, samples->count) && may_join_samples(o))
        PL_TRY(pl_warn(env, &trainer->warnings,
                       "the model takes %" PRId64 " samples at a time, so batch statistics and "
                       "losses across samples see only that many of a larger batch",
                       size));
    pl_tallies counted = {0};
    if (!totals && samples->count > size)
        PL_TRY(pl_count_targets(env, trainer, samples, batch_size, &counted));
    pass p = {env, trainer, samples, TRAINING, tallies, grads};
    for (int i = 0; i < o->terms.count; i++)
        p.totals[i] = (totals ? totals : &counted)->of[i].count;
    return run_pass(&p, batch_size);
}

plait_status pl_stream_gradients(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                 pl_receiver *receiver, pl_tallies *tallies, pl_value *grads) {
    return run_pass(&(pass){env, trainer, samples, TRAINING, tallies, grads, receiver},
                    samples->count);
}
