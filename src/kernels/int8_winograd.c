/* Choosing between Winograd's method and the direct one, and sharing it among threads. Both give
 * the same sums, so the choice may depend on the threads. */
#include "kernels/int8_winograd.h"

#include "kernels/packed.h"

/* These are empirical. */
enum {
    /* The tiles in a strip. More spread the cost of transforming the weights, and fewer stay in the
     * second cache. */
    MOST_TILES = 56,
    FEWEST_TILES = 4,
    /* In cycles: transforming a vector of a tile's bytes, of its sums, and of pairs of weights; and
     * multiplying a tile by the last. */
    INPUT_COST = 200,
    OUTPUT_COST = 120,
    WEIGHT_COST = 80,
    PRODUCT_COST = 21,
};

static bool has_small_windows(const pl_gemm *g) {
    if (!g->patches || g->patches->window->rank != 2) return false;
    for (int axis = 0; axis < 2; axis++) {
        const pl_window_axis *along = &g->patches->window->axes[axis];
        if (along->taps != 3 || along->stride != 1 || along->dilation != 1) return false;
    }
    return true;
}

static double cycles_in_cell(const pl_kernels *kernels, const pl_int8_winograd *plan) {
    const pl_gemm *g = plan->gemm;
    int64_t lanes = kernels->lanes, channels = g->patches->channels;
    int64_t columns = pl_ceil_div(pl_ceil_div(g->n, 4 * lanes), plan->parts) * 4 * lanes;
    double tiles = (double)pl_round_up(pl_ceil_div(plan->tile_count, plan->strips), 2);
    double vectors = 2 * (double)pl_ceil_div(pl_min(columns, g->n), 2 * lanes);
    double pairs = (double)channels / 2;
    return tiles * INPUT_COST * (double)pl_ceil_div(channels, 4 * lanes) +
           vectors * (tiles * (PRODUCT_COST * pairs + OUTPUT_COST) + WEIGHT_COST * pairs);
}

bool pl_int8_plan_winograd(const pl_kernels *kernels, const pl_threads *threads,
                           const pl_gemm *gemm, pl_int8_winograd *out_plan) {
    if (!kernels->int8_winograd->multiply || !has_small_windows(gemm)) return false;
    pl_int8_winograd plan = {gemm, *gemm->patches->window, gemm->m};
    for (pl_window_axis *along = plan.tiles.axes; along < plan.tiles.axes + 2; along++) {
        plan.tile_count = plan.tile_count / along->positions * pl_ceil_div(along->positions, 4);
        *along = (pl_window_axis){along->size,     pl_ceil_div(along->positions, 4), 6, 4, 1,
                                  along->pad_begin};
    }
    int64_t team = pl_threads_count(threads), panels = pl_ceil_div(gemm->n, 4 * kernels->lanes);
    double least = (double)gemm->m * (double)gemm->k *
                   (double)pl_round_up(gemm->n, kernels->lanes) /
                   gemm->weights->layout.kernel->speed / (double)team;
    out_plan->strips = 0;
    for (plan.parts = 1; plan.parts <= pl_min(panels, team); plan.parts++) {
        /* The fewest strips that keep as many threads as they can at work to the end. */
        int64_t turns = pl_ceil_div(pl_ceil_div(plan.tile_count, MOST_TILES) * plan.parts, team);
        plan.strips = pl_min(turns * team / plan.parts, pl_ceil_div(plan.tile_count, FEWEST_TILES));
        double cycles = (double)turns * cycles_in_cell(kernels, &plan);
        if (cycles >= least) continue;
        least = cycles;
        *out_plan = plan;
    }
    if (out_plan->strips == 0) return false;
    out_plan->scratch_size = kernels->int8_winograd->scratch_size(
        pl_ceil_div(plan.tile_count, out_plan->strips), gemm->patches->channels);
    return true;
}

typedef struct job {
    const pl_kernels *kernels;
    const pl_int8_winograd *plan;
    char *scratch;
} job;

static void multiply_cells(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_int8_winograd *plan = j->plan;
    const pl_gemm_kernel *direct = plan->gemm->weights->layout.kernel;
    int64_t width = direct->panel_width, panels = pl_ceil_div(plan->gemm->n, width);
    for (int64_t count; begin < end; begin += count) {
        int64_t strip = begin / plan->parts, part = begin % plan->parts;
        int64_t first = strip * plan->tile_count / plan->strips;
        count = pl_min(end - begin, plan->parts - part);
        j->kernels->int8_winograd->multiply(
            &(pl_int8_cell){plan, first, (strip + 1) * plan->tile_count / plan->strips - first,
                            part * panels / plan->parts * width,
                            pl_min((part + count) * panels / plan->parts * width, plan->gemm->n),
                            direct->needs != 0, j->scratch + worker * plan->scratch_size});
    }
}

void pl_int8_run_winograd(const pl_kernels *kernels, pl_threads *threads,
                          const pl_int8_winograd *plan, void *scratch) {
    pl_parallel(threads, plan->strips * plan->parts, cycles_in_cell(kernels, plan), multiply_cells,
                &(job){kernels, plan, scratch});
}
