/* The GEMM kernels for weights of 4 and 8 bits, which stay compressed in memory and become float32
 * only on the way to the registers. */
#include "kernels/vector/compressed.h"

enum {
    /* Up to this many rows, decoding in registers for each beats decoding once into the cache. */
    FEW_ROWS = 2,
    /* Each band decodes B again, which costs about as much as four rows of A. */
    LEAST_ROWS = 32 * HEIGHT,
};

/* How far up its word a code is left. The top one must come down, or it would be negative. */
PL_INLINE int height_of(int field, int bits) {
    return (field + 1) * bits == 32 ? 0 : field * bits;
}

PL_INLINE pl_vf raised_code(words word, int field, int bits) {
    bool is_top = (field + 1) * bits == 32;
    words code = is_top ? word >> (32 - bits) : word & ((1u << bits) - 1) << field * bits;
    return __builtin_convertvector((pl_vi)code, pl_vf);
}

/* Packing */

static int64_t trailer_size(const pl_packed_layout *layout) {
    return (1 + layout->has_zeros) * block_count(layout) * parameter_size(layout);
}

static void pack_parameters(const pl_packed_layout *layout, pl_matrix from, int64_t width,
                            char *to) {
    enum { PIECE = PL_LANES };
    if (!layout->narrow_parameters) {
        pl_pack_panel(from, block_count(layout), width, (float *)to);
        return;
    }
    for (int64_t first = 0, blocks = block_count(layout); first < blocks; first += PIECE) {
        _Alignas(LINE) float floats[PIECE * WIDTH];
        int64_t rows = pl_min(PIECE, blocks - first);
        pl_pack_panel(pl_submatrix(from, first, 0), rows, width, floats);
        pl_narrow_floats(to + first * WIDTH * parameter_size(layout), layout->narrow_parameters,
                         floats, rows * WIDTH);
    }
}

static void pack_codes(const pl_packed *to, const pl_weights_part *part, int64_t column,
                       int64_t column_end) {
    for (; column < column_end; column += WIDTH) {
        int64_t width = pl_min(WIDTH, part->n - column);
        parameters p = parameters_of(to, part->column + column);
        pl_pack_panel(pl_submatrix(part->elements, 0, column), to->depth * to->bits / 32, width,
                      (float *)pl_packed_at(to, 0, part->column + column));
        pack_parameters(&to->layout, pl_submatrix(part->scales, 0, column), width, p.scales);
        if (p.zeros)
            pack_parameters(&to->layout, pl_submatrix(part->zeros, 0, column), width, p.zeros);
    }
}

/* Decoding */

PL_INLINE void decode_codes(const pl_packed *b, int64_t level, int64_t depth, int64_t column,
                            float *to, int bits) {
    const int fields = 32 / bits;
    const int64_t block = b->layout.block;
    const uint32_t *row = (const uint32_t *)pl_packed_at(b, level, column);
    parameters p = parameters_of(b, column);
    int64_t at = level / block * WIDTH, left_in_block = block - level % block;
    for (; depth > 0; depth -= fields, row += WIDTH, to += fields * WIDTH) {
        fetch_ahead(row, WIDTH * sizeof *row);
        for (int j = 0; j < WIDTH; j += PL_LANES) {
            words word = (words)pl_vf_load(row + j);
            pl_vf scale = scales_at(p, at + j), zero = zeros_at(p, at + j);
            PL_UNROLLED for (int field = 0; field < fields; field++) {
                pl_vf lower = pl_vf_splat(1.0f / (float)(1 << height_of(field, bits)));
                pl_vf_store(to + field * WIDTH + j,
                            pl_vf_fma(raised_code(word, field, bits), lower, -zero) * scale);
            }
        }
        if ((left_in_block -= fields) > 0) continue;
        left_in_block = block;
        at += WIDTH;
    }
}

/* Writes rows of the panel at `column` as floats, from `level` on and in whole words of codes. */
static void decode(const pl_packed *b, int64_t level, int64_t depth, int64_t column, float *to) {
    if (b->bits == 4) decode_codes(b, level, depth, column, to, 4);
    if (b->bits == 8) decode_codes(b, level, depth, column, to, 8);
}

/* The rows of a panel of the transpose are columns of the weights, so each WIDTH of them is a
 * square from another of the stored panels. */
static void decode_transposed(const pl_packed *b, int64_t level, int64_t depth, int64_t column,
                              float *to) {
    _Alignas(LINE) float square[WIDTH * WIDTH];
    int64_t width = pl_min(WIDTH, b->layout.k - column);
    for (int64_t done = 0; done < depth; done += WIDTH) {
        decode(b, column, width, level + done, square);
        pl_pack_panel((pl_matrix){square, 1, WIDTH}, pl_min(WIDTH, depth - done), width,
                      to + done * WIDTH);
    }
}

static void unpack_codes(const pl_gemm *g, int64_t level, int64_t depth, int64_t column,
                         float *to) {
    (g->transposes_weights ? decode_transposed : decode)(g->weights, level, depth, column, to);
}

/* Single rows
 *
 * A code is masked out of its word but not shifted down, so it comes out too large by a power of
 * two; the row of A is made smaller by as much when it is packed, which is exact. Zeros and scales
 * are applied once for a block: the sum of a (code - zero) is that of a code, less zero times that
 * of a. */

typedef struct packed_row {
    int32_t is_moderate; /* If not, the row cannot be multiplied in this way. */
    float blocks[];      /* Each is the lowered elements, and then their plain sum. */
} packed_row;

static int64_t packed_row_size(const pl_gemm *g) {
    if (g->m > FEW_ROWS || g->transposes_weights || g->a.column_stride != 1) return 0;
    int64_t floats = g->weights->depth + block_count(&g->weights->layout);
    return (int64_t)sizeof(packed_row) + floats * (int64_t)sizeof(float);
}

/* Lowering must not push the elements that matter among the subnormal numbers, and the two sums
 * whose difference is wanted must be finite. */
static bool is_moderate(const float *a, int64_t count) {
    pl_vf greatest = {0};
    for (int64_t i = 0; i < count; i += PL_LANES) {
        pl_vf v = pl_vf_load_up_to(a + i, count - i);
        greatest = pl_vf_max(greatest, pl_vf_max(v, -v));
    }
    float size = pl_vf_greatest(greatest);
    return size == 0 || (size > 0x1p-80f && size < 0x1p100f);
}

static void lower_row(const pl_packed *b, const float *a, float *lowered) {
    enum { PERIOD = 8 };
    const int64_t k = b->layout.k, block = b->layout.block;
    float lowering[PERIOD];
    for (int i = 0; i < PERIOD; i++)
        lowering[i] = 1.0f / (float)(1 << height_of(i % (32 / b->bits), b->bits));
    for (int64_t first = 0; first < k; first += block, lowered += block + 1) {
        float sums[PERIOD] = {0};
        for (int64_t i = 0; i < block; i += PERIOD) {
            float part[PERIOD] = {0};
            if (first + i + PERIOD <= k)
                memcpy(part, a + first + i, sizeof part);
            else if (first + i < k)
                memcpy(part, a + first + i, (size_t)(k - first - i) * sizeof *a);
            for (int p = 0; p < PERIOD; p++) {
                lowered[i + p] = part[p] * lowering[p];
                sums[p] += part[p];
            }
        }
        lowered[block] = ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
                         ((sums[2] + sums[6]) + (sums[3] + sums[7]));
    }
}

static void pack_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    for (; row < row_end; row++, to = (char *)to + packed_row_size(g)) {
        const float *a = pl_submatrix(g->a, row, 0).data;
        packed_row *packed = to;
        packed->is_moderate = is_moderate(a, g->k);
        lower_row(g->weights, a, packed->blocks);
    }
}

PL_INLINE void sum_codes(const pl_packed *b, const float *a, int64_t column, pl_vf *totals,
                         int bits) {
    const int fields = 32 / bits;
    const uint32_t *row = (const uint32_t *)pl_packed_at(b, 0, column);
    const int64_t block = b->layout.block;
    parameters p = parameters_of(b, column);
    for (int64_t left = b->depth, at = 0; left > 0; left -= block, at += WIDTH, a++) {
        pl_vf sums[2][VECTORS] = {0}; /* Two chains, to hide the latency of adding. */
        fetch_parameters(p, at);
        for (int64_t i = 0; i < block; i += fields, row += WIDTH, a += fields) {
            fetch_ahead(row, WIDTH * sizeof *row);
            PL_UNROLLED for (int field = 0; field < fields; field++)
                PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
                pl_vf code = raised_code((words)pl_vf_load(row + j * PL_LANES), field, bits);
                sums[field % 2][j] = pl_vf_fma(pl_vf_splat(a[field]), code, sums[field % 2][j]);
            }
        }
        PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
            pl_vf centred = pl_vf_fma(zeros_at(p, at + j * PL_LANES), pl_vf_splat(-*a),
                                      sums[0][j] + sums[1][j]);
            totals[j] = pl_vf_fma(centred, scales_at(p, at + j * PL_LANES), totals[j]);
        }
    }
}

static void multiply_row(const pl_gemm *g, const packed_row *a, int64_t row, int64_t column) {
    pl_vf totals[VECTORS] = {0};
    if (g->weights->bits == 4) sum_codes(g->weights, a->blocks, column, totals, 4);
    if (g->weights->bits == 8) sum_codes(g->weights, a->blocks, column, totals, 8);
    float sums[WIDTH];
    PL_UNROLLED for (int j = 0; j < VECTORS; j++) pl_vf_store(sums + j * PL_LANES, totals[j]);
    pl_deliver_sums(g, row, 1, column, sums);
}

static void multiply(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end) {
    if (!g->packed_a.data) {
        pl_multiply_tiles(g, row, row_end, column, column_end);
        return;
    }
    for (; column < column_end; column += WIDTH) {
        const char *next = g->packed_a.data;
        for (int64_t i = row; i < row_end; i++, next += g->packed_a.row_stride) {
            const packed_row *a = (const packed_row *)next;
            if (a->is_moderate)
                multiply_row(g, a, i, column);
            else
                pl_multiply_tiles(g, i, i + 1, column, pl_min(column + WIDTH, column_end));
        }
    }
}

#define DECODED_TILES                                                                              \
    .tile_height = HEIGHT, .panel_width = WIDTH, .least_rows = LEAST_ROWS, .speed = SPEED,         \
    .multiply = multiply, .packed_row_size = packed_row_size, .pack_a = pack_rows,                 \
    .pack_b = pack_codes, .trailer_size = trailer_size, .unpack_b = unpack_codes

const pl_gemm_kernel PL_FOR_ISA(pl_compressed_gemm_kernels)[] = {
    {"4-bit weights", PLAIT_FLOAT32, PLAIT_UINT4, .depth_step = 8, DECODED_TILES},
    {"8-bit weights", PLAIT_FLOAT32, PLAIT_UINT8, .depth_step = 4, DECODED_TILES},
    {0},
};
