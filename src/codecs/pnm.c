/* Netpbm's PBM, PGM and PPM, in text (P1 to P3) or binary (P4 to P6). */
#include "codecs/picture.h"

#include <ctype.h>

/* The next byte, or -1. */
static int next_byte(pl_cursor *cursor) {
    uint8_t byte;
    return pl_cursor_read(cursor, &byte, 1) ? byte : -1;
}

/* Reads a number after any blanks and comments, and the byte that ends it; or gives -1. */
static int64_t next_number(pl_cursor *cursor, bool one_digit) {
    int byte = next_byte(cursor);
    for (bool in_comment = false; byte >= 0; byte = next_byte(cursor)) {
        in_comment = byte == '#' || (in_comment && byte != '\n');
        if (!in_comment && !isspace(byte)) break;
    }
    if (!isdigit(byte)) return -1;
    int64_t number = byte - '0';
    while (!one_digit && isdigit(byte = next_byte(cursor)))
        number = pl_min(number * 10 + byte - '0', INT32_MAX);
    return number;
}

/* The sample in column `x`, or -1. A binary bitmap packs eight to a byte, row by row. */
static int64_t next_sample(pl_cursor *cursor, int kind, int64_t white, int64_t x) {
    if (kind <= 3) return next_number(cursor, kind == 1);
    if (kind == 4 && x % 8 > 0) cursor->at--;
    int byte = next_byte(cursor);
    if (byte < 0) return -1;
    if (kind == 4) return byte >> (7 - x % 8) & 1;
    int low = white > 255 ? next_byte(cursor) : 0;
    return low < 0 ? -1 : white > 255 ? byte << 8 | low : byte;
}

plait_status pl_pnm_decode(pl_env *env, plait_string file, bool keep_depth,
                           pl_tensor *out_picture) {
    pl_cursor cursor = {file, 2};
    int kind = file.data[1] - '0';
    bool is_bitmap = kind % 3 == 1;
    int64_t width = next_number(&cursor, false), height = next_number(&cursor, false);
    int64_t white = is_bitmap ? 1 : next_number(&cursor, false);
    if (white < 1 || white > UINT16_MAX)
        return pl_fail(env, PLAIT_INVALID_DATA, "its header is damaged");
    PL_TRY(pl_picture_create(env, height, width, kind % 3 == 0 ? 3 : 1,
                             keep_depth && white > UINT8_MAX, out_picture));
    for (int64_t i = 0, count = pl_tensor_count(out_picture); i < count; i++) {
        PL_TRY(pl_poll_at(env, i));
        int64_t sample = next_sample(&cursor, kind, white, i % width);
        if (sample < 0 || sample > white)
            return pl_fail(env, PLAIT_INVALID_DATA, "it is damaged or cut short");
        /* In a bitmap, 1 is black. */
        pl_picture_store(out_picture, i, is_bitmap ? !sample : sample, white);
    }
    return PLAIT_OK;
}
