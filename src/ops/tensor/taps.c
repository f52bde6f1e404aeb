#include "ops/tensor/taps.h"

#include "ops/nn/reals.h"

/* Four planes share the work of reading each tap, and their sums do not wait for each other. */
static void apply_to_four(const pl_tap_table *table, float *to, int64_t to_step, const float *from,
                          int64_t from_step) {
    typedef float quad __attribute__((vector_size(16)));
    const pl_weighted_tap *tap = table->taps;
    for (int64_t point = 0; point < table->count; point++) {
        quad sums = {0};
        for (const pl_weighted_tap *end = table->taps + table->ends[point]; tap < end; tap++) {
            const float *at = from + tap->pixel;
            sums += (float)tap->weight *
                    (quad){at[0], at[from_step], at[2 * from_step], at[3 * from_step]};
        }
        to[point] = sums[0];
        to[point + to_step] = sums[1];
        to[point + 2 * to_step] = sums[2];
        to[point + 3 * to_step] = sums[3];
    }
}

static void apply_to_doubles(const pl_tap_table *table, double *to, const double *from) {
    for (int64_t point = 0, i = 0; point < table->count; point++) {
        double sum = 0;
        for (; i < table->ends[point]; i++)
            sum += table->taps[i].weight * from[table->taps[i].pixel];
        to[point] = sum;
    }
}

void pl_apply_taps(const pl_tap_table *table, int64_t planes, const pl_tensor *y, int64_t y_plane,
                   int64_t y_pixel, const pl_tensor *x, int64_t x_plane) {
    int64_t to_step = pl_plane_size(y), from_step = pl_plane_size(x);
    for (int64_t done = 0; done < planes;) {
        int64_t to = (y_plane + done) * to_step + y_pixel, from = (x_plane + done) * from_step;
        bool has_four = x->dtype == PLAIT_FLOAT32 && planes - done >= 4;
        if (x->dtype == PLAIT_FLOAT64)
            apply_to_doubles(table, (double *)y->data + to, (const double *)x->data + from);
        else /* A lone plane goes the same way, so that it rounds the same. */
            apply_to_four(table, (float *)y->data + to, has_four ? to_step : 0,
                          (const float *)x->data + from, has_four ? from_step : 0);
        done += has_four ? 4 : 1;
    }
}
