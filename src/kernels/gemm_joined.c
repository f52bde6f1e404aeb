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
        g.packed_a = part->kernel->pack_a == j->kernel.pack_a ? gemm->packed_a : (pl_matrix){0};
        int64_t first = next_panel(part, column), end = next_panel(part, column_end);
        if (first < end) part->kernel->multiply(&g, row, row_end, first, end);
        g.c = (float *)g.c + g.n;
        if (g.epilogue.bias) g.epilogue.bias += g.n;
        pl_epilogue_advance(&g.epilogue, 0, g.n);
    }
}

/* Threads add up the parts of the depth panel by panel, so all panels must line up. */
static bool cut_depth_alike(const pl_packed *const *parts, int count) {
    for (int i = 0; i < count; i++) {
        const pl_packed_layout *part = &parts[i]->layout;
        if (!part->kernel->cuts_depth || part->n % part->kernel->panel_width != 0) return false;
    }
    return true;
}

size_t pl_joined_size(int count) {
    return sizeof(joined) + (size_t)count * sizeof(const pl_packed *);
}

/* Only what plans the cells is taken over. Since a cell may write past its last column, nothing
 * else that the driver can do with `part` holds for the whole. */
static pl_gemm_kernel kernel_like(const pl_gemm_kernel *part) {
    return (pl_gemm_kernel){"joined",
                            part->a_type,
                            part->b_type,
                            .tile_height = part->tile_height,
                            .panel_width = part->panel_width,
                            .depth_step = part->depth_step,
                            .least_rows = part->least_rows,
                            .most_rows = part->most_rows,
                            .speed = part->speed,
                            .multiply = multiply_parts,
                            .packed_row_size = part->packed_row_size,
                            .pack_a = part->pack_a,
                            .copies_a = part->copies_a};
}

/* A is packed in one way only. A kernel for float32 can do without, but one that rounds cannot. */
static bool packs_first(const pl_gemm_kernel *kernel, const pl_gemm_kernel *other) {
    return kernel->pack_a && (!other->pack_a || kernel->a_type != PLAIT_FLOAT32);
}

const pl_packed *pl_join_packed(const pl_packed *const *parts, int count, void *memory) {
    joined *j = memory;
    *j = (joined){{.layout = {&j->kernel, parts[0]->layout.k}}, .count = count};
    for (int i = 0; i < count; i++) {
        const pl_packed_layout *part = &parts[i]->layout;
        j->parts[i] = parts[i];
        j->whole.layout.n += part->n;
        if (i > 0 && !packs_first(part->kernel, &j->kernel)) continue;
        j->kernel = kernel_like(part->kernel);
        j->whole.trailer = parts[i]->trailer; /* Its `pack_a` may read that. */
    }
    j->kernel.cuts_depth = cut_depth_alike(parts, count);
    return &j->whole;
}
