/* Running one side of a comparison, and judging one value. */
#include "tools/compare.h"

#include "base/memory.h"
#include "base/value_ops.h"

#include <float.h>
#include <math.h>

/* Running */

const pl_value **pl_look_up_inputs(pl_env *env, const pl_graph *graph, const pl_value *inputs) {
    const pl_value **ordered = pl_alloc(env, (size_t)graph->input_count, sizeof(const pl_value *));
    for (int i = 0; ordered && i < graph->input_count; i++)
        ordered[i] = pl_dict_find(inputs, pl_text_key(graph->inputs[i]->name));
    return ordered;
}

plait_status pl_run_once(pl_env *env, const pl_model *model, const pl_session_options *options,
                         const pl_value *const *inputs, pl_run_outcome *out_outcome) {
    int count = pl_graph_output_count(model->graph);
    *out_outcome =
        (pl_run_outcome){.values = pl_alloc_zeroed(env, (size_t)count, sizeof(pl_value))};
    PL_TRY(pl_status(env));
    out_outcome->count = count;
    PL_TRY(pl_session_create(env, model, options, &out_outcome->session));
    return pl_session_run(env, out_outcome->session, inputs, NULL, out_outcome->values);
}

void pl_outcome_free(pl_run_outcome *outcome) {
    for (int i = 0; i < outcome->count; i++)
        pl_value_release(&outcome->values[i]);
    pl_free(outcome->values);
    pl_session_destroy(outcome->session);
    *outcome = (pl_run_outcome){0};
}

/* Judging. A sum that cancels keeps the error of its terms, so an element may also be off by a
 * share of a typical element. That is a median, which the huge numbers in a mask do not sway. */

enum { LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG, EXPONENTS = DBL_MAX_EXP - LEAST_EXPONENT };

typedef struct survey {
    pl_env *env;
    bool has_floats;
    double largest_error;
    int64_t counted, exponents[EXPONENTS]; /* Of the expected floats that are finite and not 0. */
} survey;

static void survey_elements(survey *s, const double *expected, const double *actual, int64_t count,
                            bool are_floats) {
    s->has_floats |= are_floats;
    for (int64_t i = 0; i < count; i++) {
        double error = fabs(expected[i] - actual[i]);
        if (isnan(expected[i]) != isnan(actual[i])) error = INFINITY;
        if (error > s->largest_error) s->largest_error = error;
        if (!are_floats || expected[i] == 0 || !isfinite(expected[i])) continue;
        s->exponents[ilogb(expected[i]) - LEAST_EXPONENT]++;
        s->counted++;
    }
}

static void survey_tensors(survey *s, const pl_tensor *expected, const pl_tensor *actual) {
    pl_tensor x = {0}, y = {0};
    if (expected->dtype != actual->dtype || !pl_tensor_same_shape(expected, actual) ||
        !pl_dtype_in(expected->dtype, PL_NUMBERS)) {
        s->largest_error = NAN;
        s->has_floats |= expected->dtype == PLAIT_COMPLEX64 || expected->dtype == PLAIT_COMPLEX128;
    } else if (!pl_tensor_dense(s->env, NULL, expected, PLAIT_FLOAT64, &x) &&
               !pl_tensor_dense(s->env, NULL, actual, PLAIT_FLOAT64, &y)) {
        survey_elements(s, x.data, y.data, pl_tensor_count(&x), pl_dtype_is_float(expected->dtype));
    }
    pl_tensor_release(&x);
    pl_tensor_release(&y);
}

static void survey_values(survey *s, const pl_value *expected, const pl_value *actual) {
    if (expected->kind != actual->kind || expected->count != actual->count) {
        s->largest_error = NAN;
        return;
    }
    if (expected->kind == PLAIT_TENSOR) survey_tensors(s, &expected->tensor, &actual->tensor);
    for (size_t i = 0; i < expected->count && !pl_failed(s->env); i++)
        survey_values(s, &expected->items[i], &actual->items[i]);
}

/* The median magnitude, rounded down to a power of two; 0 if there is none. */
static double typical_magnitude(const survey *s) {
    int64_t seen = 0;
    for (int i = 0; s->counted > 0 && i < EXPONENTS; i++)
        if (2 * (seen += s->exponents[i]) >= s->counted) return ldexp(1, i + LEAST_EXPONENT);
    return 0;
}

plait_status pl_judge(pl_env *env, pl_comparison *comparison, const pl_value *expected,
                      const pl_value *actual, pl_value_verdict *verdict) {
    survey s = {env};
    PL_TRY(pl_poll(env));
    survey_values(&s, expected, actual);
    PL_TRY(pl_status(env));
    verdict->largest_error = s.largest_error;
    verdict->difference = NULL;
    double relative = s.has_floats ? comparison->tolerance.relative : 0;
    double absolute = comparison->tolerance.absolute + relative * typical_magnitude(&s);
    if (expected->kind == PLAIT_TENSOR && s.has_floats && s.largest_error <= absolute)
        return PLAIT_OK;
    plait_status status = pl_value_compare(env, expected, actual, absolute, relative);
    if (status == PLAIT_OK || status == PLAIT_OUT_OF_MEMORY) return status;
    plait_error difference = env->error;
    env->error = (plait_error){PLAIT_OK};
    verdict->difference = pl_arena_string(env, &comparison->arena, difference.message);
    return pl_status(env);
}

plait_status pl_add_verdict(pl_env *env, pl_comparison *comparison, pl_value_verdict verdict) {
    PL_TRY(pl_arena_grow(env, &comparison->arena, &comparison->verdicts, (size_t)comparison->count,
                         sizeof verdict));
    comparison->verdicts[comparison->count++] = verdict;
    return PLAIT_OK;
}
