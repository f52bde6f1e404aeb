/* Operators between tensors and maps. They make their own outputs, and so check their own inputs.
 */
#include "base/convert.h"
#include "base/number.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/ml/column.h"

#include <stdlib.h>
#include <string.h>

/* Indexes keys, which must differ. */
static plait_status prepare_keys(pl_prepare *c, pl_tensor keys) {
    const pl_key_index *index = c->state = pl_prepare_index(c, &keys);
    for (int64_t i = 0; index && i < keys.dims[0]; i++)
        if (pl_index_find(index, keys.dtype, pl_tensor_at(&keys, i)) != i)
            return pl_fail(c->env, PLAIT_INVALID_MODEL, "key %lld occurs again later",
                           (long long)i);
    return pl_status(c->env);
}

/* ZipMap */

static void infer_zip(pl_infer *c) {
    pl_tensor labels = pl_column(c->node, "classlabels_");
    const pl_type *x = c->in[0];
    pl_type *parts = pl_arena_alloc(c->env, c->arena, 2, sizeof *parts);
    if (!parts || !pl_infer_check(c, labels.dims[0] > 0, "it has no labels")) return;
    pl_dim rows = pl_dim_unknown(c->algebra);
    if (pl_type_is_ranked(x) && pl_infer_rank(c, 0, 1, 2)) {
        pl_infer_equal(c, x->dims[x->rank - 1], pl_dim_of(labels.dims[0]),
                       "the scores and the labels");
        rows = x->rank == 2 ? x->dims[0] : pl_dim_of(1);
    }
    parts[1] = pl_type_tensor(PLAIT_FLOAT32, 0, NULL);
    parts[0] = (pl_type){PL_TYPE_MAP, labels.dtype, PL_UNKNOWN_RANK, .element = &parts[1]};
    c->out[0] =
        (pl_type){PL_TYPE_SEQUENCE, .rank = PL_UNKNOWN_RANK, .element = parts, .length = rows};
}

static plait_status prepare_zip(pl_prepare *c) {
    return prepare_keys(c, pl_column(c->node, "classlabels_"));
}

static pl_key key_at(const pl_tensor *keys, int64_t i) {
    if (keys->dtype != PLAIT_STRING) return (pl_key){.number = pl_tensor_int(keys, i)};
    return (pl_key){.text = *(const plait_string *)pl_tensor_at(keys, i)};
}

static plait_status run_zip(pl_run *c) {
    const pl_tensor *x = c->in[0];
    pl_tensor labels = pl_column(c->node, "classlabels_");
    if (!x || x->rank < 1 || x->rank > 2 || x->dims[x->rank - 1] != labels.dims[0])
        return pl_run_fail(c, "the input must have a column for each of %lld labels",
                           (long long)labels.dims[0]);
    pl_key *keys = pl_run_scratch(c, (size_t)labels.dims[0], sizeof *keys);
    if (!keys) return pl_status(c->env);
    for (int64_t i = 0; i < labels.dims[0]; i++)
        keys[i] = key_at(&labels, i);
    pl_tensor matrix = x->rank == 2 ? *x : pl_tensor_unsqueeze(*x, 0);
    return pl_list_of_rows(c->env, &matrix, keys, c->out_values[0]);
}

/* From a map to a row */

/* Checks that input 0 maps keys of one type to single elements of one type. */
static plait_status require_map(pl_run *c, bool text_keys) {
    const pl_value *map = c->in_values[0];
    if (map->kind != PLAIT_DICT) return pl_run_fail(c, "the input is no map");
    for (size_t i = 0; i < map->count; i++) {
        const pl_value *item = &map->items[i];
        if ((map->keys[i].text.data != NULL) != text_keys)
            return pl_run_fail(c, "the map's keys must be %s", text_keys ? "strings" : "integers");
        if (item->kind != PLAIT_TENSOR || pl_tensor_count(&item->tensor) != 1 ||
            !pl_dtype_in(item->tensor.dtype, PL_NUMBERS | 1 << PLAIT_STRING) ||
            item->tensor.dtype != map->items[0].tensor.dtype)
            return pl_run_fail(c, "the map's values must be single elements of one type");
    }
    return PLAIT_OK;
}

/* Makes the output a row of zeros, or of empty strings. */
static plait_status start_row(pl_run *c, plait_dtype dtype, int64_t width) {
    c->out[0]->dtype = dtype;
    PL_TRY(pl_run_allocate(c, 0, 2, (int64_t[]){1, width}));
    if (dtype != PLAIT_STRING) memset(c->out[0]->data, 0, pl_tensor_bytes(c->out[0]));
    return PLAIT_OK;
}

static void infer_row(pl_infer *c, plait_dtype dtype, pl_dim width) {
    c->out[0] = pl_type_tensor(dtype, 2, (pl_dim[]){pl_dim_of(1), width});
}

/* DictVectorizer */

static pl_tensor vocabulary_of(const pl_node *node) {
    pl_tensor texts = pl_column(node, "string_vocabulary");
    return texts.data ? texts : pl_column(node, "int64_vocabulary");
}

static void infer_vectorizer(pl_infer *c) {
    const pl_type *values = c->in[0]->element;
    infer_row(c, values ? values->dtype : PLAIT_UNDEFINED,
              pl_dim_of(vocabulary_of(c->node).dims[0]));
}

static plait_status prepare_vectorizer(pl_prepare *c) {
    return prepare_keys(c, vocabulary_of(c->node));
}

static plait_status run_vectorizer(pl_run *c) {
    const pl_value *map = c->in_values[0];
    pl_tensor vocabulary = vocabulary_of(c->node);
    bool text_keys = vocabulary.dtype == PLAIT_STRING;
    PL_TRY(require_map(c, text_keys));
    /* An empty map does not show the type of its values. */
    plait_dtype dtype = map->count ? map->items[0].tensor.dtype : c->node->outputs[0]->type.dtype;
    PL_TRY(start_row(c, dtype ? dtype : PLAIT_FLOAT32, vocabulary.dims[0]));
    for (size_t i = 0; i < map->count; i++) {
        const pl_key *key = &map->keys[i];
        int64_t at = text_keys ? pl_index_find(c->state, PLAIT_STRING, &key->text)
                               : pl_index_find(c->state, PLAIT_INT64, &key->number);
        if (at >= 0)
            memcpy(pl_tensor_at(c->out[0], at), map->items[i].tensor.data, pl_dtype_size(dtype));
    }
    return pl_tensor_own_strings(c->env, c->out[0]);
}

/* CastMap */

static plait_dtype cast_target(const pl_node *node) {
    static const char *const names[] = {"TO_FLOAT", "TO_STRING", "TO_INT64", NULL};
    static const plait_dtype types[] = {PLAIT_FLOAT32, PLAIT_STRING, PLAIT_INT64};
    int choice = pl_attr_choice(node, "cast_to", names);
    return choice < 0 ? PLAIT_UNDEFINED : types[choice];
}

enum { DENSE, SPARSE };

static int map_form(const pl_node *node) {
    return pl_attr_choice(node, "map_form", (const char *[]){"DENSE", "SPARSE", NULL});
}

static void infer_cast_map(pl_infer *c) {
    int64_t width = pl_attr_int(c->node, "max_map", 1);
    if (pl_infer_check(c, cast_target(c->node), "cast_to is not TO_FLOAT, TO_STRING or TO_INT64") &&
        pl_infer_check(c, map_form(c->node) >= 0, "map_form is not DENSE or SPARSE"))
        infer_row(c, cast_target(c->node),
                  map_form(c->node) == SPARSE ? pl_dim_of(width) : pl_dim_unknown(c->algebra));
}

typedef struct entry {
    int64_t key;
    const pl_tensor *value;
    pl_numeral text; /* Room for the value as a string. */
} entry;

static int compare_entries(const void *left, const void *right) {
    int64_t a = ((const entry *)left)->key, b = ((const entry *)right)->key;
    return (a > b) - (a < b);
}

static plait_status write_entry(pl_run *c, entry *e, void *to) {
    plait_dtype from = e->value->dtype, dtype = c->out[0]->dtype;
    if ((from == PLAIT_STRING) == (dtype == PLAIT_STRING)) {
        pl_convert(to, dtype, e->value->data, from, 1);
    } else if (dtype == PLAIT_STRING) {
        e->text = pl_write_numeral(from, e->value->data);
        *(plait_string *)to = (plait_string){e->text.text, strlen(e->text.text)};
    } else {
        plait_dtype wide = dtype == PLAIT_INT64 ? dtype : PLAIT_FLOAT64;
        int64_t number;
        if (!pl_read_numeral(*(const plait_string *)e->value->data, wide, &number))
            return pl_run_fail(c, "the value under key %lld is not a number", (long long)e->key);
        pl_convert(to, dtype, &number, wide, 1);
    }
    return PLAIT_OK;
}

static plait_status run_cast_map(pl_run *c) {
    const pl_value *map = c->in_values[0];
    PL_TRY(require_map(c, false));
    entry *entries = pl_run_scratch(c, map->count, sizeof *entries);
    if (!entries) return pl_status(c->env);
    for (size_t i = 0; i < map->count; i++)
        entries[i] = (entry){map->keys[i].number, &map->items[i].tensor};
    qsort(entries, map->count, sizeof *entries, compare_entries);
    bool sparse = map_form(c->node) == SPARSE;
    int64_t width = sparse ? pl_attr_int(c->node, "max_map", 1) : (int64_t)map->count;
    PL_TRY(start_row(c, cast_target(c->node), width));
    for (size_t i = 0; i < map->count; i++) {
        int64_t at = sparse ? entries[i].key : (int64_t)i;
        if (at < 0 || at >= width)
            return pl_run_fail(c, "key %lld is not from 0 to max_map - 1", (long long)at);
        PL_TRY(write_entry(c, &entries[i], pl_tensor_at(c->out[0], at)));
    }
    return pl_tensor_own_strings(c->env, c->out[0]);
}

#define ON_MAPS                                                                                    \
    PL_ML_DOMAIN, .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED,                                   \
                  .no_gradient = "a map has no gradient", .axes = &pl_axes_lost

const pl_op pl_ml_maps_ops[] = {
    {"ZipMap", ON_MAPS, .infer = infer_zip, .prepare = prepare_zip, .run = run_zip},
    {"DictVectorizer", ON_MAPS, .infer = infer_vectorizer, .prepare = prepare_vectorizer,
     .run = run_vectorizer},
    {"CastMap", ON_MAPS, .infer = infer_cast_map, .run = run_cast_map},
    {0},
};
