/* plait_model_summarize() */
#include "plait/inspect.h"

#include "api/boundary.h"
#include "base/json.h"
#include "base/memory.h"
#include "ir/edit.h"
#include "ops/core/op.h"
#include "passes/census.h"
#include "shape/symbols.h"

#include <string.h>

static bool is_supported(const pl_model *model, const pl_node *node) {
    for (int i = 0; i < model->function_count; i++)
        if (strcmp(model->functions[i].name, node->op_type) == 0 &&
            strcmp(model->functions[i].domain, node->domain) == 0)
            return true;
    for (const pl_op *const *op = model->user_ops; op && *op; op++)
        if (strcmp((*op)->name, node->op_type) == 0 && strcmp(pl_op_domain(*op), node->domain) == 0)
            return true;
    const pl_op *op = pl_op_find(node->domain, node->op_type);
    return op && node->opset >= op->since;
}

static void write_census(pl_text *json, const pl_model *model) {
    pl_census c;
    pl_take_census(json->env, model, &c);
    pl_json_open(pl_json_key(json, "operators"), '{');
    for (size_t i = 0; i < c.tally_count; i++)
        pl_json_int(pl_json_key(json, c.tallies[i]->name), c.tallies[i]->count);
    pl_json_close(json, '}');
    pl_json_int(pl_json_key(json, "nodes"), c.nodes);
    pl_json_open(pl_json_key(json, "unsupported"), '[');
    for (size_t i = 0; i < c.tally_count; i++)
        if (!is_supported(model, c.tallies[i]->sample)) pl_json_string(json, c.tallies[i]->name);
    pl_json_close(json, ']');
    pl_json_open(pl_json_key(json, "weights"), '{');
    pl_json_int(pl_json_key(json, "tensors"), c.tensors);
    pl_json_int(pl_json_key(json, "elements"), c.elements);
    pl_json_int(pl_json_key(json, "bytes"), c.bytes);
    pl_json_close(json, '}');
    pl_census_free(&c);
}

static bool has_known_ranks(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !pl_type_is_ranked(&pl_input(node, i)->type)) return false;
    return pl_output(node, 0) && pl_type_is_ranked(&pl_output(node, 0)->type);
}

/* Counts the main graph alone, since how often a subgraph runs depends on data. */
static pl_dim count_flops(pl_algebra *algebra, const pl_graph *graph) {
    pl_dim total = pl_dim_of(0);
    for (const pl_node *node = graph->first; node; node = node->next) {
        if (!node->op || !node->op->flops) continue;
        if (node->fault || !has_known_ranks(node)) return pl_dim_unknown(algebra);
        total = pl_dim_add(algebra, total, node->op->flops(algebra, node));
    }
    return total;
}

static void write_flops(pl_text *json, const pl_model *typed) {
    pl_dim flops = count_flops(&(pl_algebra){json->env, typed->symbols}, typed->graph);
    bool overflowed = pl_error_is_recoverable(json->env);
    pl_error_recover(json->env);
    if (!overflowed && pl_dim_is_concrete(flops)) {
        pl_json_int(json, flops.n);
        return;
    }
    pl_text formula = {.env = json->env};
    if (!overflowed && pl_dim_is_static(flops)) pl_dim_print(&formula, flops);
    pl_json_string(json, formula.data);
    pl_free(formula.data);
}

static void write_analysis(pl_text *json, const pl_model *model,
                           const plait_inspect_options *options) {
    pl_env *env = json->env;
    pl_model *typed;
    if (!pl_analyse_at(env, model, options->fixed_sizes, options->fixed_size_count, &typed))
        pl_require_no_fault(env, typed);
    plait_error problem = env->error;
    pl_error_recover(env);
    pl_json_key(json, "flops");
    if (problem.status == PLAIT_OK)
        write_flops(json, typed);
    else
        pl_json_null(json);
    pl_json_string(pl_json_key(json, "problem"), problem.status ? problem.message : NULL);
    if (typed) pl_model_release(typed);
}

plait_status plait_model_summarize(const plait_model *model, const plait_inspect_options *options,
                                   char **out_json, plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_inspect_options settings;
    pl_read_options(&env, options, &settings, sizeof settings);
    pl_env_watch(&env, &settings.interrupt);

    pl_text json = {.env = &env};
    pl_json_open(&json, '{');
    pl_json_open(pl_json_key(&json, "opsets"), '{');
    for (int i = 0; i < self->opset_count; i++) {
        const char *domain = self->opsets[i].domain;
        pl_json_int(pl_json_key(&json, *domain ? domain : "ai.onnx"), self->opsets[i].version);
    }
    pl_json_close(&json, '}');
    write_census(&json, self);
    if (!pl_failed(&env)) write_analysis(&json, self, &settings);
    pl_json_close(&json, '}');
    return pl_finish_text(&json, out_json, error);
}
