#include "passes/census.h"

#include <stdlib.h>
#include <string.h>

typedef struct counter {
    pl_env *env;
    pl_census *census;
} counter;

static plait_status count_node(pl_env *env, pl_census *c, const pl_node *node) {
    const char *name = node->op_type;
    if (*node->domain) name = pl_arena_printf(env, &c->arena, "%s:%s", node->domain, name);
    if (!name) return pl_status(env);
    pl_census_entry *found = pl_map_get(&c->by_name, name);
    if (!found) {
        PL_TRY(
            pl_arena_grow(env, &c->arena, &c->tallies, c->tally_count, sizeof(pl_census_entry *)));
        found = pl_arena_alloc(env, &c->arena, 1, sizeof *found);
        if (!found) return pl_status(env);
        *found = (pl_census_entry){name, node};
        c->tallies[c->tally_count++] = found;
        PL_TRY(pl_map_put(env, &c->by_name, name, found));
    }
    found->count++;
    c->nodes++;
    return PLAIT_OK;
}

static void count_weight(pl_census *c, const pl_tensor *tensor) {
    if (!tensor) return;
    c->tensors++;
    c->elements += pl_tensor_count(tensor);
    c->bytes += (int64_t)pl_dtype_stored_size(tensor->dtype, pl_tensor_count(tensor));
}

static plait_status count_graph(void *user, pl_graph *graph) {
    const counter *self = user;
    for (int i = 0; i < graph->input_count; i++)
        count_weight(self->census, graph->inputs[i]->initializer);
    for (int i = 0; i < graph->initializer_count; i++)
        count_weight(self->census, graph->initializers[i]->initializer);
    for (const pl_node *node = graph->first; node; node = node->next)
        PL_TRY(count_node(self->env, self->census, node));
    return PLAIT_OK;
}

static int commonest_first(const void *left, const void *right) {
    const pl_census_entry *a = *(pl_census_entry *const *)left,
                          *b = *(pl_census_entry *const *)right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

plait_status pl_take_census(pl_env *env, const pl_model *model, pl_census *out_census) {
    *out_census = (pl_census){0};
    counter self = {env, out_census};
    PL_TRY(pl_visit_graphs(model->graph, count_graph, &self));
    for (int i = 0; i < model->function_count; i++)
        PL_TRY(pl_visit_graphs(model->functions[i].body, count_graph, &self));
    if (out_census->tally_count > 0)
        qsort(out_census->tallies, out_census->tally_count, sizeof(pl_census_entry *),
              commonest_first);
    return PLAIT_OK;
}

void pl_census_free(pl_census *census) {
    pl_map_free(&census->by_name);
    pl_arena_free(&census->arena);
}
