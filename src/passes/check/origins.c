/* Tracing a size back to the input, weight or node that it comes from. */
#include "ops/core/axes.h"
#include "passes/check.h"

enum { LONGEST_TRACE = 4096, MOST_TRACED_INPUTS = 4, MOST_TRACED_SIZES = 8 };

typedef struct axis_of_value {
    const pl_edge *value;
    int axis;
} axis_of_value;

static int find_size(const pl_edge *edge, pl_dim size) {
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        if (pl_dim_same(edge->type.dims[axis], size)) return axis;
    return -1;
}

/* Moves to the input from which the value's producer takes the size, if there is one. */
static bool step_back(axis_of_value *at) {
    const pl_node *node = at->value->producer;
    pl_dim size = at->value->type.dims[at->axis];
    int track = pl_output_track(node, at->value->index, at->axis);
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        int axis = track >= 0 ? pl_input_axis_on(node, i, track) : find_size(input, size);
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
    if (pl_input(node, 0))
        pl_text_printf(text, ", which makes %s from %s", pl_type_label(&at.value->type).text,
                       pl_type_label(&pl_input(node, 0)->type).text);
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

void pl_explain_sizes(pl_text *text, const pl_node *node) {
    int traced = 0;
    for (int i = 0; i < pl_min(node->input_count, MOST_TRACED_INPUTS); i++) {
        const pl_edge *input = pl_input(node, i);
        if (!input || !pl_type_is_ranked(&input->type) || pl_node_subgraph(node, 0)) continue;
        if (i > 0 && input->type.dtype == PLAIT_INT64 && input->type.rank == 1 &&
            (input->type.data || input->type.contents)) {
            if (input->producer && !pl_node_is(input->producer, "Constant"))
                pl_text_printf(text, "; input %d is computed by %s", i,
                               pl_node_label(input->producer).text);
            else if (*input->name)
                pl_text_printf(text, "; input %d is the constant '%.100s'", i, input->name);
            continue;
        }
        for (int axis = 0; axis < input->type.rank; axis++)
            if (!is_agreed(node, i, axis) && traced++ < MOST_TRACED_SIZES)
                explain_size(text, input, axis);
    }
}
