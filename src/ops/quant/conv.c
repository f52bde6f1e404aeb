/* Convolutions of 8-bit integers: the windows of a few positions at a time are gathered into rows,
 * and multiplied by packed weights. */
#include "ops/core/axes.h"
#include "ops/nn/window.h"
#include "ops/quant/operands.h"

#include <string.h>

/* The bytes of gathered rows that stay in the cache beside the weights. */
enum { GATHER_BUDGET = 192 << 10 };

static void infer_conv(pl_infer *c) {
    const pl_int8_operands *at = c->node->op->traits;
    pl_infer_convolution(c, PL_FORWARD, at->b,
                         at->integer_bias == PL_NO_INPUT ? -1 : at->integer_bias);
    pl_infer_int8_types(c);
    if (pl_failed(c->env)) return;
    pl_infer_scalar(c, at->a_scale);
    pl_infer_scalar(c, at->a_zero);
    pl_infer_broadcasts_to(c, at->b_scale, 1, c->in[at->b]->dims);
    pl_infer_broadcasts_to(c, at->b_zero, 1, c->in[at->b]->dims);
}

/* Weights. They are laid out in one block: this header, the groups, and what those point at. */

typedef struct filters {
    _Alignas(PL_BUFFER_ALIGNMENT) int64_t groups, depth, columns; /* The last two for each group. */
    pl_int8_weights *packed; /* One for each group; NULL if it is depthwise. */
    const uint8_t *taps;     /* The weights as [filters, taps..., channels]. */
} filters;

static size_t aligned(int64_t size) {
    return (size_t)pl_round_up(size, PL_BUFFER_ALIGNMENT);
}

static filters measure_filters(const pl_tensor *w, int64_t groups) {
    return (filters){groups, pl_product(w->dims, 1, w->rank), w->dims[0] / groups};
}

static bool is_depthwise(const pl_tensor *w, int64_t groups) {
    return groups > 1 && w->dims[0] == groups && w->dims[1] == 1;
}

static size_t filters_size(const pl_kernels *kernels, const pl_tensor *w, int64_t groups) {
    filters f = measure_filters(w, groups);
    if (is_depthwise(w, groups)) return sizeof f + pl_tensor_bytes(w);
    size_t group_size = aligned((int64_t)pl_int8_packed_size(kernels, f.depth, f.columns));
    return sizeof f + aligned(groups * (int64_t)sizeof(pl_int8_weights)) +
           (size_t)groups * group_size;
}

/* `ordered` holds the weights as [filters, taps..., channels], and `room` is zeroed. */
static const filters *pack_filters(const pl_kernels *kernels, const pl_tensor *w,
                                   const uint8_t *ordered, int64_t groups, void *room) {
    filters *f = room;
    *f = measure_filters(w, groups);
    if (is_depthwise(w, groups)) {
        f->taps = memcpy(f + 1, ordered, pl_tensor_bytes(w));
        return f;
    }
    f->packed = (pl_int8_weights *)(f + 1);
    char *next = (char *)f->packed + aligned(groups * (int64_t)sizeof *f->packed);
    for (int64_t group = 0; group < groups; group++) {
        pl_matrix matrix = {ordered + group * f->columns * f->depth, 1, f->depth};
        f->packed[group] =
            pl_int8_pack(kernels, matrix, w->dtype == PLAIT_UINT8, f->depth, f->columns, next);
        next += aligned((int64_t)pl_int8_packed_size(kernels, f->depth, f->columns));
    }
    return f;
}

static plait_status prepare_conv(pl_prepare *c) {
    const pl_int8_operands *at = c->node->op->traits;
    const pl_tensor *w = pl_constant(pl_input(c->node, at->b));
    int64_t groups = pl_attr_int(c->node, "group", 1);
    if (!w || w->rank < 3 || !pl_is_8_bit(w->dtype) || pl_tensor_count(w) == 0 || groups < 1 ||
        w->dims[0] % groups != 0)
        return PLAIT_OK;
    pl_tensor view = pl_channels_moved_last(w), ordered;
    PL_TRY(pl_tensor_dense(c->env, NULL, &view, view.dtype, &ordered));
    void *room = pl_prepare_alloc(c, filters_size(c->kernels, w, groups), 1);
    if (room) c->state = pack_filters(c->kernels, w, ordered.data, groups, room);
    c->consumed = PL_INPUT(at->b);
    pl_tensor_release(&ordered);
    return pl_status(c->env);
}

/* The prepared filters, or else this run's; NULL on failure. */
static const filters *find_filters(pl_run *c, const pl_tensor *w) {
    if (c->state) return c->state;
    int64_t groups = pl_attr_int(c->node, "group", 1);
    size_t size = filters_size(c->kernels, w, groups);
    void *room = pl_run_scratch(c, size, 1);
    pl_tensor ordered;
    if (!room || pl_run_channels_last(c, w, false, &ordered)) return NULL;
    return pack_filters(c->kernels, w, ordered.data, groups, memset(room, 0, size));
}

/* Gathering */

typedef struct convolution {
    const struct pl_int8_kernels *kernels;
    pl_window window;
    pl_tensor image;                 /* Unsigned, with its channels last. */
    uint8_t padding;                 /* The zero point. */
    int64_t first_channel, channels; /* Those being gathered. */
    int64_t spans[PL_MAX_SPATIAL];   /* The bytes of a row that one tap along an axis covers. */

    int64_t positions, band_height,
        parts;                /* Each band of positions has `parts` ranges of columns. */
    pl_int8_gemm gemm;        /* Without its rows. */
    const int32_t *depthwise; /* The centred weights, as [taps, channels]. */
    uint8_t *rows;            /* Room for one band for each thread; NULL if not needed. */
} convolution;

static void gather_taps(const convolution *v, const pl_tap_range *ranges, int axis,
                        const uint8_t *from, uint8_t *to) {
    const pl_window_axis *along = &v->window.axes[axis];
    pl_tap_range range = ranges[axis];
    int64_t span = v->spans[axis], stride = v->image.strides[1 + axis],
            step = along->dilation * stride;
    if (range.end - range.first < along->taps) memset(to, v->padding, (size_t)(along->taps * span));
    if (range.first == range.end) return;
    from += range.origin * stride + range.first * step;
    bool is_last = axis == v->window.rank - 1;
    if (is_last && step == span) {
        memcpy(to + range.first * span, from, (size_t)((range.end - range.first) * span));
        return;
    }
    for (int64_t tap = range.first; tap < range.end; tap++, from += step) {
        if (is_last)
            memcpy(to + tap * span, from, (size_t)span);
        else
            gather_taps(v, ranges, axis + 1, from, to + tap * span);
    }
}

static void gather_row(const convolution *v, int64_t position, uint8_t *row) {
    pl_tap_range ranges[PL_MAX_SPATIAL] = {0};
    for (int axis = v->window.rank - 1; axis >= 0; axis--) {
        const pl_window_axis *along = &v->window.axes[axis];
        ranges[axis] = pl_taps_within(along, position % along->positions, 0, along->size);
        position /= along->positions;
    }
    gather_taps(v, ranges, 0,
                (const uint8_t *)v->image.data + position * v->image.strides[0] + v->first_channel,
                row);
}

/* Running */

static void convolve_bands(void *user, int64_t begin, int64_t end, int worker) {
    const convolution *v = user;
    int64_t width = v->kernels->panel_width, panels = pl_ceil_div(v->gemm.b.n, width);
    int64_t row_size = v->gemm.c_stride * (int64_t)pl_dtype_size(v->gemm.epilogue.dtype);
    for (int64_t count; begin < end; begin += count) {
        int64_t first = begin / v->parts * v->band_height, part = begin % v->parts;
        count = pl_min(end - begin, v->parts - part);
        pl_int8_gemm band = v->gemm;
        band.m = pl_min(v->band_height, v->positions - first);
        band.c = (char *)band.c + first * row_size;
        uint8_t *rows = v->rows ? v->rows + worker * v->band_height * band.a_stride : NULL;
        for (int64_t i = 0; rows && i < band.m; i++)
            gather_row(v, first + i, rows + i * band.a_stride);
        band.a =
            rows ? rows : (const uint8_t *)v->image.data + first * band.a_stride + v->first_channel;
        for (int64_t i = 0; v->depthwise && i < band.m; i++)
            v->kernels->depthwise(band.a + i * band.a_stride, v->depthwise, band.b.k, band.b.n,
                                  &band.epilogue, (char *)band.c + i * row_size);
        if (!v->depthwise)
            v->kernels->multiply(&band, panels * part / v->parts * width,
                                 pl_min(panels * (part + count) / v->parts * width, band.b.n));
    }
}

/* Whether each position's window is just its own pixel, so that the image is the rows already. */
static bool is_pointwise(const convolution *v) {
    for (int axis = 0; axis < v->window.rank; axis++) {
        const pl_window_axis *along = &v->window.axes[axis];
        if (along->taps != 1 || along->stride != 1 || along->positions != along->size ||
            along->pad_begin != 0)
            return false;
    }
    return v->channels > 0 && v->channels % 4 == 0;
}

static plait_status plan_bands(pl_run *c, convolution *v, int64_t columns) {
    int64_t depth = v->channels, threads = pl_threads_count(c->threads);
    for (int axis = v->window.rank - 1; axis >= 0; axis--) {
        v->spans[axis] = depth;
        depth *= v->window.axes[axis].taps;
    }
    bool gathers = !is_pointwise(v);
    v->gemm.a_stride =
        gathers ? pl_round_up(pl_max(depth, 1), 4) : v->image.dims[v->image.rank - 1];
    v->band_height = pl_clamp(GATHER_BUDGET / v->gemm.a_stride / 12 * 12, 12, PL_INT8_ROWS);
    int64_t bands = pl_ceil_div(v->positions, v->band_height);
    v->parts =
        pl_min(bands < 8 * threads ? threads : 1, pl_ceil_div(columns, v->kernels->panel_width));
    if (!gathers) return PLAIT_OK;
    size_t size = (size_t)(threads * v->band_height) * (size_t)v->gemm.a_stride;
    v->rows = pl_run_scratch(c, size, 1);
    if (v->rows && depth % 4 != 0) memset(v->rows, 0, size);
    return pl_status(c->env);
}

static void convolve(pl_run *c, convolution *v) {
    double cost = (double)v->band_height * (double)(v->gemm.b.k + 16) * (double)(v->gemm.b.n + 16) /
                  64 / (double)v->parts;
    pl_parallel(c->threads, pl_ceil_div(v->positions, v->band_height) * v->parts, cost,
                convolve_bands, v);
}

static plait_status run_groups(pl_run *c, convolution *v, const filters *f, const pl_tensor *y) {
    pl_epilogue_room room;
    v->channels = v->image.dims[v->image.rank - 1] / f->groups;
    PL_TRY(pl_make_epilogue_room(c, f->columns, &room));
    PL_TRY(plan_bands(c, v, f->columns));
    for (int64_t group = 0; group < f->groups; group++) {
        int64_t first = group * f->columns;
        v->first_channel = group * v->channels;
        v->gemm.b = f->packed[group];
        pl_fill_epilogue(c, &(pl_int8_part){0, first, first, f->columns}, f->depth, v->gemm.b.sums,
                         &room);
        v->gemm.epilogue = room.epilogue;
        v->gemm.c = pl_element_at(y, first);
        convolve(c, v);
    }
    return PLAIT_OK;
}

static plait_status run_depthwise(pl_run *c, convolution *v, const filters *f, const pl_tensor *y) {
    const pl_int8_operands *at = c->node->op->traits;
    int64_t channels = v->channels = f->groups;
    pl_epilogue_room room;
    int32_t *sums = pl_run_scratch(c, (size_t)((f->depth + 1) * channels), sizeof *sums);
    if (!sums || pl_make_epilogue_room(c, channels, &room) || plan_bands(c, v, 1))
        return pl_status(c->env);
    int32_t *centred = sums + channels;
    uint8_t flip = c->in[at->b]->dtype == PLAIT_UINT8 ? 0x80 : 0;
    for (int64_t j = 0; j < channels; j++) {
        int32_t zero = pl_signed_b_zero(c->in[at->b], c->in[at->b_zero], j);
        int64_t sum = 0;
        for (int64_t tap = 0; tap < f->depth; tap++) {
            int8_t weight = (int8_t)(f->taps[j * f->depth + tap] ^ flip);
            centred[tap * channels + j] = weight - zero;
            sum += weight;
        }
        sums[j] = (int32_t)sum;
    }
    pl_fill_epilogue(c, &(pl_int8_part){.columns = channels}, f->depth, sums, &room);
    v->depthwise = centred;
    v->gemm.b = (pl_int8_weights){f->depth, channels};
    v->gemm.epilogue = room.epilogue;
    v->gemm.c = y->data;
    convolve(c, v);
    return PLAIT_OK;
}

/* Writes the result into `y`, which is contiguous with its channels last. */
static plait_status run_into(pl_run *c, const pl_tensor *y) {
    const pl_int8_operands *at = c->node->op->traits;
    convolution v = {c->kernels->int8, .padding = (uint8_t)pl_unsigned_a_zero(c, 0),
                     .positions = pl_product(y->dims, 0, y->rank - 1),
                     .gemm.c_stride = y->dims[y->rank - 1]};
    const filters *f = find_filters(c, c->in[at->b]);
    if (!f || pl_window_of(c, PL_FORWARD, c->in[0], c->in[at->b], &v.window) ||
        pl_run_channels_last(c, c->in[0], true, &v.image))
        return pl_status(c->env);
    return (f->packed ? run_groups : run_depthwise)(c, &v, f, y);
}

static plait_status run_quantized(pl_run *c) {
    PL_TRY(pl_run_allocate_channels_last(c));
    pl_tensor y = pl_channels_moved_last(c->out[0]);
    return run_into(c, &y);
}

/* Sums go on to float operators, which read row-major tensors best. */
static plait_status run_integer(pl_run *c) {
    pl_tensor y = pl_channels_moved_last(c->out[0]), sums;
    PL_TRY(pl_run_scratch_tensor(c, y.dtype, y.rank, y.dims, &sums));
    PL_TRY(run_into(c, &sums));
    pl_tensor_copy_on(c->threads, &y, &sums);
    return PLAIT_OK;
}

enum { NONE = PL_NO_INPUT };

/* The columns: a_scale, a_zero, b, b_scale, b_zero, integer_bias, float_bias, y_scale, y_zero. */
static const pl_int8_operands to_integers = {NONE, 2, 1, NONE, 3, NONE, NONE, NONE, NONE};
static const pl_int8_operands to_quantized = {1, 2, 3, 4, 5, 8, NONE, 6, 7};

const pl_op pl_quant_conv_ops[] = {
    {"ConvInteger", .infer = infer_conv, .prepare = prepare_conv, .run = run_integer,
     .any_layout = PL_INPUT(0) | PL_INPUT(1), .no_gradient = PL_ROUNDS, .traits = &to_integers,
     .axes = &pl_axes_per_sample},
    {"QLinearConv", .flags = PL_OP_OWN_LAYOUT, .infer = infer_conv, .prepare = prepare_conv,
     .run = run_quantized, .any_layout = PL_INPUT(0) | PL_INPUT(3), .no_gradient = PL_ROUNDS,
     .traits = &to_quantized, .axes = &pl_axes_per_sample},
    {0},
};
