/* Reading a node's window from its attributes: auto_pad, pads, strides, dilations, kernel_shape,
 * ceil_mode, output_padding and output_shape. Tensors are [batch, channels, spatial axes...]. */
#ifndef PL_OPS_NN_WINDOW_H
#define PL_OPS_NN_WINDOW_H

#include "kernels/window.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"

/* Whether `edge` is a float32 tensor [batch, channels, one to three spatial axes]; and whether it
 * is one with a fixed number of channels. */
bool pl_is_any_image(const pl_edge *edge);
bool pl_is_image(const pl_edge *edge);

/* Whether it is any such image, but of 8-bit integers. */
bool pl_is_byte_image(const pl_edge *edge);

/* Which way a node goes between the image and the window's positions. */
typedef enum pl_direction { PL_FORWARD, PL_TRANSPOSED } pl_direction;

/* A pl_window whose sizes may be symbolic. */
typedef struct pl_symbolic_axis {
    pl_dim size, positions, taps, pad_begin, pad_end;
    int64_t stride, dilation;
} pl_symbolic_axis;

typedef struct pl_symbolic_window {
    int rank;
    pl_symbolic_axis axes[PL_MAX_SPATIAL];
} pl_symbolic_window;

/* The window of `node` on an input `x` of rank 3 or more. `weights` has the same rank, or is NULL
 * for a pool. Checks the attributes, and demands that the window fits. */
plait_status pl_window_resolve(pl_algebra *algebra, const pl_node *node, pl_direction direction,
                               const pl_type *x, const pl_type *weights,
                               pl_symbolic_window *out_window);

/* The same at run time. */
plait_status pl_window_of(pl_run *c, pl_direction direction, const pl_tensor *x,
                          const pl_tensor *weights, pl_window *out_window);

/* Demands that the channels of `x` suit a convolution's weights and its attribute `group`. */
plait_status pl_require_channels(pl_algebra *algebra, const pl_node *node, pl_direction direction,
                                 const pl_type *x, const pl_type *weights);

/* Shape rules for output 0 from input 0: of a pool, and of a grouped convolution whose weights and
 * optional bias are the inputs so numbered. `bias` is -1 if the operator has none. */
void pl_infer_pool(pl_infer *c);
void pl_infer_convolution(pl_infer *c, pl_direction direction, int weights, int bias);

/* Entry `index` of a node's list attribute, or `fallback` if the list is shorter. */
int64_t pl_window_attr(const pl_node *node, const char *name, int index, int64_t fallback);

/* Whether auto_pad or output_shape decides the padding, as opposed to the attribute `pads`. */
bool pl_window_pads_itself(const pl_node *node);

/* Whether the attribute `pads` is in force. With auto_pad VALID, neither is the case. */
bool pl_window_takes_pads(const pl_node *node);

/* Whether the odd element of such padding goes at the end. */
bool pl_window_pads_end_more(const pl_node *node);

#endif
