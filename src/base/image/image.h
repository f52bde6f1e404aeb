/* Pictures in memory, as dense tensors of uint8[height, width, channels]. One channel is grey, and
 * three are red, green and blue; two and four add opacity. */
#ifndef PL_BASE_IMAGE_IMAGE_H
#define PL_BASE_IMAGE_IMAGE_H

#include "base/tensor.h"

/* The most pixels in a picture, since a small file can claim a vast one. */
enum { PL_MAX_PIXELS = 1 << 28 };

/* Whether a file starts like a PNG, JPEG, JPEG 2000, TIFF, WebP, BMP or PNM picture. */
bool pl_is_image_file(plait_string file);

/* Decodes one. A damaged file gives PLAIT_INVALID_DATA. */
plait_status pl_image_decode(pl_env *env, plait_string file, pl_tensor *out_picture);

/* Appends a picture as a PNG file. */
plait_status pl_png_encode(pl_text *file, const pl_tensor *picture);

/* The decoders of each format, which may leave a picture for their caller to release on failure. */
typedef plait_status pl_image_decoder(pl_env *env, plait_string file, pl_tensor *out_picture);
pl_image_decoder pl_png_decode, pl_jpeg_decode, pl_jpeg2000_decode, pl_tiff_decode, pl_webp_decode,
    pl_bmp_decode, pl_pnm_decode;

/* A place in a file, which may be past its end. */
typedef struct pl_cursor {
    plait_string file;
    size_t at;
} pl_cursor;

/* Copies up to `size` bytes, moves past them, and returns how many there were. */
size_t pl_cursor_read(pl_cursor *cursor, void *to, size_t size);

/* Allocates a picture of a size that a file states. */
plait_status pl_image_create(pl_env *env, int64_t height, int64_t width, int channels,
                             pl_tensor *out_picture);

#endif
