/* Every type converts to and from float32, and every integer type to and from int64. Other pairs go
 * through one of those, a block at a time. The loops are written for the compiler to vectorise. */
#include "base/convert.h"
#include "base/integer.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 256 };

/* Stores `result`, an expression in `x`, for each element; memcpy() allows any alignment. */
#define CONVERT(To, From, result)                                                                  \
    for (int64_t i = 0; i < count; i++) {                                                          \
        From x;                                                                                    \
        memcpy(&x, (const char *)from + (size_t)i * sizeof x, sizeof x);                           \
        To y = (To)(result);                                                                       \
        memcpy((char *)to + (size_t)i * sizeof y, &y, sizeof y);                                   \
    }                                                                                              \
    return

static inline uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#include "base/halves.inc"

static inline int sign_extend(unsigned value, int bits) {
    int top = 1 << (bits - 1);
    return ((int)(value & (2u * (unsigned)top - 1)) ^ top) - top;
}

/* The bits of the integer part of `value`, which stops at the ends of int64 or uint64. */
static inline uint64_t integer_part(double value, bool is_uint64) {
    if (fabs(value) < 0x1p63) return (uint64_t)(int64_t)value;
    if (isnan(value)) return 0;
    if (value < 0) return (uint64_t)INT64_MIN;
    if (!is_uint64) return INT64_MAX;
    return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

#define FROM_INTEGERS(To)                                                                          \
    case PLAIT_BOOL: CONVERT(To, uint8_t, x != 0);                                                 \
    case PLAIT_UINT2: CONVERT(To, uint8_t, x & 3);                                                 \
    case PLAIT_UINT4: CONVERT(To, uint8_t, x & 15);                                                \
    case PLAIT_UINT8: CONVERT(To, uint8_t, x);                                                     \
    case PLAIT_UINT16: CONVERT(To, uint16_t, x);                                                   \
    case PLAIT_UINT32: CONVERT(To, uint32_t, x);                                                   \
    case PLAIT_UINT64: CONVERT(To, uint64_t, x);                                                   \
    case PLAIT_INT2: CONVERT(To, uint8_t, sign_extend(x, 2));                                      \
    case PLAIT_INT4: CONVERT(To, uint8_t, sign_extend(x, 4));                                      \
    case PLAIT_INT8: CONVERT(To, int8_t, x);                                                       \
    case PLAIT_INT16: CONVERT(To, int16_t, x);                                                     \
    case PLAIT_INT32: CONVERT(To, int32_t, x);                                                     \
    case PLAIT_INT64: CONVERT(To, int64_t, x)

static void to_int64(void *restrict to, const void *restrict from, plait_dtype from_type,
                     int64_t count) {
    switch (from_type) {
        FROM_INTEGERS(uint64_t);
    default: return;
    }
}

static void to_float32(void *restrict to, const void *restrict from, plait_dtype from_type,
                       int64_t count) {
    switch (from_type) {
        FROM_INTEGERS(float);
    case PLAIT_FLOAT64: CONVERT(float, double, x);
    case PLAIT_FLOAT16: CONVERT(float, uint16_t, from_float16(x));
    case PLAIT_BFLOAT16: CONVERT(uint32_t, uint16_t, (uint32_t)x << 16);
    default: CONVERT(float, uint8_t, pl_decode_small_float(from_type, x));
    }
}

static void from_int64(void *restrict to, plait_dtype to_type, const void *restrict from,
                       int64_t count) {
    unsigned mask = (1u << pl_min(pl_dtype_bits(to_type), 8)) - 1;
    if (to_type == PLAIT_FLOAT64) {
        CONVERT(double, int64_t, x);
    }
    if (to_type == PLAIT_BOOL) {
        CONVERT(uint8_t, uint64_t, x != 0);
    }
    switch (pl_dtype_size(to_type)) {
    case 1: CONVERT(uint8_t, uint64_t, x & mask);
    case 2: CONVERT(uint16_t, uint64_t, x);
    case 4: CONVERT(uint32_t, uint64_t, x);
    default: CONVERT(uint64_t, uint64_t, x);
    }
}

/* With no value out of range, the processor's own truncation will do. */
static bool all_fit_int32(const void *from, int64_t count) {
    uint32_t outside = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, (const char *)from + (size_t)i * sizeof bits, sizeof bits);
        outside |= (bits & INT32_MAX) >= (int32_t)bits_of(0x1p31f);
    }
    return !outside;
}

static void from_float32(void *restrict to, plait_dtype to_type, const void *restrict from,
                         int64_t count) {
    if (pl_dtype_is_integer(to_type) && all_fit_int32(from, count)) {
        switch (to_type) {
        case PLAIT_UINT8: CONVERT(uint8_t, float, (int32_t)x);
        case PLAIT_INT32: CONVERT(int32_t, float, x);
        case PLAIT_INT64: CONVERT(int64_t, float, (int32_t)x);
        default: break;
        }
    }
    switch (to_type) {
    case PLAIT_BOOL: CONVERT(uint8_t, float, x != 0);
    case PLAIT_UINT8: CONVERT(uint8_t, float, integer_part(x, false));
    case PLAIT_INT32: CONVERT(uint32_t, float, integer_part(x, false));
    case PLAIT_INT64: CONVERT(uint64_t, float, integer_part(x, false));
    case PLAIT_UINT64: CONVERT(uint64_t, float, integer_part(x, true));
    case PLAIT_FLOAT64: CONVERT(double, float, x);
    case PLAIT_FLOAT16: CONVERT(uint16_t, float, to_float16(x));
    case PLAIT_BFLOAT16: CONVERT(uint16_t, float, to_bfloat16(x));
    default: CONVERT(uint8_t, float, pl_encode_small_float(to_type, x, true));
    }
}

/* Straight from float64, since going through float32 would round twice. */
static void from_float64(void *restrict to, plait_dtype to_type, const void *restrict from,
                         int64_t count) {
    switch (to_type) {
    case PLAIT_BOOL: CONVERT(uint8_t, double, x != 0);
    case PLAIT_INT64: CONVERT(uint64_t, double, integer_part(x, false));
    case PLAIT_UINT64: CONVERT(uint64_t, double, integer_part(x, true));
    case PLAIT_FLOAT16:
    case PLAIT_BFLOAT16: CONVERT(uint16_t, double, pl_encode_small_float(to_type, x, false));
    default: CONVERT(uint8_t, double, pl_encode_small_float(to_type, x, true));
    }
}

static void uint8_to_int32(void *restrict to, const void *restrict from, int64_t count) {
    CONVERT(int32_t, uint8_t, x);
}

static void int32_to_float64(void *restrict to, const void *restrict from, int64_t count) {
    CONVERT(double, int32_t, x);
}

static void uint64_to_float64(void *restrict to, const void *restrict from, int64_t count) {
    CONVERT(double, uint64_t, x);
}

/* The type to go through, or PLAIT_UNDEFINED if one loop does it. */
static plait_dtype intermediate_type(plait_dtype to_type, plait_dtype from_type) {
    if (to_type == PLAIT_FLOAT32) return PLAIT_UNDEFINED;
    if (from_type == PLAIT_FLOAT32 || from_type == PLAIT_FLOAT64) {
        pl_dtypes direct = PL_I64 | PL_U64;
        if (from_type == PLAIT_FLOAT32) direct |= PL_I32 | 1 << PLAIT_UINT8;
        return pl_dtype_in(to_type, PL_INTEGERS & ~direct) ? PLAIT_INT64 : PLAIT_UNDEFINED;
    }
    if (pl_dtype_is_float(from_type) || pl_dtype_in(to_type, PL_FLOATS & ~PL_F64))
        return PLAIT_FLOAT32;
    return to_type == PLAIT_INT64 || pl_dtype_in(from_type, PL_I64 | PL_U64) ? PLAIT_UNDEFINED
                                                                             : PLAIT_INT64;
}

static void convert_through(plait_dtype middle, char *to, plait_dtype to_type, const char *from,
                            plait_dtype from_type, int64_t count) {
    int64_t block[BLOCK];
    size_t to_size = pl_dtype_size(to_type), from_size = pl_dtype_size(from_type);
    for (int64_t done = 0; done < count; done += BLOCK) {
        int64_t length = pl_min(BLOCK, count - done);
        pl_convert(block, middle, from + (size_t)done * from_size, from_type, length);
        pl_convert(to + (size_t)done * to_size, to_type, block, middle, length);
    }
}

void pl_convert(void *to, plait_dtype to_type, const void *from, plait_dtype from_type,
                int64_t count) {
    if (count <= 0) return;
    if (to_type == from_type) {
        memcpy(to, from, (size_t)count * pl_dtype_size(to_type));
        return;
    }
    plait_dtype middle = intermediate_type(to_type, from_type);
    if (from_type == PLAIT_UINT8 && to_type == PLAIT_INT32)
        uint8_to_int32(to, from, count);
    else if (from_type == PLAIT_INT32 && to_type == PLAIT_FLOAT64)
        int32_to_float64(to, from, count);
    else if (middle != PLAIT_UNDEFINED)
        convert_through(middle, to, to_type, from, from_type, count);
    else if (to_type == PLAIT_FLOAT32)
        to_float32(to, from, from_type, count);
    else if (from_type == PLAIT_FLOAT32)
        from_float32(to, to_type, from, count);
    else if (from_type == PLAIT_FLOAT64)
        from_float64(to, to_type, from, count);
    else if (to_type == PLAIT_INT64)
        to_int64(to, from, from_type, count);
    else if (from_type == PLAIT_UINT64 && to_type == PLAIT_FLOAT64)
        uint64_to_float64(to, from, count);
    else
        from_int64(to, to_type, from, count);
}
