/* The arithmetic of Resize, which treats one axis at a time. */
#ifndef PL_OPS_TENSOR_RESAMPLE_H
#define PL_OPS_TENSOR_RESAMPLE_H

#include "ops/core/run.h"

typedef enum pl_interpolation {
    PL_INTERPOLATE_NEAREST,
    PL_INTERPOLATE_LINEAR,
    PL_INTERPOLATE_CUBIC
} pl_interpolation;

typedef enum pl_coordinates {
    PL_HALF_PIXEL,
    PL_HALF_PIXEL_SYMMETRIC,
    PL_PYTORCH_HALF_PIXEL,
    PL_ALIGN_CORNERS,
    PL_ASYMMETRIC,
    PL_TF_HALF_PIXEL,
    PL_CROP_AND_RESIZE,
} pl_coordinates;

typedef enum pl_nearest { PL_HALF_DOWN, PL_HALF_UP, PL_ALWAYS_DOWN, PL_ALWAYS_UP } pl_nearest;

/* The scale of an axis is kept as a ratio, so that a coordinate that falls on a pixel, or halfway
 * between two, comes out as exactly that. */
typedef struct pl_resampled_axis {
    double numerator, denominator;
    double start, end; /* Of the crop, from 0 to 1. */
} pl_resampled_axis;

typedef struct pl_resampling {
    pl_interpolation filter;
    pl_coordinates coordinates;
    pl_nearest nearest;
    bool antialias, exclude_outside;
    double cubic_a, extrapolation;
    pl_resampled_axis axes[PLAIT_MAX_RANK];
} pl_resampling;

/* Fills output 0 from input 0. Both are dense, and neither is empty. */
plait_status pl_resample(pl_run *c, const pl_resampling *how);

/* The weight that Keys' cubic filter gives to a pixel at `distance`. */
double pl_cubic_weight(double distance, double a);

#endif
