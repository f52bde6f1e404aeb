#include "plait/generate.h"

#include "api/boundary.h"
#include "api/session.h"
#include "generate/generator.h"

/* Starts a call that allocates from the generator's context, and obeys its interrupt. */
static void begin_with_generator(pl_env *env, const pl_generator *generator) {
    pl_env_init(env, generator->context);
    pl_env_watch(env, &generator->interrupt);
}

static plait_status create(pl_env *env, const char *path, const pl_model *decoder,
                           const plait_generator_options *given, pl_generator **out_generator) {
    *out_generator = NULL;
    plait_generator_options options;
    plait_session_options session;
    pl_session_options inner;
    PL_TRY(pl_read_options(env, given, &options, sizeof options));
    PL_TRY(pl_read_session_options(env, options.session, &session, &inner));
    if (session.fixed_size_count > 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a generator chooses its sizes itself");
    if (session.interrupt.cancelled || session.interrupt.timeout_seconds != 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "a generator's interrupt goes in its own options, not in the session's");
    pl_env_watch(env, &options.interrupt);
    return pl_generator_create(env, path, decoder, &options, &inner, out_generator);
}

plait_status plait_generator_load(plait_context *context, const char *path,
                                  const plait_generator_options *options,
                                  plait_generator **out_generator, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    create(&env, path, NULL, options, out_generator);
    return pl_env_finish(&env, error);
}

plait_status plait_generator_create(const plait_model *decoder,
                                    const plait_generator_options *options,
                                    plait_generator **out_generator, plait_error *error) {
    pl_env env;
    const pl_model *model = pl_begin_with_model(&env, decoder);
    create(&env, NULL, model, options, out_generator);
    return pl_env_finish(&env, error);
}

void plait_generator_release(plait_generator *generator) {
    pl_generator_destroy(generator);
}

plait_status plait_generator_start(plait_generator *generator, const int64_t *ids, size_t count,
                                   const plait_generate_options *options, plait_error *error) {
    pl_env env;
    begin_with_generator(&env, generator);
    plait_generate_options read;
    if (!pl_read_options(&env, options, &read, sizeof read) && !pl_require_host(&env, read.source))
        pl_generator_start(&env, generator, (pl_tokens){ids, count}, &read);
    return pl_env_finish(&env, error);
}

plait_status plait_generator_next(plait_generator *generator, int64_t *out_token,
                                  plait_error *error) {
    pl_env env;
    begin_with_generator(&env, generator);
    pl_generator_next(&env, generator, out_token);
    return pl_env_finish(&env, error);
}

plait_status plait_generator_logits(plait_generator *generator, const int64_t *ids, size_t count,
                                    float *out_logits, plait_error *error) {
    pl_env env;
    begin_with_generator(&env, generator);
    pl_generator_logits(&env, generator, (pl_tokens){ids, count}, out_logits);
    return pl_env_finish(&env, error);
}

void plait_generator_reset(plait_generator *generator) {
    pl_generator_reset(generator);
}

const int64_t *plait_generator_tokens(const plait_generator *generator, size_t *out_count) {
    *out_count = generator->length;
    return generator->tokens;
}

const int64_t *plait_generator_stop_tokens(const plait_generator *generator, size_t *out_count) {
    *out_count = generator->config.stop.count;
    return generator->config.stop.items;
}

int64_t plait_generator_vocabulary(const plait_generator *generator) {
    return generator->vocabulary;
}

int64_t plait_generator_limit(const plait_generator *generator) {
    return generator->reach.limit < PL_MOST_POSITIONS ? generator->reach.limit : 0;
}

plait_status plait_generator_describe(const plait_generator *generator, char **out_json,
                                      plait_error *error) {
    pl_env env;
    pl_env_init(&env, generator->context);
    pl_text json = {.env = &env};
    pl_generator_describe(&json, generator);
    return pl_finish_text(&json, out_json, error);
}
