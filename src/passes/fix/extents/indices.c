/* Gathers and scatters along a free axis. Indices that the export folded were made for the frozen
 * size: they are regenerated if they run over the whole of it, and are otherwise suspect. */
#include "ops/core/axes.h"
#include "ops/tensor/index.h"
#include "passes/fix/extents/extents.h"

enum { DATA, INDICES, UPDATES };

/* How far back from the indices the stride of a flattened axis is looked for. */
enum { STRIDE_DISTANCE = 6 };

/* The indices into one axis: every `count`th element of a constant, from `column` on. */
typedef struct column {
    const pl_tensor *indices;
    int64_t column, count;
    int rank; /* Of the indices, less the axis of the tuples if there is one. */
} column;

static bool varies_along(const column *c, int axis) {
    int64_t stride = pl_product(c->indices->dims, axis + 1, c->indices->rank);
    return c->indices->dims[axis] > 1 &&
           pl_tensor_int(c->indices, c->column) != pl_tensor_int(c->indices, stride + c->column);
}

/* The free size that an axis of the indices runs over: that of the data or, if the indices unfold
 * it into windows up to its end, an earlier one that it was padded from. */
static const pl_axis_extent *size_run_over(pl_stretcher *s, const column *c, int axis,
                                           const pl_axis_extent *e) {
    int64_t size = c->indices->dims[axis], count = pl_tensor_count(c->indices);
    if (!varies_along(c, axis)) return NULL;
    if (size == e->frozen) return e;
    bool unfolds =
        c->count == 1 && c->rank == 2 && pl_tensor_int(c->indices, count - 1) == e->frozen - 1 &&
        c->indices->dims[1 - axis] < size && c->indices->dims[1 - axis] + size - 1 == e->frozen;
    return unfolds ? pl_known_size(s, size, e->depends) : NULL;
}

/* Grows the axis of the indices that runs over `e`, or one for each of its factors. */
static bool grow_over(pl_stretcher *s, pl_node *node, const column *c, const pl_axis_extent *e) {
    for (int axis = 0; e->depends && axis < c->rank; axis++) {
        const pl_axis_extent *wanted = size_run_over(s, c, axis, e);
        if (!wanted || !pl_dim_is_concrete(pl_input(node, INDICES)->type.dims[axis])) continue;
        bool was_exact = s->exact_only;
        s->exact_only = true;
        pl_grow_input(s, node, INDICES, axis, wanted);
        s->exact_only = was_exact;
        return true;
    }
    bool is_grown = !e->depends || e->kind == PL_EXTENT_PRODUCT;
    for (int i = 0; is_grown && i < e->count; i++)
        is_grown = grow_over(s, node, c, e->parts[i]);
    return is_grown;
}

/* Whether an index means the same at any size: the first, one that counts from the end, or one in a
 * rigid part at the start, such as a class token. */
static bool is_steady(pl_stretcher *s, const pl_axis_extent *e, int64_t index) {
    const pl_axis_extent *before =
        index > 0 && index < e->frozen ? pl_extent_between(s, e, 0, index + 1) : NULL;
    return index <= 0 || (before && !before->depends);
}

static void review_column(pl_stretcher *s, pl_node *node, const column *c,
                          const pl_axis_extent *e) {
    int64_t total = pl_tensor_count(c->indices), at = c->column;
    while (at < total && is_steady(s, e, pl_tensor_int(c->indices, at)))
        at += c->count;
    if (at >= total || grow_over(s, node, c, e)) return;
    int64_t index = pl_tensor_int(c->indices, at);
    if (total > 1 || index != e->frozen - 1 || index < 2) {
        pl_fix_refuse(&s->f,
                      "picks position %lld of %lld along %s, and what it would pick at another "
                      "size is a guess",
                      (long long)index, (long long)e->frozen, pl_dim_label(e->size).text);
        return;
    }
    pl_edge *last = pl_spell2(s, "Sub", pl_input(node, INDICES),
                              pl_spell_scalar(s, c->indices->dtype, (double)e->frozen));
    if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, INDICES, last);
}

/* Indices into merged axes are computed as row * stride + column, with the stride frozen. Returns
 * them with it free. */
static pl_edge *free_stride(pl_stretcher *s, pl_edge *indices, const pl_axis_extent *stride,
                            int distance) {
    pl_node *node = indices->producer;
    pl_edge *inputs[2];
    if (!node || node->input_count != 2 || distance == 0 || pl_constant(indices) ||
        !(pl_node_is(node, "Add") || pl_node_is(node, "Mul") || pl_node_is(node, "Reshape")))
        return indices;
    for (int i = 0; i < 2; i++) {
        const pl_tensor *number = pl_constant(inputs[i] = pl_input(node, i));
        if (pl_node_is(node, "Mul") && number && pl_tensor_count(number) == 1 &&
            pl_tensor_float(number, 0) == (double)stride->frozen)
            inputs[i] = pl_spell_count(s, stride, number->dtype);
        else if (i == 0 || !pl_node_is(node, "Reshape"))
            inputs[i] = free_stride(s, inputs[i], stride, distance - 1);
    }
    bool is_same = inputs[0] == pl_input(node, 0) && inputs[1] == pl_input(node, 1);
    return is_same ? indices : pl_spell2(s, node->op_type, inputs[0], inputs[1]);
}

/* Indices that are made from sizes alone, and are as many as the positions, run over them. */
static void grow_computed(pl_stretcher *s, pl_node *node, const pl_axis_extent *e, int rank) {
    pl_edge *indices = pl_input(node, INDICES), *grown = NULL;
    bool was_exact = s->exact_only;
    s->exact_only = true;
    for (int axis = rank - 1; axis >= 0 && !grown && e->depends && e->frozen > 1; axis--)
        if (pl_dim_is(indices->type.dims[axis], e->frozen))
            grown = pl_grow_axis(s, indices, axis, e);
    s->exact_only = was_exact;
    if (grown) pl_node_set_input(s->f.env, node, INDICES, grown);
    for (int i = 0; !grown && e->kind == PL_EXTENT_PRODUCT && i < e->count; i++)
        grow_computed(s, node, e->parts[i], rank);
}

static void review_computed(pl_stretcher *s, pl_node *node, const pl_axis_extent *e, int rank) {
    if (!pl_facts_of(s, pl_input(node, INDICES))->reads_data) grow_computed(s, node, e, rank);
    for (int i = 1; e->kind == PL_EXTENT_PRODUCT && i < e->count; i++) {
        const pl_axis_extent *stride = pl_compose(s, PL_EXTENT_PRODUCT, e->parts + i, e->count - i);
        if (!stride->depends) continue;
        pl_edge *indices = free_stride(s, pl_input(node, INDICES), stride, STRIDE_DISTANCE);
        if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, INDICES, indices);
    }
}

static void review_axis(pl_stretcher *s, pl_node *node, int axis, const column *c) {
    const pl_axis_extent *e = pl_extent_at(s, pl_input(node, DATA), axis);
    const pl_axis_extent *searched = e->depends ? NULL : pl_known_size(s, e->frozen, 0);
    if (e->depends && c->indices)
        review_column(s, node, c, e);
    else if (e->depends)
        review_computed(s, node, e, c->rank);
    else if (searched && e->frozen > 1 && pl_facts_of(s, pl_input(node, INDICES))->holds_positions)
        pl_grow_input(s, node, DATA, axis, searched);
}

/* The indices and the updates of a scatter have the same sizes on their first `count` axes. */
static void pair_updates(pl_stretcher *s, pl_node *node, int count) {
    for (int axis = 0; axis < count && axis < pl_input_rank(node, UPDATES); axis++) {
        const pl_axis_extent *a = pl_extent_at(s, pl_input(node, INDICES), axis);
        const pl_axis_extent *b = pl_extent_at(s, pl_input(node, UPDATES), axis);
        if (a->frozen == b->frozen && !a->depends != !b->depends)
            pl_grow_input(s, node, a->depends ? UPDATES : INDICES, axis, a->depends ? a : b);
    }
}

bool pl_stretch_indexing(pl_stretcher *s, pl_node *node) {
    bool by_tuples = pl_op_of(node)->axes == &pl_tuple_axes;
    if ((!by_tuples && !pl_node_is(node, "Gather") && !pl_node_is(node, "GatherElements") &&
         !pl_node_is(node, "ScatterElements")) ||
        pl_input_rank(node, DATA) < 0 || pl_input_rank(node, INDICES) < by_tuples)
        return false;
    pl_edge *indices = pl_input(node, INDICES);
    column c = {.count = by_tuples ? indices->type.dims[indices->type.rank - 1].n : 1,
                .rank = indices->type.rank - by_tuples};
    if (pl_edge_dependence(s, pl_input(node, DATA)) && pl_dtype_is_integer(indices->type.dtype))
        c.indices = pl_fold_edge(s, indices);
    int64_t first = by_tuples ? pl_attr_int(node, "batch_dims", 0) : pl_attr_axis(node, 0);
    for (; first >= 0 && c.column < c.count && first + c.column < pl_input_rank(node, DATA);
         c.column++)
        review_axis(s, node, (int)(first + c.column), &c);
    pair_updates(s, node, c.rank);
    pl_pair_axes(s, node);
    pl_retype(s, node, NULL);
    /* What is counted back from the end moves with the size. */
    if (c.indices && pl_tensor_count(c.indices) > 0 && pl_tensor_int(c.indices, 0) < -1 &&
        pl_output(node, 0))
        pl_facts_of(s, node->outputs[0])->knows_size = true;
    return true;
}
