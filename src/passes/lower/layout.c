/* Sinking Transposes: an operator that follows one to channels-first is rewritten to work
 * channels-last, and is followed by such a Transpose itself. */
#include "passes/lower/layout.h"

#include "base/memory.h"
#include "kernels/conv.h"
#include "ops/core/axes.h"
#include "passes/verify.h"

#include <stdio.h>
#include <string.h>

enum { MOST_OUTPUTS = 16 };

/* Where an axis of a channels-first tensor is once that is channels-last. */
static int64_t moved_axis(int64_t axis, int rank) {
    return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

pl_edge *pl_channels_first(pl_builder *b, pl_edge *x) {
    int64_t order[PLAIT_MAX_RANK];
    for (int axis = 0; axis < x->type.rank; axis++)
        order[axis] = moved_axis(axis, x->type.rank);
    return pl_transpose(b, x, (pl_ints){order, x->type.rank});
}

/* Transposes `x`, or what it was transposed from. */
static pl_edge *reorder(pl_builder *b, pl_edge *x, int64_t *order) {
    int rank = x->type.rank;
    for (const pl_node *made;
         (made = pl_made_by(x, "Transpose")) && pl_input(made, 0)->type.rank == rank;
         x = pl_input(made, 0))
        for (int axis = 0; axis < rank; axis++)
            order[axis] = pl_transposed_from(made, (int)order[axis]);
    bool moves = false;
    for (int axis = 0; axis < rank; axis++)
        moves |= order[axis] != axis;
    return moves ? pl_emit(b, "Transpose", PL_EDGES(x), PL_ATTRS(pl_ints_attr("perm", order, rank)))
                 : x;
}

pl_edge *pl_channels_last(pl_builder *b, pl_edge *x) {
    int64_t order[PLAIT_MAX_RANK];
    for (int axis = 0; axis < x->type.rank; axis++)
        order[moved_axis(axis, x->type.rank)] = axis;
    return reorder(b, x, order);
}

/* Rewriting one node */

typedef struct sinking {
    pl_env *env;
    int first_id;
    bool *leads_to_image; /* By node id: whether a fused operator on images depends on the node. */
    int node_count;
} sinking;

static bool is_channels_last(const pl_node *node) {
    return node && node->op && node->op->flags & PL_OP_CHANNELS_LAST;
}

static bool is_sinking(const sinking *s, const pl_edge *edge) {
    const pl_node *made = pl_made_by(edge, "Transpose");
    if (!made) return false;
    /* At rank 3, this order is also what exchanges the last two axes in any product. So a Transpose
     * that was there before this pass counts only if it follows an operator on images. */
    if (edge->type.rank < 4 && made->id < s->first_id &&
        !is_channels_last(pl_input(made, 0)->producer))
        return false;
    for (int axis = 0; axis < edge->type.rank; axis++)
        if (pl_transposed_from(made, axis) != moved_axis(axis, edge->type.rank)) return false;
    return edge->type.rank >= 3;
}

/* An operator that copies or enlarges an image is rewritten only on the way to another fused
 * operator: at the end of a network, the Transpose is best done on the smaller tensor, or by that
 * operator's own copy. */
static bool is_worth_sinking(const sinking *s, const pl_node *node) {
    return node->op->flags & (PL_OP_ELEMENTWISE | PL_OP_REDUCES | PL_OP_VIEW) ||
           (node->id < s->node_count && s->leads_to_image[node->id]);
}

/* Whether the result, which has lost some axes of input 0, has the rest in the same order either
 * way. */
static bool keeps_order(const pl_permuted_node *p) {
    int64_t previous = -1;
    for (int axis = 0; axis < p->node->outputs[0]->type.rank; axis++) {
        int source = pl_input_axis_on(p->node, 0, pl_output_track(p->node, 0, axis));
        if (source < 0 || p->place[source] < previous) return false;
        previous = p->place[source];
    }
    return true;
}

/* An operand of lower rank is left as it is, unless it broadcasts against the images. */
static pl_edge *permute_operand(const pl_permuted_node *p, int input) {
    pl_edge *x = p->in[input];
    int missing = p->rank - x->type.rank;
    if (!pl_input_broadcasts(p->node, input)) return missing ? x : pl_channels_last(p->b, x);
    if (pl_type_count(&x->type) == 1) return x;
    int64_t leading[PLAIT_MAX_RANK];
    for (int axis = 0; axis < missing; axis++)
        leading[axis] = axis;
    return pl_channels_last(p->b, pl_unsqueeze(p->b, x, (pl_ints){leading, missing}));
}

static void emit_permuted(pl_permuted_node *p, const pl_axis_rule *rule) {
    const pl_node *node = p->node;
    bool keeps_rank = node->outputs[0]->type.rank == p->rank;
    if (!(keeps_rank || keeps_order(p)) || !rule->permute(p)) return;
    for (int i = 0; i < node->input_count; i++)
        if (p->in[i] && pl_inputs_have(rule->operands, i)) p->in[i] = permute_operand(p, i);
    char op[128];
    snprintf(op, sizeof op, "%s%s%s", node->domain, *node->domain ? ":" : "", node->op_type);
    pl_edge *out[MOST_OUTPUTS];
    pl_emit_amended(p->b, op, (pl_edges){p->in, p->in_count}, pl_attrs_of(node),
                    (pl_attrs){&p->change, 1}, node->output_count, out);
    for (int i = 0; keeps_rank && i < node->output_count; i++)
        out[i] = pl_channels_first(p->b, out[i]);
    for (int i = 0; i < node->output_count; i++)
        pl_fuse_replace(p->b->env, node->outputs[i], out[i]);
}

static void join_transposes(pl_env *env, pl_node *node) {
    pl_builder b = pl_builder_before(env, node);
    int64_t order[PLAIT_MAX_RANK];
    for (int axis = 0; axis < node->outputs[0]->type.rank; axis++)
        order[axis] = pl_transposed_from(node, axis);
    pl_fuse_replace(env, node->outputs[0], reorder(&b, pl_input(node, 0), order));
}

static bool is_rewritable(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !pl_type_is_ranked(&pl_input(node, i)->type)) return false;
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i] || !pl_type_is_ranked(&node->outputs[i]->type)) return false;
    return !node->fault && node->output_count <= MOST_OUTPUTS && !(node->op->flags & PL_OP_RANDOM);
}

/* The rank of the first of `operands` that a sinking Transpose made, or 0. */
static int sinking_rank(const sinking *s, const pl_node *node, pl_inputs operands) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_inputs_have(operands, i) && is_sinking(s, pl_input(node, i)))
            return pl_input(node, i)->type.rank;
    return 0;
}

static void sink_through(const sinking *s, pl_node *node) {
    const pl_axis_rule *rule = pl_axis_rule_of(pl_op_of(node));
    int rank = rule ? sinking_rank(s, node, rule->operands) : 0;
    if (!rank || !is_rewritable(node)) return;
    if (pl_node_is(node, "Transpose")) {
        join_transposes(s->env, node);
        return;
    }
    if (!rule->permute || !is_worth_sinking(s, node) || node->outputs[0]->type.rank > rank) return;
    pl_builder b = pl_builder_before(s->env, node);
    pl_permuted_node p = {&b, node, rank, .in_count = node->input_count};
    p.in =
        pl_alloc_zeroed(s->env, (size_t)pl_max(p.in_count, PL_READABLE_INPUTS), sizeof(pl_edge *));
    if (!p.in) return;
    for (int i = 0; i < node->input_count; i++)
        p.in[i] = pl_input(node, i);
    for (int axis = 0; axis < rank; axis++)
        p.place[axis] = moved_axis(axis, rank);
    emit_permuted(&p, rule);
    pl_free(p.in);
}

static plait_status sink_in_graph(void *user, pl_graph *graph) {
    sinking *s = user;
    for (const pl_node *node = graph->last; node; node = node->previous) {
        if (node->id >= s->node_count) continue;
        s->leads_to_image[node->id] |= is_channels_last(node);
        for (int i = 0; s->leads_to_image[node->id] && i < node->input_count; i++) {
            const pl_node *made = pl_input(node, i) ? pl_input(node, i)->producer : NULL;
            if (made && made->id < s->node_count) s->leads_to_image[made->id] = true;
        }
    }
    for (pl_node *node = graph->first, *next; node && !pl_failed(s->env); node = next) {
        next = node->next;
        sink_through(s, node);
    }
    return pl_status(s->env);
}

plait_status pl_sink_transposes(pl_env *env, pl_model *model, int first_id) {
    sinking s = {env, first_id, pl_alloc_zeroed(env, (size_t)model->node_count, sizeof(bool)),
                 model->node_count};
    if (s.leads_to_image) pl_visit_graphs(model->graph, sink_in_graph, &s);
    pl_free(s.leads_to_image);
    return pl_end_pass(env, model, "sinking Transposes");
}
