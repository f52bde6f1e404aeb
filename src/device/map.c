#include "device/map.h"

#include "device/layout.h"
#include "device/map_source.h"

#include <string.h>

_Static_assert((int)PL_MAP_INPUTS == PL_PROGRAM_INPUTS, "the parameters have room for any program");
_Static_assert(PL_PROGRAM_INPUTS + PL_PROGRAM_OUTPUTS <= PL_MOST_OPERANDS, "and so has a launch");

static const pl_kernel_source source = {"elementwise", {"map"}, pl_write_map};

bool pl_device_can_map(const pl_device *device, const pl_program *program) {
    for (int value = 0; value < program->input_count + program->step_count; value++)
        if (!pl_dtype_in(program->types[value], pl_device_number_types(device))) return false;
    return true;
}

/* Returns the key's size. */
static size_t make_key(const pl_compiled_program *code, const pl_tensor *const *inputs,
                       pl_map_key *key) {
    size_t size = offsetof(pl_map_key, steps) + (size_t)code->step_count * sizeof(pl_map_step);
    memset(key, 0, size);
    key->input_count = (uint8_t)code->input_count;
    key->step_count = (uint8_t)code->step_count;
    for (int k = 0; k < code->input_count; k++)
        key->input_types[k] = (uint8_t)inputs[k]->dtype;
    for (int i = 0; i < code->step_count; i++) {
        const pl_instruction *step = &code->steps[i];
        key->steps[i] =
            (pl_map_step){step->function.alpha, step->function.beta, (uint8_t)step->function.kind,
                          (uint8_t)step->to, .output = step->is_output ? step->place + 1 : 0};
        memcpy(key->steps[i].operands, step->operands, step->operand_count);
        key->output_count += step->is_output;
    }
    return size;
}

static void launch(pl_queue *queue, const pl_tensor *tensors, const void *user) {
    pl_kernel_module *module = (pl_kernel_module *)user;
    const pl_map_key *key = (const pl_map_key *)module->key;
    pl_map_parameters p = {pl_walk_over(tensors), pl_steps_of(tensors)};
    const pl_tensor *operands[PL_MOST_OPERANDS];
    int count = key->output_count + key->input_count;
    for (int k = 0; k < count; k++)
        operands[k] = &tensors[k];
    for (int k = 0; k < key->input_count; k++)
        p.from[k] = pl_steps_of(&tensors[key->output_count + k]);
    pl_queue_launch(queue, &(pl_kernel_call){module,
                                             0,
                                             {pl_groups_for(p.walk.count, PL_WALK_BATCH)},
                                             &p,
                                             sizeof p,
                                             operands,
                                             count});
}

void pl_device_map(pl_queue *queue, const pl_compiled_program *code, const pl_tensor *const *inputs,
                   const pl_tensor *const *outputs) {
    pl_map_key key;
    const pl_kernel_module *module =
        pl_queue_module(queue, &source, &key, make_key(code, inputs, &key));
    if (!module || pl_tensor_count(outputs[0]) == 0) return;
    pl_tensor tensors[PL_MOST_OPERANDS];
    int count = 0;
    for (; count < key.output_count; count++)
        tensors[count] = *outputs[count];
    for (int k = 0; k < key.input_count; k++) {
        pl_tensor there = pl_queue_operand(queue, inputs[k]);
        tensors[count++] = pl_tensor_broadcast(&there, outputs[0]->rank, outputs[0]->dims);
    }
    pl_for_each_walk(queue, tensors, count, launch, module);
}

void pl_device_cast(pl_queue *queue, const pl_tensor *to, const pl_tensor *from) {
    if (to->dtype == from->dtype) {
        pl_device_copy(queue, to, from);
        return;
    }
    pl_instruction step = {
        .from = from->dtype, .to = to->dtype, .operand_count = 1, .is_output = true};
    pl_device_map(queue, &(pl_compiled_program){1, 1, .steps = &step}, &from, &to);
}
