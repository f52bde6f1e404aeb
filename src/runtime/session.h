/* A compiled model. Any number of threads may run one at once. */
#ifndef PL_RUNTIME_SESSION_H
#define PL_RUNTIME_SESSION_H

#include "base/threads.h"
#include "base/value.h"
#include "passes/analyse.h"
#include "passes/pipeline.h"
#include "plait/session.h"

typedef struct pl_session pl_session;

typedef struct pl_session_options {
    int threads; /* 0 for one on each usable core. */
    bool plain;  /* Runs the graph node by node as written: the oracle for every optimisation. */
    pl_target target;
    int fixed_count;
    const pl_fixed_size *fixed;
    pl_thread_pool *thread_pool; /* NULL for the default pool. */
    bool has_seed;
    uint64_t seed;
} pl_session_options;

/* Compiles a loaded model, of which the session keeps a reference. */
plait_status pl_session_create(pl_env *env, const pl_model *model,
                               const pl_session_options *options, pl_session **out_session);
void pl_session_destroy(pl_session *session);

/* The model as it was given, whose inputs and outputs are the session's. */
const pl_model *pl_session_model(const pl_session *session);

/* The typed, optimised model that usually runs. Its packed weights have no elements. */
const pl_model *pl_session_compiled(const pl_session *session);

/* Its threads, for other work between runs. */
pl_threads *pl_session_threads(const pl_session *session);

/* The inferred type of an output. */
const pl_type *pl_session_output_type(const pl_session *session, int index);

/* What an output continues, or NULL. */
const plait_cache *pl_session_cache(const pl_session *session, int output);

/* Makes room ahead for runs whose inputs are as large as these, whose elements are not read. */
plait_status pl_session_reserve(pl_env *env, pl_session *session, const pl_value *const *inputs);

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

/* Takes tensors among the outputs while a run is under way, so that they need not last until its
 * end. Only a model that is for training is sure to use one. An output that it is not given comes
 * as a result. Under a tight budget the steps may be tried without it first, so they must not draw
 * from a random stream, nor the request donate or bind memory. */
typedef struct pl_receiver {
    /* For each output that it takes, the input that it may then change; and -1 for the others. An
     * output waits until no step will read that input again. */
    const int *changes;
    /* It is first shown this many leading outputs, which are results all the same. */
    int shown_count;
    /* The tensor is borrowed and dense. An error in the run's `env` ends the run. */
    void (*receive)(void *user, int output, const pl_tensor *value);
    void *user;
    bool has_begun; /* Set by the run, which from then on cannot start again. */
} pl_receiver;

/* What a caller asks of a run. All but the first two may be NULL. Inputs may be on the session's
 * device, and so may the destinations of PLAIT_OUTPUT_BIND and PLAIT_OUTPUT_GROW. */
typedef struct pl_request {
    const pl_value *const *inputs;
    pl_value *results; /* One for each output. */
    const pl_observer *observer;
    const plait_output *outputs; /* The mode of each output, and its destination if it has one. */
    const bool *donated;         /* For each input. */
    pl_receiver *receiver;
    void (*copied)(void *user, int output, const char *reason); /* See plait_run_options. */
    void *copied_user;
    /* For each output, whether its tensors are to be on the session's device. */
    const bool *stays_on_device;
} pl_request;

/* As pl_session_run(), with the modes and donations of plait/session.h. The result for a skipped
 * output is PLAIT_NONE, and for one that is in its destination already it is a view of that. Any
 * other shares no memory with a destination, and it is the caller's job to write it there. */
plait_status pl_session_serve(pl_env *env, pl_session *session, const pl_request *request);

#endif
