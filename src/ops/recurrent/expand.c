/* RNN, GRU and LSTM as Scans. The input's contribution to the gates is one MatMul ahead of the
 * Scan. */
#include "ops/core/formula.h"
#include "ops/recurrent/recurrent.h"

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

static pl_edge *gru_step(pl_builder *b, const layer *l, pl_edge *x, pl_edge *h) {
    pl_edge *update = activate(b, l, 0, gate_input(b, l, PL_GATE_UPDATE, x, h));
    pl_edge *reset = activate(b, l, 0, gate_input(b, l, PL_GATE_RESET, x, h));
    pl_edge *memory = l->recurrence->linear_before_reset
                          ? pl_mul(b, reset, recur(b, l, PL_GATE_NEW, h))
                          : recur(b, l, PL_GATE_NEW, pl_mul(b, reset, h));
    pl_edge *fresh = activate(b, l, 1, pl_add(b, part(b, l, x, PL_GATE_NEW), memory));
    return pl_add(b, fresh, pl_mul(b, update, pl_sub(b, h, fresh)));
}

static pl_edge *lstm_gate(pl_builder *b, const layer *l, int gate, pl_edge *x, pl_edge *h,
                          pl_edge *cell) {
    pl_edge *sum = gate_input(b, l, gate, x, h);
    if (l->peepholes[gate]) sum = pl_add(b, sum, pl_mul(b, l->peepholes[gate], cell));
    return activate(b, l, 0, sum);
}

static void lstm_step(pl_builder *b, const layer *l, pl_edge *x, pl_edge **state) {
    pl_edge *h = state[0], *cell = state[1], *input = lstm_gate(b, l, PL_GATE_INPUT, x, h, cell);
    pl_edge *forget = l->recurrence->input_forget ? pl_shift(b, pl_neg(b, input), 1)
                                                  : lstm_gate(b, l, PL_GATE_FORGET, x, h, cell);
    pl_edge *fresh = activate(b, l, 1, gate_input(b, l, PL_GATE_CELL, x, h));
    state[1] = cell = pl_add(b, pl_mul(b, forget, cell), pl_mul(b, input, fresh));
    state[0] =
        pl_mul(b, lstm_gate(b, l, PL_GATE_OUTPUT, x, h, cell), apply(b, &l->functions[2], cell));
}

/* The body of the Scan over `in`: the states, the gates' inputs, and perhaps which rows are live.
 */
static void emit_step(pl_builder *b, const layer *l, pl_edges in, int states) {
    pl_edge *old[4] = {0}, *next[2];
    for (int i = 0; i < in.count; i++) {
        const pl_type *type = &in.items[i]->type;
        int step_axes = i >= states, rank = type->rank == 2 + step_axes ? 2 : PL_UNKNOWN_RANK;
        pl_type item = pl_type_tensor(type->dtype, rank, type->dims + step_axes);
        old[i] = pl_add_parameter(b, &item);
    }
    pl_edge *x = old[states], *live = old[states + 1];
    next[0] = old[0];
    next[1] = old[1];
    switch (l->recurrence->kind) {
    case PL_RNN: next[0] = activate(b, l, 0, gate_input(b, l, 0, x, old[0])); break;
    case PL_GRU: next[0] = gru_step(b, l, x, old[0]); break;
    case PL_LSTM: lstm_step(b, l, x, next); break;
    }
    for (int i = 0; i < states; i++)
        pl_add_result(b, live ? pl_where(b, live, next[i], old[i]) : next[i]);
    pl_add_result(b, live ? pl_where(b, live, next[0], pl_scalar_like(b, x, 0))
                          : pl_emit1(b, "Identity", next[0]));
}

/* An input's item for one direction, or NULL if the input is absent. */
static pl_edge *pick(pl_builder *b, const pl_node *node, int input, int axis, int direction) {
    if (!pl_input(node, input)) return NULL;
    return pl_emit(b, "Gather", PL_EDGES(pl_input(node, input), pl_emit_int(b, direction)),
                   PL_ATTRS(pl_int_attr("axis", axis)));
}

/* Returns the input's share of the gates at every step. */
static pl_edge *load_layer(pl_builder *b, const pl_node *node, int direction, pl_edge *x,
                           layer *l) {
    int gates = (int)l->recurrence->kind;
    pl_edge *weights = pl_swap_last_axes(b, pick(b, node, PL_RNN_R, 0, direction));
    pl_edge *bias = pick(b, node, PL_RNN_B, 0, direction);
    pl_edge *peepholes = pick(b, node, PL_RNN_PEEP, 0, direction);
    for (int gate = 0; gate < gates; gate++) {
        l->weights[gate] = part(b, l, weights, gate);
        if (bias) l->biases[gate] = part(b, l, bias, gates + gate);
        if (peepholes && gate < 3) l->peepholes[gate] = part(b, l, peepholes, gate);
    }
    x = pl_matmul(b, x, pl_swap_last_axes(b, pick(b, node, PL_RNN_W, 0, direction)));
    return bias ? pl_add(b, x, pl_slice(b, bias, 0, 0, gates * l->hidden)) : x;
}

/* Sets `out` to this direction's part of the outputs, in layout 0 and without the direction. */
static void scan(pl_builder *b, const pl_node *node, layer *l, int direction, pl_edge **out) {
    const pl_recurrence *r = l->recurrence;
    pl_edge *x = pl_input(node, PL_RNN_X), *lengths = pl_input(node, PL_RNN_LENGTHS);
    if (r->batch_first) x = pl_transpose(b, x, PL_INTS(1, 0, 2));
    int states = r->kind == PL_LSTM ? 2 : 1;
    pl_edge *in[4], *results[3], *zero = pl_scalar_like(b, x, 0);
    pl_edge *shape =
        pl_concat(b, PL_EDGES(pl_size_of(b, x, 1), pl_emit_ints(b, PL_INTS(l->hidden))), 0);
    for (int i = 0; i < states; i++) {
        in[i] = pick(b, node, PL_RNN_H + i, r->batch_first, direction);
        if (!in[i]) in[i] = pl_emit2(b, "Expand", zero, shape);
    }
    in[states] = load_layer(b, node, direction, x, l);
    if (lengths) {
        lengths = pl_unsqueeze(b, pl_cast(b, lengths, PLAIT_INT64), PL_INTS(1));
        pl_edge *steps = pl_unsqueeze(b, pl_iota(b, pl_length_of(b, x, 0)), PL_INTS(1, 2));
        in[states + 1] = pl_emit2(b, "Less", steps, lengths);
    }
    int scanned = lengths ? 2 : 1;
    int64_t backwards = r->reverse || direction == 1, ways[] = {backwards, backwards};
    if (pl_failed(b->env)) return;
    pl_builder body = pl_begin_subgraph(b, "step");
    emit_step(&body, l, (pl_edges){in, states + scanned}, states);
    pl_emit_node(b, "Scan", (pl_edges){in, states + scanned},
                 PL_ATTRS(pl_graph_attr("body", &body.graph),
                          pl_int_attr("num_scan_inputs", scanned),
                          pl_ints_attr("scan_input_directions", ways, scanned),
                          pl_ints_attr("scan_output_directions", ways, 1)),
                 states + 1, results);
    out[0] = results[states];
    pl_edge *started = lengths ? pl_emit2(b, "Greater", lengths, pl_emit_int(b, 0)) : NULL;
    for (int i = 0; i < states; i++)
        out[i + 1] = started ? pl_where(b, started, results[i], zero) : results[i];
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
        scan(b, node, &(layer){&r, r.functions[direction], hidden}, direction, parts[direction]);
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
