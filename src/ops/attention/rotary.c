/* RotaryEmbedding, in the form that exporters write: x cos + swap(x) sin. */
#include "ops/attention/heads.h"
#include "ops/core/axes.h"

static pl_edge *rotate_neighbours(pl_builder *b, pl_edge *x, pl_edge *cos, pl_edge *sin) {
    pl_edge *pairs = pl_concat(
        b, PL_EDGES(pl_sizes_of(b, x, 0, 3), pl_size_of(b, cos, -1), pl_emit_ints(b, PL_INTS(2))),
        0);
    pl_edge *paired = pl_reshape(b, x, pairs);
    pl_edge *real = pl_slice(b, paired, 4, 0, 1), *imaginary = pl_slice(b, paired, 4, 1, 2);
    pl_edge *turned = pl_concat(b, PL_EDGES(pl_neg(b, imaginary), real), 4);
    pl_edge *y = pl_add(b, pl_mul(b, paired, pl_unsqueeze(b, cos, PL_INTS(4))),
                        pl_mul(b, turned, pl_unsqueeze(b, sin, PL_INTS(4))));
    return pl_reshape_like(b, y, x);
}

static pl_edge *rotate_halves(pl_builder *b, pl_edge *x, pl_edge *cos, pl_edge *sin) {
    pl_edge *half = pl_size_of(b, cos, -1);
    pl_edge *real = pl_slice_between(b, x, 3, pl_emit_ints(b, PL_INTS(0)), half);
    pl_edge *imaginary = pl_slice_between(b, x, 3, half, pl_emit_ints(b, PL_INTS(INT64_MAX)));
    pl_edge *turned = pl_concat(b, PL_EDGES(pl_neg(b, imaginary), real), 3);
    return pl_add(b, pl_mul(b, x, pl_concat(b, PL_EDGES(cos, cos), 3)),
                  pl_mul(b, turned, pl_concat(b, PL_EDGES(sin, sin), 3)));
}

/* The cosines or sines as [batch, 1, length, pairs]. */
static pl_edge *angles(pl_builder *b, const pl_node *node, int index) {
    pl_edge *table = pl_input(node, index), *positions = pl_input(node, 3);
    pl_expect_rank(b, node, index, positions ? 2 : 3, positions ? 2 : 3);
    return pl_unsqueeze(b, positions ? pl_emit2(b, "Gather", table, positions) : table, PL_INTS(1));
}

static void expand_rotary(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_expect_rank(b, node, 0, 3, 4);
    pl_expect_rank(b, node, 3, 2, 2);
    pl_edge *x = pl_input(node, 0);
    bool packed = x->type.rank == 3;
    if (packed) x = pl_split_heads(b, x, pl_head_count(b, node, "num_heads"));
    int64_t width = pl_attr_int(node, "rotary_embedding_dim", 0);
    if (width < 0 || width % 2 != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "rotary_embedding_dim must be even and not negative");
    pl_edge *cos = angles(b, node, 1), *sin = angles(b, node, 2);
    pl_edge *y = (pl_attr_int(node, "interleaved", 0) ? rotate_neighbours : rotate_halves)(
        b, width ? pl_slice(b, x, 3, 0, width) : x, cos, sin);
    if (width) y = pl_concat(b, PL_EDGES(y, pl_slice(b, x, 3, width, INT64_MAX)), 3);
    out[0] = packed ? pl_merge_heads(b, y) : y;
}

/* With positions, the cosines and sines are tables that all samples share. */
static int track_rotary(const pl_site *s) {
    bool is_table = !s->is_output && (s->index == 1 || s->index == 2) && pl_input(s->node, 3);
    return is_table ? PL_AXIS_LOST : pl_track_batch_first(s);
}

const pl_op pl_attention_rotary_ops[] = {
    {"RotaryEmbedding", .expand = expand_rotary,
     .axes = PL_AXES(track_rotary, PL_ALL_INPUTS, PL_INPUTS_FROM(1)),
     .settings = PL_INPUTS_FROM(1)},
    {0},
};
