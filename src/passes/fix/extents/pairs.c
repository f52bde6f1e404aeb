/* Constants with an element for each pair of positions. What they hold for pairs further apart than
 * any in the frozen sequence is not in the file: a window may close, or distances may be clipped or
 * put into buckets, as in DeBERTa. */
#include "passes/fix/extents/extents.h"

enum { LONGEST_TEST = 3 };

static bool is_read_by(const pl_edge *x, const char *op_type) {
    for (const pl_use *use = x->uses; use; use = use->next)
        if (pl_node_is(use->node, op_type)) return true;
    return false;
}

/* Whether a test, or one that is made from it in a few steps, chooses between integers. */
static bool chooses_indices(const pl_edge *test, int steps) {
    if (test->type.dtype != PLAIT_BOOL || steps == 0) return false;
    for (const pl_use *use = test->uses; use; use = use->next) {
        const pl_edge *y = pl_output(use->node, 0);
        if (y && (pl_node_is(use->node, "Where") ? pl_dtype_is_integer(y->type.dtype)
                                                 : chooses_indices(y, steps - 1)))
            return true;
    }
    return false;
}

bool pl_review_pairs(pl_stretcher *s, const pl_edge *x, const pl_tensor *elements, int axis,
                     const pl_axis_extent *wanted) {
    int rank = elements->rank;
    int64_t n = wanted->frozen;
    if (wanted->depends & s->sides || rank < 2 || axis < rank - 2 ||
        elements->dims[rank - 2] != n || elements->dims[rank - 1] != n)
        return false;
    const double *first = elements->data, *second = first + n, *last = first + (n - 1) * n;
    if (first[1] == first[0] && second[0] == first[0]) {
        /* A mask that hides nothing, unless it is yet to be made a triangle. */
        if (!is_read_by(x, "Trilu"))
            pl_note_guess(s, PL_GUESS_NO_WINDOW, wanted->size, pl_dim_of(n));
        return chooses_indices(x, LONGEST_TEST);
    }
    /* i - j or j - i, moved up to be indices into a table. */
    return pl_dtype_is_integer(x->type.dtype) && second[1] == first[0] && first[n - 1] >= 0 &&
           last[0] >= 0;
}
