/* Files that are mapped into memory, and noticing when somebody changes one.
 *
 * A mapping shows the file as it is now, not as it was. So whoever has read from one verifies it
 * before any result leaves the library. Until then reading is safe: a file that has been cut short
 * reads as zeros. Renaming, replacing or deleting a file does not change it. */
#ifndef PL_BASE_MAPPING_H
#define PL_BASE_MAPPING_H

#include "base/buffer.h"
#include "base/os.h"

/* Maps all of an open file that pl_os_can_map() accepts; NULL on failure. Either way it takes over
 * the descriptor. `path` is for messages. */
pl_buffer *pl_mapping_create(pl_env *env, int file, const pl_file_facts *facts, const char *path);

/* Whether two sets of facts are of one file, which was not written to between them. */
bool pl_file_is_same(const pl_file_facts *a, const pl_file_facts *b);

/* Whether an open file has been written to since it had these facts. */
bool pl_file_has_changed(int file, const pl_file_facts *facts);

/* Fails if `buffer` is a mapping whose file has changed. That replaces any earlier error, which the
 * change may have caused. Returns the status that is then set. `buffer` may be NULL. */
plait_status pl_mapping_verify(pl_env *env, const pl_buffer *buffer);

/* A list of mappings; NULL is the empty one. */
typedef struct pl_mappings {
    pl_buffer *buffer;
    const struct pl_mappings *next;
} pl_mappings;

/* pl_mapping_verify() on each. */
plait_status pl_mappings_verify(pl_env *env, const pl_mappings *list);

#endif
