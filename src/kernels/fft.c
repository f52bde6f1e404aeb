/* Stockham's self-sorting algorithm for lengths with small factors. Bluestein's turns any other
 * length into a convolution, whose length can be a power of two. */
#include "kernels/fft.h"

#include <math.h>

enum { LARGEST_RADIX = 31 };

static inline pl_complex plus(pl_complex a, pl_complex b) {
    return (pl_complex){a.re + b.re, a.im + b.im};
}

static inline pl_complex minus(pl_complex a, pl_complex b) {
    return (pl_complex){a.re - b.re, a.im - b.im};
}

static inline pl_complex times(pl_complex a, pl_complex b) {
    return (pl_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline pl_complex conjugate(pl_complex a) {
    return (pl_complex){a.re, -a.im};
}

static inline pl_complex times_minus_i(pl_complex a) {
    return (pl_complex){a.im, -a.re};
}

/* e^(-2 pi i k / n), exact at the quarter turns. */
static pl_complex root_of_unity(int64_t k, int64_t n) {
    double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
    pl_complex root = {cos(angle), -sin(angle)};
    for (int64_t quarter = 4 * k / n; quarter > 0; quarter--)
        root = times_minus_i(root);
    return root;
}

/* A small factor of `n`, which is more than 1; or 0 if it has none. */
static int next_radix(int64_t n) {
    if (n % 4 == 0) return 4;
    for (int radix = 2; radix <= LARGEST_RADIX; radix++)
        if (n % radix == 0) return radix;
    return 0;
}

static int64_t working_size(int64_t length) {
    int64_t rest = length, size = 1;
    while (rest > 1 && next_radix(rest))
        rest /= next_radix(rest);
    if (rest == 1) return length;
    while (size < 2 * length - 1)
        size *= 2;
    return size;
}

/* The transform of `radix` numbers. `roots` has the radix's own roots of unity `step` apart. */
static inline __attribute__((always_inline)) void
butterfly(int radix, pl_complex *y, const pl_complex *x, const pl_complex *roots, int64_t step) {
    if (radix == 2) {
        y[0] = plus(x[0], x[1]);
        y[1] = minus(x[0], x[1]);
        return;
    }
    if (radix == 4) {
        pl_complex even = plus(x[0], x[2]), odd = plus(x[1], x[3]);
        pl_complex even_gap = minus(x[0], x[2]), odd_gap = times_minus_i(minus(x[1], x[3]));
        y[0] = plus(even, odd);
        y[1] = plus(even_gap, odd_gap);
        y[2] = minus(even, odd);
        y[3] = minus(even_gap, odd_gap);
        return;
    }
    /* An odd radix: terms j and radix - j have conjugate roots, and so have results k and radix -
     * k. */
    y[0] = x[0];
#pragma GCC unroll 2
    for (int k = 1; 2 * k < radix; k++) {
        pl_complex cosines = x[0], sines = {0, 0};
#pragma GCC unroll 2
        for (int j = 1; 2 * j < radix; j++) {
            pl_complex root = roots[j * k % radix * step];
            pl_complex sum = plus(x[j], x[radix - j]), gap = minus(x[j], x[radix - j]);
            cosines = plus(cosines, (pl_complex){sum.re * root.re, sum.im * root.re});
            sines = plus(sines, (pl_complex){-gap.im * root.im, gap.re * root.im});
        }
        y[0] = plus(y[0], plus(x[k], x[radix - k]));
        y[k] = plus(cosines, sines);
        y[radix - k] = minus(cosines, sines);
    }
}

/* Splits each of `count` interleaved transforms into `radix` shorter ones. */
static inline __attribute__((always_inline)) void split(int radix, const pl_fft *fft,
                                                        pl_complex *restrict to,
                                                        const pl_complex *from, int64_t count) {
    int64_t part = fft->size / radix;
    for (int64_t start = 0; start < part; start += count)
        for (int64_t i = 0; i < count; i++) {
            pl_complex x[LARGEST_RADIX], y[LARGEST_RADIX];
            x[0] = from[start + i];
#pragma GCC unroll 4
            for (int j = 1; j < radix; j++)
                x[j] = from[start + i + j * part];
            butterfly(radix, y, x, fft->roots, part);
            to[start * radix + i] = y[0];
#pragma GCC unroll 4
            for (int k = 1; k < radix; k++)
                to[start * radix + k * count + i] = times(y[k], fft->roots[start * k]);
        }
}

/* Transforms `size` numbers in one half of `work`. The result may end up in either half. */
static pl_complex *transform(const pl_fft *fft, pl_complex *work, pl_complex *from) {
    for (int64_t count = 1; count < fft->size;) {
        pl_complex *to = from == work ? work + fft->size : work;
        int radix = next_radix(fft->size / count);
        switch (radix) {
        case 2: split(2, fft, to, from, count); break;
        case 3: split(3, fft, to, from, count); break;
        case 4: split(4, fft, to, from, count); break;
        case 5: split(5, fft, to, from, count); break;
        default: split(radix, fft, to, from, count);
        }
        count *= radix;
        from = to;
    }
    return from;
}

int64_t pl_fft_table_count(int64_t length) {
    int64_t size = working_size(length);
    return size == length ? size : 2 * size + length;
}

int64_t pl_fft_work_count(int64_t length) {
    return 2 * working_size(length);
}

/* Since 2 j k = j^2 + k^2 - (k - j)^2, the transform is the chirp e^(-pi i k^2 / n) times the
 * convolution of the chirped input with the chirp's conjugate. */
static void plan_convolution(pl_fft *fft, pl_complex *filter, pl_complex *chirp, pl_complex *work) {
    int64_t n = fft->length, size = fft->size;
    for (int64_t k = 0; k < size; k++)
        work[k] = (pl_complex){0, 0};
    for (int64_t k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), k++) {
        chirp[k] = root_of_unity(square, 2 * n);
        work[k] = work[(size - k) % size] = conjugate(chirp[k]);
    }
    const pl_complex *spectrum = transform(fft, work, work);
    for (int64_t k = 0; k < size; k++)
        filter[k] = (pl_complex){spectrum[k].re / (double)size, spectrum[k].im / (double)size};
    fft->chirp = chirp;
    fft->filter = filter;
}

pl_fft pl_fft_plan(int64_t length, pl_complex *tables, pl_complex *work) {
    pl_fft fft = {length, working_size(length), tables};
    for (int64_t k = 0; k < fft.size; k++)
        tables[k] = 2 * k > fft.size ? conjugate(tables[fft.size - k]) : root_of_unity(k, fft.size);
    if (fft.size != length) plan_convolution(&fft, tables + fft.size, tables + 2 * fft.size, work);
    return fft;
}

pl_complex *pl_fft_run(const pl_fft *fft, pl_complex *work) {
    if (!fft->chirp) return transform(fft, work, work);
    for (int64_t k = 0; k < fft->size; k++)
        work[k] = k < fft->length ? times(work[k], fft->chirp[k]) : (pl_complex){0, 0};
    pl_complex *values = transform(fft, work, work);
    /* The inverse transform is the forward one between two conjugations. */
    for (int64_t k = 0; k < fft->size; k++)
        values[k] = conjugate(times(values[k], fft->filter[k]));
    values = transform(fft, work, values);
    for (int64_t k = 0; k < fft->length; k++)
        values[k] = times(conjugate(values[k]), fft->chirp[k]);
    return values;
}
