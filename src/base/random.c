#include "base/random.h"

#include <math.h>

#include "base/split_mix.inc"

uint64_t pl_random_bits(pl_random *random) {
    return bits_at(random->state = state_after(random->state, 1));
}

double pl_random_uniform(pl_random *random) {
    return (double)(pl_random_bits(random) >> 11) * 0x1p-53;
}

double pl_random_normal(pl_random *random) {
    /* Box-Muller; 1 - u keeps the logarithm finite. */
    double radius = sqrt(-2 * log(1 - pl_random_uniform(random)));
    return radius * cos(2 * M_PI * pl_random_uniform(random));
}
