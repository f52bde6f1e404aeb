#include "ops/quant/operands.h"

#include "base/convert.h"

#include <stdlib.h>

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

int32_t pl_unsigned_a_zero(const pl_run *c, int64_t index) {
    const pl_int8_operands *at = c->node->op->traits;
    return zero_at(c->in[at->a_zero], index) + (c->in[0]->dtype == PLAIT_INT8 ? 128 : 0);
}

int32_t pl_signed_b_zero(const pl_tensor *b, const pl_tensor *zero, int64_t index) {
    return zero_at(zero, index) - (b->dtype == PLAIT_UINT8 ? 128 : 0);
}

plait_status pl_make_scaling_room(pl_run *c, int64_t columns, pl_scaling_room *out_room) {
    int32_t *words = pl_run_scratch(c, 4 * (size_t)columns, sizeof *words);
    if (words)
        *out_room = (pl_scaling_room){.offsets = words,
                                      words + columns,
                                      (float *)words + 2 * columns,
                                      (float *)words + 3 * columns};
    return pl_status(c->env);
}

/* Fills `to` with a part's columns of an input in the given 32-bit type, or with `fallback`. */
static void read_columns(const pl_tensor *input, int64_t first, int64_t count, plait_dtype dtype,
                         double fallback, void *to) {
    const void *start = input ? pl_element_at(input, index_in(input, first)) : &fallback;
    if (input && input->rank > 0 && input->dims[input->rank - 1] > 1) {
        pl_convert(to, dtype, start, input->dtype, count);
        return;
    }
    int32_t bits;
    pl_convert(&bits, dtype, start, input ? input->dtype : PLAIT_FLOAT64, 1);
    pl_tensor_fill(&(pl_tensor){dtype, 1, to, .dims = {count}, .strides = {1}}, &bits);
}

/* Quantisers give a channel with tiny weights a bias near the end of 32 bits, where adding a sum
 * could wrap. Such a bias is added as a float instead. Returns whether there are any. */
static bool shift_large_biases(pl_scaling_room *room, int64_t count, int64_t depth) {
    int64_t headroom = pl_max(pl_int8_headroom(depth), 0);
    bool any = false;
    for (int64_t j = 0; j < count; j++) {
        bool is_large = llabs(room->offsets[j]) > headroom;
        room->shifts[j] = is_large ? (float)room->offsets[j] * room->scales[j] : 0;
        room->offsets[j] = is_large ? 0 : room->offsets[j];
        any |= is_large;
    }
    return any;
}

/* The sum of (a - za)(b - zb) is that of ab, less za times that of (b - zb), less zb times that of
 * a. */
void pl_fill_scaling(pl_run *c, const pl_int8_part *part, int64_t depth, const int32_t *sums,
                     pl_scaling_room *room) {
    const pl_int8_operands *at = c->node->op->traits;
    int64_t count = part->columns;
    read_columns(c->in[at->b_zero], part->first_column, count, PLAIT_INT32, 0, room->zeros);
    read_columns(c->in[at->b_scale], part->first_column, count, PLAIT_FLOAT32, 1, room->scales);
    read_columns(c->in[at->integer_bias], part->first_bias, count, PLAIT_INT32, 0, room->offsets);

    uint32_t a_zero = (uint32_t)pl_unsigned_a_zero(c, part->a_index);
    int32_t shift = pl_signed_b_zero(c->in[at->b], NULL, 0), any_zero = 0;
    float a_scale =
        scale_at(c->in[at->a_scale], part->a_index) * pl_attr_float(c->node, "alpha", 1);
    float y_scale = scale_at(c->in[at->y_scale], 0);
    for (int64_t j = 0; j < count; j++)
        room->scales[j] = a_scale * room->scales[j] / y_scale;
    bool shifts = c->in[at->integer_bias] && shift_large_biases(room, count, depth);
    for (int64_t j = 0; j < count; j++) {
        int32_t zero = room->zeros[j] += shift;
        uint32_t centred = (uint32_t)sums[j] - (uint32_t)depth * (uint32_t)zero;
        room->offsets[j] = (int32_t)((uint32_t)room->offsets[j] - a_zero * centred);
        any_zero |= zero;
    }
    room->scaling = (pl_int8_scaling){
        room->offsets,    any_zero ? room->zeros : NULL, room->scales,
        c->out[0]->dtype, zero_at(c->in[at->y_zero], 0), shifts ? room->shifts : NULL};
}

/* Layouts */

pl_packed_layout pl_int8_layout(const pl_kernels *kernels, int64_t k, int64_t n) {
    return (pl_packed_layout){pl_gemm_kernel_for(kernels, PLAIT_UINT8, PLAIT_INT8), k, n};
}

const pl_packed *pl_pack_int8(const pl_packed_layout *layout, pl_threads *threads, pl_matrix b,
                              plait_dtype dtype, void *memory) {
    pl_weights_part whole = {b, layout->k, layout->n, .is_unsigned = dtype == PLAIT_UINT8};
    return pl_pack(layout, threads, &whole, memory);
}

/* Flipping the top bit turns signed integers into unsigned ones 128 higher. */
static void flip_bytes(uint8_t *bytes, int64_t count) {
    enum { GROUP = 32 }; /* A fixed count, which compilers vectorise readily. */
    for (; count >= GROUP; count -= GROUP, bytes += GROUP)
        for (int i = 0; i < GROUP; i++)
            bytes[i] ^= 0x80;
    for (int64_t i = 0; i < count; i++)
        bytes[i] ^= 0x80;
}

pl_tensor pl_channels_moved_last(const pl_tensor *tensor) {
    int order[PLAIT_MAX_RANK] = {0};
    for (int axis = 1; axis < tensor->rank; axis++)
        order[axis] = axis + 1 < tensor->rank ? axis + 1 : 1;
    return pl_tensor_permute(tensor, order);
}

plait_status pl_run_channels_last(pl_run *c, const pl_tensor *x, bool as_unsigned,
                                  pl_tensor *out_tensor) {
    pl_tensor view = *out_tensor = pl_channels_moved_last(x);
    bool flips = as_unsigned && x->dtype == PLAIT_INT8;
    if (pl_tensor_is_contiguous(&view) && !flips) {
        pl_tensor_set_contiguous(out_tensor);
        return PLAIT_OK;
    }
    PL_TRY(pl_run_scratch_tensor(c, view.dtype, view.rank, view.dims, out_tensor));
    pl_tensor_copy_on(c->threads, out_tensor, &view);
    if (flips) flip_bytes(out_tensor->data, pl_tensor_count(out_tensor));
    return PLAIT_OK;
}

plait_status pl_run_allocate_channels_last(pl_run *c) {
    pl_tensor *y = c->out[0], stored = pl_channels_moved_last(y);
    PL_TRY(pl_run_allocate(c, 0, stored.rank, stored.dims));
    int order[PLAIT_MAX_RANK] = {0, y->rank - 1};
    for (int axis = 2; axis < y->rank; axis++)
        order[axis] = axis - 1;
    *y = pl_tensor_permute(y, order);
    return PLAIT_OK;
}
