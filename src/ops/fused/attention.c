/* Attention, a block of queries at a time, so that its memory grows linearly with the sequence; and
 * Rotary(X, cos, sin), which turns the pairs of features that lie half a row apart. */
#include "ops/fused/attention.h"

#include "kernels/attention.h"
#include "ops/linalg/product.h"

#include <math.h>
#include <string.h>

enum { QUERIES, KEYS, VALUES, OUTPUT = PL_ATTENTION_INPUTS, OPERANDS };
enum {
    SCORES_IN_A_BLOCK = 1 << 14, /* If that leaves a block enough rows. */
    LEAST_BLOCK = 24,
    MOST_BLOCK = 96,
    WORTH_PACKING = 5, /* Keys and values, for this many queries. */
};

/* An input of `dtype`, stretched to `dims` and with adjacent elements along the last axis. If that
 * takes a copy, `*held` owns it. */
static pl_tensor rows_of(pl_run *c, const pl_tensor *input, plait_dtype dtype, int rank,
                         const int64_t *dims, pl_tensor *held) {
    pl_tensor view = pl_tensor_broadcast(input, rank, dims);
    if (view.dtype == dtype && (view.strides[rank - 1] == 1 || dims[rank - 1] == 1)) return view;
    for (int axis = 0; axis < rank - 1; axis++)
        if (view.strides[axis] == 0) view.dims[axis] = 1;
    if (pl_tensor_dense(c->env, c->workspace, &view, dtype, held)) return view;
    return pl_tensor_broadcast(held, rank, dims);
}

/* Where item `index` of the first `axes` axes of a tensor starts. */
static char *item_at(const pl_tensor *tensor, int axes, int64_t index) {
    return (char *)tensor->data +
           pl_leading_offset(tensor, axes, index) * (int64_t)pl_dtype_size(tensor->dtype);
}

static plait_status release_all(pl_run *c, pl_tensor *held, int count) {
    for (int i = 0; i < count; i++)
        pl_tensor_release(&held[i]);
    return pl_status(c->env);
}

/* Attention */

static void infer_attention(pl_infer *c) {
    const pl_type *q = c->in[QUERIES], *k = c->in[KEYS], *v = c->in[VALUES];
    int rank = q->rank, heads = rank - 3;
    if (!pl_infer_rank(c, QUERIES, 3, PLAIT_MAX_RANK) || !pl_infer_rank(c, KEYS, rank, rank) ||
        !pl_infer_rank(c, VALUES, rank, rank))
        return;
    pl_type keys = *q, scores = *q;
    keys.dims[heads] = k->dims[heads];
    keys.dims[heads + 1] = scores.dims[heads + 2] = k->dims[heads + 1];
    pl_infer_broadcasts_to(c, KEYS, rank, keys.dims);
    keys.dims[heads + 2] = v->dims[heads + 2];
    pl_infer_broadcasts_to(c, VALUES, rank, keys.dims);
    pl_infer_equal(c, q->dims[heads + 2], k->dims[heads + 2], "the sizes of queries and keys");
    pl_infer_equal(c, k->dims[heads + 1], v->dims[heads + 1], "the numbers of keys and values");
    if (!pl_dim_same(q->dims[heads], k->dims[heads]))
        pl_infer_check(c, pl_require_divisible(c->algebra, q->dims[heads], k->dims[heads]),
                       "the keys' heads do not divide the queries'");
    for (int i = PL_ATTENTION_BIAS; i < PL_ATTENTION_INPUTS; i++) {
        if (i == PL_ATTENTION_LIMIT) scores.dims[heads + 2] = pl_dim_of(1);
        pl_infer_broadcasts_to(c, i, rank, scores.dims);
    }
    pl_infer_set(c, 0, heads, q->dims);
    pl_infer_append(c, 0, q->dims[heads + 1]);
    pl_infer_append(c, 0, q->dims[heads]);
    pl_infer_append(c, 0, v->dims[heads + 2]);
}

/* A thread's memory, which keeps one head's keys and values packed from block to block. */
typedef struct desk {
    int64_t packed_head;
    float *scores, *keys, *values;
} desk;

typedef struct attention {
    const pl_kernels *kernels;
    pl_tensor of[OPERANDS]; /* All as [..., heads, length, size]; of rank 0 if absent. */
    pl_score_terms terms;
    bool zero_nan, packs;
    int rank;
    int64_t group, query_count, key_count, key_size, value_size;
    int64_t block_height, blocks, score_stride;
    desk *desks;
} attention;

/* Some queries of one head. */
typedef struct block {
    char *start[OPERANDS]; /* Of the first query's row, or of the head's keys and values. */
    int64_t height, widest;
    int64_t visible[MOST_BLOCK];
    bool is_masked[MOST_BLOCK];
} block;

static pl_matrix matrix_in(const attention *a, const block *b, int operand) {
    pl_matrix matrix = pl_matrix_of(&a->of[operand]);
    matrix.data = b->start[operand];
    return matrix;
}

static void *row_in(const attention *a, const block *b, int operand, int64_t row) {
    const pl_tensor *of = &a->of[operand];
    if (of->rank == 0) return NULL;
    return b->start[operand] + row * of->strides[a->rank - 2] * (int64_t)pl_dtype_size(of->dtype);
}

static void find_block(const attention *a, int64_t head, int64_t first, block *b) {
    b->height = pl_min(a->block_height, a->query_count - first);
    b->widest = 0;
    for (int i = 0; i < OPERANDS; i++) {
        bool shared = i == KEYS || i == VALUES;
        if (a->of[i].rank == 0) continue;
        b->start[i] = item_at(&a->of[i], a->rank - 2, shared ? head / a->group : head);
        if (!shared) b->start[i] = row_in(a, b, i, first);
    }
    for (int64_t row = 0; row < b->height; row++) {
        const void *limit = row_in(a, b, PL_ATTENTION_LIMIT, row);
        int64_t visible = a->key_count;
        if (limit) memcpy(&visible, limit, sizeof visible);
        const uint8_t *mark = row_in(a, b, PL_ATTENTION_MASKED_ROWS, row);
        b->is_masked[row] = a->key_count == 0 || (mark && *mark);
        b->visible[row] = b->is_masked[row] ? 0 : pl_clamp(visible, 0, a->key_count);
        /* Exporters give causality and padding as a mask. Other terms might outweigh it. */
        const void *mask = row_in(a, b, PL_ATTENTION_MASK, row);
        if (mask && !a->of[PL_ATTENTION_BIAS].rank && !a->of[PL_ATTENTION_CONDITION].rank)
            b->visible[row] = a->kernels->attention->unmasked(mask, b->visible[row]);
        b->widest = pl_max(b->widest, b->visible[row]);
    }
}

/* Leaves the numerators of the softmax in `scores`, and sets what each row is to be scaled by. */
static void weigh_rows(const attention *a, const block *b, float *scores, float *out_factors) {
    pl_score_terms terms = a->terms;
    for (int64_t row = 0; row < b->height; row++, scores += a->score_stride) {
        terms.bias = row_in(a, b, PL_ATTENTION_BIAS, row);
        terms.condition = row_in(a, b, PL_ATTENTION_CONDITION, row);
        terms.mask = row_in(a, b, PL_ATTENTION_MASK, row);
        int64_t kept = b->visible[row];
        float sum = a->kernels->attention->weigh(scores, kept, &terms);
        if (!(sum > 0) && (a->zero_nan || b->is_masked[row])) {
            kept = 0;
            sum = 1;
        }
        if (kept < b->widest) memset(scores + kept, 0, (size_t)(b->widest - kept) * sizeof(float));
        out_factors[row] = 1 / sum;
    }
}

static void mix_values(const attention *a, const block *b, const desk *d) {
    int64_t width = a->packs ? a->kernels->gemm->panel_width : a->value_size;
    /* A panel at a time, since the product may use fewer rows than were packed. */
    for (int64_t column = 0; column < a->value_size; column += width)
        pl_gemm_run(a->kernels, NULL,
                    &(pl_gemm){b->height, pl_min(width, a->value_size - column), b->widest,
                               .a = {d->scores, a->score_stride, 1}, .b = matrix_in(a, b, VALUES),
                               .packed_b = a->packs ? d->values + column * a->key_count : NULL,
                               .c = (float *)b->start[OUTPUT] + column,
                               .c_stride = a->of[OUTPUT].strides[a->rank - 2]});
}

static void attend_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const attention *a = user;
    desk *d = &a->desks[worker];
    for (int64_t item = begin; item < end; item++) {
        int64_t head = item / a->blocks;
        block b;
        find_block(a, head, item % a->blocks * a->block_height, &b);
        pl_matrix keys = matrix_in(a, &b, KEYS);
        keys = (pl_matrix){keys.data, keys.column_stride, keys.row_stride};
        if (a->packs && d->packed_head != head / a->group) {
            d->packed_head = head / a->group;
            pl_gemm_pack(a->kernels, NULL, keys, a->key_size, a->key_count, d->keys);
            pl_gemm_pack(a->kernels, NULL, matrix_in(a, &b, VALUES), a->key_count, a->value_size,
                         d->values);
        }
        pl_gemm_run(a->kernels, NULL,
                    &(pl_gemm){b.height, b.widest, a->key_size, matrix_in(a, &b, QUERIES), keys,
                               a->packs ? d->keys : NULL, d->scores, a->score_stride});
        float factors[MOST_BLOCK];
        weigh_rows(a, &b, d->scores, factors);
        mix_values(a, &b, d);
        for (int64_t row = 0; row < b.height; row++)
            a->kernels->attention->scale(row_in(a, &b, OUTPUT, row), a->value_size, factors[row]);
    }
}

static void view_operands(pl_run *c, attention *a, pl_tensor *held) {
    static const plait_dtype dtypes[PL_ATTENTION_INPUTS] = {[PL_ATTENTION_CONDITION] = PLAIT_BOOL,
                                                            [PL_ATTENTION_LIMIT] = PLAIT_INT64,
                                                            [PL_ATTENTION_MASKED_ROWS] =
                                                                PLAIT_BOOL};
    int rank = a->rank, order[PLAIT_MAX_RANK];
    for (int i = 0; i < PL_ATTENTION_INPUTS; i++) {
        if (!c->in[i]) continue;
        pl_tensor shape = *c->in[QUERIES];
        shape.dims[rank - 1] = i >= PL_ATTENTION_LIMIT ? 1 : a->key_count;
        if (i <= VALUES) {
            if (i != QUERIES) shape.dims[rank - 3] = c->in[KEYS]->dims[rank - 3];
            memcpy(shape.dims + rank - 2, c->in[i]->dims + rank - 2, 2 * sizeof(int64_t));
        }
        /* The products take any strides, so keys that lie transposed are not copied. */
        a->of[i] = i <= VALUES && c->in[i]->dtype == PLAIT_FLOAT32
                       ? pl_tensor_broadcast(c->in[i], rank, shape.dims)
                       : rows_of(c, c->in[i], dtypes[i] ? dtypes[i] : PLAIT_FLOAT32, rank,
                                 shape.dims, &held[i]);
    }
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis == rank - 3 ? rank - 2 : axis == rank - 2 ? rank - 3 : axis;
    a->of[OUTPUT] = pl_tensor_permute(c->out[0], order);
}

/* A decoder's step has one query in each head. Taking the heads of a group as the queries of one
 * head reads their keys and values only once. */
static void gather_groups(attention *a) {
    for (int i = 0; i < OPERANDS; i++) {
        if (i == KEYS || i == VALUES || a->of[i].rank == 0) continue;
        int64_t *dims = a->of[i].dims + a->rank - 3, *strides = a->of[i].strides + a->rank - 3;
        dims[0] /= a->group;
        dims[1] = a->group;
        strides[1] = strides[0];
        strides[0] *= a->group;
    }
    a->query_count = a->group;
    a->group = 1;
}

static plait_status share_out(pl_run *c, attention *a) {
    int64_t lanes = c->kernels->lanes, tile = c->kernels->gemm->tile_height;
    /* An odd number of vectors keeps the rows of a tile out of each other's cache sets. */
    a->score_stride = (pl_ceil_div(a->key_count, lanes) | 1) * lanes;
    int64_t most =
        pl_clamp(SCORES_IN_A_BLOCK / a->score_stride / tile * tile, LEAST_BLOCK, MOST_BLOCK);
    a->block_height =
        pl_round_up(pl_ceil_div(a->query_count, pl_ceil_div(a->query_count, most)), tile);
    a->blocks = pl_ceil_div(a->query_count, a->block_height);
    a->packs = a->query_count * a->group >= WORTH_PACKING;

    int64_t heads = pl_product(a->of[QUERIES].dims, 0, a->rank - 2);
    int count = pl_threads_count(c->threads);
    a->desks = pl_run_scratch(c, (size_t)count, sizeof(desk));
    for (int i = 0; i < count && !pl_failed(c->env); i++) {
        desk *d = &a->desks[i];
        *d = (desk){-1, pl_run_scratch(c, (size_t)a->score_stride,
                                       (size_t)a->block_height * sizeof(float))};
        if (!a->packs) continue;
        d->keys = pl_run_scratch(
            c, (size_t)pl_gemm_packed_count(c->kernels, a->key_size, a->key_count), sizeof(float));
        d->values =
            pl_run_scratch(c, (size_t)pl_gemm_packed_count(c->kernels, a->key_count, a->value_size),
                           sizeof(float));
    }
    PL_TRY(pl_status(c->env));
    double cost = (double)(pl_min(a->block_height, a->query_count) + 8) * (double)a->key_count *
                  (double)(a->key_size + a->value_size + 32) / (2.0 * (double)lanes);
    pl_parallel(c->threads, heads * a->blocks, cost + 500, attend_blocks, a);
    return PLAIT_OK;
}

static plait_status run_attention(pl_run *c) {
    int rank = c->out[0]->rank;
    const int64_t *q = c->in[QUERIES]->dims + rank - 3, *k = c->in[KEYS]->dims + rank - 3;
    attention a = {
        .kernels = c->kernels,
        .terms = {.scale = pl_attr_float(c->node, "scale", 1),
                  .softcap = pl_attr_float(c->node, "softcap", 0),
                  .fill_when = pl_attr_int(c->node, "fill_when", 0) != 0,
                  .fill = pl_attr_float(c->node, "fill", 0)},
        .zero_nan = pl_attr_int(c->node, "zero_nan", 0) != 0,
        .rank = rank,
        .group = q[0] / k[0],
        .query_count = q[1],
        .key_count = k[1],
        .key_size = k[2],
        .value_size = c->out[0]->dims[rank - 1],
    };
    pl_tensor held[PL_ATTENTION_INPUTS] = {0};
    view_operands(c, &a, held);
    if (a.query_count == 1) gather_groups(&a);
    if (!pl_failed(c->env)) share_out(c, &a);
    return release_all(c, held, PL_COUNT(held));
}

/* Rotary */

static void infer_rotary(pl_infer *c) {
    const pl_type *x = c->in[0];
    if (!pl_infer_rank(c, 0, 2, PLAIT_MAX_RANK)) return;
    pl_infer_check(c, pl_require_divisible(c->algebra, x->dims[x->rank - 1], pl_dim_of(2)),
                   "the rows must have an even length");
    pl_infer_broadcasts_to(c, 1, x->rank, x->dims);
    pl_infer_broadcasts_to(c, 2, x->rank, x->dims);
    pl_infer_like(c, 0, 0);
}

typedef struct rotation {
    const pl_run *run;
    pl_tensor in[3];
} rotation;

static void rotate_matrices(void *user, int64_t begin, int64_t end, int worker) {
    const rotation *r = user;
    const pl_tensor *y = r->run->out[0];
    int64_t height = y->dims[y->rank - 2], width = y->dims[y->rank - 1];
    for (int64_t index = begin; index < end; index++) {
        pl_matrix in[3];
        for (int i = 0; i < 3; i++)
            in[i] =
                (pl_matrix){item_at(&r->in[i], y->rank - 2, index), r->in[i].strides[y->rank - 2]};
        for (int64_t row = 0; row < height; row++)
            r->run->kernels->attention->rotate(
                (float *)y->data + (index * height + row) * width, pl_submatrix(in[0], row, 0).data,
                pl_submatrix(in[1], row, 0).data, pl_submatrix(in[2], row, 0).data, width / 2);
    }
}

static plait_status run_rotary(pl_run *c) {
    const pl_tensor *y = c->out[0];
    rotation r = {c};
    pl_tensor held[3] = {0};
    for (int i = 0; i < 3; i++)
        r.in[i] = rows_of(c, c->in[i], PLAIT_FLOAT32, y->rank, y->dims, &held[i]);
    if (!pl_failed(c->env))
        pl_parallel(c->threads, pl_product(y->dims, 0, y->rank - 2),
                    0.5 * (double)pl_product(y->dims, y->rank - 2, y->rank), rotate_matrices, &r);
    return release_all(c, held, PL_COUNT(held));
}

static pl_dim attention_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_type *q = &pl_input(node, QUERIES)->type, *v = &pl_input(node, VALUES)->type;
    int last = q->rank - 1;
    pl_dim factors[] = {pl_dim_product(algebra, q->dims, 0, last), v->dims[last - 1], pl_dim_of(2),
                        pl_dim_add(algebra, q->dims[last], v->dims[last])};
    return pl_dim_product(algebra, factors, 0, PL_COUNT(factors));
}

const pl_op pl_fused_attention_ops[] = {
    {"Attention", PL_FUSED_DOMAIN, .infer = infer_attention, .run = run_attention,
     .computes_in = PL_F32, .any_layout = PL_ALL_INPUTS, .flops = attention_flops},
    {"Rotary", PL_FUSED_DOMAIN, .infer = infer_rotary, .run = run_rotary, .computes_in = PL_F32,
     .any_layout = PL_ALL_INPUTS},
    {0},
};
