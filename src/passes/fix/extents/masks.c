/* Masks that hold one value in a band about the diagonal and another outside it: a causal mask, a
 * sliding window, or the identity. With a cache there are more columns than rows, and the diagonal
 * is the one through the last element. */
#include "passes/fix/extents/extents.h"

typedef struct band {
    int64_t rows, columns;
    int64_t low, high; /* Of the distance from the diagonal, to the right. */
    double inside, outside;
} band;

static int64_t distance(const band *b, int64_t index) {
    return index % b->columns - index / b->columns % b->rows - (b->columns - b->rows);
}

/* Finds the band that holds the value `b->inside`. */
static bool fit(const pl_tensor *elements, band *b) {
    const double *values = elements->data;
    int64_t count = pl_tensor_count(elements);
    b->low = INT64_MAX;
    b->high = INT64_MIN;
    for (int64_t i = 0; i < count; i++) {
        if (values[i] != b->inside) continue;
        b->low = pl_min(b->low, distance(b, i));
        b->high = pl_max(b->high, distance(b, i));
    }
    for (int64_t i = 0; i < count; i++) {
        bool is_inside = distance(b, i) >= b->low && distance(b, i) <= b->high;
        if (values[i] != (is_inside ? b->inside : b->outside)) return false;
    }
    return b->rows == b->columns || b->high == 0;
}

static bool find_band(const pl_tensor *elements, band *out) {
    const double *values = elements->data;
    int64_t count = pl_tensor_count(elements), other = 0;
    *out = (band){elements->dims[elements->rank - 2], elements->dims[elements->rank - 1],
                  .inside = values[count - 1]};
    while (other < count - 1 && values[other] == out->inside)
        other++;
    out->outside = values[other];
    return out->rows > 1 && out->columns >= out->rows && out->outside != out->inside &&
           fit(elements, out);
}

static pl_edge *spell_band(pl_stretcher *s, const band *b, const pl_axis_extent *rows,
                           const pl_axis_extent *columns, const pl_type *type) {
    pl_edge *row = pl_spell_positions(s, rows, type->rank - 2, type->rank);
    pl_edge *column = pl_spell_positions(s, columns, type->rank - 1, type->rank);
    if (rows != columns) {
        pl_edge *width = pl_spell_size(s, columns);
        row = pl_spell2(s, "Add", row, pl_spell2(s, "Sub", width, pl_spell_size(s, rows)));
    }
    pl_edge *offset = pl_spell2(s, "Sub", column, row), *inside = NULL;
    if (b->high < b->rows - 1)
        inside = pl_spell2(s, "Less", offset, pl_spell_scalar(s, PLAIT_INT64, (double)b->high + 1));
    if (b->low > 1 - b->columns) {
        pl_edge *bound = pl_spell_scalar(s, PLAIT_INT64, (double)b->low - 1);
        pl_edge *after = pl_spell2(s, "Greater", offset, bound);
        inside = inside ? pl_spell2(s, "And", inside, after) : after;
    }
    if (type->dtype == PLAIT_BOOL)
        return b->inside ? inside : pl_spell(s, "Not", PL_EDGES(inside), (pl_attr){0});
    plait_dtype wide = pl_dtype_is_float(type->dtype) ? PLAIT_FLOAT32 : PLAIT_INT64;
    if (type->dtype == PLAIT_FLOAT64) wide = PLAIT_FLOAT64;
    pl_edge *yes = pl_spell_scalar(s, wide, b->inside), *no = pl_spell_scalar(s, wide, b->outside);
    return pl_spell_cast(s, pl_spell(s, "Where", PL_EDGES(inside, yes, no), (pl_attr){0}),
                         type->dtype);
}

pl_edge *pl_regenerate_band(pl_stretcher *s, pl_edge *x, const pl_tensor *elements, int axis,
                            const pl_axis_extent *wanted) {
    band b;
    int rank = elements->rank;
    if (rank < 2 || axis < rank - 2 || wanted->kind == PL_EXTENT_PRODUCT ||
        !find_band(elements, &b))
        return NULL;
    const pl_axis_extent *rows = wanted, *columns = wanted;
    if (b.rows != b.columns && axis == rank - 1) rows = pl_known_size(s, b.rows, 0);
    if (b.rows != b.columns && axis == rank - 2) columns = pl_known_size(s, b.columns, 0);
    if (!columns) return NULL;
    if (b.high == 0 && b.low == 1 - b.columns)
        pl_note_guess(s, PL_GUESS_NO_WINDOW, columns->size, pl_dim_of(b.columns));
    pl_edge *mask = spell_band(s, &b, rows ? rows : pl_rigid(s, b.rows), columns, &x->type);
    if (pl_product(elements->dims, 0, rank - 2) == 1) return mask;
    pl_tensor copies = *elements;
    copies.dims[rank - 2] = copies.dims[rank - 1] = 1;
    return pl_spell2(s, "Expand", mask, pl_spell_ints(s, copies.dims, rank));
}
