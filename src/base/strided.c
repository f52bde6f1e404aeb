#include "base/strided.h"

static int64_t step_along(const pl_tensor *operand, int rank, int axis) {
    int own = axis - (rank - operand->rank);
    if (own < 0 || operand->dims[own] == 1) return 0;
    return operand->strides[own] * (int64_t)pl_dtype_size(operand->dtype);
}

void pl_strided_init(pl_strided_iter *out_walk, const pl_tensor *const *operands,
                     int operand_count) {
    pl_strided_iter *walk = out_walk;
    const pl_tensor *lead = operands[0];
    walk->operand_count = operand_count;
    walk->count = pl_tensor_count(lead);
    walk->rank = 0;
    walk->dims[0] = 1;
    for (int k = 0; k < operand_count; k++) {
        walk->data[k] = operands[k]->data;
        walk->steps[k][0] = (int64_t)pl_dtype_size(operands[k]->dtype);
    }
    for (int axis = 0; axis < lead->rank; axis++) {
        int64_t size = lead->dims[axis], steps[PL_STRIDED_OPERANDS];
        if (size == 1) continue;
        bool merges = walk->rank > 0;
        for (int k = 0; k < operand_count; k++) {
            steps[k] = step_along(operands[k], lead->rank, axis);
            merges = merges && walk->steps[k][walk->rank - 1] == steps[k] * size;
        }
        if (!merges) walk->dims[walk->rank++] = 1;
        walk->dims[walk->rank - 1] *= size;
        for (int k = 0; k < operand_count; k++)
            walk->steps[k][walk->rank - 1] = steps[k];
    }
    if (walk->rank == 0) walk->rank = 1;
}

static void move_along(const pl_strided_iter *walk, int axis, int64_t distance, char **data) {
    for (int k = 0; k < walk->operand_count; k++)
        data[k] += distance * walk->steps[k][axis];
}

void pl_strided_visit(const pl_strided_iter *walk, int64_t begin, int64_t end,
                      pl_row_function *visit, void *user) {
    if (begin >= end) return;
    int inner = walk->rank - 1;
    int64_t position[PLAIT_MAX_RANK] = {0}, steps[PL_STRIDED_OPERANDS];
    char *data[PL_STRIDED_OPERANDS];
    for (int k = 0; k < walk->operand_count; k++) {
        data[k] = walk->data[k];
        steps[k] = walk->steps[k][inner];
    }
    int64_t rest = begin;
    for (int axis = inner; rest > 0; axis--) {
        position[axis] = rest % walk->dims[axis];
        rest /= walk->dims[axis];
        move_along(walk, axis, position[axis], data);
    }
    for (;;) {
        int64_t length = pl_min(walk->dims[inner] - position[inner], end - begin);
        visit(user, data, steps, length);
        begin += length;
        if (begin == end) return;
        int axis = inner;
        do {
            move_along(walk, axis, -position[axis], data);
            position[axis--] = 0;
        } while (position[axis] + 1 == walk->dims[axis]);
        position[axis]++;
        move_along(walk, axis, 1, data);
    }
}
