/* The inside of packed weights, for kernels alone. */
#ifndef PL_KERNELS_PACKED_H
#define PL_KERNELS_PACKED_H

#include "kernels/gemm.h"

struct pl_packed {
    pl_packed_layout layout;
    int64_t depth; /* The rows of a panel: k, padded to whole steps and blocks. */
    int bits;      /* Of an element. */
    char *panels;  /* One after another, the last padded with zeros. */
    char *trailer; /* What the kernel keeps for each column, padding included. */
};

/* The address of row `level`, a multiple of the kernel's depth step, in the panel at `column`. */
static inline char *pl_packed_at(const pl_packed *packed, int64_t level, int64_t column) {
    int64_t index = column * packed->depth + level * packed->layout.kernel->panel_width;
    return packed->panels + index * packed->bits / 8;
}

#endif
