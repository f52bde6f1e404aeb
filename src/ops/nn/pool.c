/* Pools as written, for any rank and type. A global pool's window is the whole image. */
#include "ops/core/axes.h"
#include "ops/nn/gradients.h"
#include "ops/nn/reals.h"
#include "ops/older/forms.h"

#include <math.h>

typedef enum pool_kind { POOL_MAX, POOL_AVERAGE, POOL_LP } pool_kind;

/* A window's taps are listed once for this many planes. */
enum { PLANES_TOGETHER = 16 };

typedef struct pool {
    pool_kind kind;
    pl_window window;
    const pl_tensor *x, *y, *indices;
    bool counts_padding, column_major;
    double p;
    int64_t capacity;
    pl_tap *lists; /* `capacity` taps for each thread. */
} pool;

static double divisor_at(const pool *p, int64_t position, int64_t on_image) {
    if (!p->counts_padding) return (double)on_image;
    double taps = 1;
    for (int i = p->window.rank - 1; i >= 0; i--) {
        const pl_window_axis *axis = &p->window.axes[i];
        pl_tap_range range = pl_taps_within(axis, position % axis->positions, -axis->pad_begin,
                                            axis->size + axis->pad_end);
        taps *= (double)(range.end - range.first);
        position /= axis->positions;
    }
    return taps;
}

static int64_t to_column_major(const pl_window *window, int64_t offset) {
    int64_t result = 0;
    for (int i = window->rank - 1; i >= 0; i--) {
        result = result * window->axes[i].size + offset % window->axes[i].size;
        offset /= window->axes[i].size;
    }
    return result;
}

static double number_at(const pl_tensor *x, int64_t index) {
    /* The integers that MaxPool takes have 8 bits, so a double holds them. */
    return x->dtype == PLAIT_INT64 ? (double)((const int64_t *)x->data)[index]
                                   : pl_real_at(x, index);
}

/* The first of the greatest elements wins, and NaN is greatest. */
static void take_max(const pool *p, int64_t from, const pl_tap *taps, int64_t count, int64_t to) {
    double best = p->x->dtype == PLAIT_INT64 ? 0 : -INFINITY;
    int64_t place = -1;
    if (count > 0) best = number_at(p->x, from + (place = taps[0].in_image));
    for (int64_t i = 1; i < count && !isnan(best); i++) {
        double value = number_at(p->x, from + taps[i].in_image);
        /* Which one wins cannot be predicted, so there is no branch on it. */
        place += (taps[i].in_image - place) & -(int64_t) !(value <= best);
        best = isnan(value) ? value : value > best ? value : best;
    }
    if (p->y->dtype == PLAIT_INT64)
        ((int64_t *)p->y->data)[to] = (int64_t)best;
    else
        pl_real_set(p->y, to, best);
    if (!p->indices) return;
    if (place >= 0) place = from + (p->column_major ? to_column_major(&p->window, place) : place);
    ((int64_t *)p->indices->data)[to] = place;
}

static double sum_taps(const pool *p, int64_t from, const pl_tap *taps, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = pl_real_at(p->x, from + taps[i].in_image);
        sum += p->kind == POOL_AVERAGE ? value : p->p == 2 ? value * value : pow(fabs(value), p->p);
    }
    return sum;
}

static void pool_planes(void *user, int64_t begin, int64_t end, int worker) {
    const pool *p = user;
    pl_tap *taps = p->lists + worker * p->capacity;
    int64_t size = pl_plane_size(p->x), positions = pl_plane_size(p->y);
    for (; begin < end; begin += PLANES_TOGETHER)
        for (int64_t position = 0; position < positions; position++) {
            int64_t count = pl_window_list(&p->window, position, taps);
            double divisor = divisor_at(p, position, count);
            for (int64_t plane = begin; plane < pl_min(end, begin + PLANES_TOGETHER); plane++) {
                int64_t from = plane * size, to = plane * positions + position;
                if (p->kind == POOL_MAX)
                    take_max(p, from, taps, count, to);
                else if (p->kind == POOL_AVERAGE)
                    pl_real_set(p->y, to, sum_taps(p, from, taps, count) / divisor);
                else
                    pl_real_set(p->y, to, pow(sum_taps(p, from, taps, count), 1 / p->p));
            }
        }
}

/* The oldest opset gives the exponent as a float. */
static double exponent_of(const pl_node *node) {
    return (double)pl_attr_float(node, "p", (float)pl_attr_int(node, "p", 2));
}

static plait_status run_pool(pl_run *c) {
    const pl_tensor *x = c->in[0];
    pool p = {.kind = c->node->op->variant,
              .x = x,
              .y = c->out[0],
              .indices = c->out[1],
              .counts_padding = pl_attr_int(c->node, "count_include_pad", 0) != 0,
              .column_major = pl_attr_int(c->node, "storage_order", 0) != 0,
              .p = exponent_of(c->node)};
    if (pl_attr_find(c->node, "kernel_shape"))
        PL_TRY(pl_window_of(c, PL_FORWARD, x, NULL, &p.window));
    else
        p.window = (pl_window){1, {{pl_plane_size(x), 1, pl_plane_size(x), 1, 1}}};
    p.capacity = pl_window_capacity(&p.window);
    p.lists = pl_run_scratch(c, p.capacity, sizeof(pl_tap) * pl_threads_count(c->threads));
    if (!p.lists) return pl_status(c->env);
    pl_parallel(c->threads, x->dims[0] * x->dims[1],
                4.0 * (double)p.capacity * (double)pl_plane_size(p.y), pool_planes, &p);
    return PLAIT_OK;
}

static bool check_exponent(pl_infer *c) {
    return pl_infer_check(c, exponent_of(c->node) > 0, "p is %g, not positive",
                          exponent_of(c->node));
}

static void infer_pool(pl_infer *c) {
    if (!check_exponent(c)) return;
    pl_infer_pool(c);
    if (c->out[0].rank >= 0) pl_infer_set(c, 1, c->out[0].rank, c->out[0].dims);
    c->out[1].dtype = PLAIT_INT64;
}

static void infer_global_pool(pl_infer *c) {
    if (!check_exponent(c) || !pl_infer_rank(c, 0, 2, PLAIT_MAX_RANK)) return;
    pl_infer_set(c, 0, 2, c->in[0]->dims);
    for (int axis = 2; axis < c->in[0]->rank; axis++)
        pl_infer_append(c, 0, pl_dim_of(1));
}

static pl_edge *reduce_planes(pl_builder *b, const char *op, pl_edge *x) {
    int64_t axes[PLAIT_MAX_RANK];
    return pl_reduce(b, op, x, pl_spatial_axes(b, x, axes), true);
}

static void expand_global_average(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = reduce_planes(b, "ReduceMean", pl_input(node, 0));
}

static void expand_global_lp(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    double p = exponent_of(node);
    if (p == 2 && pl_rank_of(b, x) > 2) {
        out[0] = reduce_planes(b, "ReduceL2", x);
        return;
    }
    pl_edge *powers = pl_emit2(b, "Pow", pl_emit1(b, "Abs", x), pl_scalar_like(b, x, p));
    out[0] = pl_emit2(b, "Pow", reduce_planes(b, "ReduceSum", powers), pl_scalar_like(b, x, 1 / p));
}

/* Picks the first of the greatest, as a pool does; ReduceMax would share the gradient among ties.
 */
static void expand_global_max(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    int64_t axes[PLAIT_MAX_RANK];
    pl_ints spatial = pl_spatial_axes(b, x, axes);
    pl_attr second = pl_int_attr("axis", 1);
    pl_edge *rows = pl_emit(b, "Flatten", PL_EDGES(x), PL_ATTRS(pl_int_attr("axis", 2)));
    pl_edge *places = pl_emit(b, "ArgMax", PL_EDGES(rows), PL_ATTRS(second));
    pl_edge *greatest = pl_emit(b, "GatherElements", PL_EDGES(rows, places), PL_ATTRS(second));
    out[0] = pl_unsqueeze(b, pl_reshape(b, greatest, pl_sizes_of(b, x, 0, 2)), spatial);
}

#define POOL(kind)                                                                                 \
    .variant = (kind), .run = run_pool, .computes_in = PL_F32 | PL_F64 | PL_I64,                   \
    .axes = &pl_axes_spatial

const pl_op pl_nn_pool_ops[] = {
    {"MaxPool", POOL(POOL_MAX), .infer = infer_pool, .vjp = pl_vjp_max_pool,
     .older = pl_older_max_pool},
    {"AveragePool", POOL(POOL_AVERAGE), .infer = infer_pool, .vjp = pl_vjp_average_pool,
     .older = pl_older_pool},
    {"LpPool", .since = 2, POOL(POOL_LP), .infer = infer_pool, .vjp = pl_vjp_lp_pool,
     .older = pl_older_pool},
    {"GlobalMaxPool", POOL(POOL_MAX), .infer = infer_global_pool, .expand = expand_global_max},
    {"GlobalAveragePool", POOL(POOL_AVERAGE), .infer = infer_global_pool,
     .expand = expand_global_average},
    {"GlobalLpPool", POOL(POOL_LP), .infer = infer_global_pool, .expand = expand_global_lp},
    {0},
};
