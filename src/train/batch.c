#include "train/batch.h"

#include "base/value_ops.h"
#include "plait/train.h"

#include <inttypes.h>
#include <math.h>

static const char *const role_names[] = {"input", "target", "mask", "lengths"};

plait_status pl_add_feed(pl_env *env, pl_arena *arena, pl_feeds *feeds, pl_feed feed) {
    if (!(feed.key = pl_arena_string(env, arena, feed.key))) return pl_status(env);
    PL_TRY(pl_arena_grow(env, arena, &feeds->items, (size_t)feeds->count, sizeof feed));
    feeds->items[feeds->count++] = feed;
    return PLAIT_OK;
}

/* Finding the arrays */

static pl_label list_keys(const pl_value *batch) {
    pl_label names = {""};
    for (size_t i = 0; i < batch->count; i++)
        if (batch->keys[i].text.data)
            pl_label_printf(&names, "%s'%s'", *names.text ? ", " : "", batch->keys[i].text.data);
    return *names.text ? names : (pl_label){"none"};
}

static plait_status require_samples(pl_env *env, const pl_tensor *array, const char *key,
                                    pl_feed_role role) {
    if (array->rank > 0 && array->dims[0] > 0) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "the %s '%s' is %s, and so has no samples",
                   role_names[role], key, pl_tensor_label(array).text);
}

const pl_value *pl_find_array(pl_env *env, const pl_value *batch, const char *key,
                              pl_feed_role role) {
    if (batch->kind != PLAIT_DICT) {
        pl_fail(env, PLAIT_INVALID_DATA, "the data must be arrays by name, not a %s",
                pl_kind_name(batch->kind));
        return NULL;
    }
    const pl_value *array = pl_dict_find(batch, pl_text_key(key));
    if (!array || array->kind != PLAIT_TENSOR) {
        pl_fail(env, PLAIT_INVALID_DATA, "the data has no array for the %s '%s'; it has %s",
                role_names[role], key, list_keys(batch).text);
        return NULL;
    }
    if (role == PL_FEED_INPUT) return array;
    if (pl_require_numbers(env, &array->tensor)) return NULL;
    return require_samples(env, &array->tensor, key, role) ? NULL : array;
}

static bool is_fed(pl_feeds feeds, pl_key key) {
    for (int i = 0; i < feeds.count; i++)
        if (pl_key_same(key, pl_text_key(feeds.items[i].key))) return true;
    return false;
}

plait_status pl_warn_of_unused_arrays(pl_env *env, pl_feeds feeds, const pl_value *batch,
                                      pl_warnings *warnings) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->keys[i].text.data && !is_fed(feeds, batch->keys[i]))
            PL_TRY(pl_warn(env, warnings,
                           "the array '%s' is ignored: neither the model nor the loss takes it",
                           batch->keys[i].text.data));
    return PLAIT_OK;
}

/* Checking them */

static plait_status check_classes(pl_env *env, const pl_feed *feed, const pl_tensor *target) {
    int64_t classes = feed->classes;
    for (int64_t i = 0, count = classes > 0 ? pl_tensor_count(target) : 0; i < count; i++) {
        double label = pl_tensor_float(target, i);
        if (label == PLAIT_IGNORED_CLASS ||
            (label >= 0 && label < (double)classes && label == floor(label)))
            continue;
        pl_fail(env, PLAIT_INVALID_DATA,
                "the target '%s' holds %g, and classes are numbered from 0", feed->key, label);
        return classes < INT64_MAX ? pl_error_append(env, " to %" PRId64, classes - 1)
                                   : pl_status(env);
    }
    return PLAIT_OK;
}

/* The array that tells how many samples there are: the first target, or else the first that is no
 * scalar; or -1. */
static int find_leader(pl_feeds feeds, const pl_value *arrays) {
    for (int i = 0; i < feeds.count; i++)
        if (feeds.items[i].role == PL_FEED_TARGET) return i;
    for (int i = 0; i < feeds.count; i++)
        if (arrays->items[i].tensor.rank > 0) return i;
    return -1;
}

plait_status pl_require_equal_counts(pl_env *env, pl_feeds feeds, const pl_value *arrays) {
    int leader = find_leader(feeds, arrays);
    int64_t count = arrays->items[leader].tensor.dims[0];
    for (int i = 0; i < feeds.count; i++) {
        const pl_tensor *array = &arrays->items[i].tensor;
        if (array->rank > 0 && array->dims[0] != count)
            return pl_fail(env, PLAIT_INVALID_DATA,
                           "'%s' has %" PRId64 " samples, and the %s '%s' has %" PRId64,
                           feeds.items[i].key, array->dims[0], role_names[feeds.items[leader].role],
                           feeds.items[leader].key, count);
    }
    return PLAIT_OK;
}

plait_status pl_arrange(pl_env *env, pl_feeds feeds, const pl_value *batch, pl_warnings *warnings,
                        pl_samples *out_samples) {
    *out_samples = (pl_samples){{.kind = PLAIT_LIST}};
    pl_value *arrays = &out_samples->arrays;
    for (int i = 0; i < feeds.count; i++) {
        const pl_value *array = pl_find_array(env, batch, feeds.items[i].key, feeds.items[i].role);
        if (!array) return pl_status(env);
        PL_TRY(check_classes(env, &feeds.items[i], &array->tensor));
        pl_value shared = pl_value_of(pl_tensor_share(&array->tensor));
        PL_TRY(pl_list_insert(env, arrays, arrays->count, &shared));
    }
    int leader = find_leader(feeds, arrays);
    if (leader < 0) return pl_fail(env, PLAIT_INVALID_DATA, "no input has an axis for the samples");
    const pl_feed *feed = &feeds.items[leader];
    PL_TRY(require_samples(env, &arrays->items[leader].tensor, feed->key, feed->role));
    out_samples->count = arrays->items[leader].tensor.dims[0];
    if (feed->role == PL_FEED_TARGET) PL_TRY(pl_require_equal_counts(env, feeds, arrays));
    return pl_warn_of_unused_arrays(env, feeds, batch, warnings);
}

/* Cutting them */

/* Floats take the float type that is wanted, and integers the integer type. */
static plait_status convert(pl_env *env, pl_value *array, plait_dtype wanted) {
    plait_dtype given = array->tensor.dtype;
    if (given == wanted || !((pl_dtype_is_float(given) && pl_dtype_is_float(wanted)) ||
                             (pl_dtype_is_integer(given) && pl_dtype_is_integer(wanted))))
        return PLAIT_OK;
    pl_value taken;
    pl_value_move(&taken, array);
    pl_value_cast(env, &taken, wanted, array);
    pl_value_release(&taken);
    return pl_status(env);
}

plait_status pl_take_batch(pl_env *env, pl_feeds feeds, const pl_samples *samples, int64_t begin,
                           int64_t end, pl_value *out_arrays) {
    const pl_value *arrays = &samples->arrays;
    int leader = find_leader(feeds, arrays);
    bool is_whole = !samples->order && end - begin == arrays->items[leader].tensor.dims[0];
    if (!is_whole) PL_TRY(pl_require_equal_counts(env, feeds, arrays));
    for (int i = 0; i < feeds.count; i++) {
        const pl_value *array = &arrays->items[i];
        if (is_whole || array->tensor.rank == 0)
            PL_TRY(pl_value_share(env, array, &out_arrays[i]));
        else if (samples->order)
            PL_TRY(
                pl_value_index(env, array, 0, samples->order + begin, end - begin, &out_arrays[i]));
        else
            PL_TRY(pl_value_sub(env, array, begin, end, &out_arrays[i]));
        PL_TRY(convert(env, &out_arrays[i], feeds.items[i].dtype));
    }
    return PLAIT_OK;
}
