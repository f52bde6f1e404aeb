#include "runtime/slices.h"

#include "base/memory.h"
#include "base/recycler.h"
#include "runtime/bindings.h"
#include "runtime/estimate.h"
#include "shape/symbols.h"

#include <math.h>

/* Values are seldom this many times as large as the inputs, so a small run needs no estimate. */
enum { MOST_GROWTH = 256 };

typedef struct slicing {
    const pl_plan *plan;
    const pl_graph *graph;
    const pl_request *whole;
    int64_t *symbols;
    int batch; /* Its symbol. */
    int64_t samples, slices;

    pl_request part;
    const pl_value **inputs;
    plait_output *outputs;
    pl_value *views; /* Of the inputs, and then of the outputs. */
} slicing;

static bool has_samples(const slicing *s, int input) {
    const pl_type *type = &s->graph->inputs[input]->type;
    return type->rank > 0 && pl_dim_symbol(type->dims[0]) == s->batch;
}

static plait_output_mode mode_of(const slicing *s, int output) {
    return s->whole->outputs ? s->whole->outputs[output].mode : PLAIT_OUTPUT_NEW;
}

static bool is_skipped(const slicing *s, int output) {
    return mode_of(s, output) == PLAIT_OUTPUT_SKIP;
}

/* Planning */

static bool overlaps_others(const slicing *s, int output) {
    const plait_output *all = s->whole->outputs;
    bool overlaps = false;
    for (int i = 0; i < s->graph->input_count; i++)
        overlaps |= s->whole->inputs[i] && pl_may_overlap(all[output].value, s->whole->inputs[i]);
    for (int i = 0; i < pl_graph_output_count(s->graph); i++)
        overlaps |= i != output && pl_has_destination(&all[i]) &&
                    pl_may_overlap(all[output].value, all[i].value);
    return overlaps;
}

/* A run that works in its inputs' memory is to save memory, which slices would need more of. */
static bool reuses_memory(const slicing *s) {
    for (int i = 0; i < pl_graph_output_count(s->graph); i++)
        if (pl_is_in_place(mode_of(s, i)) &&
            (mode_of(s, i) == PLAIT_OUTPUT_GROW || overlaps_others(s, i)))
            return true;
    for (int i = 0; s->whole->donated && i < s->graph->input_count; i++)
        if (s->whole->donated[i]) return true;
    return s->whole->receiver != NULL;
}

/* The most bytes that one step reads and writes, weights apart. */
static double largest_step(const slicing *s) {
    const pl_estimate e = {s->plan, .symbol_values = s->symbols};
    double most = 0;
    for (const pl_node *node = s->graph->first; node; node = node->next) {
        double bytes = 0;
        for (int i = 0; i < node->input_count + node->output_count; i++) {
            const pl_edge *edge =
                i < node->input_count ? pl_input(node, i) : node->outputs[i - node->input_count];
            if (edge && edge->type.rank > 0 &&
                pl_dim_mentions(s->plan->model->symbols, edge->type.dims[0], s->batch))
                bytes += pl_estimate_bytes(&e, edge);
        }
        most = fmax(most, bytes);
    }
    return most;
}

static bool is_valid_batch(const slicing *s, int64_t samples) {
    s->symbols[s->batch] = samples;
    bool is_valid = pl_conditions_check(s->plan->model->symbols, s->symbols) < 0;
    s->symbols[s->batch] = s->samples;
    return is_valid;
}

static int64_t count_slices(const slicing *s) {
    double room = (double)s->plan->model->slice_bytes, given = 0;
    for (int i = 0; i < s->graph->input_count; i++)
        if (has_samples(s, i)) given += (double)pl_tensor_bytes(&s->whole->inputs[i]->tensor);
    if (s->samples < 2 || given * MOST_GROWTH <= room || reuses_memory(s)) return 1;
    double fitting = fmax(floor(room / largest_step(s) * (double)s->samples), 1);
    if (fitting >= (double)s->samples) return 1;
    int64_t slices = pl_ceil_div(s->samples, (int64_t)fitting);
    return is_valid_batch(s, s->samples / slices) &&
                   is_valid_batch(s, pl_ceil_div(s->samples, slices))
               ? slices
               : 1;
}

/* Running */

/* It lies in its destination if that is bound and fits; a misfit is left for the caller to refuse.
 */
static plait_status allocate_result(pl_env *env, const slicing *s, pl_recycler *recycler,
                                    int output) {
    const pl_type *type = &pl_graph_output(s->graph, output)->type;
    int64_t dims[PLAIT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        if (!pl_dim_evaluate(type->dims[axis], s->symbols, &dims[axis]))
            return pl_fail(env, PLAIT_INVALID_DATA, "the size %s overflows",
                           pl_dim_label(type->dims[axis]).text);
    pl_tensor result;
    PL_TRY(pl_tensor_describe(env, type->dtype, type->rank, dims, &result));
    const pl_value *bound =
        mode_of(s, output) == PLAIT_OUTPUT_BIND ? s->whole->outputs[output].value : NULL;
    if (bound && bound->kind == PLAIT_TENSOR && bound->tensor.dtype == result.dtype &&
        pl_tensor_same_shape(&bound->tensor, &result)) {
        s->whole->results[output] = pl_value_of(pl_tensor_share(&bound->tensor));
        return PLAIT_OK;
    }
    PL_TRY(pl_recycler_allocate(env, recycler, &result));
    s->whole->results[output] = pl_value_of(result);
    return pl_recycler_watch(env, recycler, &result);
}

/* Makes `part` the request for some samples, whose outputs are bound to their place in the whole.
 */
static void select_samples(slicing *s, int64_t first, int64_t count) {
    pl_value *view = s->views;
    for (int i = 0; i < s->graph->input_count; i++, view++) {
        s->inputs[i] = has_samples(s, i) ? view : s->whole->inputs[i];
        if (has_samples(s, i))
            *view = pl_value_of(pl_tensor_slice(&s->whole->inputs[i]->tensor, 0, first, count));
    }
    for (int i = 0; i < pl_graph_output_count(s->graph); i++, view++) {
        s->outputs[i] =
            (plait_output){is_skipped(s, i) ? PLAIT_OUTPUT_SKIP : PLAIT_OUTPUT_BIND, view};
        if (!is_skipped(s, i))
            *view = pl_value_of(pl_tensor_slice(&s->whole->results[i].tensor, 0, first, count));
    }
    s->symbols[s->batch] = count;
}

static plait_status run_slices(pl_env *env, slicing *s, pl_frame *frame, bool is_frugal) {
    int output_count = pl_graph_output_count(s->graph);
    pl_recycler *recycler = is_frugal ? NULL : pl_frame_joined_outputs(frame);
    for (int i = 0; i < output_count && !pl_failed(env); i++)
        if (!is_skipped(s, i)) allocate_result(env, s, recycler, i);
    if (recycler) pl_recycler_end_run(recycler);
    for (int64_t slice = 0; slice < s->slices && !pl_failed(env); slice++) {
        int64_t first = pl_part_start(s->samples, s->slices, slice);
        select_samples(s, first, pl_part_start(s->samples, s->slices, slice + 1) - first);
        PL_TRY(pl_frame_run(env, frame, &s->part, is_frugal));
        for (int i = 0; i < output_count; i++) {
            pl_value *result = &s->part.results[i], *place = s->outputs[i].value;
            if (!is_skipped(s, i) && !pl_lies_in(result, place))
                pl_tensor_copy_on(s->plan->threads, &place->tensor, &result->tensor);
            pl_value_release(result);
        }
    }
    return pl_status(env);
}

plait_status pl_run_in_slices(pl_env *env, const pl_plan *plan, pl_frame *frame,
                              const pl_request *request, bool is_frugal) {
    if (plan->model->slice_bytes == 0) return pl_frame_run(env, frame, request, is_frugal);
    const pl_graph *graph = plan->model->graph;
    slicing s = {plan, graph, request, pl_frame_symbols(frame),
                 pl_dim_symbol(graph->inputs[0]->type.dims[0])};
    s.samples = s.symbols[s.batch];
    s.slices = count_slices(&s);
    if (s.slices == 1) return pl_frame_run(env, frame, request, is_frugal);

    size_t inputs = (size_t)graph->input_count, outputs = (size_t)pl_graph_output_count(graph);
    s.inputs = pl_alloc(env, inputs, sizeof(pl_value *));
    s.outputs = pl_alloc(env, outputs, sizeof *s.outputs);
    s.views = pl_alloc_zeroed(env, inputs + 2 * outputs, sizeof *s.views);
    if (!pl_failed(env)) {
        s.part = (pl_request){s.inputs, s.views + inputs + outputs, request->observer, s.outputs};
        run_slices(env, &s, frame, is_frugal);
    }
    for (size_t i = 0; pl_failed(env) && i < outputs; i++)
        pl_value_release(&request->results[i]);
    pl_free(s.inputs);
    pl_free(s.outputs);
    pl_free(s.views);
    return pl_status(env);
}
