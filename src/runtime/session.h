/* A compiled model. Any number of threads may run one at once. */
#ifndef PL_RUNTIME_SESSION_H
#define PL_RUNTIME_SESSION_H

#include "base/value.h"
#include "passes/analyse.h"
#include "passes/pipeline.h"

typedef struct pl_session pl_session;

typedef struct pl_session_options {
    int threads; /* 0 for one on each usable core. */
    bool plain;  /* Runs the graph node by node as written: the oracle for every optimisation. */
    pl_optimize_options optimize;
    int fixed_count;
    const pl_fixed_size *fixed;
} pl_session_options;

/* Compiles a loaded model, of which the session keeps a reference. */
plait_status pl_session_create(pl_env *env, const pl_model *model,
                               const pl_session_options *options, pl_session **out_session);
void pl_session_destroy(pl_session *session);

/* The model as it was given, whose inputs and outputs are the session's. */
const pl_model *pl_session_model(const pl_session *session);

/* The typed, optimised model that usually runs. Its packed weights have no elements. */
const pl_model *pl_session_compiled(const pl_session *session);

/* Its pool of threads, for other work between runs. */
pl_threads *pl_session_threads(const pl_session *session);

/* The inferred type of an output. */
const pl_type *pl_session_output_type(const pl_session *session, int index);

/* Told of each node of the main graph once it has run, with times from pl_now(). */
typedef struct pl_observer {
    void (*node_ran)(void *user, const pl_node *node, double start, double end);
    void *user;
} pl_observer;

/* Runs the model. `inputs` has an entry for each of the graph's inputs: NULL takes the default, or
 * leaves an optional input empty. They are checked against the declared types, may be strided and
 * borrowed, and are not changed. `out_outputs` gets a value for each output, dense and sharing
 * nothing, or all PLAIT_NONE on failure. `observer` may be NULL. */
plait_status pl_session_run(pl_env *env, pl_session *session, const pl_value *const *inputs,
                            const pl_observer *observer, pl_value *out_outputs);

/* The same, where `caches` has for each output NULL or writable memory to grow an input into: see
 * PLAIT_OUTPUT_GROW. An output that was made there is given as a view of it. */
plait_status pl_session_run_growing(pl_env *env, pl_session *session, const pl_value *const *inputs,
                                    const pl_observer *observer, const pl_tensor *const *caches,
                                    pl_value *out_outputs);

/* Whether `output` is a view of all of `cache`, which may be NULL. */
static inline bool pl_lies_in(const pl_value *output, const pl_tensor *cache) {
    return cache && output->kind == PLAIT_TENSOR && pl_tensor_same_layout(&output->tensor, cache) &&
           pl_tensor_same_shape(&output->tensor, cache);
}

#endif
