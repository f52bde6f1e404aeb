/* Nodes that work along the positions' own axis, and yet keep them apart: indexing by a count of
 * the positions, as in x[arange(batch), last], joining or parting whole runs of them, and windows
 * one position wide. */
#include "ops/control/subgraph.h"
#include "ops/core/axes.h"
#include "ops/core/extremes.h"
#include "ops/nn/window.h"
#include "passes/check/flow.h"
#include "shape/symbols.h"

/* Ramps */

static pl_ramp ramp_of(const pl_flows *f, const pl_edge *edge) {
    return edge ? f->ramps[edge->id] : (pl_ramp){0};
}

static bool read_extremes(pl_flows *f, const pl_edge *edge, pl_dim out_extremes[2]) {
    pl_extremes found;
    if (!edge || !pl_extremes_of(&f->algebra, edge, &found) || found.assumed) return false;
    out_extremes[0] = found.least;
    out_extremes[1] = found.greatest;
    return pl_dim_is_static(found.least) && pl_dim_is_static(found.greatest);
}

/* Whether every element of a value is one static integer. */
static bool read_uniform(pl_flows *f, const pl_edge *edge, pl_dim *out_value) {
    pl_dim extremes[2];
    if (!read_extremes(f, edge, extremes)) return false;
    *out_value = extremes[0];
    return pl_dim_same(extremes[0], extremes[1]);
}

static pl_ramp ramp_of_range(pl_flows *f, const pl_node *node) {
    pl_dim start, delta;
    if (!read_uniform(f, pl_input(node, 0), &start) ||
        !read_uniform(f, pl_input(node, 2), &delta) ||
        !pl_prove_eq(&f->algebra, node->outputs[0]->type.dims[0], f->size))
        return (pl_ramp){0};
    return (pl_ramp){true, false, {0, pl_dim_of(1)}, delta, start, start};
}

/* The ramp of an input, at the place that it comes to in the output. */
static pl_ramp move_ramp(pl_flows *f, const pl_node *node, int input) {
    pl_ramp ramp = ramp_of(f, pl_input(node, input));
    if (!ramp.is_set) return ramp;
    if (node->op->flags & PL_OP_RESHAPES) {
        pl_flow moved = pl_flow_reshape(f, node, (pl_flow){PL_FLOW_APART, ramp.place});
        ramp.place = moved.place;
        ramp.is_set = moved.kind == PL_FLOW_APART;
    } else {
        ramp.place.axis = pl_output_axis_on(node, 0, pl_input_track(node, input, ramp.place.axis));
        ramp.is_set = ramp.place.axis >= 0;
    }
    return ramp;
}

static pl_ramp scale_ramp(pl_flows *f, pl_ramp ramp, const pl_edge *other) {
    pl_dim factor;
    if (!ramp.is_set || ramp.has_data_offset || !read_uniform(f, other, &factor) ||
        !pl_prove_le(&f->algebra, pl_dim_of(0), factor))
        return (pl_ramp){0};
    ramp.step = pl_dim_mul(&f->algebra, ramp.step, factor);
    ramp.least = pl_dim_mul(&f->algebra, ramp.least, factor);
    ramp.greatest = pl_dim_mul(&f->algebra, ramp.greatest, factor);
    return ramp;
}

/* An offset from data is how exporters write x[arange(batch), last] on a flattened x. That `last`
 * is within its axis is a demand on data. With a step of 1 there is no such axis. */
static pl_ramp shift_ramp(pl_flows *f, pl_ramp ramp, const pl_edge *other) {
    pl_dim offset[2];
    if (!ramp.is_set) return ramp;
    if (read_extremes(f, other, offset)) {
        ramp.least = pl_dim_add(&f->algebra, ramp.least, offset[0]);
        ramp.greatest = pl_dim_add(&f->algebra, ramp.greatest, offset[1]);
        return ramp;
    }
    ramp.has_data_offset = true;
    ramp.is_set = pl_flow_of(f, other).kind == PL_FLOW_APART && !pl_dim_is(ramp.step, 1);
    return ramp;
}

/* Both terms of a sum may count, if another size happens to equal the positions'. The one with a
 * step is the outer. */
static pl_ramp combine_ramps(pl_flows *f, const pl_node *node,
                             pl_ramp (*combine)(pl_flows *, pl_ramp, const pl_edge *)) {
    pl_ramp a = combine(f, move_ramp(f, node, 0), pl_input(node, 1));
    pl_ramp b = combine(f, move_ramp(f, node, 1), pl_input(node, 0));
    return !a.is_set || (b.is_set && pl_dim_is(a.step, 1)) ? b : a;
}

void pl_flow_ramps(pl_flows *f, const pl_node *node) {
    const pl_edge *output = pl_output(node, 0);
    if (!output || !pl_type_is_ranked(&output->type) ||
        !pl_dtype_in(output->type.dtype, PL_I32 | PL_I64))
        return;
    pl_ramp *ramp = &f->ramps[output->id];
    if (pl_node_is(node, "Range"))
        *ramp = ramp_of_range(f, node);
    else if (pl_node_is(node, "Mul"))
        *ramp = combine_ramps(f, node, scale_ramp);
    else if (pl_node_is(node, "Add"))
        *ramp = combine_ramps(f, node, shift_ramp);
    else if (node->op->moves == PL_INPUT(0) || pl_node_is(node, "Cast"))
        *ramp = move_ramp(f, node, 0);
}

/* Indexing */

/* Whether each index falls among the `step` elements of its own position. */
static bool stays_home(pl_flows *f, pl_ramp ramp) {
    return ramp.is_set && pl_prove_le(&f->algebra, pl_dim_of(0), ramp.least) &&
           (pl_prove_lt(&f->algebra, ramp.greatest, ramp.step) ||
            (ramp.has_data_offset && pl_dim_is(ramp.greatest, 0)));
}

static bool is_none_or_at(pl_flows *f, const pl_edge *edge, pl_batch_place place) {
    pl_flow flow = pl_flow_of(f, edge);
    return flow.kind == PL_FLOW_NONE || pl_flow_is_at(f, flow, place);
}

/* The loop that `index` is the counter of, if that makes a trip for each position. */
static const pl_node *loop_over_positions(pl_flows *f, const pl_edge *index) {
    const pl_node *loop = index->graph->owner;
    if (!pl_edge_is_input(index) || index->index != 0 || !pl_node_is(loop, "Loop")) return NULL;
    const pl_branch *body = pl_branch_find(f->algebra.symbols, index->graph);
    return body && pl_prove_eq(&f->algebra, body->predicate, f->size) ? loop : NULL;
}

static bool follow_gather(pl_flows *f, const pl_node *node) {
    const pl_edge *indices = pl_input(node, 1);
    pl_flow data = pl_flow_of(f, pl_input(node, 0));
    int axis = pl_attr_axis(node, 0);
    const pl_node *loop = loop_over_positions(f, indices);
    if (loop && pl_flow_is_at(f, data, (pl_batch_place){axis, pl_dim_of(1)})) {
        pl_flow_set_outputs(f, node, (pl_flow){PL_FLOW_ONE, .node = loop});
        return true;
    }
    pl_ramp ramp = ramp_of(f, indices);
    if (!stays_home(f, ramp) || !pl_flow_is_at(f, data, (pl_batch_place){axis, ramp.step}) ||
        !is_none_or_at(f, indices, ramp.place))
        return false;
    pl_flow_set_outputs(f, node, pl_flow_apart(axis + ramp.place.axis, ramp.place.inner));
    return true;
}

/* The ramp of one column of index tuples, which exporters join from a value for each. */
static pl_ramp ramp_of_column(const pl_flows *f, const pl_edge *tuples, int column) {
    int last = tuples->type.rank - 1;
    const pl_node *join = tuples->producer;
    if (pl_dim_is(tuples->type.dims[last], 1)) return ramp_of(f, tuples);
    if (!pl_node_is(join, "Concat") || pl_attr_axis(join, 0) != last) return (pl_ramp){0};
    for (int i = 0; i < join->input_count; i++)
        if (pl_input_rank(join, i) <= last || !pl_dim_is(pl_input(join, i)->type.dims[last], 1))
            return (pl_ramp){0};
    return ramp_of(f, pl_input(join, column));
}

static bool follow_tuples(pl_flows *f, const pl_node *node) {
    const pl_edge *data = pl_input(node, 0), *tuples = pl_input(node, 1);
    const pl_edge *updates = pl_input(node, 2);
    if (tuples->type.rank < 2 || data->type.rank < 0) return false;
    int64_t first = pl_attr_int(node, "batch_dims", 0);
    for (int column = 0; column < tuples->type.dims[tuples->type.rank - 1].n; column++) {
        pl_ramp ramp = ramp_of_column(f, tuples, column);
        pl_batch_place indexed = {(int)first + column, ramp.step};
        if (!stays_home(f, ramp) || !is_none_or_at(f, data, indexed) ||
            !is_none_or_at(f, tuples, ramp.place) || !is_none_or_at(f, updates, ramp.place))
            continue;
        pl_flow_set_outputs(f, node, (pl_flow){PL_FLOW_APART, updates ? indexed : ramp.place});
        return true;
    }
    return false;
}

/* Whole runs. An axis may hold the positions several times over, as after torch.cat([a, b]). */

static bool is_whole_runs(pl_flows *f, pl_dim length, pl_batch_place place) {
    pl_dim run = pl_dim_mul(&f->algebra, f->size, place.inner);
    return !pl_dim_is(run, 0) &&
           pl_prove_eq(&f->algebra, pl_dim_mod(&f->algebra, length, run), pl_dim_of(0));
}

static bool holds_whole_runs(pl_flows *f, const pl_edge *edge, pl_batch_place place) {
    return edge && place.axis < edge->type.rank &&
           is_whole_runs(f, edge->type.dims[place.axis], place);
}

/* Whether a Slice goes forwards by single steps, from the start of a run. */
static bool slices_from_a_run(pl_flows *f, const pl_node *node, pl_batch_place place) {
    enum { STARTS = 1, AXES = 3, STEPS = 4 };
    int listed = pl_find_listed_axis(node, AXES, place.axis);
    const pl_type *starts = &pl_input(node, STARTS)->type;
    const pl_tensor *steps = pl_constant(pl_input(node, STEPS));
    if (listed < 0 || listed >= pl_type_count(starts) || !(starts->data || starts->contents) ||
        (pl_input(node, STEPS) && !(steps && pl_tensor_int(steps, listed) == 1)))
        return false;
    return is_whole_runs(f,
                         starts->data ? pl_dim_of(pl_tensor_int(starts->data, listed))
                                      : starts->contents[listed].value,
                         place);
}

static bool follow_runs(pl_flows *f, const pl_node *node) {
    bool joins = pl_node_is(node, "Concat");
    pl_flow joint = {PL_FLOW_NONE};
    for (int i = 0; i < node->input_count; i++) {
        pl_flow flow = pl_flow_of(f, pl_input(node, i));
        if (i > 0 && !joins && flow.kind != PL_FLOW_NONE) return false;
        joint = pl_flow_join(f, node, joint, flow);
    }
    bool are_whole = joint.kind == PL_FLOW_APART;
    for (int i = 0; i < (joins ? node->input_count : 1); i++)
        are_whole = are_whole && holds_whole_runs(f, pl_input(node, i), joint.place);
    for (int i = 0; i < node->output_count; i++)
        are_whole = are_whole && holds_whole_runs(f, node->outputs[i], joint.place);
    if (!are_whole || (pl_node_is(node, "Slice") && !slices_from_a_run(f, node, joint.place)))
        return false;
    pl_flow_set_outputs(f, node, joint);
    return true;
}

/* Windows */

/* Whether a convolution or a pool takes the positions of a spatial axis one at a time. */
static bool follow_window(pl_flows *f, const pl_node *node) {
    const pl_edge *x = pl_input(node, 0), *weights = pl_input(node, 1);
    pl_flow flow = pl_flow_of(f, x);
    pl_symbolic_window window;
    for (int i = 1; i < node->input_count; i++)
        if (pl_flow_of(f, pl_input(node, i)).kind != PL_FLOW_NONE || pl_input_rank(node, i) < 0)
            return false;
    if (flow.kind != PL_FLOW_APART || flow.place.axis < 2 || pl_output(node, 1) ||
        pl_window_resolve(&f->algebra, node, PL_FORWARD, &x->type, weights ? &weights->type : NULL,
                          &window))
        return false;
    const pl_symbolic_axis *along = &window.axes[flow.place.axis - 2];
    if (!pl_dim_is(along->taps, 1) || along->stride != 1 || !pl_dim_is(along->pad_begin, 0) ||
        !pl_dim_is(along->pad_end, 0))
        return false;
    pl_flow_set_outputs(f, node, flow);
    return true;
}

bool pl_flow_indexing(pl_flows *f, const pl_node *node) {
    if (pl_node_is(node, "Conv") || pl_node_is(node, "MaxPool") || pl_node_is(node, "AveragePool"))
        return follow_window(f, node);
    if (pl_node_is(node, "Gather")) return follow_gather(f, node);
    if (pl_node_is(node, "GatherND") || pl_node_is(node, "ScatterND"))
        return follow_tuples(f, node);
    return (pl_node_is(node, "Concat") || pl_node_is(node, "Split") || pl_node_is(node, "Slice") ||
            pl_node_is(node, "Tile")) &&
           follow_runs(f, node);
}
