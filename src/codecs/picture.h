/* Pictures in memory, as dense tensors of uint8 or uint16[height, width, channels], in which the
 * greatest number is white. One channel is grey, and three are red, green and blue; two and four
 * add opacity, by which the colours are not multiplied. */
#ifndef PL_CODECS_PICTURE_H
#define PL_CODECS_PICTURE_H

#include "base/tensor.h"

/* The most pixels in a picture, since a small file can claim a vast one. */
enum { PL_MAX_PIXELS = 1 << 28 };

/* Whether a file starts like a PNG, JPEG, JPEG 2000, TIFF, WebP, BMP or PNM picture. */
bool pl_is_picture_file(plait_string file);

/* Decodes one, as uint16 if it has more than 8 bits and `keep_depth` is set. A damaged file gives
 * PLAIT_INVALID_DATA. EXIF data is not read; but a TIFF's orientation is part of that format, so
 * such a picture comes upright. */
plait_status pl_picture_decode(pl_env *env, plait_string file, bool keep_depth,
                               pl_tensor *out_picture);

/* How a picture is stored, numbered from 1 to 8 as in TIFF and EXIF. */
enum { PL_UNKNOWN_ORIENTATION = 0, PL_UPRIGHT = 1 };

/* The orientation in the EXIF data of a JPEG, PNG or WebP file. It is upright if there is no such
 * data, and unknown if there is but this build cannot read it. */
int pl_exif_orientation(pl_env *env, plait_string file);

/* Replaces a picture that is stored in `orientation` by an upright one. */
plait_status pl_picture_turn(pl_env *env, int orientation, pl_tensor *picture);

/* Appends a picture of uint8 as a PNG file. */
plait_status pl_png_encode(pl_text *file, const pl_tensor *picture);

/* The decoders of each format, which may leave a picture for their caller to release on failure. */
typedef plait_status pl_picture_decoder(pl_env *env, plait_string file, bool keep_depth,
                                        pl_tensor *out_picture);
pl_picture_decoder pl_png_decode, pl_jpeg_decode, pl_jpeg2000_decode, pl_tiff_decode,
    pl_webp_decode, pl_bmp_decode, pl_pnm_decode;

/* A place in a file, which may be past its end. */
typedef struct pl_cursor {
    plait_string file;
    size_t at;
} pl_cursor;

/* Copies up to `size` bytes, moves past them, and returns how many there were. */
size_t pl_cursor_read(pl_cursor *cursor, void *to, size_t size);

/* Allocates a picture of a size that a file states: of uint16 if it is `deep`. */
plait_status pl_picture_create(pl_env *env, int64_t height, int64_t width, int channels, bool deep,
                               pl_tensor *out_picture);

/* The greatest sample of a picture's type. */
static inline int64_t pl_picture_white(const pl_tensor *picture) {
    return picture->dtype == PLAIT_UINT16 ? UINT16_MAX : UINT8_MAX;
}

/* Sets sample `index` to the share `sample / white` of that, rounded and kept within range. */
void pl_picture_store(const pl_tensor *picture, int64_t index, int64_t sample, int64_t white);

#endif
