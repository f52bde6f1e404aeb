#include "base/value.h"

#include "base/memory.h"

#include <string.h>

/* Cheaper than zeroing the whole struct, which is mostly a shape that nothing reads. */
static void clear(pl_value *value) {
    memset(value, 0, offsetof(pl_value, tensor.dims));
}

void pl_value_release(pl_value *value) {
    if (value->kind == PLAIT_TENSOR) {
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
    if ((key.text.data && !text) ||

        pl_list_insert(env, dict, dict->count, item)) {
        pl_free(text);
        pl_value_release(item);
        return pl_status(env);
    }
    if (text) key.text.data = memcpy(text, key.text.data, key.text.size);
    dict->keys[dict->count - 1] = key;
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
