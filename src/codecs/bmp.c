/* Windows bitmaps with no compression: of a palette, or of 24 or 32 bits. */
#include "codecs/picture.h"

#include <stdlib.h>

enum { FILE_HEADER = 14, INFO_HEADER = 40, UNCOMPRESSED = 0, MASKED = 3 };

static uint32_t field(plait_string file, size_t offset, size_t size) {
    uint32_t number = 0;
    pl_cursor_read(&(pl_cursor){file, offset}, &number, size);
    return number;
}

/* A pixel as 0xRRGGBB. */
static uint32_t colour_at(plait_string file, size_t row, int64_t x, uint32_t bits) {
    size_t bit = (size_t)x * bits;
    if (bits > 8) return field(file, row + bit / 8, 3);
    uint32_t index = field(file, row + bit / 8, 1) >> (8 - bits - bit % 8) & ((1u << bits) - 1);
    return field(file, FILE_HEADER + (size_t)field(file, FILE_HEADER, 4) + 4 * index, 3);
}

static bool is_supported(plait_string file, uint32_t bits) {
    uint32_t compression = field(file, 30, 4), red_mask = field(file, FILE_HEADER + INFO_HEADER, 4);
    if (field(file, FILE_HEADER, 4) < INFO_HEADER) return false;
    if (compression == MASKED) return bits == 32 && red_mask == 0xff0000;
    return compression == UNCOMPRESSED &&
           (bits == 1 || bits == 4 || bits == 8 || bits == 24 || bits == 32);
}

plait_status pl_bmp_decode(pl_env *env, plait_string file, bool keep_depth,
                           pl_tensor *out_picture) {
    uint32_t start = field(file, 10, 4), bits = field(file, 28, 2);
    /* Rows run from the bottom up, unless the height is negative. */
    int64_t width = (int32_t)field(file, 18, 4), stated = (int32_t)field(file, 22, 4),
            height = llabs(stated);
    if (!is_supported(file, bits))
        return pl_fail(env, PLAIT_INVALID_DATA, "it is damaged, compressed or of 16 bits");
    PL_TRY(pl_picture_create(env, height, width, 3, false, out_picture));
    int64_t row_bytes = pl_round_up(width * bits, 32) / 8;
    if (start + height * row_bytes > (int64_t)file.size)
        return pl_fail(env, PLAIT_INVALID_DATA, "the file is cut short");
    uint8_t *to = out_picture->data;
    for (int64_t y = 0; y < height; y++) {
        PL_TRY(pl_poll(env));
        size_t row = start + (size_t)((stated < 0 ? y : height - 1 - y) * row_bytes);
        for (int64_t x = 0; x < width; x++) {
            uint32_t colour = colour_at(file, row, x, bits);
            for (int shift = 16; shift >= 0; shift -= 8)
                *to++ = (uint8_t)(colour >> shift);
        }
    }
    return PLAIT_OK;
}
