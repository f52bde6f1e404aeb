/* Finding the sizes that clash at a faulty node, and tracing each back to the input, weight or node
 * that it comes from. */
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "passes/check/parts.h"
#include "passes/check/trial.h"
#include "shape/symbols.h"

enum { LONGEST_TRACE = 4096, MOST_TRACED_INPUTS = 16, MOST_TRACED_SIZES = 8, MOST_LIMITS = 3 };

typedef struct axis_of_value {
    const pl_edge *value;
    int axis;
} axis_of_value;

static int find_size(const pl_edge *edge, pl_dim size) {
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        if (pl_dim_same(edge->type.dims[axis], size)) return axis;
    return -1;
}

/* The axis of an input that has an output's size, where no track joins them; or -1. A formula is
 * known by itself, but a small number comes up by chance, so its place must fit too. */
static int find_untracked(const pl_node *node, int input, axis_of_value at) {
    pl_dim size = at.value->type.dims[at.axis];
    if (!pl_dim_is_concrete(size) || (input == 0 && pl_op_of(node)->flags & PL_OP_RESHAPES))
        return find_size(pl_input(node, input), size);
    return input == 0 && pl_input_rank(node, 0) == at.value->type.rank ? at.axis : -1;
}

/* Moves to the input from which the value's producer takes the size, if there is one. */
static bool step_back(axis_of_value *at) {
    const pl_node *node = at->value->producer;
    pl_dim size = at->value->type.dims[at->axis];
    int track = pl_output_track(node, at->value->index, at->axis);
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        int axis = track >= 0 ? pl_input_axis_on(node, i, track) : find_untracked(node, i, *at);
        if (axis < 0 || !pl_dim_same(input->type.dims[axis], size)) continue;
        *at = (axis_of_value){input, axis};
        return true;
    }
    return false;
}

static void explain_size(pl_text *text, const pl_edge *edge, int axis) {
    axis_of_value at = {edge, axis};
    for (int steps = 0; steps < LONGEST_TRACE && at.value->producer && step_back(&at);)
        steps++;
    pl_text_printf(text, "; %s", pl_dim_label(edge->type.dims[axis]).text);
    if (at.value != edge && *edge->name) pl_text_printf(text, " in '%.100s'", edge->name);
    const pl_node *node = at.value->producer;
    if (!node) {
        pl_text_printf(text, " comes from axis %d of %s '%.100s'", at.axis,
                       pl_edge_is_input(at.value) ? "the input" : "the weight", at.value->name);
        return;
    }
    pl_text_printf(text, " comes from %s", pl_node_label(node).text);
    if (pl_input(node, 0) && !pl_node_is(node->origin, "Constant"))
        pl_text_printf(text, ", which makes %s from %s", pl_type_label(&at.value->type).text,
                       pl_type_label(&pl_input(node, 0)->type).text);
}

/* Says which conditions narrow a size that clashes, since it might fit without them. */
static void explain_limits(pl_text *text, const pl_symbols *symbols, pl_dim size) {
    int symbol = 0, said = 0;
    while (symbol < pl_symbol_count(symbols) && !pl_dim_mentions(symbols, size, symbol))
        symbol++;
    for (int i = 0; symbol < pl_symbol_count(symbols) && i < pl_condition_count(symbols); i++) {
        if (pl_condition_is_superseded(symbols, i) || !pl_condition_mentions(symbols, i, symbol))
            continue;
        bool is_assumed = pl_condition_is_assumed(symbols, i);
        pl_text_printf(text, said ? ", and " : "; here ");
        const char *node = pl_condition_print(text, symbols, i);
        if (!is_assumed) pl_text_printf(text, " for '%.100s'", node);
        if (++said == MOST_LIMITS) return;
    }
}

/* Which sizes clash */

/* Whether an input is a list of sizes or axes, whose own shape is of no interest. */
static bool is_list(const pl_node *node, int index) {
    const pl_type *type = &pl_input(node, index)->type;
    return index > 0 && type->dtype == PLAIT_INT64 && type->rank == 1 &&
           (type->data || type->contents);
}

static bool has_sizes(const pl_node *node, int index) {
    const pl_edge *input = pl_input(node, index);
    return input && pl_type_is_ranked(&input->type) && !is_list(node, index) &&
           !(pl_constant(input) && pl_inputs_have(pl_op_of(node)->settings, index));
}

/* Whether another input has the size as well, so that it is not what clashes. */
static bool is_agreed(const pl_node *node, int input, int axis) {
    pl_dim size = pl_input(node, input)->type.dims[axis];
    int track = pl_input_track(node, input, axis);
    for (int i = 0; i < pl_min(node->input_count, MOST_TRACED_INPUTS); i++) {
        int other = track >= 0 ? pl_input_axis_on(node, i, track) : -1;
        if (i != input && other >= 0 && pl_dim_same(pl_input(node, i)->type.dims[other], size))
            return true;
    }
    return pl_dim_is(size, 1);
}

static void guess_clash(const pl_node *node, int count, pl_axes *out_axes) {
    for (int i = 0; i < count; i++)
        for (int axis = 0; has_sizes(node, i) && axis < pl_input_rank(node, i); axis++)
            if (!is_agreed(node, i, axis)) out_axes[i] |= 1u << axis;
}

/* Makes one size after another unknown, and puts it back if the rule then passes. What is left is a
 * least set of sizes that the rule refuses; it is empty if the fault lies in something else. */
static void narrow_clash(pl_trial *trial, int count, pl_axes *out_axes) {
    for (int i = count - 1; i >= 0; i--) {
        pl_type *type = &trial->in[i];
        for (int axis = 0; has_sizes(trial->node, i) && axis < type->rank; axis++) {
            pl_type before = *type;
            *type = pl_type_without_elements(type);
            type->dims[axis] = pl_dim_unknown(trial->algebra);
            if (!pl_trial_passes(trial)) continue;
            *type = before;
            out_axes[i] |= 1u << axis;
        }
    }
}

/* All of a reshape's sizes make its count, though fewer would be enough to refuse it. */
static void find_clash(pl_algebra *algebra, pl_arena *arena, const pl_node *node, int count,
                       pl_axes *out_axes) {
    pl_trial trial;
    if (pl_trial_begin(algebra, arena, node, &trial) && !(pl_op_of(node)->flags & PL_OP_RESHAPES) &&
        !pl_trial_passes(&trial))
        narrow_clash(&trial, count, out_axes);
    else
        guess_clash(node, count, out_axes);
    pl_trial_end(&trial);
}

static void explain_list(pl_text *text, const pl_edge *input, int index) {
    if (input->producer && !pl_node_is(input->producer->origin, "Constant"))
        pl_text_printf(text, "; input %d is computed by %s", index,
                       pl_node_label(input->producer).text);
    else if (*input->name)
        pl_text_printf(text, "; input %d is the constant '%.100s'", index, input->name);
}

void pl_explain_sizes(pl_text *text, pl_arena *arena, const pl_node *node) {
    if (pl_node_subgraph(node, 0)) return;
    pl_algebra algebra = {text->env, node->graph->model->symbols};
    int count = (int)pl_min(node->input_count, MOST_TRACED_INPUTS), traced = 0;
    pl_axes clashing[MOST_TRACED_INPUTS] = {0};
    pl_dim formula = pl_dim_of(0);
    find_clash(&algebra, arena, node, count, clashing);
    for (int i = 0; i < count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (input && is_list(node, i)) explain_list(text, input, i);
        for (int axis = 0; input && clashing[i] >> axis != 0; axis++) {
            if (!(clashing[i] >> axis & 1) || traced++ >= MOST_TRACED_SIZES) continue;
            explain_size(text, input, axis);
            if (!formula.expr) formula = input->type.dims[axis];
        }
    }
    explain_limits(text, algebra.symbols, formula);
}
