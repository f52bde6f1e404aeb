#include "codecs/picture.h"

#include <inttypes.h>
#include <string.h>

typedef struct format {
    const char *name;
    size_t offset;
    const char *magic;
    pl_picture_decoder *decode;
} format;

static const format *find_format(plait_string file) {
    static const format formats[] = {
        {"PNG", 0, "\x89PNG", pl_png_decode},
        {"JPEG", 0, "\xff\xd8\xff", pl_jpeg_decode},
        {"JPEG 2000", 4, "jP  \r\n", pl_jpeg2000_decode},
        {"JPEG 2000", 0, "\xff\x4f\xff\x51", pl_jpeg2000_decode},
        {"TIFF", 0, "II*", pl_tiff_decode},
        {"WebP", 8, "WEBP", pl_webp_decode},
    };
    static const format big_endian_tiff = {"TIFF", .decode = pl_tiff_decode},
                        bmp = {"BMP", .decode = pl_bmp_decode},
                        pnm = {"PNM", .decode = pl_pnm_decode};
    for (int i = 0; i < PL_COUNT(formats); i++)
        if (pl_string_has_at(file, formats[i].offset, formats[i].magic)) return &formats[i];
    if (pl_string_has_at(file, 0, "MM") && pl_string_has_at(file, 3, "*")) return &big_endian_tiff;
    /* Two letters are not enough to go by, since a table may start with "BMI" or "P1,". */
    if (pl_string_has_at(file, 0, "BM") && memchr(file.data, 0, file.size)) return &bmp;
    bool is_pnm =
        file.size > 2 && file.data[0] == 'P' && file.data[1] >= '1' && file.data[1] <= '6';
    return is_pnm && strchr(" \t\r\n#", file.data[2]) ? &pnm : NULL;
}

bool pl_is_picture_file(plait_string file) {
    return find_format(file) != NULL;
}

plait_status pl_picture_decode(pl_env *env, plait_string file, bool keep_depth,
                               pl_tensor *out_picture) {
    *out_picture = (pl_tensor){0};
    const format *found = find_format(file);
    if (!found) return pl_fail(env, PLAIT_INVALID_DATA, "this is not a picture in a known format");
    if (found->decode(env, file, keep_depth, out_picture) == PLAIT_OK) return PLAIT_OK;
    pl_tensor_release(out_picture);
    return pl_error_prefix(env, "cannot decode the %s picture", found->name);
}

size_t pl_cursor_read(pl_cursor *cursor, void *to, size_t size) {
    if (cursor->at >= cursor->file.size) return 0;
    if (size > cursor->file.size - cursor->at) size = cursor->file.size - cursor->at;
    memcpy(to, cursor->file.data + cursor->at, size);
    cursor->at += size;
    return size;
}

plait_status pl_picture_create(pl_env *env, int64_t height, int64_t width, int channels, bool deep,
                               pl_tensor *out_picture) {
    if (height < 1 || width < 1) return pl_fail(env, PLAIT_INVALID_DATA, "it has no pixels");
    if (height > PL_MAX_PIXELS / width)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED,
                       "%" PRId64 "x%" PRId64 " passes the limit of %d pixels", width, height,
                       PL_MAX_PIXELS);
    return pl_tensor_create(env, deep ? PLAIT_UINT16 : PLAIT_UINT8, 3,
                            (int64_t[]){height, width, channels}, out_picture);
}

void pl_picture_store(const pl_tensor *picture, int64_t index, int64_t sample, int64_t white) {
    int64_t most = pl_picture_white(picture);
    if (white != most) sample = (sample * most + white / 2) / white;
    if (picture->dtype == PLAIT_UINT16)
        ((uint16_t *)picture->data)[index] = (uint16_t)pl_clamp(sample, 0, most);
    else
        ((uint8_t *)picture->data)[index] = (uint8_t)pl_clamp(sample, 0, most);
}
