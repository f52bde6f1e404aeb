/* The epilogue: the elementwise work that a kernel does on its float32 results while they are still
 * in registers or in the cache. GEMMs, convolutions and norms all use this one, in this order:
 *
 *   y = clamp_mask(activation(x + bias + residual) * factor + skip)
 *
 * The results are seen as a matrix, whose columns are the output channels. */
#ifndef PL_KERNELS_EPILOGUE_H
#define PL_KERNELS_EPILOGUE_H

#include "kernels/activation.h"

typedef enum pl_epilogue_stage {
    PL_EPILOGUE_BIAS,
    PL_EPILOGUE_RESIDUAL,
    PL_EPILOGUE_ACTIVATION,
    PL_EPILOGUE_FACTOR,
    PL_EPILOGUE_SKIP,
    PL_EPILOGUE_CLAMP_MASK,
    PL_EPILOGUE_STAGES
} pl_epilogue_stage;

/* Rows of adjacent floats, `stride` apart; absent if `data` is NULL. With a stride of 0 one row
 * serves for all. */
typedef struct pl_rows {
    const float *data;
    int64_t stride;
} pl_rows;

/* A stage that is left zeroed does nothing. */
typedef struct pl_epilogue {
    const float *bias; /* One for each column. */
    pl_rows residual;
    pl_scalar_function activation;
    pl_rows factor, skip;
    /* The gradient of a clamp: a result is kept where its element of `clamp_mask` lies in
     * [low, high], and becomes 0 elsewhere. */
    pl_rows clamp_mask;
    float low, high;
} pl_epilogue;

static inline pl_rows pl_rows_from(pl_rows rows, int64_t row, int64_t column) {
    if (rows.data) rows.data += row * rows.stride + column;
    return rows;
}

/* Moves on the terms that have rows, so that their element [row, column] comes first. */
static inline void pl_epilogue_advance(pl_epilogue *e, int64_t row, int64_t column) {
    e->residual = pl_rows_from(e->residual, row, column);
    e->factor = pl_rows_from(e->factor, row, column);
    e->skip = pl_rows_from(e->skip, row, column);
    e->clamp_mask = pl_rows_from(e->clamp_mask, row, column);
}

/* Float32 micro-kernels apply the bias, the residual and a clamp in their registers. These give
 * that clamp, or NULL; the first stage that they leave; and whether they leave any work. */
static inline const pl_scalar_function *pl_epilogue_clamp(const pl_epilogue *e) {
    return e->activation.kind == PL_FN_CLAMP ? &e->activation : NULL;
}

static inline pl_epilogue_stage pl_epilogue_rest(const pl_epilogue *e) {
    return pl_epilogue_clamp(e) ? PL_EPILOGUE_FACTOR : PL_EPILOGUE_ACTIVATION;
}

static inline bool pl_epilogue_has_rest(const pl_epilogue *e) {
    return e->factor.data || e->skip.data || e->clamp_mask.data ||
           (e->activation.kind != PL_FN_COPY && !pl_epilogue_clamp(e));
}

/* A block of the results. `data` points at its first element, which is [row, column] of all. */
typedef struct pl_result_tile {
    float *data;
    int64_t stride, row, column, height, width;
} pl_result_tile;

struct pl_epilogue_kernels {
    /* Applies the stages from `first` on, in place. The bias always goes with the arithmetic that
     * makes the tile, so `first` is a later stage. */
    void (*apply)(const pl_epilogue *e, pl_epilogue_stage first, const pl_result_tile *tile);
};

#endif
