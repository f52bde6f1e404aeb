#include "runtime/estimate.h"

#include "base/memory.h"
#include "shape/symbols.h"

#include <math.h>
#include <string.h>

enum {
    FLOPS_PER_BYTE = 8, /* What a core multiplies and adds while it reads a byte from memory. */
    STEP_COST = 2048,   /* Of calling any operator. */
    /* Stands for a size that depends on data. It need only keep values in proportion. */
    GUESSED_SIZE = 256,
};

/* Views */

static int next_long_axis(const pl_type *type, int axis) {
    while (axis < type->rank && pl_dim_is(type->dims[axis], 1))
        axis++;
    return axis;
}

static bool differ_only_in_ones(const pl_type *a, const pl_type *b) {
    int i = next_long_axis(a, 0), j = next_long_axis(b, 0);
    while (i < a->rank && j < b->rank && pl_dim_same(a->dims[i], b->dims[j])) {
        i = next_long_axis(a, i + 1);
        j = next_long_axis(b, j + 1);
    }
    return i >= a->rank && j >= b->rank;
}

/* Reshaping a strided view is taken to copy it. */
static void trace_view(const pl_estimate *e, const pl_step *step, pl_value_estimate *value) {
    const pl_node *node = step->node;
    int source = pl_step_inputs(e->plan, step)[0].slot;
    if (source == PL_NO_SLOT || !pl_output(node, 0)) return;
    bool reshapes = node->op->flags & PL_OP_RESHAPES;
    if (reshapes && e->values[source].is_strided &&
        !differ_only_in_ones(&pl_input(node, 0)->type, &pl_output(node, 0)->type))
        return;
    value->base = e->values[source].base;
    value->is_strided = !reshapes || e->values[source].is_strided;
}

static void trace_outputs(pl_estimate *e, int position) {
    const pl_step *step = &e->plan->main.steps[position];
    for (int i = 0; i < step->node->output_count; i++) {
        pl_value_estimate *value = &e->values[pl_step_outputs(e->plan, step)[i].slot];
        value->maker = position;
        if (step->model_outputs) value->model_output = step->model_outputs[i];
        if (step->node->op->flags & PL_OP_VIEW) trace_view(e, step, value);
    }
}

plait_status pl_estimate_init(pl_env *env, pl_estimate *e, const pl_plan *plan) {
    size_t symbol_count = (size_t)pl_symbol_count(plan->model->symbols);
    *e = (pl_estimate){plan, pl_alloc(env, (size_t)plan->slot_count, sizeof *e->values),
                       pl_alloc(env, (size_t)plan->main.step_count, sizeof *e->costs),
                       pl_alloc(env, (size_t)plan->main.step_count, sizeof *e->scratch),
                       .symbol_values = pl_alloc(env, symbol_count, sizeof(int64_t))};
    PL_TRY(pl_status(env));
    for (int slot = 0; slot < plan->slot_count; slot++)
        e->values[slot] = (pl_value_estimate){PL_NO_STEP, slot, PL_NO_OUTPUT};
    for (int i = 0; i < plan->main.step_count; i++)
        trace_outputs(e, i);
    return PLAIT_OK;
}

void pl_estimate_free(pl_estimate *estimate) {
    pl_free(estimate->values);
    pl_free(estimate->costs);
    pl_free(estimate->scratch);
    pl_free(estimate->symbol_values);
}

/* Sizes and costs */

static double size_or(const pl_estimate *e, pl_dim size, double guess) {
    int64_t value;
    if (!pl_dim_is_static(size) || !pl_dim_evaluate(size, e->symbol_values, &value)) return guess;
    return value > 0 ? (double)value : 0;
}

double pl_estimate_bytes(const pl_estimate *e, const pl_edge *edge) {
    if (!edge || !pl_type_is_ranked(&edge->type)) return 0;
    double bytes = (double)pl_dtype_size(edge->type.dtype);
    for (int axis = 0; axis < edge->type.rank; axis++)
        bytes *= size_or(e, edge->type.dims[axis], GUESSED_SIZE);
    return fmin(bytes, 0x1p60);
}

static int count_guesses(const pl_edge *edge) {
    int count = 0;
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        count += !pl_dim_is_static(edge->type.dims[axis]);
    return count;
}

/* The largest value that a node's subgraphs make stands for them all, unless it is mostly
 * guesswork.
 */
static double largest_within(const pl_estimate *e, const pl_node *node) {
    double largest = 0;
    const pl_graph *graph;
    for (int i = 0; (graph = pl_node_subgraph(node, i)); i++)
        for (const pl_node *inner = graph->first; inner; inner = inner->next)
            if (inner->op && !(inner->op->flags & PL_OP_VIEW) &&
                count_guesses(pl_output(inner, 0)) <= 1)
                largest = fmax(largest, pl_estimate_bytes(e, pl_output(inner, 0)));
    return largest;
}

static void estimate_step(pl_estimate *e, int position) {
    const pl_step *step = &e->plan->main.steps[position];
    const pl_node *node = step->node;
    double written = 0, read = 0;
    for (int i = 0; i < node->output_count; i++) {
        int slot = pl_step_outputs(e->plan, step)[i].slot;
        pl_value_estimate *value = &e->values[slot];
        value->bytes = value->base == slot ? pl_estimate_bytes(e, node->outputs[i]) : 0;
        written += value->bytes;
        e->has_guesses |= count_guesses(node->outputs[i]) > 0;
    }
    for (int i = 0; written > 0 && i < node->input_count; i++)
        read += pl_estimate_bytes(e, pl_input(node, i));
    if (node->op->flags & PL_OP_READS_SHAPE) read = 0;
    if (node->op->moves) read = fmin(read, written);
    double flops = size_or(e, e->plan->flops[position], written * GUESSED_SIZE);
    e->costs[position] = STEP_COST + read + written + flops / FLOPS_PER_BYTE;
    e->scratch[position] = step->blocks ? largest_within(e, node) : 0;
    e->total_bytes += written + e->scratch[position];
}

bool pl_estimate_update(pl_estimate *e, const int64_t *symbol_values) {
    const pl_compiled_graph *block = &e->plan->main;
    size_t size = (size_t)pl_symbol_count(e->plan->model->symbols) * sizeof(int64_t);
    if (e->is_valid && memcmp(e->symbol_values, symbol_values, size) == 0) return false;
    memcpy(e->symbol_values, symbol_values, size);
    e->total_bytes = e->output_bytes = 0;
    for (int i = 0; i < block->step_count; i++)
        estimate_step(e, i);
    for (int i = 0; i < pl_graph_output_count(block->graph); i++)
        e->output_bytes += pl_estimate_bytes(e, pl_graph_output(block->graph, i));
    return e->is_valid = true;
}

/* Adds a step's outputs to what is `held` in each slot, and returns their bytes. */
static double hold_outputs(const pl_estimate *e, const pl_step *step, double *held) {
    double made = 0;
    for (int i = 0; i < step->node->output_count; i++) {
        bool is_elsewhere = step->node->op->flags & PL_OP_VIEW ||
                            (step->model_outputs && step->model_outputs[i] != PL_NO_OUTPUT);
        double bytes = is_elsewhere ? 0 : pl_estimate_bytes(e, step->node->outputs[i]);
        made += held[pl_step_outputs(e->plan, step)[i].slot] = bytes;
    }
    return made;
}

double pl_estimate_peak(pl_env *env, const pl_plan *plan, int64_t *symbol_values) {
    const pl_estimate e = {plan, .symbol_values = symbol_values};
    double *held = pl_alloc_zeroed(env, (size_t)plan->slot_count, sizeof *held), live = 0, peak = 0;
    for (int i = 0; held && i < plan->main.step_count; i++) {
        const pl_step *step = &plan->main.steps[i];
        live += hold_outputs(&e, step, held);
        double scratch = step->blocks ? largest_within(&e, step->node) : 0;
        for (int k = 0; k < step->node->input_count; k++)
            if (pl_step_inputs(plan, step)[k].slot != PL_NO_SLOT)
                scratch += pl_estimate_bytes(&e, pl_input(step->node, k));
        peak = fmax(peak, live + scratch);
        for (int k = 0; k < step->release_count; k++)
            live -= held[step->releases[k]];
    }
    pl_free(held);
    return peak;
}
