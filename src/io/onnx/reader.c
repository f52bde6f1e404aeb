#include "io/onnx/reader.h"

#include "io/file.h"

#include <string.h>

plait_status pl_reader_open(pl_env *env, const char *path, pl_reader *out_reader) {
    *out_reader = (pl_reader){.env = env, .path = path, .file = pl_file_read(env, path)};
    return pl_status(env);
}

plait_status pl_reader_close(pl_reader *r) {
    pl_map_free(&r->data_files);
    pl_arena_free(&r->scratch);
    pl_buffer_release(r->file);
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
