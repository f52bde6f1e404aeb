#include "ops/fused/linear.h"

#include "ops/fused/activation.h"
#include "ops/linalg/product.h"

static bool is_transposed(const pl_node *node) {
    return pl_attr_int(node, "transB", 0) != 0;
}

static void infer_linear(pl_infer *c) {
    const pl_type *x = c->in[PL_LINEAR_X], *w = c->in[PL_LINEAR_W];
    if (!pl_infer_rank(c, PL_LINEAR_X, 1, PLAIT_MAX_RANK) || !pl_infer_rank(c, PL_LINEAR_W, 2, 2))
        return;
    bool transposed = is_transposed(c->node);
    pl_infer_equal(c, x->dims[x->rank - 1], w->dims[transposed], "the inner sizes");
    pl_infer_set(c, 0, x->rank - 1, x->dims);
    pl_infer_append(c, 0, w->dims[!transposed]);
}

/* What is the same on every run. */
static plait_status prepare_linear(pl_prepare *c) {
    pl_gemm *terms = pl_prepare_product(c, is_transposed(c->node));
    if (terms) terms->activation = pl_activation_from_attrs(c->node);
    return pl_status(c->env);
}

static pl_rows term_of(pl_run *c, int input) {
    const pl_tensor *term = c->in[input], *y = c->out[0];
    if (!term) return (pl_rows){0};
    int64_t count = pl_tensor_count(term), width = y->dims[y->rank - 1];
    if (count == width) return (pl_rows){term->data, 0};
    if (count == pl_tensor_count(y)) return (pl_rows){term->data, width};
    if (count != 1) pl_run_fail(c, "input %d does not fit the product", input);
    float *row = count == 1 ? pl_run_scratch(c, (size_t)width, sizeof *row) : NULL;
    for (int64_t i = 0; row && i < width; i++)
        row[i] = *(const float *)term->data;
    return (pl_rows){row, 0};
}

static plait_status run_linear(pl_run *c) {
    pl_gemm terms = *(const pl_gemm *)c->state;
    terms.bias = term_of(c, PL_LINEAR_BIAS).data;
    terms.residual = term_of(c, PL_LINEAR_RESIDUAL);
    terms.gate = term_of(c, PL_LINEAR_GATE);
    terms.skip = term_of(c, PL_LINEAR_SKIP);
    PL_TRY(pl_status(c->env));
    const pl_tensor *w = c->in[PL_LINEAR_W];
    pl_tensor matrix = is_transposed(c->node) ? pl_transposed(w) : *w;
    return pl_multiply(c, c->in[PL_LINEAR_X], &matrix, &terms, c->out[0]);
}

const pl_op pl_fused_linear_ops[] = {
    {"Linear", PL_FUSED_DOMAIN, .infer = infer_linear, .prepare = prepare_linear, .run = run_linear,
     .computes_in = PL_F32, .any_layout = PL_INPUT(PL_LINEAR_X) | PL_INPUT(PL_LINEAR_W),
     .overwrites = PL_INPUT(PL_LINEAR_RESIDUAL), .flops = pl_product_flops},
    {0},
};
