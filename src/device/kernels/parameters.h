/* The parameters of the kernels, which the host and the devices both compile. Every field has 32
 * bits, so all agree on the layout and there is no padding. Strides count elements. */
#ifndef PL_DEVICE_KERNELS_PARAMETERS_H
#define PL_DEVICE_KERNELS_PARAMETERS_H

enum { PL_GROUP_THREADS = 256 };

/* A size, with what turns a division by it into a multiplication. */
typedef struct pl_divisor {
    int size;
    unsigned multiplier;
    int shift;
} pl_divisor;

/* Walks: a thread for each few positions of a shape. Axes are listed from the last to the first. */

enum { PL_WALK_AXES = 6, PL_WALK_BATCH = 4, PL_MAP_INPUTS = 16, PL_SQUARE_SIDE = 32 };

typedef struct pl_walk {
    int count, rank;
    pl_divisor sizes[PL_WALK_AXES];
} pl_walk;

typedef struct pl_steps {
    int along[PL_WALK_AXES];
} pl_steps;

typedef struct pl_map_parameters {
    pl_walk walk;
    pl_steps to, from[PL_MAP_INPUTS];
} pl_map_parameters;

typedef struct pl_copy_parameters {
    pl_walk walk;
    pl_steps to, from;
    int width;
    int rows, columns; /* Of a transposition. */
} pl_copy_parameters;

/* Lines: a team of `lanes` threads for each line of dense [outer, length, inner] along its middle
 * axis, or for each of its `pieces`, which are `piece` long. */

typedef struct pl_lines {
    int count, length;
    pl_divisor inner;
    int lanes, pieces, piece;
} pl_lines;

enum { PL_FOLD_SUM, PL_FOLD_PRODUCT, PL_FOLD_MIN, PL_FOLD_MAX };

/* Epilogues */

/* How much a term has: one element, one for each column, or one for each result. */
enum { PL_TERM_SCALAR, PL_TERM_ROW, PL_TERM_WHOLE };

typedef struct pl_epilogue_parameters {
    float alpha, beta, low, high;
    int bias, residual, factor, skip, clamp_mask;
} pl_epilogue_parameters;

/* Indices */

/* The first thread to meet an index that is out of range fills this in. */
typedef struct pl_index_fault {
    int is_set, size;
    unsigned index[2], site[2];
} pl_index_fault;

#endif
