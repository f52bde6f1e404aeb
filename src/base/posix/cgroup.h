/* The limits that Linux's control groups, of version 1 or 2, put on this process. */
#ifndef PL_BASE_CGROUP_H
#define PL_BASE_CGROUP_H

#include <stdint.h>

/* The tightest limit of the process's group and of the groups above it, or UINT64_MAX if none has
 * one: in bytes, and in cores' worth of time, rounded up. `root` goes before each path that is
 * read, and is "" but in tests. */
uint64_t pl_cgroup_memory(const char *root);
uint64_t pl_cgroup_cores(const char *root);

#endif
