/* Adding to the sequence: the caller's tokens, and those that are chosen. */
#include "base/memory.h"
#include "generate/generator.h"
#include "generate/source.h"

#include <inttypes.h>
#include <string.h>

/* How many tokens a start makes room for, if it is not told, and at most. */
enum { USUAL_REPLY = 512, LONGEST_RESERVED = 4096 };

static void truncate_to(pl_generator *g, size_t length) {
    if (length == g->length) return;
    g->length = length;
    g->has_logits = false;
    pl_past_rewind(&g->past, (int64_t)length);
}

void pl_generator_reset(pl_generator *g) {
    truncate_to(g, 0);
    g->has_source = false;
    g->left = 0;
}

static plait_status check_ids(pl_env *env, const pl_generator *g, pl_tokens ids) {
    if (ids.count > 0 && !ids.items)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the ids are NULL, but their count is not 0");
    int64_t known = pl_max(g->vocabulary, g->stages[PL_DECODER].signature.embeddings);
    for (size_t i = 0; i < ids.count; i++)
        if (ids.items[i] < 0 || ids.items[i] >= known)
            return pl_fail(env, PLAIT_INVALID_DATA,
                           "token %zu has the id %" PRId64 ", but ids go from 0 to %" PRId64, i,
                           ids.items[i], known - 1);
    return PLAIT_OK;
}

/* Puts `ids` after the first `kept` tokens, or on failure changes nothing. They may be the
 * generator's own, from plait_generator_tokens(). */
static plait_status splice(pl_env *env, pl_generator *g, size_t kept, pl_tokens ids) {
    if (ids.count == 0) {
        truncate_to(g, kept);
        return PLAIT_OK;
    }
    PL_TRY(check_ids(env, g, ids));
    PL_TRY(pl_generator_check_length(env, g, kept + ids.count));
    size_t offset = ((uintptr_t)ids.items - (uintptr_t)g->tokens) / sizeof *g->tokens;
    bool is_own = offset < g->room;
    PL_TRY(pl_reserve(env, &g->tokens, &g->room, kept + ids.count + 1, sizeof *g->tokens));
    truncate_to(g, kept);
    memmove(g->tokens + kept, is_own ? g->tokens + offset : ids.items,
            ids.count * sizeof *ids.items);
    g->length += ids.count;
    g->has_logits = false;
    return PLAIT_OK;
}

static plait_status append_token(pl_env *env, pl_generator *g, int64_t token) {
    return splice(env, g, g->length, (pl_tokens){&token, 1});
}

static plait_status replace(pl_env *env, pl_generator *g, pl_tokens ids) {
    PL_TRY(check_ids(env, g, ids));
    size_t same = 0;
    while (same < ids.count && same < g->length && ids.items[same] == g->tokens[same])
        same++;
    return splice(env, g, same, (pl_tokens){same ? ids.items + same : ids.items, ids.count - same});
}

static plait_status find_logits(pl_env *env, pl_generator *g) {
    if (!g->has_logits) PL_TRY(pl_generator_advance(env, g, 1, g->logits));
    g->has_logits = true;
    return PLAIT_OK;
}

/* Encoders */

static plait_status append_language(pl_env *env, pl_generator *g) {
    pl_tokens languages = g->config.languages;
    PL_TRY(check_ids(env, g, languages));
    PL_TRY(find_logits(env, g));
    int64_t best = languages.items[0];
    for (size_t i = 1; i < languages.count; i++)
        if (pl_max(best, languages.items[i]) < g->vocabulary &&
            g->logits[languages.items[i]] > g->logits[best])
            best = languages.items[i];
    return append_token(env, g, best);
}

/* As in transformers, a prompt that lacks the decoder's start token gets it. */
static plait_status open_sequence(pl_env *env, pl_generator *g, pl_tokens prompt) {
    pl_tokens opening = g->config.opening;
    if (prompt.count == 0 && opening.count == 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "no configuration gives decoder_start_token_id, so give the encoder's input "
                       "as the source, and the decoder's first tokens as the ids");
    size_t count = prompt.count > 0 ? (size_t)pl_min((int64_t)opening.count, 1) : opening.count;
    for (size_t i = 0; i < prompt.count && count > 0; i++)
        if (prompt.items[i] == opening.items[0]) count = 0;
    for (size_t i = 0; i < count; i++)
        PL_TRY(i > 0 && opening.items[i] == PL_ANY_LANGUAGE && g->config.languages.count > 0
                   ? append_language(env, g)
                   : append_token(env, g, opening.items[i]));
    return splice(env, g, g->length, prompt);
}

static plait_status begin_with_source(pl_env *env, pl_generator *g, const pl_value *source,
                                      pl_tokens prompt) {
    if (!pl_main_source(g->stages))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the model has no encoder to read a source");
    PL_TRY(check_ids(env, g, prompt));
    pl_generator_reset(g);
    if (pl_encode(env, g->stages, source) || open_sequence(env, g, prompt)) pl_generator_reset(g);
    g->has_source = !pl_failed(env);
    return pl_status(env);
}

static plait_status require_source(pl_env *env, const pl_generator *g) {
    const pl_model_feed *feed = pl_main_source(g->stages);
    if (!feed || g->has_source) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the model needs a source for its input '%s'",
                   feed->name);
}

static plait_status begin_with_source_ids(pl_env *env, pl_generator *g, pl_tokens ids) {
    if (!ids.items) return check_ids(env, g, ids);
    pl_tensor tensor;
    PL_TRY(pl_tensor_describe(env, PLAIT_INT64, 1, (int64_t[]){(int64_t)ids.count}, &tensor));
    tensor.data = (void *)ids.items;
    pl_value source = pl_value_of(tensor);
    return begin_with_source(env, g, &source, (pl_tokens){0});
}

/* Generating */

static plait_status take_ids(pl_env *env, pl_generator *g, pl_tokens ids,
                             const plait_generate_options *options) {
    if (options->source) return begin_with_source(env, g, options->source, ids);
    const pl_model_feed *source = pl_main_source(g->stages);
    if (source && pl_dtype_is_integer(source->shape.dtype) && ids.count > 0)
        return begin_with_source_ids(env, g, ids);
    PL_TRY(require_source(env, g));
    if (ids.count == 0 && (options->replace || g->length == 0))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "there must be at least one token to go on from");
    return options->replace ? replace(env, g, ids) : splice(env, g, g->length, ids);
}

static plait_status keep_stop_tokens(pl_env *env, pl_generator *g,
                                     const plait_generate_options *options) {
    pl_tokens stop = {options->stop_tokens, options->stop_token_count};
    if (!stop.items && stop.count > 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the stop tokens are NULL, but their count is not 0");
    if (!stop.items) stop = g->config.stop;
    PL_TRY(pl_reserve(env, &g->stop, &g->stop_room, stop.count, sizeof *g->stop));
    for (g->stop_count = 0; g->stop_count < stop.count; g->stop_count++)
        g->stop[g->stop_count] = stop.items[g->stop_count];
    return PLAIT_OK;
}

plait_status pl_generator_start(pl_env *env, pl_generator *g, pl_tokens ids,
                                const plait_generate_options *options) {
    g->left = g->given = 0;
    int64_t most = options->max_tokens;
    if (most < 0) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "max_tokens cannot be negative");
    PL_TRY(pl_sampler_configure(env, &g->sampler, options));
    PL_TRY(keep_stop_tokens(env, g, options));
    size_t before = g->length;
    PL_TRY(take_ids(env, g, ids, options));
    int64_t reply = most > 0 ? pl_min(most, LONGEST_RESERVED) : USUAL_REPLY;
    if (pl_generator_reserve(env, g, (int64_t)g->length + reply) == PLAIT_OK)
        g->left = most > 0 ? most : INT64_MAX;
    else if (!options->replace && !g->has_source)
        truncate_to(g, before);
    return pl_status(env);
}

plait_status pl_generator_next(pl_env *env, pl_generator *g, int64_t *out_token) {
    *out_token = PLAIT_NO_TOKEN;
    if (g->left == 0) return PLAIT_OK;
    PL_TRY(find_logits(env, g));
    PL_TRY(pl_reserve(env, &g->tokens, &g->room, g->length + 1, sizeof *g->tokens));
    g->has_logits = false;
    pl_suppress(&g->sampler, g->logits, g->config.suppressed);
    if (g->given == 0) pl_suppress(&g->sampler, g->logits, g->config.suppressed_first);
    PL_TRY(pl_sample(env, &g->sampler, g->logits, (pl_tokens){g->tokens, g->length}, out_token));
    g->tokens[g->length++] = *out_token;
    g->given++;
    g->left--;
    for (size_t i = 0; i < g->stop_count; i++)
        if (g->stop[i] == *out_token) g->left = 0;
    return PLAIT_OK;
}

plait_status pl_generator_logits(pl_env *env, pl_generator *g, pl_tokens ids, float *out_logits) {
    PL_TRY(require_source(env, g));
    if (ids.count == 0) return PLAIT_OK;
    size_t before = g->length, width = (size_t)g->vocabulary;
    PL_TRY(splice(env, g, before, ids));
    if (pl_generator_advance(env, g, (int64_t)ids.count, out_logits)) {
        truncate_to(g, before);
        return pl_status(env);
    }
    memcpy(g->logits, out_logits + (ids.count - 1) * width, width * sizeof *out_logits);
    g->has_logits = true;
    return PLAIT_OK;
}
