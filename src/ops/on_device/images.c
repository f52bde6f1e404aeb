/* Convolutions and pools, and their gradients. */
#include "device/windows.h"
#include "ops/fused/image.h"
#include "ops/math/elementwise.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/move.h"

/* ImageConv */

static bool is_transposed(const pl_node *node) {
    return pl_attr_int(node, "transposed", 0) != 0;
}

/* The state is the weights, if they are constant. */
static plait_status prepare_conv(pl_prepare *c) {
    const pl_tensor *weights = pl_constant(pl_input(c->node, PL_CONV_WEIGHTS));
    if (!weights) return PLAIT_OK;
    int order[PLAIT_MAX_RANK];
    pl_order_device_weights(weights->rank, is_transposed(c->node), order);
    const pl_value *resident = pl_prepare_resident(c, weights, order);
    c->state = resident ? &resident->tensor : NULL;
    c->consumed = PL_INPUT(PL_CONV_WEIGHTS);
    return pl_status(c->env);
}

/* The image times any excitation, in memory that the result does not share. */
static plait_status read_image(pl_run *c, pl_tensor *out_image) {
    const pl_tensor *x = c->in[PL_CONV_X], *excitation = c->in[PL_CONV_EXCITATION];
    *out_image = *x;
    if (!excitation && x->data != c->out[0]->data) return PLAIT_OK;
    PL_TRY(pl_run_scratch_tensor(c, x->dtype, x->rank, x->dims, out_image));
    if (excitation)
        pl_map_pair(c, PL_FN_MUL, out_image, x, excitation);
    else
        pl_run_copy(c, out_image, x);
    return pl_status(c->env);
}

static plait_status run_conv(pl_run *c) {
    const pl_tensor *weights = c->state ? c->state : c->in[PL_CONV_WEIGHTS];
    pl_conv geometry = {.transposed = is_transposed(c->node)};
    geometry.filter = pl_filter_of(weights, pl_attr_int(c->node, "group", 1), geometry.transposed);
    pl_tensor image;
    PL_TRY(pl_image_window(c, c->in[PL_CONV_X], weights, &geometry));
    PL_TRY(read_image(c, &image));
    pl_device_epilogue epilogue = pl_device_epilogue_of(c, PL_CONV_BIAS);
    epilogue.scale = c->in[PL_CONV_SCALE];
    pl_device_convolve(c->queue, &geometry, &image, weights, &epilogue, c->out[0]);
    return pl_status(c->env);
}

const pl_device_form pl_conv_on_device = {
    .types = PL_F32, .prepare = prepare_conv, .run = run_conv};

/* ImagePool */

static plait_status run_pool(pl_run *c) {
    pl_conv geometry = {.reduction =
                            (pl_window_kind)pl_attr_int(c->node, "reduction", PL_WINDOW_MAX)};
    PL_TRY(pl_image_window(c, c->in[0], NULL, &geometry));
    pl_device_pool_image(c->queue, &geometry, c->in[0], c->out[0]);
    return pl_status(c->env);
}

const pl_device_form pl_pool_on_device = {.types = PL_F32, .run = run_pool};

/* Gradients */

static plait_status run_weight_gradient(pl_run *c) {
    pl_conv geometry = pl_forward_of_weight_gradient(c);
    pl_device_weight_gradient(c->queue, &geometry, c->in[0], c->in[1], c->out[0]);
    return pl_status(c->env);
}

static plait_status run_max_pool_gradient(pl_run *c) {
    pl_conv geometry = {.reduction = PL_WINDOW_MAX};
    PL_TRY(pl_image_window(c, c->in[0], NULL, &geometry));
    pl_device_max_pool_gradient(c->queue, &geometry, c->in[0], c->in[1], c->out[0]);
    return pl_status(c->env);
}

const pl_device_form pl_weight_gradient_on_device = {.types = PL_F32, .run = run_weight_gradient};
const pl_device_form pl_max_pool_gradient_on_device = {.types = PL_F32,
                                                       .run = run_max_pool_gradient};
