/* The transforms of Winograd's F(4, 3), on vectors of channels.
 *
 * The taps are a polynomial, evaluated at 0, A, -A, B, -B and infinity. The inputs' transform holds
 * the coefficients of the products of (x - point) over all the other points, and the outputs' holds
 * the points' powers. These A and B round several times less than the usual 1 and 2. */
#include "kernels/conv/pieces.h"
#include "kernels/vector/math.h"

#define A 0.625f
#define B 1.5f
/* One over the product of a point's distances from the others. */
#define AT_0 (1 / (A * A * B * B))
#define AT_A (1 / (2 * A * A * (A * A - B * B)))
#define AT_B (1 / (2 * B * B * (B * B - A * A)))

enum { POINTS = PL_WINOGRAD_POINTS, TAPS = PL_WINOGRAD_TAPS, OUTPUTS = PL_WINOGRAD_OUTPUTS };

#define UNROLLED _Pragma("GCC unroll 6")

/* An address to fetch, which need not be valid. */
PL_INLINE const void *past(const float *start, uintptr_t bytes) {
    return (const void *)((uintptr_t)start + bytes);
}

/* a * factor + b */
PL_INLINE pl_vf scale_add(pl_vf a, float factor, pl_vf b) {
    return pl_vf_fma(a, pl_vf_splat(factor), b);
}

PL_INLINE void inputs_to_points(const pl_vf d[POINTS], pl_vf out[POINTS]) {
    pl_vf even_a = scale_add(d[2], -B * B, d[4]), odd_a = scale_add(d[1], -B * B, d[3]);
    pl_vf even_b = scale_add(d[2], -A * A, d[4]), odd_b = scale_add(d[1], -A * A, d[3]);
    out[0] = scale_add(d[0], A * A * B * B, scale_add(d[2], -(A * A + B * B), d[4]));
    out[1] = scale_add(odd_a, A, even_a);
    out[2] = scale_add(odd_a, -A, even_a);
    out[3] = scale_add(odd_b, B, even_b);
    out[4] = scale_add(odd_b, -B, even_b);
    out[5] = scale_add(d[1], A * A * B * B, scale_add(d[3], -(A * A + B * B), d[5]));
}

PL_INLINE void taps_to_points(const pl_vf g[TAPS], pl_vf out[POINTS]) {
    pl_vf even_a = scale_add(g[2], A * A, g[0]), even_b = scale_add(g[2], B * B, g[0]);
    out[0] = g[0];
    out[1] = scale_add(g[1], A, even_a);
    out[2] = scale_add(g[1], -A, even_a);
    out[3] = scale_add(g[1], B, even_b);
    out[4] = scale_add(g[1], -B, even_b);
    out[5] = g[2];
}

/* This also divides each product by its point's distances from the others, which keeps the
 * transform of the taps, done most often, at its cheapest. */
PL_INLINE void points_to_outputs(const pl_vf m[POINTS], pl_vf out[OUTPUTS]) {
    pl_vf even_a = (m[1] + m[2]) * AT_A, odd_a = (m[1] - m[2]) * (AT_A * A);
    pl_vf even_b = (m[3] + m[4]) * AT_B, odd_b = (m[3] - m[4]) * (AT_B * B);
    out[0] = scale_add(m[0], AT_0, even_a + even_b);
    out[1] = odd_a + odd_b;
    out[2] = scale_add(even_a, A * A, even_b * (B * B));
    out[3] = scale_add(odd_a, A * A, scale_add(odd_b, B * B, m[5]));
}

/* The transposes of the last two. */
PL_INLINE void gradients_to_points(const pl_vf o[OUTPUTS], pl_vf out[POINTS]) {
    pl_vf even_a = scale_add(o[2], A * A, o[0]) * AT_A, odd_a = scale_add(o[3], A * A, o[1]);
    pl_vf even_b = scale_add(o[2], B * B, o[0]) * AT_B, odd_b = scale_add(o[3], B * B, o[1]);
    out[0] = o[0] * AT_0;
    out[1] = scale_add(odd_a, AT_A * A, even_a);
    out[2] = scale_add(odd_a, -AT_A * A, even_a);
    out[3] = scale_add(odd_b, AT_B * B, even_b);
    out[4] = scale_add(odd_b, -AT_B * B, even_b);
    out[5] = o[3];
}

PL_INLINE void points_to_taps(const pl_vf m[POINTS], pl_vf out[TAPS]) {
    pl_vf even_a = m[1] + m[2], even_b = m[3] + m[4];
    out[0] = m[0] + (even_a + even_b);
    out[1] = scale_add(m[1] - m[2], A, (m[3] - m[4]) * B);
    out[2] = scale_add(even_a, A * A, scale_add(even_b, B * B, m[5]));
}

/* How many vectors there are tells which transform they take. */
PL_INLINE void line_to_points(int count, const pl_vf *in, pl_vf out[POINTS]) {
    if (count == OUTPUTS)
        gradients_to_points(in, out);
    else
        inputs_to_points(in, out);
}

/* Transforms the vector at `at` of each of `sources`, which are `count` to a side, into the first
 * of each plane. */
PL_INLINE void to_points(int rank, int count, const float *const *sources, int64_t at,
                         int64_t lanes, uintptr_t ahead, float *points, int64_t plane) {
    pl_vf in[POINTS], rows[POINTS][POINTS], column[POINTS];
    int height = rank == 2 ? count : 1;
    UNROLLED
        for (int i = 0; i < height; i++) {
            UNROLLED
                for (int j = 0; j < count; j++)
                    in[j] = pl_vf_load_up_to(sources[i * count + j] + at, lanes);
            /* A tile shares its first columns with the one before it. */
            UNROLLED
                for (int j = count - OUTPUTS; count == POINTS && j < count; j++)
                    __builtin_prefetch(past(sources[i * count + j] + at, ahead), 0, 2);
            line_to_points(count, in, rows[i]);
        }
    UNROLLED
        for (int j = 0; j < POINTS; j++, points += plane) {
            if (rank == 1) {
                pl_vf_store(points, rows[0][j]);
                continue;
            }
            UNROLLED
                for (int i = 0; i < count; i++)
                    in[i] = rows[i][j];
            line_to_points(count, in, column);
            UNROLLED
                for (int i = 0; i < POINTS; i++)
                    pl_vf_store(points + i * POINTS * plane, column[i]);
        }
}

PL_INLINE void pixels_to_points(int rank, int side, const float *const *pixels, int64_t count,
                                uintptr_t ahead, float *points, int64_t plane) {
    int64_t at = 0;
    for (; at + PL_LANES <= count; at += PL_LANES)
        to_points(rank, side, pixels, at, PL_LANES, ahead, points + at, plane);
    if (at < count)
        to_points(rank, side, pixels, at, (count - at) % PL_LANES, ahead, points + at, plane);
}

static void transform_inputs(int rank, const float *const *inputs, int64_t count, uintptr_t ahead,
                             float *points, int64_t plane) {
    if (rank == 1)
        pixels_to_points(1, POINTS, inputs, count, ahead, points, plane);
    else
        pixels_to_points(2, POINTS, inputs, count, ahead, points, plane);
}

static void transform_gradients(int rank, const float *const *gradients, int64_t count,
                                float *points, int64_t plane) {
    if (rank == 1)
        pixels_to_points(1, OUTPUTS, gradients, count, 0, points, plane);
    else
        pixels_to_points(2, OUTPUTS, gradients, count, 0, points, plane);
}

static const float finite_points[] = {0, A, -A, B, -B};

/* Evaluates each column of the taps at `point`, and transforms the line that those make. With one
 * row of taps there is nothing to evaluate. */
PL_INLINE void vector_to_row(const pl_winograd_slab *slab, int64_t at, int first, int rows,
                             float point, pl_vf out[POINTS]) {
    pl_vf line[TAPS];
    UNROLLED
        for (int j = 0; j < TAPS; j++) {
            line[j] = pl_vf_load(slab->taps[(first + rows - 1) * TAPS + j] + at);
            UNROLLED
                for (int i = rows - 2; i >= 0; i--)
                    line[j] = scale_add(line[j], point, pl_vf_load(slab->taps[i * TAPS + j] + at));
        }
    taps_to_points(line, out);
}

PL_INLINE void taps_to_row(const pl_winograd_slab *s, int first, int rows, float point,
                           float *points, int64_t plane) {
    const pl_winograd_slab slab = *s;
    for (int64_t start = 0; start < slab.depth * slab.stride; start += slab.stride)
        for (int64_t at = start; at < start + slab.width; at += PL_LANES, points += PL_LANES) {
            pl_vf out[POINTS];
            vector_to_row(&slab, at, first, rows, point, out);
            UNROLLED
                for (int j = 0; j < POINTS; j++)
                    pl_vf_store(points + j * plane, out[j]);
        }
}

static void transform_taps(int row, const pl_winograd_slab *slab, float *points, int64_t plane) {
    if (row == 0)
        taps_to_row(slab, 0, 1, 0, points, plane);
    else if (row == POINTS - 1)
        taps_to_row(slab, TAPS - 1, 1, 0, points, plane);
    else
        taps_to_row(slab, 0, TAPS, finite_points[row], points, plane);
}

#if PL_REGISTERS > 16

#define FOR_EACH_SUM(j, i)                                                                         \
    UNROLLED                                                                                       \
        for (int j = 0; j < POINTS; j++)                                                           \
            UNROLLED                                                                               \
                for (int i = 0; i < PL_FEW_TILES; i++)

PL_INLINE void multiply_by_row(const pl_winograd_few *f, int first, int rows, float point) {
    const pl_winograd_slab slab = *f->slab;
    pl_vf sums[POINTS][PL_FEW_TILES];
    FOR_EACH_SUM(j, i) sums[j][i] = (pl_vf){0};
    uintptr_t fetch = f->fetch[0], gap = f->fetch[1] - fetch;
    const float *inputs = f->inputs, *end = inputs + slab.depth;
    for (int64_t at = f->column; inputs < end; inputs++, at += slab.stride) {
        __builtin_prefetch((const void *)fetch, 0, 2);
        __builtin_prefetch((const void *)(fetch + gap), 0, 2);
        fetch += f->fetch_step;
        pl_vf weights[POINTS];
        vector_to_row(&slab, at, first, rows, point, weights);
        FOR_EACH_SUM(j, i) {
            sums[j][i] =
                scale_add(weights[j], inputs[j * PL_FEW_PLANE + i * PL_FEW_DEPTH], sums[j][i]);
        }
    }
    const pl_winograd_few to = *f;
    if (to.adds)
        FOR_EACH_SUM(j, i) sums[j][i] += pl_vf_load(to.sums + j * to.plane + i * to.tile_step);
    FOR_EACH_SUM(j, i) pl_vf_store(to.sums + j * to.plane + i * to.tile_step, sums[j][i]);
}

static void multiply_few(const pl_winograd_few *few) {
    if (few->row == 0)
        multiply_by_row(few, 0, 1, 0);
    else if (few->row == POINTS - 1)
        multiply_by_row(few, TAPS - 1, 1, 0);
    else
        multiply_by_row(few, 0, TAPS, finite_points[few->row]);
}

#endif

PL_INLINE void store_outputs(const pl_winograd_outputs *o, const int64_t *offsets, int64_t at,
                             int64_t lanes, pl_vf bias, const pl_vf points[POINTS]) {
    pl_vf sums[OUTPUTS];
    points_to_outputs(points, sums);
    UNROLLED
        for (int j = 0; j < OUTPUTS; j++) {
            if (offsets[j] < 0) break;
            __builtin_prefetch(past(o->y + offsets[j] + at, o->ahead), 1);
            pl_vf sum = sums[j] + bias;
            if (o->addend) sum += pl_vf_load_up_to(o->addend + offsets[j] + at, lanes);
            pl_vf_store_up_to(o->y + offsets[j] + at, pl_vf_clamp(sum, o->low, o->high), lanes);
        }
}

PL_INLINE void to_outputs(int rank, const float *points, int64_t plane,
                          const pl_winograd_outputs *o, int64_t at, int64_t lanes) {
    pl_vf bias = o->bias ? pl_vf_load_up_to(o->bias + at, lanes) : (pl_vf){0};
    pl_vf in[POINTS], column[OUTPUTS], rows[OUTPUTS][POINTS];
    UNROLLED
        for (int j = 0; j < POINTS; j++, points += plane) {
            if (rank == 1) {
                rows[0][j] = pl_vf_load(points + at);
                continue;
            }
            UNROLLED
                for (int i = 0; i < POINTS; i++)
                    in[i] = pl_vf_load(points + i * POINTS * plane + at);
            points_to_outputs(in, column);
            UNROLLED
                for (int i = 0; i < OUTPUTS; i++)
                    rows[i][j] = column[i];
        }
    int height = rank == 2 ? OUTPUTS : 1;
    UNROLLED
        for (int i = 0; i < height; i++)
            store_outputs(o, o->offsets + i * OUTPUTS, at, lanes, bias, rows[i]);
}

PL_INLINE void products_of_rank(int rank, const float *points, int64_t plane,
                                pl_winograd_outputs o) {
    int64_t at = 0;
    for (; at + PL_LANES <= o.width; at += PL_LANES)
        to_outputs(rank, points, plane, &o, at, PL_LANES);
    if (at < o.width) to_outputs(rank, points, plane, &o, at, (o.width - at) % PL_LANES);
}

static void transform_products(int rank, const float *points, int64_t plane,
                               const pl_winograd_outputs *outputs) {
    if (rank == 1)
        products_of_rank(1, points, plane, *outputs);
    else
        products_of_rank(2, points, plane, *outputs);
}

/* A tap under this share of the greatest point is within the rounding of the transforms. It is made
 * 0, which it most likely is: after a ReLU, many are. Adam would scale noise up to whole steps. */
#define NOISE 0x1p-20f

PL_INLINE void to_taps(int rank, const float *points, int64_t plane, const pl_winograd_taps *t,
                       int64_t at) {
    pl_vf in[POINTS], line[TAPS], rows[TAPS][POINTS], greatest = {0};
    int side = rank == 2 ? POINTS : 1;
    UNROLLED
        for (int j = 0; j < POINTS; j++, points += plane) {
            pl_vf own = {0};
            UNROLLED
                for (int i = 0; i < side; i++) {
                    in[i] = pl_vf_load(points + i * POINTS * plane + at);
                    own = pl_vf_max(own, pl_vf_abs(in[i]));
                }
            greatest = pl_vf_max(greatest, own);
            if (rank == 1) {
                rows[0][j] = in[0];
                continue;
            }
            points_to_taps(in, line);
            UNROLLED
                for (int i = 0; i < TAPS; i++)
                    rows[i][j] = line[i];
        }
    /* An infinite point says nothing about the taps that it has no part in. */
    pl_vf noise = pl_vf_select(greatest < PL_INFINITY, greatest * NOISE, (pl_vf){0});
    int height = rank == 2 ? TAPS : 1;
    UNROLLED
        for (int i = 0; i < height; i++) {
            points_to_taps(rows[i], line);
            UNROLLED
                for (int j = 0; j < TAPS; j++) {
                    if (t->offsets[i * TAPS + j] < 0) break;
                    float *to = t->sums + t->offsets[i * TAPS + j] + at;
                    pl_vf sum = pl_vf_select(pl_vf_abs(line[j]) < noise, (pl_vf){0}, line[j]);
                    pl_vf_store(to, t->adds ? sum + pl_vf_load(to) : sum);
                }
        }
}

static void transform_sums(int rank, const float *points, int64_t plane,
                           const pl_winograd_taps *taps) {
    for (int64_t at = 0; at < taps->count; at += PL_LANES)
        if (rank == 1)
            to_taps(1, points, plane, taps, at);
        else
            to_taps(2, points, plane, taps, at);
}

const struct pl_winograd_kernels PL_FOR_ISA(pl_winograd_kernels) = {
    .transform_inputs = transform_inputs,
    .transform_taps = transform_taps,
#if PL_REGISTERS > 16
    .multiply_few = multiply_few,
#endif
    .transform_products = transform_products,
    .transform_gradients = transform_gradients,
    .transform_sums = transform_sums,
};
