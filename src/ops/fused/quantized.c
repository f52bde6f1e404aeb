/* What stands between a DequantizeLinear and a QuantizeLinear, done on the 8-bit integers. */
#include "ops/fused/quantized.h"

#include "ops/core/axes.h"
#include "ops/fused/image.h"

#include <string.h>

pl_quantization pl_stated_form(const pl_node *node, int index) {
    return (pl_quantization){(plait_dtype)pl_attr_ints(node, "types").items[index],
                             pl_attr_floats(node, "scales").items[index],
                             (int32_t)pl_attr_ints(node, "zeros").items[index]};
}

/* Lookup(x, table): each byte of x, read as unsigned, picks one of the table's 256 elements. */

static void infer_lookup(pl_infer *c) {
    c->out[0].dtype = c->in[1]->dtype;
    pl_infer_same_shape(c);
}

static void look_up(void *user, int64_t begin, int64_t end, int worker) {
    const pl_run *c = user;
    pl_byte_rows row = {pl_element_at(c->out[0], begin), pl_element_at(c->in[0], begin),
                        end - begin, 1};
    c->kernels->int8->look_up(row, c->in[1]->data);
}

static plait_status run_lookup(pl_run *c) {
    pl_parallel(c->threads, pl_tensor_count(c->out[0]), 0.25, look_up, c);
    return PLAIT_OK;
}

/* QuantizedConcat(part, table, part, table...) joins the last axes of parts that a Lookup has yet
 * to go over. A table may be absent. */

static void infer_concat(pl_infer *c) {
    c->out[0].dtype = c->in[c->in[1] != NULL]->dtype;
    pl_infer_same_shape(c);
    int last = c->out[0].rank - 1;
    for (int i = 2; i < c->in_count && pl_infer_rank(c, i, last + 1, last + 1); i += 2) {
        for (int axis = 0; axis < last; axis++)
            pl_infer_equal(c, c->out[0].dims[axis], c->in[i]->dims[axis], "the parts' sizes");
        c->out[0].dims[last] = pl_dim_add(c->algebra, c->out[0].dims[last], c->in[i]->dims[last]);
    }
}

typedef struct joining {
    const pl_run *run;
    pl_byte_rows *parts; /* Each from its first row. */
    int64_t width;
} joining;

static void join_rows(void *user, int64_t begin, int64_t end, int worker) {
    enum { CACHED_BYTES = 8 << 10 };
    const joining *job = user;
    const pl_run *c = job->run;
    for (int64_t count; begin < end; begin += count) {
        count = pl_min(end - begin, 1 + CACHED_BYTES / job->width);
        for (int i = 0; i < c->in_count; i += 2) {
            pl_byte_rows rows = job->parts[i / 2];
            if (rows.width == 0) continue;
            rows.to += begin * rows.to_step;
            rows.from += begin * rows.from_step;
            rows.count = count;
            const pl_tensor *table = i + 1 < c->in_count ? c->in[i + 1] : NULL;
            c->kernels->int8->look_up(rows, table ? table->data : NULL);
        }
    }
}

static plait_status run_concat(pl_run *c) {
    const pl_tensor *y = c->out[0];
    joining job = {c, pl_run_scratch(c, (size_t)c->in_count, sizeof *job.parts),
                   y->dims[y->rank - 1]};
    if (!job.parts) return pl_status(c->env);
    for (int64_t i = 0, column = 0; i < c->in_count; i += 2) {
        pl_tensor part = *c->in[i];
        int64_t width = part.dims[part.rank - 1], step;
        while (!pl_has_rows(&part, &step))
            PL_TRY(pl_run_make_contiguous(c, &part));
        job.parts[i / 2] =
            (pl_byte_rows){pl_element_at(y, column), part.data, width, 0, job.width, step};
        column += width;
    }
    pl_parallel(c->threads, pl_tensor_count(y) / job.width, c->in_count + (double)job.width / 8,
                join_rows, &job);
    return PLAIT_OK;
}

/* QuantizedAdd(a, b) and QuantizedMul(a, b), which broadcast. */

enum { ADDS, MULTIPLIES }; /* The variants. */

static void infer_arithmetic(pl_infer *c) {
    pl_infer_elementwise(c);
    c->out[0].dtype = pl_stated_form(c->node, 2).dtype;
}

/* The result as rows of `width`, of which each `repeats` adjacent ones share a row of b. */
typedef struct combining {
    const pl_run *run;
    pl_tensor a, b; /* Of the result's shape. */
    pl_int8_arithmetic arithmetic;
    int64_t width, repeats;
} combining;

/* Returns false unless b has rows of some length. */
static bool find_rows(combining *job) {
    enum { SHORTEST_ROW = 8 };
    const pl_tensor *b = &job->b;
    int axis = b->rank - 1;
    for (job->width = 1; axis >= 0 && (b->dims[axis] == 1 || b->strides[axis] == job->width);
         axis--)
        job->width *= b->dims[axis];
    bool is_whole = axis < 0;
    for (job->repeats = 1; axis >= 0 && (b->dims[axis] == 1 || b->strides[axis] == 0); axis--)
        job->repeats *= b->dims[axis];
    return is_whole || job->width >= SHORTEST_ROW;
}

static void combine_range(void *user, int64_t begin, int64_t end, int worker) {
    const combining *job = user;
    for (int64_t rows, width; begin < end; begin += rows * width) {
        int64_t row = begin / job->width, column = begin % job->width;
        width = pl_min(job->width - column, end - begin);
        rows = width < job->width
                   ? 1
                   : pl_min(job->repeats - row % job->repeats, (end - begin) / width);
        job->run->kernels->int8->combine(
            pl_element_at(job->run->out[0], begin), pl_element_at(&job->a, begin),
            pl_tensor_at(&job->b, begin), rows, width, &job->arithmetic);
    }
}

static plait_status run_arithmetic(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int larger = pl_tensor_count(c->in[1]) > pl_tensor_count(c->in[0]);
    combining job = {c,
                     pl_tensor_broadcast(c->in[larger], y->rank, y->dims),
                     pl_tensor_broadcast(c->in[!larger], y->rank, y->dims),
                     {c->node->op->variant == MULTIPLIES, pl_stated_form(c->node, larger),
                      pl_stated_form(c->node, !larger), pl_stated_form(c->node, 2)}};
    PL_TRY(pl_run_make_contiguous(c, &job.a));
    while (!find_rows(&job))
        PL_TRY(pl_run_make_contiguous(c, &job.b));
    pl_parallel(c->threads, pl_tensor_count(y), 0.25, combine_range, &job);
    return PLAIT_OK;
}

/* QuantizedPool(x), channels-last, with a pool's attributes and a `reduction`. Without a
 * kernel_shape, its window is the whole image. */

static bool is_global(const pl_node *node) {
    return !pl_attr_find(node, "kernel_shape");
}

static void infer_pool(pl_infer *c) {
    if (!is_global(c->node)) {
        pl_infer_channels_last(c, pl_infer_pool);
    } else {
        pl_infer_same_shape(c);
        for (int axis = 1; axis < c->out[0].rank - 1; axis++)
            c->out[0].dims[axis] = pl_dim_of(1);
    }
    c->out[0].dtype = pl_stated_form(c->node, 1).dtype;
}

typedef struct pooling {
    const pl_run *run;
    pl_patches patches;
    pl_int8_pool pool;
    int64_t listed;         /* The windows that are listed at a time. */
    const uint8_t **tables; /* Room for those, for each thread. */
} pooling;

static void pool_windows(void *user, int64_t begin, int64_t end, int worker) {
    const pooling *p = user;
    const uint8_t **table = p->tables + worker * p->listed * p->pool.taps;
    pl_int8_pool pool = p->pool;
    pool.table = table;
    for (; begin < end; begin += pool.windows) {
        pool.windows = pl_min(p->listed, end - begin);
        pool.to = pl_element_at(p->run->out[0], begin * pool.pixel);
        pl_list_patches(&p->patches, begin, pool.windows, table, pool.taps);
        p->run->kernels->int8->pool(&pool);
    }
}

/* The channels that a thread takes of a whole image: a line of the cache. */
enum { BLOCK = 64 };

static void pool_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const pooling *p = user;
    pl_int8_pool pool = p->pool;
    for (int64_t blocks = pl_ceil_div(pool.pixel, BLOCK); begin < end; begin++) {
        const uint8_t *image = pl_element_at(p->run->in[0], begin / blocks * pool.run * pool.pixel);
        pool.table = &image;
        pool.channel = begin % blocks * BLOCK;
        pool.channel_end = pl_min(pool.channel + BLOCK, pool.pixel);
        pool.to = pl_element_at(p->run->out[0], begin / blocks * pool.pixel);
        p->run->kernels->int8->pool(&pool);
    }
}

static plait_status run_windows(pl_run *c, pooling p) {
    enum { LISTED_TAPS = 512 };
    const pl_tensor *y = c->out[0];
    pl_tensor first = pl_channels_moved_first(c->in[0]), x = *c->in[0];
    pl_tensor_set_contiguous(&x);
    pl_window window;
    uint8_t *padding = pl_run_scratch(c, (size_t)p.pool.pixel, 1);
    if (!padding || pl_window_of(c, PL_FORWARD, &first, NULL, &window)) return pl_status(c->env);
    /* A window may be longer than the image and its padding, and what lies beyond never counts. */
    for (pl_window_axis *a = window.axes; a < window.axes + window.rank; a++)
        a->taps = pl_min(a->taps, pl_ceil_div(a->pad_begin + a->size + a->pad_end, a->dilation));
    int least = x.dtype == PLAIT_INT8 ? -128 : 0;
    p.pool.padding = memset(padding, p.pool.reduction == PL_INT8_MAX ? least : p.pool.x.zero,
                            (size_t)p.pool.pixel);
    p.patches = (pl_patches){&window, x.data, x.strides, p.pool.pixel, padding};
    p.pool.taps = pl_patch_taps(&p.patches);
    p.listed = pl_ceil_div(LISTED_TAPS, p.pool.taps);
    p.tables = pl_run_scratch(c, (size_t)(p.listed * p.pool.taps),
                              (size_t)pl_threads_count(c->threads) * sizeof *p.tables);
    if (!p.tables) return pl_status(c->env);
    pl_parallel(c->threads, pl_product(y->dims, 0, y->rank - 1),
                (double)p.pool.taps * (4 + (double)p.pool.pixel / 16), pool_windows, &p);
    return PLAIT_OK;
}

static plait_status run_pool(pl_run *c) {
    const pl_tensor *x = c->in[0];
    int64_t channels = x->dims[x->rank - 1];
    pooling p = {c, .pool = {(enum pl_int8_reduction)pl_attr_int(c->node, "reduction", 0),
                             pl_stated_form(c->node, 0), pl_stated_form(c->node, 1), .windows = 1,
                             .taps = 1, .run = 1, .pixel = channels, .channel_end = channels}};
    if (!is_global(c->node)) return run_windows(c, p);
    p.pool.run = pl_product(x->dims, 1, x->rank - 1);
    pl_parallel(c->threads, x->dims[0] * pl_ceil_div(channels, BLOCK), 4 * (double)p.pool.run,
                pool_blocks, &p);
    return PLAIT_OK;
}

enum { EVEN_INPUTS = 0x55555555 };

#define ON_BYTES PL_FUSED_DOMAIN, .no_gradient = PL_ROUNDS
#define ARITHMETIC                                                                                 \
    ON_BYTES, .infer = infer_arithmetic, .run = run_arithmetic, .axes = &pl_axes_broadcast,        \
              .overwrites = PL_ALL_INPUTS

const pl_op pl_fused_quantized_ops[] = {
    {"Lookup", ON_BYTES, .infer = infer_lookup, .run = run_lookup, .overwrites = PL_INPUT(0),
     .axes = PL_AXES(pl_track_from_right, PL_INPUT(0), .permute = pl_permute_nothing)},
    {"QuantizedConcat", ON_BYTES, .infer = infer_concat, .run = run_concat,
     .any_layout = EVEN_INPUTS},
    {"QuantizedAdd", ARITHMETIC, .variant = ADDS},
    {"QuantizedMul", ARITHMETIC, .variant = MULTIPLIES},
    {"QuantizedPool", ON_BYTES, .flags = PL_OP_CHANNELS_LAST, .infer = infer_pool, .run = run_pool},
    {0},
};
