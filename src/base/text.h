/* Building text: long text on the heap, and short labels that need no memory. */
#ifndef PL_BASE_TEXT_H
#define PL_BASE_TEXT_H

#include "base/env.h"

/* A growing string. Start it as `pl_text text = {.env = env}`. A failure to grow is recorded in the
 * environment, and that piece is left out. */
typedef struct pl_text {
    pl_env *env;
    char *data; /* Ends in a NUL; NULL until something is added. The owner calls pl_free(). */
    size_t size, capacity;
} pl_text;

void pl_text_append(pl_text *text, const void *bytes, size_t size);
void pl_text_printf(pl_text *text, const char *format, ...) PL_PRINTF(2, 3);

/* Short text returned by value, for messages: `pl_fail(..., "%s", pl_dims_label(...).text)`. */
typedef struct pl_label {
    char text[200];
} pl_label;

/* Adds to a label. What does not fit is replaced by "...". */
void pl_label_printf(pl_label *label, const char *format, ...) PL_PRINTF(2, 3);

/* A label of text that need not end in a NUL. */
pl_label pl_label_of(const char *text, size_t size);

/* "[2, 3, 4]" */
pl_label pl_ints_label(const int64_t *values, int64_t count);

/* Whether `string` is exactly the C string `text`. */
bool pl_string_is(plait_string string, const char *text);

/* Whether the C string `text` stands at `offset` in `string`. */
bool pl_string_has_at(plait_string string, size_t offset, const char *text);

/* Orders two strings bytewise, like strcmp(). */
int pl_string_compare(plait_string a, plait_string b);

#endif
