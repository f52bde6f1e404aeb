/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. */
#include "base/convert.h"
#include "kernels/int8.h"
#include "ops/core/axes.h"
#include "ops/core/vjp.h"
#include "ops/older/forms.h"
#include "ops/on_device/forms.h"
#include "ops/quant/operands.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { X, SCALE, ZERO };

/* Shapes */

static void require_parameter_shape(pl_infer *c) {
    const pl_type *x = c->in[X], *scale = c->in[SCALE];
    int64_t block = pl_attr_int(c->node, "block_size", 0);
    if (!pl_infer_check(c, block >= 0, "block_size is negative")) return;
    if (pl_type_count(scale) == 1 && scale->rank <= 1) {
        pl_infer_scalar(c, ZERO);
        return;
    }
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", 1), x->rank);
    if (pl_failed(c->env)) return;
    if (block > 0) {
        pl_type blocked = *x;
        blocked.dims[axis] = pl_dim_ceil_div(c->algebra, x->dims[axis], pl_dim_of(block));
        pl_infer_shape_is(c, SCALE, blocked.rank, blocked.dims);
    } else if (pl_infer_rank(c, SCALE, 1, 1)) {
        pl_infer_broadcasts_to(c, SCALE, 1, &x->dims[axis]);
    }
    pl_infer_shape_is(c, ZERO, scale->rank, scale->dims);
}

static plait_dtype dtype_attr(pl_infer *c, const char *name, plait_dtype fallback,
                              pl_dtypes allowed) {
    int64_t number = pl_attr_int(c->node, name, 0);
    if (number == 0) return fallback;
    bool is_allowed = pl_dtype_is_valid(number) && pl_dtype_in((plait_dtype)number, allowed);
    return pl_infer_check(c, is_allowed, "%s cannot be %" PRId64, name, number)
               ? (plait_dtype)number
               : fallback;
}

static void infer_quantize(pl_infer *c) {
    const pl_type *zero = c->in[ZERO];
    plait_dtype dtype =
        dtype_attr(c, "output_dtype", zero ? zero->dtype : PLAIT_UINT8, PL_INTEGERS | PL_FLOATS);
    pl_infer_check(c, !zero || zero->dtype == dtype, "output_dtype is not the zero point's type");
    pl_infer_check(c, pl_dtype_size(dtype) <= (pl_dtype_is_float(dtype) ? 1u : 4u),
                   "%s is no quantised type", pl_dtype_name(dtype));
    dtype_attr(c, "precision", PLAIT_FLOAT32, PL_FLOATS);
    c->out[0].dtype = dtype;
    pl_infer_like(c, 0, X);
    require_parameter_shape(c);
}

static void infer_dequantize(pl_infer *c) {
    c->out[0].dtype = dtype_attr(c, "output_dtype", c->in[SCALE]->dtype, PL_FLOATS);
    pl_infer_like(c, 0, X);
    require_parameter_shape(c);
}

/* Running */

/* The elements as [outer, length, inner], and where each one's parameters are. */
typedef struct job {
    const pl_run *run;
    int64_t length, inner, block; /* The length is 1 where one scale serves all. */
    bool is_blocked;
    const float *scales, *zeros; /* `zeros` may be NULL. */
    bool saturates;
    plait_dtype precision;
} job;

enum { CHUNK = 256 };

static int64_t parameter_index(const job *j, int64_t element) {
    int64_t along = element / j->inner % j->length;
    if (!j->is_blocked) return along;
    int64_t outer = element / j->inner / j->length;
    return (outer * pl_ceil_div(j->length, j->block) + along / j->block) * j->inner +
           element % j->inner;
}

/* How many elements from this one on, at most `limit`, share its parameters. */
static int64_t run_length(const job *j, int64_t element, int64_t limit) {
    if (!j->is_blocked) return pl_min(j->inner - element % j->inner, limit);
    int64_t along = element % j->length;
    return j->inner > 1 ? 1 : pl_min(pl_min(j->block - along % j->block, j->length - along), limit);
}

static float to_precision(float value, plait_dtype precision) {
    if (pl_dtype_size(precision) >= sizeof(float)) return value;
    return pl_decode_small_float(precision, pl_encode_small_float(precision, value, false));
}

static void quantize_any(const job *j, char *to, const float *from, int64_t count, float scale,
                         float zero) {
    plait_dtype dtype = j->run->out[0]->dtype;
    double span = ldexp(1, pl_dtype_bits(dtype)),
           low = pl_dtype_in(dtype, PL_SIGNED) ? -span / 2 : 0;
    for (int64_t i = 0; i < count; i++, to += pl_dtype_size(dtype)) {
        float ratio = to_precision(to_precision(from[i], j->precision) / scale, j->precision);
        if (pl_dtype_is_float(dtype)) {
            *to = (char)pl_encode_small_float(dtype, j->zeros ? ratio + zero : ratio, j->saturates);
        } else {
            double rounded = fmin(fmax((double)nearbyintf(ratio) + zero, low), low + span - 1);
            pl_convert(to, dtype, &rounded, PLAIT_FLOAT64, 1);
        }
    }
}

static void quantize_range(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_tensor *x = j->run->in[X], *y = j->run->out[0];
    bool is_common = pl_is_8_bit(y->dtype) && j->precision == PLAIT_FLOAT32;
    for (int64_t count; begin < end; begin += count) {
        count = run_length(j, begin,
                           x->dtype == PLAIT_FLOAT32 ? end - begin : pl_min(end - begin, CHUNK));
        int64_t at = parameter_index(j, begin);
        float widened[CHUNK], zero = j->zeros ? j->zeros[at] : 0;
        const float *from = pl_element_at(x, begin);
        if (x->dtype != PLAIT_FLOAT32) {
            pl_convert(widened, PLAIT_FLOAT32, from, x->dtype, count);
            from = widened;
        }
        if (is_common)
            j->run->kernels->int8->quantize(
                pl_element_at(y, begin), from, count,
                (pl_quantization){y->dtype, j->scales[at], (int32_t)zero});
        else
            quantize_any(j, pl_element_at(y, begin), from, count, j->scales[at], zero);
    }
}

static void dequantize_range(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_tensor *x = j->run->in[X], *y = j->run->out[0];
    bool is_common = pl_is_8_bit(x->dtype) && y->dtype == PLAIT_FLOAT32;
    for (int64_t count; begin < end; begin += count) {
        count = run_length(j, begin, is_common ? end - begin : pl_min(end - begin, CHUNK));
        int64_t at = parameter_index(j, begin);
        float reals[CHUNK], zero = j->zeros ? j->zeros[at] : 0;
        if (is_common) {
            j->run->kernels->int8->dequantize(
                pl_element_at(y, begin), pl_element_at(x, begin), count,
                (pl_quantization){x->dtype, j->scales[at], (int32_t)zero});
            continue;
        }
        pl_convert(reals, PLAIT_FLOAT32, pl_element_at(x, begin), x->dtype, count);
        for (int64_t i = 0; i < count; i++)
            reals[i] = (reals[i] - zero) * j->scales[at];
        pl_convert(pl_element_at(y, begin), y->dtype, reals, PLAIT_FLOAT32, count);
    }
}

static plait_status run_elements(pl_run *c, pl_range_function *work) {
    const pl_tensor *x = c->in[X], *scale = c->in[SCALE];
    job j = {c,
             1,
             pl_tensor_count(x),
             pl_attr_int(c->node, "block_size", 0),
             .scales = pl_run_floats(c, scale),
             .zeros = pl_run_floats(c, c->in[ZERO]),
             .saturates = pl_attr_int(c->node, "saturate", 1) != 0,
             .precision = (plait_dtype)pl_attr_int(c->node, "precision", 0)};
    PL_TRY(pl_status(c->env));
    if (!j.precision)
        j.precision = scale->dtype == PLAIT_FLOAT16 || scale->dtype == PLAIT_BFLOAT16
                          ? scale->dtype
                          : PLAIT_FLOAT32;
    if (pl_tensor_count(scale) > 1) {
        int axis = pl_axis(pl_attr_int(c->node, "axis", 1), x->rank);
        j.length = x->dims[axis];
        j.inner = pl_product(x->dims, axis + 1, x->rank);
        j.is_blocked = j.block > 0;
    }
    pl_parallel(c->threads, pl_tensor_count(x), 0.5, work, &j);
    return PLAIT_OK;
}

static plait_status run_quantize(pl_run *c) {
    return run_elements(c, quantize_range);
}

static plait_status run_dequantize(pl_run *c) {
    return run_elements(c, dequantize_range);
}

/* The result is linear in the scale, with the centred integers as its slope. */
static void vjp_dequantize(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[X], *scale = c->in[SCALE];
    if (c->wanted[X] || c->wanted[ZERO] || pl_attr_int(c->node, "block_size", 0) != 0) {
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "it has a gradient only for a scale without blocks");
        return;
    }
    pl_edge *slope =
        pl_emit(b, "DequantizeLinear", PL_EDGES(x, pl_full_like(b, scale, 1), c->in[ZERO]),
                pl_attrs_of(c->node));
    int rank = pl_rank_of(b, x), count = 0;
    int kept =
        pl_type_count(&scale->type) == 1 ? -1 : pl_axis(pl_attr_int(c->node, "axis", 1), rank);
    int64_t axes[PLAIT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        if (axis != kept) axes[count++] = axis;
    pl_edge *sum =
        pl_reduce(b, "ReduceSum", pl_mul(b, c->out_grad[0], slope), (pl_ints){axes, count}, false);
    c->in_grad[SCALE] = pl_cast_like(b, pl_reshape_like(b, sum, scale), scale);
}

/* DynamicQuantizeLinear */

static void infer_dynamic(pl_infer *c) {
    c->out[0] = pl_type_tensor(PLAIT_UINT8, c->in[X]->rank, c->in[X]->dims);
    c->out[SCALE] = pl_type_tensor(PLAIT_FLOAT32, 0, NULL);
    c->out[ZERO] = pl_type_tensor(PLAIT_UINT8, 0, NULL);
}

typedef struct survey {
    const pl_run *run;
    struct {
        _Alignas(PL_BUFFER_ALIGNMENT) float ends[2];
    } * ranges; /* One for each thread. */
} survey;

static void survey_range(void *user, int64_t begin, int64_t end, int worker) {
    const survey *s = user;
    s->run->kernels->int8->extend_range(pl_element_at(s->run->in[X], begin), end - begin,
                                        s->ranges[worker].ends);
}

/* Widens `range`, which is [0, 0], to hold the input. */
static plait_status find_range(pl_run *c, float range[2]) {
    int threads = pl_threads_count(c->threads);
    survey s = {c};
    s.ranges = pl_run_scratch(c, (size_t)threads, sizeof *s.ranges);
    if (!s.ranges) return pl_status(c->env);
    memset(s.ranges, 0, (size_t)threads * sizeof *s.ranges);
    pl_parallel(c->threads, pl_tensor_count(c->in[X]), 0.25, survey_range, &s);
    for (int i = 0; i < threads; i++)
        c->kernels->int8->extend_range(s.ranges[i].ends, 2, range);
    return PLAIT_OK;
}

static plait_status run_dynamic(pl_run *c) {
    int64_t count = pl_tensor_count(c->in[X]);
    float range[2] = {0, 0};
    PL_TRY(find_range(c, range));
    float scale = range[0] == range[1] ? 1 : (range[1] - range[0]) / 255;
    float zero = nearbyintf(fminf(fmaxf(-range[0] / scale, 0), 255));
    *(float *)c->out[SCALE]->data = scale;
    *(uint8_t *)c->out[ZERO]->data = (uint8_t)zero;
    job j = {c, 1, count, .scales = &scale, .zeros = &zero, .precision = PLAIT_FLOAT32};
    pl_parallel(c->threads, count, 0.5, quantize_range, &j);
    return PLAIT_OK;
}

const pl_op pl_quant_quantize_ops[] = {
    {"QuantizeLinear", .infer = infer_quantize, .run = run_quantize,
     .device = &pl_quantize_on_device, .no_gradient = PL_ROUNDS, .axes = &pl_axes_quantized,
     .settings = PL_INPUTS_FROM(1), .older = pl_older_quantize},
    {"DequantizeLinear", .infer = infer_dequantize, .run = run_dequantize,
     .device = &pl_dequantize_on_device, .vjp = vjp_dequantize, .axes = &pl_axes_quantized,
     .settings = PL_INPUTS_FROM(1), .older = pl_older_dequantize, .flags = PL_OP_DEQUANTIZES},
    {"DynamicQuantizeLinear", .infer = infer_dynamic, .run = run_dynamic, .no_gradient = PL_ROUNDS,
     .axes = &pl_axes_lost},
    {0},
};
