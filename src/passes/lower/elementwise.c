/* A group grows backward from its last node, the root, and is computed in the root's place. It
 * takes in a producer of the root's shape if nothing outside the group needs that value any sooner,
 * so the graph stays in order and nothing is computed twice. */
#include "passes/lower.h"

#include "base/memory.h"
#include "ops/fused/activation.h"
#include "ops/fused/elementwise.h"
#include "ops/math/elementwise.h"
#include "passes/match.h"
#include "passes/verify.h"

#include <limits.h>
#include <string.h>

/* Nodes as steps */

static bool is_step_type(plait_dtype dtype) {
    return dtype == PLAIT_FLOAT32 || dtype == PLAIT_BOOL;
}

/* For an activation that an earlier fusion has made of several nodes. */
static bool function_of_activation(const pl_node *node, pl_scalar_function *out) {
    pl_activation activation = pl_activation_from_attrs(node);
    *out = (pl_scalar_function){PL_FN_SWISH, activation.alpha, activation.beta};
    switch (activation.kind) {
    case PL_ACTIVATION_SILU: out->alpha = 1; return true;
    case PL_ACTIVATION_QUICK_GELU: return true;
    case PL_ACTIVATION_GELU: out->kind = PL_FN_GELU; return true;
    case PL_ACTIVATION_GELU_TANH: out->kind = PL_FN_GELU_TANH; return true;
    case PL_ACTIVATION_HARD_SIGMOID: out->kind = PL_FN_HARD_SIGMOID; return true;
    case PL_ACTIVATION_HARD_SWISH:
        out->kind = PL_FN_HARD_SWISH;
        return activation.alpha == 1.f / 6 && activation.beta == 0.5f;
    default: return false;
    }
}

static bool find_function(const pl_node *node, pl_scalar_function *out) {
    if (node->op == pl_op_find(PL_FUSED_DOMAIN, "Activation"))
        return function_of_activation(node, out);
    bool is_pair = node->input_count == 2 && (pl_node_is(node, "Pow") || pl_node_is(node, "Sum") ||
                                              pl_node_is(node, "Min") || pl_node_is(node, "Max"));
    if (node->op->run != pl_run_elementwise && !is_pair && !pl_node_is(node, "Cast")) return false;
    *out = pl_function_of(node);
    return true;
}

/* Describes `node`, which may be NULL, as a step without operands, if it can be one. */
static bool as_step(const pl_node *node, pl_program_step *out) {
    if (!node || node->fault || !(node->op->flags & PL_OP_ELEMENTWISE) || !pl_output(node, 0) ||
        !pl_type_is_ranked(&node->outputs[0]->type) || !find_function(node, &out->function))
        return false;
    pl_function_kind kind = out->function.kind;
    out->result = node->outputs[0]->type.dtype;
    for (int k = 0; k < node->input_count; k++) {
        const pl_edge *input = pl_input(node, k);
        if (!input) continue;
        out->works_in = input->type.dtype;
        bool fits = kind == PL_FN_COPY ? pl_dtype_in(out->works_in, PL_NUMBERS)
                                       : is_step_type(out->works_in);
        /* Clip's bounds do not broadcast: they are single numbers, of any rank. */
        if (k > 0 && pl_node_is(node, "Clip")) fits = fits && input->type.rank == 0;
        if (!fits || !pl_type_is_ranked(&input->type)) return false;
    }
    return is_step_type(out->result) &&
           (kind == PL_FN_COPY || pl_function_works_in(kind, out->works_in) == out->works_in);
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
    pl_edge *inputs[PL_BLOCK_INPUTS];
    pl_edge *outputs[PL_PROGRAM_OUTPUTS];
} group;

static int index_among(pl_edge *const *edges, int count, const pl_edge *edge) {
    for (int i = 0; i < count; i++)
        if (edges[i] == edge) return i;
    return PL_NO_OPERAND;
}

static int index_of_node(const group *g, const pl_node *node) {
    for (int i = 0; i < g->node_count; i++)
        if (g->nodes[i] == node) return i;
    return PL_NO_OPERAND;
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
        if (index_of_node(g, use->node) != PL_NO_OPERAND) continue;
        if (position_in(f, node->graph, use->node) < f->positions[g->nodes[0]->id]) return false;
        escapes = true;
    }
    if (escapes && g->output_count == PL_PROGRAM_OUTPUTS) return false;
    if (escapes) g->outputs[g->output_count++] = result;

    int was_input = index_among(g->inputs, g->input_count, result);
    if (was_input != PL_NO_OPERAND) g->inputs[was_input] = g->inputs[--g->input_count];
    for (int k = 0; k < node->input_count; k++) {
        pl_edge *input = pl_input(node, k);
        if (!input || index_among(g->inputs, g->input_count, input) != PL_NO_OPERAND) continue;
        if (g->input_count == PL_BLOCK_INPUTS) return false;
        g->inputs[g->input_count++] = input;
    }
    return true;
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
        if (as_step(node, &(pl_program_step){0}) &&
            pl_same_shape(f->env, node->outputs[0], root->outputs[0]) && add_node(f, &larger, node))
            *g = larger;
    }
}

static int operand_number(const group *g, const pl_edge *edge) {
    int member = index_of_node(g, edge->producer);
    if (member == PL_NO_OPERAND) return index_among(g->inputs, g->input_count, edge);
    return PL_BLOCK_INPUTS + g->node_count - 1 - member;
}

static void write_program(const group *g, pl_program *program) {
    memset(program, 0, sizeof *program);
    for (int i = g->node_count - 1; i >= 0; i--) {
        const pl_node *node = g->nodes[i];
        pl_program_step *step = &program->steps[program->step_count++];
        as_step(node, step);
        step->output = index_among(g->outputs, g->output_count, node->outputs[0]);
        int count = 0;
        for (int k = 0; k < node->input_count; k++)
            if (pl_input(node, k)) step->operands[count++] = operand_number(g, pl_input(node, k));
        while (count < PL_COUNT(step->operands))
            step->operands[count++] = PL_NO_OPERAND;
    }
}

static void replace_group(pl_env *env, group *g) {
    pl_program program;
    write_program(g, &program);
    pl_builder b = pl_builder_before(env, g->nodes[0]);
    pl_edge *out[PL_PROGRAM_OUTPUTS];
    pl_emit_program(&b, &program, (pl_edges){g->inputs, g->input_count}, g->output_count, out);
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
        if (!node->graph || !as_step(node, &(pl_program_step){0}) || !node->outputs[0]->uses ||
            !add_node(f, &g, node))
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
