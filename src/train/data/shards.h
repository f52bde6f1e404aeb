/* Arrays in files, of which any rows can be read. So shards are shuffled exactly as the same
 * samples in memory would be. */
#ifndef PL_TRAIN_DATA_SHARDS_H
#define PL_TRAIN_DATA_SHARDS_H

#include "train/data/paths.h"
#include "train/dataset.h"

typedef enum pl_array_place { PL_IN_MEMORY, PL_IN_FILE, PL_IN_SPOOL } pl_array_place;

/* Scalars and text are always in memory. */
typedef struct pl_stored_array {
    const char *name;
    pl_tensor tensor; /* Unless it is in memory, it is row-major and has no data. */
    pl_array_place place;
    uint64_t offset;
} pl_stored_array;

/* A file is open only while it is read, since there may be more than a process can hold. */
typedef struct pl_shard {
    const char *name, *path; /* As the user has it, and absolute. NULL for a caller's arrays. */
    pl_file_facts facts;
    pl_stored_array *arrays;
    size_t array_count;
} pl_shard;

typedef struct pl_shards {
    pl_dataset base;
    pl_shard *items;
    size_t count;
    /* A temporary file with the arrays whose rows cannot be read where they are; or -1. */
    int spool;
    uint64_t spooled, held; /* The bytes in that, and those of such arrays that stay in memory. */
} pl_shards;

/* The caller destroys the data set, on failure too. */
plait_status pl_open_shards(pl_env *env, pl_paths paths, pl_dataset **out_dataset);

/* Finds the arrays of a shard that has its name. */
plait_status pl_index_shard(pl_env *env, pl_shards *shards, pl_shard *shard);

/* Adds an array to a shard, and shares its memory if it is there. */
plait_status pl_add_stored_array(pl_env *env, pl_shards *shards, pl_shard *shard, plait_string name,
                                 pl_stored_array array);

#endif
