/* What the parts of RNN, GRU and LSTM share. */
#ifndef PL_OPS_RECURRENT_RECURRENT_H
#define PL_OPS_RECURRENT_RECURRENT_H

#include "ops/math/elementwise.h"

/* An operator's `variant` is its number of gates. */
typedef enum pl_cell_kind { PL_RNN = 1, PL_GRU = 3, PL_LSTM = 4 } pl_cell_kind;

/* The inputs, and the order of each kind's gates within the weights. */
enum { PL_RNN_X, PL_RNN_W, PL_RNN_R, PL_RNN_B, PL_RNN_LENGTHS, PL_RNN_H, PL_RNN_C, PL_RNN_PEEP };
enum { PL_GATE_UPDATE, PL_GATE_RESET, PL_GATE_NEW };
enum { PL_GATE_INPUT, PL_GATE_OUTPUT, PL_GATE_FORGET, PL_GATE_CELL };

/* One of a cell's activations. */
typedef struct pl_gate_function {
    const char *name;
    const pl_scalar_rule *rule; /* Its named parameters are those that the activation takes. */
    pl_scalar_function function;
} pl_gate_function;

/* A node's attributes. */
typedef struct pl_recurrence {
    pl_cell_kind kind;
    int directions;
    bool reverse; /* Of a single direction. */
    bool batch_first, linear_before_reset, input_forget;
    bool usual_functions;             /* Whether `functions` are the defaults. */
    float clip;                       /* Infinite if there is none. */
    pl_gate_function functions[2][3]; /* The standard's f, g and h, for each direction. */
} pl_recurrence;

/* Returns NULL, or what is wrong with the attributes. */
const char *pl_recurrence_read(const pl_node *node, pl_recurrence *out_recurrence);

plait_status pl_recurrent_prepare(pl_prepare *c);
plait_status pl_recurrent_run(pl_run *c);

/* The same as products and the steps of each direction, which is how it is differentiated. */
void pl_recurrent_expand(pl_builder *b, const pl_node *node, pl_edge **out);

/* The batch is the only track. */
extern const pl_axis_rule pl_recurrent_axes;

#endif
