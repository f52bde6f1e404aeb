#include "ir/edit.h"
#include "passes/clean.h"
#include "passes/verify.h"

plait_status pl_remove_dead(pl_env *env, pl_model *model) {
    pl_graph_remove_dead(model->graph);
    return pl_end_pass(env, model, "removing dead nodes");
}

static plait_status clean(pl_env *env, pl_model *model,
                          plait_status (*fold)(pl_env *, pl_model *, size_t), size_t growth_limit) {
    PL_TRY(pl_remove_dead(env, model));
    PL_TRY(pl_remove_identities(env, model));
    PL_TRY(fold(env, model, growth_limit));
    PL_TRY(pl_remove_identities(env, model));
    PL_TRY(pl_merge_duplicates(env, model));
    return pl_remove_dead(env, model);
}

plait_status pl_clean(pl_env *env, pl_model *model, size_t growth_limit) {
    return clean(env, model, pl_fold_constants, growth_limit);
}

plait_status pl_clean_for_saving(pl_env *env, pl_model *model, size_t growth_limit) {
    return clean(env, model, pl_fold_for_saving, growth_limit);
}
