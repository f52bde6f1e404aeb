#include "passes/lower.h"

#include "ops/quant/operands.h"
#include "passes/match.h"
#include "passes/pattern.h"
#include "passes/recognise/activation.h"

#include <float.h>
#include <math.h>

/* The operands of a QuantizeLinear or DequantizeLinear between float32 and 8-bit integers. */
typedef struct coding {
    pl_edge *codes, *scale, *zero; /* The zero point may be NULL. */
    bool is_single;                /* Whether one constant scale and zero point serve all. */
    pl_quantization form;          /* If so, those. */
    int axis;                      /* Otherwise, the axis that they follow. */
} coding;

static bool read_coding(const pl_node *node, pl_edge *codes, const pl_edge *reals, coding *out) {
    *out = (coding){codes, pl_input(node, 1), pl_input(node, 2), .form.dtype = codes->type.dtype};
    if (!pl_type_is_ranked(&codes->type) || !pl_is_8_bit(codes->type.dtype) ||
        reals->type.dtype != PLAIT_FLOAT32 || out->scale->type.dtype != PLAIT_FLOAT32 ||
        pl_attr_int(node, "block_size", 0) != 0 || pl_attr_int(node, "precision", 0) != 0)
        return false;
    double scale = 0, zero = 0;
    out->is_single = pl_scalar_value(out->scale, &scale) &&
                     (!out->zero || pl_scalar_value(out->zero, &zero)) && scale > 0;
    out->form.scale = (float)scale;
    out->form.zero = (int32_t)zero;
    if (!out->is_single) out->axis = pl_axis(pl_attr_int(node, "axis", 1), codes->type.rank);
    return out->is_single || pl_type_count(&out->scale->type) > 1;
}

/* Whether `edge` is dequantised with one scale, or with one for each position of `axis`. */
static bool is_dequantized(const pl_edge *edge, int axis, coding *out) {
    const pl_node *node = pl_made_by(edge, "DequantizeLinear");
    return node && read_coding(node, pl_input(node, 0), edge, out) &&
           (out->is_single || out->axis == axis);
}

enum { NO_AXIS = -1 };

static pl_edge *zero_of(pl_builder *b, const coding *x) {
    return x->zero ? x->zero : pl_full_like(b, pl_cast(b, x->scale, x->form.dtype), 0);
}

/* Products and convolutions. `y` is NULL where the result stays float. */

/* A depth that is not known ahead of time is taken to be small. */
static bool may_overflow(pl_dim depth) {
    return pl_int8_headroom(depth.n) < 0;
}

/* Element `column` of a constant that has one for each column, or one for all. */
static double at_column(const pl_edge *constant, int64_t column) {
    return pl_tensor_float(pl_constant(constant), column % pl_type_count(&constant->type));
}

static bool is_filled_constant(const pl_edge *edge) {
    return pl_constant(edge) && pl_type_count(&edge->type) > 0;
}

/* The codes of a bias if they can be added to the integer sums: they count in the sums' own units,
 * as quantisers arrange. Otherwise NULL, since restating them would round. */
static pl_edge *integer_bias(pl_edge *bias, const coding *x, const coding *w) {
    pl_edge *codes = NULL, *scale = NULL;
    const pl_pattern *filled = PL_THAT(is_filled_constant);
    if (!pl_matches(bias,
                    PL_NODE("DequantizeLinear", PL_NAMED(codes, filled), PL_NAMED(scale, filled))))
        return NULL;
    const pl_edge *zero = pl_input(bias->producer, 2);
    if (bias->type.rank != 1 || pl_attr_int(bias->producer, "block_size", 0) != 0 ||
        codes->type.dtype != PLAIT_INT32 || !is_filled_constant(w->scale) ||
        (zero && !is_filled_constant(zero)))
        return NULL;
    int64_t columns = pl_max(pl_type_count(&codes->type), pl_type_count(&w->scale->type));
    for (int64_t j = 0; j < columns; j++) {
        double code = at_column(codes, j), unit = x->form.scale * at_column(w->scale, j);
        bool has_unit = fabs(at_column(scale, j) - unit) <= 4 * FLT_EPSILON * fabs(unit);
        if ((code != 0 && !has_unit) || (zero && at_column(zero, j) != 0)) return NULL;
    }
    return codes;
}

static pl_edge *fuse_conv(pl_builder *b, const pl_node *node, const coding *y) {
    coding x, w;
    if (!is_dequantized(pl_input(node, 0), NO_AXIS, &x) ||
        !is_dequantized(pl_input(node, 1), 0, &w))
        return NULL;
    pl_dim depth = pl_dim_product(&b->algebra, w.codes->type.dims, 1, w.codes->type.rank);
    pl_edge *bias = integer_bias(pl_input(node, 2), &x, &w);
    if ((pl_input(node, 2) && !bias) || may_overflow(depth)) return NULL;
    return pl_emit(b, "QLinearConv",
                   PL_EDGES(x.codes, x.scale, zero_of(b, &x), w.codes, w.scale, zero_of(b, &w),
                            y->scale, zero_of(b, y), bias),
                   pl_attrs_of(node));
}

static pl_edge *fuse_gemm(pl_builder *b, const pl_node *node, const coding *y) {
    coding x, w;
    if (!is_dequantized(pl_input(node, 0), NO_AXIS, &x) ||
        !is_dequantized(pl_input(node, 1), !pl_attr_int(node, "transB", 0), &w) ||
        pl_attr_float(node, "alpha", 1) != 1 || pl_attr_float(node, "beta", 1) != 1)
        return NULL;
    pl_dim depth = w.codes->type.dims[pl_attr_int(node, "transB", 0) != 0];
    pl_edge *bias = integer_bias(pl_input(node, 2), &x, &w);
    if ((pl_input(node, 2) && !bias) || may_overflow(depth)) return NULL;
    return pl_emit(b, PL_MICROSOFT_DOMAIN ":QGemm",
                   PL_EDGES(x.codes, x.scale, zero_of(b, &x), w.codes, w.scale, zero_of(b, &w),
                            bias, y ? y->scale : NULL, y ? zero_of(b, y) : NULL),
                   PL_ATTRS(pl_attr_of(node, "transA"), pl_attr_of(node, "transB")));
}

static pl_edge *fuse_matmul(pl_builder *b, const pl_node *node, const coding *y) {
    coding x, w;
    if (!is_dequantized(pl_input(node, 0), NO_AXIS, &x) ||
        !is_dequantized(pl_input(node, 1), pl_input(node, 1)->type.rank == 2 ? 1 : NO_AXIS, &w) ||
        may_overflow(x.codes->type.dims[x.codes->type.rank - 1]))
        return NULL;
    if (!y)
        return pl_emit(b, PL_MICROSOFT_DOMAIN ":MatMulIntegerToFloat",
                       PL_EDGES(x.codes, w.codes, x.scale, w.scale, x.zero, w.zero), PL_NO_ATTRS);
    return pl_emit(b, "QLinearMatMul",
                   PL_EDGES(x.codes, x.scale, zero_of(b, &x), w.codes, w.scale, zero_of(b, &w),
                            y->scale, zero_of(b, y)),
                   PL_NO_ATTRS);
}

/* Operators on single elements, and those that only pick or move them */

static pl_edge *fuse_add(pl_builder *b, const pl_node *node, const coding *y) {
    coding p, q;
    if (!is_dequantized(pl_input(node, 0), NO_AXIS, &p) ||
        !is_dequantized(pl_input(node, 1), NO_AXIS, &q) || !pl_same_shape(b->env, p.codes, q.codes))
        return NULL;
    return pl_emit(
        b, PL_FUSED_DOMAIN ":QuantizedAdd", PL_EDGES(p.codes, q.codes),
        PL_ATTRS(pl_floats_attr("scales", (float[]){p.form.scale, q.form.scale, y->form.scale}, 3),
                 pl_ints_attr("zeros", (int64_t[]){p.form.zero, q.form.zero, y->form.zero}, 3),
                 pl_int_attr("to", y->form.dtype)));
}

static bool is_same_form(const coding *x, const coding *y) {
    return x->form.dtype == y->form.dtype && x->form.scale == y->form.scale &&
           x->form.zero == y->form.zero;
}

/* Emits `node` again, with `first` in place of its input 0. */
static pl_edge *emit_again(pl_builder *b, const pl_node *node, pl_edge *first) {
    return pl_emit(
        b, node->op_type,
        PL_EDGES(first, pl_input(node, 1), pl_input(node, 2), pl_input(node, 3), pl_input(node, 4)),
        pl_attrs_of(node));
}

static bool is_unary(const pl_node *node) {
    for (int i = 1; i < node->input_count; i++)
        if (pl_input(node, i) &&
            (!pl_constant(pl_input(node, i)) || pl_input(node, i)->type.rank != 0))
            return false;
    return node->op->flags & PL_OP_ELEMENTWISE && !*node->domain && node->input_count <= 5;
}

/* The table is the graph's own three operators applied to every byte. `node` may be NULL. */
static pl_edge *emit_lookup(pl_builder *b, const coding *x, const pl_node *node, const coding *y) {
    uint8_t bytes[256];
    for (int i = 0; i < PL_COUNT(bytes); i++)
        bytes[i] = (uint8_t)i;
    pl_edge *table =
        pl_emit_tensor(b, &(pl_tensor){x->form.dtype, 1, bytes, .dims = {256}, .strides = {1}});
    table = pl_emit3(b, "DequantizeLinear", table, x->scale, x->zero);
    if (node) table = emit_again(b, node, table);
    table = pl_emit3(b, "QuantizeLinear", table, y->scale, zero_of(b, y));
    return pl_emit2(b, PL_FUSED_DOMAIN ":Lookup", x->codes, table);
}

static pl_edge *emit_pool(pl_builder *b, const pl_node *node, pl_edge *codes) {
    return pl_emit(b, PL_FUSED_DOMAIN ":QuantizedMaxPool", PL_EDGES(codes), pl_attrs_of(node));
}

static pl_edge *fuse_operator(pl_builder *b, const pl_node *node, const coding *y) {
    if (pl_node_is(node, "Conv")) return fuse_conv(b, node, y);
    if (pl_node_is(node, "Gemm")) return fuse_gemm(b, node, y);
    if (pl_node_is(node, "MatMul")) return fuse_matmul(b, node, y);
    coding x;
    if (node->output_count != 1 || !is_dequantized(pl_input(node, 0), NO_AXIS, &x)) return NULL;
    if (is_unary(node)) return emit_lookup(b, &x, node, y);
    if (pl_node_is(node, "Add")) return fuse_add(b, node, y);
    if (!is_same_form(&x, y)) return NULL;
    if (pl_node_is(node, "MaxPool")) return emit_pool(b, node, x.codes);
    bool only_moves = node->op->moves == PL_INPUT(0);
    return only_moves && !*node->domain ? emit_again(b, node, x.codes) : NULL;
}

static pl_edge *fuse_byte_pool(pl_builder *b, const pl_node *node) {
    return pl_is_8_bit(pl_input(node, 0)->type.dtype) && !pl_output(node, 1)
               ? emit_pool(b, node, pl_input(node, 0))
               : NULL;
}

/* Steps back over a clamp that saturating to `y` would do anyway. */
static pl_edge *skip_clamp(pl_edge *edge, const coding *y) {
    pl_scalar_function clamp;
    if (!pl_sole_user(edge) || !pl_match_activation(edge->producer, &clamp) ||
        clamp.kind != PL_FN_CLAMP)
        return edge;
    float lowest = (float)((y->form.dtype == PLAIT_INT8 ? -128 : 0) - y->form.zero);
    bool is_idle = clamp.alpha / y->form.scale < lowest + 0.49f &&
                   clamp.beta / y->form.scale > lowest + 254.51f;
    return is_idle ? pl_input(edge->producer, 0) : edge;
}

static pl_edge *fuse_quantize(pl_builder *b, const pl_node *node) {
    coding x, y;
    if (!read_coding(node, node->outputs[0], pl_input(node, 0), &y) || !y.is_single) return NULL;
    pl_edge *reals = skip_clamp(pl_input(node, 0), &y);
    if (is_dequantized(reals, NO_AXIS, &x))
        return is_same_form(&x, &y) ? x.codes : emit_lookup(b, &x, NULL, &y);
    return reals->producer && !reals->producer->fault && pl_sole_user(reals)
               ? fuse_operator(b, reals->producer, &y)
               : NULL;
}

/* Dynamic quantisation scales the integer sums with a Mul. */
static pl_edge *fuse_scaling(pl_builder *b, const pl_node *mul) {
    pl_edge *sums = NULL, *weights = NULL, *scale = NULL, *y = mul->outputs[0];
    const pl_pattern *product = PL_ALONE(PL_NODE("MatMulInteger", PL_ANY, PL_VALUE(weights)));
    const pl_pattern *reals = PL_ALONE(PL_NODE("Cast", PL_NAMED(sums, product)));
    if (!pl_matches(y, PL_COMMUTED("Mul", reals, PL_VALUE(scale))) ||
        y->type.dtype != PLAIT_FLOAT32 || weights->type.rank != 2 || sums->type.rank < 2)
        return NULL;
    bool is_single = scale->type.rank <= 1 && pl_type_count(&scale->type) == 1;
    bool is_row = scale->type.rank == 1 &&
                  pl_same_size(b->env, y, scale->type.dims[0], weights->type.dims[1]);
    if (!is_single && !is_row) return NULL;
    const pl_node *node = sums->producer;
    return pl_emit(b, PL_MICROSOFT_DOMAIN ":MatMulIntegerToFloat",
                   PL_EDGES(pl_input(node, 0), weights, pl_scalar_like(b, scale, 1), scale,
                            pl_input(node, 2), pl_input(node, 3)),
                   PL_NO_ATTRS);
}

static void fuse_node(pl_env *env, pl_node *node) {
    if (pl_constant(node->outputs[0])) return; /* Such as a table made here, which is folded. */
    pl_builder b = pl_builder_before(env, node);
    pl_edge *fused = NULL;
    if (pl_node_is(node, "QuantizeLinear")) fused = fuse_quantize(&b, node);
    if (pl_node_is(node, "MaxPool")) fused = fuse_byte_pool(&b, node);
    if (pl_node_is(node, "MatMul")) fused = fuse_matmul(&b, node, NULL);
    if (pl_node_is(node, "Gemm")) fused = fuse_gemm(&b, node, NULL);
    if (pl_node_is(node, "Mul")) fused = fuse_scaling(&b, node);
    if (fused) pl_fuse_replace(env, node->outputs[0], fused);
}

plait_status pl_fuse_quantized(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_node);
}
