/* The library's values, for code that exits on failure. What these make is kept until the end. */
#ifndef PLAIT_CLI_VALUES_H
#define PLAIT_CLI_VALUES_H

#include "cli/cli.h"

/* Nothing, an empty list or an empty dictionary; and a tensor of zeros. */
plait_value *cli_empty(plait_kind kind);
plait_value *cli_zeros(plait_dtype dtype, int rank, const int64_t *dims);

plait_value *cli_reshape(const plait_value *tensor, int rank, const int64_t *dims);
plait_value *cli_cast(const plait_value *value, plait_dtype dtype);

/* The item under a name, or NULL. */
plait_value *cli_find(const plait_value *dict, const char *name);

/* Put an item that shares the memory of `value` into a dictionary or a list. */
void cli_put(plait_value *dict, plait_key key, const plait_value *value);
void cli_append(plait_value *list, const plait_value *value);

/* The key of a dictionary's item, as text. */
const char *cli_key_text(const plait_value *dict, size_t index);

/* "float32[2, 3]", "a list of 2 items" */
const char *cli_value_text(const plait_value *value);

/* Whether a path ends, in any case, in one of `extensions`, which are written ".a|.b". */
bool cli_has_extension(const char *path, const char *extensions);

#endif
