/* How a fused operator carries an activation in its attributes. */
#ifndef PL_OPS_FUSED_ACTIVATION_H
#define PL_OPS_FUSED_ACTIVATION_H

#include "ir/ir.h"
#include "kernels/activation.h"

/* Three items for PL_ATTRS(). */
#define PL_ACTIVATION_ATTRS(activation)                                                            \
    pl_int_attr("activation", (activation).kind),                                                  \
        pl_float_attr("activation_alpha", (activation).alpha),                                     \
        pl_float_attr("activation_beta", (activation).beta)

/* The activation that those describe; none if the node lacks them. */
pl_activation pl_activation_from_attrs(const pl_node *node);

#endif
