#include "passes/caches.h"

#include "ops/fused/attention.h"
#include "passes/match.h"

bool pl_is_view_of_first(const pl_node *node) {
    return node && node->op && !node->fault && !*node->domain && node->op->flags & PL_OP_VIEW &&
           node->op->moves == PL_INPUT(0) && node->output_count == 1 && pl_output(node, 0);
}

/* The value behind an output of `graph`, if a sound node of that graph makes it; or else NULL. */
static pl_edge *made_for(const pl_graph *graph, int output) {
    pl_edge *edge = pl_graph_output(graph, output);
    while (edge && edge->graph == graph && pl_made_by(edge, "Identity"))
        edge = pl_input(edge->producer, 0);
    return edge && edge->graph == graph && edge->producer && !edge->producer->fault ? edge : NULL;
}

static pl_continuation continuation_of(const pl_edge *present) {
    const pl_node *node = present->producer;
    return node->op->continues ? node->op->continues(node, present->index) : (pl_continuation){0};
}

/* The input of the model that `present` continues, or NULL. */
static pl_edge *past_of(const pl_edge *present) {
    pl_continuation rule = continuation_of(present);
    pl_edge *past = rule.use ? pl_input(present->producer, rule.input) : NULL;
    return past && pl_edge_is_input(past) && !past->graph->owner ? past : NULL;
}

/* Finding */

static bool reads_elements(const pl_use *use) {
    return !use->node->op || !(use->node->op->flags & PL_OP_READS_SHAPE);
}

/* Whether only attention reads `edge`, or views of it. Sets `*out_any` if one does. */
static bool has_only_attention(const pl_edge *edge, int views_left, bool *out_any) {
    for (const pl_use *use = edge->uses; use; use = use->next) {
        const pl_node *user = use->node;
        ptrdiff_t input = use - user->inputs;
        if (user == user->graph->results || !reads_elements(use)) continue;
        if (pl_is_fused(user, "Attention") &&
            (input == PL_ATTENTION_KEYS || input == PL_ATTENTION_VALUES))
            *out_any = true;
        else if (!pl_is_view_of_first(user) || views_left == 0 ||
                 !has_only_attention(pl_output(user, 0), views_left - 1, out_any))
            return false;
    }
    return true;
}

/* The caches of a node that attends have one type, so what holds for one must hold for all. */
static bool is_attended(const pl_edge *present) {
    const pl_node *node = present->producer;
    bool any = continuation_of(present).attends;
    for (int i = 0; i < node->output_count; i++) {
        if (!node->op->continues(node, i).use) continue;
        const pl_edge *each = pl_output(node, i);
        if (!each || !past_of(each) || !has_only_attention(each, PL_MOST_CACHE_VIEWS, &any))
            return false;
    }
    return any;
}

/* Adds to `pair` the nodes that continue its input into this output, and returns their number. At
 * most one of them runs. */
static int find_continuers(const pl_graph *graph, int output, pl_cache_pair *pair) {
    const pl_edge *present = made_for(graph, output);
    if (pl_made_by(present, "If"))
        return find_continuers(pl_node_subgraph(present->producer, 0), present->index, pair) +
               find_continuers(pl_node_subgraph(present->producer, 1), present->index, pair);
    const pl_edge *past = present ? past_of(present) : NULL;
    if (!past || (pair->use && past->index != pair->input)) return 0;
    pl_continuation rule = continuation_of(present);
    if (rule.use > pair->use) pair->use = rule.use;
    pair->input = past->index;
    pair->axis = rule.axis < 0 && past->type.rank > 0 ? rule.axis + past->type.rank : rule.axis;
    pair->is_attended = pair->is_attended && is_attended(present);
    return 1;
}

pl_cache_pair pl_find_cache(const pl_graph *graph, int output) {
    pl_cache_pair pair = {.is_attended = true};
    int continuers = find_continuers(graph, output, &pair);
    if (continuers == 0) return (pl_cache_pair){0};
    int readers = 0;
    for (const pl_use *use = graph->inputs[pair.input]->uses; use && readers <= continuers;
         use = use->next)
        readers += reads_elements(use);
    pair.is_contested = pair.use != PL_CACHE_APPENDS && readers > continuers;
    return pair;
}

/* Narrowing */

typedef struct narrowing {
    pl_env *env;
    plait_dtype dtype;
    pl_edge *past, *wide_past;
} narrowing;

/* Gives a float32 value the narrow type, and returns the Cast back that its users now read. */
static pl_edge *retype(const narrowing *n, pl_edge *edge) {
    pl_builder b = pl_builder_at_end(n->env, edge->graph);
    b.before = edge->producer ? edge->producer->next : edge->graph->first;
    edge->type = pl_type_without_elements(&edge->type);
    edge->type.dtype = n->dtype;
    pl_edge *wide = pl_cast(&b, edge, PLAIT_FLOAT32);
    if (pl_failed(n->env)) return wide;
    pl_edge_replace(edge, wide);
    pl_node_set_input(n->env, wide->producer, 0, edge);
    return wide;
}

static void narrow_continuer(const narrowing *n, pl_node *node, pl_continuation rule) {
    pl_builder b = pl_builder_before(n->env, node);
    pl_node_set_input(n->env, node, rule.input, n->past);
    for (int i = 0; i < node->input_count && !rule.attends; i++) {
        pl_edge *rows = pl_input(node, i);
        if (!rows || rows->type.dtype != PLAIT_FLOAT32) continue;
        rows = pl_cast(&b, rows, n->dtype);
        if (!pl_failed(n->env)) pl_node_set_input(n->env, node, i, rows);
    }
}

static void narrow_output(const narrowing *n, pl_graph *graph, int output) {
    pl_edge *present = made_for(graph, output);
    pl_continuation rule = present ? continuation_of(present) : (pl_continuation){0};
    if (pl_made_by(present, "If")) {
        for (int i = 0; i < 2; i++)
            narrow_output(n, pl_node_subgraph(present->producer, i), present->index);
        retype(n, present);
    } else if (rule.use && pl_input(present->producer, rule.input) == n->wide_past) {
        narrow_continuer(n, present->producer, rule);
        retype(n, present);
    } else {
        pl_builder b = pl_builder_at_end(n->env, graph);
        present = pl_cast(&b, pl_graph_output(graph, output), n->dtype);
    }
    if (!pl_failed(n->env)) pl_node_set_input(n->env, graph->results, output, present);
}

plait_status pl_narrow_cache(pl_env *env, pl_model *typed, int input, int output,
                             plait_dtype dtype) {
    narrowing n = {env, dtype, typed->graph->inputs[input]};
    n.wide_past = retype(&n, n.past);
    PL_TRY(pl_status(env));
    narrow_output(&n, typed->graph, output);
    return pl_status(env);
}
