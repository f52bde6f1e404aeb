#include "ops/fused/linear.h"
#include "passes/fuse/activation.h"
#include "passes/fuse/match.h"
#include "passes/fuse/transformer.h"

enum { MOST_RESHAPES = 4 };

/* The parts of the epilogue, in their order. */
typedef enum stage { BIAS, RESIDUAL, ACTIVATION, GATE, SKIP, DONE } stage;

typedef struct layer {
    pl_env *env;
    pl_value *in[PL_LINEAR_INPUTS];
    pl_activation activation;
    stage next;
    pl_value *result; /* Of the nodes that have been taken over so far. */
    /* Those of them that only reshape, keeping the rows. They are done after the rest. */
    const pl_node *reshapes[MOST_RESHAPES];
    int reshape_count;
} layer;

static pl_dim width_of(const pl_value *value) {
    return value->type.dims[value->type.rank - 1];
}

/* Whether `term` is a scalar, or one row for all the rows of the result. */
static bool is_row(const layer *l, const pl_value *term) {
    const pl_type *type = &term->type;
    if (!pl_type_is_ranked(type) || type->rank > l->result->type.rank) return false;
    for (int axis = 0; axis < type->rank - 1; axis++)
        if (!pl_dim_is(type->dims[axis], 1)) return false;
    return type->rank == 0 || pl_dim_is(width_of(term), 1) ||
           pl_same_size(l->env, term, width_of(term), width_of(l->result));
}

static bool place(layer *l, stage at, int input, pl_value *term) {
    if (l->next > at) return false;
    l->in[input] = term;
    l->next = at + 1;
    return true;
}

static bool take_term(layer *l, pl_value *term, bool is_factor) {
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
    const pl_value *y = pl_output(node, 0);
    return pl_is_reshaping(node) && pl_input(node, 0) == l->result && y->type.rank > 0 &&
           pl_same_size(l->env, y, width_of(y), width_of(l->result));
}

/* Takes over as many nodes as it can, up to the last that does arithmetic. */
static void extend(layer *l) {
    layer trial = *l;
    const pl_node *node;
    while ((node = pl_sole_user(trial.result)) && !node->fault && pl_output(node, 0)) {
        bool computes = take_node(&trial, node);
        if (!computes) {
            if (trial.reshape_count == MOST_RESHAPES || !keeps_rows(&trial, node)) return;
            trial.reshapes[trial.reshape_count++] = node;
        }
        trial.result = pl_output(node, 0);
        if (computes) *l = trial;
    }
}

static bool take_gemm(layer *l, const pl_node *node) {
    pl_value *addend = pl_input(node, 2);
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
    pl_value *y = pl_emit(&b, PL_FUSED_DOMAIN ":Linear", (pl_values){l.in, PL_LINEAR_INPUTS},
                          PL_ATTRS(pl_attr_of(node, "transB"), PL_ACTIVATION_ATTRS(l.activation)));
    for (int i = 0; i < l.reshape_count; i++)
        y = pl_emit(&b, l.reshapes[i]->op_type, PL_VALUES(y, pl_input(l.reshapes[i], 1)),
                    pl_attrs_of(l.reshapes[i]));
    pl_fuse_replace(env, l.result, y);
}

plait_status pl_fuse_linear(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_linear);
}
