/* How weights of 4 and 8 bits lie once they are packed, for the kernels that read them.
 *
 * A panel is rows of 32-bit words, each holding consecutive codes of one column from its low bits
 * up. The trailer holds the scales as [panel, block, column], and then the zeros likewise. */
#ifndef PL_KERNELS_VECTOR_COMPRESSED_H
#define PL_KERNELS_VECTOR_COMPRESSED_H

#include "base/integer.h"
#include "kernels/vector/bytes.h"
#include "kernels/vector/panel.h"

/* In bytes. Less leaves memory's latency showing, and more takes room in the first cache. */
enum { FETCH_AHEAD = 4096, FETCH_PARAMETERS_AHEAD = 1024 };

PL_INLINE void fetch(const void *row, size_t size, size_t ahead) {
    for (size_t at = 0; at < size; at += LINE)
        __builtin_prefetch((const void *)((uintptr_t)row + ahead + at));
}

PL_INLINE void fetch_ahead(const void *row, size_t size) {
    fetch(row, size, FETCH_AHEAD);
}

PL_INLINE int64_t block_count(const pl_packed_layout *layout) {
    return pl_ceil_div(layout->k, layout->block);
}

PL_INLINE int64_t parameter_size(const pl_packed_layout *layout) {
    return layout->narrow_parameters ? 2 : 4;
}

/* A panel's scales and zeros, WIDTH for each block. `zeros` is NULL where all are `common_zero`. */
typedef struct parameters {
    char *scales, *zeros;
    float common_zero;
    plait_dtype narrow;
} parameters;

PL_INLINE parameters parameters_of(const pl_packed *b, int64_t column) {
    const pl_packed_layout *layout = &b->layout;
    int64_t size = block_count(layout) * parameter_size(layout);
    char *scales = b->trailer + column * size;
    return (parameters){scales,
                        layout->has_zeros ? scales + pl_round_up(layout->n, WIDTH) * size : NULL,
                        layout->common_zero, layout->narrow_parameters};
}

PL_INLINE pl_vf load_parameters(const char *from, int64_t at, plait_dtype narrow) {
    return narrow ? load_narrow(from + 2 * at, narrow) : pl_vf_load(from + 4 * at);
}

PL_INLINE pl_vf scales_at(parameters p, int64_t at) {
    return load_parameters(p.scales, at, p.narrow);
}

PL_INLINE pl_vf zeros_at(parameters p, int64_t at) {
    return p.zeros ? load_parameters(p.zeros, at, p.narrow) : pl_vf_splat(p.common_zero);
}

/* Fetches the parameters of a block some way after the one that starts at `at`. */
PL_INLINE void fetch_parameters(parameters p, int64_t at) {
    int64_t offset = at * (p.narrow ? 2 : 4);
    fetch(p.scales + offset, WIDTH * sizeof(float), FETCH_PARAMETERS_AHEAD);
    if (p.zeros) fetch(p.zeros + offset, WIDTH * sizeof(float), FETCH_PARAMETERS_AHEAD);
}

#endif
