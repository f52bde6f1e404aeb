/* What a weight was called in PyTorch. Both exporters lose the names of the weights that they fold
 * or merge, but the nodes that use those say where they came from: TorchScript's by their names,
 * and dynamo's by their metadata. */
#ifndef PL_PASSES_AUTODIFF_PROVENANCE_H
#define PL_PASSES_AUTODIFF_PROVENANCE_H

#include "ir/ir.h"

/* What one use of a weight tells of it. Text that is not known is empty. */
typedef struct pl_provenance {
    pl_label module;    /* "layers.0.q_proj". TorchScript adds "_1" for a second call, and so on. */
    pl_label parameter; /* "layers.0.q_proj.weight" */
    /* "p_layers_0_q_proj_weight", from dynamo. Two uses are of one parameter exactly if they have
     * one placeholder. */
    pl_label placeholder;
    /* Dynamo's record of the call shows that it took no such tensor, so the exporter made it up. */
    bool is_made_up;
} pl_provenance;

/* `use` is of `weight`, or of a transpose or the like of it. */
pl_provenance pl_provenance_of(const pl_edge *weight, const pl_use *use);

/* The placeholder that dynamo recorded for an initializer that kept its name. */
pl_label pl_placeholder_of(const pl_edge *weight);

/* Whether an exporter made the name up, as it did "val_12" and "onnx::MatMul_345". */
bool pl_is_anonymous(const pl_edge *weight);

/* A module without the "_N" that TorchScript gives a later call, if it ends like that. */
pl_label pl_first_call(pl_label module);

/* Whether a glob fits the name that an anonymous weight had, by any of its uses. */
bool pl_lost_name_matches(const pl_edge *weight, const char *glob);

/* Whether it fits the name of a node that uses the weight. */
bool pl_user_matches(const pl_edge *weight, const char *glob);

#endif
