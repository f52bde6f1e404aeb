/* Sharing a product among threads. Its rows are cut into blocks, and its columns come in panels. An
 * item is one panel for one block, and the items of a block are consecutive. */
#ifndef PL_KERNELS_GRID_H
#define PL_KERNELS_GRID_H

#include <stdint.h>

/* Costs are in units of one row times one panel. */
typedef struct pl_grid {
    int64_t rows, panels;
    int64_t least_blocks; /* As many as the caches ask for. */
    double panel_cost;    /* Of getting a panel ready, which every item does. */
    double row_cost;      /* Of getting a row ready, which every thread that meets it does. */
} pl_grid;

typedef struct pl_grid_cut {
    int64_t blocks;
    double time; /* Of the busiest thread. */
} pl_grid_cut;

/* The number of blocks with which `threads` are done soonest. More blocks even out their shares,
 * but fetch the panels more often; fewer make more threads fetch each row. */
pl_grid_cut pl_cut_grid(const pl_grid *grid, int threads);

#endif
