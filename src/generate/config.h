/* What the JSON files of an export say about generating with it. */
#ifndef PL_GENERATE_CONFIG_H
#define PL_GENERATE_CONFIG_H

#include "base/arena.h"

typedef struct pl_tokens {
    const int64_t *items;
    size_t count;
} pl_tokens;

/* The file's name for an input, and the name that such an input usually has. */
typedef struct pl_alias {
    const char *name, *usual;
} pl_alias;

/* In an opening: the likeliest of the tokens that name a language. */
enum { PL_ANY_LANGUAGE = -2 };

/* What the files do not give is 0, NULL or empty. */
typedef struct pl_config {
    const char *decoder_file, *encoder_file;
    const pl_alias *aliases;
    int alias_count;

    int64_t vocabulary, head_size;
    int64_t limit;
    const char *limit_key; /* The setting that gave the limit. */
    int64_t turn;          /* The length past which LongRoPE takes its second set of angles. */

    pl_tokens stop;
    pl_tokens suppressed, suppressed_first; /* Never chosen; and not chosen first. */
    pl_tokens opening; /* What the decoder of a source starts with, unless it is given a prompt. */
    pl_tokens languages;
} pl_config;

/* Adds what the files in `folder`, which is empty or ends in a slash, have to say. The text and the
 * lists go in `arena`. */
plait_status pl_config_read(pl_env *env, pl_arena *arena, const char *folder, pl_config *config);

#endif
