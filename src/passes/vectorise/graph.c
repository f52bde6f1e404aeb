/* The vectoriser's walk over the main graph. A node that has no form for whole stacks runs for each
 * item in turn, inside a Scan. */
#include "passes/vectorise.h"

#include "base/memory.h"
#include "passes/analyse.h"
#include "passes/clean.h"
#include "passes/vectorise/stacks.h"
#include "shape/symbols.h"

#include <string.h>

static const char height_name[] = "(items)";

/* Inputs */

static const pl_declared *declare_stack(pl_env *env, pl_arena *arena, const pl_declared *item) {
    pl_declared *stack = pl_arena_alloc(env, arena, 1, sizeof *stack);
    pl_declared_dim *dims = pl_arena_alloc(env, arena, (size_t)item->rank + 1, sizeof *dims);
    if (!stack || !dims) return NULL;
    dims[0] = (pl_declared_dim){-1, height_name};
    for (int axis = 0; axis < item->rank; axis++)
        dims[axis + 1] = item->dims[axis];
    *stack = (pl_declared){PL_TYPE_TENSOR, item->dtype, item->rank + 1, .dims = dims};
    return stack;
}

static bool can_stack(const pl_edge *item) {
    return pl_type_is_ranked(&item->type) && item->type.rank < PLAIT_MAX_RANK;
}

static plait_status refuse(pl_env *env, const pl_edge *item) {
    return pl_fail(env, PLAIT_UNSUPPORTED, "'%s' is %s, of which no stack can be made", item->name,
                   pl_type_label(&item->type).text);
}

/* Makes `input` the stack, and has its users read the first item. */
static plait_status stack_input(pl_stacks *s, pl_edge *input, pl_dim height) {
    pl_env *env = s->b.env;
    if (!can_stack(input)) return refuse(env, input);
    pl_type *type = &input->type;
    memmove(type->dims + 1, type->dims, (size_t)type->rank++ * sizeof *type->dims);
    type->dims[0] = height;
    input->declared = declare_stack(env, &input->graph->model->arena, input->declared);
    pl_builder front = pl_builder_at_end(env, input->graph);
    front.before = input->graph->first;
    pl_edge *item = pl_emit2(&front, "Gather", input, pl_emit_int(&front, 0));
    PL_TRY(pl_status(env));
    item->name = "first item";
    pl_edge_replace(input, item);
    PL_TRY(pl_node_set_input(env, item->producer, 0, input));
    return pl_cloner_bind(&s->of, item, input);
}

static plait_status stack_inputs(pl_stacks *s, const bool *is_stacked) {
    pl_graph *graph = s->b.graph;
    int first = 0;
    while (first < graph->input_count && !is_stacked[first])
        first++;
    if (first == graph->input_count)
        return pl_fail(s->b.env, PLAIT_UNSUPPORTED, "no input is stacked");
    pl_dim height = pl_symbol_add(&s->b.algebra, height_name, first, 0);
    for (int i = first; i < graph->input_count; i++)
        if (is_stacked[i]) PL_TRY(stack_input(s, graph->inputs[i], height));
    return PLAIT_OK;
}

/* Nodes */

/* Lists the items with a stack that a node or its subgraphs read. The caller frees the list. */
static plait_status find_stacked_reads(pl_stacks *s, const pl_node *node, pl_edges *out_items) {
    pl_edges captures;
    *out_items = (pl_edges){0};
    PL_TRY(pl_node_captures(s->b.env, node, &captures));
    int count = node->input_count + captures.count;
    out_items->items = pl_alloc(s->b.env, (size_t)count, sizeof(pl_edge *));
    for (int i = 0; out_items->items && i < count; i++) {
        pl_edge *read =
            i < node->input_count ? pl_input(node, i) : captures.items[i - node->input_count];
        if (pl_stack_of(s, read)) out_items->items[out_items->count++] = read;
    }
    pl_free(captures.items);
    return pl_status(s->b.env);
}

static bool has_size(const pl_edge *edge, pl_dim size) {
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        if (pl_dim_same(edge->type.dims[axis], size)) return true;
    return false;
}

/* Whether all items of an output are sure to have one shape. */
static bool has_one_shape(const pl_edge *output) {
    const pl_node *node = output->producer;
    for (int axis = 0; axis < output->type.rank; axis++) {
        bool is_known = pl_dim_is_static(output->type.dims[axis]);
        for (int i = 0; !is_known && i < node->input_count; i++)
            is_known = has_size(pl_input(node, i), output->type.dims[axis]);
        if (!is_known) return false;
    }
    return true;
}

/* Emits a Scan whose body is a copy of `node`. It overwrites `reads`. */
static plait_status scan(pl_stacks *s, const pl_node *node, pl_edges reads, pl_edge **out) {
    pl_builder body = pl_begin_subgraph(&s->b, "each_item");
    pl_cloner cloner = {.env = s->b.env};
    for (int i = 0; i < reads.count; i++) {
        pl_cloner_bind(&cloner, reads.items[i], pl_add_parameter(&body, &reads.items[i]->type));
        reads.items[i] = pl_stack_of(s, reads.items[i]);
    }
    const pl_node *copy =
        pl_failed(s->b.env) ? NULL : pl_clone_node(&cloner, node, body.graph, NULL);
    pl_cloner_free(&cloner);
    if (!copy) return pl_status(s->b.env);
    int count = 0;
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i]) continue;
        if (!has_one_shape(node->outputs[i])) return refuse(s->b.env, node->outputs[i]);
        pl_add_result(&body, copy->outputs[i]);
        count++;
    }
    pl_emit_node(
        &s->b, "Scan", reads,
        PL_ATTRS(pl_graph_attr("body", &body.graph), pl_int_attr("num_scan_inputs", reads.count)),
        count, out);
    return pl_status(s->b.env);
}

static bool is_plain(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !can_stack(pl_input(node, i))) return false;
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i]) return false;
    return !pl_node_subgraph(node, 0);
}

static plait_status stack_outputs(pl_stacks *s, const pl_node *node, pl_edges reads) {
    pl_env *env = s->b.env;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !can_stack(node->outputs[i])) return refuse(env, node->outputs[i]);
    pl_edge **out = pl_alloc(env, (size_t)node->output_count, sizeof(pl_edge *));
    s->b.origin = pl_as_loaded(node);
    if (out && !(is_plain(node) && pl_stack_at_once(s, node, out))) scan(s, node, reads, out);
    for (int i = 0, present = 0; i < node->output_count && !pl_failed(env); i++)
        if (node->outputs[i]) pl_cloner_bind(&s->of, node->outputs[i], out[present++]);
    pl_free(out);
    return pl_status(env);
}

static plait_status stack_node(pl_stacks *s, const pl_node *node) {
    if (node->op->flags & PL_OP_READS_SHAPE) return PLAIT_OK;
    pl_edges reads;
    if (!find_stacked_reads(s, node, &reads) && reads.count > 0) stack_outputs(s, node, reads);
    pl_free(reads.items);
    return pl_status(s->b.env);
}

/* The whole */

static plait_status stack_graph(pl_stacks *s, const bool *is_stacked) {
    pl_env *env = s->b.env;
    pl_graph *graph = s->b.graph;
    const pl_node *node = graph->first;
    PL_TRY(stack_inputs(s, is_stacked));
    int first_new = graph->model->node_count;
    const pl_symbols *symbols = graph->model->symbols;
    pl_edge *stack = graph->inputs[pl_symbol_at(symbols, pl_symbol_count(symbols) - 1)->input];
    s->height = pl_size_of(&s->b, stack, 0);
    for (; node && node->id < first_new && !pl_failed(env); node = node->next)
        stack_node(s, node);
    for (int i = 0; i < pl_graph_output_count(graph) && !pl_failed(env); i++) {
        pl_edge *item = pl_graph_output(graph, i);
        if (!can_stack(item)) return refuse(env, item);
        stack = pl_stack_or_repeat(s, item);
        if (!pl_failed(env)) pl_node_set_input(env, graph->results, i, stack);
        graph->ports[i].declared = NULL;
    }
    return pl_status(env);
}

plait_status pl_vectorise(pl_env *env, const pl_model *model, const bool *is_stacked,
                          pl_model **out_model) {
    PL_TRY(pl_analyse(env, model, NULL, out_model));
    pl_stacks s = {pl_builder_at_end(env, (*out_model)->graph), {.env = env}};
    (*out_model)->info.has_private_ops = true;
    if (!pl_require_no_fault(env, *out_model) && !stack_graph(&s, is_stacked))
        pl_remove_dead(env, *out_model);
    pl_cloner_free(&s.of);
    if (pl_failed(env)) {
        pl_model_release(*out_model);
        *out_model = NULL;
    }
    return pl_status(env);
}
