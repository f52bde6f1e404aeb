/* Rotary(X, cos, sin) is X cos + rotate_half(X) sin. It rotates each pair of features that lie half
 * a row apart. The rows have a fixed length. */
#include "kernels/attention.h"
#include "ops/core/vjp.h"
#include "ops/fused/rows.h"
#include "ops/linalg/product.h"

enum { X, COS, SIN, INPUTS };

static void infer_rotary(pl_infer *c) {
    const pl_type *x = c->in[X];
    if (!pl_infer_rank(c, X, 2, PLAIT_MAX_RANK)) return;
    pl_infer_check(c, pl_require_divisible(c->algebra, x->dims[x->rank - 1], pl_dim_of(2)),
                   "the rows must have an even length");
    pl_infer_broadcasts_to(c, COS, x->rank, x->dims);
    pl_infer_broadcasts_to(c, SIN, x->rank, x->dims);
    pl_infer_like(c, 0, X);
}

typedef struct rotation {
    const pl_run *run;
    pl_tensor in[INPUTS];
} rotation;

static void rotate_matrices(void *user, int64_t begin, int64_t end, int worker) {
    const rotation *r = user;
    const pl_tensor *y = r->run->out[0];
    int64_t height = y->dims[y->rank - 2], width = y->dims[y->rank - 1];
    for (int64_t index = begin; index < end; index++) {
        pl_matrix in[INPUTS];
        for (int i = 0; i < INPUTS; i++)
            in[i] = pl_matrix_at(&r->in[i], index);
        for (int64_t row = 0; row < height; row++)
            r->run->kernels->attention->rotate(
                (float *)y->data + (index * height + row) * width, pl_submatrix(in[X], row, 0).data,
                pl_submatrix(in[COS], row, 0).data, pl_submatrix(in[SIN], row, 0).data, width / 2);
    }
}

static plait_status run_rotary(pl_run *c) {
    const pl_tensor *y = c->out[0];
    rotation r = {c};
    pl_tensor held[INPUTS] = {0};
    for (int i = 0; i < INPUTS; i++)
        r.in[i] = pl_as_rows(c, c->in[i], PLAIT_FLOAT32, y->rank, y->dims, &held[i]);
    if (!pl_failed(c->env))
        pl_parallel(c->threads, pl_product(y->dims, 0, y->rank - 2),
                    0.5 * (double)pl_product(y->dims, y->rank - 2, y->rank), rotate_matrices, &r);
    return pl_release_rows(c, held, INPUTS);
}

static int64_t half_row(const pl_node *node) {
    const pl_type *x = &pl_input(node, X)->type;
    return x->dims[x->rank - 1].n / 2;
}

static pl_edge *rotate_half(pl_builder *b, pl_edge *x, int64_t half) {
    pl_edge *second = pl_neg(b, pl_slice(b, x, -1, half, INT64_MAX));
    return pl_concat(b, PL_EDGES(second, pl_slice(b, x, -1, 0, half)), -1);
}

static void expand_rotary(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, X), *straight = pl_mul(b, x, pl_input(node, COS));
    out[0] = pl_add(b, straight, pl_mul(b, rotate_half(b, x, half_row(node)), pl_input(node, SIN)));
}

/* The transpose of a rotation is the rotation back, by -sin with its halves exchanged. */
static void vjp_rotary(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *grad = c->out_grad[0], *sin = c->in[SIN];
    int64_t half = half_row(c->node);
    if (c->wanted[X] && sin->type.rank > 0) {
        pl_edge *second = pl_slice(b, sin, -1, half, INT64_MAX);
        sin = pl_concat(b, PL_EDGES(second, pl_slice(b, sin, -1, 0, half)), -1);
    }
    if (c->wanted[X])
        c->in_grad[X] = pl_emit3(b, PL_FUSED_DOMAIN ":Rotary", grad, c->in[COS], pl_neg(b, sin));
    if (c->wanted[COS]) c->in_grad[COS] = pl_unbroadcast(b, pl_mul(b, grad, c->in[X]), c->in[COS]);
    if (c->wanted[SIN])
        c->in_grad[SIN] =
            pl_unbroadcast(b, pl_mul(b, grad, rotate_half(b, c->in[X], half)), c->in[SIN]);
}

const pl_op pl_fused_rotary_ops[] = {
    {"Rotary", PL_FUSED_DOMAIN, .expand = expand_rotary, .infer = infer_rotary, .run = run_rotary,
     .computes_in = PL_F32, .any_layout = PL_ALL_INPUTS, .vjp = vjp_rotary},
    {0},
};
