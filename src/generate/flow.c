/* Breadth-first walks from an input, so that what is nearest is met first. */
#include "generate/clues.h"

#include "base/memory.h"
#include "ops/core/axes.h"
#include "passes/match.h"

#include <string.h>

plait_status pl_walker_init(pl_env *env, const pl_model *typed, pl_walker *out_walker) {
    size_t count = (size_t)typed->edge_count;
    *out_walker = (pl_walker){pl_alloc(env, count, sizeof(const pl_edge *)),
                              pl_alloc_zeroed(env, count, sizeof(int))};
    return pl_status(env);
}

void pl_walker_free(pl_walker *walker) {
    pl_free(walker->queue);
    pl_free(walker->visited);
}

static void visit(pl_walker *w, const pl_edge *edge) {
    if (!edge || w->visited[edge->id] == w->walk) return;
    w->visited[edge->id] = w->walk;
    w->queue[w->end++] = edge;
}

static void begin_walk(pl_walker *w, const pl_edge *input) {
    w->walk++;
    w->end = 0;
    visit(w, input);
}

static int index_of(const pl_use *use) {
    return (int)(use - use->node->inputs);
}

static bool is_result(const pl_use *use) {
    return use->node == use->node->graph->results;
}

/* Goes on to what a use leads to. A subgraph's result leads to its node's output. */
static void pass_through(pl_walker *w, const pl_use *use) {
    const pl_node *node = use->node, *owner = node->graph->owner;
    if (is_result(use) && owner) visit(w, pl_output(owner, index_of(use)));
    for (int i = 0; i < node->output_count; i++)
        visit(w, node->outputs[i]);
}

/* Whether the elements come out of the use as they went in, but for their type and their places. */
static bool is_moved(const pl_use *use) {
    const pl_op *op = pl_op_of(use->node);
    return is_result(use) || pl_inputs_have(op->moves, index_of(use)) ||
           pl_node_is(use->node, "Cast") || pl_node_is(use->node, "Identity") ||
           (index_of(use) == 0 && op->flags & PL_OP_RESHAPES);
}

/* Integers */

static bool is_outer_product(const pl_node *node) {
    if (!pl_node_is(node, "MatMul")) return pl_node_is(node, "Einsum");
    int rank = pl_input_rank(node, 0);
    return rank > 0 && pl_dim_is(pl_input(node, 0)->type.dims[rank - 1], 1);
}

static int64_t rows_looked_up(const pl_node *node) {
    if (!pl_node_is(node, "Gather") || pl_input_rank(node, 0) < 1 || pl_attr_axis(node, 0) != 0)
        return 0;
    return pl_input(node, 0)->type.dims[0].n;
}

static void follow_use(pl_walker *w, const pl_use *use, pl_usage *usage) {
    const pl_node *node = use->node;
    const pl_op *op = pl_op_of(node);
    if (op->flags & PL_OP_READS_SHAPE) return;
    if (pl_node_is(node, "Sin") || pl_node_is(node, "Cos") || pl_node_is(node, "RotaryEmbedding")) {
        usage->rotates = true;
    } else if (is_moved(use) || op->flags & PL_OP_ELEMENTWISE || is_outer_product(node)) {
        pass_through(w, use);
    } else if (op->moves) {
        usage->indexes = true;
        if (usage->rows == 0) usage->rows = rows_looked_up(node);
    } else if (op->flags & PL_OP_REDUCES || pl_node_is(node, "CumSum")) {
        usage->is_truth |= pl_dtype_is_integer(use->edge->type.dtype);
    } else {
        usage->is_truth |= pl_node_is(node, "Softmax") || pl_is_fused(node, "Attention");
    }
}

pl_usage pl_usage_of(pl_walker *w, const pl_edge *input) {
    pl_usage usage = {0};
    begin_walk(w, input);
    for (int at = 0; at < w->end; at++) {
        bool is_truth = w->queue[at]->type.dtype == PLAIT_BOOL;
        usage.is_truth |= is_truth;
        for (const pl_use *use = w->queue[at]->uses; use && !is_truth; use = use->next)
            follow_use(w, use, &usage);
    }
    return usage;
}

/* States */

bool pl_can_feed(const pl_type *output, const pl_type *input) {
    if (output->dtype && output->dtype != input->dtype) return false;
    if (!pl_type_is_ranked(output)) return true;
    if (output->rank != input->rank) return false;
    for (int axis = 0; axis < input->rank; axis++) {
        pl_dim from = output->dims[axis], to = input->dims[axis];
        if (pl_dim_is_concrete(from) && pl_dim_is_concrete(to) && from.n != to.n) return false;
    }
    return true;
}

int pl_nearest_output(pl_walker *w, const pl_edge *input, const bool *taken, bool only_moved) {
    begin_walk(w, input);
    for (int at = 0; at < w->end; at++) {
        for (const pl_use *use = w->queue[at]->uses; use; use = use->next) {
            if (use->node == input->graph->results && !taken[index_of(use)] &&
                pl_can_feed(&use->edge->type, &input->type))
                return index_of(use);
            if (only_moved ? is_moved(use) : !(pl_op_of(use->node)->flags & PL_OP_READS_SHAPE))
                pass_through(w, use);
        }
    }
    return -1;
}
