/* A backward pass multiplies by the transpose of each frozen weight. Packing that too would double
 * the weights' memory, so such a product is told to read the first one's packed form. */
#include "passes/lower.h"

#include "base/map.h"
#include "passes/match.h"
#include "passes/verify.h"

/* A smaller matrix is not worth transposing on each run. */
enum { LEAST_MIRRORED = 1 << 17 };

/* A view of a constant, as a key. */
typedef struct matrix {
    const void *data;
    int64_t dims[2], strides[2];
} matrix;

typedef struct mirroring {
    pl_env *env;
    pl_map packed; /* The matrices that earlier products pack. */
    pl_arena keys;
} mirroring;

static matrix matrix_of(const pl_tensor *t, bool transpose) {
    return (matrix){t->data,
                    {t->dims[transpose], t->dims[!transpose]},
                    {t->strides[transpose], t->strides[!transpose]}};
}

static bool is_bare_gemm(const pl_node *node) {
    return pl_node_is(node, "Gemm") && !pl_input(node, 2) && !pl_attr_int(node, "transA", 0) &&
           pl_attr_float(node, "alpha", 1) == 1;
}

static void mirror(pl_env *env, pl_node *node) {
    const pl_attr mirrored = pl_int_attr("mirrored", 1);
    if (pl_is_fused(node, "Linear")) {
        pl_node_set_attr(env, node, mirrored);
    } else if (pl_node_is(node, "MatMul") || is_bare_gemm(node)) {
        pl_builder b = pl_builder_before(env, node);
        pl_fuse_replace(env, node->outputs[0],
                        pl_emit(&b, PL_FUSED_DOMAIN ":Linear",
                                PL_EDGES(pl_input(node, 0), pl_input(node, 1)),
                                PL_ATTRS(pl_attr_of(node, "transB"), mirrored)));
    }
}

static void consider(mirroring *m, pl_node *node) {
    const pl_tensor *weights = pl_constant(pl_input(node, 1));
    if (!(pl_node_is(node, "MatMul") || pl_node_is(node, "Gemm") || pl_is_fused(node, "Linear")) ||
        node->fault || !pl_is_float32_like(pl_output(node, 0)) || !weights || weights->rank != 2 ||
        pl_tensor_count(weights) < LEAST_MIRRORED)
        return;
    bool is_transposed = pl_attr_int(node, "transB", 0) != 0;
    matrix own = matrix_of(weights, is_transposed), other = matrix_of(weights, !is_transposed);
    if (pl_map_find(&m->packed, &own, sizeof own)) return;
    if (pl_map_find(&m->packed, &other, sizeof other)) {
        mirror(m->env, node);
        return;
    }
    matrix *key = pl_arena_copy(m->env, &m->keys, &own, 1, sizeof own);
    if (key) pl_map_store(m->env, &m->packed, key, sizeof *key, key);
}

static void mirror_in_graph(mirroring *m, const pl_graph *graph) {
    for (pl_node *node = graph->first, *next; node && !pl_failed(m->env); node = next) {
        next = node->next;
        for (int i = 0; pl_node_subgraph(node, i); i++)
            mirror_in_graph(m, pl_node_subgraph(node, i));
        consider(m, node);
    }
}

plait_status pl_mirror_weights(pl_env *env, pl_model *model) {
    mirroring m = {env};
    if (model->info.is_for_training) mirror_in_graph(&m, model->graph);
    pl_map_free(&m.packed);
    pl_arena_free(&m.keys);
    return pl_end_pass(env, model, "mirroring weights");
}
