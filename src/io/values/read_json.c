/* JSON: nested arrays are tensors or lists, and objects are dictionaries. */
#include "io/values/formats.h"

#ifdef PL_WITH_JSON

#include "base/memory.h"
#include "base/value_map.h"
#include "io/values/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Quotes the bare NaN and Infinity that Python writes, which are not JSON. */
static void quote_special_numbers(const char *text, pl_text *quoted) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    const char *copied = text;
    bool in_string = false;
    for (const char *at = text; *at && pl_poll_at(quoted->env, at - text) == PLAIT_OK; at++) {
        if (*at == '"') in_string = !in_string;
        if (in_string && *at == '\\' && at[1]) at++;
        for (int i = 0; i < PL_COUNT(words) && !in_string; i++) {
            if (*at != words[i][0] || strncmp(at, words[i], strlen(words[i])) != 0) continue;
            pl_text_append(quoted, copied, (size_t)(at - copied));
            pl_text_printf(quoted, "\"%s\"", words[i]);
            copied = at + strlen(words[i]);
            at = copied - 1;
        }
    }
    pl_text_append(quoted, copied, strlen(copied));
}

/* About what Jansson allocates for a text: a node for each value, and tables for containers. */
static size_t tree_size(plait_string text) {
    static const uint8_t costs[256] = {
        [','] = 48, ['"'] = 24, [':'] = 96, ['['] = 160, ['{'] = 255};
    size_t size = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') in_string = !in_string;
        size += in_string ? 1 : costs[(uint8_t)text.data[i]];
        if (text.data[i] == '\\') i++;
    }
    return size;
}

typedef struct source {
    pl_env *env;
    plait_string left;
} source;

static size_t feed(void *to, size_t size, void *user) {
    source *s = user;
    if (pl_poll(s->env) != PLAIT_OK) return (size_t)-1;
    if (size > s->left.size) size = s->left.size;
    memcpy(to, s->left.data, size);
    s->left = (plait_string){s->left.data + size, s->left.size - size};
    return size;
}

json_t *pl_parse_json(pl_env *env, plait_string file, const plait_read_options *options,
                      void **out_reserve) {
    pl_text text = {.env = env}, quoted = {.env = env};
    if (pl_decode_text(file, options, &text) == PLAIT_OK) quote_special_numbers(text.data, &quoted);
    pl_free(text.data);
    source s = {env, {quoted.data, quoted.size}};
    *out_reserve = pl_failed(env) ? NULL : pl_alloc(env, tree_size(s.left), 1);
    json_error_t error;
    json_t *root =
        pl_failed(env)
            ? NULL
            : json_load_callback(feed, &s,
                                 JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (!root && !pl_failed(env))
        pl_fail(env, PLAIT_INVALID_DATA, "bad JSON at line %d, column %d: %s", error.line,
                error.column, error.text);
    pl_free(quoted.data);
    return root;
}

/* A walk over the elements of nested arrays, first to learn their type and then to store them. */
typedef struct grid {
    pl_env *env;
    bool numbers_expected;
    int rank;
    int64_t dims[PLAIT_MAX_RANK], position[PLAIT_MAX_RANK];
    pl_dtypes seen;             /* The types that would hold each element. */
    bool has_text, has_numbers; /* "NaN" could be either, and counts as neither. */
    const pl_tensor *tensor;    /* NULL on the first walk. */
    int64_t stored;
} grid;

static bool read_number(const grid *g, const json_t *element, pl_number *out_number) {
    if (json_is_string(element))
        return pl_parse_number(json_string_value(element), out_number) &&
               (g->numbers_expected || !isfinite(out_number->real));
    int64_t integer = json_is_true(element) ? 1 : json_integer_value(element);
    *out_number = (pl_number){json_is_real(element) ? json_real_value(element) : (double)integer,
                              integer, !json_is_real(element)};
    return true;
}

static void visit_element(grid *g, const json_t *element) {
    pl_number number;
    bool is_number = read_number(g, element, &number);
    if (!g->tensor) {
        plait_dtype dtype = !is_number                 ? PLAIT_STRING
                            : json_is_boolean(element) ? PLAIT_BOOL
                            : number.is_integer        ? PLAIT_INT64
                                                       : PLAIT_FLOAT64;
        g->seen |= 1u << dtype;
        g->has_text |= !is_number;
        g->has_numbers |= !json_is_string(element);
        return;
    }
    int64_t i = g->stored++;
    void *data = g->tensor->data;
    if (g->tensor->dtype == PLAIT_STRING ? !json_is_string(element) : !is_number)
        pl_fail(g->env, PLAIT_INVALID_DATA, "element %s is %s",
                pl_ints_label(g->position, g->rank).text,
                json_is_string(element) ? "text, not a number" : "a number, not text");
    else if (g->tensor->dtype == PLAIT_STRING)
        ((plait_string *)data)[i] =
            (plait_string){json_string_value(element), json_string_length(element)};
    else if (g->tensor->dtype == PLAIT_FLOAT64)
        ((double *)data)[i] = number.real;
    else if (g->tensor->dtype == PLAIT_INT64)
        ((int64_t *)data)[i] = number.integer;
    else
        ((bool *)data)[i] = number.integer;
}

static plait_status walk(grid *g, const json_t *json, int axis) {
    if (json_is_object(json) || json_is_null(json))
        return pl_fail(g->env, PLAIT_INVALID_DATA, "element %s is %s",
                       pl_ints_label(g->position, axis).text,
                       json_is_null(json) ? "null; write NaN for a missing number"
                                          : "an object, not a number");
    if (json_is_array(json) != (axis < g->rank) ||
        (axis < g->rank && (int64_t)json_array_size(json) != g->dims[axis]))
        return pl_fail(g->env, PLAIT_INVALID_DATA,
                       "the arrays are ragged: item %s does not fit the shape %s",
                       pl_ints_label(g->position, axis).text, pl_ints_label(g->dims, g->rank).text);
    if (axis == g->rank) visit_element(g, json);
    for (size_t i = 0; i < json_array_size(json); i++) {
        PL_TRY(pl_poll_at(g->env, (int64_t)i));
        g->position[axis] = (int64_t)i;
        PL_TRY(walk(g, json_array_get(json, i), axis + 1));
    }
    return pl_status(g->env);
}

static plait_dtype choose_dtype(const grid *g, plait_dtype expected) {
    if (expected == PLAIT_STRING) return expected;
    if (!g->seen) return expected ? expected : PLAIT_FLOAT64;
    if (g->has_text && !g->has_numbers && !g->numbers_expected) return PLAIT_STRING;
    return g->seen & PL_F64 ? PLAIT_FLOAT64 : g->seen & PL_I64 ? PLAIT_INT64 : PLAIT_BOOL;
}

static plait_status read_tensor(pl_env *env, const json_t *json, plait_dtype expected,
                                pl_value *out) {
    grid g = {env, expected && pl_dtype_in(expected, PL_NUMBERS)};
    for (const json_t *first = json; json_is_array(first); first = json_array_get(first, 0)) {
        if (g.rank == PLAIT_MAX_RANK)
            return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "arrays are nested more than %d deep",
                           PLAIT_MAX_RANK);
        g.dims[g.rank++] = (int64_t)json_array_size(first);
    }
    PL_TRY(walk(&g, json, 0));
    out->kind = PLAIT_TENSOR;
    PL_TRY(pl_tensor_create(env, choose_dtype(&g, expected), g.rank, g.dims, &out->tensor));
    g.tensor = &out->tensor;
    PL_TRY(walk(&g, json, 0));
    return pl_tensor_own_strings(env, &out->tensor);
}

static plait_status read_value(pl_env *env, json_t *json, const pl_declared *expected, int depth,
                               pl_value *out);

static plait_status read_list(pl_env *env, json_t *json, const pl_declared *element, int depth,
                              pl_value *out) {
    out->kind = PLAIT_LIST;
    for (size_t i = 0; i < json_array_size(json); i++) {
        PL_TRY(pl_poll_at(env, (int64_t)i));
        pl_value item = {0};
        if (read_value(env, json_array_get(json, i), element, depth, &item) == PLAIT_OK)
            pl_list_insert(env, out, i, &item);
        pl_value_release(&item);
        PL_TRY(pl_error_prefix(env, "item %zu", i));
    }
    return PLAIT_OK;
}

static const pl_declared *type_of_field(const plait_read_options *options, const char *name) {
    for (size_t i = 0; options && i < options->field_count; i++)
        if (strcmp(options->fields[i].name, name) == 0)
            return pl_expected_type(options->fields[i].type);
    return NULL;
}

/* `options` gives the types of the members, and is NULL below the top. */
static plait_status read_dict(pl_env *env, json_t *json, const plait_read_options *options,
                              int depth, pl_value *out) {
    out->kind = PLAIT_DICT;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        PL_TRY(pl_poll_at(env, (int64_t)out->count));
        const char *name = json_object_iter_key(at);
        pl_value item = {0};
        if (read_value(env, json_object_iter_value(at), type_of_field(options, name), depth,
                       &item) == PLAIT_OK)
            pl_dict_append(env, out, pl_text_key(name), &item);
        pl_value_release(&item);
        PL_TRY(pl_error_prefix(env, "'%s'", name));
    }
    return PLAIT_OK;
}

static plait_status read_value(pl_env *env, json_t *json, const pl_declared *expected, int depth,
                               pl_value *out) {
    if (++depth > PL_MAX_VALUE_DEPTH)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "values are nested too deep");
    pl_type_kind kind = expected ? expected->kind : PL_TYPE_UNKNOWN;
    if (json_is_null(json)) return PLAIT_OK;
    /* An object is a map, or else values by name, of which `expected` describes at most one. */
    if (json_is_object(json)) return read_dict(env, json, NULL, depth, out);
    if (json_is_array(json) && kind == PL_TYPE_SEQUENCE)
        return read_list(env, json, expected->element, depth, out);
    if (kind == PL_TYPE_TENSOR) return read_tensor(env, json, expected->dtype, out);
    if (read_tensor(env, json, PLAIT_UNDEFINED, out) != PLAIT_INVALID_DATA ||
        !json_is_array(json_array_get(json, 0)))
        return pl_status(env);
    /* Arrays that make no tensor may still be a sequence of them. */
    pl_error_recover(env);
    pl_value_release(out);
    return read_list(env, json, NULL, depth, out);
}

plait_status pl_read_json(pl_env *env, plait_string file, const plait_read_options *options,
                          pl_value *out_value) {
    void *reserve;
    json_t *root = pl_parse_json(env, file, options, &reserve);
    if (!pl_failed(env) && json_is_object(root))
        read_dict(env, root, options, 1, out_value);
    else if (!pl_failed(env))
        read_value(env, root, pl_expected_type(options->expected), 0, out_value);
    json_decref(root);
    pl_free(reserve);
    return pl_status(env);
}

#else

plait_status pl_read_json(pl_env *env, plait_string file, const plait_read_options *options,
                          pl_value *out_value) {
    return pl_fail_without(env, "JSON", "PLAIT_WITH_JSON");
}

#endif
