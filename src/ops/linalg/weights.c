/* A matrix is read a slab at a time, and a large one's pages in the file are given back after each,
 * so that it is never in memory twice. */
#include "ops/linalg/weights.h"

#include "ops/linalg/product.h"

enum {
    /* A larger slab gives threads more to share, and a smaller one holds less memory twice. */
    SLAB_ELEMENTS = 1 << 20,
    /* A smaller matrix stays in the cache, where float32 is the quickest. */
    LEAST_WORTH_NARROWING = 1 << 16,
    /* With fewer columns, rounding a row of A takes longer than it saves. */
    LEAST_ROUNDED_WIDTH = 16,
};

const pl_gemm_kernel *pl_rounding_kernel(const pl_kernels *kernels, const pl_node *node, int64_t k,
                                         int64_t n) {
    if (k < PL_LEAST_ROUNDED_DEPTH || n < LEAST_ROUNDED_WIDTH ||
        !pl_attr_int(node, PL_MAY_ROUND, 0))
        return NULL;
    return pl_gemm_kernel_for(kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16);
}

/* The matrix with its longer stride first, whose rows are then cut into slabs. */
typedef struct slabs {
    pl_tensor whole;
    bool transposed;
    int64_t height;
} slabs;

static slabs cut_into_slabs(const pl_prepare *c, const pl_tensor *matrix) {
    slabs s = {.transposed = matrix->strides[0] == 1 && matrix->strides[1] != 1};
    s.whole = s.transposed ? pl_transposed(matrix) : *matrix;
    s.height =
        pl_round_up(pl_ceil_div(SLAB_ELEMENTS, s.whole.dims[1]), c->kernels->gemm->panel_width);
    return s;
}

static pl_tensor slab_at(const slabs *s, int64_t row) {
    return pl_tensor_slice(&s->whole, 0, row, pl_min(s->height, s->whole.dims[0] - row));
}

static bool is_exact_for(const slabs *s, const pl_gemm_kernel *kernel) {
    if (s->whole.dtype == kernel->b_type) return true;
    if (s->whole.dtype != PLAIT_FLOAT32 || s->whole.strides[1] != 1) return false;
    for (int64_t first = 0; first < s->whole.dims[0]; first += s->height) {
        pl_tensor slab = slab_at(s, first);
        for (int64_t row = 0; row < slab.dims[0]; row++)
            if (!kernel->holds(pl_submatrix(pl_matrix_of(&slab), row, 0).data, slab.dims[1]))
                return false;
        if (s->height < s->whole.dims[0]) pl_tensor_evict(&slab);
    }
    return true;
}

/* Many models are trained in 16 bits and exported in 32. */
static const pl_gemm_kernel *choose_kernel(const pl_kernels *kernels, const slabs *s) {
    static const plait_dtype narrow_types[] = {PLAIT_BFLOAT16, PLAIT_FLOAT16};
    if (pl_tensor_count(&s->whole) < LEAST_WORTH_NARROWING) return kernels->gemm;
    for (int i = 0; i < PL_COUNT(narrow_types); i++) {
        const pl_gemm_kernel *kernel = pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, narrow_types[i]);
        if (kernel && is_exact_for(s, kernel)) return kernel;
    }
    return pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, PLAIT_FLOAT32);
}

static plait_status pack_slab(pl_prepare *c, const slabs *s, int64_t first,
                              const pl_packed_layout *layout, void *memory,
                              const pl_packed **out_weights) {
    pl_tensor slab = slab_at(s, first), converted = {0};
    if (slab.dtype != PLAIT_FLOAT32)
        PL_TRY(pl_tensor_dense(c->env, NULL, &slab, PLAIT_FLOAT32, &converted));
    pl_tensor floats = converted.data ? converted : slab;
    if (s->transposed) floats = pl_transposed(&floats);
    pl_weights_part part = {pl_matrix_of(&floats), floats.dims[0], floats.dims[1],
                            s->transposed ? 0 : first, s->transposed ? first : 0};
    *out_weights = pl_pack(layout, c->threads, &part, memory);
    pl_tensor_release(&converted);
    if (s->height < s->whole.dims[0]) pl_tensor_evict(&slab);
    return pl_poll(c->env);
}

static const void *pack_matrix(pl_prepare *c, const pl_packing *packing) {
    const pl_tensor *matrix = packing->weights[0];
    slabs s = cut_into_slabs(c, matrix);
    pl_packed_layout layout = {packing->user, matrix->dims[0], matrix->dims[1]};
    if (!layout.kernel) layout.kernel = choose_kernel(c->kernels, &s);
    void *memory = pl_prepare_room(c, pl_packed_size(&layout));
    const pl_packed *packed = NULL;
    for (int64_t first = 0; memory && first < s.whole.dims[0]; first += s.height)
        if (pack_slab(c, &s, first, &layout, memory, &packed)) return NULL;
    return packed;
}

const pl_packed *pl_packed_weights(pl_prepare *c, const pl_tensor *matrix) {
    const pl_gemm_kernel *rounding =
        pl_rounding_kernel(c->kernels, c->node, matrix->dims[0], matrix->dims[1]);
    return pl_prepare_packed(
        c, &(pl_packing){"float GEMM", {matrix}, {rounding != NULL}, pack_matrix, rounding});
}

plait_status pl_pack_weights(pl_prepare *c, const pl_tensor *matrix, pl_gemm *gemm) {
    if (matrix->rank != 2 || !pl_dtype_in(matrix->dtype, PL_FLOATS & ~PL_F64)) return PLAIT_OK;
    int64_t k = matrix->dims[0], n = matrix->dims[1];
    /* Padding a few long columns to a panel would multiply their size. */
    if (k * n == 0 || (n < c->kernels->gemm->panel_width / 2 && k > 4096)) return PLAIT_OK;
    gemm->weights = pl_packed_weights(c, matrix);
    return pl_status(c->env);
}

pl_gemm *pl_prepare_product(pl_prepare *c, bool transpose) {
    const pl_tensor *b = pl_constant(pl_input(c->node, 1));
    pl_gemm *gemm = pl_arena_alloc(c->env, c->arena, 1, sizeof *gemm);
    c->state = gemm;
    if (!gemm || !b || b->rank != 2) return gemm;
    pl_tensor matrix = transpose ? pl_transposed(b) : *b;
    if (pl_pack_weights(c, &matrix, gemm)) return NULL;
    gemm->streams_weights = c->streams;
    gemm->allows_winograd = pl_allows_winograd(c->node);
    if (gemm->weights) c->consumed = PL_INPUT(1);
    return gemm;
}
