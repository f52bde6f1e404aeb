/* What the elementwise operators share. The `variant` of each is its pl_function_kind, and its
 * `traits`, if it has any, are a pl_elementwise. */
#ifndef PL_OPS_MATH_ELEMENTWISE_H
#define PL_OPS_MATH_ELEMENTWISE_H

#include "ops/core/infer.h"
#include "ops/core/vjp.h"
#include "ops/math/blocks.h"
#include "ops/math/symbolic.h"

/* The float attribute that gives a parameter of the function, if it has a name, and its default. */
typedef struct pl_parameter {
    const char *name;
    float fallback;
} pl_parameter;

/* One application of a function of one input, as its derivative sees it. */
typedef struct pl_point {
    pl_edge *x, *y;
    pl_scalar_function function;
} pl_point;

typedef struct pl_elementwise {
    /* For pl_vjp_unary(): the derivative, and whether it can be infinite or undefined. */
    pl_edge *(*slope)(pl_builder *b, pl_point at);
    bool singular;
    pl_parameter alpha, beta;
    /* Optional: settles what other attributes or absent inputs decide. */
    void (*refine)(const pl_node *node, pl_scalar_function *function);
} pl_elementwise;

/* The function that a node of one of these operators applies to the inputs that it has. A variadic
 * operator applies it to each input in turn. */
pl_scalar_function pl_function_of(const pl_node *node);

plait_status pl_run_elementwise(pl_run *c);
void pl_vjp_unary(pl_vjp *c);

/* Before opset 7, `broadcast` and `axis` said where the second input lines up with the first. */
void pl_upgrade_broadcast(pl_builder *b, const pl_node *node, pl_edge **out);

/* The fields of a descriptor: for any of these operators, and for one or two plain inputs. */
#define PL_ELEMENTWISE(kind, more_flags)                                                           \
    .contents = pl_contents_elementwise, .variant = (kind),                                        \
    .flags = PL_OP_ELEMENTWISE | (more_flags), .any_layout = PL_ALL_INPUTS,                        \
    .overwrites = PL_ALL_INPUTS
#define PL_UNARY(kind, more_flags)                                                                 \
    PL_ELEMENTWISE(kind, more_flags), .infer = pl_infer_same_shape, .run = pl_run_elementwise
#define PL_BINARY(kind)                                                                            \
    PL_ELEMENTWISE(kind, 0), .infer = pl_infer_elementwise, .run = pl_run_elementwise
#define PL_OLD_BROADCAST .upgrade_before = 7, .upgrade = pl_upgrade_broadcast
/* The same for a differentiable function of one input; the rest initialises a pl_elementwise. */
#define PL_SMOOTH(kind, ...)                                                                       \
    PL_UNARY(kind, 0), .vjp = pl_vjp_unary, .traits = &(const pl_elementwise) {                    \
        __VA_ARGS__                                                                                \
    }

/* Shorthands for formulas: `op`(x, number), and `x` where `condition` holds and 0 elsewhere. */
pl_edge *pl_with_number(pl_builder *b, const char *op, pl_edge *x, double number);
pl_edge *pl_masked(pl_builder *b, pl_edge *condition, pl_edge *x);
/* A tensor of one element as a scalar; NULL for NULL. */
pl_edge *pl_as_scalar(pl_builder *b, pl_edge *x);
/* The only element of a constant; NaN for any other value, and for NULL. */
double pl_constant_number(const pl_edge *edge);
/* grad / divisor, guarded as pl_guarded_mul() is. It holds where the divisor's reciprocal alone
 * would overflow. */
pl_edge *pl_guarded_div(pl_builder *b, pl_edge *grad, pl_edge *divisor);
/* x / y, but `x` itself where `y` is 0. */
pl_edge *pl_div_unless_zero(pl_builder *b, pl_edge *x, pl_edge *y);
/* number - x */
pl_edge *pl_subtract_from(pl_builder *b, double number, pl_edge *x);

#endif
