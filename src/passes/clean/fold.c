#include "base/memory.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/constants.h"
#include "ops/core/op.h"
#include "ops/core/typing.h"
#include "passes/clean.h"
#include "passes/verify.h"

typedef struct folder {
    pl_env *env;
    size_t growth_limit;
    bool keeps_formats;
} folder;

static plait_status replace_by_constant(pl_env *env, pl_edge *edge, const pl_tensor *tensor) {
    if (!edge || !edge->uses) return PLAIT_OK;
    pl_edge *constant = pl_graph_add_initializer(env, edge->graph, "", tensor);
    if (constant) pl_edge_replace(edge, constant);
    return pl_status(env);
}

/* Removes a folded node, and at once lets go of the weights that only it used. */
static void discard(pl_node *node) {
    pl_node_remove(node);
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (!input || input->uses || !input->initializer || pl_edge_is_input(input)) continue;
        pl_tensor_evict(input->initializer);
        pl_tensor_release(input->initializer);
    }
}

static bool is_inferred(const pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !pl_constant(node->outputs[i])) return false;
    return true;
}

static plait_status fold_inferred(pl_env *env, pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        PL_TRY(replace_by_constant(env, node->outputs[i], pl_constant(node->outputs[i])));
    discard(node);
    return PLAIT_OK;
}

/* Whether a node widens weights on their way to a recurrent layer, which packs only floats. Left to
 * each run, that and the packing would take longer than a few steps of the layer. */
static bool widens_recurrent_weights(const pl_node *node) {
    enum { MOST_STEPS = 8 };
    const pl_edge *stored = pl_input(node, 0), *edge = pl_output(node, 0);
    if (!stored || !edge || pl_type_count(&edge->type) != pl_type_count(&stored->type))
        return false;
    for (int i = 0; i < MOST_STEPS && edge && (node = pl_sole_user(edge)); i++) {
        if (pl_node_is(node, "LSTM") || pl_node_is(node, "GRU") || pl_node_is(node, "RNN"))
            return edge == pl_input(node, 1) || edge == pl_input(node, 2);
        edge = pl_output(node, 0);
    }
    return false;
}

static bool is_worth_evaluating(const folder *self, const pl_node *node) {
    if (node->op->flags & (PL_OP_RANDOM | PL_OP_MAKES_OUTPUTS) || node->input_count == 0)
        return false;
    double growth = 0;
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (input && !pl_constant(input)) return false;
        if (input) growth -= (double)pl_tensor_bytes(pl_constant(input));
    }
    for (int i = 0; i < node->output_count; i++) {
        const pl_type *type = node->outputs[i] ? &node->outputs[i]->type : NULL;
        if (type && pl_type_count(type) < 0) return false;
        if (type) growth += (double)pl_type_count(type) * (double)pl_dtype_size(type->dtype);
    }
    return growth <= (double)self->growth_limit || widens_recurrent_weights(node);
}

static plait_status evaluate_into(pl_env *env, pl_node *node, const pl_tensor **inputs,
                                  pl_value *outputs) {
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = pl_constant(pl_input(node, i));
    /* A node that fails is left to fail at run time, if it is ever reached. */
    if (pl_evaluate_constant(env, node, inputs, outputs)) return pl_error_recover(env);
    for (int i = 0; i < node->output_count; i++) {
        replace_by_constant(env, node->outputs[i], &outputs[i].tensor);
        pl_value_release(&outputs[i]);
    }
    if (!pl_failed(env)) discard(node);
    return pl_status(env);
}

static plait_status fold_by_evaluating(pl_env *env, pl_node *node) {
    const pl_tensor **inputs = pl_alloc(env, (size_t)node->input_count, sizeof(const pl_tensor *));
    pl_value *outputs = pl_alloc(env, (size_t)node->output_count, sizeof *outputs);
    if (inputs && outputs) evaluate_into(env, node, inputs, outputs);
    pl_free(inputs);
    pl_free(outputs);
    return pl_status(env);
}

plait_status pl_inline_branch(pl_env *env, pl_node *node, bool taken) {
    pl_graph *branch = pl_attr_graph(node, taken ? "then_branch" : "else_branch");
    pl_cloner cloner = {.env = env};
    if (pl_clone_body(&cloner, branch, node->graph, node) == PLAIT_OK) {
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                pl_edge_replace(node->outputs[i],
                                pl_cloner_find(&cloner, pl_graph_output(branch, i)));
        pl_node_remove(node);
    }
    pl_cloner_free(&cloner);
    return pl_status(env);
}

static bool has_other_reader(const pl_edge *edge, const pl_node *node) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node != node && !(use->node->op && use->node->op->flags & PL_OP_READS_SHAPE))
            return true;
    return false;
}

/* Whether folding would store the elements of input 0, which are compressed, in more bytes. */
static bool decompresses(const pl_node *node) {
    const pl_type *from = &pl_input(node, 0)->type, *to = &node->outputs[0]->type;
    bool is_compressed = from->dtype != PLAIT_BOOL && pl_dtype_size(from->dtype) <= 2 &&
                         pl_type_count(from) > PL_MAX_CONTENTS;
    if (!is_compressed) return false;
    /* Codes that several nodes read, as when they are unpacked, would be stored for each. */
    return pl_dtype_size(to->dtype) > pl_dtype_size(from->dtype) ||
           pl_type_count(to) > pl_type_count(from) || has_other_reader(pl_input(node, 0), node);
}

/* Inference knows the elements of small weights after they are widened. A constant that a node
 * still makes is such a one, and what follows from it stays too. */
static bool changes_format(const pl_node *node) {
    if (node->op->flags & PL_OP_READS_SHAPE) return false;
    for (int i = 0; i < node->input_count; i++)
        if (pl_constant(pl_input(node, i)) && pl_input(node, i)->producer) return true;
    return node->op->flags & PL_OP_DEQUANTIZES ||
           (pl_constant(pl_input(node, 0)) && pl_output(node, 0) && decompresses(node));
}

static plait_status fold_graph(folder *self, pl_graph *graph);

static plait_status fold_node(folder *self, pl_node *node) {
    PL_TRY(pl_poll(self->env));
    if (node->fault || pl_node_needs_rewrite(node)) return PLAIT_OK;
    bool may_fold = !self->keeps_formats || !changes_format(node);
    if (may_fold && is_inferred(node)) return fold_inferred(self->env, node);
    if (may_fold && is_worth_evaluating(self, node)) return fold_by_evaluating(self->env, node);
    pl_graph *inner;
    for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
        PL_TRY(fold_graph(self, inner));
    if (pl_node_is(node, "If") && pl_constant(pl_input(node, 0)))
        return pl_inline_branch(self->env, node, pl_tensor_int(pl_constant(pl_input(node, 0)), 0));
    return PLAIT_OK;
}

static plait_status fold_graph(folder *self, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        PL_TRY(fold_node(self, node));
    /* Their elements are gone, and the graph may yet be copied out of a branch. */
    pl_graph_prune_initializers(graph);
    return PLAIT_OK;
}

plait_status pl_fold_constants(pl_env *env, pl_model *model, size_t growth_limit) {
    fold_graph(&(folder){env, growth_limit}, model->graph);
    return pl_end_pass(env, model, "folding constants");
}

plait_status pl_fold_for_saving(pl_env *env, pl_model *model, size_t growth_limit) {
    fold_graph(&(folder){env, growth_limit, .keeps_formats = true}, model->graph);
    return pl_end_pass(env, model, "folding constants");
}
