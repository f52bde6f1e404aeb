#include "passes/pipeline.h"

#include "ops/core/typing.h"
#include "passes/clean.h"
#include "passes/lower.h"
#include "passes/match.h"
#include "passes/place.h"
#include "passes/recognise.h"

/* A constant that folding would enlarge by more than this is computed on each run instead. */
enum { FOLDING_GROWTH_LIMIT = 4 << 20 };

static plait_status clean(pl_env *env, pl_model *model) {
    return pl_clean(env, model, FOLDING_GROWTH_LIMIT);
}

static void remove_marker(pl_env *env, pl_node *node) {
    if (node->op->flags & PL_OP_MARKER) pl_expand_node(env, node);
}

static plait_status remove_markers(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, remove_marker);
}

typedef plait_status pass(pl_env *env, pl_model *model);

/* Runs a list that NULL ends, and removes dead nodes after each pass. */
static plait_status run_passes(pl_env *env, pl_model *model, pass *const *passes) {
    for (; *passes; passes++) {
        PL_TRY((*passes)(env, model));
        PL_TRY(pl_remove_dead(env, model));
    }
    return PLAIT_OK;
}

static pass *const recognition[] = {
    pl_remove_identities,
    pl_recognise_compressed,
    /* Small composites first, so that larger ones meet each as one node. */
    pl_recognise_activations,
    pl_recognise_norm_gradients,
    pl_recognise_layer_norms,
    pl_recognise_group_norms,
    pl_recognise_rotary,
    pl_recognise_attention,
    pl_recognise_likelihood,
    pl_recognise_image_gradients,
    pl_remove_identities,
    NULL,
};

/* Folding would turn stored weights into float32, so the CPU's number formats are settled first. */
static pass *const cpu_formats[] = {
    remove_markers,
    /* It follows the standard operators, so it comes before any is fused. */
    pl_allow_slices,
    pl_fuse_sizes,
    pl_remove_identities,
    pl_widen_halves,
    pl_fuse_quantized,
    pl_recognise_compressed,
    clean,
    NULL,
};

static pass *const cpu_lowering[] = {
    pl_lower_attention,
    pl_recognise_grouped_heads,
    pl_fuse_slopes,
    pl_lower_images,
    pl_lower_quantized_images,
    pl_fuse_clamp_masks,
    pl_fuse_norm_gates,
    pl_fuse_image_epilogues,
    pl_restrict_winograd,
    pl_fuse_bottlenecks,
    /* A norm over an image's channels has only now come to lie along the last axis. */
    pl_recognise_layer_norms,
    pl_fuse_row_blocks,
    pl_fuse_linear,
    pl_join_projections,
    pl_mirror_weights,
    pl_tie_embeddings,
    pl_remove_identities,
    pl_merge_for_running,
    pl_fuse_elementwise,
    NULL,
};

static pass *const device_formats[] = {
    remove_markers, pl_fuse_sizes, pl_remove_identities, pl_widen_halves, pl_recognise_compressed,
    clean,          NULL,
};

/* What is left to expand may hold more of the same, so a device gets these twice. */
static pass *const device_lowering[] = {
    pl_lower_attention,
    pl_recognise_grouped_heads,
    pl_fuse_slopes,
    pl_lower_images,
    pl_fuse_clamp_masks,
    pl_fuse_norm_gates,
    pl_fuse_image_epilogues,
    pl_recognise_layer_norms,
    pl_fuse_linear,
    pl_remove_identities,
    NULL,
};

plait_status pl_recognise(pl_env *env, pl_model *model) {
    return run_passes(env, model, recognition);
}

static plait_status optimize_for_device(pl_env *env, pl_model *model, pl_device *device) {
    model->device = device;
    PL_TRY(pl_expand_fusions(env, model, device));
    PL_TRY(run_passes(env, model, device_formats));
    PL_TRY(pl_recognise(env, model));
    PL_TRY(pl_expand_unsuited(env, model, device));
    PL_TRY(run_passes(env, model, device_lowering));
    bool has_expanded;
    PL_TRY(pl_expand_lacking(env, model, device, &has_expanded));
    if (has_expanded) {
        PL_TRY(run_passes(env, model, device_formats));
        PL_TRY(run_passes(env, model, device_lowering));
    }
    return run_passes(
        env, model,
        (pass *const[]){pl_join_projections, pl_merge_for_running, pl_fuse_elementwise, NULL});
}

plait_status pl_optimize(pl_env *env, pl_model *model, pl_target target) {
    if (target.device) return optimize_for_device(env, model, target.device);
    bool in_bfloat16 =
        target.precision == PLAIT_PRECISION_BFLOAT16 || pl_multiplies_in_bfloat16(model);
    PL_TRY(run_passes(env, model, cpu_formats));
    PL_TRY(pl_recognise(env, model));
    PL_TRY(run_passes(env, model, cpu_lowering));
    if (target.rounds_activations) PL_TRY(pl_round_activations(env, model));
    if (target.rounds_activations && in_bfloat16) PL_TRY(pl_round_products(env, model));
    if (target.no_winograd) return pl_forbid_winograd(env, model);
    return target.rounds_activations ? pl_allow_winograd_products(env, model) : PLAIT_OK;
}
