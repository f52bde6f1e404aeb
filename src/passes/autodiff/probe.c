/* Promotion casts every float that a node reads, and leaves the types stale: whoever uses the model
 * infers them afresh, and cleans away the casts that then do nothing. */
#include "passes/probe.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/formula.h"
#include "ops/core/schema.h"
#include "ops/core/typing.h"
#include "passes/analyse.h"
#include "passes/autodiff/gather.h"
#include "passes/autodiff/select.h"
#include "passes/match.h"

static bool is_promotable(int64_t dtype) {
    return pl_dtype_is_valid(dtype) && pl_dtype_is_float((plait_dtype)dtype) &&
           pl_dtype_bits((plait_dtype)dtype) >= 16;
}

static bool is_float_tensor(const pl_edge *edge) {
    return edge && edge->type.kind == PL_TYPE_TENSOR && is_promotable(edge->type.dtype);
}

/* Unlike pl_cast(), this does not trust the type. */
static pl_edge *force_cast(pl_builder *b, pl_edge *x, plait_dtype dtype) {
    return pl_emit(b, "Cast", PL_EDGES(x), PL_ATTRS(pl_int_attr("to", dtype)));
}

/* Whether the node accepts float64 for all its floats but input `kept`. */
static bool accepts_float64(pl_env *env, const pl_node *node, int kept) {
    if (!node->schema) return !node->op;
    pl_type *types = pl_alloc(env, (size_t)node->input_count, sizeof *types);
    const pl_type **in = pl_alloc(env, (size_t)node->input_count, sizeof(const pl_type *));
    for (int i = 0; types && in && i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        types[i] = input ? input->type : pl_type_unknown();
        if (types[i].kind != PL_TYPE_TENSOR) types[i] = pl_type_unknown();
        if (i != kept && is_float_tensor(input)) types[i].dtype = PLAIT_FLOAT64;
        in[i] = input ? &types[i] : NULL;
    }
    bool accepted = types && in && !pl_schema_check_types(env, node->schema, in, node->input_count);
    pl_error_recover(env);
    pl_free(types);
    pl_free(in);
    return accepted;
}

static plait_status promote_inputs(pl_env *env, pl_node *node) {
    int kept = -1; /* The one input that must stay as it is, such as Resize's scales. */
    while (kept < node->input_count && !accepts_float64(env, node, kept))
        kept++;
    pl_builder b = pl_builder_before(env, node);
    b.origin = node->op ? b.origin : NULL;
    for (int i = 0; i < node->input_count; i++) {
        pl_edge *input = pl_input(node, i);
        if (!is_float_tensor(input)) continue;
        bool stays = i == kept || kept == node->input_count;
        input = force_cast(&b, input, stays ? input->type.dtype : PLAIT_FLOAT64);
        PL_TRY(pl_status(env));
        PL_TRY(pl_node_set_input(env, node, i, input));
    }
    return pl_status(env);
}

static plait_status promote_attributes(pl_env *env, pl_node *node) {
    bool is_sequence = pl_node_is(node, "SequenceEmpty");
    const char *name = is_sequence ? "dtype" : "to";
    pl_node_remove_attr(node, "softmax_precision");
    if ((is_sequence || pl_node_is(node, "Cast")) &&
        is_promotable(pl_attr_int(node, name, PLAIT_FLOAT32)))
        return pl_node_set_attr(env, node, pl_int_attr(name, PLAIT_FLOAT64));
    return PLAIT_OK;
}

static plait_status promote_graph(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next) {
        PL_TRY(promote_inputs(env, node));
        PL_TRY(promote_attributes(env, node));
    }
    return promote_inputs(env, graph->results);
}

/* Has every node that reads `edge` read it with a new input added, and returns that sum. */
static pl_edge *add_nudge(pl_env *env, pl_edge *edge, int number) {
    pl_graph *graph = edge->graph;
    pl_builder b = pl_builder_at_end(env, graph);
    b.before = edge->producer ? edge->producer->next : graph->first;
    pl_type vector = pl_type_tensor(PLAIT_FLOAT64, 1, (pl_dim[]){pl_dim_unknown(&b.algebra)});
    pl_edge *nudge = pl_add_parameter(&b, &vector), *same = pl_emit1(&b, "Identity", edge);
    nudge->name = pl_arena_printf(env, &graph->model->arena, "plait.nudge.%d", number);
    nudge->declared = pl_declare(env, &graph->model->arena, &vector);
    pl_edge *count = pl_unsqueeze(&b, pl_emit1(&b, "Size", same), PL_INTS(0));
    pl_edge *shaped = pl_reshape_like(&b, pl_emit2(&b, "Expand", nudge, count), same);
    pl_edge *sum = pl_add(&b, same, pl_cast_like(&b, shaped, same));
    if (pl_failed(env)) return NULL;
    pl_edge_replace(edge, sum);
    pl_node_set_input(env, same->producer, 0, edge);
    return sum;
}

static plait_status add_output(pl_env *env, pl_graph *graph, pl_edge *edge) {
    if (!is_float_tensor(edge))
        return pl_fail(env, PLAIT_UNSUPPORTED,
                       "'%s' is %s, and only tensors of 16 bits or more can be verified",
                       edge->name, pl_type_label(&edge->type).text);
    const char *name =
        pl_arena_printf(env, &graph->model->arena, "plait.probe.%d", pl_graph_output_count(graph));
    return name ? pl_graph_add_output(env, graph, edge, name) : pl_status(env);
}

static plait_status build_probe(pl_env *env, pl_edges of, pl_edges wrt, pl_probe *probe) {
    pl_model *model = probe->model;
    probe->of_count = of.count;
    probe->wrt_count = wrt.count;
    probe->wrt_names = pl_arena_alloc(env, &model->arena, (size_t)wrt.count, sizeof(const char *));
    pl_graph_truncate_outputs(model->graph, 0);
    for (int i = 0; i < of.count + wrt.count && !pl_failed(env); i++)
        add_output(env, model->graph, i < of.count ? of.items[i] : wrt.items[i - of.count]);
    for (int i = 0; i < wrt.count && !pl_failed(env); i++) {
        probe->wrt_names[i] = wrt.items[i]->name;
        add_nudge(env, wrt.items[i], i);
    }
    PL_TRY(pl_status(env));
    pl_graph_remove_dead(model->graph);
    PL_TRY(pl_visit_graphs(model->graph, promote_graph, env));
    for (int i = 0; i < of.count + wrt.count; i++)
        pl_graph_output(model->graph, i)->name = model->graph->ports[i].name;
    return PLAIT_OK;
}

static plait_status look_for_narrow_floats(pl_env *env, pl_probe *probe) {
    pl_model *typed;
    PL_TRY(pl_analyse(env, probe->model, NULL, &typed));
    const pl_graph *graph = typed->graph;
    pl_edge_set of = {0}, active = {0};
    for (int i = 0; i < probe->of_count; i++)
        pl_edge_set_add(env, &of, pl_graph_output(graph, i));
    pl_edges nudges = {graph->inputs + graph->input_count - probe->wrt_count, probe->wrt_count};
    pl_find_active(env, 0, of.list, nudges, &active);
    for (int i = 0; i < active.list.count; i++) {
        const pl_edge *edge = active.list.items[i];
        probe->is_coarse |= is_float_tensor(edge) && edge->type.dtype != PLAIT_FLOAT64;
    }
    pl_edge_set_free(&active);
    pl_edge_set_free(&of);
    pl_model_release(typed);
    return pl_status(env);
}

/* A private operator could not be analysed again, and a kernel of float32 that is differentiated by
 * its formula is better checked by that formula in float64. */
static void prefer_formula(pl_env *env, pl_node *node) {
    const pl_op *op = node->op;
    if (op->expand && (!node->schema || (!op->vjp && op->computes_in == PL_F32)) &&
        pl_expand_node(env, node) == PLAIT_UNSUPPORTED)
        pl_error_recover(env);
}

plait_status pl_make_probe(pl_env *env, const pl_model *model, const pl_gradient_request *request,
                           pl_probe *out_probe) {
    *out_probe = (pl_probe){0};
    pl_model *source;
    PL_TRY(pl_model_clone(env, model, &source));
    if (pl_gather_initializers(env, source, request->wrt_weights) == PLAIT_OK)
        pl_analyse(env, source, NULL, &out_probe->model);
    pl_model_release(source);
    PL_TRY(pl_status(env));
    PL_TRY(pl_require_no_fault(env, out_probe->model));
    PL_TRY(pl_fuse_each(env, out_probe->model, prefer_formula));
    pl_selection selection = {0};
    if (pl_select(env, out_probe->model, request, &selection) == PLAIT_OK)
        build_probe(env, selection.of.list, selection.wrt.list, out_probe);
    pl_selection_free(&selection);
    PL_TRY(pl_status(env));
    return look_for_narrow_floats(env, out_probe);
}
