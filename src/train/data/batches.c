/* Batches from the caller's callback. */
#include "train/dataset.h"

#include "base/memory.h"

#include <inttypes.h>

static plait_status select_batches(pl_env *env, pl_data_view *s) {
    s->count = s->dataset->batches.count;
    return PLAIT_OK;
}

/* Leaves PLAIT_NONE past the last. */
static plait_status fetch(pl_env *env, const plait_batch_source *source, int64_t epoch,
                          int64_t index, pl_value *out_batch) {
    *out_batch = (pl_value){0};
    plait_value *batch = NULL;
    plait_error error = {.message = "the source of batches failed"};
    PL_TRY(pl_poll(env));
    plait_status status = source->next(source->user, epoch, index, &batch, &error);
    if (status) return pl_fail(env, status, "%.*s", (int)sizeof error.message, error.message);
    if (!batch && !source->is_indexed) return PLAIT_OK;
    if (batch) pl_value_move(out_batch, batch);
    pl_free(batch);
    if (out_batch->kind == PLAIT_DICT && !pl_require_host(env, out_batch)) return PLAIT_OK;
    pl_fail(env, PLAIT_INVALID_DATA,
            "the batch at index %" PRId64 " must be arrays by name, not %s", index,
            pl_kind_name(out_batch->kind));
    pl_value_release(out_batch);
    return pl_status(env);
}

static plait_status read_batches(pl_env *env, const pl_data_view *s, pl_items items,
                                 pl_value *batches) {
    for (int64_t i = 0; i < items.count; i++) {
        pl_value batch;
        PL_TRY(fetch(env, &s->dataset->batches, items.epoch, items.positions[i], &batch));
        if (batch.kind == PLAIT_NONE) break;
        PL_TRY(pl_list_insert(env, batches, batches->count, &batch));
    }
    return PLAIT_OK;
}

static plait_status hash_batches(pl_env *env, const pl_data_view *s, uint64_t *hash) {
    for (int64_t i = 0; i < s->count && s->dataset->batches.is_indexed && !pl_failed(env); i++) {
        pl_value batch;
        PL_TRY(fetch(env, &s->dataset->batches, 1, i, &batch));
        for (int k = 0; k < s->key_count; k++) {
            const pl_value *array = pl_dict_find(&batch, pl_text_key(s->keys[k]));
            if (array && array->kind == PLAIT_TENSOR) pl_hash_tensor(env, &array->tensor, hash);
        }
        pl_value_release(&batch);
    }
    return pl_status(env);
}

plait_status pl_dataset_of_batches(pl_env *env, const plait_batch_source *source,
                                   pl_dataset **out_dataset) {
    static const pl_dataset_kind kind = {select_batches, read_batches, hash_batches};
    *out_dataset = NULL;
    if (!source->next || source->count < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "a source of batches needs a callback, and a count of at least 0");
    if ((*out_dataset = pl_dataset_create(env, &kind, sizeof **out_dataset)))
        (*out_dataset)->batches = *source;
    return pl_status(env);
}
