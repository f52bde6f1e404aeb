/* Writing JSON. Commas are added where they are needed. */
#ifndef PL_BASE_JSON_H
#define PL_BASE_JSON_H

#include "base/text.h"

/* Begins an object or an array with '{' or '[', and ends it with '}' or ']'. */
void pl_json_open(pl_text *json, char bracket);
void pl_json_close(pl_text *json, char bracket);

/* The name of an object's next member. Returns `json`: pl_json_int(pl_json_key(json, "n"), 3). */
pl_text *pl_json_key(pl_text *json, const char *name);

/* Text, in which bytes that are not UTF-8 become U+FFFD; null if `text` is NULL. */
void pl_json_string(pl_text *json, const char *text);

void pl_json_bytes(pl_text *json, plait_string text);

/* A value that is JSON already, such as the digits of a number. */
void pl_json_literal(pl_text *json, const char *text);

void pl_json_int(pl_text *json, int64_t value);
void pl_json_bool(pl_text *json, bool value);
void pl_json_null(pl_text *json);

/* A number; null if it is not finite. */
void pl_json_float(pl_text *json, double value);

#endif
