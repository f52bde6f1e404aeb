/* Generating tokens with a language model: a decoder, or an encoder and a decoder.
 *
 * A generator holds one sequence of token ids, and the model's cache for it. It works out by itself
 * which of the model's inputs are the ids, the mask, the positions and the cache. One thread at a
 * time may use it. After a failure the sequence is whole, and generating can go on. */
#ifndef PLAIT_GENERATE_H
#define PLAIT_GENERATE_H

#include "plait/model.h"
#include "plait/session.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_generator plait_generator;

typedef struct plait_generator_options {
    size_t size; /* sizeof(plait_generator_options) */
    /* How to compile: threads, precision, device and so on; NULL for the defaults. It may fix no
     * sizes, and its interrupt must be empty. A device keeps the cache and what an encoder gives.
     */
    const plait_session_options *session;
    int64_t chunk; /* The most tokens of a prompt that run at once; 0 for 512. */
    /* The most positions, if fewer than the model allows. The cache then has room for them all from
     * the start. With 0 it is enlarged as it is needed. */
    int64_t max_length;
    plait_interrupt
        interrupt; /* Of each call on the generator. Its timeout counts from the call. */
} plait_generator_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_generator_options_init(plait_generator_options *options, size_t size);

/* Makes a generator from a decoder's ONNX file, or from the folder of an export. The other parts of
 * the model, and its genai_config.json, config.json and generation_config.json, are found there. */
PLAIT_API plait_status plait_generator_load(plait_context *context, const char *path,
                                            const plait_generator_options *options,
                                            plait_generator **out_generator, plait_error *error);

/* The same from a decoder that is loaded. The rest is sought beside its file, if it has one. */
PLAIT_API plait_status plait_generator_create(const plait_model *decoder,
                                              const plait_generator_options *options,
                                              plait_generator **out_generator, plait_error *error);

PLAIT_API void plait_generator_release(plait_generator *generator);

/* How to generate. The ways of sampling have the meanings that transformers gives them. */
typedef struct plait_generate_options {
    size_t size;        /* sizeof(plait_generate_options) */
    int64_t max_tokens; /* 0 for no bound but the model's. */

    double temperature; /* 0 takes the likeliest token. */
    int64_t top_k;      /* Draws among this many of the likeliest; 0 for all. */
    double top_p;       /* Draws among the fewest that are this likely together; 0 for all. */
    double repetition_penalty; /* Above 1 it discourages the sequence's tokens; 0 for none. */
    bool has_seed;             /* Without one, each call draws differently. */
    uint64_t seed;

    /* Tokens after which to stop. NULL stands for those that end a text in the configuration. */
    const int64_t *stop_tokens;
    size_t stop_token_count;

    /* The ids are the whole sequence, and not its next part. The cache is kept as far as the old
     * sequence and the new one agree. */
    bool replace;
    /* For a model with an encoder: what that reads, as a tensor, or as a dictionary by the names of
     * its inputs. A batch axis may be left out. It starts a new sequence. */
    const plait_value *source;
} plait_generate_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_generate_options_init(plait_generate_options *options, size_t size);

/* Adds `count` ids, which may be none, to the sequence, and sets how the next tokens are chosen.
 * An encoder runs now, and the decoder when a token is asked for. If the encoder reads ids, and
 * there is no `source`, then the ids are the source. A decoder that gets no ids starts as its
 * configuration says. */
PLAIT_API plait_status plait_generator_start(plait_generator *generator, const int64_t *ids,
                                             size_t count, const plait_generate_options *options,
                                             plait_error *error);

enum { PLAIT_NO_TOKEN = -1 };

/* Chooses the next token, and adds it to the sequence. After `max_tokens` of them, or after a stop
 * token, and on failure, it gives PLAIT_NO_TOKEN. Where the sequence is longer than the model can
 * read, the status is PLAIT_LIMIT_EXCEEDED. */
PLAIT_API plait_status plait_generator_next(plait_generator *generator, int64_t *out_token,
                                            plait_error *error);

/* Adds `count` ids to the sequence, and writes for each a row of logits for the token after it.
 * `out_logits` has room for `count` times the vocabulary. */
PLAIT_API plait_status plait_generator_logits(plait_generator *generator, const int64_t *ids,
                                              size_t count, float *out_logits, plait_error *error);

/* Forgets the sequence, its source and the contents of its cache. The memory is kept. */
PLAIT_API void plait_generator_reset(plait_generator *generator);

/* The sequence so far, and the configuration's stop tokens. They last until the next call that
 * changes the generator. */
PLAIT_API const int64_t *plait_generator_tokens(const plait_generator *generator,
                                                size_t *out_count);
PLAIT_API const int64_t *plait_generator_stop_tokens(const plait_generator *generator,
                                                     size_t *out_count);

/* The number of logits at each position. */
PLAIT_API int64_t plait_generator_vocabulary(const plait_generator *generator);

/* The most positions that the model can read, or 0 if it is not known to have a limit. */
PLAIT_API int64_t plait_generator_limit(const plait_generator *generator);

/* What the generator found and did, as a JSON object for plait_free():
 *
 *   "inputs"       from the name of each input of the decoder that is fed to its role: "ids",
 *                  "mask", "positions", "cache", "state", "source", "source mask", "carried",
 *                  "past length", "total length", "last position", "zeros" or "ones"
 *   "has_encoder"  whether it needs a source
 *   "chunk"        the most tokens that run at once on top of a cache
 *   "cached"       the positions that the cache holds
 *   "computed"     the positions that the decoder has run on since the generator was made
 *   "cache_bytes"  the memory set aside for the cache
 *   "copied"       the inputs whose old positions the last run had to copy */
PLAIT_API plait_status plait_generator_describe(const plait_generator *generator, char **out_json,
                                                plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
