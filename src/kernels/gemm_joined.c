/* Packed matrices side by side. They pass for one, whose kernel hands each its share of a cell. */
#include "base/integer.h"
#include "kernels/packed.h"

typedef struct joined {
    pl_packed whole;
    pl_gemm_kernel kernel;
    int count;
    const pl_packed *parts[];
} joined;

/* A part's panels need not line up with the cell. Each goes with the cell that it starts in. */
static int64_t next_panel(const pl_packed_layout *part, int64_t column) {
    return pl_min(pl_round_up(pl_max(column, 0), part->kernel->panel_width), part->n);
}

static void multiply_parts(const pl_gemm *gemm, int64_t row, int64_t row_end, int64_t column,
                           int64_t column_end) {
    const joined *j = (const joined *)gemm->weights;
    pl_gemm g = *gemm;
    for (int i = 0; i < j->count; i++, column -= g.n, column_end -= g.n) {
        const pl_packed_layout *part = &j->parts[i]->layout;
        g.weights = j->parts[i];
        g.n = part->n;
        int64_t first = next_panel(part, column), end = next_panel(part, column_end);
        if (first < end) part->kernel->multiply(&g, row, row_end, first, end);
        g.c = (float *)g.c + g.n;
        if (g.epilogue.bias) g.epilogue.bias += g.n;
        pl_epilogue_advance(&g.epilogue, 0, g.n);
    }
}

size_t pl_joined_size(int count) {
    return sizeof(joined) + (size_t)count * sizeof(const pl_packed *);
}

const pl_packed *pl_join_packed(const pl_packed *const *parts, int count, void *memory) {
    joined *j = memory;
    *j = (joined){{.layout = {&j->kernel, parts[0]->layout.k}}, *parts[0]->layout.kernel, count};
    for (int i = 0; i < count; i++) {
        j->parts[i] = parts[i];
        j->whole.layout.n += parts[i]->layout.n;
        if (parts[i]->layout.kernel->pack_a) j->kernel = *parts[i]->layout.kernel;
    }
    j->kernel.multiply = multiply_parts;
    return &j->whole;
}
