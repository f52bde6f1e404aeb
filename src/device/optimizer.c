#include "device/optimizer.h"

#include "base/convert.h"
#include "device/layout.h"
#include "device/sources.h"
#include "device/transfer.h"

typedef struct types {
    plait_dtype real, sum;
} types;

static void write_source(pl_text *text, const void *key) {
    static const char factors[] = {
#include "step_factors_text.inc"
    };
    static const char rules[] = {
#include "step_rules_text.inc"
    };
    static const char kernels[] = {
#include "optimizer_text.inc"
    };
    const types *of = key;
    pl_write_lines(text, of->sum);
    pl_text_printf(text,
                   "typedef %s real;\ntypedef real pl_step_factor;\n#define TYPED(name) name\n",
                   pl_device_type_name(of->real));
    pl_text_printf(text, "%s%s%s", factors, rules, kernels);
}

enum { TAKE_STEP, AVERAGE, ACCUMULATE, SUM_SQUARES };
static const pl_kernel_source source = {
    "optimizer", {"take_step", "average", "accumulate", "sum_squares"}, write_source};

static plait_dtype sum_type(const pl_queue *queue) {
    return queue->device->facts.has_float64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
}

static pl_kernel_module *module_for(pl_queue *queue, const pl_tensor *tensor) {
    types key = {tensor->dtype, sum_type(queue)};
    return pl_queue_module(queue, &source, &key, sizeof key);
}

enum { FACTOR_COUNT = sizeof(pl_step_factors) / sizeof(pl_step_factor) };

/* At most FACTOR_COUNT doubles, as an operand of the type `dtype`. */
static pl_tensor numbers_as(pl_queue *queue, plait_dtype dtype, const void *numbers, int count) {
    double converted[FACTOR_COUNT];
    pl_convert(converted, dtype, numbers, PLAIT_FLOAT64, count);
    return pl_queue_operand(queue,
                            &(pl_tensor){dtype, 1, converted, .dims = {count}, .strides = {1}});
}

void pl_device_step(pl_queue *queue, const pl_step_factors *factors, const pl_tensor *grads,
                    const pl_tensor *weights, const pl_tensor *first, const pl_tensor *second) {
    int count = (int)pl_tensor_count(weights);
    pl_tensor numbers = numbers_as(queue, weights->dtype, factors, FACTOR_COUNT);
    pl_queue_launch(
        queue, &(pl_kernel_call){module_for(queue, weights),
                                 TAKE_STEP,
                                 {pl_groups_for(count, PL_WALK_BATCH)},
                                 PL_ARGUMENTS(count, &numbers, grads, weights, first, second)});
}

void pl_device_accumulate(pl_queue *queue, const pl_tensor *to, const pl_tensor *from) {
    int count = (int)pl_tensor_count(to);
    pl_queue_launch(queue, &(pl_kernel_call){module_for(queue, to),
                                             ACCUMULATE,
                                             {pl_groups_for(count, PL_WALK_BATCH)},
                                             PL_ARGUMENTS(count, to, from)});
}

void pl_device_average(pl_queue *queue, const pl_tensor *to, double kept, const pl_tensor *from,
                       double share) {
    int count = (int)pl_tensor_count(to);
    pl_tensor dense = pl_dense_operand(queue, from, to->dtype);
    pl_tensor shares = numbers_as(queue, to->dtype, (double[]){kept, share}, 2);
    pl_queue_launch(queue, &(pl_kernel_call){module_for(queue, to),
                                             AVERAGE,
                                             {pl_groups_for(count, PL_WALK_BATCH)},
                                             PL_ARGUMENTS(count, to, &dense, &shares)});
}

/* Gives a sum for each piece of the line, which is either `elements` or `sums`. */
static pl_tensor sum_pieces(pl_queue *queue, pl_kernel_module *module, pl_line_layout line,
                            const pl_tensor *elements, const pl_tensor *sums) {
    pl_tensor result = pl_queue_scratch(queue, sum_type(queue), 1, (int64_t[]){line.pieces});
    pl_queue_launch(queue, &(pl_kernel_call){module,
                                             SUM_SQUARES,
                                             {1, line.pieces},
                                             PL_ARGUMENTS(line, elements, sums, &result)});
    return result;
}

pl_tensor pl_device_sum_of_squares(pl_queue *queue, const pl_tensor *tensor) {
    pl_kernel_module *module = module_for(queue, tensor);
    pl_line_layout line = pl_lines_of(queue->device, 1, pl_tensor_count(tensor), 1);
    pl_cut_lines(queue->device, &line);
    pl_tensor sums = sum_pieces(queue, module, line, tensor, NULL);
    if (line.pieces == 1) return sums;
    return sum_pieces(queue, module, pl_lines_of(queue->device, 1, line.pieces, 1), NULL, &sums);
}
