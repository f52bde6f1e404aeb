/* Nested values: nothing, a tensor, or a list or dictionary of nested values.
 *
 * A pl_value is held by value. It owns its structure outright and shares its tensors' buffers. A
 * zeroed one is PLAIT_NONE, and one with only `kind` set is an empty list or dictionary. Functions
 * with an `out_` value overwrite it without releasing it, and leave it PLAIT_NONE on failure. */
#ifndef PL_BASE_VALUE_H
#define PL_BASE_VALUE_H

#include "base/tensor.h"

/* A dictionary's key: text if `text.data` is set, or else `number`. */
typedef struct pl_key {
    plait_string text;
    int64_t number;
} pl_key;

/* This is the public plait_value. */
typedef struct plait_value {
    plait_kind kind;           /* Never PLAIT_DEVICE_TENSOR, which only callers see. */
    size_t count, capacity;    /* Of a list's or dictionary's items. */
    struct plait_value *items; /* In order of insertion. */
    pl_key *keys;              /* A dictionary's, beside the items. Their text ends in a NUL. */
    /* A tensor's elements. A list may keep its element type in `tensor.dtype` while it is empty.
     * A packed dictionary keeps a reference to its storage in `tensor.buffer`. */
    pl_tensor tensor;
} pl_value;

/* Wraps a tensor, taking over its reference. */
static inline pl_value pl_value_of(pl_tensor tensor) {
    return (pl_value){.kind = PLAIT_TENSOR, .tensor = tensor};
}

/* Frees the structure, drops the tensors, and leaves PLAIT_NONE. */
void pl_value_release(pl_value *value);

/* Hands `from` over to `to`, which holds nothing, and leaves `from` as PLAIT_NONE. */
void pl_value_move(pl_value *to, pl_value *from);

/* The same structure over the same buffers. It cannot fail for a tensor. */
plait_status pl_value_share(pl_env *env, const pl_value *value, pl_value *out_value);

/* Makes room in a list or dictionary for `count` items in all. */
plait_status pl_value_reserve(pl_env *env, pl_value *value, size_t count);

/* Moves `item` into a list at `position`, from 0 to the count. It is released on failure. */
plait_status pl_list_insert(pl_env *env, pl_value *list, size_t position, pl_value *item);

/* Releases the item at `position` and closes the gap. */
void pl_list_erase(pl_value *list, size_t position);

/* Moves `item` into a dictionary under a copy of `key`, which it does not have yet. The item is
 * released on failure. */
plait_status pl_dict_append(pl_env *env, pl_value *dict, pl_key key, pl_value *item);

/* A list of dictionaries, one for each row of a dense matrix of numbers, from the distinct `keys`
 * of its columns to scalars. They are packed: their keys, items and numbers lie in one new buffer.
 */
plait_status pl_list_of_rows(pl_env *env, const pl_tensor *matrix, const pl_key *keys,
                             pl_value *out_list);

/* Whether a value is such a dictionary. It ceases to be one if it grows. */
static inline bool pl_dict_is_packed(const pl_value *value) {
    return value->kind == PLAIT_DICT && value->tensor.buffer;
}

/* The key for a C string, which it borrows. */
pl_key pl_text_key(const char *text);

bool pl_key_same(pl_key a, pl_key b);

/* The item under `key`, or NULL. */
pl_value *pl_dict_find(const pl_value *dict, pl_key key);

/* Fails if a tensor of `value`, which may be NULL, is on a device. */
plait_status pl_require_host(pl_env *env, const pl_value *value);

/* "tensor", "list", "dictionary" or "nothing". */
const char *pl_kind_name(plait_kind kind);

#endif
