/* What the elementwise operators share. Each has a pl_scalar_rule, from which it is translated into
 * steps of a program, to run alone or fused with others. */
#ifndef PL_OPS_MATH_ELEMENTWISE_H
#define PL_OPS_MATH_ELEMENTWISE_H

#include "kernels/program.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"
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
    const pl_node *node;
} pl_point;

/* A node on its way into a program. */
typedef struct pl_translation {
    pl_program *program;
    const pl_node *node;
    plait_dtype result;
    /* The inputs that the node has: their values in the program, and their elements if those are
     * known, or else NULL. */
    int count, operands[PL_PROGRAM_INPUTS];
    const pl_tensor *const *known;
} pl_translation;

typedef struct pl_scalar_rule {
    pl_function_kind kind;
    /* For pl_vjp_unary(): the derivative, and whether it can be infinite or undefined. */
    pl_edge *(*slope)(pl_builder *b, pl_point at);
    bool singular;
    pl_parameter alpha, beta;
    /* Optional: settles what other attributes or absent inputs decide. */
    void (*refine)(const pl_node *node, pl_scalar_function *function);
    /* Optional, in place of pl_translate_function(): for an operator that does more than that. */
    int (*translate)(const pl_translation *t);
} pl_scalar_rule;

/* The function of a node whose operator has a pl_scalar_rule. */
pl_scalar_function pl_function_of(const pl_node *node);

/* Adds the steps that compute a node, and returns its result: a new value, and the program's last.
 * It is PL_NO_VALUE if the program is full, or if the steps depend on elements that are not known.
 */
int pl_translate(const pl_translation *t);

/* Applies the node's function to its inputs, or to each in turn if they are more than it takes. The
 * result may still be in the type that it was computed in. */
int pl_translate_function(const pl_translation *t);

/* Makes the compiled `program` a node's state. */
plait_status pl_prepare_program(pl_prepare *c, const pl_program *program);

/* pl_run_program(), on the run's device or threads. */
void pl_run_map(const pl_run *c, const pl_compiled_program *code, const pl_tensor *const *inputs,
                const pl_tensor *const *outputs);

/* Compiles and runs a program that has no outputs yet, with its last value `result` as the one. */
void pl_map_once(const pl_run *c, pl_program *program, int result, const pl_tensor *const *inputs,
                 const pl_tensor *out);

/* A node as a program of its own. That is compiled ahead of time if enough is known of the inputs,
 * and otherwise on each run, as it is for other `inputs` in their place. */
plait_status pl_prepare_elementwise(pl_prepare *c);
plait_status pl_run_elementwise(pl_run *c);
void pl_run_elementwise_on(const pl_run *c, const pl_tensor *const *inputs, int count);

/* For a node whose program can be compiled ahead of time. */
extern const pl_device_form pl_elementwise_on_device;

/* Fills the dense tensor `out` with a function without parameters, computed for the type of `x`.
 * The inputs broadcast to `out`, which may be one of them. `y` is NULL for a function of one. */
void pl_map_pair(const pl_run *c, pl_function_kind kind, const pl_tensor *out, const pl_tensor *x,
                 const pl_tensor *y);

void pl_vjp_unary(pl_vjp *c);

/* Whether a Clip has the constant bounds 0 and 6. Unlike any other, its gradient is 0 on them. */
bool pl_is_relu6(const pl_node *clip);

/* Before opset 7, `broadcast` and `axis` said where the second input lines up with the first. */
void pl_upgrade_broadcast(pl_builder *b, const pl_node *node, pl_edge **out);

/* The fields of a descriptor. The arguments initialise its pl_scalar_rule. PL_SCALAR leaves out the
 * flags, `infer` and `run`; PL_ELEMENTWISE only the last two. */
#define PL_SCALAR(...)                                                                             \
    .scalar = &(const pl_scalar_rule){__VA_ARGS__}, .prepare = pl_prepare_elementwise,             \
    .device = &pl_elementwise_on_device, .contents = pl_contents_elementwise,                      \
    .any_layout = PL_ALL_INPUTS, .overwrites = PL_ALL_INPUTS
#define PL_ELEMENTWISE(...) PL_SCALAR(__VA_ARGS__), .flags = PL_OP_ELEMENTWISE
/* For inputs that broadcast together. */
#define PL_BROADCASTING(...)                                                                       \
    PL_ELEMENTWISE(__VA_ARGS__), .infer = pl_infer_elementwise, .run = pl_run_elementwise
#define PL_OLD_BROADCAST .upgrade_before = 7, .upgrade = pl_upgrade_broadcast
/* For one input: any function, one that has a `slope`, and one that is constant between jumps. */
#define PL_UNARY(...)                                                                              \
    PL_ELEMENTWISE(__VA_ARGS__), .infer = pl_infer_same_shape, .run = pl_run_elementwise
#define PL_SMOOTH(...) PL_UNARY(__VA_ARGS__), .vjp = pl_vjp_unary
#define PL_STEPWISE(kind)                                                                          \
    PL_SCALAR(kind), .flags = PL_OP_ELEMENTWISE | PL_OP_ZERO_GRADIENT,                             \
                     .infer = pl_infer_same_shape, .run = pl_run_elementwise

#endif
