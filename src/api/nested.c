#include "plait/nested.h"

#include "api/boundary.h"
#include "base/value_ops.h"

static bool are_on_host(pl_env *env, const pl_value *a, const pl_value *b) {
    return !pl_require_host(env, a) && !pl_require_host(env, b);
}

plait_status plait_value_new_like(plait_context *context, const plait_value *value,
                                  plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value result;
    pl_value_new_like(&env, value, &result);
    return pl_finish_value(&env, &result, out_value, error);
}

plait_status plait_value_resize_as(plait_context *context, plait_value *to, const plait_value *from,
                                   plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    if (are_on_host(&env, to, from)) pl_value_resize_as(&env, to, from);
    return pl_env_finish(&env, error);
}

plait_status plait_value_set(plait_context *context, plait_value *to, const plait_value *from,
                             plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value_set(&env, to, from);
    return pl_env_finish(&env, error);
}

plait_status plait_value_copy(plait_context *context, plait_value *to, const plait_value *from,
                              plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    if (are_on_host(&env, to, from)) pl_value_copy(&env, to, from);
    return pl_env_finish(&env, error);
}

plait_status plait_value_add(plait_context *context, plait_value *to, const plait_value *from,
                             plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    if (are_on_host(&env, to, from)) pl_value_add(&env, to, from);
    return pl_env_finish(&env, error);
}

bool plait_value_equal(const plait_value *a, const plait_value *b, const plait_tolerance *tolerance,
                       plait_error *why) {
    pl_env env;
    pl_env_init(&env, NULL);
    plait_tolerance allowed = tolerance ? *tolerance : (plait_tolerance){.absolute = 1e-5};
    if (are_on_host(&env, a, b)) pl_value_compare(&env, a, b, allowed.absolute, allowed.relative);
    return pl_env_finish(&env, why) == PLAIT_OK;
}

plait_status plait_value_fill(plait_context *context, plait_value *value, double number,
                              plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    if (!pl_require_host(&env, value)) pl_value_fill(&env, value, number);
    return pl_env_finish(&env, error);
}

plait_status plait_value_normal(plait_context *context, plait_value *value, uint64_t seed,
                                plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    if (!pl_require_host(&env, value)) pl_value_normal(&env, value, &(pl_random){seed});
    return pl_env_finish(&env, error);
}

plait_status plait_value_cast(plait_context *context, const plait_value *value, plait_dtype dtype,
                              plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value result = {0};
    if (!pl_require_host(&env, value)) pl_value_cast(&env, value, dtype, &result);
    return pl_finish_value(&env, &result, out_value, error);
}

plait_status plait_value_sum(const plait_value *value, double *out_sum, plait_error *error) {
    pl_env env;
    pl_env_init(&env, NULL);
    *out_sum = 0;
    if (!pl_require_host(&env, value)) pl_value_sum(&env, value, out_sum);
    return pl_env_finish(&env, error);
}

plait_status plait_value_index(plait_context *context, const plait_value *value, int axis,
                               const int64_t *indices, int64_t count, plait_value **out_value,
                               plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value result = {0};
    if (!pl_require_host(&env, value)) pl_value_index(&env, value, axis, indices, count, &result);
    return pl_finish_value(&env, &result, out_value, error);
}

plait_status plait_value_sub(plait_context *context, const plait_value *value, int64_t begin,
                             int64_t end, plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value result = {0};
    if (!pl_require_host(&env, value)) pl_value_sub(&env, value, begin, end, &result);
    return pl_finish_value(&env, &result, out_value, error);
}

plait_status plait_value_join(plait_context *context, const plait_value *const *parts, size_t count,
                              int axis, plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value result = {0};
    for (size_t i = 0; i < count; i++)
        pl_require_host(&env, parts[i]);
    if (!pl_failed(&env)) pl_value_join(&env, parts, count, axis, &result);
    return pl_finish_value(&env, &result, out_value, error);
}

plait_status plait_value_batch_size(const plait_value *value, int64_t *out_size,
                                    plait_error *error) {
    pl_env env;
    pl_env_init(&env, NULL);
    pl_value_batch_size(&env, value, out_size);
    return pl_env_finish(&env, error);
}

plait_status plait_value_size(plait_context *context, const plait_value *value, int without_axis,
                              plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value result;
    pl_value_size(&env, value, without_axis, &result);
    return pl_finish_value(&env, &result, out_value, error);
}
