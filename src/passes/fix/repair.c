/* A repair from end to end: freezing a copy of the model, typing it, and following the batch. */
#include "base/map.h"
#include "base/memory.h"
#include "ir/clone.h"
#include "passes/analyse.h"
#include "passes/clean.h"
#include "passes/fix/fixer.h"
#include "passes/verify.h"
#include "shape/symbols.h"

#include <inttypes.h>
#include <string.h>

typedef struct job {
    pl_fixer fixer;
    const char *name; /* Of the size that is being freed. */
    int *axes;        /* By input: the batch's axis, or -1. */
    /* The model's edges. Names are made unique, to match them with the typed copy's. */
    pl_map by_name;
} job;

static plait_status for_each_value(job *j, const pl_graph *graph, void (*visit)(job *, pl_edge *)) {
    for (int i = 0; i < graph->input_count; i++)
        visit(j, graph->inputs[i]);
    for (int i = 0; i < graph->initializer_count; i++)
        visit(j, graph->initializers[i]);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) visit(j, node->outputs[i]);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; pl_node_subgraph(node, i); i++)
            for_each_value(j, pl_node_subgraph(node, i), visit);
    return pl_status(j->fixer.env);
}

static void make_name_unique(job *j, pl_edge *edge) {
    pl_env *env = j->fixer.env;
    const char *name = edge->name;
    while (name && (!*name || pl_map_get(&j->by_name, name)))
        name = pl_arena_printf(env, &j->fixer.model->arena, "%s_%d", name, edge->id);
    if (name) pl_map_put(env, &j->by_name, edge->name = name, edge);
}

static void take_type(job *j, pl_edge *typed) {
    pl_edge *edge = pl_map_get(&j->by_name, typed->name);
    if (edge) edge->type = typed->type;
}

/* The inputs */

static bool is_named(const pl_edge *input, int axis, const char *name) {
    const pl_declared_dim *dim = &input->declared->dims[axis];
    return dim->size < 0 && strcmp(pl_input_size_name(input, axis).text, name) == 0;
}

/* Frees the input axes that are declared with `name` too. An input may have only one batch axis. */
static plait_status add_axes_named(job *j, const char *name) {
    const pl_graph *graph = j->fixer.model->graph;
    for (int i = 0; i < graph->input_count; i++) {
        const pl_edge *input = graph->inputs[i];
        for (int axis = 0; input->declared && input->declared->kind == PL_TYPE_TENSOR &&
                           axis < input->declared->rank;
             axis++) {
            if (!is_named(input, axis, name) || j->axes[i] == axis) continue;
            if (j->axes[i] >= 0)
                return pl_fail(j->fixer.env, PLAIT_INVALID_DATA,
                               "input '%s' would have '%s' on two axes", input->name, j->name);
            j->axes[i] = axis;
        }
    }
    return PLAIT_OK;
}

static plait_status choose_axes(job *j, const pl_input_axis *axes, int count) {
    const pl_graph *graph = j->fixer.model->graph;
    for (int i = 0; i < graph->input_count; i++)
        j->axes[i] = -1;
    for (int i = 0; i < count; i++) {
        int *axis = &j->axes[axes[i].input];
        if (*axis >= 0 && *axis != axes[i].axis)
            return pl_fail(j->fixer.env, PLAIT_INVALID_DATA,
                           "input '%s' would have '%s' on two axes",
                           graph->inputs[axes[i].input]->name, j->name);
        *axis = axes[i].axis;
    }
    for (int i = 0; i < count; i++) {
        const pl_edge *input = graph->inputs[axes[i].input];
        if (input->declared->dims[axes[i].axis].size < 0)
            PL_TRY(add_axes_named(j, pl_input_size_name(input, axes[i].axis).text));
    }
    return add_axes_named(j, j->name);
}

/* The size that a dynamic axis works at: the least from 1 up that meets the model's conditions. */
static plait_status find_working_size(job *j, int input, int64_t *out_size) {
    pl_env *env = j->fixer.env;
    pl_model *typed;
    PL_TRY(pl_analyse(env, j->fixer.model, NULL, &typed));
    int64_t *sizes = pl_alloc(env, (size_t)pl_symbol_count(typed->symbols), sizeof *sizes);
    if (!sizes || !pl_find_sizes(&(pl_algebra){env, typed->symbols}, 1, sizes) ||
        !pl_dim_evaluate(typed->graph->inputs[input]->type.dims[j->axes[input]], sizes, out_size))
        *out_size = 1;
    pl_free(sizes);
    pl_model_release(typed);
    return pl_status(env);
}

static plait_status find_frozen_size(job *j, int64_t *out_size) {
    const pl_graph *graph = j->fixer.model->graph;
    int first = -1;
    *out_size = -1;
    for (int i = 0; i < graph->input_count; i++) {
        if (j->axes[i] < 0) continue;
        int64_t size = graph->inputs[i]->declared->dims[j->axes[i]].size;
        if (size >= 0 && *out_size >= 0 && size != *out_size)
            return pl_fail(j->fixer.env, PLAIT_INVALID_DATA,
                           "'%s' cannot be both %" PRId64 ", as in input '%s', and %" PRId64
                           ", as in input '%s'",
                           j->name, *out_size, graph->inputs[first]->name, size,
                           graph->inputs[i]->name);
        if (first < 0 || size >= 0) first = i;
        if (size >= 0) *out_size = size;
    }
    if (*out_size < 0) PL_TRY(find_working_size(j, first, out_size));
    return *out_size > 0 ? PLAIT_OK
                         : pl_fail(j->fixer.env, PLAIT_INVALID_DATA,
                                   "the size is 0, which leaves nothing to follow");
}

static plait_status declare_inputs(job *j, int64_t size, const char *name) {
    const pl_graph *graph = j->fixer.model->graph;
    for (int i = 0; i < graph->input_count; i++)
        if (j->axes[i] >= 0)
            pl_declare_size(j->fixer.env, graph->inputs[i], j->axes[i], size, name);
    return pl_status(j->fixer.env);
}

/* The repair */

/* Pins the batch to its frozen size, analyses a copy, and gives each edge the type of its copy. */
static plait_status freeze(job *j, pl_repair *repair) {
    pl_fixer *f = &j->fixer;
    PL_TRY(find_frozen_size(j, &repair->frozen_size));
    PL_TRY(declare_inputs(j, repair->frozen_size, NULL));
    PL_TRY(for_each_value(j, f->model->graph, make_name_unique));
    PL_TRY(pl_model_clone(f->env, f->model, &repair->frozen));
    pl_analysis_options options = {.defaults_are_constant = f->model->info.ir_version < 4};
    PL_TRY(pl_analyse(f->env, f->model, &options, &repair->typed));
    PL_TRY(pl_require_no_fault(f->env, repair->typed));
    f->algebra = (pl_algebra){f->env, repair->typed->symbols};
    f->frozen = pl_dim_of(repair->frozen_size);
    return for_each_value(j, repair->typed->graph, take_type);
}

static void follow_batch(job *j) {
    pl_fixer *f = &j->fixer;
    pl_graph *graph = f->model->graph;
    pl_node *first = graph->first;
    f->at = first ? first : graph->results;
    for (int i = 0; i < graph->input_count; i++) {
        if (j->axes[i] < 0) continue;
        if (!f->size) f->size = pl_fix_size_of(f, graph->inputs[i], j->axes[i]);
        pl_fix_mark(f, graph->inputs[i], (pl_batch_place){j->axes[i], pl_dim_of(1)}, false);
    }
    pl_fix_nodes(f, graph, first);
}

static bool is_numbers(const pl_edge *edge) {
    return edge && edge->type.kind == PL_TYPE_TENSOR && pl_dtype_in(edge->type.dtype, PL_NUMBERS);
}

static bool is_result(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (!is_numbers(pl_output(use->node, 0))) return true;
    return false;
}

static void list_value(pl_fixer *f, pl_repair *repair, const pl_edge *edge) {
    pl_batch_state found = pl_fix_find(f, edge);
    if (!found.batched || !*edge->name || !is_numbers(edge) ||
        pl_arena_grow(f->env, &repair->typed->arena, &repair->values, (size_t)repair->value_count,
                      sizeof *repair->values))
        return;
    repair->values[repair->value_count++] = (pl_batched_value){
        edge->name, edge->producer ? pl_node_label(edge->producer) : (pl_label){"an input"},
        is_result(edge), found.place, found.rows.expr != NULL};
}

/* A subgraph's inputs and outputs keep their types, but not their frozen shapes. */
static plait_status forget_shapes(void *user, pl_graph *graph) {
    pl_fixer *f = user;
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) node->outputs[i]->declared = NULL;
    for (int i = 0; graph->owner && i < graph->input_count + pl_graph_output_count(graph); i++) {
        const pl_declared **slot = i < graph->input_count
                                       ? &graph->inputs[i]->declared
                                       : &graph->ports[i - graph->input_count].declared;
        for (; *slot; slot = &((pl_declared *)*slot)->element) {
            pl_declared *copy = pl_arena_copy(f->env, &f->model->arena, *slot, 1, sizeof *copy);
            pl_declared_dim *dims = pl_arena_alloc(f->env, &f->model->arena,
                                                   (size_t)pl_max((*slot)->rank, 0), sizeof *dims);
            if (!copy || !dims) return pl_status(f->env);
            for (int axis = 0; axis < copy->rank; axis++)
                dims[axis].size = -1;
            copy->dims = dims;
            *slot = copy;
        }
    }
    return PLAIT_OK;
}

plait_status pl_fix_forget_shapes(pl_fixer *f) {
    return pl_failed(f->env) ? pl_status(f->env)
                             : pl_visit_graphs(f->model->graph, forget_shapes, f);
}

static plait_status repair_model(job *j, const pl_input_axis *axes, int axis_count,
                                 pl_repair *repair) {
    pl_fixer *f = &j->fixer;
    pl_graph *graph = f->model->graph;
    PL_TRY(pl_inline_functions(f->env, f->model));
    PL_TRY(pl_remove_dead(f->env, f->model));
    PL_TRY(choose_axes(j, axes, axis_count));
    PL_TRY(freeze(j, repair));
    follow_batch(j);
    PL_TRY(pl_status(f->env));
    PL_TRY(pl_remove_dead(f->env, f->model));
    for (int i = 0; i < graph->input_count; i++)
        list_value(f, repair, graph->inputs[i]);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            list_value(f, repair, node->outputs[i]);
    PL_TRY(pl_fix_forget_shapes(f));
    PL_TRY(declare_inputs(j, -1, pl_arena_string(f->env, &f->model->arena, j->name)));
    return pl_failed(f->env) ? pl_status(f->env) : pl_model_clone(f->env, f->model, &repair->freed);
}

plait_status pl_free_axis(pl_env *env, const pl_model *model, const char *name,
                          const pl_input_axis *axes, int axis_count, pl_repair *out_repair) {
    *out_repair = (pl_repair){0};
    job j = {{env, .placeholder = {.name = "", .id = INT32_MAX}}, name};
    PL_TRY(pl_model_clone(env, model, &j.fixer.model));
    j.axes = pl_alloc(env, (size_t)model->graph->input_count, sizeof *j.axes);
    if (j.axes) repair_model(&j, axes, axis_count, out_repair);
    pl_free(j.axes);
    pl_free(j.fixer.table);
    pl_map_free(&j.by_name);
    pl_model_release(j.fixer.model);
    return pl_status(env);
}

void pl_repair_free(pl_repair *repair) {
    pl_model *models[] = {repair->freed, repair->typed, repair->frozen};
    for (int i = 0; i < PL_COUNT(models); i++)
        if (models[i]) pl_model_release(models[i]);
    *repair = (pl_repair){0};
}
