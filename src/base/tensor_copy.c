/* The copies of tensor.h. They go by element width, and through memcpy(), so need no alignment. */
#include "base/convert.h"
#include "base/copy_loops.h"
#include "base/tensor.h"

#include <string.h>

static void copy_row(void *user, char *const *data, const int64_t *steps, int64_t length) {
    int64_t width = *(const int64_t *)user;
    if (steps[0] == width && steps[1] == width)
        memcpy(data[0], data[1], (size_t)(length * width));
    else if (steps[0] == width && steps[1] == 0 && length > 32)
        pl_repeat_element(data[0], data[1], length, width);
    else
        pl_copy_spaced(data[0], steps[0], data[1], steps[1], length, width);
}

static void copy_runs(void *user, char *const *data, const int64_t *steps, int64_t count) {
    const size_t size = *(const size_t *)user;
    char *to = data[0];
    const char *from = data[1];
    for (int64_t i = 0, to_step = steps[0], from_step = steps[1]; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* Copies a plane at a time if rows are contiguous on both sides. The walk's own stores between rows
 * would queue behind those that wait for memory. */
static bool copy_by_runs(pl_strided_iter *walk, int64_t width) {
    int inner = walk->rank - 1;
    if (inner == 0 || walk->steps[0][inner] != width || walk->steps[1][inner] != width)
        return false;
    size_t size = (size_t)(walk->dims[inner] * width);
    walk->rank--;
    pl_strided_visit(walk, 0, walk->count / walk->dims[inner], copy_runs, &size);
    return true;
}

typedef struct planes {
    pl_transposer *transpose;
    pl_transposition each;
} planes;

static void transpose_planes(void *user, char *const *data, const int64_t *steps, int64_t length) {
    const planes *p = user;
    for (int64_t plane = 0; plane < length; plane++)
        p->transpose(&p->each, data[0] + plane * steps[0], data[1] + plane * steps[1]);
}

/* Copies in tiles if the source is contiguous along another axis than the destination. */
static bool copy_transposed(pl_transposer *transpose, pl_strided_iter *walk, int64_t width) {
    int inner = walk->rank - 1, across = 0;
    while (across < inner && walk->steps[1][across] != width)
        across++;
    if (across == inner || walk->steps[0][inner] != width || walk->steps[1][inner] == 0 ||
        walk->steps[1][inner] == width)
        return false;
    pl_transposition p = {width, walk->dims[across], walk->dims[inner], walk->steps[0][across],
                          walk->steps[1][inner]};
    walk->dims[across] = 1;
    walk->rank--;
    pl_strided_visit(walk, 0, walk->count / (p.rows * p.columns), transpose_planes,
                     &(planes){transpose, p});
    return true;
}

static void copy(pl_transposer *transpose, const pl_tensor *to, const pl_tensor *from) {
    int64_t width = (int64_t)pl_dtype_size(to->dtype), count = pl_tensor_count(to);
    if (count == 0) return;
    if (pl_tensor_is_contiguous(to) && pl_tensor_is_contiguous(from)) {
        memcpy(to->data, from->data, (size_t)(count * width));
        return;
    }
    int order[PLAIT_MAX_RANK];
    pl_tensor_order_by_stride(to, order);
    pl_tensor target = pl_tensor_permute(to, order), source = pl_tensor_permute(from, order);
    pl_strided_iter walk;
    pl_strided_init(&walk, (const pl_tensor *[]){&target, &source}, 2);
    if (copy_transposed(transpose, &walk, width)) return;
    width = pl_lengthen_rows(&walk, width);
    if (!copy_by_runs(&walk, width)) pl_strided_visit(&walk, 0, walk.count, copy_row, &width);
}

void pl_tensor_copy(const pl_tensor *to, const pl_tensor *from) {
    copy(pl_transpose_plane, to, from);
}

typedef struct shared_copy {
    pl_transposer *transpose;
    const pl_tensor *to, *from;
    int axis;
} shared_copy;

static void copy_slab(void *user, int64_t begin, int64_t end, int worker) {
    const shared_copy *job = user;
    pl_tensor to = pl_tensor_slice(job->to, job->axis, begin, end - begin);
    pl_tensor from = pl_tensor_slice(job->from, job->axis, begin, end - begin);
    copy(job->transpose, &to, &from);
}

void pl_tensor_copy_with(pl_transposer *transpose, pl_threads *threads, const pl_tensor *to,
                         const pl_tensor *from) {
    enum { ENOUGH_SLABS = 8, BYTES_PER_CYCLE = 8 };
    size_t bytes = pl_tensor_bytes(to);
    if (to->rank == 0 || bytes == 0 || pl_threads_count(threads) == 1) {
        copy(transpose, to, from);
        return;
    }
    shared_copy job = {transpose, to, from, 0};
    while (job.axis < to->rank - 1 && to->dims[job.axis] < ENOUGH_SLABS)
        job.axis++;
    for (int axis = job.axis + 1; axis < to->rank - 1; axis++)
        if (to->dims[job.axis] < pl_min(to->dims[axis], pl_threads_count(threads))) job.axis = axis;
    int64_t slabs = to->dims[job.axis];
    pl_parallel(threads, slabs, (double)bytes / BYTES_PER_CYCLE / (double)slabs, copy_slab, &job);
}

void pl_tensor_copy_on(pl_threads *threads, const pl_tensor *to, const pl_tensor *from) {
    pl_tensor_copy_with(pl_transpose_plane, threads, to, from);
}

void pl_tensor_fill(const pl_tensor *tensor, const void *element) {
    pl_tensor scalar = {.dtype = tensor->dtype, .data = (void *)element};
    pl_tensor repeated = pl_tensor_broadcast(&scalar, tensor->rank, tensor->dims);
    pl_tensor_copy(tensor, &repeated);
}

static plait_status allocate_like(pl_env *env, pl_workspace *workspace, const pl_tensor *like,
                                  plait_dtype dtype, pl_tensor *out_tensor) {
    PL_TRY(pl_tensor_describe(env, dtype, like->rank, like->dims, out_tensor));
    return pl_tensor_allocate(env, workspace, out_tensor);
}

plait_status pl_tensor_clone(pl_env *env, pl_workspace *workspace, const pl_tensor *tensor,
                             pl_tensor *out_tensor) {
    PL_TRY(allocate_like(env, workspace, tensor, tensor->dtype, out_tensor));
    pl_tensor_copy(out_tensor, tensor);
    plait_status status = pl_tensor_own_strings(env, out_tensor);
    if (status != PLAIT_OK) pl_tensor_release(out_tensor);
    return status;
}

plait_status pl_tensor_dense(pl_env *env, pl_workspace *workspace, const pl_tensor *tensor,
                             plait_dtype dtype, pl_tensor *out_tensor) {
    if (dtype == tensor->dtype) {
        if (!pl_tensor_is_dense(tensor)) return pl_tensor_clone(env, workspace, tensor, out_tensor);
        *out_tensor = pl_tensor_share(tensor);
        pl_tensor_set_contiguous(out_tensor);
        return PLAIT_OK;
    }
    PL_TRY(allocate_like(env, workspace, tensor, dtype, out_tensor));
    pl_tensor packed = {0};
    if (!pl_tensor_is_contiguous(tensor) && pl_tensor_clone(env, workspace, tensor, &packed)) {
        pl_tensor_release(out_tensor);
        return pl_status(env);
    }
    pl_convert(out_tensor->data, dtype, packed.data ? packed.data : tensor->data, tensor->dtype,
               pl_tensor_count(tensor));
    pl_tensor_release(&packed);
    return PLAIT_OK;
}
