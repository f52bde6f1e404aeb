#include "train/update.h"

#include "base/memory.h"
#include "base/value_ops.h"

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

pl_step_factors pl_optimizer_factors(const pl_optimizer *optimizer, size_t index, double norm,
                                     double pace) {
    const double clip_epsilon = 1e-6;
    const plait_trainer_options *s = &optimizer->settings;
    double rate = pace * rate_of(optimizer, index), steps = (double)optimizer->steps + 1;
    return (pl_step_factors){
        .grad_scale = s->clip_norm > 0 ? fmin(1, s->clip_norm / (norm + clip_epsilon)) : 1,
        .rate = rate,
        .weight_decay = s->weight_decay,
        .momentum = s->momentum,
        .weight_kept = 1 - rate * s->weight_decay,
        .mean_share = 1 - s->beta1,
        .square_share = 1 - s->beta2,
        .square_kept = s->beta2,
        .epsilon = s->epsilon,
        .unbiased_rate = rate / (1 - pow(s->beta1, steps)),
        .unbias_root = 1 / sqrt(1 - pow(s->beta2, steps)),
    };
}

void pl_optimizer_end_step(pl_optimizer *optimizer, double pace) {
    optimizer->steps++;
    optimizer->last_rate = pace * optimizer->rate;
}

/* Work on a run of the optimiser's blocks, with tensors that match the weights. */
typedef struct pass {
    pl_optimizer *optimizer;
    pl_threads *threads;
    pl_weight_slice *blocks;
    int64_t block_count;
    const pl_value *tensors; /* From that of weight number `first` on. */
    size_t first;
    double norm, pace;
} pass;

/* NULL if there is no such tensor. */
static void *elements_of(const pl_value *value, const pl_weight_slice *block) {
    if (!value || value->kind != PLAIT_TENSOR) return NULL;
    return (char *)value->tensor.data + (size_t)block->start * pl_dtype_size(value->tensor.dtype);
}

static void *state_of(const pl_value *tensors, const pl_weight_slice *block) {
    return elements_of(tensors->count > 0 ? &tensors->items[block->tensor] : NULL, block);
}

static const void *operand_of(const pass *p, const pl_weight_slice *block) {
    return elements_of(&p->tensors[block->tensor - p->first], block);
}

static const pl_optimizer_steps *steps_for(const pl_optimizer *o, const pl_weight_slice *block) {
    bool is_wide = o->weights.items[block->tensor].tensor.dtype == PLAIT_FLOAT64;
    return is_wide ? &o->kernels->optimizer->f64 : &o->kernels->optimizer->f32;
}

static void sum_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    for (pl_weight_slice *block = p->blocks + begin; begin < end; begin++, block++) {
        const void *elements = operand_of(p, block);
        block->sum_of_squares =
            elements ? steps_for(p->optimizer, block)->sum_of_squares(elements, block->count) : 0;
    }
}

static void step_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    const pl_optimizer *o = p->optimizer;
    for (const pl_weight_slice *block = p->blocks + begin; begin < end; begin++, block++) {
        const void *grads = operand_of(p, block);
        if (!grads) continue;
        const pl_optimizer_steps *steps = steps_for(o, block);
        pl_step_operands operands = {state_of(&o->weights, block), state_of(&o->first, block),
                                     state_of(&o->second, block), grads, block->count};
        pl_step_factors factors = pl_optimizer_factors(o, block->tensor, p->norm, p->pace);
        (o->settings.optimizer == PLAIT_SGD ? steps->sgd : steps->adamw)(&factors, operands);
    }
}

static void for_all_blocks(pl_range_function *work, pass *p) {
    int64_t count = p->block_count, elements = 0;
    for (int64_t i = 0; i < count; i++)
        elements += p->blocks[i].count;
    if (count > 0) pl_parallel(p->threads, count, (double)elements / (double)count, work, p);
}

static double norm_of(pass *p) {
    for_all_blocks(sum_blocks, p);
    double sum = 0;
    for (int64_t i = 0; i < p->block_count; i++)
        sum += p->blocks[i].sum_of_squares;
    return sqrt(sum);
}

double pl_optimizer_norm(pl_optimizer *optimizer, pl_threads *threads, const pl_value *tensors) {
    return norm_of(
        &(pass){optimizer, threads, optimizer->blocks, optimizer->block_count, tensors->items});
}

static plait_status measure_gradients(pl_env *env, pass *p) {
    p->norm = norm_of(p);
    if (isfinite(p->norm)) return PLAIT_OK;
    int64_t i = 0;
    while (i < p->block_count - 1 && isfinite(p->blocks[i].sum_of_squares))
        i++;
    return pl_fail(env, PLAIT_INVALID_DATA, "the gradient of '%s' is NaN or infinite",
                   p->optimizer->weights.keys[p->blocks[i].tensor].text.data);
}

plait_status pl_optimizer_check(pl_env *env, pl_optimizer *optimizer, pl_threads *threads,
                                const pl_value *grads, double *out_norm) {
    pass p = {optimizer, threads, optimizer->blocks, optimizer->block_count, grads->items};
    measure_gradients(env, &p);
    *out_norm = p.norm;
    return pl_status(env);
}

static plait_status move_blocks(pl_env *env, pass *p) {
    PL_TRY(measure_gradients(env, p));
    for_all_blocks(step_blocks, p);
    return PLAIT_OK;
}

plait_status pl_optimizer_step(pl_env *env, pl_optimizer *optimizer, pl_threads *threads,
                               const pl_value *grads, double pace) {
    PL_TRY(move_blocks(env, &(pass){optimizer, threads, optimizer->blocks, optimizer->block_count,
                                    grads->items, .pace = pace}));
    pl_optimizer_end_step(optimizer, pace);
    return PLAIT_OK;
}

/* The first block of weight number `index`, or of a later one. */
static pl_weight_slice *first_block_of(const pl_optimizer *o, size_t index) {
    int64_t low = 0, high = o->block_count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (o->blocks[middle].tensor < index)
            low = middle + 1;
        else
            high = middle;
    }
    return o->blocks + low;
}

plait_status pl_optimizer_move(pl_env *env, pl_optimizer *optimizer, pl_threads *threads,
                               size_t index, const pl_tensor *grad, double pace) {
    pl_weight_slice *blocks = first_block_of(optimizer, index);
    pl_value value = pl_value_of(*grad);
    return move_blocks(env, &(pass){optimizer, threads, blocks,
                                    first_block_of(optimizer, index + 1) - blocks, &value, index,
                                    .pace = pace});
}
