/* Finding the classes and their pictures. Every file is decoded once beforehand, so that a bad one
 * neither stops a long run nor changes which samples a step has. */
#include "train/data/pictures.h"

#include "base/file.h"
#include "train/data/paths.h"

#include <inttypes.h>
#include <string.h>

enum { DEEPEST = 16, MOST_NAMED = 10, LEFT_OUT = -1 };

/* The folders that one lies in, so that a link back to any is not followed. */
typedef struct ancestry {
    pl_file_facts facts;
    const struct ancestry *parent;
    int depth;
} ancestry;

typedef struct search {
    pl_env *env;
    pl_pictures *pictures;
    pl_arena scratch;
    /* The folders of the classes. Until those are numbered, a file's label is its folder's place.
     */
    pl_paths folders;
    int64_t *counts; /* Of the good pictures in each. */
    int64_t strays, unreadable;
    const char *first_stray, *first_fault;
} search;

static const char *name_of(const char *path) {
    return path + pl_folder_length(path);
}

static const char *full_name(search *s, const char *name) {
    return pl_arena_printf(s->env, &s->scratch, "%s%c%s", s->pictures->folder, *pl_os_separators,
                           name);
}

static void note_stray(search *s, const char *path) {
    if (s->strays++ == 0) s->first_stray = path;
}

/* Listing */

static plait_status add_file(search *s, const char *path) {
    pl_pictures *p = s->pictures;
    pl_arena *arena = &p->base.arena;
    const char *name = path + strlen(p->folder);
    name = pl_arena_string(s->env, arena, name + strspn(name, pl_os_separators));
    if (!name || pl_arena_grow(s->env, arena, &p->files, (size_t)p->count, sizeof *p->files))
        return pl_status(s->env);
    p->files[p->count++] = (pl_picture_file){name, (int64_t)s->folders.count - 1};
    return PLAIT_OK;
}

static bool is_among(const ancestry *folders, const pl_file_facts *facts) {
    for (; folders; folders = folders->parent)
        if (folders->facts.device == facts->device && folders->facts.inode == facts->inode)
            return true;
    return false;
}

/* What cannot be looked at, such as a broken link, is added so that decoding it says why. */
static plait_status add_entry(search *s, const char *path, const ancestry *parent) {
    ancestry here = {.parent = parent, .depth = parent->depth + 1};
    if (!pl_os_path_facts(path, &here.facts) || here.facts.kind == PL_FILE_REGULAR)
        return add_file(s, path);
    if (here.facts.kind != PL_FILE_FOLDER || here.depth > DEEPEST ||
        is_among(parent, &here.facts)) {
        note_stray(s, path);
        return PLAIT_OK;
    }
    pl_paths entries = {0};
    PL_TRY(pl_list_folder(s->env, &s->scratch, path, &entries));
    for (size_t i = 0; i < entries.count; i++)
        PL_TRY(add_entry(s, entries.items[i], &here));
    return PLAIT_OK;
}

/* Folders called train and test that hold folders are parts of a data set, not two classes. */
static plait_status refuse_splits(search *s, const char *folder) {
    if (strcasecmp(name_of(folder), "train") != 0) return PLAIT_OK;
    pl_paths entries = {0};
    PL_TRY(pl_list_folder(s->env, &s->scratch, folder, &entries));
    size_t folders = 0;
    for (size_t i = 0; i < entries.count; i++)
        folders += pl_is_folder(entries.items[i]);
    if (folders < 2 || 2 * folders <= entries.count) return PLAIT_OK;
    return pl_fail(s->env, PLAIT_INVALID_DATA,
                   "%s holds folders, and so seems to be no class; give that as the data", folder);
}

static plait_status list_files(search *s) {
    pl_paths entries = {0};
    ancestry top = {0};
    pl_os_path_facts(s->pictures->path, &top.facts);
    PL_TRY(pl_list_folder(s->env, &s->scratch, s->pictures->folder, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = entries.items[i];
        if (!pl_is_folder(path)) {
            note_stray(s, path);
            continue;
        }
        PL_TRY(refuse_splits(s, path));
        PL_TRY(pl_add_path(s->env, &s->scratch, &s->folders, path));
        PL_TRY(add_entry(s, path, &top));
    }
    s->counts = pl_arena_alloc(s->env, &s->scratch, s->folders.count + 1, sizeof *s->counts);
    return pl_status(s->env);
}

/* Trying the files */

static plait_status try_file(void *user, pl_env *env, int64_t index) {
    const pl_pictures *p = ((const search *)user)->pictures;
    pl_picture_file *file = &p->files[index];
    pl_value picture;
    pl_decode_picture_file(env, p, file->name, &picture, &file->hash);
    if (picture.kind != PLAIT_TENSOR) file->label = LEFT_OUT;
    pl_value_release(&picture);
    return pl_status(env);
}

static plait_status judge_file(void *user, const pl_env *outcome, int64_t index) {
    search *s = user;
    const pl_picture_file *file = &s->pictures->files[index];
    if (file->label != LEFT_OUT) {
        s->counts[file->label]++;
        return PLAIT_OK;
    }
    const char *path = full_name(s, file->name), *why = outcome->error.message;
    if (!path) return pl_status(s->env);
    if (pl_status(outcome) == PLAIT_OUT_OF_MEMORY)
        return pl_fail(s->env, PLAIT_OUT_OF_MEMORY, "%s: %s", path, why);
    if (!pl_failed(outcome)) {
        note_stray(s, path);
        return PLAIT_OK;
    }
    if (!s->first_fault) s->first_fault = pl_arena_printf(s->env, &s->scratch, "%s: %s", path, why);
    if (++s->unreadable > MOST_NAMED) return pl_status(s->env);
    return pl_warn(s->env, &s->pictures->base.warnings, "%s is left out: %s", path, why);
}

static plait_status warn_of_files(search *s) {
    pl_warnings *warnings = &s->pictures->base.warnings;
    if (s->unreadable > MOST_NAMED)
        PL_TRY(pl_warn(s->env, warnings, "in all, %" PRId64 " pictures cannot be read",
                       s->unreadable));
    if (s->strays == 1)
        return pl_warn(s->env, warnings, "%s is left out: it is no picture in a class's folder",
                       s->first_stray);
    if (s->strays == 0) return PLAIT_OK;
    return pl_warn(s->env, warnings,
                   "%" PRId64 " files are left out that are no pictures in a class's folder, such "
                   "as %s",
                   s->strays, s->first_stray);
}

/* Numbering the classes */

static plait_status add_class(search *s, const char *name) {
    pl_dataset *d = &s->pictures->base;
    if (!(name = pl_arena_string(s->env, &d->arena, name))) return pl_status(s->env);
    PL_TRY(pl_arena_grow(s->env, &d->arena, &d->classes, (size_t)d->class_count, sizeof name));
    d->classes[d->class_count++] = name;
    return PLAIT_OK;
}

/* Both lists of names are sorted, so the search goes on from `*number`. */
static plait_status find_class(search *s, const char *folder, int *number) {
    const pl_dataset *d = &s->pictures->base;
    for (; *number < d->class_count; ++*number)
        if (strcmp(d->classes[*number], name_of(folder)) == 0) return PLAIT_OK;
    return pl_fail(s->env, PLAIT_INVALID_DATA, "%s is not among the classes that are trained on",
                   folder);
}

/* Replaces each folder's count by its class's number. */
static plait_status number_classes(search *s, const pl_dataset *like) {
    for (int i = 0; like && i < like->class_count; i++)
        PL_TRY(add_class(s, like->classes[i]));
    int number = 0;
    for (size_t i = 0; i < s->folders.count; i++) {
        const char *folder = s->folders.items[i];
        if (s->counts[i] == 0) {
            PL_TRY(pl_warn(s->env, &s->pictures->base.warnings,
                           "%s is left out: it has no pictures", folder));
            continue;
        }
        if (!like) PL_TRY(add_class(s, name_of(folder)));
        PL_TRY(find_class(s, folder, &number));
        s->counts[i] = number;
    }
    return PLAIT_OK;
}

static void keep_good_files(const search *s) {
    pl_pictures *p = s->pictures;
    int64_t kept = 0;
    for (int64_t i = 0; i < p->count; i++) {
        pl_picture_file file = p->files[i];
        if (file.label == LEFT_OUT) continue;
        file.label = s->counts[file.label];
        p->files[kept++] = file;
    }
    p->count = kept;
}

static plait_status require_classes(const search *s) {
    const pl_pictures *p = s->pictures;
    if (p->count > 0 && p->base.class_count > 1) return PLAIT_OK;
    if (p->count > 0)
        pl_fail(s->env, PLAIT_INVALID_DATA, "%s has pictures of only one class, '%s'", p->folder,
                p->base.classes[0]);
    else
        pl_fail(s->env, PLAIT_INVALID_DATA,
                "%s has neither .npz or safetensors files, nor a folder of pictures for each class",
                p->folder);
    return s->first_fault ? pl_error_append(s->env, "; %s", s->first_fault) : pl_status(s->env);
}

static plait_status find_pictures(search *s, const pl_dataset *like) {
    PL_TRY(list_files(s));
    PL_TRY(pl_for_each_picture(s->env, s->pictures, s->pictures->count,
                               (pl_picture_job){try_file, judge_file, s}));
    PL_TRY(warn_of_files(s));
    PL_TRY(number_classes(s, like));
    keep_good_files(s);
    return require_classes(s);
}

plait_status pl_find_pictures(pl_env *env, pl_pictures *pictures, const pl_dataset *like) {
    search s = {env, pictures};
    find_pictures(&s, like);
    pl_arena_free(&s.scratch);
    return pl_status(env);
}
