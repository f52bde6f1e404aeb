/* Numbers as text, the same in every locale. */
#ifndef PL_OPS_MATH_NUMERALS_H
#define PL_OPS_MATH_NUMERALS_H

#include "base/dtype.h"

typedef struct pl_numeral {
    char text[32];
} pl_numeral;

/* An element of PL_NUMBERS in decimal. A float gets the fewest digits that read back as itself, or
 * is "NaN", "INF" or "-INF". */
pl_numeral pl_write_numeral(plait_dtype dtype, const void *element);

/* Reads a number as PLAIT_FLOAT64 or PLAIT_INT64. The latter drops any fraction, and also takes the
 * range of uint64. Returns false if the text is anything but a number between blanks. */
bool pl_read_numeral(plait_string text, plait_dtype dtype, void *out_element);

#endif
