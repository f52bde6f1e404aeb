#include "ops/math/elementwise.h"

#include "device/map.h"

static float read_parameter(const pl_node *node, pl_parameter parameter) {
    return parameter.name ? pl_attr_float(node, parameter.name, parameter.fallback)
                          : parameter.fallback;
}

pl_scalar_function pl_function_of(const pl_node *node) {
    const pl_scalar_rule *rule = node->op->scalar;
    pl_scalar_function function = {rule->kind, read_parameter(node, rule->alpha),
                                   read_parameter(node, rule->beta)};
    if (rule->refine) rule->refine(node, &function);
    return function;
}

int pl_translate_function(const pl_translation *t) {
    pl_scalar_function function = pl_function_of(t->node);
    int inputs = pl_functions[function.kind].inputs;
    if (function.kind == PL_FN_COPY || t->count < inputs)
        return pl_program_add(t->program, (pl_scalar_function){PL_FN_COPY}, t->operands, t->result);
    /* The last input has the type that matters, even for Where. */
    plait_dtype dtype = t->program->types[t->operands[t->count - 1]];
    int value = pl_program_apply(t->program, function, t->operands, dtype);
    for (int k = inputs; k < t->count; k++)
        value = pl_program_apply(t->program, function, (int[]){value, t->operands[k]}, dtype);
    return value;
}

int pl_translate(const pl_translation *t) {
    const pl_scalar_rule *rule = t->node->op->scalar;
    int value = rule->translate ? rule->translate(t) : pl_translate_function(t);
    return pl_program_cast(t->program, value, t->result);
}

plait_status pl_prepare_program(pl_prepare *c, const pl_program *program) {
    pl_compiled_program *code = pl_arena_alloc(c->env, c->arena, 1, sizeof *code);
    pl_instruction *instructions =
        pl_arena_alloc(c->env, c->arena, (size_t)program->step_count, sizeof *instructions);
    if (!code || !instructions) return pl_status(c->env);
    *code = pl_compile_program(program, instructions);
    c->state = code;
    return PLAIT_OK;
}

static bool has_known_type(const pl_edge *edge) {
    return edge && edge->type.kind == PL_TYPE_TENSOR && edge->type.dtype != PLAIT_UNDEFINED;
}

/* False unless enough is known of the inputs. */
static bool translate_alone(const pl_node *node, pl_program *program) {
    if (!has_known_type(pl_output(node, 0)) || node->input_count > PL_PROGRAM_INPUTS) return false;
    pl_program_begin(program);
    const pl_tensor *known[PL_PROGRAM_INPUTS];
    pl_translation t = {program, node, node->outputs[0]->type.dtype, .known = known};
    for (int k = 0; k < node->input_count; k++) {
        const pl_edge *input = pl_input(node, k);
        if (!input) continue;
        if (!has_known_type(input)) return false;
        known[t.count] = pl_constant(input);
        t.operands[t.count++] = pl_program_input(program, input->type.dtype);
    }
    program->outputs[program->output_count++] = pl_translate(&t);
    return program->outputs[0] != PL_NO_VALUE;
}

plait_status pl_prepare_elementwise(pl_prepare *c) {
    pl_program program;
    return translate_alone(c->node, &program) ? pl_prepare_program(c, &program) : PLAIT_OK;
}

static bool suits_device(const pl_node *node, const pl_device *device) {
    pl_program program;
    return translate_alone(node, &program) && pl_device_can_map(device, &program);
}

const pl_device_form pl_elementwise_on_device = {
    .suits = suits_device, .prepare = pl_prepare_elementwise, .run = pl_run_elementwise};

void pl_run_map(const pl_run *c, const pl_compiled_program *code, const pl_tensor *const *inputs,
                const pl_tensor *const *outputs) {
    if (c->queue)
        pl_device_map(c->queue, code, inputs, outputs);
    else
        pl_run_program(c->kernels, c->threads, code, inputs, outputs);
}

void pl_map_once(const pl_run *c, pl_program *program, int result, const pl_tensor *const *inputs,
                 const pl_tensor *out) {
    program->outputs[program->output_count++] = result;
    pl_instruction instructions[PL_PROGRAM_STEPS];
    pl_compiled_program code = pl_compile_program(program, instructions);
    pl_run_map(c, &code, inputs, &out);
}

void pl_run_elementwise_on(const pl_run *c, const pl_tensor *const *inputs, int count) {
    pl_program program;
    pl_program_begin(&program);
    const pl_tensor *given[PL_PROGRAM_INPUTS];
    pl_translation t = {&program, c->node, c->out[0]->dtype, .known = given};
    for (int k = 0; k < count; k++) {
        if (!inputs[k]) continue;
        given[t.count] = inputs[k];
        t.operands[t.count++] = pl_program_input(&program, inputs[k]->dtype);
    }
    pl_map_once(c, &program, pl_translate(&t), given, c->out[0]);
}

plait_status pl_run_elementwise(pl_run *c) {
    const pl_compiled_program *code = c->state;
    /* A node that is folded while it is being typed may have been prepared with its old type. */
    if (!code || code->steps[code->step_count - 1].to != c->out[0]->dtype) {
        pl_run_elementwise_on(c, c->in, c->in_count);
        return PLAIT_OK;
    }
    const pl_tensor *given[PL_PROGRAM_INPUTS];
    for (int k = 0, count = 0; k < c->in_count; k++)
        if (c->in[k]) given[count++] = c->in[k];
    pl_run_map(c, code, given, (const pl_tensor *const *)c->out);
    return PLAIT_OK;
}

void pl_map_pair(const pl_run *c, pl_function_kind kind, const pl_tensor *out, const pl_tensor *x,
                 const pl_tensor *y) {
    pl_program program;
    pl_program_begin(&program);
    int operands[2] = {pl_program_input(&program, x->dtype)};
    if (y) operands[1] = pl_program_input(&program, y->dtype);
    pl_scalar_function function = {kind};
    int value = kind == PL_FN_COPY ? pl_program_add(&program, function, operands, out->dtype)
                                   : pl_program_apply(&program, function, operands, x->dtype);
    pl_map_once(c, &program, pl_program_cast(&program, value, out->dtype),
                (const pl_tensor *[]){x, y}, out);
}

void pl_vjp_unary(pl_vjp *c) {
    const pl_scalar_rule *rule = c->node->op->scalar;
    pl_point at = {c->in[0], c->out[0], pl_function_of(c->node), c->node};
    pl_edge *slope = rule->slope(c->b, at);
    c->in_grad[0] = (rule->singular ? pl_guarded_mul : pl_mul)(c->b, c->out_grad[0], slope);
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
