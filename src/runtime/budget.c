#include "runtime/budget.h"

#include "base/memory.h"
#include "runtime/recompute.h"

#include <float.h>
#include <math.h>

/* With room to spare, a large backward pass still drops what is nearly free to make again. */
static const pl_memory_goal thrift = {.peak = 8 << 20, .extra_cost = 0.03, .least_gain = 0.1};

/* The scale before any run has been measured, and after. */
static const double first_scale = 1.25, measured_scale = 1.05;

/* What was learnt fades with each run, in case it was a fluke. */
static const double fading = 0.99;

/* The rest of the program allocates too, as when it loads the next batch during a run. */
static const double share_of_room = 15.0 / 16;

plait_status pl_budget_init(pl_env *env, pl_budget *budget, const pl_plan *plan,
                            pl_workspace *workspace, pl_recycler *recycler) {
    *budget = (pl_budget){.workspace = workspace, .recycler = recycler};
    return plan->can_recompute ? pl_estimate_init(env, &budget->estimate, plan) : PLAIT_OK;
}

void pl_budget_free(pl_budget *budget) {
    pl_itinerary_free(&budget->itinerary);
    pl_estimate_free(&budget->estimate);
}

/* Guessed sizes say nothing until a run has been measured. */
static double scale_of(const pl_budget *b) {
    return b->scale > 0 ? b->scale : b->estimate.has_guesses ? 0 : first_scale;
}

static double workspace_need(const pl_budget *b) {
    return b->itinerary.expense.peak * scale_of(b) + b->slack;
}

static double results_need(const pl_budget *b) {
    return b->estimate.has_guesses ? 0 : b->itinerary.expense.results;
}

/* The bytes that a run may use. If it wants more, memory that is only kept for speed is freed. */
static double room_for(const pl_env *env, pl_budget *b, double wanted) {
    double held = b->workspace->chunks ? (double)b->workspace->capacity : 0;
    double room = ((double)pl_make_room(env, 0) + held) * share_of_room;
    if (room >= wanted) return room;
    pl_recycler_free(b->recycler);
    return ((double)pl_make_room(env, SIZE_MAX) + held) * share_of_room;
}

static bool plan_will_do(const pl_env *env, const pl_budget *b, const pl_request *request) {
    const pl_estimate *e = &b->estimate;
    if (request->receiver || b->ran_out) return false;
    if (e->plan->has_backward_pass && e->total_bytes > thrift.peak) return false;
    return 2 * (e->total_bytes + e->output_bytes) < (double)pl_make_room(env, 0);
}

static plait_status lay_out_at_ease(pl_env *env, pl_budget *b) {
    bool is_thrifty = b->estimate.plan->has_backward_pass;
    b->room = 0;
    b->is_leanest = false;
    return pl_choose_repeats(env, &b->itinerary, is_thrifty ? thrift : (pl_memory_goal){INFINITY});
}

static plait_status squeeze(pl_env *env, pl_budget *b, double room) {
    double left = room - results_need(b) - b->slack;
    pl_memory_goal goal = {left > 0 ? left / fmax(scale_of(b), DBL_MIN) : 0,
                           .extra_cost = INFINITY};
    b->room = fmax(room, 1);
    if (b->is_laid_out) b->rehearsed[false] = 0; /* Its estimate has proved too low. */
    PL_TRY(pl_choose_repeats(env, &b->itinerary, goal));
    b->is_leanest = b->itinerary.expense.peak > goal.peak;
    return PLAIT_OK;
}

/* Lays the itinerary out again if it has to, and gives the room that the run has. */
static double fit(pl_env *env, pl_budget *b, bool is_last_try) {
    const double much_more = 1.125;
    bool has_eased = b->room > 0 && room_for(env, b, 0) > b->room * much_more;
    if ((!b->is_laid_out || has_eased) && lay_out_at_ease(env, b)) return 0;
    double need = workspace_need(b) + results_need(b), room = room_for(env, b, need);
    if ((is_last_try || need > room) && !b->is_leanest) squeeze(env, b, is_last_try ? 0 : room);
    return room;
}

static plait_status make_itinerary(pl_env *env, pl_budget *b) {
    if (b->itinerary.estimate || !pl_itinerary_init(env, &b->itinerary, &b->estimate))
        return PLAIT_OK;
    pl_itinerary_free(&b->itinerary);
    b->itinerary = (pl_itinerary){0};
    return pl_status(env);
}

/* A run cannot start again once its receiver has changed an input, so it must not run out. */
static bool needs_rehearsal(const pl_budget *b, double room) {
    const double most_scratch = 256 << 20, little_more = 1.0625;
    bool is_short = b->estimate.has_guesses || 2 * workspace_need(b) + most_scratch > room;
    return is_short && b->estimate.total_bytes > b->rehearsed[b->is_frugal] * little_more;
}

static void make_workspace(pl_budget *b, double room) {
    b->is_frugal |= workspace_need(b) > room;
    if (b->is_frugal) {
        pl_workspace_free(b->workspace);
        pl_recycler_free(b->recycler);
    } else {
        pl_workspace_resize(b->workspace, (size_t)workspace_need(b), (size_t)fmin(room, 0x1p62));
    }
}

const pl_compiled_graph *pl_budget_begin(pl_env *env, pl_budget *b, const pl_request *request,
                                         const bool *needed, const int64_t *symbol_values,
                                         bool is_frugal) {
    b->is_followed = b->needs_rehearsal = false;
    b->is_frugal = is_frugal;
    if (!b->estimate.plan) return NULL;
    if (pl_estimate_update(&b->estimate, symbol_values)) b->is_laid_out = false;
    if (plan_will_do(env, b, request) || make_itinerary(env, b)) return NULL;
    if (pl_itinerary_aim(&b->itinerary, request, needed)) b->is_laid_out = false;
    double room = fit(env, b, is_frugal && b->ran_out) - results_need(b);
    b->is_laid_out = b->is_followed = !pl_failed(env);
    make_workspace(b, room);
    b->needs_rehearsal =
        request->receiver && pl_context_is_capped(env->context) && needs_rehearsal(b, room);
    return &b->itinerary.block;
}

/* Scratch memory does not grow with the batch as values do, so it is slack. But where sizes are
 * guessed, the whole estimate is out of scale. */
static void learn(pl_budget *b, double reach) {
    double peak = fmax(b->itinerary.expense.peak, 1);
    if (b->estimate.has_guesses) {
        b->scale = fmax(reach / peak * measured_scale, b->scale * fading);
    } else {
        b->scale = measured_scale;
        b->slack = fmax(reach - peak, b->slack * fading);
    }
}

void pl_budget_end(pl_budget *b, plait_status status, size_t reach) {
    const double more = 1.25;
    b->ran_out = status == PLAIT_OUT_OF_MEMORY;
    if (b->ran_out) b->rehearsed[false] = b->rehearsed[true] = 0;
    if (!b->is_followed) return;
    if (status == PLAIT_OK && b->needs_rehearsal)
        b->rehearsed[b->is_frugal] = b->estimate.total_bytes;
    if (b->is_frugal)
        b->slack *= fading;
    else if (status == PLAIT_OK)
        learn(b, (double)reach);
    else if (b->ran_out)
        learn(b, fmax((double)reach, workspace_need(b)) * more);
}
