#include "passes/simplify.h"

#include "base/map.h"
#include "ops/core/emit.h"
#include "ops/core/schema.h"
#include "ops/core/typing.h"
#include "passes/bind.h"
#include "passes/clean.h"
#include "passes/export.h"
#include "passes/opset.h"
#include "passes/verify.h"
#include "passes/workarounds.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#include <string.h>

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

/* Names */

/* Whether output `index` is the only one that its value stands for, and the graph's own to name. */
static bool can_take_name(const pl_graph *graph, int index) {
    const pl_edge *edge = pl_graph_output(graph, index);
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node == graph->results && use != &graph->results->inputs[index]) return false;
    return edge->graph == graph && !pl_edge_is_input(edge) && (edge->producer || !graph->owner);
}

/* Identity takes no 6-bit floats. */
static pl_edge *emit_copy(pl_builder *b, pl_edge *x) {
    if (x->type.kind != PL_TYPE_TENSOR || !pl_dtype_in(x->type.dtype, PL_FLOAT6S))
        return pl_emit1(b, "Identity", x);
    return pl_emit(b, "Cast", PL_EDGES(x), PL_ATTRS(pl_int_attr("to", x->type.dtype)));
}

/* Gives each output a value of its own name. Saving then adds no Identity, which the opset and the
 * count of nodes would not have allowed for. */
static plait_status name_outputs(void *env, pl_graph *graph) {
    pl_builder b = pl_builder_at_end(env, graph);
    for (int i = pl_graph_output_count(graph) - 1; i >= 0; i--) {
        pl_edge *edge = pl_graph_output(graph, i);
        const char *name = graph->ports[i].name;
        if (!graph->owner && pl_edge_is_input(edge) && strcmp(edge->name, name) == 0) continue;
        if (!can_take_name(graph, i)) edge = emit_copy(&b, edge);
        PL_TRY(pl_status(env));
        PL_TRY(pl_node_set_input(env, graph->results, i, edge));
        if (!graph->owner) edge->name = name;
    }
    return PLAIT_OK;
}

/* Calls the values that passes made after the nodes that they stand for. Saving would number them,
 * and a number may have meant another value in the source. */
static plait_status name_new_values(void *env, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++) {
            pl_edge *edge = node->outputs[i];
            if (!edge || *edge->name) continue;
            const char *name =
                pl_arena_printf(env, &graph->model->arena, "%.200s/%s_%d",
                                node->origin ? pl_node_name(node) : "", node->op_type, edge->id);
            if (!name) return pl_status(env);
            edge->name = name;
        }
    return PLAIT_OK;
}

/* Unknown operators */

typedef struct simplifier {
    pl_env *env;
    pl_analysis_options options;
    int opset;
    pl_folded *folded;
    pl_map unknown; /* The names of the operators that plait lacks. */
} simplifier;

static plait_status review_unknown(void *user, pl_graph *graph) {
    simplifier *s = user;
    for (pl_node *node = graph->first; node; node = node->next) {
        if (!node->is_opaque) continue;
        if (!pl_node_lacks_operator(node) || strcmp(node->domain, PL_FUSED_DOMAIN) == 0) {
            pl_explain_opaque(s->env, node);
            return pl_error_prefix(s->env, "%s", pl_node_label(node).text);
        }
        if (pl_map_get(&s->unknown, node->op_type)) continue;
        PL_TRY(pl_map_put(s->env, &s->unknown, node->op_type, node));
        PL_TRY(pl_model_warn(s->env, graph->model,
                             "the unknown operator %s%s%s stays as it is, with the outputs that "
                             "the file declares",
                             node->domain, *node->domain ? ":" : "", node->op_type));
    }
    return PLAIT_OK;
}

/* What follows an unknown operator may have no types, and then cannot be written another way. So
 * such a model keeps its opset, unless another is asked for. */
static plait_status pass_unknown_through(simplifier *s, pl_model *typed) {
    int own = (int)pl_clamp(pl_model_opset(typed, ""), PL_OLDEST_WRITTEN_OPSET, PL_NEWEST_OPSET);
    PL_TRY(pl_visit_graphs(typed->graph, review_unknown, s));
    if (s->unknown.count > 0 && s->opset == 0) s->opset = own;
    return PLAIT_OK;
}

/* The passes */

/* Old files had to list each weight as an input. A newer one that did would let callers set it. */
static plait_status demote_defaults(pl_env *env, pl_graph *graph) {
    for (int i = graph->input_count - 1; i >= 0; i--)
        if (graph->inputs[i]->initializer) PL_TRY(pl_graph_demote_input(env, graph->inputs[i]));
    return PLAIT_OK;
}

static plait_status clean(pl_env *env, pl_model *typed) {
    return pl_clean_for_saving(env, typed, FOLDING_GROWTH_LIMIT);
}

/* Lowering emits arithmetic on constants and sizes, so the model is cleaned again after it. */
static plait_status lower_for_opset(pl_env *env, pl_model *typed, int opset) {
    PL_TRY(pl_avoid_runtime_faults(env, typed));
    PL_TRY(pl_lower_to_opset(env, typed, opset));
    PL_TRY(pl_merge_duplicates(env, typed)); /* Shared codes are then converted once, and fold. */
    return clean(env, typed);
}

static plait_status simplify(simplifier *s, pl_model *typed) {
    pl_env *env = s->env;
    if (s->options.defaults_are_constant) PL_TRY(demote_defaults(env, typed->graph));
    PL_TRY(pl_remove_dead(env, typed));
    PL_TRY(pass_unknown_through(s, typed));
    PL_TRY(clean(env, typed));
    PL_TRY(pl_visit_graphs(typed->graph, make_targets_constant, env));
    PL_TRY(pl_fold_pads(env, typed, &s->folded->pads));
    PL_TRY(pl_fold_batch_norms(env, typed, &s->folded->batch_norms));
    PL_TRY(clean(env, typed));
    if (s->opset) PL_TRY(lower_for_opset(env, typed, s->opset));
    PL_TRY(pl_declare_fixed_sizes(env, typed, typed));
    PL_TRY(pl_visit_graphs(typed->graph, name_outputs, env));
    PL_TRY(pl_prepare_for_export(env, typed));
    if (s->opset) PL_TRY(pl_spell_at_opset(env, typed, s->opset));
    PL_TRY(pl_visit_graphs(typed->graph, name_new_values, env));
    return pl_verify_writable(env, typed);
}

/* A node that cannot be lowered is warned of later, on export. */
static plait_status expand_dialects(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next) {
        if (strcmp(node->domain, PL_DIALECT_DOMAIN) != 0 || !node->op->expand || node->fault)
            continue;
        if (pl_expand_node(env, node) == PLAIT_UNSUPPORTED) pl_error_recover(env);
        PL_TRY(pl_status(env));
    }
    return PLAIT_OK;
}

/* The conditions are forgotten first, so that the lowered nodes go on checking them. */
static plait_status lower_dialects(simplifier *s, pl_model *typed) {
    pl_conditions_rewind(typed->symbols, 0);
    return pl_visit_graphs(typed->graph, expand_dialects, s->env);
}

static plait_status analyse_and(plait_status (*pass)(simplifier *, pl_model *), simplifier *s,
                                const pl_model *model, pl_model **out_model) {
    PL_TRY(pl_analyse(s->env, model, &s->options, out_model));
    (*out_model)->warning_count = 0;
    if (pl_require_no_fault(s->env, *out_model) || pass(s, *out_model)) {
        pl_model_release(*out_model);
        *out_model = NULL;
    }
    return pl_status(s->env);
}

plait_status pl_simplify(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                         int opset, pl_model **out_model, pl_folded *out_folded) {
    *out_model = NULL;
    if (opset != 0 && (opset < PL_OLDEST_WRITTEN_OPSET || opset > PL_NEWEST_OPSET))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "plait writes opsets %d to %d, and not %d",
                       PL_OLDEST_WRITTEN_OPSET, PL_NEWEST_OPSET, opset);
    simplifier s = {env, *options, opset, out_folded};
    s.options.unbound = PL_UNBOUND_DECLARED;
    pl_model *lowered = NULL;
    if (pl_model_opset(model, PL_DIALECT_DOMAIN))
        PL_TRY(analyse_and(lower_dialects, &s, model, &lowered));
    analyse_and(simplify, &s, lowered ? lowered : model, out_model);
    if (lowered) pl_model_release(lowered);
    pl_map_free(&s.unknown);
    return pl_status(env);
}
