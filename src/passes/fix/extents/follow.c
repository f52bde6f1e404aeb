/* Following the freed sizes from node to node. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"
#include "shape/symbols.h"

#include <inttypes.h>

static bool has_weights(pl_stretcher *s, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_input_rank(node, i) > 0 && pl_inputs_have(pl_op_of(node)->weights, i) &&
            pl_facts_of(s, pl_input(node, i))->is_constant)
            return true;
    return false;
}

/* The channels or features that weights are applied to have their size, so they are rigid indeed.
 */
static void settle_by_weights(pl_stretcher *s, const pl_node *node) {
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++) {
        const pl_axis_extent *e = pl_facts_of(s, pl_input(node, 0))->extents[axis];
        if (e && !e->depends && pl_input_track(node, 0, axis) < 0 &&
            axis == (pl_slides_window(node) ? 1 : pl_input_rank(node, 0) - 1) &&
            has_weights(s, node))
            pl_settle_doubts(e);
    }
}

/* The mask of an Attention has a row for each query and a column for each key. */
static void fit_attention_mask(pl_stretcher *s, pl_node *node) {
    enum { QUERIES, KEYS, MASK = 3 };
    int rank = pl_input_rank(node, MASK);
    for (int input = QUERIES; input <= KEYS && rank >= 2; input++) {
        int axis = rank - 2 + input, along = pl_input_rank(node, input) - 2;
        const pl_axis_extent *wanted =
            along < 0 ? NULL : pl_extent_at(s, pl_input(node, input), along);
        if (wanted && wanted->depends &&
            pl_dim_is(pl_input(node, MASK)->type.dims[axis], wanted->frozen))
            pl_grow_input(s, node, MASK, axis, wanted);
    }
}

static void follow_node(pl_stretcher *s, pl_node *node) {
    if (pl_stretch_control(s, node) || pl_stretch_reshape(s, node) || pl_stretch_resize(s, node) ||
        pl_stretch_repeat(s, node) || pl_stretch_cut(s, node) || pl_stretch_indexing(s, node) ||
        pl_stretch_pad(s, node))
        return;
    settle_by_weights(s, node);
    if (pl_stretch_window(s, node)) return;
    if (pl_node_is(node, "Attention")) fit_attention_mask(s, node);
    pl_review_numbers(s, node);
    pl_pair_axes(s, node);
    pl_retype(s, node, NULL);
}

/* Refuses the node being followed if its conditions leave a freed size no room. A witness, which is
 * some other size that works, is kept for each, and is looked for anew only when it fails. */
static void keep_witnesses(pl_stretcher *s) {
    const pl_stretch *r = s->result;
    pl_size_search search = {s->f.model->symbols, r->frozen_at};
    for (int i = 0; i < r->freed_count && !pl_failed(s->f.env); i++) {
        int64_t *witness = s->witnesses + (ptrdiff_t)i * r->size_count;
        if ((witness[i] && pl_conditions_check(search.symbols, witness) < 0) ||
            pl_find_other_size(&search, i, 1, witness) ||
            pl_find_other_size(&search, i, -1, witness))
            continue;
        const pl_edge *x = pl_input(s->f.at, 0);
        pl_fix_refuse(&s->f,
                      "takes %s, and was made for just the size that this has at %s = %" PRId64,
                      x ? pl_type_label(&x->type).text : "a value", r->names[i], r->frozen_at[i]);
    }
}

void pl_stretch_nodes(pl_stretcher *s, pl_graph *graph) {
    for (pl_node *node = graph->first, *next; node && !pl_poll(s->f.env) && !pl_failed(s->f.env);
         node = next) {
        int conditions = pl_condition_count(s->f.model->symbols);
        s->f.at = node;
        next = node->next; /* A guard that is put after the node is typed already. */
        follow_node(s, node);
        pl_review_enlargement(s, node);
        pl_review_tokens(s, node);
        pl_review_shifts(s, node);
        if (pl_condition_count(s->f.model->symbols) != conditions) keep_witnesses(s);
    }
    s->f.at = graph->results;
}
