/* Recognition ahead of differentiation, so that composite operators get their own gradients. */
#ifndef PL_PASSES_AUTODIFF_COMPOSITES_H
#define PL_PASSES_AUTODIFF_COMPOSITES_H

#include "ir/ir.h"

/* Applies pl_recognise() to a typed model. The values in `of` and `wrt`, which lie in its main
 * graph, stay as they are: no composite takes one in, or reads past it. */
plait_status pl_recognise_around(pl_env *env, pl_model *typed, pl_edges of, pl_edges wrt);

#endif
