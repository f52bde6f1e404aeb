#include "ops/fused/linear.h"
#include "passes/match.h"
#include "passes/recognise.h"
#include "passes/recognise/activation.h"

enum { MOST_VIEWS = 4 };

/* The parts of the epilogue, in their order. */
typedef enum stage { BIAS, RESIDUAL, ACTIVATION, GATE, SKIP, DONE } stage;

typedef struct layer {
    pl_env *env;
    pl_edge *in[PL_LINEAR_INPUTS];
    pl_scalar_function activation;
    stage next;
    pl_edge *result; /* Of the nodes that have been taken over so far. */
    /* Those of them that only reshape, keeping the rows, or that transpose: never both kinds. They
     * are done after the rest. */
    const pl_node *views[MOST_VIEWS];
    int view_count;
    /* Where each axis of the product is in the result; and was, when each whole term was taken. */
    struct placing {
        int count; /* 0 unless there has been a Transpose. */
        int64_t of[PLAIT_MAX_RANK];
    } axes, term_axes[PL_LINEAR_INPUTS];
} layer;

static pl_dim width_of(const pl_edge *edge) {
    return edge->type.dims[edge->type.rank - 1];
}

/* Whether `term` is a scalar, or one row for all the rows of the product. */
static bool is_row(const layer *l, const pl_edge *term) {
    const pl_type *type = &term->type, *result = &l->result->type;
    if (!pl_type_is_ranked(type) || type->rank > result->rank) return false;
    int64_t columns = l->axes.count ? l->axes.of[result->rank - 1] : result->rank - 1;
    for (int axis = 0, at = result->rank - type->rank; axis < type->rank; axis++, at++)
        if (!pl_dim_is(type->dims[axis], 1) &&
            !(at == columns && pl_same_size(l->env, term, type->dims[axis], result->dims[at])))
            return false;
    return true;
}

static bool place(layer *l, stage at, int input, pl_edge *term) {
    if (l->next > at) return false;
    l->in[input] = term;
    if (!is_row(l, term)) l->term_axes[input] = l->axes;
    l->next = at + 1;
    return true;
}

static bool take_term(layer *l, pl_edge *term, bool is_factor) {
    bool row = term && is_row(l, term);
    if (!row && !pl_same_shape(l->env, term, l->result)) return false;
    if (is_factor) return place(l, GATE, PL_LINEAR_GATE, term);
    return (row && place(l, BIAS, PL_LINEAR_BIAS, term)) ||
           place(l, RESIDUAL, PL_LINEAR_RESIDUAL, term) || place(l, SKIP, PL_LINEAR_SKIP, term);
}

static bool take_node(layer *l, const pl_node *node) {
    if (pl_node_is(node, "Add") || pl_node_is(node, "Mul"))
        return take_term(l, pl_other_input(node, l->result), pl_node_is(node, "Mul"));
    if (pl_input(node, 0) != l->result) return false;
    if (l->next <= ACTIVATION && pl_match_activation(node, &l->activation)) {
        l->next = GATE;
        return true;
    }
    return false;
}

static bool keeps_rows(const layer *l, const pl_node *node) {
    const pl_edge *y = pl_output(node, 0);
    return l->axes.count == 0 && pl_is_reshaping(node) && pl_input(node, 0) == l->result &&
           y->type.rank > 0 && pl_same_size(l->env, y, width_of(y), width_of(l->result));
}

static bool follow_transpose(layer *l, const pl_node *node) {
    pl_ints order = pl_attr_ints(node, "perm");
    if (!pl_node_is(node, "Transpose") || order.count == 0 || (l->view_count && !l->axes.count))
        return false;
    for (int axis = 0; axis < order.count; axis++) {
        int64_t before = l->axes.count ? l->axes.of[axis] : axis, after = 0;
        while (after < order.count && order.items[after] != before)
            after++;
        if (after == order.count) return false;
        l->axes.of[axis] = after;
    }
    l->axes.count = (int)order.count;
    return true;
}

/* Takes over as many nodes as it can, up to the last that does arithmetic. */
static void extend(layer *l) {
    layer trial = *l;
    const pl_node *node;
    while ((node = pl_sole_user(trial.result)) && !node->fault && pl_output(node, 0)) {
        bool computes = take_node(&trial, node);
        if (!computes) {
            if (trial.view_count == MOST_VIEWS ||
                !(keeps_rows(&trial, node) || follow_transpose(&trial, node)))
                return;
            trial.views[trial.view_count++] = node;
        }
        trial.result = pl_output(node, 0);
        if (computes) *l = trial;
    }
}

static bool take_gemm(layer *l, const pl_node *node) {
    pl_edge *addend = pl_input(node, 2);
    return pl_attr_float(node, "alpha", 1) == 1 &&
           (!addend || (pl_attr_float(node, "beta", 1) == 1 && take_term(l, addend, false)));
}

static void fuse_linear(pl_env *env, pl_node *node) {
    bool is_gemm = pl_node_is(node, "Gemm");
    layer l = {env, {pl_input(node, 0), pl_input(node, 1)}, .result = pl_output(node, 0)};
    if (!(is_gemm || pl_node_is(node, "MatMul")) || !pl_is_float32_like(l.result) ||
        l.in[PL_LINEAR_W]->type.rank != 2 || (is_gemm && !take_gemm(&l, node)))
        return;
    extend(&l);
    if (l.next == BIAS) return;

    pl_builder b = pl_builder_before(env, l.result->producer);
    b.origin = pl_builder_before(env, node).origin;
    if (pl_attr_int(node, "transA", 0)) l.in[0] = pl_swap_last_axes(&b, l.in[0]);
    for (int i = 0; i < PL_LINEAR_INPUTS; i++)
        l.in[i] = pl_transpose(&b, l.in[i], (pl_ints){l.term_axes[i].of, l.term_axes[i].count});
    pl_edge *y = pl_emit(&b, PL_FUSED_DOMAIN ":Linear", (pl_edges){l.in, PL_LINEAR_INPUTS},
                         PL_ATTRS(pl_attr_of(node, "transB"), PL_ACTIVATION_ATTRS(l.activation)));
    for (int i = 0; i < l.view_count; i++)
        y = pl_emit(&b, l.views[i]->op_type, PL_EDGES(y, pl_input(l.views[i], 1)),
                    pl_attrs_of(l.views[i]));
    pl_fuse_replace(env, l.result, y);
}

plait_status pl_recognise_linear(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_linear);
}
