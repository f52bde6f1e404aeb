#include "base/copy_loops.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { VECTOR = 16, LINE = 64, FEW = 4 };

typedef uint8_t bytes __attribute__((vector_size(VECTOR)));

void pl_repeat_element(char *to, const char *element, int64_t count, int64_t width) {
    bytes copies;
    for (int i = 0; i < VECTOR; i++)
        copies[i] = (uint8_t)element[i & (width - 1)];
    int64_t total = count * width, at = 0;
    for (; at + LINE <= total; at += LINE)
        UNROLLED
            for (int i = 0; i < LINE; i += VECTOR)
                memcpy(to + at + i, &copies, VECTOR);
    for (; at + VECTOR <= total; at += VECTOR)
        memcpy(to + at, &copies, VECTOR);
    if (at < total) memcpy(to + at, &copies, (size_t)(total - at));
}

/* Transposing. The functions that take a width are inlined with a constant one. */

/* Byte i of the first or second half of the elements of two vectors, taken from each in turn. */
#define ZIPPED(i, half, width)                                                                     \
    ((i) / (width) % 2 * VECTOR + (half)*VECTOR / 2 + (i) / (width) / 2 * (width) + (i) % (width))
#define FOUR(i, ...)                                                                               \
    ZIPPED(i, __VA_ARGS__), ZIPPED(i + 1, __VA_ARGS__), ZIPPED(i + 2, __VA_ARGS__),                \
        ZIPPED(i + 3, __VA_ARGS__)
#define ALL(...)                                                                                   \
    FOUR(0, __VA_ARGS__), FOUR(4, __VA_ARGS__), FOUR(8, __VA_ARGS__), FOUR(12, __VA_ARGS__)
#ifdef __clang__
#define ZIP(a, b, ...) __builtin_shufflevector(a, b, ALL(__VA_ARGS__))
#else
#define ZIP(a, b, ...) __builtin_shuffle(a, b, (bytes){ALL(__VA_ARGS__)})
#endif
#define ZIP_ANY(a, b, half)                                                                        \
    (width == 1   ? ZIP(a, b, half, 1)                                                             \
     : width == 2 ? ZIP(a, b, half, 2)                                                             \
     : width == 4 ? ZIP(a, b, half, 4)                                                             \
                  : ZIP(a, b, half, 8))

/* A square with a vector for each row. Each round of zipping moves one bit of an element's number
 * from its row to its lane. */
INLINE void transpose_square(const pl_transposition p, char *to, const char *from, int width) {
    const int side = VECTOR / width;
    bytes rows[VECTOR], zipped[VECTOR];
    UNROLLED
        for (int i = 0; i < side; i++)
            memcpy(&rows[i], from + i * p.column_step, VECTOR);
    UNROLLED
        for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
            UNROLLED
                for (int i = 0; i < side / 2; i++) {
                    zipped[2 * i] = ZIP_ANY(rows[i], rows[i + side / 2], 0);
                    zipped[2 * i + 1] = ZIP_ANY(rows[i], rows[i + side / 2], 1);
                }
            UNROLLED
                for (int i = 0; i < side; i++)
                    rows[i] = zipped[i];
        }
    UNROLLED
        for (int i = 0; i < side; i++)
            memcpy(to + i * p.row_step, &rows[i], VECTOR);
}

/* Takes squares a cache line's worth of rows at a time, so that it uses whole lines on both sides.
 * The last square of a row or a column overlaps the one before. */
INLINE void transpose_squares(const pl_transposition p, char *to, const char *from, int width) {
    const int64_t side = VECTOR / width, band = LINE / width;
    for (int64_t first = 0; first < p.rows; first += band) {
        for (int64_t next = 0; next < p.columns; next += side) {
            int64_t column = pl_min(next, p.columns - side);
            for (int64_t below = first; below < pl_min(first + band, p.rows); below += side) {
                int64_t row = pl_min(below, p.rows - side);
                transpose_square(p, to + row * p.row_step + column * width,
                                 from + column * p.column_step + row * width, width);
            }
        }
    }
}

INLINE void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                      int width) {
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_step, from + i * from_step, (size_t)width);
    }
}

/* For a plane that is too narrow for a square, as a picture's colours are. The inner loop follows
 * the long side, for a stretch that stays in the cache. */
INLINE void transpose_strip(const pl_transposition p, char *to, const char *from, int width) {
    enum { STRETCH = 256 };
    bool is_tall = p.rows > p.columns;
    int64_t length = is_tall ? p.rows : p.columns, lines = is_tall ? p.columns : p.rows;
    int64_t to_along = is_tall ? p.row_step : width, to_across = is_tall ? width : p.row_step;
    int64_t along = is_tall ? width : p.column_step, across = is_tall ? p.column_step : width;
    for (int64_t first = 0; first < length; first += STRETCH)
        for (int64_t line = 0; line < lines; line++)
            copy_each(to + first * to_along + line * to_across, to_along,
                      from + first * along + line * across, along, pl_min(STRETCH, length - first),
                      width);
}

INLINE void transpose_as(const pl_transposition *p, char *to, const char *from, int width) {
    if (width < VECTOR && pl_min(p->rows, p->columns) >= VECTOR / width)
        transpose_squares(*p, to, from, width);
    else
        transpose_strip(*p, to, from, width);
}

void pl_transpose_plane(const pl_transposition *plane, char *to, const char *from) {
    switch (plane->width) {
    case 1: transpose_as(plane, to, from, 1); break;
    case 2: transpose_as(plane, to, from, 2); break;
    case 4: transpose_as(plane, to, from, 4); break;
    case 8: transpose_as(plane, to, from, 8); break;
    default: transpose_as(plane, to, from, VECTOR); break;
    }
}

/* Short rows */

static void swap(int64_t *a, int64_t *b) {
    int64_t kept = *a;
    *a = *b;
    *b = kept;
}

int64_t pl_lengthen_rows(pl_strided_iter *walk, int64_t width) {
    int inner = walk->rank - 1;
    if (inner == 0) return width;
    int64_t length = walk->dims[inner], size = length * width;
    bool is_run = walk->steps[0][inner] == width && walk->steps[1][inner] == width;
    if (is_run && size <= VECTOR && (size & (size - 1)) == 0) {
        walk->count /= length;
        walk->rank--;
        return size;
    }
    if (length > FEW || walk->dims[inner - 1] <= length) return width;
    swap(&walk->dims[inner], &walk->dims[inner - 1]);
    for (int k = 0; k < walk->operand_count; k++)
        swap(&walk->steps[k][inner], &walk->steps[k][inner - 1]);
    return width;
}
