/* Running totals. The loops across columns are written for the compiler to vectorise. */
#include "kernels/vector/folds.h"

#include <math.h>

/* log(e^x + e^y) */
static double log_add_exp(double x, double y) {
    if (x == y) return x + M_LN2; /* Equal infinities have no difference. */
    return (x > y ? x : y) + log1p(exp(-fabs(x - y)));
}

/* Each total goes from `start` by `next`, an expression in the total `before` and the element `x`.
 * Totals of float32 are kept in float64, since each carries the rounding of all before it. */
#define ACCUMULATE(Element, Total, start, next)                                                    \
    {                                                                                              \
        const Element *xs = s.from;                                                                \
        Element *ys = s.to;                                                                        \
        Total totals[PL_SCAN_WIDTH];                                                               \
        PL_ROLLED for (int64_t i = 0; i < width; i++) totals[i] = start;                           \
        for (int64_t j = 0, at = 0; j < s.length; j++, at += s.step)                               \
            PL_ROLLED for (int64_t i = 0; i < width; i++) {                                        \
                Total before = totals[i], x = xs[at + i];                                          \
                totals[i] = next;                                                                  \
                ys[at + i] = (Element)(s.exclusive ? before : totals[i]);                          \
            }                                                                                      \
    }

PL_INLINE void accumulate(const pl_column_scan s, bool multiplies, int64_t width) {
#define ARITHMETIC(Element, Total)                                                                 \
    ACCUMULATE(Element, Total, multiplies, multiplies ? before *x : before + x)
    switch (s.dtype) {
    case PLAIT_FLOAT32: ARITHMETIC(float, double) break;
    case PLAIT_FLOAT64: ARITHMETIC(double, double) break;
    case PLAIT_INT32:
    case PLAIT_UINT32: ARITHMETIC(uint32_t, uint32_t) break;
    default: ARITHMETIC(uint64_t, uint64_t) break;
    }
}

static void accumulate_logarithms(const pl_column_scan s, int64_t width) {
    switch (s.dtype) {
    case PLAIT_FLOAT32: ACCUMULATE(float, double, -INFINITY, log_add_exp(before, x)) break;
    default: ACCUMULATE(double, double, -INFINITY, log_add_exp(before, x)) break;
    }
}

void pl_scan_columns(const pl_column_scan *scan) {
    bool multiplies = scan->kind == PL_RUNNING_PRODUCT;
    if (scan->kind == PL_RUNNING_LOG_SUM_EXP)
        accumulate_logarithms(*scan, scan->width);
    else if (scan->width == 1) /* With a constant width of 1, the total stays in a register. */
        accumulate(*scan, multiplies, 1);
    else
        accumulate(*scan, multiplies, scan->width);
}
