#include "passes/workarounds.h"

#include "ops/core/formula.h"
#include "ops/core/run.h"

#include <string.h>

/* ONNX Runtime mixes up a subgraph's values if one of its inputs is also a result. */
static plait_status detach_results(pl_env *env, pl_graph *graph) {
    pl_builder b = pl_builder_at_end(env, graph);
    for (int i = 0; graph->owner && i < pl_graph_output_count(graph); i++) {
        if (!pl_edge_is_input(pl_graph_output(graph, i))) continue;
        pl_edge *copy = pl_emit1(&b, "Identity", pl_graph_output(graph, i));
        PL_TRY(pl_status(env));
        PL_TRY(pl_node_set_input(env, graph->results, i, copy));
    }
    return PLAIT_OK;
}

/* ONNX Runtime overlooks a Pad's axes when it moves a Transpose across it, so the amounts are
 * spelt out for every axis. */
static plait_status pad_all_axes(pl_env *env, pl_node *pad) {
    const pl_tensor *axes = pl_constant(pl_input(pad, 3));
    const pl_type *padded = &pl_input(pad, 0)->type;
    if (!axes || !pl_type_is_ranked(padded) || padded->rank == 0) return PLAIT_OK;
    int64_t rank = padded->rank, count = pl_tensor_count(axes), sources[2 * PLAIT_MAX_RANK];
    for (int64_t i = 0; i < 2 * rank; i++)
        sources[i] = 2 * count;
    for (int64_t i = 0; i < count; i++) {
        int axis = pl_axis(pl_tensor_int(axes, i), padded->rank);
        sources[axis] = i;
        sources[rank + axis] = count + i;
    }
    pl_builder b = pl_builder_before(env, pad);
    pl_edge *amounts = pl_concat(&b, PL_EDGES(pl_input(pad, 1), pl_emit_ints(&b, PL_INTS(0))), 0);
    amounts = pl_emit2(&b, "Gather", amounts, pl_emit_ints(&b, (pl_ints){sources, 2 * rank}));
    PL_TRY(pl_status(env));
    pl_node_set_input(env, pad, 1, amounts);
    return pl_node_set_input(env, pad, 3, NULL);
}

static bool is_16_bit_reducing_scatter(const pl_node *node) {
    return (pl_node_is(node, "ScatterElements") || pl_node_is(node, "ScatterND")) &&
           pl_dtype_in(pl_input(node, 0)->type.dtype, 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16) &&
           strcmp(pl_attr_string(node, "reduction", "none"), "none") != 0;
}

/* ONNX Runtime's scatters do no arithmetic on 16-bit floats, and most gradients hold one. */
static plait_status widen_scatter(pl_env *env, pl_node *scatter) {
    pl_builder b = pl_builder_before(env, scatter);
    pl_edge *data = pl_cast(&b, pl_input(scatter, 0), PLAIT_FLOAT32);
    pl_edge *updates = pl_cast(&b, pl_input(scatter, 2), PLAIT_FLOAT32);
    pl_edge *wide = pl_emit(&b, scatter->op_type, PL_EDGES(data, pl_input(scatter, 1), updates),
                            pl_attrs_of(scatter));
    pl_edge *narrow = pl_cast_like(&b, wide, scatter->outputs[0]);
    PL_TRY(pl_status(env));
    pl_edge_replace(scatter->outputs[0], narrow);
    pl_node_remove(scatter);
    return PLAIT_OK;
}

static plait_status rewrite_graph(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next) {
        if (node->fault) continue;
        if (pl_node_is(node, "Pad")) PL_TRY(pad_all_axes(env, node));
        if (is_16_bit_reducing_scatter(node)) PL_TRY(widen_scatter(env, node));
    }
    return detach_results(env, graph);
}

plait_status pl_avoid_runtime_faults(pl_env *env, pl_model *typed) {
    return pl_visit_graphs(typed->graph, rewrite_graph, env);
}
