#include "passes/check.h"
#include "api/boundary.h"
#include "api/report_json.h"
#include "api/shapes.h"
#include "base/memory.h"
#include "viewer/page.h"

struct plait_report {
    pl_report found;
};

static plait_status read_known_inputs(pl_env *env, pl_arena *arena, const pl_value *inputs,
                                      pl_analysis_options *analysis) {
    if (!inputs) return PLAIT_OK;
    PL_TRY(pl_require_host(env, inputs));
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
    pl_size_range *ranges = pl_arena_alloc(env, arena, terms.range_count, sizeof *ranges);
    for (size_t i = 0; ranges && i < terms.range_count; i++) {
        plait_size_range range = terms.ranges[i];
        ranges[i] =
            (pl_size_range){range.name, {range.low, range.high, range.step ? range.step : 1}};
    }
    *out_contract = (pl_contract){(int)terms.expected_shape_count,
                                  (int)terms.independent_size_count,
                                  shapes,
                                  terms.independent_sizes,
                                  terms.strict,
                                  (int)terms.range_count,
                                  ranges};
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

static plait_status write_json(const plait_report *report, bool is_brief, char **out_json,
                               plait_error *error) {
    pl_env env;
    pl_env_init(&env, report->found.source->context);
    pl_text json = {.env = &env};
    pl_write_report(&json, &report->found, is_brief);
    return pl_finish_text(&json, out_json, error);
}

plait_status plait_report_json(const plait_report *report, char **out_json, plait_error *error) {
    return write_json(report, false, out_json, error);
}

plait_status plait_report_brief_json(const plait_report *report, char **out_json,
                                     plait_error *error) {
    return write_json(report, true, out_json, error);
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
