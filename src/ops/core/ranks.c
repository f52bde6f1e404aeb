#include "ops/core/ranks.h"

#include "ops/core/formula.h"
#include "shape/symbols.h"

void pl_expect_rank(pl_builder *b, const pl_node *node, int index, int least, int most) {
    const pl_edge *input = pl_input(node, index);
    int rank = input ? pl_rank_of(b, input) : least;
    if (rank < least || rank > most)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "input %d has %d axes, but needs %s %d", index, rank,
                     least == most  ? "exactly"
                     : rank < least ? "at least"
                                    : "at most",
                     rank < least ? least : most);
}

/* Emits the node again, with the input at this rank. Any other rank fails when it runs. */
static void emit_at_rank(pl_builder *b, const pl_unranked *u, int rank, pl_edge **out) {
    pl_edge **operand = &u->in.items[u->input], *x = *operand;
    *operand = pl_reshape(b, x, pl_reshape(b, pl_shape_of(b, x), pl_emit_ints(b, PL_INTS(rank))));
    pl_label op = {""};
    pl_label_printf(&op, "%s:%s", u->node->domain, u->node->op_type);
    pl_emit_node(b, op.text, u->in, pl_attrs_of(u->node), u->out_count, out);
    *operand = x;
}

static void add_results(pl_builder *branch, const pl_unranked *u, pl_edge *const *results) {
    for (int i = 0; i < u->out_count; i++)
        pl_add_result(branch, pl_emit1(branch, "Identity", results[i]));
}

/* A branch that runs the node at this rank, or NULL if it cannot run so. What the branch demands of
 * sizes is forgotten, until the If that owns it types it again. */
static pl_graph *branch_at_rank(pl_builder *b, const pl_unranked *u, int rank, pl_edge **results) {
    pl_builder branch = pl_begin_subgraph(b, "at_rank");
    if (!branch.graph) return NULL;
    int conditions = pl_condition_count(b->algebra.symbols);
    emit_at_rank(&branch, u, rank, results);
    bool suits = !pl_failed(b->env) && (!u->suits || u->suits(u->user, results));
    if (suits) add_results(&branch, u, results);
    pl_conditions_rewind(b->algebra.symbols, conditions);
    if (suits && !pl_failed(b->env)) return branch.graph;
    pl_error_recover(b->env);
    pl_graph_remove_dead(branch.graph);
    return NULL;
}

static void emit_choice(pl_builder *b, const pl_unranked *u, int rank, pl_graph *at_rank,
                        pl_graph *otherwise, pl_edge **out) {
    pl_edge *actual = pl_emit1(b, "Size", pl_shape_of(b, u->in.items[u->input]));
    pl_emit_node(
        b, "If", PL_EDGES(pl_emit2(b, "Equal", actual, pl_emit_int(b, rank))),
        PL_ATTRS(pl_graph_attr("then_branch", &at_rank), pl_graph_attr("else_branch", &otherwise)),
        u->out_count, out);
}

void pl_emit_for_ranks(pl_builder *b, const pl_unranked *u, pl_rank_range range, pl_edge **out) {
    pl_graph *branches[PLAIT_MAX_RANK + 1];
    int ranks[PLAIT_MAX_RANK + 1] = {range.least}, count = 0;
    for (int rank = range.least; range.least < range.most && rank <= range.most; rank++) {
        branches[count] = branch_at_rank(b, u, rank, out);
        if (branches[count]) ranks[count++] = rank;
    }
    if (count == 1) {
        pl_graph_truncate_outputs(branches[0], 0);
        pl_graph_remove_dead(branches[0]);
    }
    if (count <= 1) {
        emit_at_rank(b, u, ranks[0], out);
        return;
    }
    for (int i = count - 2; i > 0; i--) {
        pl_builder rest = pl_begin_subgraph(b, "at_other_ranks");
        emit_choice(&rest, u, ranks[i], branches[i], branches[i + 1], out);
        add_results(&rest, u, out);
        branches[i] = rest.graph;
    }
    emit_choice(b, u, ranks[0], branches[0], branches[1], out);
}

bool pl_settle_ranks(pl_builder *b, const pl_node *node, pl_rank_ranges ranges, pl_edge **out) {
    pl_edge *in[PL_READABLE_INPUTS];
    for (int i = 0; i < PL_COUNT(in); i++)
        in[i] = pl_input(node, i);
    pl_unranked u = {node, {in, PL_COUNT(in)}, -1, node->output_count};
    while (u.out_count > 1 && !pl_output(node, u.out_count - 1))
        u.out_count--;
    for (int i = 0; i < ranges.count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (!input || ranges.items[i].most == 0) continue;
        if (input->type.kind == PL_TYPE_TENSOR && input->type.rank == PL_UNKNOWN_RANK)
            u.input = i;
        else
            pl_expect_rank(b, node, i, ranges.items[i].least, ranges.items[i].most);
    }
    if (u.input >= 0 && !pl_failed(b->env)) pl_emit_for_ranks(b, &u, ranges.items[u.input], out);
    return u.input < 0 && !pl_failed(b->env);
}

static int64_t position_among(int64_t position, int rank) {
    return pl_min(pl_max(position < 0 ? position + rank : position, 0), rank);
}

/* Each run of axes is flattened to one, so that the order has a fixed length. */
static pl_edge *swap_unranked(pl_builder *b, pl_edge *x, const int64_t *cuts) {
    pl_edge *runs[4], *counts[4];
    for (int i = 0; i < 4; i++) {
        runs[i] = pl_sizes_of(b, x, cuts[i], cuts[i + 1]);
        counts[i] = pl_emit1(b, "ReduceProd", runs[i]);
    }
    x = pl_reshape(b, x, pl_concat(b, (pl_edges){counts, 4}, 0));
    x = pl_transpose(b, x, PL_INTS(0, 2, 1, 3));
    return pl_reshape(b, x, pl_concat(b, PL_EDGES(runs[0], runs[2], runs[1], runs[3]), 0));
}

pl_edge *pl_swap_axis_runs(pl_builder *b, pl_edge *x, int64_t begin, int64_t middle, int64_t end) {
    if (!pl_type_is_ranked(&x->type))
        return swap_unranked(b, x, (int64_t[]){0, begin, middle, end, INT64_MAX});
    int rank = x->type.rank;
    begin = position_among(begin, rank);
    middle = position_among(middle, rank);
    end = position_among(end, rank);
    int64_t order[PLAIT_MAX_RANK];
    for (int64_t axis = 0; axis < rank; axis++) {
        bool moves = axis >= begin && axis < end;
        order[axis] = moves ? begin + (axis + middle - 2 * begin) % (end - begin) : axis;
    }
    return pl_transpose(b, x, (pl_ints){order, rank});
}
