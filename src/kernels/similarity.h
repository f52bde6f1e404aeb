/* Float32 kernels that hold a few rows of features against many fixed vectors, as linear models and
 * support vector machines do. A row's results do not depend on the rows that come with it. */
#ifndef PL_KERNELS_SIMILARITY_H
#define PL_KERNELS_SIMILARITY_H

#include <stdbool.h>
#include <stdint.h>

/* The rows that share each load of a vector. */
enum { PL_SIMILARITY_ROWS = 8 };

/* Row x and vector v give (scale s + offset)^degree, where s is their dot product or their squared
 * distance. The distance is summed from differences, since |x|^2 - 2 x v + |v|^2 would cancel. */
typedef struct pl_similarity {
    const float *panels; /* As [count / lanes, features, lanes], for the lanes of the kernels. */
    int64_t count, features; /* The count of vectors is a multiple of the lanes. */
    bool is_distance;
    float scale, offset;
    int degree; /* At least 1. */
} pl_similarity;

struct pl_similarity_kernels {
    /* Takes [rows, features] to [rows, count]. */
    void (*compare)(const pl_similarity *similarity, const float *x, int64_t rows, float *to);

    /* Adds to to[i * to_step] the dot product of `weights` with x + i * x_step, for each row i. */
    void (*add_dots)(double *to, int64_t to_step, const float *x, int64_t x_step, int64_t rows,
                     const float *weights, int64_t length);
};

#endif
