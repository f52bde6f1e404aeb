#include "device/rows.h"

#include "device/layout.h"
#include "device/sources.h"
#include "device/transfer.h"

static void write_rows(pl_text *text, const void *key) {
    static const char kernels[] = {
#include "rows_text.inc"
    };
    pl_write_lines(text, PLAIT_FLOAT32);
    pl_text_printf(text, "%s", kernels);
}

static void write_ranking(pl_text *text, const void *key) {
    static const char kernels[] = {
#include "ranking_text.inc"
    };
    pl_write_lines(text, PLAIT_UINT64);
    pl_text_printf(text, "%s", kernels);
}

enum { SOFTMAX, NORM, NORM_GRADIENT };
static const pl_kernel_source rows = {"row", {"softmax", "norm", "norm_gradient"}, write_rows};
static const pl_kernel_source ranking = {"ranking", {"rank"}, write_ranking};

static pl_row_parameters describe(const pl_queue *queue, pl_along along, bool variant) {
    return (pl_row_parameters){pl_lines_of(queue->device, along.outer, along.length, along.inner),
                               variant};
}

void pl_device_softmax(pl_queue *queue, pl_along along, bool logarithm, const pl_tensor *y,
                       const pl_tensor *x) {
    pl_row_parameters p = describe(queue, along, logarithm);
    pl_tensor there = pl_queue_operand(queue, x);
    pl_queue_launch(queue, &(pl_kernel_call){pl_queue_module(queue, &rows, "", 0),
                                             SOFTMAX,
                                             {pl_groups_of_lines(&p.lines)},
                                             PL_ARGUMENTS(p, y, &there)});
}

/* A term as one dense row, or else as one for each. */
static pl_tensor as_rows(pl_queue *queue, const pl_device_norm *norm, const pl_tensor *term,
                         int *out_step) {
    if (!term) return (pl_tensor){0};
    const pl_tensor *x = norm->x;
    pl_tensor view = pl_tensor_broadcast(term, x->rank, x->dims);
    bool is_one_row = pl_product(term->dims, 0, term->rank - (x->rank - norm->axis)) == 1;
    for (int axis = 0; is_one_row && axis < norm->axis; axis++)
        view.dims[axis] = 1;
    *out_step = is_one_row ? 0 : (int)pl_product(x->dims, norm->axis, x->rank);
    return pl_dense_operand(queue, &view, PLAIT_FLOAT32);
}

static pl_row_parameters describe_norm(const pl_queue *queue, const pl_device_norm *norm) {
    pl_row_parameters p =
        describe(queue, pl_along_axes(norm->x, norm->axis, norm->x->rank), norm->centre);
    p.epsilon = norm->epsilon;
    return p;
}

void pl_device_normalise(pl_queue *queue, const pl_device_norm *norm, const pl_tensor *y,
                         const pl_tensor *means, const pl_tensor *inverse_deviations) {
    pl_row_parameters p = describe_norm(queue, norm);
    pl_tensor x = pl_queue_operand(queue, norm->x);
    pl_tensor scale = as_rows(queue, norm, norm->scale, &p.scale_step);
    pl_tensor bias = as_rows(queue, norm, norm->bias, &p.bias_step);
    pl_queue_launch(
        queue, &(pl_kernel_call){pl_queue_module(queue, &rows, "", 0),
                                 NORM,
                                 {pl_groups_of_lines(&p.lines)},
                                 PL_ARGUMENTS(p, y, &x, &scale, &bias, means, inverse_deviations)});
}

void pl_device_pull_back_norm(pl_queue *queue, const pl_device_norm *norm, const pl_tensor *dy,
                              const pl_tensor *dx, const pl_tensor *dscale) {
    pl_row_parameters p = describe_norm(queue, norm);
    pl_tensor x = pl_queue_operand(queue, norm->x), given = pl_queue_operand(queue, dy);
    pl_tensor scale = as_rows(queue, norm, norm->scale, &p.scale_step);
    pl_queue_launch(queue, &(pl_kernel_call){pl_queue_module(queue, &rows, "", 0),
                                             NORM_GRADIENT,
                                             {pl_groups_of_lines(&p.lines)},
                                             PL_ARGUMENTS(p, dx, &x, &scale, &given, dscale)});
}

void pl_device_rank(pl_queue *queue, pl_along along, int64_t wanted, bool greatest,
                    const pl_tensor *values, const pl_tensor *positions, const pl_tensor *x) {
    pl_row_parameters p = describe(queue, along, greatest);
    pl_tensor there = pl_queue_operand(queue, x);
    p.wanted = (int)wanted;
    pl_queue_launch(queue, &(pl_kernel_call){pl_queue_module(queue, &ranking, "", 0),
                                             0,
                                             {pl_groups_of_lines(&p.lines)},
                                             PL_ARGUMENTS(p, values, positions, &there)});
}
