/* The program runs on one block at a time, so the values between its steps stay in the first-level
 * cache, and memory is passed over once. */
#include "ops/fused/elementwise.h"

#include "ops/core/infer.h"

#include <string.h>

/* The node never reaches a file, so it holds the program's bytes as they are. */
void pl_emit_program(pl_builder *b, const pl_program *program, pl_edges in, int out_count,
                     pl_edge **out) {
    pl_attr bytes = {"program", PL_ATTR_STRING, .s = {(const char *)program, sizeof *program}};
    pl_emit_node(b, PL_FUSED_DOMAIN ":Elementwise", in, PL_ATTRS(bytes), out_count, out);
}

static void read_program(const pl_node *node, pl_program *out_program) {
    memcpy(out_program, pl_attr_find(node, "program")->s.data, sizeof *out_program);
}

static void infer_program(pl_infer *c) {
    pl_program program;
    read_program(c->node, &program);
    pl_infer_elementwise(c);
    for (int i = 1; i < c->out_count; i++)
        c->out[i] = c->out[0];
    for (const pl_program_step *s = program.steps; s < program.steps + program.step_count; s++)
        if (s->output != PL_NO_OPERAND) c->out[s->output].dtype = s->result;
}

typedef struct compiled {
    pl_program program;
    int registers[PL_PROGRAM_STEPS]; /* Where each result that is not an output is kept. */
    double cost;
} compiled;

/* Gives each result the first register whose value is no longer needed. */
static void assign_registers(compiled *code) {
    const pl_program *program = &code->program;
    int last_use[PL_PROGRAM_VALUES] = {0}, free_from[PL_PROGRAM_STEPS] = {0};
    for (int i = 0; i < program->step_count; i++)
        for (int k = 0; k < 3 && program->steps[i].operands[k] != PL_NO_OPERAND; k++)
            last_use[program->steps[i].operands[k]] = i;
    for (int i = 0; i < program->step_count; i++) {
        if (program->steps[i].output != PL_NO_OPERAND) continue;
        while (free_from[code->registers[i]] > i)
            code->registers[i]++;
        free_from[code->registers[i]] = last_use[PL_BLOCK_INPUTS + i] + 1;
    }
}

static plait_status prepare_program(pl_prepare *c) {
    compiled *code = pl_arena_alloc(c->env, c->arena, 1, sizeof *code);
    if (!code) return pl_status(c->env);
    read_program(c->node, &code->program);
    assign_registers(code);
    for (int i = 0; i < code->program.step_count; i++)
        code->cost += pl_function_cost(code->program.steps[i].function.kind, PLAIT_FLOAT32);
    c->state = code;
    return PLAIT_OK;
}

static void run_block(const void *user, const pl_element_block *block) {
    const pl_run *c = user;
    const compiled *code = c->state;
    _Alignas(PL_BUFFER_ALIGNMENT) float registers[PL_PROGRAM_STEPS][PL_BLOCK_LENGTH];
    const void *values[PL_PROGRAM_VALUES];
    memcpy(values, block->in, sizeof block->in);
    for (int i = 0; i < code->program.step_count; i++) {
        const pl_program_step *step = &code->program.steps[i];
        pl_span span = {.count = block->count};
        span.out = step->output == PL_NO_OPERAND ? registers[code->registers[i]]
                                                 : pl_block_in(block, c->out[step->output]);
        for (int k = 0; k < 3 && step->operands[k] != PL_NO_OPERAND; k++) {
            span.in[k] = values[step->operands[k]];
            span.uniform |= (unsigned)((uint64_t)block->uniform >> step->operands[k] & 1) << k;
        }
        if (step->function.kind == PL_FN_COPY)
            pl_convert_span(c->kernels, step->result, step->works_in, &span);
        else
            pl_apply(c->kernels, &step->function, step->works_in, &span);
        values[PL_BLOCK_INPUTS + i] = span.out;
    }
}

static plait_status run_program(pl_run *c) {
    pl_block_job job = {
        .shape = c->out[0],
        .input_count = c->in_count,
        .inputs = c->in,
        .bounded = true,
        .cost = ((const compiled *)c->state)->cost,
        .visit = run_block,
        .user = c,
    };
    for (int k = 0; k < c->in_count; k++)
        job.types[k] = c->in[k]->dtype;
    pl_for_blocks(c, &job);
    return PLAIT_OK;
}

const pl_op pl_fused_elementwise_ops[] = {
    {"Elementwise", PL_FUSED_DOMAIN, .flags = PL_OP_ELEMENTWISE, .infer = infer_program,
     .prepare = prepare_program, .run = run_program, .any_layout = PL_ALL_INPUTS,
     .overwrites = PL_ALL_INPUTS},
    {0},
};
