/* Numbers as text, the same in every locale. */
#ifndef PL_BASE_NUMBER_H
#define PL_BASE_NUMBER_H

#include "base/dtype.h"

typedef struct pl_numeral {
    char text[32];
} pl_numeral;

/* A finite float as "%.*g" writes it, at the lowest precision from `least_digits` up that reads
 * back as the same float64, or as the same float32 unless `is_float64`. */
pl_numeral pl_write_float(double value, bool is_float64, int least_digits);

/* An element of PL_NUMBERS in decimal. A float gets the fewest digits that read back as itself, or
 * is "NaN", "INF" or "-INF". */
pl_numeral pl_write_numeral(plait_dtype dtype, const void *element);

/* Reads a number as PLAIT_FLOAT64 or PLAIT_INT64. The latter drops any fraction, and also takes the
 * range of uint64. Returns false if the text is anything but a number between blanks. */
bool pl_read_numeral(plait_string text, plait_dtype dtype, void *out_element);

#endif
