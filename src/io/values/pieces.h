/* Finding the arrays in files that are too large to read whole. */
#ifndef PL_IO_VALUES_PIECES_H
#define PL_IO_VALUES_PIECES_H

#include "base/value.h"

/* Whether a .npy file of `size` bytes that starts with `head` holds numbers in the order and form
 * that a tensor does. If so, it describes them and says where they start. */
bool pl_npy_is_plain(pl_env *env, plait_string head, uint64_t size, pl_tensor *out_layout,
                     size_t *out_start);

/* One .npy file in an archive, open for reading. */
typedef struct pl_npz_member {
    plait_string name; /* Without the extension. */
    uint64_t size;
    struct pl_npz_walk *walk;
} pl_npz_member;

/* Reads the member's next `size` bytes. */
plait_status pl_npz_read(pl_npz_member *member, void *out_bytes, size_t size);

/* Where in the archive the member starts, or -1 if it is compressed. `head` is all that has been
 * read of it. */
int64_t pl_npz_locate(const pl_npz_member *member, plait_string head);

/* Visits each array of an open .npz file of `size` bytes, and then tests its checksum. */
typedef plait_status pl_npz_visitor(void *user, pl_npz_member *member);
plait_status pl_npz_visit(pl_env *env, int file, uint64_t size, pl_npz_visitor *visit, void *user);

/* Fills a zeroed value with a dictionary of tensors that borrow their elements from a safetensors
 * file. The caller releases it on failure too. */
plait_status pl_index_safetensors(pl_env *env, plait_string file, pl_value *out_views);

#endif
