/* The driver's half of packing B: sizes, places and threads. The kernels write the panels. */
#include "kernels/packed.h"

#include "base/buffer.h"
#include "base/dtype.h"
#include "base/integer.h"

enum { HEADER_SIZE = 2 * PL_BUFFER_ALIGNMENT };
_Static_assert(sizeof(pl_packed) <= HEADER_SIZE, "the panels start after the header");

static pl_packed describe(const pl_packed_layout *layout) {
    int64_t unit = layout->block ? layout->block : layout->kernel->depth_step;
    return (pl_packed){*layout, pl_round_up(layout->k, unit),
                       pl_dtype_bits(layout->kernel->b_type)};
}

static int64_t padded_columns(const pl_packed_layout *layout) {
    return pl_round_up(layout->n, layout->kernel->panel_width);
}

size_t pl_packed_size(const pl_packed_layout *layout) {
    pl_packed packed = describe(layout);
    int64_t trailer = layout->kernel->trailer_size ? layout->kernel->trailer_size(layout) : 0;
    return HEADER_SIZE +
           (size_t)padded_columns(layout) * (size_t)(packed.depth * packed.bits / 8 + trailer);
}

typedef struct packing {
    const pl_packed *to;
    const pl_weights_part *part;
} packing;

static void pack_panels(void *user, int64_t begin, int64_t end, int worker) {
    const packing *p = user;
    const pl_gemm_kernel *kernel = p->to->layout.kernel;
    kernel->pack_b(p->to, p->part, begin * kernel->panel_width,
                   pl_min(end * kernel->panel_width, p->part->n));
}

static void pack_part(pl_threads *threads, const pl_packed *to, const pl_weights_part *part) {
    int64_t width = to->layout.kernel->panel_width;
    pl_parallel(threads, pl_ceil_div(part->n, width), (double)part->k * (double)width, pack_panels,
                &(packing){to, part});
}

const pl_packed *pl_pack(const pl_packed_layout *layout, pl_threads *threads,
                         const pl_weights_part *part, void *memory) {
    pl_packed *packed = memory;
    *packed = describe(layout);
    packed->panels = (char *)memory + HEADER_SIZE;
    packed->trailer = pl_packed_at(packed, 0, padded_columns(layout));
    pack_part(threads, packed, part);
    return packed;
}

void pl_unpack_column(const pl_packed *weights, int64_t column, float *to) {
    _Alignas(PL_BUFFER_ALIGNMENT) float piece[2048];
    const pl_gemm_kernel *kernel = weights->layout.kernel;
    int64_t width = kernel->panel_width, most = PL_COUNT(piece) / width, lane = column % width;
    for (int64_t level = 0, k = weights->layout.k; level < k; level += most) {
        int64_t depth = pl_min(most, k - level);
        kernel->unpack_b(&(pl_gemm){.weights = weights}, level, depth, column - lane, piece);
        for (int64_t i = 0; i < depth; i++)
            to[level + i] = piece[i * width + lane];
    }
}

int64_t pl_gemm_packed_count(const pl_kernels *kernels, int64_t k, int64_t n) {
    return k * pl_round_up(n, kernels->gemm->panel_width);
}

void pl_gemm_pack(const pl_kernels *kernels, pl_threads *threads, pl_matrix b, int64_t k, int64_t n,
                  float *packed) {
    pl_packed bare = describe(&(pl_packed_layout){kernels->gemm, k, n});
    bare.panels = (char *)packed;
    pack_part(threads, &bare, &(pl_weights_part){b, k, n});
}
