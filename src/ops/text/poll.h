/* Polling in loops over texts, most of which take less time than a poll. */
#ifndef PL_OPS_TEXT_POLL_H
#define PL_OPS_TEXT_POLL_H

#include "base/env.h"

/* pl_poll() ahead of `text`, if that and the texts since the last poll are long enough. `unpolled`
 * counts their bytes, from 0. */
static inline plait_status pl_poll_before(pl_env *env, plait_string text, size_t *unpolled) {
    enum { ENOUGH = 512 };
    if ((*unpolled += text.size + 1) < ENOUGH) return pl_status(env);
    *unpolled = 0;
    return pl_poll(env);
}

#endif
