/* Running one node. The runtime and constant folding both go through here. */
#ifndef PL_OPS_CORE_EVALUATE_H
#define PL_OPS_CORE_EVALUATE_H

#include "base/recycler.h"
#include "ops/core/run.h"

/* A node's last inputs' and outputs' shapes, to spare its shape rule while those stay the same. A
 * zeroed one is empty. Its owner calls pl_free() on `words`. */
typedef struct pl_shape_memo {
    int64_t *words;
    size_t capacity;
    bool valid;
} pl_shape_memo;

/* One evaluation of a node. */
typedef struct pl_call {
    const pl_node *node;
    const void *state;   /* From its `prepare`. */
    pl_inputs consumed;  /* Likewise. */
    pl_inputs dying;     /* Inputs that nothing reads afterwards, so they may be taken or reused. */
    bool escapes;        /* The outputs outlive the run, so they go on the heap. */
    bool first_stays;    /* Except output 0, which may be far the largest. */
    pl_shape_memo *memo; /* May be NULL. */

    pl_value *const *inputs;  /* NULL where absent. Only dying ones are changed. */
    pl_value *const *outputs; /* One for each, absent or not; PLAIT_NONE to start with. */

    const pl_kernels *kernels;
    pl_threads *threads;
    pl_recycler *recycler;   /* For outputs that escape; may be NULL. */
    pl_workspace *workspace; /* NULL for the heap. */
    pl_queue *queue;         /* NULL unless the plan is for a device. */
    const int64_t *symbol_values;
    plait_status (*run_subgraph)(pl_run *c, int index, pl_value *inputs, pl_value *outputs);
    /* May be NULL. Offers memory for a described output, and is true if it has put it there. */
    bool (*place_output)(pl_run *c, int output);
    void *host;
} pl_call;

/* Infers, allocates and runs. The caller releases the outputs, whether it succeeds or not. */
plait_status pl_evaluate(pl_env *env, const pl_call *call);

/* Prepares and runs a bound node without subgraphs, once. `inputs` are NULL where absent, and
 * `out_outputs` has an entry for each output; they are PLAIT_NONE on failure. */
plait_status pl_evaluate_once(pl_env *env, const pl_node *node, const pl_tensor *const *inputs,
                              pl_value *out_outputs);

#endif
