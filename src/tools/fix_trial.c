#include "tools/fix_trial.h"

#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "runtime/session.h"
#include "shape/symbols.h"
#include "tools/random_inputs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The batch is this much larger than the frozen one, so that it is no multiple of any above 2. */
enum { EXTRA_SAMPLES = 2 };

/* One of the two models, compiled to give the values that are compared. */
typedef struct runner {
    pl_session *session;
    int first_watched; /* The compared values follow the model's own outputs, from here on. */
    int output_count;
    pl_value *outputs;
} runner;

typedef struct trial {
    pl_env *env;
    const pl_repair *repair;
    const char *name; /* Of the size that was freed. */
    int64_t batch_size;
    bool watches_all;       /* Every batched value is compared, and not just the results. */
    pl_value inputs;        /* A dictionary. */
    int64_t *symbol_values; /* Of the frozen model's symbols. */
    int64_t *rows_seen;     /* By value: how many selected rows the samples so far have had. */
    bool numbers_rows;      /* Some selected rows say which sample they are from. */
    runner frozen, freed;
} trial;

static bool is_watched(const trial *t, int index) {
    return t->watches_all || t->repair->values[index].is_result;
}

static const pl_value *find_input(const pl_value *inputs, const pl_edge *input) {
    return pl_dict_find(inputs, (pl_key){.text = {input->name, strlen(input->name)}});
}

/* Running */

static plait_status start(trial *t, const pl_model *model, runner *r) {
    pl_model *copy;
    PL_TRY(pl_model_clone(t->env, model, &copy));
    r->first_watched = pl_graph_output_count(copy->graph);
    for (int i = 0; i < t->repair->value_count && !pl_failed(t->env); i++)
        if (is_watched(t, i))
            pl_graph_add_output(t->env, copy->graph, pl_find_edge(copy, t->repair->values[i].name),
                                t->repair->values[i].name);
    r->outputs =
        pl_alloc_zeroed(t->env, (size_t)pl_graph_output_count(copy->graph), sizeof *r->outputs);
    if (!pl_failed(t->env)) {
        r->output_count = pl_graph_output_count(copy->graph);
        pl_session_create(t->env, copy, &(pl_session_options){.plain = true}, &r->session);
    }
    pl_model_release(copy);
    return pl_status(t->env);
}

static void drop_outputs(runner *r) {
    for (int i = 0; i < r->output_count; i++)
        pl_value_release(&r->outputs[i]);
}

static void stop(runner *r) {
    drop_outputs(r);
    pl_free(r->outputs);
    if (r->session) pl_session_destroy(r->session);
    *r = (runner){0};
}

/* The axis of an input that holds the samples, or -1. */
static int sample_axis(const trial *t, int input) {
    const pl_declared *declared = t->repair->freed->graph->inputs[input]->declared;
    for (int axis = 0; declared && declared->kind == PL_TYPE_TENSOR && axis < declared->rank;
         axis++)
        if (declared->dims[axis].name && strcmp(declared->dims[axis].name, t->name) == 0)
            return axis;
    return -1;
}

/* Runs a model on `count` samples from `first` on, going round to the start of the batch. */
static plait_status run_samples(trial *t, runner *r, int64_t first, int64_t count) {
    const pl_graph *graph = t->repair->freed->graph;
    int64_t *indices = pl_alloc(t->env, (size_t)count, sizeof *indices);
    pl_value *parts = pl_alloc_zeroed(t->env, (size_t)graph->input_count, sizeof *parts);
    const pl_value **inputs =
        pl_alloc(t->env, (size_t)graph->input_count, sizeof(const pl_value *));
    for (int64_t i = 0; indices && i < count; i++)
        indices[i] = (first + i) % t->batch_size;
    for (int i = 0; i < graph->input_count && !pl_failed(t->env); i++) {
        inputs[i] = find_input(&t->inputs, graph->inputs[i]);
        if (!inputs[i] || sample_axis(t, i) < 0) continue;
        pl_value_index(t->env, inputs[i], sample_axis(t, i), indices, count, &parts[i]);
        inputs[i] = &parts[i];
    }
    drop_outputs(r);
    if (!pl_failed(t->env)) pl_session_run(t->env, r->session, inputs, NULL, r->outputs);
    for (int i = 0; parts && i < graph->input_count; i++)
        pl_value_release(&parts[i]);
    pl_free(indices);
    pl_free(parts);
    pl_free(inputs);
    return pl_status(t->env);
}

/* Comparing */

/* It is a share of the largest element that is no mask. */
double pl_trial_tolerance(pl_env *env, const pl_tensor *expected) {
    pl_tensor dense;
    double largest = 0;
    if (!pl_dtype_is_float(expected->dtype) ||
        pl_tensor_dense(env, NULL, expected, PLAIT_FLOAT64, &dense))
        return 0;
    for (int64_t i = 0, count = pl_tensor_count(&dense); i < count; i++) {
        double magnitude = fabs(((const double *)dense.data)[i]);
        if (magnitude > largest && magnitude < 1e30) largest = magnitude;
    }
    pl_tensor_release(&dense);
    return largest * (pl_dtype_bits(expected->dtype) < 32 ? 2e-2 : 2e-4);
}

plait_status pl_warn_if_void(pl_env *env, pl_model *freed, const char *name,
                             const pl_value *given) {
    const pl_tensor *tensor = &given->tensor;
    int64_t count = given->kind == PLAIT_TENSOR && pl_dtype_is_float(tensor->dtype)
                        ? pl_tensor_count(tensor)
                        : 0;
    for (int64_t i = 0; i < count; i++)
        if (!isnan(pl_tensor_float(tensor, i))) return PLAIT_OK;
    if (count == 0) return PLAIT_OK;
    return pl_model_warn(
        env, freed, "made-up inputs give only NaN in '%s', so its values are not verified", name);
}

/* Both tensors are seen as [outer, samples, stride]. `expected` holds the frozen number of samples
 * from `first` on, and `actual` the whole batch. Returns the first sample that differs, or -1. */
static int64_t find_difference(const trial *t, const pl_tensor *expected, const pl_tensor *actual,
                               int64_t first, int64_t stride, double tolerance) {
    int64_t size = t->repair->frozen_size, count = pl_tensor_count(expected);
    if (count / size * t->batch_size != pl_tensor_count(actual)) return first;
    for (int64_t i = 0; i < count; i++) {
        int64_t sample = (first + i / stride % size) % t->batch_size;
        int64_t at = (i / stride / size * t->batch_size + sample) * stride + i % stride;
        double a = ((const double *)expected->data)[i], b = ((const double *)actual->data)[at];
        if (a != b && !(fabs(a - b) <= tolerance) && !(isnan(a) && isnan(b))) return sample;
    }
    return -1;
}

/* The rows that were selected from samples `first` on follow those of the earlier ones. They are
 * the same, but for the samples' numbers. */
static bool has_same_rows(trial *t, int index, const pl_tensor *frozen, const pl_tensor *freed,
                          int64_t first) {
    int axis = t->repair->values[index].place.axis;
    int64_t end = first + t->repair->frozen_size, from = first ? t->rows_seen[index] : 0;
    if (end > t->batch_size) return true;
    int64_t seen = t->rows_seen[index] = from + frozen->dims[axis];
    if (seen > freed->dims[axis] || (end == t->batch_size && seen < freed->dims[axis]))
        return false;
    pl_tensor rows = pl_tensor_slice(freed, axis, from, frozen->dims[axis]);
    double tolerance = pl_trial_tolerance(t->env, frozen);
    t->numbers_rows |= t->repair->frozen_size > 1 && seen > 0;
    for (int64_t i = 0; pl_tensor_same_shape(frozen, &rows) && i < pl_tensor_count(frozen); i++) {
        double a = pl_tensor_float(frozen, i), b = pl_tensor_float(&rows, i);
        bool is_number =
            first > 0 && a >= 0 && a < (double)t->repair->frozen_size && b == a + (double)first;
        t->numbers_rows |= is_number;
        if (!is_number && a != b && !(fabs(a - b) <= tolerance)) return false;
    }
    return pl_tensor_same_shape(frozen, &rows);
}

static plait_status require_numbered_rows(const trial *t) {
    for (int i = 0; i < t->repair->value_count && !t->numbers_rows; i++) {
        const pl_batched_value *value = &t->repair->values[i];
        if (value->holds_rows && value->is_result)
            return pl_fail(
                t->env, PLAIT_INVALID_MODEL, "%s gives '%s', %s", value->node.text, value->name,
                t->rows_seen[i] ? "whose rows would not say which sample they are from"
                                : "which cannot be verified, as made-up inputs give it no rows");
    }
    return PLAIT_OK;
}

static plait_status compare(trial *t, const pl_batched_value *value, const pl_tensor *frozen,
                            const pl_tensor *freed, int64_t first) {
    int64_t stride, sample = first;
    pl_tensor expected = {0}, actual = {0};
    if (pl_tensor_count(frozen) == 0 && pl_tensor_count(freed) == 0) return PLAIT_OK;
    if (value->holds_rows)
        sample =
            has_same_rows(t, (int)(value - t->repair->values), frozen, freed, first) ? -1 : first;
    else if (pl_dim_evaluate(value->place.inner, t->symbol_values, &stride) &&
             !__builtin_mul_overflow(
                 stride, pl_product(frozen->dims, value->place.axis + 1, frozen->rank), &stride) &&
             stride > 0 && pl_tensor_count(frozen) / stride % t->repair->frozen_size == 0 &&
             pl_tensor_count(frozen) % stride == 0 &&
             !pl_tensor_dense(t->env, NULL, frozen, PLAIT_FLOAT64, &expected) &&
             !pl_tensor_dense(t->env, NULL, freed, PLAIT_FLOAT64, &actual))
        sample = find_difference(t, &expected, &actual, first, stride,
                                 pl_trial_tolerance(t->env, frozen));
    pl_tensor_release(&expected);
    pl_tensor_release(&actual);
    if (sample < 0) return PLAIT_OK;
    return pl_fail(t->env, PLAIT_INVALID_MODEL,
                   "%s does not treat each sample alone and alike: in a batch of %" PRId64
                   ", sample %" PRId64 " of '%s' is not what the original model gives",
                   value->node.text, t->batch_size, sample, value->name);
}

static plait_status compare_all(trial *t) {
    int64_t size = t->repair->frozen_size;
    PL_TRY(start(t, t->repair->frozen, &t->frozen));
    PL_TRY(start(t, t->repair->freed, &t->freed));
    for (int64_t first = 0; first < t->batch_size; first += size) {
        if (run_samples(t, &t->frozen, first, size))
            return pl_error_prefix(
                t->env, "a repair cannot be verified, as the model does not run on made-up inputs");
        if (first == 0 && run_samples(t, &t->freed, 0, t->batch_size))
            return pl_error_prefix(t->env, "at a size of %" PRId64, t->batch_size);
        for (int i = 0, at = t->frozen.first_watched; i < t->repair->value_count; i++) {
            if (!is_watched(t, i)) continue;
            PL_TRY(compare(t, &t->repair->values[i], &t->frozen.outputs[at].tensor,
                           &t->freed.outputs[at].tensor, first));
            if (first == 0 && !t->watches_all)
                PL_TRY(pl_warn_if_void(t->env, t->repair->freed, t->repair->values[i].name,
                                       &t->frozen.outputs[at]));
            at++;
        }
    }
    return require_numbered_rows(t);
}

/* The trial */

static plait_status make_inputs(trial *t, const pl_analysis_options *options) {
    const pl_model *typed = t->repair->typed;
    int count = options->fixed_count;
    pl_fixed_size *sizes = pl_alloc(t->env, (size_t)count + 1, sizeof *sizes);
    if (!sizes) return pl_status(t->env);
    for (int i = 0; i < count; i++)
        sizes[i] = options->fixed[i];
    sizes[count] = (pl_fixed_size){t->name, t->batch_size};
    pl_add_random_inputs(t->env, t->repair->freed, sizes, count + 1, 0, &t->inputs);
    pl_free(sizes);

    t->rows_seen = pl_alloc_zeroed(t->env, (size_t)t->repair->value_count, sizeof *t->rows_seen);
    t->symbol_values =
        pl_alloc_zeroed(t->env, (size_t)pl_symbol_count(typed->symbols), sizeof(int64_t));
    for (int i = 0; i < pl_symbol_count(typed->symbols) && !pl_failed(t->env); i++) {
        const pl_symbol *symbol = pl_symbol_at(typed->symbols, i);
        const pl_value *input = find_input(&t->inputs, typed->graph->inputs[symbol->input]);
        if (input) t->symbol_values[i] = input->tensor.dims[symbol->axis];
    }
    return pl_status(t->env);
}

/* Compares again with every value watched, to find the node at which the two models part. */
static void find_culprit(trial *t) {
    plait_error first_found = t->env->error;
    stop(&t->frozen);
    stop(&t->freed);
    t->watches_all = true;
    if (pl_error_recover(t->env) == PLAIT_OK && compare_all(t) != PLAIT_INVALID_MODEL)
        t->env->error = first_found;
}

plait_status pl_try_repair(pl_env *env, const pl_repair *repair, const char *name,
                           const pl_analysis_options *options, int64_t *out_tried) {
    trial t = {env, repair, name, .inputs = {.kind = PLAIT_DICT}};
    if (__builtin_add_overflow(repair->frozen_size, EXTRA_SAMPLES, &t.batch_size))
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "the size is too large to try");
    *out_tried = t.batch_size;
    if (make_inputs(&t, options) == PLAIT_OK && compare_all(&t) == PLAIT_INVALID_MODEL)
        find_culprit(&t);
    stop(&t.frozen);
    stop(&t.freed);
    pl_value_release(&t.inputs);
    pl_free(t.symbol_values);
    pl_free(t.rows_seen);
    return pl_status(env);
}
