/* What a session knows of its caches, and which of them it may keep in 16 bits. */
#ifndef PL_RUNTIME_CACHES_H
#define PL_RUNTIME_CACHES_H

#include "runtime/plan.h"
#include "runtime/session.h"

typedef struct pl_session_caches {
    const pl_plan *plan;
    const plait_cache *by_output; /* Its input is PL_NO_INPUT where there is none. */
    /* For each input, the 16-bit type that it may have in place of float32, or 0. NULL if none may.
     */
    const plait_dtype *narrow_types;
} pl_session_caches;

/* Lists the caches of a session's first plan, in `arena`. */
plait_status pl_list_caches(pl_env *env, pl_arena *arena, const pl_plan *plan,
                            plait_precision precision, pl_session_caches *out_caches);

/* `narrow_types` if any of the inputs has its own; otherwise NULL. */
const plait_dtype *pl_narrow_types(const pl_session_caches *caches, const pl_value *const *inputs);

/* Gives those types to a newly analysed copy of the session's model. */
plait_status pl_narrow_caches(pl_env *env, const pl_session_caches *caches, pl_model *typed);

/* Whether a run may move old positions in the caller's memory, and so cannot start again. */
bool pl_evicts_in_place(const pl_session_caches *caches, const pl_request *request);

#endif
