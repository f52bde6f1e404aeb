#include "kernels/program.h"

/* Writing */

static int last_operand(const pl_program_step *step) {
    return step->operands[pl_functions[step->function.kind].inputs - 1];
}

int pl_program_input(pl_program *program, plait_dtype dtype) {
    if (program->input_count == PL_PROGRAM_INPUTS) return PL_NO_VALUE;
    program->types[program->input_count] = dtype;
    return program->input_count++;
}

int pl_program_add(pl_program *program, pl_scalar_function function, const int *operands,
                   plait_dtype dtype) {
    if (program->step_count == PL_PROGRAM_STEPS) return PL_NO_VALUE;
    pl_program_step *step = &program->steps[program->step_count];
    step->function = function;
    for (int k = 0; k < pl_functions[function.kind].inputs; k++) {
        if (operands[k] == PL_NO_VALUE) return PL_NO_VALUE;
        step->operands[k] = operands[k];
    }
    int value = program->input_count + program->step_count++;
    program->types[value] = dtype;
    return value;
}

int pl_program_cast(pl_program *program, int value, plait_dtype dtype) {
    if (value == PL_NO_VALUE || program->types[value] == dtype) return value;
    for (int i = 0; i < program->step_count; i++) {
        const pl_program_step *step = &program->steps[i];
        if (step->function.kind == PL_FN_COPY && step->operands[0] == value &&
            program->types[program->input_count + i] == dtype)
            return program->input_count + i;
    }
    return pl_program_add(program, (pl_scalar_function){PL_FN_COPY}, &value, dtype);
}

int pl_program_apply(pl_program *program, pl_scalar_function function, const int *operands,
                     plait_dtype dtype) {
    plait_dtype works_in = pl_function_works_in(function.kind, dtype);
    int converted[3] = {0};
    for (int k = 0; k < pl_functions[function.kind].inputs; k++) {
        bool is_condition = function.kind == PL_FN_WHERE && k == 0;
        converted[k] = pl_program_cast(program, operands[k], is_condition ? PLAIT_BOOL : works_in);
    }
    return pl_program_add(program, function, converted,
                          pl_function_result(function.kind, works_in));
}

/* Scheduling */

enum { REGISTER_FILE_BYTES = 64 << 10, FEW_REGISTERS = 2 };

/* Gives each result that is not an output the first register whose value is no longer needed. */
static void assign_registers(pl_program_schedule *s) {
    const pl_program *program = s->program;
    int8_t last_use[PL_PROGRAM_VALUES] = {0}, free_from[PL_PROGRAM_STEPS] = {0};
    for (int i = 0; i < program->step_count; i++)
        for (int k = 0; k < pl_functions[program->steps[i].function.kind].inputs; k++)
            last_use[program->steps[i].operands[k]] = (int8_t)i;
    for (int i = 0; i < program->step_count; i++) {
        if (s->outputs[i] != PL_NO_VALUE) continue;
        int8_t chosen = 0;
        while (free_from[chosen] > i)
            chosen++;
        s->registers[i] = chosen;
        free_from[chosen] = (int8_t)(last_use[program->input_count + i] + 1);
        s->register_count = (int)pl_max(s->register_count, chosen + 1);
    }
}

/* Long blocks spread the cost of starting each step, and short ones keep many registers cached. */
static int64_t register_bytes(int count) {
    if (count <= FEW_REGISTERS) return PL_BLOCK_BYTES;
    return count * PL_BLOCK_BYTES / 2 <= REGISTER_FILE_BYTES
               ? PL_BLOCK_BYTES / 2
               : REGISTER_FILE_BYTES / PL_PROGRAM_STEPS;
}

void pl_schedule_program(const pl_program *program, pl_program_schedule *out_schedule) {
    pl_program_schedule *s = out_schedule;
    s->program = program;
    s->register_count = 0;
    s->cost = 0;
    for (int i = 0; i < program->step_count; i++) {
        const pl_program_step *step = &program->steps[i];
        s->outputs[i] = PL_NO_VALUE;
        s->cost += pl_function_cost(step->function.kind, program->types[last_operand(step)]);
    }
    for (int i = 0; i < program->output_count; i++)
        s->outputs[program->outputs[i] - program->input_count] = (int8_t)i;
    if (program->step_count > program->output_count) assign_registers(s);
    s->register_bytes = register_bytes(s->register_count);
    unsigned widest = sizeof(float);
    for (int value = 0; value < program->input_count + program->step_count; value++)
        if (program->types[value] != PLAIT_FLOAT32)
            widest = (unsigned)pl_max(widest, (int64_t)pl_dtype_size(program->types[value]));
    s->block_length = (unsigned)s->register_bytes / widest;
}

/* Interpreting */

typedef struct interpreter {
    const pl_kernels *kernels;
    const pl_program_schedule *schedule;
    const pl_tensor *const *outputs;
} interpreter;

static void run_step(const pl_kernels *kernels, const pl_program *program, int index,
                     const pl_span *span) {
    const pl_program_step *step = &program->steps[index];
    plait_dtype from = program->types[last_operand(step)];
    plait_dtype to = program->types[program->input_count + index];
    if (step->function.kind == PL_FN_COPY)
        pl_convert_span(kernels, to, from, span);
    else if (step->function.kind == PL_FN_ENCODE)
        pl_encode_span(&step->function, to, span);
    else
        pl_apply(kernels, &step->function, from, span);
}

static void run_steps(const interpreter *self, const pl_element_block *block, char *registers) {
    const pl_program_schedule *s = self->schedule;
    const pl_program *program = s->program;
    const void *values[PL_PROGRAM_VALUES];
    bool is_uniform[PL_PROGRAM_VALUES];
    for (int k = 0; k < program->input_count; k++) {
        values[k] = block->in[k];
        is_uniform[k] = block->uniform >> k & 1;
    }
    for (int i = 0, value = program->input_count; i < program->step_count; i++, value++) {
        const pl_program_step *step = &program->steps[i];
        int inputs = pl_functions[step->function.kind].inputs;
        bool is_output = s->outputs[i] != PL_NO_VALUE;
        pl_span span = {.out = is_output ? pl_block_in(block, self->outputs[s->outputs[i]])
                                         : registers + s->registers[i] * s->register_bytes};
        for (int k = 0; k < inputs; k++) {
            span.in[k] = values[step->operands[k]];
            span.uniform |= (unsigned)is_uniform[step->operands[k]] << k;
        }
        /* What depends only on uniform values, such as a converted scalar, is computed once. */
        is_uniform[value] = !is_output && span.uniform == (1u << inputs) - 1;
        span.count = is_uniform[value] ? 1 : block->count;
        run_step(self->kernels, program, i, &span);
        values[value] = span.out;
    }
}

static void run_with_registers(const void *user, const pl_element_block *block) {
    _Alignas(PL_BUFFER_ALIGNMENT) char registers[REGISTER_FILE_BYTES];
    run_steps(user, block, registers);
}

/* A large stack frame has a cost of its own where the compiler probes each page of it. */
static void run_with_few_registers(const void *user, const pl_element_block *block) {
    _Alignas(PL_BUFFER_ALIGNMENT) char registers[FEW_REGISTERS * PL_BLOCK_BYTES];
    run_steps(user, block, registers);
}

void pl_run_program(const pl_kernels *kernels, pl_threads *threads,
                    const pl_program_schedule *schedule, const pl_tensor *const *inputs,
                    const pl_tensor *const *outputs) {
    bool few = schedule->register_count <= FEW_REGISTERS;
    pl_for_blocks(kernels, threads,
                  &(pl_block_job){
                      .shape = outputs[0],
                      .input_count = schedule->program->input_count,
                      .inputs = inputs,
                      .length = schedule->block_length,
                      .bounded = schedule->register_count > 0,
                      .cost = schedule->cost,
                      .visit = few ? run_with_few_registers : run_with_registers,
                      .user = &(interpreter){kernels, schedule, outputs},
                  });
}
