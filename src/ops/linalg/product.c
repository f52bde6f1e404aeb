#include "ops/linalg/product.h"

pl_matrix pl_matrix_of(const pl_tensor *tensor) {
    const int64_t *strides = tensor->strides + tensor->rank - 2;
    return (pl_matrix){tensor->data, strides[0], strides[1]};
}

/* A stack of products, whose operands are broadcast to the same leading axes. */
typedef struct stack {
    const pl_kernels *kernels;
    pl_threads *threads; /* For each product. */
    pl_tensor a, b;
    const pl_tensor *out;
    pl_gemm gemm;
} stack;

pl_matrix pl_matrix_at(const pl_tensor *tensor, int64_t index) {
    pl_matrix matrix = pl_matrix_of(tensor);
    int64_t offset = pl_leading_offset(tensor, tensor->rank - 2, index);
    if (matrix.data)
        matrix.data = (const char *)matrix.data + offset * (int64_t)pl_dtype_size(tensor->dtype);
    return matrix;
}

static void multiply_matrices(void *user, int64_t begin, int64_t end, int worker) {
    const stack *s = user;
    plait_dtype dtype = s->out->dtype;
    for (int64_t i = begin; i < end; i++) {
        pl_gemm g = s->gemm;
        g.a = pl_matrix_at(&s->a, i);
        g.b = pl_matrix_at(&s->b, i);
        g.c = (char *)s->out->data + (size_t)(i * g.m * g.n) * pl_dtype_size(dtype);
        pl_epilogue_advance(&g.epilogue, i * g.m, 0);
        pl_gemm_run(s->kernels, s->threads, &g);
    }
}

/* Makes a vector the one row or the one column of a matrix. */
static void promote_vector(pl_tensor *vector, bool to_row) {
    if (vector->rank != 1) return;
    vector->rank = 2;
    vector->dims[to_row] = vector->dims[0];
    vector->strides[to_row] = vector->strides[0];
    vector->dims[!to_row] = vector->strides[!to_row] = 1;
}

/* Stretches the leading axes of `x` to the first `count` of `dims`. */
static void stretch(pl_tensor *x, int count, const int64_t *dims) {
    int64_t full[PLAIT_MAX_RANK];
    for (int axis = 0; axis < count + 2; axis++)
        full[axis] = axis < count ? dims[axis] : x->dims[x->rank - 2 + axis - count];
    *x = pl_tensor_broadcast(x, count + 2, full);
}

/* While the last leading axis has the same B throughout, and A's rows run on along it, makes that
 * axis part of the rows: one tall product is quicker than many low ones. */
static void merge_rows(pl_tensor *a, pl_tensor *b) {
    for (int axis = a->rank - 3; axis >= 0; axis--) {
        int64_t count = a->dims[axis], rows = a->dims[axis + 1];
        bool runs_on = rows == 1 || a->strides[axis] == rows * a->strides[axis + 1];
        if (count > 1 && (b->strides[axis] != 0 || !runs_on)) return;
        if (rows == 1) a->strides[axis + 1] = a->strides[axis];
        a->dims[axis + 1] *= count;
        *a = pl_tensor_select(a, axis, 0);
        *b = pl_tensor_select(b, axis, 0);
    }
}

void pl_stack_operands(pl_tensor *a, pl_tensor *b, const pl_tensor *out) {
    promote_vector(a, true);
    promote_vector(b, false);
    int leading = (int)pl_max(a->rank, b->rank) - 2;
    if (leading == 0) return;
    stretch(a, leading, out->dims);
    stretch(b, leading, out->dims);
    merge_rows(a, b);
}

static void multiply_stack(pl_run *c, stack *s) {
    pl_stack_operands(&s->a, &s->b, s->out);
    int rank = s->a.rank;
    pl_gemm *g = &s->gemm;
    g->dtype = s->out->dtype == PLAIT_UINT64 ? PLAIT_INT64 : s->out->dtype; /* Both wrap alike. */
    g->m = s->a.dims[rank - 2];
    g->k = s->a.dims[rank - 1];
    g->n = g->c_stride = s->b.dims[rank - 1];
    int64_t count = pl_product(s->a.dims, 0, rank - 2);
    if (g->weights && pl_give_gemm_scratch(c, g)) return;
    /* Products that share scratch memory take turns. */
    bool apart = !g->scratch && count >= 2 * (int64_t)pl_threads_count(s->threads);
    pl_threads *outer = apart ? s->threads : NULL;
    if (outer) s->threads = NULL;
    double cost = (double)(g->m + 4) * (double)g->n * (double)g->k / (2.0 * s->kernels->lanes);
    pl_parallel(outer, count, cost + 100, multiply_matrices, s);
}

/* Whether the elements of a row of `a` compete for one set of the cache, and are read often enough
 * to repay a copy. */
static bool is_awkward(const pl_tensor *a, const pl_tensor *out) {
    int64_t stride = a->strides[a->rank - 1];
    return stride != 0 && stride % 512 == 0 && out->rank > 0 && out->dims[out->rank - 1] >= 256;
}

plait_status pl_multiply(pl_run *c, const pl_tensor *a, const pl_tensor *b, const pl_gemm *terms,
                         const pl_tensor *out) {
    stack s = {c->kernels, c->threads, *a, *b, out, terms ? *terms : (pl_gemm){0}};
    pl_tensor converted[2] = {0};
    if (a->dtype != out->dtype) {
        PL_TRY(pl_tensor_dense(c->env, c->workspace, a, out->dtype, &converted[0]));
        s.a = converted[0];
    } else if (is_awkward(a, out)) {
        PL_TRY(pl_run_scratch_tensor(c, a->dtype, a->rank, a->dims, &s.a));
        pl_tensor_copy_on(c->threads, &s.a, a);
    }
    if (s.gemm.weights) {
        s.b.data = NULL;
    } else if (b->dtype != out->dtype) {
        pl_tensor_dense(c->env, c->workspace, b, out->dtype, &converted[1]);
        s.b = converted[1];
    }
    if (!pl_failed(c->env)) multiply_stack(c, &s);
    pl_tensor_release(&converted[0]);
    pl_tensor_release(&converted[1]);
    return pl_status(c->env);
}

plait_status pl_give_gemm_scratch(pl_run *c, pl_gemm *gemm) {
    size_t size = gemm->scratch ? 0 : pl_gemm_scratch_size(c->kernels, c->threads, gemm);
    if (size > 0) gemm->scratch = pl_run_scratch(c, size, 1);
    return pl_status(c->env);
}

void pl_infer_product(pl_infer *c) {
    const pl_type *a = c->in[0], *b = c->in[1];
    if (!pl_infer_rank(c, 0, 1, PLAIT_MAX_RANK) || !pl_infer_rank(c, 1, 1, PLAIT_MAX_RANK)) return;
    pl_infer_equal(c, a->dims[a->rank - 1], b->dims[pl_max(b->rank - 2, 0)], "the inner sizes");
    pl_infer_set(c, 0, (int)pl_max(a->rank - 2, 0), a->dims);
    pl_infer_broadcast(c, 0, (int)pl_max(b->rank - 2, 0), b->dims);
    if (a->rank > 1) pl_infer_append(c, 0, a->dims[a->rank - 2]);
    if (b->rank > 1) pl_infer_append(c, 0, b->dims[b->rank - 1]);
}

pl_dim pl_product_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *a = &pl_input(node, 0)->type, *out = &pl_output(node, 0)->type;
    if (a->rank < 1 || out->rank < 0) return pl_dim_of(0);
    pl_dim depth = a->dims[pl_attr_int(node, "transA", 0) ? 0 : a->rank - 1];
    return pl_dim_mul(algebra, pl_dim_product(algebra, out->dims, 0, out->rank),
                      pl_dim_affine(algebra, depth, 2, 0));
}
