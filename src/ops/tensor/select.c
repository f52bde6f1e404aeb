/* NonZero, Compress and Unique, whose sizes depend on the elements that they choose. */
#include "base/convert.h"
#include "ops/core/axes.h"
#include "ops/core/extremes.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"
#include "ops/tensor/ranking.h"

#include <stdlib.h>

/* NonZero */

/* Exporters also count by finding the nonzero elements of a tensor of ones. */
static bool is_all_set(pl_infer *c) {
    pl_extremes x;
    return pl_extremes_read(c, 0, &x) && !x.assumed && pl_extremes_exclude_zero(c->algebra, &x);
}

static void infer_non_zero(pl_infer *c) {
    const pl_type *x = c->in[0];
    pl_dim count = pl_dim_product(c->algebra, x->dims, 0, x->rank);
    c->out[0].dtype = PLAIT_INT64;
    pl_infer_append(c, 0, pl_dim_of(x->rank));
    pl_infer_append(c, 0, is_all_set(c) ? count : pl_dim_unknown_up_to(c->algebra, count));
}

static void extremes_of_non_zero(pl_infer *c) {
    const pl_type *x = c->in[0];
    if (x->rank == 0 || !is_all_set(c)) return;
    pl_dim longest = x->dims[0];
    for (int axis = 1; axis < x->rank; axis++)
        longest = pl_dim_max(c->algebra, longest, x->dims[axis]);
    pl_extremes found = pl_extremes_between(&c->out[0], pl_dim_of(0),
                                            pl_dim_affine(c->algebra, longest, 1, -1), false);
    if (x->rank == 1) {
        found.steps[1] = pl_dim_of(1);
        pl_extremes_complete(c->algebra, &c->out[0], &found);
    }
    pl_extremes_write(c, 0, &found);
}

/* The type of the two halves of a complex type; any other type is its own. */
static plait_dtype part_type(plait_dtype dtype) {
    return dtype == PLAIT_COMPLEX64    ? PLAIT_FLOAT32
           : dtype == PLAIT_COMPLEX128 ? PLAIT_FLOAT64
                                       : dtype;
}

/* Whether each element is other than zero, in scratch memory; NULL on failure. */
static const uint8_t *find_nonzero(pl_run *c, const pl_tensor *x) {
    int64_t count = pl_tensor_count(x), parts = part_type(x->dtype) == x->dtype ? 1 : 2;
    if (x->dtype == PLAIT_BOOL && count > 0) return x->data;
    uint8_t *set = pl_run_scratch(c, (size_t)count, (size_t)parts);
    if (!set || count == 0) return set;
    if (x->dtype != PLAIT_STRING)
        pl_convert(set, PLAIT_BOOL, x->data, part_type(x->dtype), count * parts);
    for (int64_t i = 0; x->dtype == PLAIT_STRING && i < count; i++)
        set[i] = ((const plait_string *)x->data)[i].size > 0;
    for (int64_t i = 0; parts == 2 && i < count; i++)
        set[i] = set[2 * i] | set[2 * i + 1];
    return set;
}

static plait_status run_non_zero(pl_run *c) {
    const pl_tensor *x = c->in[0];
    const uint8_t *set = find_nonzero(c, x);
    if (!set) return pl_status(c->env);
    int64_t count = pl_tensor_count(x), found = 0, position[PLAIT_MAX_RANK] = {0};
    for (int64_t i = 0; i < count; i++)
        found += set[i] != 0;
    PL_TRY(pl_run_allocate(c, 0, 2, (int64_t[]){x->rank, found}));
    int64_t *coordinates = c->out[0]->data;
    for (int64_t i = 0, column = 0; column < found; i++) {
        for (int axis = 0; set[i] && axis < x->rank; axis++)
            coordinates[axis * found + column] = position[axis];
        column += set[i] != 0;
        for (int axis = x->rank - 1; axis >= 0 && ++position[axis] == x->dims[axis]; axis--)
            position[axis] = 0;
    }
    return PLAIT_OK;
}

/* Compress and Unique both pick from an axis or, without one, from the flattened input. */

/* How many there are to pick from. */
static pl_dim count_choices(pl_infer *c) {
    const pl_type *x = c->in[0];
    if (!pl_attr_find(c->node, "axis")) return pl_dim_product(c->algebra, x->dims, 0, x->rank);
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), x->rank);
    return pl_failed(c->env) ? pl_dim_of(0) : x->dims[axis];
}

/* Gives output 0 its shape, for up to `most` picks, and returns their number. */
static pl_dim infer_picks(pl_infer *c, pl_dim most) {
    pl_dim count = pl_dim_unknown_up_to(c->algebra, most);
    if (!pl_attr_find(c->node, "axis")) {
        pl_infer_append(c, 0, count);
    } else if (!pl_failed(c->env)) {
        pl_infer_like(c, 0, 0);
        c->out[0].dims[pl_axis(pl_attr_int(c->node, "axis", 0), c->in[0]->rank)] = count;
    }
    return count;
}

static pl_tensor source_of_picks(const pl_run *c, int *out_axis) {
    pl_tensor x = *c->in[0];
    *out_axis = pl_axis(pl_attr_int(c->node, "axis", 0), x.rank);
    if (pl_attr_find(c->node, "axis")) return x;
    return (pl_tensor){x.dtype, 1, x.data, x.buffer, {pl_tensor_count(&x)}, {1}};
}

static plait_status write_picks(pl_run *c, const int64_t *picks, int64_t count) {
    int axis;
    pl_tensor x = source_of_picks(c, &axis), shape = x;
    shape.dims[axis] = count;
    PL_TRY(pl_run_allocate(c, 0, shape.rank, shape.dims));
    return c->out[0] ? pl_run_pick(c, c->out[0], &x, axis, picks, count) : PLAIT_OK;
}

static void unpick(pl_vjp *c, pl_edge *picks) {
    pl_builder *b = c->b;
    int64_t axis = pl_attr_int(c->node, "axis", 0);
    pl_edge *x = c->in[0];
    pl_edge *source = pl_attr_find(c->node, "axis") ? x : pl_reshape_to(b, x, PL_INTS(-1));
    pl_edge *grad = pl_unpick(b, c->out_grad[0], picks, axis, pl_size_of(b, source, axis));
    c->in_grad[0] = source == x ? grad : pl_reshape_like(b, grad, x);
}

static void infer_compress(pl_infer *c) {
    if (pl_infer_rank(c, 1, 1, 1))
        infer_picks(c, pl_dim_min(c->algebra, count_choices(c), c->in[1]->dims[0]));
}

static plait_status run_compress(pl_run *c) {
    int axis;
    pl_tensor x = source_of_picks(c, &axis);
    const uint8_t *condition = c->in[1]->data;
    int64_t length = c->in[1]->dims[0], count = 0;
    int64_t *picks = pl_run_scratch(c, (size_t)length, sizeof(int64_t));
    if (!picks) return pl_status(c->env);
    for (int64_t i = 0; i < length && i < x.dims[axis]; i++)
        if (condition[i]) picks[count++] = i;
    return write_picks(c, picks, count);
}

static void vjp_compress(pl_vjp *c) {
    pl_builder *b = c->b;
    if (!pl_attr_find(c->node, "axis") || !pl_type_is_ranked(&c->out_grad[0]->type)) {
        pl_vjp_moved(c);
        return;
    }
    pl_edge *all = pl_iota(b, pl_length_of(b, c->in[0], pl_attr_int(c->node, "axis", 0)));
    unpick(c, pl_emit2(b, "Compress", all, c->in[1]));
}

static void infer_unique(pl_infer *c) {
    pl_dim length = count_choices(c), count = infer_picks(c, length);
    for (int i = 1; i < 4; i++) {
        c->out[i].dtype = PLAIT_INT64;
        pl_infer_append(c, i, i == 2 ? length : count);
    }
}

/* One of the slices that Unique compares: `length` keys, or else strings. */
typedef struct slice {
    const uint64_t *keys;
    const plait_string *strings;
    int64_t length, index;
} slice;

static int compare_contents(const slice *a, const slice *b) {
    int order = 0;
    for (int64_t i = 0; !order && i < a->length; i++)
        order = a->strings ? pl_string_compare(a->strings[i], b->strings[i])
                           : (a->keys[i] > b->keys[i]) - (a->keys[i] < b->keys[i]);
    return order;
}

static int compare_slices(const void *left, const void *right) {
    const slice *a = left, *b = right;
    int order = compare_contents(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static const uint64_t *make_keys(pl_run *c, const void *numbers, plait_dtype dtype, int64_t count) {
    plait_dtype wide = pl_dtype_is_float(dtype) ? PLAIT_FLOAT64
                       : dtype == PLAIT_UINT64  ? dtype
                                                : PLAIT_INT64;
    void *widened = pl_run_scratch(c, (size_t)count, sizeof(uint64_t));
    uint64_t *keys = pl_run_scratch(c, (size_t)count, sizeof(uint64_t));
    if (!widened || !keys) return NULL;
    pl_convert(widened, wide, numbers, dtype, count);
    for (int64_t i = 0; i < count; i++)
        keys[i] = pl_key_at(widened, wide, i);
    return keys;
}

/* Sorts slices of numbers by their first keys, and only the ties by comparing the rest. */
static void sort_numbers(pl_run *c, const uint64_t *keys, int64_t length, int64_t count,
                         slice *out_slices) {
    pl_ranked *room = pl_run_scratch(c, (size_t)count, 2 * sizeof(pl_ranked));
    if (!room) return;
    for (int64_t i = 0; i < count; i++)
        room[i] = (pl_ranked){length > 0 ? keys[i * length] : 0, i};
    const pl_ranked *order = pl_radix_sort(room, room + count, count);
    for (int64_t i = 0, first = 0; i < count; i++) {
        out_slices[i] = (slice){keys + order[i].index * length, NULL, length, order[i].index};
        if (length <= 1 || (i + 1 < count && order[i + 1].key == order[i].key)) continue;
        qsort(out_slices + first, (size_t)(i + 1 - first), sizeof(slice), compare_slices);
        first = i + 1;
    }
}

/* The positions of `axis` of `x` in ascending order, in scratch memory, unless the run fails. */
static slice *sort_slices(pl_run *c, const pl_tensor *x, int axis) {
    int order[PLAIT_MAX_RANK];
    for (int i = 0; i < x->rank; i++)
        order[i] = i == 0 ? axis : i <= axis ? i - 1 : i;
    pl_tensor moved = pl_tensor_permute(x, order), rows;
    if (pl_run_scratch_tensor(c, x->dtype, x->rank, moved.dims, &rows)) return NULL;
    pl_run_copy(c, &rows, &moved);
    plait_dtype dtype = part_type(x->dtype);
    int64_t count = rows.dims[0];
    int64_t length = pl_product(rows.dims, 1, rows.rank) * (dtype == x->dtype ? 1 : 2);
    const uint64_t *keys =
        dtype == PLAIT_STRING ? NULL : make_keys(c, rows.data, dtype, count * length);
    slice *slices = pl_run_scratch(c, (size_t)count, sizeof(slice));
    if (pl_failed(c->env)) return NULL;
    if (keys) {
        sort_numbers(c, keys, length, count, slices);
        return slices;
    }
    for (int64_t i = 0; i < count; i++)
        slices[i] = (slice){NULL, (plait_string *)rows.data + i * length, length, i};
    qsort(slices, (size_t)count, sizeof(slice), compare_slices);
    return slices;
}

static plait_status write_vector(pl_run *c, int output, const int64_t *values, int64_t count) {
    if (!c->out[output]) return PLAIT_OK;
    PL_TRY(pl_run_allocate(c, output, 1, &count));
    memcpy(c->out[output]->data, values, (size_t)count * sizeof(int64_t));
    return PLAIT_OK;
}

static plait_status run_unique(pl_run *c) {
    int axis;
    pl_tensor x = source_of_picks(c, &axis);
    int64_t length = x.dims[axis], count = 0;
    const slice *sorted = sort_slices(c, &x, axis);
    int64_t *leader = pl_run_scratch(c, (size_t)length, 4 * sizeof(int64_t));
    PL_TRY(pl_status(c->env));
    int64_t *firsts = leader + length, *inverse = firsts + length, *counts = inverse + length;
    /* A slice's leader is the first that equals it, which comes first in either order. */
    for (int64_t i = 0; i < length; i++) {
        bool repeats = i > 0 && compare_contents(&sorted[i - 1], &sorted[i]) == 0;
        leader[sorted[i].index] = repeats ? leader[sorted[i - 1].index] : sorted[i].index;
    }
    bool in_order = pl_attr_int(c->node, "sorted", 1) != 0;
    for (int64_t i = 0; i < length; i++) {
        int64_t at = in_order ? sorted[i].index : i;
        if (leader[at] == at) {
            firsts[count] = at;
            counts[count] = 0;
            inverse[at] = count++;
        }
        inverse[at] = inverse[leader[at]];
        counts[inverse[at]]++;
    }
    PL_TRY(write_vector(c, 1, firsts, count));
    PL_TRY(write_vector(c, 2, inverse, length));
    PL_TRY(write_vector(c, 3, counts, count));
    return write_picks(c, firsts, count);
}

static void vjp_unique(pl_vjp *c) {
    unpick(c, pl_chosen_indices(c, 4));
}

/* With no axis, it flattens its input. */
static int track_compress(const pl_site *s) {
    return pl_attr_find(s->node, "axis") ? pl_track_all_but_axis(s) : PL_AXIS_LOST;
}

const pl_op pl_tensor_select_ops[] = {
    {"NonZero", .flags = PL_OP_ZERO_GRADIENT, .infer = infer_non_zero,
     .contents = extremes_of_non_zero, .run = run_non_zero, .axes = &pl_axes_lost,
     .singular = PL_INPUT(0)},
    {"Compress", .infer = infer_compress, .run = run_compress, .vjp = vjp_compress,
     .axes = PL_AXES(track_compress, PL_INPUT(0))},
    {"Unique", .infer = infer_unique, .run = run_unique, .vjp = vjp_unique, .axes = &pl_axes_lost},
    {0},
};
