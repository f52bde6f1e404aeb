/* GroupedMatMul, the product of a mixture of experts. The rows that select one group are gathered
 * into one product, so each matrix is read once, and one that no row selects is not read at all. */
#include "ops/linalg/grouped.h"

#include "ops/core/axes.h"
#include "ops/core/vjp.h"
#include "ops/linalg/product.h"
#include "ops/nn/reals.h"

#include <inttypes.h>
#include <string.h>

enum { TOKENS, WEIGHTS, GROUPS, BIAS };

static bool is_transposed(const pl_node *node) {
    return pl_attr_int(node, "transB", 0) != 0;
}

static void infer_grouped(pl_infer *c) {
    if (!pl_infer_rank(c, TOKENS, 2, 2) || !pl_infer_rank(c, WEIGHTS, 3, 3) ||
        !pl_infer_rank(c, GROUPS, 2, 2))
        return;
    const pl_dim *x = c->in[TOKENS]->dims, *w = c->in[WEIGHTS]->dims, *picks = c->in[GROUPS]->dims;
    bool transposed = is_transposed(c->node);
    pl_dim width = w[transposed ? 1 : 2];
    pl_dim rows = pl_infer_equal(c, x[0], picks[0], "the rows of the input and of the indices");
    pl_infer_equal(c, x[1], w[transposed ? 2 : 1], "the inner sizes");
    pl_infer_shape_is(c, BIAS, 2, (pl_dim[]){w[0], width});
    pl_infer_set(c, 0, 3, (pl_dim[]){rows, picks[1], width});
}

/* A selection is one element of the indices, and one row of the result. */
typedef struct selections {
    int64_t *order; /* Their numbers, sorted by group. */
    int64_t *ends;  /* Where each group's part of `order` ends. */
    int64_t most;   /* In any one group. */
} selections;

static plait_status sort_by_group(pl_run *c, selections *s) {
    int64_t groups = c->in[WEIGHTS]->dims[0], count = pl_tensor_count(c->in[GROUPS]);
    *s = (selections){0};
    s->order = pl_run_scratch(c, (size_t)count, sizeof *s->order);
    s->ends = pl_run_scratch(c, (size_t)groups + 1, sizeof *s->ends);
    PL_TRY(pl_status(c->env));
    memset(s->ends, 0, ((size_t)groups + 1) * sizeof *s->ends);
    for (int64_t i = 0; i < count; i++) {
        int64_t group = pl_tensor_int(c->in[GROUPS], i);
        if (group < 0 || group >= groups)
            return pl_run_fail(c, "group %" PRId64 " is not among the %" PRId64 " that there are",
                               group, groups);
        s->most = pl_max(s->most, ++s->ends[group + 1]);
    }
    for (int64_t group = 0; group < groups; group++)
        s->ends[group + 1] += s->ends[group];
    /* Each entry is its group's start now, and moves to its end as the group is filled. */
    for (int64_t i = 0; i < count; i++)
        s->order[s->ends[pl_tensor_int(c->in[GROUPS], i)]++] = i;
    return PLAIT_OK;
}

static void copy_row(const pl_tensor *to, int64_t to_row, const pl_tensor *from, int64_t from_row) {
    size_t bytes = (size_t)to->dims[to->rank - 1] * pl_dtype_size(to->dtype);
    if (bytes > 0)
        memcpy((char *)to->data + (size_t)to_row * bytes,
               (const char *)from->data + (size_t)from_row * bytes, bytes);
}

static void add_to_rows(const pl_tensor *rows, const pl_tensor *bias) {
    int64_t width = rows->dims[1];
    for (int64_t start = 0; start < rows->dims[0] * width; start += width)
        for (int64_t i = 0; i < width; i++)
            pl_real_set(rows, start + i, pl_real_at(rows, start + i) + pl_real_at(bias, i));
}

static plait_status multiply_group(pl_run *c, int64_t group, const pl_tensor *rows,
                                   const pl_tensor *products) {
    pl_tensor matrix = pl_tensor_select(c->in[WEIGHTS], 0, group);
    if (is_transposed(c->node)) matrix = pl_transposed(&matrix);
    PL_TRY(pl_multiply(c, rows, &matrix, NULL, products));
    if (c->in[BIAS]) {
        pl_tensor bias = pl_tensor_select(c->in[BIAS], 0, group);
        add_to_rows(products, &bias);
    }
    return PLAIT_OK;
}

plait_status pl_run_by_group(pl_run *c, pl_group_product *multiply) {
    const pl_tensor *x = c->in[TOKENS], *y = c->out[0];
    selections s;
    pl_tensor rows, products;
    PL_TRY(sort_by_group(c, &s));
    PL_TRY(pl_run_scratch_tensor(c, y->dtype, 2, (int64_t[]){s.most, x->dims[1]}, &rows));
    PL_TRY(pl_run_scratch_tensor(c, y->dtype, 2, (int64_t[]){s.most, y->dims[2]}, &products));
    for (int64_t group = 0, start = 0; group < c->in[WEIGHTS]->dims[0]; start = s.ends[group++]) {
        rows.dims[0] = products.dims[0] = s.ends[group] - start;
        if (rows.dims[0] == 0) continue;
        for (int64_t i = 0; i < rows.dims[0]; i++)
            copy_row(&rows, i, x, s.order[start + i] / c->in[GROUPS]->dims[1]);
        PL_TRY(multiply(c, group, &rows, &products));
        for (int64_t i = 0; i < rows.dims[0]; i++)
            copy_row(y, s.order[start + i], &products, i);
        PL_TRY(pl_poll(c->env));
    }
    return PLAIT_OK;
}

static plait_status run_grouped(pl_run *c) {
    return pl_run_by_group(c, multiply_group);
}

/* The gradient, in which `grad` is [selections, width] and `groups` is [selections, 1]. */

static pl_edge *gradient_of_tokens(pl_vjp *c, pl_edge *grad, pl_edge *groups) {
    pl_builder *b = c->b;
    pl_edge *each = pl_emit(b, "GroupedMatMul", PL_EDGES(grad, c->in[WEIGHTS], groups),
                            PL_ATTRS(pl_int_attr("transB", !is_transposed(c->node))));
    pl_edges sizes = PL_EDGES(pl_shape_of(b, c->in[GROUPS]), pl_size_of(b, c->in[TOKENS], 1));
    return pl_reduce(b, "ReduceSum", pl_reshape(b, each, pl_concat(b, sizes, 0)), PL_INTS(1),
                     false);
}

/* `by_group` is [groups, selections, width], with zeros for the selections of other groups. */
static pl_edge *gradient_of_weights(pl_vjp *c, pl_edge *by_group) {
    pl_builder *b = c->b;
    pl_edge *repeats =
        pl_concat(b, PL_EDGES(pl_shape_of(b, c->in[GROUPS]), pl_emit_ints(b, PL_INTS(1))), 0);
    pl_edge *rows = pl_emit2(b, "Expand", pl_unsqueeze(b, c->in[TOKENS], PL_INTS(1)), repeats);
    rows = pl_emit(b, "Flatten", PL_EDGES(rows), PL_ATTRS(pl_int_attr("axis", 2)));
    return is_transposed(c->node) ? pl_matmul(b, pl_swap_last_axes(b, by_group), rows)
                                  : pl_matmul(b, pl_swap_last_axes(b, rows), by_group);
}

static void vjp_grouped(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_attr last = pl_int_attr("axis", 2);
    pl_edge *grad = pl_emit(b, "Flatten", PL_EDGES(c->out_grad[0]), PL_ATTRS(last));
    pl_edge *groups = pl_emit(b, "Flatten", PL_EDGES(c->in[GROUPS]), PL_ATTRS(last));
    if (c->wanted[TOKENS]) c->in_grad[TOKENS] = gradient_of_tokens(c, grad, groups);
    if (!c->wanted[WEIGHTS] && !c->wanted[BIAS]) return;
    pl_edge *all = pl_unsqueeze(b, pl_iota(b, pl_length_of(b, c->in[WEIGHTS], 0)), PL_INTS(1, 2));
    pl_edge *is_member = pl_emit2(b, "Equal", pl_cast(b, groups, PLAIT_INT64), all);
    pl_edge *by_group = pl_where(b, is_member, grad, pl_scalar_like(b, grad, 0));
    if (c->wanted[WEIGHTS]) c->in_grad[WEIGHTS] = gradient_of_weights(c, by_group);
    if (c->wanted[BIAS]) c->in_grad[BIAS] = pl_reduce(b, "ReduceSum", by_group, PL_INTS(1), false);
}

const pl_op pl_linalg_grouped_ops[] = {
    {"GroupedMatMul", .infer = infer_grouped, .run = run_grouped, .computes_in = PL_F32 | PL_F64,
     .any_layout = PL_INPUT(WEIGHTS), .vjp = vjp_grouped, .flops = pl_product_flops,
     .axes = PL_BATCH_FIRST(PL_INPUT(TOKENS) | PL_INPUT(GROUPS)),
     .weights = PL_INPUT(WEIGHTS) | PL_INPUT(BIAS)},
    {0},
};
