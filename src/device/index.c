#include "device/index.h"

#include "device/layout.h"
#include "device/sources.h"

#include <string.h>

static void write_source(pl_text *text, const void *dtype) {
    static const char kernels[] = {
#include "index_text.inc"
    };
    pl_write_lines(text, *(const plait_dtype *)dtype);
    pl_text_printf(text, "%s", kernels);
}

enum { GATHER, SCATTER, BLEND, COUNT_UP };
static const pl_kernel_source source = {
    "index", {"gather", "scatter", "blend", "count_up"}, write_source};

/* Only a scatter that combines cares about the type. */
static pl_kernel_module *module_for(pl_queue *queue, plait_dtype dtype) {
    return pl_queue_module(queue, &source, &dtype, sizeof dtype);
}

enum { VALUES, INDICES, ORIGINS, WALKED };

typedef struct job {
    pl_kernel_module *module;
    int entry;
    pl_index_parameters p;
    const pl_indexing *indexing;
} job;

static job describe(pl_queue *queue, const pl_indexing *x, int entry, plait_dtype dtype) {
    job j = {module_for(queue, dtype),
             entry,
             {.width = (int)pl_dtype_size(x->values.dtype),
              .index_width = (int)pl_dtype_size(x->indices.dtype),
              .depth = x->depth,
              .tuple_step = (int)x->tuple_step,
              .owners = 1},
             x};
    for (int i = 0; i < x->depth; i++) {
        j.p.sizes[i] = (int)x->data->dims[x->first_axis + i];
        j.p.steps[i] = (int)x->data->strides[x->first_axis + i];
    }
    memcpy(j.p.site, (const void *)&queue->site, sizeof queue->site);
    pl_queue_check(queue, x->data);
    return j;
}

/* More owners fill the device, but each reads all the indices. */
static int count_owners(const pl_device *device, int64_t groups, const pl_index_parameters *p) {
    enum { LEAST_SHARE = 8 };
    int64_t most = pl_parts_to_fill(device, groups, p->span / LEAST_SHARE), owners = 1;
    while (2 * owners <= most)
        owners *= 2;
    return (int)owners;
}

static void launch(pl_queue *queue, const pl_tensor *pieces, const void *user) {
    const job *j = user;
    pl_index_parameters p = j->p;
    p.walk = pl_walk_over(pieces);
    p.values = pl_steps_of(&pieces[VALUES]);
    p.indices = pl_steps_of(&pieces[INDICES]);
    p.origins = pl_steps_of(&pieces[ORIGINS]);
    int64_t groups = pl_groups_for(p.walk.count, 1), spans = 1;
    if (j->entry == SCATTER) {
        spans = pl_ceil_div(p.length, p.span);
        p.owners = count_owners(queue->device, groups * spans, &p);
    }
    pl_tensor fault = pl_queue_fault_record(queue);
    pl_queue_launch(
        queue, &(pl_kernel_call){
                   j->module,
                   j->entry,
                   {groups, p.owners, spans},
                   PL_ARGUMENTS(p, &pieces[VALUES], &pieces[INDICES], &pieces[ORIGINS], &fault),
               });
}

void pl_device_gather(pl_queue *queue, const pl_indexing *x) {
    job j = describe(queue, x, GATHER, PLAIT_FLOAT32);
    pl_for_each_walk(queue, (pl_tensor[]){x->values, x->indices, x->origins}, WALKED, launch, &j);
}

void pl_device_scatter(pl_queue *queue, const pl_indexing *x, int axis, int how) {
    enum { ORDERED_REPLACEMENTS = 4096, MOST_SPANS = 65535 };
    int64_t length = x->values.dims[axis];
    if (pl_tensor_count(&x->values) == 0) return;
    bool replaces = how == PL_SCATTER_REPLACES;
    job j = describe(queue, x, SCATTER, replaces ? PLAIT_FLOAT32 : x->values.dtype);
    j.p.how = how;
    j.p.length = (int)length;
    j.p.span =
        (int)(replaces ? pl_clamp(ORDERED_REPLACEMENTS, pl_ceil_div(length, MOST_SPANS), length)
                       : length);
    j.p.value_step = (int)x->values.strides[axis];
    j.p.index_step = (int)x->indices.strides[axis];
    pl_queue_check(queue, &x->values);
    pl_queue_check(queue, &x->indices);
    pl_tensor firsts[] = {pl_tensor_select(&x->values, axis, 0),
                          pl_tensor_select(&x->indices, axis, 0),
                          pl_tensor_select(&x->origins, axis, 0)};
    pl_for_each_walk(queue, firsts, WALKED, launch, &j);
}

void pl_device_pick(pl_queue *queue, const pl_tensor *to, const pl_tensor *from, int axis,
                    const pl_tensor *indices) {
    pl_tensor data = pl_queue_operand(queue, from), picks = pl_queue_operand(queue, indices);
    if (pl_failed(queue->env)) return;
    pl_indexing x = {*to, picks, data, &data, 1, axis};
    x.origins.dims[axis] = 1;
    x.origins = pl_tensor_select(&x.origins, axis, 0);
    for (int i = 0; i < picks.rank; i++)
        x.origins = pl_tensor_unsqueeze(x.origins, axis);
    for (int i = axis + 1; i < data.rank; i++)
        x.indices = pl_tensor_unsqueeze(x.indices, x.indices.rank);
    x.origins = pl_tensor_broadcast(&x.origins, to->rank, to->dims);
    x.indices = pl_tensor_broadcast(&x.indices, to->rank, to->dims);
    pl_device_gather(queue, &x);
}

void pl_device_blend(pl_queue *queue, pl_along along, const pl_tensor *to, const pl_tensor *from,
                     const pl_tensor *indices, const pl_tensor *weights) {
    pl_blend_parameters p = {(int)pl_tensor_count(to), (int)along.length, (int)indices->dims[1],
                             pl_divisor_of(indices->dims[0]), pl_divisor_of(along.inner)};
    pl_tensor x = pl_queue_operand(queue, from), taps = pl_queue_operand(queue, indices);
    pl_tensor factors = pl_queue_operand(queue, weights);
    pl_queue_launch(queue, &(pl_kernel_call){module_for(queue, PLAIT_FLOAT32),
                                             BLEND,
                                             {pl_groups_for(p.count, 1)},
                                             PL_ARGUMENTS(p, to, &x, &taps, &factors)});
}

void pl_device_count_up(pl_queue *queue, const pl_tensor *to, int64_t start, int64_t step) {
    pl_count_parameters p = {(int)pl_tensor_count(to)};
    memcpy(p.start, &start, sizeof start);
    memcpy(p.step, &step, sizeof step);
    pl_queue_launch(queue, &(pl_kernel_call){module_for(queue, PLAIT_FLOAT32),
                                             COUNT_UP,
                                             {pl_groups_for(pl_tensor_count(to), 1)},
                                             PL_ARGUMENTS(p, to)});
}
