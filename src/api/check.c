#include "passes/check.h"
#include "api/boundary.h"
#include "api/shapes.h"
#include "base/json.h"
#include "base/memory.h"
#include "shape/symbols.h"
#include "viewer/page.h"

struct plait_report {
    pl_report found;
};

static plait_status read_known_inputs(pl_env *env, pl_arena *arena, const pl_value *inputs,
                                      pl_analysis_options *analysis) {
    if (!inputs) return PLAIT_OK;
    if (inputs->kind != PLAIT_DICT)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the known inputs must be a dictionary");
    pl_known_input *known = pl_arena_alloc(env, arena, inputs->count, sizeof *known);
    for (size_t i = 0; known && i < inputs->count; i++) {
        known[i] = (pl_known_input){inputs->keys[i].text.data, &inputs->items[i].tensor};
        if (!known[i].name)
            return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a known input's key must be its name");
        if (inputs->items[i].kind != PLAIT_TENSOR)
            return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                           "input '%s': only a tensor can be taken as known", known[i].name);
    }
    analysis->known = known;
    analysis->known_count = (int)inputs->count;
    return pl_status(env);
}

static plait_status read_contract(pl_env *env, pl_arena *arena, const plait_contract *given,
                                  pl_analysis_options *analysis, pl_contract *out_contract) {
    plait_contract terms;
    PL_TRY(pl_read_options(env, given, &terms, sizeof terms));
    pl_expected_shape *shapes =
        pl_arena_alloc(env, arena, terms.expected_shape_count, sizeof *shapes);
    for (size_t i = 0; shapes && i < terms.expected_shape_count; i++)
        shapes[i] =
            (pl_expected_shape){terms.expected_shapes[i].value, terms.expected_shapes[i].sizes};
    *out_contract =
        (pl_contract){(int)terms.expected_shape_count, (int)terms.independent_size_count, shapes,
                      terms.independent_sizes, terms.strict};
    analysis->unbound = terms.assume_declared ? PL_UNBOUND_DECLARED : PL_UNBOUND_UNKNOWN;
    return read_known_inputs(env, arena, terms.known_inputs, analysis);
}

plait_status plait_model_check_contract(const plait_model *model,
                                        const plait_shape_options *options,
                                        const plait_contract *contract, plait_report **out_report,
                                        plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_analysis_options analysis = pl_read_shape_options(&env, source, options);
    pl_arena arena = {0};
    pl_contract terms = {0};
    read_contract(&env, &arena, contract, &analysis, &terms);
    *out_report = pl_failed(&env) ? NULL : pl_alloc(&env, 1, sizeof(plait_report));
    if (*out_report && pl_check_contract(&env, source, &analysis, &terms, &(*out_report)->found)) {
        plait_report_release(*out_report);
        *out_report = NULL;
    }
    pl_arena_free(&arena);
    pl_free((void *)analysis.fixed);
    return pl_env_finish(&env, error);
}

plait_status plait_model_check(const plait_model *model, const plait_shape_options *options,
                               plait_report **out_report, plait_error *error) {
    return plait_model_check_contract(model, options, NULL, out_report, error);
}

void plait_report_release(plait_report *report) {
    if (report) pl_report_free(&report->found);
    pl_free(report);
}

bool plait_report_ok(const plait_report *report) {
    return pl_report_passes(&report->found);
}

/* JSON */

static void write_type(pl_text *json, const pl_type *type) {
    static const char *const kinds[] = {"unknown", "unknown", "sequence", "map", "optional"};
    bool has_dtype = type->kind == PL_TYPE_TENSOR && type->dtype;
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "type"),
                   has_dtype ? pl_dtype_name(type->dtype) : kinds[type->kind]);
    if (pl_type_is_ranked(type)) {
        pl_json_open(pl_json_key(json, "shape"), '[');
        for (int axis = 0; axis < type->rank; axis++)
            pl_json_size(json, type->dims[axis]);
        pl_json_close(json, ']');
    } else {
        pl_json_null(pl_json_key(json, "shape"));
    }
    if (type->kind == PL_TYPE_SEQUENCE) pl_json_size(pl_json_key(json, "length"), type->length);
    if (type->element) write_type(pl_json_key(json, "element"), type->element);
    pl_json_close(json, '}');
}

static void write_values(pl_text *json, const pl_report *report, pl_edge *const *edges, int count) {
    for (int i = 0; i < count; i++) {
        const pl_type *type = edges[i] ? pl_report_type(report, edges[i]->name) : NULL;
        if (type) write_type(pl_json_key(json, edges[i]->name), type);
    }
}

static void write_graph(pl_text *json, const pl_report *report) {
    const pl_graph *graph = report->source->graph;
    pl_json_open(json, '{');
    write_values(json, report, graph->inputs, graph->input_count);
    write_values(json, report, graph->initializers, graph->initializer_count);
    for (const pl_node *node = graph->first; node; node = node->next)
        write_values(json, report, node->outputs, node->output_count);
    pl_json_close(json, '}');
}

static void write_named(pl_text *json, pl_edge *const *edges, int count) {
    for (int i = 0; i < count; i++)
        if (edges[i] && *edges[i]->name)
            write_type(pl_json_key(json, edges[i]->name), &edges[i]->type);
}

static void write_subgraph(pl_text *json, const pl_reached_graph *reached) {
    const pl_graph *graph = reached->graph;
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "node"), pl_node_name(graph->owner));
    pl_json_string(pl_json_key(json, "attribute"), reached->attribute);
    pl_json_string(pl_json_key(json, "when"), *reached->when ? reached->when : "True");
    pl_json_open(pl_json_key(json, "values"), '{');
    write_named(json, graph->inputs, graph->input_count);
    write_named(json, graph->initializers, graph->initializer_count);
    for (const pl_node *node = graph->first; node; node = node->next)
        write_named(json, node->outputs, node->output_count);
    pl_json_close(json, '}');
    pl_json_close(json, '}');
}

static void write_symbols(pl_text *json, const pl_model *typed) {
    pl_json_open(json, '{');
    for (int i = 0; typed && i < pl_symbol_count(typed->symbols); i++) {
        const pl_symbol *symbol = pl_symbol_at(typed->symbols, i);
        pl_json_open(pl_json_key(json, symbol->name), '[');
        pl_json_string(json, typed->graph->inputs[symbol->input]->name);
        pl_json_int(json, symbol->axis);
        pl_json_close(json, ']');
    }
    pl_json_close(json, '}');
}

static void write_unknowns(pl_text *json, const pl_report *report) {
    pl_json_open(json, '{');
    for (int i = 0; i < report->unknown_count; i++) {
        const pl_unknown_size *unknown = &report->unknowns[i];
        pl_json_open(pl_json_key(json, pl_dim_label(unknown->size).text), '{');
        pl_json_string(pl_json_key(json, "node"), unknown->node);
        if (unknown->is_bounded)
            pl_json_size(pl_json_key(json, "at_most"), unknown->most);
        else
            pl_json_null(pl_json_key(json, "at_most"));
        pl_json_close(json, '}');
    }
    pl_json_close(json, '}');
}

static void write_requirement(pl_text *json, const pl_requirement *requirement) {
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "condition"), requirement->condition);
    pl_json_string(pl_json_key(json, "node"), requirement->node);
    if (requirement->when) pl_json_string(pl_json_key(json, "when"), requirement->when);
    pl_json_open(pl_json_key(json, "fails_at"), '{');
    for (int i = 0; i < requirement->example_count; i++)
        pl_json_int(pl_json_key(json, requirement->example[i].name), requirement->example[i].size);
    pl_json_close(json, '}');
    pl_json_close(json, '}');
}

static void write_requirements(pl_text *json, const pl_requirements *requirements) {
    pl_json_open(json, '[');
    for (int i = 0; i < requirements->count; i++)
        write_requirement(json, &requirements->items[i]);
    pl_json_close(json, ']');
}

static void write_findings(pl_text *json, const pl_findings *findings) {
    pl_json_open(json, '[');
    for (int i = 0; i < findings->count; i++) {
        pl_json_open(json, '{');
        pl_json_string(pl_json_key(json, "node"), findings->items[i].node);
        pl_json_string(pl_json_key(json, "message"), findings->items[i].message);
        if (findings->items[i].dynamic)
            pl_json_string(pl_json_key(json, "dynamic"), findings->items[i].dynamic);
        if (findings->items[i].within)
            pl_json_string(pl_json_key(json, "within"), findings->items[i].within);
        pl_json_close(json, '}');
    }
    pl_json_close(json, ']');
}

plait_status plait_report_json(const plait_report *report, char **out_json, plait_error *error) {
    const pl_report *found = &report->found;
    pl_env env;
    pl_env_init(&env, found->source->context);
    pl_text json = {.env = &env};
    pl_json_open(&json, '{');
    pl_json_bool(pl_json_key(&json, "ok"), plait_report_ok(report));
    write_symbols(pl_json_key(&json, "symbols"), found->typed);
    write_unknowns(pl_json_key(&json, "unknowns"), found);
    write_graph(pl_json_key(&json, "values"), found);
    pl_json_open(pl_json_key(&json, "subgraphs"), '[');
    for (int i = 0; i < found->subgraph_count; i++)
        write_subgraph(&json, &found->subgraphs[i]);
    pl_json_close(&json, ']');
    write_requirements(pl_json_key(&json, "requires"), &found->requirements);
    write_requirements(pl_json_key(&json, "requires_if"), &found->requirements_if);
    write_findings(pl_json_key(&json, "errors"), &found->errors);
    write_findings(pl_json_key(&json, "warnings"), &found->warnings);
    pl_json_close(&json, '}');
    return pl_finish_text(&json, out_json, error);
}

plait_status plait_report_dot(const plait_report *report, char **out_dot, plait_error *error) {
    pl_env env;
    pl_env_init(&env, report->found.source->context);
    pl_text dot = {.env = &env};
    pl_report_draw(&dot, &report->found);
    return pl_finish_text(&dot, out_dot, error);
}

plait_status plait_report_html(const plait_report *report, char **out_html, plait_error *error) {
    char *json;
    *out_html = NULL;
    PL_TRY(plait_report_json(report, &json, error));
    pl_env env;
    pl_env_init(&env, report->found.source->context);
    pl_text html = {.env = &env};
    pl_write_page(&html, &report->found, json);
    pl_free(json);
    return pl_finish_text(&html, out_html, error);
}

plait_status plait_report_annotate(const plait_report *report, plait_model **out_model,
                                   plait_error *error) {
    pl_env env;
    pl_env_init(&env, report->found.source->context);
    pl_model *model = NULL;
    pl_report_annotate(&env, &report->found, &model);
    return pl_finish_model(&env, model, out_model, error);
}
