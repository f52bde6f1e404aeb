/* Finding NVIDIA's libraries. A table may be used once its library has loaded. */
#ifndef PL_DEVICE_CUDA_LIBRARIES_H
#define PL_DEVICE_CUDA_LIBRARIES_H

#include "base/env.h"
#include "device/cuda/api.h"

extern pl_cuda_functions pl_cuda;
extern pl_nvrtc_functions pl_nvrtc;
extern pl_cublas_functions pl_cublas;

/* Loads the driver, and starts it. */
plait_status pl_cuda_load_driver(pl_env *env);

/* After that, these load the newest release that the driver can run, and that still serves a GPU of
 * this architecture, such as 90 for compute capability 9.0. */
plait_status pl_cuda_load_nvrtc(pl_env *env, int architecture);
bool pl_cuda_load_cublas(int architecture);

/* Records any failure of a call to the driver, which was made in order to do `doing`. */
plait_status pl_cuda_check(pl_env *env, unsigned result, const char *doing);

#endif
