#include "device/attention.h"

#include "device/layout.h"
#include "device/sources.h"

_Static_assert((int)PL_AT_OF_RESULT == PL_ATTENTION_TENSORS && (int)PL_AT_SINK == PL_ATTENTION_SINK,
               "the kernels' first operands are attention's tensors");
_Static_assert(PL_LARGEST_DEVICE_HEAD == PL_MOST_HEAD_BLOCKS * PL_TILE_COLUMNS, "a head fits");

/* Modules */

typedef struct key {
    int head_blocks, key_format, value_format, has_softcap;
} key;

enum { MOST_HEIGHT = 4 };

/* A thread's sums for a wider head take more registers. */
static int gradient_height(const key *k) {
    return k->head_blocks == 1 ? MOST_HEIGHT : k->head_blocks == 2 ? 2 : 1;
}

static void write_tiles(pl_text *text, const key *k) {
    static const char tiles[] = {
#include "attention_tiles_text.inc"
    };
    pl_text_printf(text,
                   "#define HEAD_BLOCKS %d\n#define KEY_FORMAT %d\n#define VALUE_FORMAT %d\n"
                   "#define HAS_SOFTCAP %d\n%s",
                   k->head_blocks, k->key_format, k->value_format, k->has_softcap, tiles);
}

static void write_forward(pl_text *text, const void *k) {
    static const char kernels[] = {
#include "attention_text.inc"
    };
    write_tiles(text, k);
    pl_text_printf(text, "%s", kernels);
}

static void write_gradient(pl_text *text, const void *k) {
    static const char kernels[] = {
#include "attention_gradient_text.inc"
    };
    write_tiles(text, k);
    pl_text_printf(text, "#define HEIGHT %d\n%s", gradient_height(k), kernels);
}

enum { ATTEND_FEW, ATTEND_MANY, JOIN_SPANS };
static const pl_kernel_source forward = {
    "attention", {"attend_few", "attend_many", "join_spans"}, write_forward};

enum { SUMMARISE, PULL_BACK_QUERIES, PULL_BACK_KEYS };
static const pl_kernel_source backward = {
    "attention gradient", {"summarise", "pull_back_queries", "pull_back_keys"}, write_gradient};

/* Describing */

/* One launch's worth: at most two axes ahead of the heads. */
typedef struct job {
    pl_kernel_module *module;
    key key;
    pl_attention_parameters p;
    pl_tensor of[PL_AT_OPERANDS];
} job;

static void describe(const pl_attention *a, job *j) {
    const pl_tensor *q = &j->of[PL_AT_QUERIES], *v = &j->of[PL_AT_VALUES];
    j->p = (pl_attention_parameters){
        .inner_batches = pl_divisor_of(pl_size_back(q, 3)),
        .heads = pl_divisor_of(pl_size_back(q, 2)),
        .group = pl_divisor_of(pl_size_back(q, 2) / pl_size_back(v, 2)),
        .all_heads = (int)pl_product(q->dims, 0, q->rank - 2),
        .queries = (int)pl_size_back(q, 1),
        .keys = (int)pl_size_back(v, 1),
        .key_size = (int)pl_size_back(q, 0),
        .value_size = (int)pl_size_back(v, 0),
        .scale = a->terms.scale,
        .softcap = a->terms.softcap,
        .fill = a->terms.fill,
        .fill_when = a->terms.fill_when,
        .zero_nan = a->zero_nan,
        .zero_blind = a->zero_blind,
    };
    for (int i = 0; i < PL_AT_SCRATCH; i++) {
        const pl_tensor *t = &j->of[i];
        j->p.of[i] = (pl_head_layout){{pl_stride_back(t, 4), pl_stride_back(t, 3)},
                                      pl_stride_back(t, 2),
                                      pl_stride_back(t, 1),
                                      pl_stride_back(t, 0)};
    }
    j->key =
        (key){(int)pl_ceil_div(pl_max(j->p.key_size, j->p.value_size), PL_TILE_COLUMNS),
              pl_format_of(j->of[PL_AT_KEYS].dtype), pl_format_of(v->dtype), a->terms.softcap != 0};
}

static void launch(pl_queue *queue, const job *j, int entry, int64_t groups, int64_t spans) {
    const pl_tensor *operands[PL_AT_OPERANDS];
    for (int i = 0; i < PL_AT_OPERANDS; i++)
        operands[i] = &j->of[i];
    pl_queue_launch(
        queue,
        &(pl_kernel_call){
            j->module, entry, {groups, spans}, &j->p, sizeof j->p, operands, PL_AT_OPERANDS});
}

/* Cuts each head's `rows` into tiles, and returns how many there are in all. */
static int64_t cut_rows(job *j, int64_t rows, int height) {
    int64_t tiles = pl_ceil_div(rows, (int64_t)PL_TILE_THREAD_ROWS * height);
    j->p.tiles = pl_divisor_of(tiles);
    return tiles * j->p.all_heads;
}

/* Low tiles, and then spans of keys, make work for a device that tall ones would leave idle. */
static void attend(pl_queue *queue, job *j) {
    enum { SHORTEST_SPAN = 256 };
    pl_attention_parameters *p = &j->p;
    j->module = pl_queue_module(queue, &forward, &j->key, sizeof j->key);
    bool is_tall = p->queries > 2 * PL_TILE_THREAD_ROWS &&
                   cut_rows(j, p->queries, MOST_HEIGHT) >= queue->device->facts.compute_units;
    int64_t tiles = cut_rows(j, p->queries, is_tall ? MOST_HEIGHT : 1);
    int64_t spans = pl_parts_to_fill(queue->device, tiles, p->keys / SHORTEST_SPAN);
    p->span = (int)pl_max(pl_round_up(pl_ceil_div(p->keys, spans), PL_TILE_COLUMNS), 1);
    p->spans = (int)pl_max(pl_ceil_div(p->keys, p->span), 1);
    int64_t rows = (int64_t)p->all_heads * p->queries;
    if (p->spans > 1)
        j->of[PL_AT_SCRATCH] = pl_queue_scratch(queue, PLAIT_FLOAT32, 3,
                                                (int64_t[]){rows, p->spans, p->value_size + 2});
    launch(queue, j, is_tall ? ATTEND_MANY : ATTEND_FEW, tiles, p->spans);
    if (p->spans > 1) launch(queue, j, JOIN_SPANS, rows, 1);
}

static void pull_back(pl_queue *queue, job *j) {
    enum { SUMMARY_WORDS = 4 };
    const pl_attention_parameters *p = &j->p;
    int height = gradient_height(&j->key);
    j->module = pl_queue_module(queue, &backward, &j->key, sizeof j->key);
    j->of[PL_AT_SCRATCH] = pl_queue_scratch(queue, PLAIT_FLOAT32, 3,
                                            (int64_t[]){p->all_heads, p->queries, SUMMARY_WORDS});
    launch(queue, j, SUMMARISE, cut_rows(j, p->queries, 1), 1);
    if (j->of[PL_AT_OF_QUERIES].data || j->of[PL_AT_OF_SCORES].data)
        launch(queue, j, PULL_BACK_QUERIES, cut_rows(j, p->queries, height), 1);
    if (j->of[PL_AT_OF_KEYS].data || j->of[PL_AT_OF_VALUES].data)
        launch(queue, j, PULL_BACK_KEYS, cut_rows(j, p->keys, height), 1);
}

/* `all` has the operands that follow the attention's own. */
static void for_each_job(pl_queue *queue, const pl_attention *a, pl_tensor *all,
                         void (*work)(pl_queue *queue, job *j)) {
    const pl_tensor *queries = &a->of[PL_ATTENTION_QUERIES];
    if (pl_product(queries->dims, 0, queries->rank - 2) == 0) return;
    for (int i = 0; i < PL_AT_SCRATCH; i++) {
        const pl_tensor *given = i < PL_ATTENTION_TENSORS ? &a->of[i] : &all[i];
        all[i] = pl_queue_operand(queue, given->rank > 0 ? given : NULL);
    }
    if (pl_failed(queue->env)) return;
    int outer = (int)pl_max(pl_merge_axes(all, PL_AT_SCRATCH, queries->rank - 3) - 2, 0);
    for (int64_t item = 0; item < pl_product(all->dims, 0, outer) && !pl_poll_at(queue->env, item);
         item++) {
        job j = {0};
        for (int i = 0; i < PL_AT_SCRATCH; i++)
            j.of[i] = pl_item_of(&all[i], outer, item);
        describe(a, &j);
        work(queue, &j);
    }
}

void pl_device_attend(pl_queue *queue, const pl_attention *attention) {
    for_each_job(queue, attention, (pl_tensor[PL_AT_SCRATCH]){0}, attend);
}

void pl_device_pull_back_attention(pl_queue *queue, const pl_attention_gradient *g) {
    pl_tensor all[PL_AT_SCRATCH] = {
        [PL_AT_OF_RESULT] = g->of_result, g->of_queries, g->of_keys, g->of_values, g->of_scores};
    for_each_job(queue, &g->forward, all, pull_back);
}
