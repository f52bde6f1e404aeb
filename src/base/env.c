#include "base/env.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void pl_env_init(pl_env *env, plait_context *context) {
    env->context = context;
    env->interrupt = (plait_interrupt){0};
    env->deadline = 0;
    env->kernels = NULL;
    env->error.status = PLAIT_OK;
    env->error.message[0] = '\0';
}

void pl_env_watch(pl_env *env, const plait_interrupt *interrupt) {
    if (!interrupt) return;
    env->interrupt = *interrupt;
    env->deadline = interrupt->timeout_seconds > 0 ? pl_now() + interrupt->timeout_seconds : 0;
}

plait_status pl_env_finish(const pl_env *env, plait_error *out_error) {
    if (pl_failed(env) && out_error) *out_error = env->error;
    return pl_status(env);
}

plait_status pl_vfail(pl_env *env, plait_status status, const char *format, va_list args) {
    if (pl_failed(env)) return pl_status(env);
    env->error.status = status;
    vsnprintf(env->error.message, sizeof env->error.message, format, args);
    return status;
}

plait_status pl_fail(pl_env *env, plait_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    status = pl_vfail(env, status, format, args);
    va_end(args);
    return status;
}

plait_status pl_fail_errno(pl_env *env, const char *doing) {
    int code = errno;
    char words[128];
    return pl_fail(env, code == ENOMEM ? PLAIT_OUT_OF_MEMORY : PLAIT_IO_ERROR, "%s: %s", doing,
                   pl_os_error_text(code, words, sizeof words));
}

plait_status pl_fail_without(pl_env *env, const char *feature, const char *option) {
    return pl_fail(env, PLAIT_UNSUPPORTED,
                   "this build of plait cannot handle %s: it needs the CMake option %s, and that "
                   "option's library",
                   feature, option);
}

plait_status pl_error_prefix(pl_env *env, const char *format, ...) {
    if (!pl_failed(env)) return PLAIT_OK;
    char prefix[512];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);

    /* The cause matters more than where it happened, so context that does not fit is dropped. */
    char *message = env->error.message;
    size_t added = strlen(prefix), kept = strlen(message) + 1;
    if (added + 2 + kept > sizeof env->error.message) return pl_status(env);
    memmove(message + added + 2, message, kept);
    memcpy(message, prefix, added);
    message[added] = ':';
    message[added + 1] = ' ';
    return pl_status(env);
}

plait_status pl_error_append(pl_env *env, const char *format, ...) {
    if (!pl_failed(env)) return PLAIT_OK;
    size_t used = strlen(env->error.message);
    va_list args;
    va_start(args, format);
    vsnprintf(env->error.message + used, sizeof env->error.message - used, format, args);
    va_end(args);
    return pl_status(env);
}

bool pl_error_is_recoverable(const pl_env *env) {
    plait_status status = pl_status(env);
    return status == PLAIT_INVALID_MODEL || status == PLAIT_INVALID_DATA ||
           status == PLAIT_UNSUPPORTED;
}

plait_status pl_error_recover(pl_env *env) {
    if (pl_error_is_recoverable(env)) {
        env->error.status = PLAIT_OK;
        env->error.message[0] = '\0';
    }
    return pl_status(env);
}

plait_status pl_poll(pl_env *env) {
    if (env->interrupt.cancelled && env->interrupt.cancelled(env->interrupt.user))
        return pl_fail(env, PLAIT_INTERRUPTED, "cancelled");
    if (env->deadline > 0 && pl_now() > env->deadline)
        return pl_fail(env, PLAIT_INTERRUPTED, "timed out after %g s",
                       env->interrupt.timeout_seconds);
    return pl_status(env);
}
