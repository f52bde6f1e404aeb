/* Whether a frozen size is frozen into the weights, as a picture's height is when it is flattened
 * for a dense layer. Such a size is beyond repair, however the shapes on the way are rewritten.
 *
 * The size is followed forwards at one accepted value. Each shape rule is asked what doubling it
 * would do: that tells which axes of the outputs grow with it, or that the node would refuse. */
#include "base/memory.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/typing.h"
#include "passes/check/parts.h"
#include "passes/check/trial.h"
#include "shape/symbols.h"

typedef struct edge_state {
    pl_axes growing;  /* The axes that would grow with the size. */
    bool is_computed; /* It depends on an input, so it is no weight. */
} edge_state;

typedef struct follower {
    pl_algebra algebra;
    pl_arena *arena;
    const int64_t *values;
    edge_state *states; /* By edge id. */
} follower;

static pl_dim size_at_values(const follower *f, pl_dim size) {
    int64_t number;
    return pl_dim_evaluate(size, f->values, &number) ? pl_dim_of(number) : size;
}

/* The number of elements from `axis` on, or 0 if that is not known. */
static double span_from(const follower *f, const pl_type *type, int axis) {
    double span = 1;
    for (; axis < type->rank; axis++)
        span *= (double)size_at_values(f, type->dims[axis]).n;
    return span;
}

/* Of the axes that a growing one is cut into or merged with, the outermost grows. */
static void follow_reshape(follower *f, const pl_edge *x, const pl_edge *y) {
    for (int axis = 0; y && axis < x->type.rank; axis++) {
        double span = span_from(f, &x->type, axis);
        if (!(f->states[x->id].growing >> axis & 1) || span == span_from(f, &x->type, axis + 1))
            continue;
        for (int to = 0; to < y->type.rank; to++)
            if (span_from(f, &y->type, to + 1) < span && span <= span_from(f, &y->type, to))
                f->states[y->id].growing |= 1u << to;
    }
}

static void follow_tracks(follower *f, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        for (int axis = 0; axis < pl_input_rank(node, i); axis++) {
            if (!(f->states[pl_input(node, i)->id].growing >> axis & 1)) continue;
            for (int j = 0; j < node->output_count; j++) {
                int to = pl_output_axis_on(node, j, pl_input_track(node, i, axis));
                if (to >= 0) f->states[node->outputs[j]->id].growing |= 1u << to;
            }
        }
    }
}

static void double_growing_sizes(follower *f, pl_trial *trial) {
    for (int i = 0; i < trial->node->input_count; i++) {
        pl_type *type = &trial->in[i];
        for (int axis = 0; pl_type_is_ranked(type) && axis < type->rank; axis++) {
            type->dims[axis] = size_at_values(f, type->dims[axis]);
            if (!(f->states[pl_input(trial->node, i)->id].growing >> axis & 1)) continue;
            *type = pl_type_without_elements(type);
            type->dims[axis] = pl_dim_affine(&f->algebra, type->dims[axis], 2, 0);
        }
    }
}

static void note_grown_outputs(follower *f, const pl_trial *trial) {
    for (int i = 0; i < trial->node->output_count; i++) {
        const pl_edge *output = trial->node->outputs[i];
        for (int axis = 0; output && axis < pl_min(output->type.rank, trial->out[i].rank); axis++) {
            pl_dim before = size_at_values(f, output->type.dims[axis]);
            pl_dim after = size_at_values(f, trial->out[i].dims[axis]);
            if (!before.expr && !after.expr && before.n != after.n)
                f->states[output->id].growing |= 1u << axis;
        }
    }
}

/* Whether the node still refuses once all but its weights and the growing sizes may be anything. */
static bool weights_refuse(follower *f, pl_trial *trial) {
    const pl_node *node = trial->node;
    bool has_weights = false;
    for (int i = 0; i < node->input_count; i++) {
        if (pl_input_rank(node, i) < 1) continue;
        edge_state state = f->states[pl_input(node, i)->id];
        if (!state.is_computed && pl_inputs_have(node->op->weights, i)) {
            has_weights = true;
            continue;
        }
        trial->in[i] = pl_type_without_elements(&trial->in[i]);
        for (int axis = 0; axis < trial->in[i].rank; axis++)
            if (!(state.growing >> axis & 1)) trial->in[i].dims[axis] = pl_dim_unknown(&f->algebra);
    }
    return has_weights && !pl_trial_passes(trial);
}

/* Follows the size through a node, and returns whether its weights are made for that size. */
static bool is_bound_at(follower *f, const pl_node *node) {
    if (node->op->flags & PL_OP_RESHAPES) {
        follow_reshape(f, pl_input(node, 0), node->outputs[0]);
        return false;
    }
    pl_trial trial;
    bool can_try = pl_trial_begin(&f->algebra, f->arena, node, &trial), is_bound = false;
    if (can_try) double_growing_sizes(f, &trial);
    if (can_try && pl_trial_passes(&trial)) {
        note_grown_outputs(f, &trial);
    } else {
        is_bound = can_try && weights_refuse(f, &trial);
        follow_tracks(f, node);
    }
    pl_trial_end(&trial);
    return is_bound;
}

static const pl_node *follow_graph(follower *f, const pl_graph *graph) {
    for (const pl_node *node = graph->first; node && !pl_poll(f->algebra.env); node = node->next) {
        edge_state all = {.is_computed = pl_node_subgraph(node, 0) != NULL};
        for (int i = 0; i < node->input_count; i++) {
            if (!pl_input(node, i)) continue;
            all.growing |= f->states[pl_input(node, i)->id].growing;
            all.is_computed |= f->states[pl_input(node, i)->id].is_computed;
        }
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) f->states[node->outputs[i]->id].is_computed = all.is_computed;
        for (int i = 0; pl_node_subgraph(node, i); i++) {
            const pl_graph *inner = pl_node_subgraph(node, i);
            bool runs = pl_reached_branch(inner) && !pl_graph_fault(inner);
            const pl_node *found = runs ? follow_graph(f, inner) : NULL;
            if (found) return found;
        }
        if (all.growing && !node->fault && is_bound_at(f, node)) return node;
    }
    return NULL;
}

const pl_node *pl_find_binding_weights(pl_env *env, pl_report *report, int symbol,
                                       const int64_t *values) {
    const pl_model *typed = report->typed;
    follower f = {{env, typed->symbols},
                  &report->arena,
                  values,
                  pl_alloc_zeroed(env, (size_t)typed->edge_count, sizeof(edge_state))};
    if (!f.states) return NULL;
    for (int i = 0; i < typed->graph->input_count; i++) {
        const pl_edge *input = typed->graph->inputs[i];
        f.states[input->id].is_computed = !input->initializer;
        for (int axis = 0; pl_type_is_ranked(&input->type) && axis < input->type.rank; axis++)
            if (pl_dim_symbol(input->type.dims[axis]) == symbol)
                f.states[input->id].growing |= 1u << axis;
    }
    const pl_node *found = follow_graph(&f, typed->graph);
    pl_free(f.states);
    if (!pl_failed(env)) return found;
    pl_error_recover(env); /* A size that overflows only ends the search. */
    return NULL;
}
