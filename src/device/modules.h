/* Compiled kernels. A module is a source that is specialised by a key, for one device. Keys hold
 * types and functions, never sizes, and nothing of a model's text. */
#ifndef PL_DEVICE_MODULES_H
#define PL_DEVICE_MODULES_H

#include "base/threads.h"
#include "device/device.h"

enum { PL_MOST_ENTRIES = 8 };

typedef struct pl_kernel_source {
    const char *name;
    const char *entries[PL_MOST_ENTRIES]; /* The names of its kernels. */
    /* Writes what follows the prelude. */
    void (*write)(pl_text *text, const void *key);
} pl_kernel_source;

typedef struct pl_kernel_module {
    const pl_kernel_source *source;
    _Atomic(void *) handle; /* The driver's; NULL until it is compiled. */
    int number;             /* Among the device's. */
    struct pl_kernel_module *next;
    size_t key_size;
    _Alignas(16) char key[];
} pl_kernel_module;

/* The device's module for a key without padding, compiled or not; NULL on failure. */
pl_kernel_module *pl_module_find(pl_env *env, pl_device *device, const pl_kernel_source *source,
                                 const void *key, size_t key_size);

/* Appends its whole source. */
void pl_module_write(pl_text *text, const pl_kernel_module *module);

/* Compiles modules side by side, or takes them from the disk. */
plait_status pl_modules_compile(pl_env *env, pl_device *device, pl_threads *threads,
                                pl_kernel_module *const *modules, size_t count);

#endif
