/* plait_model_compare() */
#include "plait/edit.h"

#include "api/boundary.h"
#include "api/session.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "tools/compare.h"
#include "tools/random_inputs.h"

#include <math.h>

/* Tolerances */

static bool is_coarse(plait_dtype dtype) {
    return pl_dtype_is_float(dtype) && pl_dtype_bits(dtype) <= 16;
}

static bool has_coarse_floats(const pl_model *model) {
    const pl_graph *graph = model->graph;
    for (int i = 0; i < graph->input_count; i++)
        if (graph->inputs[i]->declared && is_coarse(graph->inputs[i]->declared->dtype)) return true;
    for (int i = 0; i < graph->initializer_count; i++)
        if (is_coarse(graph->initializers[i]->initializer->dtype)) return true;
    return false;
}

static pl_tolerance choose_tolerance(pl_env *env, const plait_compare_options *options,
                                     pl_target target, const pl_model *a, const pl_model *b) {
    if (!isfinite(options->rtol) || !isfinite(options->atol) || options->atol < 0)
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "a tolerance must be a finite number, at least 0");
    bool is_rounded = target.device && target.precision != PLAIT_PRECISION_FLOAT32;
    double usual = is_rounded || has_coarse_floats(a) || (b && has_coarse_floats(b)) ? 2e-2 : 1e-3;
    return (pl_tolerance){options->rtol < 0 ? usual : options->rtol, options->atol};
}

/* Inputs */

static bool has_input(const pl_model *model, const char *name, pl_guess *guess) {
    for (int i = 0; model && i < model->graph->input_count; i++) {
        if (pl_key_same(pl_text_key(model->graph->inputs[i]->name), pl_text_key(name))) return true;
        pl_guess_consider(guess, model->graph->inputs[i]->name);
    }
    return false;
}

static plait_status check_names(pl_env *env, const pl_value *inputs, const pl_model *a,
                                const pl_model *b) {
    if (inputs->kind != PLAIT_DICT)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "named inputs must be in a dictionary");
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name = inputs->keys[i].text.data ? inputs->keys[i].text.data : "";
        pl_guess guess = {.typed = name};
        if (has_input(a, name, &guess) || has_input(b, name, &guess)) continue;
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is no input called '%s'", name);
        return pl_error_suggest(env, &guess);
    }
    return PLAIT_OK;
}

/* Adds a size for each that `a` leaves free and the same input of `b` fixes, so that made-up inputs
 * suit both a model and its frozen form. Returns how many there then are. */
static int add_frozen_sizes(pl_env *env, pl_arena *arena, const pl_model *a, const pl_model *b,
                            pl_fixed_size **sizes) {
    int count = 0;
    for (int i = 0; b && i < a->graph->input_count; i++) {
        const pl_edge *input = a->graph->inputs[i];
        const pl_edge *twin = input->initializer ? NULL : pl_find_edge(b, input->name);
        const pl_declared *free = input->declared, *frozen = twin ? twin->declared : NULL;
        if (!free || !frozen || free->kind != PL_TYPE_TENSOR || free->rank != frozen->rank)
            continue;
        for (int axis = 0; axis < free->rank; axis++) {
            if (free->dims[axis].size >= 0 || frozen->dims[axis].size < 0) continue;
            const char *name = pl_arena_string(env, arena, pl_input_size_name(input, axis).text);
            if (!name || pl_arena_grow(env, arena, sizes, (size_t)count, sizeof **sizes)) return 0;
            (*sizes)[count++] = (pl_fixed_size){name, frozen->dims[axis].size};
        }
    }
    return count;
}

static plait_status complete_inputs(pl_env *env, pl_arena *arena, const pl_model *a,
                                    const pl_model *b, const plait_compare_options *options,
                                    pl_value *inputs) {
    pl_fixed_size *sizes = NULL;
    int count = inputs->count ? 0 : add_frozen_sizes(env, arena, a, b, &sizes);
    for (size_t i = 0; i < options->fixed_size_count; i++) {
        PL_TRY(pl_arena_grow(env, arena, &sizes, (size_t)count, sizeof *sizes));
        sizes[count++] =
            (pl_fixed_size){options->fixed_sizes[i].name, options->fixed_sizes[i].size};
    }
    PL_TRY(pl_status(env));
    return pl_add_random_inputs(env, a, sizes, count, options->seed, inputs);
}

/* The report */

static void write_verdict(pl_text *json, const pl_value_verdict *verdict) {
    pl_json_string(pl_json_key(json, "value"), verdict->name);
    pl_json_string(pl_json_key(json, "node"), verdict->node ? pl_node_name(verdict->node) : NULL);
    pl_json_string(pl_json_key(json, "operator"), verdict->node ? verdict->node->op_type : NULL);
    pl_json_string(pl_json_key(json, "difference"), verdict->difference);
    pl_json_float(pl_json_key(json, "largest_error"), verdict->largest_error);
}

static void write_verdicts(pl_text *json, const pl_comparison *c) {
    pl_json_key(json, "first");
    if (c->first) {
        pl_json_open(json, '{');
        write_verdict(json, c->first);
        pl_json_string(pl_json_key(json, "step"), c->step);
        pl_json_close(json, '}');
    } else {
        pl_json_null(json);
    }
    pl_json_open(pl_json_key(json, "values"), '[');
    for (int i = 0; i < c->count; i++) {
        pl_json_open(json, '{');
        write_verdict(json, &c->verdicts[i]);
        pl_json_bool(pl_json_key(json, "output"), c->verdicts[i].is_output);
        pl_json_bool(pl_json_key(json, "namesake"), c->verdicts[i].is_namesake);
        pl_json_close(json, '}');
    }
    pl_json_close(json, ']');
}

static void write_report(pl_text *json, const pl_comparison *c, const pl_value *inputs,
                         size_t given_count) {
    pl_json_open(json, '{');
    pl_json_bool(pl_json_key(json, "ok"), !c->first);
    write_verdicts(json, c);
    pl_json_open(pl_json_key(json, "unmatched"), '[');
    for (int i = 0; i < c->unmatched_count; i++)
        pl_json_string(json, c->unmatched[i]);
    pl_json_close(json, ']');
    pl_json_open(pl_json_key(json, "made_up"), '[');
    for (size_t i = given_count; i < inputs->count; i++)
        pl_json_string(json, inputs->keys[i].text.data);
    pl_json_close(json, ']');
    pl_json_float(pl_json_key(json, "rtol"), c->tolerance.relative);
    pl_json_float(pl_json_key(json, "atol"), c->tolerance.absolute);
    pl_json_close(json, '}');
}

static plait_status compare(pl_env *env, const pl_model *a, const pl_model *b,
                            const plait_compare_options *options, pl_value *inputs,
                            pl_comparison *c) {
    pl_env_watch(env, &options->interrupt);
    c->outputs_only = options->outputs_only;
    if (options->threads < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the number of threads cannot be negative");
    PL_TRY(
        pl_read_placement(env, options->threads, options->device, options->precision, &c->session));
    c->session.target.no_winograd = options->no_winograd;
    c->tolerance = choose_tolerance(env, options, c->session.target, a, b);
    if (b && (c->session.target.device || options->precision != PLAIT_PRECISION_FLOAT32))
        pl_fail(env, PLAIT_INVALID_ARGUMENT,
                "two models both run plainly; a device or a precision is for comparing one");
    PL_TRY(pl_status(env));
    PL_TRY(pl_require_host(env, inputs));
    PL_TRY(check_names(env, inputs, a, b));
    PL_TRY(complete_inputs(env, &c->arena, a, b, options, inputs));
    return b ? pl_compare_models(env, a, b, inputs, c) : pl_compare_plans(env, a, inputs, c);
}

plait_status plait_model_compare(const plait_model *a, const plait_model *b,
                                 const plait_value *inputs, const plait_compare_options *options,
                                 bool *out_same, char **out_json, plait_error *error) {
    pl_env env;
    const pl_model *first = pl_begin_with_model(&env, a);
    plait_compare_options settings;
    plait_compare_options_init(&settings, sizeof settings);
    if (options) pl_read_options(&env, options, &settings, sizeof settings);
    pl_value completed = {.kind = PLAIT_DICT};
    if (inputs && !pl_failed(&env)) pl_value_share(&env, inputs, &completed);
    size_t given_count = completed.count;
    pl_comparison comparison = {0};
    pl_text json = {.env = &env};
    if (!pl_failed(&env) &&
        !compare(&env, first, pl_model_of(b), &settings, &completed, &comparison) && out_json)
        write_report(&json, &comparison, &completed, given_count);
    if (out_same) *out_same = !pl_failed(&env) && !comparison.first;
    pl_arena_free(&comparison.arena);
    pl_value_release(&completed);
    return out_json ? pl_finish_text(&json, out_json, error) : pl_env_finish(&env, error);
}
