/* The GEMM driver. It cuts C into bands of rows, and each band into cells of whole panels. */
#include "kernels/gemm.h"

#include "base/buffer.h"
#include "base/dtype.h"
#include "base/integer.h"
#include "kernels/gemm_row.h"
#include "kernels/grid.h"
#include "kernels/packed.h"

/* These are empirical, and each comment says what its constant trades. */
enum {
    /* More cells even out threads of unequal speed; fewer cost less to hand out. */
    CELLS_PER_THREAD = 4,
    /* A band of A with more bytes than this leaves a second cache of 1 MiB while B streams by. */
    CACHED_BYTES = 640 << 10,
    /* The bytes in a packed band of A. A larger one reads B less often, but must stay in the second
     * cache between being written and being read. */
    PACKED_BYTES = 192 << 10,
    /* With this many packed bands for each thread, no two threads need to pack the same one. */
    BANDS_PER_THREAD = 8,
    BYTES_PER_CYCLE = 16, /* Roughly what one core draws from beyond its own caches. */
    EPILOGUE_DEPTH = 8,   /* Storing an element of C costs about this many steps of its sum. */
    /* The parts of B that `backwards` reverses. More follow the cache more closely, but each is
     * another call of the kernel. */
    BACKWARD_PARTS = 16,
};

/* The sum of this many products of bytes is exact in float32. */
enum { LONGEST_GROUP = 256 };

const pl_gemm_kernel *pl_gemm_kernel_for(const pl_kernels *kernels, plait_dtype a_type,
                                         plait_dtype b_type) {
    for (const pl_gemm_kernel *const *list = kernels->gemm_lists; *list; list++)
        for (const pl_gemm_kernel *kernel = *list; kernel->name; kernel++)
            if (kernel->a_type == a_type && kernel->b_type == b_type &&
                pl_cpu_has(kernels->features, kernel->needs) &&
                (!kernel->is_usable || kernel->is_usable()))
                return kernel;
    return NULL;
}

int64_t pl_gemm_group_size(int64_t block) {
    int64_t group = pl_min(block, LONGEST_GROUP);
    while (block % group != 0)
        group -= 8;
    return group;
}

static const pl_gemm_kernel *kernel_of(const pl_kernels *kernels, const pl_gemm *g) {
    if (g->rounds_a)
        return pl_gemm_kernel_for(kernels, PLAIT_INT8, g->weights->layout.kernel->b_type);
    if (g->weights) return g->weights->layout.kernel;
    if (!g->dtype || g->dtype == PLAIT_FLOAT32) return kernels->gemm;
    return pl_gemm_kernel_for(kernels, g->dtype, g->dtype);
}

/* Planning */

typedef struct grid {
    const pl_gemm *gemm;
    const pl_gemm_kernel *kernel;
    int64_t band_height, bands, panels;
    int64_t across;   /* The cells in a band. */
    int64_t row_size; /* The bytes in a packed row of A; 0 if A is read where it lies. */
} grid;

/* Long rows get more bytes, or else B would be read too often. */
static int64_t most_packed_rows(const grid *cells) {
    int64_t tile = cells->kernel->tile_height;
    int64_t enough = 3 * (int64_t)cells->kernel->least_rows;
    if (!cells->kernel->copies_a) enough = pl_min(enough, CACHED_BYTES / cells->row_size);
    return pl_max(pl_max(PACKED_BYTES / cells->row_size, enough) / tile, 2) * tile;
}

static int64_t choose_band_height(const grid *cells, int64_t threads) {
    const pl_gemm *g = cells->gemm;
    const pl_gemm_kernel *kernel = cells->kernel;
    /* Threads divide the larger operand, so that each reads only the smaller one whole. */
    int64_t wanted = threads * CELLS_PER_THREAD, tile = kernel->tile_height;
    int64_t bands = g->m > g->n ? 2 * wanted : pl_ceil_div(wanted, cells->panels);
    bands = threads == 1 ? 1 : pl_clamp(g->m / kernel->least_rows, 1, bands);
    /* Lower bands are better than idle threads. */
    pl_grid tiles = {pl_ceil_div(g->m, tile), cells->panels, pl_min(bands, pl_ceil_div(g->m, tile)),
                     1, 0.125};
    if (bands * cells->panels < wanted) bands = pl_cut_grid(&tiles, (int)threads).blocks;
    if (cells->row_size) bands = pl_max(bands, pl_ceil_div(g->m, most_packed_rows(cells)));
    int64_t height = pl_round_up(pl_ceil_div(g->m, bands), tile);
    if (kernel->most_rows) height = pl_min(height, kernel->most_rows);
    return pl_min(height, g->m);
}

/* A lone band is packed once for all the threads. Otherwise each packs the bands that it takes, in
 * scratch of its own. */
static bool is_packed_apart(const grid *cells) {
    return cells->row_size && (cells->bands > 1 || cells->kernel->copies_a);
}

/* A band is cut into few cells if each has to pack it, or to fetch it from afar, anew. */
static int64_t choose_across(const grid *cells, int64_t threads) {
    if (threads == 1) return 1;
    if (is_packed_apart(cells))
        return cells->bands < BANDS_PER_THREAD * threads ? pl_min(threads, cells->panels) : 1;
    int64_t element_size = (int64_t)pl_dtype_size(cells->kernel->a_type);
    if (cells->band_height * cells->gemm->k * element_size <= CACHED_BYTES) return cells->panels;
    return pl_min(cells->panels, pl_ceil_div(2 * threads, cells->bands));
}

static int64_t packed_row_size(const pl_gemm_kernel *kernel, const pl_gemm *g) {
    return kernel->pack_a ? kernel->packed_row_size(g) : 0;
}

static grid plan(const pl_gemm_kernel *kernel, int64_t threads, const pl_gemm *g) {
    grid cells = {g, kernel, .panels = pl_ceil_div(g->n, kernel->panel_width),
                  .row_size = packed_row_size(kernel, g)};
    cells.band_height = choose_band_height(&cells, threads);
    cells.bands = pl_ceil_div(g->m, cells.band_height);
    cells.across = choose_across(&cells, threads);
    return cells;
}

static double cycles_in_cell(const grid *cells) {
    double for_each_weight = (double)cells->band_height / cells->kernel->speed +
                             pl_dtype_bits(cells->kernel->b_type) / (8.0 * BYTES_PER_CYCLE);
    return for_each_weight * (double)(cells->gemm->k + EPILOGUE_DEPTH) * (double)cells->gemm->n /
           (double)cells->across;
}

static int64_t packed_band_size(const grid *cells) {
    int64_t rows = cells->row_size ? pl_min(cells->gemm->m, most_packed_rows(cells)) : 0;
    return pl_round_up(rows * cells->row_size, PL_BUFFER_ALIGNMENT);
}

size_t pl_gemm_scratch_size(const pl_kernels *kernels, const pl_threads *threads,
                            const pl_gemm *gemm) {
    const pl_gemm_kernel *kernel = kernel_of(kernels, gemm);
    if (gemm->m == 0 || gemm->n == 0) return 0;
    if (packed_row_size(kernel, gemm) == 0)
        return pl_shared_row_scratch(kernel, pl_threads_count(threads), gemm);
    grid cells = plan(kernel, pl_threads_count(threads), gemm);
    return (size_t)packed_band_size(&cells) *
           (size_t)(is_packed_apart(&cells) ? pl_threads_count(threads) : 1);
}

/* Running */

/* Packs rows [row, row_end) of A, and returns the product that reads them. */
static pl_gemm with_packed_band(const grid *cells, int64_t row, int64_t row_end, int worker) {
    pl_gemm g = *cells->gemm;
    void *band = (char *)g.scratch + worker * packed_band_size(cells);
    cells->kernel->pack_a(&g, row, row_end, band);
    g.packed_a = (pl_matrix){band, cells->row_size, 1};
    return g;
}

static void multiply_cells(void *user, int64_t begin, int64_t end, int worker) {
    const grid *cells = user;
    const pl_gemm *g = cells->gemm;
    int64_t width = cells->kernel->panel_width;
    for (int64_t count; begin < end; begin += count) {
        int64_t row = begin / cells->across * cells->band_height, cell = begin % cells->across;
        count = pl_min(end - begin, cells->across - cell);
        int64_t row_end = pl_min(row + cells->band_height, g->m);
        int64_t column = cell * cells->panels / cells->across * width;
        int64_t column_end = pl_min((cell + count) * cells->panels / cells->across * width, g->n);
        if (cells->row_size && !g->packed_a.data) {
            pl_gemm packed = with_packed_band(cells, row, row_end, worker);
            cells->kernel->multiply(&packed, row, row_end, column, column_end);
        } else {
            cells->kernel->multiply(g, row, row_end, column, column_end);
        }
    }
}

static void multiply_backwards(const pl_gemm_kernel *kernel, const pl_gemm *g) {
    int64_t part = pl_round_up(pl_ceil_div(g->n, BACKWARD_PARTS), kernel->panel_width);
    for (int64_t column = (g->n - 1) / part * part; column >= 0; column -= part)
        kernel->multiply(g, 0, g->m, column, pl_min(column + part, g->n));
}

static void pack_rows(void *user, int64_t begin, int64_t end, int worker) {
    const grid *cells = user;
    char *band = cells->gemm->scratch;
    cells->kernel->pack_a(cells->gemm, begin, end, band + begin * cells->row_size);
}

static void multiply_alone(const pl_gemm_kernel *kernel, const pl_gemm *g) {
    if (g->backwards)
        multiply_backwards(kernel, g);
    else
        kernel->multiply(g, 0, g->m, 0, g->n);
}

void pl_gemm_run(const pl_kernels *kernels, pl_threads *threads, const pl_gemm *gemm) {
    if (gemm->m == 0 || gemm->n == 0) return;
    const pl_gemm_kernel *kernel = kernel_of(kernels, gemm);
    int thread_count = pl_threads_count(threads);
    if (thread_count == 1 && !kernel->most_rows && packed_row_size(kernel, gemm) == 0) {
        multiply_alone(kernel, gemm);
        return;
    }
    grid cells = plan(kernel, thread_count, gemm);
    if (gemm->scratch && pl_shared_row_scratch(kernel, thread_count, gemm)) {
        pl_share_row(kernels, kernel, threads, gemm, cycles_in_cell(&cells) * (double)cells.across);
        return;
    }
    pl_gemm packed;
    if (cells.row_size && !is_packed_apart(&cells)) {
        pl_parallel(threads, gemm->m, (double)gemm->k * sizeof(float) / BYTES_PER_CYCLE, pack_rows,
                    &cells);
        packed = *gemm;
        packed.packed_a = (pl_matrix){gemm->scratch, cells.row_size, 1};
        cells.gemm = &packed;
    }
    if (thread_count == 1 && cells.bands == 1 && !is_packed_apart(&cells))
        multiply_alone(kernel, cells.gemm);
    else
        pl_parallel(threads, cells.bands * cells.across, cycles_in_cell(&cells), multiply_cells,
                    &cells);
}
