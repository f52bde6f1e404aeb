/* Gather, GatherElements and GatherND. They read their data where it lies, so that a table in a
 * file mapping is never copied. */
#include "ops/core/axes.h"
#include "ops/core/extremes.h"
#include "ops/older/forms.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/bounds.h"
#include "ops/tensor/index.h"

#include <stdatomic.h>

/* Gather */

static void infer_gather(pl_infer *c) {
    const pl_type *data = c->in[0], *indices = c->in[1];
    int along = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), data->rank);
    if (pl_failed(c->env)) return;
    pl_infer_indices(c, 1, data->dims[along]);
    pl_infer_set(c, 0, along, data->dims);
    for (int axis = 0; axis < indices->rank; axis++)
        pl_infer_append(c, 0, indices->dims[axis]);
    for (int axis = along + 1; axis < data->rank; axis++)
        pl_infer_append(c, 0, data->dims[axis]);
}

/* Picking from an axis along which the data is linear is arithmetic on the indices. */
static void extremes_of_gather(pl_infer *c) {
    pl_algebra *algebra = c->algebra;
    int along = pl_axis(pl_attr_int(c->node, "axis", 0), c->in[0]->rank), rank = c->in[1]->rank;
    pl_extremes data, picks;
    pl_extremes_move(c);
    if (c->out[0].extremes || !pl_extremes_may_be_known(pl_input(c->node, 1)) ||
        !pl_extremes_read(c, 0, &data) || !data.is_linear || !pl_extremes_read(c, 1, &picks) ||
        !picks.is_linear)
        return;
    if (pl_prove_lt(algebra, picks.greatest, pl_dim_of(0)))
        picks.first = pl_dim_add(algebra, picks.first, c->in[0]->dims[along]);
    else if (!pl_prove_le(algebra, pl_dim_of(0), picks.least))
        return;
    pl_dim step = data.steps[along];
    pl_extremes result = {.assumed = data.assumed || picks.assumed};
    result.first = pl_dim_add(algebra, data.first, pl_dim_mul(algebra, step, picks.first));
    for (int axis = 0; axis < c->out[0].rank; axis++)
        result.steps[axis] = axis < along ? data.steps[axis]
                             : axis < along + rank
                                 ? pl_dim_mul(algebra, step, picks.steps[axis - along])
                                 : data.steps[axis - rank + 1];
    pl_extremes_complete(algebra, &c->out[0], &result);
    pl_extremes_write(c, 0, &result);
}

static plait_status run_gather(pl_run *c) {
    const pl_tensor *data = c->in[0], *indices = c->in[1];
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), data->rank);
    int64_t count = pl_tensor_count(indices), size = data->dims[axis], single;
    int64_t *picks = count == 1 ? &single : pl_run_scratch(c, (size_t)count, sizeof(int64_t));
    if (!picks) return pl_status(c->env);
    size_t width = pl_dtype_size(indices->dtype);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = pl_load_index((char *)indices->data + (size_t)i * width, indices->dtype);
        if (!pl_index_fits(index, size)) return pl_fail_index(c->env, index, size);
        picks[i] = index < 0 ? index + size : index;
    }
    return pl_run_pick(c, c->out[0], data, axis, picks, count);
}

static void vjp_gather(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *data = c->in[0];
    if (!pl_type_is_ranked(&data->type)) {
        pl_vjp_moved(c);
        return;
    }
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), data->type.rank);
    pl_edge *indices = pl_reshape_to(b, c->in[1], PL_INTS(-1));
    pl_edge *grad =
        pl_reshape(b, c->out_grad[0], pl_shape_with(b, data, axis, pl_shape_of(b, indices)));
    c->in_grad[0] = pl_unpick(b, grad, indices, axis, pl_size_of(b, data, axis));
}

/* GatherElements */

static void infer_gather_elements(pl_infer *c) {
    pl_infer_element_indices(c);
    pl_infer_like(c, 0, 1);
}

typedef struct gather_job {
    pl_element_walk plan;
    size_t width;
    atomic_bool has_misfit;
} gather_job;

/* Stops and returns false at an index that is out of range. */
static inline __attribute__((always_inline)) bool gather_each(pl_indexed_axis axis,
                                                              char *const *data,
                                                              const int64_t *steps, int64_t length,
                                                              size_t width) {
    char *to = data[0];
    const char *index = data[1], *from = data[2];
    int64_t index_step = steps[1], from_step = steps[2], offset;
    _Pragma("GCC unroll 2") for (int from_end = 0; from_end < 2; from_end++) {
        for (; length > 0 && pl_element_offset(axis, index, from_end, &offset);
             length--, to += width, index += index_step, from += from_step)
            pl_move_element(to, from + offset, width);
    }
    return length == 0;
}

static bool try_row(pl_indexed_axis axis, char *const *data, const int64_t *steps, int64_t length,
                    size_t width) {
    if (steps[1] == 0 && steps[2] == (int64_t)width)
        return gather_each(axis, data, steps, 1, (size_t)length * width);
    pl_indexed_axis usual = {PLAIT_INT64, axis.size, axis.step};
    switch (axis.index_type == PLAIT_INT64 ? width : 0) { /* The usual types, as constants. */
    case 1: return gather_each(usual, data, steps, length, 1);
    case 2: return gather_each(usual, data, steps, length, 2);
    case 4: return gather_each(usual, data, steps, length, 4);
    case 8: return gather_each(usual, data, steps, length, 8);
    default: return gather_each(axis, data, steps, length, width);
    }
}

static void gather_row(void *user, char *const *data, const int64_t *steps, int64_t length) {
    gather_job *job = user;
    if (!try_row(job->plan.axis, data, steps, length, job->width)) job->has_misfit = true;
}

static void gather_range(void *user, int64_t begin, int64_t end, int worker) {
    gather_job *job = user;
    pl_strided_visit(&job->plan.walk, begin, end, gather_row, job);
}

static plait_status run_gather_elements(pl_run *c) {
    gather_job job = {.width = pl_dtype_size(c->in[0]->dtype)};
    pl_plan_element_walk(c, c->out[0], c->in[0], &job.plan);
    pl_parallel(c->threads, job.plan.walk.count, 3, gather_range, &job);
    return job.has_misfit ? pl_refuse_element_indices(c, job.plan.axis.size) : PLAIT_OK;
}

static void vjp_gather_elements(pl_vjp *c) {
    c->in_grad[0] = pl_scatter_add(c->b, pl_full_like(c->b, c->in[0], 0), c->in[1], c->out_grad[0],
                                   pl_attr_int(c->node, "axis", 0));
}

/* GatherND */

static void infer_gather_nd(pl_infer *c) {
    pl_infer_tuple_slices(c, pl_attr_int(c->node, "batch_dims", 0), &c->out[0]);
}

static plait_status run_gather_nd(pl_run *c) {
    pl_tensor data = *c->in[0];
    pl_tuple_rows found;
    PL_TRY(pl_find_tuple_rows(c, (int)pl_attr_int(c->node, "batch_dims", 0), &found));
    if (!pl_tensor_is_contiguous(&data)) {
        PL_TRY(pl_run_scratch_tensor(c, data.dtype, data.rank, c->in[0]->dims, &data));
        pl_run_copy(c, &data, c->in[0]);
    }
    pl_run_pick_rows(c, (pl_row_pick){c->out[0]->data, data.data, 1, 0, found.count,
                                      (size_t)found.row_length * pl_dtype_size(data.dtype),
                                      found.rows});
    return PLAIT_OK;
}

/* With the indexed axes merged into one, this is a Gather of the rows that the same tuples select
 * from a table of row numbers. */
static void vjp_gather_nd(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *data = c->in[0];
    const pl_type *tuples = &c->in[1]->type;
    if (!pl_type_is_ranked(&c->out[0]->type)) {
        pl_vjp_moved(c);
        return;
    }
    int64_t indexed = pl_attr_int(c->node, "batch_dims", 0) + tuples->dims[tuples->rank - 1].n;
    pl_edge *grid = pl_sizes_of(b, data, 0, indexed);
    pl_edge *numbers = pl_iota(b, pl_emit1(b, "Size", pl_zeros(b, c->in[1], grid)));
    pl_edge *rows = pl_emit(b, "GatherND", PL_EDGES(pl_reshape(b, numbers, grid), c->in[1]),
                            pl_attrs_of(c->node));
    rows = pl_reshape_to(b, rows, PL_INTS(-1));
    pl_edge *count = pl_shape_of(b, rows), *slice = pl_sizes_of(b, data, indexed, INT32_MAX);
    pl_edge *grad = pl_reshape(b, c->out_grad[0], pl_concat(b, PL_EDGES(count, slice), 0));
    c->in_grad[0] = pl_reshape_like(b, pl_unpick(b, grad, rows, 0, pl_shape_of(b, numbers)), data);
}

/* Tracks are the output's axes. */
static int track_gather(const pl_site *s) {
    int axis = pl_attr_axis(s->node, 0);
    if (s->is_output) return s->axis;
    if (s->index == 1) return axis < 0 ? PL_AXIS_LOST : axis + s->axis;
    if (s->axis == axis || pl_input_rank(s->node, 1) < 0) return PL_AXIS_LOST;
    return s->axis < axis ? s->axis : s->axis + pl_input_rank(s->node, 1) - 1;
}

static bool permute_gather(pl_permuted_node *p) {
    return pl_input_rank(p->node, 1) == 1 && pl_permute_axis_attr(p, 0);
}

const pl_op pl_tensor_gather_ops[] = {
    {"Gather", .infer = infer_gather, .contents = extremes_of_gather, .moves = PL_INPUT(0),
     .run = run_gather, .device = &pl_gather_on_device, .any_layout = PL_INPUT(0),
     .vjp = vjp_gather, .axes = PL_AXES(track_gather, PL_ALL_INPUTS, .permute = permute_gather)},
    {"GatherElements", .infer = infer_gather_elements, .moves = PL_INPUT(0),
     .run = run_gather_elements, .device = &pl_gather_elements_on_device,
     .any_layout = PL_ALL_INPUTS, .vjp = vjp_gather_elements,
     .axes = PL_AXES(pl_track_all_but_axis, PL_ALL_INPUTS)},
    {"GatherND", .infer = infer_gather_nd, .moves = PL_INPUT(0), .run = run_gather_nd,
     .device = &pl_gather_nd_on_device, .any_layout = PL_INPUT(0), .vjp = vjp_gather_nd,
     .axes = &pl_tuple_axes, .older = pl_older_gather_nd},
    {0},
};
