/* Products by weights that are dequantised from constants, in two spellings: DequantizeLinear, and
 * the arithmetic that MatMulNBits expands into. A gradient multiplies by the same weights the other
 * way round, so each spelling has an operator for either. */
#include "ops/core/constants.h"
#include "ops/core/run.h"
#include "passes/match.h"
#include "passes/pattern.h"
#include "passes/recognise.h"

#include <string.h>

/* Smaller weights are as well held in float32, where other fusions can reach them. */
enum { FEWEST_WEIGHTS = 1 << 14 };

/* A matrix of weights, as its producer gives it. */
typedef struct stored {
    pl_edge *codes, *scales, *zeros;
    int64_t block;
    int inner_axis; /* The axis that the forward product sums over, along which blocks lie. */
    int bits;       /* Of the codes in MatMulNBits' bytes; 0 for DequantizeLinear. */
} stored;

/* DequantizeLinear */

/* `summed_axis` is the one that this product sums over. */
static bool match_dequantized(const pl_edge *weights, int summed_axis, stored *out) {
    const pl_node *node = pl_made_by(weights, "DequantizeLinear");
    if (!node) return false;
    *out = (stored){pl_input(node, 0), pl_input(node, 1), pl_input(node, 2),
                    pl_attr_int(node, "block_size", 0), summed_axis};
    int bits = pl_dtype_bits(out->codes->type.dtype);
    if (!pl_dtype_is_integer(out->codes->type.dtype) || (bits != 4 && bits != 8) ||
        !pl_constant(out->codes) || !pl_constant(out->scales) ||
        (out->zeros && !pl_constant(out->zeros)))
        return false;
    if (pl_type_count(&out->scales->type) == 1) return out->block == 0;
    int axis = pl_axis(pl_attr_int(node, "axis", 1), 2);
    out->inner_axis = out->block == 0 ? !axis : axis;
    return out->block % 8 == 0 && out->block <= pl_type_count(&out->codes->type);
}

static pl_edge *oriented(pl_builder *b, const stored *w, pl_edge *x) {
    return x && w->inner_axis == 1 && x->type.rank == 2 ? pl_swap_last_axes(b, x) : x;
}

static pl_edge *emit_compressed(pl_builder *b, const stored *w, bool is_forward, pl_edge *x,
                                pl_edge *bias) {
    return pl_emit(b,
                   is_forward ? PL_FUSED_DOMAIN ":CompressedMatMul"
                              : PL_FUSED_DOMAIN ":CompressedMatMulTransposed",
                   PL_EDGES(x, oriented(b, w, w->codes), oriented(b, w, w->scales),
                            oriented(b, w, w->zeros), NULL, bias),
                   PL_ATTRS(pl_int_attr("block_size", w->block)));
}

/* The expansion of MatMulNBits: Slice(Reshape((Cast(codes) - zeros) * scales)), where the codes are
 * [N, blocks, block], the result is [N, K], and the Slice is there if the last block is short. */

/* The longest chain that unpacks zero points, and the most inputs among its nodes. */
enum { DEEPEST_FORMULA = 12, MOST_OPERANDS = 5 };

/* Whether `edge` is a constant, or a short formula in constants that folding has left. */
static bool is_fixed(const pl_edge *edge, int depth) {
    if (pl_constant(edge)) return true;
    const pl_node *node = edge->producer;
    if (depth == 0 || !node || node->fault || !node->op->run || node->output_count != 1 ||
        node->input_count > MOST_OPERANDS || pl_type_count(&edge->type) < 0 ||
        node->op->flags & (PL_OP_RANDOM | PL_OP_MAKES_OUTPUTS))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !is_fixed(pl_input(node, i), depth - 1)) return false;
    return true;
}

/* The value of a fixed edge as a constant. */
static pl_edge *folded(pl_builder *b, pl_edge *edge) {
    if (!edge || pl_constant(edge) || pl_failed(b->env)) return edge;
    const pl_node *node = edge->producer;
    const pl_tensor *inputs[MOST_OPERANDS] = {0};
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = pl_constant(folded(b, pl_input(node, i)));
    pl_value value;
    if (pl_failed(b->env) || pl_evaluate_constant(b->env, node, inputs, &value)) return edge;
    pl_edge *constant = pl_emit_tensor(b, &value.tensor);
    pl_value_release(&value);
    return constant;
}

static bool has_shape(const pl_edge *edge, pl_ints sizes) {
    if (pl_type_count(&edge->type) < 0 || edge->type.rank != sizes.count) return false;
    for (int axis = 0; axis < edge->type.rank; axis++)
        if (edge->type.dims[axis].n != sizes.items[axis]) return false;
    return true;
}

/* Finds the bytes that `codes` are unpacked from, low bits first. Otherwise each code is a byte. */
static void match_bytes(pl_edge *codes, stored *out) {
    out->codes = codes;
    out->bits = 8;
    pl_edge *bytes = NULL, *shifts = NULL, *shifted = NULL, *mask = NULL;
    const pl_pattern *shift =
        PL_NAMED(shifted, PL_NODE("BitShift", PL_VALUE(bytes), PL_VALUE(shifts)));
    if (!pl_matches(codes, PL_NODE("Reshape", PL_COMMUTED("BitwiseAnd", shift, PL_VALUE(mask)))))
        return;
    const pl_tensor *amounts = pl_constant(shifts);
    if (!amounts || amounts->rank != 1 || (amounts->dims[0] != 2 && amounts->dims[0] != 4) ||
        strcmp(pl_attr_string(shifted->producer, "direction", ""), "RIGHT") != 0)
        return;
    int fields = (int)amounts->dims[0], bits = 8 / fields;
    for (int i = 0; i < fields; i++)
        if (pl_tensor_int(amounts, i) != i * bits) return;
    const pl_dim *dims = codes->type.dims;
    if (pl_scalar_is(mask, (1 << bits) - 1) &&
        has_shape(bytes, PL_INTS(dims[0].n, dims[1].n, dims[2].n / fields, 1))) {
        out->codes = bytes;
        out->bits = bits;
    }
}

/* What `weights` are the first columns of, or else `weights` themselves. */
static pl_edge *without_slice(pl_edge *weights) {
    pl_edge *whole = NULL;
    if (!pl_matches(weights, PL_NODE("Slice", PL_VALUE(whole), PL_NUMBER(0), PL_ANY, PL_NUMBER(1))))
        return weights;
    const pl_edge *step = pl_input(weights->producer, 4);
    return !step || pl_scalar_is(step, 1) ? whole : weights;
}

static bool is_blocks_of_bytes(const pl_edge *edge) {
    return edge->type.dtype == PLAIT_UINT8 && edge->type.rank == 3 &&
           pl_type_count(&edge->type) > 0;
}

static bool match_nbits(pl_edge *weights, stored *out) {
    pl_edge *padded = without_slice(weights), *codes = NULL, *zeros = NULL, *scales = NULL;
    const pl_pattern *cast = PL_NODE("Cast", PL_NAMED(codes, PL_THAT(is_blocks_of_bytes)));
    /* Widening float16 leaves a Cast to float32 after the one to float16, which is exact. */
    const pl_pattern *reals =
        PL_EITHER(cast, PL_NODE("Cast", PL_ALL(cast, PL_THAT(pl_is_float32_like))));
    const pl_pattern *centred = PL_NODE("Sub", reals, PL_VALUE(zeros));
    if (!pl_matches(padded, PL_NODE("Reshape", PL_COMMUTED("Mul", centred, PL_VALUE(scales)))))
        return false;
    int64_t n = weights->type.dims[0].n, k = weights->type.dims[1].n;
    int64_t block = codes->type.dims[2].n, blocks = pl_ceil_div(k, block);
    *out = (stored){.scales = scales, .zeros = zeros, .block = block, .inner_axis = 1};
    if (block % 8 != 0 || !has_shape(codes, PL_INTS(n, blocks, block)) ||
        !has_shape(padded, PL_INTS(n, blocks * block)) ||
        !has_shape(out->scales, PL_INTS(n, blocks, 1)))
        return false;
    match_bytes(codes, out);
    if (pl_scalar_is(out->zeros, 1 << (out->bits - 1))) out->zeros = NULL;
    return is_fixed(out->codes, DEEPEST_FORMULA) && is_fixed(out->scales, DEEPEST_FORMULA) &&
           (!out->zeros || (has_shape(out->zeros, PL_INTS(n, blocks, 1)) &&
                            is_fixed(out->zeros, DEEPEST_FORMULA)));
}

static pl_edge *emit_nbits(pl_builder *b, const stored *w, const pl_edge *weights, bool is_forward,
                           pl_edge *x, pl_edge *bias) {
    return pl_emit(
        b,
        is_forward ? PL_MICROSOFT_DOMAIN ":MatMulNBits" : PL_FUSED_DOMAIN ":MatMulNBitsTransposed",
        PL_EDGES(x, folded(b, w->codes), folded(b, w->scales), folded(b, w->zeros), NULL, bias),
        PL_ATTRS(pl_int_attr("N", weights->type.dims[0].n),
                 pl_int_attr("K", weights->type.dims[1].n), pl_int_attr("bits", w->bits),
                 pl_int_attr("block_size", w->block)));
}

/* Products */

static bool is_plain_gemm(const pl_node *node) {
    return pl_node_is(node, "Gemm") && !pl_attr_int(node, "transA", 0) &&
           pl_attr_float(node, "alpha", 1) == 1 && pl_attr_float(node, "beta", 1) == 1;
}

static bool is_bias(const pl_edge *edge, pl_dim width) {
    return edge && edge->type.rank == 1 && pl_dim_same(edge->type.dims[0], width);
}

static void fuse_node(pl_env *env, pl_node *node) {
    if (!(pl_node_is(node, "MatMul") || is_plain_gemm(node)) ||
        !pl_is_float32_like(pl_input(node, 0)))
        return;
    pl_edge *weights = pl_input(node, 1), *result = node->outputs[0], *bias = pl_input(node, 2);
    if (weights->type.rank != 2 || pl_type_count(&weights->type) < FEWEST_WEIGHTS) return;
    int summed_axis = pl_attr_int(node, "transB", 0) != 0;
    pl_dim width = weights->type.dims[!summed_axis];
    if (pl_made_by(weights, "Transpose")) { /* One that moves nothing is gone by now. */
        weights = pl_input(weights->producer, 0);
        summed_axis = !summed_axis;
    }
    stored w;
    if (!(match_dequantized(weights, summed_axis, &w) || match_nbits(weights, &w)) ||
        (bias && !is_bias(bias, width)))
        return;
    const pl_node *add = bias ? NULL : pl_only_used_by(result, "Add");
    pl_edge *addend = pl_other_input(add, result);
    if (is_bias(addend, width) && !addend->producer) {
        bias = addend;
        result = add->outputs[0];
    }
    pl_builder b = pl_builder_before(env, node);
    bool is_forward = summed_axis == w.inner_axis;
    pl_fuse_replace(env, result,
                    w.bits ? emit_nbits(&b, &w, weights, is_forward, pl_input(node, 0), bias)
                           : emit_compressed(&b, &w, is_forward, pl_input(node, 0), bias));
}

plait_status pl_recognise_compressed(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_node);
}
