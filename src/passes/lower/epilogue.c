#include "passes/lower/epilogue.h"

#include "passes/recognise/activation.h"

#include <math.h>

static pl_dim width_of(const pl_edge *edge) {
    return edge->type.dims[edge->type.rank - 1];
}

/* Moves the end of the match past `node`. */
static void advance(pl_epilogue_match *m, pl_node *node) {
    m->b.before = node;
    m->result = node->outputs[0];
}

/* Constants for each channel */

pl_edge *pl_channel_constant(const pl_node *node, const pl_edge *x) {
    bool commutes = pl_node_is(node, "Add") || pl_node_is(node, "Mul"),
         divides = pl_node_is(node, "Div");
    if (!(commutes || divides || pl_node_is(node, "Sub")) || node->fault ||
        (!commutes && pl_input(node, 0) != x))
        return NULL;
    pl_edge *operand = pl_other_input(node, x);
    const pl_tensor *constant = pl_constant(operand);
    if (!constant || constant->rank > x->type.rank || width_of(x).n == 0) return NULL;
    int64_t count = pl_tensor_count(constant);
    if (count != 1 && (count != width_of(x).n || constant->dims[constant->rank - 1] != count))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        float number = (float)pl_tensor_float(constant, i);
        if (!isfinite(number) || (divides && !isfinite(1 / number))) return NULL;
    }
    return operand;
}

static pl_edge *over_channels(pl_epilogue_match *m, pl_edge *constant) {
    int64_t channels = width_of(m->result).n;
    pl_edge *vector = pl_reshape_to(&m->b, constant, PL_INTS(-1));
    if (pl_type_count(&constant->type) == channels) return vector;
    return pl_emit2(&m->b, "Expand", vector, pl_emit_ints(&m->b, PL_INTS(channels)));
}

static bool take_channel_constant(pl_epilogue_match *m) {
    pl_builder *b = &m->b;
    pl_node *node = pl_sole_user(m->result);
    pl_edge *operand = pl_channel_constant(node, m->result), **bias = &m->terms[PL_EPILOGUE_BIAS];
    if (!operand) return false;
    advance(m, node);
    bool scales = pl_node_is(node, "Mul") || pl_node_is(node, "Div");
    pl_edge **changed = scales ? &m->scale : bias, *vector = over_channels(m, operand);
    if (scales && *bias) *bias = pl_emit2(b, node->op_type, *bias, vector);
    if (!*changed && (pl_node_is(node, "Mul") || pl_node_is(node, "Add")))
        *changed = vector;
    else
        *changed = pl_emit2(b, node->op_type,
                            *changed ? *changed : pl_scalar_like(b, vector, scales), vector);
    return !pl_failed(b->env);
}

/* Stages */

static bool is_free(const pl_epilogue_match *m, pl_epilogue_stage stage) {
    return m->next <= stage && m->takes >> stage & 1;
}

/* Whether `term` is a scalar, or one row for all the rows of the result. */
static bool is_row(const pl_epilogue_match *m, const pl_edge *term) {
    const pl_type *type = &term->type, *result = &m->result->type;
    if (!pl_type_is_ranked(type) || type->rank > result->rank) return false;
    int64_t columns = m->axes.count ? m->axes.of[result->rank - 1] : result->rank - 1;
    for (int axis = 0, at = result->rank - type->rank; axis < type->rank; axis++, at++)
        if (!pl_dim_is(type->dims[axis], 1) &&
            !(at == columns && pl_same_size(m->b.env, term, type->dims[axis], result->dims[at])))
            return false;
    return true;
}

static bool take_term(pl_epilogue_match *m, pl_epilogue_stage stage, pl_edge *term) {
    /* The result may overwrite the residual, so what is read after that must be something else. */
    if (!term || !is_free(m, stage) || term == m->terms[PL_EPILOGUE_RESIDUAL]) return false;
    if (!(m->takes & PL_TAKES_ROWS && is_row(m, term))) {
        if (stage == PL_EPILOGUE_BIAS || !pl_same_shape(m->b.env, term, m->result)) return false;
        m->term_axes[stage] = m->axes;
    }
    m->terms[stage] = term;
    m->next = stage + 1;
    return true;
}

bool pl_epilogue_add(pl_epilogue_match *m, pl_edge *term) {
    return take_term(m, PL_EPILOGUE_BIAS, term) || take_term(m, PL_EPILOGUE_RESIDUAL, term) ||
           take_term(m, PL_EPILOGUE_SKIP, term);
}

static bool is_steep_at_zero(pl_function_kind kind) {
    return kind == PL_FN_SQRT || kind == PL_FN_LOG || kind == PL_FN_RECIPROCAL;
}

static bool take_activation(pl_epilogue_match *m, const pl_node *node) {
    pl_scalar_function activation;
    if (!is_free(m, PL_EPILOGUE_ACTIVATION) || !pl_match_activation(node, &activation) ||
        (is_steep_at_zero(activation.kind) && !(m->takes & PL_TAKES_STEEP_ACTIVATIONS)) ||
        (activation.kind != PL_FN_CLAMP && m->takes & PL_TAKES_ONLY_CLAMPS))
        return false;
    m->parameters.activation = activation;
    m->next = PL_EPILOGUE_ACTIVATION + 1;
    return true;
}

static bool take_clamp_mask(pl_epilogue_match *m, const pl_node *node) {
    if (!take_term(m, PL_EPILOGUE_CLAMP_MASK, pl_other_input(node, m->result))) return false;
    m->parameters.low = pl_attr_float(node, "low", 0);
    m->parameters.high = pl_attr_float(node, "high", 0);
    return true;
}

static bool take_stage(pl_epilogue_match *m, const pl_node *node) {
    if (pl_node_is(node, "Add") || (pl_node_is(node, "Sum") && node->input_count == 2))
        return pl_epilogue_add(m, pl_other_input(node, m->result));
    if (pl_node_is(node, "Mul"))
        return take_term(m, PL_EPILOGUE_FACTOR, pl_other_input(node, m->result));
    if (pl_input(node, 0) != m->result) return false;
    return pl_is_fused(node, "ClampMask") ? take_clamp_mask(m, node) : take_activation(m, node);
}

/* Views */

static bool keeps_rows(const pl_epilogue_match *m, const pl_node *node) {
    const pl_edge *y = pl_output(node, 0);
    return m->axes.count == 0 && pl_is_reshaping(node) && pl_input(node, 0) == m->result &&
           y->type.rank > 0 && pl_same_size(m->b.env, y, width_of(y), width_of(m->result));
}

static bool follow_transpose(pl_epilogue_match *m, const pl_node *node) {
    pl_ints order = pl_attr_ints(node, "perm");
    if (!pl_node_is(node, "Transpose") || order.count == 0 || (m->view_count && !m->axes.count))
        return false;
    for (int axis = 0; axis < order.count; axis++) {
        int64_t before = m->axes.count ? m->axes.of[axis] : axis, after = 0;
        while (after < order.count && order.items[after] != before)
            after++;
        if (after == order.count) return false;
        m->axes.of[axis] = after;
    }
    m->axes.count = (int)order.count;
    return true;
}

static bool take_view(pl_epilogue_match *m, const pl_node *node) {
    if (!(m->takes & PL_TAKES_VIEWS) || m->view_count == PL_EPILOGUE_VIEWS ||
        !(keeps_rows(m, node) || follow_transpose(m, node)))
        return false;
    m->views[m->view_count++] = node;
    return true;
}

/* Matching */

pl_epilogue_match pl_begin_epilogue(pl_env *env, pl_node *node, unsigned takes, pl_edge *scale,
                                    pl_edge *bias) {
    return (pl_epilogue_match){.b = pl_builder_before(env, node),
                               .takes = takes,
                               .result = node->outputs[0],
                               .next = bias ? PL_EPILOGUE_RESIDUAL : PL_EPILOGUE_BIAS,
                               .scale = scale,
                               .terms[PL_EPILOGUE_BIAS] = bias};
}

bool pl_extend_epilogue(pl_epilogue_match *m) {
    const pl_edge *start = m->result;
    while (m->takes & PL_TAKES_CHANNEL_CONSTANTS && take_channel_constant(m))
        m->next = PL_EPILOGUE_RESIDUAL;
    /* A view is worth taking only if a stage follows it. */
    pl_epilogue_match trial = *m;
    for (pl_node *node;
         (node = pl_sole_user(trial.result)) && !node->fault && pl_output(node, 0);) {
        bool computes = take_stage(&trial, node);
        if (!computes && !take_view(&trial, node)) break;
        advance(&trial, node);
        if (computes) *m = trial;
    }
    return m->result != start;
}

void pl_fuse_epilogue(pl_epilogue_match *m, const char *op, pl_edges in, int first,
                      pl_attrs attrs) {
    pl_builder *b = &m->b;
    for (int stage = 0; stage < PL_EPILOGUE_STAGES; stage++) {
        const pl_axis_order *order = &m->term_axes[stage];
        in.items[first + stage] =
            pl_transpose(b, m->terms[stage], (pl_ints){order->of, order->count});
    }
    pl_attr own[PL_EPILOGUE_ATTRS];
    pl_epilogue_to_attrs(&m->parameters, own);
    pl_edge *y;
    pl_emit_amended(b, op, in, attrs, (pl_attrs){own, PL_EPILOGUE_ATTRS}, 1, &y);
    for (int i = 0; i < m->view_count; i++)
        y = pl_emit(b, m->views[i]->op_type, PL_EDGES(y, pl_input(m->views[i], 1)),
                    pl_attrs_of(m->views[i]));
    pl_fuse_replace(b->env, m->result, y);
}
