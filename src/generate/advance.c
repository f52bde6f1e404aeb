/* Bringing the past up to the end of the sequence, in runs that the model can take. */
#include "base/memory.h"
#include "generate/generator.h"

#include <inttypes.h>

/* About how many tokens of a prompt run in the time of one that is alone. */
enum { PROMPT_SPEEDUP = 8 };

plait_status pl_generator_check_length(pl_env *env, const pl_generator *g, size_t length) {
    if (length <= (size_t)g->reach.limit) return PLAIT_OK;
    return pl_fail(env, PLAIT_LIMIT_EXCEEDED,
                   "the sequence has %zu tokens, and the model's limit is %" PRId64 ": %s", length,
                   g->reach.limit, g->reach.reason.text);
}

plait_status pl_generator_reserve(pl_env *env, pl_generator *g, int64_t length) {
    int64_t old = g->past.capacity;
    if (pl_min(length, g->reach.limit) <= old) return PLAIT_OK;
    int64_t capacity = pl_min(pl_max(length, old + old / 2), g->reach.limit);
    /* The token that is chosen at the limit is never read, but it is kept. */
    PL_TRY(pl_reserve(env, &g->tokens, &g->room, (size_t)capacity + 1, sizeof *g->tokens));
    return pl_past_reserve(env, &g->past, capacity);
}

/* Each run of a sequence that is longer than the turn has to reach past that too. */
static int64_t most_at_once(const pl_generator *g) {
    bool is_first = g->past.length == 0;
    if (g->past.count == 0) return PL_MOST_POSITIONS;
    if (is_first && !g->reach.starts_with_many) return 1;
    if (g->reach.goes_on_with_many)
        return g->has_turned ? pl_max(g->chunk, g->reach.turn + 1 - g->past.length) : g->chunk;
    return is_first ? PL_MOST_POSITIONS : 1;
}

/* Where only a first run takes several tokens, it may be quicker to read the old ones again. */
static bool is_quicker_afresh(const pl_generator *g, int64_t end) {
    int64_t unread = end - g->past.length;
    return g->reach.starts_with_many && !g->reach.goes_on_with_many && unread > PROMPT_SPEEDUP &&
           unread * PROMPT_SPEEDUP > end;
}

static plait_status run_pass(pl_env *env, pl_generator *g, pl_part part, pl_decoder_pass pass,
                             float *out_logits) {
    pl_stage *stage = &g->stages[part];
    if (pass.past > 0) PL_TRY(pl_past_foresee(env, &g->past, stage));
    PL_TRY(pl_stage_feed(env, stage, pass, g->tokens, out_logits));
    PL_TRY(pl_past_run(env, &g->past, stage, part, pass));
    g->computed += pass.count;
    return part == PL_STARTER ? pl_stage_carry(env, stage, part, &g->stages[PL_DECODER]) : PLAIT_OK;
}

plait_status pl_generator_advance(pl_env *env, pl_generator *g, int64_t rows, float *out_logits) {
    PL_TRY(pl_generator_check_length(env, g, g->length));
    int64_t end = (int64_t)g->length, first_wanted = end - rows;
    bool has_turned = g->reach.turn > 0 && end > g->reach.turn;
    bool is_stale = has_turned != g->has_turned;
    pl_past_rewind(&g->past, is_stale || is_quicker_afresh(g, end) ? 0 : first_wanted);
    g->has_turned = has_turned;
    PL_TRY(pl_generator_reserve(env, g, end));
    for (int64_t done = g->past.length; done < end;) {
        int64_t past = g->past.length, next_wanted = pl_max(done, first_wanted);
        pl_part part = past == 0 && g->stages[PL_STARTER].session ? PL_STARTER : PL_DECODER;
        done = pl_min(end, past + most_at_once(g));
        if (g->stages[part].signature.logits_axis < 0) done = pl_min(done, next_wanted + 1);
        pl_decoder_pass pass = {past, done - past, pl_max(done - next_wanted, 0), g->past.capacity};
        if (run_pass(env, g, part, pass, out_logits + (next_wanted - first_wanted) * g->vocabulary))
            return pl_error_is_recoverable(env)
                       ? pl_error_prefix(env, "at a length of %" PRId64 " tokens", done)
                       : pl_status(env);
    }
    return PLAIT_OK;
}
