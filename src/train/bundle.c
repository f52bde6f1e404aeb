#include "train/bundle.h"

#include "base/memory.h"
#include "device/map.h"

#include <math.h>

/* In elements. OpenCL may refuse one allocation of more than a quarter of a small device. */
enum { ALIGNMENT = 32, LONGEST_STRAND = 1 << 27 };

typedef struct place {
    size_t strand;
    int64_t start;
} place;

static bool have_one_rate(const double *rates, size_t a, size_t b) {
    return !rates || rates[a] == rates[b] || (isnan(rates[a]) && isnan(rates[b]));
}

/* Lengthens the first strand that suits tensor number `index`, or else a new one. */
static place find_place(pl_bundle *bundle, const pl_tensor *tensor, const double *rates,
                        size_t index) {
    int64_t length = pl_round_up(pl_max(pl_tensor_count(tensor), 1), ALIGNMENT);
    struct pl_strand *strand = bundle->strands, *end = strand + bundle->count;
    while (strand < end &&
           (strand->vector.dtype != tensor->dtype || !have_one_rate(rates, strand->leader, index) ||
            strand->vector.dims[0] + length > LONGEST_STRAND))
        strand++;
    if (strand == end)
        bundle->strands[bundle->count++] =
            (struct pl_strand){{tensor->dtype, 1, .strides = {1}}, index};
    strand->vector.dims[0] += length;
    return (place){(size_t)(strand - bundle->strands), strand->vector.dims[0] - length};
}

static plait_status allocate_zeros(pl_queue *queue, pl_tensor *vector) {
    if (!pl_dtype_in(vector->dtype, pl_device_number_types(queue->device)))
        return pl_fail(queue->env, PLAIT_UNSUPPORTED, "%s cannot train weights of %s",
                       queue->device->name, plait_dtype_name(vector->dtype));
    PL_TRY(pl_device_allocate(queue->env, queue->device, vector));
    pl_tensor zeros = {vector->dtype, 1, &(double){0}, .dims = {vector->dims[0]}};
    pl_device_copy(queue, vector, &zeros);
    return pl_status(queue->env);
}

static plait_status add_view(pl_env *env, pl_bundle *bundle, const pl_tensor *like, place at) {
    pl_tensor rest = pl_tensor_slice(&bundle->strands[at.strand].vector, 0, at.start, 1),
              view = *like;
    pl_tensor_set_contiguous(&view);
    view.data = rest.data;
    view.buffer = rest.buffer;
    pl_value shared = pl_value_of(pl_tensor_share(&view));
    return pl_list_insert(env, &bundle->tensors, bundle->tensors.count, &shared);
}

plait_status pl_bundle_create(pl_queue *queue, const pl_value *like, const double *rates,
                              pl_bundle *out_bundle) {
    pl_env *env = queue->env;
    *out_bundle =
        (pl_bundle){{.kind = PLAIT_LIST}, pl_alloc(env, like->count, sizeof *out_bundle->strands)};
    place *places = pl_alloc(env, like->count, sizeof *places);
    if (places && out_bundle->strands) {
        for (size_t i = 0; i < like->count; i++)
            places[i] = find_place(out_bundle, &like->items[i].tensor, rates, i);
        for (size_t i = 0; i < out_bundle->count && !pl_failed(env); i++)
            allocate_zeros(queue, &out_bundle->strands[i].vector);
        for (size_t i = 0; i < like->count && !pl_failed(env); i++)
            add_view(env, out_bundle, &like->items[i].tensor, places[i]);
    }
    pl_free(places);
    return pl_status(env);
}

void pl_bundle_free(pl_bundle *bundle) {
    pl_value_release(&bundle->tensors);
    for (size_t i = 0; i < bundle->count; i++)
        pl_tensor_release(&bundle->strands[i].vector);
    pl_free(bundle->strands);
    *bundle = (pl_bundle){0};
}

void pl_bundle_write(pl_queue *queue, const pl_bundle *to, const pl_value *from) {
    for (size_t i = 0; i < to->tensors.count; i++)
        pl_queue_write(queue, &to->tensors.items[i].tensor, &from->items[i].tensor);
}

void pl_bundle_read(pl_queue *queue, const pl_value *to, const pl_bundle *from) {
    for (size_t i = 0; i < to->count; i++)
        pl_queue_read(queue, &to->items[i].tensor, &from->tensors.items[i].tensor);
}

void pl_bundle_copy(pl_queue *queue, const pl_bundle *to, const pl_bundle *from) {
    for (size_t i = 0; i < to->count && !pl_failed(queue->env); i++)
        pl_device_copy(queue, &to->strands[i].vector, &from->strands[i].vector);
}
