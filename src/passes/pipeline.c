#include "passes/pipeline.h"

#include "passes/clean.h"
#include "passes/lower.h"
#include "passes/recognise.h"

/* A constant that folding would enlarge by more than this is computed on each run instead. */
enum { FOLDING_GROWTH_LIMIT = 4 << 20 };

static plait_status clean(pl_env *env, pl_model *model) {
    return pl_clean(env, model, FOLDING_GROWTH_LIMIT);
}

/* In order. Dead nodes are removed after each. */
static plait_status (*const passes[])(pl_env *, pl_model *) = {
    pl_fuse_sizes,
    pl_remove_identities,
    pl_widen_halves,
    pl_fuse_quantized,
    pl_recognise_compressed,
    clean,
    /* Whole functions first, so that what follows meets each as one node. */
    pl_recognise_activations,
    pl_fuse_images,
    pl_recognise_layer_norms,
    pl_recognise_rotary,
    pl_recognise_attention,
    pl_recognise_linear,
    pl_remove_identities,
    pl_fuse_elementwise,
};

plait_status pl_optimize(pl_env *env, pl_model *model, pl_optimize_options options) {
    for (int i = 0; i < PL_COUNT(passes); i++) {
        PL_TRY(passes[i](env, model));
        PL_TRY(pl_remove_dead(env, model));
    }
    return options.no_winograd ? pl_forbid_winograd(env, model) : PLAIT_OK;
}
