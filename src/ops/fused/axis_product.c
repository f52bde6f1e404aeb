/* AxisProduct(X, M) multiplies a float32 X by the matrix M along `axis`:
 *
 *   Y[..., i, ...] = the sum over k of M[i, k] X[..., k, ...]
 *
 * It is for a matrix whose rows are zeros but for a short stretch, like that of a Resize's
 * gradient, and it passes over those zeros. Unlike MatMul, it suits any order of axes. */
#include "kernels/indexed.h"
#include "kernels/reduce.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/on_device/forms.h"

#include <math.h>
#include <string.h>

enum { X, MATRIX };

static void infer_product(pl_infer *c) {
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), c->in[X]->rank);
    if (!pl_infer_rank(c, MATRIX, 2, 2)) return;
    pl_infer_equal(c, c->in[X]->dims[axis], c->in[MATRIX]->dims[1], "the inner sizes");
    pl_infer_like(c, 0, X);
    c->out[0].dims[axis] = c->in[MATRIX]->dims[0];
}

/* Zero times a number that is not finite is NaN, so only then does a zero count. */
static bool are_zeros_idle(const pl_run *c) {
    float sum;
    c->kernels->reduce->fold(
        &(pl_reducer){PL_REDUCE_SUM, &sum, c->in[X]->data, 1, 0, pl_tensor_count(c->in[X]), 1});
    return isfinite(sum);
}

/* Finds where each row's stretch starts, and returns the length of the longest. */
static int64_t find_stretches(const pl_tensor *matrix, bool skips_zeros, int64_t *out_starts) {
    int64_t width = matrix->dims[1], longest = 1;
    for (int64_t i = 0; i < matrix->dims[0]; i++) {
        const float *row = (const float *)matrix->data + i * width;
        int64_t first = 0, end = width;
        while (skips_zeros && first < end && row[first] == 0)
            first++;
        while (skips_zeros && first < end && row[end - 1] == 0)
            end--;
        out_starts[i] = first;
        longest = pl_max(longest, end - first);
    }
    return longest;
}

typedef struct blending {
    const pl_kernels *kernels;
    pl_blend blend;
} blending;

static void blend_rows(void *user, int64_t begin, int64_t end, int worker) {
    const blending *b = user;
    b->kernels->indexed->blend(&b->blend, begin, end);
}

static plait_status run_product(pl_run *c) {
    const pl_tensor *matrix = c->in[MATRIX], *y = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), y->rank);
    int64_t to = matrix->dims[0], from = matrix->dims[1];
    if (from == 0) {
        memset(y->data, 0, pl_tensor_bytes(y));
        return PLAIT_OK;
    }
    int64_t *starts = pl_run_scratch(c, (size_t)to, sizeof *starts);
    if (!starts) return pl_status(c->env);
    int64_t taps = find_stretches(matrix, are_zeros_idle(c), starts);
    int64_t *indices = pl_run_scratch(c, (size_t)(to * taps), sizeof *indices);
    float *weights = pl_run_scratch(c, (size_t)(to * taps), sizeof *weights);
    if (!indices || !weights) return pl_status(c->env);
    for (int64_t i = 0, at = 0; i < to; i++)
        for (int64_t tap = 0; tap < taps; tap++, at++) {
            indices[at] = pl_min(starts[i], from - taps) + tap;
            weights[at] = ((const float *)matrix->data)[i * from + indices[at]];
        }
    int64_t length = pl_product(y->dims, axis + 1, y->rank);
    blending work = {c->kernels,
                     {from, to, taps, length, indices, weights, c->in[X]->data, y->data}};
    pl_parallel(c->threads, pl_product(y->dims, 0, axis + 1),
                (double)taps * (1 + (double)length / 4), blend_rows, &work);
    return PLAIT_OK;
}

const pl_op pl_fused_axis_product_ops[] = {
    {"AxisProduct", PL_FUSED_DOMAIN, .infer = infer_product, .run = run_product,
     .device = &pl_axis_product_on_device, .flags = PL_OP_LOCAL,
     .axes = PL_AXES(pl_track_all_but_axis, PL_INPUT(X), .permute = pl_permute_axis)},
    {0},
};
