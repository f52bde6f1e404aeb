/* What has been made from a model's weights: their packed forms, and large folded constants. A
 * loaded model and all its copies have one store, so their plans hold each of those once.
 *
 * An entry is found by its key (key.h), which says how it was made and from what. The store does
 * not keep entries alive: each goes with the last tensor that shares it. An entry is complete
 * before it is added, and never changes. Any thread may use a store, and none waits for another's
 * work: if two make the same entry at once, the later one drops its own. */
#ifndef PL_IR_STORE_H
#define PL_IR_STORE_H

#include "base/tensor.h"

typedef struct pl_store pl_store;

/* NULL on failure. */
pl_store *pl_store_create(pl_env *env);

/* Both ignore NULL. */
pl_store *pl_store_retain(pl_store *store);
void pl_store_release(pl_store *store);

/* Whether there is an entry with this key, which `out_tensor` then shares. */
bool pl_store_find(pl_store *store, const pl_text *key, pl_tensor *out_tensor);

/* Replaces `tensor`, which has a buffer, by the entry with this key. If there is none, the tensor
 * becomes that entry. On failure it stays as it was. */
plait_status pl_store_add(pl_env *env, pl_store *store, const pl_text *key, pl_tensor *tensor);

/* The key of a buffer of kind PL_BUFFER_STORED. */
plait_string pl_store_key_of(const pl_buffer *buffer);

#endif
