/* Comparisons, logic, operations on bits, and Where. */
#include "ops/math/elementwise.h"
#include "ops/older/forms.h"

#include <string.h>

static void refine_is_inf(const pl_node *node, pl_scalar_function *function) {
    function->alpha = pl_attr_int(node, "detect_negative", 1) != 0;
    function->beta = pl_attr_int(node, "detect_positive", 1) != 0;
}

static void infer_shift(pl_infer *c) {
    const char *direction = pl_attr_string(c->node, "direction", "");
    if (pl_infer_check(c, strcmp(direction, "LEFT") == 0 || strcmp(direction, "RIGHT") == 0,
                       "direction is '%s', not 'LEFT' or 'RIGHT'", direction))
        pl_infer_elementwise(c);
}

static void refine_shift(const pl_node *node, pl_scalar_function *function) {
    if (strcmp(pl_attr_string(node, "direction", ""), "RIGHT") == 0)
        function->kind = PL_FN_SHIFT_RIGHT;
}

static void vjp_where(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *g = c->out_grad[0], *zero = pl_scalar_like(b, g, 0);
    if (c->wanted[1]) c->in_grad[1] = pl_unbroadcast(b, pl_where(b, c->in[0], g, zero), c->in[1]);
    if (c->wanted[2]) c->in_grad[2] = pl_unbroadcast(b, pl_where(b, c->in[0], zero, g), c->in[2]);
}

const pl_op pl_math_logic_ops[] = {
    {"Equal", PL_BROADCASTING(PL_FN_EQUAL), PL_OLD_BROADCAST},
    {"Less", PL_BROADCASTING(PL_FN_LESS), PL_OLD_BROADCAST},
    {"Greater", PL_BROADCASTING(PL_FN_GREATER), PL_OLD_BROADCAST},
    {"LessOrEqual", PL_BROADCASTING(PL_FN_LESS_EQUAL), .older = pl_older_or_equal},
    {"GreaterOrEqual", PL_BROADCASTING(PL_FN_GREATER_EQUAL), .older = pl_older_or_equal},
    {"IsNaN", PL_UNARY(PL_FN_IS_NAN)},
    {"IsInf", PL_UNARY(PL_FN_IS_INF, .refine = refine_is_inf)},
    {"Not", PL_UNARY(PL_FN_NOT)},
    {"And", PL_BROADCASTING(PL_FN_AND), PL_OLD_BROADCAST},
    {"Or", PL_BROADCASTING(PL_FN_OR), PL_OLD_BROADCAST},
    {"Xor", PL_BROADCASTING(PL_FN_XOR), PL_OLD_BROADCAST},
    {"BitwiseNot", PL_UNARY(PL_FN_BIT_NOT)},
    {"BitwiseAnd", PL_BROADCASTING(PL_FN_BIT_AND), .older = pl_older_bitwise_and},
    {"BitwiseOr", PL_BROADCASTING(PL_FN_BIT_OR)},
    {"BitwiseXor", PL_BROADCASTING(PL_FN_BIT_XOR)},
    {"BitShift", PL_ELEMENTWISE(PL_FN_SHIFT_LEFT, .refine = refine_shift), .infer = infer_shift,
     .run = pl_run_elementwise},
    {"Where", PL_BROADCASTING(PL_FN_WHERE), .vjp = vjp_where},
    {0},
};
