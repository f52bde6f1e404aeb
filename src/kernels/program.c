#include "kernels/program.h"

/* Writing */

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

/* Compiling */

enum { REGISTER_FILE_BYTES = 64 << 10, FEW_REGISTERS = 2 };

/* Gives each result that is not an output the first register whose value is no longer needed.
 * Returns the number of registers. */
static int assign_registers(const pl_program *program, pl_instruction *steps) {
    uint8_t last_use[PL_PROGRAM_VALUES] = {0}, free_from[PL_PROGRAM_STEPS] = {0};
    for (int i = 0; i < program->step_count; i++)
        for (int k = 0; k < steps[i].operand_count; k++)
            last_use[steps[i].operands[k]] = (uint8_t)i;
    int count = 0;
    for (int i = 0; i < program->step_count; i++) {
        if (steps[i].is_output) continue;
        while (free_from[steps[i].place] > i)
            steps[i].place++;
        free_from[steps[i].place] = (uint8_t)(last_use[program->input_count + i] + 1);
        count = (int)pl_max(count, steps[i].place + 1);
    }
    return count;
}

/* Long blocks spread the cost of starting each step, and short ones keep many registers cached. */
static int register_bytes(int count) {
    if (count <= FEW_REGISTERS) return PL_BLOCK_BYTES;
    return count * PL_BLOCK_BYTES / 2 <= REGISTER_FILE_BYTES
               ? PL_BLOCK_BYTES / 2
               : REGISTER_FILE_BYTES / PL_PROGRAM_STEPS;
}

static int widest_element(const pl_program *program) {
    int64_t widest = sizeof(float);
    for (int value = 0; value < program->input_count + program->step_count; value++)
        widest = pl_max(widest, (int64_t)pl_dtype_size(program->types[value]));
    return (int)widest;
}

pl_compiled_program pl_compile_program(const pl_program *program, pl_instruction *room) {
    pl_compiled_program code = {program->input_count, program->step_count, .steps = room};
    for (int i = 0; i < program->step_count; i++) {
        const pl_program_step *step = &program->steps[i];
        int count = pl_functions[step->function.kind].inputs;
        plait_dtype from = program->types[step->operands[count - 1]];
        plait_dtype to = program->types[program->input_count + i];
        room[i] =
            (pl_instruction){step->function, from, to, (uint8_t)pl_dtype_size(to), (uint8_t)count};
        for (int k = 0; k < count; k++)
            room[i].operands[k] = (uint8_t)step->operands[k];
        code.cost += pl_function_cost(step->function.kind, from);
    }
    for (int i = 0; i < program->output_count; i++) {
        pl_instruction *step = &room[program->outputs[i] - program->input_count];
        step->is_output = true;
        step->place = (uint8_t)i;
    }
    if (program->step_count > program->output_count)
        code.register_count = assign_registers(program, room);
    code.register_bytes = register_bytes(code.register_count);
    code.block_length = code.register_bytes / widest_element(program);
    return code;
}

/* Interpreting */

typedef struct interpreter {
    const pl_kernels *kernels;
    const pl_compiled_program *code;
    const pl_tensor *const *outputs;
} interpreter;

static inline void run_step(const pl_kernels *kernels, const pl_instruction *step,
                            const pl_span *span) {
    if (step->function.kind == PL_FN_COPY)
        pl_convert_span(kernels, step->to, step->from, span);
    else if (step->function.kind == PL_FN_ENCODE)
        pl_encode_span(&step->function, step->to, span);
    else if (step->from == PLAIT_FLOAT32)
        kernels->elementwise->floats(&step->function, span);
    else
        pl_apply(kernels, &step->function, step->from, span);
}

static void run_steps(const interpreter *self, const pl_element_block *block, char *registers) {
    const pl_compiled_program *code = self->code;
    struct {
        const void *data;
        unsigned is_uniform;
    } values[PL_PROGRAM_VALUES], *next = values;
    for (int k = 0; k < code->input_count; k++, next++) {
        next->data = block->in[k];
        next->is_uniform = block->uniform >> k & 1;
    }
    for (const pl_instruction *step = code->steps, *end = step + code->step_count; step < end;
         step++, next++) {
        pl_span span = {step->is_output ? (char *)self->outputs[step->place]->data +
                                              block->begin * step->result_size
                                        : registers + (ptrdiff_t)step->place * code->register_bytes,
                        .count = block->count};
        for (int k = 0; k < step->operand_count; k++) {
            span.in[k] = values[step->operands[k]].data;
            span.uniform |= values[step->operands[k]].is_uniform << k;
        }
        /* What depends only on uniform values, such as a converted scalar, is computed once. */
        next->is_uniform = !step->is_output && span.uniform == (1u << step->operand_count) - 1;
        if (next->is_uniform) span.count = 1;
        next->data = span.out;
        run_step(self->kernels, step, &span);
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

void pl_run_program(const pl_kernels *kernels, pl_threads *threads, const pl_compiled_program *code,
                    const pl_tensor *const *inputs, const pl_tensor *const *outputs) {
    bool few = code->register_count <= FEW_REGISTERS;
    pl_for_blocks(kernels, threads,
                  &(pl_block_job){
                      .shape = outputs[0],
                      .input_count = code->input_count,
                      .inputs = inputs,
                      .length = code->block_length,
                      .bounded = code->register_count > 0,
                      .cost = code->cost,
                      .visit = few ? run_with_few_registers : run_with_registers,
                      .user = &(interpreter){kernels, code, outputs},
                  });
}
