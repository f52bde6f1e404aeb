#include "kernels/optimizer.h"
#include "simd.h"

#include <tgmath.h>

enum { PARTIAL_SUMS = 16 };

#define real float
#define TYPED(name) name##_f32
#include "kernels/vector/optimizer_steps.inc"
#undef TYPED
#undef real

#define real double
#define TYPED(name) name##_f64
#include "kernels/vector/optimizer_steps.inc"

const struct pl_optimizer_kernels PL_FOR_ISA(pl_optimizer_kernels) = {
    .f32 = {sum_of_squares_f32, sgd_f32, adamw_f32},
    .f64 = {sum_of_squares_f64, sgd_f64, adamw_f64},
};
