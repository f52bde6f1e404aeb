/* RowBlocks(sums..., rows...) runs its `body` on one block of rows after another. The first `sums`
 * inputs and outputs are carried from block to block, as a Scan's states are. The other inputs are
 * cut along axis 0 into blocks of at most `rows`, and the other outputs are joined along it.
 * `flops` is the arithmetic in one row. */
#include "ops/core/infer.h"
#include "ops/core/run.h"

static int sum_count(const pl_node *node) {
    return (int)pl_attr_int(node, "sums", 0);
}

static void infer_blocks(pl_infer *c) {
    const pl_graph *body = pl_node_subgraph(c->node, 0);
    int sums = sum_count(c->node);
    for (int i = 0; i < c->out_count; i++) {
        c->out[i] = pl_type_without_elements(&pl_graph_output(body, i)->type);
        if (i >= sums) c->out[i].dims[0] = c->in[sums]->dims[0];
    }
}

static pl_dim blocks_flops(pl_algebra *algebra, const pl_node *node) {
    pl_dim rows = pl_input(node, sum_count(node))->type.dims[0];
    return pl_dim_affine(algebra, rows, pl_attr_int(node, "flops", 0), 0);
}

static plait_status join_block(pl_run *c, int output, const pl_tensor *block, int64_t first) {
    if (first == 0) {
        pl_tensor whole = *block;
        whole.dims[0] = c->in[sum_count(c->node)]->dims[0];
        c->out[output]->dtype = block->dtype;
        PL_TRY(pl_run_allocate(c, output, whole.rank, whole.dims));
    }
    pl_tensor place = pl_tensor_slice(c->out[output], 0, first, block->dims[0]);
    pl_tensor_copy_on(c->threads, &place, block);
    return PLAIT_OK;
}

/* The sums so far are in the node's outputs. `in` and `out` have room for the body's. */
static plait_status run_block(pl_run *c, int64_t first, int64_t count, pl_value *in,
                              pl_value *out) {
    int sums = sum_count(c->node);
    for (int i = 0; i < sums; i++)
        pl_value_move(&in[i], c->out_values[i]);
    for (int i = sums; i < c->in_count; i++) {
        pl_tensor block = pl_tensor_slice(c->in[i], 0, first, count);
        in[i] = pl_value_of(pl_tensor_share(&block));
    }
    PL_TRY(c->run_subgraph(c, 0, in, out));
    for (int i = 0; i < sums; i++)
        pl_value_move(c->out_values[i], &out[i]);
    for (int i = sums; i < c->out_count; i++) {
        if (c->out[i] && !pl_failed(c->env)) join_block(c, i, &out[i].tensor, first);
        pl_value_release(&out[i]);
    }
    return pl_status(c->env);
}

/* The blocks depend on nothing but the number of rows, so neither do the bits of the sums. */
static plait_status run_blocks(pl_run *c) {
    int sums = sum_count(c->node);
    int64_t rows = c->in[sums]->dims[0];
    int64_t blocks = pl_max(pl_ceil_div(rows, pl_attr_int(c->node, "rows", 1)), 1);
    int64_t size = pl_ceil_div(rows, blocks), first = 0;
    pl_value *in = pl_run_scratch(c, (size_t)c->in_count + (size_t)c->out_count, sizeof *in);
    if (!in) return pl_status(c->env);
    for (int i = 0; i < sums; i++)
        PL_TRY(pl_run_take(c, i, c->out_values[i]));
    do {
        PL_TRY(run_block(c, first, pl_min(size, rows - first), in, in + c->in_count));
        first += size;
    } while (first < rows);
    return PLAIT_OK;
}

const pl_op pl_fused_row_blocks_ops[] = {
    {"RowBlocks", PL_FUSED_DOMAIN, .flags = PL_OP_MAKES_OUTPUTS, .infer = infer_blocks,
     .run = run_blocks, .any_layout = PL_ALL_INPUTS, .flops = blocks_flops},
    {0},
};
