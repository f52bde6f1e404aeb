#include "generate/source.h"

#include "base/spelling.h"

#include <string.h>

static bool is_given(const pl_model_feed *feed) {
    return feed->role == PL_ROLE_SOURCE || feed->role == PL_ROLE_SOURCE_MASK;
}

static const pl_model_feed *first_with(const pl_stage *stages, pl_role role) {
    for (const pl_stage *stage = stages; stage < stages + PL_PART_COUNT; stage++)
        for (int i = 0; i < stage->signature.count; i++)
            if (stage->signature.feeds[i].role == role) return &stage->signature.feeds[i];
    return NULL;
}

const pl_model_feed *pl_main_source(const pl_stage stages[PL_PART_COUNT]) {
    return first_with(stages, PL_ROLE_SOURCE);
}

static plait_status check_key(pl_env *env, const pl_stage *stages, const char *key) {
    pl_guess guess = {.typed = key ? key : ""};
    for (const pl_stage *stage = stages; stage < stages + PL_PART_COUNT; stage++) {
        for (int i = 0; i < stage->signature.count; i++) {
            const pl_model_feed *feed = &stage->signature.feeds[i];
            if (!is_given(feed)) continue;
            if (strcmp(feed->name, guess.typed) == 0) return PLAIT_OK;
            pl_guess_consider(&guess, feed->name);
        }
    }
    pl_fail(env, PLAIT_INVALID_ARGUMENT, "the encoder has no input '%s'", guess.typed);
    return pl_error_suggest(env, &guess);
}

/* What the caller gave for an input, or NULL. The encoder's mask serves the decoders too. */
static const pl_value *given_for(const pl_stage *stages, const pl_value *source,
                                 const pl_model_feed *feed) {
    if (source->kind != PLAIT_DICT) {
        bool is_main = strcmp(feed->name, pl_main_source(stages)->name) == 0;
        return is_main ? source : NULL;
    }
    const pl_value *given = pl_dict_find(source, pl_text_key(feed->name));
    if (given || feed->role != PL_ROLE_SOURCE_MASK) return given;
    return pl_dict_find(source, pl_text_key(first_with(stages, PL_ROLE_SOURCE_MASK)->name));
}

/* A copy in the input's type, and with its batch axis. */
static plait_status copy_given(pl_env *env, const pl_model_feed *feed, const pl_value *given,
                               pl_value *out_value) {
    plait_dtype dtype = feed->shape.dtype;
    if (given->kind != PLAIT_TENSOR || !pl_dtype_in(given->tensor.dtype, PL_NUMBERS) ||
        (pl_dtype_is_float(given->tensor.dtype) != pl_dtype_is_float(dtype) &&
         feed->role == PL_ROLE_SOURCE))
        return pl_fail(env, PLAIT_INVALID_DATA, "input '%s' needs a tensor of %s", feed->name,
                       pl_dtype_is_float(dtype) ? "floats" : "integers");
    pl_tensor tensor = given->tensor, converted;
    if (tensor.rank == feed->shape.rank - 1) {
        int64_t dims[PLAIT_MAX_RANK] = {1};
        memcpy(dims + 1, tensor.dims, (size_t)tensor.rank * sizeof *dims);
        tensor = pl_tensor_broadcast(&tensor, tensor.rank + 1, dims);
    }
    PL_TRY(pl_tensor_dense(env, NULL, &tensor, dtype, &converted));
    if (pl_tensor_clone(env, NULL, &converted, &tensor) == PLAIT_OK)
        *out_value = pl_value_of(tensor);
    pl_tensor_release(&converted);
    return pl_status(env);
}

static plait_status make_mask(pl_env *env, const pl_model_feed *feed, int64_t length,
                              pl_value *out_value) {
    pl_tensor mask = feed->shape;
    for (int axis = 0; axis < mask.rank; axis++)
        if (mask.dims[axis] < 0) mask.dims[axis] = axis == mask.rank - 1 ? length : 1;
    pl_tensor made;
    PL_TRY(pl_tensor_create(env, mask.dtype, mask.rank, mask.dims, &made));
    pl_fill_with(&made, feed->shown);
    *out_value = pl_value_of(made);
    return PLAIT_OK;
}

/* The length of the first thing that a stage reads of the source: ids, samples or hidden states. */
static int64_t source_length(const pl_stage *stage, int64_t otherwise) {
    for (int i = 0; i < stage->signature.count; i++) {
        const pl_model_feed *feed = &stage->signature.feeds[i];
        const pl_value *value = &stage->slots[i].value;
        bool is_encoded = feed->role == PL_ROLE_CARRIED && feed->part == PL_ENCODER;
        if ((feed->role == PL_ROLE_SOURCE || is_encoded) && value->tensor.rank > 0 &&
            value->tensor.rank <= 3)
            return value->tensor.dims[pl_min(value->tensor.rank - 1, 1)];
    }
    return otherwise;
}

/* `length` is that of the source as the stage before saw it, and then as this one does. */
static plait_status give(pl_env *env, pl_stage *stages, pl_part part, const pl_value *source,
                         int64_t *length) {
    pl_stage *stage = &stages[part];
    for (int i = 0; i < stage->signature.count; i++) {
        const pl_model_feed *feed = &stage->signature.feeds[i];
        if (!is_given(feed)) continue;
        pl_value_release(&stage->slots[i].value);
        const pl_value *given = given_for(stages, source, feed);
        if (given) PL_TRY(copy_given(env, feed, given, &stage->slots[i].value));
        if (!given && feed->role == PL_ROLE_SOURCE)
            return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the source lacks input '%s'", feed->name);
    }
    *length = source_length(stage, *length);
    for (int i = 0; i < stage->signature.count; i++)
        if (is_given(&stage->signature.feeds[i]) && stage->slots[i].value.kind == PLAIT_NONE)
            PL_TRY(make_mask(env, &stage->signature.feeds[i], *length, &stage->slots[i].value));
    return PLAIT_OK;
}

plait_status pl_encode(pl_env *env, pl_stage stages[PL_PART_COUNT], const pl_value *source) {
    for (size_t i = 0; source->kind == PLAIT_DICT && i < source->count; i++)
        PL_TRY(check_key(env, stages, source->keys[i].text.data));
    int64_t length = 1;
    PL_TRY(give(env, stages, PL_ENCODER, source, &length));
    if (stages[PL_ENCODER].session && pl_stage_run(env, &stages[PL_ENCODER]))
        return pl_error_prefix(env, "the encoder");
    for (pl_part part = PL_STARTER; part < PL_PART_COUNT; part++) {
        PL_TRY(pl_stage_carry(env, &stages[PL_ENCODER], PL_ENCODER, &stages[part]));
        PL_TRY(give(env, stages, part, source, &length));
    }
    return PLAIT_OK;
}
