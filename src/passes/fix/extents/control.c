/* Following the freed sizes into subgraphs. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

enum { TRIPS, CONDITION, FIRST_STATE };

/* Gives a body's input the type and the extents of `from`, without its first `dropped` axes. */
static void pass_in(pl_stretcher *s, pl_edge *from, pl_edge *input, int dropped) {
    input->type = pl_type_without_elements(&from->type);
    pl_facts_of(s, input)->reads_data = true;
    if (!pl_type_is_ranked(&from->type) || from->type.rank < dropped) return;
    input->type.rank -= dropped;
    for (int axis = 0; axis < input->type.rank; axis++) {
        input->type.dims[axis] = from->type.dims[axis + dropped];
        pl_facts_of(s, input)->extents[axis] = pl_extent_at(s, from, axis + dropped);
    }
}

/* The free axis that the body reads at the number of its iteration, or NULL. */
static const pl_axis_extent *walked_axis(pl_stretcher *s, const pl_graph *body) {
    for (const pl_use *use = body->inputs[TRIPS]->uses; use; use = use->next) {
        const pl_node *node = use->node;
        if (!pl_node_is(node, "Gather") || use != &node->inputs[1]) continue;
        int axis = pl_attr_axis(node, 0);
        if (axis < 0 || axis >= pl_input_rank(node, 0)) continue;
        const pl_axis_extent *e = pl_extent_at(s, pl_input(node, 0), axis);
        if (e->depends) return e;
    }
    return NULL;
}

static void free_trips(pl_stretcher *s, pl_node *node) {
    const pl_tensor *trips = pl_constant(pl_input(node, TRIPS));
    if (!trips || pl_tensor_count(trips) != 1 || pl_failed(s->f.env)) return;
    int64_t count = pl_tensor_int(trips, 0);
    const pl_axis_extent *walked = walked_axis(s, pl_node_subgraph(node, 0));
    const pl_axis_extent *size = walked ? pl_known_size(s, count, walked->depends) : NULL;
    if (size && size->frozen == walked->frozen) {
        pl_edge *replacement = pl_spell_count(s, size, PLAIT_INT64);
        if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, TRIPS, replacement);
    } else if (walked || (count > 1 && pl_known_size(s, count, 0))) {
        pl_fix_refuse(&s->f, "runs %lld times, which may be made from a frozen size",
                      (long long)count);
    }
}

static void follow_loop(pl_stretcher *s, pl_node *node, pl_graph *body) {
    body->inputs[TRIPS]->type = pl_type_tensor(PLAIT_INT64, 0, NULL);
    body->inputs[CONDITION]->type = pl_type_tensor(PLAIT_BOOL, 0, NULL);
    for (int i = FIRST_STATE; i < node->input_count; i++)
        if (pl_input(node, i)) pass_in(s, pl_input(node, i), body->inputs[i], 0);
    pl_stretch_nodes(s, body);
    s->f.at = node;
    free_trips(s, node);
}

static void follow_scan(pl_stretcher *s, pl_node *node, pl_graph *body) {
    int64_t states = node->input_count - pl_attr_int(node, "num_scan_inputs", 0);
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i)) pass_in(s, pl_input(node, i), body->inputs[i], i >= states);
    pl_stretch_nodes(s, body);
}

static void follow_if(pl_stretcher *s, pl_node *node) {
    const pl_tensor *choice = pl_constant(pl_input(node, 0));
    bool is_known = choice && pl_tensor_count(choice) == 1;
    if (!is_known || pl_tensor_int(choice, 0))
        pl_stretch_nodes(s, pl_attr_graph(node, "then_branch"));
    if (!is_known || !pl_tensor_int(choice, 0))
        pl_stretch_nodes(s, pl_attr_graph(node, "else_branch"));
}

bool pl_stretch_control(pl_stretcher *s, pl_node *node) {
    pl_graph *body = pl_node_subgraph(node, 0);
    if (!body) return false;
    bool takes_inputs = body->input_count == node->input_count;
    if (pl_node_is(node, "If"))
        follow_if(s, node);
    else if (pl_node_is(node, "Loop") && takes_inputs && body->input_count >= FIRST_STATE)
        follow_loop(s, node, body);
    else if (pl_fix_scans_plainly(node) && takes_inputs)
        follow_scan(s, node, body);
    else
        pl_fix_refuse(&s->f, "has a subgraph that the size cannot be followed through");
    s->f.at = node;
    pl_retype(s, node, NULL);
    return true;
}
