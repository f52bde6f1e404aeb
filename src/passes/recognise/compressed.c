#include "ops/core/run.h"
#include "passes/match.h"
#include "passes/recognise.h"

/* Smaller weights are as well held in float32, where other fusions can reach them. */
enum { FEWEST_WEIGHTS = 1 << 14 };

/* CompressedMatMul's operands, as [K, N] or broadcasting to [blocks, N]. */
typedef struct stored {
    pl_edge *codes, *scales, *zeros;
    int64_t block;
} stored;

static pl_edge *oriented(pl_builder *b, pl_edge *matrix, bool transposed) {
    return matrix && transposed && matrix->type.rank == 2 ? pl_swap_last_axes(b, matrix) : matrix;
}

static bool match_dequantized(const pl_node *node, bool transposed, stored *out) {
    *out = (stored){pl_input(node, 0), pl_input(node, 1), pl_input(node, 2),
                    pl_attr_int(node, "block_size", 0)};
    int bits = pl_dtype_bits(out->codes->type.dtype);
    if (!pl_dtype_is_integer(out->codes->type.dtype) || (bits != 4 && bits != 8) ||
        !pl_constant(out->scales) || (out->zeros && !pl_constant(out->zeros)))
        return false;
    if (pl_type_count(&out->scales->type) == 1) return out->block == 0;
    bool follows_columns = pl_axis(pl_attr_int(node, "axis", 1), 2) != transposed;
    return out->block == 0 ? follows_columns
                           : !follows_columns && out->block % 8 == 0 &&
                                 out->block <= pl_type_count(&out->codes->type);
}

static bool match_weights(pl_edge *weights, bool *transposed, stored *out) {
    if (weights->type.rank != 2 || pl_type_count(&weights->type) < FEWEST_WEIGHTS) return false;
    const pl_node *node = pl_made_by(weights, "Transpose");
    if (node) { /* One that moves nothing is gone by now. */
        *transposed = !*transposed;
        weights = pl_input(node, 0);
    }
    node = pl_made_by(weights, "DequantizeLinear");
    return node && match_dequantized(node, *transposed, out) && pl_constant(out->codes);
}

static bool is_plain_gemm(const pl_node *node) {
    return pl_node_is(node, "Gemm") && !pl_attr_int(node, "transA", 0) &&
           pl_attr_float(node, "alpha", 1) == 1 && pl_attr_float(node, "beta", 1) == 1;
}

static bool is_bias(const pl_edge *edge, const pl_edge *weights, bool transposed) {
    return edge && edge->type.rank == 1 &&
           pl_dim_same(edge->type.dims[0], weights->type.dims[!transposed]);
}

static void fuse_node(pl_env *env, pl_node *node) {
    if (!(pl_node_is(node, "MatMul") || is_plain_gemm(node)) ||
        !pl_is_float32_like(pl_input(node, 0)))
        return;
    pl_edge *weights = pl_input(node, 1), *result = node->outputs[0], *bias = pl_input(node, 2);
    bool given_transposed = pl_attr_int(node, "transB", 0) != 0, transposed = given_transposed;
    stored w;
    if (!match_weights(weights, &transposed, &w) ||
        (bias && !is_bias(bias, weights, given_transposed)))
        return;
    const pl_node *add = bias ? NULL : pl_only_used_by(result, "Add");
    pl_edge *addend = pl_other_input(add, result);
    if (is_bias(addend, weights, given_transposed) && !addend->producer) {
        bias = addend;
        result = add->outputs[0];
    }
    pl_builder b = pl_builder_before(env, node);
    pl_edge *fused = pl_emit(&b, PL_FUSED_DOMAIN ":CompressedMatMul",
                             PL_EDGES(pl_input(node, 0), oriented(&b, w.codes, transposed),
                                      oriented(&b, w.scales, transposed),
                                      oriented(&b, w.zeros, transposed), NULL, bias),
                             PL_ATTRS(pl_int_attr("block_size", w.block)));
    pl_fuse_replace(env, result, fused);
}

plait_status pl_recognise_compressed(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_node);
}
