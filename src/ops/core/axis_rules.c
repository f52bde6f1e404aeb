/* The axis rules that operators of several families share. */
#include "ops/core/axes.h"

static int track_nothing(const pl_site *s) {
    return PL_AXIS_LOST;
}

int pl_track_from_right(const pl_site *s) {
    return s->rank - 1 - s->axis;
}

/* Before opset 7, "axis" said where the second input lines up with the first. */
static int track_broadcast(const pl_site *s) {
    if (s->is_output || s->index != 1 || !pl_attr_int(s->node, "broadcast", 0) ||
        !pl_attr_find(s->node, "axis"))
        return pl_track_from_right(s);
    int track = pl_input_rank(s->node, 0) - 1 - (pl_attr_axis(s->node, 0) + s->axis);
    return track >= 0 ? track : PL_AXIS_LOST;
}

int pl_track_same_size(const pl_site *s) {
    const pl_edge *x = pl_input(s->node, 0), *y = pl_output(s->node, 0);
    bool kept = pl_input_rank(s->node, 0) == s->rank && y && pl_type_is_ranked(&y->type) &&
                y->type.rank == s->rank &&
                pl_dim_same(x->type.dims[s->axis], y->type.dims[s->axis]);
    return kept ? s->axis : PL_AXIS_LOST;
}

int pl_track_batch_first(const pl_site *s) {
    return s->axis == 0 ? 0 : PL_AXIS_LOST;
}

int pl_track_all_but_axis(const pl_site *s) {
    return s->axis == pl_attr_axis(s->node, 0) ? PL_AXIS_LOST : s->axis;
}

/* Operators that combine elements */

int pl_track_mixing(const pl_site *s, int first, int last) {
    /* A further operand of lower rank lines up with the end of input 0. */
    int missing = s->is_output ? 0 : pl_input_rank(s->node, 0) - s->rank;
    if (missing < 0) return PL_AXIS_LOST;
    int axis = missing + s->axis;
    return axis >= first && axis <= last ? PL_AXIS_MIXED : axis;
}

static int track_per_sample(const pl_site *s) {
    return pl_track_mixing(s, 1, PLAIT_MAX_RANK);
}

static int track_spatial(const pl_site *s) {
    return s->axis == 1 ? PL_AXIS_LOST : track_per_sample(s);
}

int pl_track_per_row(const pl_site *s) {
    return pl_track_mixing(s, pl_input_rank(s->node, 0) - 1, PLAIT_MAX_RANK);
}

static int track_per_matrix(const pl_site *s) {
    return pl_track_mixing(s, pl_input_rank(s->node, 0) - 2, PLAIT_MAX_RANK);
}

static int track_along_axis(const pl_site *s) {
    return pl_track_mixing(s, pl_attr_axis(s->node, -1), pl_attr_axis(s->node, -1));
}

int pl_track_from_axis(const pl_site *s) {
    return pl_track_mixing(s, pl_attr_axis(s->node, -1), PLAIT_MAX_RANK);
}

static int track_quantized(const pl_site *s) {
    bool is_parameter = !s->is_output && s->index > 0;
    int axis = pl_attr_axis(s->node, 1);
    if (pl_attr_int(s->node, "block_size", 0) > 0) return s->axis == axis ? PL_AXIS_LOST : s->axis;
    if (!is_parameter) return s->axis;
    bool is_per_axis = s->rank == 1 && pl_type_count(&pl_input(s->node, s->index)->type) != 1;
    return is_per_axis && axis >= 0 ? axis : PL_AXIS_LOST;
}

/* With parameters along an axis, the elements that share them would no longer be adjacent. */
static bool permute_quantized(pl_permuted_node *p) {
    return pl_type_count(&p->in[1]->type) == 1 && pl_attr_int(p->node, "block_size", 0) == 0;
}

/* Products. Tracks count from the right of a product of matrices. */

enum { COLUMNS, ROWS };

static pl_inputs operands_of(const pl_node *node) {
    return pl_op_of(node)->axes->operands;
}

static int right_operand(const pl_node *node) {
    return __builtin_ctz(operands_of(node) & ~PL_INPUT(0));
}

static int unless_columns_differ(const pl_node *node, int track) {
    for (int i = 0; track == COLUMNS && i < node->input_count; i++)
        if (pl_input(node, i) && !pl_inputs_have(operands_of(node), i) &&
            pl_type_count(&pl_input(node, i)->type) != 1)
            return PL_AXIS_LOST;
    return track;
}

static int matmul_track(const pl_site *s) {
    int back = pl_track_from_right(s), right = right_operand(s->node);
    if (!s->is_output) return s->rank == 1 || back == (s->index == right) ? PL_AXIS_MIXED : back;
    if (pl_input_rank(s->node, right) == 1) return back + 1;
    return back > 0 && pl_input_rank(s->node, 0) == 1 ? back + 1 : back;
}

int pl_track_matmul(const pl_site *s) {
    return unless_columns_differ(s->node, matmul_track(s));
}

static int gemm_track(const pl_site *s) {
    int right = right_operand(s->node);
    if (s->is_output || s->index > right) return pl_track_from_right(s);
    bool is_right = s->index == right;
    bool transposed = pl_attr_int(s->node, is_right ? "transB" : "transA", 0) != 0;
    int back = pl_track_from_right(s);
    if (back > ROWS) return back;
    if (transposed) back = ROWS - back;
    return back == (is_right ? COLUMNS : ROWS) ? back : PL_AXIS_MIXED;
}

int pl_track_gemm(const pl_site *s) {
    return unless_columns_differ(s->node, gemm_track(s));
}

const pl_axis_rule pl_axes_lost = {track_nothing};
const pl_axis_rule pl_axes_kept = {pl_track_from_right, PL_INPUT(0)};
const pl_axis_rule pl_axes_broadcast = {track_broadcast, PL_ALL_INPUTS, PL_ALL_INPUTS,
                                        pl_permute_nothing};
const pl_axis_rule pl_axes_same_size = {pl_track_same_size, PL_INPUT(0)};
const pl_axis_rule pl_axes_batch_first = {pl_track_batch_first, PL_INPUT(0)};
const pl_axis_rule pl_axes_per_sample = {track_per_sample, PL_INPUT(0)};
const pl_axis_rule pl_axes_spatial = {track_spatial, PL_INPUT(0)};
const pl_axis_rule pl_axes_per_row = {pl_track_per_row, PL_INPUT(0)};
const pl_axis_rule pl_axes_per_matrix = {track_per_matrix, PL_INPUT(0)};
const pl_axis_rule pl_axes_along_axis = {track_along_axis, PL_INPUT(0)};
const pl_axis_rule pl_axes_from_axis = {pl_track_from_axis, PL_ALL_INPUTS, PL_INPUTS_FROM(1)};
const pl_axis_rule pl_axes_quantized = {track_quantized, PL_ALL_INPUTS, PL_INPUTS_FROM(1),
                                        permute_quantized};
