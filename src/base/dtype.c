#include "base/dtype.h"

static const struct {
    const char *name;
    size_t size;
    int bits;
} facts[PL_DTYPE_COUNT] = {
    [PLAIT_UNDEFINED] = {"undefined", 0, 0},
    [PLAIT_FLOAT32] = {"float32", 4, 32},
    [PLAIT_UINT8] = {"uint8", 1, 8},
    [PLAIT_INT8] = {"int8", 1, 8},
    [PLAIT_UINT16] = {"uint16", 2, 16},
    [PLAIT_INT16] = {"int16", 2, 16},
    [PLAIT_INT32] = {"int32", 4, 32},
    [PLAIT_INT64] = {"int64", 8, 64},
    [PLAIT_STRING] = {"string", sizeof(plait_string), 0},
    [PLAIT_BOOL] = {"bool", 1, 8},
    [PLAIT_FLOAT16] = {"float16", 2, 16},
    [PLAIT_FLOAT64] = {"float64", 8, 64},
    [PLAIT_UINT32] = {"uint32", 4, 32},
    [PLAIT_UINT64] = {"uint64", 8, 64},
    [PLAIT_COMPLEX64] = {"complex64", 8, 64},
    [PLAIT_COMPLEX128] = {"complex128", 16, 128},
    [PLAIT_BFLOAT16] = {"bfloat16", 2, 16},
    [PLAIT_FLOAT8_E4M3FN] = {"float8_e4m3fn", 1, 8},
    [PLAIT_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 1, 8},
    [PLAIT_FLOAT8_E5M2] = {"float8_e5m2", 1, 8},
    [PLAIT_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 1, 8},
    [PLAIT_UINT4] = {"uint4", 1, 4},
    [PLAIT_INT4] = {"int4", 1, 4},
    [PLAIT_FLOAT4_E2M1] = {"float4_e2m1fn", 1, 4},
    [PLAIT_FLOAT8_E8M0] = {"float8_e8m0fnu", 1, 8},
    [PLAIT_UINT2] = {"uint2", 1, 2},
    [PLAIT_INT2] = {"int2", 1, 2},
    [PLAIT_FLOAT6_E2M3] = {"float6_e2m3fn", 1, 6},
    [PLAIT_FLOAT6_E3M2] = {"float6_e3m2fn", 1, 6},
};

size_t pl_dtype_size(plait_dtype dtype) {
    return facts[dtype].size;
}

int pl_dtype_bits(plait_dtype dtype) {
    return facts[dtype].bits;
}

size_t pl_dtype_stored_size(plait_dtype dtype, int64_t count) {
    /* Eight elements at a time, since the count of bits could overflow. */
    size_t bits = (size_t)facts[dtype].bits;
    return (size_t)count / 8 * bits + ((size_t)count % 8 * bits + 7) / 8;
}

const char *pl_dtype_name(plait_dtype dtype) {
    return facts[dtype].name;
}
