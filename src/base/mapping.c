#include "base/mapping.h"

#include "base/memory.h"

#include <string.h>

typedef struct mapping {
    pl_buffer buffer;
    int file;
    pl_file_facts facts;
    atomic_bool is_spoilt;
    char path[];
} mapping;

static void destroy(pl_buffer *buffer) {
    mapping *self = (mapping *)buffer;
    pl_os_unmap(self->file);
    pl_os_close(self->file);
    pl_free(self);
}

pl_buffer *pl_mapping_create(pl_env *env, int file, const pl_file_facts *facts, const char *path) {
    size_t size = (size_t)facts->size, path_size = strlen(path) + 1;
    mapping *self = pl_alloc(env, 1, sizeof *self + path_size);
    void *data = self ? pl_os_map(file, size) : NULL;
    if (!data) {
        pl_fail_errno(env, "cannot map the file into memory");
        pl_free(self);
        pl_os_close(file);
        return NULL;
    }
    *self = (mapping){{1, PL_BUFFER_MAPPED, data, size, NULL, destroy}, file, *facts};
    memcpy(self->path, path, path_size);
    return &self->buffer;
}

bool pl_file_is_same(const pl_file_facts *a, const pl_file_facts *b) {
    return a->device == b->device && a->inode == b->inode && a->size == b->size &&
           a->modified == b->modified;
}

bool pl_file_has_changed(int file, const pl_file_facts *facts) {
    pl_file_facts now;
    return !pl_os_file_facts(file, &now) || !pl_file_is_same(&now, facts);
}

plait_status pl_mapping_verify(pl_env *env, const pl_buffer *buffer) {
    if (!buffer || buffer->kind != PL_BUFFER_MAPPED) return pl_status(env);
    mapping *self = (mapping *)buffer;
    if (pl_file_has_changed(self->file, &self->facts) || pl_os_mapping_is_lost(self->file))
        atomic_store(&self->is_spoilt, true);
    if (!atomic_load(&self->is_spoilt)) return pl_status(env);
    env->error.status = PLAIT_OK;
    return pl_fail(env, PLAIT_IO_ERROR,
                   "the file %s was changed while in use, so load it again; to replace such a file "
                   "safely, rename another over it",
                   self->path);
}

plait_status pl_mappings_verify(pl_env *env, const pl_mappings *list) {
    for (; list; list = list->next)
        pl_mapping_verify(env, list->buffer);
    return pl_status(env);
}
