/* Convolutions of 8-bit integers, as products of the image's patches and packed filters. They work
 * channels-last, which Int8Conv is already. */
#include "kernels/int8_winograd.h"
#include "ops/core/axes.h"
#include "ops/fused/image.h"
#include "ops/fused/quantized.h"
#include "ops/quant/filters.h"

#include <string.h>

static void infer_conv(pl_infer *c) {
    const pl_int8_operands *at = c->node->op->traits;
    pl_infer_convolution(c, PL_FORWARD, at->b,
                         at->integer_bias == PL_ABSENT_INPUT ? -1 : at->integer_bias);
    pl_infer_int8_types(c);
    if (pl_failed(c->env)) return;
    pl_infer_scalar(c, at->a_scale);
    pl_infer_scalar(c, at->a_zero);
    pl_infer_broadcasts_to(c, at->b_scale, 1, c->in[at->b]->dims);
    pl_infer_broadcasts_to(c, at->b_zero, 1, c->in[at->b]->dims);
}

static void infer_fused(pl_infer *c) {
    pl_infer_channels_last(c, infer_conv);
    if (pl_failed(c->env)) return;
    pl_infer_shape_is(c, PL_INT8_ADDEND, c->out[0].rank, c->out[0].dims);
    if (c->in[PL_INT8_ADDEND]) c->out[0].dtype = pl_stated_form(c->node, 2).dtype;
    if (c->in[PL_INT8_TABLE]) c->out[0].dtype = c->in[PL_INT8_TABLE]->dtype;
}

static pl_dim conv_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *w = &pl_input(node, PL_INT8_W)->type, *y = &node->outputs[0]->type;
    pl_dim products = pl_dim_mul(algebra, pl_dim_product(algebra, w->dims, 1, w->rank),
                                 pl_dim_product(algebra, y->dims, 0, y->rank));
    return pl_dim_affine(algebra, products, 2, 0);
}

/* Staging: a copy of the image in the form that the filters ask for. */

typedef struct staging {
    const pl_kernels *kernels;
    const pl_tensor *from;
    pl_tensor to;
    int64_t before; /* The pixels of padding ahead of each line. */
    uint8_t padding;
} staging;

static void copy_pixels(const staging *s, uint8_t *to, const uint8_t *from, int64_t count) {
    const int last = s->to.rank - 1;
    const int64_t channels = s->to.dims[last], *strides = &s->from->strides[last - 1];
    if (channels == 3 && strides[0] == 1)
        s->kernels->int8->join_planes(to, from, strides[1], count);
    else
        pl_tensor_copy(
            &(pl_tensor){PLAIT_UINT8, 2, to, NULL, {count, channels}, {channels, 1}},
            &(pl_tensor){
                PLAIT_UINT8, 2, (void *)from, NULL, {count, channels}, {strides[0], strides[1]}});
}

static void stage_lines(void *user, int64_t begin, int64_t end, int worker) {
    const staging *s = user;
    const int axis = s->to.rank - 2;
    const int64_t width = s->to.dims[axis], pixel = s->to.dims[axis + 1];
    const int64_t count = pl_min(s->from->dims[axis], width - s->before);
    for (int64_t line = begin; line < end; line++) {
        uint8_t *to = pl_element_at(&s->to, line * width * pixel);
        if (count < width) memset(to, s->padding, (size_t)(width * pixel));
        if (count <= 0) continue;
        to += s->before * pixel;
        copy_pixels(s, to, pl_element_at(s->from, pl_leading_offset(s->from, axis, line)), count);
        if (s->from->dtype != s->to.dtype) s->kernels->int8->flip(to, to, count * pixel);
    }
}

/* Sets `out_image` to the channels-last `x` or to its copy, and fits `window` to that. Bytes of
 * type `dtype` are wanted, in which `padding` is the zero point. */
static plait_status stage_image(pl_run *c, const pl_filters *f, const pl_tensor *x,
                                plait_dtype dtype, uint8_t padding, pl_window *window,
                                pl_tensor *out_image) {
    /* A tap may read this far past the last pixel that it stands for. */
    int64_t slack = f->is_depthwise ? 0 : f->layout.block - f->merged * f->pixel / f->matrices;
    int64_t step;
    *out_image = *x;
    if (pl_has_rows(x, &step) && x->dtype == dtype && f->merged == 1 && slack == 0) return PLAIT_OK;
    staging s = {c->kernels, x, .padding = padding};
    pl_window_axis *along = &window->axes[window->rank - 1];
    if (f->merged > 1) {
        s.before = along->pad_begin;
        *along = (pl_window_axis){(along->positions - 1) * along->stride + along->taps,
                                  along->positions, 1, along->stride, 1};
    }
    out_image->dims[x->rank - 2] = along->size;
    PL_TRY(pl_tensor_describe(c->env, dtype, x->rank, out_image->dims, &s.to));
    s.to.data = pl_run_scratch(c, pl_tensor_bytes(&s.to) + (size_t)slack, 1);
    if (!s.to.data) return pl_status(c->env);
    memset(pl_element_at(&s.to, pl_tensor_count(&s.to)), 0, (size_t)slack);
    pl_parallel(c->threads, pl_product(x->dims, 0, x->rank - 2),
                100 + (double)(along->size * f->pixel) / 8, stage_lines, &s);
    *out_image = s.to;
    return PLAIT_OK;
}

/* Products */

typedef struct products {
    const pl_run *run;
    const pl_filters *filters;
    pl_gemm gemm; /* By the first matrix. */
    pl_patches patches;
    pl_threads *threads; /* For each product. */
    size_t scratch_size; /* For each worker. */
} products;

static pl_int8_scaling scaling_from(const pl_run *c, int64_t column) {
    pl_int8_scaling scaling = pl_scaling_of(c, (pl_int8_part){0, column, column});
    if (c->in[PL_INT8_TABLE]) scaling.table = c->in[PL_INT8_TABLE]->data;
    if (!c->in[PL_INT8_ADDEND]) return scaling;
    scaling.addend = pl_element_at(c->in[PL_INT8_ADDEND], column);
    scaling.sum = (pl_int8_arithmetic){false, pl_stated_form(c->node, 0),
                                       pl_stated_form(c->node, 1), pl_stated_form(c->node, 2)};
    return scaling;
}

static void multiply_range(void *user, int64_t begin, int64_t end, int worker) {
    const products *p = user;
    const pl_filters *f = p->filters;
    for (int64_t i = begin; i < end; i++) {
        pl_gemm gemm = p->gemm;
        pl_patches patches = p->patches;
        int64_t column = i * gemm.n;
        pl_int8_scaling scaling = scaling_from(p->run, column);
        if (patches.image) gemm.a.data = patches.image += i * f->pixel / f->matrices;
        if (gemm.patches) gemm.patches = &patches;
        gemm.weights = f->packed[i];
        gemm.int8_scaling = &scaling;
        gemm.c = (char *)gemm.c + column * (int64_t)pl_dtype_size(scaling.y.dtype);
        gemm.scratch = (char *)gemm.scratch + worker * p->scratch_size;
        if (gemm.epilogue.bias) gemm.epilogue.bias += column;
        pl_epilogue_advance(&gemm.epilogue, 0, column);
        pl_gemm_run(p->run->kernels, p->threads, &gemm);
    }
}

/* Threads take whole matrices if there are enough, and otherwise share each. */
static plait_status multiply(pl_run *c, products *p) {
    int64_t count = p->filters->matrices;
    int workers = count >= pl_threads_count(c->threads) ? pl_threads_count(c->threads) : 1;
    p->threads = workers == 1 ? c->threads : NULL;
    p->scratch_size = pl_aligned(pl_gemm_scratch_size(c->kernels, p->threads, &p->gemm));
    p->gemm.scratch = pl_run_scratch(c, (size_t)workers, p->scratch_size);
    if (!p->gemm.scratch) return pl_status(c->env);
    double cycles = (double)p->gemm.m * (double)(p->gemm.k + 16) * (double)p->gemm.n /
                    p->filters->layout.kernel->speed;
    pl_parallel(workers == 1 ? NULL : c->threads, count, cycles, multiply_range, p);
    return PLAIT_OK;
}

/* Returns false if Winograd's method is not to be used. */
static bool try_winograd(pl_run *c, const products *p) {
    pl_gemm gemm = p->gemm;
    pl_int8_winograd plan;
    if (!p->filters->suits_winograd || !pl_int8_plan_winograd(c->kernels, c->threads, &gemm, &plan))
        return false;
    pl_int8_scaling scaling = scaling_from(c, 0);
    gemm.int8_scaling = &scaling;
    void *scratch = pl_run_scratch(c, (size_t)pl_threads_count(c->threads), plan.scratch_size);
    if (scratch) pl_int8_run_winograd(c->kernels, c->threads, &plan, scratch);
    return true;
}

/* Both images are channels-last, and `y` is contiguous. */
static plait_status convolve(pl_run *c, const pl_tensor *x, const pl_tensor *y,
                             const pl_epilogue *epilogue) {
    const pl_int8_operands *at = c->node->op->traits;
    const pl_filters *f = pl_filters_of(c);
    pl_tensor first = pl_channels_moved_first(x), image;
    pl_window window;
    if (!f || pl_window_of(c, PL_FORWARD, &first, c->in[at->b], &window)) return pl_status(c->env);
    plait_dtype dtype = f->is_depthwise ? x->dtype : PLAIT_UINT8;
    int64_t run = f->is_depthwise ? f->pixel : f->layout.block;
    uint8_t zero =
        (uint8_t)(pl_scaling_of(c, (pl_int8_part){0}).a.zero + (x->dtype != dtype) * 128);
    uint8_t *padding = pl_run_scratch(c, (size_t)run, 1);
    if (!padding || stage_image(c, f, x, dtype, zero, &window, &image)) return pl_status(c->env);
    products p = {
        c, f,
        .patches = {&window, image.data, image.strides, run, memset(padding, zero, (size_t)run)}};
    int64_t step;
    pl_has_rows(&image, &step);
    bool is_matrix = !f->is_depthwise && (run == 0 || pl_patches_are_pixels(&p.patches));
    p.gemm = (pl_gemm){pl_product(y->dims, 0, y->rank - 1),
                       f->layout.n,
                       f->layout.k,
                       .a = {image.data, step, 1},
                       .c = y->data,
                       .c_stride = y->dims[y->rank - 1],
                       .epilogue = *epilogue,
                       .dtype = dtype,
                       .patches = is_matrix ? NULL : &p.patches,
                       .weights = f->packed[0]};
    return try_winograd(c, &p) ? pl_status(c->env) : multiply(c, &p);
}

static plait_status run_standard(pl_run *c) {
    pl_tensor x = pl_channels_moved_last(c->in[0]), y = pl_channels_moved_last(c->out[0]), result;
    PL_TRY(pl_run_scratch_tensor(c, y.dtype, y.rank, y.dims, &result));
    PL_TRY(convolve(c, &x, &result, &(pl_epilogue){0}));
    pl_tensor_copy_on(c->threads, &y, &result);
    return PLAIT_OK;
}

static plait_status run_fused(pl_run *c) {
    pl_epilogue epilogue = pl_epilogue_from_attrs(c->node);
    PL_TRY(pl_bind_epilogue(c, PL_INT8_FLOAT_BIAS, &epilogue));
    pl_tensor x = *c->in[0];
    if (x.data == c->out[0]->data) { /* It is the addend too, which the result overwrites. */
        PL_TRY(pl_run_scratch_tensor(c, x.dtype, x.rank, c->in[0]->dims, &x));
        pl_tensor_copy_on(c->threads, &x, c->in[0]);
    }
    return convolve(c, &x, c->out[0], &epilogue);
}

enum { NONE = PL_ABSENT_INPUT };

/* The columns: a_scale, a_zero, b, b_scale, b_zero, integer_bias, float_bias, y_scale, y_zero. */
static const pl_int8_operands to_integers = {NONE, 2, 1, NONE, 3, NONE, NONE, NONE, NONE};
static const pl_int8_operands to_quantized = {1, 2, 3, 4, 5, 8, NONE, 6, 7};
static const pl_int8_operands to_any = {PL_INT8_X_SCALE,    PL_INT8_X_ZERO,  PL_INT8_W,
                                        PL_INT8_W_SCALE,    PL_INT8_W_ZERO,  PL_INT8_INTEGER_BIAS,
                                        PL_INT8_FLOAT_BIAS, PL_INT8_Y_SCALE, PL_INT8_Y_ZERO};

#define INT8_CONV                                                                                  \
    .prepare = pl_prepare_filters, .computes_in = PL_F32, .any_layout = PL_INPUT(0),               \
    .no_gradient = PL_ROUNDS

const pl_op pl_quant_conv_ops[] = {
    {"ConvInteger", INT8_CONV, .infer = infer_conv, .run = run_standard, .traits = &to_integers,
     .axes = &pl_axes_per_sample},
    {"QLinearConv", INT8_CONV, .infer = infer_conv, .run = run_standard, .traits = &to_quantized,
     .axes = &pl_axes_per_sample},
    {"Int8Conv", PL_FUSED_DOMAIN, .flags = PL_OP_CHANNELS_LAST, INT8_CONV, .infer = infer_fused,
     .run = run_fused, .traits = &to_any, .overwrites = PL_INPUT(PL_INT8_ADDEND),
     .with_epilogue =
         &(const pl_epilogue_form){PL_FUSED_DOMAIN ":Int8Conv", PL_INT8_FLOAT_BIAS, true},
     .flops = conv_flops},
    {0},
};
