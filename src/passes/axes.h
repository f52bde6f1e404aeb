/* Where a node takes each axis of its inputs. `check` follows the batch through this to see samples
 * mix, and `fix` to set the batch free. It reads the types on a node's values, and knows the forms
 * of every opset, so it serves loaded nodes as well as upgraded ones. */
#ifndef PL_PASSES_AXES_H
#define PL_PASSES_AXES_H

#include "ir/ir.h"

/* A track is a number from 0 up that the axes of a node's inputs and outputs share when the node
 * treats each position along them apart from the others. An axis with no track is one of these. */
enum {
    PL_AXIS_MIXED = -1, /* The node combines the elements along it. */
    PL_AXIS_LOST = -2,  /* The node rearranges them, or does nobody knows what. */
};

/* The track of an axis of an input or output. The value is a tensor that has that axis. */
int pl_input_track(const pl_node *node, int input, int axis);
int pl_output_track(const pl_node *node, int output, int axis);

/* The axis that is on `track`, or -1. The value may be absent. */
int pl_input_axis_on(const pl_node *node, int input, int track);
int pl_output_axis_on(const pl_node *node, int output, int track);

/* Whether the node stretches this input's axes of size 1 to fit the others. */
bool pl_input_broadcasts(const pl_node *node, int input);

/* Reads a list that is the attribute `name` in old opsets and an input in new ones. Returns its
 * length, which is 0 if there is none, or -1 if it is not constant. */
int pl_read_int_list(const pl_node *node, const char *name, int input,
                     int64_t out_list[PLAIT_MAX_RANK]);

/* Whether the node only gives the elements of input 0, in order, another shape. Its axes have no
 * tracks: see pl_find_places(). */
bool pl_only_reshapes(const pl_node *node);

/* Where a batch lies in a tensor: on `axis`, whose size is outer * batch * inner, in that order. */
typedef struct pl_batch_place {
    int axis;
    pl_dim inner;
} pl_batch_place;

/* The distance, in elements, from one sample to the next. */
pl_dim pl_place_stride(pl_algebra *algebra, const pl_type *type, pl_batch_place place);

/* Finds the places in `type` where a batch of size `batch` has that stride, and returns how many.
 * There can be several only for a batch of 1; the likeliest comes first. */
int pl_find_places(pl_algebra *algebra, const pl_type *type, pl_dim batch, pl_dim stride,
                   pl_batch_place out_places[PLAIT_MAX_RANK]);

#endif
