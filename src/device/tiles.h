/* Launching the kernels of product.cl, for matrix products and convolutions. */
#ifndef PL_DEVICE_TILES_H
#define PL_DEVICE_TILES_H

#include "device/epilogue.h"

typedef struct pl_tiled_product {
    int left_kind; /* One of PL_LEFT_. */
    int64_t outer_batches, inner_batches, rows, columns, depth;
    /* The layouts of the operands and the result. The rest is filled in. */
    pl_product_parameters p;
    pl_tensor result, left, right;
    pl_tensor scales, zeros; /* If the right operand is codes. */
    const pl_bound_epilogue *epilogue;
} pl_tiled_product;

/* The layout of a matrix whose last two axes are [line, depth], with up to two of a batch before.
 */
pl_matrix_layout pl_layout_of_matrix(const pl_tensor *matrix);

/* Whether the elements of a tensor along its last axis are adjacent, and lie in whole vectors of
 * four. */
bool pl_has_quads(const pl_tensor *tensor);

/* Chooses the tiles and how to cut the depth. */
void pl_launch_product(pl_queue *queue, pl_tiled_product *product);

/* Has those kernels compiled, for other sizes than the product has now. */
void pl_expect_product(pl_queue *queue, const pl_tiled_product *product);

/* Only applies the epilogue to dense `sums`, which another has computed. */
void pl_finish_product(pl_queue *queue, pl_tiled_product *product, const pl_tensor *sums);

#endif
