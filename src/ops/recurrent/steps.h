/* The part of a recurrent layer that must go step by step, as private operators that keep what its
 * gradient needs. All the rest of both passes is plain products over every step at once.
 *
 * RNNSteps, GRUSteps and LSTMSteps run one direction in float32, with the usual functions, and for
 * a GRU with `linear_before_reset`. RNNStepsGradient and the like go back. Their sequences are
 * [steps, batch, ...] and their states [batch, hidden]. */
#ifndef PL_OPS_RECURRENT_STEPS_H
#define PL_OPS_RECURRENT_STEPS_H

#include "ops/recurrent/recurrent.h"

/* The inputs of both. */
enum {
    PL_STEPS_X,    /* The input's share of the gates; for the gradient, PL_STEPS_GATES. */
    PL_STEPS_R,    /* [gates * hidden, hidden] */
    PL_STEPS_LIVE, /* Optional, [steps, batch, 1]. Where it is false, the states stay and Y is 0. */
    PL_STEPS_H,    /* The first states; for the gradient, those of the last states. */
    PL_STEPS_C,
    PL_STEPS_BIAS, /* Optional, and for a GRU alone: added to the product by R. */
    PL_STEPS_INPUTS,
    /* The gradient's further inputs. */
    PL_STEPS_DY = PL_STEPS_BIAS,
    PL_STEPS_GIVEN_BEFORE,
    PL_STEPS_GIVEN_KEPT,
    PL_STEPS_GRADIENT_INPUTS
};

/* The outputs. An RNN has the first four, and a GRU five. */
enum {
    PL_STEPS_GATES, /* After their activations. */
    PL_STEPS_Y,
    PL_STEPS_BEFORE, /* The hidden state that each step starts from. */
    PL_STEPS_LAST_H,
    PL_STEPS_KEPT, /* Likewise an LSTM's cell; or what a GRU's reset gate multiplies. */
    PL_STEPS_LAST_C,
    PL_STEPS_OUTPUTS
};

/* The gradient's outputs. An RNN has the first two. */
enum {
    PL_STEPS_DX,
    PL_STEPS_DH,
    PL_STEPS_DC,
    PL_STEPS_DPRODUCT = PL_STEPS_DC, /* Of a GRU's product by R. In the others, that is dX. */
    PL_STEPS_GRADIENTS
};

/* Emits the forward operator for one direction, and leaves NULL for the outputs that it lacks. */
void pl_emit_steps(pl_builder *b, pl_cell_kind kind, bool reverse, pl_edge *in[PL_STEPS_INPUTS],
                   pl_edge *out[PL_STEPS_OUTPUTS]);

plait_status pl_run_steps(pl_run *c);
plait_status pl_run_steps_gradient(pl_run *c);

/* Each as a Scan. */
void pl_expand_steps(pl_builder *b, const pl_node *node, pl_edge **out);
void pl_expand_steps_gradient(pl_builder *b, const pl_node *node, pl_edge **out);

/* For those two: a Scan from its first `states` inputs, over the others, with `count` outputs. */
void pl_emit_scan(pl_builder *b, pl_builder *body, pl_edges in, int states, bool backwards,
                  int count, pl_edge **out);

/* Gives the body of such a Scan a parameter for each input. */
void pl_add_step_parameters(pl_builder *body, pl_edges in, int states, pl_edge **out_parameters);

#endif
