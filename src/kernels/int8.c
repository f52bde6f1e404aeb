#include "kernels/int8.h"

#include "base/buffer.h"
#include "base/dtype.h"
#include "kernels/packed.h"

const int32_t *pl_int8_column_sums(const pl_packed *weights) {
    return (const int32_t *)weights->trailer;
}

/* The windows that are gathered at a time. More spread the cost of starting, and fewer stay in the
 * first cache. */
enum { GATHERED_ROWS = 16 };

typedef struct depthwise_job {
    const pl_kernels *kernels;
    const pl_int8_depthwise *conv;
} depthwise_job;

static int64_t gathered_size(const pl_int8_depthwise *conv) {
    return pl_round_up(GATHERED_ROWS * conv->taps * conv->patches->channels, PL_BUFFER_ALIGNMENT);
}

size_t pl_int8_depthwise_scratch_size(const pl_threads *threads, const pl_int8_depthwise *conv) {
    return (size_t)pl_threads_count(threads) * (size_t)gathered_size(conv);
}

static void convolve_positions(void *user, int64_t begin, int64_t end, int worker) {
    const depthwise_job *job = user;
    const pl_int8_depthwise *conv = job->conv;
    int64_t channels = conv->patches->channels, row_size = conv->taps * channels;
    int64_t c_step = channels * (int64_t)pl_dtype_size(conv->scaling->dtype);
    uint8_t *rows = (uint8_t *)conv->scratch + worker * gathered_size(conv);
    for (; begin < end; begin += GATHERED_ROWS) {
        int64_t count = pl_min(GATHERED_ROWS, end - begin);
        pl_gather_patches(conv->patches, begin, begin + count, rows, row_size);
        for (int64_t i = 0; i < count; i++)
            job->kernels->int8->depthwise(rows + i * row_size, conv->weights, conv->taps, channels,
                                          conv->scaling, (char *)conv->c + (begin + i) * c_step);
    }
}

void pl_int8_depthwise_run(const pl_kernels *kernels, pl_threads *threads,
                           const pl_int8_depthwise *conv) {
    double cost = (double)(conv->taps + 16) * (double)(conv->patches->channels + 16) / 64;
    pl_parallel(threads, conv->positions, cost, convolve_positions,
                &(depthwise_job){kernels, conv});
}
