/* LayerNormalization and RMSNormalization, which is the same without centring. Statistics are
 * computed in float32, or in float64 for float64 data, whatever `stash_type` says.
 *
 * Each has a private twin for a norm that was spelt out, which is written out that way again. */
#include "ops/nn/layer_norm.h"

#include "base/convert.h"
#include "kernels/normalize.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/older/forms.h"
#include "ops/on_device/forms.h"

#include <math.h>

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

typedef struct norm {
    const pl_run *run;
    pl_norm_operand in[3];
    int64_t count; /* Of elements in a row. */
    float epsilon;
    bool centre;
} norm;

plait_status pl_norm_operand_of(pl_run *c, const pl_tensor *input, int axis,
                                pl_norm_operand *out_operand) {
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

/* Both leave the mean and the inverse of the deviation in `out_statistics`. */
static void normalize_f32(const norm *n, int64_t row, double *out_statistics) {
    pl_row_statistics found = n->run->kernels->normalize->standardize(
        (float *)n->run->out[0]->data + row * n->count, pl_norm_row(&n->in[0], row), n->count,
        n->centre, n->epsilon, pl_norm_row(&n->in[1], row), pl_norm_row(&n->in[2], row));
    out_statistics[0] = found.mean;
    out_statistics[1] = found.inverse_deviation;
}

static void normalize_f64(const norm *n, int64_t row, double *out_statistics) {
    const double *x = pl_norm_row(&n->in[0], row), *scale = pl_norm_row(&n->in[1], row);
    const double *bias = pl_norm_row(&n->in[2], row);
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
    norm n = {c, .count = pl_product(y->dims, axis, y->rank), .epsilon = pl_norm_epsilon(c->node),
              .centre = c->node->op->variant == PL_CENTRED};
    for (int i = 0; i < PL_COUNT(n.in) && !pl_failed(c->env); i++)
        pl_norm_operand_of(c, c->in[i], axis, &n.in[i]);
    if (!pl_failed(c->env))
        pl_parallel(c->threads, pl_product(y->dims, 0, axis), 0.4 * (double)n.count + 80,
                    normalize_rows, &n);
    for (int i = 0; i < PL_COUNT(n.in); i++)
        pl_tensor_release(&n.in[i].tensor);
    return pl_status(c->env);
}

pl_standardised pl_standardise_over(pl_builder *b, pl_edge *x, pl_ints axes, float epsilon,
                                    bool centre) {
    pl_standardised s = {0};
    for (; s.axis_count < axes.count; s.axis_count++)
        s.axes[s.axis_count] = axes.items[s.axis_count];
    pl_edge *d = centre ? pl_sub(b, x, pl_norm_mean(b, &s, x)) : x;
    pl_edge *variance = pl_norm_mean(b, &s, pl_mul(b, d, d));
    pl_edge *deviation = pl_emit1(b, "Sqrt", pl_shift(b, variance, epsilon));
    s.inverse_deviation = pl_div(b, pl_scalar_like(b, x, 1), deviation);
    s.z = pl_mul(b, d, s.inverse_deviation);
    return s;
}

pl_standardised pl_standardise(pl_builder *b, const pl_node *node, pl_edge *x, bool centre) {
    int64_t axes[PLAIT_MAX_RANK];
    int rank = pl_rank_of(b, x), count = 0;
    for (int axis = pl_axis(pl_attr_int(node, "axis", -1), rank); axis >= 0 && axis < rank; axis++)
        axes[count++] = axis;
    return pl_standardise_over(b, x, (pl_ints){axes, count}, pl_norm_epsilon(node), centre);
}

pl_edge *pl_norm_mean(pl_builder *b, const pl_standardised *s, pl_edge *x) {
    return pl_reduce(b, "ReduceMean", x, (pl_ints){s->axes, s->axis_count}, true);
}

static void expand_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0)), *bias = pl_input(node, 2);
    pl_edge *z = pl_standardise(b, node, x, node->op->variant == PL_CENTRED).z;
    pl_edge *y = pl_mul(b, z, pl_cast_like(b, pl_input(node, 1), x));
    if (bias) y = pl_add(b, y, pl_cast_like(b, bias, x));
    out[0] = pl_cast_like(b, y, pl_input(node, 0));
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
    .infer = infer_norm, .run = run_norm, .device = &pl_norm_on_device, .vjp = pl_vjp_norm,        \
    .computes_in = PL_F32 | PL_F64, .overwrites = PL_INPUT(0), .flags = PL_OP_NORMALISES,          \
    .axes = &pl_axes_from_axis, .weights = PL_INPUTS_FROM(1)

const pl_op pl_nn_layer_norm_ops[] = {
    {"LayerNormalization", .upgrade_before = 17, .upgrade = upgrade_layer_norm,
     .variant = PL_CENTRED, NORM, .older = pl_older_layer_norm},
    {"RMSNormalization", .variant = PL_UNCENTRED, NORM, .older = pl_older_rms_norm},
    {"LayerNormalization", PL_FUSED_DOMAIN, .expand = expand_norm, .variant = PL_CENTRED, NORM},
    {"RMSNormalization", PL_FUSED_DOMAIN, .expand = expand_norm, .variant = PL_UNCENTRED, NORM},
    {0},
};
