#include "base/image/image.h"

#ifdef PL_WITH_TIFF

#include <string.h>
#include <tiffio.h>

static tmsize_t read_bytes(thandle_t source, void *to, tmsize_t size) {
    return (tmsize_t)pl_cursor_read(source, to, (size_t)size);
}

static tmsize_t write_bytes(thandle_t source, void *from, tmsize_t size) {
    return -1;
}

static toff_t size_of(thandle_t source) {
    return ((pl_cursor *)source)->file.size;
}

static toff_t seek(thandle_t source, toff_t offset, int whence) {
    pl_cursor *cursor = source;
    return cursor->at = offset + (whence == SEEK_CUR   ? cursor->at
                                  : whence == SEEK_END ? size_of(source)
                                                       : 0);
}

static int close_source(thandle_t source) {
    return 0;
}

/* Keeps libtiff from printing. It also reports, as errors, faults that it then gets past. */
static int keep_quiet(TIFF *tiff, void *user, const char *module, const char *format,
                      va_list args) {
    return 1;
}

static plait_status read_picture(pl_env *env, TIFF *tiff, pl_tensor *picture) {
    uint32_t width = 0, height = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    PL_TRY(pl_image_create(env, height, width, 4, picture));
    memset(picture->data, 0, pl_tensor_bytes(picture));
    if (TIFFReadRGBAImageOriented(tiff, width, height, picture->data, ORIENTATION_TOPLEFT, 1))
        return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "it is damaged, or its samples are not colours");
}

plait_status pl_tiff_decode(pl_env *env, plait_string file, pl_tensor *out_picture) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) return pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory");
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_quiet, NULL);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_quiet, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, PL_MAX_PIXELS);
    pl_cursor cursor = {file};
    TIFF *tiff = TIFFClientOpenExt("", "rm", &cursor, read_bytes, write_bytes, seek, close_source,
                                   size_of, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!tiff) return pl_fail(env, PLAIT_INVALID_DATA, "its header is damaged");
    read_picture(env, tiff, out_picture);
    TIFFClose(tiff);
    return pl_status(env);
}

#else

plait_status pl_tiff_decode(pl_env *env, plait_string file, pl_tensor *out_picture) {
    return pl_fail_without(env, "TIFF", "PLAIT_WITH_TIFF");
}

#endif
