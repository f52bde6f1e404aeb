/* Giving each product by a matrix an epilogue, whatever its weights are stored as. */
#include "passes/lower.h"

#include "passes/lower/epilogue.h"

enum {
    TAKES = PL_TAKES_ALL_STAGES | PL_TAKES_ROWS | PL_TAKES_VIEWS | PL_TAKES_STEEP_ACTIVATIONS,
    MOST_OPERANDS = 6,
};

/* With no weights at all, no GEMM runs. */
static bool multiplies_by_matrix(const pl_node *node, bool packs_matrix) {
    const pl_type *weights = &pl_input(node, 1)->type;
    return packs_matrix ? pl_type_count(weights) > 0 : weights->rank == 2;
}

static void fuse_product(pl_env *env, pl_node *node, const pl_epilogue_form *p) {
    if (!multiplies_by_matrix(node, p->packs_matrix) || pl_has_epilogue(node)) return;
    pl_epilogue_match m = pl_begin_epilogue(env, node, TAKES, NULL, pl_input(node, p->operands));
    if (!pl_extend_epilogue(&m)) return;
    pl_edge *in[MOST_OPERANDS + PL_EPILOGUE_STAGES];
    for (int i = 0; i < p->operands; i++)
        in[i] = pl_input(node, i);
    pl_fuse_epilogue(&m, p->op, (pl_edges){in, p->operands + PL_EPILOGUE_STAGES}, p->operands,
                     pl_attrs_of(node));
}

/* Gemm's own addend need not be a row, so it goes to whichever stage fits. */
static void fuse_gemm(pl_env *env, pl_node *node) {
    pl_edge *in[2 + PL_EPILOGUE_STAGES] = {pl_input(node, 0), pl_input(node, 1)};
    pl_edge *addend = pl_input(node, 2);
    pl_epilogue_match m = pl_begin_epilogue(env, node, TAKES, NULL, NULL);
    if (!multiplies_by_matrix(node, false) || pl_attr_float(node, "alpha", 1) != 1 ||
        (addend && (pl_attr_float(node, "beta", 1) != 1 || !pl_epilogue_add(&m, addend))))
        return;
    if (!pl_extend_epilogue(&m) && !addend) return;
    if (pl_attr_int(node, "transA", 0)) in[0] = pl_swap_last_axes(&m.b, in[0]);
    pl_fuse_epilogue(&m, PL_FUSED_DOMAIN ":Linear", (pl_edges){in, PL_COUNT(in)}, 2,
                     PL_ATTRS(pl_attr_of(node, "transB")));
}

static void fuse_node(pl_env *env, pl_node *node) {
    if (!pl_is_float32_like(node->outputs[0])) return;
    if (pl_node_is(node, "Gemm")) fuse_gemm(env, node);
    if (node->op->with_epilogue) fuse_product(env, node, node->op->with_epilogue);
}

plait_status pl_fuse_linear(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_node);
}
