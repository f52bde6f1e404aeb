#include "base/memory.h"
#include "generate/generator.h"
#include "generate/source.h"

#include <inttypes.h>
#include <math.h>

enum { DEFAULT_CHUNK = 512, TRIAL_LENGTH = 4 };

static plait_status compile_stages(pl_env *env, pl_generator *g, const pl_parts *parts,
                                   const pl_session_options *options) {
    for (pl_part part = 0; part < PL_PART_COUNT; part++) {
        const pl_model *model = parts->models[part];
        if (!model) continue;
        if (pl_stage_compile(env, &g->arena, parts, part, options, &g->stages[part]))
            return model->info.path ? pl_error_prefix(env, "%s", model->info.path) : pl_status(env);
        for (pl_part earlier = 0; earlier < part; earlier++)
            pl_stage_order(&g->stages[earlier], earlier, &g->stages[part]);
    }
    g->vocabulary = g->stages[PL_DECODER].signature.vocabulary;
    const pl_stage *starter = &g->stages[PL_STARTER];
    if (starter->session && starter->signature.vocabulary != g->vocabulary)
        return pl_fail(env, PLAIT_INVALID_MODEL,
                       "the decoder has %" PRId64 " logits with a past, and %" PRId64 " without",
                       g->vocabulary, starter->signature.vocabulary);
    return PLAIT_OK;
}

static void find_reach(pl_generator *g, int64_t max_length) {
    const pl_stage *starter = &g->stages[PL_STARTER];
    g->reach = g->stages[PL_DECODER].reach;
    if (starter->session) {
        g->reach.starts_with_many = starter->reach.starts_with_many;
        pl_reach_bound(&g->reach, starter->reach.limit, "%s", starter->reach.reason.text);
    }
    if (g->reach.turn == 0) g->reach.turn = pl_clamp(g->config.turn, 0, PL_MOST_POSITIONS);
    pl_reach_bound(&g->reach, g->config.limit, "that is the configuration's %s",
                   g->config.limit_key);
    pl_reach_bound(&g->reach, max_length, "that is the generator's max_length");
}

/* The logits after a fixed sequence, whose first token is run alone. */
static plait_status try_sequence(pl_env *env, pl_generator *g, bool in_one_run, float *out_logits) {
    PL_TRY(pl_generator_reserve(env, g, TRIAL_LENGTH));
    for (int64_t i = 0; i < TRIAL_LENGTH; i++)
        g->tokens[i] = g->vocabulary * (i + 1) / (TRIAL_LENGTH + 1);
    g->reach.goes_on_with_many = in_one_run;
    g->length = 1;
    if (pl_generator_advance(env, g, 1, out_logits) == PLAIT_OK) {
        g->length = TRIAL_LENGTH;
        pl_generator_advance(env, g, 1, out_logits);
    }
    pl_generator_reset(g);
    g->computed = 0;
    return pl_status(env);
}

static bool are_close(const float *a, const float *b, int64_t count) {
    float largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(a[i]));
    for (int64_t i = 0; i < count; i++)
        if (!(fabsf(a[i] - b[i]) <= 1e-4f * largest)) return false;
    return true;
}

/* A decoder that is only ever run after a starter was often traced on one token, and then has no
 * causal mask, whatever its shapes allow. It gets several tokens only if that changes nothing. */
static plait_status confirm_chunks(pl_env *env, pl_generator *g) {
    if (!g->stages[PL_STARTER].session || !g->reach.goes_on_with_many) return PLAIT_OK;
    bool is_confirmed = false;
    if (!pl_main_source(g->stages) && g->reach.limit >= TRIAL_LENGTH) {
        float *together = pl_alloc(env, (size_t)g->vocabulary, sizeof *together);
        is_confirmed = together && !try_sequence(env, g, false, g->logits) &&
                       !try_sequence(env, g, true, together) &&
                       are_close(g->logits, together, g->vocabulary);
        pl_free(together);
    }
    g->reach.goes_on_with_many = is_confirmed;
    return pl_error_recover(env);
}

static plait_status set_up(pl_env *env, pl_generator *g, const pl_parts *parts,
                           const plait_generator_options *options,
                           const pl_session_options *session_options) {
    g->config = parts->config;
    g->chunk = options->chunk > 0 ? pl_min(options->chunk, PL_MOST_POSITIONS) : DEFAULT_CHUNK;
    PL_TRY(compile_stages(env, g, parts, session_options));
    PL_TRY(pl_past_init(env, &g->arena, g->stages, &g->past));
    PL_TRY(pl_sampler_init(env, &g->arena, g->vocabulary, &g->sampler));
    if (!(g->logits = pl_arena_alloc(env, &g->arena, (size_t)g->vocabulary, sizeof(float))))
        return pl_status(env);
    find_reach(g, options->max_length);
    PL_TRY(pl_generator_reserve(env, g, options->max_length));
    return confirm_chunks(env, g);
}

plait_status pl_generator_create(pl_env *env, const char *path, const pl_model *decoder,
                                 const plait_generator_options *options,
                                 const pl_session_options *session_options,
                                 pl_generator **out_generator) {
    *out_generator = NULL;
    if (options->chunk < 0 || options->max_length < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "%s cannot be negative",
                       options->chunk < 0 ? "chunk" : "max_length");
    pl_generator *g = pl_alloc_zeroed(env, 1, sizeof *g);
    if (!g) return pl_status(env);
    g->context = env->context;
    g->interrupt = options->interrupt;
    pl_parts parts;
    if (pl_parts_find(env, &g->arena, path, decoder, &parts) == PLAIT_OK)
        set_up(env, g, &parts, options, session_options);
    pl_parts_release(&parts);
    if (pl_failed(env))
        pl_generator_destroy(g);
    else
        *out_generator = g;
    return pl_status(env);
}

void pl_generator_destroy(pl_generator *g) {
    if (!g) return;
    pl_past_free(&g->past);
    for (int i = 0; i < PL_PART_COUNT; i++)
        pl_stage_free(&g->stages[i]);
    pl_arena_free(&g->arena);
    pl_free(g->tokens);
    pl_free(g->stop);
    pl_free(g);
}
