/* Lists of paths, which lie in an arena. */
#ifndef PL_TRAIN_DATA_PATHS_H
#define PL_TRAIN_DATA_PATHS_H

#include "base/arena.h"

typedef struct pl_paths {
    const char **items;
    size_t count;
} pl_paths;

/* Appends a path, which is not copied. */
plait_status pl_add_path(pl_env *env, pl_arena *arena, pl_paths *paths, const char *path);

/* Fill an empty list, sorted bytewise, with what a folder holds or a glob matches. The first leaves
 * out hidden files, and those that file managers and archivers leave behind. */
plait_status pl_list_folder(pl_env *env, pl_arena *arena, const char *folder, pl_paths *paths);
plait_status pl_list_matches(pl_env *env, pl_arena *arena, const char *pattern, pl_paths *paths);

bool pl_is_folder(const char *path);

/* Whether a path ends, in any case, in one of `extensions`, which are written ".a|.b". */
bool pl_has_extension(const char *path, const char *extensions);

#endif
