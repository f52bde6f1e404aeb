/* The environment of one call into the library: where memory comes from, when to give up, and the
 * first thing that went wrong.
 *
 * The error is sticky. Once it is set, later failures leave it alone, so code may carry on with
 * harmless placeholder results and check once at the end. An environment belongs to one thread. */
#ifndef PL_BASE_ENV_H
#define PL_BASE_ENV_H

#include "base/os.h"
#include "plait/base.h"

#include <stdarg.h>

#define PL_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define PL_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Returns from the calling function if `call` yields a failure. */
#define PL_TRY(call)                                                                               \
    do {                                                                                           \
        plait_status try_status = (call);                                                          \
        if (try_status != PLAIT_OK) return try_status;                                             \
    } while (0)

typedef struct pl_env {
    plait_context *context; /* NULL for the default. */
    plait_interrupt interrupt;
    double deadline; /* On pl_now()'s clock; 0 for none. */
    plait_error error;
    const struct pl_kernels *kernels; /* This call's, once pl_kernels_select() has chosen them. */
} pl_env;

/* Starts a call that allocates from `context` and is never interrupted. */
void pl_env_init(pl_env *env, plait_context *context);

/* Lets `interrupt`, which may be NULL, stop the call. Its timeout counts from now. */
void pl_env_watch(pl_env *env, const plait_interrupt *interrupt);

/* Ends a call: hands any error to `out_error`, which may be NULL, and returns the status. */
plait_status pl_env_finish(const pl_env *env, plait_error *out_error);

static inline plait_status pl_status(const pl_env *env) {
    return env->error.status;
}

static inline bool pl_failed(const pl_env *env) {
    return env->error.status != PLAIT_OK;
}

/* Records an error unless there is one already, and returns the status that is now set. Messages
 * start in lower case and have no final stop. */
plait_status pl_fail(pl_env *env, plait_status status, const char *format, ...) PL_PRINTF(3, 4);
plait_status pl_vfail(pl_env *env, plait_status status, const char *format, va_list args)
    PL_PRINTF(3, 0);

/* Records the failure that `errno` describes, after `doing`, such as "cannot write the file". */
plait_status pl_fail_errno(pl_env *env, const char *doing);

/* Fails because `feature` needs a library that the CMake option `option` would have brought in. */
plait_status pl_fail_without(pl_env *env, const char *feature, const char *option);

/* Put "TEXT: " before the message, or TEXT after it. Without an error they do nothing. Both return
 * the status. */
plait_status pl_error_prefix(pl_env *env, const char *format, ...) PL_PRINTF(2, 3);
plait_status pl_error_append(pl_env *env, const char *format, ...) PL_PRINTF(2, 3);

/* Whether the error lies with the model or its data, so that other work may still succeed, as
 * opposed to spent memory or time. */
bool pl_error_is_recoverable(const pl_env *env);

/* Forgets the error if it is recoverable, and returns the status that is then set. */
plait_status pl_error_recover(pl_env *env);

/* Fails if the call was cancelled or is out of time. Loops that a model controls call this. */
plait_status pl_poll(pl_env *env);

/* pl_poll() for step number `step` of a loop whose steps are too short to poll on each. */
static inline plait_status pl_poll_at(pl_env *env, int64_t step) {
    return step % 4096 == 0 ? pl_poll(env) : pl_status(env);
}

#endif
