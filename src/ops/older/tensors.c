/* Older forms of the operators that shape, split and index tensors. */
#include "ops/core/formula.h"
#include "ops/core/run.h"
#include "ops/older/forms.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#include <string.h>

/* Shape */

static bool has_bounds(const pl_node *node) {
    return pl_attr_int(node, "start", 0) != 0 || pl_attr_find(node, "end");
}

static void slice_shape(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_slice(b, pl_shape_of(b, pl_input(node, 0)), 0, pl_attr_int(node, "start", 0),
                      pl_attr_int(node, "end", INT64_MAX));
}

const pl_older_form pl_older_shape[] = {{15, has_bounds, slice_shape}, {0}};

/* Reshape. Before opset 14, a 0 in the target always copied a size of the input. */

typedef enum emptiness { NEVER_MISREAD, MISREAD_FOR_EMPTY_INPUTS, MAY_BE_MISREAD } emptiness;

static emptiness judge_target(pl_algebra *algebra, const pl_node *node) {
    const pl_type *x = &pl_input(node, 0)->type, *y = &node->outputs[0]->type;
    emptiness worst = pl_type_is_ranked(y) ? NEVER_MISREAD : MAY_BE_MISREAD;
    for (int axis = 0; axis < y->rank; axis++) {
        pl_dim size = y->dims[axis];
        if (pl_prove_le(algebra, pl_dim_of(1), size) ||
            (axis < x->rank && pl_prove_eq(algebra, size, x->dims[axis])))
            continue;
        if (pl_dim_is_concrete(size) || !pl_dim_is_static(size)) return MAY_BE_MISREAD;
        worst = MISREAD_FOR_EMPTY_INPUTS;
    }
    return worst;
}

/* If the target has a 0, the first is inferred, the other sizes are 1, and Expand makes those. */
static pl_edge *reshape_maybe_empty(pl_builder *b, pl_edge *x, pl_edge *target) {
    pl_edge *is_zero = pl_with_number(b, "Equal", target, 0), *one = pl_emit_int(b, 1);
    pl_edge *zeros = pl_cast(b, is_zero, PLAIT_INT64);
    pl_edge *is_empty = pl_with_number(b, "Greater", pl_reduce_all(b, "ReduceSum", zeros), 0);
    pl_edge *seen = pl_mul(b, zeros, pl_emit2(b, "CumSum", zeros, pl_emit_int(b, 0)));
    pl_edge *stub = pl_where(b, pl_emit2(b, "Equal", seen, one), pl_emit_int(b, -1), one);
    pl_edge *y = pl_emit2(b, "Reshape", x, pl_where(b, is_empty, stub, target));
    return pl_emit2(b, "Expand", y, pl_where(b, is_empty, target, one));
}

static void warn_of_empty_inputs(pl_env *env, pl_model *model) {
    static const char warning[] = "before opset 14 a Reshape cannot make a size of 0, so the "
                                  "result may not take inputs that are empty";
    for (int i = 0; i < model->warning_count; i++)
        if (strcmp(model->warnings[i], warning) == 0) return;
    pl_model_warn(env, model, "%s", warning);
}

static bool allows_zero(const pl_node *node) {
    return pl_attr_int(node, "allowzero", 0) != 0;
}

/* Exporters set allowzero on every Reshape, and the exact form costs a copy. So that is kept for
 * sizes that data decides, such as a count of detections. */
static void rewrite_reshape(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *target = pl_input(node, 1);
    emptiness risk = judge_target(&b->algebra, node);
    if (risk == MISREAD_FOR_EMPTY_INPUTS) warn_of_empty_inputs(b->env, b->graph->model);
    out[0] = risk == MAY_BE_MISREAD ? reshape_maybe_empty(b, x, target)
                                    : pl_emit2(b, "Reshape", x, target);
    if (!pl_failed(b->env)) out[0]->type = node->outputs[0]->type;
}

const pl_older_form pl_older_reshape[] = {{14, allows_zero, rewrite_reshape}, {0}};

/* Split. Without sizes the parts were equal, and before opset 13 sizes were constant. */

static bool has_shorter_last_part(const pl_node *node) {
    const pl_edge *first = node->outputs[0], *last = node->outputs[node->output_count - 1];
    return !pl_input(node, 1) && !(first && last && pl_type_same_shape(&first->type, &last->type));
}

static void list_part_sizes(pl_builder *b, const pl_node *node, pl_edge **out) {
    int others = node->output_count - 1;
    pl_edge *x = pl_input(node, 0), *whole = pl_size_of(b, x, pl_attr_int(node, "axis", 0));
    pl_edge *size = pl_with_number(b, "Div", pl_shift(b, whole, others), node->output_count);
    pl_edge *leading = pl_emit2(b, "Expand", size, pl_emit_ints(b, PL_INTS(others)));
    pl_edge *sizes =
        pl_concat(b, PL_EDGES(leading, pl_sub(b, whole, pl_scale(b, size, others))), 0);
    pl_emit_node(b, "Split", PL_EDGES(x, sizes), PL_ATTRS(pl_attr_of(node, "axis")),
                 node->output_count, out);
}

static void forget_part_count(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, "num_outputs");
}

static bool has_computed_sizes(const pl_node *node) {
    return pl_input(node, 1) && !pl_constant(pl_input(node, 1));
}

static void slice_parts(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *start = pl_emit_ints(b, PL_INTS(0));
    for (int i = 0; i < node->output_count; i++) {
        pl_edge *end = pl_add(b, start, pl_slice(b, pl_input(node, 1), 0, i, i + 1));
        out[i] = pl_slice_between(b, pl_input(node, 0), pl_attr_int(node, "axis", 0), start, end);
        start = end;
    }
}

const pl_older_form pl_older_split[] = {{18, has_shorter_last_part, list_part_sizes},
                                        {18, .respell = forget_part_count},
                                        {13, has_computed_sizes, slice_parts},
                                        {0}};

/* Trilu */

static void mask_triangle(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *k = pl_as_scalar(b, pl_input(node, 1));
    pl_edge *rows = pl_unsqueeze(b, pl_iota(b, pl_length_of(b, x, -2)), PL_INTS(1));
    pl_edge *offsets = pl_sub(b, pl_iota(b, pl_length_of(b, x, -1)), rows);
    pl_edge *kept = pl_emit2(b, pl_attr_int(node, "upper", 1) ? "GreaterOrEqual" : "LessOrEqual",
                             offsets, k ? k : pl_emit_int(b, 0));
    out[0] = x->type.dtype == PLAIT_BOOL ? pl_emit2(b, "And", kept, x) : pl_masked(b, kept, x);
}

const pl_older_form pl_older_trilu[] = {{14, .rewrite = mask_triangle}, {0}};

/* Before opset 18, these two took nothing but an optional. */

static bool takes_plain_value(const pl_node *node) {
    const pl_edge *x = pl_input(node, 0);
    return x && x->type.kind != PL_TYPE_OPTIONAL && x->type.kind != PL_TYPE_UNKNOWN;
}

static void unwrap_nothing(pl_builder *b, const pl_node *node, pl_edge **out) {
    bool asks = pl_node_is(node, "OptionalHasElement");
    out[0] = asks ? pl_emit_scalar(b, PLAIT_BOOL, 1) : pl_input(node, 0);
}

const pl_older_form pl_older_optional[] = {{18, takes_plain_value, unwrap_nothing}, {0}};

/* SpaceToDepth */

static bool orders_by_channel(const pl_node *node) {
    return strcmp(pl_attr_string(node, "mode", ""), "CRD") == 0;
}

static void reorder_channels(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_edge *y = pl_emit(b, "SpaceToDepth", PL_EDGES(x), PL_ATTRS(pl_attr_of(node, "blocksize")));
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_emit_ints(b, PL_INTS(-1)), pl_size_of(b, x, 1)), 0);
    pl_edge *by_block = pl_emit2(b, "Reshape", pl_iota(b, pl_length_of(b, y, 1)), shape);
    pl_edge *order = pl_reshape_to(b, pl_swap_last_axes(b, by_block), PL_INTS(-1));
    out[0] = pl_emit(b, "Gather", PL_EDGES(y, order), PL_ATTRS(pl_int_attr("axis", 1)));
}

const pl_older_form pl_older_space_to_depth[] = {{28, orders_by_channel, reorder_channels}, {0}};

/* GatherND, ScatterND and ScatterElements */

static bool has_narrow_indices(const pl_node *node) {
    return pl_input(node, 1)->type.dtype == PLAIT_INT32;
}

static void widen_indices(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *indices = pl_cast(b, pl_input(node, 1), PLAIT_INT64);
    out[0] = pl_emit(b, node->op_type, PL_EDGES(pl_input(node, 0), indices, pl_input(node, 2)),
                     pl_attrs_of(node));
}

static bool has_batch_axes(const pl_node *node) {
    return pl_attr_int(node, "batch_dims", 0) > 0;
}

/* Each index gets its own position in the batch put ahead of it. */
static void index_batch_axes(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *indices = pl_input(node, 1), *parts[PLAIT_MAX_RANK];
    int rank = pl_rank_of(b, indices);
    int batch = (int)pl_clamp(pl_attr_int(node, "batch_dims", 0), 0, pl_max(rank - 1, 0));
    pl_edge *shape = pl_shape_with(b, indices, rank - 1, pl_emit_ints(b, PL_INTS(1)));
    for (int axis = 0; axis < batch; axis++) {
        pl_edge *positions = pl_iota(b, pl_length_of(b, indices, axis));
        parts[axis] = pl_emit2(b, "Expand", pl_as_axis(b, positions, axis, rank), shape);
    }
    parts[batch] = indices;
    out[0] = pl_emit2(b, "GatherND", pl_input(node, 0),
                      pl_concat(b, (pl_edges){parts, batch + 1}, rank - 1));
}

static bool keeps_extreme(const pl_node *node) {
    const char *reduction = pl_attr_string(node, "reduction", "");
    return strcmp(reduction, "max") == 0 || strcmp(reduction, "min") == 0;
}

static void refuse_extreme(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_emit_fail(b, PLAIT_UNSUPPORTED, "the reduction '%s' needs opset 18",
                 pl_attr_string(node, "reduction", ""));
}

const pl_older_form pl_older_gather_nd[] = {
    {29, has_narrow_indices, widen_indices}, {12, has_batch_axes, index_batch_axes}, {0}};
const pl_older_form pl_older_scatter_nd[] = {
    {29, has_narrow_indices, widen_indices}, {18, keeps_extreme, refuse_extreme}, {0}};
const pl_older_form pl_older_scatter_elements[] = {{18, keeps_extreme, refuse_extreme}, {0}};
