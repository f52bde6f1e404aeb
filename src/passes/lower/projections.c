/* Joining the products of one value by several constant matrices, such as attention's queries, keys
 * and values. One wide product has more work to share out, and a Split of it costs nothing. */
#include "passes/lower.h"

#include "ops/fused/epilogue.h"
#include "ops/fused/linear.h"
#include "passes/match.h"
#include "passes/verify.h"

enum {
    BIAS = PL_LINEAR_EPILOGUE + PL_EPILOGUE_BIAS,
    FACTOR = PL_LINEAR_EPILOGUE + PL_EPILOGUE_FACTOR,
};

typedef struct group {
    pl_node *nodes[PL_MOST_JOINED];
    int64_t widths[PL_MOST_JOINED], total_width;
    int count;
} group;

static int64_t width_of(const pl_node *product) {
    const pl_type *type = &product->outputs[0]->type;
    return type->dims[type->rank - 1].n;
}

static bool is_constant_row(const pl_edge *term, int64_t width) {
    const pl_tensor *row = pl_constant(term);
    return row && (pl_tensor_count(row) == 1 || pl_tensor_count(row) == width);
}

/* Whether all that follows the product is a constant bias and a constant factor. */
static bool only_shifts_and_scales(const pl_node *node) {
    for (int i = PL_LINEAR_EPILOGUE; i < node->input_count; i++) {
        const pl_edge *term = pl_input(node, i);
        if (term && !((i == BIAS || i == FACTOR) && is_constant_row(term, width_of(node))))
            return false;
    }
    return pl_epilogue_from_attrs(node).activation.kind == PL_FN_COPY;
}

/* A view would only have to be copied to become an output. */
static bool is_output(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node == use->node->graph->results) return true;
    return false;
}

static bool is_projection(const pl_node *node) {
    if (node->fault || !(pl_node_is(node, "MatMul") || pl_is_fused(node, "Linear"))) return false;
    const pl_tensor *weights = pl_constant(pl_input(node, PL_LINEAR_WEIGHTS));
    const pl_edge *y = pl_output(node, 0);
    return weights && weights->rank == 2 && pl_tensor_count(weights) > 0 && pl_is_float32_like(y) &&
           y->type.dtype == PLAIT_FLOAT32 && !is_output(y) && only_shifts_and_scales(node);
}

static bool is_sibling(const pl_node *node, const pl_node *first) {
    return pl_input(node, PL_LINEAR_X) == pl_input(first, PL_LINEAR_X) && is_projection(node) &&
           pl_linear_is_transposed(node) == pl_linear_is_transposed(first);
}

/* The search ends at any other heavy step, through which a result would have to be kept. */
static group find_group(pl_node *first) {
    group g = {0};
    for (pl_node *node = first; node && g.count < PL_MOST_JOINED; node = node->next) {
        if (is_sibling(node, first)) {
            g.nodes[g.count] = node;
            g.total_width += g.widths[g.count++] = width_of(node);
        } else if (node == first || node->fault || node->op->flops) {
            break;
        }
    }
    return g;
}

/* The products' terms at `input` as one row, with `neutral` where one has none; NULL if none has.
 */
static pl_edge *join_terms(pl_builder *b, const group *g, int input, float neutral) {
    pl_tensor row;
    if (pl_tensor_create(b->env, PLAIT_FLOAT32, 1, &g->total_width, &row)) return NULL;
    bool is_needed = false;
    float *to = row.data;
    for (int i = 0; i < g->count; i++) {
        const pl_tensor *term = pl_constant(pl_input(g->nodes[i], input));
        is_needed = is_needed || term;
        for (int64_t j = 0; j < g->widths[i]; j++)
            *to++ = term ? (float)pl_tensor_float(term, j % pl_tensor_count(term)) : neutral;
    }
    pl_edge *joined = is_needed ? pl_emit_tensor(b, &row) : NULL;
    pl_tensor_release(&row);
    return joined;
}

/* Returns the last of the new nodes, or NULL on failure. */
static pl_node *join(pl_env *env, const group *g) {
    pl_builder b = pl_builder_before(env, g->nodes[0]);
    pl_edge *in[PL_JOINED_INPUTS] = {pl_input(g->nodes[0], PL_LINEAR_X)}, *parts[PL_MOST_JOINED];
    for (int i = 0; i < g->count; i++)
        in[pl_linear_weights_input(i)] = pl_input(g->nodes[i], PL_LINEAR_WEIGHTS);
    in[BIAS] = join_terms(&b, g, BIAS, -0.0f);
    in[FACTOR] = join_terms(&b, g, FACTOR, 1);
    pl_edge *y = pl_emit(&b, PL_FUSED_DOMAIN ":JoinedLinear", (pl_edges){in, PL_COUNT(in)},
                         PL_ATTRS(pl_attr_of(g->nodes[0], "transB")));
    pl_emit_node(&b, "Split", PL_EDGES(y, pl_emit_ints(&b, (pl_ints){g->widths, g->count})),
                 PL_ATTRS(pl_int_attr("axis", -1)), g->count, parts);
    for (int i = 0; i < g->count; i++)
        pl_fuse_replace(env, g->nodes[i]->outputs[0], parts[i]);
    return pl_failed(env) ? NULL : parts[0]->producer;
}

static plait_status join_in_graph(void *user, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node ? node->next : NULL) {
        group g = find_group(node);
        if (g.count > 1) node = join(user, &g);
    }
    return pl_status(user);
}

plait_status pl_join_projections(pl_env *env, pl_model *model) {
    /* A gradient keeps some of the parts for long, and each would keep the whole alive. */
    if (!model->info.is_for_training) pl_visit_graphs(model->graph, join_in_graph, env);
    return pl_end_pass(env, model, "joining projections");
}
