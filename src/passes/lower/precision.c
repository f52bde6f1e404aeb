/* Which products may multiply in bfloat16: all or none of a model's. */
#include "ops/linalg/weights.h"
#include "passes/lower.h"
#include "passes/match.h"

typedef struct census {
    bool has_bfloat16, has_finer;
} census;

static bool is_too_shallow_to_round(const pl_node *node) {
    const pl_type *a = pl_node_is(node, "MatMul") ? &pl_input(node, 0)->type : NULL;
    return a && a->rank > 0 && pl_dim_is_concrete(a->dims[a->rank - 1]) &&
           a->dims[a->rank - 1].n < PL_LEAST_ROUNDED_DEPTH;
}

static plait_status count_products(void *user, pl_graph *graph) {
    census *c = user;
    for (const pl_node *node = graph->first; node; node = node->next) {
        if (node->fault || !node->op->flops || !pl_input(node, 0)) continue;
        plait_dtype dtype = pl_input(node, 0)->type.dtype;
        if (dtype == PLAIT_BFLOAT16)
            c->has_bfloat16 = true;
        else if (pl_dtype_is_float(dtype) && !is_too_shallow_to_round(node))
            c->has_finer = true;
    }
    return PLAIT_OK;
}

bool pl_multiplies_in_bfloat16(pl_model *model) {
    census c = {0};
    pl_visit_graphs(model->graph, count_products, &c);
    return c.has_bfloat16 && !c.has_finer;
}

static void let_round(pl_env *env, pl_node *node) {
    if (node->op->flops) pl_node_set_attr(env, node, pl_int_attr(PL_MAY_ROUND, 1));
}

plait_status pl_round_products(pl_env *env, pl_model *model) {
    return model->info.is_for_training ? PLAIT_OK : pl_fuse_each(env, model, let_round);
}
