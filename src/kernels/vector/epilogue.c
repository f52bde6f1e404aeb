/* Each stage is a pass of its own over a tile in the cache, so it rounds as its operator would. */
#include "kernels/vector/epilogue.h"

#include "kernels/vector/math.h"

PL_INLINE pl_vf combine(pl_epilogue_stage stage, pl_vf y, pl_vf term, float low, float high) {
    if (stage == PL_EPILOGUE_CLAMP_MASK) return pl_vf_clamp_mask(y, term, low, high);
    return stage == PL_EPILOGUE_FACTOR ? y * term : y + term;
}

PL_INLINE void apply_term(const pl_epilogue *e, pl_epilogue_stage stage, pl_rows term,
                          const pl_result_tile *tile) {
    if (!term.data) return;
    const pl_result_tile t = *tile;
    const float low = e->low, high = e->high;
    for (int64_t i = 0; i < t.height; i++) {
        float *y = t.data + i * t.stride;
        const float *x = pl_rows_from(term, t.row + i, t.column).data;
        int64_t j = 0;
        for (; j + PL_LANES <= t.width; j += PL_LANES)
            pl_vf_store(y + j, combine(stage, pl_vf_load(y + j), pl_vf_load(x + j), low, high));
        int left = (int)(t.width - j);
        if (left == 0) continue;
        pl_vf last =
            combine(stage, pl_vf_load_part(y + j, left), pl_vf_load_part(x + j, left), low, high);
        pl_vf_store_part(y + j, last, left);
    }
}

void pl_apply_epilogue(const pl_epilogue *e, pl_epilogue_stage first, const pl_result_tile *tile) {
    if (first <= PL_EPILOGUE_RESIDUAL) apply_term(e, PL_EPILOGUE_RESIDUAL, e->residual, tile);
    if (first <= PL_EPILOGUE_ACTIVATION && e->activation.kind != PL_FN_COPY)
        pl_activate(&e->activation, tile->data, tile->data, tile->height, tile->stride,
                    tile->width);
    if (first <= PL_EPILOGUE_FACTOR) apply_term(e, PL_EPILOGUE_FACTOR, e->factor, tile);
    if (first <= PL_EPILOGUE_SKIP) apply_term(e, PL_EPILOGUE_SKIP, e->skip, tile);
    apply_term(e, PL_EPILOGUE_CLAMP_MASK, e->clamp_mask, tile);
}

const struct pl_epilogue_kernels PL_FOR_ISA(pl_epilogue_kernels) = {.apply = pl_apply_epilogue};
