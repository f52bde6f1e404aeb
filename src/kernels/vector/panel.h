/* The panels that the matrix product reads B from. */
#ifndef PL_KERNELS_VECTOR_PANEL_H
#define PL_KERNELS_VECTOR_PANEL_H

#include "kernels/gemm.h"
#include "simd.h"

enum {
    VECTORS = PL_REGISTERS / 8, /* Six rows of sums then take three quarters of the registers. */
    WIDTH = VECTORS * PL_LANES,
};

PL_INLINE const char *element(pl_matrix matrix, int64_t row, int64_t column) {
    return pl_submatrix(matrix, row, column).data;
}

PL_INLINE float load_float(const char *from) {
    float value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* A vector of float16 or bfloat16. */
PL_INLINE pl_vf load_narrow(const void *from, plait_dtype storage) {
#ifdef PL_HAS_FLOAT16
    if (storage == PLAIT_FLOAT16) return pl_vf_load_float16(from);
#endif
    return pl_vf_load_bfloat16(from);
}

PL_INLINE pl_vf load_stored(const void *from, plait_dtype storage) {
    return storage == PLAIT_FLOAT32 ? pl_vf_load(from) : load_narrow(from, storage);
}

/* This instruction set's `pack_panel` and `narrow` of pl_gemm_kernels. */
#define pl_pack_panel PL_FOR_ISA(pl_pack_panel)
#define pl_narrow_floats PL_FOR_ISA(pl_narrow_floats)
void pl_pack_panel(pl_matrix b, int64_t k, int64_t n, float *panel);
bool pl_narrow_floats(void *to, plait_dtype storage, const void *from, int64_t count);

/* Converts `rows` rows of a panel of 16-bit floats to float32. */
#define pl_widen_panel PL_FOR_ISA(pl_widen_panel)
void pl_widen_panel(float *to, const char *from, plait_dtype storage, int64_t rows);

#endif
