#include "passes/autodiff/composites.h"

#include "passes/autodiff/derive.h"
#include "passes/autodiff/sizes.h"
#include "passes/pipeline.h"

/* Hides each computed value from the patterns by putting a marker node in front of it, and keeps it
 * alive by making it an output. */
static plait_status hold(pl_env *env, pl_graph *graph, pl_edges edges) {
    for (int i = 0; i < edges.count; i++) {
        if (edges.items[i]->producer) PL_TRY(pl_pin(env, edges.items[i], PL_FUSED_DOMAIN ":Watch"));
        PL_TRY(pl_graph_add_output(env, graph, edges.items[i], ""));
    }
    return PLAIT_OK;
}

plait_status pl_recognise_around(pl_env *env, pl_model *typed, pl_edges of, pl_edges wrt) {
    pl_graph *graph = typed->graph;
    int output_count = pl_graph_output_count(graph);
    PL_TRY(hold(env, graph, of));
    PL_TRY(hold(env, graph, wrt));
    /* A Shape node is a user too, and would keep the value that it reads out of a composite. */
    PL_TRY(pl_read_sizes_early(env, typed, 0));
    PL_TRY(pl_recognise(env, typed));
    pl_graph_truncate_outputs(graph, output_count);
    return PLAIT_OK;
}
