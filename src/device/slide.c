#include "device/slide.h"

#include "device/layout.h"
#include "device/reduce.h"
#include "device/sources.h"

#include <math.h>

static void write_source(pl_text *text, const void *activation) {
    static const char kernels[] = {
#include "slide_text.inc"
    };
    pl_write_lines(text, PLAIT_FLOAT32);
    pl_write_epilogue(text, *(const pl_function_kind *)activation);
    pl_text_printf(text, "%s", kernels);
}

enum { SLIDE, SUM_TAPS };
static const pl_kernel_source source = {"window", {"slide", "sum_taps"}, write_source};

enum { CHANNELS = PL_IMAGE_AXES + 1 };

pl_tensor pl_image_operand(pl_queue *queue, const pl_tensor *image) {
    pl_tensor there = pl_queue_operand(queue, image);
    while (there.rank <= CHANNELS)
        there = pl_tensor_unsqueeze(there, 1);
    return there;
}

static pl_slide_parameters describe(const pl_conv *geometry, int how, const pl_tensor *x,
                                    const pl_tensor *weights, const pl_tensor *y) {
    static const pl_tensor one_channel = {.rank = PL_FILTER_RANK, .dims = {1, 1, 1, 1, 1, 1}};
    const pl_tensor *w = weights ? weights : &one_channel;
    pl_slide_parameters p = {(int)pl_tensor_count(y),
                             how,
                             geometry->transposed,
                             .channels = pl_divisor_of(y->dims[CHANNELS]),
                             .group_results = pl_divisor_of(w->dims[PL_FILTER_RESULTS]),
                             .group_sources = pl_divisor_of(w->dims[PL_FILTER_SOURCES]),
                             .sample_step = (int)x->strides[0],
                             .channel_step = (int)x->strides[CHANNELS],
                             .weight_group_step = (int)w->strides[PL_FILTER_GROUPS],
                             .weight_source_step = (int)w->strides[PL_FILTER_SOURCES],
                             .weight_result_step = (int)w->strides[PL_FILTER_RESULTS]};
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        const pl_window_axis *axis = &geometry->axes[i];
        p.axes[i] = (pl_slide_axis){pl_divisor_of(y->dims[i + 1]),
                                    pl_divisor_of(axis->stride),
                                    pl_divisor_of(axis->taps),
                                    (int)x->dims[i + 1],
                                    (int)axis->dilation,
                                    (int)axis->pad_begin,
                                    (int)axis->pad_end,
                                    (int)x->strides[i + 1],
                                    (int)w->strides[PL_FILTER_TAPS + i]};
    }
    return p;
}

static void slide(pl_queue *queue, pl_slide_parameters p, const pl_bound_epilogue *epilogue,
                  const pl_tensor *y, const pl_tensor *x, const pl_tensor *beside) {
    static const pl_bound_epilogue nothing;
    if (!epilogue) epilogue = &nothing;
    p.epilogue = epilogue->parameters;
    pl_queue_launch(queue, &(pl_kernel_call){
                               pl_queue_module(queue, &source, &epilogue->activation,
                                               sizeof epilogue->activation),
                               SLIDE,
                               {pl_groups_for(p.count, 1)},
                               PL_ARGUMENTS(p, PL_TERMS(epilogue), y, x, beside),
                           });
}

void pl_slide_weights(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                      const pl_tensor *weights, const pl_bound_epilogue *epilogue,
                      const pl_tensor *y) {
    slide(queue, describe(geometry, PL_SLIDE_WEIGHTED, x, weights, y), epilogue, y, x, weights);
}

void pl_device_pool_image(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                          const pl_tensor *y) {
    static const int kinds[] = {[PL_WINDOW_MAX] = PL_SLIDE_MAX,
                                [PL_WINDOW_MEAN] = PL_SLIDE_MEAN,
                                [PL_WINDOW_PADDED_MEAN] = PL_SLIDE_PADDED_MEAN};
    pl_tensor from = pl_image_operand(queue, x), to = pl_image_operand(queue, y);
    if (pl_check_window(queue, geometry)) return;
    slide(queue, describe(geometry, kinds[geometry->reduction], &from, NULL, &to), NULL, &to, &from,
          NULL);
}

void pl_device_max_pool_gradient(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                                 const pl_tensor *dy, const pl_tensor *out_gradient) {
    pl_tensor image = pl_image_operand(queue, x), given = pl_image_operand(queue, dy);
    pl_tensor to = pl_image_operand(queue, out_gradient);
    pl_tensor winners = pl_queue_scratch(queue, PLAIT_INT32, given.rank, given.dims);
    if (pl_check_window(queue, geometry)) return;
    pl_tensor_set_contiguous(&given);
    slide(queue, describe(geometry, PL_SLIDE_WINNER, &image, NULL, &winners), NULL, &winners,
          &image, NULL);
    pl_slide_parameters back = describe(geometry, PL_SLIDE_CREDIT, &given, NULL, &to);
    back.is_transposed = true;
    slide(queue, back, NULL, &to, &given, &winners);
}

void pl_sum_taps(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x, const pl_tensor *dy,
                 const pl_tensor *out_gradient) {
    const pl_function_kind no_activation = PL_FN_COPY;
    pl_slide_parameters p = describe(geometry, PL_SLIDE_WEIGHTED, x, out_gradient, dy);
    pl_along pieces = {1, 1, pl_tensor_count(out_gradient)};
    p.lines = pl_lines_of(queue->device, 1, pl_product(dy->dims, 0, CHANNELS), pieces.inner);
    pl_cut_lines(queue->device, &p.lines);
    pieces.length = p.lines.pieces;
    pl_tensor sums =
        pl_queue_scratch(queue, PLAIT_FLOAT32, 2, (int64_t[]){pieces.length, pieces.inner});
    pl_queue_launch(queue, &(pl_kernel_call){pl_queue_module(queue, &source, &no_activation,
                                                             sizeof no_activation),
                                             SUM_TAPS,
                                             {pl_groups_of_lines(&p.lines), p.lines.pieces},
                                             PL_ARGUMENTS(p, &sums, x, dy)});
    pl_device_fold(queue, PL_REDUCE_SUM, pieces, out_gradient, &sums);
}

plait_status pl_check_window(pl_queue *queue, const pl_conv *geometry) {
    const double most = 1 << 29;
    for (const pl_window_axis *a = geometry->axes; a < geometry->axes + PL_IMAGE_AXES; a++)
        if ((double)a->stride * (double)(a->positions + 1) > most ||
            (double)a->dilation * (double)(a->taps + 1) > most ||
            fabs((double)a->pad_begin) > most || fabs((double)a->pad_end) > most)
            return pl_fail(queue->env, PLAIT_LIMIT_EXCEEDED,
                           "its window reaches further than the 2^29 pixels that a device counts");
    return pl_status(queue->env);
}
