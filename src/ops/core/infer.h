/* What a shape rule sees, and its vocabulary. Errors are sticky: after one, the helpers give
 * harmless results, and the outputs are ignored. The node and its inputs' types are added to the
 * message by the caller. */
#ifndef PL_OPS_CORE_INFER_H
#define PL_OPS_CORE_INFER_H

#include "ops/core/op.h"
#include "shape/prove.h"

struct pl_infer {
    pl_env *env;
    pl_algebra *algebra;
    const pl_node *node;
    int in_count, out_count;
    /* NULL where absent. At least 32 entries can be read, whatever the count. */
    const pl_type *const *in;
    /* Each starts as a tensor of unknown rank, of the element type that the schema implies or else
     * of input 0's. At least 8 can be written, whatever the count. */
    pl_type *out;
    pl_arena *arena;  /* The model's, for parts of types; NULL at run time. */
    pl_inputs peeked; /* The inputs whose elements the rule has read. */
};

/* A set of axes: bit n stands for axis n. */
typedef uint32_t pl_axes;

/* Refuses the node. */
void pl_infer_fail(pl_infer *c, const char *format, ...) PL_PRINTF(2, 3);

/* Refuses the node unless `holds`. Returns whether the rule is still without error. */
bool pl_infer_check(pl_infer *c, bool holds, const char *format, ...) PL_PRINTF(3, 4);

/* Checks that an input, if present, has a rank from `least` to `most`. */
bool pl_infer_rank(pl_infer *c, int input, int least, int most);

/* Demands that an input, if present, has exactly one element. */
bool pl_infer_scalar(pl_infer *c, int input);

/* Demands that two sizes, which the message calls `what`, are equal, and returns the simpler. */
pl_dim pl_infer_equal(pl_infer *c, pl_dim a, pl_dim b, const char *what);

/* Demands that an input, if present, has the shape `dims`. */
bool pl_infer_shape_is(pl_infer *c, int input, int rank, const pl_dim *dims);

/* Brings an axis from [-rank, rank) into [0, rank); 0 after an error. */
int pl_infer_axis(pl_infer *c, int64_t axis, int rank);

/* pl_attr_choice(), but an unknown name refuses the node, and gives 0. */
int pl_infer_choice(pl_infer *c, const char *attribute, const char *const *names);

/* Gives an output a shape; a rank past PLAIT_MAX_RANK is an error. */
void pl_infer_set(pl_infer *c, int output, int rank, const pl_dim *dims);

/* Adds an axis to the end of an output's shape, which starts empty if its rank is unknown. */
void pl_infer_append(pl_infer *c, int output, pl_dim size);

/* Gives an output the shape of an input. */
void pl_infer_like(pl_infer *c, int output, int input);

/* Gives an output `rank` sizes that depend on data. */
void pl_infer_unknown(pl_infer *c, int output, int rank);

/* Broadcasts the shape `dims` into an output's shape, which starts as a scalar if it is unknown. */
void pl_infer_broadcast(pl_infer *c, int output, int rank, const pl_dim *dims);

/* Demands that an input, if present, broadcasts to the shape `dims` without changing that. */
bool pl_infer_broadcasts_to(pl_infer *c, int input, int rank, const pl_dim *dims);

/* An input's elements if they are known, as they always are at run time, or else NULL. They may be
 * in any layout. Rules read elements only through this and the functions below, since the runtime
 * keeps a rule's result for as long as what it looked at stays the same. */
const pl_tensor *pl_infer_data(pl_infer *c, int input);

/* Reads the elements of an input as integers, each concrete, symbolic or a new unknown; floats are
 * truncated. Returns how many, or -1 if the input is absent or its count is not concrete. More than
 * `capacity` is an error, and gives -1. */
int pl_infer_sizes(pl_infer *c, int input, pl_dim *out_sizes, int capacity);

/* Likewise, but gives -1 unless all the elements are concrete. */
int pl_infer_ints(pl_infer *c, int input, int64_t *out_values, int capacity);

/* The only element of an input, as pl_infer_sizes() reads it, or `fallback` if it is absent. */
pl_dim pl_infer_size(pl_infer *c, int input, int64_t fallback);

/* Reads an input as distinct axes of a tensor of `rank`. False if it is absent, unknown or bad. */
bool pl_infer_axes(pl_infer *c, int input, int rank, pl_axes *out_axes);

/* Whole rules: output 0 has input 0's shape; output 0 has the broadcast of all the inputs' shapes.
 */
void pl_infer_same_shape(pl_infer *c);
void pl_infer_elementwise(pl_infer *c);

/* Calls the node's shape rule on the types in `c->in`, after checking them against its schema. */
plait_status pl_infer_apply(pl_infer *c);

/* Adds to the error that a node's input has the given type. Absent inputs are passed over. */
plait_status pl_explain_input(pl_env *env, const pl_node *node, int index, const char *type);

#endif
