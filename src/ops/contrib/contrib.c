#include "ops/contrib/contrib.h"

#include "shape/prove.h"

#include <string.h>

/* More than any schema has. */
enum { MOST_OPERANDS = 32 };

pl_edge *pl_add_optional(pl_builder *b, pl_edge *x, pl_edge *y) {
    return y ? pl_add(b, x, y) : x;
}

bool pl_same_length(const pl_edge *x, int x_axis, const pl_edge *y, int y_axis) {
    if (x_axis < 0) x_axis += x->type.rank;
    if (y_axis < 0) y_axis += y->type.rank;
    return x_axis >= 0 && x_axis < x->type.rank && y_axis >= 0 && y_axis < y->type.rank &&
           pl_dim_same(x->type.dims[x_axis], y->type.dims[y_axis]);
}

void pl_expect_shape(pl_builder *b, const pl_node *node, int index, int rank, const pl_dim *dims) {
    const pl_edge *x = pl_input(node, index);
    if (!x) return;
    pl_expect_rank(b, node, index, rank, rank);
    for (int axis = 0; axis < rank && !pl_failed(b->env); axis++)
        if (!pl_require_eq(&b->algebra, x->type.dims[axis], dims[axis]))
            pl_emit_fail(b, PLAIT_INVALID_MODEL, "axis %d of input %d has size %s, and needs %s",
                         axis, index, pl_dim_label(x->type.dims[axis]).text,
                         pl_dim_label(dims[axis]).text);
}

void pl_refuse_feature(pl_builder *b, bool uses, const char *feature) {
    if (uses) pl_emit_fail(b, PLAIT_UNSUPPORTED, "%s is not supported", feature);
}

void pl_emit_without(pl_builder *b, const char *op, pl_edges in, const pl_node *node,
                     const char *const *dropped, int out_count, pl_edge **out) {
    pl_attr kept[MOST_OPERANDS];
    int count = 0;
    for (int i = 0; i < node->attr_count && count < MOST_OPERANDS; i++) {
        bool stays = strncmp(node->attrs[i].name, "__", 2) != 0;
        for (const char *const *name = dropped; *name; name++)
            stays = stays && strcmp(*name, node->attrs[i].name) != 0;
        if (stays) kept[count++] = node->attrs[i];
    }
    pl_emit_node(b, op, in, (pl_attrs){kept, count}, out_count, out);
}

pl_edge *pl_unpack_codes(pl_builder *b, pl_edge *bytes, int64_t bits, pl_edge *count) {
    pl_edge *codes = bytes;
    if (bits < 8) {
        pl_edge *shifts =
            pl_emit_ints(b, (pl_ints){(int64_t[]){0, bits, 2 * bits, 3 * bits}, 8 / bits});
        codes =
            pl_emit(b, "BitShift",
                    PL_EDGES(pl_unsqueeze(b, bytes, PL_INTS(-1)), pl_cast(b, shifts, PLAIT_UINT8)),
                    PL_ATTRS(pl_string_attr("direction", "RIGHT")));
        codes = pl_emit2(b, "BitwiseAnd", codes, pl_emit_scalar(b, PLAIT_UINT8, (1 << bits) - 1));
        pl_edge *last = pl_scale(b, pl_size_of(b, bytes, -1), 8.0 / (double)bits);
        codes = pl_reshape(b, codes, pl_concat(b, PL_EDGES(pl_sizes_of(b, bytes, 0, -1), last), 0));
    }
    return count ? pl_slice_between(b, codes, -1, pl_emit_ints(b, PL_INTS(0)), count) : codes;
}

void pl_expand_to_standard(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *in[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
        in[i] = pl_input(node, i);
    pl_emit_node(b, node->op_type, (pl_edges){in, MOST_OPERANDS}, pl_attrs_of(node),
                 node->output_count, out);
}
