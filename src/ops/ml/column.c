#include "ops/ml/column.h"

#include "base/convert.h"

#include <math.h>
#include <string.h>

static pl_tensor vector_of(plait_dtype dtype, const void *data, int64_t count) {
    return (pl_tensor){
        .dtype = dtype, .rank = 1, .data = (void *)data, .dims = {count}, .strides = {1}};
}

static pl_tensor attribute_as_vector(const pl_attr *attr) {
    switch (attr->kind) {
    case PL_ATTR_INT: return vector_of(PLAIT_INT64, &attr->i, 1);
    case PL_ATTR_FLOAT: return vector_of(PLAIT_FLOAT32, &attr->f, 1);
    case PL_ATTR_STRING: return vector_of(PLAIT_STRING, &attr->s, 1);
    case PL_ATTR_INTS: return vector_of(PLAIT_INT64, attr->ints, attr->count);
    case PL_ATTR_FLOATS: return vector_of(PLAIT_FLOAT32, attr->floats, attr->count);
    case PL_ATTR_STRINGS: return vector_of(PLAIT_STRING, attr->strings, attr->count);
    case PL_ATTR_TENSOR:
        if (pl_dtype_in(attr->tensors->dtype, PL_NUMBERS | 1 << PLAIT_STRING) &&
            pl_tensor_is_contiguous(attr->tensors))
            return vector_of(attr->tensors->dtype, attr->tensors->data,
                             pl_tensor_count(attr->tensors));
        break;
    default: break;
    }
    return vector_of(PLAIT_UNDEFINED, NULL, 0);
}

pl_tensor pl_column(const pl_node *node, const char *prefix) {
    for (int i = 0; i < node->attr_count; i++) {
        if (strncmp(node->attrs[i].name, prefix, strlen(prefix)) != 0) continue;
        pl_tensor column = attribute_as_vector(&node->attrs[i]);
        if (column.dims[0] > 0) return column;
    }
    return vector_of(PLAIT_UNDEFINED, NULL, 0);
}

double *pl_prepare_reals(pl_prepare *c, const pl_tensor *column) {
    if (column->dtype == PLAIT_STRING) {
        pl_fail(c->env, PLAIT_INVALID_MODEL, "an attribute holds strings in place of numbers");
        return NULL;
    }
    double *reals = pl_prepare_alloc(c, (size_t)column->dims[0], sizeof *reals);
    if (reals) pl_convert(reals, PLAIT_FLOAT64, column->data, column->dtype, column->dims[0]);
    return reals;
}

static void free_map(void *map) {
    pl_map_free(map);
}

pl_map *pl_prepare_map(pl_prepare *c) {
    pl_map *map = pl_arena_alloc(c->env, c->arena, 1, sizeof *map);
    return map && pl_arena_defer(c->env, c->arena, free_map, map) == PLAIT_OK ? map : NULL;
}

typedef union number {
    int64_t whole;
    double real;
} number;

/* The bytes that stand for an element: a string's own, or those of a number put in `room`. */
static plait_string key_bytes(const pl_key_index *index, plait_dtype dtype, const void *element,
                              number *room) {
    if (dtype == PLAIT_STRING) {
        plait_string text = *(const plait_string *)element;
        return text.size ? text : (plait_string){"", 0};
    }
    pl_convert(room, index->dtype, element, dtype, 1);
    if (index->dtype == PLAIT_FLOAT64) room->real = isnan(room->real) ? NAN : room->real + 0.0;
    return (plait_string){(const char *)room, sizeof *room};
}

static void tabulate(pl_prepare *c, pl_key_index *index, const number *keys, int64_t count) {
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (int64_t i = 0; i < count; i++) {
        least = pl_min(least, keys[i].whole);
        greatest = pl_max(greatest, keys[i].whole);
    }
    uint64_t spread = (uint64_t)greatest - (uint64_t)least;
    if (spread > 8 * (uint64_t)count + 256) return;
    int64_t *table = pl_prepare_alloc(c, spread + 1, sizeof *table);
    if (!table) return;
    index->table = memset(table, -1, (spread + 1) * sizeof *table);
    index->least = (uint64_t)least;
    index->table_size = spread + 1;
    for (int64_t i = 0; i < count; i++)
        table[keys[i].whole - least] = i;
}

const pl_key_index *pl_prepare_index(pl_prepare *c, const pl_tensor *keys) {
    pl_key_index *index = pl_arena_alloc(c->env, c->arena, 1, sizeof *index);
    number *numbers = pl_prepare_alloc(c, (size_t)keys->dims[0], sizeof *numbers);
    if (!index || !numbers || !(index->positions = pl_prepare_map(c))) return NULL;
    index->slots = (const char *)numbers;
    index->dtype = keys->dtype == PLAIT_STRING      ? PLAIT_STRING
                   : pl_dtype_is_float(keys->dtype) ? PLAIT_FLOAT64
                                                    : PLAIT_INT64;
    for (int64_t i = 0; i < keys->dims[0]; i++) {
        plait_string key = key_bytes(index, keys->dtype, pl_tensor_at(keys, i), &numbers[i]);
        if (pl_map_store(c->env, index->positions, key.data, key.size, (char *)numbers + i))
            return NULL;
    }
    if (index->dtype == PLAIT_INT64 && keys->dims[0] > 0)
        tabulate(c, index, numbers, keys->dims[0]);
    return pl_failed(c->env) ? NULL : index;
}

int64_t pl_index_search(const pl_key_index *index, plait_dtype dtype, const void *element) {
    number room;
    plait_string key = key_bytes(index, dtype, element, &room);
    const char *slot = pl_map_find(index->positions, key.data, key.size);
    return slot ? slot - index->slots : -1;
}
