/* Data to train on that need not fit in memory.
 *
 * A data set gives batches, which are as in train.h. It never changes, so several trainers may use
 * one at once, unless its batches come from a callback. */
#ifndef PLAIT_DATASET_H
#define PLAIT_DATASET_H

#include "plait/pictures.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_dataset plait_dataset;

/* Makes one that shares the memory of a dictionary of tensors. */
PLAIT_API plait_status plait_dataset_of_arrays(plait_context *context, const plait_value *arrays,
                                               plait_dataset **out_dataset, plait_error *error);

typedef struct plait_dataset_options {
    size_t size; /* sizeof(plait_dataset_options) */
    /* The rest is for pictures, which need the model whose one input they are for. */
    const plait_model *model;
    /* NULL for those that the model keeps. Sizes that the model and these leave free are 224. */
    const plait_picture_options *picture;
    const char *target; /* The key of the class numbers; NULL for "label". */
    /* Pictures whose class numbers and preparation these take, as those for validation must. */
    const plait_dataset *like;
    int threads; /* That decode them; 0 for one on each usable core. */
    plait_interrupt interrupt;
} plait_dataset_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_dataset_options_init(plait_dataset_options *options, size_t size);

/* Opens shards, or pictures. Each path is an .npz or safetensors file, a folder of those, or a glob
 * for some. The files of a folder or a glob are sorted by name, and the samples are those of one
 * file after another's. Arrays that are compressed are unpacked into a temporary file.
 *
 * A single folder without such files has a folder of pictures for each class. Classes are numbered
 * in the order of their names. Files that are no pictures or cannot be read, and classes without
 * any, are left out with a warning. Without a context, that of any model is taken. */
PLAIT_API plait_status plait_dataset_open(plait_context *context, const char *const *paths,
                                          int count, const plait_dataset_options *options,
                                          plait_dataset **out_dataset, plait_error *error);

/* Batches that the caller makes, which may all have different shapes. */
typedef struct plait_batch_source {
    size_t size; /* sizeof(plait_batch_source) */
    /* Hands over batch number `index`, from 0, of an epoch, from 1; or NULL past the last. Calls
     * come one at a time, and ahead of need. A failure's status and message are those of the run.
     */
    plait_status (*next)(void *user, int64_t epoch, int64_t index, plait_value **out_batch,
                         plait_error *error);
    void *user;
    int64_t count; /* The batches in an epoch, which a falling schedule needs; 0 if unknown. */

    /* Any `index` under `count` may be asked for, and gives one batch in all epochs. The batches
     * can then be shuffled, and a share held out. Otherwise each epoch counts up from 0. */
    bool is_indexed;
    /* Promises that an epoch has the same batches each time, so that resuming is exact. */
    bool is_repeatable;
    bool same_thread; /* Calls come on the trainer's thread, not on another while that computes. */
} plait_batch_source;

/* Sets the defaults. `size` is `sizeof *source`. */
PLAIT_API void plait_batch_source_init(plait_batch_source *source, size_t size);

PLAIT_API plait_status plait_dataset_of_batches(plait_context *context,
                                                const plait_batch_source *source,
                                                plait_dataset **out_dataset, plait_error *error);

PLAIT_API void plait_dataset_release(plait_dataset *dataset);

/* Warning number `index` from opening it, or NULL past the last. */
PLAIT_API const char *plait_dataset_warning(const plait_dataset *dataset, int index);

/* A batch for plait_trainer_create(), which belongs to the data set; NULL for a callback's. */
PLAIT_API const plait_value *plait_dataset_example(const plait_dataset *dataset);

/* The name of class number `index` of pictures; NULL past the last, and for other data. */
PLAIT_API const char *plait_dataset_class(const plait_dataset *dataset, int index);

/* Count the samples in the arrays with these keys, or with none in all; and read those at some
 * positions, as a list with a batch for each of their shapes. Neither is for a callback's. */
PLAIT_API plait_status plait_dataset_count(const plait_dataset *dataset, const char *const *keys,
                                           int key_count, int64_t *out_count, plait_error *error);
PLAIT_API plait_status plait_dataset_read(const plait_dataset *dataset, const char *const *keys,
                                          int key_count, const int64_t *positions, int64_t count,
                                          plait_value **out_batches, plait_error *error);

/* Makes a model that keeps the names of the pictures' classes, and how they are prepared. */
PLAIT_API plait_status plait_dataset_annotate(const plait_dataset *pictures,
                                              const plait_model *model, plait_model **out_model,
                                              plait_error *error);

/* Whether a model's head suits the pictures: it keeps the names of their classes, or else keeps
 * none and declares as many scores. If not, plait_model_with_head() gives it one that does. */
PLAIT_API bool plait_dataset_suits_head(const plait_dataset *pictures, const plait_model *model);

#ifdef __cplusplus
}
#endif

#endif
