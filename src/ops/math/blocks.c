#include "ops/math/blocks.h"
#include "base/strided.h"

enum {
    STAGE_BYTES = PL_BLOCK_LENGTH * sizeof(double),
    /* Rows shorter than this are packed together, since a block for each would cost more. */
    LONG_ROW = 192,
};

/* One input, with its axes merged. */
typedef struct source {
    const char *data;
    plait_dtype dtype, wanted;
    int rank;
    int64_t size;   /* Of an element, in bytes. */
    int64_t period; /* The elements after which it repeats itself. */
    bool usable;    /* Whether its elements are aligned and of the wanted type. */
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

/* A packed block, and which one it is. */
typedef struct stage {
    _Alignas(PL_BUFFER_ALIGNMENT) char bytes[STAGE_BYTES + PL_GATHER_SLACK];
    int64_t phase, count;
} stage;

static void open_source(source *s, const pl_tensor *input, plait_dtype wanted, const plan *p) {
    s->data = input->data;
    s->dtype = input->dtype;
    s->wanted = wanted;
    s->size = (int64_t)pl_dtype_size(input->dtype);
    s->usable =
        wanted == s->dtype && ((uintptr_t)s->data & (uintptr_t)(pl_min(s->size, 8) - 1)) == 0;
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

static void convert(const pl_kernels *kernels, void *to, plait_dtype to_type, const void *from,
                    plait_dtype from_type, int64_t count) {
    pl_convert_span(kernels, to_type, from_type, &(pl_span){to, {from}, 0, count});
}

static void pack_converted(const plan *p, const source *s, int64_t begin, int64_t count, char *to) {
    stage raw;
    pack(p, s, begin, count, raw.bytes);
    convert(p->kernels, to, s->wanted, raw.bytes, s->dtype, count);
}

/* Points input `k` of the block at its elements. */
static void fetch(const plan *p, int k, stage *room, pl_element_block *block) {
    const source *s = &p->sources[k];
    int64_t column, count = block->count;
    pl_strided_rows panel = locate(s, block->begin, &column);
    block->in[k] = room->bytes;
    if (column + count <= panel.length && (panel.step == 0 || panel.step == s->size)) {
        const char *first = panel.data + column * panel.step;
        if (panel.step == 0) block->uniform |= 1u << k;
        if (s->usable) {
            block->in[k] = first;
            return;
        }
        convert(p->kernels, room->bytes, s->wanted, first, s->dtype, panel.step ? count : 1);
        room->count = 0;
        return;
    }
    int64_t phase = block->begin % s->period;
    if (count <= room->count && phase == room->phase) return;
    (s->wanted == s->dtype ? pack : pack_converted)(p, s, block->begin, count, room->bytes);
    room->phase = phase;
    room->count = count;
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
        bool is_short = s->rank > 1 && row < LONG_ROW;
        if (is_short || (step != 0 && (step != s->size || !s->usable))) p->bounded = true;
        if (!is_short) p->row = pl_min(p->row, row);
        if (s->size > (int64_t)sizeof(double)) p->length = STAGE_BYTES / s->size;
        if (is_short && s->period <= PL_BLOCK_LENGTH / 2) period = pl_max(period, s->period);
    }
    /* With whole periods in each block, what repeats is packed only once. */
    if (period > 1) p->length -= p->length % period;
}

void pl_for_blocks(const pl_run *c, const pl_block_job *job) {
    plan p;
    p.job = job;
    p.kernels = c->kernels;
    p.row = p.count = pl_tensor_count(job->shape);
    p.length = PL_BLOCK_LENGTH;
    p.bounded = job->bounded;
    if (p.count == 0) return;
    for (int k = 0; k < job->input_count; k++)
        open_source(&p.sources[k], job->inputs[k], job->types[k], &p);
    plan_blocks(&p);
    if (p.count <= p.length)
        visit_blocks(&p, 0, 1, 0);
    else
        pl_parallel(c->threads, pl_ceil_div(p.count, p.length), job->cost * (double)p.length,
                    visit_blocks, &p);
}

/* One function */

typedef struct mapping {
    const pl_kernels *kernels;
    pl_scalar_function function;
    plait_dtype works_in, result;
    int input_count;
    const pl_tensor *out;
} mapping;

static void map_block(const void *user, const pl_element_block *block) {
    const mapping *m = user;
    _Alignas(PL_BUFFER_ALIGNMENT) char results[STAGE_BYTES];
    void *out = pl_block_in(block, m->out);
    bool converts = m->result != m->out->dtype;
    pl_span span = {converts ? results : out, {NULL}, block->uniform, block->count};
    for (int k = 0; k < m->input_count; k++)
        span.in[k] = block->in[k];
    pl_apply(m->kernels, &m->function, m->works_in, &span);
    if (converts) convert(m->kernels, out, m->out->dtype, results, m->result, block->count);
}

void pl_map_as(const pl_run *c, pl_scalar_function function, plait_dtype dtype,
               const pl_tensor *out, const pl_tensor *const *inputs, int input_count) {
    plait_dtype works_in = pl_function_works_in(function.kind, dtype);
    mapping m = {c->kernels,  function, works_in, pl_function_result(function.kind, works_in),
                 input_count, out};
    pl_block_job job = {
        .shape = out,
        .input_count = input_count,
        .inputs = inputs,
        .types = {function.kind == PL_FN_WHERE ? PLAIT_BOOL : works_in, works_in, works_in},
        .bounded = m.result != out->dtype,
        .cost = pl_function_cost(function.kind, works_in),
        .visit = map_block,
        .user = &m,
    };
    pl_for_blocks(c, &job);
}

void pl_map_pair(const pl_run *c, pl_function_kind kind, const pl_tensor *out, const pl_tensor *x,
                 const pl_tensor *y) {
    pl_map_as(c, (pl_scalar_function){kind}, x->dtype, out, (const pl_tensor *[]){x, y}, y ? 2 : 1);
}
