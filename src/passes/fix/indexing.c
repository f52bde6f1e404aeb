/* Nodes that index along the batch's axis, as in x[arange(batch), last]. The export has folded the
 * arange into constant indices, which pick from the first sample; each further sample needs them
 * again, moved along by its own position. */
#include "passes/fix/fixer.h"

static const pl_attr NO_ATTR = {0};

/* How many numbers make up one index. */
static int64_t tuple_length(const pl_node *node) {
    const pl_type *indices = &pl_input(node, 1)->type;
    return indices->rank > 0 && !indices->dims[indices->rank - 1].expr
               ? indices->dims[indices->rank - 1].n
               : 0;
}

bool pl_fix_is_indexed(const pl_node *node, int axis) {
    if (pl_node_is(node, "Gather")) return axis == 0 && pl_attr_int(node, "axis", 0) == 0;
    return (pl_node_is(node, "GatherND") || pl_node_is(node, "ScatterND")) &&
           pl_attr_int(node, "batch_dims", 0) == 0 && axis < tuple_length(node) &&
           tuple_length(node) <= PLAIT_MAX_RANK;
}

/* Each sample's position times `step`, along `axis` of a tensor of the indices' rank. */
static pl_edge *offsets(pl_fixer *f, const pl_type *indices, int axis, pl_dim step) {
    int64_t target[PLAIT_MAX_RANK];
    for (int i = 0; i < indices->rank; i++)
        target[i] = i == axis ? -1 : 1;
    pl_edge *count =
        pl_fix_emit(f, "Gather", PL_EDGES(f->size, pl_fix_ints(f, 0, &(int64_t){0}, 1)), NO_ATTR);
    pl_edge *zero = pl_fix_ints(f, 0, &(int64_t){0}, 1), *one = pl_fix_ints(f, 0, &(int64_t){1}, 1);
    pl_edge *positions = pl_fix_emit(f, "Range", PL_EDGES(zero, count, one), NO_ATTR);
    if (!pl_dim_is(step, 1))
        positions = pl_fix_emit(f, "Mul", PL_EDGES(positions, pl_fix_sizes(f, &step, 1, -1, false)),
                                NO_ATTR);
    return pl_fix_emit(f, "Reshape", PL_EDGES(positions, pl_fix_ints(f, 1, target, indices->rank)),
                       NO_ATTR);
}

static pl_edge *shift_indices(pl_fixer *f, pl_node *node, pl_batch_place data, int axis) {
    pl_edge *indices = pl_input(node, 1), *shift = offsets(f, &indices->type, axis, data.inner);
    if (!pl_node_is(node, "Gather")) {
        int64_t unit[PLAIT_MAX_RANK] = {0};
        unit[data.axis] = 1;
        shift = pl_fix_emit(
            f, "Mul", PL_EDGES(shift, pl_fix_ints(f, 1, unit, (int)tuple_length(node))), NO_ATTR);
    }
    if (indices->type.dtype != PLAIT_INT64)
        shift = pl_fix_emit(f, "Cast", PL_EDGES(shift), pl_int_attr("to", indices->type.dtype));
    return pl_fix_emit(
        f, "Add", PL_EDGES(pl_fix_put(f, indices, (pl_batch_place){axis, pl_dim_of(1)}), shift),
        NO_ATTR);
}

bool pl_fix_indexing(pl_fixer *f, pl_node *node) {
    pl_edge *data = pl_input(node, 0), *indices = pl_input(node, 1);
    if (!indices || !pl_fix_is_indexed(node, 0) || !pl_type_is_ranked(&indices->type) ||
        !pl_type_is_ranked(&data->type))
        return false;
    bool scatters = pl_node_is(node, "ScatterND");
    pl_batch_state now = pl_fix_find(f, data), in_indices = pl_fix_find(f, indices);
    /* Samples may also be written into a constant, such as zeros, whose axis 0 has the frozen
     * size. */
    if (scatters && !now.batched) {
        pl_batch_state updates = pl_fix_find(f, pl_input(node, 2));
        if (!in_indices.batched && updates.place.axis >= indices->type.rank - 1) return false;
        now =
            (pl_batch_state){pl_dim_same(data->type.dims[0], f->frozen), false, {0, pl_dim_of(1)}};
    }
    if (!now.batched || !pl_fix_is_indexed(node, now.place.axis)) return false;
    int positions = indices->type.rank - !pl_node_is(node, "Gather");
    int axis =
        in_indices.batched ? in_indices.place.axis : pl_fix_find_axis(f, &indices->type, positions);
    if (axis < 0 || axis >= positions || !pl_dim_same(indices->type.dims[axis], f->frozen))
        return false;

    pl_batch_place front = pl_fix_front_of(f, &data->type, now.place.axis),
                   own = {axis, pl_dim_of(1)};
    pl_edge *inputs[] = {pl_fix_put(f, data, front), shift_indices(f, node, front, axis),
                         scatters ? pl_fix_put(f, pl_input(node, 2), own) : NULL};
    for (int i = 0; i < node->input_count && !pl_failed(f->env); i++)
        pl_node_set_input(f->env, node, i, inputs[i]);
    pl_fix_mark(f, node->outputs[0], scatters ? front : own, false);
    return true;
}
