#include "train/data/paths.h"

#include "base/os.h"

#include <stdlib.h>
#include <string.h>

plait_status pl_add_path(pl_env *env, pl_arena *arena, pl_paths *paths, const char *path) {
    PL_TRY(pl_arena_grow(env, arena, &paths->items, paths->count, sizeof path));
    paths->items[paths->count++] = path;
    return PLAIT_OK;
}

typedef struct listing {
    pl_env *env;
    pl_arena *arena;
    pl_paths *paths;
    const char *folder, *separator;
} listing;

static bool add_name(void *user, const char *name) {
    const listing *l = user;
    const char *path = pl_arena_printf(l->env, l->arena, "%s%.1s%s", l->folder, l->separator, name);
    return path && !pl_add_path(l->env, l->arena, l->paths, path) &&
           !pl_poll_at(l->env, (int64_t)l->paths->count);
}

static bool add_entry(void *user, const char *name) {
    static const char *const litter[] = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir"};
    for (int i = 0; i < PL_COUNT(litter); i++)
        if (strcasecmp(name, litter[i]) == 0) return true;
    return *name == '.' || add_name(user, name);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static plait_status finish(const listing *l, bool is_listed, const char *path) {
    if (!is_listed) pl_fail_errno(l->env, "cannot list the files");
    if (l->paths->count > 1) qsort(l->paths->items, l->paths->count, sizeof path, compare_paths);
    return pl_error_prefix(l->env, "%s", path);
}

plait_status pl_list_folder(pl_env *env, pl_arena *arena, const char *folder, pl_paths *paths) {
    bool is_closed = *folder && strchr(pl_os_separators, folder[strlen(folder) - 1]);
    listing l = {env, arena, paths, folder, is_closed ? "" : pl_os_separators};
    return finish(&l, pl_os_list_folder(folder, add_entry, &l), folder);
}

plait_status pl_list_matches(pl_env *env, pl_arena *arena, const char *pattern, pl_paths *paths) {
    listing l = {env, arena, paths, "", ""};
    return finish(&l, pl_os_glob(pattern, add_name, &l), pattern);
}

bool pl_is_folder(const char *path) {
    pl_file_facts facts;
    return pl_os_path_facts(path, &facts) && facts.kind == PL_FILE_FOLDER;
}

bool pl_has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(path, '.');
    for (const char *at = extensions; dot && *at;) {
        size_t length = strcspn(at, "|");
        if (strlen(dot) == length && strncasecmp(dot, at, length) == 0) return true;
        at += length + (at[length] == '|');
    }
    return false;
}
