#include "ops/fused/linear.h"

#include "ops/fused/epilogue.h"
#include "ops/linalg/product.h"
#include "ops/on_device/forms.h"

enum { X = PL_LINEAR_X, W = PL_LINEAR_WEIGHTS, EPILOGUE = PL_LINEAR_EPILOGUE };

static void infer_linear(pl_infer *c) {
    const pl_type *x = c->in[X];
    if (!pl_infer_rank(c, X, 1, PLAIT_MAX_RANK)) return;
    bool transposed = pl_linear_is_transposed(c->node);
    pl_dim width = pl_dim_of(0);
    for (int i = 0, w = W; c->in[w]; w = pl_linear_weights_input(++i)) {
        if (!pl_infer_rank(c, w, 2, 2)) return;
        pl_infer_equal(c, x->dims[x->rank - 1], c->in[w]->dims[transposed], "the inner sizes");
        width = pl_dim_add(c->algebra, width, c->in[w]->dims[!transposed]);
    }
    pl_infer_set(c, 0, x->rank - 1, x->dims);
    pl_infer_append(c, 0, width);
}

/* What is the same on every run. */
static plait_status prepare_linear(pl_prepare *c) {
    bool is_mirrored = pl_attr_int(c->node, "mirrored", 0) != 0;
    pl_gemm *terms = pl_prepare_product(c, pl_linear_is_transposed(c->node) != is_mirrored);
    if (!terms) return pl_status(c->env);
    terms->epilogue = pl_epilogue_from_attrs(c->node);
    terms->transposes_weights = is_mirrored && terms->weights;
    return PLAIT_OK;
}

/* Each matrix is packed as it would be alone, so other products and plans can share it. */
static plait_status prepare_joined(pl_prepare *c) {
    const pl_packed *parts[PL_MOST_JOINED];
    int count = 0;
    for (int w = W; pl_input(c->node, w); w = pl_linear_weights_input(++count)) {
        pl_tensor matrix = *pl_constant(pl_input(c->node, w));
        if (pl_linear_is_transposed(c->node)) matrix = pl_transposed(&matrix);
        if (!(parts[count] = pl_packed_weights(c, &matrix))) return pl_status(c->env);
        c->consumed |= PL_INPUT(w);
    }
    pl_gemm *terms = pl_arena_alloc(c->env, c->arena, 1, sizeof *terms);
    void *memory = pl_arena_alloc(c->env, c->arena, 1, pl_joined_size(count));
    if (terms && memory)
        *terms = (pl_gemm){.weights = pl_join_packed(parts, count, memory),
                           .streams_weights = c->streams,
                           .allows_winograd = pl_allows_winograd(c->node)};
    c->state = terms;
    return pl_status(c->env);
}

/* The usual case is one GEMM. A small layer would spend longer than that on broadcasting. */
static plait_status multiply_rows(pl_run *c, pl_gemm *gemm) {
    const pl_tensor *x = c->in[X], *y = c->out[0];
    gemm->m = pl_product(x->dims, 0, x->rank - 1);
    gemm->k = x->dims[x->rank - 1];
    gemm->n = gemm->c_stride = y->dims[y->rank - 1];
    gemm->a = (pl_matrix){x->data, gemm->k, 1};
    gemm->c = y->data;
    PL_TRY(pl_give_gemm_scratch(c, gemm));
    pl_gemm_run(c->kernels, c->threads, gemm);
    return PLAIT_OK;
}

static plait_status run_linear(pl_run *c) {
    pl_gemm terms = *(const pl_gemm *)c->state;
    PL_TRY(pl_bind_epilogue(c, EPILOGUE, &terms.epilogue));
    const pl_tensor *x = c->in[X], *w = c->in[W];
    if (terms.weights && x->dtype == PLAIT_FLOAT32 && pl_tensor_is_contiguous(x))
        return multiply_rows(c, &terms);
    pl_tensor matrix = pl_linear_is_transposed(c->node) ? pl_transposed(w) : *w;
    matrix.dims[1] = c->out[0]->dims[c->out[0]->rank - 1]; /* With any that are joined to it. */
    return pl_multiply(c, x, &matrix, &terms, c->out[0]);
}

const pl_op pl_fused_linear_ops[] = {
    {"Linear", PL_FUSED_DOMAIN,
     .with_epilogue = &(const pl_epilogue_form){PL_FUSED_DOMAIN ":Linear", EPILOGUE},
     .infer = infer_linear, .prepare = prepare_linear, .device = &pl_linear_on_device,
     .run = run_linear, .computes_in = PL_F32, .any_layout = PL_INPUT(X) | PL_INPUT(W),
     .overwrites = PL_INPUT(EPILOGUE + PL_EPILOGUE_RESIDUAL), .flops = pl_product_flops},
    {"JoinedLinear", PL_FUSED_DOMAIN, .infer = infer_linear, .prepare = prepare_joined,
     .device = &pl_joined_linear_on_device, .run = run_linear, .computes_in = PL_F32,
     .any_layout = PL_INPUT(X) | PL_INPUT(W) | PL_INPUTS_FROM(PL_JOINED_WEIGHTS),
     .flops = pl_product_flops},
    {0},
};
