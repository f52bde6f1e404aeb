/* Sharing a typed model between a device and the host. A node runs on the device if it can, or else
 * as its expansion, or else on the CPU. */
#ifndef PL_PASSES_PLACE_H
#define PL_PASSES_PLACE_H

#include "device/device.h"
#include "ir/ir.h"

/* Expands the fusions that the device cannot run. It comes first, so that their formulas are
 * recognised. */
plait_status pl_expand_fusions(pl_env *env, pl_model *model, const pl_device *device);

/* Expands the nodes whose operators have a device form that does not suit them. It comes ahead of
 * lowering, which gives some of them forms that cannot be expanded. */
plait_status pl_expand_unsuited(pl_env *env, pl_model *model, const pl_device *device);

/* Expands those whose operators have none, and tells whether there were any. */
plait_status pl_expand_lacking(pl_env *env, pl_model *model, const pl_device *device,
                               bool *out_any);

/* Gives each node its place and each input its side, and puts transfers between the sides. Size
 * arithmetic and control flow stay on the host. No other pass may follow. */
plait_status pl_place_nodes(pl_env *env, pl_model *model, pl_device *device);

#endif
