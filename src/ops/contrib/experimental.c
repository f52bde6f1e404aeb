#include "ops/op.h"

const pl_op pl_experimental_ops[] = {
    {0},
};
