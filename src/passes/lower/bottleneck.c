/* Joining a depthwise convolution with the pointwise ones before and after it. */
#include "passes/lower.h"

#include "ops/fused/activation.h"
#include "ops/fused/image.h"
#include "passes/match.h"

/* A fused convolution in two dimensions whose weights are packed ahead of time. */
static bool is_stage(const pl_node *node) {
    if (!pl_is_fused(node, "ImageConv")) return false;
    const pl_edge *scale = pl_input(node, PL_CONV_SCALE);
    return node->outputs[0]->type.rank == 4 && !pl_attr_int(node, "transposed", 0) &&
           pl_constant(pl_input(node, PL_CONV_WEIGHTS)) && (!scale || pl_constant(scale)) &&
           !pl_input(node, PL_CONV_SKIP) && !pl_input(node, PL_CONV_CLAMP_MASK) &&
           !pl_input(node, PL_CONV_EXCITATION);
}

static bool is_pointwise(const pl_node *node) {
    if (!is_stage(node) || pl_attr_int(node, "group", 1) != 1) return false;
    const pl_dim *weights = pl_input(node, PL_CONV_WEIGHTS)->type.dims;
    for (int i = 0; i < 2; i++)
        if (weights[i + 2].n != 1 || pl_window_attr(node, "strides", i, 1) != 1 ||
            pl_window_attr(node, "pads", i, 0) != 0 || pl_window_attr(node, "pads", i + 2, 0) != 0)
            return false;
    return true;
}

static bool is_depthwise(const pl_node *node) {
    if (!is_stage(node)) return false;
    const pl_dim *weights = pl_input(node, PL_CONV_WEIGHTS)->type.dims;
    return weights[1].n == 1 && weights[0].n > 1 && weights[0].n == pl_attr_int(node, "group", 1);
}

static void fuse_bottleneck(pl_env *env, pl_node *node) {
    if (!is_depthwise(node)) return;
    pl_edge *x = pl_input(node, PL_CONV_X), *y = node->outputs[0];
    pl_node *expand = x->producer, *project = pl_sole_user(y);
    if (!is_pointwise(expand) || pl_sole_user(x) != node || pl_input(expand, PL_CONV_RESIDUAL))
        expand = NULL;
    if (!is_pointwise(project) || pl_input(project, PL_CONV_X) != y) project = NULL;
    if (!expand && !project) return;

    pl_edge *in[PL_BOTTLENECK_INPUTS] = {expand ? pl_input(expand, PL_CONV_X) : x};
    const pl_node *stages[] = {expand, node, project};
    pl_scalar_function activations[PL_STAGES] = {{0}};
    for (int i = 0; i < PL_STAGES; i++) {
        if (!stages[i]) continue;
        for (int input = PL_CONV_WEIGHTS; input <= PL_CONV_BIAS; input++)
            in[pl_stage_input(i, input)] = pl_input(stages[i], input);
        activations[i] = pl_epilogue_from_attrs(stages[i]).activation;
    }
    in[PL_BOTTLENECK_RESIDUAL] = project ? pl_input(project, PL_CONV_RESIDUAL) : NULL;
    pl_builder b = pl_builder_before(env, project ? project : node);
    pl_arena scratch = {0};
    pl_attr list[2];
    pl_function_list_attrs(env, &scratch, activations, PL_STAGES, list);
    pl_fuse_replace(env, b.before->outputs[0],
                    pl_emit_like(&b, PL_FUSED_DOMAIN ":Bottleneck", node,
                                 (pl_edges){in, PL_BOTTLENECK_INPUTS}, PL_ATTRS(list[0], list[1])));
    pl_arena_free(&scratch);
}

plait_status pl_fuse_bottlenecks(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_bottleneck);
}
