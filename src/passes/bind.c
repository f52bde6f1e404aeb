/* Finding the operator of every node, and reporting those that plait lacks. */
#include "passes/bind.h"

#include "base/memory.h"
#include "ir/edit.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/schema.h"
#include "ops/core/typing.h"
#include "passes/verify.h"

#include <string.h>

/* No message could name more, and the bound keeps the search for repeats short. */
enum { MOST_MISSING_OPS = 256 };

typedef struct binder {
    pl_env *env;
    pl_missing_op *missing;
    size_t missing_count, capacity;
    plait_error fault; /* The first error of another kind. Missing operators are reported first. */
} binder;

static const char *domain_name(const char *domain) {
    return *domain ? domain : "ai.onnx";
}

static plait_status note_missing(binder *b, const pl_node *node) {
    for (size_t i = 0; i < b->missing_count; i++)
        if (strcmp(b->missing[i].name, node->op_type) == 0 &&
            strcmp(b->missing[i].domain, node->domain) == 0)
            return PLAIT_OK;
    if (b->missing_count == MOST_MISSING_OPS) return PLAIT_OK;
    PL_TRY(pl_reserve(b->env, &b->missing, &b->capacity, b->missing_count + 1, sizeof *b->missing));
    b->missing[b->missing_count++] = (pl_missing_op){node->domain, node->op_type, node->opset};
    return PLAIT_OK;
}

/* The version of a domain past which a model is too new, or 0 for none. ONNX Runtime takes any
 * version of its own domain, and some converters write 1000. */
static int opset_ceiling(const char *domain) {
    return strcmp(domain, PL_MICROSOFT_DOMAIN) == 0 ? 0 : pl_domain_newest(domain);
}

static plait_status warn_of_new_opsets(pl_env *env, pl_model *model) {
    for (const pl_opset *at = model->opsets; at && at < model->opsets + model->opset_count; at++) {
        int newest = opset_ceiling(at->domain);
        if (newest > 0 && at->version > newest && at->version <= newest + PL_OPSET_ALLOWANCE)
            PL_TRY(pl_model_warn(env, model,
                                 "opset %d of %s is newer than plait knows; its operators are "
                                 "taken to mean what they do in opset %d",
                                 at->version, domain_name(at->domain), newest));
    }
    return PLAIT_OK;
}

/* Calls `visit` on every graph of a model, those of its functions too. */
static plait_status visit_model(pl_model *model, plait_status (*visit)(void *, pl_graph *),
                                void *user) {
    for (int i = 0; i < model->function_count; i++)
        PL_TRY(pl_visit_graphs(model->functions[i].body, visit, user));
    return pl_visit_graphs(model->graph, visit, user);
}

/* Lowers the version to the newest in which each node of the domain is standard, if it has one. */
static plait_status fit_version(void *user, pl_graph *graph) {
    pl_opset *opset = user;
    for (const pl_node *node = graph->first; node; node = node->next) {
        if (node->opset != 0 || strcmp(node->domain, opset->domain) != 0) continue;
        int version = opset->version;
        while (version > 0 && !pl_node_is_standard_at(node, version))
            version--;
        if (version > 0) opset->version = version;
    }
    return PLAIT_OK;
}

static plait_status import_domain(pl_env *env, pl_model *model, const char *domain) {
    pl_opset opset = {domain, pl_domain_newest(domain)};
    visit_model(model, fit_version, &opset);
    PL_TRY(pl_model_set_opset(env, model, domain, opset.version));
    return pl_model_warn(env, model, "the model uses %s without importing it; opset %d is assumed",
                         domain_name(domain), opset.version);
}

/* Older quantisers and optimisers left their own domain out, and ONNX Runtime runs those files. */
static plait_status import_missing_domains(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next) {
        if (node->opset != 0 || pl_domain_newest(node->domain) == 0) continue;
        if (!pl_model_opset(graph->model, node->domain))
            PL_TRY(import_domain(env, graph->model, node->domain));
        node->opset = pl_model_opset(graph->model, node->domain);
    }
    return PLAIT_OK;
}

plait_status pl_review_opsets(pl_env *env, pl_model *model) {
    PL_TRY(warn_of_new_opsets(env, model));
    return visit_model(model, import_missing_domains, env);
}

static plait_status check_opset(pl_env *env, const pl_node *node) {
    int newest = opset_ceiling(node->domain);
    if (newest == 0 || node->opset <= newest + PL_OPSET_ALLOWANCE) return PLAIT_OK;
    return pl_fail(
        env, PLAIT_UNSUPPORTED,
        "opset %d of %s is too new: plait knows up to %d; export the model with that one",
        node->opset, domain_name(node->domain), newest);
}

/* pl_bind_node() for a node from a file. If plait lacks the operator, the node is left without. */
static plait_status bind_loaded(pl_env *env, pl_node *node) {
    if (node->graph->model->info.has_private_ops || strcmp(node->domain, PL_FUSED_DOMAIN) != 0)
        return pl_bind_node(env, node);
    node->op = NULL;
    return pl_fail(env, PLAIT_UNSUPPORTED, "unsupported operator %s (domain %s, version %d)",
                   node->op_type, node->domain, node->opset);
}

static plait_status bind_node(binder *b, pl_node *node) {
    if (check_opset(b->env, node) == PLAIT_OK) {
        if (bind_loaded(b->env, node) == PLAIT_OK) return PLAIT_OK;
        if (!node->op) {
            PL_TRY(pl_error_recover(b->env));
            return note_missing(b, node);
        }
        pl_error_prefix(b->env, "%s", pl_node_label(node).text);
    }
    if (!b->fault.status) b->fault = b->env->error;
    return pl_error_recover(b->env);
}

static plait_status bind_graph(void *user, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        PL_TRY(bind_node(user, node));
    return PLAIT_OK;
}

static plait_status report(const binder *b) {
    pl_env *env = b->env;
    if (b->missing_count > 0)
        pl_fail(env, PLAIT_UNSUPPORTED, "unsupported operator%s", b->missing_count > 1 ? "s" : "");
    for (size_t i = 0; i < b->missing_count; i++)
        pl_error_append(env, "%s %.100s (domain %.100s, version %d)", i ? "," : ":",
                        b->missing[i].name, domain_name(b->missing[i].domain), b->missing[i].opset);
    if (b->fault.status) pl_fail(env, b->fault.status, "%s", b->fault.message);
    return pl_status(env);
}

plait_status pl_bind_model(pl_env *env, pl_model *model) {
    binder b = {.env = env};
    if (pl_visit_graphs(model->graph, bind_graph, &b) == PLAIT_OK) report(&b);
    pl_free(b.missing);
    return pl_status(env);
}

/* Opaque nodes */

static void infer_opaque(pl_infer *c) {
    for (int i = 0; i < c->out_count; i++)
        if (c->node->outputs[i]) c->out[i] = c->node->outputs[i]->type;
}

static plait_status run_opaque(pl_run *c) {
    return pl_explain_opaque(c->env, c->node);
}

#define OPAQUE                                                                                     \
    .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED | PL_OP_RANDOM, .infer = infer_opaque,           \
    .run = run_opaque, .axes = &pl_axes_lost, .no_gradient = "plait cannot run it"

static const pl_op missing_op = {"", OPAQUE}, misused_op = {"", OPAQUE};

bool pl_node_lacks_operator(const pl_node *node) {
    return node->op == &missing_op;
}

plait_status pl_explain_opaque(pl_env *env, const pl_node *node) {
    pl_node copy = *node;
    return bind_loaded(env, &copy);
}

static plait_status bind_graph_leniently(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next) {
        PL_TRY(check_opset(env, node));
        if (bind_loaded(env, node) == PLAIT_OK) continue;
        PL_TRY(pl_error_recover(env));
        node->op = node->op ? &misused_op : &missing_op;
        node->schema = NULL;
        node->is_opaque = true;
    }
    return PLAIT_OK;
}

plait_status pl_bind_leniently(pl_env *env, pl_model *model) {
    return pl_visit_graphs(model->graph, bind_graph_leniently, env);
}
