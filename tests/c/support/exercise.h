/* Putting a file through everything that plait can do with it, as a user of the API would. */
#ifndef PL_TESTS_EXERCISE_H
#define PL_TESTS_EXERCISE_H

#include "plait/plait.h"

typedef enum job {
    JOB_SAVE = 1 << 0,
    JOB_CHECK = 1 << 1,
    JOB_RUN_PLAIN = 1 << 2,
    JOB_RUN = 1 << 3,
    JOB_SIMPLIFY = 1 << 4,
    JOB_GRAD = 1 << 5,
    JOB_TRAIN = 1 << 6,
    JOB_JACOBIAN = 1 << 7,
    ALL_JOBS = (1 << 8) - 1,
} job;

/* Loads a model and does each of `jobs`, going on after one fails. Returns the first failure.
 * Each call into plait gets `timeout` seconds. Aborts if plait cannot load what it has saved. */
plait_status exercise_model(plait_context *context, const void *bytes, size_t size, unsigned jobs,
                            double timeout, plait_error *error);

/* Does all jobs on a model from a stranger, with little memory and time. Aborts on a leak. */
void exercise_untrusted_model(const void *bytes, size_t size);

/* Likewise reads a file of values, whose format is its first byte. */
void exercise_untrusted_file(const void *bytes, size_t size);

/* Likewise reads a .pb file, whose kind of message is its first byte, and reads all of the value.
 */
void exercise_untrusted_value(const void *bytes, size_t size);

#endif
