/* Turning a picture the way that its camera was held. */
#include "codecs/picture.h"

#include "base/memory.h"

#include <string.h>

#ifdef PL_WITH_EXIF
#include <libexif/exif-data.h>
#endif

/* What comes before the EXIF data in a JPEG file, and in some others. */
static const char exif_mark[6] = "Exif\0";

/* Up to `size` bytes from `offset`, as far as the file has them. */
static plait_string part_of(plait_string file, size_t offset, size_t size) {
    if (offset > file.size) return (plait_string){0};
    return (plait_string){file.data + offset,
                          size < file.size - offset ? size : file.size - offset};
}

static size_t length_at(plait_string file, size_t offset, size_t size, bool big_endian) {
    plait_string field = part_of(file, offset, size);
    size_t length = 0;
    for (size_t i = 0; i < field.size; i++)
        length = length << 8 | (uint8_t)field.data[big_endian ? i : field.size - 1 - i];
    return length;
}

static bool has_mark(plait_string block) {
    return block.size >= sizeof exif_mark && memcmp(block.data, exif_mark, sizeof exif_mark) == 0;
}

static plait_string find_in_jpeg(plait_string file) {
    for (size_t at = 2; pl_string_has_at(file, at, "\xff");) {
        if (pl_string_has_at(file, at + 1, "\xda")) break; /* The pixels start. */
        size_t length = length_at(file, at + 2, 2, true);
        plait_string segment = part_of(file, at + 4, length - 2);
        if (pl_string_has_at(file, at + 1, "\xe1") && has_mark(segment)) return segment;
        bool is_padding = pl_string_has_at(file, at + 1, "\xff");
        at += is_padding ? 1 : 2 + length;
    }
    return (plait_string){0};
}

static plait_string find_in_png(plait_string file) {
    for (size_t at = 8, length; at < file.size; at += 12 + length) {
        length = length_at(file, at, 4, true);
        if (pl_string_has_at(file, at + 4, "eXIf")) return part_of(file, at + 8, length);
    }
    return (plait_string){0};
}

static plait_string find_in_webp(plait_string file) {
    for (size_t at = 12, length; at < file.size; at += 8 + length + length % 2) {
        length = length_at(file, at + 4, 4, false);
        if (pl_string_has_at(file, at, "EXIF")) return part_of(file, at + 8, length);
    }
    return (plait_string){0};
}

static plait_string find_exif(plait_string file) {
    plait_string block = pl_string_has_at(file, 0, "\xff\xd8")  ? find_in_jpeg(file)
                         : pl_string_has_at(file, 0, "\x89PNG") ? find_in_png(file)
                         : pl_string_has_at(file, 8, "WEBP")    ? find_in_webp(file)
                                                                : (plait_string){0};
    return has_mark(block) ? part_of(block, sizeof exif_mark, block.size) : block;
}

#ifdef PL_WITH_EXIF

static int read_orientation(pl_env *env, plait_string block) {
    pl_text marked = {.env = env};
    pl_text_append(&marked, exif_mark, sizeof exif_mark);
    pl_text_append(&marked, block.data, block.size);
    ExifData *exif =
        pl_failed(env) ? NULL : exif_data_new_from_data((uint8_t *)marked.data, marked.size);
    pl_free(marked.data);
    if (!exif) {
        pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory");
        return PL_UPRIGHT;
    }
    /* libexif has brought the entry to the type that the standard gives it. */
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    int orientation = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                          ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                          : PL_UPRIGHT;
    exif_data_unref(exif);
    return orientation ? orientation : PL_UPRIGHT;
}

#else

static int read_orientation(pl_env *env, plait_string block) {
    return PL_UNKNOWN_ORIENTATION;
}

#endif

int pl_exif_orientation(pl_env *env, plait_string file) {
    plait_string block = find_exif(file);
    return block.size > 0 ? read_orientation(env, block) : PL_UPRIGHT;
}

static void reverse(pl_tensor *view, int axis) {
    view->data = pl_tensor_select(view, axis, view->dims[axis] - 1).data;
    view->strides[axis] = -view->strides[axis];
}

plait_status pl_picture_turn(pl_env *env, int orientation, pl_tensor *picture) {
    if (orientation <= PL_UPRIGHT || orientation > 8) return pl_status(env);
    /* 2 to 4 are mirrored, half turned and flipped; 5 to 8 are 1 to 4 of the transpose. */
    bool transposed = orientation > 4;
    int flip = (orientation - 1) % 4;
    pl_tensor view = pl_tensor_permute(picture, (int[]){transposed, !transposed, 2}), upright;
    if (flip == 1 || flip == 2) reverse(&view, 1);
    if (flip == 2 || flip == 3) reverse(&view, 0);
    PL_TRY(pl_tensor_clone(env, NULL, &view, &upright));
    pl_tensor_release(picture);
    *picture = upright;
    return PLAIT_OK;
}
