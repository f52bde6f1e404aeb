/* Normalisations with a scale and a bias for each channel: over the batch, over each plane, and
 * over groups of planes. */
#include "ops/nn/channel_norms.h"

#include "ops/core/axes.h"
#include "ops/nn/gradients.h"
#include "ops/nn/reals.h"
#include "ops/older/forms.h"

#include <inttypes.h>
#include <math.h>

/* The planes first, first + step, ... of a tensor, which are normalised together. */
typedef struct planes {
    int64_t first, step, count;
} planes;

typedef struct moments {
    double mean, variance;
} moments;

static float epsilon_of(const pl_node *node) {
    return pl_attr_float(node, "epsilon", 1e-5f);
}

/* A vector is a batch of samples with one channel. */
static int64_t channel_count(const pl_tensor *x) {
    return x->rank > 1 ? x->dims[1] : 1;
}

static moments measure(const pl_tensor *x, planes set) {
    int64_t size = pl_plane_size(x);
    double count = (double)size * (double)set.count, sum = 0, squares = 0;
    for (int64_t k = 0; k < set.count; k++)
        for (int64_t i = 0; i < size; i++)
            sum += pl_real_at(x, (set.first + k * set.step) * size + i);
    double mean = sum / count;
    for (int64_t k = 0; k < set.count; k++)
        for (int64_t i = 0; i < size; i++) {
            double deviation = pl_real_at(x, (set.first + k * set.step) * size + i) - mean;
            squares += deviation * deviation;
        }
    return (moments){mean, squares / count};
}

/* (x - mean) * factor + bias, for elements [begin, end). */
static void rescale(const pl_tensor *y, const pl_tensor *x, int64_t begin, int64_t end, double mean,
                    double factor, double bias) {
    typedef double pair
        __attribute__((vector_size(2 * sizeof(double)), aligned(sizeof(double)), may_alias));
    if (x->dtype == PLAIT_FLOAT64) {
        const double *from = x->data;
        for (double *to = y->data; begin + 2 <= end; begin += 2)
            *(pair *)(to + begin) = (*(const pair *)(from + begin) - mean) * factor + bias;
    }
    for (int64_t i = begin; i < end; i++)
        pl_real_set(y, i, (pl_real_at(x, i) - mean) * factor + bias);
}

static void normalise(const pl_run *c, planes set, moments m) {
    const pl_tensor *x = c->in[0];
    int64_t size = pl_plane_size(x);
    double spread = sqrt(m.variance + epsilon_of(c->node));
    for (int64_t k = 0; k < set.count; k++) {
        int64_t plane = set.first + k * set.step, channel = plane % channel_count(x);
        double factor = pl_real_at(c->in[1], channel) / spread,
               bias = pl_real_at(c->in[2], channel);
        rescale(c->out[0], x, plane * size, (plane + 1) * size, m.mean, factor, bias);
    }
}

/* A vector over the channels, as `x`'s type and shaped to broadcast against it. */
static pl_edge *along_channels(pl_builder *b, pl_edge *vector, pl_edge *x) {
    int64_t axes[PLAIT_MAX_RANK];
    int count = 0;
    for (int axis = 2; axis < pl_rank_of(b, x); axis++)
        axes[count++] = axis - 1;
    return pl_unsqueeze(b, pl_cast_like(b, vector, x), (pl_ints){axes, count});
}

/* Standardises `x` over `axes`, and gives its mean and variance too. */
static pl_edge *standardise(pl_builder *b, const pl_node *node, pl_edge *x, pl_ints axes,
                            pl_edge *out_moments[2]) {
    out_moments[0] = pl_reduce(b, "ReduceMean", x, axes, true);
    pl_edge *centred = pl_sub(b, x, out_moments[0]);
    out_moments[1] = pl_reduce(b, "ReduceMean", pl_mul(b, centred, centred), axes, true);
    return pl_div(b, centred, pl_emit1(b, "Sqrt", pl_shift(b, out_moments[1], epsilon_of(node))));
}

static pl_edge *scale_and_shift(pl_builder *b, const pl_node *node, pl_edge *x) {
    pl_edge *scaled = pl_mul(b, x, along_channels(b, pl_input(node, 1), x));
    return pl_cast_like(b, pl_add(b, scaled, along_channels(b, pl_input(node, 2), x)),
                        pl_input(node, 0));
}

/* BatchNormalization */

static bool is_training(const pl_node *node) {
    return pl_attr_int(node, "training_mode", 0) != 0;
}

static double momentum_of(const pl_node *node) {
    return pl_attr_float(node, "momentum", 0.9f);
}

/* Before opset 14, asking for statistics is what turns training on. Without `spatial`, each element
 * of a sample is a channel of its own. */
static void upgrade_batch_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *in[5], *results[3];
    bool training = false, spatial = pl_attr_int(node, "spatial", 1) != 0;
    for (int i = 1; i < node->output_count; i++)
        training |= node->outputs[i] != NULL;
    in[0] = spatial ? x : pl_emit1(b, "Flatten", x);
    for (int i = 1; i < 5; i++)
        in[i] = spatial ? pl_input(node, i) : pl_reshape_to(b, pl_input(node, i), PL_INTS(-1));
    pl_emit_node(b, "BatchNormalization", (pl_edges){in, 5},
                 PL_ATTRS(pl_attr_of(node, "epsilon"), pl_attr_of(node, "momentum"),
                          pl_int_attr("training_mode", training)),
                 training ? 3 : 1, results);
    out[0] = spatial ? results[0] : pl_reshape_like(b, results[0], x);
    pl_edge *saved[2] = {NULL, NULL};
    if (pl_output(node, 3) || pl_output(node, 4)) {
        int64_t axes[PLAIT_MAX_RANK];
        pl_ints over = pl_spatial_axes(b, in[0], axes);
        axes[over.count++] = 0;
        standardise(b, node, in[0], over, saved);
    }
    for (int i = 1; i < 5; i++)
        if (pl_output(node, i))
            out[i] = pl_reshape_like(b, i < 3 ? results[i] : saved[i - 3], pl_input(node, 3));
}

static void infer_batch_norm(pl_infer *c) {
    if (!pl_infer_rank(c, 0, 1, PLAIT_MAX_RANK)) return;
    pl_dim channels = c->in[0]->rank > 1 ? c->in[0]->dims[1] : pl_dim_of(1);
    for (int input = 1; input < 5; input++)
        pl_infer_shape_is(c, input, 1, &channels);
    pl_infer_check(c, is_training(c->node) || !(pl_output(c->node, 1) || pl_output(c->node, 2)),
                   "running statistics are given only in training mode");
    pl_infer_like(c, 0, 0);
    pl_infer_like(c, 1, 3);
    pl_infer_like(c, 2, 4);
}

static void normalise_channels(void *user, int64_t begin, int64_t end, int worker) {
    const pl_run *c = user;
    const pl_tensor *x = c->in[0];
    double kept = momentum_of(c->node);
    bool training = is_training(c->node);
    for (int64_t channel = begin; channel < end; channel++) {
        planes set = {channel, channel_count(x), x->dims[0]};
        moments running = {pl_real_at(c->in[3], channel), pl_real_at(c->in[4], channel)};
        moments m = training ? measure(x, set) : running;
        normalise(c, set, m);
        if (c->out[1]) pl_real_set(c->out[1], channel, running.mean * kept + m.mean * (1 - kept));
        if (c->out[2])
            pl_real_set(c->out[2], channel, running.variance * kept + m.variance * (1 - kept));
    }
}

static plait_status run_batch_norm(pl_run *c) {
    const pl_tensor *x = c->in[0];
    pl_parallel(c->threads, channel_count(x), 2.0 * (double)(x->dims[0] * pl_plane_size(x)),
                normalise_channels, c);
    return PLAIT_OK;
}

pl_edge *pl_running_statistic(pl_builder *b, const pl_node *node, int output, pl_edge *measured) {
    pl_edge *running = pl_input(node, 2 + output);
    pl_edge *now = pl_cast_like(b, pl_reshape_like(b, measured, running), running);
    pl_edge *kept = pl_scale(b, running, momentum_of(node));
    return pl_add(b, kept, pl_scale(b, now, 1 - momentum_of(node)));
}

static void expand_training(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0)), *measured[2];
    int64_t axes[PLAIT_MAX_RANK];
    pl_ints over = pl_spatial_axes(b, x, axes);
    axes[over.count++] = 0;
    out[0] = scale_and_shift(b, node, standardise(b, node, x, over, measured));
    for (int i = 1; i <= 2; i++)
        if (pl_output(node, i)) out[i] = pl_running_statistic(b, node, i, measured[i - 1]);
}

static void expand_batch_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (is_training(node)) {
        expand_training(b, node, out);
        return;
    }
    pl_edge *x = pl_widen(b, pl_input(node, 0)), *in[5];
    for (int i = 1; i < 5; i++)
        in[i] = pl_cast_like(b, pl_input(node, i), x);
    pl_edge *factor = pl_div(b, in[1], pl_emit1(b, "Sqrt", pl_shift(b, in[4], epsilon_of(node))));
    pl_edge *offset = pl_sub(b, in[2], pl_mul(b, in[3], factor));
    pl_edge *scaled = pl_mul(b, x, along_channels(b, factor, x));
    out[0] = pl_cast_like(b, pl_add(b, scaled, along_channels(b, offset, x)), pl_input(node, 0));
}

/* InstanceNormalization and GroupNormalization */

static void infer_group_norm(pl_infer *c) {
    if (!pl_infer_rank(c, 0, 2, PLAIT_MAX_RANK)) return;
    pl_dim channels = c->in[0]->dims[1];
    int64_t groups = pl_attr_int(c->node, "num_groups", 1);
    pl_infer_check(c, groups >= 1 && pl_require_divisible(c->algebra, channels, pl_dim_of(groups)),
                   "%s channels do not divide into %" PRId64 " groups", pl_dim_label(channels).text,
                   groups);
    pl_infer_shape_is(c, 1, 1, &channels);
    pl_infer_shape_is(c, 2, 1, &channels);
    pl_infer_like(c, 0, 0);
}

static int64_t planes_in_group(const pl_run *c) {
    int64_t channels = c->in[0]->dims[1];
    return channels / pl_attr_int(c->node, "num_groups", channels);
}

static void normalise_groups(void *user, int64_t begin, int64_t end, int worker) {
    const pl_run *c = user;
    int64_t count = planes_in_group(c);
    for (int64_t group = begin; group < end; group++) {
        planes set = {group * count, 1, count};
        normalise(c, set, measure(c->in[0], set));
    }
}

static plait_status run_group_norm(pl_run *c) {
    const pl_tensor *x = c->in[0];
    int64_t count = planes_in_group(c);
    pl_parallel(c->threads, x->dims[0] * x->dims[1] / count,
                8.0 * (double)(count * pl_plane_size(x)), normalise_groups, c);
    return PLAIT_OK;
}

/* Standardises all that follows the first two axes. That is a layer norm, whose gradient is one
 * operator. */
static pl_edge *standardise_planes(pl_builder *b, const pl_node *node, pl_edge *x) {
    pl_edge *measured[2];
    if (pl_rank_of(b, x) <= 2) return standardise(b, node, x, (pl_ints){0}, measured);
    return pl_emit(b, PL_FUSED_DOMAIN ":LayerNormalization", PL_EDGES(x, pl_scalar_like(b, x, 1)),
                   PL_ATTRS(pl_int_attr("axis", 2), pl_attr_of(node, "epsilon")));
}

static void expand_instance_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = scale_and_shift(b, node, standardise_planes(b, node, pl_widen(b, pl_input(node, 0))));
}

static void expand_group_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    int rank = pl_rank_of(b, x);
    pl_edge *groups = pl_emit_ints(b, PL_INTS(pl_attr_int(node, "num_groups", 1)));
    pl_edge *batch = pl_size_of(b, x, 0), *members = pl_div(b, pl_size_of(b, x, 1), groups);
    pl_edge *shape = pl_concat(b, PL_EDGES(batch, groups, members, pl_sizes_of(b, x, 2, rank)), 0);
    pl_edge *standard = standardise_planes(b, node, pl_reshape(b, x, shape));
    out[0] = scale_and_shift(b, node, pl_reshape_like(b, standard, x));
}

/* Opset 18 has a scale and a bias for each group. */
static void upgrade_group_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *in[3] = {pl_input(node, 0)};
    pl_edge *groups = pl_emit_ints(b, PL_INTS(pl_attr_int(node, "num_groups", 1)));
    pl_edge *members = pl_div(b, pl_size_of(b, in[0], 1), groups);
    pl_edge *shape = pl_concat(b, PL_EDGES(groups, members), 0);
    for (int i = 1; i < 3; i++) {
        pl_edge *column = pl_unsqueeze(b, pl_input(node, i), PL_INTS(1));
        in[i] = pl_reshape_to(b, pl_emit2(b, "Expand", column, shape), PL_INTS(-1));
    }
    out[0] = pl_emit(b, "GroupNormalization", (pl_edges){in, 3}, pl_attrs_of(node));
}

int64_t pl_groups_of_norm(const pl_node *node) {
    if (pl_node_is(node, "BatchNormalization")) return is_training(node) ? PL_OVER_BATCH : -1;
    return pl_attr_int(node, "num_groups", pl_input(node, 0)->type.dims[1].n);
}

/* In training the statistics span the batch. Before opset 14, further outputs asked for that. */
static int track_batch_norm(const pl_site *s) {
    if (s->index > 0 || s->axis == 1) return PL_AXIS_LOST;
    if (pl_attr_int(s->node, "training_mode", 0)) return PL_AXIS_MIXED;
    for (int i = 1; i < s->node->output_count; i++)
        if (s->node->outputs[i]) return PL_AXIS_MIXED;
    return s->axis == 0 || pl_attr_int(s->node, "spatial", 1) ? s->axis : PL_AXIS_LOST;
}

#define NORM                                                                                       \
    .computes_in = PL_F32 | PL_F64, .overwrites = PL_INPUT(0), .flags = PL_OP_NORMALISES,          \
    .weights = PL_INPUT(1) | PL_INPUT(2), .vjp = pl_vjp_channel_norm

const pl_op pl_nn_channel_norms_ops[] = {
    {"BatchNormalization", .since = 6, .upgrade_before = 14, .upgrade = upgrade_batch_norm,
     .expand = expand_batch_norm, .infer = infer_batch_norm, .run = run_batch_norm, NORM,
     .axes = PL_AXES(track_batch_norm, PL_INPUT(0)), .settings = PL_INPUTS_FROM(3),
     .older = pl_older_batch_norm},
    {"InstanceNormalization", .since = 6, .expand = expand_instance_norm, .infer = infer_group_norm,
     .run = run_group_norm, NORM, .axes = &pl_axes_spatial},
    {"GroupNormalization", .upgrade_before = 21, .upgrade = upgrade_group_norm,
     .expand = expand_group_norm, .infer = infer_group_norm, .run = run_group_norm, NORM,
     .axes = &pl_axes_per_sample},
    {0},
};
