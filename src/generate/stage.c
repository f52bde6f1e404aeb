#include "generate/stage.h"

#include "base/convert.h"
#include "base/memory.h"
#include "base/overlap.h"
#include "generate/rewrite.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "runtime/bindings.h"

#include <string.h>

/* Compiling */

/* Nothing is carried from the last part. Its other outputs would keep every row of the logits in
 * use, so they give the ids back instead. */
static plait_status drop_other_outputs(pl_env *env, const pl_signature *signature,
                                       pl_graph *graph) {
    for (int output = 0; output < pl_graph_output_count(graph); output++) {
        bool is_needed = output == signature->logits;
        for (int i = 0; i < signature->count; i++)
            is_needed |=
                pl_is_passed_on(&signature->feeds[i]) && signature->feeds[i].output == output;
        if (is_needed) continue;
        graph->ports[output].declared = NULL;
        PL_TRY(pl_node_set_input(env, graph->results, output, graph->inputs[signature->ids]));
    }
    pl_graph_remove_dead(graph);
    return PLAIT_OK;
}

static plait_status compile_decoder(pl_env *env, const pl_model *model,
                                    const pl_session_options *options, pl_stage *stage) {
    pl_signature *signature = &stage->signature;
    PL_TRY(pl_reach_find(env, model, signature, &stage->reach));
    pl_analysis_options analysis = {.defaults_are_constant = true,
                                    .keeps_fusions = !options->plain};
    pl_model *typed;
    PL_TRY(pl_analyse(env, model, &analysis, &typed));
    typed->info.has_private_ops = true;
    if (!pl_require_no_fault(env, typed) &&
        !pl_select_logits(env, typed, signature->logits, signature->logits_axis,
                          signature->vocabulary))
        pl_session_create(env, typed, options, &stage->session);
    pl_model_release(typed);
    if (pl_failed(env)) return pl_status(env);
    pl_reach_bound_by_buffers(&stage->reach, signature, pl_session_compiled(stage->session)->graph);
    if (signature->logits_axis >= 0)
        signature->feeds[signature->count++] =
            (pl_model_feed){"", PL_ROLE_ROWS, {PLAIT_INT64, 1}, .axis = 0, .span = PL_SPAN_ROWS};
    return PLAIT_OK;
}

static plait_status allocate_arrays(pl_env *env, pl_arena *arena, pl_stage *stage) {
    size_t inputs = (size_t)stage->signature.count;
    size_t outputs = (size_t)pl_graph_output_count(pl_session_model(stage->session)->graph);
    stage->slots = pl_arena_alloc(env, arena, inputs, sizeof *stage->slots);
    stage->inputs = pl_arena_alloc(env, arena, inputs, sizeof(const pl_value *));
    stage->donated = pl_arena_alloc(env, arena, inputs, sizeof *stage->donated);
    stage->outputs = pl_arena_alloc(env, arena, outputs, sizeof *stage->outputs);
    stage->results = pl_arena_alloc(env, arena, outputs, sizeof *stage->results);
    stage->was_copied = pl_arena_alloc(env, arena, outputs, sizeof *stage->was_copied);
    if (pl_session_compiled(stage->session)->device)
        stage->stays_on_device = pl_arena_alloc(env, arena, outputs, sizeof(bool));
    if (pl_failed(env)) return pl_status(env);
    stage->output_count = (int)outputs;
    for (size_t i = 0; i < inputs; i++)
        if (stage->signature.feeds[i].role != PL_ROLE_DEFAULT)
            stage->inputs[i] = &stage->slots[i].value;
    for (size_t i = 0; i < outputs; i++)
        stage->outputs[i].mode = PLAIT_OUTPUT_SKIP;
    return PLAIT_OK;
}

plait_status pl_stage_compile(pl_env *env, pl_arena *arena, const pl_parts *parts, pl_part part,
                              const pl_session_options *options, pl_stage *out_stage) {
    *out_stage = (pl_stage){0};
    pl_model *model;
    PL_TRY(pl_model_clone(env, parts->models[part], &model));
    if (!pl_drop_unused_inputs(env, model->graph) &&
        !pl_signature_find(env, arena, parts, part, model, &out_stage->signature)) {
        if (part == PL_ENCODER)
            pl_session_create(env, model, options, &out_stage->session);
        else if (part == PL_STARTER ||
                 !drop_other_outputs(env, &out_stage->signature, model->graph))
            compile_decoder(env, model, options, out_stage);
    }
    pl_model_release(model);
    return pl_failed(env) ? pl_status(env) : allocate_arrays(env, arena, out_stage);
}

static void release_results(pl_stage *stage) {
    for (int i = 0; i < stage->output_count; i++)
        pl_value_release(&stage->results[i]);
}

void pl_stage_free(pl_stage *stage) {
    for (int i = 0; stage->slots && i < stage->signature.count; i++) {
        pl_value_release(&stage->slots[i].value);
        pl_free(stage->slots[i].memory);
    }
    release_results(stage);
    pl_session_destroy(stage->session);
}

pl_device *pl_stage_reads_on(const pl_stage *stage, int input) {
    const pl_model *compiled = pl_session_compiled(stage->session);
    return compiled->device && compiled->feeds_device[input] ? compiled->device : NULL;
}

const char *pl_stage_output_name(const pl_stage *stage, int output) {
    return pl_session_model(stage->session)->graph->ports[output].name;
}

/* Feeding */

void pl_fill_with(const pl_tensor *tensor, double value) {
    uint64_t element;
    pl_convert(&element, tensor->dtype, &value, PLAIT_FLOAT64, 1);
    pl_tensor_fill(tensor, &element);
}

static void fill_part(const pl_tensor *tensor, int axis, int64_t start, int64_t end, double value) {
    pl_tensor part = pl_tensor_slice(tensor, axis, start, end - start);
    if (end > start) pl_fill_with(&part, value);
}

/* Counts on from `first` along an axis, as far as `end`. Padding after that has `first` again. */
static void fill_range(const pl_tensor *tensor, int axis, int64_t first, int64_t end) {
    pl_fill_with(tensor, (double)first);
    for (int64_t i = 1; axis >= 0 && i < pl_min(end - first, tensor->dims[axis]); i++)
        fill_part(tensor, axis, i, i + 1, (double)(first + i));
}

static void fill_mask(const pl_model_feed *feed, const pl_tensor *mask, pl_decoder_pass pass) {
    int64_t length = mask->dims[feed->axis],
            rows = feed->is_square ? mask->dims[feed->axis - 1] : 1;
    for (int64_t i = 0; i < rows; i++) {
        pl_tensor row = feed->is_square ? pl_tensor_slice(mask, feed->axis - 1, i, 1) : *mask;
        int64_t seen = pl_min(length, pass.past + (rows > 1 ? i + 1 : pass.count));
        fill_part(&row, feed->axis, 0, seen, feed->shown);
        fill_part(&row, feed->axis, seen, length, feed->hidden);
    }
}

static void fill_input(const pl_model_feed *feed, const pl_tensor *tensor, pl_decoder_pass pass,
                       const int64_t *tokens) {
    int64_t total = pass.past + pass.count;
    switch (feed->role) {
    case PL_ROLE_IDS:
        fill_part(tensor, feed->axis, pass.count, tensor->dims[feed->axis], 0);
        pl_convert(tensor->data, tensor->dtype, tokens + pass.past, PLAIT_INT64, pass.count);
        break;
    case PL_ROLE_MASK: fill_mask(feed, tensor, pass); break;
    case PL_ROLE_POSITIONS: fill_range(tensor, feed->axis, pass.past, total); break;
    case PL_ROLE_ROWS: fill_range(tensor, 0, pass.count - pass.rows, pass.count); break;
    case PL_ROLE_PAST_LENGTH: pl_fill_with(tensor, (double)pass.past); break;
    case PL_ROLE_TOTAL_LENGTH: pl_fill_with(tensor, (double)total); break;
    case PL_ROLE_LAST_POSITION: pl_fill_with(tensor, (double)(total - 1)); break;
    default: pl_fill_with(tensor, feed->role == PL_ROLE_ONES); break;
    }
}

plait_status pl_stage_reserve(pl_env *env, pl_stage *stage, pl_decoder_pass pass) {
    for (int i = 0; i < stage->signature.count; i++) {
        if (!pl_is_made(&stage->signature.feeds[i])) continue;
        pl_slot *slot = &stage->slots[i];
        pl_tensor shape = pl_feed_shape(&stage->signature.feeds[i], pass), tensor;
        PL_TRY(pl_tensor_describe(env, shape.dtype, shape.rank, shape.dims, &tensor));
        PL_TRY(pl_reserve(env, &slot->memory, &slot->room, pl_tensor_bytes(&tensor) + 1, 1));
        tensor.data = slot->memory;
        slot->value = pl_value_of(tensor);
    }
    return PLAIT_OK;
}

plait_status pl_stage_feed(pl_env *env, pl_stage *stage, pl_decoder_pass pass,
                           const int64_t *tokens, float *out_logits) {
    const pl_signature *signature = &stage->signature;
    plait_output *logits = &stage->outputs[signature->logits];
    *logits = (plait_output){PLAIT_OUTPUT_SKIP};
    if (pass.rows > 0) {
        pl_tensor rows;
        PL_TRY(pl_tensor_describe(env, PLAIT_FLOAT32, 2,
                                  (int64_t[]){pass.rows, signature->vocabulary}, &rows));
        rows.data = out_logits;
        stage->logits = pl_value_of(rows);
        *logits = (plait_output){PLAIT_OUTPUT_BIND, &stage->logits};
    }
    /* With no rows at all, conditions that the optimised plan relies on might fail. */
    pass.rows = pl_max(pass.rows, 1);
    PL_TRY(pl_stage_reserve(env, stage, pass));
    for (int i = 0; i < signature->count; i++)
        if (pl_is_made(&signature->feeds[i]))
            fill_input(&signature->feeds[i], &stage->slots[i].value.tensor, pass, tokens);
    return PLAIT_OK;
}

/* Running */

plait_status pl_stage_check_result(pl_env *env, const pl_stage *stage, int output,
                                   const pl_tensor *wanted) {
    const pl_value *result = &stage->results[output];
    if (result->kind == PLAIT_TENSOR && pl_dtype_in(result->tensor.dtype, PL_NUMBERS) &&
        pl_tensor_same_shape(&result->tensor, wanted))
        return PLAIT_OK;
    return pl_fail(env, PLAIT_UNSUPPORTED, "output '%s' is %s, where generating needs %s",
                   pl_stage_output_name(stage, output), pl_tensor_label(&result->tensor).text,
                   pl_tensor_label(wanted).text);
}

static plait_status deliver(pl_env *env, pl_stage *stage, int output) {
    const pl_tensor *from = &stage->results[output].tensor,
                    *to = &stage->outputs[output].value->tensor;
    PL_TRY(pl_stage_check_result(env, stage, output, to));
    /* A starter knows nothing of a cache that is kept in 16 bits. */
    pl_tensor converted;
    PL_TRY(pl_tensor_dense(env, NULL, from, to->dtype, &converted));
    pl_tensor_copy_on(pl_session_threads(stage->session), to, &converted);
    pl_tensor_release(&converted);
    return PLAIT_OK;
}

/* A session makes the copies to a destination on a device itself. */
static void note_copy(void *user, int output, const char *reason) {
    pl_stage *stage = user;
    stage->was_copied[output] = true;
}

plait_status pl_stage_run(pl_env *env, pl_stage *stage) {
    release_results(stage);
    memset(stage->was_copied, 0, (size_t)stage->output_count * sizeof *stage->was_copied);
    pl_request request = {stage->inputs,
                          stage->results,
                          NULL,
                          stage->outputs,
                          stage->donated,
                          .copied = note_copy,
                          .copied_user = stage,
                          .stays_on_device = stage->stays_on_device};
    PL_TRY(pl_session_serve(env, stage->session, &request));
    for (int i = 0; i < stage->output_count; i++) {
        if (!pl_has_destination(&stage->outputs[i])) continue;
        if (!pl_lies_in(&stage->results[i], stage->outputs[i].value) && !pl_failed(env)) {
            stage->was_copied[i] = true;
            deliver(env, stage, i);
        }
        pl_value_release(&stage->results[i]);
    }
    return pl_status(env);
}

static bool comes_from(const pl_model_feed *feed, pl_part part) {
    return feed->role == PL_ROLE_CARRIED && feed->part == part;
}

void pl_stage_order(pl_stage *from, pl_part part, const pl_stage *to) {
    for (int i = 0; i < to->signature.count; i++) {
        const pl_model_feed *feed = &to->signature.feeds[i];
        if (!comes_from(feed, part)) continue;
        from->outputs[feed->output].mode = PLAIT_OUTPUT_NEW;
        if (from->stays_on_device)
            from->stays_on_device[feed->output] = pl_stage_reads_on(to, i) != NULL;
    }
}

plait_status pl_stage_carry(pl_env *env, const pl_stage *from, pl_part part, pl_stage *to) {
    for (int i = 0; i < to->signature.count; i++) {
        const pl_model_feed *feed = &to->signature.feeds[i];
        if (!comes_from(feed, part)) continue;
        pl_value_release(&to->slots[i].value);
        PL_TRY(pl_value_share(env, &from->results[feed->output], &to->slots[i].value));
    }
    return PLAIT_OK;
}
