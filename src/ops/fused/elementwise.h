/* Elementwise(inputs...) runs a program. All its results have the shape that the inputs broadcast
 * to.
 *
 * For each step in turn, its attributes list the `functions` and their `parameters`, the numbers of
 * the values that are its `operands`, and the element `types` of the results. `outputs` has the
 * number of each output's value. */
#ifndef PL_OPS_FUSED_ELEMENTWISE_H
#define PL_OPS_FUSED_ELEMENTWISE_H

#include "kernels/program.h"
#include "ops/core/emit.h"

/* Emits a node that runs `program` on `in`, which have its types, and gives its outputs. */
void pl_emit_program(pl_builder *b, const pl_program *program, pl_edge **in, pl_edge **out);

/* The program of such a node. */
void pl_program_from_attrs(const pl_node *node, pl_program *out_program);

#endif
