#include "ops/fused/image.h"

#include "kernels/elementwise.h"
#include "ops/core/describe.h"

#include <string.h>

void pl_infer_channels_last(pl_infer *c, void (*rule)(pl_infer *c)) {
    if (!pl_infer_rank(c, 0, 3, PL_IMAGE_AXES + 2)) return;
    const pl_type *const *given = c->in, *in[PL_READABLE_INPUTS];
    pl_type first = *given[0];
    int last = first.rank - 1;
    first.dims[1] = given[0]->dims[last];
    memcpy(&first.dims[2], &given[0]->dims[1], (size_t)(last - 1) * sizeof(pl_dim));
    memcpy(in, given, sizeof in);
    in[0] = &first;
    c->in = in;
    rule(c);
    c->in = given;
    pl_dim *dims = c->out[0].dims, channels = dims[1];
    memmove(&dims[1], &dims[2], (size_t)(last - 1) * sizeof(pl_dim));
    dims[last] = channels;
}

plait_status pl_image_window(pl_run *c, const pl_tensor *x, const pl_tensor *weights,
                             pl_conv *conv) {
    int order[] = {0, x->rank - 1, 1, 2, 3};
    pl_tensor first = pl_tensor_permute(x, order);
    pl_window window;
    PL_TRY(
        pl_window_of(c, conv->transposed ? PL_TRANSPOSED : PL_FORWARD, &first, weights, &window));
    conv->batch = x->dims[0];
    for (int i = 0, absent = PL_IMAGE_AXES - window.rank; i < PL_IMAGE_AXES; i++)
        conv->axes[i] = i < absent ? (pl_window_axis){1, 1, 1, 1, 1} : window.axes[i - absent];
    return PLAIT_OK;
}

void pl_stated_window(const pl_node *node, const pl_type *weights,
                      pl_window_axis out_axes[PL_IMAGE_AXES]) {
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        int own = i + weights->rank - 2 - PL_IMAGE_AXES;
        out_axes[i] = own < 0
                          ? (pl_window_axis){1, 1, 1, 1, 1}
                          : (pl_window_axis){.taps = weights->dims[own + 2].n,
                                             .stride = pl_window_attr(node, "strides", own, 1),
                                             .dilation = pl_window_attr(node, "dilations", own, 1),
                                             .pad_begin = pl_window_attr(node, "pads", own, 0)};
    }
}

void pl_set_window_sizes(const pl_tensor *image, const pl_tensor *features, pl_conv *conv) {
    conv->batch = image->dims[0];
    for (int axis = 1; axis < image->rank - 1; axis++) {
        pl_window_axis *own = &conv->axes[PL_IMAGE_AXES + 1 - image->rank + axis];
        own->size = image->dims[axis];
        own->positions = features->dims[axis];
    }
}

pl_pixels pl_pixels_of(const pl_tensor *image) {
    pl_pixels pixels = {image->strides[0]};
    for (int axis = 1; axis < image->rank - 1; axis++)
        pixels.axes[PL_IMAGE_AXES + 1 - image->rank + axis] = image->strides[axis];
    return pixels;
}

plait_status pl_image_input(pl_run *c, const pl_tensor *x, pl_conv *conv) {
    pl_tensor usable = *x;
    bool adjacent = x->strides[x->rank - 1] == 1 || x->dims[x->rank - 1] == 1;
    if (!adjacent || (uintptr_t)x->data % sizeof(float) != 0 || x->data == conv->y) {
        PL_TRY(pl_run_scratch_tensor(c, x->dtype, x->rank, x->dims, &usable));
        pl_copy(c->kernels, c->threads, &usable, x);
    }
    conv->x = usable.data;
    conv->x_pixels = pl_pixels_of(&usable);
    return PLAIT_OK;
}

plait_status pl_image_convolve(pl_run *c, pl_conv *conv) {
    pl_lengthen_lines(conv);
    void *scratch = pl_run_scratch(c, pl_conv_scratch(c->kernels, c->threads, conv), 1);
    if (scratch) pl_conv_run(c->kernels, c->threads, conv, scratch);
    return pl_status(c->env);
}

pl_filter pl_filter_of(const pl_tensor *weights, int64_t groups, bool transposed) {
    int64_t first = weights->dims[0] / groups, second = weights->dims[1];
    return (pl_filter){groups, transposed ? first : second, transposed ? second : first,
                       pl_product(weights->dims, 2, weights->rank)};
}
