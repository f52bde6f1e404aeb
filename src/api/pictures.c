#include "plait/pictures.h"

#include "api/boundary.h"
#include "io/pictures.h"

#include <string.h>

plait_status plait_model_picture_options(const plait_model *model,
                                         plait_picture_options *out_options, size_t size,
                                         plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_picture_options kept;
    plait_picture_options_init(out_options, size);
    if (pl_read_picture_settings(&env, self, &kept) == PLAIT_OK) {
        kept.size = size;
        memcpy(out_options, &kept, size < sizeof kept ? size : sizeof kept);
    }
    return pl_env_finish(&env, error);
}

static plait_status take_picture(pl_env *env, const pl_value *value, pl_tensor *out_dense) {
    PL_TRY(pl_require_host(env, value));
    const pl_tensor *t = &value->tensor;
    if (value->kind != PLAIT_TENSOR || (t->dtype != PLAIT_UINT8 && t->dtype != PLAIT_UINT16) ||
        t->rank != 3 || pl_tensor_count(t) == 0 || t->dims[2] > PLAIT_MAX_CHANNELS)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "a picture is uint8 or uint16[height, width, channels], not %s",
                       value->kind == PLAIT_TENSOR ? pl_tensor_label(t).text
                                                   : pl_kind_name(value->kind));
    return pl_tensor_dense(env, NULL, t, t->dtype, out_dense);
}

plait_status plait_picture_fit(plait_context *context, const plait_value *picture,
                               const plait_type *type, const plait_picture_options *options,
                               plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    plait_picture_options read;
    pl_picture_form form;
    pl_tensor dense = {0};
    pl_value fitted = {.kind = PLAIT_TENSOR};
    if (!pl_read_options(&env, options, &read, sizeof read) &&
        !pl_picture_form_of(&env, (const pl_declared *)type, &read, &form) &&
        !take_picture(&env, picture, &dense)) {
        pl_env_watch(&env, &read.interrupt);
        pl_picture_fit(&env, &dense, form, &read, &fitted.tensor);
    }
    pl_tensor_release(&dense);
    return pl_finish_value(&env, &fitted, out_value, error);
}
