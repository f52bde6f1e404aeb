/* Drawing quantised bytes, and the rounding that kernels on them are held to. */
#ifndef PL_TESTS_BYTES_H
#define PL_TESTS_BYTES_H

#include "kernels/int8.h"

/* These draw from one seeded generator. */
int draw_between(int least, int most);

/* Exactly `count` bytes, so that a sanitizer sees their end. Half are the extremes of a type. The
 * caller frees them. */
uint8_t *draw_bytes(int64_t count);

/* Either type, with any zero point. */
pl_quantization draw_form(float scale);

int integer_of(uint8_t byte, plait_dtype dtype);
double real_of(uint8_t byte, pl_quantization q);

/* Rounds ties to even, and saturates. */
uint8_t quantized(double real, pl_quantization q);

#endif
