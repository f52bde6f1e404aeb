/* Operators that look each element up among categories. */
#include "base/convert.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/ml/column.h"
#include "ops/tensor/move.h"

#include <string.h>

static bool infer_keys(pl_infer *c, const pl_tensor *keys) {
    return pl_infer_check(
        c, keys->dims[0] > 0 && (keys->dtype == PLAIT_STRING) == (c->in[0]->dtype == PLAIT_STRING),
        "it has no keys that suit an input of %s", pl_dtype_name(c->in[0]->dtype));
}

/* LabelEncoder and CategoryMapper */

/* Keys, and the values that they map to. A column without data stands for 0, 1, 2 and so on. */
typedef struct table {
    pl_tensor keys, values;
} table;

/* CategoryMapper and the first LabelEncoder map either way, as the type of the input says. */
static table table_of(const pl_node *node, plait_dtype from) {
    bool is_encoder = strcmp(node->op->name, "LabelEncoder") == 0;
    if (is_encoder && node->opset >= 2)
        return (table){pl_column(node, "keys_"), pl_column(node, "values_")};
    pl_tensor texts = pl_column(node, is_encoder ? "classes_strings" : "cats_strings");
    pl_tensor numbers = is_encoder ? (pl_tensor){PLAIT_INT64, 1, .dims = {texts.dims[0]}}
                                   : pl_column(node, "cats_int64s");
    return from == PLAIT_STRING ? (table){texts, numbers} : (table){numbers, texts};
}

static void infer_mapping(pl_infer *c) {
    table t = table_of(c->node, c->in[0]->dtype);
    plait_dtype fallback = pl_column(c->node, "default_tensor").dtype;
    if (!infer_keys(c, &t.keys) ||
        !pl_infer_check(c, t.keys.dims[0] == t.values.dims[0], "it has %lld keys but %lld values",
                        (long long)t.keys.dims[0], (long long)t.values.dims[0]) ||
        !pl_infer_check(c, !fallback || fallback == t.values.dtype,
                        "default_tensor is not of the values' type"))
        return;
    pl_infer_like(c, 0, 0);
    c->out[0].dtype = t.values.dtype;
}

/* An index for each way that the node can map, since the input's type may not be known yet. */
typedef struct indexes {
    const pl_key_index *of_texts, *of_numbers;
} indexes;

static plait_status prepare_mapping(pl_prepare *c) {
    indexes *found = pl_arena_alloc(c->env, c->arena, 1, sizeof *found);
    if (!found) return pl_status(c->env);
    pl_tensor texts = table_of(c->node, PLAIT_STRING).keys,
              numbers = table_of(c->node, PLAIT_INT64).keys;
    if (texts.dtype == PLAIT_STRING) found->of_texts = pl_prepare_index(c, &texts);
    if (numbers.dtype != PLAIT_STRING && numbers.data)
        found->of_numbers = pl_prepare_index(c, &numbers);
    c->state = found;
    return pl_status(c->env);
}

static void write_default(const pl_node *node, plait_dtype dtype, void *to) {
    pl_tensor given = pl_column(node, "default_tensor");
    if (!given.data)
        given = pl_column(node, dtype == PLAIT_STRING      ? "default_string"
                                : pl_dtype_is_float(dtype) ? "default_float"
                                                           : "default_int64");
    if (given.data)
        pl_convert(to, dtype, given.data, given.dtype, 1);
    else if (dtype == PLAIT_STRING)
        *(plait_string *)to = (plait_string){"_Unused", strlen("_Unused")};
    else
        pl_convert(to, dtype, &(double){pl_dtype_is_float(dtype) ? -0.0 : -1}, PLAIT_FLOAT64, 1);
}

static plait_status run_mapping(pl_run *c) {
    const pl_tensor *x = c->in[0], *y = c->out[0];
    const indexes *found = c->state;
    const pl_key_index *index = x->dtype == PLAIT_STRING ? found->of_texts : found->of_numbers;
    table t = table_of(c->node, x->dtype);
    plait_string fallback; /* Room for an element of any type. */
    write_default(c->node, y->dtype, &fallback);
    int64_t from_size = (int64_t)pl_dtype_size(x->dtype),
            to_size = (int64_t)pl_dtype_size(y->dtype);
    for (int64_t i = 0, count = pl_tensor_count(x); i < count; i++) {
        const void *key = (const char *)x->data + i * from_size, *value = &fallback;
        int64_t at = index ? pl_index_find(index, x->dtype, key) : *(const int64_t *)key;
        if (at >= 0 && at < t.values.dims[0])
            value = t.values.data ? (const char *)t.values.data + at * to_size : (const void *)&at;
        pl_move_element((char *)y->data + i * to_size, value, (size_t)to_size);
    }
    return PLAIT_OK;
}

/* OneHotEncoder */

static void infer_one_hot(pl_infer *c) {
    pl_tensor categories = pl_column(c->node, "cats_");
    if (!infer_keys(c, &categories)) return;
    pl_infer_like(c, 0, 0);
    pl_infer_append(c, 0, pl_dim_of(categories.dims[0]));
}

static plait_status prepare_one_hot(pl_prepare *c) {
    pl_tensor categories = pl_column(c->node, "cats_");
    c->state = pl_prepare_index(c, &categories);
    return pl_status(c->env);
}

static plait_status run_one_hot(pl_run *c) {
    const pl_tensor *x = c->in[0];
    float *y = memset(c->out[0]->data, 0, pl_tensor_bytes(c->out[0]));
    int64_t width = c->out[0]->dims[x->rank], size = (int64_t)pl_dtype_size(x->dtype);
    bool allows_others = pl_attr_int(c->node, "zeros", 1);
    for (int64_t i = 0, count = pl_tensor_count(x); i < count; i++) {
        int64_t at = pl_index_find(c->state, x->dtype, (const char *)x->data + i * size);
        if (at >= 0)
            y[i * width + at] = 1;
        else if (!allows_others)
            return pl_run_fail(c, "element %lld is not one of the categories", (long long)i);
    }
    return PLAIT_OK;
}

/* The result has one more axis, at the end. */
static int track_one_hot(const pl_site *s) {
    return s->axis < pl_input_rank(s->node, 0) ? s->axis : PL_AXIS_LOST;
}

#define MAPPING                                                                                    \
    .flags = PL_OP_ZERO_GRADIENT, .infer = infer_mapping, .prepare = prepare_mapping,              \
    .run = run_mapping, .axes = &pl_axes_kept

const pl_op pl_ml_encoders_ops[] = {
    {"LabelEncoder", PL_ML_DOMAIN, MAPPING},
    {"CategoryMapper", PL_ML_DOMAIN, MAPPING},
    {"OneHotEncoder", PL_ML_DOMAIN, .flags = PL_OP_ZERO_GRADIENT, .infer = infer_one_hot,
     .prepare = prepare_one_hot, .run = run_one_hot, .axes = PL_AXES(track_one_hot, PL_INPUT(0))},
    {0},
};
