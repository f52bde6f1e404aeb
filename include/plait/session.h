/* Running models. A session is a compiled model; any number of threads may run one at once. */
#ifndef PLAIT_SESSION_H
#define PLAIT_SESSION_H

#include "plait/device.h"
#include "plait/model.h"
#include "plait/thread_pool.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_session plait_session;

/* The least precision that products and convolutions may use. Their sums stay float32, and where
 * less gains nothing, so do they. A CPU multiplies in bfloat16 if it has instructions for that, and
 * never in the other two. Both 16-bit types also decide the dtype of a plait_cache. */
typedef enum plait_precision {
    PLAIT_PRECISION_FLOAT32 = 0,
    PLAIT_PRECISION_TF32,
    PLAIT_PRECISION_BFLOAT16,
    PLAIT_PRECISION_FLOAT16,
} plait_precision;

typedef struct plait_session_options {
    size_t size; /* sizeof(plait_session_options) */
    int threads; /* For each run, the caller's included; 0 for one on each usable core. */
    bool plain;  /* Runs the graph node by node as it is written, with no optimisation. */
    /* Sizes that every run will have. */
    const plait_named_size *fixed_sizes;
    size_t fixed_size_count;
    plait_interrupt interrupt; /* Of compiling. */
    /* Sums each convolution's windows and each product's terms directly. That is slower than
     * Winograd's methods, whose rounding errors are greater, and spread between pixels. */
    bool no_winograd;
    /* Where the workers come from; NULL for the default pool. Its size limits `threads`, and is
     * what 0 means there. */
    plait_thread_pool *thread_pool;
    plait_precision precision;
    /* Where to compute: "cpu", "cuda" or "opencl", the last two with ":N" for another device than
     * the first. NULL means the CPU. */
    const char *device;
    /* For the random operators that have no `seed` attribute. Without one, each session draws
     * differently. */
    bool has_seed;
    uint64_t seed;
} plait_session_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_session_options_init(plait_session_options *options, size_t size);

/* Compiles a model. The session allocates from the model's context. */
PLAIT_API plait_status plait_session_create(const plait_model *model,
                                            const plait_session_options *options,
                                            plait_session **out_session, plait_error *error);

/* No run may be under way. Outputs of earlier runs stay valid. */
PLAIT_API void plait_session_release(plait_session *session);

/* The model whose inputs and outputs are the session's. It lasts as long as the session. */
PLAIT_API const plait_model *plait_session_model(const plait_session *session);

/* The device that it computes on, or NULL for the CPU. */
PLAIT_API plait_device *plait_session_device(const plait_session *session);

/* The inferred type of an output, whose sizes are named by formulas in the inputs' sizes. */
PLAIT_API const plait_type *plait_session_output_type(const plait_session *session, int index);

/* An output that continues an input, as a decoder's present does its past: by Concat,
 * TensorScatter or an attention operator, in the main graph or in an If. */
typedef struct plait_cache {
    int input;
    int axis; /* Of the positions; negative only if the rank is unknown. */
    /* The best type to keep it in. Under a 16-bit precision that is the 16-bit type, for a float32
     * cache that only attention reads. A run then takes all such pasts either as the model declares
     * them or in this type, and gives their presents in the same. */
    plait_dtype dtype;
    bool in_place; /* Whether it can grow where it lies; see PLAIT_OUTPUT_GROW. */
} plait_cache;

/* What an output continues, or NULL if the session knows of nothing. It lasts as long as the
 * session. */
PLAIT_API const plait_cache *plait_session_cache(const plait_session *session, int output);

/* The compiled steps, as a JSON object for plait_free(). It describes a graph by its "inputs", its
 * "outputs", and its "steps" in the order in which they run. A step has:
 *
 *   "operator"    what it computes, which may be a fusion of several of ONNX's operators
 *   "node"        the name of the model's node that it stands for
 *   "device"      "cpu", "cuda" or "opencl", or "none" for views, size arithmetic, control flow and
 *                 transfers
 *   "inputs"      for each, null if it is absent, or its "name" and "type" and whether it is
 *   "outputs"     "constant"; a constant with one number has that as its "value"
 *   "attributes"  from name to value, with a tensor given by its type
 *   "subgraphs"   from an attribute's name to a graph
 *
 * Which steps a model compiles to, and their attributes, may change in any release. */
PLAIT_API plait_status plait_session_plan(const plait_session *session, char **out_json,
                                          plait_error *error);

/* One step of a run, which may stand for several of the model's nodes. */
typedef struct plait_step {
    const char *name, *op_type; /* They last as long as the session. */
    double start, end;          /* In seconds on the monotonic clock. */
    /* How many of the session's threads it had work for, as a mean over its arithmetic. It does
     * not depend on how many cores the machine has. */
    double threads;
} plait_step;

typedef struct plait_run_options {
    size_t size; /* sizeof(plait_run_options) */
    plait_interrupt interrupt;
    /* Called on the calling thread after each step of the main graph. */
    void (*observe)(void *user, const plait_step *step);
    void *observe_user;
    /* NULL, or for each of the model's inputs whether it is donated. The run may overwrite the
     * elements of a donated input, even if it fails, and a new output may take over its memory. If
     * that memory is wrapped, it must then last as long as the output. Only dense, writable tensors
     * of numbers that overlap no other input are reused; any other is merely read. */
    const bool *donated;
    /* Called on the calling thread, after the last step, for each cache that was to grow where it
     * lies and had to be copied. `reason` is a constant phrase. */
    void (*copied)(void *user, int output, const char *reason);
    void *copied_user;
    /* NULL, or for each of the model's outputs whether, as a new value, it has its tensors of
     * numbers on the session's device. On the CPU they are there anyway. */
    const bool *stays_on_device;
} plait_run_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_run_options_init(plait_run_options *options, size_t size);

/* Runs the model. `inputs` has an entry for each of its inputs, where NULL takes the default or
 * leaves an optional empty. Unless donated, they are neither changed nor kept. `out_outputs` gets a
 * new value for each output, which shares no memory with any other. */
PLAIT_API plait_status plait_session_run(plait_session *session, const plait_value *const *inputs,
                                         const plait_run_options *options,
                                         plait_value **out_outputs, plait_error *error);

/* What becomes of an output. */
typedef enum plait_output_mode {
    PLAIT_OUTPUT_NEW = 0, /* `value` is set to a new value, which the caller releases. */
    PLAIT_OUTPUT_WRITE,   /* It is written into `value`, which has its type and shape. */
    PLAIT_OUTPUT_ADD,     /* It is added to `value`, as by plait_value_add(). */
    /* It is not wanted. Steps that only such outputs need do not run, and so cannot fail. */
    PLAIT_OUTPUT_SKIP,
    /* As PLAIT_OUTPUT_WRITE, for a plait_cache. If `value` is the past's memory, with the same
     * strides and as many positions or more, then only the new positions are written. So the past
     * may be a view of its start, or one buffer may be both. They are written during the run, so
     * also by one that fails. Otherwise the output is copied, and the run's `copied` is told. */
    PLAIT_OUTPUT_GROW,
    /* It is computed straight into `value`, which has its type and shape and overlaps no other
     * output's destination. If the call fails, the elements of `value` are unspecified. A cache
     * grows as with PLAIT_OUTPUT_GROW, and a donated input that is also `value` is updated where it
     * lies. Where the output cannot be computed in place, as when `value` is strided or overlaps an
     * input that is not donated, it is copied there, with the same result. */
    PLAIT_OUTPUT_BIND,
} plait_output_mode;

typedef struct plait_output {
    plait_output_mode mode;
    plait_value *value;
} plait_output;

/* The same, with an entry in `outputs` to say what becomes of each. A destination may be strided,
 * and may be one of the inputs. If the call fails, none is changed but as its mode says. */
PLAIT_API plait_status plait_session_run_into(plait_session *session,
                                              const plait_value *const *inputs,
                                              const plait_run_options *options,
                                              plait_output *outputs, plait_error *error);

/* The same, from a dictionary of inputs by name to a new dictionary of outputs by name. */
PLAIT_API plait_status plait_session_run_named(plait_session *session, const plait_value *inputs,
                                               const plait_run_options *options,
                                               plait_value **out_outputs, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
