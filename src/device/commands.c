#include "device/commands.h"

#include "base/memory.h"

#include <string.h>

/* Its operands follow, and then its parameters. */
typedef struct command {
    pl_kernel_module *module;
    int32_t entry, operand_count;
    uint32_t groups[3], parameter_bytes;
} command;

static size_t size_of(const command *c) {
    return sizeof *c + (size_t)c->operand_count * sizeof(pl_address) +
           (size_t)pl_round_up(c->parameter_bytes, _Alignof(command));
}

/* Listing */

plait_status pl_commands_need(pl_env *env, pl_commands *commands, pl_kernel_module *module) {
    if (atomic_load(&module->handle)) return PLAIT_OK;
    for (size_t i = 0; i < commands->uncompiled_count; i++)
        if (commands->uncompiled[i] == module) return PLAIT_OK;
    PL_TRY(pl_reserve(env, &commands->uncompiled, &commands->uncompiled_capacity,
                      commands->uncompiled_count + 1, sizeof(pl_kernel_module *)));
    commands->uncompiled[commands->uncompiled_count++] = module;
    return PLAIT_OK;
}

plait_status pl_commands_add(pl_env *env, pl_commands *commands, const pl_kernel_call *call) {
    command head = {call->module, call->entry, call->operand_count,
                    .parameter_bytes = (uint32_t)call->parameter_bytes};
    for (int axis = 0; axis < 3; axis++)
        head.groups[axis] = (uint32_t)pl_max(call->groups[axis], 1);
    pl_command_list *list = &commands->pending;
    size_t size = size_of(&head);
    PL_TRY(pl_reserve(env, &list->bytes, &list->capacity, list->size + size, 1));
    command *added = memset(list->bytes + list->size, 0, size);
    *added = head;
    pl_address *operands = (pl_address *)(added + 1);
    for (int i = 0; i < call->operand_count; i++)
        if (call->operands[i] && call->operands[i]->data)
            operands[i] = pl_address_of(call->operands[i]);
    memcpy(operands + call->operand_count, call->parameters, call->parameter_bytes);
    list->size += size;
    list->count++;
    return PLAIT_OK;
}

/* Submitting */

static size_t kernel_number(const command *c) {
    return (size_t)c->module->number * PL_MOST_ENTRIES + (size_t)c->entry;
}

/* Each stream has kernels of its own, since OpenCL keeps the arguments in them. */
static plait_status find_kernel(pl_env *env, pl_commands *commands, const command *c) {
    if (!c->module) return PLAIT_OK;
    size_t number = kernel_number(c);
    PL_TRY(pl_reserve(env, &commands->kernels, &commands->kernel_capacity, number + 1,
                      sizeof(void *)));
    if (commands->kernels[number]) return PLAIT_OK;
    return commands->device->driver->find_kernel(
        env, commands->device, atomic_load(&c->module->handle),
        c->module->source->entries[c->entry], &commands->kernels[number]);
}

static plait_status launch(pl_env *env, pl_commands *commands, const command *c) {
    const pl_address *operands = (const pl_address *)(c + 1);
    pl_launch described = {c->module ? commands->kernels[kernel_number(c)] : NULL,
                           {c->groups[0], c->groups[1], c->groups[2]},
                           c->operand_count,
                           operands,
                           operands + c->operand_count,
                           c->parameter_bytes};
    return commands->device->driver->launch(env, commands->stream, &described);
}

static plait_status for_each(pl_env *env, pl_commands *commands,
                             plait_status (*visit)(pl_env *, pl_commands *, const command *)) {
    for (size_t at = 0; at < commands->pending.size;) {
        const command *c = (const command *)(commands->pending.bytes + at);
        PL_TRY(visit(env, commands, c));
        at += size_of(c);
    }
    return PLAIT_OK;
}

static bool is_same(const pl_command_list *a, const pl_command_list *b) {
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* A failure is no error, since the launches can still go one by one. On CUDA, any thread that waits
 * for the whole device spoils a recording. */
static bool record(pl_env *env, pl_commands *commands, pl_recording *recording) {
    const pl_driver *driver = commands->device->driver;
    pl_command_list *kept = &recording->list;
    pl_env trial = *env;
    kept->size = 0;
    if (pl_reserve(&trial, &kept->bytes, &kept->capacity, commands->pending.size, 1) ||
        for_each(&trial, commands, find_kernel) ||
        driver->begin_recording(&trial, commands->stream))
        return false;
    for_each(&trial, commands, launch);
    driver->end_recording(&trial, commands->stream, &recording->handle);
    if (pl_failed(&trial)) return false;
    memcpy(kept->bytes, commands->pending.bytes, commands->pending.size);
    kept->size = commands->pending.size;
    return true;
}

/* Leaves a recording of the pending list first in `pair`, if it can. */
static bool find_recording(pl_env *env, pl_commands *commands, pl_recording pair[2]) {
    if (is_same(&pair[0].list, &commands->pending)) return true;
    pl_recording latest = pair[0];
    pair[0] = pair[1];
    pair[1] = latest;
    return is_same(&pair[0].list, &commands->pending) || record(env, commands, &pair[0]);
}

static plait_status start_pending(pl_env *env, pl_commands *commands) {
    const pl_driver *driver = commands->device->driver;
    int count = commands->pending.count;
    pl_device_count(commands->device, PL_COUNT_KERNELS, count);
    if (driver->replay && count > 1 && commands->next_recording < PL_MOST_RECORDINGS) {
        pl_recording *pair = commands->recordings[commands->next_recording++];
        if (find_recording(env, commands, pair)) {
            pl_device_count(commands->device, PL_COUNT_LAUNCHES, 1);
            return driver->replay(env, commands->stream, pair->handle);
        }
    }
    pl_device_count(commands->device, PL_COUNT_LAUNCHES, count);
    PL_TRY(for_each(env, commands, find_kernel));
    return for_each(env, commands, launch);
}

static void forget_pending(pl_commands *commands) {
    commands->pending.size = commands->uncompiled_count = 0;
    commands->pending.count = 0;
}

plait_status pl_commands_submit(pl_env *env, pl_commands *commands) {
    if (commands->pending.count == 0) return PLAIT_OK;
    if (commands->uncompiled_count > 0)
        pl_modules_compile(env, commands->device, commands->threads, commands->uncompiled,
                           commands->uncompiled_count);
    if (!pl_failed(env)) start_pending(env, commands);
    forget_pending(commands);
    return pl_status(env);
}

void pl_commands_restart(pl_commands *commands) {
    forget_pending(commands);
    commands->next_recording = 0;
}

void pl_commands_free(pl_commands *commands) {
    const pl_driver *driver = commands->device->driver;
    bool has_driver = !pl_device_is_lost(commands->device);
    for (int i = 0; i < 2 * PL_MOST_RECORDINGS; i++) {
        const pl_recording *recording = &commands->recordings[i / 2][i % 2];
        if (has_driver && recording->handle) driver->forget(commands->stream, recording->handle);
        pl_free(recording->list.bytes);
    }
    for (size_t i = 0; has_driver && driver->release_kernel && i < commands->kernel_capacity; i++)
        if (commands->kernels[i]) driver->release_kernel(commands->kernels[i]);
    pl_free(commands->kernels);
    pl_free(commands->uncompiled);
    pl_free(commands->pending.bytes);
}
