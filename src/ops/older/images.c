/* Older forms of the operators that pad, pool and resample. */
#include "ops/core/formula.h"
#include "ops/core/run.h"
#include "ops/nn/window.h"
#include "ops/older/forms.h"
#include "ops/tensor/resize.h"

#include <string.h>

static bool attr_is(const pl_node *node, const char *name, const char *value) {
    return strcmp(pl_attr_string(node, name, ""), value) == 0;
}

/* The node's attributes but one, and room for `extra` more; NULL on failure. */
static pl_attr *attrs_without(pl_builder *b, const pl_node *node, const char *name, int extra) {
    pl_attr *attrs = pl_arena_alloc(b->env, &b->graph->model->arena,
                                    (size_t)node->attr_count + (size_t)extra, sizeof *attrs);
    for (int i = 0; attrs && i < node->attr_count; i++)
        if (strcmp(node->attrs[i].name, name) != 0) attrs[i] = node->attrs[i];
    return attrs;
}

/* Pad */

static bool wraps(const pl_node *node) {
    return attr_is(node, "mode", "wrap");
}

/* Negative amounts crop first, and the borders are made from what is left. */
static pl_edge *wrap_axis(pl_builder *b, pl_edge *x, int axis, int64_t before, int64_t after) {
    if (before < 0 || after < 0)
        x = pl_slice(b, x, axis, before < 0 ? -before : 0, after < 0 ? after : INT64_MAX);
    if (before <= 0 && after <= 0) return x;
    pl_edge *size = pl_length_of(b, x, axis), *first = pl_emit_int(b, -pl_max(before, 0));
    pl_edge *end = pl_add(b, size, pl_emit_int(b, pl_max(after, 0)));
    pl_edge *positions = pl_emit3(b, "Range", first, end, pl_emit_int(b, 1));
    return pl_emit(b, "Gather", PL_EDGES(x, pl_emit2(b, "Mod", positions, size)),
                   PL_ATTRS(pl_int_attr("axis", axis)));
}

static void gather_wrapped(pl_builder *b, const pl_node *node, pl_edge **out) {
    const pl_tensor *pads = pl_constant(pl_input(node, 1));
    int rank = pl_rank_of(b, pl_input(node, 0));
    out[0] =
        pads && !pl_input(node, 3)
            ? pl_input(node, 0)
            : pl_emit_fail(b, PLAIT_UNSUPPORTED, "wrapping by computed amounts needs opset 19");
    for (int axis = 0; axis < rank && !pl_failed(b->env); axis++)
        out[0] = wrap_axis(b, out[0], axis, pl_max(pl_tensor_int(pads, axis), -INT64_MAX),
                           pl_tensor_int(pads, rank + axis));
}

const pl_older_form pl_older_pad[] = {{19, wraps, gather_wrapped}, {0}};

/* Pools. Before opset 22, the standard's shape inference counts a last window that starts past the
 * input, though runtimes drop it. At fixed sizes the two would clash. */

/* How far the last window along a spatial axis reaches past the input, which is negative if it
 * stops short. False unless the sizes are fixed, and one more window would be counted. */
static bool find_overhang(const pl_node *node, int axis, int64_t *out_overhang) {
    const pl_type *x = &pl_input(node, 0)->type, *y = &node->outputs[0]->type;
    pl_dim size = x->dims[2 + axis], positions = y->dims[2 + axis];
    if (size.expr || positions.expr) return false;
    int64_t span = (pl_window_attr(node, "kernel_shape", axis, 1) - 1) *
                   pl_window_attr(node, "dilations", axis, 1);
    *out_overhang = (positions.n - 1) * pl_window_attr(node, "strides", axis, 1) + span + 1 -
                    pl_window_attr(node, "pads", axis, 0) - size.n;
    return *out_overhang < pl_window_attr(node, "pads", x->rank - 2 + axis, 0);
}

static bool drops_last_window(const pl_node *node) {
    if (!pl_attr_int(node, "ceil_mode", 0) || pl_window_pads_itself(node) || pl_output(node, 1))
        return false;
    int64_t overhang;
    for (int axis = 0; axis < node->outputs[0]->type.rank - 2; axis++)
        if (find_overhang(node, axis, &overhang)) return true;
    return false;
}

/* Has the padded input end where the last window does. */
static void trim_to_last_window(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    int rank = x->type.rank - 2;
    int64_t pads[2 * PLAIT_MAX_RANK], overhang;
    for (int i = 0; i < 2 * rank; i++)
        pads[i] = pl_window_attr(node, "pads", i, 0);
    for (int axis = 0; axis < rank; axis++) {
        if (!find_overhang(node, axis, &overhang)) continue;
        pads[rank + axis] = pl_max(overhang, 0);
        if (overhang < 0) x = pl_slice(b, x, 2 + axis, 0, overhang);
    }
    pl_attr *attrs = attrs_without(b, node, "auto_pad", 1);
    if (!attrs) return;
    attrs[node->attr_count] = pl_ints_attr("pads", pads, 2 * (int64_t)rank);
    out[0] = pl_emit(b, node->op_type, PL_EDGES(x), (pl_attrs){attrs, node->attr_count + 1});
}

static bool is_undilated(const pl_node *node) {
    pl_ints dilations = pl_attr_ints(node, "dilations");
    for (int64_t i = 0; i < dilations.count; i++)
        if (dilations.items[i] != 1) return false;
    return true;
}

static void forget_dilations(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, "dilations");
}

static bool pools_integers(const pl_node *node) {
    return pl_dtype_is_integer(pl_input(node, 0)->type.dtype);
}

static void pool_as_floats(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_emit_node(b, node->op_type, PL_EDGES(pl_widen(b, x)), pl_attrs_of(node), node->output_count,
                 out);
    out[0] = pl_cast_like(b, out[0], x);
}

const pl_older_form pl_older_pool[] = {{22, drops_last_window, trim_to_last_window},
                                       {19, is_undilated, .respell = forget_dilations},
                                       {0}};
const pl_older_form pl_older_max_pool[] = {
    {22, drops_last_window, trim_to_last_window}, {12, pools_integers, pool_as_floats}, {0}};

/* Resize */

static bool is_symmetric(const pl_node *node) {
    return pl_resize_coordinates(node) == PL_HALF_PIXEL_SYMMETRIC;
}

static void refuse_symmetric(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_emit_fail(b, PLAIT_UNSUPPORTED, "half_pixel_symmetric needs opset 19");
}

static bool lists_axes(const pl_node *node) {
    return pl_attr_find(node, "axes") != NULL;
}

static pl_edge *given_input(const pl_node *node, int index) {
    pl_edge *input = pl_input(node, index);
    return input && pl_resize_is_given(&input->type) ? input : NULL;
}

/* `listed` has `parts` runs of an entry for each listed axis, and `others` as many runs of an entry
 * for every axis. Returns the latter with the former's entries in their places. */
static pl_edge *over_all_axes(pl_builder *b, const pl_node *node, pl_edge *listed, pl_edge *others,
                              int parts) {
    pl_ints axes = pl_attr_ints(node, "axes");
    int64_t rank = pl_rank_of(b, pl_input(node, PL_RESIZE_DATA)), sources[2 * PLAIT_MAX_RANK];
    for (int64_t i = 0; i < parts * rank; i++)
        sources[i] = i;
    for (int64_t i = 0; rank > 0 && i < parts * axes.count; i++)
        sources[i / axes.count * rank + pl_axis(axes.items[i % axes.count], (int)rank)] =
            parts * rank + i;
    pl_edge *both = pl_concat(b, PL_EDGES(pl_cast_like(b, others, listed), listed), 0);
    return pl_emit2(b, "Gather", both, pl_emit_ints(b, (pl_ints){sources, parts * rank}));
}

static void resize_all_axes(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, PL_RESIZE_DATA), *roi = given_input(node, PL_RESIZE_ROI);
    pl_edge *sizes = given_input(node, PL_RESIZE_SIZES),
            *scales = sizes ? NULL : given_input(node, PL_RESIZE_SCALES);
    int rank = pl_rank_of(b, x);
    int64_t corners[2 * PLAIT_MAX_RANK];
    for (int i = 0; i < 2 * rank; i++)
        corners[i] = i >= rank;
    if (sizes && pl_resize_policy(node) != PL_RESIZE_STRETCH)
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "keeping the aspect ratio needs opset 18");
    roi =
        roi && pl_resize_coordinates(node) == PL_CROP_AND_RESIZE
            ? over_all_axes(b, node, roi, pl_emit_ints(b, (pl_ints){corners, 2 * (int64_t)rank}), 2)
            : NULL;
    if (scales)
        scales =
            over_all_axes(b, node, scales, pl_emit_ints(b, (pl_ints){corners + rank, rank}), 1);
    if (sizes) sizes = over_all_axes(b, node, sizes, pl_shape_of(b, x), 1);
    pl_attr *attrs = attrs_without(b, node, "axes", 0);
    if (attrs)
        out[0] = pl_emit(b, "Resize", PL_EDGES(x, roi, scales, sizes),
                         (pl_attrs){attrs, node->attr_count});
}

/* Before opset 13, an empty tensor stood for either of these. */
static void give_roi_and_scales(pl_builder *b, pl_node *node) {
    float none = 0;
    pl_tensor empty = {PLAIT_FLOAT32, 1, &none, .strides = {1}};
    for (int i = PL_RESIZE_ROI; i <= PL_RESIZE_SCALES; i++) {
        pl_edge *input = pl_input(node, i) ? pl_input(node, i) : pl_emit_tensor(b, &empty);
        if (!pl_failed(b->env)) pl_node_set_input(b->env, node, i, input);
    }
}

const pl_older_form pl_older_resize[] = {{19, is_symmetric, refuse_symmetric},
                                         {18, lists_axes, resize_all_axes},
                                         {13, .respell = give_roi_and_scales},
                                         {0}};

/* GridSample was for planes only, and named its modes so. */

static bool samples_no_plane(const pl_node *node) {
    return pl_input(node, 0)->type.rank != 4;
}

static void name_planar_mode(pl_builder *b, pl_node *node) {
    if (attr_is(node, "mode", "nearest")) return;
    const char *mode = attr_is(node, "mode", "cubic") ? "bicubic" : "bilinear";
    pl_node_set_attr(b->env, node, pl_string_attr("mode", mode));
}

const pl_older_form pl_older_grid_sample[] = {
    {20, samples_no_plane}, {20, .respell = name_planar_mode}, {0}};

/* RoiAlign had only the coordinates that are now not its default. */

static const char roi_coordinates[] = "coordinate_transformation_mode";

static bool shifts_regions(const pl_node *node) {
    return !attr_is(node, roi_coordinates, "output_half_pixel");
}

static void forget_coordinates(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, roi_coordinates);
}

const pl_older_form pl_older_roi_align[] = {
    {16, shifts_regions}, {16, .respell = forget_coordinates}, {0}};
