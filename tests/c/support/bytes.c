#include "support/bytes.h"

#include "base/memory.h"
#include "base/random.h"
#include "support/suite.h"

#include <math.h>

int draw_between(int least, int most) {
    static pl_random generator = {1};
    return least + (int)(pl_random_bits(&generator) % (uint64_t)(most - least + 1));
}

static uint8_t draw_byte(void) {
    static const uint8_t extremes[] = {0, 127, 128, 255};
    return draw_between(0, 1) ? extremes[draw_between(0, 3)] : (uint8_t)draw_between(0, 255);
}

uint8_t *draw_bytes(int64_t count) {
    uint8_t *bytes = pl_alloc(test_env, (size_t)count, 1);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = draw_byte();
    return bytes;
}

pl_quantization draw_form(float scale) {
    plait_dtype dtype = draw_between(0, 1) ? PLAIT_INT8 : PLAIT_UINT8;
    return (pl_quantization){dtype, scale, integer_of(draw_byte(), dtype)};
}

int integer_of(uint8_t byte, plait_dtype dtype) {
    return dtype == PLAIT_INT8 ? (int8_t)byte : byte;
}

double real_of(uint8_t byte, pl_quantization q) {
    return (integer_of(byte, q.dtype) - q.zero) * (double)q.scale;
}

uint8_t quantized(double real, pl_quantization q) {
    int least = q.dtype == PLAIT_INT8 ? -128 : 0;
    return (uint8_t)(int)fmin(fmax(nearbyint(real / q.scale) + q.zero, least), least + 255);
}
