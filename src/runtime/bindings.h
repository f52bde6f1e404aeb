/* The caller's memory that a run may write to: outputs bound in place, and donated inputs.
 *
 * Memory is written during a run only where that can change nothing that is still to be read. In
 * every other case the output is made in plait's own memory, to be copied once the run is over. */
#ifndef PL_RUNTIME_BINDINGS_H
#define PL_RUNTIME_BINDINGS_H

#include "base/overlap.h"
#include "runtime/plan.h"
#include "runtime/session.h"

typedef struct pl_bindings {
    const pl_plan *plan;
    int input_count, output_count;
    const pl_request *request; /* The run under way. */
    bool is_active;            /* Whether it offers any memory. If not, the arrays are stale. */
    struct pl_bound_input *inputs;
    struct pl_bound_output *outputs;
} pl_bindings;

/* The bindings are to be freed even if this fails. Freeing zeroed ones does nothing. */
plait_status pl_bindings_init(pl_env *env, pl_bindings *bindings, const pl_plan *plan);
void pl_bindings_free(pl_bindings *bindings);

/* Starts a run, and decides what it may write to. Fails if a bound output overlaps another. */
plait_status pl_bindings_begin(pl_env *env, pl_bindings *bindings, const pl_request *request);

/* The value that the steps see for an input that is given. If it is donated, then the run holds the
 * only reference to its buffer, so steps overwrite it as they do any value that dies. */
plait_status pl_bindings_feed(pl_env *env, pl_bindings *bindings, int input, pl_value *out_value);

/* Whether `buffer`, which may be NULL, is that of a donated input. It lasts only for the run. */
bool pl_buffer_is_donated(const pl_buffer *buffer);

/* Puts a described tensor, which a step is about to fill and which will become the model's output
 * number `output`, in that output's destination. False if it cannot go there. `past` is the operand
 * that the step continues into that tensor, or NULL. */
bool pl_bindings_place(pl_bindings *bindings, int output, const pl_tensor *past, bool is_on_device,
                       pl_tensor *tensor);

/* Tells the caller that an output is copied to its destination, if it was meant to grow there. */
void pl_bindings_report_copy(const pl_bindings *bindings, int output);

/* After the last step: leaves `result` in its destination or in a donated input, if it may be
 * handed over there. Otherwise it returns false, and `result` needs memory of its own. */
bool pl_bindings_deliver(pl_bindings *bindings, int output, pl_value *result);

/* Whether an output's mode lets the run itself write to its `value`. */
static inline bool pl_is_in_place(plait_output_mode mode) {
    return mode == PLAIT_OUTPUT_BIND || mode == PLAIT_OUTPUT_GROW;
}

/* Whether an output's mode writes to its `value`. */
static inline bool pl_has_destination(const plait_output *output) {
    return output->mode != PLAIT_OUTPUT_NEW && output->mode != PLAIT_OUTPUT_SKIP;
}

#endif
