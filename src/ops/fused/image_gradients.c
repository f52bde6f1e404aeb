/* The parts of a convolutional network's gradient that have kernels of their own.
 *
 * WeightGradient(X, dY) gives the gradient of a convolution's weights, in their standard layout. It
 * has the convolution's group, kernel_shape, strides, dilations and pads; dY gives the positions.
 * With `direct`, Winograd's method is not used.
 *
 * MaxPoolGradient(X, dY) has the pool's attributes. */
#include "ops/fused/image.h"
#include "ops/nn/gradients.h"
#include "ops/on_device/forms.h"

#include <string.h>

static void infer_weight_gradient(pl_infer *c) {
    const pl_type *x = c->in[0], *dy = c->in[1];
    int last = x->rank - 1;
    pl_infer_equal(c, x->dims[0], dy->dims[0], "the batches");
    pl_infer_append(c, 0, dy->dims[last]);
    pl_infer_append(c, 0, pl_dim_of(x->dims[last].n / pl_attr_int(c->node, "group", 1)));
    for (int i = 0; i < last - 1; i++)
        pl_infer_append(c, 0, pl_dim_of(pl_window_attr(c->node, "kernel_shape", i, 1)));
}

static pl_dim weight_gradient_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *dy = &pl_input(node, 1)->type;
    return pl_dim_affine(algebra, pl_dim_product(algebra, dy->dims, 0, dy->rank - 1),
                         2 * pl_max(pl_type_count(&node->outputs[0]->type), 0), 0);
}

pl_conv pl_forward_of_weight_gradient(const pl_run *c) {
    const pl_tensor *x = c->in[0], *dy = c->in[1], *dw = c->out[0];
    int64_t groups = pl_attr_int(c->node, "group", 1);
    pl_conv conv = {
        .filter = {groups, dw->dims[1], dw->dims[0] / groups, pl_product(dw->dims, 2, dw->rank)},
        .direct = pl_attr_int(c->node, "direct", 0) != 0,
        .y = dy->data,
        .y_pixels = pl_pixels_of(dy)};
    pl_stated_window(c->node, &c->node->outputs[0]->type, conv.axes);
    pl_set_window_sizes(x, dy, &conv);
    return conv;
}

static plait_status run_weight_gradient(pl_run *c) {
    const pl_tensor *dw = c->out[0];
    if (pl_tensor_count(c->in[0]) == 0 || pl_tensor_count(c->in[1]) == 0) {
        memset(dw->data, 0, pl_tensor_bytes(dw));
        return PLAIT_OK;
    }
    pl_conv conv = pl_forward_of_weight_gradient(c);
    PL_TRY(pl_image_input(c, c->in[0], &conv));
    void *scratch = pl_run_scratch(c, pl_weight_gradient_scratch(c->kernels, c->threads, &conv), 1);
    if (scratch) pl_weight_gradient(c->kernels, c->threads, &conv, dw->data, scratch);
    return pl_status(c->env);
}

static void infer_max_pool_gradient(pl_infer *c) {
    pl_infer_channels_last(c, pl_infer_pool);
    if (!pl_failed(c->env)) pl_infer_shape_is(c, 1, c->out[0].rank, c->out[0].dims);
    pl_infer_like(c, 0, 0);
}

static plait_status run_max_pool_gradient(pl_run *c) {
    const pl_tensor *x = c->in[0];
    pl_conv pool = {.filter = {x->dims[x->rank - 1], 1, 1, 1},
                    .x = x->data,
                    .x_pixels = pl_pixels_of(c->out[0]),
                    .y = c->in[1]->data};
    PL_TRY(pl_image_window(c, x, NULL, &pool));
    pl_max_pool_gradient(c->kernels, c->threads, &pool, c->out[0]->data);
    return PLAIT_OK;
}

const pl_op pl_fused_image_gradients_ops[] = {
    {"WeightGradient", PL_FUSED_DOMAIN, .infer = infer_weight_gradient, .run = run_weight_gradient,
     .device = &pl_weight_gradient_on_device, .any_layout = PL_INPUT(0),
     .flags = PL_OP_CHANNELS_LAST, .expand = pl_expand_weight_gradient,
     .flops = weight_gradient_flops},
    {"MaxPoolGradient", PL_FUSED_DOMAIN, .infer = infer_max_pool_gradient,
     .run = run_max_pool_gradient, .device = &pl_max_pool_gradient_on_device,
     .flags = PL_OP_CHANNELS_LAST, .expand = pl_expand_max_pool_gradient},
    {0},
};
