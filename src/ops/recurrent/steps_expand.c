/* The gradient of the steps as a Scan in the other direction, over what the way forward kept. */
#include "ops/recurrent/steps.h"

/* One step, in the Scan's body. */
typedef struct step {
    pl_builder *b;
    int64_t size;
    pl_edge *gates, *before, *kept;
    /* The gradients of the states after the step. They become those of the states before it, but
     * for what passes through R; NULL is zero. */
    pl_edge *dh, *dc;
    pl_edge *dx, *dproduct;
} step;

static pl_edge *gate_of(const step *s, int gate) {
    return pl_slice(s->b, s->gates, -1, gate * s->size, (gate + 1) * s->size);
}

/* The gradient of the argument, from that of the result `y`. */
static pl_edge *through_sigmoid(pl_builder *b, pl_edge *grad, pl_edge *y) {
    return pl_mul(b, grad, pl_mul(b, y, pl_subtract_from(b, 1, y)));
}

static pl_edge *through_tanh(pl_builder *b, pl_edge *grad, pl_edge *y) {
    return pl_mul(b, grad, pl_subtract_from(b, 1, pl_mul(b, y, y)));
}

static void pull_back_rnn(step *s) {
    s->dx = s->dproduct = through_tanh(s->b, s->dh, s->gates);
    s->dh = NULL;
}

static void pull_back_gru(step *s) {
    pl_builder *b = s->b;
    pl_edge *update = gate_of(s, PL_GATE_UPDATE), *reset = gate_of(s, PL_GATE_RESET);
    pl_edge *fresh = gate_of(s, PL_GATE_NEW), *carried = pl_mul(b, s->dh, update), *d[3];
    d[PL_GATE_UPDATE] = through_sigmoid(b, pl_mul(b, s->dh, pl_sub(b, s->before, fresh)), update);
    d[PL_GATE_NEW] = through_tanh(b, pl_sub(b, s->dh, carried), fresh);
    d[PL_GATE_RESET] = through_sigmoid(b, pl_mul(b, d[PL_GATE_NEW], s->kept), reset);
    s->dx = pl_concat(b, (pl_edges){d, PL_COUNT(d)}, -1);
    d[PL_GATE_NEW] = pl_mul(b, d[PL_GATE_NEW], reset);
    s->dproduct = pl_concat(b, (pl_edges){d, PL_COUNT(d)}, -1);
    s->dh = carried;
}

static void pull_back_lstm(step *s) {
    pl_builder *b = s->b;
    pl_edge *input = gate_of(s, PL_GATE_INPUT), *output = gate_of(s, PL_GATE_OUTPUT);
    pl_edge *forget = gate_of(s, PL_GATE_FORGET), *fresh = gate_of(s, PL_GATE_CELL), *d[4];
    pl_edge *shown =
        pl_emit1(b, "Tanh", pl_add(b, pl_mul(b, forget, s->kept), pl_mul(b, input, fresh)));
    pl_edge *dc = pl_add(b, s->dc, through_tanh(b, pl_mul(b, s->dh, output), shown));
    d[PL_GATE_INPUT] = through_sigmoid(b, pl_mul(b, dc, fresh), input);
    d[PL_GATE_OUTPUT] = through_sigmoid(b, pl_mul(b, s->dh, shown), output);
    d[PL_GATE_FORGET] = through_sigmoid(b, pl_mul(b, dc, s->kept), forget);
    d[PL_GATE_CELL] = through_tanh(b, pl_mul(b, dc, input), fresh);
    s->dx = s->dproduct = pl_concat(b, (pl_edges){d, PL_COUNT(d)}, -1);
    s->dh = NULL;
    s->dc = pl_mul(b, dc, forget);
}

/* `given` has this step's part of each of the node's inputs. */
static void emit_step(pl_builder *b, const pl_node *node, pl_edge *const *given) {
    pl_cell_kind kind = (pl_cell_kind)node->op->variant;
    pl_edge *weights = pl_input(node, PL_STEPS_R), *live = given[PL_STEPS_LIVE];
    step s = {b,
              weights->type.dims[1].n,
              given[PL_STEPS_X],
              given[PL_STEPS_GIVEN_BEFORE],
              given[PL_STEPS_GIVEN_KEPT],
              pl_add(b, given[PL_STEPS_H], given[PL_STEPS_DY]),
              given[PL_STEPS_C]};
    (kind == PL_LSTM ? pull_back_lstm : kind == PL_GRU ? pull_back_gru : pull_back_rnn)(&s);
    pl_edge *dh = pl_add_gradients(b, s.dh, pl_matmul(b, s.dproduct, weights));
    pl_add_result(b, live ? pl_where(b, live, dh, given[PL_STEPS_H]) : dh);
    if (s.dc) pl_add_result(b, live ? pl_where(b, live, s.dc, given[PL_STEPS_C]) : s.dc);
    pl_add_result(b, live ? pl_masked(b, live, s.dx) : s.dx);
    if (kind == PL_GRU) pl_add_result(b, live ? pl_masked(b, live, s.dproduct) : s.dproduct);
}

void pl_expand_steps_gradient(pl_builder *b, const pl_node *node, pl_edge **out) {
    static const int order[] = {PL_STEPS_H,         PL_STEPS_C,  PL_STEPS_X,
                                PL_STEPS_LIVE,      PL_STEPS_DY, PL_STEPS_GIVEN_BEFORE,
                                PL_STEPS_GIVEN_KEPT};
    pl_recurrence r;
    pl_recurrence_read(node, &r);
    pl_edge *in[PL_COUNT(order)], *parameters[PL_COUNT(order)], *results[PL_STEPS_GRADIENTS];
    pl_edge *given[PL_STEPS_GRADIENT_INPUTS] = {NULL};
    int inputs[PL_COUNT(order)], count = 0, states = r.kind == PL_LSTM ? 2 : 1;
    for (int i = 0; i < PL_COUNT(order); i++) {
        bool is_read = order[i] != PL_STEPS_GIVEN_BEFORE || r.kind == PL_GRU;
        if (!is_read || !pl_input(node, order[i])) continue;
        inputs[count] = order[i];
        in[count++] = pl_input(node, order[i]);
    }
    pl_builder body = pl_begin_subgraph(b, "step_back");
    pl_add_step_parameters(&body, (pl_edges){in, count}, states, parameters);
    for (int i = 0; i < count; i++)
        given[inputs[i]] = parameters[i];
    emit_step(&body, node, given);
    pl_emit_scan(b, &body, (pl_edges){in, count}, states, !r.reverse, node->output_count, results);
    out[PL_STEPS_DX] = results[states];
    out[PL_STEPS_DH] = results[0];
    if (r.kind != PL_RNN) out[PL_STEPS_DC] = results[r.kind == PL_LSTM ? 1 : 2];
}
