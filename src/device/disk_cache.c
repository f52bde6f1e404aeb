/* An entry is a heading, which says all that made the binary; the binary's hash; and the binary. */
#include "device/disk_cache.h"

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "device/driver.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char format[] = "plait kernels 1";

/* False if there is to be no cache. */
static bool find_folder(const pl_device *device, char out_folder[PL_PATH_SIZE]) {
    const char *own = getenv("PLAIT_KERNEL_CACHE");
    if (own) return *own && snprintf(out_folder, PL_PATH_SIZE, "%s", own) < PL_PATH_SIZE;
    char caches[PL_PATH_SIZE];
    return !device->facts.caches_binaries && pl_os_cache_folder(caches) &&
           snprintf(out_folder, PL_PATH_SIZE, "%s/plait/kernels", caches) < PL_PATH_SIZE;
}

bool pl_caches_modules(const pl_device *device) {
    char folder[PL_PATH_SIZE];
    return find_folder(device, folder);
}

typedef struct entry {
    pl_env env; /* Its errors go no further. */
    char folder[PL_PATH_SIZE];
    pl_text heading, path;
} entry;

static bool begin_entry(const pl_device *device, const pl_text *source, entry *e) {
    pl_env_init(&e->env, source->env->context);
    e->heading = e->path = (pl_text){.env = &e->env};
    if (!find_folder(device, e->folder)) return false;
    pl_text_printf(&e->heading, "%s\n%s\n%s\n", format, device->facts.model.text,
                   device->facts.compiler.text);
    pl_text_append(&e->heading, source->data, source->size + 1);
    if (pl_failed(&e->env)) return false;
    pl_text_printf(&e->path, "%s/%016" PRIx64 ".%s", e->folder,
                   pl_hash(0, e->heading.data, e->heading.size), device->driver->name);
    return !pl_failed(&e->env);
}

static void end_entry(entry *e) {
    pl_free(e->heading.data);
    pl_free(e->path.data);
}

/* A driver may crash on a damaged binary, so it sees none. */
static bool find_binary(const entry *e, const pl_buffer *file, plait_string *out_binary) {
    uint64_t hash;
    size_t start = e->heading.size + sizeof hash;
    if (file->size <= start || memcmp(file->data, e->heading.data, e->heading.size) != 0)
        return false;
    memcpy(&hash, (const char *)file->data + e->heading.size, sizeof hash);
    *out_binary = (plait_string){(const char *)file->data + start, file->size - start};
    return hash == pl_hash(0, out_binary->data, out_binary->size);
}

void *pl_load_cached_module(const pl_device *device, const pl_text *source) {
    entry e;
    void *module = NULL;
    plait_string binary;
    pl_buffer *file = begin_entry(device, source, &e) ? pl_file_read(&e.env, e.path.data) : NULL;
    if (file && find_binary(&e, file, &binary))
        device->driver->load(&e.env, device, binary, &module);
    pl_buffer_release(file);
    end_entry(&e);
    return pl_failed(&e.env) ? NULL : module;
}

void pl_cache_module(const pl_device *device, const pl_text *source, const pl_text *binary) {
    entry e;
    if (begin_entry(device, source, &e) && pl_os_make_folders(e.folder)) {
        uint64_t hash = pl_hash(0, binary->data, binary->size);
        pl_text_append(&e.heading, &hash, sizeof hash);
        pl_text_append(&e.heading, binary->data, binary->size);
        if (!pl_failed(&e.env)) pl_file_write(&e.env, e.path.data, e.heading.data, e.heading.size);
    }
    end_entry(&e);
}
