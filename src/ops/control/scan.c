/* Scan: (states..., scanned...) to (states..., stacked...), through a body that takes the states
 * and one slice of each scanned input to the next states and one item of each stacked output. */
#include "base/memory.h"
#include "ir/clone.h"
#include "ops/control/gradient/rules.h"
#include "ops/control/subgraph.h"
#include "ops/core/axes.h"
#include "ops/core/emit.h"

#include <inttypes.h>

static int64_t entry_of(const pl_node *node, const char *list, int index) {
    pl_ints entries = pl_attr_ints(node, list);
    return index < entries.count ? entries.items[index] : 0;
}

static int state_count(const pl_node *node) {
    return node->input_count - (int)pl_attr_int(node, "num_scan_inputs", 0);
}

/* Shapes */

static bool check_counts(pl_infer *c) {
    int64_t scanned = pl_attr_int(c->node, "num_scan_inputs", 0);
    if (!pl_infer_check(
            c, scanned >= 1 && scanned <= c->in_count && c->in_count - scanned <= c->out_count,
            "num_scan_inputs is %" PRId64 ", which does not suit %d inputs and %d outputs", scanned,
            c->in_count, c->out_count))
        return false;
    static const char *const lists[] = {"scan_input_axes", "scan_input_directions",
                                        "scan_output_axes", "scan_output_directions"};
    for (int i = 0; i < PL_COUNT(lists); i++) {
        int64_t count = pl_attr_ints(c->node, lists[i]).count;
        int64_t needed = i < 2 ? scanned : c->out_count - state_count(c->node);
        pl_infer_check(c, count == 0 || count == needed, "%s needs %" PRId64 " entries", lists[i],
                       needed);
    }
    for (int i = 0; i < c->in_count; i++)
        pl_infer_check(c, c->in[i], "input %d is missing", i);
    return pl_infer_arity(c, pl_attr_graph(c->node, "body"), "body", c->in_count, c->out_count);
}

/* The type of one slice along an axis, whose size goes to `out_length` if the rank is known. */
static pl_type slice_type(pl_infer *c, const pl_type *whole, int64_t axis, pl_dim *out_length) {
    pl_type slice = pl_type_without_elements(whole);
    if (!pl_type_is_ranked(whole)) return slice;
    int along = pl_infer_axis(c, axis, whole->rank);
    if (pl_failed(c->env)) return slice;
    *out_length = whole->dims[along];
    for (int i = along; i < whole->rank - 1; i++)
        slice.dims[i] = whole->dims[i + 1];
    slice.rank--;
    return slice;
}

static void infer_scan(pl_infer *c) {
    if (!check_counts(c)) return;
    pl_graph *body = pl_attr_graph(c->node, "body");
    int states = state_count(c->node);
    pl_dim length = pl_dim_of(0);
    for (int i = states; i < c->in_count; i++) {
        pl_dim own = pl_type_is_ranked(c->in[i]) ? length : pl_dim_unknown(c->algebra);
        body->inputs[i]->type =
            slice_type(c, c->in[i], entry_of(c->node, "scan_input_axes", i - states), &own);
        length = i == states ? own : pl_infer_equal(c, length, own, "the scanned lengths");
    }
    pl_infer_loop(c, &(pl_loop_types){body, length, true, 0, 0, states, c->in});
    for (int i = states; i < c->out_count; i++)
        pl_infer_stacked(c, i, &pl_graph_output(body, i)->type, length,
                         entry_of(c->node, "scan_output_axes", i - states));
}

/* Running */

static plait_status find_length(pl_run *c, int states, int64_t *out_length) {
    for (int i = states; i < c->in_count; i++) {
        const pl_tensor *whole = c->in[i];
        int64_t axis = entry_of(c->node, "scan_input_axes", i - states);
        if (!whole || axis < -whole->rank || axis >= whole->rank)
            return pl_run_fail(c, "input %d has no axis %" PRId64 " to scan", i, axis);
        int64_t length = whole->dims[pl_axis(axis, whole->rank)];
        if (i > states && length != *out_length)
            return pl_run_fail(c, "the scanned lengths do not match: %" PRId64 " and %" PRId64,
                               *out_length, length);
        *out_length = length;
    }
    return PLAIT_OK;
}

static pl_value slice_at(const pl_run *c, int input, int scanned, int64_t step) {
    const pl_tensor *whole = c->in[input];
    int axis = pl_axis(entry_of(c->node, "scan_input_axes", scanned), whole->rank);
    bool backwards = entry_of(c->node, "scan_input_directions", scanned) != 0;
    pl_tensor slice =
        pl_tensor_select(whole, axis, backwards ? whole->dims[axis] - 1 - step : step);
    return pl_value_of(pl_tensor_share(&slice));
}

static void reverse(pl_value *list) {
    for (size_t i = 0; i < list->count / 2; i++) {
        pl_value item = list->items[i];
        list->items[i] = list->items[list->count - 1 - i];
        list->items[list->count - 1 - i] = item;
    }
}

/* `lists` has an entry for each output; those of the states go unused. */
static plait_status run_steps(pl_run *c, pl_value *arguments, pl_value *results, pl_value *lists) {
    int states = state_count(c->node);
    int64_t length = 0;
    PL_TRY(find_length(c, states, &length));
    for (int i = 0; i < states; i++)
        PL_TRY(pl_run_take(c, i, &arguments[i]));
    for (int i = states; i < c->out_count; i++)
        lists[i].kind = PLAIT_LIST;
    for (int64_t step = 0; step < length; step++) {
        for (int i = states; i < c->in_count; i++)
            arguments[i] = slice_at(c, i, i - states, step);
        PL_TRY(c->run_subgraph(c, 0, arguments, results));
        for (int i = 0; i < states; i++)
            pl_value_move(&arguments[i], &results[i]);
        for (int i = states; i < c->out_count; i++)
            PL_TRY(pl_list_insert(c->env, &lists[i], lists[i].count, &results[i]));
    }
    for (int i = 0; i < states; i++)
        pl_value_move(c->out_values[i], &arguments[i]);
    for (int i = states; i < c->out_count; i++) {
        if (entry_of(c->node, "scan_output_directions", i - states)) reverse(&lists[i]);
        PL_TRY(
            pl_run_join(c, i, &lists[i], entry_of(c->node, "scan_output_axes", i - states), true));
    }
    return PLAIT_OK;
}

static plait_status run_scan(pl_run *c) {
    int count = c->in_count + 2 * c->out_count;
    pl_value *values = pl_run_values(c, count);
    if (values) run_steps(c, values, values + c->in_count, values + c->in_count + c->out_count);
    pl_release_values(values, count);
    return pl_status(c->env);
}

/* Opset 8 gives everything a leading batch axis, which becomes a Scan around the Scan. */

static void emit_batched(pl_builder *b, const pl_node *node, pl_edges batched, pl_edges sample,
                         pl_edge **out) {
    pl_builder inner = pl_begin_subgraph(b, "sample");
    for (int i = 0; i < batched.count; i++) {
        pl_type type = pl_type_tensor(batched.items[i]->type.dtype, PL_UNKNOWN_RANK, NULL);
        if (batched.items[i]->type.rank > 0)
            type = pl_type_tensor(type.dtype, batched.items[i]->type.rank - 1,
                                  batched.items[i]->type.dims + 1);
        sample.items[i] = pl_add_parameter(&inner, &type);
    }
    pl_attr directions = pl_attr_of(node, "directions");
    directions.name = "scan_input_directions";
    /* A copy, since the node must keep its own body if this rewrite fails. */
    pl_cloner cloner = {.env = b->env};
    pl_graph *body = pl_clone_graph(&cloner, pl_attr_graph(node, "body"), b->graph->model);
    pl_cloner_free(&cloner);
    pl_emit_node(
        &inner, "Scan", sample,
        PL_ATTRS(pl_graph_attr("body", &body), pl_attr_of(node, "num_scan_inputs"), directions),
        node->output_count, out);
    for (int i = 0; i < node->output_count; i++)
        pl_add_result(&inner, out[i]);
    pl_emit_node(b, "Scan", batched,
                 PL_ATTRS(pl_graph_attr("body", &inner.graph),
                          pl_int_attr("num_scan_inputs", batched.count)),
                 node->output_count, out);
}

static void upgrade_scan(pl_builder *b, const pl_node *node, pl_edge **out) {
    int count = node->input_count - 1;
    pl_edge **edges = pl_alloc(b->env, 2 * (size_t)count, sizeof(pl_edge *));
    if (pl_input(node, 0))
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "the input sequence_lens of opset 8 is not supported");
    for (int i = 0; edges && i < count; i++)
        if (!(edges[i] = pl_input(node, i + 1)))
            pl_emit_fail(b, PLAIT_INVALID_MODEL, "input %d is missing", i + 1);
    if (!pl_failed(b->env))
        emit_batched(b, node, (pl_edges){edges, count}, (pl_edges){edges + count, count}, out);
    pl_free(edges);
}

const pl_op pl_control_scan_ops[] = {
    {"Scan", .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED, .upgrade_before = 9,
     .upgrade = upgrade_scan, .infer = infer_scan, .run = run_scan, PL_ON_DEVICE(0),
     .any_layout = PL_ALL_INPUTS, .vjp = pl_vjp_scan, .axes = &pl_axes_lost},
    {0},
};
