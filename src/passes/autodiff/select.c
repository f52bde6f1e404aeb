#include "passes/autodiff/select.h"

#include "base/os.h"
#include "base/spelling.h"
#include "passes/analyse.h"
#include "passes/autodiff/provenance.h"
#include "passes/autodiff/weights.h"

#include <string.h>

/* A way for a pattern to name a value. */
typedef bool naming(const pl_edge *edge, const char *pattern);

static bool by_name(const pl_edge *edge, const char *pattern) {
    return strcmp(pattern, edge->name) == 0;
}

static bool by_glob(const pl_edge *edge, const char *pattern) {
    return pl_os_glob_matches(pattern, edge->name);
}

static bool by_any_name(const pl_edge *edge, const char *pattern) {
    return by_glob(edge, pattern) ||
           (edge->initializer && pl_lost_name_matches(edge, pattern) && pl_is_weight(edge));
}

static bool by_user(const pl_edge *edge, const char *pattern) {
    return edge->initializer && pl_user_matches(edge, pattern) && pl_is_weight(edge);
}

/* Each way is tried only if those before it name nothing. */
static naming *const naming_values[] = {by_name, by_glob, NULL};
static naming *const naming_weights[] = {by_name, by_any_name, by_user, NULL};

static bool add_matches(pl_env *env, pl_edges candidates, const char *pattern, naming *const *ways,
                        pl_edge_set *chosen) {
    bool matched = false;
    for (; *ways && !matched; ways++) {
        for (int i = 0; i < candidates.count; i++) {
            if (!(*ways)(candidates.items[i], pattern)) continue;
            pl_edge_set_add(env, chosen, candidates.items[i]);
            matched = true;
        }
    }
    return matched;
}

static plait_status select_among(pl_env *env, pl_edges candidates, const char *noun,
                                 pl_patterns patterns, naming *const *ways, pl_edge_set *chosen) {
    for (int i = 0; i < patterns.count; i++) {
        const char *pattern = patterns.items[i];
        if (add_matches(env, candidates, pattern, ways, chosen)) continue;
        pl_guess guess = {.typed = pattern};
        for (int j = 0; j < candidates.count; j++)
            pl_guess_consider(&guess, candidates.items[j]->name);
        pl_fail(env, PLAIT_INVALID_DATA, "no %s matches '%s'", noun, pattern);
        return pl_error_suggest(env, &guess);
    }
    return pl_status(env);
}

plait_status pl_select_among(pl_env *env, pl_edges candidates, const char *noun,
                             pl_patterns patterns, pl_edge_set *chosen) {
    return select_among(env, candidates, noun, patterns, naming_weights, chosen);
}

static void add_if_float(pl_env *env, pl_edge_set *set, pl_edge *edge) {
    if (edge && *edge->name && pl_is_differentiable(&edge->type)) pl_edge_set_add(env, set, edge);
}

/* Floats of 8 bits or fewer have no arithmetic to hold a gradient with, so they need asking for. */
static void add_by_default(pl_env *env, pl_edge_set *set, pl_edge *edge) {
    if (edge->type.kind != PL_TYPE_TENSOR || pl_dtype_bits(edge->type.dtype) >= 16)
        add_if_float(env, set, edge);
}

static void find_float_values(pl_env *env, const pl_graph *graph, pl_edge_set *found) {
    for (int i = 0; i < graph->input_count; i++)
        add_if_float(env, found, graph->inputs[i]);
    for (int i = 0; i < graph->initializer_count; i++)
        add_if_float(env, found, graph->initializers[i]);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            add_if_float(env, found, node->outputs[i]);
}

/* Explains two likely mistakes: naming a value that is no float, and naming a node. */
static plait_status check_name(pl_env *env, const pl_model *typed, const char *name) {
    const pl_edge *edge = pl_find_edge(typed, name);
    if (edge && !pl_is_differentiable(&edge->type))
        return pl_fail(env, PLAIT_INVALID_DATA, "'%s' is %s, and only floats have gradients", name,
                       pl_type_label(&edge->type).text);
    for (const pl_node *node = typed->source->graph->first; node && !edge; node = node->next)
        if (*name && strcmp(node->name, name) == 0 && pl_output(node, 0))
            return pl_fail(env, PLAIT_INVALID_DATA,
                           "'%s' is a node, not a value; its output is '%s'", name,
                           node->outputs[0]->name);
    return PLAIT_OK;
}

static plait_status select_named(pl_env *env, const pl_model *typed, pl_patterns patterns,
                                 naming *const *ways, pl_edge_set *chosen) {
    for (int i = 0; i < patterns.count; i++)
        PL_TRY(check_name(env, typed, patterns.items[i]));
    pl_edge_set floats = {0};
    find_float_values(env, typed->graph, &floats);
    select_among(env, floats.list, "float value", patterns, ways, chosen);
    pl_edge_set_free(&floats);
    return pl_status(env);
}

plait_status pl_select_of(pl_env *env, const pl_model *typed, pl_patterns patterns,
                          pl_edge_set *of) {
    PL_TRY(select_named(env, typed, patterns, naming_values, of));
    for (int i = 0; patterns.count == 0 && i < pl_graph_output_count(typed->graph); i++)
        add_by_default(env, of, pl_graph_output(typed->graph, i));
    if (of->list.count == 0)
        pl_fail(env, PLAIT_INVALID_DATA,
                "the model has no float output; name a value to differentiate");
    return pl_status(env);
}

static plait_status select_wrt(pl_env *env, const pl_model *typed,
                               const pl_gradient_request *request, pl_selection *selection) {
    pl_edge_set *wrt = &selection->wrt;
    const pl_graph *graph = typed->graph;
    PL_TRY(select_named(env, typed, request->wrt, naming_weights, wrt));
    for (int i = 0; request->wrt_weights && i < selection->weights.list.count; i++)
        pl_edge_set_add(env, wrt, selection->weights.list.items[i]);
    for (int i = 0; !request->wrt_weights && !request->wrt.count && i < graph->input_count; i++)
        if (!graph->inputs[i]->initializer) add_by_default(env, wrt, graph->inputs[i]);
    if (wrt->list.count == 0)
        pl_fail(env, PLAIT_INVALID_DATA,
                "the model has no %s; name a value%s to differentiate with respect to",
                request->wrt_weights ? "trainable weights" : "float input",
                request->wrt_weights ? "" : ", or choose the weights,");
    return pl_status(env);
}

plait_status pl_select(pl_env *env, const pl_model *typed, const pl_gradient_request *request,
                       pl_selection *selection) {
    PL_TRY(pl_find_weights(env, typed, &selection->weights));
    PL_TRY(pl_select_of(env, typed, request->of, &selection->of));
    return select_wrt(env, typed, request, selection);
}

void pl_selection_free(pl_selection *selection) {
    pl_edge_set_free(&selection->of);
    pl_edge_set_free(&selection->wrt);
    pl_edge_set_free(&selection->weights);
}
