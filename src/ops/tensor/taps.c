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
    for (int64_t done = 0, most = x->dtype == PLAIT_FLOAT64 ? 1 : 4; done < planes; done += most) {
        int64_t to = (y_plane + done) * to_step + y_pixel, from = (x_plane + done) * from_step;
        if (x->dtype == PLAIT_FLOAT64)
            apply_to_doubles(table, (double *)y->data + to, (const double *)x->data + from);
        else
            kernels->indexed->sample_planes(table, (int)pl_min(most, planes - done),
                                            (float *)y->data + to, to_step,
                                            (const float *)x->data + from, from_step);
    }
}
