/* Listing the sizes that depend on data, with where each arises and what bounds it. */
#include "passes/check/parts.h"

static void list_size(pl_env *env, pl_report *report, pl_map *listed, const pl_node *node,
                      const pl_dim *size) {
    if (!pl_dim_is_unknown(*size) || pl_map_find(listed, size, sizeof *size) ||
        pl_map_store(env, listed, size, sizeof *size, report) ||
        pl_arena_grow(env, &report->arena, &report->unknowns, (size_t)report->unknown_count,
                      sizeof(pl_unknown_size)))
        return;
    pl_unknown_size *found = &report->unknowns[report->unknown_count++];
    *found = (pl_unknown_size){*size, pl_node_name(node)};
    found->is_bounded =
        pl_dim_upper_bound(&(pl_algebra){env, report->typed->symbols}, *size, &found->most);
}

plait_status pl_list_unknowns(pl_env *env, pl_report *report) {
    pl_map listed = {0};
    for (const pl_node *node = report->typed->graph->first; node && !pl_failed(env);
         node = node->next) {
        for (int i = 0; i < node->output_count; i++) {
            const pl_type *type = node->outputs[i] ? &node->outputs[i]->type : NULL;
            for (int axis = 0; type && pl_type_is_ranked(type) && axis < type->rank; axis++)
                list_size(env, report, &listed, node, &type->dims[axis]);
        }
    }
    pl_map_free(&listed);
    return pl_status(env);
}
