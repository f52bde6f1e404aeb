/* Transpose, Expand and Split, which only change strides and offsets. */
#include "ops/core/axes.h"
#include "ops/core/extremes.h"
#include "ops/core/vjp.h"
#include "ops/older/forms.h"
#include "ops/tensor/move.h"

/* Transpose */

/* Reads `perm`, which by default reverses the axes. False unless it has each of `rank` axes once.
 */
static bool read_order(const pl_node *node, int rank, int *out_order) {
    pl_ints perm = pl_attr_ints(node, "perm");
    if (perm.count != 0 && perm.count != rank) return false;
    pl_axes seen = 0;
    for (int i = 0; i < rank; i++) {
        int64_t axis = perm.count ? perm.items[i] : rank - 1 - i;
        if (axis < 0 || axis >= rank || seen >> axis & 1) return false;
        seen |= 1u << axis;
        out_order[i] = (int)axis;
    }
    return true;
}

static void infer_transpose(pl_infer *c) {
    const pl_type *x = c->in[0];
    int order[PLAIT_MAX_RANK];
    if (!read_order(c->node, x->rank, order)) {
        pl_ints perm = pl_attr_ints(c->node, "perm");
        pl_infer_fail(c, "perm %s is not an order of %d axes",
                      pl_ints_label(perm.items, perm.count).text, x->rank);
        return;
    }
    pl_infer_like(c, 0, 0);
    for (int axis = 0; axis < x->rank; axis++)
        c->out[0].dims[axis] = x->dims[order[axis]];
}

static void extremes_of_transpose(pl_infer *c) {
    int order[PLAIT_MAX_RANK];
    pl_extremes x;
    if (!pl_extremes_read(c, 0, &x) || !read_order(c->node, c->in[0]->rank, order)) return;
    pl_extremes y = x;
    y.varying = 0;
    for (int axis = 0; axis < c->in[0]->rank; axis++) {
        y.varying |= (x.varying >> order[axis] & 1) << axis;
        y.steps[axis] = x.steps[order[axis]];
    }
    pl_extremes_write(c, 0, &y);
}

static plait_status run_transpose(pl_run *c) {
    int order[PLAIT_MAX_RANK];
    read_order(c->node, c->in[0]->rank, order);
    pl_tensor view = pl_tensor_permute(c->in[0], order);
    pl_run_set_view(c, 0, &view);
    return PLAIT_OK;
}

static void vjp_transpose(pl_vjp *c) {
    int rank = (int)pl_min(pl_attr_ints(c->node, "perm").count, PLAIT_MAX_RANK);
    int order[PLAIT_MAX_RANK];
    int64_t inverse[PLAIT_MAX_RANK];
    if (!read_order(c->node, rank, order)) {
        pl_emit_fail(c->b, PLAIT_INVALID_MODEL, "perm is not an order of axes");
        return;
    }
    for (int axis = 0; axis < rank; axis++)
        inverse[order[axis]] = axis;
    c->in_grad[0] = rank ? pl_transpose(c->b, c->out_grad[0], (pl_ints){inverse, rank})
                         : pl_emit1(c->b, "Transpose", c->out_grad[0]);
}

/* Expand */

static void infer_expand(pl_infer *c) {
    pl_dim dims[PLAIT_MAX_RANK];
    int rank = pl_infer_shape_input(c, 1, dims);
    if (rank < 0) return;
    pl_infer_like(c, 0, 0);
    pl_infer_broadcast(c, 0, rank, dims);
}

static void extremes_of_expand(pl_infer *c) {
    pl_extremes x;
    if (pl_extremes_read_broadcast(c, 0, &x)) pl_extremes_write(c, 0, &x);
}

static plait_status run_expand(pl_run *c) {
    pl_tensor view = pl_tensor_broadcast(c->in[0], c->out[0]->rank, c->out[0]->dims);
    pl_run_set_view(c, 0, &view);
    return PLAIT_OK;
}

static void vjp_expand(pl_vjp *c) {
    c->in_grad[0] = pl_unbroadcast(c->b, c->out_grad[0], c->in[0]);
}

/* Split */

/* Before opset 18 a split without sizes had to be even. */
static void require_even_split(pl_builder *b, const pl_node *node) {
    const pl_type *x = &pl_input(node, 0)->type;
    int64_t axis = pl_attr_int(node, "axis", 0);
    if (!pl_type_is_ranked(x) || axis < -x->rank || axis >= x->rank) return;
    pl_dim size = x->dims[pl_axis(axis, x->rank)];
    if (!pl_require_divisible(&b->algebra, size, pl_dim_of(node->output_count)))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "a size of %s does not split into %d equal parts",
                     pl_dim_label(size).text, node->output_count);
}

static void upgrade_split(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_ints listed = pl_attr_ints(node, "split");
    pl_edge *sizes = pl_input(node, 1);
    pl_attr parts = {0};
    if (sizes) {
        sizes = pl_cast(b, sizes, PLAIT_INT64);
    } else if (listed.count) {
        sizes = pl_emit_ints(b, listed);
    } else {
        require_even_split(b, node);
        parts = pl_int_attr("num_outputs", node->output_count);
    }
    pl_emit_node(b, "Split", PL_EDGES(pl_input(node, 0), sizes),
                 PL_ATTRS(pl_attr_of(node, "axis"), parts), node->output_count, out);
}

/* Entry `part` of the input `split`. There may be any number, so they are read one at a time. */
static pl_dim listed_size(pl_infer *c, int part) {
    const pl_tensor *sizes = pl_infer_data(c, 1);
    if (sizes) return pl_dim_of(pl_tensor_int(sizes, part));
    return c->in[1]->contents ? c->in[1]->contents[part].value : pl_dim_unknown(c->algebra);
}

static void infer_listed_split(pl_infer *c, int axis) {
    pl_dim parts = pl_dim_of(c->out_count), total = pl_dim_of(0);
    if (!pl_infer_shape_is(c, 1, 1, &parts)) return;
    for (int i = 0; i < c->out_count; i++) {
        pl_dim size = c->out[i].dims[axis] = listed_size(c, i);
        if (!pl_require_le(c->algebra, pl_dim_of(0), size))
            pl_infer_fail(c, "part %d has the negative size %s", i, pl_dim_label(size).text);
        total = pl_dim_add(c->algebra, total, size);
    }
    pl_infer_equal(c, c->in[0]->dims[axis], total, "the axis and the sum of its parts");
}

static void infer_even_split(pl_infer *c, int axis) {
    int parts = c->out_count;
    if (!pl_infer_check(c, pl_attr_int(c->node, "num_outputs", parts) == parts,
                        "num_outputs does not match the node's %d outputs", parts))
        return;
    pl_dim whole = c->in[0]->dims[axis];
    pl_dim size = pl_dim_ceil_div(c->algebra, whole, pl_dim_of(parts));
    pl_dim last = pl_dim_add(c->algebra, whole, pl_dim_affine(c->algebra, size, 1 - parts, 0));
    if (!pl_require_le(c->algebra, pl_dim_of(0), last))
        pl_infer_fail(c, "a size of %s does not split into %d parts", pl_dim_label(whole).text,
                      parts);
    for (int i = 0; i < parts; i++)
        c->out[i].dims[axis] = i == parts - 1 ? last : size;
}

static void infer_split(pl_infer *c) {
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), c->in[0]->rank);
    if (pl_failed(c->env)) return;
    for (int i = 0; i < c->out_count; i++)
        pl_infer_like(c, i, 0);
    if (c->in[1])
        infer_listed_split(c, axis);
    else
        infer_even_split(c, axis);
}

static void extremes_of_split(pl_infer *c) {
    pl_extremes x;
    if (!pl_extremes_read(c, 0, &x)) return;
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), c->in[0]->rank);
    pl_dim start = pl_dim_of(0);
    for (int i = 0; i < c->out_count; i++) {
        pl_extremes part = x;
        if (!pl_extremes_slice(c->algebra, &c->out[i], axis, start, pl_dim_of(1), &part)) return;
        if (part.is_linear) pl_extremes_complete(c->algebra, &c->out[i], &part);
        pl_extremes_write(c, i, &part);
        start = pl_dim_add(c->algebra, start, c->out[i].dims[axis]);
    }
}

static plait_status run_split(pl_run *c) {
    const pl_tensor *x = c->in[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), x->rank);
    int64_t start = 0, even = pl_ceil_div(x->dims[axis], c->out_count);
    for (int i = 0; i < c->out_count; i++) {
        if (c->out[i]) {
            pl_tensor view = pl_tensor_slice(x, axis, start, c->out[i]->dims[axis]);
            pl_run_set_view(c, i, &view);
        }
        start += c->in[1] ? pl_tensor_int(c->in[1], i) : even;
    }
    return PLAIT_OK;
}

static void vjp_split(pl_vjp *c) {
    pl_builder *b = c->b;
    int count = c->node->output_count;
    pl_edge **parts =
        pl_arena_copy(b->env, &b->graph->model->arena, c->out, (size_t)count, sizeof(pl_edge *));
    if (!parts) return;
    for (int i = 0; i < count; i++)
        if (!parts[i]) /* An output is left out, and its shape is needed. */
            pl_emit_node(b, "Split", PL_EDGES(c->in[0], c->in[1]), pl_attrs_of(c->node), count,
                         parts);
    for (int i = 0; i < count; i++)
        parts[i] = c->out_grad[i] ? c->out_grad[i] : pl_full_like(b, parts[i], 0);
    c->in_grad[0] = pl_concat(b, (pl_edges){parts, count}, pl_attr_int(c->node, "axis", 0));
}

/* Tracks are the input's axes. */
static int track_transpose(const pl_site *s) {
    if (!s->is_output) return s->axis;
    pl_ints order = pl_attr_ints(s->node, "perm");
    if (order.count != s->rank) return pl_track_from_right(s);
    int axis = pl_wrap_axis(s->node, order.items[s->axis]);
    return axis >= 0 ? axis : PL_AXIS_LOST;
}

#define VIEW .flags = PL_OP_VIEW, .moves = PL_INPUT(0), .any_layout = PL_INPUT(0)

const pl_op pl_tensor_view_ops[] = {
    {"Transpose", VIEW, .infer = infer_transpose, .contents = extremes_of_transpose,
     .run = run_transpose, .vjp = vjp_transpose, .axes = PL_AXES(track_transpose, PL_INPUT(0))},
    {"Expand", VIEW, .infer = infer_expand, .contents = extremes_of_expand, .run = run_expand,
     .vjp = vjp_expand, .axes = &pl_axes_kept},
    {"Split", VIEW, .upgrade_before = 18, .upgrade = upgrade_split, .infer = infer_split,
     .contents = extremes_of_split, .run = run_split, .vjp = vjp_split,
     .axes = PL_AXES(pl_track_all_but_axis, PL_INPUT(0), .permute = pl_permute_axis),
     .older = pl_older_split},
    {0},
};
