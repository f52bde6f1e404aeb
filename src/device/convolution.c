/* Convolutions as products, whose left operand is read from the image. */
#include "device/layout.h"
#include "device/slide.h"
#include "device/tiles.h"
#include "device/transfer.h"

enum { CHANNELS = PL_IMAGE_AXES + 1 };

/* Weights */

void pl_order_device_weights(int rank, bool transposed, int *out_order) {
    for (int axis = 2; axis < rank; axis++)
        out_order[axis - 2] = axis;
    out_order[rank - 2] = transposed ? 0 : 1;
    out_order[rank - 1] = transposed ? 1 : 0;
}

static pl_tensor as_filter(const pl_conv *geometry, pl_tensor weights) {
    while (weights.rank < 2 + PL_IMAGE_AXES)
        weights = pl_tensor_unsqueeze(weights, 2);
    weights = pl_tensor_unsqueeze(weights, 0);
    weights.dims[0] = geometry->filter.groups;
    weights.dims[1] /= geometry->filter.groups;
    weights.strides[0] = weights.dims[1] * weights.strides[1];
    int sources = geometry->transposed ? 1 : 2;
    return pl_tensor_permute(&weights, (int[]){0, 3, 4, 5, sources, 3 - sources});
}

/* Such a filter as a matrix [groups, results, taps and sources], copied if its strides forbid that.
 */
static pl_tensor as_matrix(pl_queue *queue, const pl_tensor *filter) {
    int64_t dims[] = {filter->dims[PL_FILTER_GROUPS],
                      pl_product(filter->dims, PL_FILTER_TAPS, PL_FILTER_RESULTS),
                      filter->dims[PL_FILTER_RESULTS]};
    pl_tensor matrix = pl_dense_view(filter, PL_COUNT(dims), dims);
    if (dims[1] > 0 && !pl_tensor_reshape_strides(filter, matrix.rank, dims, matrix.strides)) {
        pl_tensor dense = pl_dense_operand(queue, filter, PLAIT_FLOAT32);
        matrix = pl_dense_view(&dense, PL_COUNT(dims), dims);
    }
    return pl_transposed(&matrix);
}

/* A tile would be mostly empty. */
static bool is_narrow(const pl_filter *filter) {
    enum { FEW = 8 };
    return filter->groups > 1 && filter->out_channels <= FEW && filter->in_channels > 0;
}

/* Patches */

/* A picture's few channels are read where they lie. */
static pl_tensor image_for_patches(pl_queue *queue, const pl_tensor *image) {
    enum { FEW = 4 };
    pl_tensor x = pl_image_operand(queue, image);
    bool is_scattered = x.dims[CHANNELS] > FEW && x.strides[CHANNELS] != 1;
    return is_scattered ? pl_dense_operand(queue, &x, PLAIT_FLOAT32) : x;
}

static void set_patches(pl_tiled_product *t, const pl_conv *geometry, const pl_window_axis *axes,
                        const pl_tensor *x) {
    int64_t channels = geometry->filter.in_channels;
    t->left = *x;
    t->outer_batches = 1;
    t->inner_batches = geometry->filter.groups;
    t->p.left = (pl_matrix_layout){{0, (int)(channels * x->strides[CHANNELS])},
                                   .minor_step = (int)x->strides[CHANNELS],
                                   .is_minor_depth = t->left_kind == PL_LEFT_PATCHES,
                                   .is_aligned = pl_has_quads(x) && channels % 4 == 0};
    t->p.patches =
        (pl_patch_layout){.channels = pl_divisor_of(channels), .sample_step = (int)x->strides[0]};
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        t->p.patches.axes[i] = (pl_patch_axis){pl_divisor_of(axes[i].positions),
                                               pl_divisor_of(axes[i].taps),
                                               (int)x->dims[i + 1],
                                               (int)axes[i].stride,
                                               (int)axes[i].dilation,
                                               (int)-axes[i].pad_begin,
                                               (int)x->strides[i + 1]};
}

/* Convolutions */

/* An ordinary convolution that makes some of the result's pixels. */
typedef struct phase {
    pl_window_axis axes[PL_IMAGE_AXES];
    pl_tensor filter, y;
} phase;

static void convolve(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                     const phase *part, const pl_bound_epilogue *epilogue, const pl_tensor *whole) {
    const pl_tensor *y = &part->y;
    pl_tiled_product t = {PL_LEFT_PATCHES,
                          .rows = pl_product(y->dims, 0, CHANNELS),
                          .columns = geometry->filter.out_channels,
                          .result = *whole,
                          .right = as_matrix(queue, &part->filter),
                          .epilogue = epilogue};
    t.depth = pl_size_back(&t.right, 0);
    t.p.right = pl_layout_of_matrix(&t.right);
    set_patches(&t, geometry, part->axes, x);
    pl_result_layout *to = &t.p.result;
    *to = (pl_result_layout){.column_step = 1,
                             .batch_steps = {0, (int)t.columns},
                             .origin = (int)((float *)y->data - (float *)whole->data),
                             .batch_columns = (int)t.columns};
    for (int axis = 0; axis < CHANNELS; axis++)
        to->row_steps[axis] = pl_stride_back(y, CHANNELS - axis);
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        to->sizes[i] = pl_divisor_of(y->dims[i + 1]);
    pl_launch_product(queue, &t);
}

static pl_tensor every_few(const pl_tensor *tensor, int axis, int64_t first, int64_t step) {
    int64_t count = pl_max(pl_ceil_div(tensor->dims[axis] - first, step), 0);
    pl_tensor view = pl_tensor_slice(tensor, axis, count > 0 ? first : 0, count);
    view.strides[axis] *= step;
    return view;
}

/* Of a transposed convolution, the pixels from `first` on that lie a stride apart get the same
 * taps, which lie a period apart. */
static void narrow_to_phase(phase *part, int i, int64_t first) {
    pl_window_axis *axis = &part->axes[i];
    int64_t reach = first + axis->pad_begin, period = 1, tap = 0;
    while (period < axis->taps && period * axis->dilation % axis->stride != 0)
        period++;
    while (tap < axis->taps && (reach - tap * axis->dilation) % axis->stride != 0)
        tap++;
    part->y = every_few(&part->y, i + 1, first, axis->stride);
    part->filter = every_few(&part->filter, PL_FILTER_TAPS + i, tap, period);
    *axis = (pl_window_axis){.positions = part->y.dims[i + 1],
                             .taps = part->filter.dims[PL_FILTER_TAPS + i],
                             .stride = 1,
                             .dilation = -period * axis->dilation / axis->stride,
                             .pad_begin = -(reach - tap * axis->dilation) / axis->stride};
}

static int64_t phases_along(const pl_conv *geometry, int i) {
    return geometry->transposed ? pl_min(geometry->axes[i].stride, geometry->axes[i].size) : 1;
}

void pl_device_convolve(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                        const pl_tensor *weights, const pl_device_epilogue *epilogue,
                        const pl_tensor *y) {
    pl_tensor image = image_for_patches(queue, x);
    phase whole = {.filter = as_filter(geometry, pl_queue_operand(queue, weights)),
                   .y = pl_image_operand(queue, y)};
    pl_bound_epilogue bound;
    pl_bind_device_epilogue(queue, epilogue, y, &bound);
    if (pl_check_window(queue, geometry) || pl_tensor_count(y) == 0) return;
    if (is_narrow(&geometry->filter)) {
        pl_slide_weights(queue, geometry, &image, &whole.filter, &bound, &whole.y);
        return;
    }
    int64_t phases = 1;
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        whole.axes[i] = geometry->axes[i];
        phases *= phases_along(geometry, i);
    }
    for (int64_t number = 0; number < phases && !pl_poll_at(queue->env, number); number++) {
        size_t mark = pl_queue_mark(queue);
        phase part = whole;
        for (int64_t i = 0, rest = number; geometry->transposed && i < PL_IMAGE_AXES; i++) {
            narrow_to_phase(&part, (int)i, rest % phases_along(geometry, (int)i));
            rest /= phases_along(geometry, (int)i);
        }
        convolve(queue, geometry, &image, &part, &bound, &whole.y);
        pl_queue_drop_scratch(queue, mark);
    }
}

/* The weights' gradient has a row for each tap and source, and its depth is the pixels. */
void pl_device_weight_gradient(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                               const pl_tensor *dy, const pl_tensor *out_gradient) {
    static const pl_bound_epilogue nothing;
    const pl_filter *f = &geometry->filter;
    pl_tensor image = image_for_patches(queue, x), given = pl_image_operand(queue, dy);
    if (pl_check_window(queue, geometry) || pl_tensor_count(out_gradient) == 0) return;
    if (is_narrow(f)) {
        pl_tensor filter = as_filter(geometry, *out_gradient);
        pl_sum_taps(queue, geometry, &image, &given, &filter);
        return;
    }
    pl_tiled_product t = {PL_LEFT_TRANSPOSED_PATCHES, .rows = f->taps * f->in_channels,
                          .columns = f->out_channels, .depth = pl_product(given.dims, 0, CHANNELS),
                          .result = *out_gradient,    .epilogue = &nothing};
    pl_tensor groups = pl_dense_view(&given, 3, (int64_t[]){t.depth, f->groups, t.columns});
    t.right = pl_tensor_permute(&groups, (int[]){1, 2, 0});
    t.p.right = pl_layout_of_matrix(&t.right);
    set_patches(&t, geometry, geometry->axes, &image);
    t.p.result =
        (pl_result_layout){{pl_divisor_of(1), pl_divisor_of(1), pl_divisor_of(f->in_channels)},
                           {1, 0, 0, (int)f->taps},
                           (int)t.rows,
                           {0, (int)(t.rows * t.columns)}};
    pl_launch_product(queue, &t);
}
