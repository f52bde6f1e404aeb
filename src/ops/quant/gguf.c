/* A comment gives each format's fields in order, with their sizes in bytes. `d` is the block's
 * scale and `m` its offset, both float16 unless it says otherwise. All are little-endian. */
#include "ops/quant/gguf.h"

#include "base/convert.h"
#include "base/env.h"

#include <math.h>
#include <string.h>

static float half_at(const uint8_t *at) {
    return pl_decode_small_float(PLAIT_FLOAT16, (uint16_t)(at[0] | at[1] << 8));
}

/* Field `index` of an array of `bits`-bit fields. They fill the lowest bits of `run` bytes, then
 * the next bits of the same bytes, and so on, before they go on to the next `run` bytes. */
static int field(const uint8_t *bytes, int bits, int run, int index) {
    int per_run = run * 8 / bits, within = index % per_run;
    return bytes[index / per_run * run + within % run] >> (within / run * bits) & ((1 << bits) - 1);
}

/* Blocks with one scale */

/* d, codes[16] */
static void decode_q4_0(float *y, const uint8_t *block) {
    float d = half_at(block);
    for (int i = 0; i < 32; i++)
        y[i] = d * (float)(field(block + 2, 4, 16, i) - 8);
}

/* d, m, codes[16] */
static void decode_q4_1(float *y, const uint8_t *block) {
    float d = half_at(block), m = half_at(block + 2);
    for (int i = 0; i < 32; i++)
        y[i] = d * (float)field(block + 4, 4, 16, i) + m;
}

/* high bits[4], low bits[16] */
static int five_bit_code(const uint8_t *codes, int index) {
    return field(codes, 1, 1, index) << 4 | field(codes + 4, 4, 16, index);
}

/* d, codes[20] */
static void decode_q5_0(float *y, const uint8_t *block) {
    float d = half_at(block);
    for (int i = 0; i < 32; i++)
        y[i] = d * (float)(five_bit_code(block + 2, i) - 16);
}

/* d, m, codes[20] */
static void decode_q5_1(float *y, const uint8_t *block) {
    float d = half_at(block), m = half_at(block + 2);
    for (int i = 0; i < 32; i++)
        y[i] = d * (float)five_bit_code(block + 4, i) + m;
}

static void scale_bytes(float *y, float d, const uint8_t *codes, int count) {
    for (int i = 0; i < count; i++)
        y[i] = d * (float)(int8_t)codes[i];
}

/* d, codes[32] */
static void decode_q8_0(float *y, const uint8_t *block) {
    scale_bytes(y, half_at(block), block + 2, 32);
}

/* d, sum[2], codes[32] */
static void decode_q8_1(float *y, const uint8_t *block) {
    scale_bytes(y, half_at(block), block + 4, 32);
}

/* float32 d, codes[256], sums[32] */
static void decode_q8_k(float *y, const uint8_t *block) {
    float d;
    memcpy(&d, block, sizeof d);
    scale_bytes(y, d, block + 4, 256);
}

/* d, signs[16] */
static void decode_q1_0(float *y, const uint8_t *block) {
    float d = half_at(block);
    for (int i = 0; i < 128; i++)
        y[i] = field(block + 2, 1, 1, i) ? d : -d;
}

/* d, codes[16] */
static void decode_q2_0(float *y, const uint8_t *block) {
    float d = half_at(block);
    for (int i = 0; i < 64; i++)
        y[i] = d * (float)(field(block + 2, 2, 1, i) - 1);
}

/* Each of `run` bytes is a fraction of 256, whose first `digits` ternary digits are codes. Returns
 * the end of what it wrote. */
static float *scale_trits(float *y, float d, const uint8_t *bytes, int run, int digits) {
    for (int digit = 0, power = 1; digit < digits; digit++, power *= 3)
        for (int i = 0; i < run; i++)
            *y++ = d * (float)(((uint8_t)(bytes[i] * power) * 3 >> 8) - 1);
    return y;
}

/* codes[32], codes[16], codes[4], d */
static void decode_tq1_0(float *y, const uint8_t *block) {
    float d = half_at(block + 52);
    y = scale_trits(y, d, block, 32, 5);
    y = scale_trits(y, d, block + 32, 16, 5);
    scale_trits(y, d, block + 48, 4, 4);
}

/* codes[64], d */
static void decode_tq2_0(float *y, const uint8_t *block) {
    float d = half_at(block + 64);
    for (int i = 0; i < 256; i++)
        y[i] = d * (float)(field(block, 2, 32, i) - 1);
}

/* Blocks of 256 whose parts have small scales of their own */

/* scales and minima[16], codes[64], d, m */
static void decode_q2_k(float *y, const uint8_t *block) {
    float d = half_at(block + 80), m = half_at(block + 82);
    for (int i = 0; i < 256; i++) {
        int scale = block[i / 16] & 15, minimum = block[i / 16] >> 4;
        y[i] = d * (float)scale * (float)field(block + 16, 2, 32, i) - m * (float)minimum;
    }
}

/* high bits[32], low bits[64], scales' low bits[8], scales' high bits[4], d */
static void decode_q3_k(float *y, const uint8_t *block) {
    float d = half_at(block + 108);
    for (int i = 0; i < 256; i++) {
        int scale = field(block + 104, 2, 4, i / 16) << 4 | field(block + 96, 4, 8, i / 16);
        int code = field(block, 1, 32, i) << 2 | field(block + 32, 2, 32, i);
        y[i] = d * (float)(scale - 32) * (float)(code - 4);
    }
}

/* Twelve bytes hold eight scales (`kind` 0) and eight minima (1) of six bits. The first four of
 * each have a byte, whose top two bits go with a nibble of the last four bytes to make the others.
 */
static int six_bit_field(const uint8_t *bytes, int kind, int index) {
    int own = bytes[4 * kind + index % 4];
    return index < 4 ? own & 63 : own >> 6 << 4 | field(bytes + 8, 4, 4, 4 * kind + index % 4);
}

/* `head` is d, m, scales and minima[12]. `high` may be NULL. */
static void scale_eighths(float *y, const uint8_t *head, const uint8_t *high, const uint8_t *low) {
    for (int part = 0; part < 8; part++) {
        float scale = half_at(head) * (float)six_bit_field(head + 4, 0, part);
        float minimum = half_at(head + 2) * (float)six_bit_field(head + 4, 1, part);
        for (int i = 32 * part; i < 32 * (part + 1); i++) {
            int code = (high ? field(high, 1, 32, i) << 4 : 0) | field(low, 4, 32, i);
            y[i] = scale * (float)code - minimum;
        }
    }
}

/* head[16], codes[128] */
static void decode_q4_k(float *y, const uint8_t *block) {
    scale_eighths(y, block, NULL, block + 16);
}

/* head[16], high bits[32], low bits[128] */
static void decode_q5_k(float *y, const uint8_t *block) {
    scale_eighths(y, block, block + 16, block + 48);
}

/* low bits[128], high bits[64], scales[16], d */
static void decode_q6_k(float *y, const uint8_t *block) {
    float d = half_at(block + 208);
    for (int i = 0; i < 256; i++) {
        int code = field(block + 128, 2, 32, i) << 4 | field(block, 4, 64, i);
        y[i] = d * (float)(int8_t)block[192 + i / 16] * (float)(code - 32);
    }
}

/* Codes that pick one of 16 levels */

static const int8_t nonlinear_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};
/* Twice the values of float4e2m1, so their scales are halved. */
static const int8_t float4_levels[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static void scale_levels(float *y, float d, const int8_t *levels, const uint8_t *codes, int count) {
    for (int i = 0; i < count; i++)
        y[i] = d * (float)levels[field(codes, 4, count / 2, i)];
}

/* d, codes[16] */
static void decode_iq4_nl(float *y, const uint8_t *block) {
    scale_levels(y, half_at(block), nonlinear_levels, block + 2, 32);
}

/* d, scales' high bits[2], scales' low bits[4], codes[128] */
static void decode_iq4_xs(float *y, const uint8_t *block) {
    const uint8_t *codes = block + 8;
    for (int part = 0; part < 8; part++, y += 32, codes += 16) {
        int scale = field(block + 2, 2, 1, part) << 4 | field(block + 4, 4, 1, part);
        scale_levels(y, half_at(block) * (float)(scale - 32), nonlinear_levels, codes, 32);
    }
}

/* exponent[1], codes[16] */
static void decode_mxfp4(float *y, const uint8_t *block) {
    scale_levels(y, ldexpf(0.5f, block[0] - 127), float4_levels, block + 1, 32);
}

/* A float8e4m3 without a sign, in which the one NaN counts as 0. */
static float unsigned_float8(uint8_t bits) {
    int exponent = bits >> 3 & 15, fraction = bits & 7;
    if (bits == 127) return 0;
    return exponent ? ldexpf((float)(8 + fraction), exponent - 10) : ldexpf((float)fraction, -9);
}

/* scales[4], codes[32] */
static void decode_nvfp4(float *y, const uint8_t *block) {
    const uint8_t *codes = block + 4;
    for (int part = 0; part < 4; part++, y += 16, codes += 8)
        scale_levels(y, unsigned_float8(block[part]) / 2, float4_levels, codes, 16);
}

static const pl_gguf_format formats[] = {
    {"gguf:q4_0", 32, 18, decode_q4_0},     {"gguf:q4_1", 32, 20, decode_q4_1},
    {"gguf:q5_0", 32, 22, decode_q5_0},     {"gguf:q5_1", 32, 24, decode_q5_1},
    {"gguf:q8_0", 32, 34, decode_q8_0},     {"gguf:q8_1", 32, 36, decode_q8_1},
    {"gguf:q8_k", 256, 292, decode_q8_k},   {"gguf:q1_0", 128, 18, decode_q1_0},
    {"gguf:q2_0", 64, 18, decode_q2_0},     {"gguf:tq1_0", 256, 54, decode_tq1_0},
    {"gguf:tq2_0", 256, 66, decode_tq2_0},  {"gguf:q2_k", 256, 84, decode_q2_k},
    {"gguf:q3_k", 256, 110, decode_q3_k},   {"gguf:q4_k", 256, 144, decode_q4_k},
    {"gguf:q5_k", 256, 176, decode_q5_k},   {"gguf:q6_k", 256, 210, decode_q6_k},
    {"gguf:iq4_nl", 32, 18, decode_iq4_nl}, {"gguf:iq4_xs", 256, 136, decode_iq4_xs},
    {"gguf:mxfp4", 32, 17, decode_mxfp4},   {"gguf:nvfp4", 64, 36, decode_nvfp4},
    {"gguf:iq1_s", 256, 50, NULL},          {"gguf:iq1_m", 256, 56, NULL},
    {"gguf:iq2_xxs", 256, 66, NULL},        {"gguf:iq2_xs", 256, 74, NULL},
    {"gguf:iq2_s", 256, 82, NULL},          {"gguf:iq3_xxs", 256, 98, NULL},
    {"gguf:iq3_s", 256, 110, NULL},
};

const pl_gguf_format *pl_gguf_format_named(const char *name) {
    for (int i = 0; i < PL_COUNT(formats); i++)
        if (strcmp(formats[i].name, name) == 0) return &formats[i];
    return NULL;
}
