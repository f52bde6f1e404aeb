/* NumPy's .npz: a zip archive of .npy files. */
#include "io/values/formats.h"

#ifdef PL_WITH_ZIP

#include "base/memory.h"
#include "base/value_map.h"

#include <inttypes.h>
#include <string.h>
#include <zip.h>

static plait_status fail_in_zip(pl_env *env, zip_error_t *error) {
    if (zip_error_code_zip(error) == ZIP_ER_MEMORY)
        return pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory");
    return pl_fail(env, PLAIT_INVALID_DATA, "the archive is damaged or cut short (%s)",
                   zip_error_strerror(error));
}

/* Opens an archive over a source that stays the caller's to free; NULL on failure. */
static zip_t *open_archive(pl_env *env, plait_string bytes, int flags, zip_source_t **out_source) {
    zip_error_t error;
    zip_error_init(&error);
    *out_source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
    zip_t *archive = *out_source ? zip_open_from_source(*out_source, flags, &error) : NULL;
    if (archive)
        zip_source_keep(*out_source);
    else
        fail_in_zip(env, &error);
    zip_error_fini(&error);
    return archive;
}

/* Unpacks `size` bytes, a block at a time so that it can be stopped. */
static plait_status unpack(pl_env *env, zip_file_t *member, char *bytes, int64_t size) {
    enum { BLOCK = 1 << 22 };
    for (int64_t at = 0; at < size; at += BLOCK) {
        PL_TRY(pl_poll(env));
        int64_t wanted = pl_min(BLOCK, size - at);
        if (zip_fread(member, bytes + at, (zip_uint64_t)wanted) != wanted)
            return fail_in_zip(env, zip_file_get_error(member));
    }
    /* Asking for a byte too many reaches the end, which is when libzip tests the checksum. */
    if (zip_fread(member, &(char){0}, 1) != 0) return fail_in_zip(env, zip_file_get_error(member));
    return PLAIT_OK;
}

static plait_status read_array(pl_env *env, zip_t *archive, const zip_stat_t *facts,
                               const plait_read_options *options, pl_value *out_array) {
    zip_file_t *member = zip_fopen_index(archive, facts->index, 0);
    if (!member) return fail_in_zip(env, zip_get_error(archive));
    char *bytes = pl_alloc(env, facts->size, 1);
    if (bytes) unpack(env, member, bytes, (int64_t)facts->size);
    if (!pl_failed(env)) pl_read_npy(env, (plait_string){bytes, facts->size}, options, out_array);
    pl_free(bytes);
    zip_fclose(member);
    return pl_status(env);
}

static plait_status read_member(pl_env *env, zip_t *archive, zip_uint64_t index,
                                const plait_read_options *options, pl_value *dict) {
    zip_stat_t facts;
    if (zip_stat_index(archive, index, 0, &facts) < 0)
        return fail_in_zip(env, zip_get_error(archive));
    const char *dot = strrchr(facts.name, '.');
    if (!dot || strcmp(dot, ".npy") != 0 || strncmp(facts.name, "__MACOSX/", 9) == 0)
        return PLAIT_OK;
    pl_key key = {.text = {facts.name, (size_t)(dot - facts.name)}};
    pl_value array = {0};
    if (read_array(env, archive, &facts, options, &array) == PLAIT_OK)
        pl_dict_append(env, dict, key, &array);
    pl_value_release(&array);
    return pl_error_prefix(env, "array '%.*s'", (int)key.text.size, key.text.data);
}

plait_status pl_read_npz(pl_env *env, plait_string file, const plait_read_options *options,
                         pl_value *out_value) {
    zip_source_t *source;
    zip_t *archive = open_archive(env, file, ZIP_RDONLY, &source);
    out_value->kind = PLAIT_DICT;
    zip_int64_t count = archive ? zip_get_num_entries(archive, 0) : 0;
    for (zip_int64_t i = 0; i < count && !pl_failed(env); i++)
        read_member(env, archive, (zip_uint64_t)i, options, out_value);
    if (count > 0 && out_value->count == 0)
        pl_fail(env, PLAIT_INVALID_DATA,
                "this zip archive holds no .npy arrays; save a PyTorch tensor or a spreadsheet as "
                ".npy or CSV");
    if (archive) zip_discard(archive);
    zip_source_free(source);
    return pl_status(env);
}

typedef struct packer {
    pl_env *env;
    zip_t *archive;
    pl_arena members; /* Frees their bytes, which libzip reads only when it closes the archive. */
} packer;

static plait_status add_array(packer *p, const char *name, const pl_value *array) {
    pl_text npy = {.env = p->env};
    pl_write_npy(&npy, array);
    pl_arena_defer(p->env, &p->members, pl_free, npy.data);
    const char *member = pl_arena_printf(p->env, &p->members, "%s.npy", name);
    PL_TRY(pl_status(p->env));
    zip_source_t *source = zip_source_buffer(p->archive, npy.data, npy.size, 0);
    zip_int64_t index = source ? zip_file_add(p->archive, member, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) zip_source_free(source);
    if (index >= 0 &&
        zip_set_file_compression(p->archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0)
        return PLAIT_OK;
    return pl_fail(p->env, PLAIT_IO_ERROR, "cannot add the array '%s': %s", name,
                   zip_strerror(p->archive));
}

/* The items of a list or a dictionary become arrays called "name/0" or "name/key". */
static plait_status add_items(packer *p, const char *prefix, const pl_value *container, int depth) {
    if (depth > PL_MAX_VALUE_DEPTH)
        return pl_fail(p->env, PLAIT_LIMIT_EXCEEDED, "values are nested too deep");
    const char *slash = depth ? "/" : "";
    for (size_t i = 0; i < container->count; i++) {
        pl_key key =
            container->kind == PLAIT_DICT ? container->keys[i] : (pl_key){.number = (int64_t)i};
        const char *name =
            key.text.data
                ? pl_arena_printf(p->env, &p->members, "%s%s%s", prefix, slash, key.text.data)
                : pl_arena_printf(p->env, &p->members, "%s%s%" PRId64, prefix, slash, key.number);
        if (!name) return pl_status(p->env);
        const pl_value *item = &container->items[i];
        PL_TRY(item->kind == PLAIT_TENSOR || pl_is_score_table(item)
                   ? add_array(p, name, item)
                   : add_items(p, name, item, depth + 1));
    }
    return PLAIT_OK;
}

static void append_source(pl_text *file, zip_source_t *source) {
    char block[1 << 14];
    zip_int64_t size = zip_source_open(source);
    while (size >= 0 && (size = zip_source_read(source, block, sizeof block)) > 0)
        pl_text_append(file, block, (size_t)size);
    if (size < 0) fail_in_zip(file->env, zip_source_error(source));
    zip_source_close(source);
}

plait_status pl_write_npz(pl_text *file, const pl_value *value) {
    static const char empty_archive[22] = "PK\5\6";
    zip_source_t *source;
    packer p = {file->env, open_archive(file->env, (plait_string){0}, ZIP_TRUNCATE, &source)};
    if (p.archive && value->kind == PLAIT_TENSOR) add_array(&p, "arr_0", value);
    if (p.archive) add_items(&p, "", value, 0);
    if (!pl_failed(p.env) && zip_get_num_entries(p.archive, 0) == 0) {
        pl_text_append(file, empty_archive, sizeof empty_archive);
    } else if (!pl_failed(p.env) && zip_close(p.archive) == 0) {
        p.archive = NULL;
        pl_arena_free(&p.members);
        append_source(file, source);
    } else if (!pl_failed(p.env)) {
        fail_in_zip(p.env, zip_get_error(p.archive));
    }
    if (p.archive) zip_discard(p.archive);
    zip_source_free(source);
    pl_arena_free(&p.members);
    return pl_status(p.env);
}

#else

plait_status pl_read_npz(pl_env *env, plait_string file, const plait_read_options *options,
                         pl_value *out_value) {
    return pl_fail_without(env, ".npz files", "PLAIT_WITH_ZIP");
}

plait_status pl_write_npz(pl_text *file, const pl_value *value) {
    return pl_fail_without(file->env, ".npz files", "PLAIT_WITH_ZIP");
}

#endif
