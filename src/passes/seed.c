#include "passes/seed.h"

#include "base/random.h"
#include "ir/edit.h"
#include "ops/core/typing.h"

#include <float.h>

typedef struct seeder {
    pl_env *env;
    pl_random random;
} seeder;

static plait_status seed_graph(void *user, pl_graph *graph) {
    seeder *s = user;
    for (pl_node *node = graph->first; node; node = node->next) {
        if (!pl_node_draws(node) || *node->domain || pl_attr_find(node, "seed")) continue;
        /* The attribute is a float, which holds only so many bits. */
        float seed = (float)(pl_random_bits(&s->random) >> (64 - FLT_MANT_DIG));
        PL_TRY(pl_node_set_attr(s->env, node, pl_float_attr("seed", seed)));
    }
    return PLAIT_OK;
}

plait_status pl_seed_draws(pl_env *env, pl_model *typed, uint64_t seed) {
    return pl_visit_graphs(typed->graph, seed_graph, &(seeder){env, {seed}});
}
