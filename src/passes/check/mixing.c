/* Finding Reshapes that mix samples. Merging the batch into another axis is harmless in itself, so
 * the batch is followed from there until it has an axis of its own again, or until a node combines
 * the elements along the axis that holds it. */
#include "base/memory.h"
#include "ops/core/axes.h"
#include "passes/batch.h"
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <string.h>
#include <strings.h>

/* The batch in a value where it has no axis of its own. */
typedef struct merged_batch {
    const pl_node *reshape; /* The Reshape that merged it; NULL if it is not merged. */
    pl_batch_place place;   /* The axis is -1 if the batch is cut across axes. */
    pl_dim stride;          /* The distance between samples, which is all that is known then. */
} merged_batch;

typedef struct follower {
    pl_algebra algebra;
    pl_report *report;
    pl_dim batch;
    merged_batch *merged; /* Indexed by edge id. */
    bool *warned;         /* Indexed by node id. */
} follower;

static bool is_called_batch(const char *name) {
    for (; *name; name++)
        if (strncasecmp(name, "batch", strlen("batch")) == 0) return true;
    return false;
}

/* The batch is the size that is called so, or else the first size of the first input. */
static bool find_batch(const pl_model *model, pl_dim *out_batch) {
    const pl_symbol *best = NULL;
    for (int i = pl_symbol_count(model->symbols) - 1; i >= 0; i--) {
        const pl_symbol *symbol = pl_symbol_at(model->symbols, i);
        bool leads = symbol->axis == 0 && model->graph->inputs[symbol->input]->type.rank > 1;
        if (is_called_batch(symbol->name) || (leads && !(best && is_called_batch(best->name))))
            best = symbol;
    }
    if (best) *out_batch = model->graph->inputs[best->input]->type.dims[best->axis];
    return best != NULL;
}

static void warn(follower *f, const pl_node *reshape, const char *consequence) {
    const pl_node *loaded = pl_as_loaded(reshape);
    if (f->warned[reshape->id] || !(pl_op_of(loaded)->flags & PL_OP_RESHAPES)) return;
    f->warned[reshape->id] = true;
    const pl_type *from = &pl_input(reshape, 0)->type, *to = &reshape->outputs[0]->type;
    pl_finding *warning =
        pl_add_finding(f->algebra.env, f->report, &f->report->warnings, pl_node_name(reshape),
                       "reshaping %s to %s merges the batch with other axes, so samples mix in %s",
                       pl_dims_label(from->dims, from->rank).text,
                       pl_dims_label(to->dims, to->rank).text, consequence);
    if (warning) warning->within = pl_enclosing_name(reshape);
}

static void follow_reshape(follower *f, const pl_node *node) {
    const pl_edge *x = pl_input(node, 0), *y = node->outputs[0];
    if (!y || !pl_type_is_ranked(&x->type) || !pl_type_is_ranked(&y->type)) return;
    merged_batch state = f->merged[x->id];
    for (int axis = 0; !state.reshape && axis < x->type.rank; axis++)
        if (pl_dim_same(x->type.dims[axis], f->batch))
            state = (merged_batch){node, {axis, pl_dim_of(1)}};
    if (!state.reshape) return;
    if (state.place.axis == 0 && state.reshape == node && y->type.rank > 0 &&
        pl_dim_same(y->type.dims[0], f->batch))
        return;
    if (state.place.axis >= 0) state.stride = pl_place_stride(&f->algebra, &x->type, state.place);
    if (!pl_dim_is_static(pl_dim_product(&f->algebra, y->type.dims, 0, y->type.rank))) return;

    pl_batch_place places[PLAIT_MAX_RANK];
    if (pl_find_places(&f->algebra, &y->type, f->batch, state.stride, places) > 0) {
        state.place = places[0];
        if (pl_dim_same(y->type.dims[state.place.axis], f->batch)) return;
    } else {
        /* No axis provably holds the batch. To avoid false alarms, it counts as cut only if the
         * result starts with a fixed size, or has an axis of the batch's size that is not the
         * batch. */
        bool surely_cut = !y->type.dims[0].expr;
        for (int axis = 0; axis < y->type.rank; axis++)
            surely_cut |= pl_dim_same(y->type.dims[axis], f->batch);
        if (!surely_cut) return;
        if (state.place.axis >= 0) state.reshape = node;
        state.place.axis = -1;
    }
    f->merged[y->id] = state;
}

static void follow_input(follower *f, const pl_node *node, int input) {
    const pl_edge *x = pl_input(node, input);
    merged_batch state = f->merged[x->id];
    if (state.place.axis < 0) {
        for (int axis = 0; axis < x->type.rank; axis++)
            if (pl_input_track(node, input, axis) == PL_AXIS_MIXED)
                warn(f, state.reshape, pl_node_label(node).text);
        const pl_edge *y = pl_output(node, 0);
        if (y && pl_type_same_shape(&x->type, &y->type)) f->merged[y->id] = state;
        return;
    }
    int track = pl_input_track(node, input, state.place.axis);
    /* Reducing a flattened tensor to one number, as a loss does, is taken to be deliberate. So is
     * counting, as when a mixture of experts asks which of them any token has chosen. */
    bool is_total = pl_op_of(node)->flags & PL_OP_REDUCES &&
                    (x->type.rank == 1 || !pl_dtype_is_float(x->type.dtype));
    if (track == PL_AXIS_MIXED && !is_total) warn(f, state.reshape, pl_node_label(node).text);
    for (int i = 0; i < node->output_count; i++) {
        state.place.axis = pl_output_axis_on(node, i, track);
        if (state.place.axis >= 0) f->merged[node->outputs[i]->id] = state;
    }
}

static void follow_graph(follower *f, const pl_graph *graph) {
    for (const pl_node *node = graph->first; node && !pl_failed(f->algebra.env);
         node = node->next) {
        for (int i = 0; pl_node_subgraph(node, i); i++)
            if (pl_reached_branch(pl_node_subgraph(node, i)))
                follow_graph(f, pl_node_subgraph(node, i));
        if (pl_op_of(node)->flags & PL_OP_RESHAPES) {
            follow_reshape(f, node);
            continue;
        }
        for (int i = 0; i < node->input_count; i++)
            if (pl_input(node, i) && f->merged[pl_input(node, i)->id].reshape)
                follow_input(f, node, i);
    }
}

/* An output may keep the batch merged, but not behind a leading 1 that passes for it. */
static void check_outputs(follower *f, const pl_graph *graph) {
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        const pl_edge *output = pl_graph_output(graph, i);
        const merged_batch *state = &f->merged[output->id];
        if (!state->reshape || (state->place.axis >= 0 && !pl_dim_is(output->type.dims[0], 1)))
            continue;
        pl_label where = {""};
        pl_label_printf(&where, "the output '%s'", graph->ports[i].name);
        warn(f, state->reshape, where.text);
    }
}

plait_status pl_warn_of_mixing(pl_env *env, pl_report *report) {
    const pl_model *model = report->typed;
    follower f = {{env, model->symbols}, report};
    if (!find_batch(model, &f.batch)) return PLAIT_OK;
    f.merged = pl_alloc_zeroed(env, (size_t)model->edge_count, sizeof *f.merged);
    f.warned = pl_alloc_zeroed(env, (size_t)model->node_count, sizeof *f.warned);
    if (f.merged && f.warned) {
        follow_graph(&f, model->graph);
        check_outputs(&f, model->graph);
    }
    pl_free(f.merged);
    pl_free(f.warned);
    return pl_error_recover(env); /* A stride that overflows only ends the search for warnings. */
}
