/* How a model's pictures were prepared for its training, as JSON among its properties. */
#include "io/pictures.h"

#include "base/json.h"
#include "io/properties.h"
#include "io/tensor_file.h"

#include <string.h>

enum { VERSION = 1 };

static void write_numbers(pl_text *json, const char *key, const double *numbers, int count) {
    if (count == 0) return;
    pl_json_open(pl_json_key(json, key), '[');
    for (int i = 0; i < count; i++)
        pl_json_float(json, numbers[i]);
    pl_json_close(json, ']');
}

void pl_write_picture_settings(pl_text *json, const plait_picture_options *o) {
    pl_json_open(json, '{');
    pl_json_int(pl_json_key(json, "version"), VERSION);
    if (o->width) pl_json_int(pl_json_key(json, "width"), o->width);
    if (o->height) pl_json_int(pl_json_key(json, "height"), o->height);
    if (o->crop > 0) pl_json_float(pl_json_key(json, "crop"), o->crop);
    if (o->layout) pl_json_bool(pl_json_key(json, "channels_last"), o->layout == PLAIT_LAYOUT_NHWC);
    if (o->bgr) pl_json_bool(pl_json_key(json, "bgr"), true);
    if (o->has_scale) pl_json_float(pl_json_key(json, "scale"), o->scale);
    write_numbers(json, "mean", o->mean, o->mean_count);
    write_numbers(json, "std", o->std, o->std_count);
    pl_json_close(json, '}');
}

/* Reads at most `room` numbers under a key, and returns how many there are. */
static int read_numbers(pl_env *env, const pl_value *kept, const char *key, double *out_numbers,
                        int room) {
    const pl_value *found = pl_dict_find(kept, pl_text_key(key));
    if (!found) return 0;
    if (found->kind != PLAIT_TENSOR || !pl_dtype_in(found->tensor.dtype, PL_NUMBERS) ||
        pl_tensor_count(&found->tensor) > room) {
        pl_fail(env, PLAIT_INVALID_DATA, "'%s' is damaged", key);
        return 0;
    }
    int count = (int)pl_tensor_count(&found->tensor);
    for (int i = 0; i < count; i++)
        out_numbers[i] = pl_tensor_float(&found->tensor, i);
    return count;
}

static int64_t read_whole(pl_env *env, const pl_value *kept, const char *key, int64_t fallback) {
    double number = 0;
    if (!read_numbers(env, kept, key, &number, 1)) return fallback;
    if (number >= 0 && number <= INT32_MAX) return (int64_t)number;
    pl_fail(env, PLAIT_INVALID_DATA, "'%s' is damaged", key);
    return fallback;
}

static plait_status read_settings(pl_env *env, const pl_value *kept, plait_picture_options *o) {
    if (kept->kind != PLAIT_DICT || read_whole(env, kept, "version", 0) != VERSION)
        return pl_fail(env, PLAIT_UNSUPPORTED, "plait reads only version %d", VERSION);
    o->width = read_whole(env, kept, "width", 0);
    o->height = read_whole(env, kept, "height", 0);
    read_numbers(env, kept, "crop", &o->crop, 1);
    int64_t last = read_whole(env, kept, "channels_last", -1);
    o->layout = last < 0 ? PLAIT_LAYOUT_GUESS : last ? PLAIT_LAYOUT_NHWC : PLAIT_LAYOUT_NCHW;
    o->bgr = read_whole(env, kept, "bgr", 0);
    o->has_scale = read_numbers(env, kept, "scale", &o->scale, 1);
    o->mean_count = read_numbers(env, kept, "mean", o->mean, PLAIT_MAX_CHANNELS);
    o->std_count = read_numbers(env, kept, "std", o->std, PLAIT_MAX_CHANNELS);
    return pl_status(env);
}

plait_status pl_read_picture_settings(pl_env *env, const pl_model *model,
                                      plait_picture_options *out_options) {
    *out_options = (plait_picture_options){sizeof *out_options};
    const char *json = pl_model_property(model, PL_PICTURE_PROPERTY);
    if (!json) return PLAIT_OK;
    pl_value kept;
    if (pl_value_decode(env, PL_FORMAT_JSON, json, strlen(json), NULL, &kept) == PLAIT_OK)
        read_settings(env, &kept, out_options);
    pl_value_release(&kept);
    return pl_error_prefix(env, "the model's property '%s'", PL_PICTURE_PROPERTY);
}
