/* An elementwise program as the source of a kernel. */
#ifndef PL_DEVICE_MAP_SOURCE_H
#define PL_DEVICE_MAP_SOURCE_H

#include "base/text.h"
#include "kernels/program.h"

/* A step, with no padding. */
typedef struct pl_map_step {
    float alpha, beta;
    uint8_t kind, dtype, operands[3];
    uint8_t output; /* One more than the number of the output that it is, or 0. */
    uint8_t unused[2];
} pl_map_step;

/* A module's key, which ends with its last step. */
typedef struct pl_map_key {
    uint8_t input_count, step_count, output_count, unused;
    uint8_t input_types[PL_PROGRAM_INPUTS];
    pl_map_step steps[PL_PROGRAM_STEPS];
} pl_map_key;

/* Writes the kernel `map`, whose operands are the outputs and then the inputs. */
void pl_write_map(pl_text *text, const void *map_key);

#endif
