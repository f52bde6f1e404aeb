/* What compiles a model with a caller's options shares. */
#ifndef PL_API_SESSION_H
#define PL_API_SESSION_H

#include "runtime/session.h"

/* Copies and checks a caller's options, which may be NULL, and puts all but their fixed sizes and
 * their interrupt in the library's own form. */
plait_status pl_read_session_options(pl_env *env, const plait_session_options *given,
                                     plait_session_options *out_options,
                                     pl_session_options *out_inner);

/* The same for the few options that other structs repeat. `device` may be NULL. */
plait_status pl_read_placement(pl_env *env, int threads, const char *device,
                               plait_precision precision, pl_session_options *out_inner);

#endif
