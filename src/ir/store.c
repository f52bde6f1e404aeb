/* The entries form a digital search tree on their keys' hashes. Unlike a hash table it never has to
 * grow, which matters because the library's lock guards it, and nothing may allocate under that. */
#include "ir/store.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"

#include <string.h>

typedef struct entry {
    pl_buffer buffer; /* Stands for the tensor's own, and counts the entry's users. */
    pl_tensor tensor;
    pl_store *store;
    struct entry *children[2];
    uint64_t hash;
    size_t key_size;
    char key[];
} entry;

struct pl_store {
    atomic_int references; /* From models and entries. */
    entry *root;
};

pl_store *pl_store_create(pl_env *env) {
    pl_store *store = pl_alloc_zeroed(env, 1, sizeof *store);
    if (store) atomic_init(&store->references, 1);
    return store;
}

pl_store *pl_store_retain(pl_store *store) {
    if (store) atomic_fetch_add(&store->references, 1);
    return store;
}

void pl_store_release(pl_store *store) {
    if (store && atomic_fetch_sub(&store->references, 1) == 1) pl_free(store);
}

/* The tree */

static entry **descend(entry *parent, uint64_t hash, unsigned depth) {
    return &parent->children[hash >> depth % 64 & 1];
}

/* An entry whose last user has gone stays in the tree until that thread gets the lock. */
static bool retain_if_alive(entry *self) {
    int count = atomic_load(&self->buffer.references);
    while (count > 0)
        if (atomic_compare_exchange_weak(&self->buffer.references, &count, count + 1)) return true;
    return false;
}

/* The link to the entry with this key, which is retained; or else the empty link where it goes. */
static entry **search(pl_store *store, const pl_text *key, uint64_t hash) {
    entry **link = &store->root;
    for (unsigned depth = 0; *link; link = descend(*link, hash, depth++))
        if ((*link)->hash == hash && (*link)->key_size == key->size &&
            memcmp((*link)->key, key->data, key->size) == 0 && retain_if_alive(*link))
            break;
    return link;
}

/* Any leaf below an entry can take its place, since its hash leads through there. */
static void detach(entry *self) {
    entry **link = &self->store->root;
    for (unsigned depth = 0; *link != self; depth++)
        link = descend(*link, self->hash, depth);
    entry **last = link;
    while ((*last)->children[0] || (*last)->children[1])
        last = &(*last)->children[(*last)->children[0] == NULL];
    entry *leaf = *last;
    *last = NULL;
    if (leaf == self) return;
    memcpy(leaf->children, self->children, sizeof leaf->children);
    *link = leaf;
}

/* Entries */

static void destroy(pl_buffer *buffer) {
    entry *self = (entry *)buffer;
    pl_os_lock();
    detach(self);
    pl_os_unlock();
    pl_tensor_release(&self->tensor);
    pl_store_release(self->store);
    pl_free(self);
}

static uint64_t hash_of(const pl_store *store, const pl_text *key) {
    return pl_hash((uintptr_t)store, key->data, key->size);
}

static pl_tensor tensor_of(entry *retained) {
    pl_tensor tensor = retained->tensor;
    tensor.buffer = &retained->buffer;
    return tensor;
}

bool pl_store_find(pl_store *store, const pl_text *key, pl_tensor *out_tensor) {
    uint64_t hash = hash_of(store, key);
    pl_os_lock();
    entry *found = *search(store, key, hash);
    pl_os_unlock();
    if (found) *out_tensor = tensor_of(found);
    return found != NULL;
}

plait_status pl_store_add(pl_env *env, pl_store *store, const pl_text *key, pl_tensor *tensor) {
    entry *added = pl_alloc(env, 1, sizeof *added + key->size);
    if (!added) return pl_status(env);
    const pl_buffer *own = tensor->buffer;
    *added = (entry){{1, PL_BUFFER_STORED, own->data, own->size, NULL, destroy,
                      .device_memory = own->device_memory},
                     *tensor,
                     store,
                     .hash = hash_of(store, key),
                     .key_size = key->size};
    memcpy(added->key, key->data, key->size);

    pl_os_lock();
    entry **link = search(store, key, added->hash);
    if (!*link) *link = added;
    entry *kept = *link;
    pl_os_unlock();

    if (kept == added) {
        pl_store_retain(store);
    } else {
        pl_tensor_release(tensor);
        pl_free(added);
    }
    *tensor = tensor_of(kept);
    return PLAIT_OK;
}

plait_string pl_store_key_of(const pl_buffer *buffer) {
    const entry *self = (const entry *)buffer;
    return (plait_string){self->key, self->key_size};
}
