#include "passes/adapters/products.h"

#include "ops/core/formula.h"
#include "ops/core/typing.h"
#include "passes/match.h"
#include "shape/symbols.h"

#include <string.h>

enum { MOST_FORMULA_NODES = 24, MOST_OPERANDS = 8 };

/* Formulas */

const pl_tensor *pl_stored_tensor(const pl_edge *edge) {
    if (!edge) return NULL;
    return pl_node_is(edge->producer, "Constant") ? pl_attr_tensor(edge->producer, "value")
                                                  : edge->initializer;
}

/* `budget` bounds the nodes that are visited, and so the depth too. */
static bool is_formula(const pl_edge *edge, int *budget) {
    const pl_node *node = edge->producer;
    if (!node) return edge->initializer != NULL;
    const pl_op *op = pl_op_of(node);
    if (--*budget < 0 || !*op->name || pl_user_op_of(node) || pl_node_subgraph(node, 0) ||
        op->flags & (PL_OP_RANDOM | PL_OP_MAKES_OUTPUTS) ||
        pl_max(node->input_count, node->output_count) > MOST_OPERANDS)
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !is_formula(pl_input(node, i), budget)) return false;
    return true;
}

bool pl_is_stored_formula(const pl_edge *edge) {
    int budget = MOST_FORMULA_NODES;
    return edge && is_formula(edge, &budget);
}

pl_edge *pl_formula_root(pl_edge *edge) {
    while (edge->producer && pl_input(edge->producer, 0))
        edge = pl_input(edge->producer, 0);
    return edge;
}

/* The copies keep their opsets, so they cannot go through pl_emit(). */
static pl_edge *emit_formula(pl_builder *b, const pl_edge *edge) {
    if (!edge) return NULL;
    const pl_node *node = edge->producer;
    if (!node) return pl_emit_tensor(b, edge->initializer);
    pl_edge *in[MOST_OPERANDS], *out[MOST_OPERANDS];
    for (int i = 0; i < node->input_count; i++)
        in[i] = emit_formula(b, pl_input(node, i));
    pl_env *env = b->env;
    pl_node *copy = pl_failed(env) ? NULL
                                   : pl_node_create(env, b->graph, NULL, node->domain,
                                                    node->op_type, node->opset);
    if (!copy) return &b->placeholder;
    for (int i = node->input_count - 1; i >= 0; i--)
        pl_node_set_input(env, copy, i, in[i]);
    for (int i = 0; i < node->attr_count; i++)
        pl_node_set_attr(env, copy, node->attrs[i]);
    for (int i = 0; i < node->output_count; i++)
        pl_node_add_output(env, copy, "");
    if (pl_failed(env) || pl_bind_node(env, copy) || pl_type_node_into(env, copy, out))
        return &b->placeholder;
    return copy->fault ? pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s", copy->fault) : out[edge->index];
}

/* Patterns */

static bool is_contrib(const pl_node *node, const char *op_type) {
    return strcmp(node->domain, PL_MICROSOFT_DOMAIN) == 0 && strcmp(node->op_type, op_type) == 0;
}

static bool match_floats(const pl_node *node, pl_product_match *m) {
    m->is_n_by_k = pl_attr_int(node, "transB", 0) != 0;
    if (pl_node_is(node, "MatMul") || pl_node_is(node, "Gemm")) {
        m->is_hidden = pl_attr_int(node, "transA", 0) || pl_attr_float(node, "alpha", 1) != 1;
        return true;
    }
    m->is_hidden = true;
    m->attends = is_contrib(node, "Attention");
    return is_contrib(node, "FusedGemm") || is_contrib(node, "FusedMatMul") ||
           is_contrib(node, "TransposeMatMul") || m->attends;
}

static bool match_blocks(const pl_node *node, pl_product_match *m) {
    bool is_nbits = is_contrib(node, "MatMulNBits");
    m->form = PL_WEIGHTS_BLOCKS;
    m->scale = pl_input(node, 2);
    m->zero = pl_input(node, 3);
    m->bias = pl_input(node, 5);
    return (is_nbits && !pl_input(node, 4)) ||
           (is_contrib(node, "MatMulBnb4") && pl_attr_int(node, "transB", 1));
}

/* What DynamicQuantizeLinear made these codes from, or NULL. */
static pl_edge *unquantized(const pl_edge *codes) {
    const pl_node *quantize = pl_made_by(codes, "DynamicQuantizeLinear");
    return quantize && codes->index == 0 ? pl_input(quantize, 0) : NULL;
}

/* Mul(Cast(MatMulInteger(codes, weights)), Mul(the codes' scale, the weights' scale)) */
static bool match_integer_sums(const pl_node *node, pl_product_match *m) {
    const pl_node *cast = pl_made_by(pl_input(node, 0), "Cast");
    const pl_node *scales = pl_made_by(pl_input(node, 1), "Mul");
    if (!cast || !scales || !pl_made_by(pl_input(cast, 0), "MatMulInteger") ||
        !pl_made_by(pl_input(scales, 0), "DynamicQuantizeLinear"))
        return false;
    m->node = pl_input(cast, 0)->producer;
    m->x = unquantized(pl_input(m->node, 0));
    m->scale = pl_input(scales, 1);
    m->zero = pl_input(m->node, 3);
    return true;
}

static bool match_int8(const pl_node *node, pl_product_match *m) {
    m->form = PL_WEIGHTS_INT8;
    if (pl_node_is(node, "Mul")) return match_integer_sums(node, m);
    bool quantizes = is_contrib(node, "DynamicQuantizeMatMul");
    if (!quantizes) m->x = unquantized(m->x);
    m->scale = pl_input(node, quantizes ? 2 : 3);
    m->zero = pl_input(node, quantizes ? 3 : 5);
    m->bias = pl_input(node, quantizes ? 4 : 6);
    return quantizes || is_contrib(node, "MatMulIntegerToFloat");
}

static bool has_stored_weights(const pl_product_match *m) {
    pl_edge *weights = pl_input(m->node, 1);
    if (!m->x || !m->y || !pl_is_stored_formula(weights)) return false;
    const pl_tensor *root = pl_stored_tensor(pl_formula_root(weights));
    if (m->form == PL_WEIGHTS_FLOAT) return root && root->rank >= 2;
    return root && pl_is_stored_formula(m->scale) && (!m->zero || pl_is_stored_formula(m->zero));
}

bool pl_match_product(pl_node *node, pl_product_match *out_match) {
    bool (*const patterns[])(const pl_node *, pl_product_match *) = {match_floats, match_blocks,
                                                                     match_int8};
    for (int i = 0; node && i < PL_COUNT(patterns); i++) {
        *out_match = (pl_product_match){node, pl_input(node, 0), pl_output(node, 0)};
        if (patterns[i](node, out_match)) return has_stored_weights(out_match);
    }
    return false;
}

/* Weights */

plait_status pl_begin_scratch(pl_env *env, pl_model **out_model, pl_builder *out_builder) {
    PL_TRY(pl_model_create(env, out_model));
    PL_TRY(pl_symbols_create(env, &(*out_model)->symbols));
    *out_builder = pl_builder_at_end(env, (*out_model)->graph);
    return PLAIT_OK;
}

/* The operator's own expansion decodes the blocks, and ends in a MatMul by them. */
static pl_edge *emit_decoded(pl_builder *b, const pl_product_match *m, pl_edge *codes) {
    pl_edge *scale = emit_formula(b, m->scale), *zero = emit_formula(b, m->zero);
    pl_dim row[] = {pl_dim_of(1), pl_dim_of(pl_max(pl_attr_int(m->node, "K", 0), 0))};
    pl_type type = pl_type_tensor(scale->type.dtype, 2, row);
    pl_label op = {""};
    pl_label_printf(&op, "%s:%s", m->node->domain, m->node->op_type);
    pl_edge *y = pl_emit(b, op.text, PL_EDGES(pl_add_parameter(b, &type), codes, scale, zero),
                         pl_attrs_of(m->node));
    if (!pl_failed(b->env) && !pl_made_by(y, "MatMul")) pl_expand_node(b->env, y->producer);
    if (!pl_failed(b->env) && pl_node_is(b->graph->last, "MatMul"))
        return pl_input(b->graph->last, 1);
    return pl_emit_fail(b, PLAIT_UNSUPPORTED, "its weights cannot be decoded");
}

pl_edge *pl_emit_weights(pl_builder *b, const pl_product_match *match) {
    pl_edge *weights = emit_formula(b, pl_input(match->node, 1));
    if (match->form == PL_WEIGHTS_BLOCKS) weights = emit_decoded(b, match, weights);
    if (match->form == PL_WEIGHTS_INT8) {
        pl_edge *scale = emit_formula(b, match->scale), *zero = emit_formula(b, match->zero);
        weights = pl_cast_like(b, weights, scale);
        weights =
            pl_mul(b, zero ? pl_sub(b, weights, pl_cast_like(b, zero, scale)) : weights, scale);
    }
    if (weights->type.rank != 2 || pl_type_count(&weights->type) <= 0 ||
        !pl_dtype_is_float(weights->type.dtype))
        return pl_emit_fail(b, PLAIT_UNSUPPORTED, "its weights are not a matrix of floats");
    return match->is_n_by_k ? pl_swap_last_axes(b, weights) : weights;
}

bool pl_measure_product(pl_env *env, const pl_product_match *match, pl_layer_shape *out_shape) {
    pl_model *scratch = NULL;
    pl_builder b;
    if (pl_failed(env)) return false;
    if (pl_begin_scratch(env, &scratch, &b) == PLAIT_OK) {
        const pl_type *type = &pl_emit_weights(&b, match)->type;
        *out_shape = (pl_layer_shape){type->dims[0].n, type->dims[1].n, type->dtype};
    }
    pl_model_release(scratch);
    if (!pl_failed(env)) return true;
    pl_error_recover(env);
    return false;
}
