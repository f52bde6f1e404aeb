/* GroupQueryAttention's new queries, keys and values: split into heads, normalised and rotated. */
#include "ops/contrib/group_query.h"

#include "base/convert.h"
#include "device/heads.h"
#include "kernels/attention.h"
#include "ops/fused/rows.h"

#include <math.h>
#include <string.h>

/* Some heads that lie side by side in [batch, length, width], from feature `first` on. */
static pl_tensor heads_in(const pl_tensor *x, int64_t first, int64_t heads, int64_t size) {
    pl_tensor part = pl_tensor_slice(x, 2, first, heads * size);
    int64_t step = x->dims[2] > 1 ? x->strides[2] : 1;
    return (pl_tensor){x->dtype,
                       4,
                       part.data,
                       x->buffer,
                       .dims = {x->dims[0], heads, x->dims[1], size},
                       .strides = {x->strides[0], size * step, x->strides[1], step}};
}

void pl_split_group_heads(pl_run *c, pl_tensor heads[3], pl_tensor held[3]) {
    int64_t queries = pl_min(pl_attr_int(c->node, "num_heads", 1), INT32_MAX);
    int64_t keys = pl_min(pl_attr_int(c->node, "kv_num_heads", 1), INT32_MAX), first = 0;
    pl_tensor rows = {0};
    for (int i = QUERY; i <= VALUE; i++) {
        const pl_tensor *x = c->in[i];
        if (x) rows = c->queue ? *x : pl_as_rows(c, x, PLAIT_FLOAT32, 3, x->dims, &held[i]);
        int64_t count = i == QUERY ? queries : keys;
        int64_t size = rows.dims[2] / (c->in[KEY] ? count : queries + 2 * keys);
        heads[i] = heads_in(&rows, first, count, size);
        if (!c->in[KEY]) first += count * size;
    }
}

/* Positions */

/* A first prompt counts on from the first of position_ids, in every sample. */
static plait_status read_position(pl_run *c, int64_t sample, int64_t token, int64_t *out_position) {
    const pl_tensor *given = c->in[POSITIONS];
    int64_t length = c->in[QUERY]->dims[1], columns = given->dims[1];
    bool is_prompt = !c->in[QUERY_LENGTHS] && pl_tensor_int(c->in[TOTAL], 0) == length;
    if (columns < length && columns != 1)
        return pl_run_fail(c, "position_ids has %lld positions for %lld queries",
                           (long long)columns, (long long)length);
    int64_t index = sample % given->dims[0] * columns + token % columns;
    /* One that is this far out stays so, and the sum cannot overflow. */
    *out_position = is_prompt ? pl_min(pl_tensor_int(given, 0), INT64_MAX / 2) + token
                              : pl_tensor_int(given, index);
    return PLAIT_OK;
}

/* Each token's row of the tables. */
static const int64_t *table_rows(pl_run *c, const int64_t *starts) {
    int64_t length = c->in[QUERY]->dims[1], count = c->in[QUERY]->dims[0] * length;
    int64_t *rows = pl_run_scratch(c, (size_t)count, sizeof *rows), limit = c->in[COS]->dims[0];
    for (int64_t i = 0; i < count && !pl_failed(c->env); i++) {
        int64_t position = starts[i / length] + i % length;
        if (c->in[POSITIONS] && read_position(c, i / length, i % length, &position)) break;
        if (position < -limit || position >= limit)
            pl_run_fail(c, "position %lld is out of range: cos_cache has %lld", (long long)position,
                        (long long)limit);
        rows[i] = position < 0 ? position + limit : position;
    }
    return rows;
}

/* Norms and rotations */

typedef struct turning {
    const pl_run *run;
    pl_tensor from[2], to[2]; /* The queries and the keys. */
    const float *norms[2];
    float epsilons[2];
    const int64_t *table_rows; /* NULL if nothing is rotated. */
    int64_t pairs;
    bool is_interleaved;
    float *angles; /* For each thread, a token's cosines twice and then its sines twice. */
} turning;

static void read_angles(const pl_tensor *table, int64_t row, float *to) {
    pl_tensor from = pl_tensor_select(table, 0, row);
    int64_t pairs = from.dims[0], run = from.strides[0] == 1 ? pairs : 1;
    for (int64_t i = 0; i < pairs; i += run)
        pl_convert(to + i, PLAIT_FLOAT32, pl_tensor_at(&from, i), from.dtype, run);
    memcpy(to + pairs, to, (size_t)pairs * sizeof *to);
}

static void normalize(const turning *t, int input, float *x, int64_t size) {
    float mean_square = t->run->kernels->attention->dot(x, x, size) / (float)size;
    float factor = 1 / sqrtf(mean_square + t->epsilons[input]);
    for (int64_t i = 0; i < size; i++)
        x[i] = x[i] * factor * t->norms[input][i];
}

static void rotate(const turning *t, float *x, const float *angles) {
    const float *cos = angles, *sin = angles + 2 * t->pairs;
    if (!t->is_interleaved) t->run->kernels->attention->rotate(x, x, cos, sin, t->pairs);
    for (int64_t i = 0; t->is_interleaved && i < t->pairs; i++) {
        float real = x[2 * i], imaginary = x[2 * i + 1];
        x[2 * i] = real * cos[i] - imaginary * sin[i];
        x[2 * i + 1] = imaginary * cos[i] + real * sin[i];
    }
}

static void *token_in(const pl_tensor *heads, int64_t token) {
    int64_t length = heads->dims[2];
    int64_t offset = token / length * heads->strides[0] + token % length * heads->strides[2];
    return (char *)heads->data + offset * (int64_t)sizeof(float);
}

static void turn_tokens(void *user, int64_t begin, int64_t end, int worker) {
    const turning *t = user;
    float *angles = t->angles + worker * pl_round_up(4 * t->pairs, 16);
    for (int64_t token = begin; token < end; token++) {
        if (t->table_rows) {
            read_angles(t->run->in[COS], t->table_rows[token], angles);
            read_angles(t->run->in[SIN], t->table_rows[token], angles + 2 * t->pairs);
        }
        for (int input = QUERY; input <= KEY && t->to[input].dims[2] > 0; input++) {
            int64_t heads = t->to[input].dims[1], size = t->to[input].dims[3];
            float *x = memcpy(token_in(&t->to[input], token), token_in(&t->from[input], token),
                              (size_t)(heads * size) * sizeof(float));
            for (int64_t head = 0; head < heads; head++, x += size) {
                if (t->norms[input]) normalize(t, input, x, size);
                if (t->table_rows) rotate(t, x, angles);
            }
        }
    }
}

static const float *norm_weights(pl_run *c, int input, int64_t size) {
    float *weights = c->in[input] ? pl_run_scratch(c, (size_t)size, sizeof *weights) : NULL;
    for (int64_t i = 0; weights && i < size; i++)
        weights[i] = (float)pl_tensor_float(c->in[input], i % c->in[input]->dims[0]);
    return weights;
}

static plait_status turn_heads(pl_run *c, const int64_t *starts, pl_tensor heads[3]) {
    turning t = {c, .is_interleaved = pl_attr_int(c->node, "rotary_interleaved", 0) != 0};
    if (pl_attr_int(c->node, "do_rotary", 0)) {
        t.table_rows = table_rows(c, starts);
        t.pairs = c->in[COS]->dims[1];
    }
    t.angles = pl_run_scratch(c, (size_t)pl_round_up(4 * t.pairs, 16),
                              (size_t)pl_threads_count(c->threads) * sizeof(float));
    for (int i = QUERY; i <= KEY; i++) {
        const int64_t *n = heads[i].dims;
        pl_tensor rows;
        PL_TRY(pl_run_scratch_tensor(c, PLAIT_FLOAT32, 3, (int64_t[]){n[0], n[2], n[1] * n[3]},
                                     &rows));
        t.norms[i] = norm_weights(c, Q_NORM + i, n[3]);
        t.epsilons[i] = pl_head_norm_epsilon(c->node, Q_NORM + i);
        t.from[i] = heads[i];
        heads[i] = t.to[i] = heads_in(&rows, 0, n[1], n[3]);
    }
    PL_TRY(pl_status(c->env));
    const int64_t *n = heads[QUERY].dims;
    pl_parallel(c->threads, n[0] * n[2], (double)(n[1] * n[3]), turn_tokens, &t);
    return PLAIT_OK;
}

static plait_status turn_on_device(pl_run *c, const int64_t *starts, const pl_tensor *caches,
                                   pl_tensor heads[3]) {
    pl_head_turning t = {.is_interleaved = pl_attr_int(c->node, "rotary_interleaved", 0) != 0,
                         .starts = caches ? starts : NULL};
    for (int i = QUERY; i <= VALUE; i++) {
        t.from[i] = heads[i];
        if (i != QUERY && caches) {
            if (pl_tensor_count(&heads[i]) > 0) t.to[i] = caches[i];
            continue;
        }
        plait_dtype dtype = i == QUERY ? PLAIT_FLOAT32 : pl_cache_type(c, i);
        PL_TRY(pl_run_scratch_tensor(c, dtype, 4, heads[i].dims, &t.to[i]));
        heads[i] = t.to[i];
    }
    for (int i = QUERY; i <= KEY; i++) {
        t.norms[i] = c->in[Q_NORM + i];
        t.epsilons[i] = pl_head_norm_epsilon(c->node, Q_NORM + i);
    }
    if (pl_attr_int(c->node, "do_rotary", 0) && pl_tensor_count(&heads[QUERY]) > 0) {
        t.cos = c->in[COS];
        t.sin = c->in[SIN];
        t.table_rows = table_rows(c, starts);
    }
    if (!pl_failed(c->env)) pl_device_turn_heads(c->queue, &t);
    return pl_status(c->env);
}

plait_status pl_turn_group_heads(pl_run *c, const int64_t *starts, const pl_tensor *caches,
                                 pl_tensor heads[3]) {
    PL_TRY(pl_status(c->env));
    if (c->queue) return turn_on_device(c, starts, caches, heads);
    bool turns = pl_attr_int(c->node, "do_rotary", 0) || c->in[Q_NORM] || c->in[K_NORM];
    return turns && pl_tensor_count(&heads[QUERY]) > 0 ? turn_heads(c, starts, heads) : PLAIT_OK;
}
