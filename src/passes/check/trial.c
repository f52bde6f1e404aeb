#include "passes/check/trial.h"

#include "base/memory.h"
#include "ops/core/infer.h"
#include "ops/core/typing.h"
#include "shape/symbols.h"

bool pl_trial_begin(pl_algebra *algebra, pl_arena *arena, const pl_node *node,
                    pl_trial *out_trial) {
    *out_trial = (pl_trial){algebra, arena, node};
    if (node->op != pl_op_find(node->domain, node->op_type) ||
        node->op->flags & PL_OP_MAKES_OUTPUTS || pl_node_needs_rewrite(node))
        return false;
    size_t inputs = (size_t)node->input_count, outputs = (size_t)node->output_count;
    out_trial->in = pl_alloc(algebra->env, inputs + outputs + PL_READABLE_OUTPUTS, sizeof(pl_type));
    out_trial->present =
        pl_alloc_zeroed(algebra->env, inputs + PL_READABLE_INPUTS, sizeof(const pl_type *));
    if (!out_trial->in || !out_trial->present) return false;
    out_trial->out = out_trial->in + inputs;
    for (int i = 0; i < node->input_count; i++) {
        out_trial->in[i] = pl_input(node, i) ? pl_input(node, i)->type : pl_type_unknown();
        if (pl_input(node, i)) out_trial->present[i] = &out_trial->in[i];
    }
    return true;
}

void pl_trial_end(pl_trial *trial) {
    pl_free(trial->in);
    pl_free(trial->present);
}

bool pl_trial_passes(pl_trial *trial) {
    pl_algebra *algebra = trial->algebra;
    const pl_node *node = trial->node;
    if (pl_failed(algebra->env)) return false;
    int conditions = pl_condition_count(algebra->symbols);
    bool passes = pl_infer_apply(&(pl_infer){algebra->env, algebra, node, node->input_count,
                                             node->output_count, trial->present, trial->out,
                                             trial->arena}) == PLAIT_OK;
    pl_error_recover(algebra->env);
    pl_conditions_rewind(algebra->symbols, conditions);
    return passes;
}
