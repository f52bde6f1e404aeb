/* Sinking Transposes: an operator that follows one to channels-first is rewritten to work
 * channels-last, and is followed by such a Transpose itself. */
#include "passes/lower/layout.h"

#include "base/memory.h"
#include "kernels/conv.h"
#include "ops/core/run.h"
#include "passes/verify.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ATTRS = 24, MOST_OUTPUTS = 16 };

/* Where an axis of a channels-first tensor is once that is channels-last. */
static int64_t moved_axis(int64_t axis, int rank) {
    axis = pl_axis(axis, rank);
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

static void emit_like(pl_builder *b, const char *op, const pl_node *node, pl_edges in,
                      pl_attrs changes, int out_count, pl_edge **out) {
    pl_attr attrs[MOST_ATTRS];
    int count = 0;
    for (int i = 0; i < node->attr_count && count < MOST_ATTRS - changes.count; i++)
        attrs[count++] = node->attrs[i];
    for (int i = 0; i < changes.count; i++)
        attrs[count++] = changes.items[i];
    pl_emit_node(b, op, in, (pl_attrs){attrs, count}, out_count, out);
}

pl_edge *pl_emit_like(pl_builder *b, const char *op, const pl_node *node, pl_edges in,
                      pl_attrs changes) {
    pl_edge *out;
    emit_like(b, op, node, in, changes, 1, &out);
    return out;
}

/* Rewriting one node */

typedef struct sinking {
    pl_env *env;
    int first_id;
    bool *leads_to_image; /* By node id: whether a fused operator on images depends on the node. */
    int node_count;
} sinking;

/* A node as it is to be emitted again. */
typedef struct rewrite {
    pl_builder b;
    pl_node *node;
    int rank;
    pl_edge **in; /* With room for the optional inputs of Slice and Pad. */
    int in_count;
    pl_attr change;
    int64_t axes[PLAIT_MAX_RANK];
    bool keeps_order; /* The results come out as they were, with no Transpose. */
} rewrite;

static bool is_sinking(const sinking *s, const pl_edge *edge) {
    const pl_node *made = pl_made_by(edge, "Transpose");
    /* The model's own count too, unless they only exchange the last two axes, as in any product. */
    if (!made || (made->id < s->first_id && edge->type.rank < 4)) return false;
    for (int axis = 0; axis < edge->type.rank; axis++)
        if (pl_transposed_from(made, axis) != moved_axis(axis, edge->type.rank)) return false;
    return edge->type.rank >= 3;
}

static bool rewrite_elementwise(rewrite *r) {
    if (r->node->outputs[0]->type.rank != r->rank) return false;
    for (int i = 0; i < r->in_count; i++) {
        if (!r->in[i] || pl_type_count(&r->in[i]->type) == 1) continue;
        int missing = r->rank - r->in[i]->type.rank;
        if (missing < 0) return false;
        for (int axis = 0; axis < missing; axis++)
            r->axes[axis] = axis;
        r->in[i] =
            pl_channels_last(&r->b, pl_unsqueeze(&r->b, r->in[i], (pl_ints){r->axes, missing}));
    }
    return true;
}

static bool rewrite_along_axis(rewrite *r, int64_t default_axis, int images) {
    r->change =
        pl_int_attr("axis", moved_axis(pl_attr_int(r->node, "axis", default_axis), r->rank));
    for (int i = 0; i < images; i++)
        r->in[i] = pl_channels_last(&r->b, r->in[i]);
    return true;
}

/* Moves the axes in input `input`; if that is absent, the first `count`. Returns how many, or -1.
 */
static int move_listed_axes(rewrite *r, int input, int64_t count) {
    const pl_tensor *listed = pl_constant(r->in[input]);
    if (r->in[input]) count = listed ? pl_tensor_count(listed) : -1;
    if (count < 1 || count > r->rank) return -1;
    for (int i = 0; i < count; i++)
        r->axes[i] = moved_axis(listed ? pl_tensor_int(listed, i) : i, r->rank);
    /* Slice wants all its indices in one type. */
    r->in[input] = pl_emit_ints(&r->b, (pl_ints){r->axes, count});
    if (pl_node_is(r->node, "Slice")) r->in[input] = pl_cast_like(&r->b, r->in[input], r->in[1]);
    r->in[0] = pl_channels_last(&r->b, r->in[0]);
    r->in_count = (int)pl_max(r->in_count, input + 1);
    return (int)count;
}

static bool rewrite_reduction(rewrite *r) {
    int count = move_listed_axes(r, 1, 0), spatial = 0;
    if (count < 0 || pl_attr_int(r->node, "keepdims", 1)) return count > 0;
    for (int i = 0; i < count; i++) {
        r->keeps_order |= r->axes[i] == r->rank - 1;
        spatial += r->axes[i] > 0 && r->axes[i] < r->rank - 1;
    }
    r->keeps_order |= spatial == r->rank - 2;
    return r->keeps_order;
}

static bool rewrite_resize(rewrite *r) {
    pl_ints listed = pl_attr_ints(r->node, "axes");
    int64_t count = listed.count ? listed.count : r->rank;
    if (count > r->rank) return false;
    for (int i = 0; i < count; i++)
        r->axes[i] = moved_axis(listed.count ? listed.items[i] : i, r->rank);
    r->change = pl_ints_attr("axes", r->axes, count);
    r->in[0] = pl_channels_last(&r->b, r->in[0]);
    return true;
}

/* Operators that move or enlarge an image are rewritten only on the way to another fused operator:
 * at the end of a network, the Transpose is best done on the smaller tensor, or by their own copy.
 */
static bool rewrite_node(rewrite *r, bool first_sinks, bool leads_to_image) {
    const pl_node *node = r->node;
    if (node->op->flags & PL_OP_ELEMENTWISE) return rewrite_elementwise(r);
    if (pl_node_is(node, "Concat")) return leads_to_image && rewrite_along_axis(r, 0, r->in_count);
    if (!first_sinks || *node->domain) return false;
    if (strncmp(node->op_type, "Reduce", strlen("Reduce")) == 0) return rewrite_reduction(r);
    if (pl_node_is(node, "Split")) return rewrite_along_axis(r, 0, 1);
    if (pl_node_is(node, "Slice"))
        return move_listed_axes(r, 3, pl_type_count(&r->in[1]->type)) > 0;
    if (!leads_to_image) return false;
    if (pl_node_is(node, "Softmax")) return rewrite_along_axis(r, -1, 1);
    if (pl_node_is(node, "Gather")) return r->in[1]->type.rank == 1 && rewrite_along_axis(r, 0, 1);
    if (pl_node_is(node, "Pad")) return move_listed_axes(r, 3, r->rank) > 0;
    return pl_node_is(node, "Resize") && rewrite_resize(r);
}

static void emit_rewritten(rewrite *r) {
    pl_node *node = r->node;
    char op[128];
    snprintf(op, sizeof op, "%s%s%s", node->domain, *node->domain ? ":" : "", node->op_type);
    pl_edge *out[MOST_OUTPUTS];
    emit_like(&r->b, op, node, (pl_edges){r->in, r->in_count}, (pl_attrs){&r->change, 1},
              node->output_count, out);
    for (int i = 0; !r->keeps_order && i < node->output_count; i++)
        out[i] = pl_channels_first(&r->b, out[i]);
    for (int i = 0; i < node->output_count; i++)
        pl_fuse_replace(r->b.env, node->outputs[i], out[i]);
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

static void sink_through(const sinking *s, pl_node *node) {
    int rank = 0;
    for (int i = 0; i < node->input_count && !rank; i++)
        if (is_sinking(s, pl_input(node, i))) rank = pl_input(node, i)->type.rank;
    if (!rank || !is_rewritable(node)) return;
    if (pl_node_is(node, "Transpose")) {
        join_transposes(s->env, node);
        return;
    }
    rewrite r = {pl_builder_before(s->env, node), node, rank,
                 pl_alloc_zeroed(s->env, (size_t)node->input_count + 4, sizeof(pl_edge *)),
                 node->input_count};
    if (!r.in) return;
    for (int i = 0; i < node->input_count; i++)
        r.in[i] = pl_input(node, i);
    bool leads_to_image = node->id < s->node_count && s->leads_to_image[node->id];
    if (rewrite_node(&r, is_sinking(s, r.in[0]), leads_to_image)) emit_rewritten(&r);
    pl_free(r.in);
}

static plait_status sink_in_graph(void *user, pl_graph *graph) {
    sinking *s = user;
    for (const pl_node *node = graph->last; node; node = node->previous) {
        if (node->id >= s->node_count) continue;
        s->leads_to_image[node->id] |= node->id >= s->first_id && *node->domain;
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
