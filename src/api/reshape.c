/* The reshape resolver, for callers that have no model. */
#include "shape/reshape.h"

#include "api/boundary.h"
#include "api/shapes.h"
#include "base/json.h"
#include "base/memory.h"
#include "shape/parse.h"
#include "shape/symbols.h"

#include <string.h>

_Static_assert((int)PLAIT_DIALECT_MXNET_REVERSE == (int)PL_DIALECT_MXNET_REVERSE,
               "the dialects are numbered alike");

typedef struct size_list {
    int count;
    pl_dim items[PL_MAX_TARGET];
} size_list;

static plait_status resolve(pl_algebra *algebra, plait_dialect dialect, bool flattens,
                            const size_list *shape, const size_list *target, size_list *out) {
    pl_env *env = algebra->env;
    bool is_known = flattens ? dialect == PLAIT_DIALECT_ONNX || dialect == PLAIT_DIALECT_SINGA
                             : (unsigned)dialect < PLAIT_DIALECT_SINGA ||
                                   dialect == PLAIT_DIALECT_MXNET_REVERSE;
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

typedef struct reader {
    pl_algebra algebra;
    size_list named, unnamed;
} reader;

static pl_dim find_name(void *user, const char *name) {
    reader *r = user;
    for (int i = 0; i < r->named.count; i++)
        if (strcmp(pl_dim_label(r->named.items[i]).text, name) == 0) return r->named.items[i];
    if (r->named.count < PL_MAX_TARGET) {
        pl_dim symbol = r->named.items[r->named.count++] = pl_symbol_add(&r->algebra, name, -1, -1);
        if (strcmp(pl_dim_label(symbol).text, name) == 0) return symbol;
    }
    pl_fail(r->algebra.env, PLAIT_INVALID_DATA, "'%s' cannot be the name of a size", name);
    return pl_dim_of(1);
}

/* In a shape it is a size of its own, which conditions call after its axis. In a target it is -1.
 */
static pl_dim unnamed_size(reader *r, int axis, bool is_target) {
    if (is_target) return pl_dim_of(-1);
    pl_label name = {""};
    pl_label_printf(&name, "axis_%d", axis);
    return r->unnamed.items[r->unnamed.count++] = pl_symbol_add(&r->algebra, name.text, -1, -1);
}

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

/* The length of the entry that `text` starts with. Outside brackets it ends at a comma, or at
 * spaces that stand between two sizes: "2 -1" has two entries, and "H - 1" has one. */
static size_t entry_length(const char *text) {
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || text[length] != ','); length++) {
        depth += (text[length] == '(') - (text[length] == ')');
        if (depth > 0 || text[length] != ' ' || is_among(text[length - 1], " +-*/%")) continue;
        const char *next = text + length + strspn(text + length, " ");
        if (!is_among(*next, "*/%") && !(is_among(*next, "+-") && next[1] == ' ')) break;
    }
    return length;
}

static pl_dim parse_entry(reader *r, const char *entry, int position, bool is_target) {
    pl_env *env = r->algebra.env;
    if (strcmp(entry, "?") == 0 || strcmp(entry, "None") == 0)
        return unnamed_size(r, position, is_target);
    pl_dim size = pl_parse_size(&r->algebra, entry + (*entry == '+'), find_name, r);
    if (!pl_error_is_recoverable(env)) return size;
    env->error.status = PLAIT_INVALID_ARGUMENT;
    pl_error_prefix(env, "'%s' is neither a whole number nor a name or a formula for a size",
                    entry);
    return pl_dim_of(1);
}

/* Blanks out square brackets, and round ones that enclose the whole list. */
static void remove_brackets(char *text) {
    for (char *at = text; (at = strpbrk(at, "[]"));)
        *at = ' ';
    char *open = text + strspn(text, " "), *close = open;
    for (int depth = 0; *close && (depth += (*close == '(') - (*close == ')')) > 0;)
        close++;
    if (*open == '(' && *close == ')' && !close[1 + strspn(close + 1, " ")]) *open = *close = ' ';
}

static size_list parse_list(reader *r, const char *given, bool is_target) {
    pl_env *env = r->algebra.env;
    size_list list = {0};
    pl_text copy = {.env = env};
    pl_text_printf(&copy, "%s,", given); /* The comma leaves room to step past the last entry. */
    if (pl_failed(env)) {
        pl_free(copy.data);
        return list;
    }
    copy.data[copy.size - 1] = '\0';
    remove_brackets(copy.data);
    for (char *entry = copy.data; *(entry += strspn(entry, ", ")) && !pl_failed(env);) {
        char *end = entry + entry_length(entry);
        *end = '\0';
        if (list.count == PL_MAX_TARGET) {
            pl_fail(env, PLAIT_LIMIT_EXCEEDED, "a list has more than %d sizes", PL_MAX_TARGET);
        } else {
            list.items[list.count] = parse_entry(r, entry, list.count, is_target);
            list.count++;
        }
        entry = end + 1;
    }
    pl_free(copy.data);
    return list;
}

static void write_size(pl_text *json, reader *r, pl_dim size) {
    size = pl_dim_simplify(&r->algebra, size);
    for (int i = 0; i < r->unnamed.count; i++) {
        if (!pl_dim_same(size, r->unnamed.items[i])) continue;
        pl_json_null(json);
        return;
    }
    pl_json_size(json, size);
}

static void write_result(pl_text *json, reader *r, const size_list *result) {
    const pl_algebra *algebra = &r->algebra;
    pl_json_open(json, '{');
    pl_json_open(pl_json_key(json, "shape"), '[');
    for (int axis = 0; axis < result->count; axis++)
        write_size(json, r, result->items[axis]);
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
    reader r = {{&env}};
    pl_text json = {.env = &env};
    if (pl_symbols_create(&env, &r.algebra.symbols) == PLAIT_OK) {
        size_list from = parse_list(&r, shape, false), result = {0};
        size_list to = parse_list(&r, target, true);
        if (!resolve(&r.algebra, dialect, dialect == PLAIT_DIALECT_SINGA, &from, &to, &result))
            write_result(&json, &r, &result);
    }
    pl_symbols_destroy(r.algebra.symbols);
    return pl_finish_text(&json, out_json, error);
}
