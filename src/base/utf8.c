#include "base/utf8.h"

static bool is_character(uint32_t number) {
    return number <= 0x10ffff && (number < 0xd800 || number > 0xdfff);
}

static int length_for(uint32_t character) {
    return character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
}

int pl_utf8_decode(const char *text, size_t size, uint32_t *out_character) {
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t character = *out_character = bytes[0];
    if (character < 0x80) return 1;
    int length = character < 0xe0 ? 2 : character < 0xf0 ? 3 : 4;
    if (character < 0xc0 || character > 0xf4 || (size_t)length > size) return 0;
    character &= 0xffu >> (length + 1);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    *out_character = character;
    return is_character(character) && length_for(character) == length ? length : 0;
}

bool pl_utf8_is_valid(plait_string text) {
    uint32_t character;
    for (size_t at = 0, length; at < text.size; at += length)
        if (!(length = (size_t)pl_utf8_decode(text.data + at, text.size - at, &character)))
            return false;
    return true;
}

void pl_utf8_append(pl_text *text, uint32_t character) {
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (!is_character(character)) character = 0xfffd;
    unsigned char bytes[4];
    int length = length_for(character);
    for (int i = length - 1; i > 0; i--, character >>= 6)
        bytes[i] = 0x80 | (character & 0x3f);
    bytes[0] = (unsigned char)(leads[length] | character);
    pl_text_append(text, bytes, (size_t)length);
}
