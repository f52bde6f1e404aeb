#include "plait/base.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "base/spelling.h"

const char *plait_version(void) {
    return PL_VERSION;
}

static plait_dtype known(plait_dtype dtype) {
    return pl_dtype_is_valid(dtype) ? dtype : PLAIT_UNDEFINED;
}

const char *plait_dtype_name(plait_dtype dtype) {
    return pl_dtype_name(known(dtype));
}

size_t plait_dtype_size(plait_dtype dtype) {
    return pl_dtype_size(known(dtype));
}

bool plait_dtype_is_float(plait_dtype dtype) {
    return pl_dtype_is_float(known(dtype));
}

bool plait_dtype_is_integer(plait_dtype dtype) {
    return pl_dtype_is_integer(known(dtype));
}

plait_status plait_context_create(const plait_allocator *allocator, size_t budget,
                                  plait_context **out_context, plait_error *error) {
    pl_env env;
    pl_env_init(&env, NULL);
    *out_context = NULL;
    if (allocator && (!allocator->allocate || !allocator->deallocate))
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "an allocator needs both of its functions");
    else
        pl_context_create(&env, allocator, budget, out_context);
    return pl_env_finish(&env, error);
}

void plait_context_release(plait_context *context) {
    pl_context_release(context);
}

size_t plait_context_used(const plait_context *context) {
    return pl_context_used(context);
}

void plait_free(void *memory) {
    pl_free(memory);
}

int plait_spelling_distance(const char *typed, const char *name) {
    return pl_spelling_distance(typed, name);
}
