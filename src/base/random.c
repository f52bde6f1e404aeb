#include "base/random.h"

#include <math.h>

uint64_t pl_random_bits(pl_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

double pl_random_uniform(pl_random *random) {
    return (double)(pl_random_bits(random) >> 11) * 0x1p-53;
}

double pl_random_normal(pl_random *random) {
    /* Box-Muller; 1 - u keeps the logarithm finite. */
    double radius = sqrt(-2 * log(1 - pl_random_uniform(random)));
    return radius * cos(2 * M_PI * pl_random_uniform(random));
}
