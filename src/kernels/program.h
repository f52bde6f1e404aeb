/* A straight-line program of scalar functions over typed values: the form in which all elementwise
 * work runs, from a single operator to a fused chain. It is plain data, and converts nothing
 * implicitly: each change of type is a step. */
#ifndef PL_KERNELS_PROGRAM_H
#define PL_KERNELS_PROGRAM_H

#include "kernels/blocks.h"

enum { PL_PROGRAM_INPUTS = PL_BLOCK_INPUTS, PL_PROGRAM_STEPS = 64, PL_PROGRAM_OUTPUTS = 8 };

/* Values are numbered: first the inputs, and then the steps' results. */
enum { PL_NO_VALUE = -1, PL_PROGRAM_VALUES = PL_PROGRAM_INPUTS + PL_PROGRAM_STEPS };

typedef struct pl_program_step {
    pl_scalar_function function;
    int operands[3]; /* As many as the function takes. It computes in the type of the last. */
} pl_program_step;

typedef struct pl_program {
    int input_count, step_count, output_count;
    plait_dtype types[PL_PROGRAM_VALUES];
    pl_program_step steps[PL_PROGRAM_STEPS];
    /* Results of different steps. The first is the last step's, and so may overwrite an input. */
    int outputs[PL_PROGRAM_OUTPUTS];
} pl_program;

/* Writing. A function that adds a value returns its number. That is PL_NO_VALUE if the program is
 * full, or if an operand was PL_NO_VALUE. */

static inline void pl_program_begin(pl_program *program) {
    program->input_count = program->step_count = program->output_count = 0;
}

/* Inputs come before all steps. */
int pl_program_input(pl_program *program, plait_dtype dtype);

/* Adds exactly one step, whose result has the type `dtype`. */
int pl_program_add(pl_program *program, pl_scalar_function function, const int *operands,
                   plait_dtype dtype);

/* `value` as a `dtype`: itself if it is one. */
int pl_program_cast(pl_program *program, int value, plait_dtype dtype);

/* Applies `function` to operands that are seen as elements of `dtype`, converting them to the type
 * that it computes in. The result is left in that type, unless it is a boolean. */
int pl_program_apply(pl_program *program, pl_scalar_function function, const int *operands,
                     plait_dtype dtype);

/* Running */

/* A step as the interpreter reads it. */
typedef struct pl_instruction {
    pl_scalar_function function;
    plait_dtype from, to;
    uint8_t result_size, operand_count, operands[3];
    bool is_output;
    uint8_t place; /* The output, or else the register, that takes the result. */
} pl_instruction;

/* A program that is ready to run, a block of elements at a time, with the values between steps in
 * registers that stay in the first-level cache. */
typedef struct pl_compiled_program {
    int input_count, step_count, register_count;
    int register_bytes, block_length;
    double cost; /* Of one element, in cycles. */
    const pl_instruction *steps;
} pl_compiled_program;

/* The result borrows `room`, which has an instruction for each step, but not `program`. */
pl_compiled_program pl_compile_program(const pl_program *program, pl_instruction *room);

/* Fills dense `outputs` of one shape from `inputs`, in any layout, that broadcast to it. All have
 * the program's types. */
void pl_run_program(const pl_kernels *kernels, pl_threads *threads, const pl_compiled_program *code,
                    const pl_tensor *const *inputs, const pl_tensor *const *outputs);

#endif
