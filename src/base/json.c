#include "base/json.h"

#include "base/number.h"
#include "base/utf8.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static void separate(pl_text *json) {
    if (json->size > 0 && !strchr("[{ ", json->data[json->size - 1])) pl_text_append(json, ", ", 2);
}

void pl_json_open(pl_text *json, char bracket) {
    separate(json);
    pl_text_append(json, &bracket, 1);
}

void pl_json_close(pl_text *json, char bracket) {
    pl_text_append(json, &bracket, 1);
}

pl_text *pl_json_key(pl_text *json, const char *name) {
    pl_json_string(json, name);
    pl_text_append(json, ": ", 2);
    return json;
}

/* Appends the ASCII that `text` starts with, up to any that needs an escape. Returns its size. */
static size_t append_plain(pl_text *json, const char *text, size_t size) {
    size_t end = 0;
    while (end < size && text[end] >= ' ' && text[end] < 0x7f && text[end] != '"' &&
           text[end] != '\\')
        end++;
    pl_text_append(json, text, end);
    return end;
}

/* Appends the first character of `text`, or a stand-in for a stray byte. Returns its size. */
static size_t append_character(pl_text *json, const char *text, size_t size) {
    uint32_t character;
    int length = pl_utf8_decode(text, size, &character);
    if (length == 0)
        pl_text_printf(json, "\\ufffd");
    else if (character == '"' || character == '\\')
        pl_text_printf(json, "\\%c", (char)character);
    else if (character < ' ' || (character >= 0x7f && character < 0xa0)) /* Control codes. */
        pl_text_printf(json, "\\u%04x", character);
    else
        pl_text_append(json, text, (size_t)length);
    return length ? (size_t)length : 1;
}

void pl_json_bytes(pl_text *json, plait_string text) {
    pl_json_open(json, '"');
    for (size_t at = 0; at < text.size;) {
        at += append_plain(json, text.data + at, text.size - at);
        if (at < text.size) at += append_character(json, text.data + at, text.size - at);
    }
    pl_json_close(json, '"');
}

void pl_json_string(pl_text *json, const char *text) {
    if (text)
        pl_json_bytes(json, (plait_string){text, strlen(text)});
    else
        pl_json_null(json);
}

void pl_json_literal(pl_text *json, const char *text) {
    separate(json);
    pl_text_append(json, text, strlen(text));
}

void pl_json_int(pl_text *json, int64_t value) {
    separate(json);
    pl_text_printf(json, "%" PRId64, value);
}

void pl_json_bool(pl_text *json, bool value) {
    pl_json_literal(json, value ? "true" : "false");
}

void pl_json_null(pl_text *json) {
    pl_json_literal(json, "null");
}

void pl_json_float(pl_text *json, double value) {
    if (isfinite(value))
        pl_json_literal(json, pl_write_float(value, true, DBL_DECIMAL_DIG).text);
    else
        pl_json_null(json);
}
