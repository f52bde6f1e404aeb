#include "generate/signature.h"

#include "generate/survey.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "passes/analyse.h"
#include "shape/prove.h"

#include <string.h>

const char *pl_role_name(pl_role role) {
    static const char *const names[] = {
        "unknown",      "default",       "ids",         "mask",    "positions", "past length",
        "total length", "last position", "zeros",       "ones",    "rows",      "cache",
        "state",        "source",        "source mask", "carried",
    };
    _Static_assert(PL_COUNT(names) == PL_ROLE_CARRIED + 1, "each role has a name");
    return names[role];
}

static int64_t length_in(const pl_model_feed *feed, pl_decoder_pass pass) {
    switch (feed->span) {
    case PL_SPAN_NEW: return pass.count;
    case PL_SPAN_PAST: return feed->window > 0 ? pl_min(pass.past, feed->window) : pass.past;
    case PL_SPAN_TOTAL: return pass.past + pass.count;
    case PL_SPAN_CAPACITY: return pass.capacity;
    case PL_SPAN_ROWS: return pass.rows;
    default: return feed->shape.dims[feed->axis];
    }
}

pl_tensor pl_feed_shape(const pl_model_feed *feed, pl_decoder_pass pass) {
    pl_tensor shape = feed->shape;
    if (feed->axis >= 0) shape.dims[feed->axis] = length_in(feed, pass);
    if (feed->is_square && shape.dims[feed->axis - 1] < 0) shape.dims[feed->axis - 1] = pass.count;
    return shape;
}

bool pl_same_input_size(pl_survey *s, int input, int axis, int other_input, int other_axis) {
    const pl_edge *a = s->written->inputs[input], *b = s->written->inputs[other_input];
    if (a->declared->dims[axis].size < 0 && b->declared->dims[other_axis].size < 0 &&
        strcmp(pl_input_size_name(a, axis).text, pl_input_size_name(b, other_axis).text) == 0)
        return true;
    return pl_prove_eq(&s->algebra, s->typed->inputs[input]->type.dims[axis],
                       s->typed->inputs[other_input]->type.dims[other_axis]);
}

plait_status pl_refuse_input(pl_survey *s, int input, const char *reason) {
    const pl_edge *edge = s->written->inputs[input];
    return pl_fail(s->env, PLAIT_UNSUPPORTED, "cannot work out what to feed input '%s' (%s): %s",
                   edge->name, pl_declared_label(edge->declared).text, reason);
}

/* Starts a feed from what the file declares. */
static plait_status read_input(pl_survey *s, pl_arena *arena, int input) {
    const pl_edge *edge = s->written->inputs[input];
    const pl_declared *declared = edge->declared;
    pl_model_feed *feed = &s->signature->feeds[input];
    *feed =
        (pl_model_feed){pl_arena_string(s->env, arena, edge->name), PL_ROLE_DEFAULT, .axis = -1};
    if (edge->initializer || (declared && declared->kind == PL_TYPE_OPTIONAL))
        return pl_status(s->env);
    if (!declared || declared->kind != PL_TYPE_TENSOR || declared->rank < 0 ||
        declared->rank > PLAIT_MAX_RANK || !pl_dtype_in(declared->dtype, PL_NUMBERS))
        return pl_refuse_input(s, input, "it must be declared as a tensor of numbers with a rank");
    int64_t dims[PLAIT_MAX_RANK];
    for (int axis = 0; axis < declared->rank; axis++)
        dims[axis] = pl_max(declared->dims[axis].size, 0);
    PL_TRY(pl_tensor_describe(s->env, declared->dtype, declared->rank, dims, &feed->shape));
    for (int axis = 0; axis < declared->rank; axis++)
        if (declared->dims[axis].size < 0) feed->shape.dims[axis] = -1;
    feed->role = pl_role_by_name(&s->parts->config, edge->name, declared->dtype);
    return PLAIT_OK;
}

/* Types a copy of `model` in which no list of integers, and no mask, shares its length's name. */
static plait_status analyse_apart(pl_survey *s, const pl_model *model, pl_model **out_typed) {
    pl_model *copy;
    PL_TRY(pl_model_clone(s->env, model, &copy));
    for (int i = 0; i < s->signature->count && !pl_failed(s->env); i++) {
        const pl_tensor *shape = &s->signature->feeds[i].shape;
        bool is_list = shape->rank == 2 || (shape->rank > 0 && !pl_dtype_is_float(shape->dtype));
        if (is_list && shape->dims[shape->rank - 1] < 0)
            pl_declare_size(s->env, copy->graph->inputs[i], shape->rank - 1, -1, NULL);
    }
    pl_analysis_options options = {.defaults_are_constant = true};
    if (!pl_failed(s->env)) pl_analyse(s->env, copy, &options, out_typed);
    pl_model_release(copy);
    return pl_failed(s->env) ? pl_status(s->env) : pl_require_no_fault(s->env, *out_typed);
}

/* The name for a size that stays free, or NULL for one that is a number in every run. */
static const char *name_of_size(pl_env *env, const pl_edge *input, const pl_model_feed *feed,
                                int axis, bool has_past) {
    const char *old = input->declared->dims[axis].name;
    if (axis != feed->axis) return feed->shape.dims[axis] < 0 ? "new_length" : NULL;
    switch (feed->span) {
    case PL_SPAN_NEW: return "new_length";
    case PL_SPAN_TOTAL: return has_past ? "total_length" : "new_length";
    case PL_SPAN_CAPACITY: return "capacity";
    /* Windows differ in length from the other caches, and then the file tells them apart. */
    case PL_SPAN_PAST:
        return pl_arena_printf(env, &input->graph->model->arena, "cached_%s", old ? old : "length");
    default: return NULL;
    }
}

/* Sizes that the roles make equal get one name, and those that they fix get their numbers. */
static plait_status declare_sizes(pl_env *env, const pl_signature *signature, pl_graph *graph) {
    bool has_past = false;
    for (int i = 0; i < signature->count; i++)
        has_past |= pl_is_passed_on(&signature->feeds[i]);
    for (int i = 0; i < signature->count; i++) {
        const pl_model_feed *feed = &signature->feeds[i];
        if (feed->role == PL_ROLE_DEFAULT) continue;
        pl_edge *input = graph->inputs[i];
        bool is_known = pl_is_made(feed) || pl_is_passed_on(feed);
        for (int axis = 0; axis < feed->shape.rank; axis++) {
            bool is_batch = axis == 0 && feed->shape.rank > 1;
            if (input->declared->dims[axis].size >= 0 || !(is_known || is_batch)) continue;
            const char *name = is_known ? name_of_size(env, input, feed, axis, has_past) : NULL;
            int64_t size = name ? -1 : is_known ? feed->shape.dims[axis] : 1;
            PL_TRY(pl_declare_size(env, input, axis, size, name));
        }
    }
    return PLAIT_OK;
}

plait_status pl_signature_find(pl_env *env, pl_arena *arena, const pl_parts *parts, pl_part part,
                               pl_model *model, pl_signature *out_signature) {
    int count = model->graph->input_count;
    /* One more is for the input that pl_select_logits() adds. */
    pl_model_feed *feeds = pl_arena_alloc(env, arena, (size_t)count + 1, sizeof *feeds);
    if (!feeds) return pl_status(env);
    *out_signature = (pl_signature){count, feeds, .ids = -1, .logits = -1, .logits_axis = -1};
    pl_survey s = {env, parts, part, model->graph, .signature = out_signature};
    for (int i = 0; i < count; i++)
        PL_TRY(read_input(&s, arena, i));

    pl_model *typed = NULL;
    if (analyse_apart(&s, model, &typed) == PLAIT_OK) {
        s.typed = typed->graph;
        s.algebra = (pl_algebra){env, typed->symbols};
        if (pl_find_roles(&s) == PLAIT_OK) pl_find_feed_sizes(&s);
    }
    if (typed) pl_model_release(typed);
    return pl_failed(env) ? pl_status(env) : declare_sizes(env, out_signature, model->graph);
}
