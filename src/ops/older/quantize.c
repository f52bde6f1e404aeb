/* Older forms of QuantizeLinear and DequantizeLinear. Where an opset lacks a granularity or a type,
 * the arithmetic is written out, and stored codes stay integers. */
#include "ops/core/formula.h"
#include "ops/core/run.h"
#include "ops/older/forms.h"

#include <math.h>

enum { X, SCALE, ZERO };

enum { BYTES = 1 << PLAIT_INT8 | 1 << PLAIT_UINT8 };

static bool quantizes(const pl_node *node) {
    return !(node->op->flags & PL_OP_DEQUANTIZES);
}

static plait_dtype code_type(const pl_node *node) {
    return (quantizes(node) ? node->outputs[0] : pl_input(node, X))->type.dtype;
}

static bool is_per_tensor(const pl_node *node) {
    const pl_type *scale = &pl_input(node, SCALE)->type;
    return pl_type_count(scale) == 1 && scale->rank <= 1;
}

/* What each opset added. Codes that are floats have no formula here, and are refused. */

static bool has_two_bits(const pl_node *node) {
    return pl_dtype_is_integer(code_type(node)) && pl_dtype_bits(code_type(node)) == 2;
}

static bool mixes_precisions(const pl_node *node) {
    const pl_edge *reals = quantizes(node) ? pl_input(node, X) : node->outputs[0];
    plait_dtype scale = pl_input(node, SCALE)->type.dtype;
    int64_t precision = pl_attr_int(node, "precision", 0);
    return pl_dtype_is_integer(code_type(node)) && reals->type.dtype &&
           (reals->type.dtype != scale || (precision && precision != scale));
}

static bool has_blocks_or_new_width(const pl_node *node) {
    return pl_dtype_is_integer(code_type(node)) &&
           (pl_attr_int(node, "block_size", 0) || !pl_dtype_in(code_type(node), BYTES | PL_I32));
}

static bool has_half_scale(const pl_node *node) {
    return pl_dtype_is_integer(code_type(node)) &&
           pl_input(node, SCALE)->type.dtype != PLAIT_FLOAT32;
}

static bool is_per_axis(const pl_node *node) {
    return pl_dtype_is_integer(code_type(node)) && !is_per_tensor(node);
}

/* Formulas */

/* Codes narrower than a byte pass through one, so that folding stores them as such. */
static pl_edge *as_float(pl_builder *b, pl_edge *x) {
    if (pl_dtype_is_integer(x->type.dtype) && pl_dtype_bits(x->type.dtype) < 8)
        x = pl_cast(b, x, PLAIT_INT8);
    return pl_cast(b, x, PLAIT_FLOAT32);
}

/* The node's data, as float32 in a shape against which its parameters broadcast. Blocks get an axis
 * of their own, since repeating their scales instead would make constants as large as the data. */
typedef struct layout {
    pl_edge *data;
    int axis, rank;
    int64_t block;  /* 0 unless there are blocks. */
    pl_edge *whole; /* The size of the axis, once the last block is filled up. */
    bool is_ragged; /* Whether that may be more than it was. */
} layout;

static pl_edge *pad_end(pl_builder *b, const layout *l, pl_edge *amount) {
    int64_t at_end[2 * PLAIT_MAX_RANK] = {0};
    at_end[l->rank + l->axis] = 1;
    pl_edge *places = pl_emit_ints(b, (pl_ints){at_end, 2 * (int64_t)l->rank});
    return pl_emit2(b, "Pad", l->data, pl_mul(b, places, amount));
}

static layout lay_out(pl_builder *b, const pl_node *node) {
    pl_edge *x = pl_input(node, X);
    layout l = {as_float(b, x)};
    if (is_per_tensor(node)) return l;
    l.rank = pl_rank_of(b, x);
    if (pl_failed(b->env)) return l;
    l.axis = pl_axis(pl_attr_int(node, "axis", 1), l.rank);
    l.block = pl_attr_int(node, "block_size", 0);
    if (l.block == 0) return l;
    pl_edge *count = pl_size_of(b, pl_input(node, SCALE), l.axis);
    pl_edge *block = pl_emit_ints(b, PL_INTS(l.block));
    l.whole = pl_mul(b, count, block);
    l.is_ragged = x->type.dims[l.axis].expr || x->type.dims[l.axis].n % l.block != 0;
    if (l.is_ragged) l.data = pad_end(b, &l, pl_sub(b, l.whole, pl_size_of(b, x, l.axis)));
    pl_edge *split = pl_concat(b, PL_EDGES(count, block), 0);
    l.data = pl_reshape(b, l.data, pl_shape_with(b, x, l.axis, split));
    return l;
}

static pl_edge *parameter(pl_builder *b, const pl_node *node, const layout *l, int input) {
    pl_edge *given = as_float(b, pl_input(node, input));
    if (is_per_tensor(node)) return pl_as_scalar(b, given);
    return l->block ? pl_unsqueeze(b, given, PL_INTS(l->axis + 1))
                    : pl_as_axis(b, given, l->axis, l->rank);
}

/* A result in that layout, in the shape and type of the node's output. */
static pl_edge *finish(pl_builder *b, const pl_node *node, const layout *l, pl_edge *y) {
    pl_edge *x = pl_input(node, X);
    if (l->block) y = pl_reshape(b, y, pl_shape_with(b, x, l->axis, l->whole));
    if (l->is_ragged)
        y = pl_slice_between(b, y, l->axis, pl_emit_ints(b, PL_INTS(0)), pl_size_of(b, x, l->axis));
    return pl_cast_like(b, y, node->outputs[0]);
}

static void write_dequantize(pl_builder *b, const pl_node *node, pl_edge **out) {
    layout l = lay_out(b, node);
    pl_edge *x = pl_input(node, ZERO) ? pl_sub(b, l.data, parameter(b, node, &l, ZERO)) : l.data;
    out[0] = finish(b, node, &l, pl_mul(b, x, parameter(b, node, &l, SCALE)));
}

static void write_quantize(pl_builder *b, const pl_node *node, pl_edge **out) {
    plait_dtype codes = code_type(node);
    int64_t precision = pl_attr_int(node, "precision", 0);
    if (precision == 0) precision = pl_input(node, SCALE)->type.dtype;
    layout l = lay_out(b, node);
    pl_edge *ratio = pl_div(b, l.data, parameter(b, node, &l, SCALE));
    if (precision == PLAIT_FLOAT16 || precision == PLAIT_BFLOAT16)
        ratio = as_float(b, pl_cast(b, ratio, (plait_dtype)precision));
    pl_edge *y = pl_emit1(b, "Round", ratio);
    if (pl_input(node, ZERO)) y = pl_add(b, y, parameter(b, node, &l, ZERO));
    double count = exp2(pl_dtype_bits(codes)), low = pl_dtype_in(codes, PL_SIGNED) ? -count / 2 : 0;
    pl_edge *least = pl_scalar_like(b, y, low), *most = pl_scalar_like(b, y, low + count - 1);
    out[0] = finish(b, node, &l, pl_emit3(b, "Clip", y, least, most));
}

/* Attributes that, by now, say nothing more than the inputs do */

static void forget_precision(pl_builder *b, pl_node *node) {
    if (pl_attr_int(node, "precision", 0) == pl_input(node, SCALE)->type.dtype)
        pl_node_remove_attr(node, "precision");
}

static void forget_output_type(pl_builder *b, pl_node *node) {
    if (node->outputs[0]->type.dtype == pl_input(node, SCALE)->type.dtype)
        pl_node_remove_attr(node, "output_dtype");
}

static bool has_type_without_zero(const pl_node *node) {
    return pl_attr_int(node, "output_dtype", 0) && !pl_input(node, ZERO);
}

static void add_zero_point(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *scale = pl_input(node, SCALE);
    pl_edge *zero = pl_cast(b, pl_full_like(b, scale, 0), code_type(node));
    out[0] = pl_emit(b, node->op_type, PL_EDGES(pl_input(node, X), scale, zero), pl_attrs_of(node));
}

static void forget_code_type(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, "output_dtype");
}

static void forget_saturation(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, "saturate");
}

static void forget_axis(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, "axis");
}

const pl_older_form pl_older_quantize[] = {
    {25, has_two_bits, write_quantize},
    {23, mixes_precisions, write_quantize},
    {23, .respell = forget_precision},
    {21, has_blocks_or_new_width, write_quantize},
    {21, has_type_without_zero, add_zero_point},
    {21, .respell = forget_code_type},
    {19, has_half_scale, write_quantize},
    {19, .respell = forget_saturation},
    {13, is_per_axis, write_quantize},
    {13, is_per_tensor, .respell = forget_axis},
    {0},
};

const pl_older_form pl_older_dequantize[] = {
    {25, has_two_bits, write_dequantize},        {23, mixes_precisions, write_dequantize},
    {23, .respell = forget_output_type},         {21, has_blocks_or_new_width, write_dequantize},
    {19, has_half_scale, write_dequantize},      {13, is_per_axis, write_dequantize},
    {13, is_per_tensor, .respell = forget_axis}, {0},
};
