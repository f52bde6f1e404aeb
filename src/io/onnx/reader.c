#include "io/onnx/reader.h"

#include "base/file.h"

#include <string.h>

static void release_buffer(void *buffer) {
    pl_buffer_release(buffer);
}

/* Puts `buffer` at the head of a list that lies in `arena`. */
static plait_status add_mapping(pl_env *env, pl_arena *arena, pl_buffer *buffer,
                                const pl_mappings **list) {
    const pl_mappings *head =
        pl_arena_copy(env, arena, &(pl_mappings){buffer, *list}, 1, sizeof *head);
    if (!head) return pl_status(env);
    *list = head;
    return PLAIT_OK;
}

pl_buffer *pl_reader_load(pl_reader *r, const char *path) {
    pl_buffer *file = pl_file_read(r->env, path);
    if (!file || pl_arena_defer(r->env, &r->scratch, release_buffer, file)) return NULL;
    if (file->kind != PL_BUFFER_MAPPED) return file;
    return add_mapping(r->env, &r->scratch, file, &r->mappings) ? NULL : file;
}

plait_status pl_reader_open(pl_env *env, const char *path, pl_reader *out_reader) {
    *out_reader = (pl_reader){.env = env, .path = path};
    out_reader->file = pl_reader_load(out_reader, path);
    return pl_status(env);
}

plait_status pl_reader_keep_mappings(pl_reader *r) {
    pl_model *model = r->model;
    for (const pl_mappings *at = r->mappings; at; at = at->next) {
        if (atomic_load(&at->buffer->references) == 1) continue; /* All of it has been copied. */
        pl_buffer_retain(at->buffer);
        PL_TRY(pl_arena_defer(r->env, &model->arena, release_buffer, at->buffer));
        PL_TRY(add_mapping(r->env, &model->arena, at->buffer, &model->info.mappings));
    }
    return PLAIT_OK;
}

plait_status pl_reader_close(pl_reader *r) {
    pl_mappings_verify(r->env, r->mappings);
    pl_map_free(&r->data_files);
    pl_arena_free(&r->scratch);
    return r->path ? pl_error_prefix(r->env, "%s", r->path) : pl_status(r->env);
}

const char *pl_take_string(char **field) {
    const char *string = *field ? *field : "";
    if (*string) *field = NULL;
    return string;
}

const char *pl_take_domain(char **field) {
    const char *domain = pl_take_string(field);
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

plait_string pl_take_extras(pl_reader *r, const void *message) {
    return pl_wire_extras(r->env, &r->model->arena, message);
}
