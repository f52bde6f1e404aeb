#include "generate/past.h"

#include "device/map.h"
#include "ops/core/op.h"

#include <string.h>

/* Setting up */

/* Whether the step that makes an output can do so in the memory of an input. */
static bool can_overwrite(const pl_stage *decoder, int input, int output) {
    const pl_graph *graph = pl_session_compiled(decoder->session)->graph;
    const pl_edge *made = pl_graph_output(graph, output);
    const pl_node *node = made->producer;
    return node && made->index == 0 && pl_input(node, 0) == graph->inputs[input] &&
           pl_inputs_have(node->op->overwrites, 0);
}

static pl_renewal renewal_of(const pl_stage *decoder, int input, const plait_cache *cache) {
    const pl_model_feed *feed = &decoder->signature.feeds[input];
    if (feed->role == PL_ROLE_CACHE) return PL_RENEW_BY_APPENDING;
    if (feed->span == PL_SPAN_PAST) return PL_RENEW_BY_SWAPPING;
    bool is_in_place = cache ? cache->in_place : can_overwrite(decoder, input, feed->output);
    return is_in_place ? PL_RENEW_IN_PLACE : PL_RENEW_BY_SWAPPING;
}

/* The starter's output of the same name as the decoder's; or if the two have their outputs in one
 * order, the one in the same place. */
static int starter_output(const pl_stage *starter, const pl_stage *decoder, int output) {
    const char *name = pl_stage_output_name(decoder, output);
    for (int i = 0; i < starter->output_count; i++)
        if (strcmp(pl_stage_output_name(starter, i), name) == 0) return i;
    return starter->output_count == decoder->output_count ? output : -1;
}

static plait_status link_starter(pl_env *env, const pl_stage *stages, pl_kept *kept) {
    const pl_stage *starter = &stages[PL_STARTER];
    int output = starter_output(starter, &stages[PL_DECODER], kept->feed->output);
    if (output < 0 || output == starter->signature.logits)
        return pl_fail(env, PLAIT_UNSUPPORTED,
                       "the decoder without a past has no output for input '%s'", kept->feed->name);
    kept->outputs[PL_STARTER] = output;
    for (int i = 0; i < starter->signature.count; i++)
        if (pl_is_passed_on(&starter->signature.feeds[i]) &&
            starter->signature.feeds[i].output == output)
            kept->inputs[PL_STARTER] = i;
    return PLAIT_OK;
}

plait_status pl_past_init(pl_env *env, pl_arena *arena, const pl_stage stages[PL_PART_COUNT],
                          pl_past *out_past) {
    const pl_stage *decoder = &stages[PL_DECODER];
    pl_kept *items = pl_arena_alloc(env, arena, (size_t)decoder->signature.count, sizeof *items);
    *out_past = (pl_past){items};
    for (int i = 0; i < decoder->signature.count && !pl_failed(env); i++) {
        const pl_model_feed *feed = &decoder->signature.feeds[i];
        if (!pl_is_passed_on(feed)) continue;
        pl_kept *kept = &items[out_past->count++];
        const plait_cache *cache = pl_session_cache(decoder->session, feed->output);
        if (cache && cache->input != i) cache = NULL;
        *kept = (pl_kept){feed,
                          renewal_of(decoder, i, cache),
                          cache,
                          .inputs[PL_STARTER] = -1,
                          .inputs[PL_DECODER] = i,
                          .outputs[PL_DECODER] = feed->output,
                          .device = pl_stage_reads_on(decoder, i)};
        if (kept->device && !out_past->queue)
            pl_queue_create(env, kept->device, NULL, PLAIT_PRECISION_FLOAT32, &out_past->queue);
        if (stages[PL_STARTER].session) link_starter(env, stages, kept);
    }
    return pl_status(env);
}

void pl_past_free(pl_past *past) {
    for (int i = 0; i < past->count; i++) {
        pl_tensor_release(&past->items[i].block);
        pl_tensor_release(&past->items[i].spare);
    }
    pl_queue_destroy(past->queue);
}

/* Blocks on either side. Work on them comes between the first two of these. */

static plait_status begin_work(pl_env *env, const pl_past *past) {
    return past->queue ? pl_queue_begin(past->queue, env) : PLAIT_OK;
}

static plait_status end_work(pl_env *env, const pl_past *past) {
    return past->queue ? pl_queue_end(past->queue) : pl_status(env);
}

static plait_status create_block(pl_env *env, const pl_kept *kept, const pl_tensor *shape,
                                 pl_tensor *out_block) {
    PL_TRY(pl_tensor_describe(env, shape->dtype, shape->rank, shape->dims, out_block));
    return kept->device ? pl_device_allocate(env, kept->device, out_block)
                        : pl_tensor_allocate(env, NULL, out_block);
}

static void copy_block(const pl_past *past, const pl_tensor *to, const pl_tensor *from) {
    if (pl_tensor_is_on_device(to))
        pl_device_copy(past->queue, to, from);
    else
        pl_tensor_copy(to, from);
}

static void clear_block(const pl_past *past, const pl_tensor *block) {
    pl_tensor zero = {.dtype = block->dtype, .data = (double[2]){0}};
    zero = pl_tensor_broadcast(&zero, block->rank, block->dims);
    copy_block(past, block, &zero);
}

/* Memory */

/* The part of a block that holds `length` positions. Only a cache leaves gaps. */
static pl_tensor view_of(const pl_kept *kept, const pl_tensor *block, int64_t length,
                         int64_t capacity) {
    if (kept->renewal == PL_RENEW_BY_APPENDING)
        return pl_tensor_slice(block, kept->feed->axis, 0, length);
    if (kept->feed->span != PL_SPAN_PAST) return *block;
    pl_tensor view = pl_feed_shape(kept->feed, (pl_decoder_pass){length, .capacity = capacity});
    pl_tensor_set_contiguous(&view);
    view.dtype = block->dtype;
    view.data = block->data;
    view.buffer = block->buffer;
    return view;
}

static plait_status enlarge(pl_env *env, pl_kept *kept, const pl_past *past, int64_t capacity) {
    const pl_model_feed *feed = kept->feed;
    pl_tensor shape = pl_feed_shape(feed, (pl_decoder_pass){capacity, .capacity = capacity}), block;
    if (kept->block.buffer && pl_tensor_same_shape(&kept->block, &shape)) return PLAIT_OK;
    if (kept->cache && kept->inputs[PL_STARTER] < 0) shape.dtype = kept->cache->dtype;
    if (kept->renewal == PL_RENEW_BY_SWAPPING) {
        PL_TRY(create_block(env, kept, &shape, &block));
        pl_tensor_release(&kept->spare);
        kept->spare = block;
    }
    PL_TRY(create_block(env, kept, &shape, &block));
    if (past->length > 0) {
        begin_work(env, past);
        pl_tensor from = view_of(kept, &kept->block, past->length, past->capacity);
        pl_tensor to = view_of(kept, &block, past->length, capacity);
        if (feed->span == PL_SPAN_CAPACITY) {
            clear_block(past, &block);
            from = pl_tensor_slice(&from, feed->axis, 0, past->length);
            to = pl_tensor_slice(&to, feed->axis, 0, past->length);
        }
        copy_block(past, &to, &from);
        end_work(env, past);
    }
    pl_tensor_release(&kept->block);
    kept->block = block;
    return pl_status(env);
}

/* One block at a time, so that the old and the new are never both held whole. */
plait_status pl_past_reserve(pl_env *env, pl_past *past, int64_t capacity) {
    if (capacity <= past->capacity) return PLAIT_OK;
    for (int i = 0; i < past->count && !pl_failed(env); i++)
        enlarge(env, &past->items[i], past, capacity);
    /* After a failure the blocks differ in length, so they are all made again. */
    if (pl_failed(env)) past->length = 0;
    past->capacity = pl_failed(env) ? 0 : capacity;
    return pl_status(env);
}

size_t pl_past_bytes(const pl_past *past) {
    size_t bytes = 0;
    for (const pl_kept *kept = past->items; kept < past->items + past->count; kept++)
        bytes += pl_tensor_bytes(&kept->block) + pl_tensor_bytes(&kept->spare);
    return bytes;
}

/* Running */

static bool has_any(const pl_past *past, pl_renewal renewal) {
    for (int i = 0; i < past->count; i++)
        if (past->items[i].renewal == renewal) return true;
    return false;
}

void pl_past_rewind(pl_past *past, int64_t length) {
    if (length >= past->length) return;
    past->length =
        has_any(past, PL_RENEW_IN_PLACE) || has_any(past, PL_RENEW_BY_SWAPPING) ? 0 : length;
}

/* A session converts nothing on its way to a device's destination, and a starter knows nothing of a
 * cache that is kept in 16 bits. */
static bool needs_narrowing(const pl_kept *kept, const pl_stage *stage, pl_part part) {
    return kept->device && kept->inputs[part] < 0 &&
           kept->block.dtype != pl_session_output_type(stage->session, kept->outputs[part])->dtype;
}

static void bind_kept(pl_kept *kept, pl_stage *stage, pl_part part, pl_decoder_pass pass) {
    const pl_tensor *next = kept->renewal == PL_RENEW_BY_SWAPPING ? &kept->spare : &kept->block;
    kept->before = pl_value_of(view_of(kept, &kept->block, pass.past, pass.capacity));
    kept->after = pl_value_of(view_of(kept, next, pass.past + pass.count, pass.capacity));
    int input = kept->inputs[part];
    bool grows = kept->cache && kept->renewal != PL_RENEW_BY_SWAPPING && input >= 0;
    stage->outputs[kept->outputs[part]] =
        (plait_output){grows ? PLAIT_OUTPUT_GROW : PLAIT_OUTPUT_BIND, &kept->after};
    if (needs_narrowing(kept, stage, part)) {
        stage->outputs[kept->outputs[part]] = (plait_output){PLAIT_OUTPUT_NEW};
        stage->stays_on_device[kept->outputs[part]] = true;
    }
    if (input < 0) return;
    stage->inputs[input] = &kept->before;
    stage->donated[input] = kept->renewal == PL_RENEW_IN_PLACE && !grows;
}

plait_status pl_past_foresee(pl_env *env, pl_past *past, pl_stage *decoder) {
    if (past->foreseen == past->capacity) return PLAIT_OK;
    pl_decoder_pass last = {past->capacity - 1, 1, 1, past->capacity};
    for (int i = 0; i < past->count; i++)
        bind_kept(&past->items[i], decoder, PL_DECODER, last);
    PL_TRY(pl_stage_reserve(env, decoder, last));
    PL_TRY(pl_session_reserve(env, decoder->session, decoder->inputs));
    past->foreseen = past->capacity;
    return PLAIT_OK;
}

static plait_status clear(pl_env *env, const pl_past *past) {
    begin_work(env, past);
    for (int i = 0; i < past->count; i++)
        clear_block(past, &past->items[i].before.tensor);
    return end_work(env, past);
}

static plait_status narrow(pl_env *env, const pl_past *past, pl_stage *stage, pl_part part) {
    begin_work(env, past);
    for (const pl_kept *kept = past->items; kept < past->items + past->count; kept++) {
        if (!needs_narrowing(kept, stage, part)) continue;
        pl_value *made = &stage->results[kept->outputs[part]];
        if (pl_stage_check_result(env, stage, kept->outputs[part], &kept->after.tensor)) break;
        pl_device_cast(past->queue, &kept->after.tensor, &made->tensor);
    }
    return end_work(env, past);
}

plait_status pl_past_run(pl_env *env, pl_past *past, pl_stage *stage, pl_part part,
                         pl_decoder_pass pass) {
    for (int i = 0; i < past->count; i++)
        bind_kept(&past->items[i], stage, part, pass);
    if (pass.past == 0) PL_TRY(clear(env, past));
    if (pl_stage_run(env, stage) || (part == PL_STARTER && narrow(env, past, stage, part))) {
        if (has_any(past, PL_RENEW_IN_PLACE)) past->length = 0;
        return pl_status(env);
    }
    for (pl_kept *kept = past->items; kept < past->items + past->count; kept++) {
        if (kept->renewal != PL_RENEW_BY_SWAPPING) continue;
        pl_tensor old = kept->block;
        kept->block = kept->spare;
        kept->spare = old;
    }
    if (past->count > 0) past->length += pass.count;
    return PLAIT_OK;
}
