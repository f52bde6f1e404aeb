/* What a decoder passes on from each run to the next: its caches and its states. */
#ifndef PL_GENERATE_PAST_H
#define PL_GENERATE_PAST_H

#include "device/queue.h"
#include "generate/stage.h"

typedef enum pl_renewal {
    PL_RENEW_BY_APPENDING, /* The output is the input's memory, and more of it. */
    PL_RENEW_IN_PLACE,     /* The output overwrites the input. */
    PL_RENEW_BY_SWAPPING,  /* The output goes to a second block, and then the two change places. */
} pl_renewal;

typedef struct pl_kept {
    const pl_model_feed *feed; /* The decoder's. */
    pl_renewal renewal;
    const plait_cache *cache; /* What the decoder's session knows of it; may be NULL. */
    int inputs[PL_PART_COUNT], outputs[PL_PART_COUNT]; /* A starter's input may be -1. */
    pl_device *device;                                 /* That has its blocks; NULL for the host. */
    pl_tensor block, spare;
    pl_value before, after; /* Views for the run under way. */
} pl_kept;

typedef struct pl_past {
    pl_kept *items;
    int count;
    int64_t length, capacity; /* The positions that it holds, and that it has room for. */
    int64_t foreseen;         /* The capacity that the decoder's session has made room for. */
    pl_queue *queue;          /* For its own work on a device's blocks; NULL if it has none. */
} pl_past;

/* Finds what the compiled stages keep, in `arena`. A zeroed past can be freed. */
plait_status pl_past_init(pl_env *env, pl_arena *arena, const pl_stage stages[PL_PART_COUNT],
                          pl_past *out_past);
void pl_past_free(pl_past *past);

/* Makes room for `capacity` positions, and keeps those that it holds. */
plait_status pl_past_reserve(pl_env *env, pl_past *past, int64_t capacity);

/* Forgets all but the first `length` positions; or all, if a state cannot be taken back. */
void pl_past_rewind(pl_past *past, int64_t length);

/* Has the decoder's session make room for the step that fills the past, so that no step before that
 * allocates. The decoder has all that is carried to it, and is to be fed afterwards. */
plait_status pl_past_foresee(pl_env *env, pl_past *past, pl_stage *decoder);

/* Runs a stage that has been fed for a pass that starts where the past ends, and for which it has
 * room. A failure may leave the past shorter. */
plait_status pl_past_run(pl_env *env, pl_past *past, pl_stage *stage, pl_part part,
                         pl_decoder_pass pass);

size_t pl_past_bytes(const pl_past *past);

#endif
