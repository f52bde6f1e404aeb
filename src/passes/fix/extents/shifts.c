/* Shifted windows, as in Swin: a picture is rolled, and then split into windows. Such a program
 * does not roll a side that is one window long, and the export kept only the branch that it took.
 */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

static void note_roll(pl_stretcher *s, const pl_node *node) {
    if (node->input_count != 2 || !pl_input(node, 0) || !pl_input(node, 1)) return;
    const pl_node *tail = pl_input(node, 0)->producer, *head = pl_input(node, 1)->producer;
    if (!pl_node_is(tail, "Slice") || !pl_node_is(head, "Slice") ||
        pl_input(tail, 0) != pl_input(head, 0))
        return;
    int axis = pl_attr_axis(node, 1);
    if (axis < 0 || axis >= pl_input_rank(tail, 0) || axis >= node->outputs[0]->type.rank) return;
    pl_dim size = pl_input(tail, 0)->type.dims[axis];
    if (pl_frozen_value(s, size) == pl_frozen_value(s, node->outputs[0]->type.dims[axis]))
        s->rolled |= pl_dependence(s, size) & s->sides;
}

/* The size of the windows that the Reshape splits `side` into, or 0 if it does not. */
static int64_t window_size(pl_stretcher *s, const pl_type *y, const pl_axis_extent *side) {
    for (int axis = 0; axis + 1 < y->rank; axis++) {
        int64_t size = y->dims[axis + 1].n;
        if (size > 1 && side->frozen % size == 0 &&
            pl_dependence(s, y->dims[axis]) == side->depends &&
            pl_frozen_value(s, y->dims[axis]) == side->frozen / size)
            return size;
    }
    return 0;
}

static void require_several_windows(pl_stretcher *s, pl_node *node, int axis) {
    const pl_axis_extent *side = pl_extent_at(s, pl_input(node, 0), axis);
    int64_t size = side->depends & s->rolled ? window_size(s, &node->outputs[0]->type, side) : 0;
    if (size == 0) return;
    if (size == side->frozen) {
        pl_fix_refuse(&s->f, "makes one window of %s, and more of them may have been shifted",
                      pl_dim_label(side->size).text);
        return;
    }
    /* size // side is 0 just where the side is longer than a window, and needs no late opset. */
    const pl_axis_extent *quotient[] = {pl_rigid(s, size), side};
    const pl_axis_extent *sum[] = {side, pl_compose(s, PL_EXTENT_QUOTIENT, quotient, 2)};
    pl_guard_input(s, node, axis, pl_compose(s, PL_EXTENT_SUM, sum, 2));
}

void pl_review_shifts(pl_stretcher *s, pl_node *node) {
    if (!pl_output(node, 0) || pl_failed(s->f.env)) return;
    if (pl_node_is(node, "Concat")) note_roll(s, node);
    if (!s->rolled || !pl_node_is(node, "Reshape") || !pl_facts_of(s, node->outputs[0])->reads_data)
        return;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++)
        require_several_windows(s, node, axis);
}
