/* The part of base/os.h that only data sets need: finding files, and reading them in pieces. A
 * function that fails says why in `errno`. */
#ifndef PL_BASE_OS_FILES_H
#define PL_BASE_OS_FILES_H

#include "base/os.h"

/* Takes a name, and returns whether it wants more. */
typedef bool pl_os_name_visitor(void *user, const char *name);

/* Visit, in no order, the names in a folder but for "." and ".."; and the paths that fit a shell
 * pattern, of which there may be none. */
bool pl_os_list_folder(const char *path, pl_os_name_visitor *visit, void *user);
bool pl_os_glob(const char *pattern, pl_os_name_visitor *visit, void *user);

/* Where temporary files go. */
const char *pl_os_temporary_folder(void);

/* A descriptor of a new file there, which has no name and so goes when it is closed; or -1. */
int pl_os_open_temporary(void);

/* Read or write exactly `size` bytes at `offset`. Several threads may share the descriptor. */
bool pl_os_read_at(int file, uint64_t offset, void *out_bytes, size_t size);
bool pl_os_write_at(int file, uint64_t offset, const void *bytes, size_t size);

#endif
