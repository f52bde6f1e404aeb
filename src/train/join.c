#include "train/join.h"

#include "base/mapping.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/schema.h"
#include "passes/analyse.h"
#include "passes/verify.h"

#include <string.h>

typedef struct joiner {
    pl_env *env;
    const pl_join *join;
    const plait_loss_term *term;
    pl_cloner cloner;
    bool has_output, has_target; /* Whether an input has taken the term's `of`, or its target. */
} joiner;

static bool may_be_float(const pl_declared *declared) {
    return !declared || (declared->kind == PL_TYPE_TENSOR &&
                         (!declared->dtype || pl_dtype_is_float(declared->dtype)));
}

/* The only float output of a loaded graph, or NULL. */
static pl_edge *sole_float_output(const pl_graph *graph) {
    pl_edge *found = NULL;
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        if (!may_be_float(graph->ports[i].declared)) continue;
        if (found) return NULL;
        found = pl_graph_output(graph, i);
    }
    return found;
}

/* Binding the inputs */

/* The model's `value` stands for `input`, in the float type that this declares. */
static plait_status bind_value(joiner *j, const pl_edge *input, pl_edge *value) {
    if (input->declared && pl_dtype_is_float(input->declared->dtype) &&
        input->declared->kind == PL_TYPE_TENSOR) {
        pl_node *cast = pl_node_create(j->env, value->graph, NULL, "", "Cast", PL_WRITTEN_OPSET);
        if (!cast) return pl_status(j->env);
        PL_TRY(pl_node_set_input(j->env, cast, 0, value));
        PL_TRY(pl_node_set_attr(j->env, cast, pl_int_attr("to", input->declared->dtype)));
        if (!(value = pl_node_add_output(j->env, cast, ""))) return pl_status(j->env);
    }
    return pl_cloner_bind(&j->cloner, input, value);
}

/* The names of the second model's sizes mean nothing in the first, and the count of samples is not
 * its to fix. */
static const pl_declared *declare_array(joiner *j, const pl_declared *own, const pl_tensor *array) {
    pl_arena *arena = &j->join->model->arena;
    bool is_ranked = own && own->kind == PL_TYPE_TENSOR && own->rank >= 0;
    pl_declared declared = {PL_TYPE_TENSOR, own && own->dtype ? own->dtype : array->dtype,
                            is_ranked ? own->rank : array->rank};
    pl_declared_dim *dims = pl_arena_alloc(j->env, arena, (size_t)declared.rank + 1, sizeof *dims);
    for (int axis = 0; dims && axis < declared.rank; axis++)
        dims[axis].size = is_ranked && axis > 0 ? own->dims[axis].size : -1;
    declared.dims = dims;
    return pl_arena_copy(j->env, arena, &declared, 1, sizeof declared);
}

static plait_status bind_array(joiner *j, const pl_edge *input, const char *key,
                               pl_feed_role role) {
    const pl_join *join = j->join;
    const pl_value *array = pl_find_array(j->env, join->example, key, role);
    const char *name = pl_arena_printf(j->env, &join->model->arena, "%s, for the loss", key);
    pl_edge *added = array && name ? pl_graph_add_input(j->env, join->model->graph, name) : NULL;
    if (!added) return pl_status(j->env);
    added->declared = declare_array(j, input->declared, &array->tensor);
    PL_TRY(pl_status(j->env));
    j->has_target |= role == PL_FEED_TARGET;
    PL_TRY(pl_add_feed(j->env, join->arena, join->feeds, (pl_feed){key, role, added->index}));
    return pl_cloner_bind(&j->cloner, input, added);
}

static plait_status bind_by_name(joiner *j, pl_edge *input) {
    const plait_loss_term *term = j->term;
    pl_graph *graph = j->join->model->graph;
    if (term->target && strcmp(input->name, term->target) == 0)
        return bind_array(j, input, term->target, PL_FEED_TARGET);
    pl_edge *value = pl_graph_find_edge(graph, input->name);
    if (value) {
        j->has_output |= term->of ? strcmp(term->of, input->name) == 0 : value->producer != NULL;
        return bind_value(j, input, value);
    }
    if (pl_dict_find(j->join->example, pl_text_key(input->name)))
        return bind_array(j, input, input->name, PL_FEED_INPUT);
    if (!input->initializer) return PLAIT_OK;
    pl_edge *constant = pl_graph_add_initializer(j->env, graph, "", input->initializer);
    return constant ? pl_cloner_bind(&j->cloner, input, constant) : pl_status(j->env);
}

static plait_status bind_by_position(joiner *j, const pl_edge *input) {
    const plait_loss_term *term = j->term;
    const pl_graph *graph = j->join->model->graph;
    if (!j->has_output) {
        pl_edge *output = term->of ? pl_graph_find_edge(graph, term->of) : sole_float_output(graph);
        j->has_output = true;
        if (output) return bind_value(j, input, output);
        if (term->of)
            return pl_fail(j->env, PLAIT_INVALID_DATA, "the model has no value '%s'", term->of);
    } else if (term->target && !j->has_target) {
        return bind_array(j, input, term->target, PL_FEED_TARGET);
    }
    return pl_fail(j->env, PLAIT_INVALID_DATA,
                   "its input '%s' is neither a value of the model nor an array of the data",
                   input->name);
}

static plait_status bind_inputs(joiner *j, const pl_graph *loss) {
    const plait_loss_term *term = j->term;
    for (int i = 0; i < loss->input_count; i++)
        PL_TRY(bind_by_name(j, loss->inputs[i]));
    for (int i = 0; i < loss->input_count; i++)
        if (pl_cloner_find(&j->cloner, loss->inputs[i]) == loss->inputs[i])
            PL_TRY(bind_by_position(j, loss->inputs[i]));
    const char *unused = term->target && !j->has_target ? term->target : NULL;
    if (term->of && !j->has_output) unused = term->of;
    if (!unused) return PLAIT_OK;
    return pl_fail(j->env, PLAIT_INVALID_DATA, "it has no input left for '%s'", unused);
}

/* Copying the nodes */

static void qualify(pl_env *env, pl_model *model, const char *prefix, const char **name) {
    const char *whole = **name ? pl_arena_printf(env, &model->arena, "%s/%s", prefix, *name) : NULL;
    if (whole) *name = whole;
}

static plait_status qualify_names(pl_env *env, pl_model *loss, const char *prefix) {
    const pl_graph *graph = loss->graph;
    for (int i = 0; i < graph->initializer_count; i++)
        qualify(env, loss, prefix, &graph->initializers[i]->name);
    for (pl_node *node = graph->first; node; node = node->next) {
        qualify(env, loss, prefix, &node->name);
        for (int i = 0; i < node->output_count; i++) {
            if (!node->outputs[i]) continue;
            qualify(env, loss, prefix, &node->outputs[i]->name);
            node->outputs[i]->declared = NULL;
        }
    }
    return pl_status(env);
}

/* Its only float output, or else the one called "loss"; NULL on failure. */
static pl_edge *find_result(pl_env *env, const pl_graph *loss) {
    pl_edge *result = sole_float_output(loss);
    for (int i = 0; !result && i < pl_graph_output_count(loss); i++)
        if (strcmp(loss->ports[i].name, "loss") == 0) result = pl_graph_output(loss, i);
    if (result && result->producer) return result;
    pl_fail(env, PLAIT_INVALID_DATA, "it must compute one float output, or one called 'loss'");
    return NULL;
}

/* Runs then check that the files which the weights of the loss lie in have not changed. */
static plait_status add_mappings(pl_env *env, pl_model *model, const pl_mappings *list) {
    for (; list; list = list->next) {
        pl_mappings *copy = pl_arena_copy(env, &model->arena, list, 1, sizeof *list);
        if (!copy) return pl_status(env);
        copy->next = model->info.mappings;
        model->info.mappings = copy;
    }
    return PLAIT_OK;
}

static void release_model(void *model) {
    pl_model_release(model);
}

static plait_status join_copy(joiner *j, int number, const char **out_name) {
    pl_env *env = j->env;
    pl_model *model = j->join->model, *loss;
    PL_TRY(pl_model_clone(env, (const pl_model *)j->term->model, &loss));
    /* The copied nodes go on pointing at its text and attributes. */
    PL_TRY(pl_arena_defer(env, &model->arena, release_model, loss));
    PL_TRY(add_mappings(env, model, loss->info.mappings));
    PL_TRY(pl_inline_functions(env, loss));
    pl_edge *result = find_result(env, loss->graph);
    if (!result) return pl_status(env);
    if (!*result->name) result->name = "loss";
    pl_label prefix = {"loss"};
    if (number > 0) pl_label_printf(&prefix, "%d", number);
    PL_TRY(qualify_names(env, loss, prefix.text));
    *out_name = result->name;
    PL_TRY(bind_inputs(j, loss->graph));
    return pl_clone_body(&j->cloner, loss->graph, model->graph, NULL);
}

plait_status pl_join_loss(pl_env *env, const pl_join *join, plait_loss_term *term, int number) {
    joiner j = {env, join, term, {.env = env}};
    const char *name = NULL;
    join_copy(&j, number, &name);
    pl_cloner_free(&j.cloner);
    term->of = name;
    term->target = NULL;
    return pl_error_prefix(env, "the model of the loss");
}
