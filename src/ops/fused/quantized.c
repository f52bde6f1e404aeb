/* What stands between a DequantizeLinear and a QuantizeLinear, done on the 8-bit integers. Images
 * keep their channels last in memory, as QLinearConv leaves them. */
#include "ops/nn/window.h"
#include "ops/quant/operands.h"

#include <string.h>

/* Allocates the output in the layout of input 0, and gives the first `count` inputs in that too. */
static plait_status align_layouts(pl_run *c, int count, pl_tensor *out_inputs) {
    const pl_tensor *x = c->in[0];
    pl_tensor moved = pl_channels_moved_last(x);
    if (x->rank > 2 && pl_tensor_is_contiguous(&moved)) {
        for (int i = 0; i < count; i++)
            PL_TRY(pl_run_channels_last(c, c->in[i], false, &out_inputs[i]));
        return pl_run_allocate_channels_last(c);
    }
    for (int i = 0; i < count; i++) {
        out_inputs[i] = *c->in[i];
        if (pl_tensor_is_contiguous(c->in[i])) continue;
        PL_TRY(pl_run_scratch_tensor(c, c->in[i]->dtype, x->rank, x->dims, &out_inputs[i]));
        pl_tensor_copy(&out_inputs[i], c->in[i]);
    }
    return pl_run_allocate(c, 0, x->rank, x->dims);
}

typedef struct bytewise {
    const pl_run *run;
    pl_tensor in[2];
    pl_quantization forms[3];
} bytewise;

/* Lookup(x, table): each byte of x, read as unsigned, picks one of the table's 256 elements. */

static void infer_lookup(pl_infer *c) {
    c->out[0].dtype = c->in[1]->dtype;
    pl_infer_same_shape(c);
}

static void look_up(void *user, int64_t begin, int64_t end, int worker) {
    const bytewise *job = user;
    const uint8_t *from = job->in[0].data, *table = job->run->in[1]->data;
    uint8_t *to = job->run->out[0]->data;
    for (int64_t i = begin; i < end; i++)
        to[i] = table[from[i]];
}

static plait_status run_lookup(pl_run *c) {
    bytewise job = {c};
    PL_TRY(align_layouts(c, 1, job.in));
    pl_parallel(c->threads, pl_tensor_count(c->out[0]), 1, look_up, &job);
    return PLAIT_OK;
}

/* QuantizedAdd(a, b), of one shape. `scales` and `zeros` list those of a, b and the result. */

static void infer_add(pl_infer *c) {
    c->out[0].dtype = (plait_dtype)pl_attr_int(c->node, "to", PLAIT_UINT8);
    pl_infer_shape_is(c, 1, c->in[0]->rank, c->in[0]->dims);
    pl_infer_same_shape(c);
}

static void add_range(void *user, int64_t begin, int64_t end, int worker) {
    const bytewise *job = user;
    job->run->kernels->int8->add(pl_element_at(job->run->out[0], begin),
                                 pl_element_at(&job->in[0], begin),
                                 pl_element_at(&job->in[1], begin), end - begin, job->forms);
}

static plait_status run_add(pl_run *c) {
    bytewise job = {c};
    for (int i = 0; i < 3; i++)
        job.forms[i] = (pl_quantization){(i < 2 ? c->in[i] : c->out[0])->dtype,
                                         pl_attr_floats(c->node, "scales").items[i],
                                         (int32_t)pl_attr_ints(c->node, "zeros").items[i]};
    PL_TRY(align_layouts(c, 2, job.in));
    pl_parallel(c->threads, pl_tensor_count(c->out[0]), 0.25, add_range, &job);
    return PLAIT_OK;
}

/* QuantizedMaxPool(x), with MaxPool's attributes. */

typedef struct pooling {
    const pl_run *run;
    pl_window window;
    pl_tensor image;
    int64_t channels, positions,
        capacity; /* The positions of one image, and the taps of a window. */
    pl_tap *taps; /* Room for each thread. */
} pooling;

static void pool_range(void *user, int64_t begin, int64_t end, int worker) {
    const pooling *p = user;
    pl_tap *taps = p->taps + worker * p->capacity;
    for (int64_t i = begin; i < end; i++) {
        void *most = memset(pl_element_at(p->run->out[0], i * p->channels),
                            p->image.dtype == PLAIT_INT8 ? 0x80 : 0, (size_t)p->channels);
        int64_t first = i / p->positions * p->image.strides[0];
        for (int64_t t = 0, count = pl_window_list(&p->window, i % p->positions, taps); t < count;
             t++)
            p->run->kernels->int8->maximize(
                most, pl_element_at(&p->image, first + taps[t].in_image * p->channels), p->channels,
                p->image.dtype);
    }
}

static plait_status run_max_pool(pl_run *c) {
    const pl_tensor *y = c->out[0];
    pooling p = {c, .channels = y->dims[1], .positions = pl_product(y->dims, 2, y->rank)};
    PL_TRY(pl_window_of(c, PL_FORWARD, c->in[0], NULL, &p.window));
    p.capacity = pl_window_capacity(&p.window);
    p.taps = pl_run_scratch(c, (size_t)p.capacity,
                            (size_t)pl_threads_count(c->threads) * sizeof(pl_tap));
    if (!p.taps || pl_run_channels_last(c, c->in[0], false, &p.image) ||
        pl_run_allocate_channels_last(c))
        return pl_status(c->env);
    pl_parallel(c->threads, y->dims[0] * p.positions,
                (double)p.capacity * (10 + (double)p.channels / 32), pool_range, &p);
    return PLAIT_OK;
}

#define ON_BYTES PL_FUSED_DOMAIN, .flags = PL_OP_OWN_LAYOUT, .no_gradient = PL_ROUNDS

const pl_op pl_fused_quantized_ops[] = {
    {"Lookup", ON_BYTES, .infer = infer_lookup, .run = run_lookup, .any_layout = PL_INPUT(0)},
    {"QuantizedAdd", ON_BYTES, .infer = infer_add, .run = run_add, .any_layout = PL_ALL_INPUTS},
    {"QuantizedMaxPool", ON_BYTES, .infer = pl_infer_pool, .run = run_max_pool,
     .any_layout = PL_INPUT(0)},
    {0},
};
