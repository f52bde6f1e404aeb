#include "train/statistics.h"

#include "device/optimizer.h"
#include "ops/nn/reals.h"
#include "passes/analyse.h"
#include "passes/match.h"
#include "train/mode.h"

#include <math.h>

enum { SCALE = 1, MEAN = 3, VARIANCE = 4 }; /* Among a batch normalisation's inputs. */

/* Finding them */

static plait_status give_own_copy(pl_env *env, pl_use *use) {
    const pl_edge *shared = use->edge;
    pl_model *model = shared->graph->model;
    const char *name;
    int number = use->node->id;
    do
        name = pl_arena_printf(env, &model->arena, "%s.%d", shared->name, number++);
    while (name && pl_find_edge(model, name));
    pl_edge *own =
        name ? pl_graph_add_initializer(env, model->graph, name, shared->initializer) : NULL;
    if (!own) return pl_status(env);
    return pl_node_set_input(env, use->node, (int)(use - use->node->inputs), own);
}

static plait_status separate_uses(pl_env *env, const pl_edge *edge) {
    const pl_use *owner = NULL;
    for (pl_use *use = edge->uses, *next; use; use = next) {
        next = use->next;
        ptrdiff_t index = use - use->node->inputs;
        if (index < MEAN || !pl_measures_its_batch(use->node)) continue;
        if (!owner) owner = use;
        if (index != owner - owner->node->inputs ||
            pl_input(use->node, SCALE) != pl_input(owner->node, SCALE))
            PL_TRY(give_own_copy(env, use));
    }
    return PLAIT_OK;
}

plait_status pl_separate_statistics(pl_env *env, pl_model *model) {
    for (int i = 0, count = model->graph->initializer_count; i < count; i++)
        PL_TRY(separate_uses(env, model->graph->initializers[i]));
    return PLAIT_OK;
}

/* What a layer's statistic is, ahead of any change of its type or shape. */
static pl_edge *stored_statistic(const pl_node *node, int input) {
    pl_edge *edge = pl_input(node, input);
    while (pl_is_reshaping(edge->producer) || pl_node_is(edge->producer, "Identity") ||
           pl_node_is(edge->producer, "Cast"))
        edge = pl_input(edge->producer, 0);
    return edge;
}

typedef struct search {
    pl_env *env;
    pl_edge_set *statistics;
    pl_warnings *warnings;
} search;

static plait_status search_graph(void *user, pl_graph *graph) {
    const search *s = user;
    for (const pl_node *node = graph->first; node; node = node->next) {
        for (int input = MEAN; input <= VARIANCE && pl_measures_its_batch(node); input++) {
            pl_edge *stored = stored_statistic(node, input);
            if (!graph->owner && stored->initializer && *stored->name)
                pl_edge_set_add(s->env, s->statistics, stored);
            else if (!stored->producer || pl_constant(stored))
                pl_warn(s->env, s->warnings,
                        "the running statistics of %s are not updated, since %s",
                        pl_node_label(node).text,
                        graph->owner ? "it lies in a subgraph" : "they are no initializers");
        }
    }
    return pl_status(s->env);
}

plait_status pl_find_statistics(pl_env *env, pl_model *typed, pl_edge_set *statistics,
                                pl_warnings *warnings) {
    return pl_visit_graphs(typed->graph, search_graph, &(search){env, statistics, warnings});
}

/* Measuring them */

static int position_among(pl_edges inputs, const pl_edge *edge) {
    if (inputs.count == 0 || !pl_edge_is_input(edge)) return -1;
    int position = edge->index - inputs.items[0]->index;
    return position >= 0 && position < inputs.count ? position : -1;
}

/* With a momentum of 0, the node's new statistics are those of its batch. The old node stays for
 * any use of its own new statistics. */
static void add_outputs(pl_builder *at_end, pl_node *node) {
    pl_builder b = pl_builder_before(at_end->env, node);
    pl_edge *in[VARIANCE + 1], *out[PL_TRACKER_OUTPUTS];
    for (int i = 0; i < PL_COUNT(in); i++)
        in[i] = pl_input(node, i);
    pl_emit_amended(&b, node->op_type, (pl_edges){in, PL_COUNT(in)}, pl_attrs_of(node),
                    PL_ATTRS(pl_float_attr("momentum", 0)), PL_COUNT(out), out);
    if (pl_failed(b.env)) return;
    pl_edge_swap_producers(node->outputs[0], out[0]);
    pl_add_result(at_end, out[1]);
    pl_add_result(at_end, out[2]);
    pl_add_result(at_end, pl_shape_of(&b, in[0]));
}

plait_status pl_add_trackers(pl_builder *b, pl_edges inputs, pl_arena *arena,
                             pl_trackers *trackers) {
    for (pl_node *node = b->graph->first; node && !pl_failed(b->env); node = node->next) {
        if (!pl_measures_its_batch(node)) continue;
        pl_tracker tracker = {{position_among(inputs, stored_statistic(node, MEAN)),
                               position_among(inputs, stored_statistic(node, VARIANCE))},
                              pl_attr_float(node, "momentum", 0.9f)};
        if (tracker.statistics[0] < 0 && tracker.statistics[1] < 0) continue;
        PL_TRY(pl_arena_grow(b->env, arena, &trackers->items, (size_t)trackers->count,
                             sizeof tracker));
        trackers->items[trackers->count++] = tracker;
        add_outputs(b, node);
    }
    return pl_status(b->env);
}

/* Updating them */

/* What is not finite comes from a batch that no step will follow, and is left out. */
static void blend(pl_queue *queue, const pl_tensor *running, double kept, const pl_tensor *measured,
                  double factor) {
    if (queue) {
        pl_device_average(queue, running, kept, measured, (1 - kept) * factor);
        return;
    }
    for (int64_t i = 0, count = pl_tensor_count(running); i < count; i++) {
        double now = factor * pl_tensor_float(measured, i);
        if (isfinite(now))
            pl_real_set(running, i, kept * pl_real_at(running, i) + (1 - kept) * now);
    }
}

/* PyTorch keeps the unbiased variance, where the standard's operator gives the biased one. */
plait_status pl_stage_statistics(pl_env *env, pl_queue *queue, const pl_value *staged,
                                 pl_trackers trackers, const pl_value *outputs,
                                 pl_warnings *warnings) {
    for (int i = 0; i < trackers.count; i++, outputs += PL_TRACKER_OUTPUTS) {
        const pl_tensor *shape = &outputs[PL_TRACKER_SHAPE].tensor;
        double values = 1;
        for (int64_t axis = 0; axis < shape->dims[0]; axis++)
            if (axis != 1) values *= (double)pl_tensor_int(shape, axis);
        if (values <= 1) {
            PL_TRY(pl_warn(env, warnings,
                           "a batch normalisation has only one value for each channel, and so "
                           "loses its input; use batches of more than one sample"));
            continue;
        }
        const double factors[] = {1, values / (values - 1)};
        const pl_tracker *tracker = &trackers.items[i];
        for (int k = 0; k < PL_COUNT(factors); k++)
            if (tracker->statistics[k] >= 0)
                blend(queue, &staged->items[tracker->statistics[k]].tensor, tracker->kept,
                      &outputs[k].tensor, factors[k]);
    }
    return PLAIT_OK;
}

void pl_copy_tensors(pl_value *to, const pl_value *from) {
    for (size_t i = 0; i < to->count; i++)
        pl_tensor_copy(&to->items[i].tensor, &from->items[i].tensor);
}
