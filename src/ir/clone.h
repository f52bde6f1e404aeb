/* Copying models and parts of graphs. */
#ifndef PL_IR_CLONE_H
#define PL_IR_CLONE_H

#include "base/map.h"
#include "ir/ir.h"

/* A copy of `model` that can be changed freely. It shares the tensors and the text, and keeps
 * `model` alive for them. It is untyped: inference starts afresh. */
plait_status pl_model_clone(pl_env *env, const pl_model *model, pl_model **out_model);

/* Copies nodes within one model, remembering which value became which. Start it as
 * `pl_cloner cloner = {.env = env}`. A value with no copy stands for itself. Copies keep their
 * names, operators and types. */
typedef struct pl_cloner {
    pl_env *env;
    pl_map copies; /* By the original's id. */
} pl_cloner;

/* Has `copy` stand for `original` from now on. */
plait_status pl_cloner_bind(pl_cloner *cloner, const pl_edge *original, pl_edge *copy);

/* What stands for `original`, which may be NULL. */
pl_edge *pl_cloner_find(const pl_cloner *cloner, pl_edge *original);

/* Copies a node, with its subgraphs, ahead of `before` in `graph`, or last; NULL on failure. */
pl_node *pl_clone_node(pl_cloner *cloner, const pl_node *node, pl_graph *graph, pl_node *before);

/* Copies the initializers and nodes of `from` likewise. The caller binds its inputs first, and
 * finds its outputs after. */
plait_status pl_clone_body(pl_cloner *cloner, const pl_graph *from, pl_graph *graph,
                           pl_node *before);

/* A whole copy of `from` in `model`, with inputs and outputs and no owner; NULL on failure. */
pl_graph *pl_clone_graph(pl_cloner *cloner, const pl_graph *from, pl_model *model);

void pl_cloner_free(pl_cloner *cloner);

#endif
