/* Elementwise(inputs...): a straight-line program of elementwise functions over float32 and
 * booleans. All its results have the shape that the inputs broadcast to. */
#ifndef PL_OPS_FUSED_ELEMENTWISE_H
#define PL_OPS_FUSED_ELEMENTWISE_H

#include "ops/core/emit.h"
#include "ops/math/blocks.h"

enum { PL_PROGRAM_STEPS = 32, PL_PROGRAM_OUTPUTS = PL_READABLE_OUTPUTS };

/* Values are numbered: the inputs from 0, and the steps' results from PL_BLOCK_INPUTS. */
enum { PL_NO_OPERAND = -1, PL_PROGRAM_VALUES = PL_BLOCK_INPUTS + PL_PROGRAM_STEPS };

typedef struct pl_program_step {
    pl_scalar_function function; /* PL_FN_COPY converts between the two types. */
    plait_dtype works_in, result;
    int operands[3];
    int output; /* That the result is, or PL_NO_OPERAND. Output 0 is the last step's. */
} pl_program_step;

typedef struct pl_program {
    int step_count;
    pl_program_step steps[PL_PROGRAM_STEPS];
} pl_program;

/* Emits a node that runs `program`. */
void pl_emit_program(pl_builder *b, const pl_program *program, pl_edges in, int out_count,
                     pl_edge **out);

#endif
