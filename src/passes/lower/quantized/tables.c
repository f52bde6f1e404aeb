/* Any formula of one byte is a table: the graph's own nodes, applied to all 256. */
#include "passes/lower/quantized/parts.h"

enum {
    ENTRIES = 256,
    MOST_NODES = 48, /* In a formula, counting each as often as it is used. */
};

static bool is_parameter(const pl_edge *edge) {
    return !edge || (pl_constant(edge) && pl_type_count(&edge->type) == 1);
}

static bool is_pointwise(const pl_node *node) {
    return node && !node->fault && !*node->domain && node->output_count == 1 &&
           !(node->op->flags & PL_OP_RANDOM) &&
           (node->op->flags & PL_OP_ELEMENTWISE ||
            ((pl_node_is(node, "QuantizeLinear") || pl_node_is(node, "DequantizeLinear")) &&
             is_parameter(pl_input(node, 1)) && is_parameter(pl_input(node, 2)) &&
             pl_attr_int(node, "block_size", 0) == 0));
}

static bool is_formula_of(const pl_edge *edge, const pl_edge *source, int *nodes_left) {
    if (edge == source || is_parameter(edge)) return true;
    if (!is_pointwise(edge->producer) || --*nodes_left < 0) return false;
    for (int i = 0; i < edge->producer->input_count; i++)
        if (!is_formula_of(pl_input(edge->producer, i), source, nodes_left)) return false;
    return true;
}

/* The first input of a pointwise node that is no parameter, or NULL. */
static pl_edge *step_back(const pl_edge *edge) {
    for (int i = 0; is_pointwise(edge->producer) && i < edge->producer->input_count; i++)
        if (!is_parameter(pl_input(edge->producer, i))) return pl_input(edge->producer, i);
    return NULL;
}

/* The nearest bytes of which `codes` is a formula. Every way back leads through them. */
static pl_edge *find_source(const pl_edge *codes) {
    pl_edge *source = step_back(codes);
    for (int i = 0; source && i < MOST_NODES; i++, source = step_back(source))
        if (pl_is_8_bit(source->type.dtype) && is_formula_of(codes, source, &(int){MOST_NODES}))
            return source;
    return NULL;
}

typedef struct substitution {
    const pl_edge *source;
    pl_edge *entries;
} substitution;

static pl_edge *substitute(pl_builder *b, pl_edge *edge, const void *user) {
    const substitution *s = user;
    if (edge == s->source) return s->entries;
    if (!is_parameter(edge))
        pl_emit_changed(b, edge->producer, PL_ALL_INPUTS, substitute, s, &edge);
    return edge;
}

pl_edge *pl_tabulate(pl_builder *b, pl_edge *codes) {
    pl_edge *source = find_source(codes);
    if (!source || source->type.rank != codes->type.rank) return NULL;
    /* Such as a table's own entries, which are left to be folded. */
    if (pl_type_count(&source->type) == ENTRIES && pl_constant(source)) return NULL;
    uint8_t bytes[ENTRIES];
    for (int i = 0; i < ENTRIES; i++)
        bytes[i] = (uint8_t)i;
    pl_tensor entries = {source->type.dtype, 1, bytes, .dims = {ENTRIES}, .strides = {1}};
    while (entries.rank < source->type.rank) /* PRelu's slope may have no more axes. */
        entries = pl_tensor_unsqueeze(entries, 0);
    pl_edge *table = substitute(b, codes, &(substitution){source, pl_emit_tensor(b, &entries)});
    return pl_emit2(b, PL_FUSED_DOMAIN ":Lookup", source, table);
}
