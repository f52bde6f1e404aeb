/* How axes pass through an operator. `check` follows the batch by these rules to see samples mix,
 * `fix` to set the batch free, and the layout pass to keep images channels-last.
 *
 * A rule reads the types on a node's edges. It knows the forms of every opset, because `fix` edits
 * a graph as it was loaded, and it trusts no attribute, because `check` asks about faulty nodes. */
#ifndef PL_OPS_CORE_AXES_H
#define PL_OPS_CORE_AXES_H

#include "ops/core/op.h"

/* A track is a number from 0 up that axes of a node's inputs and outputs share when the node treats
 * each position along them alike, and apart from the others. If those axes have one size, then
 * picking positions from all such inputs picks the same positions from the outputs. An axis with no
 * track is one of these. */
enum {
    PL_AXIS_MIXED = -1, /* The node combines the elements along it. */
    PL_AXIS_LOST = -2,  /* The node rearranges them, or the rule promises nothing. */
};

/* Asking about a node, bound or as loaded */

/* The track of an axis of an input or output, which is a tensor that has that axis. */
int pl_input_track(const pl_node *node, int input, int axis);
int pl_output_track(const pl_node *node, int output, int axis);

/* The axis that is on `track`, or -1. The input or output may be absent. */
int pl_input_axis_on(const pl_node *node, int input, int track);
int pl_output_axis_on(const pl_node *node, int output, int track);

/* Whether the node stretches this input's axes of size 1 to fit the others. */
bool pl_input_broadcasts(const pl_node *node, int input);

/* The operator's rule, whether it states one or its flags imply it; or else NULL. */
const pl_axis_rule *pl_axis_rule_of(const pl_op *op);

/* Writing a rule */

/* An axis of an input or an output, which has `rank` axes. */
typedef struct pl_site {
    const pl_node *node;
    bool is_output;
    int index, axis, rank;
} pl_site;

/* A node of the newest opset that is to be emitted again, on operands whose axes are permuted. */
typedef struct pl_permuted_node {
    pl_builder *b;
    const pl_node *node;
    int rank;
    int64_t place[PLAIT_MAX_RANK]; /* By axis: where it goes. */
    pl_edge **in;                  /* At least PL_READABLE_INPUTS entries can be written. */
    int in_count;
    pl_attr change;               /* An attribute to set, if it has a name. */
    int64_t axes[PLAIT_MAX_RANK]; /* Storage for that attribute's list. */
} pl_permuted_node;

struct pl_axis_rule {
    /* The track of an axis of an operand or an output. */
    int (*track)(const pl_site *s);
    pl_inputs operands;   /* The other inputs are parameters, whose axes are lost. */
    pl_inputs broadcasts; /* The operands whose axes of size 1 are stretched. */
    /* Optional, for an operator that can work in any order of axes: renumbers the axes that the
     * node's attributes and parameters name. Returns false if it cannot for this node. */
    bool (*permute)(pl_permuted_node *p);
};

/* A rule in place in a descriptor at file scope, from the fields above. */
#define PL_AXES(...) (&(const pl_axis_rule){__VA_ARGS__})

/* The rank of an input; PL_UNKNOWN_RANK unless it is a tensor of known rank. */
int pl_input_rank(const pl_node *node, int input);

/* An axis of input 0 counted from the front, given as a number or as the attribute "axis". One that
 * is out of range stays so, but is small enough for arithmetic. */
int pl_wrap_axis(const pl_node *node, int64_t axis);
int pl_attr_axis(const pl_node *node, int64_t fallback);

/* The same from an input that holds one number. False if that is absent or not constant. */
bool pl_read_axis_input(const pl_node *node, int input, int *out_axis);

/* Reads a list that is the attribute `name` in old opsets and an input in new ones. Returns its
 * length, which is 0 if there is none, or -1 if it is not constant. */
int pl_read_int_list(const pl_node *node, const char *name, int input,
                     int64_t out_list[PLAIT_MAX_RANK]);

/* Where such a list called "axes" names `axis` of input 0. No list stands for all axes in order. */
enum { PL_UNLISTED = -1, PL_LIST_UNKNOWN = -2 };
int pl_find_listed_axis(const pl_node *node, int input, int axis);

/* For `permute`: renumber the attribute "axis", and the axes that an input lists. If that input is
 * absent, it stands for the first `count` axes. */
bool pl_permute_axis_attr(pl_permuted_node *p, int64_t fallback);
bool pl_permute_axes_input(pl_permuted_node *p, int input, int64_t count);

/* Whole `permute` functions: for a node that names no axis, and for an "axis" that is 0 by default.
 */
bool pl_permute_nothing(pl_permuted_node *p);
bool pl_permute_axis(pl_permuted_node *p);

/* Shared rules. Unless they say otherwise, input 0 is the only operand. */

extern const pl_axis_rule pl_axes_lost;        /* No axis has a track. */
extern const pl_axis_rule pl_axes_kept;        /* Every axis has one, counted from the right. */
extern const pl_axis_rule pl_axes_broadcast;   /* Likewise for all inputs, which broadcast. */
extern const pl_axis_rule pl_axes_same_size;   /* An axis has one if it keeps its size. */
extern const pl_axis_rule pl_axes_batch_first; /* Axis 0 has one, and the others are lost. */
extern const pl_axis_rule pl_axes_per_sample;  /* Axis 0 has one, and the others are mixed. */
extern const pl_axis_rule pl_axes_spatial;     /* Likewise, but the channels are only lost. */
extern const pl_axis_rule pl_axes_per_row;     /* The last axis is mixed. */
extern const pl_axis_rule pl_axes_per_matrix;  /* The last two axes are mixed. */
extern const pl_axis_rule pl_axes_along_axis;  /* "axis", by default the last, is mixed. */
/* The axes from "axis" on are mixed, and the other inputs broadcast to input 0. */
extern const pl_axis_rule pl_axes_from_axis;
/* Inputs 1 and 2 hold a value for the whole, for each position along "axis", or for each block. */
extern const pl_axis_rule pl_axes_quantized;

/* Axis 0 of each of `operands` has a track. A second argument names those that broadcast. */
#define PL_BATCH_FIRST(...) PL_AXES(pl_track_batch_first, __VA_ARGS__)

/* The functions of such rules, for other operands. */
int pl_track_from_right(const pl_site *s);
int pl_track_same_size(const pl_site *s);
int pl_track_batch_first(const pl_site *s);
int pl_track_per_row(const pl_site *s);
int pl_track_from_axis(const pl_site *s);
/* "axis", by default the first, is lost. */
int pl_track_all_but_axis(const pl_site *s);
/* The axes from `first` to `last` are mixed. */
int pl_track_mixing(const pl_site *s, int first, int last);
/* The product of the first two operands, as by MatMul and by Gemm, which adds a third. Parameters
 * that are not scalars are taken to go with the columns. */
int pl_track_matmul(const pl_site *s);
int pl_track_gemm(const pl_site *s);

#endif
