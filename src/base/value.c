#include "base/value.h"

#include "base/memory.h"

#include <limits.h>
#include <string.h>

/* Cheaper than zeroing the whole struct, which is mostly a shape that nothing reads. */
static void clear(pl_value *value) {
    memset(value, 0, offsetof(pl_value, tensor.dims));
}

void pl_value_release(pl_value *value) {
    if (value->kind == PLAIT_TENSOR) {
        pl_buffer_release(value->tensor.buffer);
    } else if (pl_dict_is_packed(value)) {
        for (size_t i = 0; i < value->count; i++)
            pl_value_release(&value->items[i]);
        pl_buffer_release(value->tensor.buffer);
    } else if (value->kind != PLAIT_NONE) {
        for (size_t i = 0; i < value->count; i++) {
            pl_value_release(&value->items[i]);
            if (value->keys) pl_free((char *)value->keys[i].text.data);
        }
        pl_free(value->items);
        pl_free(value->keys);
    }
    clear(value);
}

void pl_value_move(pl_value *to, pl_value *from) {
    *to = *from;
    clear(from);
}

plait_status pl_value_share(pl_env *env, const pl_value *value, pl_value *out_value) {
    if (value->kind == PLAIT_TENSOR) {
        *out_value = *value;
        pl_buffer_retain(value->tensor.buffer);
        return PLAIT_OK;
    }
    *out_value = (pl_value){.kind = value->kind, .tensor.dtype = value->tensor.dtype};
    for (size_t i = 0; i < value->count; i++) {
        pl_value item;
        if (pl_value_share(env, &value->items[i], &item) ||
            (value->kind == PLAIT_DICT ? pl_dict_append(env, out_value, value->keys[i], &item)
                                       : pl_list_insert(env, out_value, i, &item))) {
            pl_value_release(out_value);
            return pl_status(env);
        }
    }
    return PLAIT_OK;
}

plait_status pl_value_reserve(pl_env *env, pl_value *value, size_t count) {
    if (pl_dict_is_packed(value)) {
        pl_value loose;
        PL_TRY(pl_value_share(env, value, &loose));
        pl_value_release(value);
        pl_value_move(value, &loose);
    }
    /* The keys grow in step with the items, whose capacity stands for both. */
    size_t capacity = value->capacity;
    if (value->kind == PLAIT_DICT)
        PL_TRY(pl_reserve(env, &value->keys, &capacity, count, sizeof *value->keys));
    return pl_reserve(env, &value->items, &value->capacity, count, sizeof *value->items);
}

plait_status pl_list_insert(pl_env *env, pl_value *list, size_t position, pl_value *item) {
    if (pl_value_reserve(env, list, list->count + 1)) {
        pl_value_release(item);
        return pl_status(env);
    }
    pl_value *at = &list->items[position];
    memmove(at + 1, at, (list->count++ - position) * sizeof *at);
    pl_value_move(at, item);
    return PLAIT_OK;
}

void pl_list_erase(pl_value *list, size_t position) {
    pl_value *at = &list->items[position];
    pl_value_release(at);
    memmove(at, at + 1, (--list->count - position) * sizeof *at);
}

plait_status pl_dict_append(pl_env *env, pl_value *dict, pl_key key, pl_value *item) {
    char *text = key.text.data ? pl_alloc_zeroed(env, key.text.size + 1, 1) : NULL;
    if ((key.text.data && !text) || pl_list_insert(env, dict, dict->count, item)) {
        pl_free(text);
        pl_value_release(item);
        return pl_status(env);
    }
    if (text) key.text.data = memcpy(text, key.text.data, key.text.size);
    dict->keys[dict->count - 1] = key;
    return PLAIT_OK;
}

/* Copies keys, with their text after them. */
static void copy_keys(pl_key *to, const pl_key *from, size_t count) {
    char *text = (char *)(to + count);
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
        if (!from[i].text.data) continue;
        to[i].text.data = memcpy(text, from[i].text.data, from[i].text.size);
        text += from[i].text.size;
        *text++ = '\0';
    }
}

plait_status pl_list_of_rows(pl_env *env, const pl_tensor *matrix, const pl_key *keys,
                             pl_value *out_list) {
    size_t rows = (size_t)matrix->dims[0], width = (size_t)matrix->dims[1];
    size_t size = pl_dtype_size(matrix->dtype), key_bytes = width * sizeof *keys;
    *out_list = (pl_value){0};
    if (rows > INT_MAX / (width + 2)) /* That many references could not be counted. */
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "%zu maps of %zu are too many", rows, width);
    for (size_t i = 0; i < width; i++)
        key_bytes += keys[i].text.size + 1;
    size_t numbers_at = rows * width * sizeof(pl_value);
    size_t keys_at = numbers_at + (size_t)pl_round_up((int64_t)(rows * width * size), 8);
    pl_buffer *storage = pl_buffer_create(env, keys_at + key_bytes);
    pl_value *dicts = storage ? pl_alloc(env, rows, sizeof *dicts) : NULL;
    if (!dicts) {
        pl_buffer_release(storage);
        return pl_status(env);
    }
    pl_value *item = storage->data;
    char *number = memcpy((char *)storage->data + numbers_at, matrix->data, rows * width * size);
    pl_key *own_keys = (pl_key *)((char *)storage->data + keys_at);
    copy_keys(own_keys, keys, width);
    for (pl_value *dict = dicts; dict < dicts + rows; dict++) {
        clear(dict);
        dict->kind = PLAIT_DICT;
        dict->count = width;
        dict->items = item;
        dict->keys = own_keys;
        dict->tensor.buffer = storage;
        for (size_t i = 0; i < width; i++, item++, number += size) {
            clear(item);
            item->kind = PLAIT_TENSOR;
            item->tensor.dtype = matrix->dtype;
            item->tensor.data = number;
            item->tensor.buffer = storage;
        }
    }
    atomic_fetch_add(&storage->references, (int)(rows * (width + 1)));
    pl_buffer_release(storage);
    *out_list = (pl_value){PLAIT_LIST, rows, rows, dicts};
    return PLAIT_OK;
}

bool pl_key_same(pl_key a, pl_key b) {
    if (a.text.data && b.text.data) return pl_string_compare(a.text, b.text) == 0;
    return !a.text.data && !b.text.data && a.number == b.number;
}

pl_key pl_text_key(const char *text) {
    return (pl_key){.text = {text, strlen(text)}};
}

pl_value *pl_dict_find(const pl_value *dict, pl_key key) {
    for (size_t i = 0; i < dict->count; i++)
        if (pl_key_same(dict->keys[i], key)) return &dict->items[i];
    return NULL;
}

plait_status pl_require_host(pl_env *env, const pl_value *value) {
    if (!value) return PLAIT_OK;
    for (size_t i = 0; i < value->count; i++)
        PL_TRY(pl_require_host(env, &value->items[i]));
    if (value->kind != PLAIT_TENSOR || !pl_tensor_is_on_device(&value->tensor)) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                   "%s is on a device, but is needed on the host; copy it there first",
                   pl_tensor_label(&value->tensor).text);
}

const char *pl_kind_name(plait_kind kind) {
    static const char *const names[] = {"nothing", "tensor", "list", "dictionary"};
    return names[kind];
}
