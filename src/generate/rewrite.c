#include "generate/rewrite.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "passes/clean.h"
#include "shape/prove.h"
#include "shape/symbols.h"

/* Merged decoders */

static bool is_branch_of(const pl_node *node, const char *name) {
    const pl_graph *branch = pl_attr_graph(node, name);
    return branch && branch->input_count == 0 &&
           pl_graph_output_count(branch) == node->output_count;
}

pl_node *pl_cache_switch(const pl_graph *graph) {
    for (int i = 0; i < graph->input_count; i++) {
        pl_node *node = pl_sole_user(graph->inputs[i]);
        if (pl_node_is(node, "If") && !graph->inputs[i]->initializer &&
            is_branch_of(node, "then_branch") && is_branch_of(node, "else_branch"))
            return node;
    }
    return NULL;
}

plait_status pl_take_branch(pl_env *env, const pl_model *merged, bool with_past,
                            pl_model **out_model) {
    PL_TRY(pl_model_clone(env, merged, out_model));
    return pl_inline_branch(env, pl_cache_switch((*out_model)->graph), with_past);
}

plait_status pl_drop_unused_inputs(pl_env *env, pl_graph *graph) {
    pl_graph_remove_dead(graph);
    pl_tensor nothing = {.dtype = PLAIT_BOOL, .data = &(bool){false}};
    for (int i = graph->input_count - 1; i >= 0 && !pl_failed(env); i--) {
        pl_edge *input = graph->inputs[i];
        if (input->uses || input->initializer) continue;
        input->initializer = pl_model_keep_tensor(env, graph->model, &nothing);
        if (input->initializer) pl_graph_demote_input(env, input);
    }
    pl_graph_prune_initializers(graph);
    return pl_status(env);
}

/* Picking rows */

/* What the walk back from the logits knows of a value. */
typedef struct demand {
    int uses;        /* How many want only the picked rows, */
    int axis;        /* and along which axis; -1 if they disagree. */
    bool is_narrow;  /* Its node now makes only those. */
    pl_edge *picked; /* Otherwise they are here, once they have been picked. */
} demand;

typedef struct picker {
    pl_algebra algebra;
    pl_edge *rows;
    pl_dim length;   /* Of the axes that the rows are picked from. */
    demand *demands; /* By the id of each value that was there at the start. */
} picker;

static void add_demand(picker *p, const pl_edge *edge, int axis) {
    demand *d = &p->demands[edge->id];
    d->axis = d->uses++ == 0 || d->axis == axis ? axis : -1;
}

/* The one output of `node` that is used, if all of its uses want the same rows; or else NULL. */
static const pl_edge *wanted_output(const picker *p, const pl_node *node) {
    const pl_edge *wanted = NULL;
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i] || !node->outputs[i]->uses) continue;
        if (wanted) return NULL;
        wanted = node->outputs[i];
    }
    if (!wanted || p->demands[wanted->id].axis < 0) return NULL;
    int others = -p->demands[wanted->id].uses;
    for (const pl_use *use = wanted->uses; use; use = use->next)
        others++;
    return others == 0 ? wanted : NULL;
}

enum { WHOLE = -1, UNSAFE = -2 };

/* The axis of an input to pick rows from, for a node that is to work on part of `track`. */
static int axis_to_pick(picker *p, const pl_node *node, int input, int track) {
    const pl_edge *edge = pl_input(node, input);
    if (!edge) return WHOLE;
    if (!pl_type_is_ranked(&edge->type)) return UNSAFE;
    int axis = pl_input_axis_on(node, input, track);
    /* Integers beside the track may be sizes, which would still count all the rows. */
    if (axis < 0)
        return edge->type.dtype != PLAIT_INT64 ||
                       (pl_constant(edge) && !pl_dim_is_concrete(p->length))
                   ? WHOLE
                   : UNSAFE;
    if (pl_prove_eq(&p->algebra, edge->type.dims[axis], p->length)) return axis;
    return pl_input_broadcasts(node, input) && pl_dim_is(edge->type.dims[axis], 1) ? WHOLE : UNSAFE;
}

/* The track along which a node can make only the wanted rows, or -1. */
static int track_to_narrow(picker *p, const pl_node *node) {
    const pl_edge *output = wanted_output(p, node);
    if (!output || pl_node_subgraph(node, 0) || !pl_type_is_ranked(&output->type)) return -1;
    int track = pl_output_track(node, output->index, p->demands[output->id].axis);
    bool picks_any = false;
    for (int i = 0; track >= 0 && i < node->input_count; i++) {
        int axis = axis_to_pick(p, node, i, track);
        if (axis == UNSAFE) return -1;
        picks_any |= axis >= 0;
    }
    return picks_any ? track : -1;
}

/* The wanted rows of `edge`, for `user` or, if that is NULL, for the end of the graph. */
static pl_edge *rows_of(picker *p, pl_edge *edge, int axis, pl_node *user) {
    demand *d = &p->demands[edge->id];
    if (d->is_narrow) return edge;
    if (d->picked && d->axis == axis) return d->picked;
    pl_builder b = pl_builder_at_end(p->algebra.env, p->rows->graph);
    b.before = user;
    return d->picked =
               pl_emit(&b, "Gather", PL_EDGES(edge, p->rows), PL_ATTRS(pl_int_attr("axis", axis)));
}

/* Walks back from the logits, and notes by each node's id the track to narrow, or -1. */
static void choose_nodes(picker *p, const pl_graph *graph, int *out_tracks) {
    for (const pl_node *node = graph->last; node; node = node->previous) {
        int track = out_tracks[node->id] = track_to_narrow(p, node);
        if (track < 0) continue;
        p->demands[wanted_output(p, node)->id].is_narrow = true;
        for (int i = 0; i < node->input_count; i++) {
            int axis = axis_to_pick(p, node, i, track);
            if (axis >= 0) add_demand(p, pl_input(node, i), axis);
        }
    }
}

/* A node's rule reads the types of its inputs, so all are asked about before any is changed. */
static plait_status narrow_node(picker *p, pl_node *node, int track) {
    pl_env *env = p->algebra.env;
    int *axes = pl_alloc(env, (size_t)node->input_count, sizeof *axes);
    if (!axes) return pl_status(env);
    for (int i = 0; i < node->input_count; i++)
        axes[i] = axis_to_pick(p, node, i, track);
    for (int i = 0; i < node->input_count; i++) {
        pl_edge *rows = axes[i] < 0 ? NULL : rows_of(p, pl_input(node, i), axes[i], node);
        if (rows && !pl_failed(env)) pl_node_set_input(env, node, i, rows);
    }
    pl_free(axes);
    return pl_status(env);
}

static pl_edge *add_rows_input(pl_algebra *algebra, pl_graph *graph) {
    static const char name[] = "plait_wanted_rows";
    static const pl_declared_dim size = {-1, name};
    static const pl_declared declared = {PL_TYPE_TENSOR, PLAIT_INT64, 1, .dims = &size};
    pl_edge *rows = pl_graph_add_input(algebra->env, graph, name);
    if (!rows) return NULL;
    pl_dim count = pl_symbol_add(algebra, name, rows->index, 0);
    rows->declared = &declared;
    rows->type = pl_type_tensor(PLAIT_INT64, 1, &count);
    return rows;
}

/* The wanted rows of `logits`, whose one use is as an output; or NULL on failure. */
static pl_edge *pick_rows(pl_env *env, pl_model *model, pl_edge *logits, int axis) {
    picker p = {{env, model->symbols}, .length = logits->type.dims[axis]};
    p.rows = add_rows_input(&p.algebra, model->graph);
    p.demands = pl_alloc_zeroed(env, (size_t)model->edge_count, sizeof *p.demands);
    int *tracks = pl_alloc(env, (size_t)model->node_count, sizeof *tracks);
    if (!pl_failed(env)) {
        add_demand(&p, logits, axis);
        choose_nodes(&p, model->graph, tracks);
    }
    for (pl_node *node = model->graph->first; node && !pl_failed(env); node = node->next)
        if (tracks[node->id] >= 0) narrow_node(&p, node, tracks[node->id]);
    pl_edge *rows = pl_failed(env) ? NULL : rows_of(&p, logits, axis, NULL);
    pl_free(p.demands);
    pl_free(tracks);
    return pl_failed(env) ? NULL : rows;
}

/* Whether `edge` only gives its rows of logits other axes, from a matrix that has them in order. */
static bool unflattens(const pl_edge *edge) {
    if (!edge->producer || !(edge->producer->op->flags & PL_OP_RESHAPES)) return false;
    const pl_type *from = &pl_input(edge->producer, 0)->type, *to = &edge->type;
    return pl_type_is_ranked(from) && (from->rank == 2 || pl_type_same_shape(from, to)) &&
           pl_dim_same(from->dims[from->rank - 1], to->dims[to->rank - 1]);
}

plait_status pl_select_logits(pl_env *env, pl_model *typed, int output, int axis,
                              int64_t vocabulary) {
    pl_graph *graph = typed->graph;
    pl_edge *logits = pl_graph_output(graph, output);
    if (axis >= 0) {
        while (unflattens(logits))
            logits = pl_input(logits->producer, 0);
        PL_TRY(pl_node_set_input(env, graph->results, output, logits));
        pl_graph_remove_dead(graph);
        logits = pick_rows(env, typed, logits, logits->type.rank == 2 ? 0 : axis);
        if (!logits) return pl_status(env);
    }
    pl_builder b = pl_builder_at_end(env, graph);
    logits = pl_reshape_to(&b, pl_cast(&b, logits, PLAIT_FLOAT32), PL_INTS(-1, vocabulary));
    if (pl_failed(env)) return pl_status(env);
    graph->ports[output].declared = NULL;
    return pl_node_set_input(env, graph->results, output, logits);
}
