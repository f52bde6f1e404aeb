/* The region around a large LogLikelihood (row_region.h) becomes the body of a RowBlocks node. It
 * makes a block of scores, their loss and their gradient together, so nothing is computed twice.
 * That takes a gradient whose seed does not depend on the scores, as that of any mean or sum.
 *
 * In the body each value keeps its rank, so that attributes keep their meaning. The last of its
 * axes of rows is the block, and those before it have a size of 1. */
#include "passes/lower.h"

#include "base/map.h"
#include "base/memory.h"
#include "passes/lower/row_region.h"
#include "passes/match.h"

enum {
    LEAST_WIDTH = 2048,
    /* A block has enough rows to repay reading the weights again, or more if they are narrow. */
    LEAST_ROWS = 256,
    BLOCK_ELEMENTS = 1 << 22,
    /* The loss and the seed of its gradient lie among the region's nodes. */
    MOST_NODES_BETWEEN = 1024,
    MOST_VALUES = 2 * PL_REGION_NODES * PL_REGION_OPERANDS,
};

/* Values outside the body, and what stands for each within it. */
typedef struct pairs {
    pl_edge *outer[MOST_VALUES], *inner[MOST_VALUES];
    int count;
} pairs;

typedef struct job {
    pl_env *env;
    pl_row_region region;
    const pl_region_node *order[PL_REGION_NODES];
    pl_node *waiting[MOST_NODES_BETWEEN]; /* The nodes among those that need their results. */
    int waiting_count;
    pl_map late; /* The ids of both kinds of node. */

    pl_builder outside, body;
    pl_dim rows, block;
    pairs values, results;
    pl_edge *inputs[MOST_VALUES];
    int input_count, sum_count;
    int64_t flops;
} job;

/* Order */

static bool is_late(const job *j, const pl_edge *edge) {
    const pl_node *maker = edge ? edge->producer : NULL;
    return maker && pl_map_find(&j->late, &maker->id, sizeof maker->id);
}

/* Whether a node reads a result of the region, other than straight from within it. */
static bool waits(const job *j, const pl_node *node, bool is_member) {
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (is_late(j, input) && !(is_member && pl_region_entry(&j->region, input->producer)))
            return true;
    }
    return pl_node_subgraph(node, 0) != NULL;
}

/* Puts the region's nodes in order, and finds those that have to move behind them. False if the
 * region needs one of those itself. */
static bool find_order(job *j, pl_node *start) {
    for (int i = 0; i < MOST_NODES_BETWEEN / 2 && start->previous; i++)
        start = start->previous;
    int found = 0, seen = 0;
    for (pl_node *node = start; found < j->region.count; node = node->next) {
        if (!node || seen++ == MOST_NODES_BETWEEN) return false;
        const pl_region_node *entry = pl_region_entry(&j->region, node);
        bool must_wait = found > 0 && waits(j, node, entry != NULL);
        if (entry && must_wait) return false;
        if (entry) j->order[found++] = entry;
        if (must_wait) j->waiting[j->waiting_count++] = node;
        if ((entry || must_wait) &&
            pl_map_store(j->env, &j->late, &node->id, sizeof node->id, node))
            return false;
    }
    return true;
}

/* The body */

static void add_pair(pairs *list, pl_edge *outer, pl_edge *inner) {
    list->outer[list->count] = outer;
    list->inner[list->count++] = inner;
}

/* The axes ahead of a block, in a value that has so many axes of rows. */
static pl_ints unit_axes(int row_axes, int64_t storage[PLAIT_MAX_RANK]) {
    for (int axis = 0; axis < row_axes; axis++)
        storage[axis] = axis;
    return (pl_ints){storage, row_axes - 1};
}

static pl_edge *reshape_as(pl_builder *b, pl_edge *x, const pl_type *type) {
    return pl_type_same_shape(&x->type, type) ? x : pl_reshape(b, x, pl_emit_static_shape(b, type));
}

static pl_edge *add_input(job *j, pl_edge *value, const pl_type *inner_type) {
    j->inputs[j->input_count++] = value;
    return pl_add_parameter(&j->body, inner_type);
}

static pl_edge *block_of(job *j, pl_edge *edge, int row_axes) {
    for (int i = 0; i < j->values.count; i++)
        if (j->values.outer[i] == edge) return j->values.inner[i];
    const pl_type *type = &edge->type;
    pl_type flat =
        pl_type_tensor(type->dtype, type->rank - row_axes + 1, type->dims + row_axes - 1);
    flat.dims[0] = j->rows;
    pl_edge *rows = reshape_as(&j->outside, edge, &flat);
    flat.dims[0] = j->block;
    int64_t axes[PLAIT_MAX_RANK];
    pl_edge *block = pl_unsqueeze(&j->body, add_input(j, rows, &flat), unit_axes(row_axes, axes));
    add_pair(&j->values, edge, block);
    return block;
}

static void copy_reshape(job *j, const pl_region_node *entry) {
    int64_t axes[PLAIT_MAX_RANK];
    pl_edge *result = pl_output(entry->node, 0);
    pl_edge *block = block_of(j, pl_input(entry->node, 0), entry->row_axes);
    block = pl_squeeze(&j->body, block, unit_axes(entry->row_axes, axes));
    add_pair(&j->values, result,
             pl_unsqueeze(&j->body, block, unit_axes(result->type.rank - 1, axes)));
}

static void count_flops(job *j, const pl_region_node *entry) {
    const pl_type *a = &pl_region_input(entry, 0)->type, *y = &pl_output(entry->node, 0)->type;
    if (entry->node->op->flops) j->flops += 2 * a->dims[a->rank - 1].n * y->dims[y->rank - 1].n;
}

static void copy_node(job *j, const pl_region_node *entry) {
    const pl_node *node = entry->node;
    pl_edge *in[PL_REGION_OPERANDS], *out[PL_REGION_OPERANDS];
    for (int i = 0; i < node->input_count; i++) {
        in[i] = pl_region_input(entry, i);
        if (pl_inputs_have(entry->with_rows, i)) in[i] = block_of(j, in[i], entry->row_axes);
    }
    if (entry->role == PL_SUMS_COLUMNS) in[0] = pl_swap_last_axes(&j->body, in[0]);
    pl_label op = {""};
    pl_label_printf(&op, "%s%s%s", node->domain, *node->domain ? ":" : "", node->op_type);
    pl_emit_node(&j->body, op.text, (pl_edges){in, node->input_count}, pl_attrs_of(node),
                 node->output_count, out);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) add_pair(&j->values, node->outputs[i], out[i]);
    count_flops(j, entry);
}

/* The sums come first among the inputs and the results. */
static void begin_sum(job *j, pl_edge *sum) {
    pl_builder *b = &j->outside;
    pl_edge *zeros = pl_zeros(b, sum, pl_emit_static_shape(b, &sum->type));
    add_pair(&j->results, sum, add_input(j, zeros, &sum->type));
    j->sum_count++;
}

static bool leaves_region(const job *j, const pl_edge *edge) {
    for (const pl_use *use = edge ? edge->uses : NULL; use; use = use->next)
        if (!pl_region_entry(&j->region, use->node)) return true;
    return false;
}

static void add_results(job *j, const pl_region_node *entry, int *next_sum) {
    int64_t axes[PLAIT_MAX_RANK];
    for (int i = 0; i < entry->node->output_count; i++) {
        pl_edge *output = entry->node->outputs[i];
        if (entry->role >= PL_SUMS_ROWS) {
            pl_edge **sum = &j->results.inner[(*next_sum)++];
            *sum = pl_add(&j->body, block_of(j, output, 0), *sum);
        } else if (leaves_region(j, output)) {
            pl_edge *block = block_of(j, output, entry->row_axes);
            add_pair(&j->results, output,
                     pl_squeeze(&j->body, block, unit_axes(entry->row_axes, axes)));
        }
    }
}

static void write_body(job *j) {
    for (int i = 0; i < j->region.count; i++)
        if (j->order[i]->role >= PL_SUMS_ROWS) begin_sum(j, pl_output(j->order[i]->node, 0));
    for (int i = 0, next_sum = 0; i < j->region.count && !pl_failed(j->env); i++) {
        const pl_node *node = j->order[i]->node;
        j->body.origin = pl_as_loaded(node);
        (j->order[i]->role == PL_MOVES_ROWS ? copy_reshape : copy_node)(j, j->order[i]);
        if (!pl_failed(j->env)) add_results(j, j->order[i], &next_sum);
    }
    for (int i = 0; i < j->results.count; i++)
        pl_add_result(&j->body, j->results.inner[i]);
}

/* Replacing the region */

static void replace_region(job *j, int64_t block_rows) {
    pl_node *last = j->order[j->region.count - 1]->node;
    j->outside = pl_builder_before(j->env, last);
    j->body = pl_begin_subgraph(&j->outside, "block");
    if (pl_failed(j->env)) return;
    j->block = pl_dim_unknown(&j->body.algebra);
    write_body(j);
    pl_edge **out = j->results.inner;
    pl_emit_node(&j->outside, PL_FUSED_DOMAIN ":RowBlocks", (pl_edges){j->inputs, j->input_count},
                 PL_ATTRS(pl_graph_attr("body", &j->body.graph), pl_int_attr("sums", j->sum_count),
                          pl_int_attr("rows", block_rows), pl_int_attr("flops", j->flops)),
                 j->results.count, out);
    for (int i = 0; i < j->results.count; i++)
        out[i] = reshape_as(&j->outside, out[i], &j->results.outer[i]->type);
    if (pl_failed(j->env)) return;
    for (int i = 0; i < j->results.count; i++)
        pl_edge_replace(j->results.outer[i], out[i]);
    for (int i = 0; i < j->waiting_count; i++)
        pl_node_move(j->waiting[i], last);
    for (int i = j->region.count - 1; i >= 0; i--)
        pl_node_remove(j->order[i]->node);
}

static void fuse_likelihood(pl_env *env, pl_node *node) {
    pl_edge *scores = pl_input(node, 0);
    if (!(pl_is_fused(node, "LogLikelihood") || pl_is_fused(node, "LogLikelihoodGradient")) ||
        node->graph->owner || scores->type.rank < 2)
        return;
    int row_axes = scores->type.rank - 1;
    int64_t width = scores->type.dims[row_axes].n;
    if (width < LEAST_WIDTH) return;
    int64_t block_rows = pl_max(BLOCK_ELEMENTS / width, LEAST_ROWS);
    pl_algebra algebra = {env, node->graph->model->symbols};
    pl_dim rows = pl_dim_product(&algebra, scores->type.dims, 0, row_axes);
    if (pl_dim_is_concrete(rows) && rows.n <= block_rows) return;
    job *j = pl_alloc_zeroed(env, 1, sizeof *j);
    if (!j) return;
    j->env = env;
    j->rows = rows;
    if (pl_find_row_region(env, scores, &j->region) && find_order(j, node))
        replace_region(j, block_rows);
    pl_map_free(&j->late);
    pl_free(j);
}

plait_status pl_fuse_row_blocks(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_likelihood);
}
