/* The private attention operators in standard ones, and the rule that leads from one to the other.
 * Like the kernels, the formulas compute in float32 whatever the inputs' type. */
#include "ops/fused/attention.h"

#include <math.h>

enum { QUERIES = PL_ATTENTION_QUERIES, KEYS = PL_ATTENTION_KEYS, VALUES = PL_ATTENTION_VALUES };
enum { SCORES = PL_ATTENTION_SCORES_GRADIENT };

pl_edge *pl_exchange_heads(pl_builder *b, pl_edge *x) {
    int rank = pl_rank_of(b, x);
    return pl_exchange_axes(b, x, rank - 3, rank - 2);
}

static pl_edge *operand(pl_builder *b, const pl_node *node, int input) {
    return pl_widen(b, pl_input(node, input));
}

static pl_edge *zero_where(pl_builder *b, pl_edge *condition, pl_edge *x) {
    return pl_where(b, condition, pl_scalar_like(b, x, 0), x);
}

/* `x`, with `filler` wherever the node's condition replaces a score. */
static pl_edge *filled(pl_builder *b, const pl_node *node, pl_edge *x, double filler) {
    pl_edge *condition = pl_input(node, PL_ATTENTION_CONDITION);
    if (!condition) return x;
    pl_edge *scalar = pl_scalar_like(b, x, filler);
    return pl_attr_int(node, "fill_when", 0) ? pl_where(b, condition, scalar, x)
                                             : pl_where(b, condition, x, scalar);
}

static pl_edge *plus_term(pl_builder *b, const pl_node *node, pl_edge *scores, int input) {
    return pl_input(node, input) ? pl_add(b, scores, operand(b, node, input)) : scores;
}

/* The stages of the forward pass that have an element for each score. */
typedef struct stages {
    pl_edge *capped; /* The hyperbolic tangents of a softcap, or NULL. */
    pl_edge *scores, *weights;
} stages;

static stages weigh(pl_builder *b, const pl_node *node) {
    double scale = pl_attr_float(node, "scale", 1), softcap = pl_attr_float(node, "softcap", 0);
    pl_edge *queries = operand(b, node, QUERIES), *keys = operand(b, node, KEYS);
    pl_edge *x = pl_matmul(b, queries, pl_swap_last_axes(b, keys));
    stages s = {softcap != 0 ? pl_emit1(b, "Tanh", pl_scale(b, x, scale / softcap)) : NULL};
    x = s.capped ? pl_scale(b, s.capped, softcap) : pl_scale(b, x, scale);
    x = filled(b, node, plus_term(b, node, x, PL_ATTENTION_BIAS), pl_attr_float(node, "fill", 0));
    s.scores = plus_term(b, node, x, PL_ATTENTION_MASK);
    if (pl_input(node, PL_ATTENTION_LIMIT)) {
        pl_edge *positions = pl_iota(b, pl_length_of(b, keys, -2));
        pl_edge *visible = pl_emit2(b, "Less", positions, pl_input(node, PL_ATTENTION_LIMIT));
        s.scores = pl_where(b, visible, s.scores, pl_scalar_like(b, x, -INFINITY));
    }
    s.weights = pl_emit1(b, "Softmax", s.scores);
    if (pl_attr_int(node, "zero_nan", 0))
        s.weights = zero_where(b, pl_emit1(b, "IsNaN", s.weights), s.weights);
    if (pl_input(node, PL_ATTENTION_MASKED_ROWS))
        s.weights = zero_where(b, pl_input(node, PL_ATTENTION_MASKED_ROWS), s.weights);
    return s;
}

void pl_expand_fused_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    stages s = weigh(b, node);
    pl_edge *y = pl_matmul(b, s.weights, operand(b, node, VALUES));
    out[0] = pl_exchange_heads(b, pl_cast_like(b, y, pl_input(node, QUERIES)));
    if (!pl_output(node, 1)) return;
    /* The weight of the greatest score is the factor itself. */
    pl_edge *greatest = pl_reduce(b, "ReduceMax", s.scores, PL_INTS(-1), true);
    pl_edge *factor = pl_reduce(b, "ReduceMax", s.weights, PL_INTS(-1), true);
    out[1] = pl_concat(b, PL_EDGES(greatest, factor), -1);
}

/* The statistics only spare work, so the formula does without them. Its weights are the forward
 * pass's, and merging duplicates makes them one. */
void pl_expand_attention_gradient(pl_builder *b, const pl_node *node, pl_edge **out) {
    stages s = weigh(b, node);
    pl_edge *dy = operand(b, node, PL_ATTENTION_RESULT_GRADIENT);
    pl_edge *terms = pl_mul(b, dy, operand(b, node, PL_ATTENTION_RESULT));
    pl_edge *mean = pl_reduce(b, "ReduceSum", terms, PL_INTS(-1), true);
    pl_edge *size = pl_reduce(b, "ReduceL1", dy, PL_INTS(-1), true);
    pl_edge *idle = pl_emit2(b, "Equal", size, pl_scalar_like(b, dy, 0));
    pl_edge *discarded = pl_emit2(b, "And", idle, pl_emit1(b, "IsNaN", mean));
    pl_edge *weights = zero_where(b, discarded, s.weights);

    pl_edge *of_weights = pl_matmul(b, dy, pl_swap_last_axes(b, operand(b, node, VALUES)));
    out[SCORES] = pl_mul(b, weights, pl_sub(b, of_weights, zero_where(b, discarded, mean)));
    pl_edge *of_product = filled(b, node, out[SCORES], 0);
    if (s.capped) {
        pl_edge *square = pl_mul(b, s.capped, s.capped);
        of_product = pl_mul(b, of_product, pl_sub(b, pl_scalar_like(b, square, 1), square));
    }
    of_product = pl_scale(b, of_product, pl_attr_float(node, "scale", 1));
    out[QUERIES] = pl_matmul(b, of_product, operand(b, node, KEYS));
    out[KEYS] = pl_matmul(b, pl_swap_last_axes(b, of_product), operand(b, node, QUERIES));
    out[VALUES] = pl_matmul(b, pl_swap_last_axes(b, weights), dy);
    for (int i = 0; i < PL_ATTENTION_GRADIENTS; i++) {
        out[i] = pl_cast_like(b, out[i], pl_input(node, QUERIES));
        if (i != SCORES) out[i] = pl_exchange_heads(b, out[i]);
    }
}

void pl_emit_attention_gradient(pl_builder *b, const pl_node *node, pl_edge *y, pl_edge *dy,
                                const bool wanted[PL_ATTENTION_GRADIENTS],
                                pl_edge *out[PL_ATTENTION_GRADIENTS]) {
    pl_edge *in[PL_ATTENTION_GRADIENT_INPUTS] = {[PL_ATTENTION_RESULT] = y,
                                                 [PL_ATTENTION_STATISTICS] = pl_output(node, 1),
                                                 [PL_ATTENTION_RESULT_GRADIENT] = dy};
    for (int i = 0; i < PL_ATTENTION_INPUTS; i++)
        in[i] = pl_input(node, i);
    pl_emit_node(b, PL_FUSED_DOMAIN ":AttentionGradient", (pl_edges){in, PL_COUNT(in)},
                 pl_attrs_of(node), PL_ATTENTION_GRADIENTS, out);
    for (int i = 0; i < PL_ATTENTION_GRADIENTS && !pl_failed(b->env); i++) {
        if (!wanted[i])
            pl_edge_make_absent(out[i]);
        else if (i != SCORES)
            out[i] = pl_exchange_heads(b, out[i]);
    }
}

void pl_vjp_fused_attention(pl_vjp *c) {
    enum { BIAS = PL_ATTENTION_BIAS, MASK = PL_ATTENTION_MASK };
    pl_builder *b = c->b;
    if (!c->out_grad[0]) return;
    bool wanted[] = {c->wanted[QUERIES], c->wanted[KEYS], c->wanted[VALUES],
                     c->wanted[BIAS] || c->wanted[MASK]};
    pl_edge *y = pl_exchange_heads(b, c->out[0]), *grads[PL_ATTENTION_GRADIENTS];
    pl_emit_attention_gradient(b, c->node, y, pl_exchange_heads(b, c->out_grad[0]), wanted, grads);
    for (int i = QUERIES; i <= VALUES; i++)
        if (wanted[i]) c->in_grad[i] = pl_unbroadcast(b, grads[i], c->in[i]);
    if (c->wanted[MASK]) c->in_grad[MASK] = pl_unbroadcast(b, grads[SCORES], c->in[MASK]);
    if (c->wanted[BIAS])
        c->in_grad[BIAS] = pl_unbroadcast(b, filled(b, c->node, grads[SCORES], 0), c->in[BIAS]);
}
