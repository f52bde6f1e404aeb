#include "passes/simplify.h"

#include "ops/core/emit.h"
#include "passes/clean.h"
#include "passes/export.h"
#include "passes/verify.h"
#include "shape/prove.h"
#include "shape/symbols.h"

/* A constant that folding would enlarge by more than this stays as the nodes that compute it. */
enum { FOLDING_GROWTH_LIMIT = 1 << 20 };

/* Writes a Reshape's target with 0 for each formula that is the input's size there. */
static bool copy_reshape_target(const pl_node *node, int64_t *out_target) {
    const pl_type *x = &pl_input(node, 0)->type, *old = &pl_input(node, 1)->type;
    for (int axis = 0; axis < old->dims[0].n; axis++) {
        pl_dim entry = old->contents[axis].value;
        out_target[axis] = entry.n;
        if (entry.expr ? axis >= x->rank || !pl_dim_same(entry, x->dims[axis])
                       : entry.n == 0 && pl_attr_int(node, "allowzero", 0))
            return false;
    }
    return true;
}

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

/* A node that demands an equality keeps the target with which it does so, or else the simplified
 * model would take sizes that the original refuses. */
static bool find_target(pl_algebra *algebra, const pl_node *node, int64_t *out_target) {
    const pl_type *x = &pl_input(node, 0)->type, *y = &node->outputs[0]->type;
    bool reshapes = pl_node_is(node, "Reshape");
    if (!pl_type_is_ranked(x) || !pl_type_is_ranked(y)) return false;
    if (reshapes && copy_reshape_target(node, out_target)) return true;
    if (pl_demands_equality(algebra->symbols, pl_node_name(node))) return false;
    return (reshapes ? find_reshape_target : find_expand_target)(algebra, x, y, out_target);
}

static plait_status make_targets_constant(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node && !pl_failed(env); node = node->next) {
        if ((!pl_node_is(node, "Reshape") && !pl_node_is(node, "Expand")) || !pl_output(node, 0) ||
            node->fault)
            continue;
        const pl_type *old = &pl_input(node, 1)->type;
        pl_builder b = pl_builder_before(env, node);
        int64_t target[PLAIT_MAX_RANK];
        if (!old->contents || old->data || !find_target(&b.algebra, node, target)) continue;
        pl_edge *constant = pl_emit_ints(&b, (pl_ints){target, node->outputs[0]->type.rank});
        PL_TRY(pl_status(env));
        pl_node_set_input(env, node, 1, constant);
        pl_node_remove_attr(node, "allowzero");
    }
    return pl_status(env);
}

static plait_status simplify(pl_env *env, pl_model *typed) {
    PL_TRY(pl_clean(env, typed, FOLDING_GROWTH_LIMIT));
    PL_TRY(pl_visit_graphs(typed->graph, make_targets_constant, env));
    PL_TRY(pl_clean(env, typed, FOLDING_GROWTH_LIMIT));
    PL_TRY(pl_declare_fixed_sizes(env, typed, typed));
    PL_TRY(pl_prepare_for_export(env, typed));
    return pl_verify_writable(env, typed);
}

/* The conditions are forgotten first, so that the lowered nodes go on checking them. */
static plait_status lower(pl_env *env, pl_model *typed) {
    pl_conditions_rewind(typed->symbols, 0);
    return pl_prepare_for_export(env, typed);
}

static plait_status analyse_and(plait_status (*pass)(pl_env *, pl_model *), pl_env *env,
                                const pl_model *model, const pl_analysis_options *options,
                                pl_model **out_model) {
    PL_TRY(pl_analyse(env, model, options, out_model));
    (*out_model)->warning_count = 0;
    if (pl_require_no_fault(env, *out_model) || pass(env, *out_model)) {
        pl_model_release(*out_model);
        *out_model = NULL;
    }
    return pl_status(env);
}

plait_status pl_simplify(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                         pl_model **out_model) {
    pl_model *lowered = NULL;
    *out_model = NULL;
    if (pl_model_opset(model, PL_DIALECT_DOMAIN))
        PL_TRY(analyse_and(lower, env, model, options, &lowered));
    analyse_and(simplify, env, lowered ? lowered : model, options, out_model);
    if (lowered) pl_model_release(lowered);
    return pl_status(env);
}
