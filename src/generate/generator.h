/* A sequence of tokens, and the model that continues it. plait/generate.h has the contracts. */
#ifndef PL_GENERATE_GENERATOR_H
#define PL_GENERATE_GENERATOR_H

#include "generate/past.h"
#include "generate/sample.h"

/* This is the public plait_generator. The past is that of the first tokens, and only saves time:
 * whatever it lacks is computed again from them. */
typedef struct plait_generator {
    plait_context *context;
    plait_interrupt interrupt;
    pl_arena arena;
    pl_config config;
    pl_stage stages[PL_PART_COUNT];
    pl_reach reach; /* Of the stages together. */
    int64_t chunk, vocabulary;

    int64_t *tokens;
    size_t length, room;
    pl_past past;
    bool has_turned; /* The past was computed for a sequence longer than the turn. */
    float *logits;
    bool has_logits; /* They are those that follow the whole sequence. */
    bool has_source;
    int64_t computed; /* The positions that have been run. */

    /* What the last start asked for. */
    pl_sampler sampler;
    int64_t given, left; /* The tokens that have been chosen since, and that still may be. */
    int64_t *stop;
    size_t stop_count, stop_room;
} pl_generator;

/* create.c */

/* From a path or, if that is NULL, from a decoder. */
plait_status pl_generator_create(pl_env *env, const char *path, const pl_model *decoder,
                                 const plait_generator_options *options,
                                 const pl_session_options *session_options,
                                 pl_generator **out_generator);
void pl_generator_destroy(pl_generator *generator);

/* advance.c */

/* Makes room for a sequence of `length`, or of as many as the model can read. */
plait_status pl_generator_reserve(pl_env *env, pl_generator *generator, int64_t length);

/* Runs the model to the end of the sequence, and gives the logits of the last `rows` tokens. */
plait_status pl_generator_advance(pl_env *env, pl_generator *generator, int64_t rows,
                                  float *out_logits);

/* Fails if the model cannot read a sequence of `length`. */
plait_status pl_generator_check_length(pl_env *env, const pl_generator *generator, size_t length);

/* sequence.c */

plait_status pl_generator_start(pl_env *env, pl_generator *generator, pl_tokens ids,
                                const plait_generate_options *options);
plait_status pl_generator_next(pl_env *env, pl_generator *generator, int64_t *out_token);
plait_status pl_generator_logits(pl_env *env, pl_generator *generator, pl_tokens ids,
                                 float *out_logits);
void pl_generator_reset(pl_generator *generator);

/* describe.c */

void pl_generator_describe(pl_text *json, const pl_generator *generator);

#endif
