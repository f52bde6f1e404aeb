/* A folder of pictures for each class. */
#ifndef PL_TRAIN_DATA_PICTURES_H
#define PL_TRAIN_DATA_PICTURES_H

#include "io/pictures.h"
#include "train/dataset.h"

typedef struct pl_picture_file {
    const char *name; /* Within the data set's folder. */
    int64_t label;
    uint64_t hash; /* Of its bytes. */
} pl_picture_file;

typedef struct pl_pictures {
    pl_dataset base;
    const char *folder, *path; /* As the user has it, and absolute. */
    const char *input, *target;
    plait_picture_options options;
    pl_picture_form form;
    pl_threads *threads;
    pl_picture_file *files;
    int64_t count;
} pl_pictures;

/* The caller destroys the data set, on failure too. */
plait_status pl_open_pictures(pl_env *env, const char *folder, const plait_dataset_options *options,
                              pl_dataset **out_dataset);

/* Finds the files that can be decoded, and their classes; or takes those of `like`, if not NULL. */
plait_status pl_find_pictures(pl_env *env, pl_pictures *pictures, const pl_dataset *like);

/* Decodes a file in the folder, and hashes it. One that is no picture by its name and its first
 * bytes leaves PLAIT_NONE. Messages do not name the file. */
plait_status pl_decode_picture_file(pl_env *env, const pl_pictures *pictures, const char *name,
                                    pl_value *out_picture, uint64_t *out_hash);

/* Does some work for each of `count` files, on the data set's threads. Each has an environment of
 * its own, which `finish` then gets on the caller's thread, in order, with any error. */
typedef struct pl_picture_job {
    plait_status (*work)(void *user, pl_env *env, int64_t index);
    plait_status (*finish)(void *user, const pl_env *env, int64_t index);
    void *user;
} pl_picture_job;

plait_status pl_for_each_picture(pl_env *env, const pl_pictures *pictures, int64_t count,
                                 pl_picture_job job);

#endif
