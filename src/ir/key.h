/* Spelling out constants and attributes as keys of bytes. What has equal keys is equal. Each part
 * marks its own end, so parts may follow one another. A failure is left in the key's environment.
 */
#ifndef PL_IR_KEY_H
#define PL_IR_KEY_H

#include "ir/ir.h"

/* A constant with at most this many elements is spelt by them. */
enum { PL_MOST_SPELT_ELEMENTS = 4096 };

void pl_key_int(pl_text *key, int64_t number);
void pl_key_bytes(pl_text *key, const void *bytes, size_t size);
void pl_key_string(pl_text *key, const char *string);

/* A tensor that never changes, or NULL. A large one is spelt as a view of its buffer. That is spelt
 * by how it was made if it is in a store, so the key is the same when it is made again; and
 * otherwise by its serial number, which unlike its address is never used twice. */
void pl_key_constant(pl_text *key, const pl_tensor *tensor);

/* A node's attributes. False if one cannot be spelt, such as a graph. */
bool pl_key_attrs(pl_text *key, const pl_node *node);

#endif
