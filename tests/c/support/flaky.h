/* An allocator that fails on demand. */
#ifndef PL_TESTS_FLAKY_H
#define PL_TESTS_FLAKY_H

#include "plait/base.h"

#include <stdatomic.h>

/* It fails the allocation that brings `countdown` to zero. It counts those that were asked for, and
 * those that are not yet freed. Any thread may call it. */
typedef struct flaky {
    atomic_long countdown, made, live;
} flaky;

/* Makes a context that allocates through `state`, which must outlive all that it holds. */
plait_status flaky_context(flaky *state, plait_context **out_context, plait_error *error);

#endif
