#include "device/modules.h"

#include "base/map.h"
#include "base/memory.h"
#include "device/disk_cache.h"
#include "device/driver.h"
#include "device/sources.h"

#include <string.h>

/* Finding. The lists only ever grow at their heads, so they are read without a lock. */

static pl_kernel_module *search(pl_kernel_module *list, const pl_kernel_source *source,
                                const void *key, size_t key_size) {
    while (list && (list->source != source || list->key_size != key_size ||
                    memcmp(list->key, key, key_size) != 0))
        list = list->next;
    return list;
}

pl_kernel_module *pl_module_find(pl_env *env, pl_device *device, const pl_kernel_source *source,
                                 const void *key, size_t key_size) {
    uint64_t hash = pl_hash((uintptr_t)source, key, key_size);
    _Atomic(pl_kernel_module *) *bucket = &device->modules[hash % PL_MODULE_BUCKETS];
    pl_kernel_module *head = atomic_load(bucket), *found = search(head, source, key, key_size);
    if (found) return found;

    plait_context *context = env->context;
    env->context = NULL; /* The module outlives any other. */
    pl_kernel_module *added = pl_alloc_zeroed(env, 1, sizeof *added + key_size);
    env->context = context;
    if (!added) return NULL;
    added->source = source;
    added->number = atomic_fetch_add(&device->module_count, 1);
    added->key_size = key_size;
    memcpy(added->key, key, key_size);
    for (; !found; found = search(head, source, key, key_size)) {
        added->next = head;
        if (atomic_compare_exchange_strong(bucket, &head, added)) return added;
    }
    pl_free(added);
    return found;
}

/* Compiling */

void pl_module_write(pl_text *text, const pl_kernel_module *module) {
    pl_write_prelude(text);
    module->source->write(text, module->key);
}

static void *compile(pl_env *env, pl_device *device, const pl_text *source) {
    void *handle = pl_load_cached_module(device, source);
    if (handle) {
        pl_device_count(device, PL_COUNT_CACHE_HITS, 1);
        return handle;
    }
    pl_text binary = {.env = env};
    pl_text *wanted = pl_caches_modules(device) ? &binary : NULL;
    if (device->driver->compile(env, device, source->data, wanted, &handle) == PLAIT_OK) {
        pl_device_count(device, PL_COUNT_COMPILATIONS, 1);
        if (binary.size > 0) pl_cache_module(device, source, &binary);
    }
    pl_free(binary.data);
    return handle;
}

/* Two threads may both compile a module; one copy is thrown away, and neither waits. */
static void compile_module(pl_env *env, pl_device *device, pl_kernel_module *module) {
    if (atomic_load(&module->handle) || pl_poll(env)) return;
    pl_text source = {.env = env};
    pl_module_write(&source, module);
    void *mine = pl_failed(env) ? NULL : compile(env, device, &source), *none = NULL;
    if (mine && !atomic_compare_exchange_strong(&module->handle, &none, mine))
        device->driver->unload(device, mine);
    pl_free(source.data);
    if (pl_status(env) == PLAIT_DEVICE_ERROR)
        pl_error_prefix(env, "the %s kernels do not compile for %s", module->source->name,
                        device->name);
}

typedef struct batch {
    pl_device *device;
    pl_kernel_module *const *modules;
    pl_env *envs; /* For each worker. */
} batch;

static void compile_range(void *user, int64_t begin, int64_t end, int worker) {
    const batch *b = user;
    for (int64_t i = begin; i < end && !pl_failed(&b->envs[worker]); i++)
        compile_module(&b->envs[worker], b->device, b->modules[i]);
}

plait_status pl_modules_compile(pl_env *env, pl_device *device, pl_threads *threads,
                                pl_kernel_module *const *modules, size_t count) {
    if (device->facts.compiles_serially) threads = NULL;
    int workers = pl_threads_count(threads);
    batch b = {device, modules, pl_alloc(env, (size_t)workers, sizeof(pl_env))};
    if (!b.envs) return pl_status(env);
    for (int i = 0; i < workers; i++) {
        pl_env_init(&b.envs[i], env->context);
        b.envs[i].deadline = env->deadline;
    }
    pl_parallel(threads, (int64_t)count, 1e9, compile_range, &b);
    for (int i = 0; i < workers && !pl_failed(env); i++)
        env->error = b.envs[i].error;
    pl_free(b.envs);
    return pl_status(env);
}
