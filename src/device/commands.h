/* A stream, and the launches that wait to be given to it. This is the part of a queue that
 * compiles, records and replays. */
#ifndef PL_DEVICE_COMMANDS_H
#define PL_DEVICE_COMMANDS_H

#include "device/queue.h"

/* Launches, one after another, in a form that can be compared as bytes. */
typedef struct pl_command_list {
    char *bytes;
    size_t size, capacity;
    int count;
} pl_command_list;

typedef struct pl_recording {
    void *handle; /* The driver's. */
    pl_command_list list;
} pl_recording;

/* A run that waits for the device more often than this replays only its first lists. */
enum { PL_MOST_RECORDINGS = 8 };

/* One that is zeroed but for its first three fields is empty and ready. */
typedef struct pl_commands {
    pl_device *device;
    pl_threads *threads;
    void *stream;

    pl_command_list pending;
    pl_kernel_module **uncompiled;
    size_t uncompiled_count, uncompiled_capacity;
    void **kernels; /* By module and entry. */
    size_t kernel_capacity;
    /* Of each list, the latest form and the one before it. A caller that holds one run's results
     * during the next makes two sets of addresses take turns. */
    pl_recording recordings[PL_MOST_RECORDINGS][2];
    int next_recording;
} pl_commands;

/* Has a module compiled at the next submission, if it needs that. */
plait_status pl_commands_need(pl_env *env, pl_commands *commands, pl_kernel_module *module);

plait_status pl_commands_add(pl_env *env, pl_commands *commands, const pl_kernel_call *call);

/* Gives the stream the pending launches. */
plait_status pl_commands_submit(pl_env *env, pl_commands *commands);

/* Starts a run, and forgets any launches that a failure has left. */
void pl_commands_restart(pl_commands *commands);

/* Frees all but the stream. */
void pl_commands_free(pl_commands *commands);

#endif
