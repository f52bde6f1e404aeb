#include "train/best.h"

#include "base/value_ops.h"

#include <math.h>

plait_status pl_best_start(pl_env *env, const pl_trainer *trainer, pl_best *out_best) {
    *out_best = (pl_best){.loss = INFINITY};
    PL_TRY(pl_resident_fetch(env, trainer->resident, PL_STATE_OF_MODEL));
    PL_TRY(pl_value_copy(env, &out_best->weights, &trainer->optimizer.weights));
    return pl_value_copy(env, &out_best->statistics, &trainer->statistics.current);
}

void pl_best_free(pl_best *best) {
    pl_value_release(&best->weights);
    pl_value_release(&best->statistics);
}

plait_status pl_best_consider(pl_env *env, pl_best *best, const pl_trainer *trainer, int64_t epoch,
                              double loss, double min_delta) {
    best->judged = epoch;
    if (!(loss < best->loss - min_delta)) return PLAIT_OK;
    PL_TRY(pl_resident_fetch(env, trainer->resident, PL_STATE_OF_MODEL));
    best->loss = loss;
    best->epoch = epoch;
    pl_copy_tensors(&best->weights, &trainer->optimizer.weights);
    pl_copy_tensors(&best->statistics, &trainer->statistics.current);
    return PLAIT_OK;
}

plait_status pl_best_restore(pl_env *env, const pl_best *best, pl_trainer *trainer) {
    if (best->epoch == 0) return PLAIT_OK;
    pl_copy_tensors(&trainer->optimizer.weights, &best->weights);
    pl_copy_tensors(&trainer->statistics.current, &best->statistics);
    pl_trainer_abandon_step(trainer);
    return pl_resident_send(env, trainer->resident, PL_STATE_OF_MODEL);
}
