#include "plait/files.h"

#include "api/boundary.h"
#include "io/file.h"
#include "io/onnx.h"

plait_status plait_value_read(plait_context *context, const char *path, const plait_type *expected,
                              plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    const pl_declared *declared = (const pl_declared *)expected;
    pl_nest value = {0};
    pl_onnx_read_value(&env, path, declared ? declared->kind : PL_TYPE_TENSOR, &value);
    return pl_finish_value(&env, &value, out_value, error);
}

plait_status plait_value_parse(plait_context *context, const char *json, const plait_type *expected,
                               plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_nest value = {0};
    pl_fail(&env, PLAIT_UNSUPPORTED, "this build cannot read JSON");
    return pl_finish_value(&env, &value, out_value, error);
}

plait_status plait_value_write(plait_context *context, const plait_value *value, const char *path,
                               plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_fail(&env, PLAIT_UNSUPPORTED, "this build cannot write values");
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
