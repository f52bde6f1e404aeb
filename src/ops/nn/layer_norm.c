/* LayerNormalization and RMSNormalization, which is the same without centring. Statistics are
 * computed in float32, or in float64 for float64 data, whatever `stash_type` says. */
#include "base/convert.h"
#include "kernels/normalize.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"

#include <math.h>

enum { UNCENTRED, CENTRED };

static float epsilon_of(const pl_node *node) {
    return pl_attr_float(node, "epsilon", 1e-5f);
}

static void infer_norm(pl_infer *c) {
    const pl_type *x = c->in[0];
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", -1), x->rank);
    int64_t stash = pl_attr_int(c->node, "stash_type", PLAIT_FLOAT32);
    if (!pl_infer_check(c, pl_dtype_is_valid(stash) && pl_dtype_is_float((plait_dtype)stash),
                        "stash_type %lld is not a float type", (long long)stash))
        return;
    pl_infer_broadcasts_to(c, 1, x->rank, x->dims);
    pl_infer_broadcasts_to(c, 2, x->rank, x->dims);
    pl_infer_like(c, 0, 0);
    for (int output = 1; output < c->out_count; output++) {
        c->out[output].dtype = (plait_dtype)stash;
        pl_infer_set(c, output, axis, x->dims);
        for (int i = axis; i < x->rank; i++)
            pl_infer_append(c, output, pl_dim_of(1));
    }
}

/* An input as dense rows of the output's type. */
typedef struct operand {
    pl_tensor tensor;
    size_t row_bytes; /* 0 if one row serves for all. */
} operand;

typedef struct norm {
    const pl_run *run;
    operand in[3];
    int64_t count; /* Of elements in a row. */
    float epsilon;
    bool centre;
} norm;

static plait_status spread(pl_run *c, const pl_tensor *input, int axis, operand *out_operand) {
    const pl_tensor *y = c->out[0];
    if (!input) return PLAIT_OK;
    pl_tensor rows = pl_tensor_broadcast(input, y->rank, y->dims);
    size_t row_bytes = (size_t)pl_product(y->dims, axis, y->rank) * pl_dtype_size(y->dtype);
    if (pl_product(input->dims, 0, input->rank - (y->rank - axis)) == 1) {
        row_bytes = 0;
        for (int i = 0; i < axis; i++)
            rows.dims[i] = 1;
    }
    out_operand->row_bytes = row_bytes;
    return pl_tensor_dense(c->env, c->workspace, &rows, y->dtype, &out_operand->tensor);
}

static const void *row_of(const operand *of, int64_t row) {
    return of->tensor.data ? (const char *)of->tensor.data + (size_t)row * of->row_bytes : NULL;
}

/* Both leave the mean and the inverse of the deviation in `out_statistics`. */
static void normalize_f32(const norm *n, int64_t row, double *out_statistics) {
    pl_row_statistics found = n->run->kernels->normalize->standardize(
        (float *)n->run->out[0]->data + row * n->count, row_of(&n->in[0], row), n->count, n->centre,
        n->epsilon, row_of(&n->in[1], row), row_of(&n->in[2], row));
    out_statistics[0] = found.mean;
    out_statistics[1] = found.inverse_deviation;
}

static void normalize_f64(const norm *n, int64_t row, double *out_statistics) {
    const double *x = row_of(&n->in[0], row), *scale = row_of(&n->in[1], row);
    const double *bias = row_of(&n->in[2], row);
    double *y = (double *)n->run->out[0]->data + row * n->count, sum = 0, squares = 0;
    for (int64_t i = 0; n->centre && i < n->count; i++)
        sum += x[i];
    double mean = out_statistics[0] = sum / (double)n->count;
    for (int64_t i = 0; i < n->count; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    double inverse = out_statistics[1] = 1 / sqrt(squares / (double)n->count + n->epsilon);
    for (int64_t i = 0; i < n->count; i++)
        y[i] = (x[i] - mean) * inverse * scale[i] + (bias ? bias[i] : 0);
}

static void normalize_rows(void *user, int64_t begin, int64_t end, int worker) {
    const norm *n = user;
    pl_tensor *const *out = n->run->out;
    for (int64_t row = begin; row < end; row++) {
        double statistics[2] = {NAN, NAN};
        if (n->count > 0)
            (out[0]->dtype == PLAIT_FLOAT32 ? normalize_f32 : normalize_f64)(n, row, statistics);
        for (int i = 0; i < 2; i++) {
            const pl_tensor *to = out[i + 1];
            if (to) pl_convert(pl_tensor_at(to, row), to->dtype, &statistics[i], PLAIT_FLOAT64, 1);
        }
    }
}

static plait_status run_norm(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", -1), y->rank);
    norm n = {c, .count = pl_product(y->dims, axis, y->rank), .epsilon = epsilon_of(c->node),
              .centre = c->node->op->variant == CENTRED};
    for (int i = 0; i < PL_COUNT(n.in) && !pl_failed(c->env); i++)
        spread(c, c->in[i], axis, &n.in[i]);
    if (!pl_failed(c->env))
        pl_parallel(c->threads, pl_product(y->dims, 0, axis), 0.4 * (double)n.count + 80,
                    normalize_rows, &n);
    for (int i = 0; i < PL_COUNT(n.in); i++)
        pl_tensor_release(&n.in[i].tensor);
    return pl_status(c->env);
}

/* With d = x - mean(x), r = 1 / sqrt(mean(d^2) + epsilon), z = d r, and h the gradient of z:
 *
 *   dx = r (h - mean(h) - z mean(h z))
 *
 * Over n elements, the statistics add g_mean / n and -g_r r^2 z / n. */
static void vjp_norm(pl_vjp *c) {
    pl_builder *b = c->b;
    bool centre = c->node->op->variant == CENTRED;
    int rank = pl_rank_of(b, c->in[0]);
    int64_t list[PLAIT_MAX_RANK];
    pl_ints axes = {list, 0};
    for (int axis = pl_axis(pl_attr_int(c->node, "axis", -1), rank); axis >= 0 && axis < rank;)
        list[axes.count++] = axis++;
    bool wide = c->in[0]->type.dtype == PLAIT_FLOAT64;
    pl_edge *x = pl_cast(b, c->in[0], wide ? PLAIT_FLOAT64 : PLAIT_FLOAT32);
    pl_edge *d = centre ? pl_sub(b, x, pl_reduce(b, "ReduceMean", x, axes, true)) : x;
    pl_edge *variance = pl_reduce(b, "ReduceMean", pl_mul(b, d, d), axes, true);
    pl_edge *deviation = pl_emit1(b, "Sqrt", pl_shift(b, variance, epsilon_of(c->node)));
    pl_edge *r = pl_div(b, pl_scalar_like(b, x, 1), deviation), *z = pl_mul(b, d, r);
    pl_edge *grad = c->out_grad[0] ? pl_cast_like(b, c->out_grad[0], x) : pl_full_like(b, x, 0);

    if (c->wanted[1])
        c->in_grad[1] = pl_cast_like(b, pl_unbroadcast(b, pl_mul(b, grad, z), c->in[1]), c->in[1]);
    if (c->wanted[2]) c->in_grad[2] = pl_cast_like(b, pl_unbroadcast(b, grad, c->in[2]), c->in[2]);
    if (!c->wanted[0]) return;
    pl_edge *h = pl_mul(b, grad, pl_cast_like(b, c->in[1], x));
    pl_edge *dx =
        pl_sub(b, h, pl_mul(b, z, pl_reduce(b, "ReduceMean", pl_mul(b, h, z), axes, true)));
    if (centre) dx = pl_sub(b, dx, pl_reduce(b, "ReduceMean", h, axes, true));
    dx = pl_mul(b, dx, r);
    for (int output = 1; output <= 2; output++) {
        if (!c->out_grad[output]) continue;
        pl_edge *n = pl_reduce(b, "ReduceSum", pl_full_like(b, x, 1), axes, true);
        pl_edge *share = pl_div(b, pl_cast_like(b, c->out_grad[output], x), n);
        dx = output == 1 ? pl_add(b, dx, share)
                         : pl_sub(b, dx, pl_mul(b, z, pl_mul(b, share, pl_mul(b, r, r))));
    }
    c->in_grad[0] = pl_cast_like(b, dx, c->in[0]);
}

/* Before opset 17 the operator was ONNX Runtime's, whose result has the type of the scale, and
 * whose input may have another. */
static void upgrade_layer_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *in[] = {pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)};
    plait_dtype given = in[0]->type.dtype, wanted = in[1]->type.dtype;
    plait_dtype both =
        given == PLAIT_FLOAT64 || wanted == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
    bool mixes = given && wanted && given != wanted;
    for (int i = 0; mixes && i < PL_COUNT(in); i++)
        if (in[i]) in[i] = pl_cast(b, in[i], both);
    pl_emit_node(b, "LayerNormalization", (pl_edges){in, PL_COUNT(in)}, pl_attrs_of(node),
                 node->output_count, out);
    if (mixes) out[0] = pl_cast(b, out[0], wanted);
}

#define NORM                                                                                       \
    .infer = infer_norm, .run = run_norm, .vjp = vjp_norm, .computes_in = PL_F32 | PL_F64,         \
    .overwrites = PL_INPUT(0), .flags = PL_OP_NORMALISES, .axes = &pl_axes_from_axis,              \
    .weights = PL_INPUTS_FROM(1)

const pl_op pl_nn_layer_norm_ops[] = {
    {"LayerNormalization", .upgrade_before = 17, .upgrade = upgrade_layer_norm, .variant = CENTRED,
     NORM},
    {"RMSNormalization", .variant = UNCENTRED, NORM},
    {0},
};
