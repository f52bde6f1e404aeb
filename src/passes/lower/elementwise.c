/* A group grows backward from its last node, the root, and is computed in the root's place. It
 * takes in a producer of the root's shape if nothing outside the group needs that value any sooner,
 * so the graph stays in order and nothing is computed twice. */
#include "passes/lower.h"

#include "base/memory.h"
#include "ops/fused/elementwise.h"
#include "ops/math/elementwise.h"
#include "passes/match.h"
#include "passes/verify.h"

#include <limits.h>

static bool is_numbers(const pl_edge *edge) {
    return edge && pl_type_is_ranked(&edge->type) && pl_dtype_in(edge->type.dtype, PL_NUMBERS);
}

/* Whether `node` is a scalar function of numbers that broadcast to its result. */
static bool is_fusable(const pl_node *node) {
    const pl_edge *result = pl_output(node, 0);
    if (node->fault || !node->op->scalar || !is_numbers(result) ||
        node->input_count > PL_PROGRAM_INPUTS)
        return false;
    for (int k = 0; k < node->input_count; k++) {
        const pl_edge *input = pl_input(node, k);
        if (!input) continue;
        if (!is_numbers(input) || input->type.rank > result->type.rank) return false;
        /* Clip refuses bounds that are not single numbers, which a program would broadcast. */
        if (k > 0 && node->op->scalar->kind == PL_FN_CLIP && pl_type_count(&input->type) != 1)
            return false;
    }
    return true;
}

/* Groups */

typedef struct fusion {
    pl_env *env;
    int *positions; /* Of each node in its graph, by id. */
    int known_nodes;
} fusion;

typedef struct group {
    int node_count, input_count, output_count;
    pl_node *nodes[PL_PROGRAM_STEPS]; /* Last first. */
    pl_edge *inputs[PL_PROGRAM_INPUTS];
    pl_edge *outputs[PL_PROGRAM_OUTPUTS];
} group;

static int index_among(pl_edge *const *edges, int count, const pl_edge *edge) {
    for (int i = 0; i < count; i++)
        if (edges[i] == edge) return i;
    return PL_NO_VALUE;
}

static int index_of_node(const group *g, const pl_node *node) {
    for (int i = 0; i < g->node_count; i++)
        if (g->nodes[i] == node) return i;
    return PL_NO_VALUE;
}

/* Returns false, leaving the program in no useful state, if a node cannot be part of it. */
static bool write_program(const group *g, pl_program *program) {
    pl_program_begin(program);
    for (int k = 0; k < g->input_count; k++)
        pl_program_input(program, g->inputs[k]->type.dtype);
    int results[PL_PROGRAM_STEPS];
    for (int i = g->node_count - 1; i >= 0; i--) {
        const pl_node *node = g->nodes[i];
        const pl_tensor *known[PL_PROGRAM_INPUTS];
        pl_translation t = {program, node, node->outputs[0]->type.dtype, .known = known};
        for (int k = 0; k < node->input_count; k++) {
            const pl_edge *input = pl_input(node, k);
            if (!input) continue;
            int member = index_of_node(g, input->producer);
            known[t.count] = pl_constant(input);
            t.operands[t.count++] = member == PL_NO_VALUE
                                        ? index_among(g->inputs, g->input_count, input)
                                        : results[member];
        }
        results[i] = pl_translate(&t);
        if (results[i] == PL_NO_VALUE) return false;
    }
    for (int i = 0; i < g->output_count; i++)
        program->outputs[i] = results[index_of_node(g, g->outputs[i]->producer)];
    program->output_count = g->output_count;
    return true;
}

/* When `node`, or the node that it lies within, runs in `graph`. Groups are made last first, so one
 * that is fused already runs after any root that is yet to come. */
static int position_in(const fusion *f, const pl_graph *graph, const pl_node *node) {
    while (node->graph != graph)
        node = node->graph->owner;
    return node == graph->results || node->id >= f->known_nodes ? INT_MAX : f->positions[node->id];
}

/* Adds a node that comes before all the others. Returns false, leaving the group in no useful
 * state, if that would break the graph's order or a limit. */
static bool add_node(const fusion *f, group *g, pl_node *node) {
    pl_edge *result = node->outputs[0];
    if (g->node_count == PL_PROGRAM_STEPS) return false;
    g->nodes[g->node_count++] = node;
    bool escapes = false;
    for (const pl_use *use = result->uses; use; use = use->next) {
        if (index_of_node(g, use->node) != PL_NO_VALUE) continue;
        if (position_in(f, node->graph, use->node) < f->positions[g->nodes[0]->id]) return false;
        escapes = true;
    }
    if (escapes && g->output_count == PL_PROGRAM_OUTPUTS) return false;
    if (escapes) g->outputs[g->output_count++] = result;

    int was_input = index_among(g->inputs, g->input_count, result);
    if (was_input != PL_NO_VALUE) g->inputs[was_input] = g->inputs[--g->input_count];
    for (int k = 0; k < node->input_count; k++) {
        pl_edge *input = pl_input(node, k);
        if (!input || index_among(g->inputs, g->input_count, input) != PL_NO_VALUE) continue;
        if (g->input_count == PL_PROGRAM_INPUTS) return false;
        g->inputs[g->input_count++] = input;
    }
    pl_program program;
    return write_program(g, &program);
}

/* The last node ahead of `limit` that makes one of the group's inputs, or NULL. */
static pl_node *next_producer(const fusion *f, const group *g, const pl_node *limit) {
    pl_node *latest = NULL;
    for (int k = 0; k < g->input_count; k++) {
        pl_node *node = g->inputs[k]->producer;
        if (!node || node->graph != limit->graph) continue;
        int position = position_in(f, node->graph, node);
        if (position < f->positions[limit->id] && (!latest || position > f->positions[latest->id]))
            latest = node;
    }
    return latest;
}

static void grow(const fusion *f, group *g) {
    const pl_node *root = g->nodes[0];
    for (pl_node *node = next_producer(f, g, root); node; node = next_producer(f, g, node)) {
        group larger = *g;
        if (is_fusable(node) && pl_same_shape(f->env, node->outputs[0], root->outputs[0]) &&
            add_node(f, &larger, node))
            *g = larger;
    }
}

static void replace_group(pl_env *env, group *g) {
    pl_program program;
    write_program(g, &program);
    pl_builder b = pl_builder_before(env, g->nodes[0]);
    pl_edge *out[PL_PROGRAM_OUTPUTS];
    pl_emit_program(&b, &program, g->inputs, out);
    if (pl_failed(env)) return;
    for (int i = 0; i < g->output_count; i++) {
        /* Its users were typed with the sizes as the old value spelt them. */
        out[i]->type = g->outputs[i]->type;
        pl_edge_replace(g->outputs[i], out[i]);
    }
    for (int i = 0; i < g->node_count; i++)
        pl_node_remove(g->nodes[i]);
}

static plait_status fuse_in_graph(void *user, pl_graph *graph) {
    const fusion *f = user;
    int position = 0;
    for (const pl_node *node = graph->first; node; node = node->next)
        f->positions[node->id] = position++;
    /* A removed node keeps its link to the one before, so the walk survives any removal. */
    for (pl_node *node = graph->last; node && !pl_failed(f->env); node = node->previous) {
        group g = {0};
        if (!node->graph || !is_fusable(node) || !node->outputs[0]->uses || !add_node(f, &g, node))
            continue;
        grow(f, &g);
        if (g.node_count > 1) replace_group(f->env, &g);
    }
    return pl_status(f->env);
}

plait_status pl_fuse_elementwise(pl_env *env, pl_model *model) {
    fusion f = {env, pl_alloc(env, (size_t)model->node_count, sizeof(int)), model->node_count};
    if (f.positions) pl_visit_graphs(model->graph, fuse_in_graph, &f);
    pl_free(f.positions);
    return pl_end_pass(env, model, "fusing elementwise operators");
}
