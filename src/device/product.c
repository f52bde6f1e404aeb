#include "device/product.h"

#include "device/layout.h"
#include "device/tiles.h"
#include "device/transfer.h"

enum { RESULT, LEFT, RIGHT, MATRICES };

/* The vendor's library */

/* It wants one stride of 1, and the other to pass a whole line. */
static bool find_library_strides(const pl_tensor *matrix, int32_t *out_row, int32_t *out_column) {
    int64_t rows = pl_size_back(matrix, 1), columns = pl_size_back(matrix, 0);
    *out_row = pl_stride_back(matrix, 1);
    *out_column = pl_stride_back(matrix, 0);
    return matrix->dtype == PLAIT_FLOAT32 && pl_stride_back(matrix, 2) >= 0 &&
           ((*out_column == 1 && *out_row >= columns) || (*out_row == 1 && *out_column >= rows));
}

/* On tensor cores the library is much the quicker, once a product is large enough to repay a second
 * kernel for the epilogue. */
static bool multiply_by_library(pl_queue *queue, pl_tiled_product *t) {
    enum { SMALLEST_SIDE = 32 };
    pl_library_product p = {(int32_t)t->rows,
                            (int32_t)t->columns,
                            (int32_t)t->depth,
                            (int32_t)t->inner_batches,
                            .a_batch = pl_stride_back(&t->left, 2),
                            .b_batch = pl_stride_back(&t->right, 2),
                            .c_batch = (int32_t)(t->rows * t->columns),
                            .precision = (int32_t)queue->precision};
    if (queue->precision == PLAIT_PRECISION_FLOAT32 || !queue->device->facts.has_tensor_cores ||
        t->outer_batches > 1 || pl_min(pl_min(t->rows, t->columns), t->depth) < SMALLEST_SIDE ||
        !find_library_strides(&t->left, &p.a_row, &p.a_depth) ||
        !find_library_strides(&t->right, &p.b_depth, &p.b_column) ||
        !pl_queue_has_library_products(queue))
        return false;
    pl_expect_product(queue, t);
    pl_tensor sums = t->epilogue->does_nothing
                         ? t->result
                         : pl_queue_scratch(queue, PLAIT_FLOAT32, t->result.rank, t->result.dims);
    pl_queue_launch(queue,
                    &(pl_kernel_call){NULL, 0, {1}, PL_ARGUMENTS(p, &t->left, &t->right, &sums)});
    if (!t->epilogue->does_nothing) pl_finish_product(queue, t, &sums);
    return true;
}

/* Stacks */

static pl_tiled_product describe(const pl_tensor *result, int64_t depth,
                                 const pl_bound_epilogue *epilogue) {
    pl_tiled_product t = {PL_LEFT_MATRIX,          pl_size_back(result, 3), pl_size_back(result, 2),
                          pl_size_back(result, 1), pl_size_back(result, 0), depth,
                          .result = *result,       .epilogue = epilogue};
    t.p.result =
        (pl_result_layout){.row_steps = {(int)t.columns},
                           .column_step = 1,
                           .batch_steps = {pl_stride_back(result, 3), pl_stride_back(result, 2)}};
    return t;
}

static void multiply_item(pl_queue *queue, const pl_tensor *all, int outer, int64_t index,
                          const pl_bound_epilogue *whole) {
    pl_tensor result = pl_item_of(&all[RESULT], outer, index);
    pl_bound_epilogue epilogue = *whole;
    pl_advance_device_epilogue(&epilogue, index * pl_tensor_count(&result));
    pl_tiled_product t = describe(&result, pl_size_back(&all[LEFT], 0), &epilogue);
    t.left = pl_item_of(&all[LEFT], outer, index);
    t.right = pl_item_of(&all[RIGHT], outer, index);
    pl_tensor columns = pl_transposed(&t.right);
    t.p.left = pl_layout_of_matrix(&t.left);
    t.p.right = pl_layout_of_matrix(&columns);
    if (!multiply_by_library(queue, &t)) pl_launch_product(queue, &t);
}

static pl_tensor operand_in(pl_queue *queue, const pl_tensor *matrix, pl_dtypes types) {
    if (pl_dtype_in(matrix->dtype, types)) return pl_queue_operand(queue, matrix);
    pl_tensor distinct = pl_tensor_distinct(matrix);
    pl_tensor converted = pl_dense_operand(queue, &distinct, PLAIT_FLOAT32);
    return pl_failed(queue->env) ? converted
                                 : pl_tensor_broadcast(&converted, matrix->rank, matrix->dims);
}

void pl_device_multiply(pl_queue *queue, const pl_tensor *a, const pl_tensor *b,
                        const pl_device_epilogue *epilogue, const pl_tensor *result) {
    if (pl_tensor_count(result) == 0) return;
    pl_tensor all[MATRICES] = {*result, operand_in(queue, a, PL_F32),
                               operand_in(queue, b, PL_F32 | PL_HALVES)};
    pl_bound_epilogue bound;
    pl_bind_device_epilogue(queue, epilogue, result, &bound);
    if (pl_failed(queue->env)) return;
    int outer = (int)pl_max(pl_merge_axes(all, MATRICES, result->rank - 2) - 2, 0);
    for (int64_t i = 0; i < pl_product(all->dims, 0, outer) && !pl_poll_at(queue->env, i); i++)
        multiply_item(queue, all, outer, i, &bound);
}

void pl_device_multiply_coded(pl_queue *queue, const pl_tensor *a, const pl_coded_matrix *b,
                              bool by_itself, const pl_device_epilogue *epilogue,
                              const pl_tensor *result) {
    int64_t rows = pl_product(a->dims, 0, a->rank - 1), blocks = pl_ceil_div(b->k, b->block);
    pl_tensor matrix = pl_dense_view(result, 2, (int64_t[]){rows, pl_size_back(result, 0)});
    pl_tensor there = pl_dense_operand(queue, a, PLAIT_FLOAT32);
    pl_bound_epilogue bound;
    pl_bind_device_epilogue(queue, epilogue, result, &bound);
    pl_tiled_product t = describe(&matrix, pl_size_back(a, 0), &bound);
    t.left = pl_dense_view(&there, 2, (int64_t[]){rows, t.depth});
    t.right = pl_queue_operand(queue, b->codes);
    t.scales = pl_queue_operand(queue, b->scales);
    t.zeros = pl_queue_operand(queue, b->zeros);
    t.p.left = pl_layout_of_matrix(&t.left);
    t.p.right = (pl_matrix_layout){.major_step = (int)(blocks * b->block / 4),
                                   .is_minor_depth = !by_itself};
    t.p.codes = (pl_code_layout){b->bits, (int)blocks, pl_divisor_of(b->block), b->common_zero};
    pl_launch_product(queue, &t);
}
