/* What the formats share. */
#include "io/values/formats.h"

#include "base/number.h"
#include "base/utf8.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const pl_declared *pl_expected_type(const plait_type *type) {
    static const pl_declared anything = {.rank = PL_UNKNOWN_RANK};
    const pl_declared *declared = (const pl_declared *)type;
    while (declared && declared->kind == PL_TYPE_OPTIONAL)
        declared = declared->element;
    return declared ? declared : &anything;
}

void pl_note(const plait_read_options *options, plait_header otherwise, const char *format, ...) {
    if (!options->note) return;
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    options->note(options->user, message, otherwise);
}

bool pl_is_score_table(const pl_value *value) {
    if (value->kind != PLAIT_LIST || value->count == 0 || value->items[0].count == 0) return false;
    const pl_value *first = &value->items[0];
    for (const pl_value *row = first; row < first + value->count; row++) {
        if (row->kind != PLAIT_DICT || row->count != first->count) return false;
        for (size_t i = 0; i < row->count; i++) {
            const pl_value *score = &row->items[i];
            if (score->kind != PLAIT_TENSOR || score->tensor.rank != 0 ||
                score->tensor.dtype != first->items[0].tensor.dtype ||
                !pl_key_same(row->keys[i], first->keys[i]))
                return false;
        }
    }
    return true;
}

plait_status pl_as_one_tensor(pl_env *env, const pl_value *value, pl_tensor *out_tensor) {
    *out_tensor = (pl_tensor){0};
    if (value->kind == PLAIT_TENSOR)
        return pl_tensor_dense(env, NULL, &value->tensor, value->tensor.dtype, out_tensor);
    if (!pl_is_score_table(value))
        return pl_fail(env, PLAIT_INVALID_DATA, "this format holds one tensor; use .npz or .json");
    int64_t columns = (int64_t)value->items[0].count, dims[] = {(int64_t)value->count, columns};
    PL_TRY(pl_tensor_create(env, value->items[0].items[0].tensor.dtype, 2, dims, out_tensor));
    for (int64_t i = 0; i < dims[0] * columns; i++)
        memcpy(pl_tensor_at(out_tensor, i),
               value->items[i / columns].items[i % columns].tensor.data,
               pl_dtype_size(out_tensor->dtype));
    return PLAIT_OK;
}

/* Booleans are 0 or 1, and narrow types leave the high bits clear. */
void pl_tidy_elements(const pl_tensor *tensor) {
    uint8_t *bytes = tensor->data;
    int bits = pl_dtype_bits(tensor->dtype);
    if (tensor->dtype == PLAIT_BOOL || (bits > 0 && bits < 8))
        for (int64_t i = 0, count = pl_tensor_count(tensor); i < count; i++)
            bytes[i] = tensor->dtype == PLAIT_BOOL ? bytes[i] != 0 : bytes[i] & ((1 << bits) - 1);
}

plait_status pl_copy_from_file(pl_env *env, const pl_tensor *layout, pl_tensor *out_tensor) {
    PL_TRY(pl_tensor_clone(env, NULL, layout, out_tensor));
    pl_tidy_elements(out_tensor);
    return PLAIT_OK;
}

static void decode_utf16(plait_string file, int low_byte, pl_text *text) {
    const uint8_t *bytes = (const uint8_t *)file.data;
    uint32_t lead = 0;
    for (size_t at = 0; at + 1 < file.size && pl_poll_at(text->env, (int64_t)at) == PLAIT_OK;
         at += 2) {
        uint32_t unit = bytes[at + (size_t)low_byte] | (uint32_t)bytes[at + !low_byte] << 8;
        if (lead && unit >> 10 == 0x37) unit = 0x10000 + ((lead & 0x3ff) << 10 | (unit & 0x3ff));
        lead = unit >> 10 == 0x36 ? unit : 0;
        if (!lead && !(at == 0 && unit == 0xfeff)) pl_utf8_append(text, unit);
    }
}

plait_status pl_decode_text(plait_string file, const plait_read_options *options, pl_text *text) {
    pl_text_append(text, "", 0);
    bool wide = file.size >= 2 && !file.data[0] != !file.data[1];
    if (pl_string_has_at(file, 0, "\xff\xfe") || (wide && file.data[0])) {
        decode_utf16(file, 0, text);
    } else if (pl_string_has_at(file, 0, "\xfe\xff") || wide) {
        decode_utf16(file, 1, text);
    } else if (pl_utf8_is_valid(file)) {
        size_t mark = pl_string_has_at(file, 0, "\xef\xbb\xbf") ? 3 : 0;
        pl_text_append(text, file.data + mark, file.size - mark);
    } else {
        pl_note(options, PLAIT_HEADER_GUESS, "the text is not UTF-8, and is taken as Latin-1");
        for (size_t i = 0; i < file.size && pl_poll_at(text->env, (int64_t)i) == PLAIT_OK; i++)
            pl_utf8_append(text, (uint8_t)file.data[i]);
    }
    PL_TRY(pl_status(text->env));
    /* Old Windows programs end a file with Ctrl-Z. */
    if (text->size > 0 && text->data[text->size - 1] == '\x1a') text->data[--text->size] = '\0';
    if (strlen(text->data) == text->size) return PLAIT_OK;
    return pl_fail(text->env, PLAIT_INVALID_DATA, "this is not a text file");
}

pl_label pl_number_label(const pl_tensor *tensor, int64_t index) {
    pl_label label = {0};
    if (!pl_dtype_is_float(tensor->dtype)) {
        pl_numeral whole = pl_write_numeral(tensor->dtype, pl_tensor_at(tensor, index));
        pl_label_printf(&label, "%s", whole.text);
        return label;
    }
    double number = pl_tensor_float(tensor, index);
    if (isnan(number)) return (pl_label){"NaN"};
    if (isinf(number)) return number > 0 ? (pl_label){"Infinity"} : (pl_label){"-Infinity"};
    bool is_float64 = tensor->dtype == PLAIT_FLOAT64;
    pl_numeral digits = pl_write_float(number, is_float64, is_float64 ? DBL_DIG : FLT_DIG);
    pl_label_printf(&label, "%s%s", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
    return label;
}

static bool is_finite_number(plait_string text) {
    pl_label copy = {0};
    pl_number number;
    if (text.size >= sizeof copy.text || memchr(text.data, 0, text.size)) return false;
    memcpy(copy.text, text.data, text.size);
    return pl_parse_number(copy.text, &number) && isfinite(number.real);
}

bool pl_needs_apostrophe(plait_string text) {
    /* The last four are the full-width forms of the first four. */
    static const char *const starts[] = {"=",
                                         "+",
                                         "-",
                                         "@",
                                         "\t",
                                         "\r",
                                         "\n",
                                         "\xef\xbc\x9d",
                                         "\xef\xbc\x8b",
                                         "\xef\xbc\x8d",
                                         "\xef\xbc\xa0"};
    size_t at = 0;
    while (pl_string_has_at(text, at, "'"))
        at++;
    /* Spreadsheets can be set to trim spaces, and drop NULs. */
    while (at < text.size && (text.data[at] == ' ' || text.data[at] == '\0'))
        at++;
    for (int i = 0; i < PL_COUNT(starts); i++)
        if (pl_string_has_at(text, at, starts[i]))
            return !is_finite_number((plait_string){text.data + at, text.size - at});
    return false;
}

bool pl_parse_number(const char *text, pl_number *out_number) {
    char *end;
    errno = 0;
    out_number->integer = strtoll(text, &end, 10);
    out_number->is_integer = !*end && !errno;
    out_number->real = strtod(text, &end);
    return end != text && !*end && !strpbrk(text, "xX(");
}
