/* A node is widened where it stands: its halves, which are float16 or bfloat16 inputs, are replaced
 * by float32 ones, and each of its outputs becomes float32, with a Cast back for the users. Users
 * that are widened in their turn reach past that Cast, which then dies. So arithmetic is more
 * precise than the model asks; but the model's own Casts still round, and step functions see their
 * inputs rounded. */
#include "ops/core/constants.h"
#include "passes/lower.h"
#include "passes/match.h"
#include "passes/pattern.h"
#include "passes/verify.h"

typedef struct widener {
    pl_env *env;
    int first_new_node;
} widener;

static bool is_half(const pl_edge *edge) {
    return edge && edge->type.kind == PL_TYPE_TENSOR &&
           pl_dtype_in(edge->type.dtype, 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16);
}

/* The float32 value that this pass narrowed to `edge`, or NULL. */
static pl_edge *wide_source(const widener *self, const pl_edge *edge) {
    const pl_node *cast = pl_made_by(edge, "Cast");
    return cast && cast->id >= self->first_new_node ? pl_input(cast, 0) : NULL;
}

static bool is_product(const pl_node *node) {
    return pl_node_is(node, "MatMul") || pl_node_is(node, "Gemm");
}

static bool is_half_matrix(const pl_edge *edge) {
    return is_half(edge) && pl_constant(edge) && edge->type.rank == 2;
}

/* Moving elements is cheaper in 16 bits, so such a node is widened only if its data already is. */
static bool should_widen(const widener *self, const pl_node *node) {
    const pl_op *op = node->op;
    bool moves = op->moves || op->any_layout == PL_ALL_INPUTS || op->flags & PL_OP_READS_SHAPE;
    bool computes = op->flags & PL_OP_ELEMENTWISE || (op->computes_in & PL_F32 && !op->moves);
    if (node->fault || !op->run || op->flags & (PL_OP_MAKES_OUTPUTS | PL_OP_RANDOM) ||
        !(moves || computes) || pl_is_step_function(node) || pl_node_is(node, "BitCast"))
        return false;
    bool any_half = false, any_narrow = false;
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (!is_half(input)) continue;
        any_half = any_half || computes || wide_source(self, input);
        any_narrow = any_narrow || !(wide_source(self, input) || pl_constant(input));
    }
    if (pl_node_is(node, "Cast"))
        return wide_source(self, pl_input(node, 0)) && !is_half(node->outputs[0]);
    return any_half && (computes || !any_narrow);
}

static pl_edge *widened(const widener *self, pl_builder *b, pl_edge *half) {
    pl_edge *wide = wide_source(self, half);
    if (wide) return wide;
    pl_tensor floats;
    if (!pl_constant(half) ||
        pl_dense_constant(b->env, b->graph->model, pl_constant(half), PLAIT_FLOAT32, &floats))
        return pl_cast(b, half, PLAIT_FLOAT32);
    pl_edge *constant = pl_emit_tensor(b, &floats);
    pl_tensor_release(&floats);
    pl_tensor_evict(pl_constant(half));
    return constant;
}

static void widen_output(pl_builder *after, pl_edge *output) {
    plait_dtype half = output->type.dtype;
    output->type = pl_type_without_elements(&output->type);
    output->type.dtype = PLAIT_FLOAT32;
    pl_edge *narrow = pl_cast(after, output, half);
    if (pl_failed(after->env)) return;
    pl_edge_replace(output, narrow);
    pl_node_set_input(after->env, narrow->producer, 0, output);
}

static void widen_node(const widener *self, pl_node *node) {
    pl_builder b = pl_builder_before(self->env, node);
    for (int i = 0; i < node->input_count && !pl_failed(b.env); i++) {
        pl_edge *input = pl_input(node, i);
        if (!is_half(input)) continue;
        bool is_weights = i == 1 && is_product(node) && is_half_matrix(input);
        pl_edge *wide = is_weights ? pl_cast(&b, input, PLAIT_FLOAT32) : widened(self, &b, input);
        if (!pl_failed(b.env)) pl_node_set_input(b.env, node, i, wide);
    }
    b.before = node->next;
    for (int i = 0; i < node->output_count && !pl_failed(b.env); i++)
        if (is_half(node->outputs[i])) widen_output(&b, node->outputs[i]);
}

/* Linear packs its weights from any type of float, so it needs no Cast, which folding would run. */
static void keep_weights_narrow(pl_env *env, pl_node *node) {
    pl_edge *x = pl_input(node, 0), *weights = NULL, *addend = pl_input(node, 2);
    if (!is_product(node) || x->type.dtype != PLAIT_FLOAT32 ||
        !pl_matches(pl_input(node, 1),
                    PL_NODE("Cast", PL_NAMED(weights, PL_THAT(is_half_matrix)))) ||
        !pl_type_is_ranked(&x->type))
        return;
    pl_builder b = pl_builder_before(env, node);
    float alpha = pl_attr_float(node, "alpha", 1), beta = pl_attr_float(node, "beta", 1);
    if (pl_attr_int(node, "transA", 0)) x = pl_swap_last_axes(&b, x);
    pl_edge *y = pl_emit(&b, PL_FUSED_DOMAIN ":Linear", PL_EDGES(x, weights),
                         PL_ATTRS(pl_attr_of(node, "transB")));
    if (alpha != 1) y = pl_scale(&b, y, alpha);
    if (addend && beta != 0) y = pl_add(&b, y, beta == 1 ? addend : pl_scale(&b, addend, beta));
    pl_fuse_replace(env, node->outputs[0], y);
}

static plait_status widen_graph(void *user, pl_graph *graph) {
    const widener *self = user;
    for (pl_node *node = graph->first; node && !pl_failed(self->env); node = node->next) {
        if (node->id >= self->first_new_node) continue;
        if (should_widen(self, node)) widen_node(self, node);
    }
    return pl_status(self->env);
}

plait_status pl_widen_halves(pl_env *env, pl_model *model) {
    pl_visit_graphs(model->graph, widen_graph, &(widener){env, model->node_count});
    PL_TRY(pl_end_pass(env, model, "widening 16-bit floats"));
    return pl_fuse_each(env, model, keep_weights_narrow);
}
