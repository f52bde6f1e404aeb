/* One part of a language model, compiled, with all that a run of it is given. */
#ifndef PL_GENERATE_STAGE_H
#define PL_GENERATE_STAGE_H

#include "device/device.h"
#include "generate/reach.h"
#include "runtime/session.h"

/* The value of an input that is neither a cache nor a state. */
typedef struct pl_slot {
    pl_value value; /* It owns a source or what is carried. Any other borrows `memory`. */
    char *memory;
    size_t room;
} pl_slot;

/* A zeroed stage stands for a part that the model lacks. */
typedef struct pl_stage {
    pl_session *session;
    pl_signature signature;
    pl_reach reach;
    int output_count;

    pl_slot *slots; /* By input, as are the next two. */
    const pl_value **inputs;
    bool *donated;
    plait_output *outputs; /* Skipped, but for the logits and those that someone asks for. */
    pl_value *results;     /* Of the last run, for outputs of the mode PLAIT_OUTPUT_NEW. */
    bool *stays_on_device; /* For those. NULL on the CPU. */
    bool *was_copied;      /* Whether that run made an output elsewhere than in its destination. */
    pl_value logits;
} pl_stage;

/* Compiles one of the `parts`, with arrays in `arena`. The stage is to be freed even if this fails.
 */
plait_status pl_stage_compile(pl_env *env, pl_arena *arena, const pl_parts *parts, pl_part part,
                              const pl_session_options *options, pl_stage *out_stage);
void pl_stage_free(pl_stage *stage);

/* Sets each element of a tensor of numbers to `value`. */
void pl_fill_with(const pl_tensor *tensor, double value);

/* The device on which it reads an input, or NULL for the host. */
pl_device *pl_stage_reads_on(const pl_stage *stage, int input);

/* The name of an output. */
const char *pl_stage_output_name(const pl_stage *stage, int output);

/* Makes room for the inputs that are made for a run. */
plait_status pl_stage_reserve(pl_env *env, pl_stage *stage, pl_decoder_pass pass);

/* Makes those inputs, from the whole sequence so far, and has the run's logits go to `out_logits`.
 */
plait_status pl_stage_feed(pl_env *env, pl_stage *stage, pl_decoder_pass pass,
                           const int64_t *tokens, float *out_logits);

/* Runs, and leaves each output that has a destination there. */
plait_status pl_stage_run(pl_env *env, pl_stage *stage);

/* Fails unless a result of the last run is numbers in the shape of `wanted`. */
plait_status pl_stage_check_result(pl_env *env, const pl_stage *stage, int output,
                                   const pl_tensor *wanted);

/* Has `from`, which is the part `part`, make the outputs that `to` takes from it; and after a run
 * of `from`, hands them over. */
void pl_stage_order(pl_stage *from, pl_part part, const pl_stage *to);
plait_status pl_stage_carry(pl_env *env, const pl_stage *from, pl_part part, pl_stage *to);

#endif
