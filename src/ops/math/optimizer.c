/* The optimisers of the training domain, in terms of arithmetic.
 *
 * Their inputs are the rate and the count of updates, then all the weights, all the gradients, and
 * all of each kind of state. Their outputs are the new weights and states, in the same order. */
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"

#include <string.h>

enum { MOST_STATES = 2 };

/* One tensor's update. A rule replaces `weight` and `states`. */
typedef struct update {
    const pl_node *node;
    pl_edge *rate, *count; /* In the weight's type. */
    pl_edge *weight, *gradient, *states[MOST_STATES];
} update;

typedef struct optimizer {
    int state_count;
    void (*rule)(pl_builder *b, update *u);
} optimizer;

static double setting(const update *u, const char *name, float fallback) {
    return pl_attr_float(u->node, name, fallback);
}

static pl_edge *blend(pl_builder *b, double x_share, pl_edge *x, double y_share, pl_edge *y) {
    pl_edge *first = pl_scale(b, x, x_share);
    return pl_add(b, first, pl_scale(b, y, y_share));
}

static pl_edge *over_root(pl_builder *b, const update *u, pl_edge *x, pl_edge *square) {
    return pl_div(b, x, pl_shift(b, pl_emit1(b, "Sqrt", square), setting(u, "epsilon", 1e-6f)));
}

static void descend(pl_builder *b, update *u, pl_edge *rate, pl_edge *direction) {
    u->weight = pl_sub(b, u->weight, pl_mul(b, rate, direction));
}

/* `edge`, but 1 on the first update. */
static pl_edge *after_first(pl_builder *b, const update *u, pl_edge *edge) {
    return pl_where(b, pl_with_number(b, "Greater", u->count, 0), edge, pl_scalar_like(b, edge, 1));
}

static void adagrad(pl_builder *b, update *u) {
    pl_edge *decay = pl_shift(b, pl_scale(b, u->count, setting(u, "decay_factor", 0)), 1);
    pl_edge *rate = pl_div(b, u->rate, decay);
    u->states[0] = pl_add(b, u->states[0], pl_mul(b, u->gradient, u->gradient));
    descend(b, u, rate, over_root(b, u, u->gradient, u->states[0]));
}

static void momentum(pl_builder *b, update *u) {
    const char *mode = pl_attr_string(u->node, "mode", "");
    bool nesterov = strcmp(mode, "nesterov") == 0;
    if (!nesterov && strcmp(mode, "standard") != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "mode is '%s', not 'standard' or 'nesterov'", mode);
    double alpha = setting(u, "alpha", 0);
    pl_edge *beta = after_first(b, u, pl_scalar_like(b, u->weight, setting(u, "beta", 0)));
    pl_edge *velocity = blend(b, alpha, u->states[0], 1, pl_mul(b, beta, u->gradient));
    u->states[0] = velocity;
    descend(b, u, u->rate, nesterov ? blend(b, 1, u->gradient, alpha, velocity) : velocity);
}

/* The share of a running mean that the updates so far make up. */
static pl_edge *filled_share(pl_builder *b, const update *u, double decay) {
    pl_edge *left = pl_emit2(b, "Pow", pl_scalar_like(b, u->count, decay), u->count);
    return after_first(b, u, pl_subtract_from(b, 1, left));
}

static void adam(pl_builder *b, update *u) {
    double alpha = setting(u, "alpha", 0.9f), beta = setting(u, "beta", 0.999f);
    u->states[0] = blend(b, alpha, u->states[0], 1 - alpha, u->gradient);
    u->states[1] = blend(b, beta, u->states[1], 1 - beta, pl_mul(b, u->gradient, u->gradient));
    pl_edge *rate = pl_mul(b, u->rate, pl_emit1(b, "Sqrt", filled_share(b, u, beta)));
    rate = pl_div(b, rate, filled_share(b, u, alpha));
    descend(b, u, rate, over_root(b, u, u->states[0], u->states[1]));
    u->weight = pl_scale(b, u->weight, 1 - setting(u, "norm_coefficient_post", 0));
}

static void expand_optimizer(pl_builder *b, const pl_node *node, pl_edge **out) {
    const optimizer *o = node->op->traits;
    int count = (node->input_count - 2) / (2 + o->state_count);
    bool whole = node->input_count == 2 + count * (2 + o->state_count) &&
                 node->output_count == count * (1 + o->state_count);
    for (int i = 0; i < node->input_count; i++)
        whole = whole && pl_input(node, i);
    if (!whole) {
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "each weight needs %d inputs and %d outputs",
                     2 + o->state_count, 1 + o->state_count);
        return;
    }
    for (int i = 0; i < count; i++) {
        update u = {node, .weight = pl_input(node, 2 + i)};
        u.rate = pl_cast_like(b, pl_as_scalar(b, pl_input(node, 0)), u.weight);
        u.count = pl_cast_like(b, pl_as_scalar(b, pl_input(node, 1)), u.weight);
        u.gradient = blend(b, setting(&u, "norm_coefficient", 0), u.weight, 1,
                           pl_input(node, 2 + count + i));
        for (int k = 0; k < o->state_count; k++)
            u.states[k] = pl_input(node, 2 + (2 + k) * count + i);
        o->rule(b, &u);
        out[i] = u.weight;
        for (int k = 0; k < o->state_count; k++)
            out[(1 + k) * count + i] = u.states[k];
    }
}

const pl_op pl_math_optimizer_ops[] = {
    {"Adagrad", PL_TRAINING_DOMAIN, .expand = expand_optimizer,
     .traits = &(const optimizer){1, adagrad}, .axes = &pl_axes_lost},
    {"Momentum", PL_TRAINING_DOMAIN, .expand = expand_optimizer,
     .traits = &(const optimizer){1, momentum}, .axes = &pl_axes_lost},
    {"Adam", PL_TRAINING_DOMAIN, .expand = expand_optimizer, .traits = &(const optimizer){2, adam},
     .axes = &pl_axes_lost},
    {0},
};
