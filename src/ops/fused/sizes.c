/* Sizes: an integer tensor computed from this run's input sizes. It has no inputs and no
 * attributes; the formulas are the symbolic contents that its output was given. */
#include "base/convert.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "shape/symbols.h"

static void infer_sizes(pl_infer *c) {
    c->out[0] = c->node->outputs[0]->type;
}

static plait_status run_sizes(pl_run *c) {
    const pl_element *formulas = c->node->outputs[0]->type.contents;
    pl_tensor *sizes = c->out[0];
    int64_t values[PL_MAX_CONTENTS], count = pl_tensor_count(sizes);
    for (int64_t i = 0; i < count; i++)
        if (!pl_dim_evaluate(formulas[i].value, c->symbol_values, &values[i]))
            return pl_run_fail(c, "the size %s overflows or divides by zero",
                               pl_dim_label(formulas[i].value).text);
    pl_convert(sizes->data, sizes->dtype, values, PLAIT_INT64, count);
    return PLAIT_OK;
}

const pl_op pl_fused_sizes_ops[] = {
    {"Sizes", PL_FUSED_DOMAIN, .flags = PL_OP_READS_SHAPE | PL_OP_ZERO_GRADIENT,
     .infer = infer_sizes, .run = run_sizes},
    {0},
};
