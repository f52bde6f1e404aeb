#include "kernels/vector/transpose.h"

PL_INLINE void transpose_square(const pl_transposition p, char *to, const char *from) {
    pl_vf rows[PL_LANES];
#pragma GCC unroll 16
    for (int i = 0; i < PL_LANES; i++)
        rows[i] = pl_vf_load(from + i * p.column_step);
    pl_vf_transpose(rows);
#pragma GCC unroll 16
    for (int i = 0; i < PL_LANES; i++)
        pl_vf_store(to + i * p.row_step, rows[i]);
}

/* Takes a band of columns at a time, so that a line which two squares share is still in the cache
 * for the second. The last square of a row or a column overlaps the one before. */
void pl_transpose_in_vectors(const pl_transposition *plane, char *to, const char *from) {
    enum { NARROWEST = 4 };
    const pl_transposition p = *plane;
    if (PL_LANES == NARROWEST || p.width != sizeof(float) || pl_min(p.rows, p.columns) < PL_LANES) {
        pl_transpose_plane(plane, to, from);
        return;
    }
    /* Short rows leave little to share, and fewer columns are fewer streams to fetch ahead. */
    const int64_t band = p.columns <= 64 ? 32 : 256;
    for (int64_t first = 0; first < p.columns; first += band) {
        for (int64_t below = 0; below < p.rows; below += PL_LANES) {
            int64_t row = pl_min(below, p.rows - PL_LANES);
            for (int64_t next = first; next < pl_min(first + band, p.columns); next += PL_LANES) {
                int64_t column = pl_min(next, p.columns - PL_LANES);
                transpose_square(p, to + row * p.row_step + column * p.width,
                                 from + column * p.column_step + row * p.width);
            }
        }
    }
}
