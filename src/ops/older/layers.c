/* Older forms of the operators that work along axes: norms, reductions and recurrences. */
#include "ops/core/formula.h"
#include "ops/core/run.h"
#include "ops/nn/layer_norm.h"
#include "ops/older/forms.h"
#include "ops/recurrent/recurrent.h"

/* Softmax. Before opset 13, all the axes from `axis` on counted as one. */

static bool is_along_inner_axis(const pl_node *node) {
    int64_t axis = pl_attr_int(node, "axis", -1);
    return axis != -1 && axis != pl_input(node, 0)->type.rank - 1;
}

static void move_axis_last(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    int rank = pl_rank_of(b, x), axis = pl_axis(pl_attr_int(node, "axis", -1), rank);
    pl_edge *y = pl_emit1(b, node->op_type, pl_exchange_axes(b, x, axis, rank - 1));
    out[0] = pl_exchange_axes(b, y, axis, rank - 1);
}

static void name_last_axis(pl_builder *b, pl_node *node) {
    int rank = pl_input(node, 0)->type.rank;
    pl_node_set_attr(b->env, node, pl_int_attr("axis", rank > 0 ? rank - 1 : -1));
}

const pl_older_form pl_older_softmax[] = {
    {13, is_along_inner_axis, move_axis_last}, {13, .respell = name_last_axis}, {0}};

/* Norms */

static void rewrite_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0)), *bias = pl_input(node, 2);
    pl_standardised s = pl_standardise(b, node, x, node->op->variant == PL_CENTRED);
    pl_edge *y = pl_mul(b, s.z, pl_cast_like(b, pl_input(node, 1), x));
    if (bias) y = pl_add(b, y, pl_cast_like(b, bias, x));
    out[0] = node->outputs[0] ? pl_cast_like(b, y, node->outputs[0]) : y;
    if (pl_output(node, 1)) out[1] = pl_cast_like(b, pl_norm_mean(b, &s, x), node->outputs[1]);
    if (pl_output(node, 2)) out[2] = pl_cast_like(b, s.inverse_deviation, node->outputs[2]);
}

static bool has_mixed_statistics(const pl_node *node) {
    plait_dtype dtype = pl_input(node, 0)->type.dtype;
    for (int i = 1; dtype && i < node->input_count; i++)
        if (pl_input(node, i)->type.dtype != dtype) return true;
    return false;
}

static bool is_training(const pl_node *node) {
    return pl_attr_int(node, "training_mode", 0) != 0;
}

const pl_older_form pl_older_layer_norm[] = {{17, .rewrite = rewrite_norm}, {0}};
const pl_older_form pl_older_rms_norm[] = {{23, .rewrite = rewrite_norm}, {0}};
const pl_older_form pl_older_batch_norm[] = {{15, has_mixed_statistics}, {14, is_training}, {0}};

/* Reductions */

static bool names_no_axis(const pl_node *node) {
    return !pl_input(node, 1) || pl_type_count(&pl_input(node, 1)->type) == 0;
}

static bool reduces_nothing(const pl_node *node) {
    return names_no_axis(node) && pl_attr_int(node, "noop_with_empty_axes", 0);
}

/* Each element is still squared, or whatever else the operator does before it combines them. */
static void reduce_new_axis(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_unsqueeze(b, pl_input(node, 0), PL_INTS(0));
    out[0] = pl_reduce(b, node->op_type, x, PL_INTS(0), false);
}

static bool has_known_axis_count(const pl_node *node) {
    return !pl_input(node, 1) || pl_type_count(&pl_input(node, 1)->type) >= 0;
}

static void forget_empty_axes(pl_builder *b, pl_node *node) {
    if (pl_input(node, 1) && names_no_axis(node)) pl_node_set_input(b->env, node, 1, NULL);
    pl_node_remove_attr(node, "noop_with_empty_axes");
}

const pl_older_form pl_older_reduction[] = {
    {18, reduces_nothing, reduce_new_axis},
    {18, has_known_axis_count, .respell = forget_empty_axes},
    {0}};

static bool selects_last(const pl_node *node) {
    return pl_attr_int(node, "select_last_index", 0) != 0;
}

static void search_backwards(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *back = pl_emit_ints(b, PL_INTS(-1));
    int64_t axis = pl_attr_int(node, "axis", 0);
    pl_edge *end = pl_emit_ints(b, PL_INTS(INT64_MIN)), *axes = pl_emit_ints(b, PL_INTS(axis));
    pl_edge *reversed = pl_emit(b, "Slice", PL_EDGES(x, back, end, axes, back), PL_NO_ATTRS);
    pl_edge *found = pl_emit(b, node->op_type, PL_EDGES(reversed),
                             PL_ATTRS(pl_attr_of(node, "axis"), pl_attr_of(node, "keepdims")));
    out[0] = pl_sub(b, pl_shift(b, pl_length_of(b, x, axis), -1), found);
}

const pl_older_form pl_older_position[] = {{12, selects_last, search_backwards}, {0}};

/* DFT. Its default axis was 1, and is now the last before the complex parts. */

static bool has_default_axis(const pl_node *node) {
    return !pl_input(node, 2);
}

static void name_signal_axis(pl_builder *b, pl_node *node) {
    int rank = pl_input(node, 0)->type.rank;
    pl_node_set_attr(b->env, node, pl_int_attr("axis", rank > 1 ? rank - 2 : -2));
}

const pl_older_form pl_older_dft[] = {{20, has_default_axis, .respell = name_signal_axis}, {0}};

/* RNN, GRU and LSTM */

static bool has_batch_first(const pl_node *node) {
    return pl_attr_int(node, "layout", 0) != 0;
}

static void put_time_first(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *in[PL_RNN_PEEP + 1];
    for (int i = 0; i < PL_COUNT(in); i++) {
        in[i] = pl_input(node, i);
        if (in[i] && (i == PL_RNN_X || i == PL_RNN_H || i == PL_RNN_C))
            in[i] = pl_transpose(b, in[i], PL_INTS(1, 0, 2));
    }
    pl_attr *attrs = pl_arena_copy(b->env, &b->graph->model->arena, node->attrs,
                                   (size_t)node->attr_count, sizeof *attrs);
    if (!attrs) return;
    attrs[pl_attr_find(node, "layout") - node->attrs].kind = PL_ATTR_NONE;
    pl_emit_node(b, node->op_type, (pl_edges){in, PL_COUNT(in)},
                 (pl_attrs){attrs, node->attr_count}, node->output_count, out);
    for (int i = 0; i < node->output_count; i++)
        out[i] = pl_transpose(b, out[i], i == 0 ? PL_INTS(2, 0, 1, 3) : PL_INTS(1, 0, 2));
}

const pl_older_form pl_older_recurrent[] = {{14, has_batch_first, put_time_first}, {0}};
