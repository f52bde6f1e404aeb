/* The reshape resolver, for callers that have no model. */
#include "shape/reshape.h"

#include "api/boundary.h"
#include "api/shapes.h"
#include "base/json.h"
#include "base/memory.h"
#include "shape/symbols.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)PLAIT_DIALECT_SINGA == (int)PL_DIALECT_SINGA,
               "the dialects are numbered alike");

typedef struct size_list {
    int count;
    pl_dim items[PL_MAX_TARGET];
} size_list;

static plait_status resolve(pl_algebra *algebra, plait_dialect dialect, bool flattens,
                            const size_list *shape, const size_list *target, size_list *out) {
    pl_env *env = algebra->env;
    bool is_known = flattens ? dialect == PLAIT_DIALECT_ONNX || dialect == PLAIT_DIALECT_SINGA
                             : (unsigned)dialect < PLAIT_DIALECT_SINGA;
    if (!is_known)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "dialect %d has no rule to %s", (int)dialect,
                       flattens ? "flatten" : "reshape");
    if (shape->count > PLAIT_MAX_RANK)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "the shape has more than %d axes",
                       PLAIT_MAX_RANK);
    for (int i = 0; i < shape->count; i++)
        if (shape->items[i].n < 0)
            return pl_fail(env, PLAIT_INVALID_DATA, "the shape %s has a negative size",
                           pl_dims_label(shape->items, shape->count).text);
    PL_TRY(pl_status(env));
    if (!flattens)
        return pl_resolve_reshape(algebra, (pl_dialect)dialect, shape->items, shape->count,
                                  target->items, target->count, out->items, &out->count);
    if (target->count != 1 || !pl_dim_is_concrete(target->items[0]))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a flatten takes one number, its axis");
    return pl_resolve_flatten(algebra, (pl_dialect)dialect, shape->items, shape->count,
                              target->items[0].n, out->items, &out->count);
}

/* Numbers */

static size_list read_numbers(pl_env *env, const int64_t *numbers, int count) {
    size_list list = {0};
    if (count < 0 || count > PL_MAX_TARGET)
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "a list cannot have %d sizes; the limit is %d", count,
                PL_MAX_TARGET);
    for (; list.count < count && !pl_failed(env); list.count++)
        list.items[list.count] = pl_dim_of(numbers[list.count]);
    return list;
}

static plait_status resolve_numbers(plait_dialect dialect, bool flattens, pl_ints shape,
                                    pl_ints target, int64_t *out_shape, int *out_rank,
                                    plait_error *error) {
    pl_env env;
    pl_env_init(&env, NULL);
    size_list from = read_numbers(&env, shape.items, (int)shape.count);
    size_list to = read_numbers(&env, target.items, (int)target.count), result = {0};
    if (resolve(&(pl_algebra){&env, NULL}, dialect, flattens, &from, &to, &result) == PLAIT_OK) {
        for (int axis = 0; axis < result.count; axis++)
            out_shape[axis] = result.items[axis].n;
        *out_rank = result.count;
    }
    return pl_env_finish(&env, error);
}

plait_status plait_resolve_reshape(plait_dialect dialect, const int64_t *shape, int rank,
                                   const int64_t *target, int target_count, int64_t *out_shape,
                                   int *out_rank, plait_error *error) {
    return resolve_numbers(dialect, false, (pl_ints){shape, rank}, (pl_ints){target, target_count},
                           out_shape, out_rank, error);
}

plait_status plait_resolve_flatten(plait_dialect dialect, const int64_t *shape, int rank,
                                   int64_t axis, int64_t *out_shape, int *out_rank,
                                   plait_error *error) {
    return resolve_numbers(dialect, true, (pl_ints){shape, rank}, (pl_ints){&axis, 1}, out_shape,
                           out_rank, error);
}

/* Text */

static pl_dim parse_size(pl_algebra *algebra, const char *word, size_list *named) {
    char *end;
    errno = 0;
    int64_t number = strtoll(word, &end, 10);
    if (end != word && !*end && errno == 0) return pl_dim_of(number);
    for (int i = 0; i < named->count; i++)
        if (strcmp(pl_dim_label(named->items[i]).text, word) == 0) return named->items[i];
    if (named->count < PL_MAX_TARGET) {
        pl_dim symbol = named->items[named->count++] = pl_symbol_add(algebra, word, -1, -1);
        if (strcmp(pl_dim_label(symbol).text, word) == 0) return symbol;
    }
    pl_fail(algebra->env, PLAIT_INVALID_ARGUMENT,
            "'%s' is neither a whole number nor a name for a size", word);
    return pl_dim_of(1);
}

static size_list parse_list(pl_algebra *algebra, const char *text, size_list *named) {
    static const char separators[] = ", []()";
    size_list list = {0};
    while (*(text += strspn(text, separators)) && !pl_failed(algebra->env)) {
        size_t length = strcspn(text, separators);
        pl_label word = {""};
        pl_label_printf(&word, "%.*s", (int)pl_min((int64_t)length, sizeof word.text), text);
        if (list.count == PL_MAX_TARGET)
            pl_fail(algebra->env, PLAIT_LIMIT_EXCEEDED, "a list has more than %d sizes",
                    PL_MAX_TARGET);
        else
            list.items[list.count++] = parse_size(algebra, word.text, named);
        text += length;
    }
    return list;
}

static void write_result(pl_text *json, pl_algebra *algebra, const size_list *result) {
    pl_json_open(json, '{');
    pl_json_open(pl_json_key(json, "shape"), '[');
    for (int axis = 0; axis < result->count; axis++)
        pl_json_size(json, pl_dim_simplify(algebra, result->items[axis]));
    pl_json_close(json, ']');
    pl_json_open(pl_json_key(json, "requires"), '[');
    for (int i = 0; i < pl_condition_count(algebra->symbols); i++) {
        if (pl_condition_is_superseded(algebra->symbols, i)) continue;
        pl_text words = {.env = json->env};
        pl_condition_print(&words, algebra->symbols, i);
        pl_json_string(json, words.data);
        pl_free(words.data);
    }
    pl_json_close(json, ']');
    pl_json_close(json, '}');
}

plait_status plait_resolve_symbolic(plait_context *context, plait_dialect dialect,
                                    const char *shape, const char *target, char **out_json,
                                    plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_algebra algebra = {&env};
    pl_text json = {.env = &env};
    if (pl_symbols_create(&env, &algebra.symbols) == PLAIT_OK) {
        size_list named = {0}, result = {0};
        size_list from = parse_list(&algebra, shape, &named),
                  to = parse_list(&algebra, target, &named);
        if (resolve(&algebra, dialect, dialect == PLAIT_DIALECT_SINGA, &from, &to, &result) ==
            PLAIT_OK)
            write_result(&json, &algebra, &result);
    }
    pl_symbols_destroy(algebra.symbols);
    return pl_finish_text(&json, out_json, error);
}
