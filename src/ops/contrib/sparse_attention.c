/* ONNX Runtime's SparseAttention, as GroupQueryAttention with a bias that hides blocks of keys.
 *
 * A layout says which blocks of keys each block of queries sees, in compressed sparse rows. The
 * heads take the layouts in turn. */
#include "ops/attention/heads.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

#include <math.h>

enum { QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, ROW_STARTS, COLUMNS, TOTAL, LENGTHS, COS, SIN };

static pl_edge *gather(pl_builder *b, pl_edge *x, pl_edge *indices, int64_t axis) {
    return pl_emit(b, "Gather", PL_EDGES(x, indices), PL_ATTRS(pl_int_attr("axis", axis)));
}

/* [batch, length]. A first prompt starts at 0, though it may be padded on the right. */
static pl_edge *query_positions(pl_builder *b, const pl_node *node) {
    pl_edge *length = pl_length_of(b, pl_input(node, QUERY), 1);
    pl_edge *ends = pl_unsqueeze(b, pl_cast(b, pl_input(node, LENGTHS), PLAIT_INT64), PL_INTS(1));
    return pl_add(b, pl_with_number(b, "Max", pl_sub(b, ends, length), 0), pl_iota(b, length));
}

/* Whether each query sees each of the first `blocks` blocks, as [layouts, batch, length, blocks].
 * A causal row lists no more than that many; the places past its end mark a spare column. */
static pl_edge *visible_blocks(pl_builder *b, const pl_node *node, pl_edge *rows, pl_edge *blocks) {
    pl_edge *starts = pl_cast(b, pl_input(node, ROW_STARTS), PLAIT_INT64);
    pl_edge *columns = pl_cast(b, pl_input(node, COLUMNS), PLAIT_INT64);
    rows = pl_unsqueeze(b, rows, PL_INTS(2));
    pl_edge *places = pl_add(b, gather(b, starts, rows, 1), pl_iota(b, blocks));
    pl_edge *is_listed = pl_emit2(b, "Less", places, gather(b, starts, pl_shift(b, rows, 1), 1));
    pl_edge *flat = pl_emit1(b, "Flatten", pl_masked(b, is_listed, places));
    pl_edge *listed =
        pl_emit(b, "GatherElements", PL_EDGES(columns, flat), PL_ATTRS(pl_int_attr("axis", 1)));
    listed = pl_emit2(b, "Min", pl_reshape_like(b, listed, places), blocks);
    listed = pl_where(b, is_listed, listed, blocks);
    pl_edge *shape = pl_shape_with(b, listed, 3, pl_shift(b, pl_size_of(b, listed, 3), 1));
    pl_edge *marks =
        pl_emit(b, "ScatterElements",
                PL_EDGES(pl_zeros(b, listed, shape), listed, pl_full_like(b, listed, 1)),
                PL_ATTRS(pl_int_attr("axis", 3)));
    return pl_cast(b, marks, PLAIT_BOOL);
}

/* [batch, heads, length, total length] */
static pl_edge *hiding_bias(pl_builder *b, const pl_node *node, int64_t block) {
    pl_edge *q = pl_input(node, QUERY), *size = pl_emit_int(b, block);
    pl_edge *total = pl_cast(b, pl_as_scalar(b, pl_input(node, TOTAL)), PLAIT_INT64);
    pl_edge *blocks = pl_div(b, pl_shift(b, total, (double)(block - 1)), size);
    pl_edge *visible = visible_blocks(b, node, pl_div(b, query_positions(b, node), size), blocks);
    pl_edge *bias = pl_where(b, visible, pl_scalar_like(b, q, 0), pl_scalar_like(b, q, -INFINITY));
    pl_edge *heads = pl_iota(b, pl_emit_int(b, pl_head_count(b, node, "num_heads")));
    bias = gather(b, pl_transpose(b, bias, PL_INTS(1, 0, 2, 3)),
                  pl_emit2(b, "Mod", heads, pl_length_of(b, visible, 0)), 1);
    return gather(b, bias, pl_div(b, pl_iota(b, total), size), 3);
}

static void expand_sparse_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    int64_t block = pl_attr_int(node, "sparse_block_size", 0);
    if (block < 1 || block > INT32_MAX)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "sparse_block_size must be positive");
    if (pl_failed(b->env) ||
        !pl_settle_ranks(b, node,
                         PL_RANKS({3, 3}, [ROW_STARTS] = {2, 2}, {2, 2}, [LENGTHS] = {1, 1}), out))
        return;
    pl_edge *in[PAST_VALUE + 1];
    for (int i = QUERY; i <= PAST_VALUE; i++)
        in[i] = pl_input(node, i);
    pl_edge *last = pl_shift(b, pl_input(node, LENGTHS), -1);
    pl_edges operands = PL_EDGES(in[QUERY], in[KEY], in[VALUE], in[PAST_KEY], in[PAST_VALUE], last,
                                 pl_input(node, TOTAL), pl_input(node, COS), pl_input(node, SIN),
                                 NULL, hiding_bias(b, node, block));
    pl_emit_node(b, PL_MICROSOFT_DOMAIN ":GroupQueryAttention", operands,
                 PL_ATTRS(pl_attr_of(node, "num_heads"), pl_attr_of(node, "kv_num_heads"),
                          pl_attr_of(node, "scale"), pl_attr_of(node, "do_rotary"),
                          pl_attr_of(node, "rotary_interleaved")),
                 3, out);
}

const pl_op pl_contrib_sparse_attention_ops[] = {
    {"SparseAttention", PL_MICROSOFT_DOMAIN, .expand = expand_sparse_attention,
     .axes = PL_BATCH_FIRST(~PL_INPUTS_FROM(ROW_STARTS) | PL_INPUT(LENGTHS))},
    {0},
};
