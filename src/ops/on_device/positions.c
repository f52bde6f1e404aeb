/* Operators that go by positions: gathers, scatters, rankings, and those that count. */
#include "device/index.h"
#include "device/map.h"
#include "device/rows.h"
#include "ops/math/elementwise.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/move.h"

#include <string.h>

enum { DATA, INDICES, UPDATES };

static int axis_in(const pl_run *c, const pl_tensor *tensor, int fallback) {
    return pl_axis(pl_attr_int(c->node, "axis", fallback), tensor->rank);
}

/* Indexing. A scatter writes where its gather reads. */

static pl_indexing index_elements(const pl_run *c, const pl_tensor *values, const pl_tensor *data) {
    pl_indexing x = {pl_queue_operand(c->queue, values),
                     pl_queue_operand(c->queue, c->in[INDICES]),
                     *data,
                     data,
                     1,
                     axis_in(c, data, 0)};
    memcpy(x.origins.dims, values->dims, sizeof x.origins.dims);
    x.origins.strides[x.first_axis] = 0;
    return x;
}

/* The tensors are [the batch's axes, tuples, a slice's axes]. The values and the indices are dense.
 */
static pl_indexing index_tuples(const pl_run *c, const pl_tensor *values, const pl_tensor *data) {
    const pl_tensor *tuples = c->in[INDICES];
    int batch = (int)pl_attr_int(c->node, "batch_dims", 0),
        depth = (int)tuples->dims[tuples->rank - 1];
    pl_indexing x = {
        .origins = *data, .data = data, .depth = depth, .first_axis = batch, .tuple_step = 1};
    for (int i = 0; i < depth; i++)
        x.origins = pl_tensor_select(&x.origins, batch, 0);
    x.origins = pl_tensor_unsqueeze(x.origins, batch);
    x.origins.dims[batch] = pl_product(tuples->dims, batch, tuples->rank - 1);
    x.origins.strides[batch] = 0;
    x.values = pl_dense_view(values, x.origins.rank, x.origins.dims);
    x.values = pl_queue_operand(c->queue, &x.values);
    x.indices = pl_queue_operand(c->queue, tuples);
    x.indices = pl_dense_view(&x.indices, batch + 1, x.origins.dims);
    for (int axis = 0; axis < x.origins.rank; axis++) {
        x.indices.dims[axis] = x.origins.dims[axis];
        x.indices.strides[axis] = axis <= batch ? x.indices.strides[axis] * depth : 0;
    }
    x.indices.rank = x.origins.rank;
    return x;
}

static bool has_short_tuples(const pl_node *node, const pl_device *device) {
    const pl_type *tuples = &pl_input(node, INDICES)->type;
    if (tuples->rank < 1) return false;
    pl_dim depth = tuples->dims[tuples->rank - 1];
    return pl_dim_is_concrete(depth) && depth.n >= 1 && depth.n <= PL_MOST_INDEXED_AXES;
}

static plait_status run_gather(pl_run *c) {
    pl_device_pick(c->queue, c->out[0], c->in[DATA], axis_in(c, c->in[DATA], 0), c->in[INDICES]);
    return pl_status(c->env);
}

static plait_status gather(pl_run *c, pl_indexing (*index)(const pl_run *, const pl_tensor *,
                                                           const pl_tensor *)) {
    pl_tensor data = pl_queue_operand(c->queue, c->in[DATA]);
    PL_TRY(pl_status(c->env));
    pl_indexing x = index(c, c->out[0], &data);
    pl_device_gather(c->queue, &x);
    return pl_status(c->env);
}

static plait_status run_gather_elements(pl_run *c) {
    return gather(c, index_elements);
}

static plait_status run_gather_nd(pl_run *c) {
    return gather(c, index_tuples);
}

const pl_device_form pl_gather_on_device = {.run = run_gather};
const pl_device_form pl_gather_elements_on_device = {.run = run_gather_elements};
const pl_device_form pl_gather_nd_on_device = {.suits = has_short_tuples, .run = run_gather_nd};

static int combination_of(const pl_node *node) {
    static const char *const names[] = {[PL_FOLD_SUM] = "add",
                                        [PL_FOLD_PRODUCT] = "mul",
                                        [PL_FOLD_MIN] = "min",
                                        [PL_FOLD_MAX] = "max"};
    for (int how = 0; how < PL_COUNT(names); how++)
        if (strcmp(pl_attr_string(node, "reduction", ""), names[how]) == 0) return how;
    return PL_SCATTER_REPLACES;
}

static bool can_combine(const pl_node *node, const pl_device *device) {
    return combination_of(node) == PL_SCATTER_REPLACES ||
           pl_dtype_in(pl_input(node, DATA)->type.dtype,
                       PL_SCATTERED_TYPES & pl_device_number_types(device));
}

static bool can_scatter_tuples(const pl_node *node, const pl_device *device) {
    return can_combine(node, device) && has_short_tuples(node, device);
}

static plait_status scatter(pl_run *c, pl_indexing x) {
    pl_run_copy(c, c->out[0], c->in[DATA]);
    if (!pl_failed(c->env)) pl_device_scatter(c->queue, &x, x.first_axis, combination_of(c->node));
    return pl_status(c->env);
}

static plait_status run_scatter_elements(pl_run *c) {
    return scatter(c, index_elements(c, c->in[UPDATES], c->out[0]));
}

static plait_status run_scatter_nd(pl_run *c) {
    return scatter(c, index_tuples(c, c->in[UPDATES], c->out[0]));
}

const pl_device_form pl_scatter_elements_on_device = {.suits = can_combine,
                                                      .run = run_scatter_elements};
const pl_device_form pl_scatter_nd_on_device = {.suits = can_scatter_tuples, .run = run_scatter_nd};

/* TopK */

static plait_status run_top_k(pl_run *c) {
    int axis = axis_in(c, c->in[0], -1);
    pl_device_rank(c->queue, pl_along_axes(c->in[0], axis, axis + 1), pl_tensor_int(c->in[1], 0),
                   pl_attr_int(c->node, "largest", 1) != 0, c->out[0], c->out[1], c->in[0]);
    return pl_status(c->env);
}

const pl_device_form pl_top_k_on_device = {PL_INPUT(1), PL_F32, .run = run_top_k};

/* Counting */

/* `count` integers, along the axis that has `after` others behind it. */
static pl_tensor count_up(pl_run *c, int64_t count, int64_t start, int64_t step, int after) {
    pl_tensor numbers = pl_queue_scratch(c->queue, PLAIT_INT64, 1, &count);
    pl_device_count_up(c->queue, &numbers, start, step);
    while (after-- > 0)
        numbers = pl_tensor_unsqueeze(numbers, 1);
    return numbers;
}

static int apply(pl_program *program, pl_function_kind kind, const int *operands,
                 plait_dtype dtype) {
    return pl_program_apply(program, (pl_scalar_function){kind}, operands, dtype);
}

/* Adds the tensors as the program's inputs 0, 1 and so on. */
static void begin(pl_program *program, const pl_tensor *const *inputs, int count) {
    pl_program_begin(program);
    for (int i = 0; i < count; i++)
        pl_program_input(program, inputs[i]->dtype);
}

static plait_status count_in_floats(pl_run *c) {
    const pl_tensor *y = c->out[0];
    plait_dtype wide = c->queue->device->facts.has_float64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
    pl_tensor steps = count_up(c, y->dims[0], 0, 1, 0);
    const pl_tensor *inputs[] = {&steps, c->in[2], c->in[0]};
    pl_program program;
    begin(&program, inputs, PL_COUNT(inputs));
    int offset = apply(&program, PL_FN_MUL, (int[]){0, 1}, wide);
    int sum = apply(&program, PL_FN_ADD, (int[]){offset, 2}, wide);
    pl_map_once(c, &program, pl_program_cast(&program, sum, y->dtype), inputs, y);
    return pl_status(c->env);
}

static plait_status run_range(pl_run *c) {
    const pl_tensor *y = c->out[0];
    if (pl_dtype_is_float(y->dtype)) return count_in_floats(c);
    int64_t start = pl_tensor_int(c->in[0], 0), step = pl_tensor_int(c->in[2], 0);
    if (y->dtype == PLAIT_INT64) {
        pl_device_count_up(c->queue, y, start, step);
    } else {
        pl_tensor numbers = count_up(c, y->dims[0], start, step, 0);
        pl_device_cast(c->queue, y, &numbers);
    }
    return pl_status(c->env);
}

static plait_status run_trilu(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int64_t rows = y->dims[y->rank - 2], columns = y->dims[y->rank - 1];
    int64_t shift = pl_clamp(c->in[1] ? pl_tensor_int(c->in[1], 0) : 0, -rows, columns);
    pl_tensor column = count_up(c, columns, 0, 1, 0), edge = count_up(c, rows, shift, 1, 1);
    pl_tensor zero = {y->dtype, 0, (void *)pl_zero_element};
    const pl_tensor *inputs[] = {&column, &edge, c->in[0], &zero};
    pl_program program;
    begin(&program, inputs, PL_COUNT(inputs));
    int is_kept =
        apply(&program, pl_attr_int(c->node, "upper", 1) ? PL_FN_GREATER_EQUAL : PL_FN_LESS_EQUAL,
              (int[]){0, 1}, PLAIT_INT64);
    pl_map_once(c, &program, apply(&program, PL_FN_WHERE, (int[]){is_kept, 2, 3}, y->dtype), inputs,
                y);
    return pl_status(c->env);
}

/* An index matches its own position, or that position counted from the end. */
static plait_status run_one_hot(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int axis = axis_in(c, y, -1), after = y->rank - 1 - axis;
    int64_t depth = y->dims[axis];
    pl_tensor indices = pl_tensor_unsqueeze(*c->in[0], axis);
    pl_tensor ahead = count_up(c, depth, 0, 1, after), back = count_up(c, depth, -depth, 1, after);
    pl_tensor off = pl_tensor_select(c->in[2], 0, 0), on = pl_tensor_select(c->in[2], 0, 1);
    const pl_tensor *inputs[] = {&indices, &ahead, &back, &on, &off};
    pl_program program;
    begin(&program, inputs, PL_COUNT(inputs));
    int matches[] = {apply(&program, PL_FN_EQUAL, (int[]){0, 1}, PLAIT_INT64),
                     apply(&program, PL_FN_EQUAL, (int[]){0, 2}, PLAIT_INT64)};
    int is_on = apply(&program, PL_FN_OR, matches, PLAIT_BOOL);
    pl_map_once(c, &program, apply(&program, PL_FN_WHERE, (int[]){is_on, 3, 4}, y->dtype), inputs,
                y);
    return pl_status(c->env);
}

const pl_device_form pl_range_on_device = {PL_ALL_INPUTS, PL_NUMBERS, .run = run_range};
const pl_device_form pl_trilu_on_device = {PL_INPUT(1), PL_NUMBERS, .run = run_trilu};
const pl_device_form pl_one_hot_on_device = {PL_INPUT(1), PL_NUMBERS, .run = run_one_hot};
