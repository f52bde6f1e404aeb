#include "ops/fused/elementwise.h"

#include "device/map.h"
#include "ops/fused/activation.h"
#include "ops/math/elementwise.h"

void pl_emit_program(pl_builder *b, const pl_program *program, pl_edge **in, pl_edge **out) {
    pl_scalar_function functions[PL_PROGRAM_STEPS];
    int64_t operands[3 * PL_PROGRAM_STEPS], types[PL_PROGRAM_STEPS], outputs[PL_PROGRAM_OUTPUTS];
    int operand_count = 0;
    for (int i = 0; i < program->step_count; i++) {
        functions[i] = program->steps[i].function;
        types[i] = program->types[program->input_count + i];
        for (int k = 0; k < pl_functions[functions[i].kind].inputs; k++)
            operands[operand_count++] = program->steps[i].operands[k];
    }
    for (int i = 0; i < program->output_count; i++)
        outputs[i] = program->outputs[i];
    pl_arena scratch = {0};
    pl_attr list[2];
    pl_function_list_attrs(b->env, &scratch, functions, program->step_count, list);
    pl_emit_node(b, PL_FUSED_DOMAIN ":Elementwise", (pl_edges){in, program->input_count},
                 PL_ATTRS(list[0], list[1], pl_ints_attr("operands", operands, operand_count),
                          pl_ints_attr("types", types, program->step_count),
                          pl_ints_attr("outputs", outputs, program->output_count)),
                 program->output_count, out);
    pl_arena_free(&scratch);
}

void pl_program_from_attrs(const pl_node *node, pl_program *out_program) {
    pl_program_begin(out_program);
    for (int k = 0; k < node->input_count; k++)
        pl_program_input(out_program, pl_input(node, k)->type.dtype);
    pl_scalar_function functions[PL_PROGRAM_STEPS];
    const int64_t *operand = pl_attr_ints(node, "operands").items;
    const int64_t *types = pl_attr_ints(node, "types").items;
    for (int i = 0, count = pl_function_list_from_attrs(node, functions); i < count; i++) {
        int operands[3] = {0};
        for (int k = 0; k < pl_functions[functions[i].kind].inputs; k++)
            operands[k] = (int)*operand++;
        pl_program_add(out_program, functions[i], operands, (plait_dtype)types[i]);
    }
    pl_ints outputs = pl_attr_ints(node, "outputs");
    for (int i = 0; i < outputs.count; i++)
        out_program->outputs[out_program->output_count++] = (int)outputs.items[i];
}

static void infer_program(pl_infer *c) {
    const int64_t *types = pl_attr_ints(c->node, "types").items;
    const int64_t *outputs = pl_attr_ints(c->node, "outputs").items;
    pl_infer_elementwise(c);
    for (int i = 0; i < c->out_count; i++) {
        if (i > 0) c->out[i] = c->out[0];
        c->out[i].dtype = (plait_dtype)types[outputs[i] - c->in_count];
    }
}

static plait_status prepare_program(pl_prepare *c) {
    pl_program program;
    pl_program_from_attrs(c->node, &program);
    return pl_prepare_program(c, &program);
}

static plait_status run_program(pl_run *c) {
    pl_run_map(c, c->state, c->in, (const pl_tensor *const *)c->out);
    return PLAIT_OK;
}

static bool suits_device(const pl_node *node, const pl_device *device) {
    pl_program program;
    pl_program_from_attrs(node, &program);
    return pl_device_can_map(device, &program);
}

const pl_op pl_fused_elementwise_ops[] = {
    {"Elementwise", PL_FUSED_DOMAIN, .flags = PL_OP_ELEMENTWISE, .infer = infer_program,
     .prepare = prepare_program, .run = run_program, PL_ON_DEVICE(.suits = suits_device),
     .any_layout = PL_ALL_INPUTS, .overwrites = PL_ALL_INPUTS},
    {0},
};
