#include "ops/quant/filters.h"

#include "base/memory.h"
#include "kernels/int8_winograd.h"
#include "ops/nn/window.h"

#include <string.h>

/* With fewer channels, a tap is too short to repay finding it. */
enum { FEW_CHANNELS = 32 };

/* What decides the filters. `zero` may be NULL. */
typedef struct source {
    const pl_kernels *kernels;
    const pl_tensor *w, *zero;
    int64_t groups;
    bool may_merge; /* Along the last axis, the windows cover every pixel. */
} source;

static source source_of(const pl_kernels *kernels, const pl_node *node, const pl_tensor *w,
                        const pl_tensor *zero) {
    return (source){kernels, w, zero, pl_attr_int(node, "group", 1),
                    pl_window_attr(node, "dilations", w->rank - 3, 1) == 1 &&
                        pl_window_attr(node, "strides", w->rank - 3, 1) <= w->dims[w->rank - 1]};
}

/* Planning */

static int64_t groups_to_join(const source *s) {
    int64_t columns = s->w->dims[0] / s->groups, lanes = s->kernels->lanes, joined = 1;
    for (int64_t more = 2; joined * columns < lanes && more * columns <= 4 * lanes; more++)
        if (s->groups % more == 0) joined = more;
    return joined;
}

static pl_filters plan(const source *s) {
    const pl_tensor *w = s->w;
    int64_t along = w->dims[w->rank - 1], lines = pl_product(w->dims, 2, w->rank - 1);
    int64_t channels = w->dims[1], depth = pl_round_up(lines, 4) * along;
    if (s->groups > 1 && w->dims[0] == s->groups && channels == 1 && depth <= PL_DEPTHWISE_ROWS)
        return (pl_filters){{pl_int8_depthwise_kernel(s->kernels), depth, s->groups},
                            true,
                            .matrices = 1,
                            .joined = 1,
                            .pixel = s->groups,
                            .merged = 1};
    const pl_gemm_kernel *kernel = pl_gemm_kernel_for(s->kernels, PLAIT_UINT8, PLAIT_INT8);
    pl_filters f = {.joined = groups_to_join(s), .pixel = s->groups * channels, .merged = 1};
    f.matrices = s->groups / f.joined;

    if (f.matrices == 1 && s->may_merge && f.pixel < FEW_CHANNELS) f.merged = along;
    int64_t run = pl_round_up(f.merged * f.pixel / f.matrices, kernel->depth_step);
    f.suits_winograd = f.matrices == 1 && f.merged == 1 && lines == 3 && along == 3;
    f.layout =
        (pl_packed_layout){kernel, lines * along / f.merged * run, w->dims[0] / f.matrices, run};
    return f;
}

/* The filters are laid out in one block: the header, and then the matrices. */
static size_t header_size(const pl_filters *f) {
    return pl_aligned(sizeof *f + (size_t)f->matrices * sizeof(const pl_packed *));
}

static size_t filters_size(const pl_filters *f) {
    return header_size(f) + (size_t)f->matrices * pl_aligned(pl_packed_size(&f->layout));
}

/* Packing */

/* The row of the first channel of a tap. */
static int64_t row_of(const pl_filters *f, int64_t line, int64_t tap, int64_t along) {
    if (f->is_depthwise) return pl_depthwise_row(line, tap, along);
    return f->merged > 1 ? line * f->layout.block + tap * f->pixel
                         : (line * along + tap) * f->layout.block;
}

static void copy_channels(uint8_t *to, const uint8_t *from, int64_t step, int64_t count) {
    if (step == 1) memcpy(to, from, (size_t)count);
    for (int64_t i = 0; step != 1 && i < count; i++)
        to[i] = from[i * step];
}

static int64_t zero_of(const source *s, int64_t filter) {
    return s->zero ? pl_tensor_int(s->zero, filter % pl_tensor_count(s->zero)) : 0;
}

/* Writes one filter of the contiguous weights as a column of its matrix. */
static void spread_filter(const source *s, const pl_filters *f, int64_t filter, uint8_t *to) {
    const pl_tensor *w = s->w;
    int64_t channels = w->dims[1], along = w->dims[w->rank - 1];
    int64_t lines = pl_product(w->dims, 2, w->rank - 1), taps = lines * along;
    if (f->layout.k > taps * channels) memset(to, (int)zero_of(s, filter), (size_t)f->layout.k);
    to += filter / (w->dims[0] / s->groups) % f->joined * channels;
    const uint8_t *from = (const uint8_t *)w->data + filter * channels * taps;
    for (int64_t line = 0; line < lines; line++)
        for (int64_t tap = 0; tap < along; tap++)
            copy_channels(to + row_of(f, line, tap, along), from++, taps, channels);
}

static bool suits_winograd(const source *s, int64_t filter, const uint8_t *column, int64_t depth) {
    enum {
        GROUP = 36
    }; /* A fixed count, which compilers vectorise readily. It divides the depth. */
    const uint8_t flip = s->w->dtype == PLAIT_UINT8 ? 0x80 : 0;
    int64_t positive = 0, negative = 0;
    for (; depth > 0; depth -= GROUP, column += GROUP) {
        int16_t sum = 0, above = 0;
        for (int i = 0; i < GROUP; i++) {
            int16_t weight = (int8_t)(column[i] ^ flip);
            sum = (int16_t)(sum + weight);
            above = (int16_t)(above + (weight > 0 ? weight : 0));
        }
        positive += above;
        negative += above - sum;
    }
    return zero_of(s, filter) == flip && pl_max(positive, negative) <= PL_WINOGRAD_WEIGHT_LIMIT;
}

/* `columns` is room for the elements of one matrix. */
static const pl_filters *pack(const source *s, const pl_filters *planned, pl_threads *threads,
                              uint8_t *columns, void *room) {
    pl_filters *f = room;
    *f = *planned;
    int64_t k = f->layout.k, n = f->layout.n;
    char *next = (char *)room + header_size(f);
    for (int64_t i = 0; i < f->matrices; i++, next += pl_aligned(pl_packed_size(&f->layout))) {
        for (int64_t j = 0; k > 0 && j < n; j++) {
            spread_filter(s, f, i * n + j, columns + j * k);
            if (f->suits_winograd) f->suits_winograd = suits_winograd(s, j, columns + j * k, k);
        }
        f->packed[i] =
            pl_pack_int8(&f->layout, threads, (pl_matrix){columns, 1, k}, s->w->dtype, next);
    }
    return f;
}

static const void *pack_constant(pl_prepare *c, const pl_packing *packing) {
    pl_tensor w;
    if (pl_tensor_dense(c->env, NULL, packing->weights[0], packing->weights[0]->dtype, &w))
        return NULL;
    source s = source_of(c->kernels, c->node, &w, packing->weights[1]);
    pl_filters f = plan(&s);
    uint8_t *columns = pl_alloc(c->env, (size_t)f.layout.n, (size_t)f.layout.k);
    void *room = columns ? pl_prepare_room(c, filters_size(&f)) : NULL;
    const pl_filters *packed = room ? pack(&s, &f, c->threads, columns, room) : NULL;
    pl_free(columns);
    pl_tensor_release(&w);
    return packed;
}

plait_status pl_prepare_filters(pl_prepare *c) {
    const pl_int8_operands *at = c->node->op->traits;
    const pl_edge *zero = pl_input(c->node, at->b_zero);
    const pl_tensor *w = pl_constant(pl_input(c->node, at->b));
    if (!w || w->rank < 3 || !pl_is_8_bit(w->dtype) || pl_tensor_count(w) == 0 ||
        (zero && (!pl_constant(zero) || pl_tensor_count(pl_constant(zero)) == 0)))
        return PLAIT_OK;
    source s = source_of(c->kernels, c->node, w, pl_constant(zero));
    if (s.groups < 1 || w->dims[0] % s.groups != 0) return PLAIT_OK;
    c->state = pl_prepare_packed(
        c, &(pl_packing){"int8 convolution", {w, s.zero}, {s.groups, s.may_merge}, pack_constant});
    c->consumed = PL_INPUT(at->b);
    return pl_status(c->env);
}

const pl_filters *pl_filters_of(pl_run *c) {
    if (c->state) return c->state;
    const pl_int8_operands *at = c->node->op->traits;
    source s = source_of(c->kernels, c->node, c->in[at->b], c->in[at->b_zero]);
    pl_filters f = plan(&s);
    uint8_t *columns = pl_run_scratch(c, (size_t)f.layout.n, (size_t)f.layout.k);
    void *room = pl_run_scratch(c, filters_size(&f), 1);
    return columns && room ? pack(&s, &f, c->threads, columns, room) : NULL;
}
