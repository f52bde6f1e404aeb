#include "ops/math/elementwise.h"

#include <math.h>

static float read_parameter(const pl_node *node, pl_parameter parameter) {
    return parameter.name ? pl_attr_float(node, parameter.name, parameter.fallback)
                          : parameter.fallback;
}

pl_scalar_function pl_function_of(const pl_node *node) {
    const pl_elementwise *traits = node->op->traits;
    pl_scalar_function function = {(pl_function_kind)node->op->variant};
    if (!traits) return function;
    function.alpha = read_parameter(node, traits->alpha);
    function.beta = read_parameter(node, traits->beta);
    if (traits->refine) traits->refine(node, &function);
    return function;
}

plait_status pl_run_elementwise(pl_run *c) {
    const pl_tensor *inputs[3] = {c->in[0]};
    int count = 1;
    for (int k = 1; k < PL_COUNT(inputs); k++)
        if (c->in[k]) inputs[count++] = c->in[k];
    /* The last input has the type that matters, even for Where. */
    pl_map_as(c, pl_function_of(c->node), inputs[count - 1]->dtype, c->out[0], inputs, count);
    return PLAIT_OK;
}

void pl_vjp_unary(pl_vjp *c) {
    const pl_elementwise *traits = c->node->op->traits;
    pl_edge *slope = traits->slope(c->b, (pl_point){c->in[0], c->out[0], pl_function_of(c->node)});
    c->in_grad[0] = (traits->singular ? pl_guarded_mul : pl_mul)(c->b, c->out_grad[0], slope);
}

void pl_upgrade_broadcast(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *y = pl_input(node, 1);
    if (pl_attr_int(node, "broadcast", 0) && pl_attr_find(node, "axis")) {
        int rank = pl_rank_of(b, x), own = pl_rank_of(b, y), count = 0;
        int64_t axis = pl_attr_int(node, "axis", 0), trailing[PLAIT_MAX_RANK];
        int64_t first = axis < 0 ? axis + rank : axis;
        if (first < 0 || first > rank - own) {
            out[0] =
                pl_emit_fail(b, PLAIT_INVALID_MODEL, "%d axes do not fit into %d from axis %lld on",
                             own, rank, (long long)axis);
            return;
        }
        for (; first + own + count < rank; count++)
            trailing[count] = own + count;
        y = pl_unsqueeze(b, y, (pl_ints){trailing, count});
    }
    out[0] = pl_emit2(b, node->op_type, x, y);
}

pl_edge *pl_with_number(pl_builder *b, const char *op, pl_edge *x, double number) {
    return pl_emit2(b, op, x, pl_scalar_like(b, x, number));
}

pl_edge *pl_masked(pl_builder *b, pl_edge *condition, pl_edge *x) {
    return pl_where(b, condition, x, pl_scalar_like(b, x, 0));
}

pl_edge *pl_subtract_from(pl_builder *b, double number, pl_edge *x) {
    return pl_sub(b, pl_scalar_like(b, x, number), x);
}

pl_edge *pl_as_scalar(pl_builder *b, pl_edge *x) {
    return !x || x->type.rank == 0 ? x : pl_reshape_to(b, x, (pl_ints){NULL, 0});
}

double pl_constant_number(const pl_edge *edge) {
    const pl_tensor *tensor = pl_constant(edge);
    return tensor && pl_tensor_count(tensor) == 1 ? pl_tensor_float(tensor, 0) : NAN;
}

pl_edge *pl_guarded_div(pl_builder *b, pl_edge *grad, pl_edge *divisor) {
    double number = pl_constant_number(divisor);
    if (fabs(number) > 0) return pl_div(b, grad, divisor);
    pl_edge *regular = pl_with_number(b, "Greater", pl_emit1(b, "Abs", divisor), 0);
    pl_edge *dropped =
        pl_emit2(b, "And", pl_with_number(b, "Equal", grad, 0), pl_emit1(b, "Not", regular));
    return pl_div(b, grad, pl_where(b, dropped, pl_scalar_like(b, divisor, INFINITY), divisor));
}

pl_edge *pl_div_unless_zero(pl_builder *b, pl_edge *x, pl_edge *y) {
    return pl_div(b, x, pl_where(b, pl_with_number(b, "Equal", y, 0), pl_scalar_like(b, y, 1), y));
}
