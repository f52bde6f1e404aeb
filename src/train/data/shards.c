#include "train/data/shards.h"

#include "base/hash.h"
#include "base/mapping.h"
#include "base/memory.h"
#include "base/os.h"
#include "io/values/formats.h"

#include <inttypes.h>
#include <string.h>

/* A shard in a selection. */
typedef struct part {
    const pl_shard *shard;
    const pl_stored_array **arrays; /* One for each key. */
    int64_t first, count;           /* Its samples, among all. */
    const struct part *form;        /* The first part whose samples can share a batch with these. */
} part;

static const pl_shards *shards_of(const pl_data_view *s) {
    return (const pl_shards *)s->dataset;
}

static size_t row_bytes(const pl_tensor *tensor) {
    return (size_t)pl_product(tensor->dims, 1, tensor->rank) * pl_dtype_size(tensor->dtype);
}

static plait_status name_shard(pl_env *env, const pl_shard *shard) {
    return shard->name ? pl_error_prefix(env, "%s", shard->name) : pl_status(env);
}

/* Selecting */

static const pl_stored_array *find_array(pl_env *env, const pl_shard *shard, const char *key) {
    for (size_t i = 0; i < shard->array_count; i++)
        if (strcmp(shard->arrays[i].name, key) == 0) return &shard->arrays[i];
    pl_label names = {""};
    for (size_t i = 0; i < shard->array_count; i++)
        pl_label_printf(&names, "%s'%s'", i ? ", " : "", shard->arrays[i].name);
    pl_fail(env, PLAIT_INVALID_DATA, "there is no array '%s'; it has %s", key,
            *names.text ? names.text : "none");
    return NULL;
}

static plait_status find_arrays(pl_env *env, pl_data_view *s, part *p) {
    p->arrays = pl_arena_alloc(env, &s->arena, (size_t)s->key_count + 1, sizeof(void *));
    if (!p->arrays) return pl_status(env);
    const pl_stored_array *leader = NULL;
    for (int k = 0; k < s->key_count; k++) {
        const pl_stored_array *array = p->arrays[k] = find_array(env, p->shard, s->keys[k]);
        if (!array) return pl_status(env);
        if (array->tensor.rank == 0) continue;
        if (!leader) p->count = (leader = array)->tensor.dims[0];
        if (array->tensor.dims[0] != p->count)
            return pl_fail(env, PLAIT_INVALID_DATA,
                           "'%s' has %" PRId64 " samples, and '%s' has %" PRId64, leader->name,
                           p->count, array->name, array->tensor.dims[0]);
    }
    if (leader) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "no array has an axis for the samples");
}

static bool are_alike(const pl_tensor *a, const pl_tensor *b) {
    if (a->dtype != b->dtype || a->rank != b->rank) return false;
    if (a->rank == 0) return memcmp(a->data, b->data, pl_dtype_size(a->dtype)) == 0;
    return memcmp(a->dims + 1, b->dims + 1, (size_t)(a->rank - 1) * sizeof *a->dims) == 0;
}

static bool have_one_form(const pl_data_view *s, const part *a, const part *b) {
    for (int k = 0; k < s->key_count; k++)
        if (!are_alike(&a->arrays[k]->tensor, &b->arrays[k]->tensor)) return false;
    return true;
}

static plait_status place_part(pl_env *env, pl_data_view *s, const part *parts, part *p) {
    PL_TRY(find_arrays(env, s, p));
    p->first = s->count;
    if (__builtin_add_overflow(s->count, p->count, &s->count))
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "there are too many samples");
    for (p->form = parts; p->form != p; p->form++)
        if (p->form->form == p->form && have_one_form(s, p->form, p)) break;
    size_t bytes = 0;
    for (int k = 0; k < s->key_count && p->count > 0; k++)
        if (p->arrays[k]->tensor.rank > 0) bytes += row_bytes(&p->arrays[k]->tensor);
    s->bytes = pl_max(s->bytes, (int64_t)bytes);
    return PLAIT_OK;
}

static plait_status select_arrays(pl_env *env, pl_data_view *s) {
    const pl_shards *shards = shards_of(s);
    part *parts = pl_arena_alloc(env, &s->arena, shards->count, sizeof *parts);
    if (!(s->plan = parts)) return pl_status(env);
    for (size_t i = 0; i < shards->count; i++) {
        parts[i].shard = &shards->items[i];
        if (place_part(env, s, parts, &parts[i])) return name_shard(env, parts[i].shard);
    }
    return PLAIT_OK;
}

/* Reading bytes */

/* It keeps the last shard open. */
typedef struct reader {
    pl_env *env;
    const pl_shards *shards;
    const pl_shard *shard;
    int file;
} reader;

static plait_status close_shard(reader *r) {
    if (!r->shard) return pl_status(r->env);
    if (pl_file_has_changed(r->file, &r->shard->facts)) {
        r->env->error.status = PLAIT_OK; /* The change is the cause of any failure to read. */
        pl_fail(r->env, PLAIT_IO_ERROR, "%s: the file was changed while in use", r->shard->name);
    }
    pl_os_close(r->file);
    r->shard = NULL;
    return pl_status(r->env);
}

static plait_status read_bytes(reader *r, const pl_shard *shard, const pl_stored_array *array,
                               uint64_t start, void *out_bytes, size_t size) {
    if (array->place == PL_IN_FILE && r->shard != shard) {
        PL_TRY(close_shard(r));
        if ((r->file = pl_os_open(shard->path, PL_OPEN_READ)) >= 0) r->shard = shard;
    }
    int file = array->place == PL_IN_FILE ? r->file : r->shards->spool;
    if (file >= 0 && pl_os_read_at(file, array->offset + start, out_bytes, size)) return PLAIT_OK;
    pl_fail_errno(r->env, "cannot read the file");
    return name_shard(r->env, shard);
}

/* Fills `to` with the rows of an array from `row` on. */
static plait_status read_rows(reader *r, const pl_shard *shard, const pl_stored_array *array,
                              int64_t row, pl_tensor to) {
    if (array->place != PL_IN_MEMORY)
        return read_bytes(r, shard, array, (uint64_t)row * row_bytes(&to), to.data,
                          pl_tensor_bytes(&to));
    pl_tensor from = pl_tensor_slice(&array->tensor, 0, row, to.dims[0]);
    pl_tensor_copy(&to, &from);
    return PLAIT_OK;
}

/* Adds an array with room for `count` rows to a batch, unless it has one of that name. */
static plait_status add_room(pl_env *env, pl_value *batch, const pl_stored_array *array,
                             int64_t count) {
    if (pl_dict_find(batch, pl_text_key(array->name))) return PLAIT_OK;
    pl_value room = {.kind = PLAIT_TENSOR};
    pl_tensor like = array->tensor;
    like.dims[0] = count;
    PL_TRY(like.rank == 0 ? pl_tensor_clone(env, NULL, &array->tensor, &room.tensor)
                          : pl_tensor_create(env, like.dtype, like.rank, like.dims, &room.tensor));
    return pl_dict_append(env, batch, pl_text_key(array->name), &room);
}

static plait_status finish_batch(pl_env *env, pl_value *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        pl_tidy_elements(&batch->items[i].tensor);
        PL_TRY(pl_tensor_own_strings(env, &batch->items[i].tensor));
    }
    return PLAIT_OK;
}

/* Reading samples */

static const part *part_with(const pl_data_view *s, int64_t position) {
    const part *low = s->plan, *high = low + shards_of(s)->count - 1;
    while (low < high) {
        const part *middle = low + (high - low) / 2;
        if (position < middle->first + middle->count)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Reads `count` samples that follow each other in a part into a batch, from its row `at`. */
static plait_status read_run(reader *r, const pl_data_view *s, const part *p, int64_t position,
                             int64_t count, const pl_value *batch, int64_t at) {
    for (int k = 0; k < s->key_count; k++) {
        const pl_tensor *to = &pl_dict_find(batch, pl_text_key(s->keys[k]))->tensor;
        if (to->rank > 0)
            PL_TRY(read_rows(r, p->shard, p->arrays[k], position - p->first,
                             pl_tensor_slice(to, 0, at, count)));
    }
    return pl_poll_at(r->env, at);
}

/* Reads the samples that have the form of the first, and strikes out their parts in `left`. */
static plait_status read_form(reader *r, const pl_data_view *s, pl_items items, const part **left,
                              pl_value *batch) {
    const part *form = left[0]->form;
    int64_t count = 0;
    for (int64_t i = 0; i < items.count; i++)
        count += left[i] && left[i]->form == form;
    for (int k = 0; k < s->key_count; k++)
        PL_TRY(add_room(r->env, batch, form->arrays[k], count));
    for (int64_t i = 0, at = 0; i < items.count; i++) {
        const part *p = left[i];
        if (!p || p->form != form) continue;
        int64_t run = 0;
        while (i + run < items.count && left[i + run] == p &&
               items.positions[i + run] == items.positions[i] + run)
            left[i + run++] = NULL;
        PL_TRY(read_run(r, s, p, items.positions[i], run, batch, at));
        at += run;
    }
    return finish_batch(r->env, batch);
}

static plait_status read_samples(pl_env *env, const pl_data_view *s, pl_items items,
                                 pl_value *batches) {
    const part **left = pl_alloc(env, (size_t)items.count, sizeof(const part *));
    if (!left) return pl_status(env);
    for (int64_t i = 0; i < items.count; i++)
        left[i] = part_with(s, items.positions[i]);
    reader r = {env, shards_of(s)};
    for (int64_t i = 0; i < items.count && !pl_failed(env); i++) {
        if (!left[i]) continue;
        pl_value batch = {.kind = PLAIT_DICT};
        pl_items rest = {items.epoch, items.positions + i, items.count - i};
        if (read_form(&r, s, rest, left + i, &batch) == PLAIT_OK)
            pl_list_insert(env, batches, batches->count, &batch);
        pl_value_release(&batch);
    }
    pl_free(left);
    return close_shard(&r);
}

/* Hashing */

enum { BLOCK = 1 << 16 };

/* As pl_hash_tensor(), a block at a time. */
static plait_status hash_array(reader *r, const pl_shard *shard, const pl_stored_array *array,
                               char *block, uint64_t *hash) {
    const pl_tensor *tensor = &array->tensor;
    if (array->place == PL_IN_MEMORY) return pl_hash_tensor(r->env, tensor, hash);
    size_t size = pl_tensor_bytes(tensor), at = 0;
    *hash = pl_hash(*hash, tensor->dims, (size_t)tensor->rank * sizeof(int64_t));
    *hash = pl_hash_begin(*hash, size);
    for (; size - at > BLOCK; at += BLOCK) {
        PL_TRY(pl_poll(r->env));
        PL_TRY(read_bytes(r, shard, array, at, block, BLOCK));
        *hash = pl_hash_more(*hash, block, BLOCK);
    }
    PL_TRY(read_bytes(r, shard, array, at, block, size - at));
    *hash = pl_hash_end(*hash, block, size - at);
    return PLAIT_OK;
}

static plait_status hash_samples(pl_env *env, const pl_data_view *s, uint64_t *hash) {
    reader r = {env, shards_of(s)};
    char *block = pl_alloc(env, BLOCK, 1);
    const part *parts = s->plan;
    for (const part *p = parts; block && p < parts + r.shards->count; p++)
        for (int k = 0; k < s->key_count && !pl_failed(env); k++)
            hash_array(&r, p->shard, p->arrays[k], block, hash);
    pl_free(block);
    return close_shard(&r);
}

/* Opening */

static const pl_dataset_kind kind = {select_arrays, read_samples, hash_samples};

static plait_status create(pl_env *env, size_t count, pl_dataset **out_dataset) {
    pl_shards *shards = pl_dataset_create(env, &kind, sizeof *shards);
    if (!(*out_dataset = (pl_dataset *)shards)) return pl_status(env);
    shards->spool = -1;
    shards->count = count;
    shards->items = pl_arena_alloc(env, &shards->base.arena, count, sizeof *shards->items);
    return pl_status(env);
}

/* The size of a shard's largest sample, or 0 if it has none. */
static size_t widest_row(const pl_shard *shard) {
    size_t widest = 0;
    for (const pl_stored_array *a = shard->arrays; a && a < shard->arrays + shard->array_count; a++)
        if (a->tensor.rank > 0 && a->tensor.dims[0] > 0 && row_bytes(&a->tensor) > widest)
            widest = row_bytes(&a->tensor);
    return widest;
}

/* The first rows of every array, whatever their counts. */
static plait_status read_example(reader *r, pl_value *example) {
    enum { MOST_ROWS = 64, MOST_BYTES = 1 << 18 };
    const pl_shard *shard = r->shards->items;
    while (widest_row(shard) == 0 && shard < r->shards->items + r->shards->count - 1)
        shard++;
    int64_t rows = pl_min(MOST_ROWS, 1 + MOST_BYTES / (1 + (int64_t)widest_row(shard)));
    *example = (pl_value){.kind = PLAIT_DICT};
    for (size_t i = 0; i < shard->array_count; i++) {
        const pl_stored_array *array = &shard->arrays[i];
        size_t known = example->count;
        PL_TRY(add_room(r->env, example, array, pl_min(rows, array->tensor.dims[0])));
        if (example->count > known && array->tensor.rank > 0)
            PL_TRY(read_rows(r, shard, array, 0, example->items[known].tensor));
    }
    return finish_batch(r->env, example);
}

plait_status pl_open_shards(pl_env *env, pl_paths paths, pl_dataset **out_dataset) {
    PL_TRY(create(env, paths.count, out_dataset));
    pl_shards *shards = (pl_shards *)*out_dataset;
    for (size_t i = 0; i < paths.count; i++) {
        shards->items[i].name = pl_arena_string(env, &shards->base.arena, paths.items[i]);
        PL_TRY(pl_poll(env));
        PL_TRY(pl_index_shard(env, shards, &shards->items[i]));
    }
    reader r = {env, shards};
    read_example(&r, &shards->base.example);
    return close_shard(&r);
}

plait_status pl_dataset_of_arrays(pl_env *env, const pl_value *arrays, pl_dataset **out_dataset) {
    PL_TRY(create(env, 1, out_dataset));
    if (arrays->kind != PLAIT_DICT)
        return pl_fail(env, PLAIT_INVALID_DATA, "the data must be arrays by name, not a %s",
                       pl_kind_name(arrays->kind));
    pl_shards *shards = (pl_shards *)*out_dataset;
    shards->base.is_resident = true;
    for (size_t i = 0; i < arrays->count; i++)
        if (arrays->keys[i].text.data && arrays->items[i].kind == PLAIT_TENSOR)
            PL_TRY(pl_add_stored_array(env, shards, shards->items, arrays->keys[i].text,
                                       (pl_stored_array){.tensor = arrays->items[i].tensor}));
    return pl_value_share(env, arrays, &shards->base.example);
}
