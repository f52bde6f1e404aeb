/* A session holds up to three plans of its model, each assuming less than the one before. The
 * first that compiles is made at once, and a later one when a call's inputs first need it.
 * A call with 16-bit caches gets each of them in a second form, which is typed for those. */
#include "runtime/session.h"

#include "base/mapping.h"
#include "base/memory.h"
#include "ir/edit.h"
#include "passes/clean.h"
#include "passes/place.h"
#include "passes/seed.h"
#include "runtime/caches.h"
#include "runtime/frame.h"
#include "runtime/inputs.h"
#include "runtime/residence.h"
#include "runtime/slices.h"
#include "shape/symbols.h"

typedef enum trust {
    TRUSTS_DECLARATIONS, /* Sizes of one name are equal, and inputs keep their defaults. */
    TRUSTS_CONDITIONS,   /* Only that the conditions on the sizes hold. */
    TRUSTS_NOTHING,      /* Unoptimised. */
    TRUST_LEVELS,
} trust;

/* Beyond this many runs at once, the extra frames are not kept. */
enum { KEPT_FRAMES = 64 };
enum { VARIANTS = 2 * TRUST_LEVELS };

typedef struct variant {
    _Atomic(pl_plan *) plan;
    _Atomic(pl_frame *) idle[KEPT_FRAMES];
} variant;

struct pl_session {
    pl_model *model;
    pl_session_options options;
    pl_arena arena;
    pl_threads *threads;
    trust first;
    int compiled_sizes; /* How many of the fixed sizes the plans are made for: all, or none. */
    variant variants[VARIANTS]; /* By trust, and then the same for 16-bit caches. */
    pl_session_caches caches;
    pl_cache idle_frames;
};

/* Frames */

static pl_frame *borrow_frame(pl_env *env, variant *owner) {
    pl_frame *frame = NULL;
    for (int i = 0; !frame && i < KEPT_FRAMES; i++)
        if (atomic_load(&owner->idle[i])) frame = atomic_exchange(&owner->idle[i], NULL);
    if (!frame) pl_frame_create(env, atomic_load(&owner->plan), &frame);
    return frame;
}

static void return_frame(variant *owner, pl_frame *frame) {
    for (int i = 0; i < KEPT_FRAMES; i++) {
        pl_frame *vacant = NULL;
        if (atomic_compare_exchange_strong(&owner->idle[i], &vacant, frame)) return;
    }
    pl_frame_destroy(frame);
}

static bool free_idle_frames(pl_session *session, bool keeps_lessons) {
    bool had_any = false;
    for (int level = 0; level < VARIANTS; level++) {
        for (int i = 0; i < KEPT_FRAMES; i++) {
            pl_frame *frame = atomic_exchange(&session->variants[level].idle[i], NULL);
            had_any |= frame != NULL;
            if (frame && keeps_lessons && pl_frame_has_learnt(frame)) {
                pl_frame_trim(frame);
                return_frame(&session->variants[level], frame);
            } else {
                pl_frame_destroy(frame);
            }
        }
    }
    return had_any;
}

static bool give_way(void *session) {
    return free_idle_frames(session, true);
}

/* Plans */

static variant *variant_at(pl_session *session, trust level, bool is_narrow) {
    return &session->variants[is_narrow * TRUST_LEVELS + level];
}

static plait_status compile(pl_env *env, const pl_session *session, trust level, bool is_narrow,
                            pl_plan **out_plan) {
    pl_target target = session->options.target;
    pl_analysis_options options = {.defaults_are_constant = level == TRUSTS_DECLARATIONS,
                                   .independent_sizes = level != TRUSTS_DECLARATIONS,
                                   .keeps_fusions = level != TRUSTS_NOTHING,
                                   .fixed_count = session->compiled_sizes,
                                   .fixed = session->options.fixed};
    pl_model *typed;
    PL_TRY(pl_analyse(env, session->model, &options, &typed));
    if ((session->options.has_seed && pl_seed_draws(env, typed, session->options.seed)) ||
        (is_narrow && pl_narrow_caches(env, &session->caches, typed)) ||
        pl_remove_dead(env, typed) || pl_require_no_fault(env, typed) ||
        (level != TRUSTS_NOTHING && pl_optimize(env, typed, target)) ||
        (target.device && pl_place_nodes(env, typed, target.device))) {
        pl_model_release(typed);
        return pl_status(env);
    }
    return pl_plan_create(env, typed, session->threads, target.precision, out_plan);
}

/* Two threads may both compile a plan; one copy is thrown away, and neither waits. */
static const pl_plan *plan_at(pl_env *env, pl_session *session, trust level, bool is_narrow) {
    _Atomic(pl_plan *) *shared = &variant_at(session, level, is_narrow)->plan;
    pl_plan *plan = atomic_load(shared), *mine = NULL;
    if (plan || compile(env, session, level, is_narrow, &mine)) return plan;
    if (atomic_compare_exchange_strong(shared, &plan, mine)) return mine;
    pl_plan_destroy(mine);
    return plan;
}

/* If no plan compiles, the error is the first's, whose sizes have their declared names. */
static plait_status compile_first_plan(pl_env *env, pl_session *session) {
    session->first = session->options.plain ? TRUSTS_NOTHING : TRUSTS_DECLARATIONS;
    if (plan_at(env, session, session->first, false) || session->options.plain)
        return pl_status(env);
    plait_error first_error = env->error;
    PL_TRY(pl_error_recover(env));
    if (!plan_at(env, session, ++session->first, false) && pl_error_is_recoverable(env))
        env->error = first_error;
    return pl_status(env);
}

/* Sizes that cannot run are best explained by the condition that they break, which only a plan for
 * all sizes has. Each run is then refused in those words. */
static plait_status compile_for_sizes(pl_env *env, pl_session *session) {
    session->compiled_sizes = session->options.fixed_count;
    if (compile_first_plan(env, session) != PLAIT_INVALID_MODEL || session->compiled_sizes == 0)
        return pl_status(env);
    pl_error_recover(env);
    session->compiled_sizes = 0;
    return compile_first_plan(env, session);
}

static plait_status keep_fixed_sizes(pl_env *env, pl_session *session) {
    pl_session_options *options = &session->options;
    pl_fixed_size *fixed = pl_arena_copy(env, &session->arena, options->fixed,
                                         (size_t)options->fixed_count, sizeof *fixed);
    for (int i = 0; fixed && i < options->fixed_count; i++)
        fixed[i].name = pl_arena_string(env, &session->arena, fixed[i].name);
    options->fixed = fixed;
    return pl_status(env);
}

plait_status pl_session_create(pl_env *env, const pl_model *model,
                               const pl_session_options *options, pl_session **out_session) {
    *out_session = NULL;
    pl_session *session = pl_alloc_zeroed(env, 1, sizeof *session);
    if (!session) return pl_status(env);
    session->idle_frames = (pl_cache){give_way, session};
    pl_cache_register(env, &session->idle_frames);
    session->model = pl_model_retain(model);
    if (options) session->options = *options;
    if (keep_fixed_sizes(env, session) ||
        pl_threads_create_on(env, session->options.thread_pool, session->options.threads,
                             &session->threads) ||
        compile_for_sizes(env, session) ||
        pl_list_caches(env, &session->arena, atomic_load(&session->variants[session->first].plan),
                       session->options.target.precision, &session->caches)) {
        pl_session_destroy(session);
        return pl_status(env);
    }
    *out_session = session;
    return PLAIT_OK;
}

void pl_session_destroy(pl_session *session) {
    if (!session) return;
    pl_cache_unregister(&session->idle_frames);
    free_idle_frames(session, false);
    for (int level = 0; level < VARIANTS; level++)
        pl_plan_destroy(atomic_load(&session->variants[level].plan));
    pl_threads_destroy(session->threads);
    pl_arena_free(&session->arena);
    pl_model_release(session->model);
    pl_free(session);
}

const pl_model *pl_session_model(const pl_session *session) {
    return session->model;
}

const pl_model *pl_session_compiled(const pl_session *session) {
    return atomic_load(&session->variants[session->first].plan)->model;
}

pl_threads *pl_session_threads(const pl_session *session) {
    return session->threads;
}

const pl_type *pl_session_output_type(const pl_session *session, int index) {
    return &pl_graph_output(pl_session_compiled(session)->graph, index)->type;
}

const plait_cache *pl_session_cache(const pl_session *session, int output) {
    const plait_cache *cache = &session->caches.by_output[output];
    return cache->input == PL_NO_INPUT ? NULL : cache;
}

plait_status pl_session_reserve(pl_env *env, pl_session *session, const pl_value *const *inputs) {
    bool is_narrow = pl_narrow_types(&session->caches, inputs) != NULL;
    const pl_plan *plan = plan_at(env, session, session->first, is_narrow);
    variant *owner = variant_at(session, session->first, is_narrow);
    pl_frame *frame = plan ? borrow_frame(env, owner) : NULL;
    if (!frame) return pl_status(env);
    if (pl_bind_symbols(plan->model, inputs, pl_frame_symbols(frame))) pl_frame_reserve(env, frame);
    return_frame(owner, frame);
    return pl_status(env);
}

/* Running */

/* One try at a request. */
typedef struct attempt {
    pl_request request;
    bool is_narrow; /* Its caches have 16 bits, though the model declares float32. */
    bool is_frugal; /* See pl_frame_run(). */
} attempt;

static plait_status run_at(pl_env *env, pl_session *session, trust level, const attempt *call);

/* Some conditions are stricter than the operators, as when a size must be at least 1 for a formula
 * to hold. So the unoptimised plan has the last word, and the condition explains its failure. */
static plait_status run_in(pl_env *env, pl_session *session, trust level, const pl_plan *plan,
                           pl_frame *frame, const attempt *call) {
    int64_t *sizes = pl_frame_symbols(frame);
    bool bound = pl_bind_symbols(plan->model, call->request.inputs, sizes);
    if (level == TRUSTS_NOTHING)
        return bound ? pl_frame_run(env, frame, &call->request, call->is_frugal)
                     : pl_fail(env, PLAIT_INVALID_DATA,
                               "an input differs from its default in type or shape");
    if (!bound) return run_at(env, session, level + 1, call);
    int broken = pl_conditions_check(plan->model->symbols, sizes);
    if (broken < 0) return pl_run_in_slices(env, plan, frame, &call->request, call->is_frugal);
    if (run_at(env, session, TRUSTS_NOTHING, call) && pl_error_is_recoverable(env))
        pl_blame_condition(env, plan->model, broken, sizes);
    return pl_status(env);
}

static plait_status run_at(pl_env *env, pl_session *session, trust level, const attempt *call) {
    const pl_plan *plan = plan_at(env, session, level, call->is_narrow);
    variant *owner = variant_at(session, level, call->is_narrow);
    pl_frame *frame = plan ? borrow_frame(env, owner) : NULL;
    if (!frame) return pl_status(env);
    if (call->is_frugal) pl_frame_trim(frame);
    run_in(env, session, level, plan, frame, call);
    return_frame(owner, frame);
    return pl_status(env);
}

/* Passes each step on to an observer once, though a run may start again. */
typedef struct relay {
    const pl_observer *observer;
    int steps, told;
} relay;

static void relay_step(void *user, const pl_node *node, double start, double end) {
    relay *self = user;
    if (++self->steps <= self->told) return;
    self->told = self->steps;
    self->observer->node_ran(self->observer->user, node, start, end);
}

static bool donates_any(const pl_session *session, const pl_request *request) {
    for (int i = 0; request->donated && i < session->model->graph->input_count; i++)
        if (request->donated[i]) return true;
    return false;
}

/* A frame's spare memory cannot be given back while values lie in it. So a run that finds no memory
 * starts again without any, and is refused only if its own values do not fit. A run that may
 * overwrite its inputs cannot start again, so under a user's budget it keeps none from the start.
 */
static plait_status run_within_budget(pl_env *env, pl_session *session, const pl_request *request,
                                      bool is_narrow) {
    attempt call = {*request, is_narrow};
    if (donates_any(session, request) || pl_evicts_in_place(&session->caches, request)) {
        call.is_frugal = pl_context_is_capped(env->context);
        return run_at(env, session, session->first, &call);
    }
    relay once = {request->observer};
    pl_observer relaying = {relay_step, &once};
    if (request->observer) call.request.observer = &relaying;
    if (run_at(env, session, session->first, &call) != PLAIT_OUT_OF_MEMORY) return pl_status(env);
    if (request->receiver && request->receiver->has_begun) return pl_status(env);
    env->error = (plait_error){PLAIT_OK};
    once.steps = 0;
    call.is_frugal = true;
    return run_at(env, session, session->first, &call);
}

plait_status pl_session_run(pl_env *env, pl_session *session, const pl_value *const *inputs,
                            const pl_observer *observer, pl_value *out_outputs) {
    return pl_session_serve(env, session, &(pl_request){inputs, out_outputs, observer});
}

plait_status pl_session_serve(pl_env *env, pl_session *session, const pl_request *request) {
    const pl_graph *graph = session->model->graph;
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        request->results[i] = (pl_value){0};
    const plait_dtype *narrow = pl_narrow_types(&session->caches, request->inputs);
    PL_TRY(pl_check_inputs(env, graph, request->inputs, narrow, &session->options));
    PL_TRY(pl_check_residence(env, graph, session->options.target.device, request));
    const pl_mappings *weights = session->model->info.mappings;
    PL_TRY(pl_mappings_verify(env, weights));
    run_within_budget(env, session, request, narrow != NULL);
    if (pl_mappings_verify(env, weights) == PLAIT_OK) return PLAIT_OK;
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        pl_value_release(&request->results[i]);
    return pl_status(env);
}
