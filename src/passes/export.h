/* Making a typed working copy fit to be saved for other runtimes. */
#ifndef PL_PASSES_EXPORT_H
#define PL_PASSES_EXPORT_H

#include "ir/ir.h"

/* Expands the operators that are not standard, where they can be. Imports only the domains in use,
 * each at the oldest version from PL_WRITTEN_OPSET on that suits all its nodes, and sets the IR
 * version to match. Declares outputs, and the inputs of subgraphs, as inference found them, and
 * drops other declarations, which may be stale. */
plait_status pl_prepare_for_export(pl_env *env, pl_model *typed);

#endif
