#include "device/layout.h"

#include <string.h>

static int64_t power_of_two_from(int64_t least) {
    int64_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

/* Granlund and Montgomery's method, for dividends under 2^31. */
pl_divisor pl_divisor_of(int64_t size) {
    size = pl_clamp(size, 1, INT32_MAX);
    int64_t power = power_of_two_from(size);
    return (pl_divisor){(int)size, (unsigned)(((power - size) << 32) / size + 1),
                        __builtin_ctzll((uint64_t)power)};
}

int64_t pl_parts_to_fill(const pl_device *device, int64_t groups, int64_t most) {
    enum { GROUPS_PER_UNIT = 3 };
    int64_t wanted = (int64_t)GROUPS_PER_UNIT * device->facts.compute_units;
    return pl_clamp((wanted + groups / 2) / pl_max(groups, 1), 1, pl_max(most, 1));
}

/* Axes */

static bool runs_on(const pl_tensor *tensors, int count, int axis) {
    for (const pl_tensor *t = tensors; t < tensors + count; t++)
        if (t->data && t->strides[axis] != t->dims[axis + 1] * t->strides[axis + 1]) return false;
    return true;
}

int pl_merge_axes(pl_tensor *tensors, int count, int axes) {
    for (int axis = axes - 1; axis >= 0; axis--) {
        int64_t size = tensors->dims[axis];
        if (size > 1 && (axis == axes - 1 || !runs_on(tensors, count, axis))) continue;
        for (pl_tensor *t = tensors; t < tensors + count; t++) {
            if (!t->data) continue;
            if (size > 1) t->dims[axis + 1] *= size;
            *t = pl_tensor_select(t, axis, 0);
        }
        axes--;
    }
    return axes;
}

pl_tensor pl_item_of(const pl_tensor *tensor, int axes, int64_t index) {
    pl_tensor item = *tensor;
    if (!item.data || axes <= 0) return item;
    item.data = (char *)item.data +
                pl_leading_offset(tensor, axes, index) * (int64_t)pl_dtype_size(item.dtype);
    item.rank -= axes;
    memcpy(item.dims, tensor->dims + axes, (size_t)item.rank * sizeof *item.dims);
    memcpy(item.strides, tensor->strides + axes, (size_t)item.rank * sizeof *item.strides);
    return item;
}

int64_t pl_size_back(const pl_tensor *tensor, int back) {
    return back < tensor->rank ? tensor->dims[tensor->rank - 1 - back] : 1;
}

int pl_stride_back(const pl_tensor *tensor, int back) {
    return pl_size_back(tensor, back) > 1 ? (int)tensor->strides[tensor->rank - 1 - back] : 0;
}

/* Walks */

pl_walk pl_walk_over(const pl_tensor *tensor) {
    pl_walk walk = {(int)pl_tensor_count(tensor), tensor->rank};
    for (int back = 0; back < PL_WALK_AXES; back++)
        walk.sizes[back] = pl_divisor_of(pl_size_back(tensor, back));
    return walk;
}

pl_steps pl_steps_of(const pl_tensor *tensor) {
    pl_steps steps;
    for (int back = 0; back < PL_WALK_AXES; back++)
        steps.along[back] = pl_stride_back(tensor, back);
    return steps;
}

void pl_for_each_walk(pl_queue *queue, pl_tensor *tensors, int count,
                      void (*launch)(pl_queue *queue, const pl_tensor *pieces, const void *user),
                      const void *user) {
    if (pl_failed(queue->env) || pl_tensor_count(tensors) == 0) return;
    int outer = pl_merge_axes(tensors, count, tensors->rank) - PL_WALK_AXES;
    if (outer <= 0) {
        launch(queue, tensors, user);
        return;
    }
    pl_tensor pieces[PL_MOST_OPERANDS];
    for (int64_t i = 0; i < pl_product(tensors->dims, 0, outer) && !pl_poll_at(queue->env, i);
         i++) {
        for (int k = 0; k < count; k++)
            pieces[k] = pl_item_of(&tensors[k], outer, i);
        launch(queue, pieces, user);
    }
}

/* Lines */

enum { PER_LANE = 4, WARP = 32 };

/* Lines that lie side by side get teams that do too, so that a warp reads adjacent elements. */
pl_line_layout pl_lines_of(const pl_device *device, int64_t outer, int64_t length, int64_t inner) {
    int64_t count = outer * inner, most = PL_GROUP_THREADS;
    if (inner > 1) most /= power_of_two_from(pl_min(inner, WARP));
    int64_t lanes = pl_min(power_of_two_from(pl_ceil_div(length, PER_LANE)), most);
    int64_t least = inner > 1 ? 1 : WARP;
    /* With many lines, long stretches for each lane cost less than sums across lanes. */
    while (lanes > least && length < lanes * PER_LANE * PER_LANE &&
           pl_parts_to_fill(device, count * lanes / PL_GROUP_THREADS / 8, 2) == 1)
        lanes /= 2;
    return (pl_line_layout){(int)count, (int)length, pl_divisor_of(inner),
                            (int)lanes, 1,           (int)length};
}

int64_t pl_groups_of_lines(const pl_line_layout *lines) {
    return pl_ceil_div(lines->count, PL_GROUP_THREADS / lines->lanes);
}

/* Pieces also keep a long sum accurate. */
void pl_cut_lines(const pl_device *device, pl_line_layout *lines) {
    enum { SHORTEST = 16, LONGEST = 1024, MOST_PIECES = 4096 };
    int64_t per_lane = pl_ceil_div(lines->length, lines->lanes);
    int64_t pieces = pl_parts_to_fill(device, pl_groups_of_lines(lines), per_lane / SHORTEST);
    pieces = pl_min(pl_max(pieces, pl_ceil_div(per_lane, LONGEST)), MOST_PIECES);
    lines->piece = (int)pl_max(pl_round_up(pl_ceil_div(lines->length, pieces), lines->lanes), 1);
    lines->pieces = (int)pl_max(pl_ceil_div(lines->length, lines->piece), 1);
}
