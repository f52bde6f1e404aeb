/* ExpertMatMul: each row times the matrices of the experts that it chose, plus their biases.
 *
 *   rows [tokens, K], weights [experts, N, K], choices [tokens, k], biases [experts, N]
 *
 * give [tokens, k, N]. With scales, each expert's weights are MatMulNBits' codes, and the node has
 * that operator's attributes. Constant weights are packed once, and stay compressed.
 * ExpertMatMulTransposed is the gradient's twin, which takes [tokens, N] to [tokens, k, K]. */
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/core/vjp.h"
#include "ops/linalg/grouped.h"
#include "ops/linalg/product.h"
#include "ops/quant/nbits.h"

enum { ROWS, WEIGHTS, CHOICES, BIAS, SCALES, ZEROS, INPUTS };
enum { FORWARD, TRANSPOSED }; /* The variants. */

static bool is_transposed(const pl_node *node) {
    return node->op->variant == TRANSPOSED;
}

static void infer_experts(pl_infer *c) {
    if (!pl_infer_rank(c, ROWS, 2, 2) || !pl_infer_rank(c, WEIGHTS, 3, 3) ||
        !pl_infer_rank(c, CHOICES, 2, 2))
        return;
    int64_t depth = pl_attr_int(c->node, "K", 0), bits = pl_attr_int(c->node, "bits", 0);
    pl_dim experts = c->in[WEIGHTS]->dims[0], k = pl_dim_of(depth);
    pl_dim n = pl_dim_of(pl_attr_int(c->node, "N", 0)), stored = k;
    if (c->in[SCALES]) {
        int64_t block = pl_attr_int(c->node, "block_size", 0), blocks = pl_ceil_div(depth, block);
        stored = pl_dim_of(blocks * block * bits / 8);
        pl_infer_shape_is(c, SCALES, 3, (pl_dim[]){experts, n, pl_dim_of(blocks)});
        pl_infer_shape_is(c, ZEROS, 3,
                          (pl_dim[]){experts, n, pl_dim_of(pl_ceil_div(blocks * bits, 8))});
    }
    pl_infer_shape_is(c, WEIGHTS, 3, (pl_dim[]){experts, n, stored});
    pl_infer_shape_is(c, BIAS, 2, (pl_dim[]){experts, n});
    const pl_dim *x = c->in[ROWS]->dims, *choices = c->in[CHOICES]->dims;
    pl_infer_equal(c, x[1], is_transposed(c->node) ? n : k, "the inner sizes");
    pl_dim tokens = pl_infer_equal(c, x[0], choices[0], "the tokens and the rows of their scores");
    pl_infer_set(c, 0, 3, (pl_dim[]){tokens, choices[1], is_transposed(c->node) ? k : n});
}

/* Packing. The state, if there is one, is an array with each expert's packed weights. */

/* One expert's share of the inputs, in MatMulNBits' order. */
typedef struct compressed {
    pl_tensor views[3];
    const pl_tensor *in[4];
} compressed;

static const pl_tensor *const *select_expert(const pl_tensor *const *all, int64_t expert,
                                             compressed *out) {
    static const int inputs[] = {WEIGHTS, SCALES, ZEROS};
    *out = (compressed){0};
    for (int i = 0; i < PL_COUNT(inputs); i++) {
        if (!all[inputs[i]]) continue;
        out->views[i] = pl_tensor_select(all[inputs[i]], 0, expert);
        out->in[i + 1] = &out->views[i];
    }
    return out->in;
}

/* An expert's float weights, as the right side of the node's product. */
static pl_tensor matrix_of(const pl_node *node, const pl_tensor *weights, int64_t expert) {
    pl_tensor matrix = pl_tensor_select(weights, 0, expert);
    return is_transposed(node) ? matrix : pl_transposed(&matrix);
}

static const pl_packed *pack_expert(pl_prepare *c, const pl_tensor *const *in, int64_t expert) {
    if (in[SCALES]) return pl_prepare_nbits(c, select_expert(in, expert, &(compressed){0}));
    pl_gemm gemm = {0};
    pl_tensor matrix = matrix_of(c->node, in[WEIGHTS], expert);
    pl_pack_weights(c, &matrix, &gemm);
    return gemm.weights;
}

/* A ranked output shows that the shape rule has passed the constants. The twin reads floats where
 * they lie, since it could not share their packed form. */
static plait_status prepare_experts(pl_prepare *c) {
    const pl_inputs stored = PL_INPUT(WEIGHTS) | PL_INPUT(SCALES) | PL_INPUT(ZEROS);
    const pl_tensor *in[INPUTS] = {0};
    if (!pl_type_is_ranked(&pl_output(c->node, 0)->type)) return PLAIT_OK;
    for (int i = 0; i < INPUTS; i++) {
        if (!pl_inputs_have(stored, i) || !pl_input(c->node, i)) continue;
        in[i] = pl_constant(pl_input(c->node, i));
        if (!in[i] || !pl_tensor_is_contiguous(in[i])) return PLAIT_OK;
    }
    if (!in[WEIGHTS] || (is_transposed(c->node) && !in[SCALES])) return PLAIT_OK;
    int64_t experts = in[WEIGHTS]->dims[0];
    const pl_packed **packed =
        pl_arena_alloc(c->env, c->arena, (size_t)experts, sizeof(const pl_packed *));
    if (!packed) return pl_status(c->env);
    for (int64_t expert = 0; expert < experts; expert++) {
        packed[expert] = pack_expert(c, in, expert);
        if (!packed[expert] || pl_poll(c->env)) return pl_status(c->env);
    }
    c->state = packed;
    c->consumed = stored;
    return PLAIT_OK;
}

/* Running */

static plait_status multiply_expert(pl_run *c, int64_t expert, const pl_tensor *rows,
                                    const pl_tensor *products) {
    int64_t k = rows->dims[1], n = products->dims[1];
    pl_epilogue bias = {c->in[BIAS] ? (const float *)c->in[BIAS]->data + expert * n : NULL};
    if (!c->state && !c->in[SCALES]) {
        pl_tensor matrix = matrix_of(c->node, c->in[WEIGHTS], expert);
        return pl_multiply(c, rows, &matrix, &(pl_gemm){.epilogue = bias}, products);
    }
    const pl_packed *const *packed = c->state;
    pl_gemm gemm = {rows->dims[0],
                    n,
                    k,
                    .a = {rows->data, k, 1},
                    .c = products->data,
                    .c_stride = n,
                    .epilogue = bias,
                    .transposes_weights = is_transposed(c->node)};
    gemm.weights =
        packed ? packed[expert] : pl_pack_nbits(c, select_expert(c->in, expert, &(compressed){0}));
    if (!gemm.weights || pl_give_gemm_scratch(c, &gemm)) return pl_status(c->env);
    pl_gemm_run(c->kernels, c->threads, &gemm);
    return PLAIT_OK;
}

static plait_status run_experts(pl_run *c) {
    return pl_run_by_group(c, multiply_expert);
}

/* The expansions multiply by all the experts, as one matrix. Gathering each token's weights instead
 * would take a copy of them for every token. */

static pl_edge *times_all(pl_builder *b, const pl_node *node, pl_edge *x, pl_edge *const *in) {
    if (!in[SCALES]) {
        pl_edge *all = pl_reshape_to(b, in[WEIGHTS], PL_INTS(-1, pl_attr_int(node, "K", 0)));
        return pl_matmul(b, x, is_transposed(node) ? all : pl_swap_last_axes(b, all));
    }
    int64_t columns = in[WEIGHTS]->type.dims[0].n * pl_attr_int(node, "N", 0);
    return pl_emit(b,
                   is_transposed(node) ? PL_FUSED_DOMAIN ":MatMulNBitsTransposed"
                                       : PL_MICROSOFT_DOMAIN ":MatMulNBits",
                   PL_EDGES(x, in[WEIGHTS], in[SCALES], in[ZEROS]),
                   PL_ATTRS(pl_attr_of(node, "K"), pl_int_attr("N", columns),
                            pl_attr_of(node, "bits"), pl_attr_of(node, "block_size")));
}

static pl_edge *chosen_products(pl_builder *b, const pl_node *node, pl_edge *const *in) {
    pl_edges sizes = PL_EDGES(pl_size_of(b, in[ROWS], 0), pl_sizes_of(b, in[WEIGHTS], 0, 2));
    pl_edge *all = pl_reshape(b, times_all(b, node, in[ROWS], in), pl_concat(b, sizes, 0));
    return pl_emit(
        b, "GatherND",
        PL_EDGES(pl_add_optional(b, all, in[BIAS]), pl_unsqueeze(b, in[CHOICES], PL_INTS(2))),
        PL_ATTRS(pl_int_attr("batch_dims", 1)));
}

/* Each row goes to its expert's place among zeros. */
static pl_edge *transposed_products(pl_builder *b, const pl_node *node, pl_edge *const *in) {
    pl_edge *experts = pl_unsqueeze(b, pl_iota(b, pl_length_of(b, in[WEIGHTS], 0)), PL_INTS(1));
    pl_edge *is_chosen = pl_emit2(b, "Equal", pl_unsqueeze(b, in[CHOICES], PL_INTS(2, 3)), experts);
    pl_edge *spread = pl_masked(b, is_chosen, pl_unsqueeze(b, in[ROWS], PL_INTS(1, 2)));
    pl_edge *width = pl_mul(b, pl_size_of(b, spread, 2), pl_size_of(b, spread, 3));
    spread = pl_reshape(b, spread, pl_concat(b, PL_EDGES(pl_shape_of(b, in[CHOICES]), width), 0));
    return times_all(b, node, spread, in);
}

static void expand_experts(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *in[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        in[i] = pl_input(node, i);
    out[0] = (is_transposed(node) ? transposed_products : chosen_products)(b, node, in);
}

/* The gradient */

static pl_edge *gradient_of_rows(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_attr last = pl_int_attr("axis", 2);
    pl_edge *grad = pl_emit(b, "Flatten", PL_EDGES(c->out_grad[0]), PL_ATTRS(last));
    pl_edge *choices = pl_emit(b, "Flatten", PL_EDGES(c->in[CHOICES]), PL_ATTRS(last));
    pl_edge *each =
        pl_emit(b, PL_FUSED_DOMAIN ":ExpertMatMulTransposed",
                PL_EDGES(grad, c->in[WEIGHTS], choices, NULL, c->in[SCALES], c->in[ZEROS]),
                pl_attrs_of(c->node));
    pl_edges sizes = PL_EDGES(pl_shape_of(b, c->in[CHOICES]), pl_size_of(b, c->in[ROWS], 1));
    return pl_reduce(b, "ReduceSum", pl_reshape(b, each, pl_concat(b, sizes, 0)), PL_INTS(1),
                     false);
}

/* The parameters' gradients are those of the expansion. It reads copies of them, so that a value
 * that the node takes twice is not counted twice. */
static void vjp_experts(pl_vjp *c) {
    if (c->wanted[ROWS]) c->in_grad[ROWS] = gradient_of_rows(c);
    pl_edge *in[INPUTS] = {c->in[ROWS]}, *wrt[INPUTS], *grads[INPUTS] = {0};
    int count = 0;
    for (int i = WEIGHTS; i < INPUTS; i++)
        in[i] = c->wanted[i] ? (wrt[count++] = pl_emit1(c->b, "Identity", c->in[i])) : c->in[i];
    if (count == 0) return;
    int first_node = c->b->graph->model->node_count;
    pl_edge *y = chosen_products(c->b, c->node, in);
    if (pl_failed(c->b->env)) return;
    c->subgraphs->pull_back(c->b, first_node, PL_EDGES(y), c->out_grad, (pl_edges){wrt, count},
                            grads);
    for (int i = WEIGHTS, next = 0; i < INPUTS; i++)
        if (c->wanted[i]) c->in_grad[i] = grads[next++];
}

#define EXPERTS                                                                                    \
    .infer = infer_experts, .prepare = prepare_experts, .run = run_experts, .computes_in = PL_F32, \
    .expand = expand_experts, .flops = pl_product_flops,                                           \
    .axes = PL_BATCH_FIRST(PL_INPUT(ROWS) | PL_INPUT(CHOICES)),                                    \
    .weights = PL_INPUT(WEIGHTS) | PL_INPUT(BIAS)

const pl_op pl_fused_experts_ops[] = {
    {"ExpertMatMul", PL_FUSED_DOMAIN, EXPERTS, .vjp = vjp_experts},
    {"ExpertMatMulTransposed", PL_FUSED_DOMAIN, EXPERTS, .variant = TRANSPOSED},
    {0},
};
