#include "device/map.h"
#include "device/product.h"
#include "ops/fused/epilogue.h"
#include "ops/fused/linear.h"
#include "ops/linalg/product.h"
#include "ops/math/elementwise.h"
#include "ops/on_device/forms.h"

pl_device_epilogue pl_device_epilogue_of(const pl_run *c, int first) {
    pl_device_epilogue epilogue = {pl_epilogue_from_attrs(c->node)};
    for (int stage = 0; stage < PL_EPILOGUE_STAGES; stage++)
        epilogue.terms[stage] = c->in[first + stage];
    return epilogue;
}

/* As pl_multiply(). */
static plait_status multiply(pl_run *c, pl_tensor a, pl_tensor b,
                             const pl_device_epilogue *epilogue) {
    pl_stack_operands(&a, &b, c->out[0]);
    pl_tensor shape = a;
    shape.dims[a.rank - 1] = b.dims[b.rank - 1];
    pl_tensor result = pl_dense_view(c->out[0], shape.rank, shape.dims);
    pl_device_multiply(c->queue, &a, &b, epilogue, &result);
    return pl_status(c->env);
}

/* MatMul and Gemm */

static plait_status run_matmul(pl_run *c) {
    return multiply(c, *c->in[0], *c->in[1], NULL);
}

static pl_tensor gemm_operand(const pl_run *c, int input) {
    bool is_transposed = pl_attr_int(c->node, input == 0 ? "transA" : "transB", 0) != 0;
    return is_transposed ? pl_transposed(c->in[input]) : *c->in[input];
}

/* Lowering makes a Linear of any Gemm that matters, so its terms take a step of their own. */
static plait_status run_gemm(pl_run *c) {
    float alpha = pl_attr_float(c->node, "alpha", 1), beta = pl_attr_float(c->node, "beta", 1);
    const pl_tensor *y = c->out[0];
    pl_device_epilogue scaling = {.settings.activation = {PL_FN_AFFINE, alpha, -0.0f}};
    PL_TRY(multiply(c, gemm_operand(c, 0), gemm_operand(c, 1), alpha != 1 ? &scaling : NULL));
    if (!c->in[2] || beta == 0) return PLAIT_OK;
    pl_program program;
    pl_program_begin(&program);
    int sum[] = {pl_program_input(&program, y->dtype), pl_program_input(&program, c->in[2]->dtype)};
    sum[1] = pl_program_apply(&program, (pl_scalar_function){PL_FN_AFFINE, beta, -0.0f}, &sum[1],
                              y->dtype);
    pl_map_once(c, &program,
                pl_program_apply(&program, (pl_scalar_function){PL_FN_ADD}, sum, y->dtype),
                (const pl_tensor *[]){y, c->in[2]}, y);
    return pl_status(c->env);
}

const pl_device_form pl_matmul_on_device = {.types = PL_F32, .run = run_matmul};
const pl_device_form pl_gemm_on_device = {.types = PL_F32, .run = run_gemm};

/* Linear and JoinedLinear */

static pl_tensor as_multiplied(const pl_node *node, const pl_tensor *weights) {
    return pl_linear_is_transposed(node) ? pl_transposed(weights) : *weights;
}

static plait_status run_linear(pl_run *c) {
    pl_device_epilogue epilogue = pl_device_epilogue_of(c, PL_LINEAR_EPILOGUE);
    pl_tensor weights =
        c->state ? *(const pl_tensor *)c->state : as_multiplied(c->node, c->in[PL_LINEAR_WEIGHTS]);
    return multiply(c, *c->in[PL_LINEAR_X], weights, &epilogue);
}

static const pl_tensor *joined_part(const pl_node *node, int index) {
    return index < PL_MOST_JOINED ? pl_constant(pl_input(node, pl_linear_weights_input(index)))
                                  : NULL;
}

static bool has_one_type(const pl_node *node, const pl_device *device) {
    for (int i = 1; joined_part(node, i); i++)
        if (joined_part(node, i)->dtype != joined_part(node, 0)->dtype) return false;
    return true;
}

/* The state is the matrices side by side. */
static plait_status prepare_joined(pl_prepare *c) {
    pl_tensor parts[PL_MOST_JOINED];
    int count = 0;
    for (; joined_part(c->node, count); count++) {
        parts[count] = as_multiplied(c->node, joined_part(c->node, count));
        c->consumed |= PL_INPUT(pl_linear_weights_input(count));
    }
    c->state = pl_prepare_joined(c, parts, count);
    return pl_status(c->env);
}

const pl_device_form pl_linear_on_device = {.types = PL_F32, .run = run_linear};
const pl_device_form pl_joined_linear_on_device = {
    .types = PL_F32, .suits = has_one_type, .prepare = prepare_joined, .run = run_linear};

/* AxisProduct, whose zeros cost a device less than finding them would */

static plait_status run_axis_product(pl_run *c) {
    const pl_tensor *matrix = c->in[1], *y = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), y->rank);
    int64_t outer = pl_product(y->dims, 0, axis), inner = pl_product(y->dims, axis + 1, y->rank);
    int64_t to = matrix->dims[0], from = matrix->dims[1];
    if (inner == 1) {
        pl_tensor rows = pl_dense_view(c->in[0], 2, (int64_t[]){outer, from});
        return multiply(c, rows, pl_transposed(matrix), NULL);
    }
    pl_tensor left = pl_tensor_broadcast(matrix, 3, (int64_t[]){outer, to, from});
    pl_tensor right = pl_dense_view(c->in[0], 3, (int64_t[]){outer, from, inner});
    pl_tensor result = pl_dense_view(y, 3, (int64_t[]){outer, to, inner});
    pl_device_multiply(c->queue, &left, &right, NULL, &result);
    return pl_status(c->env);
}

const pl_device_form pl_axis_product_on_device = {.types = PL_F32, .run = run_axis_product};
