/* The types that inference starts from: those of a model's inputs, and of opaque nodes' outputs. */
#include "passes/analyse.h"

#include "base/map.h"
#include "base/spelling.h"
#include "ir/edit.h"
#include "ops/core/typing.h"
#include "shape/parse.h"
#include "shape/symbols.h"

#include <inttypes.h>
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

/* Known inputs */

static const pl_tensor *find_known(const pl_analysis_options *options, const pl_edge *input) {
    for (int i = options->known_count - 1; i >= 0; i--)
        if (strcmp(options->known[i].name, input->name) == 0) return options->known[i].value;
    return NULL;
}

/* Has a named size of a known input be the number that its value has there. */
static plait_status fix_size_of_known(input_typer *typer, const pl_edge *input, int axis) {
    pl_env *env = typer->algebra.env;
    const pl_dim *size = &input->type.dims[axis];
    const char *name =
        pl_arena_string(env, &typer->model->arena, pl_input_size_name(input, axis).text);
    if (!name) return pl_status(env);
    const pl_dim *earlier = pl_map_get(&typer->sizes, name);
    const pl_fixed_size *fixed =
        pl_find_fixed_size(typer->options->fixed, typer->options->fixed_count, name);
    int64_t wanted = fixed ? fixed->size : (earlier ? earlier : size)->n;
    if (wanted == size->n) return pl_map_put(env, &typer->sizes, name, (void *)size);
    return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                   "its value makes %s %" PRId64 ", but it is %" PRId64, name, size->n, wanted);
}

static bool suits(const pl_declared *declared, const pl_tensor *value) {
    if (!declared || declared->kind == PL_TYPE_UNKNOWN) return true;
    if (declared->kind != PL_TYPE_TENSOR || (declared->dtype && declared->dtype != value->dtype) ||
        (declared->rank >= 0 && declared->rank != value->rank))
        return false;
    for (int axis = 0; axis < declared->rank; axis++)
        if (declared->dims[axis].size >= 0 && declared->dims[axis].size != value->dims[axis])
            return false;
    return true;
}

static plait_status type_known_input(input_typer *typer, pl_edge *input, const pl_tensor *given) {
    pl_env *env = typer->algebra.env;
    const pl_declared *declared = input->declared;
    int rank = declared && declared->kind == PL_TYPE_TENSOR ? declared->rank : PL_UNKNOWN_RANK;
    pl_tensor value = *given;
    while (value.rank < pl_min(rank, PLAIT_MAX_RANK))
        value = pl_tensor_unsqueeze(value, 0);
    if (!suits(declared, &value))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "its value is %s, but the model needs %s",
                       pl_tensor_label(given).text, pl_declared_label(declared).text);
    /* A copy, since the caller may change the elements afterwards. */
    pl_tensor copy;
    PL_TRY(pl_tensor_clone(env, NULL, &value, &copy));
    const pl_tensor *kept = pl_model_keep_tensor(env, typer->model, &copy);
    pl_tensor_release(&copy);
    if (kept) pl_type_of_tensor(kept, &input->type);
    for (int axis = 0; axis < rank && !pl_failed(env); axis++)
        if (declared->dims[axis].size < 0) fix_size_of_known(typer, input, axis);
    return pl_status(env);
}

static plait_status type_known_inputs(input_typer *typer) {
    pl_env *env = typer->algebra.env;
    const pl_graph *graph = typer->model->graph;
    for (int i = 0; i < typer->options->known_count; i++) {
        pl_guess guess = {.typed = typer->options->known[i].name};
        pl_edge *input = NULL;
        for (int j = 0; j < graph->input_count && !input; j++) {
            if (strcmp(graph->inputs[j]->name, guess.typed) == 0) input = graph->inputs[j];
            pl_guess_consider(&guess, graph->inputs[j]->name);
        }
        if (!input) {
            pl_fail(env, PLAIT_INVALID_ARGUMENT, "the model has no input '%s'", guess.typed);
            return pl_error_suggest(env, &guess);
        }
        if (type_known_input(typer, input, find_known(typer->options, input)))
            return pl_error_prefix(env, "input '%s'", input->name);
    }
    return PLAIT_OK;
}

/* Other inputs */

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
    if (input->type.data && find_known(typer->options, input)) return PLAIT_OK;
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

/* Opaque nodes */

static pl_dim find_named_size(void *user, const char *name) {
    input_typer *typer = user;
    const pl_dim *size = pl_map_get(&typer->sizes, name);
    if (!size) pl_fail(typer->algebra.env, PLAIT_INVALID_DATA, "no size is called '%s'", name);
    return size ? *size : pl_dim_of(1);
}

/* Puts what a declared name stands for in place of the unknown in `size`: a size of the inputs, a
 * formula in those, or else the first unknown that had the name. */
static plait_status name_size(input_typer *typer, const char *name, pl_dim *size) {
    pl_env *env = typer->algebra.env;
    const pl_dim *named = pl_map_get(&typer->sizes, name);
    pl_dim found = named ? *named : pl_parse_size(&typer->algebra, name, find_named_size, typer);
    if (!pl_failed(env) && found.n >= 0) *size = found;
    PL_TRY(pl_error_recover(env));
    return named ? PLAIT_OK : pl_map_put(env, &typer->sizes, name, size);
}

static plait_status type_as_declared(input_typer *typer, pl_edge *edge) {
    const pl_declared *declared = pl_edge_declaration(edge);
    if (declared && declared->rank > PLAIT_MAX_RANK) return PLAIT_OK;
    PL_TRY(pl_type_from_declared(&typer->algebra, &typer->model->arena, declared, &edge->type));
    for (int axis = 0; pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        if (declared->dims[axis].size < 0 && !is_anonymous(declared->dims[axis].name))
            PL_TRY(name_size(typer, declared->dims[axis].name, &edge->type.dims[axis]));
    return PLAIT_OK;
}

static plait_status type_opaque_nodes(void *typer, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; node->is_opaque && i < node->output_count; i++)
            if (node->outputs[i]) PL_TRY(type_as_declared(typer, node->outputs[i]));
    return PLAIT_OK;
}

/* The whole */

plait_status pl_type_sources(pl_env *env, pl_model *model, const pl_analysis_options *options) {
    input_typer typer = {{env, model->symbols}, model, options};
    type_known_inputs(&typer);
    for (int i = 0; i < model->graph->input_count && !pl_failed(env); i++)
        if (type_input(&typer, model->graph->inputs[i]))
            pl_error_prefix(env, "input '%s'", model->graph->inputs[i]->name);
    if (!pl_failed(env)) check_fixed_sizes(&typer);
    if (!pl_failed(env) && options->unbound == PL_UNBOUND_DECLARED)
        pl_visit_graphs(model->graph, type_opaque_nodes, &typer);
    pl_map_free(&typer.sizes);
    return pl_status(env);
}

plait_status pl_find_input_size(pl_env *env, const pl_model *typed, const char *name,
                                pl_dim *out_size) {
    for (int i = 0; i < typed->graph->input_count; i++) {
        const pl_edge *input = typed->graph->inputs[i];
        if (!pl_type_is_ranked(&input->type) || !input->declared ||
            input->declared->rank != input->type.rank)
            continue;
        for (int axis = 0; axis < input->type.rank; axis++) {
            *out_size = input->type.dims[axis];
            int symbol = pl_dim_symbol(*out_size);
            if (input->declared->dims[axis].size < 0 &&
                (strcmp(pl_input_size_name(input, axis).text, name) == 0 ||
                 (symbol >= 0 && strcmp(pl_symbol_at(typed->symbols, symbol)->name, name) == 0)))
                return PLAIT_OK;
        }
    }
    *out_size = pl_dim_of(1);
    return fail_on_size_name(env, typed->graph, name);
}
