#include "ops/contrib/contrib.h"

#include <string.h>

/* More than any schema has. */
enum { MOST_OPERANDS = 32 };

pl_value *pl_add_optional(pl_builder *b, pl_value *x, pl_value *y) {
    return y ? pl_add(b, x, y) : x;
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

void pl_expand_to_standard(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *in[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
        in[i] = pl_input(node, i);
    pl_emit_node(b, node->op_type, (pl_values){in, MOST_OPERANDS}, pl_attrs_of(node),
                 node->output_count, out);
}
