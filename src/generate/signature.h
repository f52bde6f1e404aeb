/* What each input and output of one part of a language model is for. */
#ifndef PL_GENERATE_SIGNATURE_H
#define PL_GENERATE_SIGNATURE_H

#include "generate/parts.h"

typedef enum pl_role {
    PL_ROLE_UNKNOWN,
    PL_ROLE_DEFAULT, /* It keeps the default that the model gives it. */

    /* The generator makes these for each run. */
    PL_ROLE_IDS,
    PL_ROLE_MASK,
    PL_ROLE_POSITIONS,
    PL_ROLE_PAST_LENGTH,
    PL_ROLE_TOTAL_LENGTH,
    PL_ROLE_LAST_POSITION,
    PL_ROLE_ZEROS,
    PL_ROLE_ONES,
    PL_ROLE_ROWS, /* The tokens whose logits are wanted; see pl_select_logits(). */

    /* An output of each run is this input of the next. */
    PL_ROLE_CACHE, /* It gains a position for each token. */
    PL_ROLE_STATE, /* Any other: a buffer of fixed size, a window, or a recurrent state. */

    /* These stay the same from one run to the next. */
    PL_ROLE_SOURCE, /* The caller gives it. */
    PL_ROLE_SOURCE_MASK,
    PL_ROLE_CARRIED, /* An earlier part makes it. */
} pl_role;

/* How long an input is in a run. */
typedef enum pl_feed_span {
    PL_SPAN_FIXED,    /* As its shape says. */
    PL_SPAN_NEW,      /* The run's tokens. */
    PL_SPAN_PAST,     /* The tokens before those; or `window`, if that is set and is less. */
    PL_SPAN_TOTAL,    /* Both. */
    PL_SPAN_CAPACITY, /* As many as there is room for. */
    PL_SPAN_ROWS,     /* The rows of logits that are wanted. */
} pl_feed_span;

/* One run of a decoder. */
typedef struct pl_decoder_pass {
    int64_t past, count; /* It reads this many tokens, after so many. */
    int64_t rows;        /* Logits are wanted for the last so many. */
    int64_t capacity;
} pl_decoder_pass;

typedef struct pl_model_feed {
    const char *name;
    pl_role role;
    /* Its type and sizes, with no elements. Those of a source that may vary are -1. */
    pl_tensor shape;
    int axis; /* Along which the positions run, or -1. */
    pl_feed_span span;
    int64_t window;
    bool is_buffer; /* It is a state whose positions are overwritten a few at a time. */
    bool is_square; /* It is a mask with a row for each token, along the axis before `axis`. */
    double shown, hidden; /* What a mask has for a position that is to be seen, and for others. */
    pl_part part;         /* Which makes it, if it is carried. */
    int output;           /* Which gives a cache, a state, or what is carried. */
} pl_model_feed;

typedef struct pl_signature {
    int count;
    pl_model_feed *feeds; /* By input. */
    /* The rest is only for a decoder. */
    int ids, logits; /* An input, and an output. */
    int logits_axis; /* Along which the tokens run; -1 if only the last token has logits. */
    int64_t vocabulary;
    int64_t embeddings; /* The rows of the table that the ids look up, or 0 if that is unknown. */
    int64_t positions;  /* Likewise for the positions. */
} pl_signature;

static inline bool pl_is_made(const pl_model_feed *feed) {
    return feed->role >= PL_ROLE_IDS && feed->role <= PL_ROLE_ROWS;
}

static inline bool pl_is_passed_on(const pl_model_feed *feed) {
    return feed->role == PL_ROLE_CACHE || feed->role == PL_ROLE_STATE;
}

/* Works out the signature of one of the `parts`, in `arena`. `model` is a copy of that part with no
 * unused inputs, and the sizes of its inputs are declared anew as the roles imply. Fails, and names
 * the input, if one has no role. */
plait_status pl_signature_find(pl_env *env, pl_arena *arena, const pl_parts *parts, pl_part part,
                               pl_model *model, pl_signature *out_signature);

/* The shape of an input in a run, as a tensor with no elements or strides. */
pl_tensor pl_feed_shape(const pl_model_feed *feed, pl_decoder_pass pass);

/* "ids", "source mask" */
const char *pl_role_name(pl_role role);

#endif
