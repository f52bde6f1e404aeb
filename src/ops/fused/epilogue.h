/* How an operator carries the epilogue of kernels/epilogue.h.
 *
 * It has an input for each stage, in their order, starting with the bias; the activation's is left
 * absent. A term has one element, one row of the result, or as many elements as the result,
 * whatever its shape. The bias is not of the last kind. The rest is in attributes. */
#ifndef PL_OPS_FUSED_EPILOGUE_H
#define PL_OPS_FUSED_EPILOGUE_H

#include "kernels/epilogue.h"
#include "ops/core/run.h"

enum { PL_EPILOGUE_ATTRS = 5 };

/* The attributes for the activation of `e` and the bounds of its clamp mask. */
void pl_epilogue_to_attrs(const pl_epilogue *e, pl_attr out_attrs[PL_EPILOGUE_ATTRS]);

/* Whether `node` has been given those. */
bool pl_has_epilogue(const pl_node *node);

/* The epilogue that they describe, without its terms; one that does nothing if they are absent. */
pl_epilogue pl_epilogue_from_attrs(const pl_node *node);

/* Points `e` at its terms for output 0, which are the dense inputs from number `first` on. */
plait_status pl_bind_epilogue(pl_run *c, int first, pl_epilogue *e);

#endif
