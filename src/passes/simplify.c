#include "passes/simplify.h"

#include "ops/emit.h"
#include "passes/clean.h"
#include "passes/export.h"
#include "shape/prove.h"

/* A constant that folding would enlarge by more than this stays as the nodes that compute it. */
enum { FOLDING_GROWTH_LIMIT = 1 << 20 };

/* Writes a Reshape's result in numbers, 0 for a size that is kept and -1 for one that is inferred.
 * False unless that means the same at every size: nothing can be inferred beside a size of 0. */
static bool find_reshape_target(pl_algebra *algebra, const pl_type *x, const pl_type *y,
                                int64_t *out_target) {
    bool infers = false, others_positive = true;
    for (int axis = 0; axis < y->rank; axis++) {
        pl_dim size = pl_dim_simplify(algebra, y->dims[axis]);
        if (pl_dim_is_concrete(size) && size.n > 0) {
            out_target[axis] = size.n;
        } else if (axis < x->rank && pl_prove_eq(algebra, size, x->dims[axis])) {
            out_target[axis] = 0;
            others_positive &= pl_prove_le(algebra, pl_dim_of(1), size);
        } else if (infers) {
            return false;
        } else {
            out_target[axis] = -1;
            infers = true;
        }
    }
    return !infers || others_positive;
}

/* Likewise for an Expand, in which 1 keeps a size. */
static bool find_expand_target(pl_algebra *algebra, const pl_type *x, const pl_type *y,
                               int64_t *out_target) {
    for (int back = 1; back <= y->rank; back++) {
        pl_dim size = pl_dim_simplify(algebra, y->dims[y->rank - back]);
        bool is_kept = back <= x->rank && pl_prove_eq(algebra, size, x->dims[x->rank - back]);
        if (!is_kept && !pl_dim_is_concrete(size)) return false;
        out_target[y->rank - back] = is_kept ? 1 : size.n;
    }
    return true;
}

static plait_status make_targets_constant(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node && !pl_failed(env); node = node->next) {
        bool reshapes = pl_node_is(node, "Reshape");
        if ((!reshapes && !pl_node_is(node, "Expand")) || !pl_output(node, 0) || node->fault)
            continue;
        const pl_type *x = &pl_input(node, 0)->type, *y = &node->outputs[0]->type,
                      *old = &pl_input(node, 1)->type;
        pl_builder b = pl_builder_before(env, node);
        int64_t target[PLAIT_MAX_RANK];
        if (!old->contents || old->data || !pl_type_is_ranked(x) || !pl_type_is_ranked(y) ||
            !(reshapes ? find_reshape_target : find_expand_target)(&b.algebra, x, y, target))
            continue;
        pl_value *constant = pl_emit_ints(&b, (pl_ints){target, y->rank});
        PL_TRY(pl_status(env));
        pl_node_set_input(env, node, 1, constant);
        pl_node_remove_attr(node, "allowzero");
    }
    return pl_status(env);
}

/* Writes the sizes that the caller fixed into the inputs' declarations. */
static plait_status declare_fixed_sizes(pl_env *env, pl_model *model) {
    for (int i = 0; i < model->graph->input_count; i++) {
        pl_value *input = model->graph->inputs[i];
        const pl_declared *old = input->declared;
        if (!old || !pl_type_is_ranked(&input->type) || old->rank != input->type.rank) continue;
        for (int axis = 0; axis < old->rank; axis++)
            if (old->dims[axis].size < 0 && pl_dim_is_concrete(input->type.dims[axis]))
                PL_TRY(pl_declare_size(env, input, axis, input->type.dims[axis].n, NULL));
    }
    return PLAIT_OK;
}

static plait_status simplify_typed(pl_env *env, pl_model *model) {
    PL_TRY(pl_require_no_fault(env, model));
    PL_TRY(pl_clean(env, model, FOLDING_GROWTH_LIMIT));
    PL_TRY(pl_prepare_for_export(env, model));
    PL_TRY(pl_visit_graphs(model->graph, make_targets_constant, env));
    PL_TRY(pl_clean(env, model, FOLDING_GROWTH_LIMIT));
    PL_TRY(declare_fixed_sizes(env, model));
    /* What could not be lowered is warned of once, by the last pass. */
    model->warning_count = 0;
    return pl_prepare_for_export(env, model);
}

plait_status pl_simplify(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                         pl_model **out_model) {
    PL_TRY(pl_analyse(env, model, options, out_model));
    if (simplify_typed(env, *out_model)) {
        pl_model_release(*out_model);
        *out_model = NULL;
    }
    return pl_status(env);
}
