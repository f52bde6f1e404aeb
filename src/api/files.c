#include "plait/files.h"

#include "api/boundary.h"
#include "base/file.h"
#include "io/tensor_file.h"

#include <string.h>

plait_status plait_value_read(plait_context *context, const char *path, const plait_type *expected,
                              plait_value **out_value, plait_error *error) {
    plait_read_options options = {sizeof options, expected};
    return plait_value_read_with(context, path, &options, out_value, NULL, error);
}

plait_status plait_value_read_with(plait_context *context, const char *path,
                                   const plait_read_options *options, plait_value **out_value,
                                   plait_content *out_content, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    plait_read_options settings;
    pl_read_options(&env, options, &settings, sizeof settings);
    pl_env_watch(&env, &settings.interrupt);
    if ((unsigned)settings.header > PLAIT_HEADER_NO)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "the header option is not a plait_header");
    pl_value value = {0};
    plait_content content = PLAIT_CONTENT_ARRAYS;
    if (!pl_failed(&env)) pl_value_read(&env, path, &settings, &value, &content);
    plait_status status = pl_finish_value(&env, &value, out_value, error);
    if (out_content) *out_content = status == PLAIT_OK ? content : PLAIT_CONTENT_ARRAYS;
    return status;
}

plait_status plait_value_parse(plait_context *context, const char *json, const plait_type *expected,
                               plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    plait_read_options options = {sizeof options, expected};
    pl_value value = {0};
    pl_value_decode(&env, PL_FORMAT_JSON, json, strlen(json), &options, &value);
    return pl_finish_value(&env, &value, out_value, error);
}

plait_status plait_value_write(plait_context *context, const plait_value *value, const char *path,
                               plait_error *error) {
    return plait_value_write_with(context, value, path, NULL, error);
}

plait_status plait_value_write_with(plait_context *context, const plait_value *value,
                                    const char *path, const plait_write_options *options,
                                    plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    plait_write_options settings;
    if (!pl_read_options(&env, options, &settings, sizeof settings) &&
        !pl_require_host(&env, value)) {
        pl_env_watch(&env, &settings.interrupt);
        pl_value_write(&env, value, path);
    }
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
