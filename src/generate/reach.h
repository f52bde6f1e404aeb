/* How much a decoder can read, at once and in all, as its shapes and its configuration tell. */
#ifndef PL_GENERATE_REACH_H
#define PL_GENERATE_REACH_H

#include "generate/signature.h"

enum { PL_MOST_POSITIONS = INT32_MAX };

typedef struct pl_reach {
    int64_t limit;   /* The most positions; PL_MOST_POSITIONS if nothing bounds them. */
    pl_label reason; /* What bounds them, for messages. */
    bool starts_with_many, goes_on_with_many; /* Whether a run may read several tokens. */
    /* A longer sequence than this is computed otherwise from its first position on, as with
     * LongRoPE; or 0. So no cache serves on both sides of it. */
    int64_t turn;
} pl_reach;

/* Lowers the limit to `limit`, if that is above 0 and is lower. */
void pl_reach_bound(pl_reach *reach, int64_t limit, const char *format, ...) PL_PRINTF(3, 4);

/* Measures a decoder whose inputs have the sizes of its signature. Each cache that turns out to
 * keep only a window becomes a state. */
plait_status pl_reach_find(pl_env *env, const pl_model *model, pl_signature *signature,
                           pl_reach *out_reach);

/* Lowers the limit to the room in each cache of fixed size, in the same decoder once compiled. */
void pl_reach_bound_by_buffers(pl_reach *reach, const pl_signature *signature,
                               const pl_graph *compiled);

#endif
