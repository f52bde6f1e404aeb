/* What attention and its gradient share. The host defines HEAD_BLOCKS, KEY_FORMAT,
 * VALUE_FORMAT and HAS_SOFTCAP.
 *
 * A group has a tile of scores, 16 times `height` rows by 64 columns, of which a thread has
 * `height` by 4. The rows are queries and the columns keys, or the other way round. */

#undef SHARING_GROUPS
#define SHARING_GROUPS (HEAD_BLOCKS == 1 ? 2 : 1)

enum { THREAD_ROWS = PL_TILE_THREAD_ROWS, COLUMNS = PL_TILE_COLUMNS, MOST_HEIGHT = 4 };
enum { SLICE = 16, PITCH = COLUMNS + 4 };

typedef struct room {
    float weights[COLUMNS][PITCH]; /* By column, and then by row. */
    float left[SLICE][PITCH], right[SLICE][PITCH];
} room;

/* One head's part of an operand. */
typedef struct rows {
    GLOBAL char *elements; /* Null if it is absent. */
    int start, row_step, column_step, format;
} rows;

typedef struct head {
    int number_of_head;
    rows of[PL_AT_SCRATCH];
    GLOBAL float *scratch;
} head;

/* All of a kernel's operands, in order. */
// clang-format off
#define ATTENTION_OPERANDS {                                                                       \
    OPERAND(char, 0), OPERAND(char, 1), OPERAND(char, 2), OPERAND(char, 3), OPERAND(char, 4),      \
    OPERAND(char, 5), OPERAND(char, 6), OPERAND(char, 7), OPERAND(char, 8), OPERAND(char, 9),      \
    OPERAND(char, 10), OPERAND(char, 11), OPERAND(char, 12), OPERAND(char, 13), OPERAND(char, 14), \
    OPERAND(char, 15), OPERAND(char, 16), OPERAND(char, 17)}
// clang-format on

FUNCTION void find_head(const pl_attention_parameters *p, GLOBAL char *const *operands, int which,
                        head *h) {
    h->number_of_head = which;
    h->scratch = (GLOBAL float *)operands[PL_AT_SCRATCH];
    int own = peel(&which, p->heads), inner = peel(&which, p->inner_batches);
    UNROLLED (i, PL_AT_SCRATCH) {
        const pl_head_layout *layout = &p->of[i];
        int shared = i == PL_AT_KEYS || i == PL_AT_VALUES ? divide(own, p->group) : own;
        h->of[i].elements = operands[i];
        h->of[i].start = which * layout->batch_steps[0] + inner * layout->batch_steps[1] +
                         shared * layout->head_step;
        h->of[i].row_step = layout->row_step;
        h->of[i].column_step = layout->column_step;
        h->of[i].format = i == PL_AT_KEYS     ? KEY_FORMAT
                          : i == PL_AT_VALUES ? VALUE_FORMAT
                                              : PL_AS_FLOAT32;
    }
}

FUNCTION int place_in(const rows *r, int row, int column) {
    return r->start + row * r->row_step + column * r->column_step;
}

FUNCTION float read_at(const rows *r, int row, int column) {
    return load_float(r->elements, place_in(r, row, column), r->format);
}

FUNCTION void write_at(const rows *r, int row, int column, float x) {
    if (r->elements) ((GLOBAL float *)r->elements)[place_in(r, row, column)] = x;
}

FUNCTION bool is_set_at(const rows *r, int row, int column) {
    return r->elements[place_in(r, row, column)] != 0;
}

/* What a query sees */

FUNCTION int bound_of(const pl_attention_parameters *p, const rows *r, int query, int fallback) {
    if (!r->elements) return fallback;
    long bound = ((GLOBAL const long *)r->elements)[place_in(r, query, 0)];
    return bound < 0 ? 0 : bound > p->keys ? p->keys : (int)bound;
}

FUNCTION bool is_masked(const pl_attention_parameters *p, const head *h, int query) {
    const rows *marks = &h->of[PL_AT_MASKED_ROWS];
    return p->keys == 0 || (marks->elements && is_set_at(marks, query, 0));
}

/* It is 0 past the last query. */
FUNCTION int limit_of(const pl_attention_parameters *p, const head *h, int query) {
    if (query >= p->queries || is_masked(p, h, query)) return 0;
    return bound_of(p, &h->of[PL_AT_LIMIT], query, p->keys);
}

/* Gives all of a group the least of its threads' values. `cell` is not used again. */
FUNCTION int least_in_group(LOCAL int *cell, int value) {
    if (THREAD == 0) *cell = value;
    BARRIER();
    atomic_min(cell, value);
    BARRIER();
    return *cell;
}

/* The score that a product becomes, by pl_score_terms; and its slope. */
FUNCTION float score_of(const pl_attention_parameters *p, const head *h, int query, int key,
                        float product, float *out_slope) {
    float score = product * p->scale;
    *out_slope = p->scale;
    if (HAS_SOFTCAP) {
        float capped = tanh(score / p->softcap);
        score = p->softcap * capped;
        *out_slope *= 1 - capped * capped;
    }
    if (h->of[PL_AT_BIAS].elements) score += read_at(&h->of[PL_AT_BIAS], query, key);
    if (h->of[PL_AT_CONDITION].elements &&
        is_set_at(&h->of[PL_AT_CONDITION], query, key) == (p->fill_when != 0)) {
        score = p->fill;
        *out_slope = 0;
    }
    return h->of[PL_AT_MASK].elements ? score + read_at(&h->of[PL_AT_MASK], query, key) : score;
}

/* Products on tiles */

FUNCTION int own_row(int height, int i) {
    return THREAD / 16 * height + i;
}

FUNCTION int own_column(int j) {
    return j / 4 * COLUMNS + THREAD % 16 * 4 + j % 4;
}

/* The rows [first, end) of a matrix; those from `end` on read as zeros. */
typedef struct band {
    rows of;
    int first, end, size;
} band;

FUNCTION band band_of(const rows *r, int first, int end, int size) {
    band b = {*r, first, end, size};
    return b;
}

FUNCTION float read_band(const band *b, int row, int column) {
    return b->first + row < b->end && column < b->size ? read_at(&b->of, b->first + row, column)
                                                       : 0;
}

/* The products of the tile's rows of `left` with its columns' rows of `right`. */
FUNCTION void multiply_rows(LOCAL room *r, float sums[MOST_HEIGHT][4], int height, band left,
                            band right) {
    UNROLLED (i, height)
        UNROLLED (j, 4)
            sums[i][j] = 0;
    ROLLED (int first = 0; first < left.size; first += SLICE) {
        int k = THREAD % SLICE, row = THREAD / SLICE;
        UNROLLED (i, height)
            r->left[k][row + i * THREAD_ROWS] = read_band(&left, row + i * THREAD_ROWS, first + k);
        UNROLLED (i, COLUMNS / THREAD_ROWS)
            r->right[k][row + i * THREAD_ROWS] =
                read_band(&right, row + i * THREAD_ROWS, first + k);
        BARRIER();
        OVERLAPPED (int level = 0; level < SLICE; level++)
            UNROLLED (i, height)
                UNROLLED (j, 4)
                    sums[i][j] = fma(r->left[level][own_row(height, i)],
                                     r->right[level][own_column(j)], sums[i][j]);
        BARRIER();
    }
}

/* Adds to each of the tile's rows the rows of `mixed`, weighted by that row of the tile. */
FUNCTION void mix_rows(LOCAL room *r, float sums[MOST_HEIGHT][4 * HEAD_BLOCKS], int height,
                       float weights[MOST_HEIGHT][4], band mixed) {
    UNROLLED (i, height)
        UNROLLED (j, 4)
            r->weights[own_column(j)][own_row(height, i)] = weights[i][j];
    ROLLED (int first = 0; first < COLUMNS; first += SLICE) {
        UNROLLED (block, HEAD_BLOCKS) {
            UNROLLED (i, SLICE * COLUMNS / PL_GROUP_THREADS) {
                int row = i * (PL_GROUP_THREADS / COLUMNS) + THREAD / COLUMNS;
                r->right[row][THREAD % COLUMNS] =
                    read_band(&mixed, first + row, block * COLUMNS + THREAD % COLUMNS);
            }
            BARRIER();
            OVERLAPPED (int level = 0; level < SLICE; level++)
                UNROLLED (i, height)
                    UNROLLED (j, 4)
                        sums[i][4 * block + j] =
                            fma(r->weights[first + level][own_row(height, i)],
                                r->right[level][own_column(j)], sums[i][4 * block + j]);
            BARRIER();
        }
    }
}
