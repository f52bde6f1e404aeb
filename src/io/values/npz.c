/* NumPy's .npz: a zip archive of .npy files. */
#include "io/values/formats.h"
#include "io/values/pieces.h"

#ifdef PL_WITH_ZIP

#include "base/memory.h"
#include "base/os.h"
#include "base/value_map.h"

#include <errno.h>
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

/* Reading */

enum { BLOCK = 1 << 16 };

typedef struct pl_npz_walk {
    pl_env *env;
    pl_npz_visitor *visit;
    void *user;
    /* The archive, if it is read from a file, and where libzip is in that. */
    int file;
    uint64_t size, at;
    zip_error_t error;
    /* The member that is being visited. */
    zip_file_t *stream;
    bool is_stored;
} walk;

/* A block at a time, so that it can be stopped. */
plait_status pl_npz_read(pl_npz_member *member, void *out_bytes, size_t size) {
    walk *w = member->walk;
    for (size_t at = 0; at < size; at += BLOCK) {
        PL_TRY(pl_poll(w->env));
        int64_t wanted = pl_min(BLOCK, (int64_t)(size - at));
        if (zip_fread(w->stream, (char *)out_bytes + at, (zip_uint64_t)wanted) != wanted)
            return fail_in_zip(w->env, zip_file_get_error(w->stream));
    }
    return PLAIT_OK;
}

/* libzip does not tell where a member lies. But it reads no more of a stored one than it is asked
 * for, and the comparison proves that. */
int64_t pl_npz_locate(const pl_npz_member *member, plait_string head) {
    const walk *w = member->walk;
    char found[1 << 12];
    size_t size = (size_t)pl_min(sizeof found, (int64_t)head.size);
    uint64_t start = w->at - head.size;
    bool is_there = w->is_stored && w->at >= head.size && member->size <= w->size - start &&
                    pl_os_read_at(w->file, start, found, size) &&
                    memcmp(found, head.data, size) == 0;
    return is_there ? (int64_t)start : -1;
}

/* libzip tests the checksum when it reaches the end. */
static plait_status read_to_end(walk *w) {
    char block[1 << 14];
    for (zip_int64_t size; (size = zip_fread(w->stream, block, sizeof block)) != 0;) {
        if (size < 0) return fail_in_zip(w->env, zip_file_get_error(w->stream));
        PL_TRY(pl_poll(w->env));
    }
    return PLAIT_OK;
}

static plait_status visit_member(walk *w, zip_t *archive, zip_uint64_t index, int64_t *arrays) {
    zip_stat_t facts;
    if (zip_stat_index(archive, index, 0, &facts) < 0)
        return fail_in_zip(w->env, zip_get_error(archive));
    const char *dot = strrchr(facts.name, '.');
    if (!dot || strcmp(dot, ".npy") != 0 || strncmp(facts.name, "__MACOSX/", 9) == 0)
        return PLAIT_OK;
    ++*arrays;
    pl_npz_member member = {{facts.name, (size_t)(dot - facts.name)}, facts.size, w};
    w->is_stored = facts.comp_method == ZIP_CM_STORE && facts.comp_size == facts.size;
    if (!(w->stream = zip_fopen_index(archive, index, 0)))
        fail_in_zip(w->env, zip_get_error(archive));
    else if (w->visit(w->user, &member) == PLAIT_OK)
        read_to_end(w);
    if (w->stream) zip_fclose(w->stream);
    return pl_error_prefix(w->env, "array '%.*s'", (int)member.name.size, member.name.data);
}

/* Discards the archive, which may be NULL. */
static plait_status visit_members(walk *w, zip_t *archive) {
    if (!archive) return pl_status(w->env);
    int64_t count = zip_get_num_entries(archive, 0), arrays = 0;
    for (int64_t i = 0; i < count && !pl_failed(w->env); i++)
        visit_member(w, archive, (zip_uint64_t)i, &arrays);
    zip_discard(archive);
    if (count == 0 || arrays > 0) return pl_status(w->env);
    return pl_fail(w->env, PLAIT_INVALID_DATA,
                   "this zip archive holds no .npy arrays; save a PyTorch tensor or a spreadsheet "
                   "as .npy or CSV");
}

/* A source for libzip that reads the walk's file, of which it keeps nothing in memory. */
static zip_int64_t serve_file(void *user, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    walk *w = user;
    switch (command) {
    case ZIP_SOURCE_READ:
        if (size > w->size - w->at) size = w->size - w->at;
        if (!pl_os_read_at(w->file, w->at, data, size)) {
            zip_error_set(&w->error, ZIP_ER_READ, errno);
            return -1;
        }
        w->at += size;
        return (zip_int64_t)size;
    case ZIP_SOURCE_SEEK: {
        zip_int64_t at = zip_source_seek_compute_offset(w->at, w->size, data, size, &w->error);
        if (at >= 0) w->at = (uint64_t)at;
        return at < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_STAT:
        *(zip_stat_t *)data = (zip_stat_t){.valid = ZIP_STAT_SIZE, .size = w->size};
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_TELL: return (zip_int64_t)w->at;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&w->error, data, size);
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default: return 0; /* There is nothing to open, close or free. */
    }
}

plait_status pl_npz_visit(pl_env *env, int file, uint64_t size, pl_npz_visitor *visit, void *user) {
    walk w = {env, visit, user, file, size};
    zip_error_t error;
    zip_error_init(&error);
    zip_error_init(&w.error);
    zip_source_t *source = zip_source_function_create(serve_file, &w, &error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!archive) {
        fail_in_zip(env, &error);
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return visit_members(&w, archive);
}

typedef struct reader {
    pl_env *env;
    const plait_read_options *options;
    pl_value *dict;
} reader;

static plait_status read_array(void *user, pl_npz_member *member) {
    const reader *r = user;
    pl_value array = {0};
    char *bytes = pl_alloc(r->env, member->size, 1);
    if (bytes && !pl_npz_read(member, bytes, member->size) && !read_to_end(member->walk) &&
        !pl_read_npy(r->env, (plait_string){bytes, member->size}, r->options, &array))
        pl_dict_append(r->env, r->dict, (pl_key){member->name}, &array);
    pl_value_release(&array);
    pl_free(bytes);
    return pl_status(r->env);
}

plait_status pl_read_npz(pl_env *env, plait_string file, const plait_read_options *options,
                         pl_value *out_value) {
    zip_source_t *source;
    out_value->kind = PLAIT_DICT;
    walk w = {env, read_array, &(reader){env, options, out_value}};
    visit_members(&w, open_archive(env, file, ZIP_RDONLY, &source));
    zip_source_free(source);
    return pl_status(env);
}

/* Writing */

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

plait_status pl_npz_read(pl_npz_member *member, void *out_bytes, size_t size) {
    return PLAIT_UNSUPPORTED;
}

int64_t pl_npz_locate(const pl_npz_member *member, plait_string head) {
    return -1;
}

plait_status pl_npz_visit(pl_env *env, int file, uint64_t size, pl_npz_visitor *visit, void *user) {
    return pl_fail_without(env, ".npz files", "PLAIT_WITH_ZIP");
}

plait_status pl_read_npz(pl_env *env, plait_string file, const plait_read_options *options,
                         pl_value *out_value) {
    return pl_fail_without(env, ".npz files", "PLAIT_WITH_ZIP");
}

plait_status pl_write_npz(pl_text *file, const pl_value *value) {
    return pl_fail_without(file->env, ".npz files", "PLAIT_WITH_ZIP");
}

#endif
