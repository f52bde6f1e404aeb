/* Finding NormGradient and ImageNormGradient again in their expansions, for gradient models that
 * have been saved. Both are the formula of ops/nn/norm_gradient.c. */
#include "ops/core/infer.h"
#include "ops/nn/channel_norms.h"
#include "ops/nn/window.h"
#include "passes/match.h"
#include "passes/pattern.h"
#include "passes/recognise.h"

/* An expansion's other outputs are among this many nodes after its first. */
enum { NEARBY = 16 };

typedef struct formula {
    pl_edge *x, *scale, *dy, *z; /* The scale is NULL if it is 1. */
    pl_axes axes;
    double epsilon;
    bool centre;
} formula;

/* The axes that a reduction lists, or none unless they are constant. */
static pl_axes reduced_axes(const pl_edge *result) {
    const pl_tensor *listed = pl_constant(pl_input(result->producer, 1));
    int rank = pl_input(result->producer, 0)->type.rank;
    pl_axes axes = 0;
    for (int64_t i = 0; listed && rank > 0 && i < pl_tensor_count(listed); i++)
        axes |= (pl_axes)1 << pl_axis(pl_tensor_int(listed, i), rank);
    return axes;
}

static pl_axes axes_from(int first, int rank) {
    return ((pl_axes)1 << rank) - ((pl_axes)1 << first);
}

static bool match_formula(pl_env *env, pl_edge *dx, formula *f) {
    pl_edge *r = NULL, *d = NULL, *h = NULL, *epsilon = NULL, *means[4] = {NULL};
    const pl_pattern *variance =
        PL_NAMED(means[0], PL_NODE("ReduceMean", PL_NODE("Mul", PL_VALUE(d), PL_VALUE(d))));
    const pl_pattern *shifted = PL_NODE("Add", variance, PL_NAMED(epsilon, PL_THAT(pl_is_scalar)));
    const pl_pattern *inverse =
        PL_NAMED(r, PL_NODE("Div", PL_NUMBER(1), PL_NODE("Sqrt", PL_EITHER(shifted, variance))));
    const pl_pattern *z = PL_NAMED(f->z, PL_NODE("Mul", PL_VALUE(d), PL_VALUE(r)));
    const pl_pattern *along =
        PL_NAMED(means[1], PL_NODE("ReduceMean", PL_NODE("Mul", PL_VALUE(h), z)));
    const pl_pattern *across = PL_NODE("Sub", PL_VALUE(h), PL_NODE("Mul", z, along));
    const pl_pattern *centred =
        PL_NODE("Sub", across, PL_NAMED(means[2], PL_NODE("ReduceMean", PL_VALUE(h))));
    if (!pl_matches(dx, PL_NODE("Mul", PL_EITHER(centred, across), inverse))) return false;
    f->centre = means[2] != NULL;
    f->x = f->centre ? NULL : d;
    const pl_pattern *mean = PL_NAMED(means[3], PL_NODE("ReduceMean", PL_VALUE(f->x)));
    if (f->centre && !pl_matches(d, PL_NODE("Sub", PL_VALUE(f->x), mean))) return false;
    f->axes = reduced_axes(means[0]);
    for (int i = 0; i < PL_COUNT(means) && means[i]; i++)
        if (reduced_axes(means[i]) != f->axes || means[i]->type.rank != dx->type.rank) return false;
    if (!pl_matches(h, PL_NODE("Mul", PL_VALUE(f->dy), PL_VALUE(f->scale))) ||
        !pl_same_shape(env, f->dy, h) || pl_same_shape(env, f->scale, h)) {
        f->dy = h;
        f->scale = NULL;
    }
    return f->axes && dx->type.dtype == PLAIT_FLOAT32 && pl_same_shape(env, f->x, dx) &&
           pl_same_shape(env, f->dy, dx) && (!epsilon || pl_scalar_value(epsilon, &f->epsilon));
}

/* The first result near `node`, and after it, that matches; a reduction must be over `axes`. */
static pl_edge *find_nearby(const pl_node *node, const pl_pattern *pattern, pl_axes axes) {
    for (int i = 0; i < NEARBY && (node = node->next); i++) {
        pl_edge *result = pl_output(node, 0);
        if (pl_matches(result, pattern) && (!axes || reduced_axes(result) == axes)) return result;
    }
    return NULL;
}

/* Whether axes [1, end) of x are fixed, and any scale has an element for each place along them. */
static bool scales_channels(const formula *f, int end) {
    const pl_type *x = &f->x->type;
    if (f->scale && f->scale->type.rank != x->rank - 1) return false;
    for (int axis = 1; axis < x->rank; axis++) {
        int64_t size = axis < end ? x->dims[axis].n : 1;
        if (size <= 0 || (f->scale && !pl_dim_is(f->scale->type.dims[axis - 1], size)))
            return false;
    }
    return true;
}

/* The scale as the norm itself has it, so that a later pass can tell that they belong together. */
static pl_edge *as_vector(pl_builder *b, pl_edge *scale, pl_edge *image) {
    if (!scale)
        return pl_emit2(b, "Expand", pl_scalar_like(b, image, 1),
                        pl_emit_ints(b, PL_INTS(image->type.dims[1].n)));
    if (pl_is_reshaping(scale->producer)) scale = pl_input(scale->producer, 0);
    return scale->type.rank == 1 ? scale : pl_reshape_to(b, scale, PL_INTS(-1));
}

/* `x` and `dy` are those of the formula, as images. */
static void replace_for_image(pl_env *env, pl_node *node, formula *f, pl_edge *x, pl_edge *dy,
                              int64_t groups) {
    int rank = f->x->type.rank;
    pl_axes summed = 1 | axes_from(rank - (x->type.rank - 2), rank);
    const pl_pattern *product = PL_NODE("Mul", PL_VALUE(f->dy), PL_VALUE(f->z));
    pl_edge *old[] = {node->outputs[0], find_nearby(node, PL_NODE("ReduceSum", product), summed),
                      find_nearby(node, PL_NODE("ReduceSum", PL_VALUE(f->dy)), summed)};
    pl_builder b = pl_builder_before(env, node);
    pl_edge *out[PL_NORM_GRADIENTS];
    pl_edge *scale = as_vector(&b, f->scale, x);
    pl_emit_image_norm_gradient(&b, x, scale, dy, groups, (float)f->epsilon, out);
    for (int i = PL_NORM_SCALE; i <= PL_NORM_BIAS; i++) {
        int64_t sizes[PLAIT_MAX_RANK];
        for (int axis = 0; old[i] && axis < old[i]->type.rank; axis++)
            sizes[axis] = old[i]->type.dims[axis].n;
        if (old[i]) out[i] = pl_reshape_to(&b, out[i], (pl_ints){sizes, old[i]->type.rank});
    }
    for (int i = PL_NORM_GRADIENTS - 1; i >= 0; i--)
        if (old[i]) pl_fuse_replace(env, old[i], out[i]);
}

/* A group norm's formula is on images that are reshaped to [batch, groups, members, ...]. */
static void match_groups(pl_env *env, pl_node *node) {
    formula f = {NULL};
    pl_edge *dx = node->outputs[0], *x = NULL, *dy = NULL;
    if (!pl_is_image(dx) || !match_formula(env, pl_input(node, 0), &f) || !f.centre ||
        !pl_matches(f.x, PL_NODE("Reshape", PL_VALUE(x))) ||
        !pl_matches(f.dy, PL_NODE("Reshape", PL_VALUE(dy))))
        return;
    const pl_type *parts = &f.x->type;
    if (parts->rank == dx->type.rank + 1 && f.axes == axes_from(2, parts->rank) &&
        scales_channels(&f, 3) && parts->dims[1].n * parts->dims[2].n == dx->type.dims[1].n &&
        pl_same_size(env, dx, parts->dims[0], dx->type.dims[0]) && pl_is_image(x) &&
        pl_same_shape(env, x, dx) && pl_same_shape(env, dy, dx))
        replace_for_image(env, node, &f, x, dy, parts->dims[1].n);
}

static void replace_for_rows(pl_env *env, pl_node *node, formula *f, int axis) {
    pl_edge *product = find_nearby(node, PL_NODE("Mul", PL_VALUE(f->dy), PL_VALUE(f->z)), 0);
    pl_builder b = pl_builder_before(env, node);
    pl_edge *out[2], *scale = f->scale ? f->scale : pl_scalar_like(&b, f->x, 1);
    pl_emit_node(&b, PL_FUSED_DOMAIN ":NormGradient", PL_EDGES(f->x, scale, f->dy),
                 PL_ATTRS(pl_int_attr("axis", axis), pl_float_attr("epsilon", (float)f->epsilon),
                          pl_int_attr("centre", f->centre)),
                 product ? 2 : 1, out);
    if (product) pl_fuse_replace(env, product, out[1]);
    pl_fuse_replace(env, node->outputs[0], out[0]);
}

static void recognise_gradient(pl_env *env, pl_node *node) {
    formula f = {NULL};
    if (pl_node_is(node, "Reshape")) {
        match_groups(env, node);
        return;
    }
    if (!pl_node_is(node, "Mul") || !match_formula(env, node->outputs[0], &f)) return;
    int rank = f.x->type.rank, first = __builtin_ctz(f.axes);
    /* Without a scale to tell them apart, a norm along the last axis is taken for a layer norm. */
    if (f.centre && (f.scale || first < rank - 1) && pl_is_image(f.x) && scales_channels(&f, 2) &&
        (f.axes & ~(pl_axes)1) == axes_from(2, rank))
        replace_for_image(env, node, &f, f.x, f.dy,
                          first == 0 ? PL_OVER_BATCH : f.x->type.dims[1].n);
    else if (f.axes == axes_from(first, rank))
        replace_for_rows(env, node, &f, first);
}

plait_status pl_recognise_norm_gradients(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, recognise_gradient);
}
