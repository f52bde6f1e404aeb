/* Finding where the arrays of a shard lie. */
#include "train/data/shards.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/os.h"
#include "io/sniff.h"
#include "io/values/formats.h"
#include "io/values/pieces.h"

#include <string.h>

enum {
    BLOCK = 1 << 16,
    MOST_HELD = 4 << 20, /* So that a small compressed file needs no temporary one. */
};

static void release_buffer(void *buffer) {
    pl_buffer_release(buffer);
}

plait_status pl_add_stored_array(pl_env *env, pl_shards *shards, pl_shard *shard, plait_string name,
                                 pl_stored_array array) {
    pl_arena *arena = &shards->base.arena;
    if (!(array.name = pl_arena_text(env, arena, name.data, name.size))) return pl_status(env);
    pl_buffer_retain(array.tensor.buffer);
    if (array.tensor.buffer)
        PL_TRY(pl_arena_defer(env, arena, release_buffer, array.tensor.buffer));
    PL_TRY(pl_arena_grow(env, arena, &shard->arrays, shard->array_count, sizeof array));
    shard->arrays[shard->array_count++] = array;
    return PLAIT_OK;
}

typedef struct indexer {
    pl_env *env;
    pl_shards *shards;
    pl_shard *shard;
    char *block;
} indexer;

static plait_status add(const indexer *x, plait_string name, pl_tensor tensor, pl_array_place place,
                        uint64_t offset) {
    if (place != PL_IN_MEMORY) {
        tensor.data = NULL;
        tensor.buffer = NULL;
    }
    return pl_add_stored_array(x->env, x->shards, x->shard, name,
                               (pl_stored_array){NULL, tensor, place, offset});
}

/* The spool */

static void close_spool(void *shards) {
    pl_os_close(((pl_shards *)shards)->spool);
}

static plait_status spool(const indexer *x, const void *bytes, size_t size) {
    pl_shards *s = x->shards;
    if (s->spool < 0 && (s->spool = pl_os_open_temporary()) >= 0)
        PL_TRY(pl_arena_defer(x->env, &s->base.arena, close_spool, s));
    if (s->spool >= 0 && pl_os_write_at(s->spool, s->spooled, bytes, size)) {
        s->spooled += size;
        return PLAIT_OK;
    }
    pl_fail_errno(x->env, "cannot unpack it into a temporary file");
    return pl_error_append(x->env, "; set TMPDIR to a folder other than %s, or use numpy.savez",
                           pl_os_temporary_folder());
}

static bool is_small(const indexer *x, uint64_t size) {
    return size <= MOST_HELD && x->shards->held + size <= MOST_HELD;
}

/* .npz */

/* Keeps an array that had to be read whole. */
static plait_status keep(const indexer *x, plait_string name, const pl_tensor *tensor) {
    size_t size = pl_tensor_bytes(tensor);
    if (tensor->rank == 0 || tensor->dtype == PLAIT_STRING || is_small(x, size)) {
        x->shards->held += size;
        return add(x, name, *tensor, PL_IN_MEMORY, 0);
    }
    PL_TRY(add(x, name, *tensor, PL_IN_SPOOL, x->shards->spooled));
    return spool(x, tensor->data, size);
}

static plait_status read_whole(const indexer *x, pl_npz_member *member, plait_string head) {
    char *bytes = pl_alloc(x->env, member->size, 1);
    if (!bytes) return pl_status(x->env);
    memcpy(bytes, head.data, head.size);
    pl_value array = {0};
    if (!pl_npz_read(member, bytes + head.size, member->size - head.size) &&
        !pl_value_decode(x->env, PL_FORMAT_NPY, bytes, member->size, NULL, &array))
        keep(x, member->name, &array.tensor);
    pl_value_release(&array);
    pl_free(bytes);
    return pl_status(x->env);
}

/* Spools a member whose first `done` bytes are in the block. */
static plait_status unpack(const indexer *x, pl_npz_member *member, size_t done) {
    PL_TRY(spool(x, x->block, done));
    for (uint64_t left = member->size - done; left > 0;) {
        size_t size = left < BLOCK ? (size_t)left : BLOCK;
        PL_TRY(pl_npz_read(member, x->block, size));
        PL_TRY(spool(x, x->block, size));
        left -= size;
    }
    return PLAIT_OK;
}

static plait_status index_member(void *user, pl_npz_member *member) {
    const indexer *x = user;
    plait_string head = {x->block, member->size < BLOCK ? (size_t)member->size : BLOCK};
    PL_TRY(pl_npz_read(member, x->block, head.size));
    pl_tensor layout;
    size_t start;
    if (!pl_npy_is_plain(x->env, head, member->size, &layout, &start) || layout.rank == 0)
        return read_whole(x, member, head);
    int64_t offset = pl_npz_locate(member, head);
    if (offset >= 0) return add(x, member->name, layout, PL_IN_FILE, (uint64_t)offset + start);
    if (is_small(x, member->size)) return read_whole(x, member, head);
    PL_TRY(add(x, member->name, layout, PL_IN_SPOOL, x->shards->spooled + start));
    return unpack(x, member, head.size);
}

/* safetensors */

static plait_status index_view(const indexer *x, plait_string name, const pl_tensor *view,
                               const char *file) {
    if (view->rank > 0)
        return add(x, name, *view, PL_IN_FILE, (uint64_t)((const char *)view->data - file));
    pl_tensor scalar;
    if (pl_copy_from_file(x->env, view, &scalar) == PLAIT_OK) keep(x, name, &scalar);
    pl_tensor_release(&scalar);
    return pl_status(x->env);
}

/* A large file is mapped, and only its header is touched. */
static plait_status index_safetensors(const indexer *x) {
    pl_buffer *file = pl_file_read(x->env, x->shard->path);
    pl_value views = {0};
    if (file) pl_index_safetensors(x->env, (plait_string){file->data, file->size}, &views);
    for (size_t i = 0; file && i < views.count && !pl_failed(x->env); i++)
        index_view(x, views.keys[i].text, &views.items[i].tensor, file->data);
    pl_value_release(&views);
    return pl_file_release(x->env, file);
}

/* Either */

static plait_status index_file(indexer *x, int file) {
    pl_shard *shard = x->shard;
    plait_string head = {x->block, shard->facts.size < BLOCK ? (size_t)shard->facts.size : BLOCK};
    if (!pl_os_read_at(file, 0, x->block, head.size))
        return pl_fail_errno(x->env, "cannot read the file");
    const char *verdict = pl_sniff_download(head.data, head.size);
    if (verdict) return pl_fail(x->env, PLAIT_INVALID_DATA, "%s", verdict);
    if (pl_string_has_at(head, 0, "PK\3\4") || pl_has_extension(shard->name, ".npz"))
        return pl_npz_visit(x->env, file, shard->facts.size, index_member, x);
    if (pl_string_has_at(head, 8, "{") || pl_has_extension(shard->name, ".safetensors"))
        return index_safetensors(x);
    return pl_fail(x->env, PLAIT_INVALID_DATA, "this is not an .npz or a safetensors file");
}

static plait_status open_and_index(indexer *x) {
    pl_shard *shard = x->shard;
    char path[PL_PATH_SIZE];
    if (!pl_os_path_facts(shard->name, &shard->facts))
        return pl_fail_errno(x->env, "cannot open the file");
    if (shard->facts.kind != PL_FILE_REGULAR)
        return pl_fail(x->env, PLAIT_IO_ERROR, "a shard must be a regular file");
    int file = pl_os_real_path(shard->name, path) ? pl_os_open(path, PL_OPEN_READ) : -1;
    if (file < 0) return pl_fail_errno(x->env, "cannot open the file");
    if ((shard->path = pl_arena_string(x->env, &x->shards->base.arena, path))) index_file(x, file);
    pl_os_close(file);
    return pl_status(x->env);
}

plait_status pl_index_shard(pl_env *env, pl_shards *shards, pl_shard *shard) {
    indexer x = {env, shards, shard, pl_alloc(env, BLOCK, 1)};
    if (x.block) open_and_index(&x);
    pl_free(x.block);
    return pl_error_prefix(env, "%s", shard->name);
}
