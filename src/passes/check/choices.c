/* Saying what makes control flow run a subgraph, in terms of the values that a user knows. */
#include "ops/core/op.h"
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LONGEST_CHAIN = 16, DEEPEST_LOGIC = 3 };

/* How Python writes each test and its negation. */
static const struct spelling {
    const char *op, *plain, *negated;
    bool joins_tests;
} spellings[] = {
    {"Equal", "==", "!="},      {"Less", "<", ">="},           {"Greater", ">", "<="},
    {"LessOrEqual", "<=", ">"}, {"GreaterOrEqual", ">=", "<"}, {"And", "and", "or", true},
    {"Or", "or", "and", true},
};

static const struct spelling *spelling_of(const pl_node *node) {
    for (int i = 0; i < PL_COUNT(spellings); i++)
        if (pl_node_is(node, spellings[i].op)) return &spellings[i];
    return NULL;
}

static bool only_passes_on(const pl_node *node) {
    return node && (pl_node_is(node, "Identity") || pl_op_of(node)->flags & PL_OP_RESHAPES ||
                    (pl_node_is(node, "Cast") && pl_input(node, 0)->type.dtype == PLAIT_BOOL));
}

static const pl_edge *source_of(const pl_edge *edge) {
    for (int steps = 0; steps < LONGEST_CHAIN && only_passes_on(edge->producer); steps++)
        edge = pl_input(edge->producer, 0);
    return edge;
}

/* A name that is no identifier is quoted. */
static void put_name(pl_label *label, const pl_edge *edge) {
    const char *name = *edge->name || !edge->producer ? edge->name : pl_node_name(edge->producer);
    bool is_bare = *name && !isdigit((unsigned char)*name);
    for (const char *at = name; *at; at++)
        is_bare &= isalnum((unsigned char)*at) || *at == '_';
    pl_label_printf(label, is_bare ? "%s" : "'%s'", name);
}

static void put_operand(pl_label *label, const pl_edge *edge) {
    const pl_type *type = &edge->type;
    bool is_single = pl_type_count(type) == 1;
    if (is_single && type->data && pl_dtype_is_float(type->dtype))
        pl_label_printf(label, "%g", pl_tensor_float(type->data, 0));
    else if (is_single && type->data && pl_dtype_is_integer(type->dtype))
        pl_label_printf(label, "%" PRId64, pl_tensor_int(type->data, 0));
    else if (is_single && type->contents && type->contents->denominator == 1 &&
             pl_dim_is_static(type->contents->value))
        pl_label_printf(label, "%s", pl_dim_label(type->contents->value).text);
    else
        put_name(label, source_of(edge));
}

static void put_test(pl_label *label, const pl_edge *edge, bool negated, int depth) {
    edge = source_of(edge);
    const pl_node *node = depth < DEEPEST_LOGIC ? edge->producer : NULL;
    const struct spelling *test = spelling_of(node);
    const char *sign = test ? (negated ? test->negated : test->plain) : "";
    if (pl_node_is(node, "Not")) {
        put_test(label, pl_input(node, 0), !negated, depth + 1);
    } else if (!test) {
        pl_label_printf(label, "%s", negated ? "not " : "");
        put_name(label, edge);
    } else if (test->joins_tests) {
        bool needs_brackets = strcmp(sign, "or") == 0;
        pl_label_printf(label, "%s", needs_brackets ? "(" : "");
        put_test(label, pl_input(node, 0), negated, depth + 1);
        pl_label_printf(label, " %s ", sign);
        put_test(label, pl_input(node, 1), negated, depth + 1);
        pl_label_printf(label, "%s", needs_brackets ? ")" : "");
    } else {
        put_operand(label, pl_input(node, 0));
        pl_label_printf(label, " %s ", sign);
        put_operand(label, pl_input(node, 1));
    }
}

static void put_loop_start(pl_label *label, const pl_node *loop) {
    const pl_edge *limit = pl_input(loop, 0), *condition = pl_input(loop, 1);
    if (limit && !pl_constant(limit)) {
        put_operand(label, limit);
        pl_label_printf(label, " >= 1");
    }
    if (!condition || pl_constant(condition)) return;
    pl_label_printf(label, "%s", *label->text ? " and " : "");
    put_test(label, condition, false, 0);
}

pl_label pl_choice_label(const pl_graph *graph, const pl_branch *branch) {
    const pl_node *owner = graph->owner;
    pl_label label = {""};
    if (pl_dim_is_concrete(branch->predicate)) return label;
    if (pl_node_is(owner, "If"))
        put_test(&label, pl_input(owner, 0), graph != pl_attr_graph(owner, "then_branch"), 0);
    else if (pl_node_is(owner, "Loop"))
        put_loop_start(&label, owner);
    else
        pl_label_printf(&label, "%s >= 1", pl_dim_label(branch->predicate).text);
    return label;
}
