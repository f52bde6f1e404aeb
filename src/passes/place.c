#include "passes/place.h"

#include "base/memory.h"
#include "ops/core/emit.h"
#include "ops/core/typing.h"
#include "passes/clean.h"

/* What a device can run */

static bool is_sound(const pl_node *node) {
    return !node->fault && !pl_node_needs_rewrite(node);
}

static bool has_type_in(const pl_edge *edge, pl_dtypes types) {
    return !edge || (edge->type.kind == PL_TYPE_TENSOR && pl_dtype_in(edge->type.dtype, types));
}

static bool has_types_in(const pl_node *node, pl_inputs excepted, pl_dtypes types) {
    for (int i = 0; i < node->input_count; i++)
        if (!pl_inputs_have(excepted, i) && !has_type_in(pl_input(node, i), types)) return false;
    for (int i = 0; i < node->output_count; i++)
        if (!has_type_in(node->outputs[i], types)) return false;
    return true;
}

static bool can_run_on(const pl_device *device, const pl_node *node) {
    const pl_op *op = node->op;
    const pl_device_form *form = op->device;
    if (!form || !is_sound(node)) return false;
    if (op->flags & PL_OP_MAKES_OUTPUTS) return true;
    pl_dtypes numbers = pl_device_number_types(device);
    if (!has_types_in(node, form->on_host, form->types ? numbers : pl_device_stored_types()))
        return false;
    if (form->types &&
        !pl_dtype_in(pl_working_type(op, pl_input(node, 0)->type.dtype), form->types & numbers))
        return false;
    return !form->suits || form->suits(node, device);
}

/* Expanding */

typedef struct expander {
    pl_env *env;
    const pl_device *device;
    bool takes_lacking; /* Operators that have no device form. */
    bool takes_fusions; /* Those alone. */
    bool has_expanded;
} expander;

/* An expansion into steps that the device lacks too would only be slower. */
static bool gains_by_expanding(const expander *e, const pl_node *node) {
    const pl_op *op = node->op;
    if (e->takes_fusions)
        return op->flags & PL_OP_FUSION && is_sound(node) && !can_run_on(e->device, node);
    if (!op->expand || !is_sound(node) || pl_op_follows_inputs(op) ||
        e->takes_lacking != !op->device || can_run_on(e->device, node))
        return false;
    pl_dtypes types = pl_device_number_types(e->device);
    return has_types_in(node, 0, types & ~(pl_dtypes)PL_F64);
}

/* New nodes come ahead of the one that they replace, and are looked at next. */
static plait_status expand_graph(void *user, pl_graph *graph) {
    expander *e = user;
    for (pl_node *node = graph->first; node;) {
        pl_node *previous = node->previous;
        if (gains_by_expanding(e, node) && pl_expand_node(e->env, node))
            PL_TRY(pl_error_recover(e->env));
        e->has_expanded |= !node->graph;
        node = node->graph ? node->next : previous ? previous->next : graph->first;
    }
    return PLAIT_OK;
}

static plait_status expand(expander *e, pl_model *model) {
    PL_TRY(pl_visit_graphs(model->graph, expand_graph, e));
    return pl_remove_dead(e->env, model);
}

plait_status pl_expand_fusions(pl_env *env, pl_model *model, const pl_device *device) {
    return expand(&(expander){env, device, .takes_fusions = true}, model);
}

plait_status pl_expand_unsuited(pl_env *env, pl_model *model, const pl_device *device) {
    return expand(&(expander){env, device}, model);
}

plait_status pl_expand_lacking(pl_env *env, pl_model *model, const pl_device *device,
                               bool *out_any) {
    expander e = {env, device, .takes_lacking = true};
    expand(&e, model);
    *out_any = e.has_expanded;
    return pl_status(env);
}

/* Placing */

typedef enum side { HOST, DEVICE, EITHER } side;

typedef struct edge_facts {
    bool steers;                 /* It decides a size, a branch or the like. */
    bool is_from_given_integers; /* And from sizes and constants, through no float. */
    bool is_read_on_host, is_read_on_device;
    side side;
} edge_facts;

typedef struct placer {
    pl_env *env;
    const pl_device *device;
    edge_facts *facts; /* By edge id, for those that were there before the transfers. */
} placer;

static edge_facts *facts_of(const placer *p, const pl_edge *edge) {
    return &p->facts[edge->id];
}

static bool is_stored(const pl_edge *edge) {
    return !edge->producer && pl_constant(edge);
}

static bool is_small(const pl_edge *edge) {
    int64_t count = pl_type_count(&edge->type);
    return count >= 0 && count <= PL_MAX_CONTENTS;
}

static bool has_only_small_values(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !is_small(pl_input(node, i))) return false;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !is_small(node->outputs[i])) return false;
    return true;
}

static bool is_integer_at_hand(const placer *p, const pl_edge *edge) {
    return !edge ||
           (has_type_in(edge, PL_INTEGERS | 1 << PLAIT_BOOL) &&
            (facts_of(p, edge)->is_from_given_integers || is_stored(edge) || edge->type.contents));
}

/* A decoder's lengths are sums of its mask, for which the host need not wait on the device. */
static void trace_given_integers(const placer *p, const pl_graph *graph) {
    for (int i = 0; i < graph->input_count; i++)
        facts_of(p, graph->inputs[i])->is_from_given_integers = true;
    for (const pl_node *node = graph->first; node; node = node->next) {
        bool is_at_hand = !pl_node_subgraph(node, 0);
        for (int i = 0; i < node->input_count; i++)
            is_at_hand &= is_integer_at_hand(p, pl_input(node, i));
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                facts_of(p, node->outputs[i])->is_from_given_integers = is_at_hand;
    }
}

static bool computes_sizes(const placer *p, const pl_node *node) {
    const pl_edge *result = pl_output(node, 0);
    if (!result || pl_op_follows_inputs(node->op)) return false;
    if (result->type.contents || result->type.reals) return true;
    if (node->op->flags & PL_OP_READS_SHAPE) return pl_dtype_is_integer(result->type.dtype);
    return facts_of(p, result)->steers &&
           (has_only_small_values(node) || is_integer_at_hand(p, result));
}

static void note_reads(const placer *p, const pl_node *node, int input) {
    edge_facts *read = facts_of(p, pl_input(node, input));
    if (node->op->flags & PL_OP_READS_SHAPE) return;
    if (pl_reads_on_host(node, input)) {
        read->is_read_on_host = true;
        read->steers |= node->place != PL_PLACE_CPU || node->op->flags & PL_OP_VIEW;
        return;
    }
    if (!(node->op->flags & PL_OP_VIEW)) {
        /* Counters that a loop carries are better left where they are. */
        read->is_read_on_device |=
            !pl_op_follows_inputs(node->op) || !is_small(pl_input(node, input));
        return;
    }
    for (int i = 0; i < node->output_count; i++) {
        const edge_facts view = node->outputs[i] ? *facts_of(p, node->outputs[i]) : (edge_facts){0};
        read->steers |= view.steers;
        read->is_read_on_host |= view.is_read_on_host;
        read->is_read_on_device |= view.is_read_on_device;
    }
}

/* From the last node to the first, since a node's users tell whether it steers. */
static void choose_places(const placer *p, const pl_graph *graph) {
    for (pl_node *node = graph->last; node; node = node->previous) {
        for (int i = 0; pl_node_subgraph(node, i); i++)
            choose_places(p, pl_node_subgraph(node, i));
        node->place = computes_sizes(p, node)       ? PL_PLACE_HOST_SIZES
                      : can_run_on(p->device, node) ? PL_PLACE_DEVICE
                                                    : PL_PLACE_CPU;
        for (int i = 0; i < node->input_count; i++)
            if (pl_input(node, i)) note_reads(p, node, i);
    }
}

static bool is_only_for_device(const placer *p, const pl_edge *edge) {
    const edge_facts *facts = facts_of(p, edge);
    return facts->is_read_on_device && !facts->is_read_on_host &&
           has_type_in(edge, pl_device_stored_types());
}

/* Whether a node only counts, as a loop's body may, with numbers that the host can have. */
static bool counts_on_host(const placer *p, const pl_node *node) {
    const pl_edge *result = pl_output(node, 0);
    if (!result || pl_dtype_is_float(result->type.dtype) || !has_only_small_values(node))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (input && (facts_of(p, input)->side == DEVICE || pl_dtype_is_float(input->type.dtype)))
            return false;
    }
    return node->graph->owner != NULL;
}

/* The plan moves a constant for each node that is placed on the device, unless it is tiny. */
static side side_of_results(const placer *p, pl_node *node) {
    if (node->op->flags & PL_OP_VIEW) {
        const pl_edge *viewed = pl_input(node, 0);
        if (!viewed) return HOST;
        if (!is_stored(viewed)) return facts_of(p, viewed)->side;
        if (!pl_output(node, 0) || !is_only_for_device(p, pl_output(node, 0))) return HOST;
        node->place = PL_PLACE_DEVICE;
        return EITHER;
    }
    if (node->place != PL_PLACE_DEVICE) return HOST;
    if (pl_op_follows_inputs(node->op)) return EITHER;
    if (!counts_on_host(p, node)) return DEVICE;
    node->place = PL_PLACE_HOST_SIZES;
    return HOST;
}

static void choose_sides(const placer *p, const pl_graph *graph) {
    for (int i = 0; i < graph->input_count; i++) {
        const pl_edge *input = graph->inputs[i];
        facts_of(p, input)->side = is_stored(input)               ? HOST
                                   : graph->owner                 ? EITHER
                                   : is_only_for_device(p, input) ? DEVICE
                                                                  : HOST;
    }
    for (pl_node *node = graph->first; node; node = node->next) {
        for (int i = 0; pl_node_subgraph(node, i); i++)
            choose_sides(p, pl_node_subgraph(node, i));
        side own = side_of_results(p, node);
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) facts_of(p, node->outputs[i])->side = own;
    }
}

/* Transfers */

/* A device's step can take the host's values as they are, so a transfer to there only saves work
 * where a value is large. */
static bool needs_transfer(const pl_use *use, side from) {
    const pl_node *user = use->node;
    if (user == user->graph->results || user->op->flags & PL_OP_READS_SHAPE) return false;
    if (pl_reads_on_host(user, (int)(use - user->inputs))) return from != HOST;
    return from == HOST && !pl_op_follows_inputs(user->op) && !is_small(use->edge);
}

/* It comes as early as it can, where it holds up the fewest launches. */
static void add_transfer(const placer *p, pl_edge *edge) {
    side from = facts_of(p, edge)->side;
    pl_edge *moved = NULL;
    for (pl_use *use = edge->uses, *next; use && !pl_failed(p->env); use = next) {
        next = use->next;
        if ((moved && use->node == moved->producer) || !needs_transfer(use, from)) continue;
        if (!moved) {
            pl_builder b = pl_builder_at_end(p->env, edge->graph);
            b.before = edge->producer ? edge->producer->next : edge->graph->first;
            b.origin = pl_as_loaded(use->node);
            moved = pl_emit1(
                &b, from == HOST ? PL_FUSED_DOMAIN ":ToDevice" : PL_FUSED_DOMAIN ":ToHost", edge);
            if (pl_failed(p->env)) return;
            moved->producer->place = PL_PLACE_DEVICE;
        }
        pl_node_set_input(p->env, use->node, (int)(use - use->node->inputs), moved);
    }
}

static plait_status add_transfers(void *user, pl_graph *graph) {
    const placer *p = user;
    for (pl_node *node = graph->last; node; node = node->previous)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) add_transfer(p, node->outputs[i]);
    for (int i = 0; i < graph->input_count; i++)
        if (!is_stored(graph->inputs[i])) add_transfer(p, graph->inputs[i]);
    return pl_status(p->env);
}

plait_status pl_place_nodes(pl_env *env, pl_model *model, pl_device *device) {
    pl_graph *graph = model->graph;
    placer p = {env, device, pl_alloc_zeroed(env, (size_t)model->edge_count, sizeof(edge_facts))};
    bool *feeds = pl_arena_alloc(env, &model->arena, (size_t)graph->input_count, sizeof *feeds);
    if (!pl_failed(env)) {
        trace_given_integers(&p, graph);
        choose_places(&p, graph);
        choose_sides(&p, graph);
        for (int i = 0; i < graph->input_count; i++)
            feeds[i] = facts_of(&p, graph->inputs[i])->side == DEVICE;
        model->device = device;
        model->feeds_device = feeds;
        pl_visit_graphs(graph, add_transfers, &p);
    }
    pl_free(p.facts);
    return pl_status(env);
}
