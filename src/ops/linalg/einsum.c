/* Einsum, written as matrix products of its operands from left to right. */
#include "base/memory.h"
#include "ops/core/axes.h"
#include "ops/core/formula.h"

#include <string.h>

/* A label is a number: a letter's place in ASCII order, or from LETTERS on, the place of one of an
 * ellipsis's axes counted from its end. */
enum { LETTERS = 52, LABELS = LETTERS + PLAIT_MAX_RANK };

/* A value with a label on each axis. */
typedef struct term {
    pl_edge *value;
    int rank;
    int labels[PLAIT_MAX_RANK];
} term;

static int axis_of(const term *t, int label) {
    for (int axis = 0; axis < t->rank; axis++)
        if (t->labels[axis] == label) return axis;
    return -1;
}

static void add_label(pl_env *env, term *t, int label) {
    if (t->rank < PLAIT_MAX_RANK)
        t->labels[t->rank++] = label;
    else
        pl_fail(env, PLAIT_UNSUPPORTED, "a term would have more than %d axes", PLAIT_MAX_RANK);
}

static void remove_axis(term *t, int axis) {
    memmove(t->labels + axis, t->labels + axis + 1, (size_t)(--t->rank - axis) * sizeof(int));
}

/* Parsing */

static int letter_label(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' : c >= 'a' && c <= 'z' ? c - 'a' + 26 : -1;
}

static void add_ellipsis(pl_env *env, term *t, int axes) {
    while (axes-- > 0)
        add_label(env, t, LETTERS + axes);
}

static int count_letters(const char *text, size_t length) {
    int count = 0;
    for (size_t i = 0; i < length && count <= PLAIT_MAX_RANK; i++)
        count += letter_label(text[i]) >= 0;
    return count;
}

static void parse_term(pl_env *env, const char *text, size_t length, int ellipsis_axes, term *t) {
    bool had_ellipsis = false;
    for (size_t i = 0; i < length; i++) {
        if (letter_label(text[i]) >= 0) {
            add_label(env, t, letter_label(text[i]));
        } else if (!had_ellipsis && strncmp(text + i, "...", 3) == 0) {
            add_ellipsis(env, t, ellipsis_axes);
            had_ellipsis = true;
            i += 2;
        } else if (text[i] != ' ') {
            pl_fail(env, PLAIT_INVALID_MODEL, "a term may hold only letters and one ellipsis");
        }
    }
}

/* Parses the term at `text` for a ranked input, and adds to the count of each label's uses. Returns
 * the rest of the equation. */
static const char *parse_input(pl_env *env, const pl_node *node, int input, const char *text,
                               term *t, int *uses) {
    size_t length = strcspn(text, ",-");
    int rank = pl_input_rank(node, input);
    *t = (term){pl_input(node, input)};
    parse_term(env, text, length, rank - count_letters(text, length), t);
    if (t->rank != rank)
        pl_fail(env, PLAIT_INVALID_MODEL, "input %d has %d axes, but its term has %d", input, rank,
                t->rank);
    text += length;
    if ((*text == ',') != (input + 1 < node->input_count))
        pl_fail(env, PLAIT_INVALID_MODEL, "the equation needs one term for each input");
    for (int axis = 0; axis < t->rank; axis++)
        uses[t->labels[axis]]++;
    return text + (*text == ',');
}

static void parse_result(pl_env *env, const char *text, const int *uses, term *result) {
    int ellipsis_axes = 0;
    while (LETTERS + ellipsis_axes < LABELS && uses[LETTERS + ellipsis_axes])
        ellipsis_axes++;
    if (!*text) {
        add_ellipsis(env, result, ellipsis_axes);
        for (int label = 0; label < LETTERS; label++)
            if (uses[label] == 1) add_label(env, result, label);
        return;
    }
    text += strncmp(text, "->", 2) == 0 ? 2 : 0;
    parse_term(env, text, strlen(text), ellipsis_axes, result);
    for (int axis = 0; axis < result->rank; axis++)
        if (!uses[result->labels[axis]] || axis_of(result, result->labels[axis]) != axis)
            pl_fail(env, PLAIT_INVALID_MODEL,
                    "each letter of the result must come from an input, and appear once");
}

/* One term */

static pl_edge *permute(pl_builder *b, pl_edge *x, const int64_t *order, int rank) {
    for (int axis = 0; axis < rank; axis++)
        if (order[axis] != axis) return pl_transpose(b, x, (pl_ints){order, rank});
    return x;
}

/* The value with its axes in the order of `layout`, which has the same labels. */
static pl_edge *arrange(pl_builder *b, const term *t, const term *layout) {
    int64_t order[PLAIT_MAX_RANK];
    for (int axis = 0; axis < layout->rank; axis++)
        order[axis] = axis_of(t, layout->labels[axis]);
    return permute(b, t->value, order, layout->rank);
}

/* The diagonal of two axes of size n is every (n + 1)-th element of the two together. */
static void take_diagonal(pl_builder *b, term *t, int first, int second) {
    int64_t order[PLAIT_MAX_RANK];
    int others = 0, label = t->labels[first];
    for (int axis = 0; axis < t->rank; axis++)
        if (axis != first && axis != second) order[others++] = axis;
    order[others] = first;
    order[others + 1] = second;
    pl_edge *x = permute(b, t->value, order, t->rank), *n = pl_length_of(b, x, -1);
    pl_edge *size = pl_size_of(b, x, -1);
    x = pl_reshape(b, x,
                   pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, -2), pl_mul(b, size, size)), 0));
    t->value = pl_emit(b, "Gather", PL_EDGES(x, pl_mul(b, pl_iota(b, n), pl_shift(b, n, 1))),
                       PL_ATTRS(pl_int_attr("axis", -1)));
    remove_axis(t, second);
    remove_axis(t, first);
    add_label(b->env, t, label);
}

/* Sums over the axes whose labels are `unwanted`. */
static void sum_axes(pl_builder *b, term *t, const bool *unwanted) {
    int64_t axes[PLAIT_MAX_RANK];
    int count = 0;
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        if (!unwanted[t->labels[axis]]) continue;
        axes[count++] = axis;
        remove_axis(t, axis);
    }
    if (count > 0) t->value = pl_reduce(b, "ReduceSum", t->value, (pl_ints){axes, count}, false);
}

static void take_diagonals(pl_builder *b, term *t) {
    for (int axis = 0; axis < t->rank; axis++) {
        int first = axis_of(t, t->labels[axis]);
        if (first == axis) continue;
        take_diagonal(b, t, first, axis);
        axis = 0;
    }
}

/* Two terms */

static term joined(pl_builder *b, term first, const term *second, const term *third) {
    for (int axis = 0; axis < second->rank; axis++)
        add_label(b->env, &first, second->labels[axis]);
    for (int axis = 0; axis < third->rank; axis++)
        add_label(b->env, &first, third->labels[axis]);
    return first;
}

/* The sizes of `count` axes from `first` on, multiplied into an int64 vector of one element. */
static pl_edge *merged_size(pl_builder *b, pl_edge *x, int first, int count) {
    pl_edge *size = count ? pl_size_of(b, x, first) : pl_emit_ints(b, PL_INTS(1));
    for (int i = 1; i < count; i++)
        size = pl_mul(b, size, pl_size_of(b, x, first + i));
    return size;
}

/* Merges the `rows` axes that follow the first `stack`, and the `columns` after those. */
static pl_edge *as_matrices(pl_builder *b, pl_edge *x, int stack, int rows, int columns) {
    if (rows == 1 && columns == 1) return x;
    pl_edge *shape = pl_concat(b,
                               PL_EDGES(pl_sizes_of(b, x, 0, stack), merged_size(b, x, stack, rows),
                                        merged_size(b, x, stack + rows, columns)),
                               0);
    return pl_reshape(b, x, shape);
}

static bool is_unit(const term *t, int label) {
    return pl_dim_is(t->value->type.dims[axis_of(t, label)], 1);
}

/* Sums the axes that need not enter the product: those that only one term has and nothing later
 * needs, and those where one term's size of 1 would be broadcast. */
static void sum_ahead(pl_builder *b, term *left, term *right, const int *later_uses) {
    bool unwanted[LABELS];
    for (int label = 0; label < LABELS; label++)
        unwanted[label] =
            !later_uses[label] && (axis_of(left, label) < 0 || axis_of(right, label) < 0 ||
                                   is_unit(left, label) || is_unit(right, label));
    sum_axes(b, left, unwanted);
    sum_axes(b, right, unwanted);
}

static term contract(pl_builder *b, term left, term right, const int *later_uses) {
    term stack = {0}, rows = {0}, depth = {0}, columns = {0};
    sum_ahead(b, &left, &right, later_uses);
    for (int axis = 0; axis < left.rank; axis++) {
        int label = left.labels[axis];
        add_label(b->env,
                  axis_of(&right, label) < 0 ? &rows
                  : later_uses[label]        ? &stack
                                             : &depth,
                  label);
    }
    for (int axis = 0; axis < right.rank; axis++)
        if (axis_of(&left, right.labels[axis]) < 0) add_label(b->env, &columns, right.labels[axis]);

    term x_layout = joined(b, stack, &rows, &depth), y_layout = joined(b, stack, &depth, &columns);
    term result = joined(b, stack, &rows, &columns);
    pl_edge *x = arrange(b, &left, &x_layout), *y = arrange(b, &right, &y_layout);
    pl_edge *matrices = as_matrices(b, x, stack.rank, rows.rank, depth.rank);
    result.value = pl_emit2(b, depth.rank ? "MatMul" : "Mul", matrices,
                            as_matrices(b, y, stack.rank, depth.rank, columns.rank));
    if (rows.rank == 1 && columns.rank == 1) return result;
    pl_edges sizes = PL_EDGES(pl_sizes_of(b, result.value, 0, stack.rank),
                              pl_sizes_of(b, x, stack.rank, stack.rank + rows.rank),
                              pl_sizes_of(b, y, stack.rank + depth.rank, y_layout.rank));
    result.value = pl_reshape(b, result.value, pl_concat(b, sizes, 0));
    return result;
}

static pl_edge *evaluate(pl_builder *b, term *terms, int count, int *uses, const term *result) {
    for (int axis = 0; axis < result->rank; axis++)
        uses[result->labels[axis]]++;
    term total = {0};
    for (int i = 0; i < count && !pl_failed(b->env); i++) {
        term *t = &terms[i];
        for (int axis = 0; axis < t->rank; axis++)
            uses[t->labels[axis]]--;
        /* MatMul and ReduceSum lack the narrow integers. */
        plait_dtype dtype = t->value->type.dtype;
        if (pl_dtype_is_integer(dtype) && pl_dtype_size(dtype) < 4)
            t->value = pl_cast(b, t->value, PLAIT_INT32);
        take_diagonals(b, t);
        total = i == 0 ? *t : contract(b, total, *t, uses);
    }
    if (pl_failed(b->env)) return &b->placeholder;
    bool unwanted[LABELS];
    for (int label = 0; label < LABELS; label++)
        unwanted[label] = !uses[label];
    sum_axes(b, &total, unwanted);
    return arrange(b, &total, result);
}

static void expand_einsum(pl_builder *b, const pl_node *node, pl_edge **out) {
    term *terms = pl_alloc_zeroed(b->env, (size_t)node->input_count, sizeof *terms), result = {0};
    int uses[LABELS] = {0};
    if (!terms) return;
    const char *text = pl_attr_string(node, "equation", "");
    for (int i = 0; i < node->input_count && !pl_failed(b->env); i++) {
        pl_rank_of(b, pl_input(node, i)); /* Refuses an unknown rank. */
        text = parse_input(b->env, node, i, text, &terms[i], uses);
    }
    parse_result(b->env, text, uses, &result);
    pl_edge *y = evaluate(b, terms, node->input_count, uses, &result);
    out[0] = pl_cast_like(b, y, pl_input(node, 0));
    pl_free(terms);
}

/* A label that the result keeps is a track, unless some term takes its diagonal. */
static int track_einsum(const pl_site *s) {
    pl_env trial;
    pl_env_init(&trial, NULL);
    term input, own = {0}, result = {0};
    int uses[LABELS] = {0};
    bool is_repeated[LABELS] = {0};
    const char *text = pl_attr_string(s->node, "equation", "");
    for (int i = 0; i < s->node->input_count && !pl_failed(&trial); i++) {
        text = parse_input(&trial, s->node, i, text, &input, uses);
        if (i == s->index) own = input;
        for (int axis = 0; axis < input.rank; axis++)
            is_repeated[input.labels[axis]] |= axis_of(&input, input.labels[axis]) != axis;
    }
    parse_result(&trial, text, uses, &result);
    if (s->is_output) own = result;
    if (pl_failed(&trial) || own.rank != s->rank) return PL_AXIS_LOST;
    int label = own.labels[s->axis];
    if (axis_of(&result, label) < 0) return PL_AXIS_MIXED;
    return is_repeated[label] ? PL_AXIS_LOST : label;
}

const pl_op pl_linalg_einsum_ops[] = {
    {"Einsum", .expand = expand_einsum, .axes = PL_AXES(track_einsum, PL_ALL_INPUTS)},
    {0},
};
