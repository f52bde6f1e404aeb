/* Operators that draw random numbers.
 *
 * Each compiled node has a stream of its own, which moves on with every run. A `seed` fixes where
 * it starts, so a new session repeats the same draws.
 *
 * Each operator that draws has a private twin with one more input, an int64 key. The twin's draws
 * depend only on its `seed` and that key, so training can repeat them. */
#include "base/random.h"
#include "base/convert.h"
#include "base/os.h"
#include "device/random.h"
#include "ops/core/axes.h"
#include "ops/math/cast.h"
#include "ops/math/elementwise.h"
#include "ops/older/forms.h"

#include <math.h>
#include <string.h>

typedef struct stream {
    uint64_t seed;
    _Atomic uint64_t *runs; /* The one thing that concurrent runs change. */
} stream;

static plait_status prepare_stream(pl_prepare *c) {
    stream *s = pl_arena_alloc(c->env, c->arena, 1, sizeof *s);
    if (!s || !(s->runs = pl_arena_alloc(c->env, c->arena, 1, sizeof *s->runs)))
        return pl_status(c->env);
    c->state = s;
    const pl_attr *given = pl_attr_find(c->node, "seed");
    double seed = given ? given->f : pl_now() + c->node->id;
    if (given || !pl_os_entropy(&s->seed, sizeof s->seed)) memcpy(&s->seed, &seed, sizeof seed);
    return PLAIT_OK;
}

static pl_random next_generator(const pl_run *c) {
    const stream *s = c->state;
    pl_random of_seed = {s->seed};
    bool is_keyed = !(c->node->op->flags & PL_OP_RANDOM);
    uint64_t run = is_keyed ? (uint64_t)pl_tensor_int(c->in[c->in_count - 1], 0)
                            : atomic_fetch_add(s->runs, 1);
    pl_random of_run = {pl_random_bits(&of_seed) + run};
    return (pl_random){pl_random_bits(&of_run)};
}

/* RandomUniform, RandomNormal and their Like forms */

enum { UNIFORM, NORMAL };
enum { DRAWS_AT_ONCE = 512 };

static const pl_dtypes drawn_types = PL_F32 | PL_F64 | 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16;

static void infer_shaped(pl_infer *c) {
    pl_ints shape = pl_attr_ints(c->node, "shape");
    pl_infer_named_type(c, "dtype", PLAIT_FLOAT32, drawn_types);
    pl_infer_set(c, 0, 0, NULL);
    for (int64_t i = 0; i < shape.count; i++) {
        if (!pl_infer_check(c, shape.items[i] >= 0, "shape has the negative size %lld",
                            (long long)shape.items[i]))
            return;
        pl_infer_append(c, 0, pl_dim_of(shape.items[i]));
    }
}

static void infer_like(pl_infer *c) {
    if (pl_type_is_ranked(c->in[0])) pl_infer_like(c, 0, 0);
    pl_infer_named_type(c, "dtype", c->in[0]->dtype, drawn_types);
}

/* Uniform on the multiples of the type's least step below 1, so that rounding never gives 1. */
static double draw_fraction(pl_random *random, plait_dtype dtype) {
    int bits = dtype == PLAIT_FLOAT64   ? 53
               : dtype == PLAIT_FLOAT32 ? 24
               : dtype == PLAIT_FLOAT16 ? 11
                                        : 8;
    return (double)(int64_t)(pl_random_bits(random) >> (64 - bits) << (53 - bits)) * 0x1p-53;
}

static plait_status run_draw(pl_run *c) {
    const pl_tensor *out = c->out[0];
    bool normal = c->node->op->variant == NORMAL;
    double offset = pl_attr_float(c->node, normal ? "mean" : "low", 0);
    double scale =
        normal ? pl_attr_float(c->node, "scale", 1) : pl_attr_float(c->node, "high", 1) - offset;
    pl_random random = next_generator(c);
    if (c->queue) {
        pl_device_draw_uniform(c->queue, out, random, (float)offset, (float)scale);
        return pl_status(c->env);
    }
    double draws[DRAWS_AT_ONCE];
    for (int64_t done = 0, count = pl_tensor_count(out); done < count; done += PL_COUNT(draws)) {
        int64_t length = pl_min(PL_COUNT(draws), count - done);
        for (int64_t i = 0; i < length; i++)
            draws[i] = offset + scale * (normal ? pl_random_normal(&random)
                                                : draw_fraction(&random, out->dtype));
        pl_convert(pl_tensor_at(out, done), out->dtype, draws, PLAIT_FLOAT64, length);
    }
    return PLAIT_OK;
}

static bool draws_floats(const pl_node *node, const pl_device *device) {
    return pl_output(node, 0) && pl_output(node, 0)->type.dtype == PLAIT_FLOAT32;
}

/* Multinomial */

static void infer_multinomial(pl_infer *c) {
    int64_t samples = pl_attr_int(c->node, "sample_size", 1);
    if (!pl_infer_rank(c, 0, 2, 2) ||
        !pl_infer_check(c, samples >= 0, "sample_size is %lld", (long long)samples) ||
        !pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(1), c->in[0]->dims[1]),
                        "there are no classes to draw from"))
        return;
    pl_infer_named_type(c, "dtype", PLAIT_INT32, PL_I32 | PL_I64);
    pl_infer_set(c, 0, 2, (pl_dim[]){c->in[0]->dims[0], pl_dim_of(samples)});
}

/* Turns logarithms of weights into running totals of the weights, and returns the last. */
static double accumulate_weights(double *totals, const double *logits, int64_t classes) {
    double peak = -INFINITY, total = 0;
    for (int64_t i = 0; i < classes; i++)
        peak = fmax(peak, logits[i]);
    for (int64_t i = 0; i < classes; i++)
        totals[i] = total += exp(logits[i] - peak);
    return total;
}

static int64_t first_above(const double *totals, int64_t classes, double level) {
    int64_t low = 0, high = classes - 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (totals[middle] > level)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static plait_status run_multinomial(pl_run *c) {
    int64_t rows = c->in[0]->dims[0], classes = c->in[0]->dims[1], samples = c->out[0]->dims[1];
    double *totals = pl_run_scratch(c, (size_t)classes, sizeof *totals);
    if (!totals) return pl_status(c->env);
    pl_random random = next_generator(c);
    int64_t *out = c->out[0]->data;
    for (int64_t row = 0; row < rows; row++) {
        double total =
            accumulate_weights(totals, (const double *)c->in[0]->data + row * classes, classes);
        if (isnan(total))
            return pl_run_fail(c, "row %lld holds NaN or infinity, or gives no class a chance",
                               (long long)row);
        for (int64_t i = 0; i < samples; i++)
            *out++ = first_above(totals, classes, total * pl_random_uniform(&random));
    }
    return PLAIT_OK;
}

/* Bernoulli and Dropout. They draw in float32 at least, or the chances would be too coarse. */

static pl_edge *emit_fractions_like(pl_builder *b, pl_edge *x, pl_attr seed) {
    return pl_emit(b, "RandomUniformLike", PL_EDGES(x), PL_ATTRS(seed));
}

static void expand_bernoulli(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *chance = pl_widen(b, x);
    pl_edge *hit =
        pl_emit2(b, "Less", emit_fractions_like(b, chance, pl_attr_of(node, "seed")), chance);
    out[0] = pl_emit(b, "Cast", PL_EDGES(hit),
                     PL_ATTRS(pl_int_attr("to", pl_attr_int(node, "dtype", x->type.dtype))));
}

/* Whether `edge` is absent, or the constant 0. */
static bool is_off(const pl_edge *edge) {
    const pl_tensor *fixed = pl_constant(edge);
    return !edge || (fixed && pl_tensor_count(fixed) == 1 && pl_tensor_float(fixed, 0) == 0);
}

/* The share of elements to drop, which is 0 outside training. */
static pl_edge *dropped_share(pl_builder *b, const pl_node *node, pl_edge *x) {
    pl_edge *ratio = pl_input(node, 1);
    ratio = ratio ? pl_cast_like(b, pl_as_scalar(b, ratio), x) : pl_scalar_like(b, x, 0.5);
    double fixed = pl_constant(ratio) ? pl_tensor_float(pl_constant(ratio), 0) : 0;
    if (!(fixed >= 0 && fixed < 1))
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "ratio is %g, but must be in [0, 1)", fixed);
    return pl_masked(b, pl_as_scalar(b, pl_input(node, 2)), ratio);
}

/* Before opset 12 it has no `training_mode`, and before opset 10 its mask is of the data's type. */
static void expand_dropout(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *data = pl_input(node, 0);
    if (is_off(pl_input(node, 2))) {
        plait_dtype mask_type = node->opset < 10 ? data->type.dtype : PLAIT_BOOL;
        out[0] = data;
        if (pl_output(node, 1)) out[1] = pl_expand_like(b, pl_emit_scalar(b, mask_type, 1), data);
        return;
    }
    pl_edge *x = pl_widen(b, data), *share = dropped_share(b, node, x);
    pl_attr seed = pl_attr_of(node, "seed");
    if (seed.kind == PL_ATTR_INT) seed = pl_float_attr("seed", (float)(seed.i % (1 << 24)));
    out[1] = pl_emit2(b, "GreaterOrEqual", emit_fractions_like(b, x, seed), share);
    pl_edge *kept = pl_masked(b, out[1], pl_div(b, x, pl_subtract_from(b, 1, share)));
    out[0] = pl_cast_like(b, kept, data);
}

/* A draw takes about as long as this much arithmetic does in a product. */
static pl_dim draw_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *y = &node->outputs[0]->type;
    return pl_dim_affine(algebra, pl_dim_product(algebra, y->dims, 0, y->rank), 128, 0);
}

#define DRAWS(kind) .variant = (kind), .prepare = prepare_stream, .run = run_draw
#define SHAPED .flags = PL_OP_RANDOM, .infer = infer_shaped, .axes = &pl_axes_lost
#define LIKE                                                                                       \
    .flags = PL_OP_RANDOM | PL_OP_READS_SHAPE | PL_OP_ZERO_GRADIENT | PL_OP_UNRANKED,              \
    .infer = infer_like, .axes = &pl_axes_kept
#define KEYED(rule)                                                                                \
    PL_FUSED_DOMAIN, .flags = PL_OP_ZERO_GRADIENT | PL_OP_UNRANKED, .infer = (rule),               \
                     .flops = draw_flops

const pl_op pl_math_random_ops[] = {
    {"RandomUniform", SHAPED, DRAWS(UNIFORM)},
    {"RandomNormal", SHAPED, DRAWS(NORMAL)},
    {"RandomUniformLike", LIKE, DRAWS(UNIFORM)},
    {"RandomNormalLike", LIKE, DRAWS(NORMAL)},
    {"Multinomial", .flags = PL_OP_RANDOM | PL_OP_ZERO_GRADIENT, .infer = infer_multinomial,
     .prepare = prepare_stream, .run = run_multinomial, .computes_in = PL_F64 | PL_I64,
     .axes = &pl_axes_per_sample},
    {"RandomUniform", KEYED(infer_shaped), DRAWS(UNIFORM)},
    {"RandomNormal", KEYED(infer_shaped), DRAWS(NORMAL)},
    {"RandomUniformLike", KEYED(infer_like), DRAWS(UNIFORM), .any_layout = PL_INPUT(0),
     .axes = &pl_axes_kept, PL_ON_DEVICE(.on_host = PL_INPUT(1), .suits = draws_floats)},
    {"RandomNormalLike", KEYED(infer_like), DRAWS(NORMAL), .any_layout = PL_INPUT(0),
     .axes = &pl_axes_kept},
    {"Multinomial", PL_FUSED_DOMAIN, .flags = PL_OP_ZERO_GRADIENT, .infer = infer_multinomial,
     .prepare = prepare_stream, .run = run_multinomial, .computes_in = PL_F64 | PL_I64},
    {"Bernoulli", .flags = PL_OP_RANDOM, .expand = expand_bernoulli, .axes = &pl_axes_kept},
    {"Dropout", .flags = PL_OP_RANDOM, .expand = expand_dropout, .axes = &pl_axes_kept,
     .settings = PL_INPUTS_FROM(1), .older = pl_older_dropout},
    {0},
};
