#include "train/update.h"

#include "base/memory.h"
#include "base/value_ops.h"
#include "kernels/optimizer.h"

#include <math.h>

enum { BLOCK_ELEMENTS = 16384 };

typedef struct pl_weight_slice {
    size_t tensor;
    int64_t start, count;
    double sum_of_squares;
} pl_weight_slice;

/* Setting up */

plait_trainer_options pl_optimizer_defaults(plait_optimizer optimizer) {
    return (plait_trainer_options){.optimizer = optimizer,
                                   .learning_rate = 1e-3,
                                   .weight_decay = optimizer == PLAIT_ADAMW ? 1e-2 : 0,
                                   .beta1 = 0.9,
                                   .beta2 = 0.999,
                                   .epsilon = 1e-8,
                                   .zero_is_zero = true};
}

/* Replaces a plain 0 by `fallback` and PLAIT_ZERO by 0, and checks that the setting is at least 0
 * and under `limit`. */
static void settle(pl_env *env, const char *name, double *setting, double fallback, double limit) {
    if (*setting == 0) *setting = signbit(*setting) ? 0 : fallback;
    if (!(*setting >= 0 && *setting < limit))
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "%s cannot be %g", name, *setting);
}

static plait_status settle_all(pl_env *env, plait_trainer_options *s) {
    bool is_adamw = s->optimizer == PLAIT_ADAMW;
    if (!is_adamw && s->optimizer != PLAIT_SGD)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is no optimiser %d", (int)s->optimizer);
    if (is_adamw && s->momentum != 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "momentum is a setting of SGD, not of AdamW");
    const plait_trainer_options for_zero =
        s->zero_is_zero ? (plait_trainer_options){0} : pl_optimizer_defaults(s->optimizer);
    settle(env, "the learning rate", &s->learning_rate, for_zero.learning_rate, INFINITY);
    settle(env, "the weight decay", &s->weight_decay, for_zero.weight_decay, INFINITY);
    settle(env, "the momentum", &s->momentum, for_zero.momentum, INFINITY);
    settle(env, "beta1", &s->beta1, for_zero.beta1, 1);
    settle(env, "beta2", &s->beta2, for_zero.beta2, 1);
    settle(env, "epsilon", &s->epsilon, for_zero.epsilon, INFINITY);
    settle(env, "the clipping norm", &s->clip_norm, for_zero.clip_norm, INFINITY);
    return pl_status(env);
}

static plait_status make_moment(pl_env *env, const pl_value *weights, pl_value *moment) {
    PL_TRY(pl_value_copy(env, moment, weights));
    return pl_value_fill(env, moment, 0);
}

static plait_status cut_into_blocks(pl_env *env, pl_optimizer *o) {
    size_t capacity = 0;
    for (size_t i = 0; i < o->weights.count; i++) {
        int64_t count = pl_tensor_count(&o->weights.items[i].tensor);
        for (int64_t start = 0; start < count; start += BLOCK_ELEMENTS) {
            PL_TRY(pl_reserve(env, &o->blocks, &capacity, (size_t)o->block_count + 1,
                              sizeof *o->blocks));
            o->blocks[o->block_count++] =
                (pl_weight_slice){i, start, pl_min(BLOCK_ELEMENTS, count - start)};
        }
    }
    return PLAIT_OK;
}

plait_status pl_optimizer_start(pl_env *env, pl_optimizer *optimizer,
                                const plait_trainer_options *settings, const double *own_rates) {
    optimizer->settings = *settings;
    PL_TRY(settle_all(env, &optimizer->settings));
    optimizer->rate = optimizer->settings.learning_rate;
    optimizer->last_rate = NAN;
    optimizer->own_rates = own_rates;
    if (!(optimizer->kernels = pl_kernels_select(env))) return pl_status(env);
    if (settings->optimizer == PLAIT_ADAMW || settings->momentum > 0)
        PL_TRY(make_moment(env, &optimizer->weights, &optimizer->first));
    if (settings->optimizer == PLAIT_ADAMW)
        PL_TRY(make_moment(env, &optimizer->weights, &optimizer->second));
    return cut_into_blocks(env, optimizer);
}

void pl_optimizer_free(pl_optimizer *optimizer) {
    pl_value_release(&optimizer->weights);
    pl_value_release(&optimizer->first);
    pl_value_release(&optimizer->second);
    pl_free(optimizer->blocks);
}

/* Rates */

plait_status pl_optimizer_set_rate(pl_env *env, pl_optimizer *optimizer, double rate) {
    settle(env, "the learning rate", &rate, 0, INFINITY);
    if (!pl_failed(env)) optimizer->rate = rate;
    return pl_status(env);
}

/* A first rate of 0 gives no proportion to keep, so the weights' own rates then stay. */
static double rate_of(const pl_optimizer *o, size_t weight) {
    double own = o->own_rates[weight], first = o->settings.learning_rate;
    if (isnan(own)) return o->rate;
    return first > 0 ? own * (o->rate / first) : own;
}

/* Stepping */

typedef struct pass {
    pl_optimizer *optimizer;
    const pl_value *tensors;
    pl_step_factors factors; /* But for the rate. */
    double pace;
} pass;

static void *elements_of(const pl_value *tensors, const pl_weight_slice *block) {
    if (tensors->count == 0) return NULL;
    const pl_tensor *tensor = &tensors->items[block->tensor].tensor;
    return (char *)tensor->data + (size_t)block->start * pl_dtype_size(tensor->dtype);
}

static const pl_optimizer_steps *steps_for(const pl_optimizer *o, const pl_weight_slice *block) {
    bool is_wide = o->weights.items[block->tensor].tensor.dtype == PLAIT_FLOAT64;
    return is_wide ? &o->kernels->optimizer->f64 : &o->kernels->optimizer->f32;
}

static void sum_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    for (pl_weight_slice *block = p->optimizer->blocks + begin; begin < end; begin++, block++)
        block->sum_of_squares = steps_for(p->optimizer, block)
                                    ->sum_of_squares(elements_of(p->tensors, block), block->count);
}

static void step_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    const pl_optimizer *o = p->optimizer;
    for (const pl_weight_slice *block = o->blocks + begin; begin < end; begin++, block++) {
        const pl_optimizer_steps *steps = steps_for(o, block);
        pl_step_operands operands = {elements_of(&o->weights, block), elements_of(&o->first, block),
                                     elements_of(&o->second, block), elements_of(p->tensors, block),
                                     block->count};
        pl_step_factors factors = p->factors;
        factors.rate = p->pace * rate_of(o, block->tensor);
        (o->settings.optimizer == PLAIT_SGD ? steps->sgd : steps->adamw)(&factors, operands);
    }
}

static void for_all_blocks(pl_threads *threads, pl_range_function *work, pass *p) {
    int64_t count = p->optimizer->block_count, elements = 0;
    for (int64_t i = 0; i < count; i++)
        elements += p->optimizer->blocks[i].count;
    if (count > 0) pl_parallel(threads, count, (double)elements / (double)count, work, p);
}

double pl_optimizer_norm(pl_optimizer *optimizer, pl_threads *threads, const pl_value *tensors) {
    for_all_blocks(threads, sum_blocks, &(pass){optimizer, tensors});
    double sum = 0;
    for (int64_t i = 0; i < optimizer->block_count; i++)
        sum += optimizer->blocks[i].sum_of_squares;
    return sqrt(sum);
}

static plait_status refuse_gradients(pl_env *env, const pl_optimizer *o) {
    int64_t i = 0;
    while (i < o->block_count - 1 && isfinite(o->blocks[i].sum_of_squares))
        i++;
    return pl_fail(env, PLAIT_INVALID_DATA, "the gradient of '%s' is NaN or infinite",
                   o->weights.keys[o->blocks[i].tensor].text.data);
}

plait_status pl_optimizer_step(pl_env *env, pl_optimizer *optimizer, pl_threads *threads,
                               const pl_value *grads, double pace) {
    const double clip_epsilon = 1e-6;
    const plait_trainer_options *s = &optimizer->settings;
    double norm = pl_optimizer_norm(optimizer, threads, grads);
    if (!isfinite(norm)) return refuse_gradients(env, optimizer);
    double steps = (double)++optimizer->steps;
    pl_step_factors factors = {
        .grad_scale = s->clip_norm > 0 ? fmin(1, s->clip_norm / (norm + clip_epsilon)) : 1,
        .weight_decay = s->weight_decay,
        .first_decay = s->optimizer == PLAIT_SGD ? s->momentum : s->beta1,
        .second_decay = s->beta2,
        .epsilon = s->epsilon,
        .first_bias = 1 - pow(s->beta1, steps),
        .second_bias = 1 - pow(s->beta2, steps),
    };
    for_all_blocks(threads, step_blocks, &(pass){optimizer, grads, factors, pace});
    optimizer->last_rate = pace * optimizer->rate;
    return PLAIT_OK;
}
