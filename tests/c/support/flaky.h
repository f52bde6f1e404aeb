/* An allocator that fails on demand. */
#ifndef PL_TESTS_FLAKY_H
#define PL_TESTS_FLAKY_H

#include "plait/base.h"

/* It fails the allocation that brings `countdown` to zero, and counts what is not yet freed. */
typedef struct flaky {
    long countdown, live;
} flaky;

plait_allocator flaky_allocator(flaky *state);

#endif
