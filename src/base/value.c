#include "base/value.h"

#include "base/memory.h"

#include <string.h>

/* Cheaper than zeroing the whole struct, which is mostly a shape that nothing reads. */
static void clear(pl_nest *nest) {
    memset(nest, 0, offsetof(pl_nest, tensor.dims));
}

void pl_nest_release(pl_nest *nest) {
    if (nest->kind == PLAIT_TENSOR) {
        pl_buffer_release(nest->tensor.buffer);
    } else if (nest->kind != PLAIT_NONE) {
        for (size_t i = 0; i < nest->count; i++) {
            pl_nest_release(&nest->items[i]);
            if (nest->keys) pl_free((char *)nest->keys[i].text.data);
        }
        pl_free(nest->items);
        pl_free(nest->keys);
    }
    clear(nest);
}

void pl_nest_move(pl_nest *to, pl_nest *from) {
    *to = *from;
    clear(from);
}

plait_status pl_nest_share(pl_env *env, const pl_nest *nest, pl_nest *out_nest) {
    if (nest->kind == PLAIT_TENSOR) {
        *out_nest = *nest;
        pl_buffer_retain(nest->tensor.buffer);
        return PLAIT_OK;
    }
    *out_nest = (pl_nest){.kind = nest->kind, .tensor.dtype = nest->tensor.dtype};
    for (size_t i = 0; i < nest->count; i++) {
        pl_nest item;
        if (pl_nest_share(env, &nest->items[i], &item) ||
            (nest->kind == PLAIT_DICT ? pl_dict_append(env, out_nest, nest->keys[i], &item)
                                      : pl_list_insert(env, out_nest, i, &item))) {
            pl_nest_release(out_nest);
            return pl_status(env);
        }
    }
    return PLAIT_OK;
}

plait_status pl_nest_reserve(pl_env *env, pl_nest *nest, size_t count) {
    /* The keys grow in step with the items, whose capacity stands for both. */
    size_t capacity = nest->capacity;
    if (nest->kind == PLAIT_DICT)
        PL_TRY(pl_reserve(env, &nest->keys, &capacity, count, sizeof *nest->keys));
    return pl_reserve(env, &nest->items, &nest->capacity, count, sizeof *nest->items);
}

plait_status pl_list_insert(pl_env *env, pl_nest *list, size_t position, pl_nest *item) {
    if (pl_nest_reserve(env, list, list->count + 1)) {
        pl_nest_release(item);
        return pl_status(env);
    }
    pl_nest *at = &list->items[position];
    memmove(at + 1, at, (list->count++ - position) * sizeof *at);
    pl_nest_move(at, item);
    return PLAIT_OK;
}

void pl_list_erase(pl_nest *list, size_t position) {
    pl_nest *at = &list->items[position];
    pl_nest_release(at);
    memmove(at, at + 1, (--list->count - position) * sizeof *at);
}

plait_status pl_dict_append(pl_env *env, pl_nest *dict, pl_key key, pl_nest *item) {
    char *text = key.text.data ? pl_alloc_zeroed(env, key.text.size + 1, 1) : NULL;
    if ((key.text.data && !text) ||

        pl_list_insert(env, dict, dict->count, item)) {
        pl_free(text);
        pl_nest_release(item);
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

pl_nest *pl_dict_find(const pl_nest *dict, pl_key key) {
    for (size_t i = 0; i < dict->count; i++)
        if (pl_key_same(dict->keys[i], key)) return &dict->items[i];
    return NULL;
}

const char *pl_kind_name(plait_kind kind) {
    static const char *const names[] = {"nothing", "tensor", "list", "dictionary"};
    return names[kind];
}
