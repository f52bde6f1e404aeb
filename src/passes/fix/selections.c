/* NonMaxSuppression, and what follows it. It takes a batch as it is, and gives rows: as many for
 * each sample as it selects, one sample after another, each with its sample's number. The nodes
 * after it read the batch by those numbers, so they are left as they are if they keep the rows
 * apart. */
#include "ops/core/axes.h"
#include "passes/fix/fixer.h"

static void mark_rows(pl_fixer *f, pl_edge *edge, pl_dim rows) {
    int axis = pl_type_is_ranked(&edge->type) ? edge->type.rank - 1 : -1;
    while (axis >= 0 && !pl_dim_same(edge->type.dims[axis], rows))
        axis--;
    pl_fix_mark(f, edge, (pl_batch_place){axis, pl_dim_of(1)}, false);
    if (pl_failed(f->env)) return;
    f->table[edge->id].batched = axis >= 0;
    f->table[edge->id].rows = rows;
    for (const pl_use *use = edge->uses; axis < 0 && use; use = use->next)
        if (use->node == use->node->graph->results)
            pl_fix_refuse(f, "gives '%s' for the whole batch, and not for each sample", edge->name);
}

static void follow_suppression(pl_fixer *f, pl_node *node) {
    enum { OPERANDS = 2 };
    for (int i = 0; i < node->input_count && !pl_failed(f->env); i++) {
        pl_edge *input = pl_input(node, i);
        if (i >= OPERANDS && pl_fix_find(f, input).batched)
            pl_fix_refuse(f, "takes a setting from the samples, and a batch has only one");
        else if (i < OPERANDS && !pl_dim_same(input->type.dims[0], f->frozen))
            pl_fix_refuse(f, "takes '%s', whose first axis is not the batch", input->name);
        else if (i < OPERANDS)
            input = pl_fix_put(f, input, (pl_batch_place){0, pl_dim_of(1)});
        if (!pl_failed(f->env)) pl_node_set_input(f->env, node, i, input);
    }
    mark_rows(f, node->outputs[0], node->outputs[0]->type.dims[0]);
}

static void follow_rows(pl_fixer *f, pl_node *node, pl_dim rows) {
    unsigned flags = pl_op_of(node)->flags;
    bool has_rows = false;
    for (int i = 0; i < node->input_count; i++) {
        pl_batch_state now = pl_fix_find(f, pl_input(node, i));
        if (!now.batched || !now.rows.expr || flags & PL_OP_READS_SHAPE) continue;
        has_rows = true;
        if (!(flags & PL_OP_RESHAPES) && pl_input_track(node, i, now.place.axis) < 0)
            pl_fix_refuse(f, "mixes samples: it works along the rows that were selected from them");
    }
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i]) continue;
        mark_rows(f, node->outputs[i], rows);
        if (has_rows && !pl_fix_find(f, node->outputs[i]).batched)
            pl_fix_refuse(f, "does not keep the rows that were selected from the samples");
    }
}

bool pl_fix_selections(pl_fixer *f, pl_node *node) {
    bool touched = false;
    for (int i = 0; i < node->input_count; i++) {
        pl_batch_state now = pl_fix_find(f, pl_input(node, i));
        touched |= now.batched;
        if (!now.rows.expr) continue;
        follow_rows(f, node, now.rows);
        return true;
    }
    if (!touched || !pl_node_is(node, "NonMaxSuppression") || !pl_output(node, 0) ||
        pl_input_rank(node, 0) < 1 || pl_input_rank(node, 1) < 1 ||
        !node->outputs[0]->type.dims[0].expr)
        return false;
    follow_suppression(f, node);
    return true;
}
