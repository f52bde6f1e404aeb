/* MatMul and Gemm. They read their operands in any layout, so a Transpose ahead of them is free. */
#include "ops/core/axes.h"
#include "ops/core/vjp.h"
#include "ops/linalg/product.h"
#include "ops/on_device/forms.h"

/* MatMul */

static plait_status prepare_matmul(pl_prepare *c) {
    pl_prepare_product(c, false);
    return pl_status(c->env);
}

static plait_status run_matmul(pl_run *c) {
    return pl_multiply(c, c->in[0], c->in[1], c->state, c->out[0]);
}

/* All the rows of a stack of matrices, as one matrix. */
static pl_edge *all_rows(pl_builder *b, pl_edge *x) {
    int rank = pl_rank_of(b, x);
    if (rank == 2) return x;
    return pl_emit(b, "Flatten", PL_EDGES(x), PL_ATTRS(pl_int_attr("axis", rank - 1)));
}

static void vjp_matmul(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0], *w = c->in[1], *grad = c->out_grad[0];
    bool x_is_vector = pl_rank_of(b, x) == 1, w_is_vector = pl_rank_of(b, w) == 1;
    if (w_is_vector) {
        w = pl_unsqueeze(b, w, PL_INTS(-1));
        grad = pl_unsqueeze(b, grad, PL_INTS(-1));
    }
    if (x_is_vector) {
        x = pl_unsqueeze(b, x, PL_INTS(0));
        grad = pl_unsqueeze(b, grad, PL_INTS(-2));
    }
    if (c->wanted[0]) {
        pl_edge *dx = pl_unbroadcast(b, pl_matmul(b, grad, pl_swap_last_axes(b, w)), x);
        c->in_grad[0] = x_is_vector ? pl_squeeze(b, dx, PL_INTS(0)) : dx;
    }
    if (!c->wanted[1]) return;
    /* One product sums over the whole stack, in place of a gradient for each matrix of it. */
    if (pl_rank_of(b, w) == 2) {
        x = all_rows(b, x);
        grad = all_rows(b, grad);
    }
    pl_edge *dw = pl_unbroadcast(b, pl_matmul(b, pl_swap_last_axes(b, x), grad), w);
    c->in_grad[1] = w_is_vector ? pl_squeeze(b, dw, PL_INTS(1)) : dw;
}

/* Gemm */

static bool is_transposed(const pl_node *node, int input) {
    return pl_attr_int(node, input == 0 ? "transA" : "transB", 0) != 0;
}

static pl_edge *emit_gemm(pl_builder *b, pl_edges in, bool trans_a, bool trans_b, float alpha,
                          float beta) {
    return pl_emit(b, "Gemm", in,
                   PL_ATTRS(pl_int_attr("transA", trans_a), pl_int_attr("transB", trans_b),
                            pl_float_attr("alpha", alpha), pl_float_attr("beta", beta)));
}

/* Drops the `broadcast` attribute. */
static void upgrade_gemm(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = emit_gemm(b, PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)),
                       is_transposed(node, 0), is_transposed(node, 1),
                       pl_attr_float(node, "alpha", 1), pl_attr_float(node, "beta", 1));
}

/* From opset 29, A may be a vector or a stack of matrices. */
static bool is_stacked_gemm(const pl_node *node) {
    if (node->opset < 29) return false;
    const pl_type *a = &pl_input(node, 0)->type;
    return pl_type_is_ranked(a) && a->rank != 2;
}

static void lower_stacked_gemm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *a = pl_input(node, 0), *w = pl_input(node, 1), *addend = pl_input(node, 2);
    if (a->type.rank == 0) {
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "input 0 has no axes, but needs at least 1");
        return;
    }
    if (a->type.rank > 1 && is_transposed(node, 0)) a = pl_swap_last_axes(b, a);
    pl_edge *width = pl_size_of(b, w, is_transposed(node, 1) ? 0 : 1);
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_sizes_of(b, a, 0, -1), width), 0);
    if (addend && pl_rank_of(b, addend) > a->type.rank)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "input 2 has more axes than the product");
    if (addend && addend->type.rank > 1) addend = all_rows(b, pl_emit2(b, "Expand", addend, shape));
    pl_edge *y = emit_gemm(b, PL_EDGES(all_rows(b, a), w, addend), false, is_transposed(node, 1),
                           pl_attr_float(node, "alpha", 1), pl_attr_float(node, "beta", 1));
    out[0] = pl_reshape(b, y, shape);
}

static void infer_gemm(pl_infer *c) {
    if (!pl_infer_rank(c, 0, 2, 2) || !pl_infer_rank(c, 1, 2, 2)) return;
    const pl_dim *a = c->in[0]->dims, *b = c->in[1]->dims;
    bool trans_a = is_transposed(c->node, 0), trans_b = is_transposed(c->node, 1);
    pl_infer_equal(c, a[!trans_a], b[trans_b], "the inner sizes");
    pl_dim dims[] = {a[trans_a], b[!trans_b]};
    pl_infer_set(c, 0, 2, dims);
    pl_infer_broadcasts_to(c, 2, 2, dims);
}

static plait_status prepare_gemm(pl_prepare *c) {
    pl_prepare_product(c, is_transposed(c->node, 1));
    return pl_status(c->env);
}

/* An integer times a factor: exactly if that is whole, and otherwise truncated. */
static uint64_t scale_integer(uint64_t bits, bool is_signed, float factor) {
    if (factor > -0x1p62f && factor < 0x1p62f && factor == (float)(int64_t)factor)
        return bits * (uint64_t)(int64_t)factor;
    double product = (is_signed ? (double)(int64_t)bits : (double)bits) * factor;
    return product > -0x1p63 && product < 0x1p63 ? (uint64_t)(int64_t)product : 0;
}

/* y = alpha * y + beta * addend, where `addend` has y's shape and type, or is NULL. */
static void combine(const pl_tensor *y, float alpha, const pl_tensor *addend, float beta) {
    bool is_signed = y->dtype == PLAIT_INT64;
    for (int64_t i = 0, at = 0; i < y->dims[0]; i++) {
        for (int64_t j = 0; j < y->dims[1]; j++, at++) {
            int64_t from = addend ? i * addend->strides[0] + j * addend->strides[1] : 0;
            if (y->dtype == PLAIT_FLOAT32) {
                float *to = (float *)y->data + at;
                *to = alpha * *to + (addend ? beta * ((const float *)addend->data)[from] : 0);
            } else if (y->dtype == PLAIT_FLOAT64) {
                double *to = (double *)y->data + at;
                *to = alpha * *to + (addend ? beta * ((const double *)addend->data)[from] : 0);
            } else {
                uint64_t *to = (uint64_t *)y->data + at;
                uint64_t term = addend ? ((const uint64_t *)addend->data)[from] : 0;
                *to = scale_integer(*to, is_signed, alpha) + scale_integer(term, is_signed, beta);
            }
        }
    }
}

static plait_status run_gemm(pl_run *c) {
    const pl_tensor *y = c->out[0];
    pl_tensor a = is_transposed(c->node, 0) ? pl_transposed(c->in[0]) : *c->in[0];
    pl_tensor b = is_transposed(c->node, 1) ? pl_transposed(c->in[1]) : *c->in[1];
    PL_TRY(pl_multiply(c, &a, &b, c->state, y));
    float alpha = pl_attr_float(c->node, "alpha", 1), beta = pl_attr_float(c->node, "beta", 1);
    /* As in BLAS, a beta of 0 means that C is not read. */
    if (c->in[2] && beta != 0) {
        pl_tensor addend = pl_tensor_broadcast(c->in[2], 2, y->dims);
        combine(y, alpha, &addend, beta);
    } else if (alpha != 1) {
        combine(y, alpha, NULL, 0);
    }
    return PLAIT_OK;
}

static void vjp_gemm(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0], *w = c->in[1], *grad = c->out_grad[0];
    bool trans_a = is_transposed(c->node, 0), trans_b = is_transposed(c->node, 1);
    float alpha = pl_attr_float(c->node, "alpha", 1);
    if (c->wanted[0])
        c->in_grad[0] = trans_a ? emit_gemm(b, PL_EDGES(w, grad), trans_b, true, alpha, 1)
                                : emit_gemm(b, PL_EDGES(grad, w), false, !trans_b, alpha, 1);
    if (c->wanted[1])
        c->in_grad[1] = trans_b ? emit_gemm(b, PL_EDGES(grad, x), true, trans_a, alpha, 1)
                                : emit_gemm(b, PL_EDGES(x, grad), !trans_a, false, alpha, 1);
    if (c->wanted[2])
        c->in_grad[2] =
            pl_scale(b, pl_unbroadcast(b, grad, c->in[2]), pl_attr_float(c->node, "beta", 1));
}

#define PRODUCT                                                                                    \
    .computes_in = PL_PRODUCT_TYPES, .any_layout = PL_INPUT(0) | PL_INPUT(1),                      \
    .flops = pl_product_flops, .weights = PL_ALL_INPUTS

static const pl_epilogue_form as_linear = {PL_FUSED_DOMAIN ":Linear", 2};

const pl_op pl_linalg_matmul_ops[] = {
    {"MatMul", .infer = pl_infer_product, .prepare = prepare_matmul, .run = run_matmul,
     .device = &pl_matmul_on_device, .vjp = vjp_matmul, .with_epilogue = &as_linear, PRODUCT,
     .axes = PL_AXES(pl_track_matmul, PL_ALL_INPUTS, PL_ALL_INPUTS)},
    {"Gemm", .upgrade_before = 7, .upgrade = upgrade_gemm, .has_late_form = is_stacked_gemm,
     .lower = lower_stacked_gemm, .infer = infer_gemm, .prepare = prepare_gemm, .run = run_gemm,
     .device = &pl_gemm_on_device, .vjp = vjp_gemm, PRODUCT,
     .axes = PL_AXES(pl_track_gemm, PL_ALL_INPUTS, PL_INPUT(2))},
    {0},
};
