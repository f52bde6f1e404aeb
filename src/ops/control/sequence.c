/* Sequences. Items share their tensors' buffers, and a sequence at its last use changes in place.
 */
#include "base/memory.h"
#include "ir/clone.h"
#include "ops/control/gradient/rules.h"
#include "ops/control/sequence_types.h"
#include "ops/control/subgraph.h"
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "ops/core/typing.h"

#include <inttypes.h>

static plait_status require_list(pl_run *c) {
    return c->in_values[0]->kind == PLAIT_LIST ? PLAIT_OK
                                               : pl_run_fail(c, "input 0 is no sequence");
}

/* Reads a position from -length up to, and not including, length + spare; the last by default. */
static plait_status read_position(pl_run *c, int input, int spare, size_t *out_position) {
    PL_TRY(require_list(c));
    if (c->in[input] && pl_tensor_count(c->in[input]) != 1)
        return pl_run_fail(c, "the position must have exactly one element");
    int64_t length = (int64_t)c->in_values[0]->count;
    int64_t position = c->in[input] ? pl_tensor_int(c->in[input], 0) : length + spare - 1;
    if (position < -length || position >= length + spare)
        return pl_run_fail(c, "position %" PRId64 " is out of range for a sequence of %" PRId64,
                           position, length);
    *out_position = (size_t)(position < 0 ? position + length : position);
    return PLAIT_OK;
}

static pl_value *start_list(pl_run *c, plait_dtype dtype) {
    *c->out_values[0] = (pl_value){.kind = PLAIT_LIST, .tensor.dtype = dtype};
    return c->out_values[0];
}

static plait_status insert_input(pl_run *c, int input, size_t position) {
    pl_value item;
    if (!c->in[input]) return pl_run_fail(c, "input %d is no tensor", input);
    PL_TRY(pl_run_take(c, input, &item));
    return pl_list_insert(c->env, c->out_values[0], position, &item);
}

static plait_status run_empty(pl_run *c) {
    start_list(c, (plait_dtype)pl_attr_int(c->node, "dtype", PLAIT_FLOAT32));
    return PLAIT_OK;
}

static plait_status run_construct(pl_run *c) {
    start_list(c, c->in[0] ? c->in[0]->dtype : PLAIT_UNDEFINED);
    for (int i = 0; i < c->in_count; i++)
        PL_TRY(insert_input(c, i, (size_t)i));
    return PLAIT_OK;
}

static plait_status run_insert(pl_run *c) {
    size_t position = 0;
    PL_TRY(read_position(c, 2, 1, &position));
    PL_TRY(pl_run_take(c, 0, c->out_values[0]));
    return insert_input(c, 1, position);
}

static plait_status run_erase(pl_run *c) {
    size_t position = 0;
    PL_TRY(read_position(c, 1, 0, &position));
    PL_TRY(pl_run_take(c, 0, c->out_values[0]));
    pl_list_erase(c->out_values[0], position);
    return PLAIT_OK;
}

static plait_status run_at(pl_run *c) {
    size_t position = 0;
    PL_TRY(read_position(c, 1, 0, &position));
    return pl_value_share(c->env, &c->in_values[0]->items[position], c->out_values[0]);
}

static plait_status run_length(pl_run *c) {
    PL_TRY(require_list(c));
    c->queue = NULL; /* The length is the host's. */
    c->out[0]->dtype = PLAIT_INT64;
    PL_TRY(pl_run_allocate(c, 0, 0, NULL));
    *(int64_t *)c->out[0]->data = (int64_t)c->in_values[0]->count;
    return PLAIT_OK;
}

static plait_status run_split(pl_run *c) {
    const pl_tensor *whole = c->in[0], *split = c->in[1];
    int64_t axis = pl_attr_int(c->node, "axis", 0), start = 0;
    if (!whole || axis < -whole->rank || axis >= whole->rank)
        return pl_run_fail(c, "input 0 has no axis %" PRId64, axis);
    int along = pl_axis(axis, whole->rank);
    int64_t total = whole->dims[along];
    bool listed = split && split->rank > 0,
         keeps_axis = split || pl_attr_int(c->node, "keepdims", 1);
    pl_value *list = start_list(c, whole->dtype);
    for (int64_t i = 0; listed ? i < pl_tensor_count(split) : start < total; i++) {
        int64_t size = listed ? pl_tensor_int(split, i)
                              : pl_min(split ? pl_tensor_int(split, 0) : 1, total - start);
        if (size < !listed || size > total - start)
            return pl_run_fail(c, "a piece of size %" PRId64 " does not fit the axis", size);
        pl_tensor view = keeps_axis ? pl_tensor_slice(whole, along, start, size)
                                    : pl_tensor_select(whole, along, start);
        pl_value piece = pl_value_of(pl_tensor_share(&view));
        PL_TRY(pl_list_insert(c->env, list, list->count, &piece));
        start += size;
    }
    return start == total ? PLAIT_OK : pl_run_fail(c, "the splits do not add up to the axis");
}

static plait_status run_concat(pl_run *c) {
    PL_TRY(require_list(c));
    if (c->in_values[0]->count == 0) return pl_run_fail(c, "the sequence is empty");
    return pl_run_join(c, 0, c->in_values[0], pl_attr_int(c->node, "axis", 0),
                       pl_attr_int(c->node, "new_axis", 0) != 0);
}

/* SequenceMap is a Loop that carries the output sequences. */

/* Fills in the Loop's body, and sets `starts` to the empty sequences that it begins with. */
static void emit_map_step(pl_builder *b, pl_builder *step, pl_cloner *cloner, const pl_node *node,
                          pl_edge **starts) {
    const pl_graph *body = pl_attr_graph(node, "body");
    pl_type counter = pl_type_tensor(PLAIT_INT64, 0, NULL),
            flag = pl_type_tensor(PLAIT_BOOL, 0, NULL);
    pl_edge *position = pl_add_parameter(step, &counter);
    pl_add_result(step, pl_add_parameter(step, &flag));
    for (int i = 0; i < node->input_count; i++) {
        pl_edge *input = pl_input(node, i);
        if (!input) input = pl_emit_fail(b, PLAIT_INVALID_MODEL, "input %d is missing", i);
        if (input->type.kind == PL_TYPE_SEQUENCE)
            input = pl_emit2(step, "SequenceAt", input, position);
        pl_cloner_bind(cloner, body->inputs[i], input);
    }
    if (pl_failed(b->env) || pl_clone_body(cloner, body, step->graph, NULL)) return;
    for (int i = 0; i < node->output_count; i++)
        pl_add_result(step, pl_cloner_find(cloner, pl_graph_output(body, i)));
    if (pl_failed(b->env) || pl_type_graph(b->env, step->graph)) return;
    for (int i = 0; i < node->output_count; i++) {
        pl_edge *item = pl_graph_output(step->graph, 1 + i);
        plait_dtype dtype = item->type.dtype ? item->type.dtype : PLAIT_FLOAT32;
        starts[i] = pl_emit(b, "SequenceEmpty", PL_NO_EDGES, PL_ATTRS(pl_int_attr("dtype", dtype)));
        pl_edge *longer =
            pl_emit2(step, "SequenceInsert", pl_add_parameter(step, &starts[i]->type), item);
        if (!pl_failed(b->env)) pl_node_set_input(b->env, step->graph->results, 1 + i, longer);
    }
}

static void expand_map(pl_builder *b, const pl_node *node, pl_edge **out) {
    const pl_graph *body = pl_attr_graph(node, "body");
    if (body->input_count != node->input_count ||
        pl_graph_output_count(body) != node->output_count) {
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "its body needs as many inputs and outputs as it has");
        return;
    }
    pl_edges in = {pl_alloc_zeroed(b->env, 2 + (size_t)node->output_count, sizeof(pl_edge *)),
                   2 + node->output_count};
    if (!in.items) return;
    in.items[0] = pl_emit1(b, "SequenceLength", pl_input(node, 0));
    in.items[1] = pl_emit_scalar(b, PLAIT_BOOL, 1);
    pl_builder step = pl_begin_subgraph(b, body->name);
    pl_cloner cloner = {.env = b->env};
    emit_map_step(b, &step, &cloner, node, in.items + 2);
    pl_emit_node(b, "Loop", in, PL_ATTRS(pl_graph_attr("body", &step.graph)), node->output_count,
                 out);
    pl_cloner_free(&cloner);
    pl_free(in.items);
}

#define ON_SEQUENCES                                                                               \
    .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED, .any_layout = PL_ALL_INPUTS,                    \
    .axes = &pl_axes_lost

const pl_op pl_control_sequence_ops[] = {
    {"SequenceEmpty", ON_SEQUENCES, .infer = pl_infer_sequence_empty, .run = run_empty},
    {"SequenceConstruct", ON_SEQUENCES, .infer = pl_infer_sequence_construct, .run = run_construct,
     PL_ON_DEVICE(0), .vjp = pl_vjp_sequence_construct},
    {"SequenceInsert", ON_SEQUENCES, .infer = pl_infer_sequence_insert, .run = run_insert,
     PL_ON_DEVICE(PL_INPUT(2)), .vjp = pl_vjp_sequence_insert},
    {"SequenceErase", ON_SEQUENCES, .infer = pl_infer_sequence_erase, .run = run_erase,
     PL_ON_DEVICE(PL_INPUT(1)), .vjp = pl_vjp_sequence_erase},
    {"SequenceAt", ON_SEQUENCES, .infer = pl_infer_sequence_at, .run = run_at,
     PL_ON_DEVICE(PL_INPUT(1)), .vjp = pl_vjp_sequence_at},
    {"SequenceLength", ON_SEQUENCES, .infer = pl_infer_sequence_length, .run = run_length,
     PL_ON_DEVICE(0)},
    {"SplitToSequence", ON_SEQUENCES, .infer = pl_infer_split_to_sequence, .run = run_split,
     PL_ON_DEVICE(PL_INPUT(1)), .vjp = pl_vjp_split_to_sequence},
    {"ConcatFromSequence", ON_SEQUENCES, .infer = pl_infer_concat_from_sequence, .run = run_concat,
     PL_ON_DEVICE(0), .vjp = pl_vjp_concat_from_sequence},
    {"SequenceMap", .expand = expand_map, .axes = &pl_axes_lost},
    {0},
};
