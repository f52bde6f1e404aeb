/* Taking the elementwise nodes that follow an operator into its epilogue. */
#ifndef PL_PASSES_LOWER_EPILOGUE_H
#define PL_PASSES_LOWER_EPILOGUE_H

#include "ops/fused/epilogue.h"
#include "passes/match.h"

/* What an operator can take: a bit for each stage, and then for each further ability. */
enum {
    PL_TAKES_RESIDUAL = 1 << PL_EPILOGUE_RESIDUAL,
    PL_TAKES_ACTIVATION = 1 << PL_EPILOGUE_ACTIVATION,
    PL_TAKES_SKIP = 1 << PL_EPILOGUE_SKIP,
    PL_TAKES_CLAMP_MASK = 1 << PL_EPILOGUE_CLAMP_MASK,
    PL_TAKES_ALL_STAGES = (1 << PL_EPILOGUE_STAGES) - 1,
    /* Constants that scale or shift the channels, which are combined into one scale and the bias by
     * nodes that are left for constant folding. */
    PL_TAKES_CHANNEL_CONSTANTS = 1 << PL_EPILOGUE_STAGES,
    /* Terms of one row or one element. Otherwise each must have the result's shape. */
    PL_TAKES_ROWS = 2 << PL_EPILOGUE_STAGES,
    /* Nodes beyond a Reshape that keeps the rows, or beyond a Transpose. Those are done last. */
    PL_TAKES_VIEWS = 4 << PL_EPILOGUE_STAGES,
    /* Activations that magnify an error near 0, which pl_restrict_winograd() must find as nodes. */
    PL_TAKES_STEEP_ACTIVATIONS = 8 << PL_EPILOGUE_STAGES,
    /* With PL_TAKES_ACTIVATION: a clamp, but no other activation. */
    PL_TAKES_ONLY_CLAMPS = 16 << PL_EPILOGUE_STAGES,
};

enum { PL_EPILOGUE_VIEWS = 4 };

/* Where each axis of the operator's own result has gone. `count` is 0 if none has moved. */
typedef struct pl_axis_order {
    int count;
    int64_t of[PLAIT_MAX_RANK];
} pl_axis_order;

typedef struct pl_epilogue_match {
    pl_builder b; /* Emits ahead of the last node that was taken. */
    unsigned takes;
    pl_edge *result;        /* Of that node. */
    pl_epilogue_stage next; /* The first stage that is still free. */
    pl_edge *scale, *terms[PL_EPILOGUE_STAGES];
    pl_epilogue parameters; /* The activation, and the bounds of the clamp mask. */

    /* The nodes that only reshape, or that only transpose: never both kinds. */
    const pl_node *views[PL_EPILOGUE_VIEWS];
    int view_count;
    pl_axis_order axes, term_axes[PL_EPILOGUE_STAGES]; /* Now, and when each term was taken. */
} pl_epilogue_match;

/* Starts after `node`, with the scale and the bias that it already has, which may be NULL. */
pl_epilogue_match pl_begin_epilogue(pl_env *env, pl_node *node, unsigned takes, pl_edge *scale,
                                    pl_edge *bias);

/* Adds `term` to the result, if a free stage can do that. */
bool pl_epilogue_add(pl_epilogue_match *m, pl_edge *term);

/* Takes as many nodes as it can, and returns whether there were any. */
bool pl_extend_epilogue(pl_epilogue_match *m);

/* Replaces all that was matched by the operator `op`. The epilogue's inputs are written into `in`,
 * from number `first` on, and its attributes join `attrs`. */
void pl_fuse_epilogue(pl_epilogue_match *m, const char *op, pl_edges in, int first, pl_attrs attrs);

/* The operand by which `node`, which may be NULL, scales or shifts each channel of `x`, or NULL. It
 * must be finite, and so must its inverse if it divides, or moving it into a sum would change where
 * NaN appears. */
pl_edge *pl_channel_constant(const pl_node *node, const pl_edge *x);

#endif
