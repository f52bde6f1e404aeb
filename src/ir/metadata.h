/* The `metadata_props` of nodes and values, which stay among their extras. */
#ifndef PL_IR_METADATA_H
#define PL_IR_METADATA_H

#include "ir/ir.h"

/* The text stored under `key`, which does not end in a NUL. Its `data` is NULL if there is none. */
plait_string pl_node_metadata(const pl_node *node, const char *key);
plait_string pl_edge_metadata(const pl_edge *edge, const char *key);

#endif
