#include "passes/autodiff/quantized.h"

#include "passes/match.h"
#include "passes/pattern.h"

#include <math.h>

static pl_edge *detach(pl_builder *b, pl_edge *x) {
    return pl_emit1(b, PL_FUSED_DOMAIN ":Detach", x);
}

/* A parameter of a QuantizeLinear, lined up with its input: dequantising ones does just that. */
static pl_edge *spread(pl_builder *b, const pl_node *node, pl_edge *ones, pl_edge *parameter) {
    pl_edge *lined_up = pl_emit(b, "DequantizeLinear", PL_EDGES(ones, parameter),
                                PL_ATTRS(pl_attr_of(node, "axis"), pl_attr_of(node, "block_size")));
    return pl_cast_like(b, lined_up, pl_input(node, 0));
}

/* Stands for what DequantizeLinear makes of `codes`; NULL if they are not freshly quantised. */
static pl_edge *unrounded(pl_builder *b, pl_edge *codes) {
    const pl_node *node = pl_made_by(codes, "DynamicQuantizeLinear");
    if (node) return codes->index == 0 ? pl_input(node, 0) : NULL;
    if (!(node = pl_made_by(codes, "QuantizeLinear")) ||
        !pl_dtype_is_float(pl_input(node, 0)->type.dtype))
        return NULL;
    pl_edge *x = pl_input(node, 0), *zero = pl_input(node, 2);
    if (!pl_dtype_is_integer(codes->type.dtype)) return x;

    double span = ldexp(1, pl_dtype_bits(codes->type.dtype));
    double lowest = pl_dtype_in(codes->type.dtype, PL_SIGNED) ? -span / 2 : 0;
    pl_edge *ones = pl_emit_scalar(b, PLAIT_INT32, 1);
    if (pl_type_count(&pl_input(node, 1)->type) != 1) ones = pl_expand_like(b, ones, x);
    pl_edge *code = pl_emit1(b, "Round", pl_div(b, x, spread(b, node, ones, pl_input(node, 1))));
    if (zero)
        code = pl_add(b, code, spread(b, node, ones, pl_cast_like(b, zero, pl_input(node, 1))));
    pl_edge *above = pl_emit2(b, "GreaterOrEqual", code, pl_scalar_like(b, x, lowest));
    pl_edge *below = pl_emit2(b, "LessOrEqual", code, pl_scalar_like(b, x, lowest + span - 1));
    return pl_where(b, pl_emit2(b, "And", above, below), x, pl_scalar_like(b, x, 0));
}

/* Stands for the integer sums of a product whose input 0 is dynamically quantised; or NULL. */
static pl_edge *unrounded_sums(pl_builder *b, const pl_node *product, int weights_zero) {
    const pl_node *quantize = pl_made_by(pl_input(product, 0), "DynamicQuantizeLinear");
    if (!quantize) return NULL;
    pl_edge *x = pl_div(b, pl_input(quantize, 0), detach(b, quantize->outputs[1]));
    pl_edge *w = pl_cast_like(b, pl_input(product, 1), x), *zero = pl_input(product, weights_zero);
    bool is_conv = pl_node_is(product, "ConvInteger");
    if (zero) zero = pl_cast_like(b, zero, x);
    for (int axis = 1; zero && is_conv && axis < pl_rank_of(b, w); axis++)
        zero = pl_unsqueeze(b, zero, PL_INTS(-1));
    w = detach(b, zero ? pl_sub(b, w, zero) : w);
    return is_conv ? pl_emit(b, "Conv", PL_EDGES(x, w), pl_attrs_of(product)) : pl_matmul(b, x, w);
}

static pl_edge *surrogate_for(pl_builder *b, const pl_node *node) {
    if (pl_node_is(node, "DequantizeLinear")) return unrounded(b, pl_input(node, 0));
    const pl_pattern *product =
        PL_EITHER(PL_NODE("MatMulInteger", PL_ANY), PL_NODE("ConvInteger", PL_ANY));
    if (pl_matches(node->outputs[0], PL_NODE("Cast", product)) &&
        pl_dtype_is_float(node->outputs[0]->type.dtype))
        return unrounded_sums(b, pl_input(node, 0)->producer, 3);
    if (node->op != pl_op_find(PL_MICROSOFT_DOMAIN, "MatMulIntegerToFloat")) return NULL;
    pl_edge *sums = unrounded_sums(b, node, 5);
    if (!sums) return NULL;
    pl_edge *y = pl_mul(b, pl_cast_like(b, sums, pl_input(node, 2)),
                        detach(b, pl_mul(b, pl_input(node, 2), pl_input(node, 3))));
    return pl_input(node, 6) ? pl_add(b, y, pl_input(node, 6)) : y;
}

/* Puts a marker between `edge` and its users; the marker takes the name. */
static void interpose(pl_builder *b, pl_edge *edge, pl_edge *surrogate) {
    pl_edge *detached = detach(b, edge);
    pl_edge *marked =
        surrogate ? pl_emit2(b, PL_FUSED_DOMAIN ":StraightThrough", surrogate, detached) : detached;
    if (pl_failed(b->env)) return;
    pl_edge_replace(edge, marked);
    edge->name = "";
    pl_node_set_input(b->env, detached->producer, 0, edge);
}

static void bridge_node(pl_env *env, pl_node *node) {
    pl_builder b = pl_builder_before(env, node);
    b.before = node->next;
    pl_edge *surrogate = surrogate_for(&b, node);
    if (surrogate) interpose(&b, node->outputs[0], surrogate);
    if (pl_node_is(node, "DynamicQuantizeLinear")) interpose(&b, node->outputs[1], NULL);
}

plait_status pl_bridge_quantization(pl_env *env, pl_model *typed) {
    return pl_fuse_each(env, typed, bridge_node);
}
