/* The copies of map.h. */
#include "device/layout.h"
#include "device/map.h"
#include "device/sources.h"

static void write_source(pl_text *text, const void *key) {
    static const char kernels[] = {
#include "copy_text.inc"
    };
    pl_text_printf(text, "%s", kernels);
}

enum { COPY, TRANSPOSE };
static const pl_kernel_source source = {"copy", {"copy", "transpose"}, write_source};

enum { TO, FROM };

void pl_expect_copies(pl_queue *queue) {
    pl_queue_module(queue, &source, "", 0);
}

/* The axis other than the last along which the source is contiguous, if squares would repay. */
static int axis_to_transpose(const pl_tensor *from) {
    enum { SHORTEST = 8 };
    int last = from->rank - 1;
    if (last < 1 || from->strides[last] == 1 || from->strides[last] == 0) return -1;
    for (int axis = 0; axis < last; axis++)
        if (from->strides[axis] == 1 && pl_min(from->dims[axis], from->dims[last]) >= SHORTEST)
            return axis;
    return -1;
}

/* The walk is then over squares, and its first two axes are those of a square. */
static int64_t describe_squares(const pl_tensor *tensors, int across, pl_copy_parameters *p) {
    int order[PLAIT_MAX_RANK], last = tensors->rank - 1;
    for (int axis = 0; axis <= last; axis++)
        order[axis] = axis == across ? last - 1 : axis == last - 1 ? across : axis;
    pl_tensor to = pl_tensor_permute(&tensors[TO], order);
    pl_tensor from = pl_tensor_permute(&tensors[FROM], order);
    p->to = pl_steps_of(&to);
    p->from = pl_steps_of(&from);
    p->columns = (int)to.dims[last];
    p->rows = (int)to.dims[last - 1];
    for (int axis = last - 1; axis <= last; axis++)
        to.dims[axis] = pl_ceil_div(to.dims[axis], PL_SQUARE_SIDE);
    p->walk = pl_walk_over(&to);
    return p->walk.count;
}

static void launch(pl_queue *queue, const pl_tensor *tensors, const void *user) {
    const pl_tensor *to = &tensors[TO], *from = &tensors[FROM];
    pl_copy_parameters p = {pl_walk_over(to), pl_steps_of(to), pl_steps_of(from),
                            (int)pl_dtype_size(to->dtype)};
    int across = axis_to_transpose(from);
    int64_t groups = across < 0 ? pl_groups_for(p.walk.count, PL_WALK_BATCH)
                                : describe_squares(tensors, across, &p);
    pl_queue_launch(queue, &(pl_kernel_call){pl_queue_module(queue, &source, "", 0),
                                             across < 0 ? COPY : TRANSPOSE,
                                             {groups},
                                             PL_ARGUMENTS(p, to, from)});
}

void pl_device_copy(pl_queue *queue, const pl_tensor *to, const pl_tensor *from) {
    if (pl_tensor_count(to) == 0) return;
    int order[PLAIT_MAX_RANK];
    pl_tensor_order_by_stride(to, order);
    pl_tensor there = pl_queue_operand(queue, from);
    pl_tensor tensors[] = {pl_tensor_permute(to, order), pl_tensor_permute(&there, order)};
    pl_for_each_walk(queue, tensors, PL_COUNT(tensors), launch, NULL);
}
