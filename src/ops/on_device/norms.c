/* Softmax and the norms, and their gradients. */
#include "device/image_norm.h"
#include "device/rows.h"
#include "ops/fused/image_norm.h"
#include "ops/nn/layer_norm.h"
#include "ops/on_device/forms.h"

static int axis_of(const pl_run *c) {
    return pl_axis(pl_attr_int(c->node, "axis", -1), c->in[0]->rank);
}

/* Softmax */

static plait_status normalise_lines(pl_run *c, bool logarithm) {
    pl_device_softmax(c->queue, pl_along_axes(c->in[0], axis_of(c), axis_of(c) + 1), logarithm,
                      c->out[0], c->in[0]);
    return pl_status(c->env);
}

static plait_status run_softmax(pl_run *c) {
    return normalise_lines(c, false);
}

static plait_status run_log_softmax(pl_run *c) {
    return normalise_lines(c, true);
}

const pl_device_form pl_softmax_on_device = {.types = PL_F32, .run = run_softmax};
const pl_device_form pl_log_softmax_on_device = {.types = PL_F32, .run = run_log_softmax};

/* Layer norms */

static bool has_narrow_statistics(const pl_node *node, const pl_device *device) {
    for (int i = 1; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->type.dtype == PLAIT_FLOAT64) return false;
    return true;
}

static plait_status run_norm(pl_run *c) {
    pl_device_norm norm = {axis_of(c),
                           c->node->op->variant == PL_CENTRED,
                           pl_norm_epsilon(c->node),
                           c->in[0],
                           c->in[1],
                           c->in[2]};
    pl_device_normalise(c->queue, &norm, c->out[0], c->out[1], c->out[2]);
    return pl_status(c->env);
}

static plait_status run_norm_gradient(pl_run *c) {
    pl_device_norm norm = {axis_of(c), pl_attr_int(c->node, "centre", 0) != 0,
                           pl_norm_epsilon(c->node), c->in[0], c->in[1]};
    pl_device_pull_back_norm(c->queue, &norm, c->in[2], c->out[0], c->out[1]);
    return pl_status(c->env);
}

const pl_device_form pl_norm_on_device = {
    .types = PL_F32, .suits = has_narrow_statistics, .run = run_norm};
const pl_device_form pl_norm_gradient_on_device = {.types = PL_F32, .run = run_norm_gradient};

/* Norms of images */

static pl_device_image_norm describe(const pl_run *c, const pl_tensor *moments) {
    const pl_tensor *x = c->in[PL_NORM_X];
    int64_t groups = pl_attr_int(c->node, "num_groups", PL_OVER_BATCH),
            channels = x->dims[x->rank - 1];
    bool over_batch = groups == PL_OVER_BATCH;
    return (pl_device_image_norm){over_batch ? 1 : x->dims[0],
                                  pl_product(x->dims, over_batch ? 0 : 1, x->rank - 1),
                                  channels,
                                  over_batch ? channels : groups,
                                  pl_norm_epsilon(c->node),
                                  x,
                                  moments};
}

/* With the node's moments, or else with ones that are measured into `room`. */
static pl_device_image_norm measured(pl_run *c, pl_tensor *room) {
    const pl_tensor *given = c->in[PL_NORM_MOMENTS];
    pl_device_image_norm norm = describe(c, given ? given : room);
    if (given) return norm;
    *room = pl_queue_scratch(c->queue, PLAIT_FLOAT32, 3, (int64_t[]){norm.sets, 2, norm.channels});
    pl_device_measure_image(c->queue, &norm);
    return norm;
}

static plait_status run_moments(pl_run *c) {
    pl_device_image_norm norm = describe(c, c->out[0]);
    pl_device_measure_image(c->queue, &norm);
    return pl_status(c->env);
}

static plait_status run_image_norm(pl_run *c) {
    pl_tensor moments;
    pl_device_image_norm norm = measured(c, &moments);
    pl_device_epilogue epilogue = pl_device_epilogue_of(c, PL_NORM_BIAS);
    epilogue.scale = c->in[PL_NORM_SCALE];
    pl_device_normalise_image(c->queue, &norm, &epilogue, c->out[0]);
    return pl_status(c->env);
}

static plait_status run_image_norm_gradient(pl_run *c) {
    pl_tensor moments;
    pl_device_image_norm norm = measured(c, &moments);
    pl_device_image_gradient gradient = {
        c->in[PL_NORM_SCALE], c->in[PL_NORM_BIAS],
        c->in[PL_NORM_DY],    pl_epilogue_from_attrs(c->node).activation,
        c->out[PL_NORM_X],    c->out[PL_NORM_SCALE],
        c->out[PL_NORM_BIAS]};
    pl_device_pull_back_image(c->queue, &norm, &gradient);
    return pl_status(c->env);
}

const pl_device_form pl_image_moments_on_device = {.types = PL_F32, .run = run_moments};
const pl_device_form pl_image_norm_on_device = {.types = PL_F32, .run = run_image_norm};
const pl_device_form pl_image_norm_gradient_on_device = {.types = PL_F32,
                                                         .run = run_image_norm_gradient};
