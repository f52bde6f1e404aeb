#include "io/tensor_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/os.h"
#include "codecs/picture.h"
#include "io/onnx.h"
#include "io/sniff.h"
#include "io/values/formats.h"

#include <string.h>

static plait_status read_picture(pl_env *env, plait_string file, const plait_read_options *options,
                                 pl_value *out_value) {
    out_value->kind = PLAIT_TENSOR;
    PL_TRY(pl_picture_decode(env, file, options->keep_depth, &out_value->tensor));
    int orientation = pl_exif_orientation(env, file);
    if (orientation == PL_UNKNOWN_ORIENTATION)
        pl_note(options, PLAIT_HEADER_GUESS,
                "the picture may lie on its side: reading its EXIF data needs the CMake option "
                "PLAIT_WITH_EXIF, and that option's library");
    return pl_picture_turn(env, orientation, &out_value->tensor);
}

static plait_status write_png(pl_text *file, const pl_value *value) {
    pl_tensor picture;
    PL_TRY(pl_as_one_tensor(file->env, value, &picture));
    pl_png_encode(file, &picture);
    pl_tensor_release(&picture);
    return pl_status(file->env);
}

static const struct {
    const char *extension;
    pl_value_reader *read;
    pl_value_writer *write;
    plait_content content;
} formats[PL_FORMAT_COUNT] = {
    [PL_FORMAT_NPY] = {".npy", pl_read_npy, pl_write_npy},
    [PL_FORMAT_NPZ] = {".npz", pl_read_npz, pl_write_npz},
    [PL_FORMAT_SAFETENSORS] = {".safetensors", pl_read_safetensors},
    [PL_FORMAT_JSON] = {".json", pl_read_json, pl_write_json, PLAIT_CONTENT_JSON},
    [PL_FORMAT_CSV] = {".csv", pl_read_csv, pl_write_csv, PLAIT_CONTENT_TABLE},
    [PL_FORMAT_PICTURE] = {".png", read_picture, write_png, PLAIT_CONTENT_PICTURE},
};

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* PL_FORMAT_COUNT if the extension names none. */
static pl_value_format format_by_name(const char *path) {
    pl_value_format format = 0;
    while (format < PL_FORMAT_COUNT && !has_extension(path, formats[format].extension))
        format++;
    return has_extension(path, ".tsv") || has_extension(path, ".txt") ? PL_FORMAT_CSV : format;
}

static pl_value_format format_of(const char *path, plait_string file) {
    if (pl_string_has_at(file, 0, "\x93NUMPY")) return PL_FORMAT_NPY;
    if (pl_string_has_at(file, 0, "PK\3\4")) return PL_FORMAT_NPZ;
    if (format_by_name(path) != PL_FORMAT_COUNT) return format_by_name(path);
    if (pl_is_picture_file(file)) return PL_FORMAT_PICTURE;
    if (pl_string_has_at(file, 8, "{\"") && file.data[7] == 0) return PL_FORMAT_SAFETENSORS;
    if (file.data[0] == '[' || file.data[0] == '{') return PL_FORMAT_JSON;
    bool is_utf16 = pl_string_has_at(file, 0, "\xff\xfe") || pl_string_has_at(file, 0, "\xfe\xff");
    return is_utf16 || !memchr(file.data, 0, file.size) ? PL_FORMAT_CSV : PL_FORMAT_COUNT;
}

plait_status pl_value_decode(pl_env *env, pl_value_format format, const void *bytes, size_t size,
                             const plait_read_options *options, pl_value *out_value) {
    static const plait_read_options defaults = {sizeof defaults};
    *out_value = (pl_value){0};
    void *previous = pl_os_enter_c_locale();
    formats[format].read(env, (plait_string){bytes, size}, options ? options : &defaults,
                         out_value);
    pl_os_leave_c_locale(previous);
    if (pl_failed(env)) pl_value_release(out_value);
    return pl_status(env);
}

static plait_status read_file(pl_env *env, const char *path, const pl_buffer *file,
                              const plait_read_options *options, pl_value *out_value,
                              plait_content *out_content) {
    const char *verdict = pl_sniff_download(file->data, file->size);
    if (verdict) return pl_fail(env, PLAIT_INVALID_DATA, "%s", verdict);
    pl_value_format format = format_of(path, (plait_string){file->data, file->size});
    if (format == PL_FORMAT_COUNT)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "this is not .npy, .npz, .safetensors, JSON, CSV or a picture, and its name "
                       "does not end in .pb");
    *out_content = formats[format].content;
    return pl_value_decode(env, format, file->data, file->size, options, out_value);
}

plait_status pl_value_read(pl_env *env, const char *path, const plait_read_options *options,
                           pl_value *out_value, plait_content *out_content) {
    *out_value = (pl_value){0};
    *out_content = PLAIT_CONTENT_ARRAYS;
    const pl_declared *expected = (const pl_declared *)options->expected;
    if (has_extension(path, ".pb"))
        return pl_onnx_read_value(env, path, expected ? expected->kind : PL_TYPE_TENSOR, out_value);
    pl_buffer *file = pl_file_read(env, path);
    if (file) read_file(env, path, file, options, out_value, out_content);
    if (pl_file_release(env, file)) pl_value_release(out_value);
    return pl_error_prefix(env, "%s", path);
}

plait_status pl_value_write(pl_env *env, const pl_value *value, const char *path) {
    pl_value_format format = format_by_name(path);
    if (format == PL_FORMAT_COUNT || !formats[format].write ||
        !has_extension(path, formats[format].extension))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "%s: the name must end in .npz, .npy, .json, .csv or .png", path);
    pl_text file = {.env = env};
    void *previous = pl_os_enter_c_locale();
    formats[format].write(&file, value);
    pl_os_leave_c_locale(previous);
    if (pl_poll(env) == PLAIT_OK) pl_file_write(env, path, file.data ? file.data : "", file.size);
    pl_free(file.data);
    return pl_error_prefix(env, "%s", path);
}
