#include "kernels/grid.h"

#include "base/integer.h"

#include <stdbool.h>

enum {
    AMPLE_ITEMS = 4, /* With this many for each thread, stealing evens out the shares. */
    MOST_TRIALS = 8,
};

static pl_grid_cut cut_into(const pl_grid *g, int threads, int64_t blocks) {
    int64_t items = pl_ceil_div(blocks * g->panels, threads); /* Of one thread. */
    bool straddles = items % g->panels != 0 && g->panels % items != 0;
    int64_t met = pl_min(pl_ceil_div(items, g->panels) + straddles, blocks);
    double rows =
        items > g->panels ? (double)g->rows / (double)blocks : (double)pl_ceil_div(g->rows, blocks);
    return (pl_grid_cut){blocks,
                         (double)items * (rows + g->panel_cost) + (double)met * rows * g->row_cost};
}

pl_grid_cut pl_cut_grid(const pl_grid *g, int threads) {
    pl_grid_cut best = cut_into(g, threads, g->least_blocks);
    if (threads == 1 || (g->panels >= threads && best.blocks * g->panels >= AMPLE_ITEMS * threads))
        return best;
    int64_t blocks = best.blocks;
    for (int trial = 0; trial < MOST_TRIALS && blocks < g->rows; trial++) {
        /* One block more, and then all that make no thread's share longer. */
        int64_t items = pl_ceil_div((blocks + 1) * g->panels, threads);
        blocks = pl_min(items * threads / g->panels, g->rows);
        pl_grid_cut cut = cut_into(g, threads, blocks);
        if (cut.time < best.time) best = cut;
    }
    return best;
}
