/* The gradient of a Resize multiplies an image along each axis by a matrix that is mostly zeros. As
 * AxisProduct it costs what the Resize does, and the image can stay channels-last. */
#include "passes/lower/axis_products.h"

#include "ops/nn/window.h"

/* Whether all that is not zero lies, in each line along `inner`, within half of that line. */
static bool is_banded(const pl_tensor *matrix, int inner) {
    int64_t length = matrix->dims[inner], lines = matrix->dims[!inner];
    for (int64_t line = 0; line < lines; line++)
        for (int64_t k = 0, first = -1; k < length; k++) {
            if (pl_tensor_float(matrix, inner ? line * length + k : k * lines + line) == 0)
                continue;
            if (first < 0) first = k;
            if (2 * (k + 1 - first) > length) return false;
        }
    return true;
}

/* Where the sizes are fixed, the resized identity has been folded. */
static bool resamples(const pl_edge *matrix, int inner) {
    if (matrix->type.rank != 2) return false;
    if (pl_constant(matrix)) return is_banded(pl_constant(matrix), inner);
    const pl_node *transpose = pl_made_by(matrix, "Transpose");
    return pl_made_by(transpose ? pl_input(transpose, 0) : matrix, "Resize") != NULL;
}

/* Whether the second Transpose undoes the first. Either may be NULL. */
static bool undoes(const pl_node *second, const pl_node *first, int rank) {
    for (int axis = 0; first && second && axis < rank; axis++)
        if (pl_transposed_from(first, (int)pl_transposed_from(second, axis)) != axis) return false;
    return first && second;
}

void pl_lower_axis_product(pl_builder *b, pl_node *product) {
    for (int side = 0; side < 2; side++) {
        pl_edge *x = pl_input(product, side), *matrix = pl_input(product, !side);
        if (!pl_is_any_image(x) || x->type.rank < 4 || !resamples(matrix, side)) continue;
        pl_edge *y = product->outputs[0];
        int64_t axis = x->type.rank - 1 - side;
        /* Along another axis, the product lies between two Transposes. */
        const pl_node *there = pl_made_by(x, "Transpose"), *back = pl_only_used_by(y, "Transpose");
        if (undoes(back, there, x->type.rank)) {
            x = pl_input(there, 0);
            y = back->outputs[0];
            axis = pl_transposed_from(there, (int)axis);
        }
        pl_fuse_replace(b->env, y,
                        pl_emit(b, PL_FUSED_DOMAIN ":AxisProduct",
                                PL_EDGES(x, side ? matrix : pl_swap_last_axes(b, matrix)),
                                PL_ATTRS(pl_int_attr("axis", axis))));
        return;
    }
}
