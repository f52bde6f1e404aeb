/* Reading a file as one block of memory, and replacing one whole or not at all. The messages do
 * not name the file: the caller knows what the user calls it. */
#ifndef PL_BASE_FILE_H
#define PL_BASE_FILE_H

#include "base/buffer.h"

#include <stdio.h>

/* The bytes of a file or a pipe, or NULL on failure. A large file is mapped, not read. */
pl_buffer *pl_file_read(pl_env *env, const char *path);

/* Releases those bytes, which may be NULL, and fails if the file has changed under its reader. */
plait_status pl_file_release(pl_env *env, pl_buffer *file);

/* The length of the part of `path` that names its folder, with the final slash; 0 if none does. */
size_t pl_folder_length(const char *path);

/* A file being written under a temporary name. A failed write is recorded in the environment, and
 * later ones do nothing. */
typedef struct pl_draft {
    pl_env *env;
    FILE *stream;
    char *path;      /* What it will replace, with links followed. */
    char *temporary; /* NULL for a device or a pipe, which is written directly. */
    uint64_t size;
} pl_draft;

/* Starts a draft of `path`. Whether or not that works, the caller ends it with pl_draft_close(). */
plait_status pl_draft_open(pl_env *env, const char *path, pl_draft *out_draft);

void pl_draft_write(pl_draft *draft, const void *bytes, size_t size);

/* Puts what is written so far on the disk, so that a full disk shows before anything is replaced.
 */
plait_status pl_draft_flush(pl_draft *draft);

/* Replaces the file by the draft, unless the environment has an error: then it drops the draft. */
plait_status pl_draft_close(pl_draft *draft);

/* Replaces the file at `path` by `size` bytes. */
plait_status pl_file_write(pl_env *env, const char *path, const void *bytes, size_t size);

#endif
