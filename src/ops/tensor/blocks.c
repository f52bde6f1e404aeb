/* DepthToSpace, SpaceToDepth and Col2Im, which trade channels for blocks of an image. */
#include "ops/core/axes.h"
#include "ops/older/forms.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"

/* DepthToSpace and SpaceToDepth */

enum { DEPTH_COLUMN_ROW, COLUMN_ROW_DEPTH };
static const char *const order_names[] = {"DCR", "CRD", NULL};

static pl_dim divide_exactly(pl_infer *c, int axis, pl_dim divisor) {
    pl_dim size = c->in[0]->dims[axis];
    if (!pl_require_divisible(c->algebra, size, divisor))
        pl_infer_fail(c, "axis %d has size %s, which is not a multiple of %s", axis,
                      pl_dim_label(size).text, pl_dim_label(divisor).text);
    return pl_dim_floor_div(c->algebra, size, divisor);
}

static void infer_blocks(pl_infer *c) {
    int64_t block = pl_attr_int(c->node, "blocksize", 0);
    pl_infer_choice(c, "mode", order_names);
    if (!pl_infer_rank(c, 0, 4, 4) ||
        !pl_infer_check(c, block > 0 && block <= INT32_MAX, "blocksize is %lld", (long long)block))
        return;
    pl_infer_like(c, 0, 0);
    bool to_space = c->node->op->variant;
    for (int axis = 1; axis < 4; axis++) {
        pl_dim factor = pl_dim_of(axis == 1 ? block * block : block);
        c->out[0].dims[axis] = (axis == 1) == to_space
                                   ? divide_exactly(c, axis, factor)
                                   : pl_dim_mul(c->algebra, c->in[0]->dims[axis], factor);
    }
}

/* A copy interleaves long rows of adjacent elements in vectors. Otherwise each column in the block
 * is copied on its own, which keeps the innermost loop long. */
static void copy_blocks(pl_run *c, const pl_tensor *to, const pl_tensor *from, bool are_adjacent) {
    enum { COLUMN = 4, IN_BLOCK, LONG_ROW_BYTES = 32 };
    if (are_adjacent && (size_t)to->dims[COLUMN] * pl_dtype_size(to->dtype) >= LONG_ROW_BYTES) {
        pl_run_copy(c, to, from);
        return;
    }
    for (int64_t column = 0; column < to->dims[IN_BLOCK]; column++) {
        pl_tensor target = pl_tensor_select(to, IN_BLOCK, column);
        pl_tensor source = pl_tensor_select(from, IN_BLOCK, column);
        pl_run_copy(c, &target, &source);
    }
}

/* Both sides are seen as [batch, channel, row, row in block, column, column in block]. */
static plait_status run_blocks(pl_run *c) {
    bool to_space = c->node->op->variant;
    const pl_tensor *deep = to_space ? c->in[0] : c->out[0],
                    *wide = to_space ? c->out[0] : c->in[0];
    const int64_t *d = deep->strides, *w = wide->strides;
    int64_t block = pl_attr_int(c->node, "blocksize", 0), channels = wide->dims[1];
    bool depth_last = pl_attr_choice(c->node, "mode", order_names) == COLUMN_ROW_DEPTH;
    int64_t per_channel = depth_last ? block * block * d[1] : d[1];
    int64_t per_cell = depth_last ? d[1] : channels * d[1];
    pl_tensor packed = {deep->dtype,
                        6,
                        deep->data,
                        deep->buffer,
                        {deep->dims[0], channels, deep->dims[2], block, deep->dims[3], block},
                        {d[0], per_channel, d[2], block * per_cell, d[3], per_cell}};
    pl_tensor spread = packed;
    spread.data = wide->data;
    spread.buffer = wide->buffer;
    memcpy(spread.strides, (int64_t[]){w[0], w[1], block * w[2], w[2], block * w[3], w[3]},
           6 * sizeof(int64_t));
    copy_blocks(c, to_space ? &spread : &packed, to_space ? &packed : &spread,
                d[3] == 1 && w[3] == 1);
    return PLAIT_OK;
}

/* Each is the other's inverse, but SpaceToDepth has a mode only from opset 28. */
static void vjp_blocks(pl_vjp *c) {
    pl_builder *b = c->b;
    int64_t block = pl_attr_int(c->node, "blocksize", 0);
    if (!c->node->op->variant) {
        c->in_grad[0] = pl_emit(b, "DepthToSpace", PL_EDGES(c->out_grad[0]), pl_attrs_of(c->node));
        return;
    }
    pl_edge *grad = pl_emit(b, "SpaceToDepth", PL_EDGES(c->out_grad[0]),
                            PL_ATTRS(pl_int_attr("blocksize", block)));
    if (pl_attr_choice(c->node, "mode", order_names) == COLUMN_ROW_DEPTH) {
        pl_edge *batch = pl_size_of(b, grad, 0), *channels = pl_size_of(b, c->out[0], 1);
        pl_edge *cells = pl_emit_ints(b, PL_INTS(block * block)),
                *plane = pl_sizes_of(b, grad, 2, 4);
        grad = pl_reshape(b, grad, pl_concat(b, PL_EDGES(batch, cells, channels, plane), 0));
        grad = pl_reshape_like(b, pl_transpose(b, grad, PL_INTS(0, 2, 1, 3, 4)), c->in[0]);
    }
    c->in_grad[0] = grad;
}

/* Col2Im adds each element to its place in the padded image, and then cuts the padding off. */

enum { MOST_IMAGE_AXES = PLAIT_MAX_RANK / 2 };

/* Entry `index` of a list attribute that is absent or has `count` entries, none under `least`. */
static int64_t window_setting(pl_builder *b, const pl_node *node, const char *name, int64_t count,
                              int64_t index, int64_t least) {
    pl_ints list = pl_attr_ints(node, name);
    if (list.count == 0) return least;
    if (list.count == count && list.items[index] >= least && list.items[index] <= INT32_MAX)
        return list.items[index];
    pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s must have %lld entries of at least %lld", name,
                 (long long)count, (long long)least);
    return least;
}

/* The place in the flattened, padded image of each [position in block..., block...]. */
static pl_edge *places_of_columns(pl_builder *b, const pl_node *node, pl_edge *padded,
                                  int64_t axes) {
    pl_edge *zero = pl_emit_int(b, 0), *places = zero;
    for (int64_t axis = 0; axis < axes; axis++) {
        double dilation = (double)window_setting(b, node, "dilations", axes, axis, 1);
        pl_edge *stride = pl_emit_int(b, window_setting(b, node, "strides", axes, axis, 1));
        pl_edge *size = pl_emit2(b, "Gather", padded, pl_emit_int(b, axis));
        pl_edge *block = pl_emit2(b, "Gather", pl_input(node, 2), pl_emit_int(b, axis));
        pl_edge *limit = pl_sub(b, size, pl_scale(b, pl_shift(b, block, -1), dilation));
        pl_edge *inner = pl_as_axis(b, pl_scale(b, pl_iota(b, block), dilation), axis, 2 * axes);
        pl_edge *outer =
            pl_as_axis(b, pl_emit3(b, "Range", zero, limit, stride), axes + axis, 2 * axes);
        places = pl_add(b, pl_mul(b, places, size), pl_add(b, inner, outer));
    }
    return pl_reshape_to(b, places, PL_INTS(-1));
}

static void expand_col2im(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *image = pl_input(node, 1), *block = pl_input(node, 2);
    int64_t axes = pl_max(pl_type_count(&image->type), pl_type_count(&block->type));
    if (axes < 1 || axes > MOST_IMAGE_AXES || (x->type.rank >= 0 && x->type.rank != 3)) {
        out[0] = pl_emit_fail(b, PLAIT_INVALID_MODEL,
                              "it needs an input of rank 3, and an image of 1 to %d axes",
                              MOST_IMAGE_AXES);
        return;
    }
    int64_t before[MOST_IMAGE_AXES], added[MOST_IMAGE_AXES], spatial[MOST_IMAGE_AXES];
    for (int64_t axis = 0; axis < axes; axis++) {
        before[axis] = window_setting(b, node, "pads", 2 * axes, axis, 0);
        added[axis] = before[axis] + window_setting(b, node, "pads", 2 * axes, axes + axis, 0);
        spatial[axis] = axis + 2;
    }
    image = pl_reshape_to(b, image, PL_INTS(axes));
    pl_edge *padded = pl_add(b, image, pl_emit_ints(b, (pl_ints){added, axes}));
    pl_edge *places = places_of_columns(b, node, padded, axes);
    pl_edge *channels = pl_div(b, pl_size_of(b, x, 1), pl_emit1(b, "ReduceProd", block));
    pl_edge *planes = pl_concat(b, PL_EDGES(pl_size_of(b, x, 0), channels), 0);
    pl_edge *columns = pl_reshape(b, x, pl_concat(b, PL_EDGES(planes, pl_shape_of(b, places)), 0));
    pl_edge *sums = pl_unpick(b, columns, places, 2, pl_emit1(b, "ReduceProd", padded));
    sums = pl_reshape(b, sums, pl_concat(b, PL_EDGES(planes, padded), 0));
    pl_edge *starts = pl_emit_ints(b, (pl_ints){before, axes}), *ends = pl_add(b, starts, image);
    out[0] =
        pl_emit(b, "Slice", PL_EDGES(sums, starts, ends, pl_emit_ints(b, (pl_ints){spatial, axes})),
                PL_NO_ATTRS);
}

#define BLOCKS                                                                                     \
    .infer = infer_blocks, .run = run_blocks, PL_ON_DEVICE(0), .any_layout = PL_INPUT(0),          \
    .vjp = vjp_blocks, .axes = &pl_axes_batch_first, .moves = PL_INPUT(0)

const pl_op pl_tensor_blocks_ops[] = {
    {"DepthToSpace", BLOCKS, .variant = true},
    {"SpaceToDepth", BLOCKS, .variant = false, .older = pl_older_space_to_depth},
    {"Col2Im", .expand = expand_col2im, .axes = &pl_axes_batch_first},
    {0},
};
