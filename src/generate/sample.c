#include "generate/sample.h"

#include "kernels/kernels.h"
#include "kernels/normalize.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

plait_status pl_sampler_init(pl_env *env, pl_arena *arena, int64_t vocabulary,
                             pl_sampler *out_sampler) {
    if (vocabulary > INT32_MAX)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "a vocabulary of %" PRId64 " is too large",
                       vocabulary);
    size_t count = (size_t)vocabulary;
    *out_sampler = (pl_sampler){(int32_t)vocabulary, pl_kernels_select(env),
                                pl_arena_alloc(env, arena, count, sizeof(int32_t)),
                                pl_arena_alloc(env, arena, count, sizeof(float)),
                                pl_arena_alloc(env, arena, count, sizeof(bool))};
    return pl_status(env);
}

static void require(pl_env *env, const char *name, double value, double most, const char *range) {
    if (!(value >= 0 && value <= most))
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "%s must be %s, not %g", name, range, value);
}

plait_status pl_sampler_configure(pl_env *env, pl_sampler *sampler,
                                  const plait_generate_options *o) {
    require(env, "temperature", o->temperature, FLT_MAX, "finite and at least 0");
    require(env, "top_k", (double)o->top_k, INFINITY, "at least 0");
    require(env, "top_p", o->top_p, 1, "from 0 to 1");
    require(env, "repetition_penalty", o->repetition_penalty, FLT_MAX, "finite and above 0");
    uint64_t seed = o->seed;
    if (!pl_failed(env) && !o->has_seed && o->temperature > 0 && !pl_os_entropy(&seed, sizeof seed))
        pl_fail_errno(env, "cannot get a random seed");
    if (pl_failed(env)) return pl_status(env);
    sampler->temperature = o->temperature;
    sampler->top_k = o->top_k;
    sampler->top_p = o->top_p;
    sampler->penalty = o->repetition_penalty;
    sampler->random = (pl_random){seed};
    return PLAIT_OK;
}

static bool is_token(const pl_sampler *sampler, int64_t id) {
    return id >= 0 && id < sampler->vocabulary;
}

void pl_suppress(const pl_sampler *sampler, float *logits, pl_tokens tokens) {
    for (size_t i = 0; i < tokens.count; i++)
        if (is_token(sampler, tokens.items[i])) logits[tokens.items[i]] = -INFINITY;
}

/* Each token is penalised once, however often it has occurred. */
static void penalise(pl_sampler *sampler, float *logits, pl_tokens sequence) {
    float penalty = (float)sampler->penalty;
    for (size_t i = 0; i < sequence.count; i++) {
        int64_t id = sequence.items[i];
        if (!is_token(sampler, id) || sampler->is_penalised[id]) continue;
        sampler->is_penalised[id] = true;
        logits[id] = logits[id] < 0 ? logits[id] * penalty : logits[id] / penalty;
    }
    memset(sampler->is_penalised, 0, (size_t)sampler->vocabulary * sizeof(bool));
}

/* The first of the greatest, or else the first NaN. */
static int32_t find_likeliest(const float *logits, int32_t count) {
    int32_t best = 0;
    float greatest = -INFINITY;
    for (int32_t i = 0; i < count; i++) {
        if (logits[i] <= greatest) continue;
        if (isnan(logits[i])) return i;
        greatest = logits[best = i];
    }
    return best;
}

/* The tokens that may still be drawn, with their probabilities. */
typedef struct field {
    int32_t *ids;
    float *chances;
    int32_t count;
} field;

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static uint32_t digit_of(float chance, int shift) {
    uint32_t bits;
    memcpy(&bits, &chance, sizeof bits);
    return bits >> shift & (DIGITS - 1);
}

/* The greatest chance such that those at least as great add up to `goal`, in number or in mass.
 * Positive floats are ordered as their bits are, so this is a radix selection, and sorts nothing.
 */
static float find_threshold(const field *f, float *scratch, double goal, bool by_mass) {
    const float *chances = f->chances;
    int32_t count = f->count;
    for (int shift = 2 * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        double totals[DIGITS] = {0};
        for (int32_t i = 0; i < count; i++)
            totals[digit_of(chances[i], shift)] += by_mass ? chances[i] : 1;
        uint32_t digit = DIGITS - 1;
        for (; digit > 0 && totals[digit] < goal; digit--)
            goal -= totals[digit];
        int32_t kept = 0;
        for (int32_t i = 0; i < count; i++)
            if (digit_of(chances[i], shift) == digit) scratch[kept++] = chances[i];
        /* Rounding left the goal beyond all of these, so the least of them is the threshold. */
        if (kept == 0) break;
        chances = scratch;
        count = kept;
    }
    float least = chances[0];
    for (int32_t i = 1; i < count; i++)
        if (chances[i] < least) least = chances[i];
    return least;
}

static void keep_from(field *f, float threshold) {
    int32_t kept = 0;
    for (int32_t i = 0; i < f->count; i++) {
        if (f->chances[i] < threshold) continue;
        f->ids[kept] = f->ids[i];
        f->chances[kept++] = f->chances[i];
    }
    f->count = kept;
}

static double mass_of(const field *f) {
    double mass = 0;
    for (int32_t i = 0; i < f->count; i++)
        mass += f->chances[i];
    return mass;
}

/* The last candidate is possible, so rounding never gives a token that is not. */
static int32_t draw(const field *f, pl_random *random) {
    double left = pl_random_uniform(random) * mass_of(f);
    int32_t i = 0;
    for (; i < f->count - 1 && left >= f->chances[i]; i++)
        left -= f->chances[i];
    return f->ids[i];
}

static int32_t sample(pl_sampler *s, float *logits, float greatest) {
    float scale = (float)fmin(1 / s->temperature, FLT_MAX);
    for (int32_t i = 0; i < s->vocabulary; i++) {
        s->scratch[i] = (logits[i] - greatest) * scale;
        s->candidates[i] = i;
    }
    s->kernels->normalize->softmax(logits, s->scratch, s->vocabulary, false);
    field f = {s->candidates, logits, s->vocabulary};
    float least = 0;
    if (s->top_k > 0 && s->top_k < f.count)
        least = find_threshold(&f, s->scratch, (double)s->top_k, false);
    keep_from(&f, fmaxf(least, FLT_MIN));
    if (s->top_p > 0 && s->top_p < 1)
        keep_from(&f, find_threshold(&f, s->scratch, fmax(s->top_p * mass_of(&f), DBL_MIN), true));
    return draw(&f, &s->random);
}

plait_status pl_sample(pl_env *env, pl_sampler *sampler, float *logits, pl_tokens sequence,
                       int64_t *out_token) {
    if (sampler->penalty > 0 && sampler->penalty != 1) penalise(sampler, logits, sequence);
    int32_t best = find_likeliest(logits, sampler->vocabulary);
    if (!isfinite(logits[best]))
        return pl_fail(env, PLAIT_INVALID_DATA, "the model gave token %d the logit %g", (int)best,
                       (double)logits[best]);
    *out_token = sampler->temperature > 0 ? sample(sampler, logits, logits[best]) : best;
    return PLAIT_OK;
}
