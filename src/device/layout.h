/* Describing tensors to kernels, which know a fixed number of axes and count with ints. */
#ifndef PL_DEVICE_LAYOUT_H
#define PL_DEVICE_LAYOUT_H

#include "device/kernels/parameters.h"
#include "device/queue.h"

/* A size of 0 counts as 1. */
pl_divisor pl_divisor_of(int64_t size);

/* How many groups have `per_thread` items for each thread, of `count` in all. */
static inline int64_t pl_groups_for(int64_t count, int per_thread) {
    return pl_ceil_div(count, (int64_t)PL_GROUP_THREADS * per_thread);
}

/* Into how many parts to cut work that has `groups`, so that it fills the device; at most `most`.
 */
int64_t pl_parts_to_fill(const pl_device *device, int64_t groups, int64_t most);

/* The first `axes` axes of some tensors have the same sizes, none of them 0. Drops those of size 1,
 * joins neighbours that run on in all the tensors, and returns how many are left. Tensors without
 * data are absent, and the first is not. */
int pl_merge_axes(pl_tensor *tensors, int count, int axes);

/* Item `index` of a tensor's first `axes` axes, without those. */
pl_tensor pl_item_of(const pl_tensor *tensor, int axes, int64_t index);

/* The stride of the axis that is `back` places before the last: 0 if there is none, or if its size
 * is 1. And its size, which is 1 if there is none. */
int pl_stride_back(const pl_tensor *tensor, int back);
int64_t pl_size_back(const pl_tensor *tensor, int back);

/* The PL_AS_ format of a type of float that is not wider than float32. */
static inline int pl_format_of(plait_dtype dtype) {
    return dtype == PLAIT_FLOAT16    ? PL_AS_FLOAT16
           : dtype == PLAIT_BFLOAT16 ? PL_AS_BFLOAT16
                                     : PL_AS_FLOAT32;
}

/* The walk over a tensor of at most PL_WALK_AXES, and an operand's steps in it. */
pl_walk pl_walk_over(const pl_tensor *tensor);
pl_steps pl_steps_of(const pl_tensor *tensor);

/* Calls `launch` for pieces of tensors of one shape, each of which a walk can cover. That is once
 * unless their layouts are far apart, and never if they are empty. It changes `tensors`. */
void pl_for_each_walk(pl_queue *queue, pl_tensor *tensors, int count,
                      void (*launch)(pl_queue *queue, const pl_tensor *pieces, const void *user),
                      const void *user);

/* The lines of dense [outer, length, inner], as one piece; and the groups that they take. */
pl_line_layout pl_lines_of(const pl_device *device, int64_t outer, int64_t length, int64_t inner);
int64_t pl_groups_of_lines(const pl_line_layout *lines);

/* Cuts those lines into pieces, if they are too few to fill the device. */
void pl_cut_lines(const pl_device *device, pl_line_layout *lines);

#endif
