#include "ops/tensor/taps.h"

#include "ops/nn/reals.h"

static void apply_to_doubles(const pl_tap_table *table, double *to, const double *from) {
    for (int64_t point = 0, i = 0; point < table->count; point++) {
        double sum = 0;
        for (; i < table->ends[point]; i++)
            sum += table->taps[i].weight * from[table->taps[i].pixel];
        to[point] = sum;
    }
}

void pl_apply_taps(const pl_kernels *kernels, const pl_tap_table *table, int64_t planes,
                   const pl_tensor *y, int64_t y_plane, int64_t y_pixel, const pl_tensor *x,
                   int64_t x_plane) {
    int64_t to_step = pl_plane_size(y), from_step = pl_plane_size(x);
    for (int64_t done = 0; done < planes;) {
        int64_t to = (y_plane + done) * to_step + y_pixel, from = (x_plane + done) * from_step;
        bool has_four = x->dtype == PLAIT_FLOAT32 && planes - done >= 4;
        if (x->dtype == PLAIT_FLOAT64)
            apply_to_doubles(table, (double *)y->data + to, (const double *)x->data + from);
        else /* A lone plane goes the same way, so that it rounds the same. */
            kernels->indexed->sample_four(table, (float *)y->data + to, has_four ? to_step : 0,
                                          (const float *)x->data + from, has_four ? from_step : 0);
        done += has_four ? 4 : 1;
    }
}
