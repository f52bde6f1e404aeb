/* The copies of tensor.h. They go by element width, and through memcpy(), so need no alignment. */
#include "base/convert.h"
#include "base/strided.h"
#include "base/tensor.h"

#include <string.h>

/* A transposition goes in squares of this side, so that it uses whole cache lines on both sides. */
enum { TILE = 16 };

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count, size_t width) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, width);
}

/* Fills by doubling what is written, up to a piece that stays in the cache. */
static void repeat(char *to, const char *element, int64_t count, int64_t width) {
    memcpy(to, element, (size_t)width);
    for (int64_t done = width, total = count * width, piece; done < total; done += piece) {
        piece = pl_min(pl_min(done, 4096), total - done);
        memcpy(to + done, to, (size_t)piece);
    }
}

static void copy_row(void *user, char *const *data, const int64_t *steps, int64_t length) {
    int64_t width = *(const int64_t *)user;
    if (steps[0] == width && steps[1] == width) {
        memcpy(data[0], data[1], (size_t)(length * width));
        return;
    }
    if (steps[0] == width && steps[1] == 0 && length > 32) {
        repeat(data[0], data[1], length, width);
        return;
    }
    switch (width) { /* A constant width turns each memcpy() into a move. */
    case 1: copy_each(data[0], steps[0], data[1], steps[1], length, 1); break;
    case 2: copy_each(data[0], steps[0], data[1], steps[1], length, 2); break;
    case 4: copy_each(data[0], steps[0], data[1], steps[1], length, 4); break;
    case 8: copy_each(data[0], steps[0], data[1], steps[1], length, 8); break;
    default: copy_each(data[0], steps[0], data[1], steps[1], length, 16); break;
    }
}

typedef uint32_t quad __attribute__((vector_size(16)));

static inline void transpose_quads(char *to, int64_t to_step, const char *from, int64_t from_step) {
    quad a, b, c, d;
    memcpy(&a, from, sizeof a);
    memcpy(&b, from + from_step, sizeof b);
    memcpy(&c, from + 2 * from_step, sizeof c);
    memcpy(&d, from + 3 * from_step, sizeof d);
    quad low_ab = {a[0], b[0], a[1], b[1]}, high_ab = {a[2], b[2], a[3], b[3]};
    quad low_cd = {c[0], d[0], c[1], d[1]}, high_cd = {c[2], d[2], c[3], d[3]};
    a = (quad){low_ab[0], low_ab[1], low_cd[0], low_cd[1]};
    b = (quad){low_ab[2], low_ab[3], low_cd[2], low_cd[3]};
    c = (quad){high_ab[0], high_ab[1], high_cd[0], high_cd[1]};
    d = (quad){high_ab[2], high_ab[3], high_cd[2], high_cd[3]};
    memcpy(to, &a, sizeof a);
    memcpy(to + to_step, &b, sizeof b);
    memcpy(to + 2 * to_step, &c, sizeof c);
    memcpy(to + 3 * to_step, &d, sizeof d);
}

/* Planes whose rows are contiguous in the destination, and whose columns are in the source. */
typedef struct planes {
    int64_t width, rows, columns;
    int64_t row_step, column_step; /* In the destination, and in the source. */
} planes;

static void transpose_tile(const planes *p, char *to, char *from, int64_t rows, int64_t columns) {
    int64_t width = p->width;
    int64_t quad_rows = width == 4 ? rows & ~3 : 0, quad_columns = columns & ~3;
    for (int64_t row = 0; row < quad_rows; row += 4)
        for (int64_t column = 0; column < quad_columns; column += 4)
            transpose_quads(to + row * p->row_step + column * 4, p->row_step,
                            from + column * p->column_step + row * 4, p->column_step);
    for (int64_t row = 0; row < rows; row++) {
        int64_t done = row < quad_rows ? quad_columns : 0;
        if (done == columns) continue;
        char *data[] = {to + row * p->row_step + done * width,
                        from + done * p->column_step + row * width};
        copy_row(&width, data, (int64_t[]){width, p->column_step}, columns - done);
    }
}

/* Three columns of 4-byte elements, as a picture's colours are: too narrow for a square. */
static void interleave(planes p, char *to, const char *from) {
    for (int64_t row = 0; row < p.rows; row++)
        _Pragma("GCC unroll 3") for (int64_t column = 0; column < 3; column++)
            memcpy(to + row * p.row_step + column * 4, from + column * p.column_step + row * 4, 4);
}

static void transpose_planes(void *user, char *const *data, const int64_t *steps, int64_t length) {
    const planes *p = user;
    if (p->width == 4 && p->columns == 3) {
        for (int64_t plane = 0; plane < length; plane++)
            interleave(*p, data[0] + plane * steps[0], data[1] + plane * steps[1]);
        return;
    }
    for (int64_t plane = 0; plane < length; plane++)
        for (int64_t row = 0; row < p->rows; row += TILE)
            for (int64_t column = 0; column < p->columns; column += TILE)
                transpose_tile(
                    p, data[0] + plane * steps[0] + row * p->row_step + column * p->width,
                    data[1] + plane * steps[1] + column * p->column_step + row * p->width,
                    pl_min(TILE, p->rows - row), pl_min(TILE, p->columns - column));
}

/* Copies in tiles if the source is contiguous along another axis than the destination. */
static bool copy_transposed(pl_strided_iter *walk, int64_t width) {
    int inner = walk->rank - 1, across = 0;
    while (across < inner && walk->steps[1][across] != width)
        across++;
    if (across == inner || walk->steps[0][inner] != width || walk->steps[1][inner] == 0 ||
        walk->steps[1][inner] == width)
        return false;
    planes p = {width, walk->dims[across], walk->dims[inner], walk->steps[0][across],
                walk->steps[1][inner]};
    walk->dims[across] = 1;
    walk->rank--;
    pl_strided_visit(walk, 0, walk->count / (p.rows * p.columns), transpose_planes, &p);
    return true;
}

void pl_tensor_copy(const pl_tensor *to, const pl_tensor *from) {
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
    if (!copy_transposed(&walk, width)) pl_strided_visit(&walk, 0, count, copy_row, &width);
}

typedef struct shared_copy {
    const pl_tensor *to, *from;
    int axis;
} shared_copy;

static void copy_slab(void *user, int64_t begin, int64_t end, int worker) {
    const shared_copy *job = user;
    pl_tensor to = pl_tensor_slice(job->to, job->axis, begin, end - begin);
    pl_tensor from = pl_tensor_slice(job->from, job->axis, begin, end - begin);
    pl_tensor_copy(&to, &from);
}

void pl_tensor_copy_on(pl_threads *threads, const pl_tensor *to, const pl_tensor *from) {
    enum { ENOUGH_SLABS = 8, BYTES_PER_CYCLE = 8 };
    size_t bytes = pl_tensor_bytes(to);
    if (to->rank == 0 || bytes == 0 || pl_threads_count(threads) == 1) {
        pl_tensor_copy(to, from);
        return;
    }
    shared_copy job = {to, from, 0};
    while (job.axis < to->rank - 1 && to->dims[job.axis] < ENOUGH_SLABS)
        job.axis++;
    for (int axis = job.axis + 1; axis < to->rank - 1; axis++)
        if (to->dims[job.axis] < pl_min(to->dims[axis], pl_threads_count(threads))) job.axis = axis;
    int64_t slabs = to->dims[job.axis];
    pl_parallel(threads, slabs, (double)bytes / BYTES_PER_CYCLE / (double)slabs, copy_slab, &job);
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
