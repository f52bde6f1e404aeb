#include "passes/match.h"

#include "ops/core/run.h"
#include "passes/verify.h"
#include "shape/prove.h"

#include <math.h>
#include <string.h>

/* No pattern is deeper. Whatever lies beyond is left to the removal of dead nodes. */
enum { PRUNING_DEPTH = 32 };

typedef struct sweep {
    pl_env *env;
    pl_fusion *fusion;
} sweep;

static plait_status sweep_graph(void *user, pl_graph *graph) {
    const sweep *s = user;
    /* A removed node keeps its link to the one before, so the walk survives any removal. */
    for (pl_node *node = graph->last; node && !pl_failed(s->env); node = node->previous)
        if (node->graph && !node->fault && pl_output(node, 0)) s->fusion(s->env, node);
    return pl_status(s->env);
}

plait_status pl_fuse_each(pl_env *env, pl_model *model, pl_fusion *fusion) {
    pl_visit_graphs(model->graph, sweep_graph, &(sweep){env, fusion});
    return pl_end_pass(env, model, "a fusion");
}

static void prune(pl_node *node, int depth) {
    if (!node || !node->graph || depth == 0) return;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses) return;
    pl_node_remove(node);
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i)) prune(pl_input(node, i)->producer, depth - 1);
}

void pl_fuse_replace(pl_env *env, pl_edge *old, pl_edge *fused) {
    if (pl_failed(env)) return;
    pl_edge_replace(old, fused);
    prune(old->producer, PRUNING_DEPTH);
}

void pl_emit_amended(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs, pl_attrs changes,
                     int out_count, pl_edge **out) {
    enum { MOST_ATTRS = 24 };
    pl_attr all[MOST_ATTRS];
    int count = 0;
    for (int i = 0; i < attrs.count && count < MOST_ATTRS - changes.count; i++)
        all[count++] = attrs.items[i];
    for (int i = 0; i < changes.count; i++)
        all[count++] = changes.items[i];
    pl_emit_node(b, op, in, (pl_attrs){all, count}, out_count, out);
}

pl_edge *pl_emit_like(pl_builder *b, const char *op, const pl_node *node, pl_edges in,
                      pl_attrs changes) {
    pl_edge *out;
    pl_emit_amended(b, op, in, pl_attrs_of(node), changes, 1, &out);
    return out;
}

bool pl_is_float32_like(const pl_edge *edge) {
    return edge && pl_type_is_ranked(&edge->type) &&
           pl_dtype_in(edge->type.dtype, PL_F32 | 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16);
}

static pl_node *if_sound(pl_node *node, const char *op_type) {
    return pl_node_is(node, op_type) && !node->fault ? node : NULL;
}

pl_node *pl_made_by(const pl_edge *edge, const char *op_type) {
    return edge ? if_sound(edge->producer, op_type) : NULL;
}

pl_node *pl_only_used_by(const pl_edge *edge, const char *op_type) {
    return edge ? if_sound(pl_sole_user(edge), op_type) : NULL;
}

pl_edge *pl_other_input(const pl_node *node, const pl_edge *edge) {
    if (!node || !edge || (pl_input(node, 0) == edge) == (pl_input(node, 1) == edge)) return NULL;
    return pl_input(node, pl_input(node, 0) == edge);
}

bool pl_scalar_value(const pl_edge *edge, double *out_number) {
    const pl_tensor *constant = pl_constant(edge);
    if (!constant || pl_tensor_count(constant) != 1 || !pl_dtype_in(constant->dtype, PL_NUMBERS))
        return false;
    *out_number = pl_tensor_float(constant, 0);
    return true;
}

bool pl_scalar_is(const pl_edge *edge, double number) {
    double found;
    return pl_scalar_value(edge, &found) && found == number;
}

pl_edge *pl_match_scaling(const pl_edge *edge, double *factor) {
    const pl_node *divide = pl_made_by(edge, "Div");
    const pl_node *node = divide ? divide : pl_made_by(edge, "Mul");
    for (int side = 0; node && side < (divide ? 1 : 2); side++) {
        pl_edge *x = pl_input(node, side);
        double number;
        if (!pl_scalar_value(pl_input(node, !side), &number) || !isnormal(number) ||
            x->type.rank != edge->type.rank)
            continue;
        *factor *= divide ? 1 / number : number;
        return x;
    }
    return NULL;
}

bool pl_same_size(pl_env *env, const pl_edge *in_model_of, pl_dim a, pl_dim b) {
    return pl_dim_same(a, b) ||
           pl_prove_eq(&(pl_algebra){env, in_model_of->graph->model->symbols}, a, b);
}

bool pl_same_shape(pl_env *env, const pl_edge *a, const pl_edge *b) {
    if (!a || !b || !pl_type_is_ranked(&a->type) || a->type.rank != b->type.rank) return false;
    for (int axis = 0; axis < a->type.rank; axis++)
        if (!pl_same_size(env, a, a->type.dims[axis], b->type.dims[axis])) return false;
    return true;
}

bool pl_is_step_function(const pl_node *node) {
    const pl_edge *result = node ? pl_output(node, 0) : NULL;
    if (!result || node->op->flags & PL_OP_READS_SHAPE) return false;
    return node->op->flags & PL_OP_ZERO_GRADIENT || !pl_dtype_is_float(result->type.dtype);
}

bool pl_is_reshaping(const pl_node *node) {
    return node && !node->fault && !*node->domain && pl_op_of(node)->flags & PL_OP_RESHAPES;
}

bool pl_passes_elements_on(const pl_use *use) {
    return pl_inputs_have(pl_op_of(use->node)->moves, (int)(use - use->node->inputs)) ||
           pl_node_is(use->node, "Cast");
}

int64_t pl_transposed_from(const pl_node *transpose, int axis) {
    int rank = transpose->outputs[0]->type.rank;
    pl_ints order = pl_attr_ints(transpose, "perm");
    return order.count == rank ? pl_axis(order.items[axis], rank) : rank - 1 - axis;
}

bool pl_is_fused(const pl_node *node, const char *name) {
    return node && !node->fault && strcmp(node->op_type, name) == 0 &&
           strcmp(node->domain, PL_FUSED_DOMAIN) == 0;
}
