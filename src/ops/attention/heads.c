#include "ops/attention/heads.h"

int64_t pl_head_count(pl_builder *b, const pl_node *node, const char *name) {
    int64_t heads = pl_attr_int(node, name, 0);
    if (heads > 0) return heads;
    pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s must be given, and be positive", name);
    return 1;
}

pl_edge *pl_split_heads(pl_builder *b, pl_edge *x, int64_t heads) {
    pl_edge *count = pl_emit_ints(b, PL_INTS(heads));
    pl_edge *size = pl_div(b, pl_size_of(b, x, 2), count);
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), count, size), 0);
    return pl_transpose(b, pl_reshape(b, x, shape), PL_INTS(0, 2, 1, 3));
}

pl_edge *pl_merge_heads(pl_builder *b, pl_edge *x) {
    x = pl_transpose(b, x, PL_INTS(0, 2, 1, 3));
    pl_edge *width = pl_mul(b, pl_size_of(b, x, 2), pl_size_of(b, x, 3));
    return pl_reshape(b, x, pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), width), 0));
}

pl_edge *pl_repeat_heads(pl_builder *b, pl_edge *x, pl_edge *queries) {
    if (x->type.rank == 4 && queries->type.rank == 4 &&
        pl_dim_same(x->type.dims[1], queries->type.dims[1]))
        return x;
    pl_edge *heads = pl_size_of(b, queries, 1), *rest = pl_sizes_of(b, x, 2, 4);
    pl_edge *group = pl_div(b, heads, pl_size_of(b, x, 1));
    pl_edge *copies = pl_emit2(b, "Expand", pl_unsqueeze(b, x, PL_INTS(2)),
                               pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), group, rest), 0));
    return pl_reshape(b, copies, pl_concat(b, PL_EDGES(pl_size_of(b, x, 0), heads, rest), 0));
}

pl_edge *pl_score_scale(pl_builder *b, const pl_attr *scale, pl_edge *queries) {
    if (scale) return pl_scalar_like(b, queries, scale->f);
    pl_edge *size = pl_cast(b, pl_length_of(b, queries, -1), PLAIT_FLOAT32);
    if (queries->type.dtype == PLAIT_FLOAT64) size = pl_cast(b, size, PLAIT_FLOAT64);
    return pl_cast_like(b, pl_emit1(b, "Reciprocal", pl_emit1(b, "Sqrt", size)), queries);
}
