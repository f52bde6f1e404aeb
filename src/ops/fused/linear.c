/* Linear(X, W, an epilogue's inputs) is epilogue(X W). W is a matrix of any type of float, which is
 * transposed first if `transB` is set. With `mirrored`, a constant W is packed the other way round,
 * as another product has it. */
#include "ops/fused/epilogue.h"
#include "ops/linalg/product.h"

enum { X, W, EPILOGUE };

static bool is_transposed(const pl_node *node) {
    return pl_attr_int(node, "transB", 0) != 0;
}

static void infer_linear(pl_infer *c) {
    const pl_type *x = c->in[X], *w = c->in[W];
    if (!pl_infer_rank(c, X, 1, PLAIT_MAX_RANK) || !pl_infer_rank(c, W, 2, 2)) return;
    bool transposed = is_transposed(c->node);
    pl_infer_equal(c, x->dims[x->rank - 1], w->dims[transposed], "the inner sizes");
    pl_infer_set(c, 0, x->rank - 1, x->dims);
    pl_infer_append(c, 0, w->dims[!transposed]);
}

/* What is the same on every run. */
static plait_status prepare_linear(pl_prepare *c) {
    bool is_mirrored = pl_attr_int(c->node, "mirrored", 0) != 0;
    pl_gemm *terms = pl_prepare_product(c, is_transposed(c->node) != is_mirrored);
    if (!terms) return pl_status(c->env);
    terms->epilogue = pl_epilogue_from_attrs(c->node);
    terms->transposes_weights = is_mirrored && terms->weights;
    return PLAIT_OK;
}

/* The usual case is one GEMM. A small layer would spend longer than that on broadcasting. */
static plait_status multiply_rows(pl_run *c, pl_gemm *gemm) {
    const pl_tensor *x = c->in[X], *y = c->out[0];
    gemm->m = pl_product(x->dims, 0, x->rank - 1);
    gemm->k = x->dims[x->rank - 1];
    gemm->n = gemm->c_stride = y->dims[y->rank - 1];
    gemm->a = (pl_matrix){x->data, gemm->k, 1};
    gemm->c = y->data;
    pl_gemm_run(c->kernels, c->threads, gemm);
    return PLAIT_OK;
}

static plait_status run_linear(pl_run *c) {
    pl_gemm terms = *(const pl_gemm *)c->state;
    PL_TRY(pl_bind_epilogue(c, EPILOGUE, &terms.epilogue));
    const pl_tensor *x = c->in[X], *w = c->in[W];
    if (terms.weights && x->dtype == PLAIT_FLOAT32 && pl_tensor_is_contiguous(x))
        return multiply_rows(c, &terms);
    pl_tensor matrix = is_transposed(c->node) ? pl_transposed(w) : *w;
    return pl_multiply(c, x, &matrix, &terms, c->out[0]);
}

const pl_op pl_fused_linear_ops[] = {
    {"Linear", PL_FUSED_DOMAIN,
     .with_epilogue = &(const pl_epilogue_form){PL_FUSED_DOMAIN ":Linear", EPILOGUE},
     .infer = infer_linear, .prepare = prepare_linear, .run = run_linear, .computes_in = PL_F32,
     .any_layout = PL_INPUT(X) | PL_INPUT(W),
     .overwrites = PL_INPUT(EPILOGUE + PL_EPILOGUE_RESIDUAL), .flops = pl_product_flops},
    {0},
};
