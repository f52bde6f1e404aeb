#include "plait/model.h"

#include "api/boundary.h"
#include "base/json.h"
#include "base/spelling.h"
#include "io/onnx.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "passes/names.h"
#include "passes/verify.h"

#include <string.h>

static plait_status require_tensors_by_name(pl_env *env, const pl_value *dict, const char *role) {
    bool suits = !dict || dict->kind == PLAIT_DICT;
    for (size_t i = 0; suits && dict && i < dict->count; i++)
        suits = dict->keys[i].text.data && dict->items[i].kind == PLAIT_TENSOR;
    if (!suits) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the %s must be tensors by name", role);
    return pl_require_host(env, dict);
}

static plait_status read_load_options(pl_env *env, const plait_load_options *given,
                                      plait_load_options *out_options) {
    PL_TRY(pl_read_options(env, given, out_options, sizeof *out_options));
    PL_TRY(require_tensors_by_name(env, out_options->data_files, "files of external data"));
    return require_tensors_by_name(env, out_options->initializers, "initializers");
}

plait_status plait_model_load_with(plait_context *context, const char *path,
                                   const plait_load_options *options, plait_model **out_model,
                                   plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_model *model = NULL;
    plait_load_options sources;
    if (!read_load_options(&env, options, &sources) &&
        !pl_onnx_load_with(&env, path, sources, &model))
        pl_review_opsets(&env, model);
    return pl_finish_model(&env, model, out_model, error);
}

plait_status plait_model_parse_with(plait_context *context, const void *bytes, size_t size,
                                    const plait_load_options *options, plait_model **out_model,
                                    plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_model *model = NULL;
    plait_load_options sources;
    if (!read_load_options(&env, options, &sources) &&
        !pl_onnx_parse_with(&env, bytes, size, sources, &model))
        pl_review_opsets(&env, model);
    return pl_finish_model(&env, model, out_model, error);
}

plait_status plait_model_load(plait_context *context, const char *path, plait_model **out_model,
                              plait_error *error) {
    return plait_model_load_with(context, path, NULL, out_model, error);
}

plait_status plait_model_parse(plait_context *context, const void *bytes, size_t size,
                               plait_model **out_model, plait_error *error) {
    return plait_model_parse_with(context, bytes, size, NULL, out_model, error);
}

plait_status plait_model_save(const plait_model *model, const char *path, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    if (pl_verify_structure(&env, source) == PLAIT_OK) pl_onnx_save(&env, source, path);
    return pl_env_finish(&env, error);
}

plait_status plait_model_serialize(const plait_model *model, void **out_bytes, size_t *out_size,
                                   plait_error *error) {
    pl_env env;
    *out_bytes = NULL;
    *out_size = 0;
    const pl_model *source = pl_begin_with_model(&env, model);
    if (pl_verify_structure(&env, source) == PLAIT_OK)
        pl_onnx_serialize(&env, source, out_bytes, out_size);
    return pl_env_finish(&env, error);
}

void plait_model_release(plait_model *model) {
    if (model) pl_model_release((pl_model *)model);
}

static plait_status expose(pl_env *env, pl_model *model, const char *name) {
    pl_graph *graph = model->graph;
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        if (strcmp(graph->ports[i].name, name) == 0) return PLAIT_OK;
    pl_edge *edge = pl_find_edge(model, name);
    if (!edge) return pl_fail_on_unknown_value(env, graph, name);
    return pl_graph_add_output(env, graph, edge, name);
}

plait_status plait_model_expose(const plait_model *model, const char *const *names, int count,
                                plait_model **out_model, plait_error *error) {
    pl_env env;
    pl_model *copy = NULL;
    pl_model_clone(&env, pl_begin_with_model(&env, model), &copy);
    for (int i = 0; i < count && !pl_failed(&env); i++)
        expose(&env, copy, names[i]);
    return pl_finish_model(&env, copy, out_model, error);
}

const char *plait_model_warning(const plait_model *model, int index) {
    const pl_model *self = pl_model_of(model);
    return index >= 0 && index < self->warning_count ? self->warnings[index] : NULL;
}

const char *plait_model_data_file(const plait_model *model, int index) {
    const pl_model_info *info = &pl_model_of(model)->info;
    return index >= 0 && index < info->data_file_count ? info->data_files[index] : NULL;
}

static void write_text(pl_text *json, const char *key, const char *text) {
    pl_json_string(pl_json_key(json, key), text ? text : "");
}

plait_status plait_model_metadata(const plait_model *model, char **out_json, plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    const pl_model_info *info = &self->info;
    pl_text json = {.env = &env};
    pl_json_open(&json, '{');
    pl_json_int(pl_json_key(&json, "ir_version"), info->ir_version);
    pl_json_int(pl_json_key(&json, "opset"), pl_model_opset(self, ""));
    write_text(&json, "producer", info->producer_name);
    write_text(&json, "producer_version", info->producer_version);
    write_text(&json, "domain", info->domain);
    pl_json_int(pl_json_key(&json, "version"), info->model_version);
    write_text(&json, "doc", info->doc);
    write_text(&json, "graph", self->graph->name);
    write_text(&json, "graph_doc", info->graph_doc);
    pl_json_open(pl_json_key(&json, "properties"), '{');
    for (int i = 0; i < info->property_count; i++)
        write_text(&json, info->properties[i].key, info->properties[i].value);
    pl_json_close(&json, '}');
    pl_json_close(&json, '}');
    return pl_finish_text(&json, out_json, error);
}

int plait_model_input_count(const plait_model *model) {
    return pl_model_of(model)->graph->input_count;
}

static const pl_edge *input_at(const plait_model *model, int index) {
    const pl_graph *graph = pl_model_of(model)->graph;
    return index >= 0 && index < graph->input_count ? graph->inputs[index] : NULL;
}

const char *plait_model_input_name(const plait_model *model, int index) {
    const pl_edge *input = input_at(model, index);
    return input ? input->name : NULL;
}

const plait_type *plait_model_input_type(const plait_model *model, int index) {
    const pl_edge *input = input_at(model, index);
    return input ? (const plait_type *)input->declared : NULL;
}

bool plait_model_input_has_default(const plait_model *model, int index) {
    const pl_edge *input = input_at(model, index);
    return input && input->initializer;
}

int plait_model_output_count(const plait_model *model) {
    return pl_graph_output_count(pl_model_of(model)->graph);
}

static const pl_port *output_at(const plait_model *model, int index) {
    const pl_graph *graph = pl_model_of(model)->graph;
    return index >= 0 && index < pl_graph_output_count(graph) ? &graph->ports[index] : NULL;
}

const char *plait_model_output_name(const plait_model *model, int index) {
    const pl_port *port = output_at(model, index);
    return port ? port->name : NULL;
}

const plait_type *plait_model_output_type(const plait_model *model, int index) {
    const pl_port *port = output_at(model, index);
    return port ? (const plait_type *)port->declared : NULL;
}

/* Finds `name` among the model's inputs or outputs, as `what` and `name_at` say. */
static plait_status find_name(const plait_model *model, const char *what,
                              const char *(*name_at)(const plait_model *, int), const char *name,
                              int *out_index, plait_error *error) {
    for (*out_index = 0; name_at(model, *out_index); ++*out_index)
        if (strcmp(name_at(model, *out_index), name) == 0) return PLAIT_OK;
    *out_index = 0;

    pl_guess guess = {.typed = name};
    pl_label names = {0};
    for (int i = 0; name_at(model, i); i++) {
        pl_guess_consider(&guess, name_at(model, i));
        pl_label_printf(&names, "%s'%s'", i ? ", " : "", name_at(model, i));
    }
    pl_env env;
    pl_env_init(&env, NULL);
    pl_fail(&env, PLAIT_INVALID_DATA, "the model has no %s '%s'", what, name);
    if (!guess.best) pl_error_append(&env, "; it has %s", names.text[0] ? names.text : "none");
    pl_error_suggest(&env, &guess);
    return pl_env_finish(&env, error);
}

plait_status plait_model_find_input(const plait_model *model, const char *name, int *out_index,
                                    plait_error *error) {
    return find_name(model, "input", plait_model_input_name, name, out_index, error);
}

plait_status plait_model_find_output(const plait_model *model, const char *name, int *out_index,
                                     plait_error *error) {
    return find_name(model, "output", plait_model_output_name, name, out_index, error);
}
