#include "train/objective.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/typing.h"
#include "ops/core/vjp.h"
#include "passes/autodiff/composites.h"
#include "passes/autodiff/derive.h"
#include "passes/autodiff/sizes.h"
#include "passes/autodiff/stop.h"
#include "passes/clean.h"
#include "shape/symbols.h"
#include "train/empty_cache.h"
#include "train/join.h"
#include "train/loss.h"
#include "train/mode.h"
#include "train/stored.h"

typedef struct job {
    pl_env *env;
    const plait_trainer_options *options;
    const pl_value *example;
    pl_warnings *warnings;
    pl_objective *o;
    pl_model *working; /* A loaded copy of the source, which the typed models are made from. */
} job;

/* Inputs */

/* An input with a default is a constant, unless the data has it. */
static plait_status feed_inputs(job *j) {
    const pl_graph *graph = j->working->graph;
    for (int i = 0; i < graph->input_count;) {
        pl_edge *input = graph->inputs[i];
        if (input->initializer && !pl_dict_find(j->example, pl_text_key(input->name)))
            PL_TRY(pl_graph_demote_input(j->env, input));
        else
            PL_TRY(pl_add_feed(j->env, &j->o->arena, &j->o->feeds,
                               (pl_feed){input->name, PL_FEED_INPUT, i++}));
    }
    return PLAIT_OK;
}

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

static void add_controls(pl_builder *b, int term_count) {
    pl_dim terms = pl_dim_of(term_count);
    add_input(b, "the totals", pl_type_tensor(PLAIT_FLOAT64, 1, &terms));
    add_input(b, "the count of samples", pl_type_tensor(PLAIT_FLOAT64, 0, NULL));
    add_input(b, "the key", pl_type_tensor(PLAIT_INT64, 0, NULL));
}

/* An input for the array under `key`, which in another batch may have any other sizes; or NULL. */
static pl_edge *add_array(job *j, pl_builder *b, const char *key, pl_feed_role role) {
    const pl_value *array = key ? pl_find_array(j->env, j->example, key, role) : NULL;
    pl_arena *arena = &b->graph->model->arena;
    const char *name = array ? pl_arena_printf(j->env, arena, "%s, for the loss", key) : NULL;
    if (!name) return NULL;
    pl_type type = {PL_TYPE_TENSOR, array->tensor.dtype, array->tensor.rank};
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = pl_dim_unknown(&b->algebra);
    pl_edge *input = add_input(b, name, type);
    for (int axis = 0; axis < type.rank && !pl_failed(j->env); axis++)
        input->type.dims[axis] =
            pl_symbol_add(&b->algebra, axis ? "length" : "samples", input->index, axis);
    pl_add_feed(j->env, &j->o->arena, &j->o->feeds, (pl_feed){key, role, input->index});
    return input;
}

static pl_dim find_batch_size(const job *j, const pl_graph *graph) {
    for (int i = 0; i < j->o->first_weight; i++) {
        const pl_type *type = &graph->inputs[i]->type;
        if (pl_type_is_ranked(type) && type->rank > 0) return type->dims[0];
    }
    return pl_dim_of(0);
}

/* Losses */

static plait_status add_term(job *j, pl_builder *b, const plait_loss_term *term, pl_edge *output) {
    pl_loss_site site = {b,
                         term,
                         j->warnings,
                         output,
                         .batch = find_batch_size(j, b->graph),
                         .samples = b->graph->inputs[pl_first_control(j->o) + PL_CONTROL_SAMPLES]};
    int target_feed = j->o->feeds.count;
    site.target = add_array(j, b, term->target, PL_FEED_TARGET);
    site.mask = add_array(j, b, term->mask, PL_FEED_MASK);
    site.input_lengths = add_array(j, b, term->input_lengths, PL_FEED_LENGTHS);
    site.target_lengths = add_array(j, b, term->target_lengths, PL_FEED_LENGTHS);
    PL_TRY(pl_status(j->env));
    if (term->target)
        pl_type_of_tensor(&pl_dict_find(j->example, pl_text_key(term->target))->tensor,
                          &site.example);
    pl_measures measures = pl_emit_loss(&site);
    if (term->target) j->o->feeds.items[target_feed].classes = measures.classes;
    pl_edge *fields[] = {measures.loss, measures.count, measures.right, measures.judged};
    for (int i = 0; i < PL_TERM_OUTPUTS; i++)
        pl_add_result(b, fields[i] ? fields[i] : pl_emit_scalar(b, PLAIT_FLOAT64, 0));
    if (!term->target) return pl_error_prefix(j->env, "the loss '%s'", output->name);
    return pl_error_prefix(j->env, "comparing '%s' with '%s'", output->name, term->target);
}

/* Makes a typed copy of `loaded`, whose outputs are those of the terms. */
static plait_status measure_losses(job *j, const pl_model *loaded, pl_model **out_model) {
    pl_env *env = j->env;
    pl_objective *o = j->o;
    PL_TRY(pl_analyse_for_training(env, loaded, out_model));
    pl_model *model = *out_model;
    model->info.has_private_ops = model->info.is_for_training = true;
    pl_edge *operands[PLAIT_MAX_LOSS_TERMS] = {0};
    for (int i = o->first_weight; i < pl_first_control(o); i++)
        PL_TRY(prepare_weight(env, model->graph->inputs[i]));
    PL_TRY(pl_stop_gradients(
        env, model, (pl_patterns){j->options->stop_gradient, j->options->stop_gradient_count}));
    for (int i = 0; i < o->terms.count; i++)
        if (!(operands[i] = pl_find_loss_operand(env, model, o->terms.items[i].of)))
            return pl_status(env);
    pl_graph_truncate_outputs(model->graph, 0);
    pl_builder b = pl_builder_at_end(env, model->graph);
    add_controls(&b, o->terms.count);
    o->feeds.count = o->first_weight; /* Each of the two models adds the same ones. */
    for (int i = 0; i < o->terms.count && !pl_failed(env); i++)
        add_term(j, &b, &o->terms.items[i], operands[i]);
    return pl_status(env);
}

static plait_status key_draws(const job *j, pl_model *model) {
    PL_TRY(pl_remove_dead(j->env, model));
    return pl_key_draws(j->env, model,
                        model->graph->inputs[pl_first_control(j->o) + PL_CONTROL_KEY]);
}

/* Gradients */

static pl_edge *term_output(const pl_graph *graph, int term, int field) {
    return pl_graph_output(graph, term * PL_TERM_OUTPUTS + field);
}

/* A language model's accuracy would take one more pass over the largest value of the step. */
static plait_status drop_costly_accuracies(pl_builder *b, const pl_terms *terms) {
    for (int i = 0; i < terms->count; i++) {
        if (terms->items[i].loss != PLAIT_LOSS_NEXT_TOKEN) continue;
        pl_edge *zero = pl_emit_scalar(b, PLAIT_FLOAT64, 0);
        for (int field = PL_TERM_RIGHT; field <= PL_TERM_JUDGED && !pl_failed(b->env); field++)
            pl_node_set_input(b->env, b->graph->results, i * PL_TERM_OUTPUTS + field, zero);
    }
    return pl_status(b->env);
}

/* A term in which nothing counts has no gradient. */
static pl_edge *seed_of(const pl_objective *o, pl_builder *b, int term) {
    pl_edge *totals = b->graph->inputs[pl_first_control(o) + PL_CONTROL_TOTALS];
    pl_edge *total = pl_emit2(b, "Max", pl_emit2(b, "Gather", totals, pl_emit_int(b, term)),
                              term_output(b->graph, term, PL_TERM_COUNT));
    pl_edge *weight = pl_emit_scalar(b, PLAIT_FLOAT64, o->terms.items[term].weight);
    pl_edge *seed = pl_masked(b, pl_with_number(b, "Greater", total, 0), pl_div(b, weight, total));
    return pl_cast_like(b, seed, term_output(b->graph, term, PL_TERM_LOSS));
}

static plait_status add_gradients(const pl_objective *o, pl_builder *b) {
    pl_model *model = b->graph->model;
    pl_edge *losses[PLAIT_MAX_LOSS_TERMS], *seeds[PLAIT_MAX_LOSS_TERMS];
    pl_edges of = {losses, o->terms.count};
    for (int i = 0; i < of.count; i++)
        losses[i] = term_output(b->graph, i, PL_TERM_LOSS);
    PL_TRY(pl_recognise_around(b->env, model, of, PL_NO_EDGES));
    int first_new_node = model->node_count;
    for (int i = 0; i < of.count; i++)
        seeds[i] = seed_of(o, b, i);
    pl_edges weights = {b->graph->inputs + o->first_weight, o->trained.weight_count};
    pl_edge **grads = pl_alloc(b->env, (size_t)weights.count, sizeof(pl_edge *));
    if (grads && !pl_failed(b->env)) pl_pull_back(b, 0, of, seeds, weights, grads);
    for (int i = 0; grads && i < weights.count && !pl_failed(b->env); i++)
        pl_add_result(b, pl_gradient_or_zeros(b, grads[i], weights.items[i]));
    pl_free(grads);
    PL_TRY(pl_status(b->env));
    PL_TRY(pl_read_sizes_early(b->env, model, first_new_node));
    return pl_remove_dead(b->env, model);
}

/* The two models */

static plait_status make_measuring_model(job *j) {
    pl_objective *o = j->o;
    bool changed;
    pl_model *switched;
    PL_TRY(pl_model_clone(j->env, j->working, &switched));
    if (pl_switch_to_inference(j->env, switched, false, &changed) == PLAIT_OK)
        measure_losses(j, switched, &o->measuring);
    pl_model_release(switched);
    PL_TRY(pl_status(j->env));
    PL_TRY(pl_remove_dead(j->env, o->measuring));
    const pl_node *draw = pl_find_draw(o->measuring->graph);
    if (draw)
        PL_TRY(pl_warn(j->env, j->warnings,
                       "%s draws random numbers in evaluation and in the trained model too",
                       pl_node_label(draw).text));
    return key_draws(j, o->measuring);
}

static plait_status make_training_model(job *j) {
    pl_objective *o = j->o;
    PL_TRY(measure_losses(j, j->working, &o->training));
    pl_builder b = pl_builder_at_end(j->env, o->training->graph);
    pl_edge **inputs = b.graph->inputs;
    for (int i = 0; i < o->feeds.count; i++)
        o->feeds.items[i].dtype = inputs[o->feeds.items[i].input]->type.dtype;
    pl_dim batch = find_batch_size(j, b.graph);
    o->fixed_batch = pl_dim_is_concrete(batch) ? batch.n : 0;
    pl_edges statistics = {inputs + o->first_weight + o->trained.weight_count,
                           o->trained.statistic_count};
    PL_TRY(pl_add_trackers(&b, statistics, &o->arena, &o->trackers));
    PL_TRY(drop_costly_accuracies(&b, &o->terms));
    o->draws = pl_find_draw(o->training->graph) != NULL;
    PL_TRY(key_draws(j, o->training));
    return add_gradients(o, &b);
}

static plait_status make_models(job *j) {
    pl_env *env = j->env;
    pl_objective *o = j->o;
    PL_TRY(pl_model_clone(env, o->source, &j->working));
    PL_TRY(pl_start_with_empty_cache(env, j->working, j->example));
    PL_TRY(feed_inputs(j));
    pl_join join = {j->working, j->example, &o->arena, &o->feeds};
    for (int i = 0; i < o->terms.count; i++)
        if (o->terms.items[i].model) PL_TRY(pl_join_loss(env, &join, &o->terms.items[i], i));
    o->first_weight = j->working->graph->input_count;
    PL_TRY(pl_free_trained(env, j->options, &o->terms, o->source, j->working, j->warnings,
                           &o->trained));
    PL_TRY(make_measuring_model(j));
    PL_TRY(make_training_model(j));
    return pl_warn_of_unused_arrays(env, o->feeds, j->example, j->warnings);
}

static plait_status make_source(pl_env *env, const pl_model *model, pl_warnings *warnings,
                                pl_model **out_source) {
    PL_TRY(pl_restore_parameters(env, model, out_source));
    for (int i = model->warning_count; i < (*out_source)->warning_count; i++)
        PL_TRY(pl_warn(env, warnings, "%s", (*out_source)->warnings[i]));
    return PLAIT_OK;
}

plait_status pl_make_objective(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_terms *terms,
                               const pl_value *example, pl_warnings *warnings,
                               pl_objective *out_objective) {
    *out_objective = (pl_objective){.terms = *terms};
    if (example->kind != PLAIT_DICT)
        return pl_fail(env, PLAIT_INVALID_DATA, "the data must be arrays by name, not a %s",
                       pl_kind_name(example->kind));
    PL_TRY(pl_settle_terms(env, model, example, &out_objective->terms, warnings));
    out_objective->terms_hash = pl_hash_terms(&out_objective->terms);
    PL_TRY(make_source(env, model, warnings, &out_objective->source));
    job j = {env, options, example, warnings, out_objective};
    make_models(&j);
    pl_model_release(j.working);
    return pl_status(env);
}

void pl_objective_free(pl_objective *objective) {
    pl_model_release(objective->measuring);
    pl_model_release(objective->training);
    pl_model_release(objective->source);
    pl_free(objective->trained.rates);
    pl_arena_free(&objective->arena);
    *objective = (pl_objective){0};
}
