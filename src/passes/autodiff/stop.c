#include "passes/autodiff/stop.h"

#include "ops/core/emit.h"
#include "passes/autodiff/derive.h"
#include "passes/autodiff/select.h"
#include "passes/verify.h"

static const char detach[] = PL_FUSED_DOMAIN ":Detach";

static plait_status stop_at(pl_env *env, pl_edge *edge) {
    if (edge->producer) return pl_pin(env, edge, detach);
    pl_builder b = pl_builder_at_end(env, edge->graph);
    b.before = edge->graph->first;
    pl_edge *detached = pl_emit1(&b, detach, edge);
    PL_TRY(pl_status(env));
    pl_edge_replace(edge, detached);
    detached->name = "";
    return pl_node_set_input(env, detached->producer, 0, edge);
}

plait_status pl_stop_gradients(pl_env *env, pl_model *typed, pl_patterns patterns) {
    if (patterns.count <= 0) return PLAIT_OK;
    pl_edge_set stopped = {0};
    pl_select_of(env, typed, patterns, &stopped);
    for (int i = 0; i < stopped.list.count && !pl_failed(env); i++)
        stop_at(env, stopped.list.items[i]);
    pl_edge_set_free(&stopped);
    PL_TRY(pl_error_prefix(env, "stopping a gradient"));
    return pl_end_pass(env, typed, "stopping gradients");
}
