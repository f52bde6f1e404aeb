#include "ops/core/infer.h"

#include "ops/core/extremes.h"
#include "ops/core/schema.h"

#include <inttypes.h>
#include <string.h>

/* Errors */

void pl_infer_fail(pl_infer *c, const char *format, ...) {
    va_list args;
    va_start(args, format);
    pl_vfail(c->env, PLAIT_INVALID_DATA, format, args);
    va_end(args);
}

bool pl_infer_check(pl_infer *c, bool holds, const char *format, ...) {
    if (!holds) {
        va_list args;
        va_start(args, format);
        pl_vfail(c->env, PLAIT_INVALID_DATA, format, args);
        va_end(args);
    }
    return !pl_failed(c->env);
}

static const pl_type *input_at(const pl_infer *c, int input) {
    return input < c->in_count ? c->in[input] : NULL;
}

/* The input, if there is one and its shape can be checked. */
static const pl_type *ranked_input(const pl_infer *c, int input) {
    const pl_type *type = input_at(c, input);
    return type && pl_type_is_ranked(type) ? type : NULL;
}

/* Demands on inputs */

bool pl_infer_rank(pl_infer *c, int input, int least, int most) {
    const pl_type *type = ranked_input(c, input);
    if (type && (type->rank < least || type->rank > most))
        pl_infer_fail(c, "input %d has rank %d, and needs %s%d", input, type->rank,
                      least == most ? "rank " : (type->rank < least ? "at least " : "at most "),
                      type->rank < least ? least : most);
    return !pl_failed(c->env);
}

bool pl_infer_scalar(pl_infer *c, int input) {
    const pl_type *type = ranked_input(c, input);
    for (int axis = 0; type && axis < type->rank; axis++)
        if (!pl_require_eq(c->algebra, type->dims[axis], pl_dim_of(1)))
            pl_infer_fail(c, "input %d must have exactly one element", input);
    return !pl_failed(c->env);
}

pl_dim pl_infer_equal(pl_infer *c, pl_dim a, pl_dim b, const char *what) {
    pl_dim merged = a;
    if (!pl_require_merge(c->algebra, &merged, b))
        pl_infer_fail(c, "%s do not match: %s and %s", what, pl_dim_label(a).text,
                      pl_dim_label(b).text);
    return merged;
}

bool pl_infer_shape_is(pl_infer *c, int input, int rank, const pl_dim *dims) {
    const pl_type *type = ranked_input(c, input);
    bool fits = !type || type->rank == rank;
    for (int axis = 0; type && fits && axis < rank; axis++)
        fits = pl_require_eq(c->algebra, type->dims[axis], dims[axis]);
    if (!fits)
        pl_infer_fail(c, "input %d has shape %s, and needs %s", input,
                      pl_dims_label(type->dims, type->rank).text, pl_dims_label(dims, rank).text);
    return !pl_failed(c->env);
}

bool pl_infer_broadcasts_to(pl_infer *c, int input, int rank, const pl_dim *dims) {
    const pl_type *type = ranked_input(c, input);
    bool fits = !type || type->rank <= rank;
    for (int axis = 0; type && fits && axis < type->rank; axis++)
        fits =
            pl_require_broadcast_to(c->algebra, type->dims[axis], dims[rank - type->rank + axis]);
    if (!fits)
        pl_infer_fail(c, "input %d has shape %s, which does not broadcast to %s", input,
                      pl_dims_label(type->dims, type->rank).text, pl_dims_label(dims, rank).text);
    return !pl_failed(c->env);
}

int pl_infer_axis(pl_infer *c, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
    pl_infer_fail(c, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return 0;
}

/* Shapes of outputs */

static bool rank_fits(pl_infer *c, int rank) {
    return pl_infer_check(c, rank <= PLAIT_MAX_RANK, "the result has rank %d, and the limit is %d",
                          rank, PLAIT_MAX_RANK);
}

int pl_infer_choice(pl_infer *c, const char *attribute, const char *const *names) {
    int choice = pl_attr_choice(c->node, attribute, names);
    if (choice >= 0) return choice;
    pl_label known = {0};
    for (int i = 0; names[i]; i++)
        pl_label_printf(&known, "%s%s", i ? ", " : "", names[i]);
    pl_infer_fail(c, "%s is '%s', which is none of: %s", attribute,
                  pl_attr_string(c->node, attribute, ""), known.text);
    return 0;
}

void pl_infer_set(pl_infer *c, int output, int rank, const pl_dim *dims) {
    if (!rank_fits(c, rank)) return;
    c->out[output].rank = rank;
    if (rank > 0) memmove(c->out[output].dims, dims, (size_t)rank * sizeof *dims);
}

void pl_infer_append(pl_infer *c, int output, pl_dim size) {
    pl_type *type = &c->out[output];
    if (type->rank < 0) type->rank = 0;
    if (rank_fits(c, type->rank + 1)) type->dims[type->rank++] = size;
}

void pl_infer_like(pl_infer *c, int output, int input) {
    const pl_type *type = ranked_input(c, input);
    if (type) pl_infer_set(c, output, type->rank, type->dims);
}

void pl_infer_unknown(pl_infer *c, int output, int rank) {
    if (!rank_fits(c, rank)) return;
    c->out[output].rank = rank;
    for (int axis = 0; axis < rank; axis++)
        c->out[output].dims[axis] = pl_dim_unknown(c->algebra);
}

void pl_infer_broadcast(pl_infer *c, int output, int rank, const pl_dim *dims) {
    if (!rank_fits(c, rank)) return;
    const pl_type *sofar = &c->out[output];
    int joint_rank = (int)pl_max(pl_max(sofar->rank, rank), 0);
    pl_dim joint[PLAIT_MAX_RANK];
    for (int back = 1; back <= joint_rank; back++) {
        pl_dim *size = &joint[joint_rank - back];
        *size = back <= sofar->rank ? sofar->dims[sofar->rank - back] : pl_dim_of(1);
        if (back <= rank && !pl_require_broadcast(c->algebra, size, dims[rank - back])) {
            pl_infer_fail(c, "the shapes %s and %s do not broadcast",
                          pl_dims_label(sofar->dims, sofar->rank).text,
                          pl_dims_label(dims, rank).text);
            return;
        }
    }
    pl_infer_set(c, output, joint_rank, joint);
}

void pl_infer_same_shape(pl_infer *c) {
    pl_infer_like(c, 0, 0);
}

void pl_infer_elementwise(pl_infer *c) {
    for (int i = 0; i < c->in_count; i++)
        if (c->in[i] && !pl_type_is_ranked(c->in[i])) return;
    for (int i = 0; i < c->in_count; i++)
        if (c->in[i]) pl_infer_broadcast(c, 0, c->in[i]->rank, c->in[i]->dims);
}

/* Elements of inputs */

const pl_tensor *pl_infer_data(pl_infer *c, int input) {
    const pl_type *type = input_at(c, input);
    c->peeked |= PL_INPUT(pl_min(input, 31));
    return type ? type->data : NULL;
}

static pl_dim truncate_element(pl_algebra *algebra, pl_element element) {
    if (element.denominator == 1) return element.value;
    pl_dim denominator = pl_dim_of(element.denominator);
    return pl_dim_select_less(algebra, element.value, pl_dim_of(0),
                              pl_dim_ceil_div(algebra, element.value, denominator),
                              pl_dim_floor_div(algebra, element.value, denominator));
}

/* The element count of an input, or -1 if it cannot be read into `capacity` items. */
static int count_within(pl_infer *c, int input, int capacity) {
    const pl_type *type = input_at(c, input);
    int64_t count = type ? pl_type_count(type) : -1;
    if (count <= capacity) return (int)count;
    pl_infer_fail(c, "input %d has %" PRId64 " elements, and can have at most %d", input, count,
                  capacity);
    return -1;
}

int pl_infer_sizes(pl_infer *c, int input, pl_dim *out_sizes, int capacity) {
    const pl_tensor *data = pl_infer_data(c, input);
    int count = count_within(c, input, capacity);
    for (int i = 0; i < count; i++) {
        if (data)
            out_sizes[i] = pl_dim_of(pl_tensor_int(data, i));
        else if (c->in[input]->contents)
            out_sizes[i] = truncate_element(c->algebra, c->in[input]->contents[i]);
        else
            out_sizes[i] = pl_any_element(c->algebra, c->in[input]);
    }
    return count;
}

int pl_infer_ints(pl_infer *c, int input, int64_t *out_values, int capacity) {
    const pl_tensor *data = pl_infer_data(c, input);
    int count = count_within(c, input, capacity);
    if (!data) return count == 0 ? 0 : -1;
    for (int i = 0; i < count; i++)
        out_values[i] = pl_tensor_int(data, i);
    return count;
}

pl_dim pl_infer_size(pl_infer *c, int input, int64_t fallback) {
    pl_dim size = pl_dim_of(fallback);
    if (!input_at(c, input) || !pl_infer_scalar(c, input)) return size;
    return pl_infer_sizes(c, input, &size, 1) == 1 ? size : pl_dim_unknown_signed(c->algebra);
}

bool pl_infer_axes(pl_infer *c, int input, int rank, pl_axes *out_axes) {
    int64_t axes[PLAIT_MAX_RANK];
    int count = pl_infer_ints(c, input, axes, PL_COUNT(axes));
    *out_axes = 0;
    for (int i = 0; i < count; i++) {
        int axis = pl_infer_axis(c, axes[i], rank);
        pl_infer_check(c, !(*out_axes >> axis & 1), "axis %d is named twice", axis);
        *out_axes |= 1u << axis;
    }
    return count >= 0 && !pl_failed(c->env);
}

/* Applying a rule */

typedef enum knowledge { KNOWS_NOTHING, KNOWS_KINDS, KNOWS_ALL } knowledge;

static knowledge knowledge_of_inputs(const pl_infer *c) {
    knowledge least = KNOWS_ALL;
    for (int i = 0; i < c->in_count; i++) {
        const pl_type *type = c->in[i];
        if (type && type->kind == PL_TYPE_UNKNOWN) return KNOWS_NOTHING;
        if (type && type->kind == PL_TYPE_TENSOR && (type->rank < 0 || !type->dtype))
            least = KNOWS_KINDS;
    }
    return least;
}

static void start_output(pl_infer *c, int index, bool rule_follows) {
    const pl_schema *schema = c->node->schema;
    pl_type *type = &c->out[index];
    memset(type, 0, offsetof(pl_type, dims));
    type->rank = PL_UNKNOWN_RANK;
    if (schema && index < c->out_count)
        type->dtype = pl_schema_output_dtype(schema, c->in, c->in_count, index);
    if (!type->dtype && (rule_follows || !schema) && c->in[0] && c->in[0]->kind == PL_TYPE_TENSOR)
        type->dtype = c->in[0]->dtype;
    if (rule_follows || type->dtype || !(c->node->op->flags & PL_OP_MAKES_OUTPUTS))
        type->kind = PL_TYPE_TENSOR;
}

static void require_sizes(pl_infer *c, const pl_type *type) {
    for (int axis = 0; pl_type_is_ranked(type) && axis < type->rank; axis++)
        if (pl_dim_is_concrete(type->dims[axis]) && type->dims[axis].n < 0)
            pl_infer_fail(c, "the result would have the shape %s, with a negative size",
                          pl_dims_label(type->dims, type->rank).text);
}

plait_status pl_infer_apply(pl_infer *c) {
    const pl_op *op = c->node->op;
    if (c->node->schema) PL_TRY(pl_schema_check_types(c->env, c->node->schema, c->in, c->in_count));
    knowledge known = knowledge_of_inputs(c);
    bool rule_follows = op->infer && (known == KNOWS_ALL || op->flags & PL_OP_UNRANKED);
    for (int i = 0; i < pl_max(c->out_count, PL_READABLE_OUTPUTS); i++)
        start_output(c, i, rule_follows);
    if (rule_follows) op->infer(c);
    for (int i = 0; i < c->out_count; i++) {
        if (!rule_follows && known == KNOWS_NOTHING) c->out[i] = pl_type_unknown();
        if (pl_output(c->node, i)) require_sizes(c, &c->out[i]);
    }
    return pl_status(c->env);
}

plait_status pl_explain_input(pl_env *env, const pl_node *node, int index, const char *type) {
    enum { MOST_LISTED = 8 };
    const pl_edge *input = pl_input(node, index);
    if (!input || index >= MOST_LISTED) return pl_status(env);
    if (*input->name) return pl_error_append(env, "; input '%.100s' is %s", input->name, type);
    return pl_error_append(env, "; input %d is %s", index, type);
}
