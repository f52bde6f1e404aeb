#include "device/recurrent.h"
#include "ops/on_device/forms.h"
#include "ops/recurrent/steps.h"
#include "ops/tensor/move.h"

/* The states start from the inputs, in the outputs that they end in. */
static pl_device_steps begin_steps(pl_run *c, const pl_tensor *hidden, const pl_tensor *cell) {
    pl_run_copy(c, hidden, c->in[PL_STEPS_H]);
    if (cell) pl_run_copy(c, cell, c->in[PL_STEPS_C]);
    return (pl_device_steps){
        c->node->op->variant, strcmp(pl_attr_string(c->node, "direction", ""), "reverse") == 0,
        c->in[PL_STEPS_R],    c->in[PL_STEPS_LIVE],
        .hidden = hidden,     .cell = cell};
}

static plait_status run_steps(pl_run *c) {
    pl_device_steps steps = begin_steps(c, c->out[PL_STEPS_LAST_H], c->out[PL_STEPS_LAST_C]);
    steps.gates = c->out[PL_STEPS_GATES];
    steps.before = c->out[PL_STEPS_BEFORE];
    steps.kept = c->out[PL_STEPS_KEPT];
    pl_device_step_through(c->queue, &steps, c->in[PL_STEPS_X], c->in[PL_STEPS_BIAS],
                           c->out[PL_STEPS_Y]);
    return pl_status(c->env);
}

static plait_status run_gradient(pl_run *c) {
    pl_cell_kind kind = (pl_cell_kind)c->node->op->variant;
    pl_device_steps steps =
        begin_steps(c, c->out[PL_STEPS_DH], kind == PL_LSTM ? c->out[PL_STEPS_DC] : NULL);
    steps.gates = c->in[PL_STEPS_X];
    steps.before = c->in[PL_STEPS_GIVEN_BEFORE];
    steps.kept = c->in[PL_STEPS_GIVEN_KEPT];
    pl_device_step_back(c->queue, &steps, c->in[PL_STEPS_DY], c->out[PL_STEPS_DX],
                        kind == PL_GRU ? c->out[PL_STEPS_DPRODUCT] : NULL);
    return pl_status(c->env);
}

const pl_device_form pl_steps_on_device = {.types = PL_F32, .run = run_steps};
const pl_device_form pl_steps_gradient_on_device = {.types = PL_F32, .run = run_gradient};
