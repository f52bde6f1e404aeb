/* The rows under the windows of one line of the output, for methods that go line by line. */
#ifndef PL_KERNELS_CONV_LINES_H
#define PL_KERNELS_CONV_LINES_H

#include "kernels/conv/methods.h"

/* The most rows of a window that lie on the image. */
static inline int64_t pl_most_rows(const pl_conv *conv) {
    const pl_window_axis *a = conv->axes;
    return pl_min(a[0].taps, a[0].size) * pl_min(a[1].taps, a[1].size);
}

/* Lists those for the line at `place`, from `channel` on, and returns how many there are. The
 * weights have `tap_size` floats for each tap. */
static inline int64_t pl_list_rows(const pl_pass *pass, const pl_output_pixel *place,
                                   int64_t channel, int64_t tap_size, pl_line_row *rows) {
    const pl_conv *conv = &pass->conv;
    const pl_window_axis *a = conv->axes;
    pl_tap_range z = pl_taps_within(&a[0], place->at[0], 0, a[0].size);
    pl_tap_range y = pl_taps_within(&a[1], place->at[1], 0, a[1].size);
    int64_t count = 0;
    for (int64_t i = z.first; i < z.end; i++)
        for (int64_t j = y.first; j < y.end; j++, count++) {
            pl_output_pixel from = {place->sample,
                                    {z.origin + i * a[0].dilation, y.origin + j * a[1].dilation}};
            int64_t tap = pass->first_tap + i * pass->tap_steps[0] + j * pass->tap_steps[1];
            rows[count].x = conv->x + pl_pixel_offset(&conv->x_pixels, &from) + channel;
            rows[count].weights = conv->weights ? conv->weights + tap * tap_size + channel : NULL;
        }
    return count;
}

/* The taps along axis `i` that count towards a mean. */
static inline double pl_counted_taps(const pl_conv *conv, int i, int64_t position) {
    const pl_window_axis *axis = &conv->axes[i];
    bool padded = conv->reduction == PL_WINDOW_PADDED_MEAN;
    pl_tap_range range = pl_taps_within(axis, position, padded ? -axis->pad_begin : 0,
                                        axis->size + (padded ? axis->pad_end : 0));
    return (double)(range.end - range.first);
}

/* The same for the rows of the line at `place`. */
static inline double pl_counted_rows(const pl_conv *conv, const pl_output_pixel *place) {
    return pl_counted_taps(conv, 0, place->at[0]) * pl_counted_taps(conv, 1, place->at[1]);
}

#endif
