/* The discrete Fourier transform of any length, in O(n log n) and in float64. */
#ifndef PL_KERNELS_FFT_H
#define PL_KERNELS_FFT_H

#include <stdint.h>

typedef struct pl_complex {
    double re, im;
} pl_complex;

/* The tables for one length. Threads may share them. */
typedef struct pl_fft {
    int64_t length;
    int64_t
        size; /* Of the transforms that do the work: the length, unless that has large factors. */
    const pl_complex *roots;          /* e^(-2 pi i k / size) */
    const pl_complex *chirp, *filter; /* For a size other than the length. */
} pl_fft;

/* The greatest length, which keeps every count below within int64. */
#define PL_FFT_LONGEST ((int64_t)1 << 40)

/* The numbers that the tables for a length take, and that one transform works in. */
int64_t pl_fft_table_count(int64_t length);
int64_t pl_fft_work_count(int64_t length);

/* Fills `tables` for a length of at least 1, using `work` meanwhile. */
pl_fft pl_fft_plan(int64_t length, pl_complex *tables, pl_complex *work);

/* Transforms the first `length` numbers of `work`, and returns where in it the result starts. */
pl_complex *pl_fft_run(const pl_fft *fft, pl_complex *work);

#endif
