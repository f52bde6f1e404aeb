#include "cli/values.h"

#include "cli/terminal.h"

#include <inttypes.h>
#include <string.h>

plait_value *cli_empty(plait_kind kind) {
    plait_value *value;
    cli_check(plait_value_create(cli_context, kind, &value, &cli_error));
    return cli_keep_value(value);
}

plait_value *cli_zeros(plait_dtype dtype, int rank, const int64_t *dims) {
    plait_value *value;
    cli_check(plait_tensor_create(cli_context, dtype, rank, dims, NULL, &value, &cli_error));
    return cli_keep_value(value);
}

plait_value *cli_reshape(const plait_value *tensor, int rank, const int64_t *dims) {
    plait_value *shaped;
    cli_check(plait_tensor_reshape(cli_context, tensor, rank, dims, &shaped, &cli_error));
    return cli_keep_value(shaped);
}

plait_value *cli_cast(const plait_value *value, plait_dtype dtype) {
    plait_value *cast;
    cli_check(plait_value_cast(cli_context, value, dtype, &cast, &cli_error));
    return cli_keep_value(cast);
}

plait_value *cli_find(const plait_value *dict, const char *name) {
    return plait_dict_find(dict, plait_text_key(name));
}

static plait_value *share(const plait_value *value) {
    plait_value *shared;
    cli_check(plait_value_create(cli_context, PLAIT_NONE, &shared, &cli_error));
    cli_check(plait_value_set(cli_context, shared, value, &cli_error));
    return shared;
}

void cli_put(plait_value *dict, plait_key key, const plait_value *value) {
    cli_check(plait_dict_set(cli_context, dict, key, share(value), &cli_error));
}

void cli_append(plait_value *list, const plait_value *value) {
    cli_check(plait_list_append(cli_context, list, share(value), &cli_error));
}

const char *cli_key_text(const plait_value *dict, size_t index) {
    plait_key key = plait_dict_key(dict, index);
    return key.text.data ? key.text.data : cli_format("%" PRId64, key.number);
}

const char *cli_value_text(const plait_value *value) {
    plait_kind kind = plait_value_kind(value);
    if (kind == PLAIT_NONE) return "nothing";
    if (kind != PLAIT_TENSOR)
        return cli_format("a %s of %s", kind == PLAIT_LIST ? "list" : "dictionary",
                          cli_plural((int64_t)plait_value_count(value), "item"));
    const char *sizes = "";
    for (int axis = 0; axis < plait_tensor_rank(value); axis++)
        sizes = cli_format("%s%s%" PRId64, sizes, axis ? ", " : "", plait_tensor_dims(value)[axis]);
    return cli_format("%s[%s]", plait_dtype_name(plait_tensor_dtype(value)), sizes);
}

bool cli_has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(path, '.');
    for (const char *at = extensions; dot && *at;) {
        size_t length = strcspn(at, "|");
        if (strlen(dot) == length && strncasecmp(dot, at, length) == 0) return true;
        at += length + (at[length] == '|');
    }
    return false;
}
