/* What a run goes through: its data, what of that is held out, and the steps of an epoch. */
#ifndef PL_TRAIN_COURSE_H
#define PL_TRAIN_COURSE_H

#include "train/loader.h"

typedef struct pl_course {
    pl_source data, validation; /* The second is zeroed unless that has a data set of its own. */
    pl_order order;
    int64_t step_size; /* The items in a step. */
    int64_t steps;     /* In an epoch. A stream's is only what it says, or 0. */
    bool is_stream;
} pl_course;

/* `options` are settled. The caller frees the course, on failure too. */
plait_status pl_plan_course(pl_env *env, pl_trainer *trainer, const pl_dataset *data,
                            const plait_fit_options *options, pl_course *out_course);
void pl_course_free(pl_course *course);

/* The pass of an epoch, from 1, that starts at one of its steps, from 0. It ends any earlier one.
 */
pl_data_pass pl_training_pass(const pl_course *course, int64_t epoch, int64_t step);

/* The pass over what is held out, once an epoch's has been made. */
pl_data_pass pl_validation_pass(const pl_course *course, int64_t epoch);

/* A hash of all that must stay the same for a run to resume, which reads all the data. */
uint64_t pl_course_fingerprint(pl_env *env, const pl_course *course, const pl_trainer *trainer,
                               const plait_fit_options *options);

#endif
