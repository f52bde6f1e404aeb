#include "ops/tensor/index.h"

#include "ops/core/axes.h"
#include "ops/tensor/bounds.h"

void pl_infer_element_indices(pl_infer *c) {
    const pl_type *data = c->in[0], *indices = c->in[1];
    int along = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), data->rank);
    if (!pl_infer_rank(c, 1, data->rank, data->rank)) return;
    for (int axis = 0; axis < data->rank; axis++)
        if (axis != along && !pl_require_le(c->algebra, indices->dims[axis], data->dims[axis]))
            pl_infer_fail(c, "axis %d is longer in the indices than in the data", axis);
    pl_infer_indices(c, 1, data->dims[along]);
}

typedef struct index_check {
    pl_run *c;
    int64_t size;
} index_check;

static void check_row(void *user, char *const *data, const int64_t *steps, int64_t length) {
    const index_check *check = user;
    plait_dtype dtype = check->c->in[1]->dtype;
    for (int64_t i = 0; i < length; i++) {
        int64_t index = pl_load_index(data[0] + i * steps[0], dtype);
        if (pl_index_fits(index, check->size)) continue;
        if (!pl_failed(check->c->env)) pl_fail_index(check->c->env, index, check->size);
        return;
    }
}

plait_status pl_refuse_element_indices(pl_run *c, int64_t size) {
    pl_strided_iter walk;
    pl_strided_init(&walk, &c->in[1], 1);
    pl_strided_visit(&walk, 0, walk.count, check_row, &(index_check){c, size});
    return pl_status(c->env);
}

void pl_plan_element_walk(const pl_run *c, const pl_tensor *values, const pl_tensor *data,
                          pl_element_walk *out_walk) {
    const pl_tensor *indices = c->in[1];
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), data->rank);
    pl_tensor origins = *data;
    memcpy(origins.dims, indices->dims, sizeof origins.dims);
    origins.strides[axis] = 0;
    pl_strided_init(&out_walk->walk, (const pl_tensor *[]){values, indices, &origins}, 3);
    out_walk->axis = (pl_indexed_axis){indices->dtype, data->dims[axis],
                                       data->strides[axis] * (int64_t)pl_dtype_size(data->dtype)};
}

bool pl_infer_tuple_slices(pl_infer *c, int64_t batch_axes, pl_type *out_type) {
    const pl_type *data = c->in[0], *indices = c->in[1];
    if (!pl_infer_rank(c, 1, 1, PLAIT_MAX_RANK) ||
        !pl_infer_check(c,
                        batch_axes >= 0 && batch_axes < indices->rank && batch_axes <= data->rank,
                        "batch_dims is %lld, which is out of range", (long long)batch_axes))
        return false;
    pl_dim depth = indices->dims[indices->rank - 1];
    if (!pl_dim_is_concrete(depth) ||
        !pl_infer_check(c, depth.n <= data->rank - batch_axes,
                        "tuples of %lld indices are too long for the data", (long long)depth.n))
        return false;
    int leading = indices->rank - 1, first_kept = (int)(batch_axes + depth.n);
    int rank = leading + data->rank - first_kept;
    if (!pl_infer_check(c, rank <= PLAIT_MAX_RANK, "the slices would have more than %d axes",
                        PLAIT_MAX_RANK))
        return false;
    out_type->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        out_type->dims[axis] =
            axis < leading ? indices->dims[axis] : data->dims[axis - leading + first_kept];
    for (int axis = 0; axis < batch_axes; axis++)
        out_type->dims[axis] =
            pl_infer_equal(c, data->dims[axis], indices->dims[axis], "the batch sizes");
    pl_infer_index_tuples(c, 1, data->dims + batch_axes, (int)depth.n);
    return !pl_failed(c->env);
}

plait_status pl_find_tuple_rows(pl_run *c, int batch_axes, pl_tuple_rows *out_rows) {
    const pl_tensor *data = c->in[0], *indices = c->in[1];
    int depth = (int)indices->dims[indices->rank - 1];
    int64_t count = pl_product(indices->dims, 0, indices->rank - 1);
    int64_t per_batch = pl_product(indices->dims, batch_axes, indices->rank - 1);
    int64_t *rows = pl_run_scratch(c, (size_t)count, sizeof(int64_t));
    if (!rows) return pl_status(c->env);
    const char *next = indices->data;
    size_t width = pl_dtype_size(indices->dtype);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = batch_axes ? i / per_batch : 0;
        for (int axis = batch_axes; axis < batch_axes + depth; axis++, next += width) {
            int64_t size = data->dims[axis], index = pl_load_index(next, indices->dtype);
            if (!pl_index_fits(index, size)) return pl_fail_index(c->env, index, size);
            row = row * size + (index < 0 ? index + size : index);
        }
        rows[i] = row;
    }
    *out_rows =
        (pl_tuple_rows){count, pl_product(data->dims, batch_axes + depth, data->rank), rows};
    return PLAIT_OK;
}

static int track_tuples(const pl_site *s) {
    int last = pl_input_rank(s->node, 1) - 1;
    if (last < 0 || pl_input(s->node, 1)->type.dims[last].expr) return PL_AXIS_LOST;
    int64_t shared = pl_clamp(pl_attr_int(s->node, "batch_dims", 0), 0, PLAIT_MAX_RANK);
    int64_t indexed = shared + pl_clamp(pl_input(s->node, 1)->type.dims[last].n, 0, PLAIT_MAX_RANK);
    bool scatters = s->node->input_count > 2;
    if (s->is_output ? scatters : s->index == 0) {
        if (s->axis < shared) return s->axis;
        return s->axis < indexed ? PL_AXIS_LOST : (int)(s->axis - indexed) + last;
    }
    if (scatters && s->axis < last) return PL_AXIS_LOST;
    return !s->is_output && s->index == 1 && s->axis == last ? PL_AXIS_LOST : s->axis;
}

const pl_axis_rule pl_tuple_axes = {track_tuples, PL_ALL_INPUTS};
