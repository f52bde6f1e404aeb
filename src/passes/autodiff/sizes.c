#include "passes/autodiff/sizes.h"

#include "base/map.h"
#include "ops/core/formula.h"
#include "passes/verify.h"
#include "shape/symbols.h"

typedef struct size_reader {
    pl_env *env;
    int first_node;
    pl_map holders; /* From a symbolic size to the earliest value that has it. */
} size_reader;

static pl_edge *holder_of(const size_reader *reader, const pl_graph *graph, pl_dim size) {
    pl_edge *holder = pl_map_find(&reader->holders, &size, sizeof size);
    return holder && pl_graph_contains(holder->graph, graph) ? holder : NULL;
}

static void note_sizes(size_reader *reader, pl_edge *edge) {
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++) {
        const pl_dim *size = &edge->type.dims[axis];
        if (!pl_dim_is_concrete(*size) && pl_dim_is_static(*size) &&
            !holder_of(reader, edge->graph, *size))
            pl_map_store(reader->env, &reader->holders, size, sizeof *size, edge);
    }
}

static pl_edge *emit_size(const size_reader *reader, pl_builder *b, pl_dim size) {
    if (pl_dim_is_concrete(size)) return pl_emit_ints(b, PL_INTS(size.n));
    pl_edge *holder = holder_of(reader, b->graph, size);
    int axis = 0;
    while (!pl_dim_same(holder->type.dims[axis], size))
        axis++;
    return pl_size_of(b, holder, axis);
}

static void reread_shape(const size_reader *reader, pl_node *node) {
    pl_edge *shape = node->outputs[0], *sizes[PLAIT_MAX_RANK];
    const pl_element *contents = shape->type.contents;
    int count = (int)pl_type_count(&shape->type);
    if (!contents || shape->type.data || count <= 0) return;
    for (int i = 0; i < count; i++)
        if (!pl_dim_is_concrete(contents[i].value) &&
            !holder_of(reader, node->graph, contents[i].value))
            return;
    pl_builder b = pl_builder_before(reader->env, node);
    for (int i = 0; i < count; i++)
        sizes[i] = emit_size(reader, &b, contents[i].value);
    pl_edge *joined = count > 1 ? pl_concat(&b, (pl_edges){sizes, count}, 0) : sizes[0];
    if (!pl_failed(reader->env)) pl_edge_replace(shape, joined);
}

static void read_graph(size_reader *reader, pl_graph *graph) {
    for (int i = 0; i < graph->input_count; i++)
        note_sizes(reader, graph->inputs[i]);
    for (pl_node *node = graph->first; node && !pl_failed(reader->env); node = node->next) {
        if (node->id >= reader->first_node && pl_node_is(node, "Shape")) reread_shape(reader, node);
        pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            read_graph(reader, inner);
        for (int i = 0; i < node->output_count; i++)
            note_sizes(reader, node->outputs[i]);
    }
}

plait_status pl_read_sizes_early(pl_env *env, pl_model *typed, int first_node) {
    size_reader reader = {env, first_node};
    read_graph(&reader, typed->graph);
    pl_map_free(&reader.holders);
    return pl_end_pass(env, typed, "reading sizes early");
}
