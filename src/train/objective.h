/* The models that training runs: the losses, and their gradients for the weights. */
#ifndef PL_TRAIN_OBJECTIVE_H
#define PL_TRAIN_OBJECTIVE_H

#include "train/batch.h"
#include "train/statistics.h"
#include "train/trained.h"

/* The inputs that steer a run. */
enum {
    /* A float64 for each term: its count over all the batches of the step, or 0 for this batch's.
     * The gradients are those of the losses' sums over that. */
    PL_CONTROL_TOTALS,
    PL_CONTROL_SAMPLES, /* How many the batch has, as a float64. */
    PL_CONTROL_KEY,     /* An int64 that decides the random numbers. */
    PL_CONTROLS,
};

/* The outputs of each term, which are the fields of its pl_tally. */
enum { PL_TERM_LOSS, PL_TERM_COUNT, PL_TERM_RIGHT, PL_TERM_JUDGED, PL_TERM_OUTPUTS };

/* Both models take the model's data, the weights, the running statistics, the controls, and the
 * losses' data. Weights and statistics narrower than float32 are taken as float32. Both give the
 * terms' outputs. The training model goes on with the trackers', and then the gradients. */
typedef struct pl_objective {
    pl_model *source;               /* The model to put the trained weights into. */
    pl_model *measuring, *training; /* The first is in inference mode. */
    pl_arena arena;
    pl_terms terms;
    uint64_t terms_hash; /* From pl_hash_terms(). */
    pl_feeds feeds;
    pl_trained trained;
    pl_trackers trackers;
    int first_weight;
    int64_t fixed_batch; /* The number of samples that the model's inputs demand, or 0. */
    bool draws;          /* Whether training draws random numbers. */
} pl_objective;

static inline int pl_first_control(const pl_objective *o) {
    return o->first_weight + o->trained.weight_count + o->trained.statistic_count;
}

static inline int pl_first_gradient(const pl_objective *o) {
    return o->terms.count * PL_TERM_OUTPUTS + o->trackers.count * PL_TRACKER_OUTPUTS;
}

/* `example` is a batch. The losses are `terms`, not those of `options`. On failure too, the caller
 * frees the objective. */
plait_status pl_make_objective(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_terms *terms,
                               const pl_value *example, pl_warnings *warnings,
                               pl_objective *out_objective);
void pl_objective_free(pl_objective *objective);

#endif
