/* A backtracking search. What is still to be matched is a list of goals on the call stack, so a
 * choice made early is undone when a later part fails. */
#include "passes/pattern.h"

#include "passes/match.h"

typedef struct goal {
    const pl_pattern *pattern;
    pl_edge *edge;
    const struct goal *rest;
} goal;

static bool solve(const goal *g);

/* Solves each part of the pattern against its entry of `edges`, and then the rest. */
static bool solve_parts(const goal *g, pl_edge *const edges[PL_PATTERN_PARTS]) {
    goal parts[PL_PATTERN_PARTS];
    const goal *first = g->rest;
    for (int i = PL_PATTERN_PARTS - 1; i >= 0; i--) {
        if (!g->pattern->parts[i]) continue;
        parts[i] = (goal){g->pattern->parts[i], edges[i], first};
        first = &parts[i];
    }
    return solve(first);
}

static bool solve_all(const goal *g) {
    pl_edge *edges[PL_PATTERN_PARTS];
    for (int i = 0; i < PL_PATTERN_PARTS; i++)
        edges[i] = g->edge;
    return solve_parts(g, edges);
}

static bool solve_either(const goal *g) {
    for (int i = 0; i < PL_PATTERN_PARTS && g->pattern->parts[i]; i++)
        if (solve(&(goal){g->pattern->parts[i], g->edge, g->rest})) return true;
    return false;
}

static bool solve_value(const goal *g) {
    pl_edge **variable = g->pattern->variable;
    if (*variable) return *variable == g->edge && solve(g->rest);
    *variable = g->edge;
    if (solve(g->rest)) return true;
    *variable = NULL;
    return false;
}

static bool solve_node(const goal *g) {
    const pl_node *node = pl_made_by(g->edge, g->pattern->op_type);
    if (!node) return false;
    pl_edge *in[PL_PATTERN_PARTS];
    for (int i = 0; i < PL_PATTERN_PARTS; i++)
        in[i] = pl_input(node, i);
    if (g->pattern->kind == PL_PATTERN_NODE) return solve_parts(g, in);
    return node->input_count == 2 &&
           (solve_parts(g, in) || solve_parts(g, (pl_edge *[PL_PATTERN_PARTS]){in[1], in[0]}));
}

static bool solve(const goal *g) {
    if (!g) return true;
    if (!g->edge) return false;
    switch (g->pattern->kind) {
    case PL_PATTERN_ALL: return solve_all(g);
    case PL_PATTERN_EITHER: return solve_either(g);
    case PL_PATTERN_VALUE: return solve_value(g);
    case PL_PATTERN_NUMBER: return pl_scalar_is(g->edge, g->pattern->number) && solve(g->rest);
    case PL_PATTERN_THAT: return g->pattern->test(g->edge) && solve(g->rest);
    default: return solve_node(g);
    }
}

bool pl_matches(pl_edge *edge, const pl_pattern *pattern) {
    return solve(&(goal){pattern, edge});
}

pl_edge *pl_find_result(const pl_edge *edge, const pl_pattern *pattern) {
    for (const pl_use *use = edge ? edge->uses : NULL; use; use = use->next)
        if (pl_matches(pl_output(use->node, 0), pattern)) return pl_output(use->node, 0);
    return NULL;
}

bool pl_has_sole_user(const pl_edge *edge) {
    return pl_sole_user(edge) != NULL;
}

bool pl_is_scalar(const pl_edge *edge) {
    double number;
    return pl_scalar_value(edge, &number);
}
