/* Operators on float data and compressed weights. */
#include "base/convert.h"
#include "base/memory.h"
#include "kernels/compressed.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/linalg/product.h"
#include "ops/quant/operands.h"

#include <string.h>

enum { A, CODES, SCALES, ZEROS, GROUP_INDEX, BIAS };

static plait_status multiply(pl_run *c, const pl_compressed *b) {
    const pl_tensor *y = c->out[0];
    pl_compressed_gemm gemm = {pl_product(y->dims, 0, y->rank - 1), c->in[A]->data,
                               c->in[BIAS] ? c->in[BIAS]->data : NULL, b, y->data};
    float *scratch =
        pl_run_scratch(c, pl_compressed_scratch(c->kernels, c->threads, &gemm), sizeof(float));
    if (scratch) pl_compressed_run(c->kernels, c->threads, &gemm, scratch);
    return pl_status(c->env);
}

static void infer_result(pl_infer *c, pl_dim k, pl_dim n) {
    if (!pl_infer_rank(c, A, 1, PLAIT_MAX_RANK)) return;
    pl_infer_equal(c, c->in[A]->dims[c->in[A]->rank - 1], k, "the inner sizes");
    pl_infer_shape_is(c, BIAS, 1, &n);
    pl_infer_like(c, 0, A);
    c->out[0].dims[c->out[0].rank - 1] = n;
}

/* One column on its way into a compressed matrix, in one allocation that starts at `scales`. */
typedef struct column {
    float *scales, *zeros;
    uint8_t *codes;
} column;

static column allocate_column(pl_env *env, const pl_compressed *b) {
    float *floats = pl_alloc_zeroed(env, (size_t)b->blocks, 2 * sizeof(float) + (size_t)b->block);
    return floats ? (column){floats, floats + b->blocks, (uint8_t *)(floats + 2 * b->blocks)}
                  : (column){0};
}

static int field_of(const uint8_t *packed, int64_t index, int bits) {
    return packed[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

static void set_field(uint8_t *packed, int64_t index, int bits, int code) {
    int shift = (int)(index * bits % 8);
    uint8_t *byte = &packed[index * bits / 8];
    *byte = (uint8_t)((shift ? *byte : 0) | (code & ((1 << bits) - 1)) << shift);
}

/* MatMulNBits: its weights are [N, blocks, bytes of a block]. Empty ones stand for zeros, whatever
 * their scales, so that a projection can be left out until an input overrides it. */

typedef struct nbits {
    int64_t k, n, block, blocks, bits;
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
    if (input == CODES) return f->blocks * f->block * f->bits / 8;
    return input == ZEROS && dtype == PLAIT_UINT8 ? pl_ceil_div(f->blocks * f->bits, 8) : f->blocks;
}

static void infer_nbits(pl_infer *c) {
    nbits f;
    if (c->in[GROUP_INDEX] || pl_attr_int(c->node, "weight_prepacked", 0))
        pl_fail(c->env, PLAIT_UNSUPPORTED, "%s is not supported",
                c->in[GROUP_INDEX] ? "g_idx" : "weight_prepacked");
    if (!pl_infer_check(
            c, read_nbits(c->node, &f),
            "K and N must be positive, block_size a multiple of 8, and bits 2, 4 or 8") ||
        !pl_infer_check(c, c->in[CODES]->dtype == PLAIT_UINT8, "the weights must be uint8"))
        return;
    bool has_weights = pl_type_count(c->in[CODES]) > 0;
    for (int i = CODES; has_weights && i <= ZEROS; i++)
        if (c->in[i])
            pl_infer_equal(c, pl_dim_product(c->algebra, c->in[i]->dims, 0, c->in[i]->rank),
                           pl_dim_of(f.n * per_column(&f, i, c->in[i]->dtype)),
                           "an input's element count and its attributes");
    infer_result(c, pl_dim_of(f.k), pl_dim_of(f.n));
}

/* Codes of 2 bits are held as 4. */
static pl_compressed nbits_matrix(const nbits *f) {
    return (pl_compressed){f->k,     f->n,      (int)pl_max(f->bits, 4),
                           f->block, f->blocks, .common_zero = (float)(1 << (f->bits - 1))};
}

static const void *column_of(const nbits *f, const pl_tensor *const *in, int input, int64_t index) {
    return pl_element_at(in[input], index * per_column(f, input, in[input]->dtype));
}

/* `in` has contiguous codes, scales and zeros of the right sizes. */
static plait_status pack_nbits(pl_env *env, const pl_kernels *kernels, const nbits *f,
                               const pl_tensor *const *in, const pl_compressed *b) {
    column next = allocate_column(env, b);
    for (int64_t j = 0; next.scales && j < f->n; j++) {
        const uint8_t *codes = column_of(f, in, CODES, j),
                      *zeros = in[ZEROS] ? column_of(f, in, ZEROS, j) : NULL;
        pl_convert(next.scales, PLAIT_FLOAT32, column_of(f, in, SCALES, j), in[SCALES]->dtype,
                   f->blocks);
        if (zeros && in[ZEROS]->dtype != PLAIT_UINT8)
            pl_convert(next.zeros, PLAIT_FLOAT32, zeros, in[ZEROS]->dtype, f->blocks);
        for (int64_t i = 0; zeros && in[ZEROS]->dtype == PLAIT_UINT8 && i < f->blocks; i++)
            next.zeros[i] = (float)field_of(zeros, i, (int)f->bits);
        for (int64_t i = 0; f->bits == 2 && i < f->blocks * f->block; i++)
            set_field(next.codes, i, 4, field_of(codes, i, 2));
        pl_compressed_set_column(kernels, b, j, f->bits == 2 ? next.codes : codes, next.scales,
                                 next.zeros);
    }
    pl_free(next.scales);
    return pl_status(env);
}

static pl_compressed *keep_matrix(pl_prepare *c, pl_compressed matrix, bool has_zeros) {
    pl_compressed *kept = pl_arena_copy(c->env, c->arena, &matrix, 1, sizeof matrix);
    void *room = pl_prepare_alloc(c, pl_compressed_size(c->kernels, &matrix, has_zeros), 1);
    if (!kept || !room) return NULL;
    pl_compressed_place(c->kernels, kept, has_zeros, room);
    c->state = kept;
    c->consumed = PL_INPUT(CODES) | PL_INPUT(SCALES) | PL_INPUT(ZEROS);
    return kept;
}

static plait_status prepare_nbits(pl_prepare *c) {
    nbits f;
    const pl_tensor *in[ZEROS + 1] = {0};
    if (!read_nbits(c->node, &f)) return PLAIT_OK;
    for (int i = CODES; i <= ZEROS; i++) {
        in[i] = pl_constant(pl_input(c->node, i));
        bool fits = in[i] && pl_tensor_is_contiguous(in[i]) &&
                    pl_tensor_count(in[i]) == f.n * per_column(&f, i, in[i]->dtype);
        if (!fits && (i != ZEROS || pl_input(c->node, i))) return PLAIT_OK;
    }
    const pl_compressed *b = keep_matrix(c, nbits_matrix(&f), in[ZEROS]);
    return b ? pack_nbits(c->env, c->kernels, &f, in, b) : pl_status(c->env);
}

static plait_status give_bias_alone(pl_run *c) {
    const pl_tensor *y = c->out[0];
    pl_tensor bias = c->in[BIAS] ? *c->in[BIAS] : (pl_tensor){PLAIT_FLOAT32, 0, &(float){0}};
    pl_tensor rows = pl_tensor_broadcast(&bias, y->rank, y->dims);
    pl_tensor_copy(y, &rows);
    return PLAIT_OK;
}

static plait_status run_nbits(pl_run *c) {
    nbits f;
    if (pl_tensor_count(c->in[CODES]) == 0) return give_bias_alone(c);
    if (c->state || !read_nbits(c->node, &f)) return multiply(c, c->state);
    pl_compressed b = nbits_matrix(&f);
    size_t size = pl_compressed_size(c->kernels, &b, c->in[ZEROS]);
    void *room = pl_run_scratch(c, size, 1);
    if (!room) return pl_status(c->env);
    pl_compressed_place(c->kernels, &b, c->in[ZEROS], memset(room, 0, size));
    PL_TRY(pack_nbits(c->env, c->kernels, &f, c->in, &b));
    return multiply(c, &b);
}

/* An input as [N, its elements for each column], and all zeros if the weights turn out empty. */
static pl_edge *by_column(pl_builder *b, const pl_node *node, const nbits *f, int input) {
    pl_edge *x = pl_input(node, input), *codes = pl_input(node, CODES);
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

static void expand_nbits(pl_builder *b, const pl_node *node, pl_edge **out) {
    nbits f;
    if (!read_nbits(node, &f)) return;
    pl_edge *scales = pl_unsqueeze(b, by_column(b, node, &f, SCALES), PL_INTS(2)),
            *zeros = by_column(b, node, &f, ZEROS);
    if (zeros && zeros->type.dtype == PLAIT_UINT8)
        zeros = pl_unpack_codes(b, zeros, f.bits, pl_emit_ints(b, PL_INTS(f.blocks)));
    zeros = zeros ? pl_cast_like(b, pl_reshape_like(b, zeros, scales), scales)
                  : pl_scalar_like(b, scales, 1 << (f.bits - 1));
    pl_edge *codes = pl_unpack_codes(
        b, pl_reshape_to(b, by_column(b, node, &f, CODES), PL_INTS(f.n, f.blocks, -1)), f.bits,
        NULL);
    pl_edge *weights = pl_mul(b, pl_sub(b, pl_cast_like(b, codes, scales), zeros), scales);
    weights = pl_slice(b, pl_reshape_to(b, weights, PL_INTS(f.n, -1)), 1, 0, f.k);
    out[0] = pl_matmul(b, pl_input(node, A), pl_swap_last_axes(b, weights));
    if (pl_input(node, BIAS)) out[0] = pl_add(b, out[0], pl_input(node, BIAS));
}

/* CompressedMatMul: A times constant [K, N] weights, plus a bias. The weights are
 * integers of 4 or 8 bits with constant scales and optional zeros that broadcast to [blocks, N]. */

static void infer_compressed(pl_infer *c) {
    infer_result(c, c->in[CODES]->dims[0], c->in[CODES]->dims[1]);
}

static void read_parameters(const pl_tensor *tensor, const pl_compressed *b, int64_t index,
                            float *to, float offset) {
    pl_tensor all =
        tensor ? pl_tensor_broadcast(tensor, 2, (int64_t[]){b->blocks, b->n}) : (pl_tensor){0};
    for (int64_t i = 0; i < b->blocks; i++)
        to[i] = offset + (tensor ? (float)pl_tensor_float(&all, i * b->n + index) : 0);
}

static plait_status prepare_compressed(pl_prepare *c) {
    const pl_tensor *weights = pl_constant(pl_input(c->node, CODES)),
                    *zeros = pl_constant(pl_input(c->node, ZEROS));
    if (!weights) return pl_fail(c->env, PLAIT_UNSUPPORTED, "its weights are not constant");
    int bits = pl_dtype_bits(weights->dtype),
        offset = pl_dtype_in(weights->dtype, PL_SIGNED) ? 1 << (bits - 1) : 0;
    int64_t k = weights->dims[0], block = pl_attr_int(c->node, "block_size", 0);
    if (block == 0) block = pl_round_up(k, 8);
    const pl_compressed *b =
        keep_matrix(c,
                    (pl_compressed){k, weights->dims[1], bits, block, pl_ceil_div(k, block),
                                    .common_zero = (float)offset},
                    zeros);
    if (!b) return pl_status(c->env);

    column next = allocate_column(c->env, b);
    for (int64_t j = 0; next.scales && j < b->n; j++) {
        const uint8_t *codes = (const uint8_t *)weights->data + j * weights->strides[1];
        for (int64_t i = 0; i < k; i++)
            set_field(next.codes, i, bits, codes[i * weights->strides[0]] ^ offset);
        read_parameters(pl_constant(pl_input(c->node, SCALES)), b, j, next.scales, 0);
        read_parameters(zeros, b, j, next.zeros, (float)offset);
        pl_compressed_set_column(c->kernels, b, j, next.codes, next.scales, next.zeros);
    }
    pl_free(next.scales);
    return pl_status(c->env);
}

static plait_status run_compressed(pl_run *c) {
    return multiply(c, c->state);
}

const pl_op pl_quant_weights_ops[] = {
    {"MatMulNBits", PL_MICROSOFT_DOMAIN, .expand = expand_nbits, .infer = infer_nbits,
     .prepare = prepare_nbits, .run = run_nbits, .computes_in = PL_F32, .flops = pl_product_flops,
     .axes = &pl_axes_per_row},
    {"CompressedMatMul", PL_FUSED_DOMAIN, .infer = infer_compressed, .prepare = prepare_compressed,
     .run = run_compressed, .computes_in = PL_F32, .no_gradient = "only the optimiser makes it"},
    {0},
};
