/* Products that resample an image. */
#ifndef PL_PASSES_LOWER_AXIS_PRODUCTS_H
#define PL_PASSES_LOWER_AXIS_PRODUCTS_H

#include "passes/match.h"

/* Replaces the MatMul `product` by an AxisProduct, if it is one of those. */
void pl_lower_axis_product(pl_builder *b, pl_node *product);

#endif
