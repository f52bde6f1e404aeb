/* What an operator sees when it is prepared and when it runs. The node and its inputs' shapes are
 * added to any message by the caller. */
#ifndef PL_OPS_CORE_RUN_H
#define PL_OPS_CORE_RUN_H

#include "base/slabs.h"
#include "base/threads.h"
#include "base/value.h"
#include "device/queue.h"
#include "kernels/kernels.h"
#include "ops/core/op.h"

/* pl_constant() tells which of the node's inputs are fixed. The shape rule may not have seen them
 * yet, if another input's rank is unknown, so `prepare` must not trust their shapes. */
struct pl_prepare {
    pl_env *env;
    const pl_node *node;
    const pl_kernels *kernels;
    pl_threads *threads;
    pl_arena *arena; /* Lasts as long as the compiled node. */
    pl_slabs *slabs;
    struct pl_store *store; /* NULL if the node runs only once. */
    pl_queue *queue;        /* NULL unless it is to run on a device. */
    bool streams;           /* Its products are to have `streams_weights`. */

    /* Set by `prepare`: what `run` gets as its state. Concurrent runs share it. */
    const void *state;
    /* Set by `prepare`: constant inputs that are now in the state. `run` sees only their types and
     * shapes, and their memory is given back. */
    pl_inputs consumed;

    pl_piece room; /* Private. */
};

/* A packed form of constant weights. It must depend only on the kernels and on the first three
 * fields, and point at nothing but its own room and static data, since other plans will share it.
 */
typedef struct pl_packing {
    const char *format;          /* Names what `pack` makes. */
    const pl_tensor *weights[3]; /* The node's constants or views of them; NULL where absent. */
    int64_t layout[4];           /* Whatever else decides the result, such as attributes. */
    /* Calls pl_prepare_room() once, fills that, and returns an address in it; NULL on failure. */
    const void *(*pack)(pl_prepare *c, const struct pl_packing *packing);
    const void *user; /* For `pack`. */
} pl_packing;

struct pl_run {
    pl_env *env;
    const pl_node *node;
    const void *state;
    const pl_kernels *kernels;
    pl_threads *threads;
    pl_workspace *workspace;
    /* NULL unless it computes on a device, which then has its outputs and scratch tensors. */
    pl_queue *queue;
    const int64_t *symbol_values; /* This run's input sizes, by symbol; NULL while folding. */

    int in_count, out_count;
    /* NULL where absent. At least 32 entries can be read, whatever the count. */
    const pl_tensor *const *in;
    /* Allocated, dense and uninitialised, as the shape rule described them; NULL where absent. At
     * least 8 entries can be read. `run` is not called if all are empty. String elements may be
     * left pointing at inputs, attributes or scratch memory: they are copied afterwards. */
    pl_tensor *const *out;

    /* The same, as whole values, for operators with PL_OP_MAKES_OUTPUTS. Their outputs start as
     * PLAIT_NONE, absent ones too, and may share the inputs' buffers. */
    const pl_value *const *in_values;
    pl_value *const *out_values;

    /* Runs the node's subgraph number `index`. It takes over `inputs`, even on failure, and fills
     * `outputs`, which the caller then owns. Their tensors may be in any layout. */
    plait_status (*run_subgraph)(pl_run *c, int index, pl_value *inputs, pl_value *outputs);
    void *host; /* For `run_subgraph`. */

    struct pl_evaluation *evaluation; /* Private. */
};

/* Zeroed, aligned memory for a prepared state; NULL on failure. */
void *pl_prepare_alloc(pl_prepare *c, size_t count, size_t size);

/* The packed form, which lasts as long as the compiled node; NULL on failure. It is made only if no
 * plan of the model, or of a model made from the same one, holds it already. */
const void *pl_prepare_packed(pl_prepare *c, const pl_packing *packing);

/* For a packing's `pack`: uninitialised, aligned memory for its result; NULL on failure. */
void *pl_prepare_room(pl_prepare *c, size_t size);

/* A copy of a constant on the queue's device, which is shared as a packed form is. In memory its
 * axes lie in `order`, or as the constant's do if that is NULL. The result lasts as long as the
 * compiled node, and is NULL on failure. */
pl_value *pl_prepare_resident(pl_prepare *c, const pl_tensor *constant, const int *order);

/* The same for the dense concatenation of some constants along their last axis. */
const pl_tensor *pl_prepare_joined(pl_prepare *c, const pl_tensor *constants, int count);

/* Refuses the data. */
plait_status pl_run_fail(pl_run *c, const char *format, ...) PL_PRINTF(2, 3);

/* Uninitialised, aligned memory that lasts until `run` returns; NULL on failure. */
void *pl_run_scratch(pl_run *c, size_t count, size_t size);

/* A dense, uninitialised tensor in scratch memory. It is borrowed, and is not released. */
plait_status pl_run_scratch_tensor(pl_run *c, plait_dtype dtype, int rank, const int64_t *dims,
                                   pl_tensor *out_tensor);

/* For an operator that passes tensors on: sets `queue` so that it computes where `tensor` is. */
void pl_run_follow(pl_run *c, const pl_tensor *tensor);

/* Replaces the tensors of a value that the operator owns by ones on the host, and waits for them.
 */
plait_status pl_run_fetch(pl_run *c, pl_value *value);

/* Allocates c->out[output] if the shape rule left its sizes unknown. Its element type is set. */
plait_status pl_run_allocate(pl_run *c, int output, int rank, const int64_t *dims);

/* Makes a view operator's output `view`, which borrows from an input and has the output's shape. */
void pl_run_set_view(pl_run *c, int output, const pl_tensor *view);

/* An input for the operator to keep: moved if this is its last use, or else shared. After that
 * c->in_values[input] is not to be read. */
plait_status pl_run_take(pl_run *c, int input, pl_value *out_value);

/* An axis that the shape rule has checked, brought into [0, rank). */
static inline int pl_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

#endif
