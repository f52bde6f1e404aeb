/* pl_hash() of bytes that come in pieces. */
#ifndef PL_BASE_HASH_H
#define PL_BASE_HASH_H

#include "base/map.h"

/* The first takes the size of all the pieces. Each but the last is a multiple of 8 bytes. */
uint64_t pl_hash_begin(uint64_t seed, uint64_t size);
uint64_t pl_hash_more(uint64_t hash, const void *bytes, size_t size);
uint64_t pl_hash_end(uint64_t hash, const void *bytes, size_t size);

#endif
