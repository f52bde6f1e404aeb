/* Products in which each row chooses its matrices, as the tokens of a mixture of experts do. */
#ifndef PL_OPS_LINALG_GROUPED_H
#define PL_OPS_LINALG_GROUPED_H

#include "ops/core/run.h"

/* Multiplies the rows that chose a group by its matrix. Both tensors are dense. */
typedef plait_status pl_group_product(pl_run *c, int64_t group, const pl_tensor *rows,
                                      const pl_tensor *products);

/* Runs a node whose inputs start as GroupedMatMul's do: the rows, weights with an item for each
 * group, and each row's choices. `multiply` is called once for each group that is chosen. */
plait_status pl_run_by_group(pl_run *c, pl_group_product *multiply);

#endif
