/* What a user's operator sees: plait_node is a pl_node, and plait_shapes a pl_infer. */
#include "plait/operator.h"

#include "ops/core/infer.h"

int64_t plait_node_int(const plait_node *node, const char *name, int64_t fallback) {
    return pl_attr_int((const pl_node *)node, name, fallback);
}

float plait_node_float(const plait_node *node, const char *name, float fallback) {
    return pl_attr_float((const pl_node *)node, name, fallback);
}

const char *plait_node_string(const plait_node *node, const char *name, const char *fallback) {
    return pl_attr_string((const pl_node *)node, name, fallback);
}

const int64_t *plait_node_ints(const plait_node *node, const char *name, size_t *out_count) {
    pl_ints list = pl_attr_ints((const pl_node *)node, name);
    *out_count = (size_t)list.count;
    return list.items;
}

const float *plait_node_floats(const plait_node *node, const char *name, size_t *out_count) {
    pl_floats list = pl_attr_floats((const pl_node *)node, name);
    *out_count = (size_t)list.count;
    return list.items;
}

static pl_dim dim_of(plait_size size) {
    return (pl_dim){size.number, size.formula};
}

static plait_size size_of(pl_dim dim) {
    return (plait_size){dim.n, dim.expr};
}

static const pl_type *input_type(plait_shapes *shapes, int input) {
    pl_infer *c = (pl_infer *)shapes;
    bool exists = input >= 0 && input < c->in_count;
    pl_infer_check(c, exists, "its shape rule asks for input %d, which it lacks", input);
    return c->in[exists ? input : 0];
}

plait_dtype plait_shapes_dtype(plait_shapes *shapes, int input) {
    return input_type(shapes, input)->dtype;
}

int plait_shapes_rank(plait_shapes *shapes, int input) {
    return input_type(shapes, input)->rank;
}

plait_size plait_shapes_size(plait_shapes *shapes, int input, int axis) {
    pl_infer *c = (pl_infer *)shapes;
    const pl_type *type = input_type(shapes, input);
    axis = pl_infer_axis(c, axis, type->rank);
    return pl_failed(c->env) ? (plait_size){1} : size_of(type->dims[axis]);
}

plait_size plait_shapes_compute(plait_shapes *shapes, plait_size a, plait_arithmetic operation,
                                plait_size b) {
    static pl_dim (*const functions[])(pl_algebra *, pl_dim, pl_dim) = {
        [PLAIT_SIZE_ADD] = pl_dim_add,      [PLAIT_SIZE_SUBTRACT] = pl_dim_sub,
        [PLAIT_SIZE_MULTIPLY] = pl_dim_mul, [PLAIT_SIZE_FLOOR_DIVIDE] = pl_dim_floor_div,
        [PLAIT_SIZE_MODULO] = pl_dim_mod,   [PLAIT_SIZE_MIN] = pl_dim_min,
        [PLAIT_SIZE_MAX] = pl_dim_max,
    };
    pl_infer *c = (pl_infer *)shapes;
    if (!pl_infer_check(c, (unsigned)operation < PL_COUNT(functions),
                        "its shape rule uses an unknown operation"))
        return (plait_size){1};
    return size_of(functions[operation](c->algebra, dim_of(a), dim_of(b)));
}

void plait_shapes_require_equal(plait_shapes *shapes, plait_size a, plait_size b,
                                const char *what) {
    pl_infer_equal((pl_infer *)shapes, dim_of(a), dim_of(b), what);
}

void plait_shapes_fail(plait_shapes *shapes, const char *message) {
    pl_infer_fail((pl_infer *)shapes, "%s", message);
}

void plait_shapes_output(plait_shapes *shapes, int output, plait_dtype dtype, int rank,
                         const plait_size *sizes) {
    pl_infer *c = (pl_infer *)shapes;
    bool valid = output >= 0 && output < c->out_count && pl_dtype_is_valid(dtype) && rank >= 0;
    if (!pl_infer_check(c, valid, "its shape rule gives a bad output number, type or rank")) return;
    c->out[output].dtype = dtype;
    c->out[output].rank = 0;
    for (int axis = 0; axis < rank; axis++)
        pl_infer_append(c, output, dim_of(sizes[axis]));
}
