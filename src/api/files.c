#include "plait/files.h"

#include "api/boundary.h"
#include "io/file.h"
#include "io/tensor_file.h"

#include <string.h>

plait_status plait_value_read(plait_context *context, const char *path, const plait_type *expected,
                              plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_nest value = {0};
    pl_value_read(&env, path, (const pl_declared *)expected, &value);
    return pl_finish_value(&env, &value, out_value, error);
}

plait_status plait_value_parse(plait_context *context, const char *json, const plait_type *expected,
                               plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_nest value = {0};
    pl_value_decode(&env, PL_FORMAT_JSON, json, strlen(json), (const pl_declared *)expected,
                    &value);
    return pl_finish_value(&env, &value, out_value, error);
}

plait_status plait_value_write(plait_context *context, const plait_value *value, const char *path,
                               plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value_write(&env, value, path);
    return pl_env_finish(&env, error);
}

plait_status plait_file_write(plait_context *context, const char *path, const void *bytes,
                              size_t size, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_file_write(&env, path, bytes, size);
    pl_error_prefix(&env, "%s", path);
    return pl_env_finish(&env, error);
}
