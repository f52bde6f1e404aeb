/* Giving every value a name of its own. Inputs choose first, then outputs, then the other named
 * values in order; only what is left over gets a name that is made up. */
#include "io/onnx/writer.h"

#include <inttypes.h>
#include <string.h>

static bool is_free(const pl_namespace *space, const char *name) {
    for (; space; space = space->outer)
        if (pl_map_get(&space->taken, name)) return false;
    return *name != '\0';
}

/* `name` if it could be taken, or else NULL. */
static const char *claim(pl_writer *w, pl_namespace *space, const char *name) {
    if (!is_free(space, name)) return NULL;
    return pl_map_put(w->env, &space->taken, name, space) == PLAIT_OK ? name : NULL;
}

static const char *make_up(pl_writer *w, pl_namespace *space, const char *stem) {
    const char *name;
    do
        name =
            pl_arena_printf(w->env, &w->scratch, "%s_%" PRId64, *stem ? stem : "t", ++w->renamed);
    while (name && !is_free(space, name));
    return name ? claim(w, space, name) : NULL;
}

typedef const char *namer(pl_writer *w, pl_namespace *space, const char *name);

static void name_value(pl_writer *w, pl_namespace *space, const pl_edge *edge, namer *choose) {
    if (edge && !w->names[edge->id] && !pl_failed(w->env))
        w->names[edge->id] = choose(w, space, edge->name);
}

static void name_all(pl_writer *w, pl_namespace *space, const pl_graph *graph, namer *choose) {
    for (int i = 0; i < graph->input_count; i++)
        name_value(w, space, graph->inputs[i], choose);
    for (int i = 0; i < graph->initializer_count; i++)
        name_value(w, space, graph->initializers[i], choose);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            name_value(w, space, node->outputs[i], choose);
}

/* Lets the value behind an output carry the output's name, where it loses no name by that. The
 * names of a subgraph's outputs mean nothing, so there the value's own will do. */
static struct pl_output_name name_output(pl_writer *w, pl_namespace *space, const pl_graph *graph,
                                         int index) {
    const pl_edge *edge = pl_graph_output(graph, index);
    const char *wanted = graph->ports[index].name, **given = &w->names[edge->id];
    bool is_local = edge->graph == graph;
    if (is_local && *given && strcmp(*given, wanted) == 0 && (!graph->owner || !edge->producer))
        return (struct pl_output_name){wanted, false};
    bool agrees = strcmp(edge->name, wanted) == 0;
    if (is_local && !*given && (agrees || (edge->producer && (!*edge->name || graph->owner)))) {
        *given = claim(w, space, *edge->name ? edge->name : wanted);
        return (struct pl_output_name){*given, false};
    }
    return (struct pl_output_name){graph->owner ? NULL : claim(w, space, wanted), true};
}

plait_status pl_name_edges(pl_writer *w, const pl_graph *graph, pl_namespace *space) {
    int count = pl_graph_output_count(graph);
    space->outputs = pl_arena_alloc(w->env, &w->scratch, (size_t)count, sizeof *space->outputs);
    for (int i = 0; i < graph->input_count; i++)
        name_value(w, space, graph->inputs[i], claim);
    for (int i = 0; i < count && !pl_failed(w->env); i++)
        space->outputs[i] = name_output(w, space, graph, i);
    name_all(w, space, graph, claim);
    for (int i = 0; i < count && !pl_failed(w->env); i++) {
        struct pl_output_name *output = &space->outputs[i];
        if (output->name) continue;
        const pl_edge *edge = pl_graph_output(graph, i);
        output->name = make_up(w, space, graph->ports[i].name);
        output->needs_identity |= w->names[edge->id] != NULL;
        if (!output->needs_identity) w->names[edge->id] = output->name;
    }
    name_all(w, space, graph, make_up);
    return pl_status(w->env);
}
