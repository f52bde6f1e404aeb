/* The sizes of each input: which axis is the batch, which counts positions, and what the rest are.
 */
#include "generate/survey.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#include <math.h>

/* A window's cache gets this much room beyond the window, so that it seldom has to be shifted. */
enum { WINDOW_SLACK = 16 };

static const pl_type *type_of(const pl_survey *s, int input) {
    return &s->typed->inputs[input]->type;
}

static bool has_batch_size(pl_survey *s, int input, int axis) {
    int ids = s->signature->ids;
    return type_of(s, ids)->rank == 2 &&
           pl_same_input_size(s, input, axis, ids, 1 - s->signature->feeds[ids].axis);
}

static plait_status refuse_axis(pl_survey *s, int input, int axis) {
    pl_refuse_input(s, input, "nothing tells the size of its axis");
    return pl_error_append(s->env, " %d", axis);
}

/* Caches and states */

/* Whether the output that follows a state is known to have the same size there. */
static bool keeps_size(pl_survey *s, int input, int axis) {
    const pl_type *next = &pl_graph_output(s->typed, s->signature->feeds[input].output)->type;
    return pl_type_is_ranked(next) &&
           pl_prove_eq(&s->algebra, next->dims[axis], type_of(s, input)->dims[axis]);
}

/* The window of the attention that keeps only so many positions in this input, or 0. */
static int64_t window_kept_in(const pl_edge *input) {
    for (const pl_use *use = input->uses; use; use = use->next)
        if (pl_attr_int(use->node, "sliding_window_cache", 0))
            return pl_clamp(pl_attr_int(use->node, "local_window_size", 0), 0, INT32_MAX);
    return 0;
}

/* Of the axes that are still free, the one whose size changes; or failing that the one that holds
 * the positions in most caches, the last but one. -1 if there is none. */
static int find_time_axis(pl_survey *s, int input) {
    const pl_tensor *shape = &s->signature->feeds[input].shape;
    int usual = shape->rank - 2, found = -1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0 && !keeps_size(s, input, axis) && (found < 0 || found != usual))
            found = axis;
    return found < 0 && usual > 1 && shape->dims[usual] < 0 ? usual : found;
}

static void set_time_axis(pl_survey *s, int input, int axis) {
    pl_model_feed *feed = &s->signature->feeds[input];
    int64_t window = window_kept_in(s->written->inputs[input]);
    feed->axis = axis;
    feed->is_buffer = window > 0 || keeps_size(s, input, axis);
    feed->role = feed->is_buffer ? PL_ROLE_STATE : PL_ROLE_CACHE;
    feed->span = window > 0 ? PL_SPAN_FIXED : feed->is_buffer ? PL_SPAN_CAPACITY : PL_SPAN_PAST;
    feed->shape.dims[axis] = window > 0 ? window + WINDOW_SLACK : 0;
}

static plait_status size_state(pl_survey *s, int input) {
    pl_model_feed *feed = &s->signature->feeds[input];
    int64_t *dims = feed->shape.dims;
    int rank = feed->shape.rank;
    bool has_batch = false;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] >= 0) continue;
        if (has_batch_size(s, input, axis)) {
            dims[axis] = 1;
            has_batch = true;
        } else if (!pl_symbol_is_forced(s->algebra.symbols,
                                        pl_dim_symbol(type_of(s, input)->dims[axis]),
                                        &dims[axis]) ||
                   dims[axis] == 0) {
            dims[axis] = -1;
        }
    }
    int time = find_time_axis(s, input);
    if (time >= 0) set_time_axis(s, input, time);
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] >= 0) continue;
        bool is_last = axis == rank - 1;
        dims[axis] = is_last ? s->parts->config.head_size : !has_batch;
        if (dims[axis] <= 0) return refuse_axis(s, input, axis);
        has_batch = true;
    }
    return PLAIT_OK;
}

/* What is made for each run */

static bool has_span(const pl_signature *signature, pl_feed_span span) {
    for (int i = 0; i < signature->count; i++)
        if (pl_is_passed_on(&signature->feeds[i]) && signature->feeds[i].span == span) return true;
    return false;
}

static pl_feed_span span_of_mask(pl_survey *s, int input, int axis) {
    const pl_signature *signature = s->signature;
    for (int i = 0; i < signature->count; i++)
        if (signature->feeds[i].span == PL_SPAN_CAPACITY &&
            pl_same_input_size(s, input, axis, i, signature->feeds[i].axis))
            return PL_SPAN_CAPACITY;
    bool is_new =
        !has_span(signature, PL_SPAN_PAST) &&
        pl_same_input_size(s, input, axis, signature->ids, signature->feeds[signature->ids].axis);
    for (int i = 0; i < signature->count; i++)
        is_new &= !signature->feeds[i].is_buffer;
    return is_new ? PL_SPAN_NEW : PL_SPAN_TOTAL;
}

/* The axis of an input that has something for each token, or -1 if it has one number for all. */
static int axis_of_tokens(pl_survey *s, int input) {
    const pl_model_feed *feed = &s->signature->feeds[input],
                        *ids = &s->signature->feeds[s->signature->ids];
    if (feed->role != PL_ROLE_MASK && feed->role != PL_ROLE_POSITIONS &&
        feed->role != PL_ROLE_ZEROS)
        return -1;
    if (feed->shape.rank == 2 && ids->shape.rank == 2)
        return has_batch_size(s, input, 0) || feed->shape.dims[1] > 1 ? 1 : ids->axis;
    return feed->shape.rank == 1 && feed->shape.dims[0] < 0 && has_batch_size(s, input, 0)
               ? -1
               : feed->shape.rank - 1;
}

/* PyTorch's padding masks are true of what is hidden. Its square ones of floats are added to the
 * scores, but for those of rank 3, which transformers multiplies by. */
static plait_status find_mask_values(pl_survey *s, int input) {
    pl_model_feed *feed = &s->signature->feeds[input];
    bool is_float = pl_dtype_is_float(feed->shape.dtype);
    if (feed->is_square && feed->shape.rank == 2 && !is_float)
        return pl_refuse_input(s, input,
                               "such a mask may be true of what is seen or of what is not");
    bool is_padding = pl_name_has(feed->name, "padding");
    bool is_added = is_float && (is_padding || (feed->is_square && feed->shape.rank != 3));
    feed->shown = is_added || is_padding ? 0 : 1;
    feed->hidden = is_added ? -INFINITY : 1 - feed->shown;
    return PLAIT_OK;
}

static bool is_square(pl_survey *s, int input) {
    const pl_tensor *shape = &s->signature->feeds[input].shape;
    int ids = s->signature->ids, length_axis = s->signature->feeds[ids].axis;
    if (shape->rank != 2) return shape->rank > 2;
    return length_axis == s->signature->feeds[ids].shape.rank - 1 && shape->dims[0] != 1 &&
           !has_batch_size(s, input, 0) && pl_same_input_size(s, input, 0, ids, length_axis);
}

static plait_status size_made_input(pl_survey *s, int input) {
    pl_model_feed *feed = &s->signature->feeds[input];
    int64_t *dims = feed->shape.dims;
    if (feed->role != PL_ROLE_IDS) feed->axis = axis_of_tokens(s, input);
    feed->is_square = feed->role == PL_ROLE_MASK && is_square(s, input);
    if (feed->role == PL_ROLE_MASK && feed->axis < 0)
        return pl_refuse_input(s, input, "a mask needs an axis for the positions");
    if (feed->axis >= 0 && dims[feed->axis] < 0)
        feed->span = feed->role == PL_ROLE_MASK ? span_of_mask(s, input, feed->axis) : PL_SPAN_NEW;
    /* Beam search keeps a note for each position of a shared buffer. */
    if (feed->role == PL_ROLE_ZEROS && feed->shape.rank == 3 && feed->span == PL_SPAN_NEW)
        feed->span = PL_SPAN_CAPACITY;
    for (int axis = 0; axis < feed->shape.rank; axis++)
        if (dims[axis] < 0 && !(feed->is_square && axis == feed->axis - 1)) dims[axis] = 1;
    return PLAIT_OK;
}

static plait_status check_ids(pl_survey *s) {
    const pl_signature *signature = s->signature;
    const pl_model_feed *ids = &signature->feeds[signature->ids];
    int64_t length = ids->shape.dims[ids->axis];
    if (length == 0 || pl_tensor_count(&ids->shape) != length)
        return pl_refuse_input(s, signature->ids, "it must be able to take a batch of one");
    bool has_past = s->part == PL_STARTER;
    for (int i = 0; i < signature->count; i++)
        has_past |= pl_is_passed_on(&signature->feeds[i]);
    if (length > 1 && (has_past || signature->logits_axis < 0))
        return pl_refuse_input(s, signature->ids,
                               "its length must be free or 1, since padding would get into the "
                               "cache or the logits");
    return PLAIT_OK;
}

plait_status pl_find_feed_sizes(pl_survey *s) {
    const pl_model_feed *feeds = s->signature->feeds;
    for (int i = 0; i < s->signature->count; i++)
        if (pl_is_passed_on(&feeds[i])) PL_TRY(size_state(s, i));
    for (int i = 0; i < s->signature->count; i++) {
        if (pl_is_made(&feeds[i])) PL_TRY(size_made_input(s, i));
        if (feeds[i].role == PL_ROLE_MASK || feeds[i].role == PL_ROLE_SOURCE_MASK)
            PL_TRY(find_mask_values(s, i));
    }
    return s->part == PL_ENCODER ? PLAIT_OK : check_ids(s);
}
