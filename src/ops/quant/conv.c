/* Convolutions of 8-bit integers, as products of the image's patches and packed weights. */
#include "ops/core/axes.h"
#include "ops/linalg/product.h"
#include "ops/nn/window.h"
#include "ops/quant/operands.h"

#include <string.h>

static void infer_conv(pl_infer *c) {
    const pl_int8_operands *at = c->node->op->traits;
    pl_infer_convolution(c, PL_FORWARD, at->b,
                         at->integer_bias == PL_ABSENT_INPUT ? -1 : at->integer_bias);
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
    const pl_packed **packed; /* One for each group; NULL if it is depthwise. */
    const uint8_t *taps;      /* The weights as [filters, taps..., channels]. */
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
    pl_packed_layout layout = pl_int8_layout(kernels, f.depth, f.columns);
    return sizeof f + aligned(groups * (int64_t)sizeof(const pl_packed *)) +
           (size_t)groups * aligned((int64_t)pl_packed_size(&layout));
}

/* `ordered` holds the weights as [filters, taps..., channels]. */
static const filters *pack_filters(const pl_kernels *kernels, const pl_tensor *w,
                                   const uint8_t *ordered, int64_t groups, void *room) {
    filters *f = room;
    *f = measure_filters(w, groups);
    if (is_depthwise(w, groups)) {
        f->taps = memcpy(f + 1, ordered, pl_tensor_bytes(w));
        return f;
    }
    pl_packed_layout layout = pl_int8_layout(kernels, f->depth, f->columns);
    f->packed = (const pl_packed **)(f + 1);
    char *next = (char *)f->packed + aligned(groups * (int64_t)sizeof(const pl_packed *));
    for (int64_t group = 0; group < groups; group++) {
        pl_matrix matrix = {ordered + group * f->columns * f->depth, 1, f->depth};
        f->packed[group] = pl_pack_int8(&layout, NULL, matrix, w->dtype, next);
        next += aligned((int64_t)pl_packed_size(&layout));
    }
    return f;
}

static const void *pack_constant(pl_prepare *c, const pl_packing *packing) {
    const pl_tensor *w = packing->weights[0];
    int64_t groups = packing->layout[0];
    pl_tensor view = pl_channels_moved_last(w), ordered;
    if (pl_tensor_dense(c->env, NULL, &view, view.dtype, &ordered)) return NULL;
    void *room = pl_prepare_room(c, filters_size(c->kernels, w, groups));
    const filters *packed = room ? pack_filters(c->kernels, w, ordered.data, groups, room) : NULL;
    pl_tensor_release(&ordered);
    return packed;
}

static plait_status prepare_conv(pl_prepare *c) {
    const pl_int8_operands *at = c->node->op->traits;
    const pl_tensor *w = pl_constant(pl_input(c->node, at->b));
    int64_t groups = pl_attr_int(c->node, "group", 1);
    if (!w || w->rank < 3 || !pl_is_8_bit(w->dtype) || pl_tensor_count(w) == 0 || groups < 1 ||
        w->dims[0] % groups != 0)
        return PLAIT_OK;
    c->state =
        pl_prepare_packed(c, &(pl_packing){"int8 convolution", {w}, {groups}, pack_constant});
    c->consumed = PL_INPUT(at->b);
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
    return pack_filters(c->kernels, w, ordered.data, groups, room);
}

/* Running. The result `y` is contiguous, with its channels last. */

static plait_status run_groups(pl_run *c, pl_patches patches, const filters *f,
                               const pl_tensor *y) {
    pl_scaling_room room;
    PL_TRY(pl_make_scaling_room(c, f->columns, &room));
    pl_gemm gemm = {pl_product(y->dims, 0, y->rank - 1),
                    f->columns,
                    f->depth,
                    .c_stride = y->dims[y->rank - 1],
                    .int8_scaling = &room.scaling,
                    .dtype = PLAIT_UINT8,
                    .patches = pl_patches_are_pixels(&patches) ? NULL : &patches};
    for (int64_t group = 0; group < f->groups; group++) {
        int64_t first = group * f->columns;
        if (group > 0 && patches.image) patches.image += patches.channels;
        gemm.a = (pl_matrix){patches.image, f->groups * patches.channels, 1};
        gemm.weights = f->packed[group];
        gemm.c = pl_element_at(y, first);
        pl_fill_scaling(c, &(pl_int8_part){0, first, first, f->columns}, f->depth,
                        pl_int8_column_sums(gemm.weights), &room);
        PL_TRY(pl_give_gemm_scratch(c, &gemm));
        pl_gemm_run(c->kernels, c->threads, &gemm);
    }
    return PLAIT_OK;
}

static plait_status run_depthwise(pl_run *c, pl_patches patches, const filters *f,
                                  const pl_tensor *y) {
    const pl_int8_operands *at = c->node->op->traits;
    int64_t channels = patches.channels;
    pl_scaling_room room;
    int32_t *sums = pl_run_scratch(c, (size_t)((f->depth + 1) * channels), sizeof *sums);
    if (!sums || pl_make_scaling_room(c, channels, &room)) return pl_status(c->env);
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
    pl_fill_scaling(c, &(pl_int8_part){.columns = channels}, f->depth, sums, &room);
    pl_int8_depthwise conv = {
        &patches, pl_product(y->dims, 0, y->rank - 1), f->depth, centred, &room.scaling, y->data};
    conv.scratch = pl_run_scratch(c, pl_int8_depthwise_scratch_size(c->threads, &conv), 1);
    if (conv.scratch) pl_int8_depthwise_run(c->kernels, c->threads, &conv);
    return pl_status(c->env);
}

static plait_status run_into(pl_run *c, const pl_tensor *y) {
    const pl_int8_operands *at = c->node->op->traits;
    const filters *f = find_filters(c, c->in[at->b]);
    pl_window window;
    pl_tensor image;
    if (!f || pl_window_of(c, PL_FORWARD, c->in[0], c->in[at->b], &window) ||
        pl_run_channels_last(c, c->in[0], true, &image))
        return pl_status(c->env);
    int64_t channels = image.dims[image.rank - 1];
    pl_patches patches = {&window, image.data, image.strides,
                          f->packed ? channels / f->groups : channels,
                          (uint8_t)pl_unsigned_a_zero(c, 0)};
    return (f->packed ? run_groups : run_depthwise)(c, patches, f, y);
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

enum { NONE = PL_ABSENT_INPUT };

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
