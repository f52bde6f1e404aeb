#include "base/text.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static char *extend(pl_text *text, size_t size) {
    size_t needed = text->size + size + 1;
    if (needed > text->capacity && pl_reserve(text->env, &text->data, &text->capacity, needed, 1))
        return NULL;
    text->size += size;
    text->data[text->size] = '\0';
    return text->data + text->size - size;
}

void pl_text_append(pl_text *text, const void *bytes, size_t size) {
    char *end = extend(text, size);
    if (end && size > 0) memcpy(end, bytes, size);
}

void pl_text_printf(pl_text *text, const char *format, ...) {
    va_list args;
    char piece[128]; /* Most pieces are short, and are then formatted only once. */
    va_start(args, format);
    int length = vsnprintf(piece, sizeof piece, format, args);
    va_end(args);
    if (length < 0) return;
    if ((size_t)length < sizeof piece) {
        pl_text_append(text, piece, (size_t)length);
        return;
    }
    char *end = extend(text, (size_t)length);
    if (!end) return;
    va_start(args, format);
    vsnprintf(end, (size_t)length + 1, format, args);
    va_end(args);
}

void pl_label_printf(pl_label *label, const char *format, ...) {
    size_t used = strlen(label->text), available = sizeof label->text - used;
    va_list args;
    va_start(args, format);
    int length = vsnprintf(label->text + used, available, format, args);
    va_end(args);
    if (length > 0 && (size_t)length >= available)
        memcpy(label->text + sizeof label->text - sizeof "...", "...", sizeof "...");
}

pl_label pl_label_of(const char *text, size_t size) {
    pl_label label = {""};
    if (size > 0) pl_label_printf(&label, "%.*s", size < INT16_MAX ? (int)size : INT16_MAX, text);
    return label;
}

pl_label pl_ints_label(const int64_t *values, int64_t count) {
    pl_label label = {"["};
    for (int64_t i = 0; i < count && i < (int64_t)sizeof label.text; i++)
        pl_label_printf(&label, "%s%" PRId64, i ? ", " : "", values[i]);
    pl_label_printf(&label, "]");
    return label;
}

bool pl_string_is(plait_string string, const char *text) {
    return pl_string_compare(string, (plait_string){text, strlen(text)}) == 0;
}

bool pl_string_has_at(plait_string string, size_t offset, const char *text) {
    size_t length = strlen(text);
    return string.size >= offset + length && memcmp(string.data + offset, text, length) == 0;
}

int pl_string_compare(plait_string a, plait_string b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}
