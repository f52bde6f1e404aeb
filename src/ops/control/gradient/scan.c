/* The gradient of a Scan is a Scan the other way, over the inputs, the outputs' gradients, and the
 * states, which the forward one is made to stack. */
#include "ops/control/gradient/replay.h"
#include "ops/control/gradient/rules.h"

/* The axes and directions of the tensors that a Scan reads, or of those that it writes. */
typedef struct layout {
    int64_t *axes, *directions;
    int count;
} layout;

typedef struct backward_scan {
    pl_replay r;
    int states;      /* Of the forward node. */
    pl_edges inputs; /* Of the backward one. */
    layout read, written;
    int *targets; /* For each backward output, the forward input or capture that it belongs to. */
    int output_count;
} backward_scan;

static layout new_layout(pl_builder *b, int capacity) {
    int64_t *items =
        pl_arena_alloc(b->env, &b->graph->model->arena, 2 * (size_t)capacity, sizeof *items);
    return (layout){items, items ? items + capacity : NULL};
}

static void add_to_layout(layout *l, int64_t axis, bool reversed) {
    l->axes[l->count] = axis;
    l->directions[l->count++] = reversed;
}

static int64_t attr_at(const pl_node *node, const char *name, int index) {
    pl_ints list = pl_attr_ints(node, name);
    return index < list.count ? list.items[index] : 0;
}

static pl_attr list_attr(const char *name, const int64_t *items, int count) {
    return count > 0 ? pl_ints_attr(name, items, count) : (pl_attr){name, PL_ATTR_NONE};
}

/* Has the backward node scan `whole`, and returns the parameter for its items. */
static pl_edge *scan_over(backward_scan *s, pl_edge *whole, const pl_edge *item, int64_t axis,
                          bool reversed) {
    pl_append_value(s->r.c->b, &s->inputs, whole);
    add_to_layout(&s->read, axis, reversed);
    return pl_add_parameter(&s->r.b, &item->type);
}

/* The same for forward input number `index`. */
static pl_edge *scan_over_input(backward_scan *s, int index) {
    const pl_node *node = s->r.c->node;
    return scan_over(s, s->r.c->in[index], s->r.forward->inputs[index],
                     attr_at(node, "scan_input_axes", index - s->states),
                     !attr_at(node, "scan_input_directions", index - s->states));
}

static pl_edge *add_state(backward_scan *s, pl_edge *grad, pl_edge *like, int target) {
    pl_append_value(s->r.c->b, &s->inputs, pl_gradient_or_zeros(s->r.c->b, grad, like));
    s->targets[s->output_count++] = target;
    return pl_add_parameter(&s->r.b, &like->type);
}

static void add_parameters(backward_scan *s) {
    pl_replay *r = &s->r;
    pl_vjp *c = r->c;
    for (int i = 0; i < s->states; i++)
        if (pl_replay_carries(r, i, i))
            r->result_grads[i] = add_state(s, pl_replay_output_grad(r, i), c->in[i], i);
    for (int i = c->node->input_count; i < c->node->input_count + c->captures.count; i++)
        if (c->wanted[i]) add_state(s, NULL, c->in[i], i);
    for (int i = s->states; i < pl_graph_output_count(r->forward); i++)
        if (pl_replay_output_grad(r, i))
            r->result_grads[i] =
                scan_over(s, pl_replay_output_grad(r, i), pl_graph_output(r->forward, i),
                          attr_at(c->node, "scan_output_axes", i - s->states),
                          !attr_at(c->node, "scan_output_directions", i - s->states));
}

static void add_results(backward_scan *s) {
    pl_replay *r = &s->r;
    const pl_node *node = r->c->node;
    for (int i = 0; i < s->output_count; i++) {
        int target = s->targets[i];
        /* The captures' gradients follow the parameters'. */
        pl_edge *grad = r->parameter_grads[target];
        pl_add_result(&r->b, target < s->states
                                 ? pl_gradient_or_zeros(&r->b, grad, r->c->in[target])
                                 : pl_add_gradients(&r->b, r->b.graph->inputs[i], grad));
    }
    for (int i = s->states; i < node->input_count; i++) {
        if (!r->parameter_grads[i]) continue;
        pl_add_result(&r->b, r->parameter_grads[i]);
        add_to_layout(&s->written, attr_at(node, "scan_input_axes", i - s->states),
                      !attr_at(node, "scan_input_directions", i - s->states));
        s->targets[s->output_count++] = i;
    }
}

/* Replaces the forward node by one that also stacks `saved`, and returns the stacks. */
static pl_edge **stack_forward_values(backward_scan *s, pl_edges saved) {
    pl_replay *r = &s->r;
    const pl_node *node = r->c->node;
    int old_count = pl_graph_output_count(r->forward), count = old_count + saved.count;
    layout written = new_layout(&r->b, count);
    if (!written.axes) return NULL;
    for (int i = 0; i < count - s->states; i++)
        add_to_layout(&written, attr_at(node, "scan_output_axes", i),
                      attr_at(node, "scan_output_directions", i));
    pl_builder body = pl_builder_at_end(r->b.env, r->forward);
    for (int i = 0; i < saved.count; i++)
        pl_add_result(&body, saved.items[i]);
    pl_edge **out = pl_replay_replace_node(
        r, (pl_edges){(pl_edge **)r->c->in, node->input_count},
        PL_ATTRS(pl_graph_attr("body", &r->forward), pl_attr_of(node, "num_scan_inputs"),
                 pl_attr_of(node, "scan_input_axes"), pl_attr_of(node, "scan_input_directions"),
                 list_attr("scan_output_axes", written.axes, written.count),
                 list_attr("scan_output_directions", written.directions, written.count)),
        count, old_count, 0);
    return out ? out + old_count : NULL;
}

static void supply_forward_values(backward_scan *s, pl_edges read) {
    pl_edges saved = {0};
    for (int i = 0; i < read.count; i++) {
        pl_edge *edge = read.items[i];
        if (pl_edge_is_input(edge) && edge->index >= s->states)
            pl_replay_substitute(&s->r, edge, scan_over_input(s, edge->index));
        else
            pl_append_value(&s->r.b, &saved, edge);
    }
    pl_edge **stacks = saved.count > 0 ? stack_forward_values(s, saved) : NULL;
    for (int i = 0; stacks && i < saved.count; i++)
        pl_replay_substitute(&s->r, saved.items[i],
                             scan_over(s, stacks[i], saved.items[i], 0, true));
    /* A Scan takes its length from a scanned input, so it must have one. */
    if (s->read.count == 0) scan_over_input(s, s->states);
}

void pl_vjp_scan(pl_vjp *c) {
    pl_builder *b = c->b;
    backward_scan s = {.states =
                           c->node->input_count - (int)pl_attr_int(c->node, "num_scan_inputs", 0)};
    if (!pl_replay_begin(&s.r, c, "body")) return;
    int sources = c->node->input_count + c->captures.count;
    int forward_values = s.r.forward->input_count + pl_graph_output_count(s.r.forward);
    for (const pl_node *node = s.r.forward->first; node; node = node->next)
        forward_values += node->output_count;
    s.read = new_layout(b, forward_values);
    s.written = new_layout(b, sources);
    s.targets = pl_arena_alloc(b->env, &b->graph->model->arena, (size_t)sources, sizeof(int));
    if (pl_failed(b->env)) return;

    add_parameters(&s);
    pl_replay_pull_back(&s.r);
    if (pl_failed(b->env)) return;
    add_results(&s);
    pl_edge **grads = pl_new_values(b, s.output_count);
    if (!grads || s.output_count == 0) return;
    supply_forward_values(&s, pl_replay_finish(&s.r));
    pl_emit_node(
        b, "Scan", s.inputs,
        PL_ATTRS(pl_graph_attr("body", &s.r.b.graph), pl_int_attr("num_scan_inputs", s.read.count),
                 list_attr("scan_input_axes", s.read.axes, s.read.count),
                 list_attr("scan_input_directions", s.read.directions, s.read.count),
                 list_attr("scan_output_axes", s.written.axes, s.written.count),
                 list_attr("scan_output_directions", s.written.directions, s.written.count)),
        s.output_count, grads);
    for (int i = 0; i < s.output_count; i++)
        c->in_grad[s.targets[i]] = grads[i];
}
