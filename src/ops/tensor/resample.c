#include "ops/tensor/resample.h"

#include "base/convert.h"
#include "device/index.h"
#include "kernels/indexed.h"
#include "kernels/program.h"
#include "ops/math/elementwise.h"
#include "ops/tensor/move.h"

#include <math.h>

/* Where each output position reads from */

/* The coordinate in the input, of `from` positions, of position `at` of the output's `to`. */
static double source_of(const pl_resampling *how, int axis, int64_t from, int64_t to, int64_t at) {
    const pl_resampled_axis *scale = &how->axes[axis];
    double x = (double)at, last = (double)(from - 1);
    double centre = (x + 0.5) * scale->denominator / scale->numerator;
    double exact_length = (double)from * scale->numerator / scale->denominator;
    switch (how->coordinates) {
    case PL_HALF_PIXEL: return centre - 0.5;
    case PL_HALF_PIXEL_SYMMETRIC:
        return (double)from / 2 * (1 - (double)to / exact_length) + centre - 0.5;
    case PL_PYTORCH_HALF_PIXEL: return to > 1 ? centre - 0.5 : 0;
    case PL_ALIGN_CORNERS: return to > 1 ? x * last / (double)(to - 1) : 0;
    case PL_ASYMMETRIC: return x * scale->denominator / scale->numerator;
    case PL_TF_HALF_PIXEL: return centre;
    case PL_CROP_AND_RESIZE: break;
    }
    if (to == 1) return (scale->start + scale->end) / 2 * last;
    return scale->start * last + x * (scale->end - scale->start) * last / (double)(to - 1);
}

static double round_coordinate(pl_nearest nearest, double x) {
    if (nearest == PL_HALF_DOWN) return ceil(x - 0.5);
    if (nearest == PL_HALF_UP) return floor(x + 0.5);
    return nearest == PL_ALWAYS_DOWN ? floor(x) : ceil(x);
}

/* A NaN gives 0. */
static int64_t clamp_coordinate(double x, int64_t size) {
    return !(x > 0) ? 0 : x < (double)(size - 1) ? (int64_t)x : size - 1;
}

double pl_cubic_weight(double distance, double a) {
    double x = fabs(distance);
    if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? ((x - 5) * x + 8) * x * a - 4 * a : 0;
}

/* One axis's work: each of `to` positions is a weighted sum of `taps` of the input's `from`. */
typedef struct pass {
    const pl_kernels *kernels;
    int64_t from, to, taps, row_length;
    int64_t *indices; /* This and the weights are [to, taps]. */
    double *weights;
    float *narrow_weights;
    const void *in;
    void *out;
} pass;

/* Fills in the taps of one position. The filter is widened by 1 / `shrink`. */
static void place_taps(const pl_resampling *how, const pass *p, int64_t at, double source,
                       double shrink) {
    int64_t *indices = p->indices + at * p->taps, reach = p->taps / 2;
    double *weights = p->weights + at * p->taps, total = 0, before = floor(source);
    for (int64_t tap = 0; tap < p->taps; tap++) {
        double position = before + (double)(tap + 1 - reach);
        double distance = (position - source) * shrink;
        indices[tap] = clamp_coordinate(position, p->from);
        weights[tap] = how->filter == PL_INTERPOLATE_CUBIC ? pl_cubic_weight(distance, how->cubic_a)
                       : fabs(distance) < 1                ? 1 - fabs(distance)
                                                           : 0;
        if (how->exclude_outside && position != (double)indices[tap]) weights[tap] = 0;
        total += weights[tap];
    }
    for (int64_t tap = 0; tap < p->taps; tap++) {
        if (total != 0 && total != 1) weights[tap] /= total;
        p->narrow_weights[at * p->taps + tap] = (float)weights[tap];
    }
}

static plait_status plan_pass(pl_run *c, const pl_resampling *how, int axis, pass *p) {
    const pl_resampled_axis *scale = &how->axes[axis];
    double shrink = how->antialias ? fmin(scale->numerator / scale->denominator, 1) : 1;
    bool nearest = how->filter == PL_INTERPOLATE_NEAREST;
    p->taps =
        nearest ? 1 : 2 * (int64_t)ceil((how->filter == PL_INTERPOLATE_CUBIC ? 2 : 1) / shrink);
    p->indices = pl_run_scratch(c, (size_t)p->to, (size_t)p->taps * sizeof(int64_t));
    if (!nearest) {
        p->weights = pl_run_scratch(c, (size_t)p->to, (size_t)p->taps * sizeof(double));
        p->narrow_weights = pl_run_scratch(c, (size_t)p->to, (size_t)p->taps * sizeof(float));
    }
    PL_TRY(pl_status(c->env));
    for (int64_t at = 0; at < p->to; at++) {
        double source = source_of(how, axis, p->from, p->to, at);
        if (nearest)
            p->indices[at] = clamp_coordinate(round_coordinate(how->nearest, source), p->from);
        else
            place_taps(how, p, at, source, shrink);
    }
    return PLAIT_OK;
}

/* Weighted sums. An item of work is one position of the axis, with all the axes after it. */

static void blend_floats(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    pl_blend blend = {p->from,           p->to, p->taps, p->row_length, p->indices,
                      p->narrow_weights, p->in, p->out};
    p->kernels->indexed->blend(&blend, begin, end);
}

static void blend_doubles(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    for (int64_t item = begin; item < end; item++) {
        const double *in = (const double *)p->in + item / p->to * p->from * p->row_length;
        int64_t first = item % p->to * p->taps;
        for (int64_t i = 0; i < p->row_length; i++) {
            double sum = 0;
            for (int64_t tap = first; tap < first + p->taps; tap++)
                sum += p->weights[tap] * in[p->indices[tap] * p->row_length + i];
            ((double *)p->out)[item * p->row_length + i] = sum;
        }
    }
}

/* Whether the pass does nothing but repeat each element of the last axis twice. */
static bool doubles_elements(const pass *p) {
    bool doubles = p->row_length == 1 && p->to == 2 * p->from;
    for (int64_t at = 0; doubles && at < p->to; at++)
        doubles = p->indices[at] == at / 2;
    return doubles;
}

static void double_floats(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    p->kernels->indexed->repeat_twice((float *)p->out + 2 * begin, (const float *)p->in + begin,
                                      end - begin);
}

static plait_status pass_on_device(pl_run *c, const pass *p, int axis, const pl_tensor *to,
                                   const pl_tensor *from) {
    pl_tensor indices = {PLAIT_INT64, 2, p->indices, NULL, {p->to, p->taps}, {p->taps, 1}};
    if (p->narrow_weights) {
        pl_tensor weights = indices;
        weights.dtype = PLAIT_FLOAT32;
        weights.data = p->narrow_weights;
        pl_device_blend(c->queue, pl_along_axes(from, axis, axis + 1), to, from, &indices,
                        &weights);
    } else {
        indices.rank = 1;
        pl_device_pick(c->queue, to, from, axis, &indices);
    }
    return pl_status(c->env);
}

static plait_status resample_axis(pl_run *c, const pl_resampling *how, int axis,
                                  const pl_tensor *to, const pl_tensor *from) {
    pass p = {.kernels = c->kernels,
              .from = from->dims[axis],
              .to = to->dims[axis],
              .row_length = pl_product(to->dims, axis + 1, to->rank),
              .in = from->data,
              .out = to->data};
    PL_TRY(plan_pass(c, how, axis, &p));
    if (c->queue) return pass_on_device(c, &p, axis, to, from);
    if (how->filter != PL_INTERPOLATE_NEAREST)
        pl_parallel(c->threads, pl_product(to->dims, 0, axis + 1),
                    (double)p.taps * (1 + (double)p.row_length / 4),
                    to->dtype == PLAIT_FLOAT32 ? blend_floats : blend_doubles, &p);
    else if (to->dtype == PLAIT_FLOAT32 && doubles_elements(&p))
        pl_parallel(c->threads, pl_tensor_count(from), 1, double_floats, &p);
    else
        return pl_run_pick(c, to, from, axis, p.indices, p.to);
    return PLAIT_OK;
}

/* The whole tensor */

/* Lists the axes that change. Those that shrink come first and those that grow last, and the last
 * axis, whose pass cannot use vectors, is treated while the tensor is smallest. */
static int order_passes(const pl_resampling *how, const pl_tensor *to, const pl_tensor *from,
                        int *out_axes) {
    int count = 0;
    for (int axis = 0; axis < to->rank; axis++)
        if (to->dims[axis] < from->dims[axis]) out_axes[count++] = axis;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        const pl_resampled_axis *scale = &how->axes[axis];
        bool moves = scale->numerator != scale->denominator || scale->start != 0 || scale->end != 1;
        if (to->dims[axis] > from->dims[axis] || (to->dims[axis] == from->dims[axis] && moves))
            out_axes[count++] = axis;
    }
    return count;
}

static plait_status resample_axes(pl_run *c, const pl_resampling *how, const pl_tensor *to,
                                  const pl_tensor *from) {
    int axes[PLAIT_MAX_RANK], count = order_passes(how, to, from, axes);
    pl_tensor current = *from;
    if (count == 0) pl_run_copy(c, to, from);
    for (int i = 0; i < count; i++) {
        pl_tensor next = *to;
        if (i < count - 1) {
            pl_tensor shape = current;
            shape.dims[axes[i]] = to->dims[axes[i]];
            PL_TRY(pl_run_scratch_tensor(c, to->dtype, to->rank, shape.dims, &next));
        }
        PL_TRY(resample_axis(c, how, axes[i], &next, &current));
        current = next;
    }
    return PLAIT_OK;
}

/* Rounds to the nearest values that the integer type `dtype` holds. */
static void round_to_integers(const pl_tensor *tensor, plait_dtype dtype) {
    bool is_signed = pl_dtype_in(dtype, PL_SIGNED);
    double limit = dtype == PLAIT_BOOL ? 2 : ldexp(1, pl_dtype_bits(dtype) - is_signed);
    double least = is_signed ? -limit : 0, greatest = floor(nextafter(limit, 0));
    double *values = tensor->data;
    for (int64_t i = 0, count = pl_tensor_count(tensor); i < count; i++)
        values[i] = fmin(fmax(rint(values[i]), least), greatest);
}

/* The same from float32 to bytes, which pictures are made of, in one pass. */
static void round_to_bytes(pl_run *c, const pl_tensor *to, const pl_tensor *from) {
    float least = to->dtype == PLAIT_INT8 ? INT8_MIN : 0;
    const pl_scalar_function steps[] = {{PL_FN_CLAMP, least, least + UINT8_MAX}, {PL_FN_ROUND}};
    pl_program program;
    pl_program_begin(&program);
    int value = pl_program_input(&program, PLAIT_FLOAT32);
    for (int i = 0; i < PL_COUNT(steps); i++)
        value = pl_program_apply(&program, steps[i], &value, PLAIT_FLOAT32);
    program.outputs[program.output_count++] = pl_program_cast(&program, value, to->dtype);
    pl_instruction room[PL_COUNT(steps) + 1];
    pl_compiled_program code = pl_compile_program(&program, room);
    pl_run_program(c->kernels, c->threads, &code, &from, &to);
}

static plait_status resample_widened(pl_run *c, const pl_resampling *how) {
    const pl_tensor *x = c->in[0], *y = c->out[0];
    bool is_float = pl_dtype_is_float(x->dtype);
    bool is_bytes = x->dtype == PLAIT_UINT8 || x->dtype == PLAIT_INT8;
    plait_dtype wide = is_float || is_bytes ? PLAIT_FLOAT32 : PLAIT_FLOAT64;
    pl_tensor from, to;
    PL_TRY(pl_run_scratch_tensor(c, wide, x->rank, x->dims, &from));
    PL_TRY(pl_run_scratch_tensor(c, wide, y->rank, y->dims, &to));
    pl_map_pair(c, PL_FN_COPY, &from, x, NULL);
    PL_TRY(resample_axes(c, how, &to, &from));
    if (is_bytes) {
        round_to_bytes(c, y, &to);
        return PLAIT_OK;
    }
    if (!is_float) round_to_integers(&to, y->dtype);
    pl_map_pair(c, PL_FN_COPY, y, &to, NULL);
    return PLAIT_OK;
}

/* Overwrites the positions that a crop takes from outside the input. */
static void extrapolate(pl_run *c, const pl_resampling *how) {
    const pl_tensor *x = c->in[0], *y = c->out[0];
    int64_t element[2] = {0};
    if (pl_dtype_in(y->dtype, PL_NUMBERS))
        pl_convert(element, y->dtype, &how->extrapolation, PLAIT_FLOAT64, 1);
    for (int axis = 0; axis < y->rank; axis++) {
        for (int64_t at = 0; at < y->dims[axis]; at++) {
            /* The crop is usually given in float32, and is no more exact than that. */
            float source = (float)source_of(how, axis, x->dims[axis], y->dims[axis], at);
            if (source >= 0 && source <= (float)(x->dims[axis] - 1)) continue;
            pl_tensor outside = pl_tensor_select(y, axis, at);
            pl_run_fill(c, &outside, element);
        }
    }
}

plait_status pl_resample(pl_run *c, const pl_resampling *how) {
    bool as_it_is =
        how->filter == PL_INTERPOLATE_NEAREST || pl_dtype_in(c->in[0]->dtype, PL_F32 | PL_F64);
    PL_TRY(as_it_is ? resample_axes(c, how, c->out[0], c->in[0]) : resample_widened(c, how));
    if (how->coordinates == PL_CROP_AND_RESIZE) extrapolate(c, how);
    return PLAIT_OK;
}
