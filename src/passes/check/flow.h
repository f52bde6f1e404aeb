/* Following the positions along one size of the inputs, to show that they stay apart.
 *
 * Each value gets a flow, which says which positions its elements depend on. Most nodes pass that
 * on along the tracks of their axis rules. Whatever no rule vouches for counts as mixed, so that a
 * model which passes is independent. */
#ifndef PL_PASSES_CHECK_FLOW_H
#define PL_PASSES_CHECK_FLOW_H

#include "passes/batch.h"

typedef enum pl_flow_kind {
    PL_FLOW_NONE = 0, /* It depends on no position's data. */
    PL_FLOW_APART,    /* Each position has its own elements, at `place`: in each item, if a list. */
    PL_FLOW_CUT,   /* Likewise, but `node` cut them across axes; `place.inner` is their stride. */
    PL_FLOW_ITEMS, /* It is a sequence with one item for each position. */
    PL_FLOW_ONE,   /* It depends only on the position that the loop `node` is at. */
    PL_FLOW_MIXED, /* It may depend on any position, because of `node`. */
} pl_flow_kind;

typedef enum pl_mix_reason {
    PL_MIX_COMBINES, /* The node combines the elements along `place.axis` of `edge`. */
    PL_MIX_MOVES,    /* It may rearrange them. */
    PL_MIX_PAIRS,    /* It brings together values that hold the positions in different places. */
    PL_MIX_CUTS,     /* It is a reshape that cuts across them. */
    PL_MIX_CARRIES,  /* It is a loop over them, which carries something from one to the next. */
    PL_MIX_HIDES,    /* They cannot be followed through it. */
} pl_mix_reason;

typedef struct pl_flow {
    pl_flow_kind kind;
    pl_batch_place place;
    const pl_node *node;
    pl_mix_reason reason;
    const pl_edge *edge;
} pl_flow;

/* Integers that count the positions, as arange(batch) does. Each is `step` times the position at
 * `place`, plus an offset from `least` to `greatest`. */
typedef struct pl_ramp {
    bool is_set;
    bool has_data_offset; /* The offset comes from the position's own data, and has no bounds. */
    pl_batch_place place;
    pl_dim step, least, greatest;
} pl_ramp;

typedef struct pl_flows {
    pl_algebra algebra;
    pl_dim size;    /* The number of positions. */
    pl_flow *flows; /* By edge id, */
    pl_ramp *ramps; /* as these are. */
} pl_flows;

/* flow.c */

/* The flow of a value, which may be absent. */
pl_flow pl_flow_of(const pl_flows *f, const pl_edge *edge);

/* Gives a value, which may be absent, a flow. */
void pl_flow_set(pl_flows *f, const pl_edge *edge, pl_flow flow);
void pl_flow_set_outputs(pl_flows *f, const pl_node *node, pl_flow flow);

pl_flow pl_flow_apart(int axis, pl_dim inner);
pl_flow pl_flow_mixed(const pl_node *node, pl_mix_reason reason);

/* Whether a flow is apart, at that place. */
bool pl_flow_is_at(pl_flows *f, pl_flow flow, pl_batch_place place);

/* The flow of what `node` makes from values with these two. */
pl_flow pl_flow_join(pl_flows *f, const pl_node *node, pl_flow a, pl_flow b);

/* The flow that a reshape makes of one that is apart or cut. */
pl_flow pl_flow_reshape(pl_flows *f, const pl_node *node, pl_flow flow);

/* Gives each value of a graph its flow, from those of the values that the graph takes. */
void pl_flow_graph(pl_flows *f, const pl_graph *graph);

/* flow_indexing.c */

/* Finds the ramp of a node's output, if it has one. */
void pl_flow_ramps(pl_flows *f, const pl_node *node);

/* If the node works along the positions' axis and yet keeps them apart, sets its outputs' flows and
 * returns true. */
bool pl_flow_indexing(pl_flows *f, const pl_node *node);

/* flow_control.c */

/* Follow a node that has subgraphs, and one that takes or makes anything but tensors. */
void pl_flow_control(pl_flows *f, const pl_node *node);
void pl_flow_containers(pl_flows *f, const pl_node *node);

#endif
