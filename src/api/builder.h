/* The inside of the public builder, which users' gradient rules write through too. */
#ifndef PL_API_BUILDER_H
#define PL_API_BUILDER_H

#include "base/map.h"
#include "ir/ir.h"
#include "plait/builder.h"

struct plait_builder {
    pl_env env;
    pl_model *model;
    pl_graph *graph; /* The one being built. */
    pl_map values;   /* By name. */
};

/* Releases a builder and its model. Ignores NULL. */
void pl_builder_discard(plait_builder *builder);

#endif
