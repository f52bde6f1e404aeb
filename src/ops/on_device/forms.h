/* The device forms of operators whose `run` has little in common with them. Each takes a node apart
 * into one or a few of the primitives of device/. */
#ifndef PL_OPS_ON_DEVICE_FORMS_H
#define PL_OPS_ON_DEVICE_FORMS_H

#include "device/epilogue.h"
#include "ops/core/run.h"

/* The epilogue of a node whose terms are its inputs from number `first` on. */
pl_device_epilogue pl_device_epilogue_of(const pl_run *c, int first);

/* products.c */
extern const pl_device_form pl_matmul_on_device, pl_gemm_on_device, pl_linear_on_device,
    pl_joined_linear_on_device, pl_axis_product_on_device;

/* images.c */
extern const pl_device_form pl_conv_on_device, pl_pool_on_device, pl_weight_gradient_on_device,
    pl_max_pool_gradient_on_device;

/* norms.c */
extern const pl_device_form pl_softmax_on_device, pl_log_softmax_on_device, pl_norm_on_device,
    pl_norm_gradient_on_device, pl_image_norm_on_device, pl_image_moments_on_device,
    pl_image_norm_gradient_on_device;

/* positions.c */
extern const pl_device_form pl_gather_on_device, pl_gather_elements_on_device,
    pl_gather_nd_on_device, pl_scatter_elements_on_device, pl_scatter_nd_on_device,
    pl_top_k_on_device, pl_range_on_device, pl_trilu_on_device, pl_one_hot_on_device;

/* quantize.c */
extern const pl_device_form pl_quantize_on_device, pl_dequantize_on_device;

/* recurrent.c */
extern const pl_device_form pl_steps_on_device, pl_steps_gradient_on_device;

#endif
