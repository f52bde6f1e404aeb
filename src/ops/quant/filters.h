/* The weights of a convolution of bytes, as the matrices that its kernel multiplies by. */
#ifndef PL_OPS_QUANT_FILTERS_H
#define PL_OPS_QUANT_FILTERS_H

#include "ops/quant/operands.h"

/* A matrix may have rows that stand for no weight. They hold their column's zero point, so it does
 * not matter what they meet in the image. */
typedef struct pl_filters {
    pl_packed_layout layout; /* Of each matrix. Its `block` is the bytes that one tap reads. */
    bool is_depthwise;
    bool suits_winograd; /* As pl_int8_plan_winograd() asks. */
    /* Groups that are narrower than a vector are joined into one matrix. */
    int64_t matrices, joined;
    int64_t pixel; /* The channels of the image. */
    /* The taps along the last axis that are read as one: 1, or all of them. The image is then to
     * have its padding along that axis written out. */
    int64_t merged;
    const pl_packed *packed[];
} pl_filters;

/* An operator's `prepare`, which packs the filters if they are constant. */
plait_status pl_prepare_filters(pl_prepare *c);

/* The prepared filters, or else this run's; NULL on failure. */
const pl_filters *pl_filters_of(pl_run *c);

#endif
