/* Prints the GFLOP/s that fused multiply-adds reach on this machine, and the GB/s of reading
 * memory, on as many OpenMP threads as there are. machine.py builds it for the host's CPU. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 16 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#else
enum { LANES = 4, CHAINS = 14 };
#endif
enum { STEPS = 1 << 20, BYTES = 1 << 29, HUGE_PAGE = 1 << 21, STREAMS = 4, TRIES = 12 };

typedef float vector __attribute__((vector_size(4 * LANES)));

static volatile float unknown = 0.5f;

static float multiply(const vector *unused) {
    vector sums[CHAINS], factor = unknown - (vector){0};
    for (int i = 0; i < CHAINS; i++)
        sums[i] = factor + (float)i;
    for (int step = 0; step < STEPS; step++)
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + factor;
    for (int i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    return sums[0][0] + sums[0][LANES - 1];
}

/* Several streams at once draw more from memory than one does. */
static float read_share(const vector *memory) {
    size_t length = BYTES / sizeof(vector) / (size_t)omp_get_num_threads() / STREAMS - 37;
    memory += (size_t)omp_get_thread_num() * STREAMS * length;
    vector sums[STREAMS] = {0};
    for (size_t at = 0; at < length; at++)
        for (size_t i = 0; i < STREAMS; i++)
            sums[i] += memory[i * length + at];
    vector total = sums[0] + sums[1] + sums[2] + sums[3];
    return total[0] + total[LANES - 1];
}

static double least_seconds(float (*work)(const vector *), const vector *memory) {
    double least = 1e9;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        double start = omp_get_wtime();
#pragma omp parallel
        {
            volatile float result = work(memory);
            (void)result;
        }
        double seconds = omp_get_wtime() - start;
        if (seconds < least) least = seconds;
    }
    return least;
}

int main(void) {
    vector *memory = aligned_alloc(HUGE_PAGE, BYTES);
    if (!memory) return 1;
    madvise(memory, BYTES, MADV_HUGEPAGE);
    for (size_t i = 0; i < BYTES / sizeof(vector); i++)
        memory[i] = unknown - (vector){0};
    double flops = 2.0 * LANES * CHAINS * STEPS * omp_get_max_threads();
    printf("%f %f\n", flops / least_seconds(multiply, memory) / 1e9,
           BYTES / least_seconds(read_share, memory) / 1e9);
    free(memory);
    return 0;
}
