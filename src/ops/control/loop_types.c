/* The types of a loop's carried values: widened until they cover every iteration. */
#include "base/map.h"
#include "ops/control/subgraph.h"
#include "shape/symbols.h"

enum {
    MOST_UNROLLED_TRIPS = 16,
    /* Each level of nesting multiplies the passes, so deeper loops resume from their last types. */
    DEEPEST_RESTART = 3,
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

/* Returns whether any carried type had to be widened. */
static bool find_fixed_point(pl_infer *c, const pl_loop_types *loop) {
    widener self = {c};
    int conditions = pl_condition_count(c->algebra->symbols), passes = 0;
    const pl_node *fault = NULL;
    start_parameters(&self, loop);
    do {
        if (passes++ > 0) pl_conditions_rewind(c->algebra->symbols, conditions);
        self.changed = false;
        fault = pl_infer_subgraph(c, loop->body, loop->trips);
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

/* Follows a short loop trip by trip, for exact final types, and then puts the general ones back. */
static void unroll(pl_infer *c, const pl_loop_types *loop) {
    size_t count = (size_t)loop->carried_count;
    pl_type *general = pl_arena_alloc(c->env, c->arena, count, sizeof *general);
    if (!general) return;
    for (int i = 0; i < loop->carried_count; i++) {
        general[i] = *parameter(loop, i);
        c->out[i] = as_parameter(loop->initial[i]);
    }
    for (int64_t trip = 0; trip < loop->trips.n && !pl_failed(c->env); trip++) {
        for (int i = 0; i < loop->carried_count; i++)
            *parameter(loop, i) = c->out[i];
        pl_infer_avoid(c, pl_infer_subgraph(c, loop->body, loop->trips), loop->trips);
        for (int i = 0; i < loop->carried_count; i++)
            c->out[i] = as_parameter(result(loop, i));
    }
    for (int i = 0; i < loop->carried_count; i++)
        *parameter(loop, i) = general[i];
    pl_infer_subgraph(c, loop->body, loop->trips);
}

bool pl_loop_is_exact(const pl_loop_types *loop) {
    if (!loop->counted || loop->first_output == 0) return loop->counted;
    const pl_edge *goes_on = pl_graph_output(loop->body, 0);
    while (pl_node_is(goes_on->producer, "Identity"))
        goes_on = pl_input(goes_on->producer, 0);
    const pl_tensor *fixed = pl_constant(goes_on);
    return fixed && pl_tensor_count(fixed) == 1 && pl_tensor_int(fixed, 0);
}

void pl_infer_loop(pl_infer *c, const pl_loop_types *loop) {
    bool widened = find_fixed_point(c, loop);
    for (int i = 0; i < loop->carried_count; i++) {
        c->out[i] = *parameter(loop, i);
        /* An optional that the body always fills comes out filled. */
        if (c->out[i].kind == PL_TYPE_OPTIONAL && result(loop, i)->kind != PL_TYPE_OPTIONAL)
            c->out[i] = c->out[i].element ? *c->out[i].element : pl_type_unknown();
    }
    if (widened && pl_loop_is_exact(loop) && pl_dim_is_concrete(loop->trips) &&
        loop->trips.n <= MOST_UNROLLED_TRIPS && depth_of(loop->body) == 1)
        unroll(c, loop);
}
