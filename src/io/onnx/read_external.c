/* Finding external data, which may lie under the model's folder or under the folder of the model's
 * real path (download caches link both files into one folder of blobs), and nowhere else. A
 * caller may name another folder in place of both, or give the files in memory. */
#include "base/file.h"
#include "base/os.h"
#include "io/onnx/reader.h"
#include "io/sniff.h"

#include <inttypes.h>
#include <string.h>

static plait_string find_entry(const Pl__TensorProto *proto, const char *key) {
    for (size_t i = 0; i < proto->n_external_data; i++) {
        const Pl__StringStringEntryProto *entry = proto->external_data[i];
        if (pl_string_is((plait_string){(const char *)entry->key.data, entry->key.len}, key))
            return (plait_string){(const char *)entry->value.data, entry->value.len};
    }
    return (plait_string){0};
}

/* Leaves `number` as it is if there is no such entry. */
static plait_status read_number(pl_env *env, const Pl__TensorProto *proto, const char *key,
                                uint64_t *number) {
    plait_string text = find_entry(proto, key);
    if (text.size > 0) *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9' || *number > INT64_MAX / 10)
            return pl_fail(env, PLAIT_INVALID_MODEL,
                           "the %s is negative, too large or not a number: '%.*s'", key,
                           (int)pl_min((int64_t)text.size, 40), text.data);
        *number = *number * 10 + (uint64_t)(text.data[i] - '0');
    }
    return PLAIT_OK;
}

/* Judged from the text alone, so that a model cannot learn which files exist elsewhere. */
static bool climbs_out(const char *location) {
    int depth = 0;
    for (const char *at = location; *at && depth >= 0; at += strspn(at, pl_os_separators)) {
        plait_string step = {at, strcspn(at, pl_os_separators)};
        depth += pl_string_is(step, "..") ? -1 : !pl_string_is(step, ".");
        at += step.size;
    }
    return depth < 0;
}

/* The real path of `name` in `folder`, which is empty or ends in a separator. It lies in the
 * scratch arena, and is NULL if there is none. */
static const char *resolve_in(pl_reader *r, const char *folder, const char *name) {
    char resolved[PL_PATH_SIZE];
    const char *joined = pl_arena_printf(r->env, &r->scratch, "%s%s", folder, name);
    if (!joined || !pl_os_real_path(joined, resolved)) return NULL;
    return pl_arena_string(r->env, &r->scratch, resolved);
}

static const char *folder_of(pl_reader *r, const char *file) {
    return pl_arena_text(r->env, &r->scratch, file, pl_folder_length(file));
}

/* The two folders that external data may lie under, in the form that resolve_in() takes. */
static plait_status list_folders(pl_reader *r, const char *out_folders[2]) {
    const char *given = r->sources.data_folder;
    char real[PL_PATH_SIZE];
    if (!pl_os_real_path(given ? given : r->path, real))
        return pl_fail_errno(r->env, given ? "cannot open the folder that was named for it"
                                           : "the model has no folder");
    out_folders[0] =
        given ? pl_arena_printf(r->env, &r->scratch, "%s/", real) : folder_of(r, r->path);
    out_folders[1] = given ? out_folders[0] : folder_of(r, real);
    return pl_status(r->env);
}

static bool lies_under(const char *folder, const char *path) {
    if (!folder) return false;
    size_t length = strlen(folder);
    if (pl_folder_length(folder) == length) length--; /* The root ends in a separator. */
    return strncmp(path, folder, length) == 0 &&
           (!path[length] || strchr(pl_os_separators, path[length]));
}

static plait_status resolve(pl_reader *r, const char *location, const char **out_path) {
    if (pl_os_is_absolute(location))
        return pl_fail(r->env, PLAIT_INVALID_MODEL,
                       "the path is absolute, but must be relative to the model's folder");
    if (climbs_out(location))
        return pl_fail(r->env, PLAIT_INVALID_MODEL, "the path leads outside the model's folder");
    const char *folders[2] = {"", ""};
    PL_TRY(list_folders(r, folders));
    const char *path = resolve_in(r, folders[0], location);
    if (!path) path = resolve_in(r, folders[1], location);
    if (!path) {
        if (pl_failed(r->env)) return pl_status(r->env);
        pl_fail_errno(r->env, "cannot open the file");
        return r->sources.data_folder ? pl_error_append(r->env, "; it belongs in %s", folders[0])
                                      : pl_error_append(r->env, "; it belongs beside the model");
    }
    if (!lies_under(resolve_in(r, folders[0], "."), path) &&
        !lies_under(resolve_in(r, folders[1], "."), path))
        return pl_fail(r->env, PLAIT_INVALID_MODEL,
                       "it is a link that leads outside the model's folder");
    pl_file_facts facts;
    if (!pl_os_path_facts(path, &facts) || facts.kind != PL_FILE_REGULAR)
        return pl_fail(r->env, PLAIT_INVALID_MODEL, "it is not a regular file");
    *out_path = path;
    return pl_status(r->env);
}

static plait_status list_data_file(pl_env *env, pl_model *model, const char *location) {
    pl_model_info *info = &model->info;
    PL_TRY(pl_arena_grow(env, &model->arena, &info->data_files, (size_t)info->data_file_count,
                         sizeof location));
    info->data_files[info->data_file_count++] = pl_arena_string(env, &model->arena, location);
    return pl_status(env);
}

static pl_buffer *open_data_file(pl_reader *r, const char *location) {
    pl_buffer *file = pl_map_get(&r->data_files, location);
    if (file) return file;
    const char *path = NULL;
    if (resolve(r, location, &path) != PLAIT_OK) return NULL;
    if (r->model && list_data_file(r->env, r->model, location)) return NULL;
    file = pl_reader_load(r, path);
    return file && pl_map_put(r->env, &r->data_files, location, file) == PLAIT_OK ? file : NULL;
}

static plait_status find_range(pl_env *env, const Pl__TensorProto *proto, plait_string file,
                               size_t size, const uint8_t **out_data) {
    const char *stand_in = file.size > 0 ? pl_sniff_download(file.data, file.size) : NULL;
    /* A small tensor could fit in a placeholder file, whose text would then be read as weights. */
    if (stand_in) return pl_fail(env, PLAIT_INVALID_MODEL, "%s", stand_in);
    uint64_t offset = 0, length = 0;
    PL_TRY(read_number(env, proto, "offset", &offset));
    PL_TRY(read_number(env, proto, "length", &length));
    if (offset > file.size || (length > size ? length : size) > file.size - offset)
        return pl_fail(env, PLAIT_INVALID_MODEL,
                       "%" PRIu64 " bytes at offset %" PRIu64
                       " lie past the end of the file, which "
                       "has %zu; it may be truncated",
                       length > size ? length : size, offset, file.size);
    if (length != 0 && length != size)
        return pl_fail(env, PLAIT_INVALID_MODEL,
                       "the length is %" PRIu64 " bytes, but the tensor's size is %zu", length,
                       size);
    *out_data = (const uint8_t *)file.data + offset;
    return PLAIT_OK;
}

static plait_status find_in_memory(pl_env *env, const Pl__TensorProto *proto, const pl_tensor *file,
                                   size_t size, const uint8_t **out_data) {
    if (file->dtype != PLAIT_UINT8 || !pl_tensor_is_dense(file))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the file must be a dense tensor of uint8");
    return find_range(env, proto, (plait_string){file->data, pl_tensor_bytes(file)}, size,
                      out_data);
}

plait_status pl_find_external_data(pl_reader *r, const Pl__TensorProto *proto, size_t size,
                                   pl_buffer **out_file, const uint8_t **out_data) {
    plait_string entry = find_entry(proto, "location");
    if (entry.size == 0 || memchr(entry.data, 0, entry.size))
        return pl_fail(r->env, PLAIT_INVALID_MODEL, "its external data has no valid location");
    const char *location = pl_arena_text(r->env, &r->scratch, entry.data, entry.size);
    if (!location) return pl_status(r->env);
    const pl_value *files = r->sources.data_files;
    const pl_value *given = files ? pl_dict_find(files, pl_text_key(location)) : NULL;
    if (!given && !r->path && !r->sources.data_folder)
        return pl_fail(r->env, PLAIT_UNSUPPORTED,
                       "its external data '%s' cannot be found from memory; load the model by its "
                       "path, or name the data's folder",
                       location);
    pl_buffer *file = *out_file = given ? NULL : open_data_file(r, location);
    if (given) find_in_memory(r->env, proto, &given->tensor, size, out_data);
    if (file) find_range(r->env, proto, (plait_string){file->data, file->size}, size, out_data);
    return pl_error_prefix(r->env, "external data '%s'", location);
}
