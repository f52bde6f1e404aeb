/* Pad, CenterCropPad and Trilu, which put a border around a tensor or over part of it. */
#include "ops/core/axes.h"
#include "ops/older/forms.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"

/* Pad. Negative amounts crop first, and the borders are made from what is left. */

enum { DATA, PADS, VALUE, AXES };

typedef enum pad_mode { CONSTANT, EDGE, REFLECT, WRAP } pad_mode;
static const char *const mode_names[] = {"constant", "edge", "reflect", "wrap", NULL};

static void upgrade_pad(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_edge *pads = pl_emit_ints(b, pl_attr_ints(node, node->opset < 2 ? "paddings" : "pads"));
    pl_edge *edge = pl_scalar_like(b, x, pl_attr_float(node, "value", 0));
    out[0] = pl_emit(b, "Pad", PL_EDGES(x, pads, edge), PL_ATTRS(pl_attr_of(node, "mode")));
}

static pl_dim padded_size(pl_infer *c, pad_mode mode, int axis, pl_dim before, pl_dim after) {
    pl_algebra *algebra = c->algebra;
    pl_dim size = c->in[DATA]->dims[axis], zero = pl_dim_of(0);
    pl_dim padded = pl_dim_add(algebra, size, pl_dim_add(algebra, before, after));
    if (!pl_require_le(algebra, zero, padded))
        pl_infer_fail(c, "pads of %s and %s take more than the %s elements of axis %d",
                      pl_dim_label(before).text, pl_dim_label(after).text, pl_dim_label(size).text,
                      axis);
    if (mode == CONSTANT) return padded;
    pl_dim added =
        pl_dim_add(algebra, pl_dim_max(algebra, before, zero), pl_dim_max(algebra, after, zero));
    if (!pl_require_le(algebra, pl_dim_min(algebra, added, pl_dim_of(1)),
                       pl_dim_sub(algebra, padded, added)))
        pl_infer_fail(c, "axis %d has no elements to make a border from", axis);
    /* ONNX lets a reflection run past the far edge, and so does plait. ONNX Runtime and PyTorch do
     * not, so it is a condition on a symbolic size, though never an error. */
    if (mode == REFLECT && !pl_dim_is_concrete(size)) {
        pl_dim widest = pl_dim_max(algebra, before, after);
        pl_require_le_if(algebra, widest, pl_dim_affine(algebra, widest, 1, 1), size);
    }
    return padded;
}

/* The axes that `pads` is about, in its order. Returns how many, or -1 if they are unknown. */
static int read_padded_axes(pl_infer *c, int64_t *out_axes) {
    int rank = c->in[DATA]->rank;
    pl_axes distinct;
    if (c->in[AXES])
        return pl_infer_axes(c, AXES, rank, &distinct)
                   ? pl_infer_ints(c, AXES, out_axes, PLAIT_MAX_RANK)
                   : -1;
    for (int axis = 0; axis < rank; axis++)
        out_axes[axis] = axis;
    return rank;
}

static void infer_pad(pl_infer *c) {
    pad_mode mode = (pad_mode)pl_infer_choice(c, "mode", mode_names);
    int64_t axes[PLAIT_MAX_RANK];
    pl_dim pads[2 * PLAIT_MAX_RANK];
    int rank = c->in[DATA]->rank, count = read_padded_axes(c, axes);
    pl_dim amounts = pl_dim_of(2 * (int64_t)count);
    if (c->in[VALUE] && pl_type_count(c->in[VALUE]) != 0) pl_infer_scalar(c, VALUE);
    if (count < 0 || !pl_infer_shape_is(c, PADS, 1, &amounts) ||
        pl_infer_sizes(c, PADS, pads, PL_COUNT(pads)) != 2 * count) {
        pl_infer_unknown(c, 0, rank);
        return;
    }
    pl_infer_like(c, 0, DATA);
    for (int i = 0; i < count; i++) {
        int axis = pl_axis(axes[i], rank);
        c->out[0].dims[axis] = padded_size(c, mode, axis, pads[i], pads[count + i]);
    }
}

/* Fills `axis` of `region` from position `filled` on. The `kept` positions ahead of that hold the
 * input. Reflected and wrapped borders are periodic, so they grow by at most a period a time. */
static void extend(pl_run *c, pad_mode mode, const pl_tensor *region, int axis, int64_t filled,
                   int64_t kept) {
    if (kept == 1) mode = EDGE;
    int64_t period = mode == EDGE ? INT64_MAX : mode == REFLECT ? kept - 1 : kept;
    while (filled < region->dims[axis]) {
        int64_t length = pl_min(period, region->dims[axis] - filled);
        pl_tensor to = pl_tensor_slice(region, axis, filled, length), from;
        if (mode == WRAP) {
            from = pl_tensor_slice(region, axis, filled - kept, length);
        } else if (mode == REFLECT) {
            from = pl_reversed(pl_tensor_slice(region, axis, filled - 1 - length, length), axis);
        } else {
            pl_tensor edge = pl_tensor_slice(region, axis, filled - 1, 1);
            from = pl_tensor_broadcast(&edge, to.rank, to.dims);
        }
        pl_run_copy(c, &to, &from);
        filled += length;
    }
}

/* Fills what lies on either side of positions [start, start + kept) of `axis` of `region`. */
static void fill_borders(pl_run *c, pad_mode mode, const void *value, const pl_tensor *region,
                         int axis, int64_t start, int64_t kept) {
    int64_t size = region->dims[axis], end = start + kept;
    if (mode == CONSTANT) {
        pl_tensor head = pl_tensor_slice(region, axis, 0, start);
        pl_tensor tail = pl_tensor_slice(region, axis, end, size - end);
        if (start > 0) pl_run_fill(c, &head, value);
        if (end < size) pl_run_fill(c, &tail, value);
        return;
    }
    pl_tensor mirrored = pl_reversed(*region, axis);
    extend(c, mode, region, axis, end, kept);
    extend(c, mode, &mirrored, axis, size - start, kept);
}

/* Places input 0 in output 0, moved along each axis by `shifts`, and fills in the rest. */
static void pad(pl_run *c, pad_mode mode, const void *value, const int64_t *shifts) {
    const pl_tensor *y = c->out[0];
    pl_tensor kept = *c->in[0], region = *y;
    for (int axis = 0; axis < y->rank; axis++) {
        int64_t shift = pl_clamp(shifts[axis], -kept.dims[axis], y->dims[axis]);
        int64_t cropped = pl_max(-shift, 0), start = pl_max(shift, 0);
        int64_t length = pl_min(kept.dims[axis] - cropped, y->dims[axis] - start);
        if (length == 0) {
            pl_run_fill(c, y, value);
            return;
        }
        kept = pl_tensor_slice(&kept, axis, cropped, length);
        region = pl_tensor_slice(&region, axis, start, length);
    }
    pl_run_copy(c, &region, &kept);
    /* From the innermost axis outwards, so that most of the border is made of whole rows. */
    for (int axis = y->rank - 1; axis >= 0; axis--) {
        int64_t start = pl_max(shifts[axis], 0);
        region.data =
            (char *)region.data - (size_t)(start * region.strides[axis]) * pl_dtype_size(y->dtype);
        region.dims[axis] = y->dims[axis];
        if (kept.dims[axis] < y->dims[axis])
            fill_borders(c, mode, value, &region, axis, start, kept.dims[axis]);
    }
}

static plait_status run_pad(pl_run *c) {
    const pl_tensor *pads = c->in[PADS], *axes = c->in[AXES], *value = c->in[VALUE];
    int64_t shifts[PLAIT_MAX_RANK] = {0};
    for (int64_t i = 0; i < pads->dims[0] / 2; i++)
        shifts[pl_axis(axes ? pl_tensor_int(axes, i) : i, c->in[DATA]->rank)] =
            pl_tensor_int(pads, i);
    pad(c, (pad_mode)pl_attr_choice(c->node, "mode", mode_names),
        value && pl_tensor_count(value) ? value->data : pl_zero_element, shifts);
    return PLAIT_OK;
}

static void vjp_constant_pad(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *grad = c->out_grad[0], *pads = c->in[PADS], *axes = c->in[AXES];
    if (c->wanted[DATA])
        c->in_grad[DATA] =
            pl_emit(b, "Pad", PL_EDGES(grad, pl_neg(b, pads), NULL, axes), PL_NO_ATTRS);
    if (c->wanted[VALUE] && pl_type_count(&c->in[VALUE]->type) != 0) {
        pl_edge *zeros = pl_full_like(b, c->in[DATA], 0), *one = pl_scalar_like(b, grad, 1);
        pl_edge *border = pl_emit(b, "Pad", PL_EDGES(zeros, pads, one, axes), PL_NO_ATTRS);
        c->in_grad[VALUE] =
            pl_reshape_like(b, pl_emit1(b, "ReduceSum", pl_mul(b, grad, border)), c->in[VALUE]);
    }
}

/* The other modes pick positions of each axis, which padding the positions themselves reveals. */
static void vjp_pad(pl_vjp *c) {
    pl_builder *b = c->b;
    if (pl_attr_choice(c->node, "mode", mode_names) == CONSTANT) {
        vjp_constant_pad(c);
        return;
    }
    if (!c->wanted[DATA]) return;
    const pl_tensor *pads = pl_constant(c->in[PADS]), *axes = pl_constant(c->in[AXES]);
    pl_edge *x = c->in[DATA], *grad = c->out_grad[0];
    if (!pads || (c->in[AXES] && !axes) || !pl_type_is_ranked(&c->out[0]->type) ||
        !pl_type_is_ranked(&grad->type)) {
        pl_vjp_moved(c);
        return;
    }
    for (int64_t i = 0, count = pl_tensor_count(pads) / 2; i < count; i++) {
        int64_t before = pl_tensor_int(pads, i), after = pl_tensor_int(pads, count + i);
        int64_t axis = axes ? pl_tensor_int(axes, i) : i;
        if (before == 0 && after == 0) continue;
        pl_edge *positions = pl_iota(b, pl_length_of(b, x, axis));
        pl_edge *picked =
            pl_emit(b, "Pad", PL_EDGES(positions, pl_emit_ints(b, PL_INTS(before, after))),
                    pl_attrs_of(c->node));
        grad = pl_unpick(b, grad, picked, axis, pl_size_of(b, x, axis));
    }
    c->in_grad[DATA] = grad;
}

/* CenterCropPad */

static void infer_center_crop_pad(pl_infer *c) {
    int rank = c->in[0]->rank;
    pl_ints axes = pl_attr_ints(c->node, "axes");
    pl_dim sizes[PLAIT_MAX_RANK], count = pl_dim_of(axes.count ? axes.count : rank);
    if (!pl_infer_shape_is(c, 1, 1, &count)) return;
    if (pl_infer_shape_input(c, 1, sizes) != count.n) {
        pl_infer_unknown(c, 0, rank);
        return;
    }
    pl_infer_like(c, 0, 0);
    for (int i = 0; i < count.n; i++)
        c->out[0].dims[pl_infer_axis(c, axes.count ? axes.items[i] : i, rank)] = sizes[i];
}

static plait_status run_center_crop_pad(pl_run *c) {
    int64_t shifts[PLAIT_MAX_RANK];
    for (int axis = 0; axis < c->in[0]->rank; axis++)
        shifts[axis] = (c->out[0]->dims[axis] - c->in[0]->dims[axis]) / 2;
    pad(c, CONSTANT, pl_zero_element, shifts);
    return PLAIT_OK;
}

/* The shift rounds towards zero, so going back to the input's shape undoes it exactly. */
static void vjp_center_crop_pad(pl_vjp *c) {
    c->in_grad[0] = pl_emit2(c->b, "CenterCropPad", c->out_grad[0], pl_shape_of(c->b, c->in[0]));
}

/* Trilu */

static void infer_trilu(pl_infer *c) {
    if (pl_infer_rank(c, 0, 2, PLAIT_MAX_RANK) && pl_infer_scalar(c, 1)) pl_infer_like(c, 0, 0);
}

static plait_status run_trilu(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int64_t rows = y->dims[y->rank - 2], columns = y->dims[y->rank - 1];
    int64_t shift = pl_clamp(c->in[1] ? pl_tensor_int(c->in[1], 0) : 0, -rows, columns);
    bool upper = pl_attr_int(c->node, "upper", 1) != 0;
    size_t width = pl_dtype_size(y->dtype);
    pl_run_copy(c, y, c->in[0]);
    for (int64_t row = 0, count = pl_product(y->dims, 0, y->rank - 1); row < count; row++) {
        int64_t edge = pl_clamp(row % rows + shift + !upper, 0, columns);
        memset((char *)y->data + (size_t)(row * columns + (upper ? 0 : edge)) * width, 0,
               (size_t)(upper ? edge : columns - edge) * width);
    }
    return PLAIT_OK;
}

static void vjp_trilu(pl_vjp *c) {
    c->in_grad[0] =
        pl_emit(c->b, "Trilu", PL_EDGES(c->out_grad[0], c->in[1]), pl_attrs_of(c->node));
}

static bool is_zero_pad(const pl_node *node, int index) {
    const pl_edge *given = pl_input(node, PADS);
    if (!given) {
        pl_ints pads = pl_attr_ints(node, node->opset < 2 ? "paddings" : "pads");
        return index < pads.count && pads.items[index] == 0;
    }
    const pl_type *pads = &given->type;
    if (index >= pl_type_count(pads) || pads->dtype != PLAIT_INT64) return false;
    if (pads->data) return pl_tensor_int(pads->data, index) == 0;
    return pads->contents && pl_dim_is(pads->contents[index].value, 0);
}

/* An axis may keep its size and yet be shifted, by pads of opposite signs. */
static int track_pad(const pl_site *s) {
    int listed = pl_find_listed_axis(s->node, AXES, s->axis);
    bool stays = listed == PL_UNLISTED || (listed >= 0 && is_zero_pad(s->node, listed));
    return stays ? pl_track_same_size(s) : PL_AXIS_LOST;
}

static bool permute_pad(pl_permuted_node *p) {
    return pl_permute_axes_input(p, AXES, p->rank);
}

const pl_op pl_tensor_pad_ops[] = {
    {"Pad", .upgrade_before = 11, .upgrade = upgrade_pad, .infer = infer_pad,
     .moves = PL_INPUT(DATA) | PL_INPUT(VALUE), .run = run_pad, PL_ON_DEVICE(PL_INPUTS_FROM(PADS)),
     .any_layout = PL_INPUT(DATA), .vjp = vjp_pad,
     .axes = PL_AXES(track_pad, PL_INPUT(DATA), .permute = permute_pad),
     .settings = PL_INPUTS_FROM(PADS), .older = pl_older_pad},
    {"CenterCropPad", .infer = infer_center_crop_pad, .run = run_center_crop_pad,
     PL_ON_DEVICE(PL_INPUT(1)), .any_layout = PL_INPUT(0), .vjp = vjp_center_crop_pad,
     .axes = &pl_axes_same_size},
    {"Trilu", .infer = infer_trilu, .run = run_trilu, .device = &pl_trilu_on_device,
     .any_layout = PL_INPUT(0), .vjp = vjp_trilu, .axes = &pl_axes_per_matrix,
     .older = pl_older_trilu},
    {0},
};
