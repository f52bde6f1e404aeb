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

plait_status pl_commands_need(pl_env *env, pl_commands *self, pl_kernel_module *module) {
    if (atomic_load(&module->handle)) return PLAIT_OK;
    for (size_t i = 0; i < self->uncompiled_count; i++)
        if (self->uncompiled[i] == module) return PLAIT_OK;
    PL_TRY(pl_reserve(env, &self->uncompiled, &self->uncompiled_capacity,
                      self->uncompiled_count + 1, sizeof(pl_kernel_module *)));
    self->uncompiled[self->uncompiled_count++] = module;
    return PLAIT_OK;
}

plait_status pl_commands_add(pl_env *env, pl_commands *self, const pl_kernel_call *call) {
    command head = {call->module, call->entry, call->operand_count,
                    .parameter_bytes = (uint32_t)call->parameter_bytes};
    for (int axis = 0; axis < 3; axis++)
        head.groups[axis] = (uint32_t)pl_max(call->groups[axis], 1);
    pl_command_list *list = &self->pending;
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
static plait_status find_kernel(pl_env *env, pl_commands *self, const command *c) {
    if (!c->module) return PLAIT_OK;
    size_t number = kernel_number(c);
    PL_TRY(pl_reserve(env, &self->kernels, &self->kernel_capacity, number + 1, sizeof(void *)));
    if (self->kernels[number]) return PLAIT_OK;
    return self->device->driver->find_kernel(env, self->device, atomic_load(&c->module->handle),
                                             c->module->source->entries[c->entry],
                                             &self->kernels[number]);
}

static plait_status launch(pl_env *env, pl_commands *self, const command *c) {
    const pl_address *operands = (const pl_address *)(c + 1);
    pl_launch described = {c->module ? self->kernels[kernel_number(c)] : NULL,
                           {c->groups[0], c->groups[1], c->groups[2]},
                           c->operand_count,
                           operands,
                           operands + c->operand_count,
                           c->parameter_bytes};
    return self->device->driver->launch(env, self->stream, &described);
}

static plait_status for_each(pl_env *env, pl_commands *self,
                             plait_status (*visit)(pl_env *, pl_commands *, const command *)) {
    for (size_t at = 0; at < self->pending.size;) {
        const command *c = (const command *)(self->pending.bytes + at);
        PL_TRY(visit(env, self, c));
        at += size_of(c);
    }
    return PLAIT_OK;
}

static bool is_same(const pl_command_list *a, const pl_command_list *b) {
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* A failure is no error, since the launches can still go one by one. On CUDA, any thread that waits
 * for the whole device spoils a recording. */
static bool record(pl_env *env, pl_commands *self, pl_recording *recording) {
    const pl_driver *driver = self->device->driver;
    pl_command_list *kept = &recording->list;
    pl_env trial = *env;
    kept->size = 0;
    if (pl_reserve(&trial, &kept->bytes, &kept->capacity, self->pending.size, 1) ||
        for_each(&trial, self, find_kernel) || driver->begin_recording(&trial, self->stream))
        return false;
    for_each(&trial, self, launch);
    driver->end_recording(&trial, self->stream, &recording->handle);
    if (pl_failed(&trial)) return false;
    memcpy(kept->bytes, self->pending.bytes, self->pending.size);
    kept->size = self->pending.size;
    return true;
}

/* Leaves a recording of the pending list first in `pair`, if it can. */
static bool find_recording(pl_env *env, pl_commands *self, pl_recording pair[2]) {
    if (is_same(&pair[0].list, &self->pending)) return true;
    pl_recording latest = pair[0];
    pair[0] = pair[1];
    pair[1] = latest;
    return is_same(&pair[0].list, &self->pending) || record(env, self, &pair[0]);
}

static plait_status start_pending(pl_env *env, pl_commands *self) {
    const pl_driver *driver = self->device->driver;
    int count = self->pending.count;
    pl_device_count(self->device, PL_COUNT_KERNELS, count);
    if (driver->replay && count > 1 && self->next_recording < PL_MOST_RECORDINGS) {
        pl_recording *pair = self->recordings[self->next_recording++];
        if (find_recording(env, self, pair)) {
            pl_device_count(self->device, PL_COUNT_LAUNCHES, 1);
            return driver->replay(env, self->stream, pair->handle);
        }
    }
    pl_device_count(self->device, PL_COUNT_LAUNCHES, count);
    PL_TRY(for_each(env, self, find_kernel));
    return for_each(env, self, launch);
}

static void forget_pending(pl_commands *self) {
    self->pending.size = self->uncompiled_count = 0;
    self->pending.count = 0;
}

plait_status pl_commands_submit(pl_env *env, pl_commands *self) {
    if (self->pending.count == 0) return PLAIT_OK;
    if (self->uncompiled_count > 0)
        pl_modules_compile(env, self->device, self->threads, self->uncompiled,
                           self->uncompiled_count);
    if (!pl_failed(env)) start_pending(env, self);
    forget_pending(self);
    return pl_status(env);
}

void pl_commands_restart(pl_commands *self) {
    forget_pending(self);
    self->next_recording = 0;
}

void pl_commands_free(pl_commands *self) {
    const pl_driver *driver = self->device->driver;
    bool has_driver = !pl_device_is_lost(self->device);
    for (int i = 0; i < 2 * PL_MOST_RECORDINGS; i++) {
        const pl_recording *recording = &self->recordings[i / 2][i % 2];
        if (has_driver && recording->handle) driver->forget(self->stream, recording->handle);
        pl_free(recording->list.bytes);
    }
    for (size_t i = 0; has_driver && driver->release_kernel && i < self->kernel_capacity; i++)
        if (self->kernels[i]) driver->release_kernel(self->kernels[i]);
    pl_free(self->kernels);
    pl_free(self->uncompiled);
    pl_free(self->pending.bytes);
}
