/* What makes one text both CUDA C++, for NVRTC, and OpenCL C 1.2; and what all kernels use.
 *
 * KERNEL(name, type, count) declares a kernel whose parameters are `p`, and OPERAND(type, number)
 * is a pointer to the first element of one of its operands, which is null if that is absent.
 *
 * All the threads of a group must reach each BARRIER(). An array of a thread's own stays in
 * registers only if UNROLLED() makes all its indices constant. Sums are fused only by fma(). */
#ifdef __CUDACC_RTC__

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

/* The prefix keeps a kernel apart from CUDA's own functions, such as norm(). */
#define KERNEL(name, type, count)                                                                  \
    extern "C" __global__ __launch_bounds__(PL_GROUP_THREADS, SHARING_GROUPS) void pl_##name(      \
        const type p OPERANDS_##count)
#define DECLARE_OPERAND(number) , char *operand##number
#define OPERAND(type, number) ((type *)operand##number)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL_ARRAY __shared__ __align__(16)
#define LOCAL
#define BARRIER() __syncthreads()
#define THREAD ((int)threadIdx.x)
#define GROUP(axis) ((int)((axis) == 0 ? blockIdx.x : (axis) == 1 ? blockIdx.y : blockIdx.z))
#define QUAD make_float4
#define mul_hi __umulhi
#define atomic_cmpxchg atomicCAS
#define atomic_min atomicMin
#define bits_of __float_as_uint
#define float_of __uint_as_float
#define INFINITY float_of(0x7F800000u)
#define NAN float_of(0x7FC00000u)
#define HAS_PTX 1

#else

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL(name, type, count)                                                                  \
    __kernel __attribute__((reqd_work_group_size(PL_GROUP_THREADS, 1, 1))) void name(              \
        const type p OPERANDS_##count)
#define DECLARE_OPERAND(number) , __global char *operand##number, ulong offset##number
#define OPERAND(type, number) ((__global type *)(operand##number + offset##number))
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL_ARRAY __local __attribute__((aligned(16)))
#define LOCAL __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD ((int)get_local_id(0))
#define GROUP(axis) ((int)get_group_id(axis))
#define QUAD(x, y, z, w) ((float4)(x, y, z, w))
#define bits_of(x) as_uint((float)(x))
#define float_of(x) as_float((uint)(x))
#ifdef cl_nv_pragma_unroll
#define HAS_PTX 1
#endif

#endif

/* How many groups must fit a compute unit. At 0, NVRTC chooses, and may spill to fit more. */
#define SHARING_GROUPS 0

/* PoCL has no registers to keep arrays in, and would take several times as long to compile. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define UNROLLED(i, count) for (int i = 0; i < (count); i++)
#else
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#endif

/* A loop whose body is too long to copy, and one whose loads should be in flight together. */
#define ROLLED(header) _Pragma("unroll 1") for (header)
#define OVERLAPPED(header) _Pragma("unroll 4") for (header)

/* For the text that the CPU's code shares. */
#define int32_t int
#define uint32_t uint
#define uint64_t ulong
#define UINT64_MAX (~(ulong)0)
#ifndef M_SQRT2
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_2_SQRTPI 1.12837916709551257390
#endif

static inline float from_float16(uint bits);

FUNCTION float from_bfloat16(uint bits) {
    return float_of(bits << 16);
}

/* The number of this thread among all of the first axis of groups. */
FUNCTION int item_of_thread(void) {
    return GROUP(0) * PL_GROUP_THREADS + THREAD;
}

/* Division, of a dividend that is not negative. */

FUNCTION int divide(int dividend, pl_divisor by) {
    return (int)((mul_hi((uint)dividend, by.multiplier) + (uint)dividend) >> by.shift);
}

/* Returns the remainder, and leaves the quotient. */
FUNCTION int peel(int *dividend, pl_divisor by) {
    int quotient = divide(*dividend, by), rest = *dividend - quotient * by.size;
    *dividend = quotient;
    return rest;
}

/* Walks */

typedef struct position {
    int along[PL_WALK_AXES];
} position;

/* A thread's items lie a group apart, so that a warp's lie together. */
FUNCTION int item_of_batch(int i) {
    return (GROUP(0) * PL_WALK_BATCH + i) * PL_GROUP_THREADS + THREAD;
}

/* `axes` is a constant, and at least the walk's rank. */
FUNCTION position position_within(const pl_walk *walk, int axes, int item) {
    position at;
    UNROLLED (axis, PL_WALK_AXES)
        at.along[axis] = axis < axes - 1 ? peel(&item, walk->sizes[axis]) : axis < axes ? item : 0;
    return at;
}

FUNCTION position position_of(const pl_walk *walk, int item) {
    return position_within(walk, PL_WALK_AXES, item);
}

FUNCTION int offset_of(const position *at, const pl_steps *steps) {
    int offset = 0;
    UNROLLED (axis, PL_WALK_AXES)
        offset += at->along[axis] * steps->along[axis];
    return offset;
}

/* Elements of any type, by their width in bytes. */

FUNCTION ulong load_bits(GLOBAL const char *elements, int at, int width) {
    if (width == 4) return ((GLOBAL const uint *)elements)[at];
    if (width == 8) return ((GLOBAL const ulong *)elements)[at];
    if (width == 2) return ((GLOBAL const ushort *)elements)[at];
    return ((GLOBAL const uchar *)elements)[at];
}

FUNCTION void store_bits(GLOBAL char *elements, int at, int width, ulong bits) {
    if (width == 4)
        ((GLOBAL uint *)elements)[at] = (uint)bits;
    else if (width == 8)
        ((GLOBAL ulong *)elements)[at] = bits;
    else if (width == 2)
        ((GLOBAL ushort *)elements)[at] = (ushort)bits;
    else
        ((GLOBAL uchar *)elements)[at] = (uchar)bits;
}

FUNCTION float load_float(GLOBAL const char *elements, int at, int format) {
    if (format == PL_AS_FLOAT32) return ((GLOBAL const float *)elements)[at];
    uint bits = ((GLOBAL const ushort *)elements)[at];
    return format == PL_AS_FLOAT16 ? from_float16(bits) : from_bfloat16(bits);
}
