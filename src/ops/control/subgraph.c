#include "ops/control/subgraph.h"

#include "ops/core/typing.h"
#include "ops/tensor/move.h"
#include "shape/symbols.h"

#include <inttypes.h>
#include <string.h>

bool pl_infer_arity(pl_infer *c, const pl_graph *graph, const char *name, int inputs, int outputs) {
    if (!graph) return pl_infer_check(c, false, "it has no %s", name);
    return pl_infer_check(c,
                          graph->input_count == inputs && pl_graph_output_count(graph) == outputs,
                          "its %s has %d inputs and %d outputs, and needs %d and %d", name,
                          graph->input_count, pl_graph_output_count(graph), inputs, outputs);
}

const pl_node *pl_infer_subgraph(pl_infer *c, pl_graph *graph, pl_branch *branch) {
    if (pl_failed(c->env)) return NULL;
    pl_assume(c->algebra, branch->predicate);
    if (!pl_failed(c->env)) pl_type_graph(c->env, graph);
    pl_branch_unassume(c->algebra, branch);
    pl_conditions_blame(c->algebra->symbols, pl_node_name(c->node));
    return pl_graph_fault(graph);
}

const pl_node *pl_inner_fault(const pl_node *node) {
    const pl_graph *graph;
    for (int i = 0; (graph = pl_node_subgraph(node, i)); i++) {
        const pl_branch *branch = pl_branch_find(graph->model->symbols, graph);
        const pl_node *fault = branch && branch->is_reachable ? pl_graph_fault(graph) : NULL;
        if (fault) return fault;
    }
    return NULL;
}

void pl_infer_avoid(pl_infer *c, const pl_node *fault, pl_dim predicate) {
    if (!fault) return;
    const pl_node *culprit = fault;
    while (pl_inner_fault(culprit))
        culprit = pl_inner_fault(culprit);
    pl_conditions_blame(c->algebra->symbols, pl_node_name(culprit));
    if (!pl_require_le(c->algebra, predicate, pl_dim_of(0)))
        pl_infer_fail(c, "%s: %s", pl_node_label(fault).text, fault->fault);
    pl_conditions_blame(c->algebra->symbols, pl_node_name(c->node));
}

pl_type pl_type_instance(pl_algebra *algebra, const pl_type *type) {
    if (!type) return pl_type_unknown();
    pl_type instance = pl_type_without_elements(type);
    for (int axis = 0; pl_type_is_ranked(type) && axis < type->rank; axis++)
        if (!pl_dim_is_static(type->dims[axis])) instance.dims[axis] = pl_dim_unknown(algebra);
    return instance;
}

void pl_infer_stacked(pl_infer *c, int output, const pl_type *item, pl_dim length, int64_t axis) {
    pl_type one = pl_type_instance(c->algebra, item);
    c->out[output] = pl_type_tensor(one.dtype, PL_UNKNOWN_RANK, NULL);
    pl_infer_check(c, one.kind == PL_TYPE_TENSOR || one.kind == PL_TYPE_UNKNOWN,
                   "only tensors can be stacked, not %s", pl_type_label(&one).text);
    if (!pl_type_is_ranked(&one)) return;
    int position = pl_infer_axis(c, axis, one.rank + 1);
    for (int i = 0; i <= one.rank; i++)
        pl_infer_append(c, output, i == position ? length : one.dims[i - (i > position)]);
}

/* Joining */

static plait_status allocate_empty(pl_run *c, int output) {
    const pl_type *type = &c->node->outputs[output]->type;
    int64_t dims[PLAIT_MAX_RANK] = {0};
    for (int axis = 0; axis < type->rank; axis++)
        if (!pl_dim_is_static(type->dims[axis]) ||
            !pl_dim_evaluate(type->dims[axis], c->symbol_values, &dims[axis]) || dims[axis] < 0)
            dims[axis] = 0;
    int rank = (int)pl_max(type->rank, 1);
    c->queue = NULL;
    c->out[output]->dtype = type->dtype ? type->dtype : PLAIT_FLOAT32;
    PL_TRY(pl_run_allocate(c, output, rank, dims));
    return pl_tensor_count(c->out[output]) == 0 ? PLAIT_OK
                                                : pl_run_fail(c, "there is nothing to join");
}

/* Whether two tensors agree in everything but the size of `axis`, which may be -1. */
static bool can_join(const pl_tensor *a, const pl_tensor *b, int axis) {
    if (a->dtype != b->dtype || a->rank != b->rank) return false;
    for (int i = 0; i < a->rank; i++)
        if (i != axis && a->dims[i] != b->dims[i]) return false;
    return true;
}

static plait_status measure_join(pl_run *c, const pl_value *list, int axis, bool new_axis,
                                 int64_t *out_dims) {
    const pl_tensor *first = &list->items[0].tensor;
    for (int i = 0; i < first->rank; i++)
        out_dims[i + (new_axis && i >= axis)] = first->dims[i];
    out_dims[axis] = 0;
    for (size_t i = 0; i < list->count; i++) {
        const pl_tensor *item = &list->items[i].tensor;
        if (list->items[i].kind != PLAIT_TENSOR) return pl_run_fail(c, "item %zu is no tensor", i);
        if (!can_join(first, item, new_axis ? -1 : axis) ||
            __builtin_add_overflow(out_dims[axis], new_axis ? 1 : item->dims[axis],
                                   &out_dims[axis]))
            return pl_run_fail(c, "item %zu is %s, which cannot be joined to item 0, %s", i,
                               pl_tensor_label(item).text, pl_tensor_label(first).text);
    }
    return PLAIT_OK;
}

plait_status pl_run_join(pl_run *c, int output, const pl_value *list, int64_t axis, bool new_axis) {
    pl_tensor *whole = c->out[output];
    if (!whole) return PLAIT_OK;
    if (list->count == 0) return allocate_empty(c, output);
    int rank = list->items[0].tensor.rank + new_axis;
    if (axis < -rank || axis >= rank)
        return pl_run_fail(c, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    int along = pl_axis(axis, rank);
    int64_t dims[PLAIT_MAX_RANK + 1], position = 0;
    PL_TRY(measure_join(c, list, along, new_axis, dims));
    whole->dtype = list->items[0].tensor.dtype;
    c->queue = NULL;
    for (size_t i = 0; !c->queue && i < list->count; i++)
        pl_run_follow(c, &list->items[i].tensor);
    PL_TRY(pl_run_allocate(c, output, rank, dims));
    for (size_t i = 0; i < list->count; i++) {
        const pl_tensor *item = &list->items[i].tensor;
        pl_tensor part = new_axis ? pl_tensor_select(whole, along, position)
                                  : pl_tensor_slice(whole, along, position, item->dims[along]);
        pl_run_copy(c, &part, item);
        position += new_axis ? 1 : item->dims[along];
    }
    return pl_tensor_own_strings(c->env, whole);
}

pl_value *pl_run_values(pl_run *c, int count) {
    pl_value *values = pl_run_scratch(c, (size_t)count, sizeof *values);
    return values ? memset(values, 0, (size_t)count * sizeof *values) : NULL;
}

void pl_release_values(pl_value *values, int count) {
    for (int i = 0; values && i < count; i++)
        pl_value_release(&values[i]);
}
