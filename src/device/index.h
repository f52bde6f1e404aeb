/* Gathers, scatters and other work by position, on a device. An index that is out of range is an
 * error of the queue's next wait. */
#ifndef PL_DEVICE_INDEX_H
#define PL_DEVICE_INDEX_H

#include "device/kernels/parameters.h"
#include "device/reduce.h"

/* Three tensors of one shape, in any layout. At each position, the value belongs to the element of
 * the data that lies a tuple of indices away from the origin. Indices are int32 or int64, and count
 * from the end if they are negative. */
typedef struct pl_indexing {
    pl_tensor values;
    pl_tensor indices; /* The first of each tuple. */
    pl_tensor origins; /* A view of `data`. */
    const pl_tensor *data;
    int depth;          /* Of a tuple; at most PL_MOST_INDEXED_AXES. */
    int first_axis;     /* Of the data, that a tuple indexes. */
    int64_t tuple_step; /* From one of its indices to the next. */
} pl_indexing;

/* All of its tensors are on the device. */
void pl_device_gather(pl_queue *queue, const pl_indexing *x);

/* The types that a scatter can combine. */
enum { PL_SCATTERED_TYPES = PL_FOLDED_TYPES | PL_I32 };

/* `how` is a PL_FOLD_ or PL_SCATTER_REPLACES. Only values that differ along `axis` alone may meet
 * in one element, and they do so in order. But where they replace it, and are thousands apart, any
 * of them may be the last. */
void pl_device_scatter(pl_queue *queue, const pl_indexing *x, int axis, int how);

/* As a Gather of `axis`, into a dense `to`. The other two may be on either side. */
void pl_device_pick(pl_queue *queue, const pl_tensor *to, const pl_tensor *from, int axis,
                    const pl_tensor *indices);

/* Each position along the middle axis of `to` is a weighted sum of positions of `from`. Both are
 * dense float32. The indices, which are int64 and in range, and the weights are [positions, taps].
 */
void pl_device_blend(pl_queue *queue, pl_along along, const pl_tensor *to, const pl_tensor *from,
                     const pl_tensor *indices, const pl_tensor *weights);

/* Fills a dense int64 tensor with start, start + step, and so on. */
void pl_device_count_up(pl_queue *queue, const pl_tensor *to, int64_t start, int64_t step);

#endif
