#include "base/value_map.h"

#include "base/memory.h"

#include <inttypes.h>

/* The way from the root to a value: each step is an item of a container. */
typedef struct step {
    const struct step *previous;
    const pl_value *container;
    size_t index;
    int depth;
} step;

static void print_key(pl_label *label, pl_key key, bool first) {
    if (key.text.data)
        pl_label_printf(label, "%s%s", first ? "" : ".", key.text.data);
    else
        pl_label_printf(label, "[%" PRId64 "]", key.number);
}

static void print_path(pl_label *label, const step *path) {
    if (!path) return;
    print_path(label, path->previous);
    if (path->container->kind == PLAIT_DICT)
        print_key(label, path->container->keys[path->index], !path->previous);
    else
        pl_label_printf(label, "[%zu]", path->index);
}

static plait_status blame(pl_env *env, const step *path) {
    pl_label label = {0};
    print_path(&label, path);
    return path ? pl_error_prefix(env, "%s", label.text) : pl_status(env);
}

/* The item of `other` that stands where item `index` of `container` does, or NULL. */
static pl_value *counterpart(const pl_value *container, size_t index, const pl_value *other) {
    if (!other || other->kind != container->kind) return NULL;
    if (container->kind == PLAIT_LIST) return index < other->count ? &other->items[index] : NULL;
    pl_key key = container->keys[index];
    if (index < other->count && pl_key_same(key, other->keys[index])) return &other->items[index];
    return pl_dict_find(other, key);
}

static plait_status require_keys(pl_env *env, const pl_value *dict, const pl_value *other) {
    for (size_t i = 0; i < dict->count; i++) {
        if (counterpart(dict, i, other)) continue;
        pl_label key = {0};
        print_key(&key, dict->keys[i], true);
        return pl_fail(env, PLAIT_INVALID_DATA, "only one dictionary has the key '%s'", key.text);
    }
    return PLAIT_OK;
}

static plait_status require_alike(pl_env *env, const pl_value *a, const pl_value *b) {
    if (a->kind != b->kind)
        return pl_fail(env, PLAIT_INVALID_DATA, "the kinds differ: %s and %s",
                       pl_kind_name(a->kind), pl_kind_name(b->kind));
    if (a->kind == PLAIT_DICT) {
        PL_TRY(require_keys(env, a, b));
        PL_TRY(require_keys(env, b, a));
    }
    if (a->count == b->count) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "the lengths differ: %zu and %zu", a->count, b->count);
}

static plait_status walk(const pl_value_mapper *t, pl_value **values, const step *path,
                         pl_value *out);

static plait_status walk_item(const pl_value_mapper *t, pl_value **items, const step *path,
                              pl_value *out_container) {
    if (!out_container) return walk(t, items, path, NULL);
    pl_value item = {0};
    if (walk(t, items, path, &item) != PLAIT_OK) {
        pl_value_release(&item);
        return pl_status(t->env);
    }
    if (out_container->kind == PLAIT_LIST)
        return pl_list_insert(t->env, out_container, path->index, &item);
    return pl_dict_append(t->env, out_container, path->container->keys[path->index], &item);
}

static plait_status walk_items(const pl_value_mapper *t, pl_value **values, const step *path,
                               pl_value *out) {
    step next = {path, values[0], 0, path ? path->depth + 1 : 1};
    if (next.depth > PL_MAX_VALUE_DEPTH)
        return pl_fail(t->env, PLAIT_LIMIT_EXCEEDED, "values are nested more than %d deep",
                       PL_MAX_VALUE_DEPTH);
    pl_value *few[4];
    pl_value **items = t->count <= PL_COUNT(few) ? few : pl_alloc(t->env, t->count, sizeof(void *));
    for (; next.index < values[0]->count && !pl_failed(t->env); next.index++) {
        for (size_t k = 0; k < t->count; k++)
            items[k] = counterpart(values[0], next.index, values[k]);
        walk_item(t, items, &next, out);
    }
    if (items != few) pl_free(items);
    return pl_status(t->env);
}

static plait_status walk(const pl_value_mapper *t, pl_value **values, const step *path,
                         pl_value *out) {
    plait_kind kind = values[0]->kind;
    for (size_t k = 1; k < t->count; k++) {
        if (!t->lenient && require_alike(t->env, values[0], values[k])) return blame(t->env, path);
        if (values[k] && values[k]->kind != kind) values[k] = NULL;
    }
    if (out) out->kind = kind;
    if (kind == PLAIT_TENSOR)
        return t->visit(t, values, out ? &out->tensor : NULL) ? blame(t->env, path) : PLAIT_OK;
    if (out && kind == PLAIT_LIST && values[0]->count == 0)
        out->tensor.dtype = values[0]->tensor.dtype;
    return kind == PLAIT_NONE ? PLAIT_OK : walk_items(t, values, path, out);
}

plait_status pl_map_values(const pl_value_mapper *t, const pl_value *const *values,
                           pl_value *out_result) {
    if (out_result) *out_result = (pl_value){0};
    pl_value *few[4];
    pl_value **roots = t->count <= PL_COUNT(few) ? few : pl_alloc(t->env, t->count, sizeof(void *));
    for (size_t k = 0; roots && k < t->count; k++)
        roots[k] = (pl_value *)values[k];
    if (!pl_failed(t->env) && walk(t, roots, NULL, out_result) != PLAIT_OK && out_result)
        pl_value_release(out_result);
    if (roots != few) pl_free(roots);
    return pl_status(t->env);
}
