/* The vector kernels for thin images, whose channels would leave most of a vector empty. Their
 * vectors hold neighbouring pixels of one channel. */
#ifndef PL_KERNELS_CONV_THIN_H
#define PL_KERNELS_CONV_THIN_H

#include "kernels/conv/pieces.h"

/* y[i] reduces x[i + in_image] over each tap of each row, where the tap's weight is
 * weights[in_window]. The pointers are the row's, moved on by the shifts. */
typedef struct pl_thin_run {
    pl_window_kind reduction;
    const pl_line_row *rows;
    const pl_tap *taps;
    int64_t row_count, tap_count, x_shift, weight_shift;
    float *y;
    int64_t count;

    /* A weighted sum takes in these, and is clamped. `addend` may be NULL, or `y` itself. */
    float bias, low, high;
    const float *addend;
    /* A mean is the sum over counted_rows * counted_taps[i]. Without the latter it stays a sum. */
    float counted_rows;
    const float *counted_taps;
} pl_thin_run;

struct pl_thin_kernels {
    void (*reduce)(const pl_thin_run *run);

    /* to[i] = from[i * step], and the reverse. */
    void (*gather)(float *to, const float *from, int64_t step, int64_t count);
    void (*scatter)(float *to, int64_t step, const float *from, int64_t count);
};

#endif
