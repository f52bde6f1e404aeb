/* MatMulNBits, whose weights are [N, blocks, bytes of a block]. Empty ones stand for zeros,
 * whatever their scales, so that a projection can be left out until an input overrides it. Its
 * lowered form is NBitsLinear, and RoundedNBitsLinear is that with its data rounded to int8. */
#include "ops/quant/nbits.h"

#include "base/convert.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/fused/epilogue.h"
#include "ops/linalg/product.h"
#include "ops/quant/coded.h"
#include "ops/quant/operands.h"

#include <string.h>

typedef struct nbits {
    int64_t k, n, block, blocks, bits;
    const pl_tensor *const *in; /* For packing: contiguous codes, scales and zeros that fit. */
} nbits;

/* False if the attributes are out of range. */
static bool read_nbits(const pl_node *node, nbits *out) {
    *out = (nbits){pl_attr_int(node, "K", 0), pl_attr_int(node, "N", 0),
                   pl_attr_int(node, "block_size", 0), 0, pl_attr_int(node, "bits", 4)};
    if (out->k < 1 || out->k > 1 << 28 || out->n < 1 || out->n > 1 << 28 || out->block < 8 ||
        out->block > 1 << 28 || out->block % 8 != 0 ||
        (out->bits != 2 && out->bits != 4 && out->bits != 8))
        return false;
    out->blocks = pl_ceil_div(out->k, out->block);
    return true;
}

/* The elements that an input needs for each column. */
static int64_t per_column(const nbits *f, int input, plait_dtype dtype) {
    if (input == PL_CODED_CODES) return f->blocks * f->block * f->bits / 8;
    return input == PL_CODED_ZEROS && dtype == PLAIT_UINT8 ? pl_ceil_div(f->blocks * f->bits, 8)
                                                           : f->blocks;
}

static void infer_nbits(pl_infer *c) {
    nbits f;
    if (c->in[PL_CODED_GROUP_INDEX] || pl_attr_int(c->node, "weight_prepacked", 0))
        pl_fail(c->env, PLAIT_UNSUPPORTED, "%s is not supported",
                c->in[PL_CODED_GROUP_INDEX] ? "g_idx" : "weight_prepacked");
    if (!pl_infer_check(
            c, read_nbits(c->node, &f),
            "K and N must be positive, block_size a multiple of 8, and bits 2, 4 or 8") ||
        !pl_infer_check(c, c->in[PL_CODED_CODES]->dtype == PLAIT_UINT8,
                        "the weights must be uint8"))
        return;
    bool has_weights = pl_type_count(c->in[PL_CODED_CODES]) > 0;
    for (int i = PL_CODED_CODES; has_weights && i <= PL_CODED_ZEROS; i++)
        if (c->in[i])
            pl_infer_equal(c, pl_dim_product(c->algebra, c->in[i]->dims, 0, c->in[i]->rank),
                           pl_dim_of(f.n * per_column(&f, i, c->in[i]->dtype)),
                           "an input's element count and its attributes");
    pl_infer_coded_product(c, pl_dim_of(f.k), pl_dim_of(f.n));
}

/* Whether a 16-bit type holds contiguous parameters, which may be absent. Both hold any code. */
static bool holds(const pl_gemm_kernel *kernel, const pl_tensor *x) {
    if (!x || x->dtype == PLAIT_UINT8 || x->dtype == kernel->b_type) return true;
    return x->dtype == PLAIT_FLOAT32 && kernel->holds(x->data, pl_tensor_count(x));
}

/* The scales of a model that was trained in 16 bits are often exact in as many, and as float32 they
 * would be a fifth of all that a decoder's step reads. */
static plait_dtype narrow_type_for(const pl_kernels *kernels, const nbits *f) {
    static const plait_dtype types[] = {PLAIT_BFLOAT16, PLAIT_FLOAT16};
    for (int i = 0; i < PL_COUNT(types); i++) {
        const pl_gemm_kernel *kernel = pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, types[i]);
        if (kernel && holds(kernel, f->in[PL_CODED_SCALES]) && holds(kernel, f->in[PL_CODED_ZEROS]))
            return types[i];
    }
    return 0;
}

/* Codes of 2 bits are held as 4. */
static pl_packed_layout nbits_layout(const pl_kernels *kernels, const nbits *f) {
    pl_packed_layout layout =
        pl_coded_layout(kernels, (int)pl_max(f->bits, 4), f->k, f->n, f->block);
    layout.has_zeros = f->in[PL_CODED_ZEROS] != NULL;
    layout.common_zero = (float)(1 << (f->bits - 1));
    layout.narrow_parameters = narrow_type_for(kernels, f);
    return layout;
}

static const void *column_of(const nbits *f, int input, int64_t index) {
    return pl_element_at(f->in[input], index * per_column(f, input, f->in[input]->dtype));
}

static void read_nbits_column(const void *source, int64_t index, pl_coded_column to) {
    const nbits *f = source;
    const uint8_t *codes = column_of(f, PL_CODED_CODES, index);
    if (f->bits != 2) memcpy(to.codes, codes, (size_t)per_column(f, PL_CODED_CODES, PLAIT_UINT8));
    for (int64_t i = 0; f->bits == 2 && i < f->blocks * f->block; i++)
        pl_set_code(to.codes, i, 4, pl_code_at(codes, i, 2));
    pl_convert(to.scales, PLAIT_FLOAT32, column_of(f, PL_CODED_SCALES, index),
               f->in[PL_CODED_SCALES]->dtype, f->blocks);
    if (!f->in[PL_CODED_ZEROS]) return;
    const uint8_t *zeros = column_of(f, PL_CODED_ZEROS, index);
    if (f->in[PL_CODED_ZEROS]->dtype != PLAIT_UINT8)
        pl_convert(to.zeros, PLAIT_FLOAT32, zeros, f->in[PL_CODED_ZEROS]->dtype, f->blocks);
    else
        for (int64_t i = 0; i < f->blocks; i++)
            to.zeros[i] = (float)pl_code_at(zeros, i, (int)f->bits);
}

static pl_coded_columns columns_of(const pl_kernels *kernels, const nbits *f) {
    return (pl_coded_columns){nbits_layout(kernels, f), read_nbits_column, f};
}

/* False unless the weights are constants that fit the attributes. */
static bool find_constant_nbits(const pl_node *node, nbits *out, const pl_tensor **out_in) {
    if (!read_nbits(node, out)) return false;
    out->in = out_in;
    for (int i = PL_CODED_CODES; i <= PL_CODED_ZEROS; i++) {
        const pl_tensor *given = out_in[i] = pl_constant(pl_input(node, i));
        bool fits = given && pl_tensor_is_contiguous(given) &&
                    pl_tensor_count(given) == out->n * per_column(out, i, given->dtype);
        if (!fits && (i != PL_CODED_ZEROS || pl_input(node, i))) return false;
    }
    return true;
}

static bool has_constant_nbits(const pl_node *node, const pl_device *device) {
    return find_constant_nbits(node, &(nbits){0}, (const pl_tensor * [PL_CODED_ZEROS + 1]){0});
}

static plait_status prepare_nbits(pl_prepare *c) {
    nbits f;
    const pl_tensor *in[PL_CODED_ZEROS + 1] = {0};
    if (!find_constant_nbits(c->node, &f, in)) return PLAIT_OK;
    if (!c->queue) return pl_keep_coded_product(c, (pl_coded_product){pl_prepare_nbits(c, in)});
    pl_coded_columns all = columns_of(c->kernels, &f);
    return pl_keep_coded_product(c, (pl_coded_product){.on_device = pl_send_columns(c, &all)});
}

const pl_packed *pl_prepare_nbits(pl_prepare *c, const pl_tensor *const *in) {
    nbits f;
    if (!read_nbits(c->node, &f)) return NULL;
    f.in = in;
    /* The shapes make no difference, and a tied embedding has its own. */
    pl_tensor flat[PL_CODED_ZEROS + 1];
    const pl_tensor *key[PL_CODED_ZEROS + 1] = {0};
    for (int i = PL_CODED_CODES; i <= PL_CODED_ZEROS && in[i]; i++) {
        flat[i] = (pl_tensor){
            in[i]->dtype,  1, in[i]->data, in[i]->buffer, .dims = {pl_tensor_count(in[i])},
            .strides = {1}};
        key[i] = &flat[i];
    }
    return pl_prepare_columns(c, "MatMulNBits", f.bits, key, columns_of(c->kernels, &f));
}

const pl_packed *pl_pack_nbits(pl_run *c, const pl_tensor *const *in) {
    nbits f;
    if (!read_nbits(c->node, &f)) return NULL;
    f.in = in;
    pl_coded_columns all = columns_of(c->kernels, &f);
    return pl_pack_columns(c->env, &all, pl_run_scratch(c, pl_packed_size(&all.layout), 1));
}

static plait_status give_bias_alone(pl_run *c) {
    const pl_tensor *y = c->out[0];
    pl_tensor bias =
        c->in[PL_CODED_BIAS] ? *c->in[PL_CODED_BIAS] : (pl_tensor){PLAIT_FLOAT32, 0, &(float){0}};
    pl_tensor rows = pl_tensor_broadcast(&bias, y->rank, y->dims);
    pl_tensor_copy(y, &rows);
    return PLAIT_OK;
}

static plait_status run_nbits(pl_run *c) {
    if (pl_tensor_count(c->in[PL_CODED_CODES]) == 0) return give_bias_alone(c);
    if (c->state) return pl_multiply_coded(c, c->state);
    pl_coded_product now = {pl_pack_nbits(c, c->in), pl_epilogue_from_attrs(c->node)};
    return now.weights ? pl_multiply_coded(c, &now) : pl_status(c->env);
}

/* An input as [N, its elements for each column], and all zeros if the weights turn out empty. */
static pl_edge *by_column(pl_builder *b, const pl_node *node, const nbits *f, int input,
                          pl_edge *x) {
    pl_edge *codes = pl_input(node, PL_CODED_CODES);
    if (!x) return NULL;
    int64_t width = per_column(f, input, x->type.dtype);
    if (pl_type_count(&codes->type) <= 0) {
        pl_edge *none = pl_emit_ints(b, PL_INTS(0)), *all = pl_emit_ints(b, PL_INTS(f->n * width));
        pl_edge *is_empty = pl_emit2(b, "Equal", pl_emit1(b, "Size", codes), none);
        pl_edge *end = pl_where(b, is_empty, none, pl_emit_ints(b, PL_INTS(INT64_MAX)));
        pl_edge *kept = pl_slice_between(b, pl_reshape_to(b, x, PL_INTS(-1)), 0, none, end);
        pl_edge *zeros =
            pl_emit2(b, "Expand", pl_scalar_like(b, x, 0), pl_where(b, is_empty, all, none));
        x = pl_concat(b, PL_EDGES(kept, zeros), 0);
    }
    return pl_reshape_to(b, x, PL_INTS(f->n, width));
}

static pl_edge *dequantize_nbits(pl_builder *b, const pl_node *node, pl_edge *scales,
                                 pl_edge *zeros) {
    nbits f;
    if (!read_nbits(node, &f))
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "K, N, block_size or bits is out of range");
    scales = pl_unsqueeze(b, by_column(b, node, &f, PL_CODED_SCALES, scales), PL_INTS(2));
    zeros = by_column(b, node, &f, PL_CODED_ZEROS, zeros);
    if (zeros && zeros->type.dtype == PLAIT_UINT8)
        zeros = pl_unpack_codes(b, zeros, f.bits, pl_emit_ints(b, PL_INTS(f.blocks)));
    zeros = zeros ? pl_cast_like(b, pl_reshape_like(b, zeros, scales), scales)
                  : pl_scalar_like(b, scales, 1 << (f.bits - 1));
    pl_edge *codes = by_column(b, node, &f, PL_CODED_CODES, pl_input(node, PL_CODED_CODES));
    codes = pl_unpack_codes(b, pl_reshape_to(b, codes, PL_INTS(f.n, f.blocks, -1)), f.bits, NULL);
    pl_edge *weights = pl_mul(b, pl_sub(b, pl_cast_like(b, codes, scales), zeros), scales);
    return pl_slice(b, pl_reshape_to(b, weights, PL_INTS(f.n, -1)), 1, 0, f.k);
}

static const pl_coded_format nbits_format = {PL_FUSED_DOMAIN ":MatMulNBitsTransposed",
                                             dequantize_nbits, true};

static const pl_device_form nbits_on_device = {PL_CODED_STORED, PL_F32, has_constant_nbits};

#define NBITS                                                                                      \
    .infer = infer_nbits, .prepare = prepare_nbits, .run = run_nbits, .device = &nbits_on_device,  \
    .computes_in = PL_F32, .flops = pl_product_flops, .traits = &nbits_format

const pl_op pl_quant_nbits_ops[] = {
    {"MatMulNBits", PL_MICROSOFT_DOMAIN, NBITS, .expand = pl_expand_coded_product,
     .axes = &pl_axes_per_row, .vjp = pl_vjp_coded_product,
     .with_epilogue =
         &(const pl_epilogue_form){PL_FUSED_DOMAIN ":NBitsLinear", PL_CODED_BIAS, true}},
    {"MatMulNBitsTransposed", PL_FUSED_DOMAIN, NBITS, .expand = pl_expand_coded_product,
     .axes = &pl_axes_per_row, .variant = PL_CODED_TRANSPOSED},
    {"NBitsLinear", PL_FUSED_DOMAIN, NBITS, .variant = PL_CODED_WITH_EPILOGUE},
    {"RoundedNBitsLinear", PL_FUSED_DOMAIN, NBITS, .variant = PL_CODED_ROUNDED},
    {0},
};
