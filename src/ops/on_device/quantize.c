/* QuantizeLinear and DequantizeLinear as elementwise programs, for integers of 8 and 16 bits, and
 * the int32 of a bias, with a float32 scale for the whole or for each position of an axis. */
#include "ops/math/elementwise.h"
#include "ops/on_device/forms.h"
#include "ops/tensor/move.h"

#include <math.h>

enum { X, SCALE, ZERO, INPUTS };

static bool is_simple(const pl_node *node, const pl_device *device) {
    return pl_input(node, SCALE)->type.dtype == PLAIT_FLOAT32 &&
           !pl_attr_int(node, "block_size", 0) &&
           pl_attr_int(node, "precision", PLAIT_FLOAT32) == PLAIT_FLOAT32;
}

static pl_tensor parameter_of(const pl_run *c, int input) {
    const pl_tensor *given = c->in[input];
    if (!given) return (pl_tensor){PLAIT_FLOAT32, 0, (void *)pl_zero_element};
    int64_t count = pl_tensor_count(given);
    if (count == 1) return pl_dense_view(given, 0, NULL);
    pl_tensor view = pl_dense_view(given, 1, &count);
    for (int rank = c->in[X]->rank, axis = pl_axis(pl_attr_int(c->node, "axis", 1), rank);
         axis < rank - 1; axis++)
        view = pl_tensor_unsqueeze(view, 1);
    return view;
}

static int apply(pl_program *program, pl_function_kind kind, int x, int y) {
    return pl_program_apply(program, (pl_scalar_function){kind}, (int[]){x, y}, PLAIT_FLOAT32);
}

static plait_status run_formula(pl_run *c,
                                int (*formula)(pl_program *program, plait_dtype result)) {
    pl_tensor scale = parameter_of(c, SCALE), zero = parameter_of(c, ZERO);
    const pl_tensor *inputs[INPUTS] = {c->in[X], &scale, &zero}, *y = c->out[0];
    pl_program program;
    pl_program_begin(&program);
    for (int i = 0; i < INPUTS; i++)
        pl_program_input(&program, inputs[i]->dtype);
    pl_map_once(c, &program, pl_program_cast(&program, formula(&program, y->dtype), y->dtype),
                inputs, y);
    return pl_status(c->env);
}

static int quantize(pl_program *program, plait_dtype result) {
    float span = ldexpf(1, pl_dtype_bits(result)),
          low = pl_dtype_in(result, PL_SIGNED) ? -span / 2 : 0;
    int rounded = apply(program, PL_FN_ROUND, apply(program, PL_FN_DIV, X, SCALE), PL_NO_VALUE);
    int shifted = apply(program, PL_FN_ADD, rounded, ZERO);
    return pl_program_apply(program, (pl_scalar_function){PL_FN_CLAMP, low, low + span - 1},
                            &shifted, PLAIT_FLOAT32);
}

static int dequantize(pl_program *program, plait_dtype result) {
    return apply(program, PL_FN_MUL, apply(program, PL_FN_SUB, X, ZERO), SCALE);
}

static plait_status run_quantize(pl_run *c) {
    return run_formula(c, quantize);
}

static plait_status run_dequantize(pl_run *c) {
    return run_formula(c, dequantize);
}

const pl_device_form pl_quantize_on_device = {
    .types = PL_F32 | PL_HALVES, .suits = is_simple, .run = run_quantize};
const pl_device_form pl_dequantize_on_device = {
    .types = PL_INTEGERS, .suits = is_simple, .run = run_dequantize};
