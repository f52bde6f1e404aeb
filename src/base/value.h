/* Nested values: nothing, a tensor, or a list or dictionary of nested values.
 *
 * A pl_nest is held by value. It owns its structure outright and shares its tensors' buffers. A
 * zeroed one is PLAIT_NONE, and one with only `kind` set is an empty list or dictionary. Functions
 * with an `out_` nest overwrite it without releasing it, and leave it PLAIT_NONE on failure. */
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
    plait_kind kind;
    size_t count, capacity;    /* Of a list's or dictionary's items. */
    struct plait_value *items; /* In order of insertion. */
    pl_key *keys;              /* A dictionary's, beside the items. Their text ends in a NUL. */
    /* A tensor's elements. A list may keep its element type in `tensor.dtype` while it is empty. */
    pl_tensor tensor;
} pl_nest;

/* Wraps a tensor, taking over its reference. */
static inline pl_nest pl_nest_of(pl_tensor tensor) {
    return (pl_nest){.kind = PLAIT_TENSOR, .tensor = tensor};
}

/* Frees the structure, drops the tensors, and leaves PLAIT_NONE. */
void pl_nest_release(pl_nest *nest);

/* Hands `from` over to `to`, which holds nothing, and leaves `from` as PLAIT_NONE. */
void pl_nest_move(pl_nest *to, pl_nest *from);

/* The same structure over the same buffers. It cannot fail for a tensor. */
plait_status pl_nest_share(pl_env *env, const pl_nest *nest, pl_nest *out_nest);

/* Makes room in a list or dictionary for `count` items in all. */
plait_status pl_nest_reserve(pl_env *env, pl_nest *nest, size_t count);

/* Moves `item` into a list at `position`, from 0 to the count. It is released on failure. */
plait_status pl_list_insert(pl_env *env, pl_nest *list, size_t position, pl_nest *item);

/* Releases the item at `position` and closes the gap. */
void pl_list_erase(pl_nest *list, size_t position);

/* Moves `item` into a dictionary under a copy of `key`, which it does not have yet. The item is
 * released on failure. */
plait_status pl_dict_append(pl_env *env, pl_nest *dict, pl_key key, pl_nest *item);

/* The key for a C string, which it borrows. */
pl_key pl_text_key(const char *text);

bool pl_key_same(pl_key a, pl_key b);

/* The item under `key`, or NULL. */
pl_nest *pl_dict_find(const pl_nest *dict, pl_key key);

/* "tensor", "list", "dictionary" or "nothing". */
const char *pl_kind_name(plait_kind kind);

#endif
