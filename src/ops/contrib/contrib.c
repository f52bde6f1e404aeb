#include "ops/contrib/contrib.h"

#include <string.h>

/* More than any schema has. */
enum { MOST_OPERANDS = 32 };

pl_value *pl_add_optional(pl_builder *b, pl_value *x, pl_value *y) {
    return y ? pl_add(b, x, y) : x;
}

bool pl_same_length(const pl_value *x, int x_axis, const pl_value *y, int y_axis) {
    if (x_axis < 0) x_axis += x->type.rank;
    if (y_axis < 0) y_axis += y->type.rank;
    return x_axis >= 0 && x_axis < x->type.rank && y_axis >= 0 && y_axis < y->type.rank &&
           pl_dim_same(x->type.dims[x_axis], y->type.dims[y_axis]);
}

void pl_refuse_feature(pl_builder *b, bool uses, const char *feature) {
    if (uses) pl_emit_fail(b, PLAIT_UNSUPPORTED, "%s is not supported", feature);
}

void pl_emit_without(pl_builder *b, const char *op, pl_values in, const pl_node *node,
                     const char *const *dropped, int out_count, pl_value **out) {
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

pl_value *pl_unpack_codes(pl_builder *b, pl_value *bytes, int64_t bits, pl_value *count) {
    pl_value *codes = bytes;
    if (bits < 8) {
        pl_value *shifts =
            pl_emit_ints(b, (pl_ints){(int64_t[]){0, bits, 2 * bits, 3 * bits}, 8 / bits});
        codes =
            pl_emit(b, "BitShift",
                    PL_VALUES(pl_unsqueeze(b, bytes, PL_INTS(-1)), pl_cast(b, shifts, PLAIT_UINT8)),
                    PL_ATTRS(pl_string_attr("direction", "RIGHT")));
        codes = pl_emit2(b, "BitwiseAnd", codes, pl_emit_scalar(b, PLAIT_UINT8, (1 << bits) - 1));
        pl_value *last = pl_scale(b, pl_size_of(b, bytes, -1), 8.0 / (double)bits);
        codes =
            pl_reshape(b, codes, pl_concat(b, PL_VALUES(pl_sizes_of(b, bytes, 0, -1), last), 0));
    }
    return count ? pl_slice_between(b, codes, -1, pl_emit_ints(b, PL_INTS(0)), count) : codes;
}

void pl_expand_to_standard(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *in[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
        in[i] = pl_input(node, i);
    pl_emit_node(b, node->op_type, (pl_values){in, MOST_OPERANDS}, pl_attrs_of(node),
                 node->output_count, out);
}
