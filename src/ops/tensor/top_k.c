/* TopK, by a heap of the best so far along each line. */
#include "kernels/elementwise.h"
#include "ops/core/axes.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"
#include "ops/tensor/ranking.h"

#include <string.h>

static void upgrade_top_k(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *k = pl_emit_ints(b, PL_INTS(pl_attr_int(node, "k", 0)));
    pl_emit_node(b, "TopK", PL_EDGES(pl_input(node, 0), k), PL_ATTRS(pl_attr_of(node, "axis")), 2,
                 out);
}

static void infer_top_k(pl_infer *c) {
    const pl_type *x = c->in[0];
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", -1), x->rank);
    if (!pl_infer_scalar(c, 1)) return;
    pl_dim k = pl_infer_size(c, 1, 0);
    if (!pl_require_le(c->algebra, pl_dim_of(0), k) || !pl_require_le(c->algebra, k, x->dims[axis]))
        pl_infer_fail(c, "cannot take %s of the %s elements of axis %d", pl_dim_label(k).text,
                      pl_dim_label(x->dims[axis]).text, axis);
    for (int i = 0; i < 2; i++) {
        pl_infer_like(c, i, 0);
        c->out[i].dims[axis] = k;
    }
    c->out[1].dtype = PLAIT_INT64;
}

typedef struct top_k_job {
    const pl_kernels *kernels;
    const pl_tensor *x, *values, *indices;
    int64_t length, k, stride;
    uint64_t flip;    /* Turns the order round, so that the wanted keys are the least. */
    pl_ranked *heaps; /* Scratch: a heap for each worker. */
} top_k_job;

static inline pl_ranked rank_element(const top_k_job *job, const char *line, int64_t at) {
    return (pl_ranked){pl_key_at(line, job->x->dtype, at * job->stride) ^ job->flip, at};
}

static inline void challenge(const top_k_job *job, const char *line, int64_t at, pl_ranked *best) {
    pl_ranked rival = rank_element(job, line, at);
    if (rival.key >= best[0].key) return;
    best[0] = rival;
    pl_heap_settle(best, job->k);
}

/* Compares a stretch of adjacent elements at once with the worst of the best, which few of them
 * beat. Returns where it ends. Early stretches are short, since that bar still rises quickly. */
static int64_t challenge_many(const top_k_job *job, const char *line, int64_t begin,
                              pl_ranked *best) {
    enum { LONGEST = 2048 };
    uint8_t loses[LONGEST];
    int64_t width = (int64_t)pl_dtype_size(job->x->dtype);
    int64_t count = pl_min(pl_min(begin, LONGEST), job->length - begin);
    pl_apply(job->kernels,
             &(pl_scalar_function){job->flip ? PL_FN_LESS_EQUAL : PL_FN_GREATER_EQUAL},
             job->x->dtype,
             &(pl_span){loses, {line + begin * width, line + best[0].index * width}, 2, count});
    for (const uint8_t *at = loses; (at = memchr(at, 0, (size_t)(loses + count - at))); at++)
        challenge(job, line, begin + (at - loses), best);
    return begin + count;
}

/* Leaves the k least keys of a line in `best`, in order. */
static void rank_line(const top_k_job *job, const char *line, pl_ranked *best) {
    int64_t at = 0;
    for (; at < job->k; at++)
        best[at] = rank_element(job, line, at);
    pl_heap_make(best, job->k);
    /* At first so many beat the bar that it is quicker to take them one by one. */
    for (int64_t end = job->stride == 1 ? pl_min(job->length, 32 + 8 * job->k) : job->length;
         at < end; at++)
        challenge(job, line, at, best);
    while (at < job->length)
        at = challenge_many(job, line, at, best);
    pl_heap_sort(best, job->k);
}

static void top_k_lines(void *user, int64_t begin, int64_t end, int worker) {
    const top_k_job *job = user;
    pl_ranked *best = job->heaps + worker * job->k;
    size_t width = pl_dtype_size(job->x->dtype);
    for (int64_t line = begin; line < end; line++) {
        int64_t block = line / job->stride * job->stride, offset = line - block;
        rank_line(job, (const char *)job->x->data + (size_t)(block * job->length + offset) * width,
                  best);
        for (int64_t i = 0; i < job->k; i++) {
            size_t to = (size_t)(block * job->k + offset + i * job->stride);
            size_t from = (size_t)(block * job->length + offset + best[i].index * job->stride);
            if (job->indices) ((int64_t *)job->indices->data)[to] = best[i].index;
            if (job->values)
                pl_move_element((char *)job->values->data + to * width,
                                (const char *)job->x->data + from * width, width);
        }
    }
}

static plait_status run_top_k(pl_run *c) {
    const pl_tensor *x = c->in[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", -1), x->rank);
    top_k_job job = {c->kernels,
                     x,
                     c->out[0],
                     c->out[1],
                     x->dims[axis],
                     pl_tensor_int(c->in[1], 0),
                     pl_product(x->dims, axis + 1, x->rank),
                     pl_attr_int(c->node, "largest", 1) ? UINT64_MAX : 0};
    job.heaps =
        pl_run_scratch(c, (size_t)job.k, (size_t)pl_threads_count(c->threads) * sizeof(pl_ranked));
    if (!job.heaps) return pl_status(c->env);
    pl_parallel(c->threads, pl_tensor_count(x) / job.length,
                4 * (double)job.length + 50 * (double)job.k, top_k_lines, &job);
    return PLAIT_OK;
}

static void vjp_top_k(pl_vjp *c) {
    c->in_grad[0] = pl_scatter_add(c->b, pl_full_like(c->b, c->in[0], 0), pl_chosen_indices(c, 2),
                                   c->out_grad[0], pl_attr_int(c->node, "axis", -1));
}

const pl_op pl_tensor_top_k_ops[] = {
    {"TopK", .upgrade_before = 10, .upgrade = upgrade_top_k, .infer = infer_top_k, .run = run_top_k,
     .device = &pl_top_k_on_device, .computes_in = PL_F32 | PL_F64 | PL_I32 | PL_I64 | PL_U64,
     .vjp = vjp_top_k, .axes = &pl_axes_along_axis},
    {0},
};
