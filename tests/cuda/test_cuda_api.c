/* plait's own declarations of CUDA against the toolkit's. A typedef that differs does not compile,
 * and the rest is asserted. */
#include "support/suite.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include "device/cuda/api.h"

#define SAME_CONSTANT(name, value) _Static_assert((int)(name) == (value), #name);
PL_CUDA_CONSTANTS(SAME_CONSTANT)

#define ALL_FUNCTIONS(F) PL_CUDA_FUNCTIONS(F) PL_NVRTC_FUNCTIONS(F) PL_CUBLAS_FUNCTIONS(F)

#define SAME_TYPE(prefix, name, suffix, ...)                                                       \
    _Static_assert(__builtin_types_compatible_p(__typeof__(prefix##name), unsigned(__VA_ARGS__)),  \
                   #prefix #name);
ALL_FUNCTIONS(SAME_TYPE)

_Static_assert(CUDA_SUCCESS == 0 && NVRTC_SUCCESS == 0 && CUBLAS_STATUS_SUCCESS == 0, "success");
_Static_assert(sizeof(pl_cuda_update_result) >= sizeof(CUgraphExecUpdateResultInfo), "room");

#define TEXT(symbol) #symbol
#define EXPANDED(name) TEXT(name)

START_TEST(each_symbol_is_the_version_that_the_headers_choose) {
#define SAME_SYMBOL(prefix, name, suffix, ...)                                                     \
    ck_assert_str_eq(EXPANDED(prefix##name), #prefix #name suffix);
    ALL_FUNCTIONS(SAME_SYMBOL)
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, each_symbol_is_the_version_that_the_headers_choose);
}
