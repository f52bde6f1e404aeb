/* What the CPU makes of MatMulNBits, once it has its epilogue. */
#include "passes/lower.h"

#include "base/map.h"
#include "ops/fused/epilogue.h"
#include "passes/match.h"
#include "passes/verify.h"

enum { INT8_ACCURACY = 4, MOST_INPUTS = 5 + PL_EPILOGUE_STAGES };

static bool is_product(const pl_node *node) {
    return pl_is_fused(node, "NBitsLinear") ||
           node->op == pl_op_find(PL_MICROSOFT_DOMAIN, "MatMulNBits");
}

/* Rounding activations */

static void round_activations(pl_env *env, pl_node *node) {
    if (pl_attr_int(node, "accuracy_level", 0) != INT8_ACCURACY || !is_product(node)) return;
    pl_edge *in[MOST_INPUTS];
    for (int i = 0; i < MOST_INPUTS; i++)
        in[i] = pl_input(node, i);
    pl_builder b = pl_builder_before(env, node);
    pl_fuse_replace(env, node->outputs[0],
                    pl_emit(&b, PL_FUSED_DOMAIN ":RoundedNBitsLinear",
                            (pl_edges){in, node->input_count}, pl_attrs_of(node)));
}

plait_status pl_round_activations(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, round_activations);
}

/* Tying embeddings */

typedef struct tying {
    pl_env *env;
    pl_map products; /* By the address of their codes. */
} tying;

static plait_status list_products(void *user, pl_graph *graph) {
    tying *t = user;
    for (pl_node *node = graph->first; node; node = node->next) {
        const pl_tensor *codes = pl_constant(pl_input(node, 1));
        if (codes && codes->dtype == PLAIT_UINT8 && is_product(node))
            PL_TRY(pl_map_store(t->env, &t->products, &codes->data, sizeof codes->data, node));
    }
    return PLAIT_OK;
}

static plait_status mark_embeddings(void *user, pl_graph *graph) {
    tying *t = user;
    for (pl_node *node = graph->first; node; node = node->next) {
        const pl_tensor *codes = pl_is_fused(node, "NBitsGather") && !node->fault
                                     ? pl_constant(pl_input(node, 0))
                                     : NULL;
        if (codes && pl_map_find(&t->products, &codes->data, sizeof codes->data))
            pl_node_set_attr(t->env, node, pl_int_attr("tied", 1));
    }
    return pl_status(t->env);
}

plait_status pl_tie_embeddings(pl_env *env, pl_model *model) {
    tying t = {env};
    if (pl_visit_graphs(model->graph, list_products, &t) == PLAIT_OK)
        pl_visit_graphs(model->graph, mark_embeddings, &t);
    pl_map_free(&t.products);
    return pl_end_pass(env, model, "tying embeddings");
}
