/* Products and convolutions on integers. */
#include "passes/lower/quantized/parts.h"

#include "ops/nn/window.h"
#include "passes/lower/layout.h"
#include "passes/pattern.h"

#include <float.h>
#include <math.h>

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
static pl_edge *integer_bias(pl_edge *bias, const pl_coding *x, const pl_coding *w) {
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

/* Convolutions */

/* Emits an Int8Conv on the channels-first image in[PL_INT8_X]. Its result is channels-last. */
static pl_edge *emit_conv(pl_builder *b, pl_edge **in, pl_attrs attrs) {
    in[PL_INT8_X] = pl_channels_last(b, in[PL_INT8_X]);
    return pl_emit(b, PL_FUSED_DOMAIN ":Int8Conv", (pl_edges){in, PL_INT8_INPUTS}, attrs);
}

/* Reads the operands of a Conv or a ConvTranspose, whose filters lie along `axis`. */
static bool read_conv(pl_builder *b, const pl_node *node, int axis, const pl_coding *y,
                      pl_edge **in) {
    pl_coding x, w;
    if (!pl_is_dequantized(pl_input(node, 0), PL_NO_AXIS, &x) || !pl_is_byte_image(x.codes) ||
        !pl_is_dequantized(pl_input(node, 1), axis, &w) || w.codes->type.rank != x.codes->type.rank)
        return false;
    const pl_type *filters = &w.codes->type;
    if (may_overflow(pl_dim_mul(&b->algebra, filters->dims[!axis],
                                pl_dim_product(&b->algebra, filters->dims, 2, filters->rank))))
        return false;
    in[PL_INT8_X] = x.codes;
    in[PL_INT8_X_SCALE] = x.scale;
    in[PL_INT8_X_ZERO] = x.zero;
    in[PL_INT8_W] = w.codes;
    in[PL_INT8_W_SCALE] = w.scale;
    in[PL_INT8_W_ZERO] = w.zero;
    in[PL_INT8_INTEGER_BIAS] = y ? integer_bias(pl_input(node, 2), &x, &w) : NULL;
    in[PL_INT8_FLOAT_BIAS] = in[PL_INT8_INTEGER_BIAS] ? NULL : pl_input(node, 2);
    in[PL_INT8_Y_SCALE] = y ? y->scale : NULL;
    in[PL_INT8_Y_ZERO] = y ? pl_zero_of(b, y) : NULL;
    return true;
}

static pl_edge *fuse_conv(pl_builder *b, const pl_node *node, const pl_coding *y) {
    pl_edge *in[PL_INT8_INPUTS] = {NULL};
    return read_conv(b, node, 0, y, in) ? pl_channels_first(b, emit_conv(b, in, pl_attrs_of(node)))
                                        : NULL;
}

/* Whether the windows of a ConvTranspose on two axes tile its result. */
static bool tiles_result(const pl_node *node) {
    const pl_type *w = &pl_input(node, 1)->type;
    bool tiles = w->rank == 4 && pl_type_count(w) > 0 && pl_attr_int(node, "group", 1) == 1 &&
                 !pl_window_pads_itself(node);
    for (int i = 0; tiles && i < 4; i++)
        tiles = pl_window_attr(node, "strides", i % 2, 1) == w->dims[2 + i % 2].n &&
                pl_window_attr(node, "dilations", i, 1) == 1 &&
                pl_window_attr(node, "pads", i, 0) == 0 &&
                pl_window_attr(node, "output_padding", i, 0) == 0;
    return tiles;
}

/* Such a one is a pointwise convolution with filters for each tap, whose results are then moved to
 * their pixels. */
static pl_edge *fuse_transposed(pl_builder *b, const pl_node *node, const pl_coding *y) {
    static const int by_filter[] = {PL_INT8_W_SCALE, PL_INT8_W_ZERO, PL_INT8_FLOAT_BIAS,
                                    PL_INT8_INTEGER_BIAS};
    pl_edge *in[PL_INT8_INPUTS] = {NULL};
    if (!tiles_result(node) || !read_conv(b, node, 1, y, in)) return NULL;
    const pl_dim *dims = in[PL_INT8_W]->type.dims;
    int64_t channels = dims[0].n, filters = dims[1].n, height = dims[2].n, width = dims[3].n;
    in[PL_INT8_W] = pl_reshape_to(b, pl_transpose(b, in[PL_INT8_W], PL_INTS(2, 3, 1, 0)),
                                  PL_INTS(-1, channels, 1, 1));
    for (int i = 0; i < PL_COUNT(by_filter); i++) {
        pl_edge **vector = &in[by_filter[i]];
        bool is_bias = by_filter[i] >= PL_INT8_FLOAT_BIAS;
        if (*vector && (is_bias || pl_type_count(&(*vector)->type) != 1))
            *vector = pl_emit2(b, "Tile", *vector, pl_emit_ints(b, PL_INTS(height * width)));
    }
    pl_edge *taps = emit_conv(b, in, PL_NO_ATTRS);
    pl_edge *sizes =
        pl_mul(b, pl_sizes_of(b, taps, 0, 3), pl_emit_ints(b, PL_INTS(1, height, width)));
    pl_edge *lines = pl_exchange_axes(
        b, pl_reshape_to(b, taps, PL_INTS(0, 0, 0, height, width * filters)), 2, 3);
    pl_edge *shape = pl_concat(b, PL_EDGES(sizes, pl_emit_ints(b, PL_INTS(filters))), 0);
    return pl_channels_first(b, pl_reshape(b, lines, shape));
}

/* `scales` are those of the image and of the weights, or NULL for a result of sums. */
static pl_edge *emit_integer_conv(pl_builder *b, const pl_node *node, pl_edge *const scales[2]) {
    if (!pl_is_byte_image(pl_input(node, 0))) return NULL;
    pl_edge *in[PL_INT8_INPUTS] = {pl_input(node, 0), pl_input(node, 1), scales[0],
                                   scales[1],         pl_input(node, 2), pl_input(node, 3)};
    return pl_channels_first(b, emit_conv(b, in, pl_attrs_of(node)));
}

static pl_edge *emit_linear_conv(pl_builder *b, const pl_node *node) {
    static const int places[] = {PL_INT8_X,       PL_INT8_X_SCALE, PL_INT8_X_ZERO,
                                 PL_INT8_W,       PL_INT8_W_SCALE, PL_INT8_W_ZERO,
                                 PL_INT8_Y_SCALE, PL_INT8_Y_ZERO,  PL_INT8_INTEGER_BIAS};
    if (!pl_is_byte_image(pl_input(node, 0))) return NULL;
    pl_edge *in[PL_INT8_INPUTS] = {NULL};
    for (int i = 0; i < PL_COUNT(places); i++)
        in[places[i]] = pl_input(node, i);
    return pl_channels_first(b, emit_conv(b, in, pl_attrs_of(node)));
}

/* Matrices */

static pl_edge *fuse_gemm(pl_builder *b, const pl_node *node, const pl_coding *y) {
    pl_coding x, w;
    if (!pl_is_dequantized(pl_input(node, 0), PL_NO_AXIS, &x) ||
        !pl_is_dequantized(pl_input(node, 1), !pl_attr_int(node, "transB", 0), &w) ||
        pl_attr_float(node, "alpha", 1) != 1 || pl_attr_float(node, "beta", 1) != 1)
        return NULL;
    pl_dim depth = w.codes->type.dims[pl_attr_int(node, "transB", 0) != 0];
    pl_edge *bias = integer_bias(pl_input(node, 2), &x, &w);
    pl_edge *addend = bias ? NULL : pl_input(node, 2);
    if ((addend && y) || may_overflow(depth)) return NULL;
    pl_edge *product =
        pl_emit(b, PL_MICROSOFT_DOMAIN ":QGemm",
                PL_EDGES(x.codes, x.scale, pl_zero_of(b, &x), w.codes, w.scale, pl_zero_of(b, &w),
                         bias, y ? y->scale : NULL, y ? pl_zero_of(b, y) : NULL),
                PL_ATTRS(pl_attr_of(node, "transA"), pl_attr_of(node, "transB")));
    return addend ? pl_add(b, product, addend) : product;
}

static pl_edge *fuse_matmul(pl_builder *b, const pl_node *node, const pl_coding *y) {
    pl_coding x, w;
    if (!pl_is_dequantized(pl_input(node, 0), PL_NO_AXIS, &x) ||
        !pl_is_dequantized(pl_input(node, 1), pl_input(node, 1)->type.rank == 2 ? 1 : PL_NO_AXIS,
                           &w) ||
        may_overflow(x.codes->type.dims[x.codes->type.rank - 1]))
        return NULL;
    if (!y)
        return pl_emit(b, PL_MICROSOFT_DOMAIN ":MatMulIntegerToFloat",
                       PL_EDGES(x.codes, w.codes, x.scale, w.scale, x.zero, w.zero), PL_NO_ATTRS);
    return pl_emit(b, "QLinearMatMul",
                   PL_EDGES(x.codes, x.scale, pl_zero_of(b, &x), w.codes, w.scale,
                            pl_zero_of(b, &w), y->scale, pl_zero_of(b, y)),
                   PL_NO_ATTRS);
}

pl_edge *pl_fuse_quantized_product(pl_builder *b, const pl_node *node, const pl_coding *y) {
    if (pl_node_is(node, "Conv")) return fuse_conv(b, node, y);
    if (pl_node_is(node, "ConvTranspose")) return fuse_transposed(b, node, y);
    if (pl_node_is(node, "Gemm")) return fuse_gemm(b, node, y);
    return pl_node_is(node, "MatMul") ? fuse_matmul(b, node, y) : NULL;
}

/* Dynamic quantisation scales the integer sums with a Mul. */

static bool is_single(const pl_edge *scale) {
    return scale->type.rank <= 1 && pl_type_count(&scale->type) == 1;
}

/* Takes a scale apart into those of A and of B, if it is written as their product. */
static void factorise(pl_builder *b, pl_edge *scale, pl_edge *out_scales[2]) {
    out_scales[0] = out_scales[1] = NULL;
    if (pl_matches(scale, PL_COMMUTED("Mul", PL_NAMED(out_scales[0], PL_THAT(is_single)),
                                      PL_VALUE(out_scales[1]))))
        return;
    out_scales[0] = pl_scalar_like(b, scale, 1);
    out_scales[1] = scale;
}

static pl_edge *fuse_scaling(pl_builder *b, const pl_node *mul) {
    pl_edge *sums = NULL, *scale = NULL, *y = mul->outputs[0], *scales[2];
    const pl_pattern *product =
        PL_ALONE(PL_EITHER(PL_NODE("MatMulInteger", PL_ANY), PL_NODE("ConvInteger", PL_ANY)));
    const pl_pattern *reals = PL_ALONE(PL_NODE("Cast", PL_NAMED(sums, product)));
    if (!pl_matches(y, PL_COMMUTED("Mul", reals, PL_VALUE(scale))) ||
        y->type.dtype != PLAIT_FLOAT32 || sums->type.rank < 2)
        return NULL;
    const pl_node *node = sums->producer;
    pl_edge *weights = pl_input(node, 1);
    bool is_conv = pl_node_is(node, "ConvInteger");
    if (!is_conv && weights->type.rank != 2) return NULL;
    bool is_row = !is_conv && scale->type.rank == 1 &&
                  pl_same_size(b->env, y, scale->type.dims[0], weights->type.dims[1]);
    if (!is_single(scale) && !is_row) return NULL;
    factorise(b, scale, scales);
    if (is_conv) return emit_integer_conv(b, node, scales);
    return pl_emit(b, PL_MICROSOFT_DOMAIN ":MatMulIntegerToFloat",
                   PL_EDGES(pl_input(node, 0), weights, scales[0], scales[1], pl_input(node, 2),
                            pl_input(node, 3)),
                   PL_NO_ATTRS);
}

pl_edge *pl_fuse_integer_product(pl_builder *b, const pl_node *node) {
    if (pl_node_is(node, "QLinearConv")) return emit_linear_conv(b, node);
    if (pl_node_is(node, "ConvInteger")) return emit_integer_conv(b, node, (pl_edge *[2]){NULL});
    return pl_node_is(node, "Mul") ? fuse_scaling(b, node) : NULL;
}
