/* Seeded pseudo-random numbers, the same on every machine. */
#ifndef PL_BASE_RANDOM_H
#define PL_BASE_RANDOM_H

#include <stdint.h>

/* A SplitMix64 stream. Any state is a good seed. */
typedef struct pl_random {
    uint64_t state;
} pl_random;

uint64_t pl_random_bits(pl_random *random);

/* Uniform on [0, 1). */
double pl_random_uniform(pl_random *random);

/* Standard normal. */
double pl_random_normal(pl_random *random);

#endif
