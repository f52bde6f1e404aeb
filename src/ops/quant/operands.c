#include "ops/quant/operands.h"

#include "base/convert.h"

const float *pl_run_floats(pl_run *c, const pl_tensor *tensor) {
    if (!tensor || tensor->dtype == PLAIT_FLOAT32) return tensor ? tensor->data : NULL;
    float *floats = pl_run_scratch(c, (size_t)pl_tensor_count(tensor), sizeof *floats);
    if (floats)
        pl_convert(floats, PLAIT_FLOAT32, tensor->data, tensor->dtype, pl_tensor_count(tensor));
    return floats;
}

void pl_infer_int8_types(pl_infer *c) {
    const pl_int8_operands *at = c->node->op->traits;
    const pl_type *a = c->in[0], *b = c->in[at->b], *y_zero = c->in[at->y_zero];
    if (c->in[at->y_scale])
        c->out[0].dtype = y_zero ? y_zero->dtype : a->dtype;
    else
        c->out[0].dtype = c->in[at->a_scale] ? c->in[at->a_scale]->dtype : PLAIT_INT32;
    if (!pl_is_8_bit(a->dtype) || !pl_is_8_bit(b->dtype) ||
        (c->in[at->y_scale] && !pl_is_8_bit(c->out[0].dtype)))
        pl_fail(c->env, PLAIT_UNSUPPORTED, "only int8 and uint8 are supported");
    pl_infer_scalar(c, at->y_scale);
    pl_infer_scalar(c, at->y_zero);
}

/* Scalings */

static int64_t index_in(const pl_tensor *tensor, int64_t index) {
    return index % pl_tensor_count(tensor);
}

static int32_t zero_at(const pl_tensor *zero, int64_t index) {
    return zero ? (int32_t)pl_tensor_int(zero, index_in(zero, index)) : 0;
}

static float scale_at(const pl_tensor *scale, int64_t index) {
    return scale ? (float)pl_tensor_float(scale, index_in(scale, index)) : 1;
}

static pl_by_column columns_of(const pl_tensor *input, int64_t first) {
    if (!input) return (pl_by_column){0};
    return (pl_by_column){pl_element_at(input, index_in(input, first)),
                          input->rank == 0 || input->dims[input->rank - 1] == 1};
}

pl_int8_scaling pl_scaling_of(const pl_run *c, pl_int8_part part) {
    const pl_int8_operands *at = c->node->op->traits;
    const pl_tensor *y_zero = c->in[at->y_zero];
    float alpha = pl_attr_float(c->node, "alpha", 1);
    return (pl_int8_scaling){
        {c->in[0]->dtype, scale_at(c->in[at->a_scale], part.a_index) * alpha,
         zero_at(c->in[at->a_zero], part.a_index)},
        {(y_zero ? y_zero : c->out[0])->dtype, scale_at(c->in[at->y_scale], 0), zero_at(y_zero, 0)},
        c->in[at->b]->dtype,
        columns_of(c->in[at->b_scale], part.first_column),
        columns_of(c->in[at->b_zero], part.first_column),
        columns_of(c->in[at->integer_bias], part.first_bias)};
}

/* Layouts */

const pl_packed *pl_pack_int8(const pl_packed_layout *layout, pl_threads *threads, pl_matrix b,
                              plait_dtype dtype, void *memory) {
    pl_weights_part whole = {b, layout->k, layout->n, .is_unsigned = dtype == PLAIT_UINT8};
    return pl_pack(layout, threads, &whole, memory);
}

pl_tensor pl_channels_moved_last(const pl_tensor *tensor) {
    int order[PLAIT_MAX_RANK] = {0};
    for (int axis = 1; axis < tensor->rank; axis++)
        order[axis] = axis + 1 < tensor->rank ? axis + 1 : 1;
    return pl_tensor_permute(tensor, order);
}

pl_tensor pl_channels_moved_first(const pl_tensor *tensor) {
    int order[PLAIT_MAX_RANK] = {0, tensor->rank - 1};
    for (int axis = 2; axis < tensor->rank; axis++)
        order[axis] = axis - 1;
    return pl_tensor_permute(tensor, order);
}

bool pl_has_rows(const pl_tensor *x, int64_t *out_step) {
    int64_t width = *out_step = x->dims[x->rank - 1], strides[2];
    if (pl_tensor_is_contiguous(x) || pl_tensor_count(x) == 0) return true;
    if (!pl_tensor_reshape_strides(x, 2, (int64_t[]){pl_tensor_count(x) / width, width}, strides))
        return false;
    *out_step = strides[0];
    return width == 1 || strides[1] == 1;
}

plait_status pl_run_make_contiguous(pl_run *c, pl_tensor *x) {
    if (pl_tensor_is_contiguous(x)) return PLAIT_OK;
    pl_tensor strided = *x;
    PL_TRY(pl_run_scratch_tensor(c, strided.dtype, strided.rank, strided.dims, x));
    pl_tensor_copy_on(c->threads, x, &strided);
    return PLAIT_OK;
}

plait_status pl_run_allocate_channels_last(pl_run *c) {
    pl_tensor stored = pl_channels_moved_last(c->out[0]);
    PL_TRY(pl_run_allocate(c, 0, stored.rank, stored.dims));
    *c->out[0] = pl_channels_moved_first(c->out[0]);
    return PLAIT_OK;
}
