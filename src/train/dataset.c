/* What the kinds of data set share, and telling them apart. */
#include "train/dataset.h"

#include "base/map.h"
#include "base/memory.h"
#include "train/data/paths.h"
#include "train/data/pictures.h"
#include "train/data/shards.h"

#include <string.h>

void *pl_dataset_create(pl_env *env, const pl_dataset_kind *kind, size_t size) {
    pl_dataset *dataset = pl_alloc_zeroed(env, 1, size);
    if (dataset) *dataset = (pl_dataset){kind, env->context};
    return dataset;
}

void pl_dataset_destroy(pl_dataset *dataset) {
    if (!dataset) return;
    pl_value_release(&dataset->example);
    pl_arena_free(&dataset->warnings.arena);
    pl_arena_free(&dataset->arena);
    pl_free(dataset);
}

plait_status pl_dataset_select(pl_env *env, const pl_dataset *dataset, const char *const *keys,
                               int key_count, pl_data_view *out_selection) {
    pl_data_view *s = out_selection;
    const pl_value *example = &dataset->example;
    *s = (pl_data_view){dataset};
    size_t count = key_count > 0 ? (size_t)key_count : example->count;
    if (!(s->keys = pl_arena_alloc(env, &s->arena, count + 1, sizeof *s->keys)))
        return pl_status(env);
    for (size_t i = 0; i < count; i++) {
        const char *key = key_count > 0 ? keys[i] : example->keys[i].text.data;
        if (key) s->keys[s->key_count++] = key;
    }
    return dataset->kind->select(env, s);
}

plait_status pl_hash_tensor(pl_env *env, const pl_tensor *tensor, uint64_t *hash) {
    *hash = pl_hash(*hash, tensor->dims, (size_t)tensor->rank * sizeof(int64_t));
    if (tensor->dtype == PLAIT_STRING) return PLAIT_OK;
    pl_tensor dense;
    PL_TRY(pl_tensor_dense(env, NULL, tensor, tensor->dtype, &dense));
    *hash = pl_hash(*hash, dense.data, pl_tensor_bytes(&dense));
    pl_tensor_release(&dense);
    return PLAIT_OK;
}

/* Opening */

static plait_status add_folder(pl_env *env, pl_arena *scratch, const char *folder,
                               pl_paths *shards) {
    pl_paths entries = {0};
    PL_TRY(pl_list_folder(env, scratch, folder, &entries));
    for (size_t i = 0; i < entries.count; i++)
        if (pl_has_extension(entries.items[i], ".npz|.safetensors"))
            PL_TRY(pl_add_path(env, scratch, shards, entries.items[i]));
    return PLAIT_OK;
}

static plait_status add_matches(pl_env *env, pl_arena *scratch, const char *pattern,
                                pl_paths *shards) {
    pl_paths matches = {0};
    PL_TRY(pl_list_matches(env, scratch, pattern, &matches));
    for (size_t i = 0; i < matches.count; i++)
        PL_TRY(pl_is_folder(matches.items[i])
                   ? add_folder(env, scratch, matches.items[i], shards)
                   : pl_add_path(env, scratch, shards, matches.items[i]));
    return PLAIT_OK;
}

static plait_status add_shards(pl_env *env, pl_arena *scratch, const char *path, pl_paths *shards) {
    pl_file_facts facts;
    if (pl_is_folder(path)) return add_folder(env, scratch, path, shards);
    if (pl_os_entry_facts(path, &facts) || !strpbrk(path, "*?["))
        return pl_add_path(env, scratch, shards, path);
    return add_matches(env, scratch, path, shards);
}

static plait_status open_paths(pl_env *env, pl_arena *scratch, const char *const *paths, int count,
                               const plait_dataset_options *options, pl_dataset **out_dataset) {
    pl_paths shards = {0};
    for (int i = 0; i < count; i++) {
        size_t known = shards.count;
        PL_TRY(add_shards(env, scratch, paths[i], &shards));
        if (shards.count > known) continue;
        if (count == 1 && pl_is_folder(paths[i]))
            return pl_open_pictures(env, paths[i], options, out_dataset);
        return pl_fail(env, PLAIT_IO_ERROR, "%s: there is no .npz or safetensors file there",
                       paths[i]);
    }
    return pl_open_shards(env, shards, out_dataset);
}

plait_status pl_dataset_open(pl_env *env, const char *const *paths, int count,
                             const plait_dataset_options *options, pl_dataset **out_dataset) {
    *out_dataset = NULL;
    if (count < 1) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a data set needs a path");
    pl_arena scratch = {0};
    open_paths(env, &scratch, paths, count, options, out_dataset);
    pl_arena_free(&scratch);
    return pl_status(env);
}
