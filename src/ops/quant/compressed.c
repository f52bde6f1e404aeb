/* CompressedMatMul: A times constant [K, N] weights, plus a bias. The weights are
 * integers of 4 or 8 bits with constant scales and optional zeros that broadcast to [blocks, N]. */
#include "ops/core/axes.h"
#include "ops/linalg/product.h"
#include "ops/quant/coded.h"

static void infer_compressed(pl_infer *c) {
    pl_infer_coded_product(c, c->in[PL_CODED_CODES]->dims[0], c->in[PL_CODED_CODES]->dims[1]);
}

typedef struct dequantizing {
    const pl_tensor *codes, *scales, *zeros;
    int64_t blocks;
    int bits, offset; /* Adding the offset makes signed codes and zeros unsigned. */
} dequantizing;

static void read_parameters(const dequantizing *d, const pl_tensor *tensor, int64_t index,
                            float *to, int offset) {
    int64_t n = d->codes->dims[1];
    pl_tensor all = pl_tensor_broadcast(tensor, 2, (int64_t[]){d->blocks, n});
    for (int64_t i = 0; i < d->blocks; i++)
        to[i] = (float)offset + (float)pl_tensor_float(&all, i * n + index);
}

static void read_compressed_column(const void *source, int64_t index, pl_coded_column to) {
    const dequantizing *d = source;
    const uint8_t *codes = (const uint8_t *)d->codes->data + index * d->codes->strides[1];
    for (int64_t i = 0, k = d->codes->dims[0], step = d->codes->strides[0]; i < k; i++)
        pl_set_code(to.codes, i, d->bits, codes[i * step] ^ d->offset);
    read_parameters(d, d->scales, index, to.scales, 0);
    if (d->zeros) read_parameters(d, d->zeros, index, to.zeros, d->offset);
}

static plait_status prepare_compressed(pl_prepare *c) {
    dequantizing d = {pl_constant(pl_input(c->node, PL_CODED_CODES)),
                      pl_constant(pl_input(c->node, PL_CODED_SCALES)),
                      pl_constant(pl_input(c->node, PL_CODED_ZEROS))};
    if (!d.codes || !d.scales || (!d.zeros && pl_input(c->node, PL_CODED_ZEROS)))
        return pl_fail(c->env, PLAIT_UNSUPPORTED, "its weights are not constant");
    int64_t k = d.codes->dims[0], block = pl_attr_int(c->node, "block_size", 0);
    if (block == 0) block = pl_round_up(k, 8);
    d.blocks = pl_ceil_div(k, block);
    d.bits = pl_dtype_bits(d.codes->dtype);
    d.offset = pl_dtype_in(d.codes->dtype, PL_SIGNED) ? 1 << (d.bits - 1) : 0;
    pl_packed_layout layout = pl_coded_layout(c->kernels, d.bits, k, d.codes->dims[1], block);
    layout.has_zeros = d.zeros != NULL;
    layout.common_zero = (float)d.offset;
    const pl_tensor *in[] = {[PL_CODED_CODES] = d.codes, d.scales, d.zeros};
    pl_coded_columns all = {layout, read_compressed_column, &d};
    if (c->queue)
        return pl_keep_coded_product(c, (pl_coded_product){.on_device = pl_send_columns(c, &all)});
    return pl_keep_coded_product(
        c, (pl_coded_product){pl_prepare_columns(c, "CompressedMatMul", d.bits, in, all)});
}

static plait_status run_compressed(pl_run *c) {
    return pl_multiply_coded(c, c->state);
}

static pl_edge *dequantize_compressed(pl_builder *b, const pl_node *node, pl_edge *scales,
                                      pl_edge *zeros) {
    int64_t block = pl_attr_int(node, "block_size", 0);
    pl_edge *weights =
        pl_emit(b, "DequantizeLinear", PL_EDGES(pl_input(node, PL_CODED_CODES), scales, zeros),
                PL_ATTRS(pl_int_attr("axis", block == 0), pl_int_attr("block_size", block)));
    return pl_cast_like(b, weights, pl_input(node, PL_CODED_DATA));
}

static const pl_coded_format compressed_format = {PL_FUSED_DOMAIN ":CompressedMatMulTransposed",
                                                  dequantize_compressed, false};

static const pl_device_form compressed_on_device = {PL_CODED_STORED, PL_F32};

#define COMPRESSED                                                                                 \
    .infer = infer_compressed, .prepare = prepare_compressed, .run = run_compressed,               \
    .device = &compressed_on_device, .computes_in = PL_F32, .flops = pl_product_flops,             \
    .traits = &compressed_format

const pl_op pl_quant_compressed_ops[] = {
    {"CompressedMatMul", PL_FUSED_DOMAIN, COMPRESSED, .expand = pl_expand_coded_product,
     .axes = &pl_axes_per_row, .vjp = pl_vjp_coded_product,
     .with_epilogue =
         &(const pl_epilogue_form){PL_FUSED_DOMAIN ":CompressedLinear", PL_CODED_BIAS}},
    {"CompressedMatMulTransposed", PL_FUSED_DOMAIN, COMPRESSED, .expand = pl_expand_coded_product,
     .axes = &pl_axes_per_row, .variant = PL_CODED_TRANSPOSED},
    {"CompressedLinear", PL_FUSED_DOMAIN, COMPRESSED, .variant = PL_CODED_WITH_EPILOGUE},
    {0},
};
