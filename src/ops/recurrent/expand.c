/* RNN, GRU and LSTM in simpler operators. The input's share of the gates is one MatMul. The steps
 * are a private operator where that has a kernel, and elsewhere the Scan that it expands to. */
#include "ops/core/formula.h"
#include "ops/recurrent/steps.h"

#include <math.h>

/* One direction's weights, in the outer graph. */
typedef struct layer {
    const pl_recurrence *recurrence;
    const pl_gate_function *functions;
    int64_t hidden;
    pl_edge *weights[4];   /* Each gate's, transposed. */
    pl_edge *biases[4];    /* The recurrent ones; NULL if there are none. */
    pl_edge *peepholes[3]; /* Likewise. */
} layer;

/* What one step computes. */
typedef struct step {
    pl_edge *states[2], *gates[4], *kept; /* As in steps.h. */
} step;

static pl_edge *apply(pl_builder *b, const pl_gate_function *gate, pl_edge *x) {
    pl_scalar_function f = gate->function;
    if (f.kind == PL_FN_AFFINE) return pl_shift(b, pl_scale(b, x, f.alpha), f.beta);
    if (f.kind == PL_FN_SCALED_TANH)
        return pl_scale(b, pl_emit1(b, "Tanh", pl_scale(b, x, f.beta)), f.alpha);
    pl_attr attrs[] = {pl_float_attr("alpha", f.alpha), pl_float_attr("beta", f.beta)};
    int count = (gate->rule->alpha.name != NULL) + (gate->rule->beta.name != NULL);
    return pl_emit(b, gate->name, PL_EDGES(x), (pl_attrs){attrs, count});
}

static pl_edge *activate(pl_builder *b, const layer *l, int function, pl_edge *x) {
    float clip = l->recurrence->clip;
    if (!isinf(clip))
        x = pl_emit3(b, "Clip", x, pl_scalar_like(b, x, -clip), pl_scalar_like(b, x, clip));
    return apply(b, &l->functions[function], x);
}

/* Part number `gate` of the last axis. */
static pl_edge *part(pl_builder *b, const layer *l, pl_edge *x, int gate) {
    return pl_slice(b, x, -1, gate * l->hidden, (gate + 1) * l->hidden);
}

static pl_edge *recur(pl_builder *b, const layer *l, int gate, pl_edge *h) {
    pl_edge *product = pl_matmul(b, h, l->weights[gate]);
    return l->biases[gate] ? pl_add(b, product, l->biases[gate]) : product;
}

static pl_edge *gate_input(pl_builder *b, const layer *l, int gate, pl_edge *x, pl_edge *h) {
    return pl_add(b, part(b, l, x, gate), recur(b, l, gate, h));
}

static void gru_step(pl_builder *b, const layer *l, pl_edge *x, step *s) {
    pl_edge *h = s->states[0], **gates = s->gates;
    for (int gate = PL_GATE_UPDATE; gate <= PL_GATE_RESET; gate++)
        gates[gate] = activate(b, l, 0, gate_input(b, l, gate, x, h));
    bool resets_last = l->recurrence->linear_before_reset;
    s->kept = recur(b, l, PL_GATE_NEW, resets_last ? h : pl_mul(b, gates[PL_GATE_RESET], h));
    pl_edge *memory = resets_last ? pl_mul(b, gates[PL_GATE_RESET], s->kept) : s->kept;
    pl_edge *fresh = activate(b, l, 1, pl_add(b, part(b, l, x, PL_GATE_NEW), memory));
    gates[PL_GATE_NEW] = fresh;
    s->states[0] = pl_add(b, fresh, pl_mul(b, gates[PL_GATE_UPDATE], pl_sub(b, h, fresh)));
}

static pl_edge *lstm_gate(pl_builder *b, const layer *l, int gate, pl_edge *x, pl_edge *h,
                          pl_edge *cell) {
    pl_edge *sum = gate_input(b, l, gate, x, h);
    if (l->peepholes[gate]) sum = pl_add(b, sum, pl_mul(b, l->peepholes[gate], cell));
    return activate(b, l, 0, sum);
}

static void lstm_step(pl_builder *b, const layer *l, pl_edge *x, step *s) {
    pl_edge *h = s->states[0], **gates = s->gates;
    s->kept = s->states[1];
    gates[PL_GATE_INPUT] = lstm_gate(b, l, PL_GATE_INPUT, x, h, s->kept);
    gates[PL_GATE_FORGET] = l->recurrence->input_forget
                                ? pl_shift(b, pl_neg(b, gates[PL_GATE_INPUT]), 1)
                                : lstm_gate(b, l, PL_GATE_FORGET, x, h, s->kept);
    gates[PL_GATE_CELL] = activate(b, l, 1, gate_input(b, l, PL_GATE_CELL, x, h));
    pl_edge *cell = pl_add(b, pl_mul(b, gates[PL_GATE_FORGET], s->kept),
                           pl_mul(b, gates[PL_GATE_INPUT], gates[PL_GATE_CELL]));
    gates[PL_GATE_OUTPUT] = lstm_gate(b, l, PL_GATE_OUTPUT, x, h, cell);
    s->states[0] = pl_mul(b, gates[PL_GATE_OUTPUT], apply(b, &l->functions[2], cell));
    s->states[1] = cell;
}

/* Scans */

void pl_add_step_parameters(pl_builder *body, pl_edges in, int states, pl_edge **out_parameters) {
    for (int i = 0; i < in.count; i++) {
        const pl_type *type = &in.items[i]->type;
        int step_axes = i >= states, rank = type->rank == 2 + step_axes ? 2 : PL_UNKNOWN_RANK;
        pl_type item = pl_type_tensor(type->dtype, rank, type->dims + step_axes);
        out_parameters[i] = pl_add_parameter(body, &item);
    }
}

void pl_emit_scan(pl_builder *b, pl_builder *body, pl_edges in, int states, bool backwards,
                  int count, pl_edge **out) {
    int64_t ways[PL_STEPS_GRADIENT_INPUTS];
    for (int i = 0; i < PL_COUNT(ways); i++)
        ways[i] = backwards;
    pl_emit_node(b, "Scan", in,
                 PL_ATTRS(pl_graph_attr("body", &body->graph),
                          pl_int_attr("num_scan_inputs", in.count - states),
                          pl_ints_attr("scan_input_directions", ways, in.count - states),
                          pl_ints_attr("scan_output_directions", ways, count - states)),
                 count, out);
}

/* The body of the Scan over `in`: the states, the gates' inputs, and perhaps which rows are live.
 * Its results are the states and Y, and with `records` the gates, the state before and what is
 * kept.
 */
static void emit_step(pl_builder *b, const layer *l, pl_edges in, int states, bool records) {
    pl_edge *old[4] = {0};
    pl_add_step_parameters(b, in, states, old);
    pl_edge *x = old[states], *live = old[states + 1];
    step s = {{old[0], old[1]}};
    switch (l->recurrence->kind) {
    case PL_RNN:
        s.states[0] = s.gates[0] = activate(b, l, 0, gate_input(b, l, 0, x, old[0]));
        break;
    case PL_GRU: gru_step(b, l, x, &s); break;
    case PL_LSTM: lstm_step(b, l, x, &s); break;
    }
    for (int i = 0; i < states; i++)
        pl_add_result(b, live ? pl_where(b, live, s.states[i], old[i]) : s.states[i]);
    pl_add_result(b, live ? pl_masked(b, live, s.states[0]) : pl_emit1(b, "Identity", s.states[0]));
    if (!records) return;
    pl_add_result(b, pl_concat(b, (pl_edges){s.gates, (int)l->recurrence->kind}, -1));
    pl_add_result(b, pl_emit1(b, "Identity", old[0]));
    if (s.kept) pl_add_result(b, pl_emit1(b, "Identity", s.kept));
}

/* Takes inputs and gives outputs as the private operators do. Without `records`, the outputs are Y
 * and the last states alone. */
static void scan(pl_builder *b, layer *l, bool backwards, pl_edge *const *in, bool records,
                 pl_edge **out) {
    pl_cell_kind kind = l->recurrence->kind;
    pl_edge *weights = pl_swap_last_axes(b, in[PL_STEPS_R]);
    for (int gate = 0; gate < (int)kind; gate++) {
        l->weights[gate] = part(b, l, weights, gate);
        if (in[PL_STEPS_BIAS]) l->biases[gate] = part(b, l, in[PL_STEPS_BIAS], gate);
    }
    if (pl_failed(b->env)) return;
    int states = kind == PL_LSTM ? 2 : 1, sequences = !records ? 1 : kind == PL_RNN ? 3 : 4;
    pl_edge *scanned[4] = {in[PL_STEPS_H], in[PL_STEPS_C]}, *results[PL_STEPS_OUTPUTS];
    scanned[states] = in[PL_STEPS_X];
    scanned[states + 1] = in[PL_STEPS_LIVE];
    pl_edges operands = {scanned, states + (in[PL_STEPS_LIVE] ? 2 : 1)};
    pl_builder body = pl_begin_subgraph(b, "step");
    emit_step(&body, l, operands, states, records);
    pl_emit_scan(b, &body, operands, states, backwards, states + sequences, results);
    static const int order[] = {PL_STEPS_Y, PL_STEPS_GATES, PL_STEPS_BEFORE, PL_STEPS_KEPT};
    for (int i = 0; i < states; i++)
        out[i ? PL_STEPS_LAST_C : PL_STEPS_LAST_H] = results[i];
    for (int i = 0; i < sequences; i++)
        out[order[i]] = results[states + i];
}

void pl_expand_steps(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_recurrence r;
    pl_recurrence_read(node, &r);
    pl_edge *in[PL_STEPS_INPUTS];
    for (int i = 0; i < PL_STEPS_INPUTS; i++)
        in[i] = pl_input(node, i);
    layer l = {&r, r.functions[0], in[PL_STEPS_R]->type.dims[1].n};
    scan(b, &l, r.reverse, in, true, out);
}

/* Layers */

/* An input's item for one direction, or NULL if the input is absent. */
static pl_edge *pick(pl_builder *b, const pl_node *node, const layer *l, int input, int direction) {
    pl_edge *all = pl_input(node, input);
    if (!all) return NULL;
    int axis = (input == PL_RNN_H || input == PL_RNN_C) && l->recurrence->batch_first;
    if (l->recurrence->directions > 1) all = pl_slice(b, all, axis, direction, direction + 1);
    return pl_squeeze(b, all, PL_INTS(axis));
}

/* Sets the inputs of the steps that come from the weights. `x` has its steps first. */
static void load_weights(pl_builder *b, const pl_node *node, layer *l, int direction, pl_edge *x,
                         pl_edge **in) {
    int64_t width = l->recurrence->kind * l->hidden;
    pl_edge *biases = pick(b, node, l, PL_RNN_B, direction);
    pl_edge *peepholes = pick(b, node, l, PL_RNN_PEEP, direction);
    for (int gate = 0; peepholes && gate < PL_COUNT(l->peepholes); gate++)
        l->peepholes[gate] = part(b, l, peepholes, gate);
    in[PL_STEPS_R] = pick(b, node, l, PL_RNN_R, direction);
    in[PL_STEPS_X] = pl_matmul(b, x, pl_swap_last_axes(b, pick(b, node, l, PL_RNN_W, direction)));
    if (!biases) return;
    pl_edge *bias = pl_slice(b, biases, 0, 0, width);
    pl_edge *recurrent = pl_slice(b, biases, 0, width, 2 * width);
    if (l->recurrence->kind == PL_GRU)
        in[PL_STEPS_BIAS] = recurrent;
    else
        bias = pl_add(b, bias, recurrent);
    in[PL_STEPS_X] = pl_add(b, in[PL_STEPS_X], bias);
}

static bool has_kernel(const layer *l, pl_edge *const *in) {
    const pl_recurrence *r = l->recurrence;
    for (int i = 0; i < PL_STEPS_INPUTS; i++)
        if (in[i] && !pl_type_is_ranked(&in[i]->type)) return false;
    return in[PL_STEPS_X]->type.dtype == PLAIT_FLOAT32 &&
           pl_dim_is(in[PL_STEPS_R]->type.dims[1], l->hidden) && r->usual_functions &&
           isinf(r->clip) && !r->input_forget && !l->peepholes[0] &&
           (r->kind != PL_GRU || r->linear_before_reset);
}

/* Sets `out` to this direction's part of the outputs, in layout 0 and without the direction. */
static void expand_direction(pl_builder *b, const pl_node *node, layer *l, int direction,
                             pl_edge **out) {
    const pl_recurrence *r = l->recurrence;
    pl_edge *x = pl_input(node, PL_RNN_X), *lengths = pl_input(node, PL_RNN_LENGTHS);
    if (r->batch_first) x = pl_transpose(b, x, PL_INTS(1, 0, 2));
    int states = r->kind == PL_LSTM ? 2 : 1;
    pl_edge *in[PL_STEPS_INPUTS] = {NULL}, *results[PL_STEPS_OUTPUTS];
    pl_edge *shape =
        pl_concat(b, PL_EDGES(pl_size_of(b, x, 1), pl_emit_ints(b, PL_INTS(l->hidden))), 0);
    for (int i = 0; i < states; i++) {
        pl_edge *given = pick(b, node, l, PL_RNN_H + i, direction);
        in[PL_STEPS_H + i] = given ? given : pl_zeros(b, x, shape);
    }
    load_weights(b, node, l, direction, x, in);
    if (lengths) {
        lengths = pl_unsqueeze(b, pl_cast(b, lengths, PLAIT_INT64), PL_INTS(1));
        pl_edge *steps = pl_unsqueeze(b, pl_iota(b, pl_length_of(b, x, 0)), PL_INTS(1, 2));
        in[PL_STEPS_LIVE] = pl_emit2(b, "Less", steps, lengths);
    }
    bool backwards = r->reverse || direction == 1;
    if (has_kernel(l, in))
        pl_emit_steps(b, r->kind, backwards, in, results);
    else
        scan(b, l, backwards, in, false, results);
    if (pl_failed(b->env)) return;
    out[0] = results[PL_STEPS_Y];
    pl_edge *started = lengths ? pl_emit2(b, "Greater", lengths, pl_emit_int(b, 0)) : NULL;
    for (int i = 0; i < states; i++) {
        pl_edge *last = results[i ? PL_STEPS_LAST_C : PL_STEPS_LAST_H];
        out[i + 1] = started ? pl_masked(b, started, last) : last;
    }
}

void pl_recurrent_expand(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_recurrence r;
    const char *wrong = pl_recurrence_read(node, &r);
    const pl_type *weights = &pl_input(node, PL_RNN_R)->type;
    int64_t hidden = pl_attr_int(node, "hidden_size", weights->rank == 3 ? weights->dims[2].n : 0);
    if (!wrong && (hidden <= 0 || hidden > INT32_MAX)) wrong = "hidden_size must be fixed";
    if (wrong) {
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "%s", wrong);
        return;
    }
    pl_edge *parts[2][3];
    for (int direction = 0; direction < r.directions; direction++)
        expand_direction(b, node, &(layer){&r, r.functions[direction], hidden}, direction,
                         parts[direction]);
    for (int i = 0; i < node->output_count && !pl_failed(b->env); i++) {
        if (!pl_output(node, i)) continue;
        int axis = i == 0 ? 1 : r.batch_first;
        pl_edge *stacked[2];
        for (int direction = 0; direction < r.directions; direction++)
            stacked[direction] = pl_unsqueeze(b, parts[direction][i], PL_INTS(axis));
        out[i] = pl_concat(b, (pl_edges){stacked, r.directions}, axis);
        if (i == 0 && r.batch_first) out[0] = pl_transpose(b, out[0], PL_INTS(2, 0, 1, 3));
    }
}
