#include "ops/core/typing.h"

#include "base/convert.h"
#include "base/memory.h"
#include "ops/core/contents.h"
#include "ops/core/emit.h"
#include "ops/core/evaluate.h"
#include "ops/core/schema.h"
#include "shape/symbols.h"

#include <string.h>

/* Inference runs a node on constants only if it is this small. Folding does the larger ones. */
enum { MOST_EVALUATED_ELEMENTS = 4096 };

/* Binding */

plait_status pl_bind_node(pl_env *env, pl_node *node) {
    node->schema = NULL;
    node->is_opaque = false;
    node->op = pl_user_op_of(node);
    if (node->op) return PLAIT_OK;
    const pl_op *op = pl_op_find(node->domain, node->op_type);
    const pl_schema *schema = op ? pl_op_schema(op, node->opset) : NULL;
    if (!op || node->opset < op->since || (!schema && strcmp(node->domain, PL_FUSED_DOMAIN) != 0))
        return pl_fail(env, PLAIT_UNSUPPORTED, "unsupported operator %s (domain %s, version %d)",
                       node->op_type, *node->domain ? node->domain : "ai.onnx", node->opset);
    node->op = op;
    node->schema = schema;
    return schema ? pl_schema_check_node(env, schema, node) : PLAIT_OK;
}

/* Rewriting */

static bool is_old(const pl_node *node) {
    return node->opset < node->op->upgrade_before;
}

static bool has_late_form(const pl_node *node) {
    return node->op->has_late_form && node->op->has_late_form(node);
}

static bool runs_itself(const pl_node *node) {
    if (!(node->op->flags & PL_OP_FUSION)) return node->op->run != NULL;
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !pl_type_is_ranked(&pl_input(node, i)->type)) return false;
    return node->graph->model->keeps_fusions;
}

bool pl_node_needs_rewrite(const pl_node *node) {
    return is_old(node) || !runs_itself(node) || has_late_form(node);
}

/* Returns the value that replaces `old`, under its name. A name must keep meaning one value, so an
 * `edge` that has a name, or that existed before the rewrite, is first put through an Identity. */
static pl_edge *inherit_name(pl_builder *b, const pl_edge *old, pl_edge *edge, int first_new_id) {
    if (!edge) return pl_emit_fail(b, PLAIT_UNSUPPORTED, "output %d is not supported", old->index);
    if (!*old->name) return edge;
    if (*edge->name || edge->id < first_new_id) edge = pl_emit1(b, "Identity", edge);
    edge->name = old->name;
    edge->declared = old->declared;
    return edge;
}

/* Replaces `node` by what `rule` emits, or on failure leaves the graph as it was. */
static plait_status rewrite(pl_env *env, pl_node *node,
                            void (*rule)(pl_builder *, const pl_node *, pl_edge **),
                            pl_edge **out_edges) {
    pl_edge **out =
        pl_alloc_zeroed(env, (size_t)node->output_count + PL_READABLE_OUTPUTS, sizeof(pl_edge *));
    if (!out) return pl_status(env);
    const pl_node *previous = node->previous;
    int first_new_id = node->graph->model->edge_count;
    pl_builder b = pl_builder_before(env, node);
    rule(&b, node, out);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) out[i] = inherit_name(&b, node->outputs[i], out[i], first_new_id);

    if (pl_failed(env)) {
        while (node->previous != previous)
            pl_node_remove(node->previous);
    } else {
        for (int i = 0; i < node->output_count; i++) {
            if (node->outputs[i]) pl_edge_replace(node->outputs[i], out[i]);
            if (out_edges) out_edges[i] = out[i];
        }
        pl_node_remove(node);
    }
    pl_free(out);
    return pl_status(env);
}

plait_status pl_expand_node(pl_env *env, pl_node *node) {
    return rewrite(env, node, node->op->expand, NULL);
}

plait_status pl_rewrite_node(pl_env *env, pl_node *node,
                             void (*rule)(pl_builder *, const pl_node *, pl_edge **)) {
    return rewrite(env, node, rule, NULL);
}

/* Elements */

static bool is_small(const pl_type *type) {
    return type->kind == PL_TYPE_TENSOR && pl_type_count(type) <= MOST_EVALUATED_ELEMENTS;
}

static bool can_evaluate(const pl_infer *c) {
    if (c->node->op->flags & (PL_OP_RANDOM | PL_OP_MAKES_OUTPUTS | PL_OP_READS_SHAPE)) return false;
    for (int i = 0; i < c->in_count; i++)
        if (c->in[i] && !(c->in[i]->data && is_small(c->in[i]))) return false;
    for (int i = 0; i < c->out_count; i++)
        if (!is_small(&c->out[i])) return false;
    return true;
}

static plait_status set_data(pl_infer *c, int output, const pl_tensor *tensor) {
    const pl_tensor *kept = pl_model_keep_tensor(c->env, c->node->graph->model, tensor);
    if (kept) pl_type_of_tensor(kept, &c->out[output]);
    return pl_status(c->env);
}

static plait_status evaluate(pl_infer *c) {
    const pl_tensor **inputs = pl_alloc(c->env, (size_t)c->in_count, sizeof(const pl_tensor *));
    pl_value *outputs = pl_alloc(c->env, (size_t)c->out_count, sizeof *outputs);
    if (inputs && outputs) {
        for (int i = 0; i < c->in_count; i++)
            inputs[i] = c->in[i] ? c->in[i]->data : NULL;
        /* What only the kernel refuses is left to run time, which may never get here. */
        if (pl_evaluate_once(c->env, c->node, inputs, outputs)) pl_error_recover(c->env);
        for (int i = 0; i < c->out_count; i++) {
            if (outputs[i].kind == PLAIT_TENSOR) set_data(c, i, &outputs[i].tensor);
            pl_value_release(&outputs[i]);
        }
    }
    pl_free(inputs);
    pl_free(outputs);
    return pl_status(c->env);
}

/* Symbolic elements that all came out as numbers make a constant. */
static plait_status settle_contents(pl_infer *c, int output) {
    const pl_type *type = &c->out[output];
    int64_t count = pl_type_count(type), dims[PLAIT_MAX_RANK];
    if (type->data || !type->contents || count < 0 || !pl_dtype_in(type->dtype, PL_NUMBERS))
        return PLAIT_OK;
    for (int64_t i = 0; i < count; i++)
        if (!pl_dim_is_concrete(type->contents[i].value)) return PLAIT_OK;
    for (int axis = 0; axis < type->rank; axis++)
        dims[axis] = type->dims[axis].n;
    pl_tensor tensor;
    PL_TRY(pl_tensor_create(c->env, type->dtype, type->rank, dims, &tensor));
    for (int64_t i = 0; i < count; i++) {
        pl_element element = type->contents[i];
        double ratio = (double)element.value.n / (double)element.denominator;
        if (element.denominator == 1)
            pl_convert(pl_tensor_at(&tensor, i), tensor.dtype, &element.value.n, PLAIT_INT64, 1);
        else
            pl_convert(pl_tensor_at(&tensor, i), tensor.dtype, &ratio, PLAIT_FLOAT64, 1);
    }
    set_data(c, output, &tensor);
    pl_tensor_release(&tensor);
    return pl_status(c->env);
}

static plait_status find_elements(pl_infer *c) {
    if (can_evaluate(c)) return evaluate(c);
    pl_propagate_contents(c);
    for (int i = 0; i < c->out_count && !pl_failed(c->env); i++)
        settle_contents(c, i);
    return pl_status(c->env);
}

/* Inference */

static plait_status infer_with(pl_env *env, pl_node *node, const pl_type **in, pl_type *out) {
    pl_model *model = node->graph->model;
    for (int i = 0; i < node->input_count; i++)
        in[i] = pl_input(node, i) ? &pl_input(node, i)->type : NULL;
    pl_algebra algebra = {env, model->symbols};
    pl_infer c = {env, &algebra, node,         node->input_count, node->output_count,
                  in,  out,      &model->arena};
    if (pl_node_needs_rewrite(node))
        return node->schema ? pl_schema_check_types(env, node->schema, in, c.in_count) : PLAIT_OK;
    PL_TRY(pl_infer_apply(&c));
    PL_TRY(find_elements(&c));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) node->outputs[i]->type = out[i];
    return PLAIT_OK;
}

/* Types a node's outputs; or, for one that is to be rewritten, only checks its inputs. */
static plait_status infer(pl_env *env, pl_node *node) {
    const pl_type **in = pl_alloc_zeroed(env, (size_t)pl_max(node->input_count, PL_READABLE_INPUTS),
                                         sizeof(const pl_type *));
    pl_type *out =
        pl_alloc(env, (size_t)pl_max(node->output_count, PL_READABLE_OUTPUTS), sizeof *out);
    if (in && out) infer_with(env, node, in, out);
    pl_free(in);
    pl_free(out);
    return pl_status(env);
}

bool pl_follows_fault(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && pl_input(node, i)->type.kind == PL_TYPE_UNKNOWN) return true;
    return false;
}

/* Turns an error that is the node's own into its fault. */
static plait_status record_fault(pl_env *env, pl_node *node) {
    if (!pl_error_is_recoverable(env)) return pl_error_prefix(env, "%s", pl_node_label(node).text);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) node->outputs[i]->type = pl_type_unknown();
    if (pl_follows_fault(node)) return pl_error_recover(env);
    for (int i = 0; !node->origin && !pl_node_subgraph(node, 0) && i < node->input_count; i++)
        if (pl_input(node, i))
            pl_explain_input(env, node, i, pl_type_label(&pl_input(node, i)->type).text);
    plait_error error = env->error;
    pl_error_recover(env);
    node->fault = pl_arena_string(env, &node->graph->model->arena, error.message);
    return pl_status(env);
}

plait_status pl_type_node_into(pl_env *env, pl_node *node, pl_edge **out_edges) {
    PL_TRY(pl_poll(env));
    pl_conditions_blame(node->graph->model->symbols, pl_node_name(node));
    node->fault = NULL;
    for (int i = 0; out_edges && i < node->output_count; i++)
        out_edges[i] = node->outputs[i];
    const pl_op *op = node->op;
    if (infer(env, node) == PLAIT_OK && pl_node_needs_rewrite(node))
        rewrite(env, node,
                is_old(node)        ? op->upgrade
                : runs_itself(node) ? op->lower
                                    : op->expand,
                out_edges);
    return pl_failed(env) ? record_fault(env, node) : PLAIT_OK;
}

plait_status pl_type_node(pl_env *env, pl_node *node) {
    return pl_type_node_into(env, node, NULL);
}

plait_status pl_type_graph(pl_env *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        PL_TRY(pl_type_node(env, node));
    return PLAIT_OK;
}

const pl_node *pl_graph_fault(const pl_graph *graph) {
    const pl_node *node = graph->first;
    while (node && !node->fault)
        node = node->next;
    return node;
}

bool pl_node_draws(const pl_node *node) {
    const pl_edge *training = pl_input(node, 2);
    if (pl_node_is(node, "Dropout") &&
        (!training || (pl_constant(training) && pl_tensor_int(pl_constant(training), 0) == 0)))
        return false;
    return node->op && node->op->flags & PL_OP_RANDOM;
}

const pl_node *pl_find_draw(const pl_graph *graph) {
    for (const pl_node *node = graph->first, *found; node; node = node->next) {
        if (pl_node_draws(node)) return node;
        const pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            if ((found = pl_find_draw(inner))) return found;
    }
    return NULL;
}

plait_status pl_type_from_declared(pl_algebra *algebra, pl_arena *arena,
                                   const pl_declared *declared, pl_type *out_type) {
    *out_type = pl_type_unknown();
    if (!declared) return PLAIT_OK;
    if (declared->rank > PLAIT_MAX_RANK)
        return pl_fail(algebra->env, PLAIT_LIMIT_EXCEEDED, "it has rank %d, and the limit is %d",
                       declared->rank, PLAIT_MAX_RANK);
    out_type->kind = declared->kind;
    out_type->dtype = declared->dtype;
    if (declared->kind == PL_TYPE_TENSOR) out_type->rank = declared->rank;
    if (declared->kind == PL_TYPE_SEQUENCE) out_type->length = pl_dim_unknown(algebra);
    for (int axis = 0; axis < out_type->rank; axis++) {
        int64_t size = declared->dims[axis].size;
        out_type->dims[axis] = size >= 0 ? pl_dim_of(size) : pl_dim_unknown(algebra);
    }
    if (declared->kind == PL_TYPE_TENSOR || declared->kind == PL_TYPE_UNKNOWN)
        return pl_status(algebra->env);
    pl_type *element = pl_arena_alloc(algebra->env, arena, 1, sizeof *element);
    out_type->element = element;
    return element ? pl_type_from_declared(algebra, arena, declared->element, element)
                   : pl_status(algebra->env);
}
