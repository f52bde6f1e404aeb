/* Compiling kernels with NVRTC. This needs no context, and any number of threads may do it. */
#ifndef PL_DEVICE_CUDA_COMPILER_H
#define PL_DEVICE_CUDA_COMPILER_H

#include "base/text.h"

/* What NVRTC is to make: machine code, or PTX for a GPU that is newer than it is. */
typedef struct pl_cuda_target {
    int architecture;
    bool is_ptx;
} pl_cuda_target;

/* Loads NVRTC, and finds its best target for a GPU of this architecture. */
plait_status pl_cuda_choose_target(pl_env *env, int architecture, pl_cuda_target *out_target);

/* All but the source that decides what is compiled. */
pl_label pl_cuda_compiler_label(pl_cuda_target target);

/* Appends the image of a module to `image`. A failure has the compiler's own words. */
plait_status pl_cuda_compile(pl_env *env, pl_cuda_target target, const char *source,
                             pl_text *image);

#endif
