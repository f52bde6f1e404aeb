#include "passes/lower.h"

#include "base/map.h"
#include "ir/edit.h"
#include "ops/core/typing.h"
#include "passes/verify.h"
#include "shape/symbols.h"

static bool is_formula(const pl_type *type) {
    int64_t count = pl_type_count(type);
    if (type->data || !type->contents || count < 0 || pl_dtype_is_float(type->dtype)) return false;
    for (int64_t i = 0; i < count; i++)
        if (type->contents[i].denominator != 1 || !pl_dim_is_static(type->contents[i].value))
            return false;
    return true;
}

/* Formulas that only feed other formulas need no node of their own. */
static bool is_needed(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node->output_count != 1 || !use->node->outputs[0] ||
            !is_formula(&use->node->outputs[0]->type))
            return true;
    return false;
}

static pl_edge *add_sizes(pl_env *env, pl_node *ahead_of, const pl_type *type) {
    pl_node *node = pl_node_create(env, ahead_of->graph, ahead_of, PL_FUSED_DOMAIN, "Sizes", 0);
    pl_edge *sizes = node && !pl_bind_node(env, node) ? pl_node_add_output(env, node, "") : NULL;
    if (sizes) sizes->type = *type;
    return sizes;
}

pl_edge *pl_emit_static_shape(pl_builder *b, const pl_type *type) {
    int64_t sizes[PLAIT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        sizes[axis] = type->dims[axis].n;
    if (pl_type_count(type) >= 0) return pl_emit_ints(b, (pl_ints){sizes, type->rank});
    pl_element *contents =
        pl_arena_alloc(b->env, &b->graph->model->arena, (size_t)type->rank, sizeof *contents);
    for (int axis = 0; contents && axis < type->rank; axis++)
        contents[axis] = (pl_element){type->dims[axis], 1};
    pl_type shape = pl_type_tensor(PLAIT_INT64, 1, &(pl_dim){type->rank});
    shape.contents = contents;
    pl_edge *edge = pl_failed(b->env) ? NULL : add_sizes(b->env, b->graph->first, &shape);
    return edge ? edge : &b->placeholder;
}

static plait_status replace_value(pl_env *env, pl_map *by_contents, pl_edge *edge) {
    const pl_type *type = &edge->type;
    size_t size = (size_t)pl_type_count(type) * sizeof *type->contents;
    pl_edge *sizes = pl_map_find(by_contents, type->contents, size);
    if (!sizes || sizes->type.dtype != type->dtype || !pl_type_same_shape(&sizes->type, type)) {
        /* At the top of the graph, it is in scope wherever a later pass puts its users. */
        sizes = add_sizes(env, edge->graph->first, type);
        if (!sizes) return pl_status(env);
        PL_TRY(pl_map_store(env, by_contents, type->contents, size, sizes));
    }
    pl_edge_replace(edge, sizes);
    return PLAIT_OK;
}

static plait_status fuse_in_graph(void *env, pl_graph *graph) {
    pl_map by_contents = {0};
    for (const pl_node *node = graph->first; node && !pl_failed(env); node = node->next)
        for (int i = 0; i < node->output_count && node->input_count > 0; i++) {
            pl_edge *edge = node->outputs[i];
            if (edge && is_formula(&edge->type) && is_needed(edge))
                replace_value(env, &by_contents, edge);
        }
    pl_map_free(&by_contents);
    return pl_status(env);
}

plait_status pl_fuse_sizes(pl_env *env, pl_model *model) {
    pl_visit_graphs(model->graph, fuse_in_graph, env);
    return pl_end_pass(env, model, "fusing sizes");
}
