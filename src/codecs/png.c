#include "codecs/picture.h"

#ifdef PL_WITH_PNG

#include "base/memory.h"

#include <png.h>

static void on_error(png_structp png, const char *message) {
    pl_fail(png_get_error_ptr(png), PLAIT_INVALID_DATA, "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    if (pl_cursor_read(png_get_io_ptr(png), to, size) < size)
        png_error(png, "the file is cut short");
}

/* Samples are taken as they are stored, with no gamma correction, as models are trained on them. */
static void read_picture(pl_env *env, png_structp png, png_infop info, bool keep_depth,
                         pl_tensor *picture) {
    if (setjmp(png_jmpbuf(png))) return;
    png_read_info(png, info);
    png_set_expand(png);
    if (keep_depth)
        png_set_swap(png);
    else
        png_set_strip_16(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (pl_picture_create(env, png_get_image_height(png, info), png_get_image_width(png, info),
                          png_get_channels(png, info), png_get_bit_depth(png, info) == 16, picture))
        return;
    for (int64_t i = 0; i < passes * picture->dims[0] && pl_poll(env) == PLAIT_OK; i++)
        png_read_row(png, pl_tensor_select(picture, 0, i % picture->dims[0]).data, NULL);
}

plait_status pl_png_decode(pl_env *env, plait_string file, bool keep_depth,
                           pl_tensor *out_picture) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, env, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    pl_cursor cursor = {file};
    png_set_read_fn(png, &cursor, read_bytes);
    if (info)
        read_picture(env, png, info, keep_depth, out_picture);
    else
        pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory");
    png_destroy_read_struct(&png, &info, NULL);
    return pl_status(env);
}

plait_status pl_png_encode(pl_text *file, const pl_tensor *picture) {
    static const png_uint_32 formats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                          PNG_FORMAT_RGBA};
    const int64_t *dims = picture->dims;
    if (picture->dtype != PLAIT_UINT8 || picture->rank != 3 || dims[2] > 4 ||
        pl_tensor_count(picture) == 0 || dims[0] * dims[1] > PL_MAX_PIXELS)
        return pl_fail(file->env, PLAIT_INVALID_DATA,
                       "a picture is uint8[height, width, 1 to 4], not %s",
                       pl_tensor_label(picture).text);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)dims[1],
                       .height = (png_uint_32)dims[0],
                       .format = formats[dims[2] - 1]};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = pl_alloc(file->env, size, 1);
    if (bytes && png_image_write_to_memory(&image, bytes, &size, 0, picture->data, 0, NULL))
        pl_text_append(file, bytes, size);
    else
        pl_fail(file->env, PLAIT_INVALID_DATA, "cannot encode the picture: %s", image.message);
    pl_free(bytes);
    return pl_status(file->env);
}

#else

plait_status pl_png_decode(pl_env *env, plait_string file, bool keep_depth,
                           pl_tensor *out_picture) {
    return pl_fail_without(env, "PNG", "PLAIT_WITH_PNG");
}

plait_status pl_png_encode(pl_text *file, const pl_tensor *picture) {
    return pl_fail_without(file->env, "PNG", "PLAIT_WITH_PNG");
}

#endif
