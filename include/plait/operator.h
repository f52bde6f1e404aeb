/* Operators of your own: a shape rule, a kernel and a gradient.
 *
 * They are then run, checked and differentiated like any other. They take and give tensors, and
 * equal inputs must give equal outputs. Their functions may be called from several threads. */
#ifndef PLAIT_OPERATOR_H
#define PLAIT_OPERATOR_H

#include "plait/builder.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One use of an operator in a model. */
typedef struct plait_node plait_node;

/* An attribute's value, or the fallback if the node has none of that name and kind. */
PLAIT_API int64_t plait_node_int(const plait_node *node, const char *name, int64_t fallback);
PLAIT_API float plait_node_float(const plait_node *node, const char *name, float fallback);
PLAIT_API const char *plait_node_string(const plait_node *node, const char *name,
                                        const char *fallback);

/* A list, which is empty if the node has none of that name and kind. */
PLAIT_API const int64_t *plait_node_ints(const plait_node *node, const char *name,
                                         size_t *out_count);
PLAIT_API const float *plait_node_floats(const plait_node *node, const char *name,
                                         size_t *out_count);

/* One application of a shape rule. The same rule serves checking, when sizes may be formulas, and
 * running. Errors are sticky: after one, the functions give harmless results. */
typedef struct plait_shapes plait_shapes;

/* The number `number` if `formula` is NULL, as in `plait_size three = {3};`. */
typedef struct plait_size {
    int64_t number;
    const void *formula;
} plait_size;

/* An input's element type, rank and sizes. A negative axis counts from the last. */
PLAIT_API plait_dtype plait_shapes_dtype(plait_shapes *shapes, int input);
PLAIT_API int plait_shapes_rank(plait_shapes *shapes, int input);
PLAIT_API plait_size plait_shapes_size(plait_shapes *shapes, int input, int axis);

typedef enum plait_arithmetic {
    PLAIT_SIZE_ADD,
    PLAIT_SIZE_SUBTRACT,
    PLAIT_SIZE_MULTIPLY,
    PLAIT_SIZE_FLOOR_DIVIDE,
    PLAIT_SIZE_MODULO,
    PLAIT_SIZE_MIN,
    PLAIT_SIZE_MAX,
} plait_arithmetic;

PLAIT_API plait_size plait_shapes_compute(plait_shapes *shapes, plait_size a,
                                          plait_arithmetic operation, plait_size b);

/* Demands that two sizes, which a message calls `what`, are equal. Where that depends on the
 * inputs, checking reports it as a condition. */
PLAIT_API void plait_shapes_require_equal(plait_shapes *shapes, plait_size a, plait_size b,
                                          const char *what);

/* Refuses the node. */
PLAIT_API void plait_shapes_fail(plait_shapes *shapes, const char *message);

/* Describes an output. One that the rule leaves alone is like the first input. */
PLAIT_API void plait_shapes_output(plait_shapes *shapes, int output, plait_dtype dtype, int rank,
                                   const plait_size *sizes);

typedef struct plait_operator {
    size_t size; /* sizeof(plait_operator) */
    const char *domain, *name;
    int input_count, output_count; /* Each at least 1. A node must have exactly these. */
    void *user;

    /* Checks all that `run` relies on, element types included, and describes the outputs. May be
     * NULL. */
    void (*infer)(void *user, const plait_node *node, plait_shapes *shapes);

    /* Fills the outputs, which are allocated as `infer` described them. All the tensors are
     * row-major. Returns NULL, or a lasting message that says what is wrong with the data. */
    const char *(*run)(void *user, const plait_node *node, const plait_value *const *inputs,
                       plait_value *const *outputs);

    /* Adds nodes that compute the inputs' gradients "dx0", "dx1" and so on; one that it leaves
     * undefined is zero. It may use the inputs "x0"..., the outputs "y0"..., and their gradients
     * "dy0".... Standard operators have their newest meanings, and subgraphs are not allowed. May
     * be NULL. */
    void (*gradient)(void *user, const plait_node *node, plait_builder *builder);
} plait_operator;

/* Makes a model that has the operator too, in place of any other of its name. The description is
 * copied, but what `user` points at must outlast all that is made from the model. */
PLAIT_API plait_status plait_model_add_operator(const plait_model *model, const plait_operator *op,
                                                plait_model **out_model, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
