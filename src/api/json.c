#include "api/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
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

/* The length of the well-formed UTF-8 character at `at`, or 0. */
static int character_length(const unsigned char *at) {
    if (at[0] < 0x80) return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4) return 0;
    int length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    for (int i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    bool overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
    bool no_character = (at[0] == 0xed && at[1] >= 0xa0) || (at[0] == 0xf4 && at[1] >= 0x90);
    return overlong || no_character ? 0 : length;
}

void pl_json_string(pl_text *json, const char *text) {
    if (!text) {
        pl_json_null(json);
        return;
    }
    pl_json_open(json, '"');
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = character_length(at);
        if (length == 0)
            pl_text_printf(json, "\\ufffd");
        else if (*at == '"' || *at == '\\')
            pl_text_printf(json, "\\%c", *at);
        else if (*at < ' ' || *at == 0x7f)
            pl_text_printf(json, "\\u%04x", *at);
        else if (*at == 0xc2 && at[1] < 0xa0) /* Control codes that a terminal would obey. */
            pl_text_printf(json, "\\u%04x", at[1]);
        else
            pl_text_append(json, at, (size_t)length);
        at += length ? length : 1;
    }
    pl_json_close(json, '"');
}

void pl_json_int(pl_text *json, int64_t value) {
    separate(json);
    pl_text_printf(json, "%" PRId64, value);
}

void pl_json_bool(pl_text *json, bool value) {
    separate(json);
    pl_text_printf(json, "%s", value ? "true" : "false");
}

void pl_json_null(pl_text *json) {
    separate(json);
    pl_text_printf(json, "null");
}

void pl_json_float(pl_text *json, double value) {
    if (!isfinite(value)) {
        pl_json_null(json);
        return;
    }
    char digits[32];
    snprintf(digits, sizeof digits, "%.17g", value);
    char *comma = strchr(digits, ','); /* The program's locale may write one for the point. */
    if (comma) *comma = '.';
    separate(json);
    pl_text_printf(json, "%s", digits);
}
