/* The outputs are weighted at random and summed. The slope of that sum along a few directions is
 * then found twice: from the derivative, and from central differences. */
#include "tools/differences.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/edit.h"
#include "passes/probe.h"
#include "runtime/session.h"

#include <float.h>
#include <math.h>

typedef struct precision {
    double tolerance; /* The relative error that a derivative may have. */
    double rounding;  /* The relative rounding error of one evaluation. */
    /* Tried in turn: a long step may cross a kink, and a short one drowns in rounding. */
    double steps[3];
} precision;

static const precision fine = {1e-5, 32 * DBL_EPSILON, {1e-6, 1e-8, 1e-4}};
static const precision coarse = {5e-3, FLT_EPSILON, {1e-2, 3e-3, 1e-3}};

/* The number of directions to try in all, though each `wrt` gets at least one. */
enum { DIRECTION_BUDGET = 16 };

typedef struct verifier {
    pl_env *env;
    bool forward;
    pl_probe probe;
    const precision *precision;
    pl_session *function, *derivative;
    pl_random random;
    /* The derivative's inputs: the model's own, the nudges, and then the seeds. */
    const pl_value **inputs;
    int first_nudge, first_seed;
    pl_value values;  /* The probe's outputs before any nudge. */
    pl_value weights; /* Of each `of` in the sum. */
    /* For each `wrt`: what is added to it, the direction, and its gradient. */
    pl_value nudges, tangents, grads;
} verifier;

typedef struct verdict {
    double error; /* The worst, relative to the size of the derivative. */
    bool at_kink;
} verdict;

static double *elements(const pl_value *list, int index) {
    return list->items[index].tensor.data;
}

static int64_t count_of(const pl_value *list, int index) {
    return pl_tensor_count(&list->items[index].tensor);
}

static double dot(const double *x, const double *y, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

static double norm(const pl_value *list, int index) {
    return sqrt(dot(elements(list, index), elements(list, index), count_of(list, index)));
}

/* Runs a session into a new list, which the caller releases. */
static plait_status run(verifier *v, pl_session *session, pl_value *out_list) {
    size_t count = (size_t)pl_graph_output_count(pl_session_model(session)->graph);
    *out_list = (pl_value){PLAIT_LIST, 0, count, pl_alloc_zeroed(v->env, count, sizeof(pl_value))};
    if (!out_list->items) return pl_status(v->env);
    out_list->count = count;
    return pl_session_run(v->env, session, v->inputs, NULL, out_list->items);
}

/* The weighted sum of the `of` values from `first` on in a list, and its norm for any weights. */
typedef struct weighed {
    double sum, norm;
} weighed;

static weighed run_and_weigh(verifier *v, pl_session *session, int first) {
    weighed result = {0};
    pl_value outputs;
    run(v, session, &outputs);
    for (int i = 0; i < v->probe.of_count && !pl_failed(v->env); i++) {
        int64_t count = count_of(&v->weights, i);
        bool same_shape = count_of(&outputs, first + i) == count;
        result.sum +=
            same_shape ? dot(elements(&outputs, first + i), elements(&v->weights, i), count) : NAN;
        result.norm = hypot(result.norm, norm(&outputs, first + i));
    }
    pl_value_release(&outputs);
    return result;
}

/* Comparing */

/* The size of the elements of a `wrt`, which the steps are relative to. */
static double scale_of(const verifier *v, int wrt) {
    int index = v->probe.of_count + wrt;
    double scale = norm(&v->values, index) / sqrt((double)count_of(&v->values, index));
    return isfinite(scale) && scale > 0 ? scale : 1;
}

/* The sum with a `wrt` moved by `step` along its tangent. */
static double sum_after_step(verifier *v, int wrt, double step) {
    pl_value moved;
    if (pl_value_cast(v->env, &v->nudges.items[wrt], PLAIT_FLOAT64, &moved)) return NAN;
    for (int64_t i = 0, count = count_of(&v->nudges, wrt); i < count; i++)
        ((double *)moved.tensor.data)[i] += step * elements(&v->tangents, wrt)[i];
    v->inputs[v->first_nudge + wrt] = &moved;
    double sum = run_and_weigh(v, v->function, 0).sum;
    v->inputs[v->first_nudge + wrt] = &v->nudges.items[wrt];
    pl_value_release(&moved);
    return sum;
}

static weighed derived_slope(verifier *v, int wrt) {
    int first = v->probe.of_count + v->probe.wrt_count;
    if (v->forward) return run_and_weigh(v, v->derivative, first);
    const double *grad = elements(&v->grads, first + wrt);
    return (weighed){dot(grad, elements(&v->tangents, wrt), count_of(&v->tangents, wrt)),
                     norm(&v->grads, first + wrt)};
}

static verdict compare_along_tangent(verifier *v, int wrt, weighed here) {
    const double *steps = v->precision->steps, tolerance = v->precision->tolerance;
    const double rounding = v->precision->rounding * here.norm;
    weighed slope = derived_slope(v, wrt);
    verdict best = {INFINITY};
    double last = 0;
    for (int i = 0; i < PL_COUNT(fine.steps) && best.error > tolerance && !pl_failed(v->env); i++) {
        double step = steps[i] * scale_of(v, wrt);
        double ahead = (sum_after_step(v, wrt, step) - here.sum) / step;
        double behind = (here.sum - sum_after_step(v, wrt, -step)) / step;
        double central = (ahead + behind) / 2, gap = fabs(slope.sum - central);
        double size = fmax(slope.norm, fabs(central)) + rounding / step / tolerance;
        best.error = fmin(best.error, gap == 0 ? 0 : gap / size);
        /* The two one-sided slopes disagree at a kink. At a jump, the first two step lengths
         * disagree too. */
        if (i < 2) best.at_kink |= !(fabs(i == 0 ? ahead - behind : central - last) < gap / 100);
        last = central;
    }
    return best;
}

static verdict compare(verifier *v, int wrt, weighed here) {
    int64_t count = count_of(&v->tangents, wrt);
    int64_t most =
        pl_max(DIRECTION_BUDGET / v->probe.wrt_count / (count > DIRECTION_BUDGET ? 4 : 1), 1);
    double *tangent = elements(&v->tangents, wrt);
    verdict worst = {0};
    for (int64_t direction = 0; direction < pl_min(count, most); direction++) {
        for (int64_t i = 0; i < count; i++)
            tangent[i] = count <= most ? i == direction : pl_random_normal(&v->random);
        verdict found = compare_along_tangent(v, wrt, here);
        if (found.error > worst.error) worst = found;
    }
    for (int64_t i = 0; i < count; i++)
        tangent[i] = 0;
    return worst;
}

/* Returns whether the only failures were at kinks, and there were some. */
static bool compare_all(verifier *v, verdict *verdicts) {
    bool at_kink = false, wrong = false;
    pl_value_release(&v->grads);
    if (!v->forward) run(v, v->derivative, &v->grads);
    weighed here = run_and_weigh(v, v->function, 0);
    if (!isfinite(here.sum))
        pl_fail(v->env, PLAIT_INVALID_DATA,
                "the model gives NaN or infinity for these inputs, so it has no differences");
    else if (run_and_weigh(v, v->function, 0).sum != here.sum)
        pl_fail(v->env, PLAIT_UNSUPPORTED, "the model is random, so it has no differences");
    for (int i = 0; i < v->probe.wrt_count && !pl_failed(v->env); i++) {
        verdicts[i] = compare(v, i, here);
        if (verdicts[i].error > v->precision->tolerance)
            *(verdicts[i].at_kink ? &at_kink : &wrong) = true;
    }
    return at_kink && !wrong;
}

/* At a tie or a kink the derivative is a convention, which differences cannot confirm. */
static void move_off_kinks(verifier *v) {
    const double distance = 1e-3;
    for (int wrt = 0; wrt < v->probe.wrt_count; wrt++) {
        double scale = distance * scale_of(v, wrt);
        for (int64_t i = 0, count = count_of(&v->nudges, wrt); i < count; i++)
            elements(&v->nudges, wrt)[i] = scale * pl_random_normal(&v->random);
    }
}

/* Setting up */

static plait_status differentiate_probe(verifier *v, const pl_session_options *options) {
    const pl_graph *graph = v->probe.model->graph;
    int of_count = v->probe.of_count, wrt_count = v->probe.wrt_count;
    const char **names = pl_alloc(v->env, (size_t)of_count + (size_t)wrt_count, sizeof *names);
    if (!names) return pl_status(v->env);
    for (int i = 0; i < of_count + wrt_count; i++)
        names[i] = i < of_count ? graph->ports[i].name
                                : graph->inputs[v->first_nudge + i - of_count]->name;
    pl_gradient_request request = {{names, of_count},
                                   {names + of_count, wrt_count},
                                   .forward = v->forward,
                                   .always_seeded = true};
    pl_model *derivative;
    if (pl_differentiate(v->env, v->probe.model, &request, &derivative) == PLAIT_OK)
        pl_session_create(v->env, derivative, options, &v->derivative);
    pl_model_release(derivative);
    pl_free(names);
    return pl_status(v->env);
}

static plait_status append_zeros(pl_env *env, pl_value *list, int rank, const int64_t *dims) {
    pl_value zeros = {.kind = PLAIT_TENSOR};
    PL_TRY(pl_tensor_create(env, PLAIT_FLOAT64, rank, dims, &zeros.tensor));
    pl_tensor_fill(&zeros.tensor, &(double){0});
    return pl_list_insert(env, list, list->count, &zeros);
}

/* A first run, with no nudge, shows the shapes that the other inputs need. */
static plait_status make_inputs(verifier *v, const pl_value *given) {
    pl_env *env = v->env;
    int of_count = v->probe.of_count, wrt_count = v->probe.wrt_count;
    double zero = 0;
    pl_value no_nudge =
        pl_value_of((pl_tensor){PLAIT_FLOAT64, 1, &zero, .dims = {1}, .strides = {1}});
    for (int i = 0; i < v->first_seed; i++)
        v->inputs[i] =
            i < v->first_nudge
                ? pl_dict_find(given, pl_text_key(v->probe.model->graph->inputs[i]->name))
                : &no_nudge;
    PL_TRY(run(v, v->function, &v->values));
    for (int i = 0; i < of_count; i++)
        PL_TRY(append_zeros(env, &v->weights, v->values.items[i].tensor.rank,
                            v->values.items[i].tensor.dims));
    PL_TRY(pl_value_normal(env, &v->weights, &v->random));
    for (int i = 0; i < wrt_count; i++) {
        int64_t count = count_of(&v->values, of_count + i);
        PL_TRY(append_zeros(env, &v->nudges, 1, &count));
        PL_TRY(append_zeros(env, &v->tangents, 1, &count));
    }
    const pl_value *seeds = v->forward ? &v->tangents : &v->weights;
    for (int i = 0; i < wrt_count; i++)
        v->inputs[v->first_nudge + i] = &v->nudges.items[i];
    for (size_t i = 0; i < seeds->count; i++)
        v->inputs[(size_t)v->first_seed + i] = &seeds->items[i];
    return PLAIT_OK;
}

static plait_status set_up(verifier *v, const pl_value *given, const pl_session_options *options) {
    pl_session_options on_cpu = {.threads = options->threads};
    v->precision = v->probe.is_coarse ? &coarse : &fine;
    v->first_seed = v->probe.model->graph->input_count;
    v->first_nudge = v->first_seed - v->probe.wrt_count;
    size_t seed_count = (size_t)(v->forward ? v->probe.wrt_count : v->probe.of_count);
    v->inputs =
        pl_alloc_zeroed(v->env, (size_t)v->first_seed + seed_count, sizeof(const pl_value *));
    if (!v->inputs) return pl_status(v->env);
    PL_TRY(pl_session_create(v->env, v->probe.model, &on_cpu, &v->function));
    PL_TRY(differentiate_probe(v, options));
    return make_inputs(v, given);
}

/* Reporting */

static void write_report(pl_text *json, const verifier *v, const verdict *verdicts, bool moved) {
    bool ok = true;
    pl_json_open(json, '{');
    pl_json_open(pl_json_key(json, "errors"), '{');
    for (int i = 0; i < v->probe.wrt_count; i++) {
        pl_json_float(pl_json_key(json, v->probe.wrt_names[i]), verdicts[i].error);
        ok &= verdicts[i].error <= v->precision->tolerance;
    }
    pl_json_close(json, '}');
    pl_json_float(pl_json_key(json, "tolerance"), v->precision->tolerance);
    pl_json_bool(pl_json_key(json, "moved"), moved);
    pl_json_bool(pl_json_key(json, "ok"), ok);
    pl_json_close(json, '}');
}

static void verify(pl_text *json, verifier *v) {
    verdict *verdicts = pl_alloc_zeroed(v->env, (size_t)v->probe.wrt_count, sizeof *verdicts);
    bool moved = verdicts && compare_all(v, verdicts);
    if (moved) {
        move_off_kinks(v);
        compare_all(v, verdicts);
    }
    if (!pl_failed(v->env)) write_report(json, v, verdicts, moved);
    pl_free(verdicts);
}

plait_status pl_verify_derivatives(pl_text *json, const pl_model *model,
                                   const pl_gradient_request *request, const pl_value *inputs,
                                   const pl_session_options *options) {
    const pl_value empty = {.kind = PLAIT_LIST};
    verifier v = {json->env, request->forward, .weights = empty, .nudges = empty,
                  .tangents = empty};
    if (pl_make_probe(v.env, model, request, &v.probe) == PLAIT_OK &&
        set_up(&v, inputs, options) == PLAIT_OK)
        verify(json, &v);
    pl_value *lists[] = {&v.values, &v.weights, &v.nudges, &v.tangents, &v.grads};
    for (int i = 0; i < PL_COUNT(lists); i++)
        pl_value_release(lists[i]);
    pl_free(v.inputs);
    if (v.function) pl_session_destroy(v.function);
    if (v.derivative) pl_session_destroy(v.derivative);
    pl_model_release(v.probe.model);
    return pl_status(v.env);
}
