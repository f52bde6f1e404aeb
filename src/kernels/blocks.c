#include "kernels/blocks.h"
#include "base/strided.h"

#include <string.h>

enum {
    /* Rows shorter than this are packed together, since a block for each would cost more. */
    LONG_ROW = 192,
    /* A longer row that repeats is packed too, if this many blocks can share the copy. */
    MANY_BLOCKS = 16,
};

/* One input, with its axes merged. */
typedef struct source {
    const char *data;
    int rank;
    int64_t size;   /* Of an element, in bytes. */
    int64_t period; /* The elements after which it repeats itself. */
    bool aligned;   /* Whether its elements are aligned. */
    int64_t dims[PLAIT_MAX_RANK], steps[PLAIT_MAX_RANK];
} source;

typedef struct plan {
    const pl_block_job *job;
    const pl_kernels *kernels;
    int64_t count;
    int64_t length; /* The most elements that a stage takes. */
    int64_t row;    /* Blocks end at the multiples of this. */
    bool bounded;   /* Blocks are no longer than `length`. */
    source sources[PL_BLOCK_INPUTS];
} plan;

/* The block that an input gave last, and room to pack one. */
typedef struct stage {
    const void *elements;
    int64_t phase, count; /* Where in the input's period it starts, and how long it is. */
    bool uniform;
    _Alignas(PL_BUFFER_ALIGNMENT) char bytes[PL_BLOCK_BYTES + PL_GATHER_SLACK];
} stage;

/* Whether the input is one run of elements, or one element, that can be read where it is. */
static bool is_plain(const source *s) {
    return s->rank == 1 && s->aligned && (s->steps[0] == 0 || s->steps[0] == s->size);
}

static void open_source(source *s, const pl_tensor *input, const plan *p) {
    s->data = input->data;
    s->size = (int64_t)pl_dtype_size(input->dtype);
    s->aligned = ((uintptr_t)s->data & (uintptr_t)(pl_min(s->size, 8) - 1)) == 0;
    s->period = p->count;
    int64_t count = pl_tensor_count(input);
    if (count == 1 || (count == p->count && pl_tensor_is_contiguous(input))) {
        s->rank = 1;
        s->dims[0] = p->count;
        s->steps[0] = count == 1 ? 0 : s->size;
        return;
    }
    pl_strided_iter walk;
    pl_strided_init(&walk, (const pl_tensor *[]){p->job->shape, input}, 2);
    s->rank = walk.rank;
    for (int axis = 0; axis < walk.rank; axis++) {
        s->dims[axis] = walk.dims[axis];
        s->steps[axis] = walk.steps[1][axis];
    }
    if (s->rank > 1 && s->steps[0] == 0) s->period /= s->dims[0];
}

/* The rows of a source from element `index` on, as far as its last two axes go, and the position of
 * that element in the first. */
static pl_strided_rows locate(const source *s, int64_t index, int64_t *out_column) {
    int last = s->rank - 1;
    pl_strided_rows panel = {s->data, 1, 0, s->dims[last], s->steps[last]};
    *out_column = index;
    if (last == 0) return panel;
    *out_column = index % panel.length;
    index /= panel.length;
    for (int axis = last - 1; axis >= 0; axis--) {
        int64_t position = axis ? index % s->dims[axis] : index;
        if (axis) index /= s->dims[axis];
        panel.data += position * s->steps[axis];
        if (axis == last - 1) panel.rows = s->dims[axis] - position;
    }
    panel.row_step = s->steps[last - 1];
    return panel;
}

static void pack(const plan *p, const source *s, int64_t begin, int64_t count, char *to) {
    for (int64_t done = 0, column; done < count;) {
        pl_strided_rows panel = locate(s, begin + done, &column);
        panel.data += column * panel.step;
        if (column > 0 || count - done < panel.length) {
            panel.rows = 1;
            panel.length = pl_min(panel.length - column, count - done);
        } else {
            panel.rows = pl_min(panel.rows, (count - done) / panel.length);
        }
        p->kernels->elementwise->gather(to + done * s->size, &panel, (size_t)s->size);
        done += panel.rows * panel.length;
    }
}

static void fill_stage(const plan *p, const source *s, int64_t begin, int64_t count, stage *room) {
    int64_t column;
    pl_strided_rows panel = locate(s, begin, &column);
    const char *first = panel.data + column * panel.step;
    bool is_run = column + count <= panel.length && (panel.step == 0 || panel.step == s->size);
    room->count = count;
    room->uniform = is_run && panel.step == 0;
    room->elements = is_run && s->aligned ? first : room->bytes;
    if (!is_run)
        pack(p, s, begin, count, room->bytes);
    else if (!s->aligned)
        memcpy(room->bytes, first, (size_t)((room->uniform ? 1 : count) * s->size));
}

static inline void fetch_plain(const source *s, int k, pl_element_block *block) {
    block->in[k] = s->data + block->begin * s->steps[0];
    block->uniform |= (unsigned)(s->steps[0] == 0) << k;
}

/* Points input `k` of the block at its elements. An input that repeats often gives the same block
 * again. */
static void fetch(const plan *p, int k, stage *room, pl_element_block *block) {
    const source *s = &p->sources[k];
    if (is_plain(s)) {
        fetch_plain(s, k, block);
        return;
    }
    int64_t phase = s->period < p->count ? block->begin % s->period : block->begin;
    if (block->count > room->count || phase != room->phase)
        fill_stage(p, s, block->begin, block->count, room);
    room->phase = phase;
    block->in[k] = room->elements;
    block->uniform |= (unsigned)room->uniform << k;
}

static void visit_blocks(void *user, int64_t first, int64_t last, int worker) {
    const plan *p = user;
    const pl_block_job *job = p->job;
    stage rooms[PL_BLOCK_INPUTS];
    for (int k = 0; k < job->input_count; k++)
        rooms[k].count = 0;
    int64_t end = pl_min(last * p->length, p->count);
    pl_element_block block;
    block.begin = first * p->length;
    int64_t row_end = block.begin < p->row ? p->row : (block.begin / p->row + 1) * p->row;
    for (; block.begin < end; block.begin += block.count) {
        if (block.begin == row_end) row_end += p->row;
        block.count = pl_min(end, row_end) - block.begin;
        if (p->bounded) block.count = pl_min(block.count, p->length);
        block.uniform = 0;
        for (int k = 0; k < job->input_count; k++)
            fetch(p, k, &rooms[k], &block);
        job->visit(job->user, &block);
    }
}

/* Decides where blocks end. The inputs' rows are suffixes of one shape, so the shortest of the long
 * ones divides the others. */
static void plan_blocks(plan *p) {
    int64_t period = 1;
    for (int k = 0; k < p->job->input_count; k++) {
        const source *s = &p->sources[k];
        int64_t row = s->dims[s->rank - 1], step = s->steps[s->rank - 1];
        bool repeats = s->period <= p->length / 2;
        bool is_short =
            s->rank > 1 && (row < LONG_ROW || (repeats && p->count >= MANY_BLOCKS * p->length));
        if (is_short || (step != 0 && (step != s->size || !s->aligned))) p->bounded = true;
        if (!is_short) p->row = pl_min(p->row, row);
        if (is_short && repeats) period = pl_max(period, s->period);
    }
    /* With whole periods in each block, what repeats is packed only once. */
    if (period > 1) p->length -= p->length % period;
}

/* Visits the whole shape as one block, if every input is plain. Most small
 * tensors are, and for them the rest would cost more than the arithmetic. */
static bool visit_whole(const plan *p) {
    pl_element_block block;
    block.begin = 0;
    block.count = p->count;
    block.uniform = 0;
    for (int k = 0; k < p->job->input_count; k++) {
        if (!is_plain(&p->sources[k])) return false;
        fetch_plain(&p->sources[k], k, &block);
    }
    p->job->visit(p->job->user, &block);
    return true;
}

void pl_for_blocks(const pl_kernels *kernels, pl_threads *threads, const pl_block_job *job) {
    plan p;
    p.job = job;
    p.kernels = kernels;
    p.row = p.count = pl_tensor_count(job->shape);
    p.length = job->length;
    p.bounded = job->bounded;
    if (p.count == 0) return;
    for (int k = 0; k < job->input_count; k++)
        open_source(&p.sources[k], job->inputs[k], &p);
    if (p.count <= p.length && visit_whole(&p)) return;
    plan_blocks(&p);
    if (p.count <= p.length)
        visit_blocks(&p, 0, 1, 0);
    else
        pl_parallel(threads, pl_ceil_div(p.count, p.length), job->cost * (double)p.length,
                    visit_blocks, &p);
}
