#include "ops/tensor/move.h"
#include "device/map.h"
#include "kernels/elementwise.h"

const char pl_zero_element[16] __attribute__((aligned(16))) = {0};

/* Copies */

void pl_run_copy(pl_run *c, const pl_tensor *to, const pl_tensor *from) {
    if (pl_tensor_same_layout(to, from)) return;
    if (c->queue)
        pl_device_copy(c->queue, to, from);
    else
        pl_copy(c->kernels, c->threads, to, from);
}

void pl_run_fill(pl_run *c, const pl_tensor *to, const void *element) {
    pl_tensor scalar = {.dtype = to->dtype, .data = (void *)element};
    pl_tensor from = pl_tensor_broadcast(&scalar, to->rank, to->dims);
    pl_run_copy(c, to, &from);
}

pl_tensor pl_reversed(pl_tensor view, int axis) {
    view.data = pl_tensor_slice(&view, axis, view.dims[axis] - 1, 1).data;
    view.strides[axis] = -view.strides[axis];
    return view;
}

/* Picking rows */

static inline void pick_run(char *to, const char *from, const int64_t *indices, int64_t count,
                            size_t row_bytes) {
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {
        memcpy(to + (size_t)i * row_bytes, from + (size_t)indices[i] * row_bytes, row_bytes);
    }
}

static void pick_range(void *user, int64_t begin, int64_t end, int worker) {
    const pl_row_pick *pick = user;
    size_t bytes = pick->row_bytes;
    int64_t block = begin / pick->count, first = begin % pick->count;
    for (; begin < end; block++, first = 0) {
        int64_t count = pl_min(pick->count - first, end - begin);
        char *to = (char *)pick->to + (size_t)begin * bytes;
        const char *from = (const char *)pick->from + (size_t)(block * pick->length) * bytes;
        const int64_t *indices = pick->indices + first;
        switch (bytes) {
        case 1: pick_run(to, from, indices, count, 1); break;
        case 2: pick_run(to, from, indices, count, 2); break;
        case 4: pick_run(to, from, indices, count, 4); break;
        case 8: pick_run(to, from, indices, count, 8); break;
        default: pick_run(to, from, indices, count, bytes);
        }
        begin += count;
    }
}

void pl_run_pick_rows(pl_run *c, pl_row_pick pick) {
    enum { BYTES_PER_CYCLE = 8 };
    if (pick.count == 0 || pick.blocks == 0 || pick.row_bytes == 0) return;
    pl_parallel(c->threads, pick.blocks * pick.count, 1 + (double)pick.row_bytes / BYTES_PER_CYCLE,
                pick_range, &pick);
}

/* One strided copy for each index. */
static void pick_slices(pl_run *c, const pl_tensor *to, const pl_tensor *from, int axis,
                        const int64_t *indices, int64_t count) {
    pl_tensor result = *from;
    result.data = to->data;
    result.dims[axis] = count;
    pl_tensor_set_contiguous(&result);
    for (int64_t i = 0; i < count; i++) {
        pl_tensor target = pl_tensor_select(&result, axis, i);
        pl_tensor source = pl_tensor_select(from, axis, indices[i]);
        pl_run_copy(c, &target, &source);
    }
}

/* The system maps many pages around each row, so a batch of tokens brings in most of an embedding.
 * In training, where memory counts for more than a few page faults, it goes a slab at a time. */
enum { SLAB_BYTES = 8 << 20, LEAST_SLABS = 4 };

static bool is_frozen_table(const pl_run *c, const pl_tensor *from, int axis) {
    return axis == 0 && c->node->graph->model->info.is_for_training && from->buffer &&
           from->buffer->kind == PL_BUFFER_MAPPED &&
           pl_tensor_bytes(from) >= (size_t)LEAST_SLABS * SLAB_BYTES;
}

static void pick_by_slabs(const pl_tensor *from, pl_row_pick pick) {
    int64_t height = pl_ceil_div(SLAB_BYTES, (int64_t)pick.row_bytes);
    for (int64_t first = 0; first < pick.length; first += height) {
        pl_tensor slab = pl_tensor_slice(from, 0, first, pl_min(height, pick.length - first));
        for (int64_t i = 0; i < pick.count; i++)
            if (pick.indices[i] >= first && pick.indices[i] < first + height)
                pick_range(&pick, i, i + 1, 0);
        pl_tensor_evict(&slab);
    }
}

plait_status pl_run_pick(pl_run *c, const pl_tensor *to, const pl_tensor *from, int axis,
                         const int64_t *indices, int64_t count) {
    enum { COPY_SETUP_IN_ELEMENTS = 64 };
    int64_t blocks = pl_product(from->dims, 0, axis);
    int64_t row = pl_product(from->dims, axis + 1, from->rank);
    pl_tensor packed;
    if (!pl_tensor_is_contiguous(from)) {
        if (pl_tensor_count(from) / COPY_SETUP_IN_ELEMENTS >= count) {
            pick_slices(c, to, from, axis, indices, count);
            return PLAIT_OK;
        }
        PL_TRY(pl_run_scratch_tensor(c, from->dtype, from->rank, from->dims, &packed));
        pl_run_copy(c, &packed, from);
        from = &packed;
    }
    pl_row_pick pick = {to->data,         from->data, blocks,
                        from->dims[axis], count,      (size_t)row * pl_dtype_size(from->dtype),
                        indices};
    if (is_frozen_table(c, from, axis))
        pick_by_slabs(from, pick);
    else
        pl_run_pick_rows(c, pick);
    return PLAIT_OK;
}

/* Checks */

int pl_infer_shape_input(pl_infer *c, int input, pl_dim *out_dims) {
    if (!pl_infer_rank(c, input, 0, 1)) return -1;
    int count = pl_infer_sizes(c, input, out_dims, PLAIT_MAX_RANK);
    for (int i = 0; i < count; i++)
        if (!pl_require_le(c->algebra, pl_dim_of(0), out_dims[i])) {
            pl_infer_fail(c, "entry %d of %s is negative", i, pl_dims_label(out_dims, count).text);
            return -1;
        }
    return count;
}
