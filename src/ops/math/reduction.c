#include "ops/math/reduction.h"

#include "device/reduce.h"

enum {
    ROW_PIECE = 4096,   /* The most adjacent elements that are folded at once. */
    COLUMN_PIECE = 128, /* The most rows that are. */
    TILE = 1024,        /* The most results in one item of work. */
};

/* Folds [outer, length, inner] into [outer, pieces, inner]. */
typedef struct pass {
    const pl_kernels *kernels;
    pl_reduce_kind kind;
    plait_dtype dtype;
    const char *from;
    char *to;
    int64_t outer, length, inner;
    int64_t piece, pieces; /* `length` is cut into `pieces` parts of up to `piece` elements. */
    int64_t *positions;    /* If set, the pass finds these for the results that are in `to`. */
    bool last;             /* Of equal extremes, the last position is wanted. */
} pass;

static void fold_part(const pass *p, int64_t source, int64_t target, int64_t count,
                      int64_t length) {
    int64_t size = (int64_t)pl_dtype_size(p->dtype);
    pl_reducer reducer = {p->kind, p->to + target * size,         p->from + source * size,
                          count,   p->inner == 1 ? p->length : 1, length,
                          p->inner};
    if (p->positions)
        pl_reduce_positions(p->kernels, p->dtype, &reducer, p->last, p->positions + target);
    else
        pl_reduce_elements(p->kernels, p->dtype, &reducer);
}

static void fold_whole_rows(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    fold_part(p, begin * p->length, begin, end - begin, p->length);
}

static void fold_tiles(void *user, int64_t begin, int64_t end, int worker) {
    const pass *p = user;
    int64_t tiles = pl_ceil_div(p->inner, TILE);
    for (int64_t item = begin; item < end; item++) {
        int64_t column = item % tiles * TILE, result_row = item / tiles;
        int64_t outer = result_row / p->pieces, row = result_row % p->pieces * p->piece;
        fold_part(p, (outer * p->length + row) * p->inner + column, result_row * p->inner + column,
                  pl_min(TILE, p->inner - column), pl_min(p->piece, p->length - row));
    }
}

static void run_pass(const pl_run *c, pass *p) {
    double cost = (p->dtype == PLAIT_FLOAT32 ? 0.2 : 2) * (double)pl_min(p->length, p->piece);
    if (p->inner == 1 && p->pieces == 1)
        pl_parallel(c->threads, p->outer, cost + 5, fold_whole_rows, p);
    else
        pl_parallel(c->threads, p->outer * p->pieces * pl_ceil_div(p->inner, TILE),
                    cost * (double)pl_min(p->inner, TILE) + 30, fold_tiles, p);
}

/* Finds the run of adjacent folded axes that holds the most elements, since folding that first
 * leaves the least to do. Axes of size 1 join any run. Returns false if none is left. */
static bool longest_run(const int64_t *dims, int rank, pl_axes axes, int *out_begin, int *out_end) {
    int64_t most = 1;
    for (int begin = 0, end; begin < rank; begin = end + 1) {
        for (end = begin; end < rank && (axes >> end & 1 || dims[end] == 1);)
            end++;
        int64_t count = pl_product(dims, begin, end);
        if (count <= most) continue;
        most = count;
        *out_begin = begin;
        *out_end = end;
    }
    return most > 1;
}

/* A device cuts a run into pieces by itself. */
static plait_status reduce_on_device(pl_run *c, pl_reduce_kind kind, pl_tensor x, pl_axes axes,
                                     const pl_tensor *to) {
    int64_t results = pl_tensor_count(to);
    if (pl_tensor_count(&x) <= results)
        pl_device_fold(c->queue, kind, (pl_along){1, pl_tensor_count(&x) / results, results}, to,
                       &x);
    for (int begin = 0, end = 0;
         pl_tensor_count(&x) > results && longest_run(x.dims, x.rank, axes, &begin, &end);) {
        pl_along along = pl_along_axes(&x, begin, end);
        pl_tensor folded = x;
        while (begin < end)
            folded.dims[begin++] = 1;
        folded = pl_tensor_count(&folded) == results
                     ? pl_dense_view(to, folded.rank, folded.dims)
                     : pl_queue_scratch(c->queue, x.dtype, folded.rank, folded.dims);
        pl_device_fold(c->queue, kind, along, &folded, &x);
        x = folded;
        kind = pl_reduce_sequel(kind);
    }
    return pl_status(c->env);
}

plait_status pl_reduce_axes(pl_run *c, pl_reduce_kind kind, const pl_tensor *x, pl_axes axes,
                            const pl_tensor *folded) {
    if (c->queue) return reduce_on_device(c, kind, *x, axes, folded);
    char *to = folded->data;
    int64_t dims[PLAIT_MAX_RANK], results = 1;
    for (int axis = 0; axis < x->rank; axis++) {
        dims[axis] = x->dims[axis];
        if (!(axes >> axis & 1)) results *= dims[axis];
    }
    pass p = {c->kernels, kind, x->dtype, x->data, to, .piece = 1, .pieces = 1};
    if (pl_tensor_count(x) <= results) {
        /* Each result has one element, or none. */
        p.outer = 1;
        p.length = pl_tensor_count(x) / results;
        p.inner = results;
        if (p.length == 0) p.from = to;
        run_pass(c, &p);
        return PLAIT_OK;
    }
    for (int begin = 0, end = 0; longest_run(dims, x->rank, axes, &begin, &end);) {
        p.outer = pl_product(dims, 0, begin);
        p.length = pl_product(dims, begin, end);
        p.inner = pl_product(dims, end, x->rank);
        p.piece = p.inner == 1 ? ROW_PIECE : COLUMN_PIECE;
        p.pieces = pl_ceil_div(p.length, p.piece);
        int64_t count = p.outer * p.pieces * p.inner;
        p.to = count == results ? to : pl_run_scratch(c, (size_t)count, pl_dtype_size(x->dtype));
        if (!p.to) return pl_status(c->env);
        run_pass(c, &p);
        /* The pieces take the place of the run, on an axis of it that is folded. */
        for (int64_t left = p.pieces; begin < end; begin++) {
            if (dims[begin] == 1) continue;
            dims[begin] = left;
            left = 1;
        }
        p.from = p.to;
        p.kind = pl_reduce_sequel(kind);
    }
    return PLAIT_OK;
}

plait_status pl_find_extremes(pl_run *c, pl_reduce_kind kind, const pl_tensor *x, int axis,
                              bool last, const pl_tensor *positions) {
    pl_along along = pl_along_axes(x, axis, axis + 1);
    pl_tensor extremes;
    PL_TRY(pl_run_scratch_tensor(c, x->dtype, positions->rank, positions->dims, &extremes));
    PL_TRY(pl_reduce_axes(c, kind, x, (pl_axes)1 << axis, &extremes));
    if (c->queue)
        pl_device_locate(c->queue, along, last, positions, x, &extremes);
    else
        run_pass(c, &(pass){c->kernels, kind, x->dtype, x->data, extremes.data, along.outer,
                            along.length, along.inner, along.length, 1, positions->data, last});
    return pl_status(c->env);
}
