#include "train/objective.h"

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
#include "passes/autodiff/weights.h"
#include "passes/clean.h"
#include "shape/symbols.h"
#include "train/loss.h"
#include "train/untie.h"

static plait_status analyse(pl_env *env, const pl_model *model, pl_model **out_typed) {
    PL_TRY(pl_analyse(env, model, NULL, out_typed));
    PL_TRY(pl_require_no_fault(env, *out_typed));
    return pl_bridge_quantization(env, *out_typed);
}

/* The value that the loss looks at; NULL on failure. */
static pl_edge *find_output(pl_env *env, const pl_model *typed, const char *name) {
    pl_edge_set of = {0};
    pl_select_of(env, typed, (pl_patterns){&name, name != NULL}, &of);
    if (of.list.count > 1)
        pl_fail(env, PLAIT_INVALID_DATA,
                "the loss could be of '%s' or of '%s'; name the one that it is of",
                of.list.items[0]->name, of.list.items[1]->name);
    pl_edge *output = pl_failed(env) ? NULL : of.list.items[0];
    pl_edge_set_free(&of);
    return output;
}

/* Choosing the weights */

/* A glob matches only weights, but any float initializer can be trained by its exact name. */
static plait_status choose_weights(pl_env *env, const pl_model *typed, pl_patterns patterns,
                                   pl_edge_set *chosen) {
    if (patterns.count == 0) return pl_find_weights(env, typed, chosen);
    pl_edge_set candidates = {0};
    pl_find_weights(env, typed, &candidates);
    for (int i = 0; i < patterns.count; i++) {
        pl_edge *named = pl_find_edge(typed, patterns.items[i]);
        if (named && named->initializer && pl_is_differentiable(&named->type))
            pl_edge_set_add(env, &candidates, named);
    }
    pl_select_among(env, candidates.list, "weight", patterns, chosen);
    pl_edge_set_free(&candidates);
    return pl_status(env);
}

/* Makes inputs of the chosen weights. As in PyTorch, one that the loss does not depend on is left
 * alone, weight decay or not. */
static plait_status free_weights(pl_env *env, const plait_trainer_options *options,
                                 pl_model *working, pl_model *source) {
    pl_model *typed = NULL;
    pl_edge_set chosen = {0}, useful = {0};
    pl_edge *output = analyse(env, working, &typed) ? NULL : find_output(env, typed, options->of);
    if (output) {
        pl_find_useful(env, 0, PL_EDGES(output), &useful);
        choose_weights(env, typed, (pl_patterns){options->wrt, options->wrt_count}, &chosen);
    }
    for (int i = 0; i < chosen.list.count && !pl_failed(env); i++) {
        const pl_edge *weight = chosen.list.items[i];
        if (pl_edge_set_has(&useful, weight))
            pl_free_initializer(env, working, weight->name);
        else if (options->wrt_count > 0)
            pl_model_warn(env, source, "'%s' is not trained, since '%s' does not depend on it",
                          weight->name, output->name);
    }
    pl_edge_set_free(&useful);
    pl_edge_set_free(&chosen);
    pl_model_release(typed);
    return pl_status(env);
}

static plait_status settle_defaults(pl_env *env, const pl_graph *graph, const pl_value *example) {
    for (int i = 0; i < graph->input_count;) {
        pl_edge *input = graph->inputs[i];
        if (input->initializer && !pl_dict_find(example, pl_text_key(input->name)))
            PL_TRY(pl_graph_demote_input(env, input));
        else
            i++;
    }
    return PLAIT_OK;
}

/* Building the models */

/* Steps are too small to register in a narrow float, so such a weight is trained in float32. */
static plait_status prepare_weight(pl_env *env, pl_edge *weight) {
    pl_graph *graph = weight->graph;
    plait_dtype stored = weight->type.dtype;
    weight->initializer = NULL;
    if (stored == PLAIT_FLOAT32 || stored == PLAIT_FLOAT64) return PLAIT_OK;
    weight->type.dtype = PLAIT_FLOAT32;
    weight->declared = pl_declare(env, &graph->model->arena, &weight->type);
    pl_builder b = pl_builder_at_end(env, graph);
    b.before = graph->first;
    pl_edge *narrow = pl_cast(&b, weight, stored);
    PL_TRY(pl_status(env));
    pl_edge_replace(weight, narrow);
    return pl_node_set_input(env, narrow->producer, 0, weight);
}

static pl_edge *add_input(pl_builder *b, const char *name, pl_type type) {
    pl_edge *input = pl_add_parameter(b, &type);
    input->name = name;
    input->declared = pl_declare(b->env, &b->graph->model->arena, &type);
    return input;
}

/* Any batch may differ from the example in the sizes that the output does not fix. */
static pl_edge *add_target(pl_builder *b, const pl_tensor *example) {
    pl_type type;
    pl_type_of_tensor(example, &type);
    type.data = NULL;
    type.dims[0] = pl_symbol_add(&b->algebra, "samples", b->graph->input_count, 0);
    pl_edge *target = add_input(b, "the target", type);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = pl_dim_unknown(&b->algebra);
    target->declared = pl_declare(b->env, &b->graph->model->arena, &type);
    return target;
}

static plait_status add_gradients(pl_builder *b, pl_edge *loss, pl_edge *share, pl_edges weights) {
    pl_edge **grads = pl_alloc(b->env, (size_t)weights.count, sizeof(pl_edge *));
    if (!grads) return pl_status(b->env);
    pl_edge *seed = pl_cast_like(b, share, loss);
    pl_pull_back(b, 0, PL_EDGES(loss), &seed, weights, grads);
    for (int i = 0; i < weights.count && !pl_failed(b->env); i++)
        pl_add_result(b, pl_gradient_or_zeros(b, grads[i], weights.items[i]));
    pl_free(grads);
    return pl_status(b->env);
}

static plait_status build_models(pl_env *env, const plait_trainer_options *options,
                                 const pl_tensor *target, pl_objective *o) {
    pl_model *model = o->training;
    pl_graph *graph = model->graph;
    model->info.has_private_ops = true;
    for (int i = 0; i < o->weight_count; i++)
        PL_TRY(prepare_weight(env, graph->inputs[o->data_count + i]));
    pl_edge *output = find_output(env, model, options->of);
    if (!output) return pl_status(env);
    pl_builder b = pl_builder_at_end(env, graph);
    pl_measures measures = pl_emit_loss(&b, options->loss, output, add_target(&b, target));
    PL_TRY(pl_error_prefix(env, "comparing '%s' with '%s'", output->name, options->target));
    o->classes = measures.classes;
    pl_edge *share = add_input(&b, "the share", pl_type_tensor(PLAIT_FLOAT64, 0, NULL));
    pl_graph_truncate_outputs(graph, 0);
    pl_add_result(&b, measures.loss);
    pl_add_result(&b, measures.accuracy);
    PL_TRY(pl_remove_dead(env, model));
    PL_TRY(pl_model_clone(env, model, &o->measuring));

    PL_TRY(pl_recognise_around(env, model, PL_EDGES(measures.loss), PL_NO_EDGES));
    int first_new_node = model->node_count;
    PL_TRY(add_gradients(&b, measures.loss, share,
                         (pl_edges){graph->inputs + o->data_count, o->weight_count}));
    PL_TRY(pl_read_sizes_early(env, model, first_new_node));
    return pl_remove_dead(env, model);
}

static plait_status make_objective(pl_env *env, const plait_trainer_options *options,
                                   const pl_value *example, pl_model *working, pl_objective *o) {
    PL_TRY(settle_defaults(env, working->graph, example));
    o->data_count = working->graph->input_count;
    PL_TRY(free_weights(env, options, working, o->source));
    o->weight_count = working->graph->input_count - o->data_count;
    if (o->weight_count == 0)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the output depends on no weight that can be trained");
    PL_TRY(analyse(env, working, &o->training));
    const pl_value *target = pl_dict_find(example, pl_text_key(options->target));
    return build_models(env, options, &target->tensor, o);
}

plait_status pl_make_objective(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_value *example,
                               pl_objective *out_objective) {
    *out_objective = (pl_objective){0};
    PL_TRY(pl_model_clone(env, model, &out_objective->source));
    PL_TRY(pl_gather_initializers(env, out_objective->source, true));
    PL_TRY(pl_untie_initializers(env, out_objective->source));
    pl_model *working;
    PL_TRY(pl_model_clone(env, out_objective->source, &working));
    make_objective(env, options, example, working, out_objective);
    pl_model_release(working);
    return pl_status(env);
}

void pl_objective_free(pl_objective *objective) {
    pl_model_release(objective->measuring);
    pl_model_release(objective->training);
    pl_model_release(objective->source);
    *objective = (pl_objective){0};
}
