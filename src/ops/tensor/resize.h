/* A Resize node's arguments, for the operator and for its gradient. */
#ifndef PL_OPS_TENSOR_RESIZE_H
#define PL_OPS_TENSOR_RESIZE_H

#include "ops/core/vjp.h"
#include "ops/tensor/resample.h"

enum { PL_RESIZE_DATA, PL_RESIZE_ROI, PL_RESIZE_SCALES, PL_RESIZE_SIZES };

typedef enum pl_aspect_policy {
    PL_RESIZE_STRETCH,
    PL_RESIZE_NOT_LARGER,
    PL_RESIZE_NOT_SMALLER
} pl_aspect_policy;

#define PL_RESIZE_COORDINATES "coordinate_transformation_mode"
#define PL_RESIZE_POLICY "keep_aspect_ratio_policy"

/* What the attributes choose. The shape rule checks them. */
pl_interpolation pl_resize_filter(const pl_node *node);
pl_coordinates pl_resize_coordinates(const pl_node *node);
pl_aspect_policy pl_resize_policy(const pl_node *node);

/* The axes that roi, scales and sizes are about: how many, and number `index` of them. */
int pl_resized_count(const pl_node *node, int rank);
int pl_resized_axis(const pl_node *node, int rank, int index);

/* An empty tensor stands for an input that is left out. */
static inline bool pl_resize_is_given(const pl_type *type) {
    return type && pl_type_count(type) != 0;
}

/* The standard counts roi and scales as settings, which have no gradient. */
void pl_vjp_resize(pl_vjp *c);

#endif
