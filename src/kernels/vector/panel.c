#include "kernels/vector/panel.h"

#include "base/integer.h"

typedef uint16_t pl_halves __attribute__((vector_size(2 * PL_LANES)));
typedef uint32_t pl_words __attribute__((vector_size(4 * PL_LANES)));

static void pack_rows(pl_matrix b, int64_t k, int64_t n, float *panel) {
    for (int64_t i = 0; i < k; i++)
        for (int64_t j = 0; j < WIDTH; j += PL_LANES)
            pl_vf_store(panel + i * WIDTH + j,
                        j < n ? pl_vf_load_up_to(element(b, i, j), n - j) : (pl_vf){0});
}

static void pack_singly(pl_matrix b, int64_t k, int64_t n, float *panel) {
    memset(panel, 0, (size_t)k * WIDTH * sizeof(float));
    for (int64_t i = 0; i < k; i++)
        for (int64_t j = 0; j < n; j++)
            panel[i * WIDTH + j] = load_float(element(b, i, j));
}

static void pack_columns(pl_matrix b, int64_t k, int64_t n, float *panel) {
    int64_t whole = k - k % PL_LANES;
    for (int64_t j = 0; j < WIDTH; j += PL_LANES) {
        for (int64_t i = 0; i < whole; i += PL_LANES) {
            pl_vf square[PL_LANES];
            for (int lane = 0; lane < PL_LANES; lane++)
                square[lane] = j + lane < n ? pl_vf_load(element(b, i, j + lane)) : (pl_vf){0};
            if (j < n) pl_vf_transpose(square);
            for (int lane = 0; lane < PL_LANES; lane++)
                pl_vf_store(panel + (i + lane) * WIDTH + j, square[lane]);
        }
    }
    if (whole < k) pack_singly(pl_submatrix(b, whole, 0), k - whole, n, panel + whole * WIDTH);
}

void pl_pack_panel(pl_matrix b, int64_t k, int64_t n, float *panel) {
    if (b.column_stride == 1)
        pack_rows(b, k, n, panel);
    else if (b.row_stride == 1)
        pack_columns(b, k, n, panel);
    else
        pack_singly(b, k, n, panel);
}

PL_INLINE pl_halves narrowed(pl_vf v, plait_dtype storage) {
    pl_halves halves = __builtin_convertvector((pl_words)v >> 16, pl_halves);
#ifdef PL_HAS_FLOAT16
    if (storage == PLAIT_FLOAT16) pl_vf_store_float16(&halves, v);
#endif
    return halves;
}

void pl_narrow_floats(void *to, plait_dtype storage, const float *from, int64_t count) {
    for (int64_t i = 0; i < count; i += PL_LANES) {
        pl_halves halves = narrowed(pl_vf_load(from + i), storage);
        memcpy((uint16_t *)to + i, &halves, sizeof halves);
    }
}

PL_INLINE pl_words lost_bits(pl_vf v, plait_dtype storage) {
    if (storage == PLAIT_BFLOAT16) return (pl_words)v << 16;
    pl_halves halves = narrowed(v, storage);
    return (pl_words)load_narrow(&halves, storage) ^ (pl_words)v;
}

static bool floats_fit(plait_dtype storage, const void *floats, int64_t count) {
    pl_words lost = {0};
    for (int64_t i = 0; i < count; i += PL_LANES) {
        const char *at = (const char *)floats + (size_t)i * sizeof(float);
        lost |= lost_bits(pl_vf_load_up_to(at, count - i), storage);
    }
    return pl_vf_sum(__builtin_convertvector(lost != 0, pl_vf)) == 0;
}

bool pl_bfloat16_holds(const void *floats, int64_t count) {
    return floats_fit(PLAIT_BFLOAT16, floats, count);
}

#ifdef PL_HAS_FLOAT16
bool pl_float16_holds(const void *floats, int64_t count) {
    return floats_fit(PLAIT_FLOAT16, floats, count);
}
#endif

static void pack_piece(const pl_packed *to, const pl_weights_part *part, int64_t row,
                       int64_t column) {
    int64_t rows = pl_min(PIECE_ROWS, part->k - row);
    void *place = pl_packed_at(to, part->row + row, part->column + column);
    _Alignas(LINE) float floats[PIECE_ROWS * WIDTH];
    pl_pack_panel(pl_submatrix(part->elements, row, column), rows, pl_min(WIDTH, part->n - column),
                  to->bits == 32 ? place : floats);
    if (to->bits != 32) pl_narrow_floats(place, to->layout.kernel->b_type, floats, rows * WIDTH);
}

void pl_pack_pieces(const pl_packed *to, const pl_weights_part *part, int64_t column,
                    int64_t column_end, piece_packer *pack) {
    int64_t run = part->elements.column_stride == 1 ? column_end - column : WIDTH;
    for (; column < column_end; column += run)
        for (int64_t row = 0; row < part->k; row += PIECE_ROWS)
            for (int64_t at = column; at < column + run; at += WIDTH)
                pack(to, part, row, at);
}

void pl_pack_floats(const pl_packed *to, const pl_weights_part *part, int64_t column,
                    int64_t column_end) {
    if (to->bits != 32 || part->elements.column_stride == 1) {
        pl_pack_pieces(to, part, column, column_end, pack_piece);
        return;
    }
    /* Whole columns make longer streams from memory than pieces do. */
    for (; column < column_end; column += WIDTH)
        pl_pack_panel(pl_submatrix(part->elements, 0, column), part->k,
                      pl_min(WIDTH, part->n - column),
                      (float *)pl_packed_at(to, part->row, part->column + column));
}

static void widen(const pl_packed *weights, int64_t level, int64_t depth, int64_t column,
                  float *to) {
    const char *from = pl_packed_at(weights, level, column);
    plait_dtype storage = weights->layout.kernel->b_type;
    for (int64_t i = 0; i < depth * WIDTH; i += PL_LANES)
        pl_vf_store(to + i, load_narrow(from + (size_t)i * sizeof(uint16_t), storage));
}

/* A block of the transpose is a square from each of several panels. `level` starts a panel. */
static void unpack_transposed(const pl_gemm *g, int64_t level, int64_t depth, int64_t column,
                              float *to) {
    _Alignas(LINE) float wide[WIDTH * WIDTH];
    int64_t width = pl_min(WIDTH, g->n - column);
    for (int64_t done = 0; done < depth; done += WIDTH) {
        const void *square = pl_packed_at(g->weights, column, level + done);
        if (g->weights->bits != 32) {
            widen(g->weights, column, width, level + done, wide);
            square = wide;
        }
        pack_columns((pl_matrix){square, 1, WIDTH}, pl_min(WIDTH, depth - done), width,
                     to + done * WIDTH);
    }
}

void pl_unpack_floats(const pl_gemm *g, int64_t level, int64_t depth, int64_t column, float *to) {
    if (g->transposes_weights)
        unpack_transposed(g, level, depth, column, to);
    else
        widen(g->weights, level, depth, column, to);
}
