#include "passes/analyse.h"

#include "base/map.h"
#include "base/spelling.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "ops/core/typing.h"
#include "passes/autodiff.h"
#include "passes/verify.h"
#include "shape/symbols.h"

#include <string.h>

typedef struct input_typer {
    pl_algebra algebra;
    pl_model *model;
    const pl_analysis_options *options;
    pl_map sizes; /* From the name of a size to its pl_dim. */
} input_typer;

/* Exporters write these for a size that has no name, so two of them need not be equal. */
static bool is_anonymous(const char *name) {
    return !name || !*name || strcmp(name, "?") == 0 || strcmp(name, "None") == 0 ||
           strcmp(name, "-1") == 0;
}

const pl_fixed_size *pl_find_fixed_size(const pl_fixed_size *fixed, int count, const char *name) {
    for (int i = count - 1; i >= 0; i--)
        if (strcmp(fixed[i].name, name) == 0) return &fixed[i];
    return NULL;
}

pl_label pl_input_size_name(const pl_edge *input, int axis) {
    const char *name = input->declared->dims[axis].name;
    pl_label label = {""};
    if (is_anonymous(name))
        pl_label_printf(&label, "%.150s_%d", input->name, axis);
    else
        pl_label_printf(&label, "%s", name);
    return label;
}

static pl_dim size_of_axis(input_typer *typer, const pl_edge *input, int axis) {
    pl_env *env = typer->algebra.env;
    pl_arena *arena = &typer->model->arena;
    const char *name = pl_arena_string(env, arena, pl_input_size_name(input, axis).text);
    pl_dim *size = name ? pl_map_get(&typer->sizes, name) : NULL;
    if (size && !typer->options->independent_sizes) return *size;

    size = pl_arena_alloc(env, arena, 1, sizeof *size);
    if (!name || !size || pl_map_put(env, &typer->sizes, name, size)) return pl_dim_of(0);
    const pl_fixed_size *fixed =
        pl_find_fixed_size(typer->options->fixed, typer->options->fixed_count, name);
    *size =
        fixed ? pl_dim_of(fixed->size) : pl_symbol_add(&typer->algebra, name, input->index, axis);
    return *size;
}

static plait_status type_other_input(input_typer *typer, pl_edge *input) {
    PL_TRY(pl_type_from_declared(&typer->algebra, &typer->model->arena, input->declared,
                                 &input->type));
    for (pl_type *part = &input->type; part && typer->options->independent_sizes;
         part = (pl_type *)part->element)
        part->rank = PL_UNKNOWN_RANK;
    return PLAIT_OK;
}

static plait_status type_input(input_typer *typer, pl_edge *input) {
    const pl_declared *declared = input->declared;
    if (input->initializer && (typer->options->defaults_are_constant || !declared)) {
        pl_type_of_tensor(input->initializer, &input->type);
        if (!typer->options->defaults_are_constant) input->type.data = NULL;
        return PLAIT_OK;
    }
    if (!declared || declared->kind != PL_TYPE_TENSOR || declared->rank > PLAIT_MAX_RANK)
        return type_other_input(typer, input);
    pl_dim dims[PLAIT_MAX_RANK];
    for (int axis = 0; axis < declared->rank; axis++) {
        int64_t size = declared->dims[axis].size;
        dims[axis] = size >= 0 ? pl_dim_of(size) : size_of_axis(typer, input, axis);
    }
    input->type = pl_type_tensor(declared->dtype, declared->rank, dims);
    return pl_status(typer->algebra.env);
}

static plait_status fail_on_size_name(pl_env *env, const pl_graph *graph, const char *name) {
    pl_guess guess = {.typed = name};
    for (int i = 0; i < graph->input_count; i++) {
        const pl_declared *declared = graph->inputs[i]->declared;
        for (int axis = 0; declared && declared->kind == PL_TYPE_TENSOR && axis < declared->rank;
             axis++)
            if (declared->dims[axis].name) pl_guess_consider(&guess, declared->dims[axis].name);
    }
    pl_fail(env, PLAIT_INVALID_ARGUMENT, "no input has a size called '%s'", name);
    return pl_error_suggest(env, &guess);
}

static plait_status check_fixed_sizes(const input_typer *typer) {
    for (int i = 0; i < typer->options->fixed_count; i++) {
        const pl_fixed_size *fixed = &typer->options->fixed[i];
        if (!pl_map_get(&typer->sizes, fixed->name))
            return fail_on_size_name(typer->algebra.env, typer->model->graph, fixed->name);
        if (fixed->size < 0)
            return pl_fail(typer->algebra.env, PLAIT_INVALID_DATA,
                           "the size '%s' cannot be negative", fixed->name);
    }
    return PLAIT_OK;
}

static plait_status type_inputs(pl_env *env, pl_model *model, const pl_analysis_options *options) {
    input_typer typer = {{env, model->symbols}, model, options};
    for (int i = 0; i < model->graph->input_count && !pl_failed(env); i++)
        if (type_input(&typer, model->graph->inputs[i]))
            pl_error_prefix(env, "input '%s'", model->graph->inputs[i]->name);
    if (!pl_failed(env)) check_fixed_sizes(&typer);
    pl_map_free(&typer.sizes);
    return pl_status(env);
}

static plait_status analyse_copy(pl_env *env, pl_model *model, const pl_analysis_options *options) {
    PL_TRY(pl_inline_functions(env, model));
    PL_TRY(pl_bind_model(env, model));
    PL_TRY(pl_symbols_create(env, &model->symbols));
    PL_TRY(type_inputs(env, model, options));
    PL_TRY(pl_type_graph(env, model->graph));
    pl_conditions_finish(&(pl_algebra){env, model->symbols});
    PL_TRY(pl_end_pass(env, model, "inference"));
    pl_expand_gradient_operators(env, model);
    return pl_end_pass(env, model, "expanding Gradient operators");
}

plait_status pl_analyse(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                        pl_model **out_typed) {
    PL_TRY(pl_model_clone(env, model, out_typed));
    if (analyse_copy(env, *out_typed, options ? options : &(pl_analysis_options){0})) {
        pl_model_release(*out_typed);
        *out_typed = NULL;
    }
    return pl_status(env);
}

plait_status pl_declare_fixed_sizes(pl_env *env, const pl_model *typed, pl_model *model) {
    for (int i = 0; i < model->graph->input_count; i++) {
        pl_edge *input = model->graph->inputs[i];
        const pl_type *type = &typed->graph->inputs[i]->type;
        const pl_declared *old = input->declared;
        if (!old || !pl_type_is_ranked(type) || old->rank != type->rank) continue;
        for (int axis = 0; axis < old->rank; axis++)
            if (old->dims[axis].size < 0 && pl_dim_is_concrete(type->dims[axis]))
                PL_TRY(pl_declare_size(env, input, axis, type->dims[axis].n, NULL));
    }
    return PLAIT_OK;
}

plait_status pl_require_no_fault(pl_env *env, const pl_model *typed) {
    const pl_node *node = pl_graph_fault(typed->graph);
    if (!node) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_MODEL, "%s: %s", pl_node_label(node).text, node->fault);
}

static pl_edge *find_among(pl_edge *const *edges, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (edges[i] && strcmp(edges[i]->name, name) == 0) return edges[i];
    return NULL;
}

pl_edge *pl_find_edge(const pl_model *model, const char *name) {
    return pl_graph_find_edge(model->graph, name);
}

pl_edge *pl_graph_find_edge(const pl_graph *graph, const char *name) {
    if (!*name) return NULL;
    pl_edge *found = find_among(graph->inputs, graph->input_count, name);
    for (int i = 0; !found && i < pl_graph_output_count(graph); i++)
        if (strcmp(graph->ports[i].name, name) == 0) found = pl_graph_output(graph, i);
    if (!found) found = find_among(graph->initializers, graph->initializer_count, name);
    for (const pl_node *node = graph->first; !found && node; node = node->next)
        found = find_among(node->outputs, node->output_count, name);
    return found;
}
