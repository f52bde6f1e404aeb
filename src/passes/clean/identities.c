#include "ir/edit.h"
#include "ops/core/axes.h"
#include "passes/clean.h"
#include "passes/match.h"
#include "passes/verify.h"

/* Larger constants are not searched for being all zeros or ones. */
enum { MOST_SEARCHED_ELEMENTS = 1024 };

static bool all_elements_are(const pl_edge *edge, double wanted) {
    const pl_tensor *tensor = pl_constant(edge);
    if (!tensor || !pl_dtype_in(tensor->dtype, PL_NUMBERS) ||
        pl_tensor_count(tensor) > MOST_SEARCHED_ELEMENTS)
        return false;
    for (int64_t i = 0; i < pl_tensor_count(tensor); i++)
        if (pl_tensor_float(tensor, i) != wanted) return false;
    return true;
}

/* A named vector of zeros or ones may be a weight that has yet to be trained. */
static bool is_neutral(const pl_edge *edge, double neutral) {
    return edge && (edge->type.rank == 0 || !*edge->name || !pl_dtype_is_float(edge->type.dtype)) &&
           all_elements_are(edge, neutral);
}

/* Whether the node only rearranges elements, and leaves each axis of input 0 where it is. */
static bool moves_nothing(const pl_node *node) {
    if (!pl_inputs_have(node->op->moves, 0)) return false;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++)
        if (pl_output_axis_on(node, 0, pl_input_track(node, 0, axis)) != axis) return false;
    return true;
}

/* The input that the node gives back whenever its output has that input's type and shape. */
static pl_edge *passed_through(const pl_node *node) {
    pl_edge *first = pl_input(node, 0), *second = pl_input(node, 1);
    if (node->op->flags & PL_OP_RESHAPES || pl_node_is(node, "Cast") || moves_nothing(node))
        return first;
    if (pl_node_is(node, "Concat") || pl_node_is(node, "Sum"))
        return node->input_count == 1 ? first : NULL;
    if (pl_node_is(node, "Dropout"))
        return !pl_input(node, 2) || all_elements_are(pl_input(node, 2), 0) ? first : NULL;
    bool adds = pl_node_is(node, "Add"), multiplies = pl_node_is(node, "Mul");
    if ((adds || pl_node_is(node, "Sub")) && is_neutral(second, 0)) return first;
    if ((multiplies || pl_node_is(node, "Div")) && is_neutral(second, 1)) return first;
    return (adds || multiplies) && is_neutral(first, multiplies) ? second : NULL;
}

static bool only_first_output_is_used(const pl_node *node) {
    for (int i = 1; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses) return false;
    return pl_output(node, 0) != NULL;
}

static void bypass(pl_node *node, pl_edge *input) {
    pl_edge_replace(node->outputs[0], input);
    pl_node_remove(node);
}

static plait_status simplify_transpose(pl_env *env, pl_node *node) {
    pl_edge *input = pl_input(node, 0);
    const pl_node *earlier = input->producer;
    bool chained = pl_node_is(earlier, "Transpose") && !earlier->fault, moves = false;
    int rank = input->type.rank;
    int64_t order[PLAIT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = pl_transposed_from(node, axis);
        if (chained) order[axis] = pl_transposed_from(earlier, (int)order[axis]);
        moves = moves || order[axis] != axis;
    }
    if (chained) {
        input = pl_input(earlier, 0);
        PL_TRY(pl_node_set_attr(env, node, pl_ints_attr("perm", order, rank)));
        PL_TRY(pl_node_set_input(env, node, 0, input));
    }
    if (!moves) bypass(node, input);
    return PLAIT_OK;
}

/* A reshape that undoes the one before it gives back that one's input. */
static pl_edge *restored_by(const pl_node *node) {
    const pl_node *earlier = pl_is_reshaping(node) ? pl_input(node, 0)->producer : NULL;
    return pl_is_reshaping(earlier) ? pl_input(earlier, 0) : NULL;
}

static bool is_like(const pl_edge *edge, const pl_type *type) {
    return edge && edge->type.dtype == type->dtype && pl_type_same_shape(&edge->type, type);
}

static plait_status simplify_node(pl_env *env, pl_node *node) {
    if (node->fault || !only_first_output_is_used(node)) return PLAIT_OK;
    const pl_type *result = &node->outputs[0]->type;
    if (pl_node_is(node, "Transpose"))
        return pl_type_is_ranked(result) && pl_type_is_ranked(&pl_input(node, 0)->type)
                   ? simplify_transpose(env, node)
                   : PLAIT_OK;
    pl_edge *input = pl_node_is(node, "Identity") ? pl_input(node, 0) : passed_through(node);
    if (pl_node_is(node, "Identity") || is_like(input, result))
        bypass(node, input);
    else if (is_like(restored_by(node), result))
        bypass(node, restored_by(node));
    return PLAIT_OK;
}

static plait_status simplify_graph(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        PL_TRY(simplify_node(env, node));
    return PLAIT_OK;
}

plait_status pl_remove_identities(pl_env *env, pl_model *model) {
    pl_visit_graphs(model->graph, simplify_graph, env);
    return pl_end_pass(env, model, "removing identities");
}
