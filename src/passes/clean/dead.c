#include "ir/edit.h"
#include "passes/clean.h"
#include "passes/verify.h"

plait_status pl_remove_dead(pl_env *env, pl_model *model) {
    pl_graph_remove_dead(model->graph);
    return pl_end_pass(env, model, "removing dead nodes");
}

plait_status pl_clean(pl_env *env, pl_model *model, size_t growth_limit) {
    PL_TRY(pl_remove_dead(env, model));
    PL_TRY(pl_remove_identities(env, model));
    PL_TRY(pl_fold_constants(env, model, growth_limit));
    PL_TRY(pl_remove_identities(env, model));
    PL_TRY(pl_merge_duplicates(env, model));
    return pl_remove_dead(env, model);
}
