/* CausalConvWithState: a depthwise convolution that carries its last inputs to the next run.
 *
 * It lies between products, and so between two Transposes. Its result has its channels last in
 * memory, as its input then has, so that neither of those moves anything. */
#include "kernels/linear_attention.h"
#include "ops/attention/floats.h"
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "ops/core/ranks.h"
#include "ops/quant/operands.h"

enum { X, WEIGHTS, BIAS, PAST };
enum { NONE, SILU, SWISH };

/* More channels in a strip make longer runs of memory; fewer keep its rows in the first cache. */
enum { STRIP_WIDTH = 512 };

static int activation_of(const pl_node *node) {
    return pl_attr_choice(node, "activation", (const char *const[]){"none", "silu", "swish", NULL});
}

/* What is wrong with the attributes, or NULL. */
static const char *attribute_fault(const pl_node *node) {
    if (activation_of(node) < 0) return "activation must be none, silu or swish";
    return pl_attr_int(node, "dilation", 1) < 1 ? "dilation must be positive" : NULL;
}

static void infer_causal_conv(pl_infer *c) {
    const char *fault = attribute_fault(c->node);
    if (!pl_infer_check(c, !fault, "%s", fault ? fault : "") || !pl_infer_rank(c, X, 3, 3) ||
        !pl_infer_rank(c, WEIGHTS, 3, 3))
        return;
    const pl_dim *x = c->in[X]->dims, *w = c->in[WEIGHTS]->dims;
    pl_dim channels = pl_infer_equal(c, x[1], w[0], "the channels of the input and the weights");
    pl_infer_shape_is(c, WEIGHTS, 3, (pl_dim[]){channels, pl_dim_of(1), w[2]});
    pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(1), w[2]), "the kernel is empty");
    pl_dim kept = pl_dim_mul(c->algebra, pl_dim_affine(c->algebra, w[2], 1, -1),
                             pl_dim_of(pl_attr_int(c->node, "dilation", 1)));
    pl_infer_shape_is(c, BIAS, 1, &channels);
    pl_infer_shape_is(c, PAST, 3, (pl_dim[]){x[0], channels, kept});
    pl_infer_set(c, 0, 3, (pl_dim[]){x[0], channels, x[2]});
    pl_infer_set(c, 1, 3, (pl_dim[]){x[0], channels, kept});
}

static pl_dim count_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *x = &pl_input(node, X)->type, *weights = &pl_input(node, WEIGHTS)->type;
    if (x->rank != 3 || weights->rank != 3) return pl_dim_of(0);
    return pl_dim_mul(algebra, pl_dim_product(algebra, x->dims, 0, 3),
                      pl_dim_affine(algebra, weights->dims[2], 2, 0));
}

/* Running. An item of work is a strip of one sample. */

typedef struct job {
    const pl_run *c;
    const pl_tensor *x; /* Dense, as [batch, length, channels]. */
    pl_causal_strip common;
    int64_t kept, strips;
} job;

static void convolve_strips(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_run *c = j->c;
    for (int64_t item = begin; item < end; item++) {
        pl_causal_strip s = j->common;
        int64_t sample = item / j->strips, channel = item % j->strips * s.width;
        int64_t in_tokens = sample * s.tokens * s.stride + channel;
        int64_t in_states = (sample * s.stride + channel) * j->kept;
        s.scratch += worker * (s.taps + j->kept) * s.width;
        s.width = pl_min(s.width, s.stride - channel);
        s.x = pl_floats_from(j->x, in_tokens);
        s.y = pl_floats_from(c->out[0], in_tokens);
        s.weights = pl_floats_from(c->in[WEIGHTS], channel * s.taps);
        s.bias = pl_floats_from(c->in[BIAS], channel);
        s.past = pl_floats_from(c->in[PAST], in_states);
        s.present = pl_floats_from(c->out[1], in_states);
        c->kernels->linear_attention->convolve(&s);
    }
}

static plait_status convolve(pl_run *c, const pl_tensor *x) {
    int64_t taps = c->in[WEIGHTS]->dims[2], dilation = pl_attr_int(c->node, "dilation", 1);
    int64_t channels = x->dims[2], width = pl_min(channels, STRIP_WIDTH);
    job j = {c,
             x,
             {x->dims[1], width, taps, dilation, channels, activation_of(c->node) != NONE},
             (taps - 1) * dilation,
             pl_ceil_div(channels, width)};
    j.common.scratch =
        pl_run_scratch(c, (size_t)taps + (size_t)j.kept,
                       (size_t)(pl_threads_count(c->threads) * width) * sizeof(float));
    PL_TRY(pl_run_allocate(c, 1, 3, (int64_t[]){x->dims[0], channels, j.kept}));
    PL_TRY(pl_run_allocate_channels_last(c));
    PL_TRY(pl_status(c->env));
    double cycles = (double)width * ((double)x->dims[1] + 3.0 * (double)taps);
    pl_parallel(c->threads, x->dims[0] * j.strips, cycles, convolve_strips, &j);
    return PLAIT_OK;
}

static plait_status run_causal_conv(pl_run *c) {
    pl_tensor moved = pl_channels_moved_last(c->in[X]), x;
    PL_TRY(pl_tensor_dense(c->env, c->workspace, &moved, PLAIT_FLOAT32, &x));
    plait_status status = convolve(c, &x);
    pl_tensor_release(&x);
    return status;
}

/* The expansion */

static void expand_causal_conv(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *weights = pl_input(node, 1), *past = pl_input(node, 3);
    const char *fault = attribute_fault(node);
    if (fault) pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s", fault);
    if (fault || !pl_settle_ranks(b, node, PL_RANKS({3, 3}, {3, 3}, {1, 1}, {3, 3}), out)) return;
    pl_dim channels =
        pl_dim_is_concrete(weights->type.dims[0]) ? weights->type.dims[0] : x->type.dims[1];
    if (!pl_dim_is_concrete(channels))
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "the number of channels must be fixed");
    int64_t dilation = pl_attr_int(node, "dilation", 1);

    pl_edge *kept = pl_mul(b, pl_shift(b, pl_size_of(b, weights, 2), -1), pl_emit_int(b, dilation));
    past = pl_emit2(b, "Expand", past ? past : pl_scalar_like(b, x, 0),
                    pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), kept), 0));
    pl_edge *whole = pl_concat(b, PL_EDGES(past, x), 2);
    /* Conv needs one window at least, which an empty input lacks: so one is added, and dropped. */
    pl_edge *y =
        pl_emit(b, "Conv", PL_EDGES(whole, weights, pl_input(node, 2)),
                PL_ATTRS(pl_int_attr("group", channels.n), pl_ints_attr("dilations", &dilation, 1),
                         pl_ints_attr("pads", (int64_t[]){0, 1}, 2)));
    y = pl_slice(b, y, 2, 0, -1);
    if (activation_of(node) != NONE) {
        if (y->type.dtype != PLAIT_FLOAT64) y = pl_cast(b, y, PLAIT_FLOAT32);
        y = pl_cast_like(b, pl_mul(b, y, pl_emit1(b, "Sigmoid", y)), x);
    }
    out[0] = y;
    if (pl_output(node, 1))
        out[1] = pl_slice_between(b, whole, 2, pl_size_of(b, x, 2), pl_size_of(b, whole, 2));
}

const pl_op pl_attention_causal_conv_ops[] = {
    {"CausalConvWithState", .flags = PL_OP_OWN_LAYOUT, .infer = infer_causal_conv,
     .run = run_causal_conv, .computes_in = PL_F32, .any_layout = PL_INPUT(X),
     .expand = expand_causal_conv, .flops = count_flops,
     .axes = PL_BATCH_FIRST(PL_INPUT(X) | PL_INPUT(PAST)),
     .weights = PL_INPUT(WEIGHTS) | PL_INPUT(BIAS)},
    {0},
};
