#include "ops/fused/attention.h"

#include "device/attention.h"
#include "device/transfer.h"
#include "ops/core/infer.h"
#include "ops/fused/rows.h"
#include "ops/linalg/weights.h"
#include "shape/prove.h"

#include <string.h>

enum { QUERIES = PL_ATTENTION_QUERIES, KEYS = PL_ATTENTION_KEYS, VALUES = PL_ATTENTION_VALUES };

/* Shapes */

/* Checks the inputs that both operators have. Only the forward one may group heads. */
static bool check_inputs(pl_infer *c, bool may_group) {
    const pl_type *q = c->in[QUERIES], *k = c->in[KEYS], *v = c->in[VALUES];
    int rank = q->rank, heads = rank - 3;
    if (!pl_infer_rank(c, QUERIES, 3, PLAIT_MAX_RANK) || !pl_infer_rank(c, KEYS, rank, rank) ||
        !pl_infer_rank(c, VALUES, rank, rank))
        return false;
    pl_type keys = *q, scores = *q;
    if (may_group) keys.dims[heads] = k->dims[heads];
    keys.dims[heads + 1] = scores.dims[heads + 2] = k->dims[heads + 1];
    pl_infer_broadcasts_to(c, KEYS, rank, keys.dims);
    keys.dims[heads + 2] = v->dims[heads + 2];
    pl_infer_broadcasts_to(c, VALUES, rank, keys.dims);
    pl_infer_equal(c, q->dims[heads + 2], k->dims[heads + 2], "the sizes of queries and keys");
    pl_infer_equal(c, k->dims[heads + 1], v->dims[heads + 1], "the numbers of keys and values");
    if (!pl_dim_same(q->dims[heads], keys.dims[heads]))
        pl_infer_check(c, pl_require_divisible(c->algebra, q->dims[heads], keys.dims[heads]),
                       "the keys' heads do not divide the queries'");
    for (int i = PL_ATTENTION_BIAS; i < PL_ATTENTION_INPUTS; i++) {
        if (i == PL_ATTENTION_LIMIT) scores.dims[heads + 2] = pl_dim_of(1);
        pl_infer_broadcasts_to(c, i, rank, scores.dims);
    }
    return !pl_failed(c->env);
}

/* The size of the axis of an input that is `back` places before the last. */
static pl_dim size_from_end(const pl_infer *c, int input, int back) {
    return c->in[input]->dims[c->in[input]->rank - 1 - back];
}

/* [..., length, heads, size], with the length of input `rows` and the queries' other axes. */
static void set_output(pl_infer *c, int output, int rows, pl_dim size) {
    pl_infer_set(c, output, c->in[QUERIES]->rank - 3, c->in[QUERIES]->dims);
    pl_infer_append(c, output, size_from_end(c, rows, 1));
    pl_infer_append(c, output, size_from_end(c, QUERIES, 2));
    pl_infer_append(c, output, size);
}

static void infer_attention(pl_infer *c) {
    if (!check_inputs(c, true)) return;
    set_output(c, 0, QUERIES, size_from_end(c, VALUES, 0));
    pl_infer_set(c, 1, c->in[QUERIES]->rank - 1, c->in[QUERIES]->dims);
    pl_infer_append(c, 1, pl_dim_of(2));
    c->out[1].dtype = PLAIT_FLOAT32;
}

static void infer_gradient(pl_infer *c) {
    if (!check_inputs(c, false)) return;
    pl_type rows = *c->in[QUERIES];
    pl_dim *size = &rows.dims[rows.rank - 1];
    *size = size_from_end(c, VALUES, 0);
    pl_infer_shape_is(c, PL_ATTENTION_RESULT, rows.rank, rows.dims);
    pl_infer_shape_is(c, PL_ATTENTION_RESULT_GRADIENT, rows.rank, rows.dims);
    *size = pl_dim_of(2);
    pl_infer_shape_is(c, PL_ATTENTION_STATISTICS, rows.rank, rows.dims);
    for (int i = QUERIES; i <= VALUES; i++)
        set_output(c, i, i, size_from_end(c, i, 0));
    *size = size_from_end(c, KEYS, 1);
    pl_infer_set(c, PL_ATTENTION_SCORES_GRADIENT, rows.rank, rows.dims);
}

/* Running */

/* An output with its heads first again; of rank 0 if it is absent. */
static pl_tensor heads_first(const pl_tensor *output) {
    if (!output) return (pl_tensor){0};
    int order[PLAIT_MAX_RANK], rank = output->rank;
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis == rank - 3 ? rank - 2 : axis == rank - 2 ? rank - 3 : axis;
    return pl_tensor_permute(output, order);
}

/* What differs between the operators in the way that they give the kernels an input. */
typedef struct reading {
    int64_t key_heads;
    bool keeps_halves; /* Of keys and values. */
    bool needs_rows;
} reading;

static pl_tensor view_input(pl_run *c, int input, reading how, pl_tensor *held) {
    const pl_tensor *given = c->in[input];
    pl_tensor shape = *c->in[QUERIES];
    int rank = shape.rank;
    bool is_term = input > VALUES && input < PL_ATTENTION_INPUTS;
    bool is_shared = input == KEYS || input == VALUES;
    if (is_shared) shape.dims[rank - 3] = how.key_heads;
    if (is_term)
        shape.dims[rank - 1] = input >= PL_ATTENTION_LIMIT ? 1 : c->in[KEYS]->dims[rank - 2];
    else
        memcpy(shape.dims + rank - 2, given->dims + rank - 2, 2 * sizeof(int64_t));
    bool stays = !pl_dtype_is_float(given->dtype) || given->dtype == PLAIT_FLOAT32 ||
                 (is_shared && how.keeps_halves && pl_dtype_in(given->dtype, PL_HALVES));
    if (c->queue && !stays && pl_device_dense(c->queue, given, PLAIT_FLOAT32, held)) return shape;
    if (c->queue) return pl_tensor_broadcast(stays ? given : held, rank, shape.dims);
    /* The GEMMs take any strides, so keys that lie transposed are not copied. */
    if (input <= VALUES && given->dtype == PLAIT_FLOAT32 && !how.needs_rows)
        return pl_tensor_broadcast(given, rank, shape.dims);
    return pl_as_rows(c, given, stays ? given->dtype : PLAIT_FLOAT32, rank, shape.dims, held);
}

static int64_t heads_of(const pl_tensor *x) {
    return x->dims[x->rank - 3];
}

/* The node's attributes and inputs. */
static void describe(pl_run *c, reading how, pl_attention *a, pl_tensor *held) {
    *a = (pl_attention){.terms = {.scale = pl_attr_float(c->node, "scale", 1),
                                  .softcap = pl_attr_float(c->node, "softcap", 0),
                                  .fill_when = pl_attr_int(c->node, "fill_when", 0) != 0,
                                  .fill = pl_attr_float(c->node, "fill", 0)},
                        .zero_nan = pl_attr_int(c->node, "zero_nan", 0) != 0};
    for (int i = 0; i < PL_ATTENTION_TENSORS; i++)
        if (c->in[i]) a->of[i] = *c->in[i];
    how.needs_rows = how.keeps_halves && pl_attention_needs_rows(a);
    for (int i = 0; i < PL_ATTENTION_TENSORS; i++)
        if (c->in[i]) a->of[i] = view_input(c, i, how, &held[i]);
}

void pl_run_attention(pl_run *c, const pl_attention *attention) {
    if (c->queue) {
        pl_device_attend(c->queue, attention);
        return;
    }
    void *scratch = pl_run_scratch(c, pl_attention_scratch(c->kernels, c->threads, attention), 1);
    if (scratch) pl_attention_run(c->kernels, c->threads, attention, scratch);
}

static void pull_back(pl_run *c, const pl_attention_gradient *g) {
    if (c->queue) {
        pl_device_pull_back_attention(c->queue, g);
        return;
    }
    void *scratch = pl_run_scratch(c, pl_attention_gradient_scratch(c->kernels, c->threads, g), 1);
    if (scratch) pl_attention_gradient_run(c->kernels, c->threads, g, scratch);
}

static plait_status run_attention(pl_run *c) {
    pl_tensor held[PL_ATTENTION_INPUTS] = {0};
    pl_attention a;
    describe(c, (reading){heads_of(c->in[KEYS]), .keeps_halves = true}, &a, held);
    a.of[PL_ATTENTION_RESULT] = heads_first(c->out[0]);
    a.rounding = pl_rounding_kernel(c->kernels, c->node, c->in[KEYS]->dims[c->in[KEYS]->rank - 1],
                                    c->in[KEYS]->dims[c->in[KEYS]->rank - 2]);
    if (c->out[1]) a.of[PL_ATTENTION_STATISTICS] = *c->out[1];
    if (!pl_failed(c->env)) pl_run_attention(c, &a);
    return pl_release_rows(c, held, PL_COUNT(held));
}

static plait_status run_gradient(pl_run *c) {
    enum { DY = PL_ATTENTION_RESULT_GRADIENT };
    pl_tensor held[PL_ATTENTION_GRADIENT_INPUTS] = {0};
    pl_attention_gradient g = {.of_result = view_input(c, DY, (reading){0}, &held[DY]),
                               .of_queries = heads_first(c->out[QUERIES]),
                               .of_keys = heads_first(c->out[KEYS]),
                               .of_values = heads_first(c->out[VALUES])};
    if (c->out[PL_ATTENTION_SCORES_GRADIENT]) g.of_scores = *c->out[PL_ATTENTION_SCORES_GRADIENT];
    describe(c, (reading){heads_of(c->in[QUERIES])}, &g.forward, held);
    if (!pl_failed(c->env)) pull_back(c, &g);
    return pl_release_rows(c, held, PL_COUNT(held));
}

/* The arithmetic of GEMMs that meet each score with this many rows of keys and of values. */
static pl_dim gemm_flops(pl_algebra *algebra, const pl_node *node, int key_gemms, int value_gemms) {
    const pl_type *q = &pl_input(node, QUERIES)->type, *v = &pl_input(node, VALUES)->type;
    int last = q->rank - 1;
    pl_dim depth = pl_dim_add(algebra, pl_dim_mul(algebra, q->dims[last], pl_dim_of(key_gemms)),
                              pl_dim_mul(algebra, v->dims[last], pl_dim_of(value_gemms)));
    pl_dim factors[] = {pl_dim_product(algebra, q->dims, 0, last), v->dims[last - 1], pl_dim_of(2),
                        depth};
    return pl_dim_product(algebra, factors, 0, PL_COUNT(factors));
}

static pl_dim attention_flops(pl_algebra *algebra, const pl_node *node) {
    return gemm_flops(algebra, node, 1, 1);
}

static pl_dim gradient_flops(pl_algebra *algebra, const pl_node *node) {
    return gemm_flops(algebra, node, 3, 2);
}

static bool has_small_heads(const pl_node *node, const pl_device *device) {
    for (int i = KEYS; i <= VALUES; i++) {
        const pl_type *type = &pl_input(node, i)->type;
        pl_dim size = type->dims[type->rank - 1];
        if (!pl_dim_is_concrete(size) || size.n < 1 || size.n > PL_LARGEST_DEVICE_HEAD)
            return false;
    }
    return true;
}

static const pl_device_form on_device = {.types = PL_F32, .suits = has_small_heads};

const pl_op pl_fused_attention_ops[] = {
    {"Attention", PL_FUSED_DOMAIN, .expand = pl_expand_fused_attention, .infer = infer_attention,
     .run = run_attention, .device = &on_device, .computes_in = PL_F32, .any_layout = PL_ALL_INPUTS,
     .vjp = pl_vjp_fused_attention, .flops = attention_flops},
    {"AttentionGradient", PL_FUSED_DOMAIN, .expand = pl_expand_attention_gradient,
     .infer = infer_gradient, .run = run_gradient, .device = &on_device, .computes_in = PL_F32,
     .any_layout = PL_ALL_INPUTS, .flops = gradient_flops},
    {0},
};
