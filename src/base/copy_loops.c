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

INLINE void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                      int width) {
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_step, from + i * from_step, (size_t)width);
    }
}

void pl_copy_spaced(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                    int64_t width) {
    switch (width) { /* A constant width turns each memcpy() into a move. */
    case 1: copy_each(to, to_step, from, from_step, count, 1); break;
    case 2: copy_each(to, to_step, from, from_step, count, 2); break;
    case 4: copy_each(to, to_step, from, from_step, count, 4); break;
    case 8: copy_each(to, to_step, from, from_step, count, 8); break;
    default: copy_each(to, to_step, from, from_step, count, VECTOR); break;
    }
}

/* Transposing. The inlined functions get a constant width, and constant counts of vectors. */

/* Byte i of the first or second half of the elements of two vectors, taken from each in turn; and
 * of their even or odd elements. */
#define ZIPPED(i, half, width)                                                                     \
    ((i) / (width) % 2 * VECTOR + (half)*VECTOR / 2 + (i) / (width) / 2 * (width) + (i) % (width))
#define UNZIPPED(i, half, width) (((i) / (width)*2 + (half)) * (width) + (i) % (width))
#define FOUR(i, BYTE, ...)                                                                         \
    BYTE(i, __VA_ARGS__), BYTE(i + 1, __VA_ARGS__), BYTE(i + 2, __VA_ARGS__),                      \
        BYTE(i + 3, __VA_ARGS__)
#define ALL(...)                                                                                   \
    FOUR(0, __VA_ARGS__), FOUR(4, __VA_ARGS__), FOUR(8, __VA_ARGS__), FOUR(12, __VA_ARGS__)
#ifdef __clang__
#define SHUFFLE_AS(a, b, ...) __builtin_shufflevector(a, b, ALL(__VA_ARGS__))
#else
#define SHUFFLE_AS(a, b, ...) __builtin_shuffle(a, b, (bytes){ALL(__VA_ARGS__)})
#endif
#define SHUFFLE(...)                                                                               \
    (width == 1   ? SHUFFLE_AS(__VA_ARGS__, 1)                                                     \
     : width == 2 ? SHUFFLE_AS(__VA_ARGS__, 2)                                                     \
     : width == 4 ? SHUFFLE_AS(__VA_ARGS__, 4)                                                     \
                  : SHUFFLE_AS(__VA_ARGS__, 8))

/* Compilers see how to unzip elements of two bytes only if they are told that those are elements.
 */
INLINE bytes unzip(bytes a, bytes b, int half, int width) {
    typedef uint16_t pairs __attribute__((vector_size(VECTOR)));
    if (width != 2) return half ? SHUFFLE(a, b, UNZIPPED, 1) : SHUFFLE(a, b, UNZIPPED, 0);
    pairs x = (pairs)a, y = (pairs)b;
    return (bytes)(pairs){x[half], x[2 + half], x[4 + half], x[6 + half],
                          y[half], y[2 + half], y[4 + half], y[6 + half]};
}

/* Transposes the elements of an even `count` of vectors, as a matrix with a power of two of `rows`;
 * or undoes that. Each round is a perfect shuffle, which moves one bit of an element's row to the
 * other end of its number. */
INLINE void shuffle(bytes *v, int count, int rows, bool undoes, int width) {
    const int half = count / 2;
    bytes next[VECTOR];
    UNROLLED
        for (int round = 0; round < __builtin_ctz((unsigned)rows); round++) {
            UNROLLED
                for (int i = 0; i < half; i++) {
                    if (undoes) {
                        next[i] = unzip(v[2 * i], v[2 * i + 1], 0, width);
                        next[half + i] = unzip(v[2 * i], v[2 * i + 1], 1, width);
                    } else {
                        next[2 * i] = SHUFFLE(v[i], v[half + i], ZIPPED, 0);
                        next[2 * i + 1] = SHUFFLE(v[i], v[half + i], ZIPPED, 1);
                    }
                }
            UNROLLED
                for (int i = 0; i < count; i++)
                    v[i] = next[i];
        }
}

/* A square with a vector for each row. */
INLINE void transpose_square(const pl_transposition p, char *to, const char *from, int width) {
    const int side = VECTOR / width;
    bytes rows[VECTOR];
    UNROLLED
        for (int i = 0; i < side; i++)
            memcpy(&rows[i], from + i * p.column_step, VECTOR);
    shuffle(rows, side, side, false, width);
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

/* Between `length` adjacent pixels of a few `colours`, and planes that lie `step` apart. It takes a
 * vector of each colour at a time, or two if that makes their number even, and the last overlap. */
INLINE void regroup(char *to, const char *from, int64_t step, int64_t length, int colours,
                    bool to_planes, int width) {
    const int each = 1 + colours % 2, count = each * colours, pixels = each * VECTOR / width;
    for (int64_t next = 0; next < length; next += pixels) {
        int64_t at = pl_min(next, length - pixels) * width, in_pixels[2 * FEW], in_planes[2 * FEW];
        bytes v[2 * FEW];
        UNROLLED
            for (int i = 0; i < count; i++) {
                in_pixels[i] = at * colours + (int64_t)i * VECTOR;
                in_planes[i] = at + i / each * step + (int64_t)(i % each) * VECTOR;
                memcpy(&v[i], from + (to_planes ? in_pixels : in_planes)[i], VECTOR);
            }
        if (to_planes)
            shuffle(v, count, pixels, false, width);
        else if (each == 1) /* Zipping is the cheaper. */
            shuffle(v, count, colours, false, width);
        else
            shuffle(v, count, pixels, true, width);
        UNROLLED
            for (int i = 0; i < count; i++)
                memcpy(to + (to_planes ? in_planes : in_pixels)[i], &v[i], VECTOR);
    }
}

/* Returns false, having done nothing, unless that side of the plane is enough adjacent pixels. */
INLINE bool regroup_colours(const pl_transposition p, char *to, const char *from, bool to_planes,
                            int width) {
    int64_t colours = to_planes ? p.rows : p.columns, length = to_planes ? p.columns : p.rows;
    int64_t step = to_planes ? p.row_step : p.column_step;
    if ((to_planes ? p.column_step : p.row_step) != colours * width || length * width < 2 * VECTOR)
        return false;
    switch (colours) {
    case 2: regroup(to, from, step, length, 2, to_planes, width); return true;
    case 3: regroup(to, from, step, length, 3, to_planes, width); return true;
    case 4: regroup(to, from, step, length, 4, to_planes, width); return true;
    default: return false;
    }
}

/* For any other plane that is too narrow for a square. The inner loop follows the long side, for a
 * stretch that stays in the cache. */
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
    if (regroup_colours(*p, to, from, true, width) || regroup_colours(*p, to, from, false, width))
        return;
    if (pl_min(p->rows, p->columns) >= VECTOR / width)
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
    default: transpose_strip(*plane, to, from, VECTOR); break;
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
