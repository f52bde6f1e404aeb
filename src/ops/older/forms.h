/* How operators are written for older opsets: the reverse of their `upgrade`.
 *
 * Much follows from the schemas, and needs no form here. An attribute that the older schema lacks
 * is left out if it has its default, a constant input becomes the attribute of its name, narrow
 * types are widened, and an operator that the opset lacks is expanded. A descriptor's `older`
 * lists what else changed, newest first, and ends in {0}. */
#ifndef PL_OPS_OLDER_FORMS_H
#define PL_OPS_OLDER_FORMS_H

#include "ops/core/op.h"

/* One change in an operator's history. With neither function, the node is expanded. */
typedef struct pl_older_form {
    int before;                           /* The opset that brought the change. */
    bool (*applies)(const pl_node *node); /* Whether it touches a typed node; NULL if always. */

    /* Works like `expand`, and emits nothing to which this form applies. It fails with
     * PLAIT_UNSUPPORTED if there is no other way to say the same. */
    void (*rewrite)(pl_builder *b, const pl_node *node, pl_edge **out);

    /* Or gives the node its older attributes and inputs, in place. That is the last thing done to a
     * model, since the node no longer has the newest meaning. */
    void (*respell)(pl_builder *b, pl_node *node);
} pl_older_form;

/* elementwise.c */
extern const pl_older_form pl_older_bitwise_and[], pl_older_cast[], pl_older_celu[],
    pl_older_clip[], pl_older_dropout[], pl_older_expm1[], pl_older_extreme[], pl_older_gelu[],
    pl_older_hard_swish[], pl_older_log1p[], pl_older_mish[], pl_older_mod[], pl_older_or_equal[],
    pl_older_pow[], pl_older_relu[];

/* images.c */
extern const pl_older_form pl_older_grid_sample[], pl_older_max_pool[], pl_older_pad[],
    pl_older_pool[], pl_older_resize[], pl_older_roi_align[];

/* layers.c */
extern const pl_older_form pl_older_batch_norm[], pl_older_dft[], pl_older_layer_norm[],
    pl_older_position[], pl_older_recurrent[], pl_older_reduction[], pl_older_rms_norm[],
    pl_older_softmax[];

/* quantize.c */
extern const pl_older_form pl_older_dequantize[], pl_older_quantize[];

/* tensors.c */
extern const pl_older_form pl_older_gather_nd[], pl_older_optional[], pl_older_reshape[],
    pl_older_scatter_elements[], pl_older_scatter_nd[], pl_older_shape[], pl_older_space_to_depth[],
    pl_older_split[], pl_older_trilu[];

#endif
