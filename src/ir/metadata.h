/* The `metadata_props` of nodes and values, which stay among their extras. */
#ifndef PL_IR_METADATA_H
#define PL_IR_METADATA_H

#include "ir/ir.h"

/* The text stored under `key`, which does not end in a NUL. Its `data` is NULL if there is none. */
plait_string pl_node_metadata(const pl_node *node, const char *key);
plait_string pl_edge_metadata(const pl_edge *edge, const char *key);

/* Item `index`, counted back from the last, of a Python list of strings, as PyTorch writes some
 * metadata; or "". */
pl_label pl_listed_from_end(plait_string list, int index);

#endif
