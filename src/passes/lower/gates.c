/* The gradient of a clamp is Where(x compared with a constant, gradient, 0), once or nested. As one
 * Gate, it can join the epilogue of the convolution that makes the gradient. */
#include "passes/lower/layout.h"

#include <math.h>

typedef struct gate {
    pl_edge *passed, *judged;
    float low, high;
} gate;

static bool narrow(pl_env *env, gate *g) {
    const pl_node *where = pl_made_by(g->passed, "Where");
    const pl_node *test = where ? pl_input(where, 0)->producer : NULL;
    bool strict = pl_node_is(test, "Greater") || pl_node_is(test, "Less");
    bool below = pl_node_is(test, "Greater") || pl_node_is(test, "GreaterOrEqual");
    double bound;
    if (!(strict || below || pl_node_is(test, "LessOrEqual")) ||
        !pl_scalar_is(pl_input(where, 2), 0) || !pl_scalar_value(pl_input(test, 1), &bound) ||
        !isfinite(bound))
        return false;
    pl_edge *judged = pl_input(test, 0), *passed = pl_input(where, 1);
    if ((g->judged && judged != g->judged) || judged->type.dtype != PLAIT_FLOAT32 ||
        passed->type.dtype != PLAIT_FLOAT32 || !pl_same_shape(env, judged, passed) ||
        !pl_same_shape(env, passed, g->passed))
        return false;
    float edge = strict ? nextafterf((float)bound, below ? INFINITY : -INFINITY) : (float)bound;
    *g = (gate){passed, judged, below ? fmaxf(g->low, edge) : g->low,
                below ? g->high : fminf(g->high, edge)};
    return true;
}

void pl_fuse_gate(pl_env *env, pl_node *node) {
    gate g = {node->outputs[0], NULL, -INFINITY, INFINITY};
    if (!narrow(env, &g)) return;
    if (pl_sole_user(g.passed)) narrow(env, &g);
    pl_builder b = pl_builder_before(env, node);
    pl_fuse_replace(env, node->outputs[0],
                    pl_emit(&b, PL_FUSED_DOMAIN ":Gate", PL_EDGES(g.passed, g.judged),
                            PL_ATTRS(pl_float_attr("low", g.low), pl_float_attr("high", g.high))));
}
