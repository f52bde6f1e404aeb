#include "runtime/budget.h"

#include "base/memory.h"
#include "runtime/recompute.h"

#include <math.h>

/* With room to spare, a large backward pass still drops what is nearly free to make again. */
static const pl_memory_goal thrift = {.peak = 4 << 20, .extra_cost = 0.06, .least_gain = 0.1};

static const double first_overhead = 1.25, safety = 1.04, after_running_out = 1.25;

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
static double overhead_of(const pl_budget *b) {
    return b->overhead > 0 ? b->overhead : b->estimate.has_guesses ? 0 : first_overhead;
}

static double workspace_need(const pl_budget *b) {
    return b->itinerary.expense.peak * overhead_of(b);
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
    return pl_choose_repeats(env, &b->itinerary, is_thrifty ? thrift : (pl_memory_goal){INFINITY});
}

static plait_status squeeze(pl_env *env, pl_budget *b, double room) {
    double left = fmax(room - results_need(b), 0);
    pl_memory_goal goal = {left > 0 ? left / overhead_of(b) : 0, .extra_cost = INFINITY};
    b->room = fmax(room, 1);
    return pl_choose_repeats(env, &b->itinerary, goal);
}

/* Lays the itinerary out again if it has to, and gives the room that the run has. */
static double fit(pl_env *env, pl_budget *b, bool is_last_try) {
    const double much_more = 1.125;
    bool has_eased = b->room > 0 && room_for(env, b, 0) > b->room * much_more;
    if ((!b->is_laid_out || has_eased) && lay_out_at_ease(env, b)) return 0;
    double need = workspace_need(b) + results_need(b), room = room_for(env, b, need);
    if (is_last_try || need > room) squeeze(env, b, is_last_try ? 0 : room);
    return room;
}

static plait_status make_itinerary(pl_env *env, pl_budget *b) {
    if (b->itinerary.estimate || !pl_itinerary_init(env, &b->itinerary, &b->estimate))
        return PLAIT_OK;
    pl_itinerary_free(&b->itinerary);
    b->itinerary = (pl_itinerary){0};
    return pl_status(env);
}

const pl_compiled_graph *pl_budget_begin(pl_env *env, pl_budget *b, const pl_request *request,
                                         const bool *needed, const int64_t *symbol_values,
                                         bool *is_frugal) {
    b->is_followed = false;
    if (!b->estimate.plan) return NULL;
    if (pl_estimate_update(&b->estimate, symbol_values)) b->is_laid_out = false;
    if (plan_will_do(env, b, request) || make_itinerary(env, b)) return NULL;
    if (pl_itinerary_aim(&b->itinerary, request, needed)) b->is_laid_out = false;
    double room = fit(env, b, *is_frugal && b->ran_out) - results_need(b);
    b->is_laid_out = b->is_followed = !pl_failed(env);
    *is_frugal |= workspace_need(b) > room;
    if (*is_frugal)
        pl_workspace_free(b->workspace);
    else
        pl_workspace_resize(b->workspace, (size_t)workspace_need(b), (size_t)fmin(room, 0x1p62));
    if (*is_frugal) pl_recycler_free(b->recycler);
    return &b->itinerary.block;
}

void pl_budget_end(pl_budget *b, plait_status status, size_t reach) {
    /* Beside a small peak, fixed amounts of scratch would pass for a large proportion. */
    const double least_telling_peak = 1 << 20;
    b->ran_out = status == PLAIT_OUT_OF_MEMORY;
    double peak = b->itinerary.expense.peak;
    if (!b->is_followed || peak < least_telling_peak || reach == 0) return;
    double measured = (double)reach / peak;
    if (b->ran_out)
        b->overhead = fmax(overhead_of(b), measured) * after_running_out;
    else if (status == PLAIT_OK)
        b->overhead = fmax(measured * safety, 0.99 * b->overhead);
}
