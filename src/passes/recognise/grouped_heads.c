/* Exporters repeat each head of keys and values for the queries' heads that it serves, by an
 * Unsqueeze, an Expand and a Reshape. Attention can read the heads where they are. */
#include "ops/fused/attention.h"
#include "passes/recognise.h"
#include "passes/recognise/batch_axes.h"

/* The heads of which `x` has several copies each, side by side; or else `x`. */
static pl_edge *before_repeating(pl_env *env, pl_edge *x) {
    pl_edge *copies = pl_before_rebatching(env, x);
    const pl_node *expand = pl_made_by(copies, "Expand");
    if (!expand || copies->type.rank != x->type.rank + 1) return x;
    pl_edge *single = pl_input(expand, 0), *source = pl_before_rebatching(env, single);
    bool repeats =
        pl_same_leading_sizes(env, single, copies, 3) && pl_same_leading_sizes(env, source, x, 3) &&
        pl_dim_is(pl_size_from_end(single, 2), 1) &&
        pl_same_size_from_end(env, source, 2, single, 3) &&
        pl_same_size_from_end(env, source, 0, x, 0) && pl_same_size_from_end(env, source, 1, x, 1);
    return repeats ? source : x;
}

static void group_heads(pl_env *env, pl_node *node) {
    if (!pl_is_fused(node, "Attention")) return;
    pl_edge *keys = before_repeating(env, pl_input(node, PL_ATTENTION_KEYS));
    pl_edge *values = before_repeating(env, pl_input(node, PL_ATTENTION_VALUES));
    if (!pl_same_size_from_end(env, keys, 2, values, 2)) return;
    pl_node_set_input(env, node, PL_ATTENTION_KEYS, keys);
    pl_node_set_input(env, node, PL_ATTENTION_VALUES, values);
}

plait_status pl_recognise_grouped_heads(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, group_heads);
}
