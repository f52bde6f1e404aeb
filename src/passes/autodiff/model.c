/* Gradient models: their interface, and keeping them fit to be differentiated again. */
#include "passes/autodiff.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/vjp.h"
#include "passes/analyse.h"
#include "passes/autodiff/composites.h"
#include "passes/autodiff/derive.h"
#include "passes/autodiff/gather.h"
#include "passes/autodiff/quantized.h"
#include "passes/autodiff/select.h"
#include "passes/autodiff/sizes.h"
#include "passes/autodiff/stop.h"
#include "passes/autodiff/weights.h"
#include "passes/clean.h"
#include "passes/export.h"
#include "passes/verify.h"
#include "shape/symbols.h"

#include <string.h>

/* Folding may not swell the file: a tensor of zeros is cheaper to make than to store. */
enum { MOST_FOLDED_GROWTH = 256 };

typedef struct job {
    pl_env *env;
    const pl_gradient_request *request;
    pl_model *model;
    pl_selection selection;
    /* The range of inputs that were initializers, and become so again. */
    int first_freed, freed_count;
} job;

const char *pl_gradient_suffix(const pl_gradient_request *request) {
    if (request->suffix) return request->suffix;
    return request->forward ? "_tangent" : "_grad";
}

/* Analysis */

static plait_status analyse(job *j, const pl_model *model, const pl_gradient_request *request) {
    PL_TRY(pl_analyse(j->env, model, NULL, &j->model));
    PL_TRY(pl_require_no_fault(j->env, j->model));
    PL_TRY(pl_bridge_quantization(j->env, j->model));
    return pl_select(j->env, j->model, request, &j->selection);
}

static plait_status free_initializers(pl_env *env, pl_model *model, pl_edges edges) {
    for (int i = 0; i < edges.count; i++)
        if (edges.items[i]->initializer)
            PL_TRY(pl_free_initializer(env, model, edges.items[i]->name));
    return PLAIT_OK;
}

/* The gradient must stay a function of the weights, wanted or not, so inference starts again with
 * those as inputs. It takes a first analysis to tell which they are. */
static plait_status analyse_with_weights_free(job *j, pl_model *source) {
    PL_TRY(pl_gather_initializers(j->env, source, j->request->wrt_weights));
    PL_TRY(analyse(j, source, j->request));
    j->first_freed = source->graph->input_count;
    PL_TRY(free_initializers(j->env, source, j->selection.weights.list));
    PL_TRY(free_initializers(j->env, source, j->selection.wrt.list));
    j->freed_count = source->graph->input_count - j->first_freed;
    if (j->freed_count == 0) return PLAIT_OK;
    pl_selection_free(&j->selection);
    pl_model_release(j->model);
    return analyse(j, source, j->request);
}

/* The new inputs and outputs */

/* The name of the derivative that goes with `edge`; NULL on failure. */
static const char *new_name(job *j, const pl_edge *edge) {
    const char *name = pl_arena_printf(j->env, &j->model->arena, "%s%s", edge->name,
                                       pl_gradient_suffix(j->request));
    if (!name || !pl_find_edge(j->model, name)) return name;
    pl_fail(j->env, PLAIT_INVALID_DATA, "the name '%s' is taken; choose another suffix", name);
    return NULL;
}

/* The type of the derivative that goes with `edge`. A file must state a rank, so where inference
 * finds none, the rank that the model declares for that output is used. */
static const pl_declared *declare_like(job *j, const pl_edge *edge) {
    const pl_graph *graph = j->model->graph;
    bool is_for_file = j->request->is_for_file;
    bool is_unranked = edge->type.kind == PL_TYPE_TENSOR && edge->type.rank < 0;
    for (int i = 0; is_for_file && is_unranked && i < pl_graph_output_count(graph); i++)
        if (pl_graph_output(graph, i) == edge && graph->ports[i].declared &&
            graph->ports[i].declared->dtype == edge->type.dtype)
            return graph->ports[i].declared;
    return pl_declare(j->env, &j->model->arena, &edge->type);
}

/* Whether a size that is declared by its formula will be the same size when that is read back. */
static bool is_declarable(const pl_model *model, pl_dim size) {
    if (pl_dim_is_concrete(size)) return true;
    if (pl_dim_symbol(size) < 0) return false;
    const pl_symbol *symbol = pl_symbol_at(model->symbols, pl_dim_symbol(size));
    const char *name = model->graph->inputs[symbol->input]->declared->dims[symbol->axis].name;
    return name && strcmp(name, symbol->name) == 0;
}

/* An input can declare a number or a symbol for a size, but no formula. A seed that needs one is
 * reshaped, so that whoever loads the gradient model can infer its shapes. */
static pl_edge *add_seed_input(job *j, pl_builder *b, const char *name, pl_edge *edge) {
    pl_edge *seed = pl_graph_add_input(j->env, b->graph, name);
    if (!seed) return NULL;
    seed->declared = declare_like(j, edge);
    seed->type = pl_type_without_elements(&edge->type);
    bool declarable = seed->type.kind != PL_TYPE_TENSOR || seed->type.rank >= 0;
    for (int axis = 0; pl_type_is_ranked(&seed->type) && axis < seed->type.rank; axis++) {
        pl_dim *size = &seed->type.dims[axis];
        if (is_declarable(j->model, *size)) continue;
        *size = pl_dim_unknown(&b->algebra);
        declarable = false;
    }
    return declarable ? seed : pl_reshape_like(b, seed, edge);
}

static pl_edge *add_unit_seed(job *j, pl_builder *b, const char *name, pl_edge *edge) {
    if (edge->type.kind != PL_TYPE_TENSOR)
        return pl_emit_fail(b, PLAIT_UNSUPPORTED, "'%s' is %s, which has no Jacobian", edge->name,
                            pl_type_label(&edge->type).text);
    pl_type scalar = pl_type_tensor(PLAIT_INT64, 0, NULL);
    pl_edge *element = pl_add_parameter(b, &scalar), *shape = pl_shape_of(b, edge);
    element->name = name;
    element->declared = pl_declare(j->env, &j->model->arena, &scalar);
    pl_edge *is_chosen = pl_emit2(b, "Equal", pl_iota(b, pl_emit1(b, "Size", edge)), element);
    const char *shape_name = pl_arena_printf(j->env, &j->model->arena, "%s_shape", name);
    if (!pl_failed(j->env)) pl_graph_add_output(j->env, b->graph, shape, shape_name);
    return pl_reshape(b, pl_cast_like(b, is_chosen, edge), shape);
}

static pl_edge *make_seed(job *j, pl_builder *b, pl_edge *edge, bool is_alone) {
    const pl_value *feeds = j->request->feeds;
    if (is_alone && !j->request->forward && !j->request->always_seeded &&
        pl_type_is_ranked(&edge->type) && !edge->type.rank)
        return pl_scalar_like(b, edge, 1);
    const char *name = new_name(j, edge);
    if (!name) return NULL;
    if (j->request->unit_seeds) return add_unit_seed(j, b, name, edge);
    if (feeds && !pl_dict_find(feeds, pl_text_key(name))) return pl_filled_like(b, edge, 1);
    return add_seed_input(j, b, name, edge);
}

static plait_status add_result(job *j, pl_builder *b, pl_edge *edge, pl_edge *derivative) {
    const char *name = new_name(j, edge);
    if (!name) return pl_status(j->env);
    if (!derivative && pl_type_count(&edge->type) != 0)
        pl_model_warn(j->env, j->model,
                      "'%s' is zero, since no differentiable path leads %s '%s' %s", name,
                      j->request->forward ? "to" : "from", edge->name,
                      j->request->forward ? "from the chosen inputs" : "to the chosen outputs");
    derivative = pl_gradient_or_zeros(b, derivative, edge);
    PL_TRY(pl_status(j->env));
    PL_TRY(pl_graph_add_output(j->env, b->graph, derivative, name));
    b->graph->ports[pl_graph_output_count(b->graph) - 1].declared = declare_like(j, edge);
    return pl_status(j->env);
}

static plait_status require_one(pl_env *env, pl_edges chosen, const char *role) {
    if (chosen.count == 1) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "the derivative could be %s '%s' or '%s'; name one",
                   role, chosen.items[0]->name, chosen.items[1]->name);
}

static plait_status add_derivatives(job *j) {
    pl_edges of = j->selection.of.list, wrt = j->selection.wrt.list;
    if (j->request->unit_seeds) {
        PL_TRY(require_one(j->env, of, "of"));
        PL_TRY(require_one(j->env, wrt, "with respect to"));
    }
    bool forward = j->request->forward;
    pl_edges seeded = forward ? wrt : of, derived = forward ? of : wrt;
    pl_edge **seeds = pl_alloc(j->env, (size_t)of.count + (size_t)wrt.count, sizeof(pl_edge *));
    if (!seeds) return pl_status(j->env);
    pl_edge **derivatives = seeds + seeded.count;
    pl_builder b = pl_builder_at_end(j->env, j->model->graph);
    for (int i = 0; i < seeded.count; i++)
        seeds[i] = make_seed(j, &b, seeded.items[i], seeded.count == 1);
    if (!pl_failed(j->env) && forward) pl_push_forward(&b, wrt, seeds, of, derivatives);
    if (!pl_failed(j->env) && !forward) pl_pull_back(&b, 0, of, seeds, wrt, derivatives);
    for (int i = 0; i < derived.count && !pl_failed(j->env); i++)
        add_result(j, &b, derived.items[i], derivatives[i]);
    pl_free(seeds);
    return pl_status(j->env);
}

/* Finishing */

/* Makes each output a value of that name, as it would be if the model were saved and loaded. */
static plait_status name_outputs(pl_env *env, pl_graph *graph) {
    pl_builder b = pl_builder_at_end(env, graph);
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        pl_edge *edge = pl_graph_output(graph, i);
        if (strcmp(edge->name, graph->ports[i].name) == 0) continue;
        if (*edge->name || !edge->producer) edge = pl_emit1(&b, "Identity", edge);
        edge->name = graph->ports[i].name;
        PL_TRY(pl_status(env));
        PL_TRY(pl_node_set_input(env, graph->results, i, edge));
    }
    return PLAIT_OK;
}

/* Only initializers are ever taken for weights, so the tables that rules and folding have made are
 * written as Constant nodes. */
static plait_status hide_new_tables(pl_env *env, pl_model *model) {
    pl_graph *graph = model->graph;
    pl_map own = {0};
    pl_name_initializers(env, model->source, &own);
    for (int i = 0; i < graph->initializer_count && !pl_failed(env); i++) {
        pl_edge *edge = graph->initializers[i], *constant;
        const pl_tensor *table = edge->initializer;
        if (table->rank == 0 || !pl_dtype_is_float(table->dtype) || pl_map_get(&own, edge->name))
            continue;
        pl_node *node =
            pl_node_create(env, graph, graph->first, "", "Constant", pl_model_opset(model, ""));
        if (node && pl_node_set_attr(env, node, pl_tensor_attr("value", table)) == PLAIT_OK &&
            (constant = pl_node_add_output(env, node, "")))
            pl_edge_replace(edge, constant);
    }
    pl_map_free(&own);
    return pl_status(env);
}

/* Expands the private operators, and tidies the result up for a file. */
static plait_status write_as_standard(pl_env *env, pl_model *model, int first_new_node) {
    /* This runs here as well as at the end, so that what it emits is cleaned up. */
    PL_TRY(pl_prepare_for_export(env, model));
    PL_TRY(pl_read_sizes_early(env, model, first_new_node));
    PL_TRY(pl_clean(env, model, MOST_FOLDED_GROWTH));
    PL_TRY(pl_prepare_for_export(env, model));
    PL_TRY(name_outputs(env, model->graph));
    PL_TRY(hide_new_tables(env, model));
    pl_graph_prune_initializers(model->graph);
    return PLAIT_OK;
}

static plait_status differentiate(job *j, pl_model *source) {
    pl_env *env = j->env;
    bool is_for_file = j->request->is_for_file;
    PL_TRY(analyse_with_weights_free(j, source));
    PL_TRY(pl_stop_gradients(env, j->model, j->request->stopped));
    PL_TRY(pl_recognise_around(env, j->model, j->selection.of.list, j->selection.wrt.list));
    int first_new_node = j->model->node_count;
    PL_TRY(add_derivatives(j));
    PL_TRY(pl_remove_dead(env, j->model));
    j->model->info.has_private_ops = j->model->info.is_for_training = !is_for_file;
    PL_TRY(is_for_file ? write_as_standard(env, j->model, first_new_node)
                       : pl_read_sizes_early(env, j->model, first_new_node));
    for (int i = 0; i < j->freed_count; i++)
        PL_TRY(pl_graph_demote_input(env, j->model->graph->inputs[j->first_freed]));
    return is_for_file ? pl_verify_writable(env, j->model) : PLAIT_OK;
}

plait_status pl_differentiate(pl_env *env, const pl_model *model,
                              const pl_gradient_request *request, pl_model **out_model) {
    job j = {env, request};
    pl_model *source;
    if (pl_model_clone(env, model, &source) == PLAIT_OK) differentiate(&j, source);
    pl_selection_free(&j.selection);
    pl_model_release(source);
    if (pl_failed(env)) pl_model_release(j.model);
    *out_model = pl_failed(env) ? NULL : j.model;
    return pl_status(env);
}
