/* The ai.plait operators, which reshape by other frameworks' rules, and their lowering to ONNX's.
 */
#include "ops/core/infer.h"
#include "ops/core/vjp.h"
#include "ops/tensor/reshape.h"
#include "shape/reshape.h"

#include <math.h>

/* The node's dialect. After an error it is Torch's. */
static pl_dialect dialect_of(pl_env *env, const pl_node *node) {
    const char *name = pl_attr_string(node, "dialect", "");
    pl_dialect dialect;
    if (!pl_dialect_find(name, &dialect) || dialect < PL_DIALECT_TORCH ||
        dialect > PL_DIALECT_MXNET)
        pl_fail(env, PLAIT_INVALID_DATA, "the dialect '%s' is none of torch, keras and mxnet",
                name);
    else if (!pl_attr_int(node, "reverse", 0))
        return dialect;
    else if (dialect == PL_DIALECT_MXNET)
        return PL_DIALECT_MXNET_REVERSE;
    pl_fail(env, PLAIT_INVALID_DATA, "only the mxnet dialect has reverse");
    return PL_DIALECT_TORCH;
}

/* Reads the target's entries. Returns how many, or -1 if that is not known or after an error. */
static int read_target(pl_infer *c, pl_dialect dialect, pl_dim *out_target) {
    const pl_tensor *data = pl_infer_data(c, 1);
    int count = pl_infer_sizes(c, 1, out_target, PL_MAX_TARGET);
    for (int i = 0; data && i < count; i++)
        if (!(fabs(pl_tensor_float(data, i)) < 0x1p63))
            pl_infer_fail(
                c, "cannot reshape %s in the %s dialect: entry %d (%g) of the target is no size",
                pl_dims_label(c->in[0]->dims, c->in[0]->rank).text, pl_dialect_name(dialect), i,
                pl_tensor_float(data, i));
    return pl_failed(c->env) ? -1 : count;
}

static void infer_reshape(pl_infer *c) {
    pl_dialect dialect = dialect_of(c->env, c->node);
    pl_dim target[PL_MAX_TARGET];
    if (pl_failed(c->env) || !pl_infer_rank(c, 1, 1, 1)) return;
    int count = read_target(c, dialect, target);
    if (count >= 0)
        pl_resolve_reshape(c->algebra, dialect, c->in[0]->dims, c->in[0]->rank, target, count,
                           c->out[0].dims, &c->out[0].rank);
}

static void infer_flatten(pl_infer *c) {
    pl_resolve_flatten(c->algebra, PL_DIALECT_SINGA, c->in[0]->dims, c->in[0]->rank,
                       pl_attr_int(c->node, "axis", 1), c->out[0].dims, &c->out[0].rank);
}

/* Lowering. Sizes are int64 vectors. A target that is fed at run time is checked then: if it is not
 * valid, Reshape is given sizes of -2, which it refuses. */

typedef struct lowering {
    pl_builder *b;
    pl_edge *x, *target;
    pl_edge *valid; /* One boolean; NULL while nothing has been demanded. */
} lowering;

static pl_edge *number(pl_builder *b, int64_t value) {
    return pl_emit_ints(b, PL_INTS(value));
}

static pl_edge *equals(pl_builder *b, pl_edge *a, int64_t value) {
    return pl_emit2(b, "Equal", a, number(b, value));
}

static pl_edge *exceeds(pl_builder *b, pl_edge *a, int64_t value) {
    return pl_emit2(b, "Greater", a, number(b, value));
}

/* Reduces a vector that may be empty to one element. */
static pl_edge *reduce_vector(pl_builder *b, const char *op, pl_edge *vector, int64_t neutral) {
    return pl_emit1(b, op, pl_concat(b, PL_EDGES(vector, number(b, neutral)), 0));
}

static pl_edge *product(pl_builder *b, pl_edge *sizes) {
    return reduce_vector(b, "ReduceProd", sizes, 1);
}

static pl_edge *count_true(pl_builder *b, pl_edge *truths) {
    return reduce_vector(b, "ReduceSum", pl_cast(b, truths, PLAIT_INT64), 0);
}

static void demand(lowering *l, pl_edge *truth) {
    l->valid = l->valid ? pl_emit2(l->b, "And", l->valid, truth) : truth;
}

static void forbid(lowering *l, pl_edge *truths) {
    demand(l, equals(l->b, count_true(l->b, truths), 0));
}

/* What keeps the count: total / known. */
static pl_edge *infer_size(pl_builder *b, pl_edge *total, pl_edge *known) {
    return pl_div(b, total, pl_emit2(b, "Max", known, number(b, 1)));
}

static pl_edge *if_valid(lowering *l, pl_edge *sizes) {
    return pl_where(l->b, l->valid, sizes, number(l->b, -2));
}

static pl_edge *sample_count(lowering *l) {
    return product(l->b, pl_sizes_of(l->b, l->x, 1, INT64_MAX));
}

/* Any target in Keras's dialect. The -1 is worked out from one sample, so a batch of 0 will do. */
static pl_edge *lower_keras(lowering *l) {
    pl_builder *b = l->b;
    pl_edge *sample = sample_count(l);
    pl_edge *open = equals(b, l->target, -1), *given = pl_where(b, open, number(b, 1), l->target);
    pl_edge *sizes = pl_where(b, open, infer_size(b, sample, product(b, given)), given);
    forbid(l, pl_emit2(b, "Less", given, number(b, 1)));
    demand(l, pl_emit2(b, "Less", count_true(b, open), number(b, 2)));
    demand(l, pl_emit2(b, "Equal", product(b, sizes), sample));
    return pl_reshape(b, l->x,
                      pl_concat(b, PL_EDGES(pl_sizes_of(b, l->x, 0, 1), if_valid(l, sizes)), 0));
}

/* Any target in Torch's dialect. Each entry gives a factor, and each but a 0 starts an axis. */
static pl_edge *lower_torch(lowering *l) {
    pl_builder *b = l->b;
    pl_edge *target = l->target, *length = pl_shape_of(b, target), *shape = pl_shape_of(b, l->x);
    pl_edge *missing = pl_emit2(b, "Expand", number(b, -1), length);
    pl_edge *own =
        pl_slice_between(b, pl_concat(b, PL_EDGES(shape, missing), 0), 0, number(b, 0), length);
    pl_edge *open = equals(b, target, -2), *starts = pl_emit1(b, "Not", equals(b, target, 0));
    pl_edge *factors =
        pl_where(b, exceeds(b, target, 0), target, pl_where(b, open, number(b, 1), own));
    pl_edge *axes = pl_emit2(b, "CumSum", pl_cast(b, starts, PLAIT_INT64), pl_emit_int(b, 0));
    pl_edge *known = product(b, factors);
    forbid(l, pl_emit2(b, "Less", target, number(b, -2)));
    forbid(l, pl_emit2(b, "Less", factors, number(b, 0)));
    forbid(l, equals(b, axes, 0));
    forbid(l, pl_slice(b, open, 0, 0, -1));
    forbid(l, pl_emit2(b, "And", open, equals(b, known, 0)));

    factors = pl_where(b, open, infer_size(b, product(b, shape), known), factors);
    pl_edge *ones = pl_emit2(b, "Expand", number(b, 1), count_true(b, starts));
    pl_edge *sizes =
        pl_emit(b, "ScatterElements", PL_EDGES(ones, pl_sub(b, axes, number(b, 1)), factors),
                PL_ATTRS(pl_string_attr("reduction", "mul")));
    return pl_reshape(b, l->x, if_valid(l, sizes));
}

static pl_edge *entry_of(lowering *l, int index) {
    return pl_slice(l->b, l->target, 0, index, index + 1);
}

static pl_edge *follow_recipe(lowering *l, const pl_size_recipe *recipe) {
    pl_builder *b = l->b;
    if (recipe->is_inferred) return number(b, -1);
    pl_edge *size = recipe->entry >= 0 ? entry_of(l, recipe->entry) : NULL;
    for (int axis = recipe->begin; axis < recipe->end; axis++)
        size = size ? pl_mul(b, size, pl_size_of(b, l->x, axis)) : pl_size_of(b, l->x, axis);
    return recipe->divisor >= 0 ? pl_div(b, size, entry_of(l, recipe->divisor)) : size;
}

/* Makes one split on its own, so that an inferred size cannot make up for one that does not fit. */
static pl_edge *check_split(lowering *l, pl_edge *data, int axis, pl_edge *const *parts) {
    pl_builder *b = l->b;
    if (pl_dim_is_concrete(l->x->type.dims[axis]) && pl_constant(l->target)) return data;
    pl_edge *ahead = pl_sizes_of(b, l->x, 0, axis),
            *behind = pl_sizes_of(b, l->x, axis + 1, INT64_MAX);
    return pl_reshape(b, data, pl_concat(b, PL_EDGES(ahead, parts[0], parts[1], behind), 0));
}

/* A target in which it is known which entries are codes. NULL for any other. */
static pl_edge *lower_by_recipes(lowering *l, const pl_node *node, pl_dialect dialect) {
    pl_builder *b = l->b;
    const pl_type *in[] = {&l->x->type, &pl_input(node, 1)->type};
    if (!pl_type_is_ranked(in[0])) return NULL;
    pl_dim target[PL_MAX_TARGET];
    pl_size_recipe recipes[PLAIT_MAX_RANK];
    int count = read_target(&(pl_infer){b->env, &b->algebra, node, PL_COUNT(in), .in = in}, dialect,
                            target),
        rank = -1;
    if (count >= 0)
        pl_reshape_recipes(&b->algebra, dialect, in[0]->dims, in[0]->rank, target, count, recipes,
                           &rank);
    if (rank <= 0) return rank < 0 ? NULL : pl_reshape(b, l->x, l->target);

    pl_edge *sizes[PLAIT_MAX_RANK], *data = l->x;
    for (int i = 0; i < rank; i++) {
        sizes[i] = follow_recipe(l, &recipes[i]);
        if (recipes[i].split_axis >= 0)
            data = check_split(l, data, recipes[i].split_axis, &sizes[i - 1]);
        /* The product of a Keras target is minus that of its other entries. */
        if (recipes[i].is_inferred && dialect == PL_DIALECT_KERAS)
            sizes[i] = infer_size(b, sample_count(l), pl_neg(b, product(b, l->target)));
    }
    return pl_reshape(b, data, pl_concat(b, (pl_edges){sizes, rank}, 0));
}

static void expand_reshape(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_dialect dialect = dialect_of(b->env, node);
    if (pl_failed(b->env)) return;
    lowering l = {b, pl_input(node, 0), pl_cast(b, pl_input(node, 1), PLAIT_INT64)};
    out[0] = lower_by_recipes(&l, node, dialect);
    if (!out[0] && dialect == PL_DIALECT_KERAS) out[0] = lower_keras(&l);
    if (out[0]) return;
    out[0] = dialect == PL_DIALECT_TORCH
                 ? lower_torch(&l)
                 : pl_emit_fail(
                       b, PLAIT_UNSUPPORTED,
                       "its target or its input's rank is known only at run time, and in the mxnet "
                       "dialect what an entry means depends on all those before it");
}

static void expand_flatten(pl_builder *b, const pl_node *node, pl_edge **out) {
    int64_t axis = pl_attr_int(node, "axis", 1);
    if (axis < 0)
        out[0] = pl_emit_fail(b, PLAIT_INVALID_MODEL, "the axis is negative");
    else if (axis == 0)
        out[0] = pl_reshape_to(b, pl_input(node, 0), PL_INTS(-1));
    else
        out[0] =
            pl_emit(b, "Flatten", PL_EDGES(pl_input(node, 0)), PL_ATTRS(pl_int_attr("axis", axis)));
}

const pl_op pl_tensor_dialects_ops[] = {
    {"Reshape", PL_DIALECT_DOMAIN, .flags = PL_OP_VIEW | PL_OP_RESHAPES, .expand = expand_reshape,
     .infer = infer_reshape, .moves = PL_INPUT(0), .run = pl_run_reshape,
     .any_layout = PL_ALL_INPUTS, .vjp = pl_vjp_reshape},
    {"Flatten", PL_DIALECT_DOMAIN, .flags = PL_OP_VIEW | PL_OP_RESHAPES, .expand = expand_flatten,
     .infer = infer_flatten, .moves = PL_INPUT(0), .run = pl_run_reshape,
     .any_layout = PL_ALL_INPUTS, .vjp = pl_vjp_reshape},
    {0},
};
