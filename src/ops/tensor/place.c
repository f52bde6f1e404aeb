/* OneHot, ReverseSequence and TensorScatter, which write each sample at a place of its own. */
#include "base/convert.h"
#include "ops/core/axes.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"

/* OneHot */

/* Before opset 11 a negative index was out of range. */
static void upgrade_one_hot(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *indices = pl_cast(b, pl_input(node, 0), PLAIT_INT64);
    pl_edge *negative = pl_emit2(b, "Less", indices, pl_emit_int(b, 0));
    indices = pl_where(b, negative, pl_emit_int(b, INT64_MAX / 2), indices);
    out[0] = pl_emit(b, "OneHot", PL_EDGES(indices, pl_input(node, 1), pl_input(node, 2)),
                     pl_attrs_of(node));
}

static void infer_one_hot(pl_infer *c) {
    const pl_type *indices = c->in[0];
    pl_dim two = pl_dim_of(2);
    int along = pl_infer_axis(c, pl_attr_int(c->node, "axis", -1), indices->rank + 1);
    c->out[0].dtype = c->in[2]->dtype;
    if (!pl_infer_scalar(c, 1) || !pl_infer_shape_is(c, 2, 1, &two)) return;
    pl_dim depth = pl_infer_size(c, 1, 0);
    if (!pl_require_le(c->algebra, pl_dim_of(0), depth))
        pl_infer_fail(c, "the depth %s is negative", pl_dim_label(depth).text);
    for (int axis = 0, next = 0; axis <= indices->rank; axis++)
        pl_infer_append(c, 0, axis == along ? depth : indices->dims[next++]);
}

static plait_status run_one_hot(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", -1), y->rank);
    int64_t count = pl_tensor_count(c->in[0]), depth = y->dims[axis];
    int64_t stride = pl_product(y->dims, axis + 1, y->rank);
    int64_t *indices = pl_run_scratch(c, (size_t)count, sizeof(int64_t));
    if (!indices) return pl_status(c->env);
    pl_convert(indices, PLAIT_INT64, c->in[0]->data, c->in[0]->dtype, count);
    size_t width = pl_dtype_size(y->dtype);
    const char *off = c->in[2]->data, *on = off + width;
    pl_run_fill(c, y, off);
    for (int64_t i = 0; i < count; i++) {
        if (!pl_index_fits(indices[i], depth)) continue;
        int64_t index = indices[i] < 0 ? indices[i] + depth : indices[i];
        int64_t at = (i / stride * depth + index) * stride + i % stride;
        pl_move_element((char *)y->data + (size_t)at * width, on, width);
    }
    return PLAIT_OK;
}

/* Each of the two values gets the sum over the places that hold it. */
static void vjp_one_hot(pl_vjp *c) {
    pl_builder *b = c->b;
    if (!c->wanted[2]) return;
    pl_edge *grad = c->out_grad[0];
    pl_edge *indices = pl_cast(b, c->in[0], PLAIT_INT64),
            *depth = pl_cast(b, c->in[1], PLAIT_INT64);
    pl_edge *which = pl_emit(b, "OneHot", PL_EDGES(indices, depth, pl_emit_ints(b, PL_INTS(0, 1))),
                             pl_attrs_of(c->node));
    c->in_grad[2] = pl_unpick(b, pl_reshape_to(b, grad, PL_INTS(-1)),
                              pl_reshape_to(b, which, PL_INTS(-1)), 0, pl_emit_ints(b, PL_INTS(2)));
}

/* ReverseSequence */

static void infer_reverse_sequence(pl_infer *c) {
    int64_t batch = pl_attr_int(c->node, "batch_axis", 1),
            time = pl_attr_int(c->node, "time_axis", 0);
    if (pl_infer_check(c, (batch == 0 && time == 1) || (batch == 1 && time == 0),
                       "one of batch_axis and time_axis must be 0, and the other 1") &&
        pl_infer_rank(c, 0, 2, PLAIT_MAX_RANK) &&
        pl_infer_shape_is(c, 1, 1, &c->in[0]->dims[batch]))
        pl_infer_like(c, 0, 0);
}

/* Copies positions [from_start, from_start + length) of `axis` to those from `to_start`. */
static void copy_span(pl_run *c, const pl_tensor *to, int64_t to_start, const pl_tensor *from,
                      int64_t from_start, int axis, int64_t length) {
    if (length == 0) return;
    pl_tensor target = pl_tensor_slice(to, axis, to_start, length);
    pl_tensor source = pl_tensor_slice(from, axis, from_start, length);
    pl_run_copy(c, &target, &source);
}

static plait_status run_reverse_sequence(pl_run *c) {
    int batch_axis = (int)pl_attr_int(c->node, "batch_axis", 1);
    const int64_t *lengths = c->in[1]->data;
    for (int64_t sample = 0; sample < c->in[1]->dims[0]; sample++) {
        pl_tensor to = pl_tensor_select(c->out[0], batch_axis, sample);
        pl_tensor from = pl_tensor_select(c->in[0], batch_axis, sample);
        int64_t length = lengths[sample], steps = from.dims[0];
        if (length < 0 || length > steps)
            return pl_run_fail(c, "the length %lld is not between 0 and %lld", (long long)length,
                               (long long)steps);
        pl_tensor backwards = pl_reversed(from, 0);
        copy_span(c, &to, 0, &backwards, steps - length, 0, length);
        copy_span(c, &to, length, &from, length, 0, steps - length);
    }
    return PLAIT_OK;
}

static void vjp_reverse_sequence(pl_vjp *c) {
    c->in_grad[0] =
        pl_emit(c->b, "ReverseSequence", PL_EDGES(c->out_grad[0], c->in[1]), pl_attrs_of(c->node));
}

/* TensorScatter */

enum { CACHE, UPDATE, STARTS };
enum { LINEAR, CIRCULAR };
static const char *const write_names[] = {"linear", "circular", NULL};

static void infer_tensor_scatter(pl_infer *c) {
    const pl_type *cache = c->in[CACHE], *update = c->in[UPDATE];
    int along = pl_infer_axis(c, pl_attr_int(c->node, "axis", -2), cache->rank);
    pl_infer_choice(c, "mode", write_names);
    if (!pl_infer_check(c, along > 0, "axis 0 is the batch, and cannot be the sequence") ||
        !pl_infer_rank(c, UPDATE, cache->rank, cache->rank) ||
        !pl_infer_shape_is(c, STARTS, 1, cache->dims))
        return;
    pl_infer_like(c, 0, CACHE);
    for (int axis = 0; axis < cache->rank; axis++)
        if (axis != along)
            pl_infer_equal(c, cache->dims[axis], update->dims[axis], "the cache and its update");
    pl_infer_check(c, pl_require_le(c->algebra, update->dims[along], cache->dims[along]),
                   "the update is longer than the cache");
}

static plait_status run_tensor_scatter(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", -2), y->rank);
    int64_t capacity = y->dims[axis], length = c->in[UPDATE]->dims[axis];
    bool circular = pl_attr_choice(c->node, "mode", write_names) == CIRCULAR;
    pl_run_copy(c, y, c->in[CACHE]);
    for (int64_t sample = 0; sample < y->dims[0]; sample++) {
        int64_t start = c->in[STARTS] ? pl_tensor_int(c->in[STARTS], sample) : 0;
        if (start < 0 || (!circular && start > capacity - length))
            return pl_run_fail(c, "%lld positions from %lld do not fit a cache of %lld",
                               (long long)length, (long long)start, (long long)capacity);
        pl_tensor to = pl_tensor_select(y, 0, sample),
                  from = pl_tensor_select(c->in[UPDATE], 0, sample);
        int64_t ahead = pl_min(length, capacity - start % capacity);
        copy_span(c, &to, start % capacity, &from, 0, axis - 1, ahead);
        copy_span(c, &to, 0, &from, ahead, axis - 1, length - ahead);
    }
    return PLAIT_OK;
}

static pl_continuation continue_tensor_scatter(const pl_node *node, int output) {
    return (pl_continuation){PL_CACHE_OVERWRITES, CACHE, (int)pl_attr_int(node, "axis", -2)};
}

static void expand_tensor_scatter(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *cache = pl_input(node, CACHE), *update = pl_input(node, UPDATE);
    int rank = pl_rank_of(b, cache), axis = pl_axis(pl_attr_int(node, "axis", -2), rank);
    pl_edge *places = pl_as_axis(b, pl_iota(b, pl_length_of(b, update, axis)), axis, rank);
    if (pl_input(node, STARTS))
        places = pl_add(b, places, pl_as_axis(b, pl_input(node, STARTS), 0, rank));
    places = pl_emit2(b, "Mod", places, pl_length_of(b, cache, axis));
    out[0] =
        pl_emit(b, "ScatterElements", PL_EDGES(cache, pl_expand_like(b, places, update), update),
                PL_ATTRS(pl_int_attr("axis", axis)));
}

static int track_one_hot(const pl_site *s) {
    if (!s->is_output) return s->axis;
    int64_t added = pl_attr_int(s->node, "axis", -1);
    if (added < 0) added += s->rank;
    return s->axis == added ? PL_AXIS_LOST : s->axis - (s->axis > added);
}

static int track_reverse_sequence(const pl_site *s) {
    int batch = pl_attr_int(s->node, "batch_axis", 1) != 0;
    if (!s->is_output && s->index == 1) return batch;
    return s->axis == !batch ? PL_AXIS_LOST : s->axis;
}

const pl_op pl_tensor_place_ops[] = {
    {"OneHot", .upgrade_before = 11, .upgrade = upgrade_one_hot, .infer = infer_one_hot,
     .run = run_one_hot, .device = &pl_one_hot_on_device, .vjp = vjp_one_hot,
     .axes = PL_AXES(track_one_hot, PL_INPUT(0)), .settings = PL_ALL_INPUTS},
    {"ReverseSequence", .infer = infer_reverse_sequence, .run = run_reverse_sequence,
     PL_ON_DEVICE(PL_INPUT(1)), .any_layout = PL_INPUT(0), .vjp = vjp_reverse_sequence,
     .axes = PL_AXES(track_reverse_sequence, PL_ALL_INPUTS)},
    {"TensorScatter", .expand = expand_tensor_scatter, .infer = infer_tensor_scatter,
     .run = run_tensor_scatter, PL_ON_DEVICE(PL_INPUT(STARTS)), .any_layout = PL_ALL_INPUTS,
     .overwrites = PL_INPUT(CACHE), .continues = continue_tensor_scatter,
     .axes = PL_BATCH_FIRST(PL_ALL_INPUTS)},
    {0},
};
