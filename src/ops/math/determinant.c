/* Det. */
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"

#include <math.h>
#include <string.h>

static void infer_det(pl_infer *c) {
    const pl_type *x = c->in[0];
    if (!pl_infer_rank(c, 0, 2, PLAIT_MAX_RANK)) return;
    pl_infer_equal(c, x->dims[x->rank - 2], x->dims[x->rank - 1], "the rows and the columns");
    pl_infer_set(c, 0, x->rank - 2, x->dims);
}

/* Moves the largest candidate onto the diagonal at `k`. Returns whether that swapped two rows. */
static bool choose_pivot(double *a, int64_t n, int64_t k) {
    int64_t best = k;
    for (int64_t row = k + 1; row < n; row++)
        if (fabs(a[row * n + k]) > fabs(a[best * n + k]) || isnan(a[row * n + k])) best = row;
    for (int64_t j = k; best != k && j < n; j++) {
        double held = a[k * n + j];
        a[k * n + j] = a[best * n + j];
        a[best * n + j] = held;
    }
    return best != k;
}

/* Gaussian elimination, which destroys the matrix. */
static double determinant(pl_env *env, double *a, int64_t n) {
    double product = 1;
    for (int64_t k = 0; k < n && product != 0 && (k % 64 != 63 || !pl_poll(env)); k++) {
        if (choose_pivot(a, n, k)) product = -product;
        product *= a[k * n + k];
        for (int64_t row = k + 1; row < n && product != 0; row++) {
            double factor = a[row * n + k] / a[k * n + k];
            for (int64_t j = k + 1; j < n; j++)
                a[row * n + j] -= factor * a[k * n + j];
        }
    }
    return product;
}

static plait_status run_det(pl_run *c) {
    int64_t n = c->in[0]->dims[c->in[0]->rank - 1];
    const double *x = c->in[0]->data;
    double *y = c->out[0]->data, *copy = pl_run_scratch(c, (size_t)(n * n), sizeof *copy);
    for (int64_t i = 0, count = pl_tensor_count(c->out[0]); i < count && !pl_failed(c->env); i++) {
        if (n > 0) memcpy(copy, x + i * n * n, (size_t)(n * n) * sizeof *copy);
        y[i] = determinant(c->env, copy, n);
    }
    return pl_status(c->env);
}

/* A determinant is linear in each row, so its slope in entry (i, j) is the determinant with row i
 * replaced by the unit vector j. That takes n^2 matrices, but ONNX has no inverse, and this holds
 * for singular matrices and to any order. */
static void vjp_det(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0], *places = pl_iota(b, pl_length_of(b, x, -1));
    pl_edge *diagonal = pl_emit2(b, "Equal", pl_unsqueeze(b, places, PL_INTS(1)), places);
    /* The last four axes are i, j, row and column. */
    pl_edge *is_row_i = pl_unsqueeze(b, diagonal, PL_INTS(1, 3));
    pl_edge *unit_j = pl_unsqueeze(b, pl_cast_like(b, diagonal, x), PL_INTS(1));
    pl_edge *replaced = pl_where(b, is_row_i, unit_j, pl_unsqueeze(b, x, PL_INTS(-4, -3)));
    pl_edge *cofactors = pl_emit1(b, "Det", replaced);
    c->in_grad[0] = pl_mul(b, pl_unsqueeze(b, c->out_grad[0], PL_INTS(-2, -1)), cofactors);
}

const pl_op pl_math_determinant_ops[] = {
    {"Det", .infer = infer_det, .run = run_det, .computes_in = PL_F64, .vjp = vjp_det,
     .axes = &pl_axes_per_matrix},
    {0},
};
