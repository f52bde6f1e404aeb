#include "passes/lower/row_region.h"

#include "ops/core/axes.h"
#include "ops/core/run.h"
#include "passes/match.h"
#include "shape/symbols.h"

typedef struct finder {
    pl_env *env;
    pl_row_region *region;
    int64_t width;
} finder;

const pl_region_node *pl_region_entry(const pl_row_region *region, const pl_node *node) {
    for (int i = 0; i < region->count; i++)
        if (region->nodes[i].node == node) return &region->nodes[i];
    return NULL;
}

pl_edge *pl_region_input(const pl_region_node *entry, int index) {
    pl_edge *input = pl_input(entry->node, index);
    return entry->role == PL_SUMS_COLUMNS && index == 0 ? pl_input(input->producer, 0) : input;
}

static bool is_wide(const finder *f, const pl_edge *edge, int row_axes) {
    return edge && row_axes > 0 && edge->type.rank == row_axes + 1 &&
           pl_dim_is(edge->type.dims[row_axes], f->width);
}

/* Roles */

static bool has_static_shape(const pl_edge *edge) {
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        if (!pl_dim_is_static(edge->type.dims[axis])) return false;
    return !edge || pl_type_is_ranked(&edge->type);
}

static bool is_plain(const pl_node *node) {
    if (node->fault || node->op->flags & (PL_OP_RANDOM | PL_OP_MAKES_OUTPUTS | PL_OP_READS_SHAPE) ||
        node->input_count > PL_REGION_OPERANDS || node->output_count > PL_REGION_OPERANDS)
        return false;
    for (int i = 0; i < PL_REGION_OPERANDS; i++)
        if (!has_static_shape(pl_input(node, i)) || !has_static_shape(pl_output(node, i)))
            return false;
    return pl_output(node, 0) != NULL;
}

static bool moves_rows(const finder *f, pl_region_node *entry) {
    const pl_edge *from = pl_input(entry->node, 0), *to = pl_output(entry->node, 0);
    *entry = (pl_region_node){entry->node, PL_MOVES_ROWS, PL_INPUT(0), from->type.rank - 1};
    return is_wide(f, from, entry->row_axes) && is_wide(f, to, to->type.rank - 1);
}

static bool sums_rows(const pl_edge *wide, pl_region_node *entry) {
    const pl_node *node = entry->node;
    *entry = (pl_region_node){entry->node, PL_SUMS_ROWS, PL_INPUT(0), wide->type.rank - 1};
    if (pl_node_is(node, "ReduceSum")) {
        for (int axis = 0; axis < wide->type.rank; axis++)
            if ((pl_find_listed_axis(node, 1, axis) >= 0) != (axis < entry->row_axes)) return false;
        return true;
    }
    entry->with_rows |= PL_INPUT(1);
    if (pl_node_is(node, "Gemm"))
        return pl_attr_int(node, "transA", 0) && !pl_attr_int(node, "transB", 0) &&
               !pl_input(node, 2);
    const pl_node *transpose = pl_made_by(pl_input(node, 0), "Transpose");
    entry->role = PL_SUMS_COLUMNS;
    return pl_node_is(node, "MatMul") && pl_input(node, 1) == wide && wide->type.rank == 2 &&
           transpose && pl_input_rank(node, 0) == 2 && pl_transposed_from(transpose, 0) == 1;
}

/* Integers that are not constant may count the rows, as a shape does. */
static bool is_same_for_all_rows(const pl_node *node, int input, const int *tracks, int row_axes) {
    const pl_edge *edge = pl_input(node, input);
    for (int axis = 0; axis < row_axes; axis++) {
        int own = pl_input_axis_on(node, input, tracks[axis]);
        if (own >= 0 && !(pl_dim_is(edge->type.dims[own], 1) && pl_input_broadcasts(node, input)))
            return false;
    }
    return pl_constant(edge) || pl_dtype_is_float(edge->type.dtype);
}

static bool has_rows(const finder *f, const pl_node *node, int input, const int *tracks,
                     int row_axes) {
    const pl_edge *edge = pl_input(node, input), *result = pl_output(node, 0);
    for (int axis = 0; axis < row_axes; axis++)
        if (pl_input_axis_on(node, input, tracks[axis]) != axis ||
            !pl_same_size(f->env, edge, edge->type.dims[axis], result->type.dims[axis]))
            return false;
    return true;
}

static bool treats_each_row(const finder *f, const pl_edge *wide, pl_region_node *entry) {
    const pl_node *node = entry->node;
    int row_axes = wide->type.rank - 1, tracks[PLAIT_MAX_RANK];
    *entry = (pl_region_node){entry->node, PL_EACH_ROW, 0, row_axes};
    if (pl_output(node, 0)->type.rank < row_axes || node->op->flags & PL_OP_VIEW) return false;
    for (int axis = 0; axis < row_axes; axis++) {
        tracks[axis] = pl_output_track(node, 0, axis);
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i] && pl_output_axis_on(node, i, tracks[axis]) != axis) return false;
    }
    for (int i = 0; i < node->input_count; i++) {
        if (!pl_input(node, i)) continue;
        if (has_rows(f, node, i, tracks, row_axes))
            entry->with_rows |= PL_INPUT(i);
        else if (pl_input(node, i) == wide || !is_same_for_all_rows(node, i, tracks, row_axes))
            return false;
    }
    return entry->with_rows != 0;
}

/* Growing the region */

/* Adds a node that makes or reads `wide`. */
static bool add_node(const finder *f, pl_node *node, const pl_edge *wide) {
    pl_row_region *region = f->region;
    if (!node || node->graph != wide->graph || node == node->graph->results) return false;
    if (pl_region_entry(region, node)) return true;
    if (region->count == PL_REGION_NODES || !is_plain(node)) return false;
    pl_region_node *entry = &region->nodes[region->count++];
    entry->node = node;
    if (pl_is_reshaping(node)) return moves_rows(f, entry);
    return treats_each_row(f, wide, entry) || (node != wide->producer && sums_rows(wide, entry));
}

static bool add_neighbours(const finder *f, const pl_edge *wide) {
    if (!add_node(f, wide->producer, wide)) return false;
    for (const pl_use *use = wide->uses; use; use = use->next) {
        if (!add_node(f, use->node, wide)) return false;
        const pl_region_node *user = pl_region_entry(f->region, use->node);
        if (!pl_inputs_have(user->with_rows, (int)(use - use->node->inputs))) return false;
    }
    return true;
}

/* A product is where the region ends, even if its other side is as wide. */
static bool spread(const finder *f, const pl_region_node *entry) {
    const pl_node *node = entry->node;
    if (node->op->flops || entry->role == PL_SUMS_ROWS) return true;
    for (int i = 0; i < node->input_count; i++)
        if (pl_inputs_have(entry->with_rows, i) && is_wide(f, pl_input(node, i), entry->row_axes) &&
            !add_neighbours(f, pl_input(node, i)))
            return false;
    for (int i = 0; i < node->output_count; i++) {
        const pl_edge *output = node->outputs[i];
        int row_axes = entry->role == PL_MOVES_ROWS ? output->type.rank - 1 : entry->row_axes;
        if (is_wide(f, output, row_axes) && !add_neighbours(f, output)) return false;
    }
    return true;
}

/* What one node passes to another must be a block of rows to both. */
static bool is_consistent(const pl_row_region *region, const pl_region_node *entry) {
    for (int i = 0; i < entry->node->input_count; i++) {
        const pl_edge *input = pl_region_input(entry, i);
        const pl_region_node *maker = input ? pl_region_entry(region, input->producer) : NULL;
        if (!maker) continue;
        int row_axes = maker->role == PL_MOVES_ROWS ? input->type.rank - 1 : maker->row_axes;
        if (maker->role >= PL_SUMS_ROWS || !pl_inputs_have(entry->with_rows, i) ||
            row_axes != entry->row_axes)
            return false;
    }
    return true;
}

bool pl_find_row_region(pl_env *env, pl_edge *scores, pl_row_region *out_region) {
    finder f = {env, out_region, scores->type.dims[scores->type.rank - 1].n};
    out_region->count = 0;
    if (!add_neighbours(&f, scores)) return false;
    for (int i = 0; i < out_region->count; i++)
        if (!spread(&f, &out_region->nodes[i])) return false;
    for (int i = 0; i < out_region->count; i++)
        if (!is_consistent(out_region, &out_region->nodes[i])) return false;
    return true;
}
