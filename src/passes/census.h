/* Counting a model's operators and weights, subgraphs and functions included. */
#ifndef PL_PASSES_CENSUS_H
#define PL_PASSES_CENSUS_H

#include "base/map.h"
#include "ir/ir.h"

typedef struct pl_census_entry {
    const char *name;      /* "Name", or "domain:Name" outside ONNX's own domain. */
    const pl_node *sample; /* The first such node. */
    int64_t count;
} pl_census_entry;

typedef struct pl_census {
    pl_arena arena;
    pl_map by_name;
    pl_census_entry **tallies; /* The commonest first. */
    size_t tally_count;
    int64_t nodes, tensors, elements, bytes; /* The bytes are those in a file. */
} pl_census;

/* The caller frees the census, also on failure. */
plait_status pl_take_census(pl_env *env, const pl_model *model, pl_census *out_census);
void pl_census_free(pl_census *census);

#endif
