/* Checking a model's types against its operators' signatures and shape rules. */
#include "passes/verify.h"

#include "base/memory.h"
#include "ops/core/infer.h"
#include "ops/core/schema.h"
#include "ops/core/typing.h"

#include <stdlib.h>
#include <string.h>

/* The types of a node's inputs, as its rules read them, for pl_free(); NULL on failure. */
static const pl_type **input_types(pl_env *env, const pl_node *node) {
    const pl_type **in = pl_alloc_zeroed(env, (size_t)pl_max(node->input_count, PL_READABLE_INPUTS),
                                         sizeof(const pl_type *));
    for (int i = 0; in && i < node->input_count; i++)
        if (pl_input(node, i)) in[i] = &pl_input(node, i)->type;
    return in;
}

static plait_status check_signature(pl_env *env, const pl_schema *schema, const pl_node *node) {
    PL_TRY(pl_schema_check_node(env, schema, node));
    const pl_type **in = input_types(env, node);
    if (in) pl_schema_check_types(env, schema, in, node->input_count);
    pl_free(in);
    return pl_status(env);
}

/* Gives an error about `node` another status, unless it is that memory or time ran out. */
static plait_status blame(pl_env *env, const pl_node *node, plait_status status, const char *lead) {
    if (!pl_error_is_recoverable(env)) return pl_status(env);
    env->error.status = status;
    return pl_error_prefix(env, "%s: %s", lead, pl_node_label(node).text);
}

/* Shape rules. They are applied as at run time, so that the model gains no conditions. */

/* `type` with each formula replaced by a size that depends on data. */
static pl_type without_formulas(pl_algebra *algebra, const pl_type *type) {
    pl_type plain = pl_type_without_elements(type);
    plain.data = type->data;
    for (int axis = 0; axis < plain.rank; axis++)
        if (!pl_dim_is_concrete(plain.dims[axis])) plain.dims[axis] = pl_dim_unknown(algebra);
    return plain;
}

static bool contradict(const pl_type *a, const pl_type *b) {
    if (a->kind == PL_TYPE_UNKNOWN || b->kind == PL_TYPE_UNKNOWN) return false;
    if (a->kind != b->kind || (a->dtype && b->dtype && a->dtype != b->dtype)) return true;
    if (!pl_type_is_ranked(a) || !pl_type_is_ranked(b)) return false;
    if (a->rank != b->rank) return true;
    for (int axis = 0; axis < a->rank; axis++)
        if (pl_dim_is_concrete(a->dims[axis]) && pl_dim_is_concrete(b->dims[axis]) &&
            a->dims[axis].n != b->dims[axis].n)
            return true;
    return false;
}

static plait_status compare_outputs(pl_infer *c) {
    PL_TRY(pl_infer_apply(c));
    for (int i = 0; i < c->out_count; i++) {
        const pl_edge *output = c->node->outputs[i];
        if (output && contradict(&output->type, &c->out[i]))
            return pl_fail(c->env, PLAIT_INVALID_MODEL, "output %d is %s, but its rule gives %s", i,
                           pl_type_label(&output->type).text, pl_type_label(&c->out[i]).text);
    }
    return PLAIT_OK;
}

static plait_status check_rule(pl_env *env, const pl_node *node) {
    pl_algebra algebra = {env, NULL};
    int in_count = node->input_count, out_count = node->output_count;
    const pl_type **in = input_types(env, node);
    pl_type *types =
        pl_alloc(env, (size_t)in_count + (size_t)out_count + PL_READABLE_OUTPUTS, sizeof *types);
    for (int i = 0; i < in_count && !pl_failed(env); i++) {
        if (!in[i]) continue;
        types[i] = without_formulas(&algebra, in[i]);
        in[i] = &types[i];
    }
    if (!pl_failed(env))
        compare_outputs(
            &(pl_infer){env, &algebra, node, in_count, out_count, in, types + in_count});
    pl_free(in);
    pl_free(types);
    return pl_status(env);
}

/* The rules of control flow retype their graphs, and a user's rule may count its calls. */
static bool has_repeatable_rule(const pl_node *node) {
    return node->op == pl_op_find(node->domain, node->op_type) &&
           !(node->op->flags & PL_OP_MAKES_OUTPUTS) && !pl_node_needs_rewrite(node);
}

/* The graphs of an opaque node are never typed, and a fault may stop the typing of any node's. */
static bool is_typed(const pl_node *node) {
    if (!node->op || node->fault || pl_follows_fault(node)) return false;
    const pl_node *owner = node->graph->owner;
    return !owner || (is_typed(owner) && !owner->is_opaque);
}

static plait_status verify_typed_graph(void *env, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next) {
        if (!is_typed(node)) continue;
        if (node->schema) check_signature(env, node->schema, node);
        if (!pl_failed(env) && has_repeatable_rule(node)) check_rule(env, node);
        PL_TRY(blame(env, node, PLAIT_INTERNAL_ERROR, "ill-typed graph"));
    }
    return PLAIT_OK;
}

plait_status pl_verify_types(pl_env *env, const pl_model *typed) {
    return pl_visit_graphs(typed->graph, verify_typed_graph, env);
}

plait_status pl_end_pass(pl_env *env, const pl_model *typed, const char *pass) {
    const char *wanted = getenv("PLAIT_VERIFY");
    if (pl_failed(env) || !wanted || strcmp(wanted, "1") != 0) return pl_status(env);
    if (pl_verify_structure(env, typed) == PLAIT_OK) pl_verify_types(env, typed);
    return pl_status(env) == PLAIT_INTERNAL_ERROR ? pl_error_prefix(env, "after %s", pass)
                                                  : pl_status(env);
}

/* Files */

static plait_status check_as_read(pl_env *env, const pl_node *node) {
    /* A user's operator has no schema. */
    if (!pl_schema_find(node->domain, node->op_type, node->opset)) return PLAIT_OK;
    int opset = pl_model_opset(node->graph->model, node->domain);
    const pl_schema *schema = pl_schema_find(node->domain, node->op_type, opset);
    if (!schema) return pl_fail(env, PLAIT_UNSUPPORTED, "opset %d has no such operator", opset);
    PL_TRY(check_signature(env, schema, node));
    if (!pl_schema_is_standard(schema) || pl_node_is_standard_at(node, opset)) return PLAIT_OK;
    return pl_fail(env, PLAIT_UNSUPPORTED, "opset %d does not allow the types of its outputs",
                   opset);
}

static plait_status verify_written_graph(void *env, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next)
        if (check_as_read(env, node))
            return blame(env, node, PLAIT_UNSUPPORTED, "the result would not be valid ONNX");
    return PLAIT_OK;
}

plait_status pl_verify_writable(pl_env *env, const pl_model *model) {
    PL_TRY(pl_verify_structure(env, model));
    return pl_visit_graphs(model->graph, verify_written_graph, env);
}
