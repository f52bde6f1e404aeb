/* The gradient of a Loop. The forward loop is made to count its trips and to save, on tapes, what
 * the gradient reads of each. A second loop then visits the trips in reverse, carrying the
 * gradients of the carried values and summing those of the captured ones. */
#include "ops/control/gradient/replay.h"
#include "ops/control/gradient/rules.h"

#include "shape/symbols.h"

/* A Loop's inputs and its body's parameters start with these two. Its results have the second. */
enum { TRIPS, CONDITION, FIRST_CARRIED };

static pl_edge *add_parameter_like(pl_builder *body, const pl_edge *like) {
    return pl_add_parameter(body, &like->type);
}

/* Adds the first two parameters and the first result of a loop that runs for a count of trips, and
 * returns the trip's number. */
static pl_edge *begin_counted_body(pl_builder *body) {
    pl_type count = pl_type_tensor(PLAIT_INT64, 0, NULL),
            flag = pl_type_tensor(PLAIT_BOOL, 0, NULL);
    pl_edge *trip = pl_add_parameter(body, &count);
    pl_add_result(body, pl_emit1(body, "Identity", pl_add_parameter(body, &flag)));
    return trip;
}

/* Sequences */

static pl_edge *empty_sequence_for(pl_builder *b, const pl_edge *edge) {
    const pl_type *item = edge->type.element ? edge->type.element : &edge->type;
    return pl_emit(b, "SequenceEmpty", PL_NO_EDGES, PL_ATTRS(pl_int_attr("dtype", item->dtype)));
}

/* `into`, followed by `count` items of `from`, starting at `start`. */
static pl_edge *append_items(pl_builder *b, pl_edge *into, pl_edge *from, pl_edge *start,
                             pl_edge *count) {
    pl_builder body = pl_begin_subgraph(b, "append_items");
    pl_edge *position = pl_add(&body, start, begin_counted_body(&body));
    pl_edge *item = pl_emit2(&body, "SequenceAt", from, position);
    pl_add_result(&body, pl_emit2(&body, "SequenceInsert", add_parameter_like(&body, into), item));
    return pl_emit(b, "Loop", PL_EDGES(count, NULL, into),
                   PL_ATTRS(pl_graph_attr("body", &body.graph)));
}

/* Tapes */

typedef enum tape_kind {
    STACKED,   /* A tensor of one shape on every trip, in a scan output. */
    LISTED,    /* Any other tensor, in a carried sequence. */
    FLATTENED, /* A sequence: its items in a carried one, and where they lie in two scan outputs. */
} tape_kind;

/* The forward loop as it is being extended. */
typedef struct recorder {
    pl_builder *outer, body;
    pl_edges inputs, carried, stacked; /* The node's inputs, and the new results. */
} recorder;

static bool keeps_its_shape(const pl_vjp *c, const pl_edge *edge) {
    if (!pl_type_is_ranked(&edge->type)) return false;
    if (pl_edge_is_input(edge) && edge->index >= FIRST_CARRIED)
        return pl_type_same_shape(&edge->type, &c->in[edge->index]->type);
    for (int axis = 0; axis < edge->type.rank; axis++)
        if (!pl_dim_is_static(edge->type.dims[axis])) return false;
    return true;
}

static tape_kind tape_for(const pl_vjp *c, const pl_edge *edge) {
    if (edge->type.kind == PL_TYPE_SEQUENCE) return FLATTENED;
    if (edge->type.kind != PL_TYPE_TENSOR)
        pl_emit_fail(c->b, PLAIT_UNSUPPORTED, "it carries %s, which cannot be saved for each trip",
                     pl_type_label(&edge->type).text);
    return keeps_its_shape(c, edge) ? STACKED : LISTED;
}

/* Adds a carried value to the forward loop, and returns its parameter. */
static pl_edge *carry(recorder *rec, pl_edge *initial) {
    pl_append_value(rec->outer, &rec->inputs, initial);
    return add_parameter_like(&rec->body, initial);
}

static void record(recorder *rec, tape_kind kind, pl_edge *edge) {
    pl_builder *b = &rec->body;
    if (kind == STACKED) {
        pl_append_value(b, &rec->stacked, edge);
        return;
    }
    pl_edge *tape = carry(rec, empty_sequence_for(rec->outer, edge));
    if (kind == LISTED) {
        pl_append_value(b, &rec->carried, pl_emit2(b, "SequenceInsert", tape, edge));
        return;
    }
    pl_edge *length = pl_emit1(b, "SequenceLength", edge);
    pl_append_value(b, &rec->stacked, pl_emit1(b, "SequenceLength", tape));
    pl_append_value(b, &rec->stacked, length);
    pl_append_value(b, &rec->carried, append_items(b, tape, edge, pl_emit_int(b, 0), length));
}

/* The forward loop's new outputs, which are used up in the order that they were recorded. */
typedef struct tapes {
    pl_edge **carried, **stacked;
} tapes;

static pl_edge *restore(pl_builder *b, tapes *t, tape_kind kind, pl_edge *edge, pl_edge *trip) {
    if (kind == STACKED) return pl_emit2(b, "Gather", *t->stacked++, trip);
    if (kind == LISTED) return pl_emit2(b, "SequenceAt", *t->carried++, trip);
    pl_edge *start = pl_emit2(b, "Gather", *t->stacked++, trip);
    pl_edge *length = pl_emit2(b, "Gather", *t->stacked++, trip);
    return append_items(b, empty_sequence_for(b, edge), *t->carried++, start, length);
}

/* Puts the new carried results after the old ones, and the new scan outputs last. */
static void add_recorded_results(recorder *rec, int first_stacked) {
    pl_graph *body = rec->body.graph;
    pl_edges stacked = {0};
    for (int i = first_stacked; i < pl_graph_output_count(body); i++)
        pl_append_value(&rec->body, &stacked, pl_graph_output(body, i));
    pl_graph_truncate_outputs(body, first_stacked);
    const pl_edges *lists[] = {&rec->carried, &stacked, &rec->stacked};
    for (int i = 0; i < PL_COUNT(lists); i++)
        for (int j = 0; j < lists[i]->count; j++)
            pl_add_result(&rec->body, lists[i]->items[j]);
}

/* Replaces the forward loop. The first of the carried tapes is the count of trips. */
static tapes record_trips(pl_replay *r, pl_edges saved, const tape_kind *kinds) {
    pl_vjp *c = r->c;
    int carried = r->forward->input_count - FIRST_CARRIED;
    int old_outputs = pl_graph_output_count(r->forward) - 1;
    pl_builder outer = pl_builder_before(c->b->env, r->forward->owner);
    recorder rec = {&outer, pl_builder_at_end(outer.env, r->forward)};
    rec.body.origin = outer.origin;
    for (int i = 0; i < FIRST_CARRIED + carried; i++)
        pl_append_value(&outer, &rec.inputs, c->in[i]);
    pl_edge *count = carry(&rec, pl_emit_int(&outer, 0));
    pl_append_value(&outer, &rec.carried, pl_shift(&rec.body, count, 1));
    for (int i = 0; i < saved.count; i++)
        record(&rec, kinds[i], saved.items[i]);
    add_recorded_results(&rec, 1 + carried);

    int first_new_stacked = old_outputs + rec.carried.count;
    pl_edge **out =
        pl_replay_replace_node(r, rec.inputs, PL_ATTRS(pl_graph_attr("body", &r->forward)),
                               first_new_stacked + rec.stacked.count, carried, rec.carried.count);
    return out ? (tapes){out + carried, out + first_new_stacked} : (tapes){0};
}

/* Has the forward loop save these values, and the backward body read them at its start. `countdown`
 * is the backward loop's trip, and `trip` stands for the forward one's. Returns the count. */
static pl_edge *connect_loops(pl_replay *r, pl_edges saved, pl_edge *countdown, pl_edge *trip) {
    pl_builder *b = &r->b;
    tape_kind *kinds =
        pl_arena_alloc(b->env, &r->forward->model->arena, (size_t)saved.count + 1, sizeof *kinds);
    for (int i = 0; kinds && i < saved.count; i++)
        kinds[i] = tape_for(r->c, saved.items[i]);
    tapes t = pl_failed(b->env) ? (tapes){0} : record_trips(r, saved, kinds);
    if (!t.carried) return NULL;

    b->before = b->graph->first;
    pl_edge *count = *t.carried++;
    pl_edge *reversed = pl_sub(b, pl_shift(b, count, -1), countdown);
    pl_replay_substitute(r, trip, reversed);
    for (int i = 0; i < saved.count; i++)
        pl_replay_substitute(r, saved.items[i], restore(b, &t, kinds[i], saved.items[i], reversed));
    return count;
}

/* The backward loop */

/* A carried value whose shape never changes need not be saved for that shape. */
static void take_shapes_from_inputs(pl_replay *r) {
    for (int i = FIRST_CARRIED; i < r->forward->input_count && !pl_failed(r->b.env); i++) {
        pl_edge *parameter = r->forward->inputs[i];
        if (!keeps_its_shape(r->c, parameter)) continue;
        for (pl_use *use = parameter->uses, *next; use; use = next) {
            next = use->next;
            if (pl_node_is(use->node, "Shape") && pl_graph_contains(r->b.graph, use->node->graph))
                pl_node_set_input(r->b.env, use->node, 0, r->c->in[i]);
        }
    }
}

static void seed_results(pl_replay *r, pl_edge *trip, pl_edges *inputs) {
    int carried = r->forward->input_count - FIRST_CARRIED;
    for (int i = 0; i < pl_graph_output_count(r->forward) - 1; i++) {
        pl_edge *grad = pl_replay_output_grad(r, i), *result = pl_graph_output(r->forward, 1 + i);
        if (i >= carried) {
            if (grad) r->result_grads[1 + i] = pl_emit2(&r->b, "Gather", grad, trip);
        } else if (pl_replay_carries(r, i, FIRST_CARRIED + i)) {
            pl_append_value(r->c->b, inputs, grad);
            r->result_grads[1 + i] = add_parameter_like(&r->b, result);
        }
    }
}

/* Adds the backward body's results, and points `targets` at where each belongs in the end. */
static void add_gradient_results(pl_replay *r, pl_edges *inputs, int *targets) {
    pl_vjp *c = r->c;
    for (int i = FIRST_CARRIED; i < r->forward->input_count; i++) {
        if (!r->result_grads[i - 1]) continue;
        pl_add_result(&r->b,
                      pl_gradient_or_zeros(&r->b, r->parameter_grads[i], r->forward->inputs[i]));
        *targets++ = i;
    }
    for (int i = 0; i < c->captures.count; i++) {
        if (!r->capture_grads[i]) continue;
        pl_edge *sum = add_parameter_like(&r->b, c->captures.items[i]);
        pl_append_value(c->b, inputs, pl_filled_like(c->b, c->captures.items[i], 0));
        pl_add_result(&r->b, pl_add_gradients(&r->b, sum, r->capture_grads[i]));
        *targets++ = c->node->input_count + i;
    }
}

void pl_vjp_loop(pl_vjp *c) {
    pl_replay r;
    if (!pl_replay_begin(&r, c, "body")) return;
    pl_edge *countdown = begin_counted_body(&r.b), *trip = pl_emit1(&r.b, "Identity", countdown);
    pl_edges inputs = {0};
    for (int i = 0; i < FIRST_CARRIED; i++)
        pl_append_value(c->b, &inputs, NULL);
    seed_results(&r, trip, &inputs);
    pl_replay_pull_back(&r);
    int *targets =
        pl_arena_alloc(r.b.env, &r.forward->model->arena,
                       (size_t)r.forward->input_count + (size_t)c->captures.count, sizeof *targets);
    if (!targets) return;
    add_gradient_results(&r, &inputs, targets);
    take_shapes_from_inputs(&r);
    int count = inputs.count - FIRST_CARRIED;
    pl_edge **grads = pl_new_values(c->b, count);
    if (!grads || count <= 0) return;

    inputs.items[TRIPS] = connect_loops(&r, pl_replay_finish(&r), countdown, trip);
    for (int i = 0; i < count && !pl_failed(r.b.env); i++)
        if (!inputs.items[FIRST_CARRIED + i])
            inputs.items[FIRST_CARRIED + i] =
                pl_filled_like(c->b, r.forward->owner->outputs[targets[i] - FIRST_CARRIED], 0);
    pl_emit_node(c->b, "Loop", inputs, PL_ATTRS(pl_graph_attr("body", &r.b.graph)), count, grads);
    for (int i = 0; i < count; i++)
        c->in_grad[targets[i]] = grads[i];
}
