/* Facts about element types, and sets of them. */
#ifndef PL_BASE_DTYPE_H
#define PL_BASE_DTYPE_H

#include "plait/base.h"

enum { PL_DTYPE_COUNT = PLAIT_FLOAT6_E3M2 + 1 };

/* A set of element types: bit n stands for the type numbered n. */
typedef uint32_t pl_dtypes;

enum {
    PL_F32 = 1 << PLAIT_FLOAT32,
    PL_F64 = 1 << PLAIT_FLOAT64,
    PL_HALVES = 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16,
    PL_I32 = 1 << PLAIT_INT32,
    PL_I64 = 1 << PLAIT_INT64,
    PL_U64 = 1 << PLAIT_UINT64,
    /* Those that have a sign, which FLOAT8_E8M0 has not. */
    PL_FLOAT8S = 1 << PLAIT_FLOAT8_E4M3FN | 1 << PLAIT_FLOAT8_E4M3FNUZ | 1 << PLAIT_FLOAT8_E5M2 |
                 1 << PLAIT_FLOAT8_E5M2FNUZ,
    PL_FLOAT6S = 1 << PLAIT_FLOAT6_E2M3 | 1 << PLAIT_FLOAT6_E3M2,
    PL_FLOATS = PL_F32 | PL_F64 | 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16 | PL_FLOAT8S |
                1 << PLAIT_FLOAT8_E8M0 | PL_FLOAT6S | 1 << PLAIT_FLOAT4_E2M1,
    PL_SIGNED =
        PL_I32 | PL_I64 | 1 << PLAIT_INT16 | 1 << PLAIT_INT8 | 1 << PLAIT_INT4 | 1 << PLAIT_INT2,
    PL_UNSIGNED = PL_U64 | 1 << PLAIT_UINT32 | 1 << PLAIT_UINT16 | 1 << PLAIT_UINT8 |
                  1 << PLAIT_UINT4 | 1 << PLAIT_UINT2,
    PL_INTEGERS = PL_SIGNED | PL_UNSIGNED,
    /* The types that pl_convert() handles. */
    PL_NUMBERS = PL_FLOATS | PL_INTEGERS | 1 << PLAIT_BOOL,
};

/* Whether `number`, which may come from a file, names an element type. */
static inline bool pl_dtype_is_valid(int64_t number) {
    return number > PLAIT_UNDEFINED && number < PL_DTYPE_COUNT;
}

static inline bool pl_dtype_in(plait_dtype dtype, pl_dtypes set) {
    return (set >> dtype & 1) != 0;
}

static inline bool pl_dtype_is_float(plait_dtype dtype) {
    return pl_dtype_in(dtype, PL_FLOATS);
}

static inline bool pl_dtype_is_integer(plait_dtype dtype) {
    return pl_dtype_in(dtype, PL_INTEGERS);
}

/* The bytes that an element takes in memory; 0 for PLAIT_UNDEFINED. */
size_t pl_dtype_size(plait_dtype dtype);

/* The bits that an element takes in a file; 0 for strings. */
int pl_dtype_bits(plait_dtype dtype);

/* The bytes that `count` elements take in a file, where narrow ones follow each other bit by bit
 * from the lowest bit of the first byte; 0 for strings. */
size_t pl_dtype_stored_size(plait_dtype dtype, int64_t count);

/* The name that numpy and ml_dtypes use, such as "float32"; "string" for strings. */
const char *pl_dtype_name(plait_dtype dtype);

#endif
