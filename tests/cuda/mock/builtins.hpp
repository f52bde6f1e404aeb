// What NVRTC gives a kernel without being asked, for the host's compiler. It includes none of the
// system's headers, which would be slow, and would define what a kernel must define for itself.
#include "group.h"

#define __CUDACC_RTC__
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...) __attribute__((kernel_mark)) // The script looks for this.
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

// Threads

mock_group mock_state;

#define threadIdx (mock_state.thread)
#define blockIdx (mock_state.block)
#define gridDim (mock_state.grid)

inline void __syncthreads() {
    mock_state.meet_group();
}

template <class T> T atomicCAS(T *place, T expected, T desired) {
    T old = *place;
    if (old == expected) *place = desired;
    return old;
}

template <class T> void atomicMin(T *place, T value) {
    if (value < *place) *place = value;
}

// Numbers

struct alignas(8) float2 {
    float x, y;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) uint2 {
    unsigned x, y;
};

inline float4 make_float4(float x, float y, float z, float w) {
    return {x, y, z, w};
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return (unsigned long)a * b >> 32;
}

inline unsigned __float_as_uint(float x) {
    unsigned bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits;
}

inline float __uint_as_float(unsigned bits) {
    float x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

// A function of floats is in float32 only if all its arguments are.
#define MOCK_MATH(name)                                                                            \
    template <class... T> inline auto name(T... x) {                                               \
        return __builtin_##name(x...);                                                             \
    }                                                                                              \
    template <class... T> inline auto name(float x, T... rest) {                                   \
        return __builtin_##name##f(x, rest...);                                                    \
    }

MOCK_MATH(acos) MOCK_MATH(acosh) MOCK_MATH(asin) MOCK_MATH(asinh) MOCK_MATH(atan) MOCK_MATH(atan2)
MOCK_MATH(atanh) MOCK_MATH(ceil) MOCK_MATH(copysign) MOCK_MATH(cos) MOCK_MATH(cosh) MOCK_MATH(erf)
MOCK_MATH(erfc) MOCK_MATH(exp) MOCK_MATH(exp2) MOCK_MATH(expm1) MOCK_MATH(fabs) MOCK_MATH(floor)
MOCK_MATH(fma) MOCK_MATH(fmax) MOCK_MATH(fmin) MOCK_MATH(fmod) MOCK_MATH(log) MOCK_MATH(log1p)
MOCK_MATH(log2) MOCK_MATH(pow) MOCK_MATH(rint) MOCK_MATH(round) MOCK_MATH(sin) MOCK_MATH(sinh)
MOCK_MATH(sqrt) MOCK_MATH(tan) MOCK_MATH(tanh) MOCK_MATH(trunc)

#define isnan __builtin_isnan
#define isinf(x) (__builtin_isinf(x) != 0)
#define isfinite __builtin_isfinite
#define signbit(x) (__builtin_signbit(x) != 0)

template <class T> inline T rsqrt(T x) {
    return 1 / sqrt(x);
}

template <class T> inline T abs(T x) {
    return x < 0 ? -x : x;
}

// These pass over a NaN.
template <class A, class B> inline auto min(A a, B b) -> decltype(a + b) {
    return a < b || b != b ? a : b;
}

template <class A, class B> inline auto max(A a, B b) -> decltype(a + b) {
    return a > b || b != b ? a : b;
}

// Tensor cores

#if __CUDA_ARCH__ >= 800
#define HAS_MMA

// mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32, with the fragments that PTX's manual gives.
// It ignores the last 13 bits of each operand.
__attribute__((noinline)) static void mma(float sums[4], const unsigned a[4], const unsigned b[2]) {
    static float left[16][8], right[8][8];
    unsigned group = threadIdx.x % MOCK_WARP / 4, member = threadIdx.x % 4;
    for (int i = 0; i < 4; i++)
        left[group + i % 2 * 8][member + i / 2 * 4] = __uint_as_float(a[i] & 0xFFFFE000);
    for (int i = 0; i < 2; i++)
        right[member + i * 4][group] = __uint_as_float(b[i] & 0xFFFFE000);
    mock_state.meet_warp();
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 8; k++)
            sums[i] += left[group + i / 2 * 8][k] * right[k][member * 2 + i % 2];
    mock_state.meet_warp();
}
#endif

// Calling a kernel, whose arguments are a structure and then any number of operands

namespace mock {

template <class Function, Function function> struct kernel;

template <class Parameters, class... Operands, void (*function)(Parameters, Operands...)>
struct kernel<void (*)(Parameters, Operands...), function> {
    // The arguments in braces are evaluated in order.
    struct invoke {
        invoke(const Parameters &parameters, Operands... operands) {
            function(parameters, operands...);
        }
    };

    static void call(const void *parameters, char *const *operands) {
        invoke{*(const Parameters *)parameters, (Operands)*operands++...};
    }

    static constexpr mock_kernel description() {
        return {sizeof(Parameters), sizeof...(Operands), call};
    }
};

} // namespace mock
