/* The original runs at one size only, so at another it can vouch only for what does not depend on
 * the difference. That is found by experiment: the longer input is run several times, with the
 * shorter one in its corner and other noise around it. Where the outputs stay the same to the bit,
 * the shorter input alone must give them too. That is the interior of a crop, the prefix of a
 * causal sequence, and the whole of one whose padding is masked. */
#include "tools/stretch_trial.h"

#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/edit.h"
#include "runtime/session.h"
#include "shape/symbols.h"
#include "tools/fix_trial.h"
#include "tools/random_inputs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Loud noise of both signs gets through a Relu or a pool that quiet noise might not. */
static const double LOUDNESS[] = {1, 16, -16};
enum { SURROUNDINGS = PL_COUNT(LOUDNESS) };

/* A model at some sizes, and what it gave there. */
typedef struct run {
    pl_value inputs; /* A dictionary. */
    int output_count;
    pl_value *outputs;
} run;

static void release_run(run *r) {
    for (int i = 0; i < r->output_count; i++)
        pl_value_release(&r->outputs[i]);
    pl_free(r->outputs);
    pl_value_release(&r->inputs);
    *r = (run){0};
}

static plait_status perform(pl_env *env, pl_session *session, const pl_value *named, run *r) {
    const pl_graph *graph = pl_session_model(session)->graph;
    const pl_value **inputs = pl_alloc(env, (size_t)graph->input_count, sizeof(const pl_value *));
    r->outputs = pl_alloc_zeroed(env, (size_t)pl_graph_output_count(graph), sizeof *r->outputs);
    for (int i = 0; inputs && i < graph->input_count; i++)
        inputs[i] = pl_dict_find(named, pl_text_key(graph->inputs[i]->name));
    if (!pl_failed(env) && !pl_session_run(env, session, inputs, NULL, r->outputs))
        r->output_count = pl_graph_output_count(graph);
    pl_free(inputs);
    return pl_status(env);
}

/* The first output that differs, or -1. */
static int find_difference(pl_env *env, const run *expected, const run *actual) {
    for (int i = 0; i < expected->output_count; i++) {
        const pl_value *wanted = &expected->outputs[i];
        double tolerance =
            wanted->kind == PLAIT_TENSOR ? pl_trial_tolerance(env, &wanted->tensor) : 0;
        if (pl_value_compare(env, &actual->outputs[i], wanted, tolerance, 1e-4)) {
            pl_error_recover(env);
            return i;
        }
    }
    return -1;
}

bool pl_models_agree(pl_env *env, const pl_model *a, const pl_model *b, const pl_fixed_size *sizes,
                     int count) {
    const pl_model *models[] = {a, b};
    run runs[2] = {{{PLAIT_DICT}}};
    pl_add_random_inputs(env, a, sizes, count, 0, &runs[0].inputs);
    for (int i = 0; i < 2 && !pl_failed(env); i++) {
        pl_session *session;
        if (pl_session_create(env, models[i], &(pl_session_options){.plain = true}, &session))
            break;
        perform(env, session, &runs[0].inputs, &runs[i]);
        pl_session_destroy(session);
    }
    bool agree = !pl_failed(env) && find_difference(env, &runs[0], &runs[1]) < 0;
    release_run(&runs[0]);
    release_run(&runs[1]);
    return pl_error_recover(env) == PLAIT_OK && agree;
}

/* Inputs */

typedef struct trial {
    pl_env *env;
    const pl_stretch *stretch;
    pl_session *frozen, *freed;
    const int64_t *small, *large; /* The sizes of the two inputs that are being compared. */
    run within, around[SURROUNDINGS];
    bool is_masked;           /* An input marks the surplus as padding. */
    int64_t vouched, offered; /* Of the positions in the outputs. */
} trial;

static plait_status make_inputs(const trial *t, const int64_t *values, uint64_t seed, run *r) {
    int count = t->stretch->size_count;
    pl_fixed_size *sizes = pl_alloc(t->env, (size_t)count, sizeof *sizes);
    for (int i = 0; sizes && i < count; i++)
        sizes[i] = (pl_fixed_size){t->stretch->names[i], values[i]};
    r->inputs.kind = PLAIT_DICT;
    if (sizes) pl_add_random_inputs(t->env, t->stretch->freed, sizes, count, seed, &r->inputs);
    pl_free(sizes);
    return pl_status(t->env);
}

static void amplify(pl_tensor *noise, double loudness) {
    for (int64_t i = 0, count = pl_tensor_count(noise); noise->dtype == PLAIT_FLOAT32 && i < count;
         i++)
        ((float *)noise->data)[i] *= (float)loudness;
}

/* Puts each short input into the corner of the long one. */
static void surround(trial *t, pl_value *inputs, double loudness) {
    for (size_t i = 0; i < inputs->count && !pl_failed(t->env); i++) {
        pl_value *large = &inputs->items[i];
        const pl_value *small = &t->within.inputs.items[i];
        const char *name = inputs->keys[i].text.data;
        if (large->kind != PLAIT_TENSOR || pl_tensor_same_shape(&large->tensor, &small->tensor)) {
            pl_value_release(large);
            pl_value_share(t->env, small, large);
            continue;
        }
        bool is_mask = strcasestr(name, "mask") && pl_dtype_in(large->tensor.dtype, PL_NUMBERS);
        t->is_masked |= is_mask;
        if (is_mask)
            pl_value_fill(t->env, large, strcasestr(name, "padding") ? 1 : 0);
        else
            amplify(&large->tensor, loudness);
        pl_tensor corner = large->tensor;
        memcpy(corner.dims, small->tensor.dims, sizeof corner.dims);
        pl_tensor_copy(&corner, &small->tensor);
    }
}

/* Comparing */

/* One output of all the runs, as float64. A *position* is an index on the axes whose sizes differ.
 */
typedef struct comparison {
    const pl_axis_extent *const *layout;
    pl_tensor within, around[SURROUNDINGS];
    int64_t positions;
    bool *is_disturbed; /* By position. */
} comparison;

/* Where element `index` of the small output is in the large one, and its position. */
static int64_t locate(const trial *t, const comparison *c, int64_t index, int64_t *out_position) {
    int64_t at = 0;
    *out_position = 0;
    for (int axis = c->within.rank - 1; axis >= 0; index /= c->within.dims[axis--]) {
        int64_t size = c->within.dims[axis], i = index % size, room = c->around[0].dims[axis];
        if (size != room) {
            *out_position = *out_position * size + i;
            i = pl_min(pl_matching_position(c->layout[axis], i, t->small, t->large), room - 1);
        }
        at += i * c->around[0].strides[axis];
    }
    return at;
}

static bool agrees_where_undisturbed(trial *t, comparison *c, double tolerance) {
    const double *within = c->within.data, *first = c->around[0].data;
    int64_t count = pl_tensor_count(&c->within), position;
    for (int64_t i = 0; i < count && !pl_poll_at(t->env, i); i++) {
        int64_t at = locate(t, c, i, &position);
        for (int k = 1; k < SURROUNDINGS; k++)
            c->is_disturbed[position] |= ((const double *)c->around[k].data)[at] != first[at];
    }
    for (int64_t i = 0; i < count && !pl_poll_at(t->env, i); i++) {
        double expected = first[locate(t, c, i, &position)];
        if (!c->is_disturbed[position] && within[i] != expected &&
            !(fabs(within[i] - expected) <= tolerance))
            return false;
    }
    for (int64_t i = 0; i < c->positions; i++)
        t->vouched += !c->is_disturbed[i];
    t->offered += c->positions;
    return true;
}

/* Integers, such as classes, stay the same by chance too often; so does an output of one number. */
static bool is_comparable(const trial *t, int output) {
    const pl_value *within = &t->within.outputs[output];
    const pl_type *type = &pl_graph_output(t->stretch->typed->graph, output)->type;
    if (t->stretch->outputs[output].knows_size || within->kind != PLAIT_TENSOR ||
        !pl_dtype_is_float(within->tensor.dtype) || type->rank != within->tensor.rank ||
        pl_tensor_count(&within->tensor) < 2)
        return false;
    for (int k = 0; k < SURROUNDINGS; k++) {
        const pl_tensor *around = &t->around[k].outputs[output].tensor;
        if (around->rank != type->rank ||
            pl_tensor_count(around) < pl_tensor_count(&within->tensor))
            return false;
    }
    for (int axis = 0; axis < type->rank; axis++)
        if (!pl_dim_is_static(type->dims[axis])) return false;
    return true;
}

static bool output_agrees(trial *t, int output) {
    comparison c = {t->stretch->outputs[output].layout, .positions = 1};
    pl_tensor_dense(t->env, NULL, &t->within.outputs[output].tensor, PLAIT_FLOAT64, &c.within);
    for (int k = 0; k < SURROUNDINGS && !pl_failed(t->env); k++)
        pl_tensor_dense(t->env, NULL, &t->around[k].outputs[output].tensor, PLAIT_FLOAT64,
                        &c.around[k]);
    for (int axis = 0; axis < c.within.rank; axis++)
        if (c.within.dims[axis] != c.around[0].dims[axis]) c.positions *= c.within.dims[axis];
    c.is_disturbed = pl_alloc_zeroed(t->env, (size_t)c.positions, sizeof(bool));
    double tolerance = pl_trial_tolerance(t->env, &t->within.outputs[output].tensor);
    bool agrees = pl_failed(t->env) || agrees_where_undisturbed(t, &c, tolerance);
    pl_free(c.is_disturbed);
    pl_tensor_release(&c.within);
    for (int k = 0; k < SURROUNDINGS; k++)
        pl_tensor_release(&c.around[k]);
    return agrees;
}

/* The trial */

static void release_runs(trial *t) {
    release_run(&t->within);
    for (int k = 0; k < SURROUNDINGS; k++)
        release_run(&t->around[k]);
}

static const char *output_name(const trial *t, int output) {
    return t->stretch->freed->graph->ports[output].name;
}

static plait_status compare_frozen(trial *t) {
    PL_TRY(make_inputs(t, t->stretch->frozen_at, 0, &t->within));
    if (perform(t->env, t->frozen, &t->within.inputs, &t->within))
        return pl_error_prefix(
            t->env, "a repair cannot be verified, as the model does not run on made-up inputs");
    PL_TRY(perform(t->env, t->freed, &t->within.inputs, &t->around[0]));
    for (int i = 0; i < t->within.output_count; i++)
        PL_TRY(
            pl_warn_if_void(t->env, t->stretch->freed, output_name(t, i), &t->within.outputs[i]));
    int output = find_difference(t->env, &t->within, &t->around[0]);
    if (output < 0) return pl_status(t->env);
    return pl_fail(t->env, PLAIT_INVALID_MODEL,
                   "at the frozen size, output '%s' is not what the original model gives",
                   output_name(t, output));
}

static pl_session *session_at(const trial *t, const int64_t *sizes) {
    return sizes == t->stretch->frozen_at ? t->frozen : t->freed;
}

static plait_status compare_corner(trial *t) {
    PL_TRY(make_inputs(t, t->small, 0, &t->within));
    PL_TRY(perform(t->env, session_at(t, t->small), &t->within.inputs, &t->within));
    for (int k = 0; k < SURROUNDINGS; k++) {
        PL_TRY(make_inputs(t, t->large, (uint64_t)k + 1, &t->around[k]));
        surround(t, &t->around[k].inputs, LOUDNESS[k]);
        PL_TRY(perform(t->env, session_at(t, t->large), &t->around[k].inputs, &t->around[k]));
    }
    return PLAIT_OK;
}

static plait_evidence evidence_of(const trial *t, int size) {
    if (t->vouched == 0) return PLAIT_EVIDENCE_SHAPES;
    if (t->is_masked) return PLAIT_EVIDENCE_PADDING;
    return t->vouched < t->offered || t->stretch->sides >> size & 1 ? PLAIT_EVIDENCE_CROP
                                                                    : PLAIT_EVIDENCE_PREFIX;
}

/* Tries a freed size in one direction, and improves on `shown` if it can. */
static plait_status try_size(trial *t, int size, int direction, int64_t *other,
                             plait_verification *shown) {
    const pl_stretch *r = t->stretch;
    pl_size_search aligned = {r->typed->symbols, r->frozen_at, r->steady_count, r->steady};
    bool lines_up = pl_find_other_size(&aligned, size, direction, other);
    if (!lines_up && !pl_find_other_size(&(pl_size_search){aligned.symbols, aligned.start}, size,
                                         direction, other))
        return PLAIT_OK;
    release_runs(t);
    t->small = direction < 0 ? other : r->frozen_at;
    t->large = direction < 0 ? r->frozen_at : other;
    t->vouched = t->offered = t->is_masked = 0;
    bool compares = lines_up && shown->evidence == PLAIT_EVIDENCE_SHAPES;
    if (compares)
        compare_corner(t);
    else if (!make_inputs(t, other, 0, &t->within))
        perform(t->env, t->freed, &t->within.inputs, &t->within);
    if (pl_failed(t->env) && direction > 0 && shown->tried_size &&
        pl_error_is_recoverable(t->env)) {
        /* A table that is indexed by data bounds the size, and no condition says so. */
        plait_error failure = t->env->error;
        pl_error_recover(t->env);
        return pl_model_warn(t->env, r->freed, "the repaired model fails at %s = %" PRId64 ": %s",
                             r->names[size], other[size], failure.message);
    }
    for (int i = 0; compares && !pl_failed(t->env) && i < t->within.output_count; i++)
        if (is_comparable(t, i) && !output_agrees(t, i))
            pl_fail(t->env, PLAIT_INVALID_MODEL,
                    "output '%s' is not what the original model gives for the same positions",
                    output_name(t, i));
    if (!shown->tried_size || t->vouched > 0)
        *shown = (plait_verification){evidence_of(t, size), r->frozen_at[size], other[size]};
    return pl_error_prefix(t->env, "at %s = %" PRId64, r->names[size], other[size]);
}

static plait_status try_sizes(trial *t, int64_t *other, plait_verification *out_shown) {
    const pl_stretch *r = t->stretch;
    pl_session_options options = {.plain = true};
    PL_TRY(pl_session_create(t->env, r->frozen, &options, &t->frozen));
    PL_TRY(pl_session_create(t->env, r->freed, &options, &t->freed));
    PL_TRY(compare_frozen(t));
    for (int i = 0; i < r->freed_count; i++) {
        out_shown[i] = (plait_verification){PLAIT_EVIDENCE_SHAPES};
        PL_TRY(try_size(t, i, -1, other, &out_shown[i]));
        PL_TRY(try_size(t, i, 1, other, &out_shown[i]));
        if (!out_shown[i].tried_size)
            return pl_fail(t->env, PLAIT_INVALID_MODEL, "no other '%s' was found to try",
                           r->names[i]);
    }
    return PLAIT_OK;
}

plait_status pl_try_stretch(pl_env *env, const pl_stretch *stretch, plait_verification *out_shown) {
    trial t = {env, stretch};
    int64_t *other = pl_alloc(env, (size_t)stretch->size_count, sizeof *other);
    if (other) try_sizes(&t, other, out_shown);
    release_runs(&t);
    if (t.frozen) pl_session_destroy(t.frozen);
    if (t.freed) pl_session_destroy(t.freed);
    pl_free(other);
    return pl_status(env);
}
