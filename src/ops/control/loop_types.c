/* The types of a loop's carried values: widened until they cover every iteration. */
#include "base/map.h"
#include "ops/control/subgraph.h"
#include "ops/core/typing.h"
#include "shape/symbols.h"

enum {
    MOST_UNROLLED_TRIPS = 16,
    /* Each level of nesting multiplies the passes, so deeper loops resume from their last types. */
    DEEPEST_RESTART = 3,
    DEEPEST_SINGLE_TRIP = 2, /* Likewise, deeper loops are not typed for single trips. */
};

typedef struct widener {
    pl_infer *c;
    pl_map free_sizes; /* The unknowns made here, which stand for any size. */
    bool changed;
} widener;

static void widen_size(widener *self, pl_dim *size, pl_dim next) {
    pl_infer *c = self->c;
    if (pl_map_find(&self->free_sizes, size, sizeof *size) || pl_prove_eq(c->algebra, *size, next))
        return;
    *size = pl_dim_unknown(c->algebra);
    self->changed = true;
    pl_dim *key = pl_arena_copy(c->env, c->arena, size, 1, sizeof *size);
    if (key) pl_map_store(c->env, &self->free_sizes, key, sizeof *key, key);
}

static void widen(widener *self, pl_type *type, const pl_type *next);

static void widen_element(widener *self, pl_type *type, const pl_type *next_element,
                          bool was_empty) {
    pl_infer *c = self->c;
    pl_type *element = pl_arena_alloc(c->env, c->arena, 1, sizeof *element);
    if (!element || !type->element || !next_element) {
        type->element = NULL;
        return;
    }
    *element = pl_type_without_elements(was_empty ? next_element : type->element);
    widen(self, element, next_element);
    type->element = element;
}

static void widen_tensor(widener *self, pl_type *type, const pl_type *next) {
    if (type->rank >= 0 && type->rank != next->rank) {
        type->rank = PL_UNKNOWN_RANK;
        self->changed = true;
    }
    for (int axis = 0; axis < type->rank; axis++)
        widen_size(self, &type->dims[axis], next->dims[axis]);
}

/* Makes `type` cover `next` too. */
static void widen(widener *self, pl_type *type, const pl_type *next) {
    if (type->kind == PL_TYPE_UNKNOWN) return;
    if (next->kind == PL_TYPE_UNKNOWN) {
        *type = pl_type_unknown();
        self->changed = true;
    } else if (type->kind == PL_TYPE_OPTIONAL) {
        widen_element(self, type, next->kind == PL_TYPE_OPTIONAL ? next->element : next, false);
    } else if (type->kind != next->kind ||
               (type->dtype && next->dtype && type->dtype != next->dtype)) {
        pl_infer_fail(self->c, "a carried value starts as %s, and becomes %s",
                      pl_type_label(type).text, pl_type_label(next).text);
    } else if (type->kind == PL_TYPE_TENSOR) {
        widen_tensor(self, type, next);
    } else {
        bool is_sequence = type->kind == PL_TYPE_SEQUENCE;
        if (!is_sequence || !pl_dim_is(next->length, 0))
            widen_element(self, type, next->element, is_sequence && pl_dim_is(type->length, 0));
        if (is_sequence) widen_size(self, &type->length, next->length);
    }
}

static pl_type *parameter(const pl_loop_types *loop, int index) {
    return &loop->body->inputs[loop->first_input + index]->type;
}

static const pl_type *result(const pl_loop_types *loop, int index) {
    return &pl_graph_output(loop->body, loop->first_output + index)->type;
}

static int depth_of(const pl_graph *graph) {
    int depth = 0;
    for (; graph && graph->owner; graph = graph->owner->graph)
        depth++;
    return depth;
}

static pl_type as_parameter(const pl_type *type) {
    pl_type bare = pl_type_without_elements(type);
    bare.items = NULL;
    return bare;
}

static void start_parameters(widener *self, const pl_loop_types *loop) {
    bool resumes = depth_of(loop->body) > DEEPEST_RESTART;
    for (int i = 0; i < loop->carried_count; i++) {
        pl_type last = *parameter(loop, i);
        *parameter(loop, i) = as_parameter(loop->initial[i]);
        if (resumes && last.kind != PL_TYPE_UNKNOWN) widen(self, parameter(loop, i), &last);
    }
}

/* Returns whether any carried type had to be widened. Every pass covers the first trip, so the
 * demands of all of them stand. */
static bool find_fixed_point(pl_infer *c, const pl_loop_types *loop, pl_branch *branch) {
    widener self = {c};
    int passes = 0;
    const pl_node *fault = NULL;
    start_parameters(&self, loop);
    do {
        passes++;
        self.changed = false;
        fault = pl_infer_subgraph(c, loop->body, branch);
        /* The results may be the parameters themselves, so all are read before any is widened. */
        for (int i = 0; i < loop->carried_count; i++)
            c->out[i] = *result(loop, i);
        for (int i = 0; !fault && i < loop->carried_count; i++)
            widen(&self, parameter(loop, i), &c->out[i]);
    } while (self.changed && !pl_failed(c->env));
    pl_map_free(&self.free_sizes);
    pl_infer_avoid(c, fault, loop->trips);
    return passes > 1 && !fault;
}

/* Single trips. The general types lose the sizes that change and the counter, and with those what
 * the body demands of them. So some trips are typed on their own. */

/* Types the body as trip number `trip`, which is made only where `predicate` is at least 1. */
static void type_trip(pl_infer *c, const pl_loop_types *loop, pl_dim trip, pl_dim predicate) {
    if (loop->counter)
        loop->counter->type.contents =
            pl_arena_copy(c->env, c->arena, &(pl_element){trip, 1}, 1, sizeof(pl_element));
    pl_branch once = {.predicate = predicate};
    pl_infer_avoid(c, pl_infer_subgraph(c, loop->body, &once), predicate);
}

/* Follows the carried types through the first `count` trips, and leaves them in `out_types`. */
static void follow_trips(pl_infer *c, const pl_loop_types *loop, int64_t count,
                         pl_type *out_types) {
    for (int i = 0; i < loop->carried_count; i++)
        out_types[i] = as_parameter(loop->initial[i]);
    for (int64_t trip = 0; trip < count && !pl_failed(c->env); trip++) {
        for (int i = 0; i < loop->carried_count; i++)
            *parameter(loop, i) = out_types[i];
        type_trip(c, loop, pl_dim_of(trip), pl_dim_affine(c->algebra, loop->trips, 1, -trip));
        for (int i = 0; i < loop->carried_count; i++)
            out_types[i] = as_parameter(result(loop, i));
    }
}

/* Whether every node has been rewritten already, so that none will be for one trip's types. */
static bool is_rewritten(const pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next) {
        if (pl_node_needs_rewrite(node)) return false;
        for (int i = 0; pl_node_subgraph(node, i); i++)
            if (!is_rewritten(pl_node_subgraph(node, i))) return false;
    }
    return true;
}

/* Of a loop that makes a static number of trips: types the last for its counter, and the first two
 * for their carried sizes. A short loop is followed to its end, for exact final types. Then it puts
 * the general types back. */
static void type_single_trips(pl_infer *c, const pl_loop_types *loop, pl_branch *branch,
                              bool widened) {
    size_t count = (size_t)loop->carried_count;
    pl_type *general = pl_arena_alloc(c->env, c->arena, 2 * count, sizeof *general);
    if (!general) return;
    const pl_element *any_trip = loop->counter ? loop->counter->type.contents : NULL;
    for (int i = 0; i < loop->carried_count; i++)
        general[i] = *parameter(loop, i);
    if (widened && pl_dim_is_concrete(loop->trips) && loop->trips.n <= MOST_UNROLLED_TRIPS &&
        depth_of(loop->body) == 1) {
        follow_trips(c, loop, loop->trips.n, c->out);
    } else {
        if (loop->counter && loop->counter->uses)
            type_trip(c, loop, pl_dim_affine(c->algebra, loop->trips, 1, -1), loop->trips);
        follow_trips(c, loop, widened ? 2 : 0, general + count);
    }
    if (loop->counter) loop->counter->type.contents = any_trip;
    for (int i = 0; i < loop->carried_count && !pl_failed(c->env); i++)
        *parameter(loop, i) = general[i];
    pl_infer_subgraph(c, loop->body, branch);
}

bool pl_loop_is_exact(const pl_loop_types *loop) {
    if (!loop->counted || loop->first_output == 0) return loop->counted;
    const pl_edge *goes_on = pl_graph_output(loop->body, 0);
    while (pl_node_is(goes_on->producer, "Identity"))
        goes_on = pl_input(goes_on->producer, 0);
    const pl_tensor *fixed = pl_constant(goes_on);
    return fixed && pl_tensor_count(fixed) == 1 && pl_tensor_int(fixed, 0);
}

/* A size that every trip adds the same amount to ends as a formula in the number of trips. */
static void extrapolate(pl_algebra *algebra, pl_dim trips, pl_dim first, pl_dim next,
                        pl_dim *size) {
    if (!pl_dim_is_unknown(*size)) return;
    pl_dim growth = pl_dim_sub(algebra, next, *size);
    if (pl_dim_is_static(growth))
        *size = pl_dim_add(algebra, first, pl_dim_mul(algebra, trips, growth));
}

static void follow_growth(pl_infer *c, const pl_loop_types *loop) {
    for (int i = 0; i < loop->carried_count; i++) {
        const pl_type *first = loop->initial[i], *next = result(loop, i);
        pl_type *last = &c->out[i];
        if (first->kind != last->kind || next->kind != last->kind) continue;
        if (last->kind == PL_TYPE_SEQUENCE)
            extrapolate(c->algebra, loop->trips, first->length, next->length, &last->length);
        for (int axis = 0; pl_type_is_ranked(last) && axis < last->rank; axis++)
            extrapolate(c->algebra, loop->trips, first->dims[axis], next->dims[axis],
                        &last->dims[axis]);
    }
}

void pl_infer_loop(pl_infer *c, const pl_loop_types *loop) {
    pl_branch *branch = pl_branch_start(c->algebra, loop->body, loop->trips);
    bool widened = find_fixed_point(c, loop, branch);
    for (int i = 0; i < loop->carried_count; i++) {
        c->out[i] = *parameter(loop, i);
        /* An optional that the body always fills comes out filled. */
        if (c->out[i].kind == PL_TYPE_OPTIONAL && result(loop, i)->kind != PL_TYPE_OPTIONAL)
            c->out[i] = c->out[i].element ? *c->out[i].element : pl_type_unknown();
    }
    if (widened && !pl_failed(c->env) && pl_loop_is_exact(loop)) follow_growth(c, loop);
    bool trips_differ = widened || (loop->counter && loop->counter->uses);
    if (trips_differ && !pl_failed(c->env) && !pl_graph_fault(loop->body) &&
        pl_loop_is_exact(loop) && pl_dim_is_static(loop->trips) &&
        depth_of(loop->body) <= DEEPEST_SINGLE_TRIP && is_rewritten(loop->body))
        type_single_trips(c, loop, branch, widened);
}
