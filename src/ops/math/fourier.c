/* DFT and STFT. The last axis of a signal holds its real part and, if it has one, its imaginary. */
#include "kernels/fft.h"
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"
#include "ops/older/forms.h"

#include <math.h>

typedef struct form {
    bool inverse;
    bool halves_output; /* Only the first half of the spectrum is returned. */
    bool halves_input;  /* Only that half is given, and the signal is real. */
} form;

static form form_of(const pl_node *node) {
    bool inverse = pl_attr_int(node, "inverse", 0), onesided = pl_attr_int(node, "onesided", 0);
    return (form){inverse, onesided && !inverse, onesided && inverse};
}

static void upgrade_dft(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *axis = pl_emit_int(b, pl_attr_int(node, "axis", 1));
    out[0] = pl_emit(b, "DFT", PL_EDGES(pl_input(node, 0), pl_input(node, 1), axis),
                     PL_ATTRS(pl_attr_of(node, "inverse"), pl_attr_of(node, "onesided")));
}

/* The transform's length, for an axis of `size`. */
static pl_dim infer_length(pl_infer *c, pl_dim size) {
    pl_dim length = c->in[1]                        ? pl_infer_size(c, 1, 0)
                    : form_of(c->node).halves_input ? pl_dim_affine(c->algebra, size, 2, -2)
                                                    : size;
    pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(1), length),
                   "the transform's length is %s, but must be positive", pl_dim_label(length).text);
    return length;
}

static void infer_dft(pl_infer *c) {
    const pl_type *x = c->in[0];
    if (!pl_infer_rank(c, 0, 2, PLAIT_MAX_RANK) || !pl_infer_scalar(c, 1) || !pl_infer_scalar(c, 2))
        return;
    pl_dim parts = x->dims[x->rank - 1];
    if (!pl_infer_check(c,
                        pl_require_le(c->algebra, pl_dim_of(1), parts) &&
                            pl_require_le(c->algebra, parts, pl_dim_of(2)),
                        "the last axis has size %s, not 1 or 2", pl_dim_label(parts).text))
        return;
    form f = form_of(c->node);
    int64_t given = -2;
    if (c->in[2] && pl_infer_ints(c, 2, &given, 1) != 1) {
        pl_infer_unknown(c, 0, x->rank);
    } else {
        int axis = pl_infer_axis(c, given, x->rank);
        if (!pl_infer_check(c, axis < x->rank - 1, "the last axis cannot be transformed")) return;
        pl_dim length = infer_length(c, x->dims[axis]);
        if (f.halves_output)
            length =
                pl_dim_affine(c->algebra, pl_dim_floor_div(c->algebra, length, pl_dim_of(2)), 1, 1);
        pl_infer_like(c, 0, 0);
        c->out[0].dims[axis] = length;
    }
    c->out[0].dims[x->rank - 1] = pl_dim_of(f.halves_input ? 1 : 2);
}

/* The signals of a dense tensor, along one of its axes. */
typedef struct signals {
    void *data;
    bool is_float32;
    /* The tensor is [outer, length, inner, parts]; 2 parts if complex. */
    int64_t length, inner, parts;
} signals;

static signals signals_of(const pl_tensor *t, int axis) {
    return (signals){t->data, t->dtype == PLAIT_FLOAT32, t->dims[axis],
                     pl_product(t->dims, axis + 1, t->rank - 1), t->dims[t->rank - 1]};
}

static int64_t start_of(signals s, int64_t signal) {
    return (signal / s.inner * s.length * s.inner + signal % s.inner) * s.parts;
}

static inline double read_part(signals s, int64_t at) {
    return s.is_float32 ? ((const float *)s.data)[at] : ((const double *)s.data)[at];
}

static inline void write_part(signals s, int64_t at, double value) {
    if (s.is_float32)
        ((float *)s.data)[at] = (float)value;
    else
        ((double *)s.data)[at] = value;
}

/* The inverse transform is the forward one between two conjugations. */
typedef struct transform {
    signals x, y;
    form form;
    pl_fft fft;
    pl_complex *work; /* For each worker in turn. */
    int64_t work_count;
} transform;

static void read_signal(const transform *t, int64_t signal, pl_complex *to) {
    const signals x = t->x;
    int64_t n = t->fft.length, given = pl_min(x.length, t->form.halves_input ? n / 2 + 1 : n);
    double sign = t->form.inverse ? -1 : 1;
    for (int64_t k = 0, at = start_of(x, signal); k < given; k++, at += x.inner * x.parts)
        to[k] = (pl_complex){read_part(x, at), x.parts == 2 ? sign * read_part(x, at + 1) : 0};
    for (int64_t k = given; k < n; k++)
        to[k] = (pl_complex){0, 0};
    for (int64_t k = 1; t->form.halves_input && 2 * k < n; k++)
        to[n - k] = (pl_complex){to[k].re, -to[k].im};
}

static void write_signal(const transform *t, int64_t signal, const pl_complex *from) {
    const signals y = t->y;
    double scale = t->form.inverse ? 1 / (double)t->fft.length : 1;
    double imaginary_scale = t->form.inverse ? -scale : scale;
    for (int64_t k = 0, at = start_of(y, signal); k < y.length; k++, at += y.inner * y.parts) {
        write_part(y, at, from[k].re * scale);
        if (y.parts == 2) write_part(y, at + 1, from[k].im * imaginary_scale);
    }
}

static void transform_signals(void *user, int64_t begin, int64_t end, int worker) {
    const transform *t = user;
    pl_complex *work = t->work + worker * t->work_count;
    for (int64_t signal = begin; signal < end; signal++) {
        read_signal(t, signal, work);
        write_signal(t, signal, pl_fft_run(&t->fft, work));
    }
}

static plait_status run_dft(pl_run *c) {
    const pl_tensor *x = c->in[0];
    int axis = pl_axis(c->in[2] ? pl_tensor_int(c->in[2], 0) : -2, x->rank);
    transform t = {signals_of(x, axis), signals_of(c->out[0], axis), form_of(c->node)};
    int64_t n = c->in[1]               ? pl_tensor_int(c->in[1], 0)
                : t.form.halves_output ? t.x.length
                                       : t.y.length;
    if (n > PL_FFT_LONGEST) return pl_run_fail(c, "the length %lld is too great", (long long)n);
    t.work_count = pl_fft_work_count(n);
    pl_complex *tables = pl_run_scratch(c, (size_t)pl_fft_table_count(n), sizeof *tables);
    t.work = pl_run_scratch(c, (size_t)t.work_count,
                            (size_t)pl_threads_count(c->threads) * sizeof *t.work);
    if (!tables || !t.work) return pl_status(c->env);
    t.fft = pl_fft_plan(n, tables, t.work);
    pl_parallel(c->threads, pl_product(x->dims, 0, axis) * t.x.inner,
                (double)t.work_count * log2((double)t.work_count), transform_signals, &t);
    return PLAIT_OK;
}

/* Gradient */

/* The size of an axis that is given as a scalar, as an int64 scalar. */
static pl_edge *size_at(pl_builder *b, pl_edge *x, pl_edge *axis) {
    return pl_emit2(b, "Gather", pl_shape_of(b, x), axis);
}

/* How often each bin of a half spectrum occurs in the whole one of length `n`, along `axis`. */
static pl_edge *multiplicities(pl_builder *b, pl_edge *half, pl_edge *n, pl_edge *axis) {
    pl_edge *twice = pl_scale(b, pl_iota(b, size_at(b, half, axis)), 2);
    pl_edge *paired = pl_with_number(b, "Greater", pl_emit2(b, "Mod", twice, n), 0);
    pl_edge *counts = pl_shift(b, pl_cast_like(b, paired, half), 1);
    int rank = pl_rank_of(b, half);
    pl_edge *is_axis = pl_emit2(b, "Equal", pl_iota(b, pl_emit_int(b, rank)),
                                pl_with_number(b, "Mod", axis, rank));
    return pl_reshape(b, counts, pl_where(b, is_axis, size_at(b, half, axis), pl_emit_int(b, 1)));
}

/* The transform is linear, and its adjoint is the transform the other way, scaled. The adjoint of
 * padding is cropping, and the other way round. */
static void vjp_dft(pl_vjp *c) {
    pl_builder *b = c->b;
    form f = form_of(c->node);
    pl_edge *x = c->in[0], *g = c->out_grad[0];
    pl_edge *axis = c->in[2] ? pl_as_scalar(b, c->in[2]) : pl_emit_int(b, -2);
    pl_edge *n = c->in[1] ? pl_cast(b, pl_as_scalar(b, c->in[1]), PLAIT_INT64)
                          : size_at(b, f.halves_output ? x : g, axis);
    g = pl_emit(
        b, "DFT", PL_EDGES(g, n, axis),
        PL_ATTRS(pl_int_attr("inverse", !f.inverse), pl_int_attr("onesided", f.halves_input)));
    g = (f.inverse ? pl_div : pl_mul)(b, g, pl_cast_like(b, n, g));
    if (f.halves_input) g = pl_mul(b, g, multiplicities(b, g, n, axis));
    pl_edge *shape = pl_shape_of(b, x), *zeros = pl_full_like(b, shape, 0);
    pl_edge *missing = pl_emit2(b, "Max", pl_sub(b, shape, pl_shape_of(b, g)), zeros);
    g = pl_emit2(b, "Pad", g, pl_concat(b, PL_EDGES(zeros, missing), 0));
    c->in_grad[0] = pl_reshape_like(b, pl_emit3(b, "Slice", g, zeros, shape), x);
}

/* STFT */

static pl_edge *positive_size(pl_builder *b, pl_edge *size, const char *name) {
    size = pl_cast(b, pl_as_scalar(b, size), PLAIT_INT64);
    int64_t fixed = pl_constant(size) ? pl_tensor_int(pl_constant(size), 0) : 1;
    if (fixed > 0) return size;
    return pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s is %lld, but must be positive", name,
                        (long long)fixed);
}

/* Gathers the frames and transforms each. PyTorch leaves out the last axis of a real signal. */
static void expand_stft(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *signal = pl_input(node, 0), *window = pl_input(node, 2), *length = pl_input(node, 3);
    if (signal->type.rank == 2) signal = pl_unsqueeze(b, signal, PL_INTS(2));
    if (pl_type_is_ranked(&signal->type) && signal->type.rank != 3)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "the signal has rank %d, not 3", signal->type.rank);
    if (window && pl_type_is_ranked(&window->type) && window->type.rank != 1)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "the window has rank %d, not 1", window->type.rank);
    pl_edge *step = positive_size(b, pl_input(node, 1), "frame_step");
    pl_edge *samples = pl_length_of(b, signal, 1);
    length = positive_size(b,
                           length   ? length
                           : window ? pl_length_of(b, window, 0)
                                    : samples,
                           "frame_length");

    /* A signal that is too short still gets one frame, which Gather then refuses. */
    pl_edge *last_start = pl_with_number(b, "Max", pl_sub(b, samples, length), 0);
    pl_edge *starts = pl_emit3(b, "Range", pl_emit_int(b, 0), pl_shift(b, last_start, 1), step);
    pl_edge *places = pl_add(b, pl_unsqueeze(b, starts, PL_INTS(1)), pl_iota(b, length));
    pl_edge *frames =
        pl_emit(b, "Gather", PL_EDGES(signal, places), PL_ATTRS(pl_int_attr("axis", 1)));
    if (window) frames = pl_mul(b, frames, pl_unsqueeze(b, window, PL_INTS(1)));
    out[0] = pl_emit(b, "DFT", PL_EDGES(frames, NULL, pl_emit_int(b, 2)),
                     PL_ATTRS(pl_int_attr("onesided", pl_attr_int(node, "onesided", 1))));
}

/* The last axis holds the real and imaginary parts. */
static int track_dft(const pl_site *s) {
    int axis = pl_attr_axis(s->node, s->node->opset < 20 ? 1 : -2);
    if (pl_input(s->node, 2) && !pl_read_axis_input(s->node, 2, &axis)) return PL_AXIS_LOST;
    return s->axis == s->rank - 1 ? PL_AXIS_MIXED : pl_track_mixing(s, axis, axis);
}

const pl_op pl_math_fourier_ops[] = {
    {"DFT", .upgrade_before = 20, .upgrade = upgrade_dft, .infer = infer_dft, .run = run_dft,
     .computes_in = PL_F32 | PL_F64, .vjp = vjp_dft, .axes = PL_AXES(track_dft, PL_INPUT(0)),
     .older = pl_older_dft},
    {"STFT", .expand = expand_stft, .axes = &pl_axes_batch_first, .settings = PL_INPUTS_FROM(1)},
    {0},
};
