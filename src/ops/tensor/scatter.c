/* ScatterElements, Scatter and ScatterND. Updates apply in order, so repeated indices give the same
 * result on every run. */
#include "base/convert.h"
#include "kernels/indexed.h"
#include "ops/core/axes.h"
#include "ops/core/vjp.h"
#include "ops/older/forms.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/index.h"

#include <math.h>

enum { DATA, INDICES, UPDATES };

typedef enum reduction { NONE, ADD, MUL, MAX, MIN, MEAN } reduction;
static const char *const reduction_names[] = {"none", "add", "mul", "max", "min", "mean", NULL};

/* Combining an update with what is there */

typedef struct combiner {
    reduction how;
    plait_dtype dtype;
    size_t width;
    const pl_kernels *kernels;
} combiner;

static combiner combiner_of(const pl_run *c) {
    plait_dtype dtype = c->in[DATA]->dtype;
    return (combiner){(reduction)pl_attr_choice(c->node, "reduction", reduction_names), dtype,
                      pl_dtype_size(dtype), c->kernels};
}

static double combine_reals(reduction how, double old, double update) {
    if (how == ADD) return old + update;
    if (how == MUL) return old * update;
    return isnan(update) || (how == MAX ? update > old : update < old) ? update : old;
}

static uint64_t combine_integers(reduction how, bool is_signed, uint64_t old, uint64_t update) {
    if (how == ADD) return old + update;
    if (how == MUL) return old * update;
    bool greater = is_signed ? (int64_t)update > (int64_t)old : update > old;
    return greater == (how == MAX) ? update : old;
}

/* Any type of number, by way of the widest of its kind. */
static void combine_widened(const combiner *with, void *to, const void *from) {
    bool is_signed = pl_dtype_in(with->dtype, PL_SIGNED);
    plait_dtype wide = pl_dtype_is_float(with->dtype) ? PLAIT_FLOAT64
                       : is_signed                    ? PLAIT_INT64
                                                      : PLAIT_UINT64;
    union {
        double real;
        uint64_t integer;
    } old, update;
    pl_convert(&old, wide, to, with->dtype, 1);
    pl_convert(&update, wide, from, with->dtype, 1);
    if (wide == PLAIT_FLOAT64)
        old.real = combine_reals(with->how, old.real, update.real);
    else
        old.integer = combine_integers(with->how, is_signed, old.integer, update.integer);
    pl_convert(to, with->dtype, &old, wide, 1);
}

static inline void combine(const combiner *with, void *to, const void *from) {
    if (with->how == NONE) {
        pl_move_element(to, from, with->width);
    } else if (with->dtype == PLAIT_FLOAT32) {
        float update, *old = to;
        memcpy(&update, from, sizeof update);
        *old = with->how == ADD ? *old + update : (float)combine_reals(with->how, *old, update);
    } else {
        combine_widened(with, to, from);
    }
}

/* Sums of rows of floats are what the gradient of an embedding table spends its time on. */
static void combine_row(const combiner *with, char *to, const char *from, int64_t length) {
    enum { WORTH_A_CALL = 4 }; /* A shorter row does not fill the narrowest vector. */
    size_t bytes = (size_t)length * with->width;
    if (with->how == NONE)
        memcpy(to, from, bytes);
    else if (with->how == ADD && with->dtype == PLAIT_FLOAT32 && length >= WORTH_A_CALL)
        with->kernels->indexed->accumulate((float *)to, from, length);
    else
        for (size_t done = 0; done < bytes; done += with->width)
            combine(with, to + done, from + done);
}

static void infer_reduction(pl_infer *c) {
    plait_dtype dtype = c->in[DATA]->dtype;
    if (pl_infer_choice(c, "reduction", reduction_names) != NONE)
        pl_infer_check(c, pl_dtype_in(dtype, PL_NUMBERS), "elements of type %s cannot be reduced",
                       pl_dtype_name(dtype));
    pl_infer_like(c, 0, DATA);
}

/* ScatterElements and Scatter */

static void expand_scatter(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_emit(b, "ScatterElements",
                     PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)),
                     pl_attrs_of(node));
}

static void infer_scatter_elements(pl_infer *c) {
    infer_reduction(c);
    pl_infer_element_indices(c);
    pl_infer_shape_is(c, UPDATES, c->in[INDICES]->rank, c->in[INDICES]->dims);
}

/* Updates that go to adjacent places, from the `first` of a row up to that of the next stretch. */
typedef struct stretch {
    int64_t offset, first; /* The offset is in bytes. */
} stretch;

typedef struct scatter_job {
    pl_element_walk plan;
    combiner with;
    const stretch *stretches; /* If set, what the indices of every row come to. */
    bool has_misfit;
} scatter_job;

static void scatter_stretches(const scatter_job *job, char *to, const char *from, int64_t length) {
    for (const stretch *s = job->stretches; s->first < length; s++)
        combine_row(&job->with, to + s->offset, from + (size_t)s->first * job->with.width,
                    s[1].first - s->first);
}

/* Stops and returns false at an index that is out of range. */
static inline __attribute__((always_inline)) bool scatter_each(combiner with, pl_indexed_axis axis,
                                                               char *const *data,
                                                               const int64_t *steps,
                                                               int64_t length) {
    const char *from = data[0], *index = data[1];
    char *to = data[2];
    int64_t from_step = steps[0], index_step = steps[1], to_step = steps[2], offset;
    _Pragma("GCC unroll 2") for (int from_end = 0; from_end < 2; from_end++) {
        for (; length > 0 && pl_element_offset(axis, index, from_end, &offset);
             length--, from += from_step, index += index_step, to += to_step)
            combine(&with, to + offset, from);
    }
    return length == 0;
}

static bool try_row(const scatter_job *job, char *const *data, const int64_t *steps,
                    int64_t length) {
    const combiner with = job->with;
    const pl_indexed_axis axis = job->plan.axis, usual = {PLAIT_INT64, axis.size, axis.step};
    if (steps[1] == 0 && steps[0] == (int64_t)with.width && steps[2] == steps[0]) {
        int64_t offset;
        if (!pl_element_offset(axis, data[1], true, &offset)) return false;
        combine_row(&with, data[2] + offset, data[0], length);
        return true;
    }
    /* The usual cases, as constants. */
    bool is_usual = axis.index_type == PLAIT_INT64 && with.dtype == PLAIT_FLOAT32;
    if (is_usual && with.how == NONE)
        return scatter_each((combiner){NONE, PLAIT_FLOAT32, sizeof(float)}, usual, data, steps,
                            length);
    if (is_usual && with.how == ADD)
        return scatter_each((combiner){ADD, PLAIT_FLOAT32, sizeof(float)}, usual, data, steps,
                            length);
    return scatter_each(with, axis, data, steps, length);
}

static void scatter_row(void *user, char *const *data, const int64_t *steps, int64_t length) {
    scatter_job *job = user;
    if (job->stretches)
        scatter_stretches(job, data[2], data[0], length);
    else if (!try_row(job, data, steps, length))
        job->has_misfit = true;
}

/* Whether there are several rows, which lie along the indexed axis and have the same indices. */
static bool rows_share_indices(const pl_element_walk *plan, int64_t width) {
    const pl_strided_iter *walk = &plan->walk;
    int inner = walk->rank - 1;
    for (int axis = 0; axis < inner; axis++)
        if (walk->steps[1][axis] != 0) return false;
    return inner > 0 && walk->count > 0 && walk->steps[0][inner] == width &&
           walk->steps[2][inner] == 0 && plan->axis.step == width;
}

/* Col2Im's indices, and those of the gradient of a sliding window, mostly count up by one. Returns
 * NULL if these do not or one is out of range, or on failure. */
static const stretch *find_stretches(pl_run *c, const pl_element_walk *plan) {
    enum { LEAST_MEAN_LENGTH = 8 };
    const pl_strided_iter *walk = &plan->walk;
    int64_t length = walk->dims[walk->rank - 1], step = walk->steps[1][walk->rank - 1];
    int64_t most = length / LEAST_MEAN_LENGTH, count = 0;
    stretch *found = most ? pl_run_scratch(c, (size_t)most + 1, sizeof *found) : NULL;
    const pl_indexed_axis axis = plan->axis;
    for (int64_t i = 0, offset, next = -1; found && i < length; i++, next = offset + axis.step) {
        if (!pl_element_offset(axis, walk->data[1] + i * step, true, &offset)) return NULL;
        if (offset == next) continue;
        if (count == most) return NULL;
        found[count++] = (stretch){offset, i};
    }
    if (found) found[count].first = length;
    return found;
}

static plait_status run_scatter_elements(pl_run *c) {
    scatter_job job = {.with = combiner_of(c)};
    pl_plan_element_walk(c, c->in[UPDATES], c->out[0], &job.plan);
    if (rows_share_indices(&job.plan, (int64_t)job.with.width))
        job.stretches = find_stretches(c, &job.plan);
    PL_TRY(pl_status(c->env));
    pl_run_copy(c, c->out[0], c->in[DATA]);
    pl_strided_visit(&job.plan.walk, 0, job.plan.walk.count, scatter_row, &job);
    return job.has_misfit ? pl_refuse_element_indices(c, job.plan.axis.size) : PLAIT_OK;
}

/* ScatterND */

static void infer_scatter_nd(pl_infer *c) {
    pl_type slices;
    infer_reduction(c);
    if (pl_infer_tuple_slices(c, 0, &slices))
        pl_infer_shape_is(c, UPDATES, slices.rank, slices.dims);
}

static plait_status run_scatter_nd(pl_run *c) {
    combiner with = combiner_of(c);
    pl_tuple_rows found;
    PL_TRY(pl_find_tuple_rows(c, 0, &found));
    pl_run_copy(c, c->out[0], c->in[DATA]);
    size_t row_bytes = (size_t)found.row_length * with.width;
    for (int64_t i = 0; i < found.count; i++)
        combine_row(&with, (char *)c->out[0]->data + (size_t)found.rows[i] * row_bytes,
                    (const char *)c->in[UPDATES]->data + (size_t)i * row_bytes, found.row_length);
    return PLAIT_OK;
}

/* Formulas in the node's own scatter and the gather that matches it */

static pl_edge *scatter_like(pl_builder *b, const pl_node *node, pl_edge *data, pl_edge *updates,
                             reduction how) {
    return pl_emit(
        b, node->op_type, PL_EDGES(data, pl_input(node, INDICES), updates),
        PL_ATTRS(pl_attr_of(node, "axis"), pl_string_attr("reduction", reduction_names[how])));
}

static pl_edge *gather_like(pl_builder *b, const pl_node *node, pl_edge *data) {
    return pl_emit(b, node->op->traits, PL_EDGES(data, pl_input(node, INDICES)),
                   PL_ATTRS(pl_attr_of(node, "axis")));
}

/* Means */

static bool takes_mean(const pl_node *node) {
    return pl_attr_choice(node, "reduction", reduction_names) == MEAN;
}

/* Rounds down. Quotients and remainders are summed apart, since the plain sum might overflow. */
static pl_edge *mean_of_integers(pl_builder *b, const pl_node *node, pl_edge *data,
                                 pl_edge *updates, pl_edge *counts) {
    pl_edge *update_counts = gather_like(b, node, counts);
    pl_edge *data_part = pl_div(b, data, counts), *update_part = pl_div(b, updates, update_counts);
    pl_edge *rest = scatter_like(b, node, pl_sub(b, data, pl_mul(b, data_part, counts)),
                                 pl_sub(b, updates, pl_mul(b, update_part, update_counts)), ADD);
    pl_edge *carry = pl_div(b, pl_sub(b, rest, pl_emit2(b, "Mod", rest, counts)), counts);
    return pl_add(b, scatter_like(b, node, data_part, update_part, ADD), carry);
}

static void lower_mean(pl_builder *b, const pl_node *node, pl_edge **out) {
    plait_dtype dtype = pl_input(node, DATA)->type.dtype;
    bool is_float = pl_dtype_is_float(dtype);
    if (!is_float && !pl_dtype_is_integer(dtype)) {
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "elements of type %s have no mean",
                     pl_dtype_name(dtype));
        return;
    }
    plait_dtype wide = is_float ? PLAIT_FLOAT64 : dtype == PLAIT_UINT64 ? dtype : PLAIT_INT64;
    pl_edge *data = pl_cast(b, pl_input(node, DATA), wide);
    pl_edge *updates = pl_cast(b, pl_input(node, UPDATES), wide);
    pl_edge *counts =
        scatter_like(b, node, pl_full_like(b, data, 1), pl_full_like(b, updates, 1), ADD);
    pl_edge *mean = is_float ? pl_div(b, scatter_like(b, node, data, updates, ADD), counts)
                             : mean_of_integers(b, node, data, updates, counts);
    out[0] = pl_cast(b, mean, dtype);
}

/* Gradients */

static pl_edge *scatter(pl_vjp *c, pl_edge *data, pl_edge *updates, reduction how) {
    return scatter_like(c->b, c->node, data, updates, how);
}

static pl_edge *gather(pl_vjp *c, pl_edge *data) {
    return gather_like(c->b, c->node, data);
}

/* Whether each update is in the result, or was overwritten by another of the same place. */
static pl_edge *is_kept(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *updates = c->in[UPDATES];
    pl_edge *numbers = pl_reshape_like(b, pl_iota(b, pl_emit1(b, "Size", updates)), updates);
    pl_edge *blank = pl_expand_like(b, pl_emit_int(b, 0), c->in[DATA]);
    return pl_emit2(b, "Equal", gather(c, scatter(c, blank, numbers, NONE)), numbers);
}

/* For each update, the sum of `values` over the other updates of the same place. */
static pl_edge *sum_of_others(pl_vjp *c, pl_edge *values) {
    pl_edge *sums = scatter(c, pl_full_like(c->b, c->in[DATA], 0), values, ADD);
    return pl_sub(c->b, gather(c, sums), values);
}

/* Likewise the product of the updates. Zeros are kept out of the division. Where one other update
 * is zero the product is a multiple of that update, not a constant, or second derivatives would be
 * lost. */
static pl_edge *product_of_others(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *updates = c->in[UPDATES];
    pl_edge *zero = pl_scalar_like(b, updates, 0), *one = pl_scalar_like(b, updates, 1);
    pl_edge *is_zero = pl_emit2(b, "Equal", updates, zero);
    pl_edge *nonzero = pl_where(b, is_zero, one, updates);
    pl_edge *products = scatter(c, pl_full_like(b, c->in[DATA], 1), nonzero, MUL);
    pl_edge *zero_count = sum_of_others(c, pl_cast_like(b, is_zero, updates));
    pl_edge *the_zero = sum_of_others(c, pl_where(b, is_zero, updates, zero));
    pl_edge *if_any = pl_where(b, pl_emit2(b, "Equal", zero_count, one), the_zero, zero);
    pl_edge *zeros = pl_where(b, pl_emit2(b, "Equal", zero_count, zero), one, if_any);
    return pl_mul(b, pl_div(b, gather(c, products), nonzero), zeros);
}

/* All that tie for a maximum or minimum share its gradient evenly. */
static void vjp_scatter_extreme(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *y = c->out[0];
    pl_edge *data_wins = pl_cast_like(b, pl_emit2(b, "Equal", c->in[DATA], y), y);
    pl_edge *update_wins = pl_cast_like(b, pl_emit2(b, "Equal", c->in[UPDATES], gather(c, y)), y);
    pl_edge *share = pl_div(b, c->out_grad[0], scatter(c, data_wins, update_wins, ADD));
    if (c->wanted[DATA]) c->in_grad[DATA] = pl_mul(b, share, data_wins);
    if (c->wanted[UPDATES]) c->in_grad[UPDATES] = pl_mul(b, gather(c, share), update_wins);
}

static void vjp_scatter(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *grad = c->out_grad[0], *updates = c->in[UPDATES];
    int how = pl_attr_choice(c->node, "reduction", reduction_names);
    if (how == MAX || how == MIN) {
        vjp_scatter_extreme(c);
        return;
    }
    if (c->wanted[DATA])
        c->in_grad[DATA] = how == ADD   ? grad
                           : how == MUL ? scatter(c, grad, updates, MUL)
                                        : scatter(c, grad, pl_full_like(b, updates, 0), NONE);
    if (!c->wanted[UPDATES]) return;
    if (how == MUL) {
        pl_edge *scaled = gather(c, pl_mul(b, grad, c->in[DATA]));
        c->in_grad[UPDATES] = pl_mul(b, scaled, product_of_others(c));
    } else if (how == ADD) {
        c->in_grad[UPDATES] = gather(c, grad);
    } else {
        c->in_grad[UPDATES] = pl_where(b, is_kept(c), gather(c, grad), pl_scalar_like(b, grad, 0));
    }
}

#define SCATTER                                                                                    \
    .has_late_form = takes_mean, .lower = lower_mean, .overwrites = PL_INPUT(DATA),                \
    .vjp = vjp_scatter

const pl_op pl_tensor_scatter_ops[] = {
    {"Scatter", .expand = expand_scatter, .axes = PL_AXES(pl_track_all_but_axis, PL_ALL_INPUTS)},
    {"ScatterElements", .infer = infer_scatter_elements, .run = run_scatter_elements,
     .device = &pl_scatter_elements_on_device, .any_layout = PL_ALL_INPUTS,
     .traits = "GatherElements", SCATTER, .axes = PL_AXES(pl_track_all_but_axis, PL_ALL_INPUTS),
     .older = pl_older_scatter_elements},
    {"ScatterND", .infer = infer_scatter_nd, .run = run_scatter_nd,
     .device = &pl_scatter_nd_on_device, .any_layout = PL_INPUT(DATA), .traits = "GatherND",
     SCATTER, .axes = &pl_tuple_axes, .older = pl_older_scatter_nd},
    {0},
};
