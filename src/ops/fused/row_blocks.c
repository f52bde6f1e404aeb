/* RowBlocks(sums..., rows...) runs its `body` on one block of rows after another. The first `sums`
 * inputs and outputs are carried from block to block, as a Scan's states are. The other inputs are
 * cut along axis 0 into blocks of at most `rows`, and the other outputs are joined along it.
 * `flops` is the arithmetic in one row. */
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "shape/symbols.h"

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

/* The joined outputs come first, or they would break up the memory that each block uses in turn.
 * Their sizes are static. */
static plait_status allocate_joined(pl_run *c, int output) {
    const pl_type *type = &c->node->outputs[output]->type;
    int64_t dims[PLAIT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        if (!pl_dim_evaluate(type->dims[axis], c->symbol_values, &dims[axis]))
            return pl_run_fail(c, "the size %s overflows", pl_dim_label(type->dims[axis]).text);
    c->out[output]->dtype = type->dtype;
    return pl_run_allocate(c, output, type->rank, dims);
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
        if (c->out[i]) {
            pl_tensor place = pl_tensor_slice(c->out[i], 0, first, count);
            pl_tensor_copy_on(c->threads, &place, &out[i].tensor);
        }
        pl_value_release(&out[i]);
    }
    return PLAIT_OK;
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
    for (int i = sums; i < c->out_count; i++)
        if (c->out[i]) PL_TRY(allocate_joined(c, i));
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
