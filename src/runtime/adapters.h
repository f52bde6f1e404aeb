/* Adapters that a session can swap. Its plans take them as further inputs, of any rank, so another
 * set needs no compiling, and the base's weights stay packed. */
#ifndef PL_RUNTIME_ADAPTERS_H
#define PL_RUNTIME_ADAPTERS_H

#include "runtime/session.h"

typedef struct pl_live_adapters pl_live_adapters;

/* Starts with the adapters of a loaded model. `*out_live` is NULL if it has none. */
plait_status pl_live_adapters_create(pl_env *env, const pl_model *model,
                                     pl_live_adapters **out_live);

/* Ignores NULL. */
void pl_live_adapters_destroy(pl_live_adapters *live);

/* The model to compile: it has the first one's inputs, and then the adapters. */
const pl_model *pl_live_adapters_model(const pl_live_adapters *live);

/* Takes the adapters and any new head of another model, or switches the adapters off if that is
 * NULL. On failure nothing changes. Runs that are under way keep what they started with. */
plait_status pl_live_adapters_set(pl_env *env, pl_live_adapters *live, const pl_model *from);

/* Before the first run: keeps these adapters, and all later ones, where that session reads them. */
plait_status pl_live_adapters_suit(pl_env *env, pl_live_adapters *live, const pl_session *session);

/* pl_session_serve() for a request in terms of the first model. */
plait_status pl_serve_with_adapters(pl_env *env, pl_session *session, pl_live_adapters *live,
                                    const pl_request *request);

#endif
