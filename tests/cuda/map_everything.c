/* Gives the mock elementwise programs that between them have every function on every type, and
 * every cast, so that it can collect their sources. */
#include "device/map.h"

#include <stdlib.h>

/* Each step takes the last one's result, so none can be left out. */
typedef struct chain {
    pl_queue *queue;
    plait_dtype dtype;
    pl_program program;
    int last;
} chain;

static void begin(chain *c) {
    pl_program_begin(&c->program);
    c->last = pl_program_input(&c->program, c->dtype);
    pl_program_input(&c->program, c->dtype);
    pl_program_input(&c->program, PLAIT_BOOL);
}

static void end(chain *c) {
    pl_instruction room[PL_PROGRAM_STEPS];
    c->program.outputs[c->program.output_count++] = c->last;
    pl_compiled_program code = pl_compile_program(&c->program, room);
    pl_tensor x = pl_queue_scratch(c->queue, c->dtype, 0, NULL);
    pl_tensor condition = pl_queue_scratch(c->queue, PLAIT_BOOL, 0, NULL);
    pl_device_map(c->queue, &code, (const pl_tensor *[]){&x, &x, &condition},
                  (const pl_tensor *[]){&x});
}

static void extend(chain *c, int value) {
    enum { LONGEST_LINK = 5 };
    c->last = pl_program_cast(&c->program, value, c->dtype);
    if (c->program.step_count + LONGEST_LINK <= PL_PROGRAM_STEPS) return;
    end(c);
    begin(c);
}

static bool takes(pl_function_kind kind, plait_dtype dtype) {
    switch (pl_functions[kind].domain) {
    case PL_ON_FLOATS:
    case PL_ON_FLOAT_TEST: return dtype == PLAIT_FLOAT32 || dtype == PLAIT_FLOAT64;
    case PL_ON_NUMBERS:
    case PL_ON_WORDS: return dtype != PLAIT_BOOL;
    case PL_ON_INTEGERS: return pl_dtype_is_integer(dtype);
    case PL_ON_BITS: return !pl_dtype_is_float(dtype);
    default: return kind != PL_FN_COPY;
    }
}

static void map_type(pl_queue *queue, plait_dtype dtype, pl_dtypes all) {
    enum { OTHER_INPUT = 1, CONDITION };
    chain c = {queue, dtype};
    begin(&c);
    for (pl_function_kind kind = 0; kind < PL_FUNCTION_COUNT; kind++) {
        const int operands[] = {CONDITION, c.last, OTHER_INPUT, OTHER_INPUT};
        pl_scalar_function function = {kind, 0.5f, 2};
        if (takes(kind, dtype))
            extend(&c,
                   pl_program_apply(&c.program, function, operands + (kind != PL_FN_WHERE), dtype));
    }
    for (plait_dtype other = 0; other < 32; other++)
        if (pl_dtype_in(other, all)) extend(&c, pl_program_cast(&c.program, c.last, other));
    if (c.program.step_count > 0) end(&c);
}

int main(void) {
    pl_env env;
    pl_env_init(&env, NULL);
    pl_device *device;
    pl_queue *queue = NULL;
    if (!pl_device_open(&env, "cuda", &device) &&
        !pl_queue_create(&env, device, NULL, PLAIT_PRECISION_FLOAT32, &queue)) {
        pl_dtypes all = pl_device_number_types(device);
        pl_queue_begin(queue, &env);
        for (plait_dtype dtype = 0; dtype < 32; dtype++)
            if (pl_dtype_in(dtype, all)) map_type(queue, dtype, all);
        pl_queue_end(queue);
    }
    pl_queue_destroy(queue);
    if (pl_failed(&env)) fprintf(stderr, "%s\n", env.error.message);
    return pl_failed(&env) ? EXIT_FAILURE : EXIT_SUCCESS;
}
