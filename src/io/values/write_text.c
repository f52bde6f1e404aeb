/* Writing JSON and CSV. */
#include "io/values/formats.h"

#include "base/json.h"
#include "base/value_map.h"

#include <inttypes.h>
#include <math.h>

static plait_status require_real(pl_env *env, const pl_tensor *tensor) {
    if (tensor->dtype == PLAIT_STRING || pl_dtype_in(tensor->dtype, PL_NUMBERS)) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "text has no complex numbers; use .npz");
}

static void write_json_element(pl_text *file, const pl_tensor *scalar) {
    if (scalar->dtype == PLAIT_STRING)
        pl_json_bytes(file, *(const plait_string *)scalar->data);
    else if (scalar->dtype == PLAIT_BOOL)
        pl_json_bool(file, pl_tensor_int(scalar, 0));
    else if (isfinite(pl_tensor_float(scalar, 0)))
        pl_json_literal(file, pl_number_label(scalar, 0).text);
    else /* JSON has no such numbers, but numpy and JavaScript both convert these strings. */
        pl_json_string(file, pl_number_label(scalar, 0).text);
}

static void write_json_tensor(pl_text *file, const pl_tensor *tensor) {
    if (tensor->rank == 0) {
        write_json_element(file, tensor);
        return;
    }
    pl_json_open(file, '[');
    for (int64_t i = 0; i < tensor->dims[0] && pl_poll_at(file->env, i) == PLAIT_OK; i++) {
        pl_tensor row = pl_tensor_select(tensor, 0, i);
        write_json_tensor(file, &row);
    }
    pl_json_close(file, ']');
}

static void write_json_key(pl_text *file, pl_key key) {
    pl_label number = {0};
    pl_label_printf(&number, "%" PRId64, key.number);
    pl_json_key(file, key.text.data ? key.text.data : number.text);
}

static void write_json_value(pl_text *file, const pl_value *value) {
    bool keyed = value->kind == PLAIT_DICT;
    if (value->kind == PLAIT_NONE) pl_json_null(file);
    if (value->kind == PLAIT_TENSOR) write_json_tensor(file, &value->tensor);
    if (!keyed && value->kind != PLAIT_LIST) return;
    pl_json_open(file, keyed ? '{' : '[');
    for (size_t i = 0; i < value->count && pl_poll_at(file->env, (int64_t)i) == PLAIT_OK; i++) {
        if (keyed) write_json_key(file, value->keys[i]);
        write_json_value(file, &value->items[i]);
    }
    pl_json_close(file, keyed ? '}' : ']');
}

static plait_status accept_leaf(const pl_value_mapper *t, pl_value *const *leaves,
                                pl_tensor *unused) {
    return require_real(t->env, &leaves[0]->tensor);
}

plait_status pl_write_json(pl_text *file, const pl_value *value) {
    PL_TRY(pl_map_values(&(pl_value_mapper){file->env, accept_leaf, NULL, 1}, &value, NULL));
    write_json_value(file, value);
    pl_text_append(file, "\n", 1);
    return pl_status(file->env);
}

static void write_quoted(pl_text *file, plait_string text) {
    pl_text_append(file, "\"", 1);
    if (pl_needs_apostrophe(text)) pl_text_append(file, "'", 1);
    for (size_t i = 0; i < text.size; i++) {
        pl_text_append(file, text.data + i, 1);
        if (text.data[i] == '"') pl_text_append(file, "\"", 1);
    }
    pl_text_append(file, "\"", 1);
}

/* Each position of the first axis is a row. */
plait_status pl_write_csv(pl_text *file, const pl_value *value) {
    pl_tensor tensor;
    PL_TRY(pl_as_one_tensor(file->env, value, &tensor));
    require_real(file->env, &tensor);
    int64_t columns = pl_product(tensor.dims, 1, tensor.rank);
    for (int64_t i = 0, count = pl_tensor_count(&tensor);
         i < count && pl_poll_at(file->env, i) == PLAIT_OK; i++) {
        if (tensor.dtype == PLAIT_STRING)
            write_quoted(file, ((const plait_string *)tensor.data)[i]);
        else
            pl_text_printf(file, "%s", pl_number_label(&tensor, i).text);
        pl_text_append(file, (i + 1) % columns ? "," : "\n", 1);
    }
    pl_tensor_release(&tensor);
    return pl_status(file->env);
}
