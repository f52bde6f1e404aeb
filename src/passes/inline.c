/* Replacing calls of model-local functions by their bodies. */
#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/schema.h"
#include "passes/verify.h"

#include "base/memory.h"

#include <string.h>

typedef struct callee {
    const pl_function *function;
    enum { UNSEEN, OPEN, MEASURED } state;
    int64_t size; /* The nodes that one call makes, or more than PL_MAX_NODES. */
} callee;

typedef struct inliner {
    pl_env *env;
    pl_model *model;
    pl_arena arena;
    pl_map callees;
    pl_text key;
} inliner;

static plait_status spell_key(inliner *in, const char *domain, const char *name,
                              const char *overload) {
    in->key.size = 0;
    pl_text_append(&in->key, domain, strlen(domain) + 1);
    pl_text_append(&in->key, name, strlen(name) + 1);
    pl_text_append(&in->key, overload, strlen(overload) + 1);
    return pl_status(in->env);
}

static callee *find_callee(inliner *in, const pl_node *node) {
    if (spell_key(in, node->domain, node->op_type, node->overload) != PLAIT_OK) return NULL;
    return pl_map_find(&in->callees, in->key.data, in->key.size);
}

static plait_status add_callee(inliner *in, const pl_function *function) {
    PL_TRY(spell_key(in, function->domain, function->name, function->overload));
    if (pl_map_find(&in->callees, in->key.data, in->key.size))
        return pl_fail(in->env, PLAIT_INVALID_MODEL, "the function '%s' is defined twice",
                       function->name);
    char *key = pl_arena_text(in->env, &in->arena, in->key.data, in->key.size);
    callee *added = pl_arena_copy(in->env, &in->arena, &(callee){function}, 1, sizeof *added);
    if (!key || !added) return pl_status(in->env);
    return pl_map_store(in->env, &in->callees, key, in->key.size, added);
}

static plait_status check_depth(pl_env *env, int depth) {
    if (depth < PL_MAX_NESTING) return pl_poll(env);
    return pl_fail(env, PLAIT_LIMIT_EXCEEDED,
                   "functions and subgraphs are nested more than %d deep", PL_MAX_NESTING);
}

/* Measuring. It comes before inlining, so that functions whose calls multiply exponentially are
 * refused before they fill the memory. */

static int64_t measure_graph(inliner *in, const pl_graph *graph, int depth);

static int64_t measure_call(inliner *in, callee *called, int depth) {
    if (called->state == OPEN)
        pl_fail(in->env, PLAIT_INVALID_MODEL, "the function '%s' is recursive: it calls itself",
                called->function->name);
    if (called->state == UNSEEN) {
        called->state = OPEN;
        called->size = measure_graph(in, called->function->body, depth);
        called->state = MEASURED;
    }
    return called->size;
}

static int64_t measure_graph(inliner *in, const pl_graph *graph, int depth) {
    int64_t size = 0;
    check_depth(in->env, depth);
    for (const pl_node *node = graph->first; node && !pl_failed(in->env); node = node->next) {
        callee *called = find_callee(in, node);
        size += 1 + (called ? measure_call(in, called, depth + 1) : 0);
        const pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            size += measure_graph(in, inner, depth + 1);
    }
    return pl_min(size, PL_MAX_NODES + 1);
}

/* One call, while its function's body is copied in. */
typedef struct call_site {
    pl_env *env;
    pl_node *call;
    const pl_function *function;
    pl_cloner cloner;
    pl_map returned; /* The values that have taken the name of one of the call's outputs. */
} call_site;

/* The caller's attribute of that name, or else the default, or else NULL. */
static const pl_attr *find_argument(const call_site *site, const char *name) {
    const pl_attr *given = pl_attr_find(site->call, name);
    for (int i = 0; !given && i < site->function->attr_count; i++) {
        const pl_attr *parameter = &site->function->attrs[i];
        if (parameter->kind && strcmp(parameter->name, name) == 0) given = parameter;
    }
    return given;
}

/* A graph has one owner, so each use of a graph argument gets a copy. */
static plait_status pass_argument(call_site *site, const pl_attr *argument, pl_node *node,
                                  pl_attr *attr) {
    const char *name = attr->name;
    *attr = *argument;
    attr->name = name;
    size_t count = (size_t)pl_attr_graph_count(argument);
    if (count == 0) return PLAIT_OK;
    pl_model *model = node->graph->model;
    attr->count = 0;
    attr->graphs = pl_arena_alloc(site->env, &model->arena, count, sizeof(pl_graph *));
    for (size_t i = 0; attr->graphs && i < count; i++) {
        pl_graph *copy = pl_clone_graph(&site->cloner, argument->graphs[i], model);
        if (!copy) break;
        copy->owner = node;
        attr->graphs[attr->count++] = copy;
    }
    return pl_status(site->env);
}

/* Inputs that the call leaves out still point at the function's own. */
static plait_status drop_absent_inputs(call_site *site, pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (!input || input->graph != site->function->body) continue;
        if (node == node->graph->results)
            return pl_fail(site->env, PLAIT_INVALID_MODEL,
                           "the input '%s' is required, but is left out", input->name);
        pl_node_set_input(site->env, node, i, NULL);
    }
    return PLAIT_OK;
}

static plait_status specialise(call_site *site, pl_node *node) {
    pl_graph *inner;
    for (int i = 0; (inner = pl_node_subgraph(node, i)); i++) {
        for (pl_node *at = inner->first; at; at = at->next)
            PL_TRY(specialise(site, at));
        PL_TRY(drop_absent_inputs(site, inner->results));
    }
    for (int i = node->attr_count - 1; i >= 0; i--) {
        pl_attr *attr = &node->attrs[i];
        if (!attr->reference) continue;
        const pl_attr *argument = find_argument(site, attr->reference);
        if (argument)
            PL_TRY(pass_argument(site, argument, node, attr));
        else
            pl_node_remove_attr(node, attr->name);
    }
    return drop_absent_inputs(site, node);
}

/* "caller/name", so that the copies of a function stay apart in messages and listings. */
static void qualify(call_site *site, const char **name) {
    if (!**name) return;
    const char *qualified = pl_arena_printf(site->env, &site->call->graph->model->arena,
                                            "%.200s/%.200s", pl_node_name(site->call), *name);
    if (qualified) *name = qualified;
}

static plait_status copy_node(call_site *site, const pl_node *original) {
    pl_node *node = pl_clone_node(&site->cloner, original, site->call->graph, site->call);
    if (!node) return pl_status(site->env);
    qualify(site, &node->name);
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i]) continue;
        qualify(site, &node->outputs[i]->name);
        node->outputs[i]->declared = NULL;
    }
    pl_model *model = node->graph->model;
    if (!pl_model_opset(model, node->domain) && pl_domain_newest(node->domain))
        PL_TRY(pl_model_set_opset(site->env, model, node->domain, node->opset));
    return specialise(site, node);
}

static pl_edge *add_identity(call_site *site, pl_edge *edge) {
    pl_node *node =
        pl_node_create(site->env, site->call->graph, site->call, "", "Identity", PL_NEWEST_OPSET);
    if (!node || pl_node_set_input(site->env, node, 0, edge) != PLAIT_OK) return NULL;
    return drop_absent_inputs(site, node) == PLAIT_OK ? pl_node_add_output(site->env, node, "")
                                                      : NULL;
}

static plait_status return_output(call_site *site, pl_edge *result, pl_edge *output) {
    pl_edge *edge = pl_cloner_find(&site->cloner, result);
    if (!result->producer || pl_map_find(&site->returned, &result->id, sizeof result->id))
        edge = add_identity(site, edge);
    if (!edge) return pl_status(site->env);
    edge->name = output->name;
    edge->declared = output->declared;
    edge->extras = output->extras;
    pl_edge_replace(output, edge);
    return pl_map_store(site->env, &site->returned, &result->id, sizeof result->id, edge);
}

static plait_status copy_body(call_site *site) {
    const pl_graph *body = site->function->body;
    const pl_node *call = site->call;
    if (call->input_count > body->input_count || call->output_count > pl_graph_output_count(body))
        return pl_fail(site->env, PLAIT_INVALID_MODEL,
                       "it has %d inputs and %d outputs, but the function has only %d and %d",
                       call->input_count, call->output_count, body->input_count,
                       pl_graph_output_count(body));
    for (int i = 0; i < call->input_count; i++)
        PL_TRY(pl_cloner_bind(&site->cloner, body->inputs[i], pl_input(call, i)));
    for (const pl_node *node = body->first; node; node = node->next)
        PL_TRY(copy_node(site, node));
    for (int i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            PL_TRY(return_output(site, pl_graph_output(body, i), call->outputs[i]));
    return pl_status(site->env);
}

static plait_status replace_call(pl_env *env, pl_node *call, const pl_function *function) {
    call_site site = {env, call, function, {.env = env}};
    if (copy_body(&site) == PLAIT_OK)
        pl_node_remove(call);
    else
        pl_error_prefix(env, "%s", pl_node_label(call).text);
    pl_cloner_free(&site.cloner);
    pl_map_free(&site.returned);
    return pl_status(env);
}

/* Inlines the calls among the nodes from `first` up to `end`. */
static plait_status inline_range(inliner *in, pl_node *first, const pl_node *end, int depth) {
    PL_TRY(check_depth(in->env, depth));
    for (pl_node *node = first, *next; node != end; node = next) {
        next = node->next;
        const callee *called = find_callee(in, node);
        if (called) {
            pl_graph *graph = node->graph;
            const pl_node *previous = node->previous;
            PL_TRY(replace_call(in->env, node, called->function));
            PL_TRY(inline_range(in, previous ? previous->next : graph->first, next, depth + 1));
            continue;
        }
        const pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            PL_TRY(inline_range(in, inner->first, NULL, depth + 1));
    }
    return pl_status(in->env);
}

static plait_status inline_model(inliner *in) {
    pl_model *model = in->model;
    for (int i = 0; i < model->function_count; i++)
        PL_TRY(add_callee(in, &model->functions[i]));
    if (measure_graph(in, model->graph, 0) > PL_MAX_NODES)
        pl_fail(in->env, PLAIT_LIMIT_EXCEEDED,
                "the model's functions expand to too many nodes: the limit is %d", PL_MAX_NODES);
    PL_TRY(pl_status(in->env));
    PL_TRY(inline_range(in, model->graph->first, NULL, 0));
    model->function_count = 0;
    return PLAIT_OK;
}

plait_status pl_inline_functions(pl_env *env, pl_model *model) {
    if (model->function_count == 0) return PLAIT_OK;
    inliner in = {.env = env, .model = model, .key = {.env = env}};
    inline_model(&in);
    pl_free(in.key.data);
    pl_map_free(&in.callees);
    pl_arena_free(&in.arena);
    return pl_status(env);
}
