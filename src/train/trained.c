#include "train/trained.h"

#include "base/memory.h"
#include "passes/adapters/sites.h"
#include "passes/analyse.h"
#include "passes/autodiff/quantized.h"
#include "passes/autodiff/select.h"
#include "passes/autodiff/stop.h"
#include "passes/autodiff/weights.h"
#include "train/statistics.h"

#include <math.h>
#include <string.h>

plait_status pl_analyse_for_training(pl_env *env, const pl_model *model, pl_model **out_typed) {
    PL_TRY(pl_analyse(env, model, NULL, out_typed));
    PL_TRY(pl_require_no_fault(env, *out_typed));
    return pl_bridge_quantization(env, *out_typed);
}

pl_edge *pl_find_loss_operand(pl_env *env, const pl_model *typed, const char *name) {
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

plait_status pl_choose_weights(pl_env *env, const pl_model *typed, pl_patterns patterns,
                               pl_edge_set *chosen) {
    if (patterns.count == 0) return pl_find_default_weights(env, typed, chosen);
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

typedef struct choice {
    pl_env *env;
    const plait_trainer_options *options;
    pl_warnings *warnings;
    pl_model *typed;
    pl_map stored; /* The initializers of the source, by name. */
    pl_edge_set wanted, operands, useful, weights, statistics;
} choice;

/* Analysis expands some operators, after which a setting, such as the class weights of a loss, may
 * look like a weight. So this asks the source, and only an exact name overrules it. */
static bool is_setting(const choice *c, const pl_edge *stored) {
    for (int i = 0; i < c->options->wrt_count; i++)
        if (strcmp(c->options->wrt[i], stored->name) == 0) return false;
    for (const pl_use *use = stored->uses; use; use = use->next)
        if (!pl_use_is_setting(use)) return false;
    return stored->uses != NULL;
}

static plait_status find_weights(choice *c, const pl_terms *terms) {
    pl_env *env = c->env;
    const plait_trainer_options *o = c->options;
    for (int i = 0; i < terms->count; i++)
        pl_edge_set_add(env, &c->operands, pl_find_loss_operand(env, c->typed, terms->items[i].of));
    PL_TRY(pl_status(env));
    PL_TRY(pl_choose_weights(env, c->typed, (pl_patterns){o->wrt, o->wrt_count}, &c->wanted));
    PL_TRY(
        pl_stop_gradients(env, c->typed, (pl_patterns){o->stop_gradient, o->stop_gradient_count}));
    PL_TRY(pl_find_useful(env, 0, c->operands.list, &c->useful));
    for (int i = 0; i < c->wanted.list.count; i++) {
        pl_edge *weight = c->wanted.list.items[i];
        const pl_edge *stored = pl_map_get(&c->stored, weight->name);
        if (!stored || is_setting(c, stored)) continue;
        if (pl_edge_set_has(&c->useful, weight))
            pl_edge_set_add(env, &c->weights, weight);
        else if (o->wrt_count > 0)
            pl_warn(env, c->warnings, "'%s' is not trained, since the loss does not depend on it",
                    weight->name);
    }
    if (c->weights.list.count > 0) return pl_status(env);
    return pl_fail(env, PLAIT_INVALID_DATA, "the loss depends on no weight that can be trained");
}

static plait_status apply_rate(const choice *c, const plait_rate *rate, double *rates) {
    if (!rate->weights || !(rate->learning_rate >= 0 && isfinite(rate->learning_rate)))
        return pl_fail(c->env, PLAIT_INVALID_ARGUMENT, "the learning rate of '%s' cannot be %g",
                       rate->weights ? rate->weights : "", rate->learning_rate);
    pl_edge_set matched = {0};
    pl_select_among(c->env, c->weights.list, "trained weight", (pl_patterns){&rate->weights, 1},
                    &matched);
    for (int i = 0; i < c->weights.list.count; i++)
        if (pl_edge_set_has(&matched, c->weights.list.items[i])) rates[i] = rate->learning_rate;
    pl_edge_set_free(&matched);
    return pl_error_prefix(c->env, "setting a learning rate");
}

static plait_status find_rates(const choice *c, double **out_rates) {
    if (!(*out_rates = pl_alloc(c->env, (size_t)c->weights.list.count, sizeof(double))))
        return pl_status(c->env);
    for (int i = 0; i < c->weights.list.count; i++)
        (*out_rates)[i] = NAN;
    for (int i = 0; i < c->options->rate_count; i++)
        PL_TRY(apply_rate(c, &c->options->rates[i], *out_rates));
    return PLAIT_OK;
}

/* Returns how many inputs `working` gains. */
static int free_each(const choice *c, pl_model *working, pl_edges edges) {
    int before = working->graph->input_count;
    for (int i = 0; i < edges.count && !pl_failed(c->env); i++)
        if (pl_map_get(&c->stored, edges.items[i]->name))
            pl_free_initializer(c->env, working, edges.items[i]->name);
    return working->graph->input_count - before;
}

static plait_status free_chosen(choice *c, const pl_terms *terms, pl_model *working,
                                pl_trained *out) {
    PL_TRY(pl_analyse_for_training(c->env, working, &c->typed));
    PL_TRY(pl_find_statistics(c->env, c->typed, &c->statistics, c->warnings));
    PL_TRY(find_weights(c, terms));
    PL_TRY(find_rates(c, &out->rates));
    out->weight_count = free_each(c, working, c->weights.list);
    out->statistic_count = free_each(c, working, c->statistics.list);
    return pl_status(c->env);
}

plait_status pl_free_trained(pl_env *env, const plait_trainer_options *options,
                             const pl_terms *terms, const pl_model *source, pl_model *working,
                             pl_warnings *warnings, pl_trained *out_trained) {
    choice c = {env, options, warnings};
    *out_trained = (pl_trained){0};
    if (pl_name_initializers(env, source, &c.stored) == PLAIT_OK) {
        /* An input that the data feeds is no weight, whatever its default. */
        for (int i = 0; i < working->graph->input_count && !pl_failed(env); i++)
            pl_map_put(env, &c.stored, working->graph->inputs[i]->name, NULL);
        if (!pl_failed(env)) free_chosen(&c, terms, working, out_trained);
    }
    pl_edge_set *sets[] = {&c.wanted, &c.operands, &c.useful, &c.weights, &c.statistics};
    for (int i = 0; i < PL_COUNT(sets); i++)
        pl_edge_set_free(sets[i]);
    pl_map_free(&c.stored);
    pl_model_release(c.typed);
    return pl_status(env);
}
