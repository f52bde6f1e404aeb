/* Each instruction set's convolutions and pools, against their definition. */
#include "base/random.h"
#include "kernels/conv.h"
#include "support/isa.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 200, MOST_PRODUCTS = 3000000 };

static pl_random generator;

static int64_t pick(int64_t low, int64_t high) {
    return low + (int64_t)(pl_random_bits(&generator) % (uint64_t)(high - low + 1));
}

static float *normals(int64_t count) {
    float *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)pl_random_normal(&generator);
    return values;
}

/* Memory in which anything left unwritten reads as NaN. */
static void *poisoned(size_t bytes) {
    void *memory = aligned_alloc(64, (size_t)pl_round_up((int64_t)bytes + 1, 64));
    return memset(memory, 0xff, bytes);
}

typedef enum style {
    DENSE,
    SMALL_GROUPS,
    FIT_FOR_WINOGRAD,
    DEEP,
    ATROUS,
    FOUR_TILES, /* Of Winograd's, and channels for several slabs. */
    DEPTHWISE,
    THIN, /* Few channels, and lines of several pieces. */
    POOL,
    THIN_POOL,
    STYLES
} style;

typedef struct problem {
    pl_conv conv;
    pl_window window;
    int64_t image_pixels, positions, image_channels, feature_channels;
} problem;

static pl_window_axis random_axis(style kind, int rank, bool is_last) {
    if (kind == FOUR_TILES) {
        int64_t size = pick(7, 8), taps = pick(0, 3) ? 3 : 5;
        return (pl_window_axis){size, size, taps, 1, 1, taps / 2, taps / 2};
    }
    pl_window_axis axis = {.positions = pick(1, rank == 1   ? 400
                                                : rank == 2 ? 40
                                                            : 7),
                           .taps = pick(0, 1) ? 3 : pick(1, rank == 3 ? 3 : 7),
                           .stride = kind == FIT_FOR_WINOGRAD || pick(0, 1) ? 1 : pick(2, 3),
                           .dilation = pick(0, 2) ? 1 : pick(2, 3)};
    if ((kind == THIN || kind == THIN_POOL) && is_last)
        axis.positions = pick(4, rank == 1 ? 3000 : pick(0, 5) ? 150 : 1200);
    if (kind == DEEP) axis.positions = pick(1, 9);
    if (kind == ATROUS) axis.dilation = pick(4, rank == 1 ? 200 : 20);
    int64_t reach = (axis.positions - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
    int64_t most_padding = kind == ATROUS ? axis.taps * axis.dilation : axis.taps - 1;
    axis.pad_begin = pick(0, pl_min(most_padding, reach - 1));
    axis.pad_end = pick(0, pl_min(most_padding, reach - 1 - axis.pad_begin));
    axis.size = reach - axis.pad_begin - axis.pad_end + pick(0, axis.stride - 1);
    return axis;
}

static pl_filter random_filter(style kind) {
    switch (kind) {
    case DENSE:
    case ATROUS:
        return (pl_filter){pick(0, 2) ? 1 : pick(2, 3), pick(1, 20),
                           pick(0, 2) ? pick(2, 100) : pick(1, 4), 1};
    case SMALL_GROUPS: return (pl_filter){pick(2, 12), pick(1, 8), pick(1, 8), 1};
    case FIT_FOR_WINOGRAD: return (pl_filter){pick(0, 4) ? 1 : 2, pick(16, 48), pick(16, 80), 1};
    case FOUR_TILES: return (pl_filter){pick(1, 2), pick(40, 140), pick(40, 140), 1};
    case DEEP: return (pl_filter){1, pick(100, 1100), pick(20, 70), 1};
    case THIN:
        return pick(0, 1) ? (pl_filter){pick(1, 3), 1, 1, 1}
                          : (pl_filter){pick(0, 3) ? 1 : 11, pick(1, 3), pick(1, 3), 1};
    case THIN_POOL: return (pl_filter){pick(1, 5), 1, 1, 1};
    default: return (pl_filter){pick(1, 80), 1, 1, 1};
    }
}

static problem random_problem(style kind, bool transposed) {
    for (;;) {
        problem p = {
            {pick(1, 2), random_filter(kind), .transposed = transposed}, {PL_IMAGE_AXES}, 1, 1};
        pl_filter *f = &p.conv.filter;
        int rank = kind == FOUR_TILES ? 2 : (int)pick(1, 3);
        int64_t sizes[PL_IMAGE_AXES], positions[PL_IMAGE_AXES];
        for (int i = 0; i < PL_IMAGE_AXES; i++) {
            pl_window_axis axis = i < PL_IMAGE_AXES - rank
                                      ? (pl_window_axis){1, 1, 1, 1, 1}
                                      : random_axis(kind, rank, i == PL_IMAGE_AXES - 1);
            p.conv.axes[i] = p.window.axes[i] = axis;
            p.image_pixels *= sizes[i] = axis.size;
            p.positions *= positions[i] = axis.positions;
            f->taps *= axis.taps;
        }
        p.image_channels = f->groups * (transposed ? f->out_channels : f->in_channels);
        p.feature_channels = f->groups * (transposed ? f->in_channels : f->out_channels);
        pl_pixels image = pl_dense_pixels(sizes, p.image_channels),
                  features = pl_dense_pixels(positions, p.feature_channels);
        p.conv.x_pixels = transposed ? features : image;
        p.conv.y_pixels = transposed ? image : features;
        if (p.conv.batch * p.positions * f->taps * p.feature_channels * p.image_channels /
                f->groups <
            MOST_PRODUCTS)
            return p;
    }
}

typedef enum unknown { FEATURES, IMAGE, WEIGHTS } unknown;

/* Every product of the convolution joins one element of each of three tensors. This sums them into
 * one tensor from the other two. The weights are in the standard layout. */
static void contract(const problem *p, unknown wanted, const float *const known[3], double *sums) {
    const pl_filter *f = &p->conv.filter;
    int64_t inner = p->image_channels / f->groups, outer = p->feature_channels / f->groups;
    pl_tap *taps = malloc((size_t)f->taps * sizeof *taps);
    for (int64_t pixel = 0; pixel < p->conv.batch * p->positions; pixel++) {
        int64_t count = pl_window_list(&p->window, pixel % p->positions, taps);
        for (const pl_tap *tap = taps; tap < taps + count; tap++)
            for (int64_t m = 0; m < p->feature_channels; m++)
                for (int64_t c = 0; c < inner; c++) {
                    int64_t under = pixel / p->positions * p->image_pixels + tap->in_image;
                    int64_t at[] = {pixel * p->feature_channels + m,
                                    under * p->image_channels + m / outer * inner + c,
                                    (m * inner + c) * f->taps + tap->in_window};
                    int a = (wanted + 1) % 3, b = (wanted + 2) % 3;
                    sums[at[wanted]] += (double)known[a][at[a]] * known[b][at[b]];
                }
    }
    free(taps);
}

static void expect_near(const float *got, const double *expected, int64_t count, double magnitude) {
    for (int64_t i = 0; i < count; i++)
        if (got[i] != expected[i] && !(isnan(got[i]) && isnan(expected[i])) &&
            !(fabs(got[i] - expected[i]) <= 2e-5 * magnitude))
            ck_abort_msg("element %d is %g, not %g", (int)i, got[i], expected[i]);
}

static double largest(const double *values, int64_t count) {
    double most = 1;
    for (int64_t i = 0; i < count; i++)
        most = fmax(most, fabs(values[i]));
    return most;
}

/* Work is cut differently for each count. */
static pl_threads *some_threads(void) {
    static const int counts[] = {2, 3, 16, 64};
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, counts[pick(0, PL_COUNT(counts) - 1)], &threads));
    return threads;
}

/* Runs `conv` in every instruction set, alone and on threads, which must agree bit for bit. */
static void check_everywhere(pl_conv conv, const float *weights, const float *scale,
                             const double *expected, double magnitude) {
    int64_t count = conv.batch * conv.y_pixels.sample;
    pl_threads *pool = some_threads();
    for (int isa = 0; isa < test_kernel_count(); isa++) {
        const pl_kernels *kernels = test_kernels(isa);
        float *packed =
                  poisoned((size_t)pl_conv_packed_count(kernels, &conv.filter) * sizeof(float)),
              *results[2];
        if (weights)
            pl_conv_pack(kernels, pool, &conv.filter, conv.transposed, weights, scale, packed);
        conv.weights = weights ? packed : NULL;
        for (int i = 0; i < 2; i++) {
            conv.y = results[i] = poisoned((size_t)count * sizeof(float));
            void *scratch = poisoned(pl_conv_scratch(kernels, i ? pool : NULL, &conv));
            pl_conv_run(kernels, i ? pool : NULL, &conv, scratch);
            free(scratch);
        }
        expect_near(results[0], expected, count, magnitude);
        ck_assert(memcmp(results[0], results[1], (size_t)count * sizeof(float)) == 0);
        free(results[0]);
        free(results[1]);
        free(packed);
    }
    pl_threads_destroy(pool);
}

static double finish(const pl_conv *conv, double y, int64_t i, int64_t channel) {
    y += (conv->epilogue.bias ? conv->epilogue.bias[channel] : 0) +
         (conv->epilogue.residual.data ? conv->epilogue.residual.data[i] : 0.0);
    if (conv->epilogue.activation.kind == PL_FN_CLAMP) y = fmin(fmax(y, -1), 6);
    if (conv->epilogue.activation.kind == PL_FN_LEAKY_RELU && y < 0) y = -y;
    if (conv->epilogue.factor.data) y *= conv->epilogue.factor.data[i];
    if (conv->epilogue.skip.data) y += conv->epilogue.skip.data[i];
    return conv->epilogue.clamp_mask.data && conv->epilogue.clamp_mask.data[i] < 0 ? 0 : y;
}

START_TEST(convolutions_match_their_definition) {
    generator.state = (uint64_t)_i;
    problem p = random_problem((style)(_i % POOL), pick(0, 2) == 0);
    pl_conv conv = p.conv;
    const pl_filter *f = &conv.filter;
    int64_t count = conv.batch * conv.y_pixels.sample, channels = f->groups * f->out_channels;
    float *x = normals(conv.batch * conv.x_pixels.sample),
          *weights = normals(channels * f->in_channels * f->taps);
    float *terms = normals(4 * count), *vectors = normals(2 * channels);
    const float *scale = pick(0, 1) ? vectors : NULL;
    conv.x = x;
    conv.epilogue.bias = pick(0, 3) ? vectors + channels : NULL;
    conv.epilogue.residual.data = pick(0, 1) && !pl_filter_is_depthwise(f) ? terms : NULL;
    conv.epilogue.skip.data = pick(0, 3) ? NULL : terms + count;
    conv.epilogue.clamp_mask.data = pick(0, 3) ? NULL : terms + 2 * count;
    conv.epilogue.high = INFINITY;
    conv.epilogue.factor.data = pick(0, 3) ? NULL : terms + 3 * count;
    static const pl_function_kind activations[] = {PL_FN_COPY, PL_FN_CLAMP, PL_FN_LEAKY_RELU};
    conv.epilogue.activation = (pl_scalar_function){activations[pick(0, 2)], -1, 6};
    double *expected = calloc((size_t)count, sizeof *expected);
    contract(&p, conv.transposed ? IMAGE : FEATURES, (const float *[]){x, x, weights}, expected);
    double magnitude = largest(expected, count);
    for (int64_t i = 0; i < count; i++)
        expected[i] =
            finish(&conv, expected[i] * (scale ? scale[i % channels] : 1), i, i % channels);
    check_everywhere(conv, weights, scale, expected, magnitude);
    free(expected);
    free(vectors);
    free(terms);
    free(weights);
    free(x);
}

/* The pool of one channel at one position. `out_winner` is where its first greatest element is. */
static double pool_at(const problem *p, int64_t index, int64_t *out_winner) {
    pl_tap taps[7 * 7];
    int64_t channels = p->image_channels, pixel = index / channels;
    int64_t count = pl_window_list(&p->window, pixel % p->positions, taps);
    double sum = 0, greatest = -INFINITY;
    *out_winner = -1;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = (pixel / p->positions * p->image_pixels + taps[i].in_image) * channels +
                     index % channels;
        sum += p->conv.x[at];
        if (isnan(greatest) || p->conv.x[at] <= greatest) continue;
        greatest = p->conv.x[at];
        *out_winner = at;
    }
    if (p->conv.reduction == PL_WINDOW_MAX) return greatest;
    return sum / (double)(p->conv.reduction == PL_WINDOW_MEAN ? count : p->conv.filter.taps);
}

START_TEST(pools_and_their_gradient_match_their_definition) {
    generator.state = (uint64_t)_i;
    problem p = random_problem(_i % 2 ? POOL : THIN_POOL, false);
    int64_t size = p.conv.batch * p.conv.x_pixels.sample,
            count = p.conv.batch * p.conv.y_pixels.sample;
    float *x = normals(size), *dy = normals(count);
    for (int64_t i = 0; i < size; i++)
        x[i] = pick(0, 300) ? roundf(2 * x[i]) : NAN; /* With many ties. */
    p.conv.x = x;
    p.conv.y = dy;
    p.conv.reduction = (pl_window_kind)pick(PL_WINDOW_MAX, PL_WINDOW_PADDED_MEAN);
    double *expected = calloc((size_t)count, sizeof *expected);
    double *expected_dx = calloc((size_t)size, sizeof *expected_dx);
    for (int64_t i = 0, winner; i < count; i++) {
        expected[i] = pool_at(&p, i, &winner);
        if (winner >= 0) expected_dx[winner] += dy[i];
    }
    check_everywhere(p.conv, NULL, NULL, expected, 1);
    pl_threads *pool = some_threads();
    for (int isa = 0; isa < test_kernel_count(); isa++) {
        float *dx[2];
        for (int i = 0; i < 2; i++) {
            dx[i] = poisoned((size_t)size * sizeof(float));
            pl_max_pool_gradient(test_kernels(isa), i ? pool : NULL, &p.conv, dx[i]);
        }
        expect_near(dx[0], expected_dx, size, 1);
        ck_assert(memcmp(dx[0], dx[1], (size_t)size * sizeof(float)) == 0);
        free(dx[0]);
        free(dx[1]);
    }
    pl_threads_destroy(pool);
    free(expected);
    free(expected_dx);
    free(dy);
    free(x);
}

static void check_weight_gradient(const pl_conv *conv, const double *expected, int64_t count) {
    pl_threads *pool = some_threads();
    for (int isa = 0; isa < test_kernel_count(); isa++) {
        const pl_kernels *kernels = test_kernels(isa);
        float *results[2];
        for (int i = 0; i < 2; i++) {
            results[i] = poisoned((size_t)count * sizeof(float));
            void *scratch = poisoned(pl_weight_gradient_scratch(kernels, i ? pool : NULL, conv));
            pl_weight_gradient(kernels, i ? pool : NULL, conv, results[i], scratch);
            free(scratch);
        }
        expect_near(results[0], expected, count, largest(expected, count));
        ck_assert(memcmp(results[0], results[1], (size_t)count * sizeof(float)) == 0);
        free(results[0]);
        free(results[1]);
    }
    pl_threads_destroy(pool);
}

/* Every third problem has enough samples for its positions to be summed in several parts. */
START_TEST(weight_gradients_match_their_definition) {
    generator.state = (uint64_t)_i;
    problem p = random_problem((style)(_i % POOL), false);
    const pl_filter *f = &p.conv.filter;
    int64_t count = p.feature_channels * f->in_channels * f->taps;
    if (_i % 3 == 0) p.conv.batch = pl_clamp(2 * MOST_PRODUCTS / (count * p.positions), 1, 40);
    float *x = normals(p.conv.batch * p.conv.x_pixels.sample);
    p.conv.x = x;
    p.conv.y = normals(p.conv.batch * p.conv.y_pixels.sample);
    double *expected = calloc((size_t)count, sizeof *expected);
    contract(&p, WEIGHTS, (const float *[]){p.conv.y, x, NULL}, expected);
    for (int direct = 0; direct < 2; direct++) {
        p.conv.direct = direct;
        check_weight_gradient(&p.conv, expected, count);
    }
    free(expected);
    free(p.conv.y);
    free(x);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, convolutions_match_their_definition, 0, 2 * TRIALS);
    tcase_add_loop_test(tests, pools_and_their_gradient_match_their_definition, 0, TRIALS);
    tcase_add_loop_test(tests, weight_gradients_match_their_definition, 0, TRIALS);
}
