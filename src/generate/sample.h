/* Choosing a token from its logits, as transformers does, in time linear in the vocabulary. */
#ifndef PL_GENERATE_SAMPLE_H
#define PL_GENERATE_SAMPLE_H

#include "base/random.h"
#include "generate/config.h"
#include "plait/generate.h"

typedef struct pl_sampler {
    int32_t vocabulary;
    const struct pl_kernels *kernels;
    /* Each has an entry for every token. */
    int32_t *candidates;
    float *scratch;
    bool *is_penalised;

    double temperature, top_p, penalty;
    int64_t top_k;
    pl_random random;
} pl_sampler;

/* Makes a greedy sampler, with its arrays in `arena`. */
plait_status pl_sampler_init(pl_env *env, pl_arena *arena, int64_t vocabulary,
                             pl_sampler *out_sampler);

/* Takes the ways of sampling from `options`, or fails if one is out of its range. */
plait_status pl_sampler_configure(pl_env *env, pl_sampler *sampler,
                                  const plait_generate_options *options);

/* Makes some tokens impossible. Those outside the vocabulary are passed over. */
void pl_suppress(const pl_sampler *sampler, float *logits, pl_tokens tokens);

/* Chooses the token that is to follow `sequence`, and overwrites the logits. Fails if they hold a
 * NaN, or if the greatest is infinite. */
plait_status pl_sample(pl_env *env, pl_sampler *sampler, float *logits, pl_tokens sequence,
                       int64_t *out_token);

#endif
