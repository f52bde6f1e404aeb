/* UTF-8, a character at a time. */
#ifndef PL_BASE_UTF8_H
#define PL_BASE_UTF8_H

#include "base/text.h"

/* Reads the character at the start of `size` bytes, and returns its length, or 0 if it is not well
 * formed. */
int pl_utf8_decode(const char *text, size_t size, uint32_t *out_character);

bool pl_utf8_is_valid(plait_string text);

/* Appends a character, or U+FFFD for a number that is none. */
void pl_utf8_append(pl_text *text, uint32_t character);

#endif
