/* An item is one part of the depth of one panel. Whoever ends a panel's last part adds them up, so
 * no second job is needed. */
#include "kernels/gemm_row.h"

#include "base/buffer.h"

#include <stdatomic.h>

/* With this many panels for each thread, whole ones make even enough shares. */
enum { AMPLE_PANELS = 4 };

typedef struct countdown {
    _Alignas(PL_BUFFER_ALIGNMENT) atomic_int parts;
} countdown;

typedef struct job {
    const pl_kernels *kernels;
    const pl_gemm_kernel *kernel;
    const pl_gemm *gemm;
    int64_t parts, panels;
    countdown *unfinished; /* For each panel. */
    float *sums;           /* [part, column], in whole panels. */
} job;

size_t pl_shared_row_scratch(const pl_gemm_kernel *kernel, int threads, const pl_gemm *g) {
    if (g->m != 1 || !kernel->cuts_depth || !g->weights || g->transposes_weights) return 0;
    int64_t panels = pl_ceil_div(g->n, kernel->panel_width), parts = pl_depth_parts(g->k);
    if (parts == 1 || panels % threads == 0 || panels >= (int64_t)AMPLE_PANELS * threads) return 0;
    return (size_t)panels *
           (sizeof(countdown) + (size_t)(parts * kernel->panel_width) * sizeof(float));
}

/* The sum of the parts is a product by ones, which brings the epilogue with it. */
static void join_parts(const job *j, int64_t column, int64_t column_end) {
    static const float one = 1;
    const pl_gemm *g = j->gemm;
    pl_gemm sum = {1,
                   g->n,
                   j->parts,
                   .a = {&one},
                   .b = {j->sums, j->panels * j->kernel->panel_width, 1},
                   .c = g->c,
                   .epilogue = g->epilogue};
    j->kernels->gemm->multiply(&sum, 0, 1, column, column_end);
}

static void sum_parts(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    int64_t width = j->kernel->panel_width;
    pl_gemm g = *j->gemm;
    g.epilogue = (pl_epilogue){0};
    for (int64_t item = begin; item < end; item++) {
        int64_t panel = item / j->parts, part = item % j->parts;
        int64_t column = panel * width, column_end = pl_min(column + width, g.n);
        g.only_part = (int)part + 1;
        g.c = j->sums + part * j->panels * width;
        j->kernel->multiply(&g, 0, 1, column, column_end);
        if (atomic_fetch_sub(&j->unfinished[panel].parts, 1) == 1)
            join_parts(j, column, column_end);
    }
}

void pl_share_row(const pl_kernels *kernels, const pl_gemm_kernel *kernel, pl_threads *threads,
                  const pl_gemm *gemm, double cycles) {
    job j = {kernels,
             kernel,
             gemm,
             pl_depth_parts(gemm->k),
             pl_ceil_div(gemm->n, kernel->panel_width),
             gemm->scratch};
    j.sums = (float *)(j.unfinished + j.panels);
    for (int64_t panel = 0; panel < j.panels; panel++)
        atomic_init(&j.unfinished[panel].parts, (int)j.parts);
    int64_t items = j.panels * j.parts;
    pl_parallel(threads, items, cycles / (double)items, sum_parts, &j);
}
