/* A typed model compiled for running: its schedule, lifetimes and prepared nodes. A plan does not
 * change once made; what a run changes is in a frame (frame.h). */
#ifndef PL_RUNTIME_PLAN_H
#define PL_RUNTIME_PLAN_H

#include "ops/core/run.h"
#include "passes/caches.h"

/* Where a value is: in a slot of the frame, or among the plan's constants. Values whose lives do
 * not overlap share a slot, but see `can_recompute`. */
typedef struct pl_operand_place {
    pl_value *constant;
    int slot; /* PL_NO_SLOT for a constant, or an absent input. */
} pl_operand_place;

enum { PL_NO_SLOT = -1, PL_NO_INPUT = -1, PL_NO_OUTPUT = -1 };

typedef struct pl_step {
    const pl_node *node;
    const void *state;
    pl_inputs consumed, dying;
    /* For each of the node's outputs, the model's output that is handed over in its memory, or
     * PL_NO_OUTPUT. NULL if none of them outlives the run. */
    const int *model_outputs;
    int index;          /* Among all of the plan's steps. */
    size_t first_place; /* The node's inputs and then its outputs, in the plan's `places`. */
    int capture_count, release_count;
    const int *captures;                    /* The slots that its subgraphs read from outside. */
    const int *releases;                    /* The slots that die with this step. */
    const struct pl_compiled_graph *blocks; /* One for each subgraph. */
    /* Whether its outputs may lie in the memory of an input, and of a capture. */
    bool shares_inputs, shares_captures;
    /* The first of the model's outputs that go to the receiver after it, or PL_NO_OUTPUT. Only an
     * itinerary has such steps. */
    int handover;
} pl_step;

/* A compiled graph. */
typedef struct pl_compiled_graph {
    const pl_graph *graph;
    int step_count;
    pl_step *steps;
    const pl_operand_place *inputs; /* An input that nothing reads has no slot. */
    const pl_operand_place *outputs;
    const bool *output_dies; /* Whether the output is the last use of its slot. */
} pl_compiled_graph;

typedef struct pl_plan {
    pl_model *model;
    pl_arena arena;
    const pl_kernels *kernels;
    pl_threads *threads;
    plait_precision precision; /* Of the products on a device. */
    pl_compiled_graph main;
    int slot_count, step_count;
    size_t place_count;
    pl_operand_place *places;
    const pl_cache_pair *caches; /* For each of the model's outputs. */
    /* Whether it is a model's gradient, made to be run. */
    bool has_backward_pass;
    /* Whether a run may follow an itinerary of its own (itinerary.h). Each value of the main graph
     * then has a slot to itself, and `flops` has the arithmetic of each of that graph's steps. */
    bool can_recompute;
    const pl_dim *flops;
} pl_plan;

static inline const pl_operand_place *pl_step_inputs(const pl_plan *plan, const pl_step *step) {
    return &plan->places[step->first_place];
}

static inline const pl_operand_place *pl_step_outputs(const pl_plan *plan, const pl_step *step) {
    return pl_step_inputs(plan, step) + step->node->input_count;
}

/* A step reads its inputs and then its captures. Read number `index` is of this slot, which may be
 * PL_NO_SLOT. */
static inline int pl_step_read_count(const pl_step *step) {
    return step->node->input_count + step->capture_count;
}

static inline int pl_step_read(const pl_plan *plan, const pl_step *step, int index) {
    int inputs = step->node->input_count;
    return index < inputs ? pl_step_inputs(plan, step)[index].slot : step->captures[index - inputs];
}

/* Compiles a typed model, which the plan takes over, even on failure. `threads` outlives it. */
plait_status pl_plan_create(pl_env *env, pl_model *typed, pl_threads *threads,
                            plait_precision precision, pl_plan **out_plan);
void pl_plan_destroy(pl_plan *plan);

#endif
