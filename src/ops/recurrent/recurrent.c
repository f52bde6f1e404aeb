/* RNN, GRU and LSTM: their attributes and their shapes. */
#include "ops/recurrent/recurrent.h"

#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/older/forms.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* The activations that the standard lists. Those without a rule have that of their operator. */
static const pl_gate_function known_functions[] = {
    {"Sigmoid"},
    {"Tanh"},
    {"Relu"},
    {"Softsign"},
    {"Softplus"},
    {"LeakyRelu"},
    {"ThresholdedRelu"},
    {"Elu"},
    {"HardSigmoid"},
    {"Affine", &(const pl_scalar_rule){PL_FN_AFFINE, .alpha = {"alpha", 1}, .beta = {"beta", 0}}},
    {"ScaledTanh",
     &(const pl_scalar_rule){PL_FN_SCALED_TANH, .alpha = {"alpha", 1}, .beta = {"beta", 1}}},
};

static bool find_function(const char *name, pl_gate_function *out_function) {
    for (int i = 0; i < PL_COUNT(known_functions); i++) {
        if (strcasecmp(name, known_functions[i].name) != 0) continue;
        *out_function = known_functions[i];
        if (!out_function->rule) out_function->rule = pl_op_find("", out_function->name)->scalar;
        return true;
    }
    return false;
}

/* Each activation that takes a parameter has the next in the list, while that lasts. */
static float take_parameter(pl_parameter parameter, pl_floats *list) {
    if (!parameter.name || list->count == 0) return parameter.fallback;
    list->count--;
    return *list->items++;
}

static const char *read_functions(const pl_node *node, pl_recurrence *r) {
    pl_strings names = pl_attr_strings(node, "activations");
    pl_floats alphas = pl_attr_floats(node, "activation_alpha");
    pl_floats betas = pl_attr_floats(node, "activation_beta");
    int each = r->kind == PL_RNN ? 1 : (int)r->kind - 1;
    /* An RNN's default is two names, whatever its direction. */
    if (names.count != 0 && names.count != (int64_t)each * r->directions && names.count != 2 * each)
        return "the number of activations does not fit the directions";
    r->usual_functions = true;
    for (int i = 0; i < each * r->directions; i++) {
        pl_function_kind usual = each > 1 && i % each == 0 ? PL_FN_SIGMOID : PL_FN_TANH;
        pl_gate_function *f = &r->functions[i / each][i % each];
        if (!find_function(names.count ? names.items[i].data : pl_functions[usual].name, f))
            return "one of the activations is unknown";
        f->function = (pl_scalar_function){f->rule->kind, take_parameter(f->rule->alpha, &alphas),
                                           take_parameter(f->rule->beta, &betas)};
        r->usual_functions = r->usual_functions && f->function.kind == usual;
    }
    return NULL;
}

const char *pl_recurrence_read(const pl_node *node, pl_recurrence *out_recurrence) {
    const char *direction = pl_attr_string(node, "direction", "forward");
    int64_t layout = pl_attr_int(node, "layout", 0);
    pl_recurrence *r = out_recurrence;
    *r = (pl_recurrence){
        .kind = (pl_cell_kind)node->op->variant,
        .directions = strcmp(direction, "bidirectional") == 0 ? 2 : 1,
        .reverse = strcmp(direction, "reverse") == 0,
        .batch_first = layout == 1,
        .linear_before_reset = pl_attr_int(node, "linear_before_reset", 0) != 0,
        .input_forget = pl_attr_int(node, "input_forget", 0) != 0,
        .clip = pl_attr_float(node, "clip", INFINITY),
    };
    if (r->directions == 1 && !r->reverse && strcmp(direction, "forward") != 0)
        return "direction must be forward, reverse or bidirectional";
    if (layout != 0 && layout != 1) return "layout must be 0 or 1";
    if (!(r->clip > 0)) return "clip must be positive";
    return read_functions(node, r);
}

static void infer_recurrent(pl_infer *c) {
    pl_recurrence r;
    const char *wrong = pl_recurrence_read(c->node, &r);
    if (wrong) pl_infer_fail(c, "%s", wrong);
    if (wrong || !pl_infer_rank(c, PL_RNN_X, 3, 3) || !pl_infer_rank(c, PL_RNN_R, 3, 3)) return;
    const pl_dim *x = c->in[PL_RNN_X]->dims;
    pl_dim steps = x[r.batch_first], batch = x[!r.batch_first], hidden = c->in[PL_RNN_R]->dims[2];
    if (pl_attr_find(c->node, "hidden_size"))
        hidden = pl_infer_equal(c, hidden, pl_dim_of(pl_attr_int(c->node, "hidden_size", 0)),
                                "R's last size and hidden_size");
    pl_dim ways = pl_dim_of(r.directions), gates = pl_dim_affine(c->algebra, hidden, r.kind, 0);
    pl_dim state[] = {r.batch_first ? batch : ways, r.batch_first ? ways : batch, hidden};
    pl_infer_shape_is(c, PL_RNN_W, 3, (pl_dim[]){ways, gates, x[2]});
    pl_infer_shape_is(c, PL_RNN_R, 3, (pl_dim[]){ways, gates, hidden});
    pl_infer_shape_is(c, PL_RNN_B, 2, (pl_dim[]){ways, pl_dim_affine(c->algebra, gates, 2, 0)});
    pl_infer_shape_is(c, PL_RNN_LENGTHS, 1, &batch);
    pl_infer_shape_is(c, PL_RNN_H, 3, state);
    pl_infer_shape_is(c, PL_RNN_C, 3, state);
    pl_infer_shape_is(c, PL_RNN_PEEP, 2, (pl_dim[]){ways, pl_dim_affine(c->algebra, hidden, 3, 0)});
    pl_infer_set(c, 0, 4,
                 r.batch_first ? (pl_dim[]){batch, steps, ways, hidden}
                               : (pl_dim[]){steps, ways, batch, hidden});
    pl_infer_set(c, 1, 3, state);
    pl_infer_set(c, 2, 3, state);
}

static pl_dim recurrent_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *x = &pl_input(node, PL_RNN_X)->type, *r = &pl_input(node, PL_RNN_R)->type;
    if (x->rank != 3 || r->rank != 3) return pl_dim_of(0);
    pl_dim factors[] = {x->dims[0], x->dims[1],   r->dims[0],
                        r->dims[1], pl_dim_of(2), pl_dim_add(algebra, x->dims[2], r->dims[2])};
    return pl_dim_product(algebra, factors, 0, PL_COUNT(factors));
}

static int track_recurrent(const pl_site *s) {
    if (!s->is_output && s->index == PL_RNN_LENGTHS) return 0;
    return s->axis == (pl_attr_int(s->node, "layout", 0) ? 0 : s->rank - 2) ? 0 : PL_AXIS_MIXED;
}

const pl_axis_rule pl_recurrent_axes = {track_recurrent,
                                        PL_INPUT(PL_RNN_X) | PL_INPUT(PL_RNN_LENGTHS) |
                                            PL_INPUT(PL_RNN_H) | PL_INPUT(PL_RNN_C)};

#define RECURRENT                                                                                  \
    .expand = pl_recurrent_expand, .infer = infer_recurrent, .prepare = pl_recurrent_prepare,      \
    .run = pl_recurrent_run, .computes_in = PL_F32 | PL_F64, .flops = recurrent_flops,             \
    .axes = &pl_recurrent_axes,                                                                    \
    .weights =                                                                                     \
        PL_INPUT(PL_RNN_W) | PL_INPUT(PL_RNN_R) | PL_INPUT(PL_RNN_B) | PL_INPUT(PL_RNN_PEEP)

const pl_op pl_recurrent_recurrent_ops[] = {
    {"RNN", .variant = PL_RNN, RECURRENT, .older = pl_older_recurrent},
    {"GRU", .variant = PL_GRU, RECURRENT, .older = pl_older_recurrent},
    {"LSTM", .variant = PL_LSTM, RECURRENT, .older = pl_older_recurrent},
    {0},
};
