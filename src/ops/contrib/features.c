#include "ops/op.h"

const pl_op pl_contrib_features_ops[] = {
    {0},
};
