#include "passes/check/flow.h"

#include "ops/core/axes.h"
#include "ops/core/typing.h"
#include "shape/prove.h"
#include "shape/symbols.h"

pl_flow pl_flow_of(const pl_flows *f, const pl_edge *edge) {
    return edge ? f->flows[edge->id] : (pl_flow){PL_FLOW_NONE};
}

pl_flow pl_flow_apart(int axis, pl_dim inner) {
    return (pl_flow){PL_FLOW_APART, {axis, inner}};
}

pl_flow pl_flow_mixed(const pl_node *node, pl_mix_reason reason) {
    return (pl_flow){PL_FLOW_MIXED, .node = node, .reason = reason};
}

/* Whether the input sizes alone decide a value's elements. */
static bool is_static(const pl_type *type) {
    int64_t count = type->contents ? pl_type_count(type) : 0;
    for (int64_t i = 0; i < count; i++)
        if (!pl_dim_is_static(type->contents[i].value)) return false;
    return type->data || type->contents;
}

void pl_flow_set(pl_flows *f, const pl_edge *edge, pl_flow flow) {
    if (!edge) return;
    const pl_type *type = &edge->type;
    if (flow.kind == PL_FLOW_APART && !type->element && flow.place.axis >= type->rank)
        flow = pl_flow_mixed(edge->producer ? edge->producer : edge->graph->owner, PL_MIX_HIDES);
    f->flows[edge->id] = is_static(type) ? (pl_flow){PL_FLOW_NONE} : flow;
}

void pl_flow_set_outputs(pl_flows *f, const pl_node *node, pl_flow flow) {
    for (int i = 0; i < node->output_count; i++)
        pl_flow_set(f, node->outputs[i], flow);
}

static bool is_same_place(pl_flows *f, pl_batch_place a, pl_batch_place b) {
    return a.axis == b.axis && pl_prove_eq(&f->algebra, a.inner, b.inner);
}

bool pl_flow_is_at(pl_flows *f, pl_flow flow, pl_batch_place place) {
    return flow.kind == PL_FLOW_APART && is_same_place(f, flow.place, place);
}

pl_flow pl_flow_join(pl_flows *f, const pl_node *node, pl_flow a, pl_flow b) {
    if (a.kind == PL_FLOW_MIXED || b.kind == PL_FLOW_NONE) return a;
    if (b.kind == PL_FLOW_MIXED || a.kind == PL_FLOW_NONE) return b;
    if (a.kind == b.kind &&
        (a.kind == PL_FLOW_ONE ? a.node == b.node : is_same_place(f, a.place, b.place)))
        return a;
    if (a.kind == PL_FLOW_CUT || b.kind == PL_FLOW_CUT)
        return pl_flow_mixed((a.kind == PL_FLOW_CUT ? a : b).node, PL_MIX_CUTS);
    return pl_flow_mixed(node, PL_MIX_PAIRS);
}

/* Reshapes */

/* The axis of `y` that is axis `from` of `x` over again, or -1. It needs no strides, which may
 * depend on data. */
static int find_kept_axis(pl_algebra *algebra, const pl_type *x, int from, const pl_type *y) {
    for (int axis = 0; axis < y->rank; axis++)
        if (pl_prove_eq(algebra, x->dims[from], y->dims[axis]) &&
            (pl_prove_eq(algebra, pl_dim_product(algebra, x->dims, 0, from),
                         pl_dim_product(algebra, y->dims, 0, axis)) ||
             pl_prove_eq(algebra, pl_dim_product(algebra, x->dims, from + 1, x->rank),
                         pl_dim_product(algebra, y->dims, axis + 1, y->rank))))
            return axis;
    return -1;
}

pl_flow pl_flow_reshape(pl_flows *f, const pl_node *node, pl_flow flow) {
    const pl_type *x = &pl_input(node, 0)->type, *y = &node->outputs[0]->type;
    if (!pl_type_is_ranked(y)) return pl_flow_mixed(node, PL_MIX_HIDES);
    if (flow.kind == PL_FLOW_APART) {
        int kept = find_kept_axis(&f->algebra, x, flow.place.axis, y);
        if (kept >= 0) return pl_flow_apart(kept, flow.place.inner);
        flow = (pl_flow){PL_FLOW_CUT, {-1, pl_place_stride(&f->algebra, x, flow.place)}, node};
    }
    pl_batch_place places[PLAIT_MAX_RANK];
    if (pl_find_places(&f->algebra, y, f->size, flow.place.inner, places) > 0)
        return pl_flow_apart(places[0].axis, places[0].inner);
    bool is_known = pl_dim_is_static(pl_dim_product(&f->algebra, y->dims, 0, y->rank));
    return is_known ? flow : pl_flow_mixed(node, PL_MIX_HIDES);
}

/* Tracks */

/* Positions that are cut across axes stay so only while every element keeps its place. */
static pl_flow follow_cut(pl_flows *f, const pl_node *node, pl_flow cut) {
    bool stays = node->op->flags & PL_OP_ELEMENTWISE || pl_node_is(node, "Identity");
    for (int i = 0; i < node->input_count && stays; i++) {
        pl_flow flow = pl_flow_of(f, pl_input(node, i));
        if (flow.kind == PL_FLOW_NONE) continue;
        stays = pl_output(node, 0) &&
                pl_type_same_shape(&pl_input(node, i)->type, &node->outputs[0]->type);
        cut = pl_flow_join(f, node, cut, flow);
    }
    return stays ? cut : pl_flow_mixed(cut.node, PL_MIX_CUTS);
}

/* The flow of an input, with its track in place of its axis. */
static pl_flow flow_on_track(pl_flows *f, const pl_node *node, int input) {
    pl_flow flow = pl_flow_of(f, pl_input(node, input));
    if (flow.kind != PL_FLOW_APART) return flow;
    int track = pl_input_track(node, input, flow.place.axis);
    if (track >= 0) return pl_flow_apart(track, flow.place.inner);
    return (pl_flow){PL_FLOW_MIXED, flow.place, node,
                     track == PL_AXIS_MIXED ? PL_MIX_COMBINES : PL_MIX_MOVES,
                     pl_input(node, input)};
}

static void follow_tracks(pl_flows *f, const pl_node *node) {
    pl_flow joint = {PL_FLOW_NONE};
    for (int i = 0; i < node->input_count; i++)
        joint = pl_flow_join(f, node, joint, flow_on_track(f, node, i));
    if (joint.kind == PL_FLOW_CUT) joint = follow_cut(f, node, joint);
    for (int i = 0; i < node->output_count; i++) {
        pl_flow flow = joint;
        if (flow.kind == PL_FLOW_APART)
            flow.place.axis = pl_output_axis_on(node, i, joint.place.axis);
        bool is_lost = flow.kind == PL_FLOW_APART && flow.place.axis < 0;
        pl_flow_set(f, node->outputs[i], is_lost ? pl_flow_mixed(node, PL_MIX_HIDES) : flow);
    }
}

/* Nodes */

/* Only a size that depends on data can tell of other positions, and its value is then mixed, or
 * belongs to one position. */
static pl_flow flow_of_shape(const pl_flows *f, const pl_edge *edge) {
    pl_flow flow = pl_flow_of(f, edge);
    bool tells = edge->type.rank < 0;
    for (int axis = 0; axis < edge->type.rank; axis++)
        tells |= !pl_dim_is_static(edge->type.dims[axis]);
    return tells && flow.kind >= PL_FLOW_ONE ? flow : (pl_flow){PL_FLOW_NONE};
}

static bool is_container(const pl_edge *edge) {
    return edge && edge->type.kind != PL_TYPE_TENSOR && edge->type.kind != PL_TYPE_UNKNOWN;
}

static void follow_node(pl_flows *f, const pl_node *node) {
    pl_flow worst = {PL_FLOW_NONE};
    bool has_containers = is_container(pl_output(node, 0));
    for (int i = 0; i < node->input_count; i++) {
        pl_flow flow = pl_flow_of(f, pl_input(node, i));
        if (flow.kind > worst.kind) worst = flow;
        has_containers |= is_container(pl_input(node, i));
    }
    pl_flow first = pl_flow_of(f, pl_input(node, 0));
    if (node->fault) /* That is an error already. */
        pl_flow_set_outputs(f, node, (pl_flow){PL_FLOW_NONE});
    else if (pl_node_subgraph(node, 0))
        pl_flow_control(f, node);
    else if (node->op->flags & PL_OP_READS_SHAPE && node->input_count == 1)
        pl_flow_set_outputs(f, node, flow_of_shape(f, pl_input(node, 0)));
    else if (worst.kind == PL_FLOW_NONE || worst.kind == PL_FLOW_MIXED)
        pl_flow_set_outputs(f, node, worst);
    else if (node->is_opaque || pl_follows_fault(node))
        pl_flow_set_outputs(f, node, pl_flow_mixed(node, PL_MIX_HIDES));
    else if (has_containers)
        pl_flow_containers(f, node);
    else if (node->op->flags & PL_OP_RESHAPES && node->outputs[0] && worst.kind != PL_FLOW_ONE &&
             pl_flow_of(f, pl_input(node, 1)).kind == PL_FLOW_NONE)
        pl_flow_set_outputs(f, node, pl_flow_reshape(f, node, first));
    else if (!pl_flow_indexing(f, node))
        follow_tracks(f, node);
}

void pl_flow_graph(pl_flows *f, const pl_graph *graph) {
    pl_env *env = f->algebra.env;
    for (const pl_node *node = graph->first; node && !pl_poll(env); node = node->next) {
        follow_node(f, node);
        pl_flow_ramps(f, node);
        if (pl_failed(env) && pl_error_recover(env) == PLAIT_OK) /* A stride overflowed. */
            pl_flow_set_outputs(f, node, pl_flow_mixed(node, PL_MIX_HIDES));
    }
}
