/* Operators that make a tensor from a shape or a few numbers. */
#include "base/convert.h"
#include "kernels/elementwise.h"
#include "ops/core/axes.h"
#include "ops/core/contents.h"
#include "ops/core/extremes.h"
#include "ops/core/vjp.h"
#include "ops/older/forms.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/move.h"

#include <math.h>

/* Shape and Size */

typedef struct axis_range {
    int begin, count;
} axis_range;

static axis_range reported_axes(const pl_node *node, int rank) {
    int begin = pl_axis(pl_clamp(pl_attr_int(node, "start", 0), -rank, rank), rank);
    int end = pl_axis(pl_clamp(pl_attr_int(node, "end", rank), -rank, rank), rank);
    return (axis_range){begin, end > begin ? end - begin : 0};
}

static void infer_shape(pl_infer *c) {
    c->out[0].dtype = PLAIT_INT64;
    if (pl_type_is_ranked(c->in[0]))
        pl_infer_append(c, 0, pl_dim_of(reported_axes(c->node, c->in[0]->rank).count));
    else
        pl_infer_unknown(c, 0, 1);
}

static void contents_of_shape(pl_infer *c) {
    const pl_type *x = c->in[0];
    if (pl_type_is_ranked(x))
        pl_contents_set(c, 0, x->dims + reported_axes(c->node, x->rank).begin);
}

static plait_status run_shape(pl_run *c) {
    axis_range axes = reported_axes(c->node, c->in[0]->rank);
    memcpy(c->out[0]->data, c->in[0]->dims + axes.begin, (size_t)axes.count * sizeof(int64_t));
    return PLAIT_OK;
}

static void infer_size(pl_infer *c) {
    c->out[0].dtype = PLAIT_INT64;
    pl_infer_set(c, 0, 0, NULL);
}

static void contents_of_size(pl_infer *c) {
    const pl_type *x = c->in[0];
    if (!pl_type_is_ranked(x)) return;
    pl_dim count = pl_dim_product(c->algebra, x->dims, 0, x->rank);
    pl_contents_set(c, 0, &count);
}

static plait_status run_size(pl_run *c) {
    *(int64_t *)c->out[0]->data = pl_tensor_count(c->in[0]);
    return PLAIT_OK;
}

/* ConstantOfShape */

static void infer_constant_of_shape(pl_infer *c) {
    const pl_tensor *value = pl_attr_tensor(c->node, "value");
    c->out[0].dtype = value ? value->dtype : PLAIT_FLOAT32;
    if (value && !pl_infer_check(c, pl_tensor_count(value) == 1, "value must have one element"))
        return;
    if (!pl_type_is_ranked(c->in[0])) return;
    pl_dim dims[PLAIT_MAX_RANK];
    int rank = pl_infer_shape_input(c, 0, dims);
    if (rank >= 0) pl_infer_set(c, 0, rank, dims);
}

static void contents_of_constant_of_shape(pl_infer *c) {
    const pl_tensor *value = pl_attr_tensor(c->node, "value");
    double fill =
        value && pl_dtype_in(value->dtype, PL_FOLLOWED_TYPES) ? pl_tensor_float(value, 0) : 0;
    if (fill != floor(fill) || fabs(fill) > INT32_MAX) return;
    pl_extremes uniform = pl_extremes_uniform(pl_dim_of((int64_t)fill), false);
    pl_extremes_write(c, 0, &uniform);
}

static plait_status run_constant_of_shape(pl_run *c) {
    const pl_tensor *value = pl_attr_tensor(c->node, "value");
    pl_run_fill(c, c->out[0], value ? value->data : pl_zero_element);
    return PLAIT_OK;
}

/* Range */

/* Reads a scalar input if it is an integer, or a float that is known to be exactly a fraction. */
static bool read_fraction(pl_infer *c, int input, pl_element *out_fraction) {
    const pl_type *type = c->in[input];
    if (!pl_dtype_is_float(type->dtype)) {
        *out_fraction = (pl_element){pl_infer_size(c, input, 0), 1};
        return true;
    }
    const pl_tensor *data = pl_infer_data(c, input);
    if (data) {
        if (!pl_element_of_float(pl_tensor_float(data, 0), PLAIT_FLOAT64, out_fraction))
            return false;
    } else {
        if (!type->contents) return false;
        *out_fraction = type->contents[0];
    }
    return pl_is_binary_fraction(*out_fraction);
}

static bool read_whole_number(pl_infer *c, int input, pl_dim *out_number) {
    pl_element fraction;
    if (!read_fraction(c, input, &fraction) || fraction.denominator != 1) return false;
    *out_number = fraction.value;
    return true;
}

/* Reads the start, the limit and the step as multiples of one unit. */
static bool read_in_one_unit(pl_infer *c, pl_dim out_multiples[3]) {
    pl_element fractions[3];
    int64_t common = 1;
    for (int i = 0; i < 3; i++) {
        if (!read_fraction(c, i, &fractions[i])) return false;
        common = pl_max(common, fractions[i].denominator);
    }
    for (int i = 0; i < 3; i++)
        out_multiples[i] =
            pl_dim_affine(c->algebra, fractions[i].value, common / fractions[i].denominator, 0);
    return true;
}

static pl_dim rounded_range_length(pl_infer *c) {
    pl_algebra *algebra = c->algebra;
    pl_real ends[3];
    for (int i = 0; i < 3; i++)
        if (!pl_reals_read(c, c->in[i], &ends[i])) return pl_dim_unknown(algebra);
    pl_real span = pl_real_apply(algebra, PL_REAL_SUB, ends[1], ends[0]);
    pl_dim length;
    if (!pl_real_round(algebra, pl_real_apply(algebra, PL_REAL_DIV, span, ends[2]), PL_CEILING,
                       &length))
        return pl_dim_unknown(algebra);
    return pl_dim_max(algebra, length, pl_dim_of(0));
}

static pl_dim exact_range_length(pl_infer *c) {
    pl_algebra *algebra = c->algebra;
    pl_dim ends[3];
    if (!read_in_one_unit(c, ends)) return rounded_range_length(c);
    pl_dim start = ends[0], limit = ends[1], delta = ends[2];
    if (!pl_infer_check(c, !pl_dim_is(delta, 0), "delta is 0")) return pl_dim_of(0);
    pl_dim span = pl_dim_sub(algebra, limit, start);
    if (pl_prove_le(algebra, delta, pl_dim_of(-1))) {
        span = pl_dim_affine(algebra, span, -1, 0);
        delta = pl_dim_affine(algebra, delta, -1, 0);
    } else if (!pl_prove_le(algebra, pl_dim_of(1), delta)) {
        return pl_dim_unknown(algebra);
    }
    return pl_dim_max(algebra, pl_dim_ceil_div(algebra, span, delta), pl_dim_of(0));
}

/* Floats are worked in float64, which is as precise as any stash_type asks. */
static pl_dim float_range_length(pl_infer *c) {
    double ends[3];
    for (int i = 0; i < 3; i++) {
        const pl_tensor *data = pl_infer_data(c, i);
        if (!data) return exact_range_length(c);
        ends[i] = pl_tensor_float(data, 0);
    }
    double length = ceil((ends[1] - ends[0]) / ends[2]);
    if (!pl_infer_check(c, ends[2] != 0 && length < 0x1p62,
                        "the range from %g to %g in steps of %g has no end", ends[0], ends[1],
                        ends[2]))
        return pl_dim_of(0);
    return pl_dim_of(length > 0 ? (int64_t)length : 0);
}

static void infer_range(pl_infer *c) {
    int64_t stash = pl_attr_int(c->node, "stash_type", PLAIT_FLOAT32);
    pl_infer_check(c, pl_dtype_is_valid(stash) && pl_dtype_is_float((plait_dtype)stash),
                   "stash_type must be a float type");
    for (int i = 0; i < 3; i++)
        if (!pl_infer_scalar(c, i)) return;
    pl_infer_append(
        c, 0, pl_dtype_is_float(c->in[0]->dtype) ? float_range_length(c) : exact_range_length(c));
}

static void contents_of_range(pl_infer *c) {
    pl_algebra *algebra = c->algebra;
    pl_dim start, delta, elements[PL_MAX_CONTENTS];
    if (!read_whole_number(c, 0, &start) || !read_whole_number(c, 2, &delta)) return;
    for (int i = 0; i < pl_contents_count(&c->out[0]); i++)
        elements[i] = pl_dim_add(algebra, start, pl_dim_affine(algebra, delta, i, 0));
    pl_contents_set(c, 0, elements);
    pl_extremes line = {.first = start, .steps = {delta}};
    pl_extremes_complete(algebra, &c->out[0], &line);
    pl_extremes_write(c, 0, &line);
}

static plait_status run_range(pl_run *c) {
    enum { BLOCK = 1024 };
    const pl_tensor *y = c->out[0];
    bool is_float = pl_dtype_is_float(y->dtype);
    double start = pl_tensor_float(c->in[0], 0), delta = pl_tensor_float(c->in[2], 0);
    uint64_t whole_start = (uint64_t)pl_tensor_int(c->in[0], 0);
    uint64_t whole_delta = (uint64_t)pl_tensor_int(c->in[2], 0);
    union {
        double real;
        uint64_t whole;
    } block[BLOCK];
    for (int64_t done = 0; done < y->dims[0]; done += BLOCK) {
        int64_t count = pl_min(BLOCK, y->dims[0] - done);
        void *to = pl_tensor_at(y, done);
        if (is_float) {
            for (int64_t i = 0; i < count; i++)
                block[i].real = start + (double)(done + i) * delta;
            pl_convert(to, y->dtype, block, PLAIT_FLOAT64, count);
        } else if (done == 0) {
            for (int64_t i = 0; i < count; i++)
                block[i].whole = whole_start + (uint64_t)i * whole_delta;
            pl_convert(to, y->dtype, block, PLAIT_INT64, count);
        } else { /* Integers do not round, so a later block is the first plus a number. */
            pl_convert(block, y->dtype, &(uint64_t){(uint64_t)done * whole_delta}, PLAIT_INT64, 1);
            pl_apply(c->kernels, &(pl_scalar_function){PL_FN_ADD}, y->dtype,
                     &(pl_span){to, {y->data, block}, 2, count});
        }
    }
    return PLAIT_OK;
}

/* y[i] = start + i * delta */
static void vjp_range(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *grad = c->out_grad[0];
    if (c->wanted[0]) c->in_grad[0] = pl_reshape_like(b, pl_emit1(b, "ReduceSum", grad), c->in[0]);
    if (c->wanted[2]) {
        pl_edge *steps = pl_cast_like(b, pl_iota(b, pl_length_of(b, grad, 0)), grad);
        c->in_grad[2] =
            pl_reshape_like(b, pl_emit1(b, "ReduceSum", pl_mul(b, grad, steps)), c->in[2]);
    }
}

/* EyeLike */

static void infer_eye_like(pl_infer *c) {
    int64_t dtype = pl_attr_int(c->node, "dtype", c->in[0]->dtype);
    if (!pl_infer_rank(c, 0, 2, 2) ||
        !pl_infer_check(c, pl_dtype_is_valid(dtype) && pl_dtype_in((plait_dtype)dtype, PL_NUMBERS),
                        "dtype %lld is not a type of real number", (long long)dtype))
        return;
    pl_infer_like(c, 0, 0);
    c->out[0].dtype = (plait_dtype)dtype;
}

static plait_status run_eye_like(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int64_t rows = y->dims[0], columns = y->dims[1], one = 1;
    int64_t shift = pl_clamp(pl_attr_int(c->node, "k", 0), -rows, columns);
    pl_run_fill(c, y, pl_zero_element);
    for (int64_t row = pl_max(0, -shift); row < pl_min(rows, columns - shift); row++)
        pl_convert(pl_tensor_at(y, row * columns + row + shift), y->dtype, &one, PLAIT_INT64, 1);
    return PLAIT_OK;
}

#define READS_SHAPE (PL_OP_READS_SHAPE | PL_OP_ZERO_GRADIENT)

const pl_op pl_tensor_generate_ops[] = {
    {"Shape", .flags = READS_SHAPE | PL_OP_UNRANKED, .infer = infer_shape,
     .contents = contents_of_shape, .run = run_shape, .any_layout = PL_INPUT(0),
     .axes = &pl_axes_lost, .older = pl_older_shape},
    {"Size", .flags = READS_SHAPE | PL_OP_UNRANKED, .infer = infer_size,
     .contents = contents_of_size, .run = run_size, .any_layout = PL_INPUT(0),
     .axes = &pl_axes_lost},
    {"ConstantOfShape", .flags = PL_OP_UNRANKED, .infer = infer_constant_of_shape,
     .contents = contents_of_constant_of_shape, .run = run_constant_of_shape,
     PL_ON_DEVICE(PL_INPUT(0)), .axes = &pl_axes_lost},
    {"Range", .infer = infer_range, .contents = contents_of_range, .run = run_range,
     .device = &pl_range_on_device, .vjp = vjp_range, .axes = &pl_axes_lost,
     .settings = PL_ALL_INPUTS},
    {"EyeLike", .flags = READS_SHAPE, .infer = infer_eye_like, .run = run_eye_like,
     .any_layout = PL_INPUT(0), .axes = &pl_axes_lost},
    {0},
};
