#include "kernels/normalize.h"

#include "base/copy_loops.h"

enum { SHORT_ROW = 12, BAND = 64 };

/* A vector would be mostly empty along a short row, so a band of those becomes columns. */
static void softmax_band(const pl_kernels *kernels, float *to, const float *from, int64_t rows,
                         int64_t count, bool logarithm) {
    const int64_t size = sizeof(float);
    float columns[SHORT_ROW * BAND];
    pl_transpose_plane(&(pl_transposition){size, count, rows, BAND * size, count * size},
                       (char *)columns, (const char *)from);
    kernels->normalize->softmax_columns(columns, columns, count, BAND, rows, logarithm);
    pl_transpose_plane(&(pl_transposition){size, rows, count, count * size, BAND * size},
                       (char *)to, (const char *)columns);
}

void pl_softmax_rows(const pl_kernels *kernels, float *to, const float *from, int64_t rows,
                     int64_t count, bool logarithm) {
    for (int64_t row = 0; row < rows; row += count <= SHORT_ROW ? BAND : 1) {
        int64_t at = row * count;
        if (count <= SHORT_ROW)
            softmax_band(kernels, to + at, from + at, pl_min(BAND, rows - row), count, logarithm);
        else
            kernels->normalize->softmax(to + at, from + at, count, logarithm);
    }
}
