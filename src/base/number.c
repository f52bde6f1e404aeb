#include "base/number.h"

#include "base/convert.h"
#include "base/os.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Long enough for any float64 written out in full. */
enum { LONGEST_NUMERAL = 1100 };

pl_numeral pl_write_float(double value, bool is_float64, int least_digits) {
    pl_numeral out;
    void *previous = pl_os_enter_c_locale();
    for (int digits = least_digits;; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if (digits >= DBL_DECIMAL_DIG) break;
        double read = strtod(out.text, NULL);
        if ((is_float64 ? read : (float)read) == value) break;
    }
    pl_os_leave_c_locale(previous);
    return out;
}

pl_numeral pl_write_numeral(plait_dtype dtype, const void *element) {
    if (!pl_dtype_is_float(dtype)) {
        pl_numeral out;
        int64_t whole;
        pl_convert(&whole, PLAIT_INT64, element, dtype, 1);
        snprintf(out.text, sizeof out.text, dtype == PLAIT_UINT64 ? "%" PRIu64 : "%" PRId64, whole);
        return out;
    }
    double value;
    pl_convert(&value, PLAIT_FLOAT64, element, dtype, 1);
    if (isnan(value)) return (pl_numeral){"NaN"};
    if (isinf(value)) return value < 0 ? (pl_numeral){"-INF"} : (pl_numeral){"INF"};
    /* Starting from the digits of the whole part keeps 100 from becoming 1e+02. */
    bool is_float64 = dtype == PLAIT_FLOAT64;
    double size = fabs(value);
    int digits = size >= 1 && size < (is_float64 ? 1e16 : 1e8) ? (int)log10(size) + 1 : 1;
    return pl_write_float(value, is_float64, digits);
}

/* Whether a parser that stopped at `end` has read all of `text`, but for blanks. */
static bool is_all_read(const char *text, size_t size, const char *end) {
    return end != text && end + strspn(end, " \t\r\n") == text + size;
}

bool pl_read_numeral(plait_string text, plait_dtype dtype, void *out_element) {
    char copy[LONGEST_NUMERAL + 1], *end;
    if (text.size == 0 || text.size > LONGEST_NUMERAL) return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    if (dtype == PLAIT_INT64) {
        uint64_t whole = strtoull(copy, &end, 10);
        memcpy(out_element, &whole, sizeof whole);
        if (is_all_read(copy, text.size, end)) return true;
    }
    void *previous = pl_os_enter_c_locale();
    double value = strtod(copy, &end);
    pl_os_leave_c_locale(previous);
    pl_convert(out_element, dtype, &value, PLAIT_FLOAT64, 1);
    return is_all_read(copy, text.size, end);
}
